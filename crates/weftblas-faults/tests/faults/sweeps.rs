//! Each OpenCL call of a piece of work fails in turn.

use std::collections::BTreeSet;
use std::fmt::Debug;

use weftblas::internals::FEATURES;
use weftblas::internals::db::Store;
use weftblas::{
    Buffer, Device, ErrorKind, Event, Host, HostMut, HostRef, Result, Stream, Triangle, internals,
};

use crate::calls::{Numbers, Slot, Trial, call, calls, same};
use crate::driver::{
    BUILD_FAILURE, ENTRY_POINTS, Fault, OUT_OF_MEMORY, OUT_OF_RESOURCES, driver, with_driver,
};

pub fn any_call(_: &str) -> bool {
    true
}

fn building(name: &str) -> bool {
    name.contains("Program") || name == "clCreateKernel"
}

#[derive(Default)]
pub struct Sweeps {
    /// The entry points that were the first to fail.
    struck: BTreeSet<&'static str>,
    errors: usize,
    recoveries: usize,
}

impl Sweeps {
    /// For each call in turn: makes a new `S`, does `work` with that call failing, does it again
    /// with nothing failing, and drops the `S`. `work` checks the numbers that it gets.
    pub fn run<S, E: Debug>(
        &mut self,
        subject: &str,
        among: fn(&str) -> bool,
        fresh: impl Fn() -> S,
        work: impl Fn(&mut S) -> Result<(), E>,
    ) {
        // A device keeps its programs, fallbacks included.
        let handles = || {
            let mut handles = driver().handles();
            handles.remove("Program");
            handles
        };
        let mut kinds = vec![
            (OUT_OF_RESOURCES, false),
            (OUT_OF_MEMORY, false),
            (OUT_OF_RESOURCES, true),
        ];
        if among("clBuildProgram") && !among("clFinish") {
            kinds.extend([(BUILD_FAILURE, false), (BUILD_FAILURE, true)]);
        }
        for (status, lasts) in kinds {
            for after in 0.. {
                let (before, mut state) = (handles(), fresh());
                driver().fault = Some(Fault {
                    among,
                    after,
                    status,
                    lasts,
                });
                let outcome = work(&mut state);
                let (pending, mut failed) = disarm();
                let case = format!(
                    "{subject}: {status} from call {after}, {:?}",
                    failed.first()
                );

                // Nobody can hear of a failed release. Otherwise a lost device gives no results.
                let has_excuse = failed.iter().all(|name| name.starts_with("clRelease"));
                assert!(outcome.is_ok() || !has_excuse, "{case}: {outcome:?}");
                assert!(
                    outcome.is_err() || has_excuse || !lasts,
                    "{case} went unreported"
                );
                work(&mut state).unwrap_or_else(|error| panic!("{case}: afterwards, {error:?}"));

                driver().fault = pending.filter(|_| failed.is_empty());
                drop(state);
                failed.extend(disarm().1);
                assert_eq!(handles(), before, "{case} leaks");
                let Some(first) = failed.first() else {
                    assert!(after > 0, "{subject} makes no such call");
                    break;
                };
                self.struck.insert(first);
                *if outcome.is_ok() {
                    &mut self.recoveries
                } else {
                    &mut self.errors
                } += 1;
            }
        }
    }

    /// Once everything is dropped.
    pub fn finish(self) -> BTreeSet<&'static str> {
        let Self {
            struck,
            errors,
            recoveries,
        } = self;
        eprintln!(
            "{} entry points: {errors} faults gave errors, and {recoveries} right results",
            struck.len()
        );
        assert_eq!(driver().handles(), [].into());
        struck
    }
}

fn disarm() -> (Option<Fault>, Vec<&'static str>) {
    let mut driver = driver();
    (driver.fault.take(), std::mem::take(&mut driver.failed))
}

/// Uploads, calls and downloads.
pub fn checked(call: &'static Trial, numbers: &Numbers) -> impl Fn(&mut Stream) -> Result<()> {
    let [before, after] = (call.slots)(numbers);
    move |stream| {
        let (inputs, buffer) = (numbers.upload(stream)?, &stream.upload(&before)?);
        call.run(stream, &inputs, Slot { buffer, offset: 0 })?;
        assert!(stream.download(buffer)? == after, "{} is wrong", call.name);
        Ok(())
    }
}

/// Wraps every kind of handle, and orders two streams by an event.
fn plumbing(owner: &mut Stream) -> Result<()> {
    let (device, from) = (owner.device(), owner.upload(&[1.0f32, 2.0])?);
    let (to, event) = (owner.zeros::<f32>(2)?, owner.record()?);
    // SAFETY: all the handles are live.
    let (stream, to, event) = unsafe {
        let device = Device::from_raw(device.raw_context(), device.raw_device())?;
        (
            device.stream_from_raw(device.stream()?.as_raw())?,
            Buffer::<f32>::from_raw(to.as_raw())?,
            Event::from_raw(event.as_raw())?,
        )
    };
    stream.wait_for([&event])?;
    let [source, target] = [&from, &to].map(|buffer| (internals::memory(buffer), 0));
    internals::queue_of(&stream).copy(source, target, 8)?;
    let copied = stream.record()?;
    copied.wait()?;
    assert!(copied.is_complete()?);
    assert_eq!(owner.download(&to)?, [1.0, 2.0]);
    let timed = weftblas_cl::Queue::with_timestamps(internals::context(device))?;
    timed.marker()?.timestamps()?;
    Ok(())
}

/// A product, or a solve, that is just wide enough for two lanes.
fn streamed(numbers: &Numbers, solves: bool) -> impl Fn(&mut Host) -> Result<()> {
    const ROWS: usize = 16;
    const COLS: usize = 17 * 1024;
    let left = |i: usize, k: usize| match k < i || !solves {
        true => numbers.0[i + k * ROWS],
        false => f32::from(i == k),
    };
    // The columns repeat after a prime number of them.
    let x = numbers.0[..ROWS * 101].to_vec();
    let sum = |at: usize| {
        (0..ROWS)
            .map(|k| left(at % ROWS, k) * x[at / ROWS * ROWS + k])
            .sum()
    };
    let product: Vec<f32> = (0..x.len()).map(sum).collect();
    let [x, product] =
        [x, product].map(|period| period.repeat(COLS / 101 + 1)[..ROWS * COLS].to_vec());
    move |host| {
        let [before, after] = if solves {
            [&product, &x]
        } else {
            [&x, &product]
        };
        let (a, mut output) = (HostRef::col_major(&numbers.0, ROWS, ROWS)?, before.clone());
        let c = HostMut::col_major(&mut output, ROWS, COLS)?;
        let outcome = match solves {
            true => host.trsm(1.0, a.triangular(Triangle::Lower)?.unit_diagonal(), c),
            false => host.gemm(1.0, a, HostRef::col_major(&x, ROWS, COLS)?, 0.0, c),
        };
        // A command that is left over could write to a buffer that the next call uses.
        assert_eq!(driver().busy.len(), 0, "commands outlive the call");
        assert!(
            host.wrote_output() || same(&output, before),
            "the output has changed"
        );
        assert!(
            outcome.is_err() || same(&output, after),
            "the output is wrong"
        );
        outcome
    }
}

#[test]
fn any_call_may_fail() {
    with_driver(&[], || {
        let (mut sweeps, numbers) = (Sweeps::default(), Numbers::new(0));
        sweeps.run(
            "opening",
            any_call,
            || (),
            |()| Device::open_default()?.stream().map(drop),
        );

        let cold = || Device::open_default().unwrap().stream().unwrap();
        sweeps.run("building", building, cold, checked(call("axpy"), &numbers));
        if crate::either(false, true) {
            sweeps.run(
                "building trmm",
                building,
                cold,
                checked(call("trmm"), &numbers),
            );
        }

        let device = Device::open_default().unwrap();
        let stream = || device.stream().unwrap();
        sweeps.run("plumbing", any_call, stream, plumbing);
        for call in calls() {
            let work = checked(call, &numbers);
            work(&mut stream()).unwrap();
            sweeps.run(call.name, any_call, stream, work);
        }

        let host = || {
            let mut host = Host::new(&device);
            host.set_lanes(2).unwrap();
            host.set_memory_limit(crate::either(4 << 20, 1 << 20));
            host
        };
        for &solves in crate::either(&[false][..], &[false, true]) {
            let (work, mut warm) = (streamed(&numbers, solves), host());
            work(&mut warm).unwrap();
            // A lane and its two chunks each hold its queue.
            assert_eq!(driver().handles()["CommandQueue"], 2 * 3);
            drop(warm);
            sweeps.run("streaming", any_call, host, work);
        }
        drop(device);

        // The cache makes two of the others, and only a refused build leads to the third.
        let struck = sweeps.finish();
        let others = Vec::from_iter(ENTRY_POINTS.iter().filter(|name| !struck.contains(*name)));
        let expected = [
            "clCreateProgramWithBinary",
            "clGetProgramInfo",
            "clGetProgramBuildInfo",
        ];
        assert_eq!(others, expected.each_ref());
    });
}

#[test]
fn a_passing_lack_of_memory_costs_no_speed_afterwards() {
    with_driver(&[], || {
        let lack_memory = |among| {
            driver().fault = Some(Fault {
                among,
                after: 0,
                status: OUT_OF_MEMORY,
                lasts: false,
            });
        };
        let (device, numbers) = (Device::open_default().unwrap(), Numbers::new(0));
        let (axpy, mut stream) = (checked(call("axpy"), &numbers), device.stream().unwrap());
        lack_memory(building);
        // A fallback may serve this call.
        let _ = axpy(&mut stream);
        assert_eq!(disarm().1.len(), 1);
        axpy(&mut stream).unwrap();
        let (key, config) = internals::control(&mut stream).last.unwrap();
        assert_eq!(config, internals::candidates(&device, &key)[0]);

        let mut info = device.info().clone();
        info.nvidia_sm = Some(80);
        let device = internals::pretend(&device, info).unwrap();
        let probe = || internals::require(&device, FEATURES[1]).map_err(|error| error.kind());
        lack_memory(any_call);
        assert_eq!(probe(), Err(ErrorKind::OutOfMemory));
        disarm();
        assert_ne!(probe(), Err(ErrorKind::OutOfMemory));
    });
}

#[test]
fn cached_programs_may_fail_and_damaged_ones_never_reach_the_driver() {
    with_driver(&["FAULTS_DISGUISE=1"], || {
        let (mut sweeps, numbers) = (Sweeps::default(), Numbers::new(0));
        let axpy = checked(call("axpy"), &numbers);
        let cold = || Device::open_default().unwrap().stream().unwrap();
        let cache = Store::from_env().cache_dir().unwrap();
        let entry = || {
            let mut files = std::fs::read_dir(&cache)
                .ok()?
                .map(|file| file.unwrap().path());
            files.find(|path| path.to_string_lossy().contains("/program-"))
        };
        let uncached = || {
            if let Some(path) = entry() {
                std::fs::remove_file(path).unwrap();
            }
            cold()
        };
        let asks_for_binary = |name: &str| name == "clGetProgramInfo";
        sweeps.run("storing", asks_for_binary, uncached, &axpy);
        sweeps.run("loading", building, cold, &axpy);
        assert!(sweeps.finish().contains("clCreateProgramWithBinary"));

        // How many programs a new device makes from source, and from binaries.
        let origins = || {
            driver().sources = 0;
            driver().binaries.clear();
            axpy(&mut cold()).unwrap();
            let driver = driver();
            (driver.sources, driver.binaries.len())
        };
        axpy(&mut uncached()).unwrap();
        let mut rng = fastrand::Rng::with_seed(0);
        for round in 0..crate::either(3, 60) {
            let mut bytes = std::fs::read(entry().unwrap()).unwrap();
            assert_eq!(origins(), (0, 1));
            assert!(bytes.ends_with(&driver().binaries[0]));
            let at = rng.usize(..bytes.len());
            match round % 3 {
                0 => bytes[at] ^= 1 << rng.u8(..8),
                1 => bytes.truncate(at),
                _ => bytes.insert(at, 0),
            }
            std::fs::write(entry().unwrap(), bytes).unwrap();
            assert_eq!(origins(), (1, 0));
        }
    });
}

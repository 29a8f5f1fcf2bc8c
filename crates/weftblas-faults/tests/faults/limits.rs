//! Kernels that build, but that the driver will not run as they are.

use std::collections::BTreeSet;

use weftblas::internals::{self, Config, Force};
use weftblas::{Device, DeviceInfo, DeviceKind, ErrorKind, Stream, Triangle};

use crate::calls::{Numbers, ORDER, call};
use crate::driver::{Fault, OUT_OF_RESOURCES, driver, with_driver};
use crate::sweeps::checked;

/// The device at hand, as a GPU with work-groups of 256 and 32 KiB of local memory.
fn gpu(describe: impl FnOnce(&mut DeviceInfo)) -> Stream {
    let device = Device::open_default().unwrap();
    let mut info = device.info().clone();
    (info.name, info.vendor, info.architecture, info.nvidia_sm) = Default::default();
    (info.kind, info.compute_units, info.vector_bytes) = (DeviceKind::Gpu, 6, 4);
    (info.max_group_size, info.local_memory) = (256, 32 << 10);
    describe(&mut info);
    internals::pretend(&device, info).unwrap().stream().unwrap()
}

fn last_config(stream: &mut Stream) -> Config {
    internals::control(stream).last.unwrap().1
}

/// The programs built and the launches refused so far.
fn costs() -> [usize; 2] {
    let driver = driver();
    [driver.sources + driver.binaries.len(), driver.refused]
}

#[test]
fn every_family_keeps_to_a_kernels_own_limit() {
    with_driver(&["FAULTS_GROUP_REPORTED=8", "FAULTS_GROUP_LIMIT=8"], || {
        let (mut stream, numbers) = (gpu(|_| {}), Numbers::new(0));
        let mut families = BTreeSet::new();
        // trsm has kernels that are not tuned.
        for routine in [
            "axpy", "dot", "gemm", "gemv", "ger", "trsv", "trsm", "omatcopy",
        ] {
            let work = checked(call(routine), &numbers);
            work(&mut stream).unwrap();
            let (first, (key, config)) = (costs(), internals::control(&mut stream).last.unwrap());
            families.insert(key.family.name());
            work(&mut stream).unwrap();
            assert_eq!((costs(), last_config(&mut stream)), (first, config));
        }
        let all = ["gemm", "gemv", "map", "pack", "rank", "reduce", "trsv"];
        assert_eq!((families, costs()[1]), (all.into(), 0));

        let axpy = checked(call("axpy"), &numbers);
        axpy(&mut stream).unwrap();
        let (key, _) = internals::control(&mut stream).last.unwrap();
        let usual = internals::candidates(stream.device(), &key)[0];
        internals::control(&mut stream).force(Some(Force::Config(usual)));
        let refusal = axpy(&mut stream).unwrap_err();
        assert_eq!((refusal.kind(), costs()[1]), (ErrorKind::Unsupported, 0));
        assert!(refusal.to_string().contains("groups of 8"), "{refusal}");
    });
}

#[test]
fn a_factorisation_is_cut_for_the_kernel_that_fits() {
    with_driver(
        &["FAULTS_GROUP_REPORTED=32", "FAULTS_GROUP_LIMIT=32"],
        || {
            let (mut stream, numbers) = (gpu(|_| {}), Numbers::new(0));
            let product = |at: usize| {
                let terms =
                    (0..ORDER).map(|k| numbers.lower(at % ORDER, k) * numbers.lower(at / ORDER, k));
                terms.sum::<f32>()
            };
            let a = stream
                .upload(&Vec::from_iter((0..ORDER * ORDER).map(product)))
                .unwrap();
            stream
                .cholesky(a.col_major_mut(ORDER, ORDER).unwrap(), Triangle::Lower)
                .unwrap();
            let groups = driver().group_sizes.clone();
            for (at, got) in stream.download(&a).unwrap().into_iter().enumerate() {
                let (i, j) = (at % ORDER, at / ORDER);
                assert!(j > i || got == numbers.lower(i, j), "at {i}, {j}: {got}");
            }
            // Panels that were cut for a larger work-group would be left to a single work-item.
            assert!(groups.contains(&32) && !groups.contains(&1), "{groups:?}");
        },
    );
}

#[test]
fn nvidias_low_answer_refuses_nothing() {
    with_driver(&["FAULTS_GROUP_REPORTED=32"], || {
        let mut stream = gpu(|info| info.nvidia_sm = Some(61));
        checked(call("axpy"), &Numbers::new(0))(&mut stream).unwrap();
        assert_eq!(last_config(&mut stream).values()[0], 256);
    });
}

#[test]
fn a_limit_that_was_not_reported_is_found_once() {
    with_driver(&["FAULTS_GROUP_LIMIT=64"], || {
        let (mut stream, numbers) = (gpu(|_| {}), Numbers::new(0));
        for _ in 0..2 {
            checked(call("axpy"), &numbers)(&mut stream).unwrap();
            assert_eq!(last_config(&mut stream).values()[0], 64);
            assert_eq!(costs()[1], 2);
        }
    });
}

#[test]
fn a_driver_may_keep_some_local_memory() {
    with_driver(&["FAULTS_LOCAL_LIMIT=4096"], || {
        let (mut stream, numbers) = (gpu(|info| info.local_memory = 10 << 10), Numbers::new(0));
        for _ in 0..2 {
            checked(call("gemm"), &numbers)(&mut stream).unwrap();
            assert_eq!(costs()[1], 1);
        }
    });
}

#[test]
fn a_launch_falls_back_once_and_a_passing_shortage_is_forgotten() {
    with_driver(&[], || {
        let (mut stream, numbers) = (gpu(|_| {}), Numbers::new(0));
        let axpy = checked(call("axpy"), &numbers);
        let mut starved = |lasts| {
            driver().fault = Some(Fault {
                among: |name| name == "clEnqueueNDRangeKernel",
                after: 0,
                status: OUT_OF_RESOURCES,
                lasts,
            });
            let outcome = axpy(&mut stream).map(|()| last_config(&mut stream).values()[0]);
            driver().fault = None;
            driver().failed.clear();
            axpy(&mut stream).unwrap();
            assert_eq!(last_config(&mut stream).values()[0], 256);
            outcome.map_err(|error| error.opencl_status())
        };
        assert_eq!(starved(true), Err(Some(OUT_OF_RESOURCES)));
        assert_eq!(starved(false), Ok(128));
    });
}

#[test]
fn a_second_shortage_is_an_error() {
    with_driver(&["FAULTS_LOCAL_LIMIT=0"], || {
        let error = checked(call("axpy"), &Numbers::new(0))(&mut gpu(|_| {})).unwrap_err();
        assert_eq!(error.opencl_status(), Some(OUT_OF_RESOURCES));
        assert_eq!(costs(), [2, 2]);
    });
}

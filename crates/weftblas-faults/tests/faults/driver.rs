//! A driver that fails on request and counts its handles: the hook in this crate's loader.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::process::{LOADER, in_process, interposed};

macro_rules! entry_points {
    ($($name:ident($($kind:ty),*) -> $result:ty;)*) => {
        pub const ENTRY_POINTS: &[&str] = &[$(stringify!($name)),*];
    };
}
include!("../../../weftblas-cl/src/entry_points.rs");

pub const OUT_OF_MEMORY: i32 = -4;
pub const OUT_OF_RESOURCES: i32 = -5;
pub const BUILD_FAILURE: i32 = -11;

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// The calls that can be the first to fail. In the quick form, one that repeats the call before
    /// it cannot, so that a launch's first argument stands for all.
    pub among: fn(&str) -> bool,
    /// How many of those succeed before.
    pub after: usize,
    pub status: i32,
    /// All later calls fail too, as on a device that is lost.
    pub lasts: bool,
}

pub struct Driver {
    pub fault: Option<Fault>,
    /// The calls that have failed, in order.
    pub failed: Vec<&'static str>,
    /// Builds and launches do nothing.
    pub is_dry: bool,
    /// Queues with commands that nobody has waited for.
    pub busy: BTreeSet<usize>,
    /// Each binary that a program was made from.
    pub binaries: Vec<Vec<u8>>,
    /// How many programs were made from source.
    pub sources: usize,
    /// How many launches the driver under this one has refused.
    pub refused: usize,
    /// The first sides of the work-groups that it has launched.
    pub group_sizes: BTreeSet<usize>,
    previous: &'static str,
    /// Each handle's kind, and the references that the process holds.
    references: BTreeMap<usize, (&'static str, usize)>,
}

static DRIVER: Mutex<Driver> = Mutex::new(Driver {
    fault: None,
    failed: Vec::new(),
    is_dry: false,
    busy: BTreeSet::new(),
    binaries: Vec::new(),
    sources: 0,
    refused: 0,
    group_sizes: BTreeSet::new(),
    previous: "",
    references: BTreeMap::new(),
});

pub fn driver() -> MutexGuard<'static, Driver> {
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `body` in a process of its own, with this driver, an empty home and these variables,
/// each given as `NAME=value`.
pub fn with_driver(variables: &[&str], body: impl FnOnce()) {
    type Hook = fn(&'static str, &[usize], &dyn Fn() -> isize) -> isize;
    let home = tempfile::tempdir().unwrap();
    let command = |program| {
        let mut command = interposed(program, home.path());
        command.envs(variables.iter().map(|text| text.split_once('=').unwrap()));
        command
    };
    in_process(command, || {
        // SAFETY: the library is this crate's, has this function, and stays loaded.
        unsafe {
            let loader = Box::leak(Box::new(libloading::Library::new(LOADER).unwrap()));
            loader.get::<fn(Hook)>(b"faults_set_hook").unwrap()(hook);
        }
        body();
    });
}

impl Driver {
    /// The references held, by kind of object.
    pub fn handles(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for (kind, count) in self.references.values() {
            *counts.entry(*kind).or_default() += count;
        }
        counts
    }

    fn status_for(&mut self, name: &'static str) -> Option<i32> {
        let repeats = std::mem::replace(&mut self.previous, name) == name;
        let fault = self.fault.as_mut()?;
        if self.failed.is_empty() {
            ((fault.among)(name) && crate::either(!repeats, true)).then_some(())?;
            if fault.after > 0 {
                fault.after -= 1;
                return None;
            }
        } else if !fault.lasts {
            return None;
        }
        self.failed.push(name);
        Some(fault.status)
    }

    fn retain(&mut self, handle: usize, kind: &'static str) {
        self.references.entry(handle).or_insert((kind, 0)).1 += 1;
    }

    fn release(&mut self, handle: usize) {
        let held = self.references.get_mut(&handle);
        let (_, count) = held.expect("a handle is released once too often");
        *count -= 1;
        if *count == 0 {
            self.references.remove(&handle);
            self.busy.remove(&handle);
        }
    }

    fn note_success(&mut self, name: &'static str, arguments: &[usize], result: isize) {
        if name == "clEnqueueNDRangeKernel" {
            // SAFETY: weftblas always gives a work-group's sides.
            self.group_sizes
                .insert(unsafe { *(arguments[5] as *const usize) });
        }
        if let Some(kind) = name.strip_prefix("clCreate") {
            self.retain(result as usize, kind.split("With").next().unwrap());
        } else if let Some(kind) = name.strip_prefix("clRetain") {
            self.retain(arguments[0], kind);
        } else if name == "clFinish" {
            self.busy.remove(&arguments[0]);
        } else if name.starts_with("clEnqueue") && name != "clEnqueueMapBuffer" {
            self.busy.insert(arguments[0]);
            // SAFETY: the last argument is null, or where the driver has put an event.
            if let Some(&event) = unsafe { last::<usize>(arguments).as_ref() } {
                self.retain(event, "Event");
            }
        }
    }

    fn note_program(&mut self, name: &str, arguments: &[usize]) {
        self.sources += usize::from(name == "clCreateProgramWithSource");
        if let ("clCreateProgramWithBinary", &[_, _, _, lengths, binaries, ..]) = (name, arguments)
        {
            // SAFETY: the call passes one binary with its length.
            let binary = unsafe {
                std::slice::from_raw_parts(*(binaries as *const *const u8), *(lengths as *const _))
            };
            self.binaries.push(binary.to_vec());
        }
    }
}

fn last<T>(arguments: &[usize]) -> *mut T {
    arguments[arguments.len() - 1] as *mut T
}

fn hook(name: &'static str, arguments: &[usize], call: &dyn Fn() -> isize) -> isize {
    let mut state = driver();
    if state.is_dry && (name.contains("Kernel") || name.contains("Program")) {
        return 0;
    }
    let (failure, is_release) = (state.status_for(name), name.starts_with("clRelease"));
    let is_lost = state.fault.is_some_and(|fault| fault.lasts);
    if is_release {
        // Before the call, after which another thread may get the address.
        state.release(arguments[0]);
    }
    state.note_program(name, arguments);
    drop(state);

    let gives_handle = name.starts_with("clCreate") || name == "clEnqueueMapBuffer";
    let Some(status) = failure else {
        let result = call();
        if (result != 0) == gives_handle {
            driver().note_success(name, arguments, result);
        } else if name == "clEnqueueNDRangeKernel" {
            driver().refused += 1;
        }
        return result;
    };
    // A lost device runs nothing more. Here the nearest thing is to let it come to rest.
    if is_release || (is_lost && name == "clFinish") {
        call();
    }
    if !gives_handle {
        return status as isize;
    }
    // SAFETY: the last argument of such a call is the place for its status.
    unsafe { last::<i32>(arguments).write(status) };
    0
}

//! Counting calls, for `weft run`'s summary and for the line that `WEFT_LOG` asks for.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use weftblas_run::{Place, TALLY_VARIABLE, Tally, headline};

use crate::process::{self, say};
use crate::routine::Routine;
use crate::workers;

/// Shared by all the processes of a `weft run`.
static RUN: OnceLock<&'static Tally> = OnceLock::new();

/// This process's own.
static OFFLOADED: AtomicU64 = AtomicU64::new(0);
static FORWARDED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The run's counter of forwarded calls that this thread has to itself.
    static COUNTER: Cell<Option<&'static AtomicU64>> = const { Cell::new(None) };
}

/// A process that outlives its `weft run`, or is on another machine, finds no tally.
pub fn join_run() {
    let path = std::env::var_os(TALLY_VARIABLE);
    if let Some(tally) = path.and_then(|path| Tally::open(path.as_ref()).ok()) {
        RUN.get_or_init(|| tally).note_loaded();
    }
}

pub fn is_wanted() -> bool {
    process::settings().logs_summary || RUN.get().is_some()
}

pub fn note_fork() {
    OFFLOADED.store(0, Relaxed);
    FORWARDED.store(0, Relaxed);
    COUNTER.set(None);
}

/// A small call takes tens of nanoseconds, so this avoids even an atomic addition.
#[inline(always)]
pub fn forwarded() {
    match COUNTER.get() {
        Some(own) => own.store(own.load(Relaxed).wrapping_add(1), Relaxed),
        None => forwarded_with_no_counter(),
    }
}

/// Runs `job` with this thread's small calls left uncounted.
pub fn uncounted<R>(job: impl FnOnce() -> R) -> R {
    static DISCARDED: AtomicU64 = AtomicU64::new(0);
    let before = COUNTER.replace(Some(&DISCARDED));
    let result = job();
    COUNTER.set(before);
    result
}

#[cold]
fn forwarded_with_no_counter() {
    let is_logged = process::settings().logs_summary;
    FORWARDED.fetch_add(1, Relaxed);
    if let Some(tally) = RUN.get() {
        tally.add_forwarded();
        if !is_logged {
            COUNTER.set(tally.claim_counter());
        }
    }
}

/// Notes why a large call was forwarded.
pub fn stayed(routine: &Routine, reason: impl Display, time: Duration) {
    if let Some(tally) = RUN.get() {
        let reason = reason.to_string();
        tally.add(routine.name, Place::Host { reason }, time);
    }
}

pub fn offloaded(routine: &Routine, time: Duration) {
    OFFLOADED.fetch_add(1, Relaxed);
    if let Some(tally) = RUN.get() {
        // A call that has nothing to do opens no device.
        let place = workers::opened().map_or(Place::Nowhere, |opened| Place::Device {
            index: opened.index,
            name: opened.device.info().name.clone(),
        });
        tally.add(routine.name, place, time);
    }
}

pub fn raced(time: Duration) {
    if let Some(tally) = RUN.get() {
        tally.add_racing(time);
    }
}

// Not through the log, whose thread-local buffers are gone by now.
pub extern "C" fn print_summary() {
    let device = workers::opened().map(|opened| opened.device.info().name.as_str());
    let line = headline(
        OFFLOADED.load(Relaxed),
        device.as_slice(),
        FORWARDED.load(Relaxed),
    );
    say(format_args!("{line}"));
}

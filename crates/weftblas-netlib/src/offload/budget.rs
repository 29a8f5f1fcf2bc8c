//! How much of a program's time may go to starting the device and racing it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::Work;
use crate::routine::Routine;

/// Races may take this share of the time that the program spends in large calls.
const SHARE: f64 = 0.25;

/// Starting a driver takes a good part of a second. It waits until the program has asked for this
/// many multiply-adds in large calls, so that a short program never pays for it.
const WARM_UP: u64 = 1 << 32;

/// Multiply-adds of f64 in a second. It is a fast core's, so that a call's time is not overrated.
const RATE_OF_A_CORE: f64 = 30e9;

/// In nanoseconds.
static IN_CALLS: AtomicU64 = AtomicU64::new(0);
static IN_RACES: AtomicU64 = AtomicU64::new(0);

pub fn note_time(time: Duration) {
    IN_CALLS.fetch_add(time.as_nanos() as u64, Relaxed);
}

pub fn note_racing(time: Duration) {
    IN_RACES.fetch_add(time.as_nanos() as u64, Relaxed);
}

pub fn is_worth_a_driver(work: Work) -> bool {
    static ASKED: AtomicU64 = AtomicU64::new(0);
    let size = (work.size as u64).min(WARM_UP);
    ASKED.load(Relaxed) >= WARM_UP || ASKED.fetch_add(size, Relaxed) + size >= WARM_UP
}

/// The seconds that a race may take before this call. The call counts too, so that a program of
/// one huge call need not make it on the host.
pub fn allowance(routine: &Routine, work: Work) -> f64 {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    let dtype = routine.dtype;
    let effort = dtype.size() as f64 / 8.0 * if dtype.is_complex() { 2.0 } else { 1.0 };
    let share_of_a_product = if routine.is_lapack() { 1.0 / 3.0 } else { 1.0 };
    let in_hand = work.size * share_of_a_product * effort / (RATE_OF_A_CORE * *CORES as f64);
    let seconds = |nanoseconds: &AtomicU64| nanoseconds.load(Relaxed) as f64 * 1e-9;
    SHARE * (seconds(&IN_CALLS) + in_hand) - seconds(&IN_RACES)
}

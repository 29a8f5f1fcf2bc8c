//! Whether the device wins a call, transfers included.
//!
//! Levels 1 and 2 do a few operations for each element, fewer than it costs to send it, so only
//! level 3 and LAPACK compete. Each routine has a threshold, measured against the next library.

mod ahead;
mod budget;
mod ladder;
mod race;
mod saved;

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use weftblas::{Device, ErrorKind};

pub use budget::note_time;

use crate::argument::Width;
use crate::failure::{Failure, Outcome};
use crate::next::Next;
use crate::routine::Routine;
use crate::{count, workers};
use ladder::{LEAST_ORDER, Ladder};
use saved::Saved;

/// What a routine's first race is taken to cost, in seconds. Most of it is compiling, which cannot
/// be foreseen or cut short.
const TO_COMPILE_BLAS: f64 = 1.0;
const TO_COMPILE_LAPACK: f64 = 2.0;
const TO_START_A_DRIVER: f64 = 0.5;
/// Starting one only to see whether a device that lost has been replaced is worth much less.
const TO_LOOK_AGAIN: f64 = 2.0;

/// Why a large call stays on the host.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Reason {
    #[error("there was too little work so far to start the device for")]
    Early,
    #[error("the device was not yet timed against the host; `weft tune --offload` does that ahead")]
    Unmeasured,
    #[error("the device is faster only from order {0}")]
    Below(u32),
    #[error("the device was not faster at any order up to {0}")]
    Slower(u32),
    #[error("{0}")]
    Other(String),
}

impl From<Failure> for Reason {
    fn from(failure: Failure) -> Self {
        Self::Other(failure.to_string())
    }
}

/// A call that is large enough to consider.
#[derive(Clone, Copy)]
pub struct Work {
    /// The harmonic mean of the extents. A cube of this order does as much arithmetic for each
    /// element moved, and no more in all, so if the device wins the cube it wins this call.
    order: u32,
    /// The product of the extents.
    size: f64,
}

impl Work {
    #[inline(always)]
    pub fn of([m, n, k]: [i64; 3]) -> Option<Self> {
        // The order is under three times the least extent, which settles most calls.
        if m.min(n).min(k) <= i64::from(LEAST_ORDER / 3) {
            return None;
        }
        let [m, n, k] = [m, n, k].map(|extent| extent as f64);
        let size = m * n * k;
        let order = (3.0 * size / (m * n + n * k + k * m)) as u32;
        (order >= LEAST_ORDER).then_some(Self { order, size })
    }
}

/// The device against one library, in one routine.
pub struct Contest {
    routine: &'static Routine,
    /// Its Fortran name's.
    next: Next,
    width: Width,
    /// Read by the first call that needs it.
    saved: Mutex<Option<Saved>>,
    /// The finished ladder of this process's device.
    result: OnceLock<Ladder>,
    refusal: OnceLock<Reason>,
}

impl Contest {
    pub fn between(routine: &'static Routine, next: Next) -> Option<&'static Self> {
        let width = next.width?;
        let new = || Self {
            routine,
            next,
            width,
            saved: Mutex::new(None),
            result: OnceLock::new(),
            refusal: OnceLock::new(),
        };
        let is_it = |contest: &Self| contest.next.address == next.address;
        Some(routine.contests.find_or_add(is_it, new))
    }

    /// `None` if the device should take the call. This may race first, as far as the budget allows.
    pub fn objection_to(&self, work: Work) -> Option<Reason> {
        if let Some(refusal) = self.refusal.get() {
            return Some(refusal.clone());
        }
        if let Some(ladder) = self.result.get() {
            return ladder.objection_to(work.order);
        }
        if !budget::is_worth_a_driver(work) {
            return Some(Reason::Early);
        }
        // Races would slow each other, so whoever finds one running uses the host meanwhile.
        static RACING: Mutex<()> = Mutex::new(());
        let (Ok(_alone), Ok(mut saved)) = (RACING.try_lock(), self.saved.try_lock()) else {
            return Some(Reason::Unmeasured);
        };
        let saved = saved.get_or_insert_with(|| {
            let saved = Saved::read(self.routine, self.next);
            note_time(saved.waited());
            saved
        });
        self.judge(saved, work).unwrap_or_else(|failure| {
            tracing::warn!("{} stays with the next BLAS: {failure}", self.routine.name);
            Some(self.refusal.get_or_init(|| failure.into()).clone())
        })
    }

    fn judge(&self, saved: &mut Saved, work: Work) -> Outcome<Option<Reason>> {
        let allowance = budget::allowance(self.routine, work);
        if workers::opened().is_none() {
            // Which device this is shows only once its driver has started, so presume the last one.
            let objections = || {
                saved
                    .ladders()
                    .map(|ladder| ladder.objection_to(work.order))
            };
            let last = saved.ladders().last().cloned().unwrap_or_default();
            let cost = match last.objection_to(work.order) {
                Some(Reason::Unmeasured) => self.cost_of_climbing(&last).max(TO_START_A_DRIVER),
                _ => TO_LOOK_AGAIN,
            };
            if objections().all(|objection| objection.is_some()) && allowance < cost {
                return Ok(last.objection_to(work.order));
            }
        }
        let start = Instant::now();
        let device = workers::device()?;
        let ladder = saved.ladder(device.info());
        let is_open =
            |ladder: &Ladder| matches!(ladder.objection_to(work.order), Some(Reason::Unmeasured));
        let ladder = match is_open(&ladder) && self.cost_of_climbing(&ladder) <= allowance {
            true => {
                let climbed = self.climb(saved, device, allowance, is_open);
                budget::note_racing(start.elapsed());
                count::raced(start.elapsed());
                climbed?
            }
            false => ladder,
        };
        if ladder.is_finished() {
            match ladder.threshold() {
                Some(order) => tracing::info!(
                    "{} goes to the device from order {order}",
                    self.routine.name
                ),
                None => tracing::info!("{} never goes to the device", self.routine.name),
            }
            self.result.get_or_init(|| ladder.clone());
        }
        Ok(ladder.objection_to(work.order))
    }

    /// The seconds that the next rung is expected to take.
    fn cost_of_climbing(&self, ladder: &Ladder) -> f64 {
        match (ladder.is_finished(), ladder.cost_of_next_rung()) {
            (true, _) => 0.0,
            (_, Some(seconds)) => seconds,
            (_, None) if self.routine.is_lapack() => TO_COMPILE_LAPACK,
            (_, None) => TO_COMPILE_BLAS,
        }
    }

    /// Times one rung, and more while the ladder `is_open` and they fit in `seconds`.
    fn climb(
        &self,
        saved: &mut Saved,
        device: &Device,
        mut seconds: f64,
        is_open: impl Fn(&Ladder) -> bool,
    ) -> Outcome<Ladder> {
        let mut ladder = saved.ladder(device.info());
        while let Some(order) = ladder.next_order() {
            let (start, expected) = (Instant::now(), self.cost_of_climbing(&ladder));
            let is_first = ladder.cost_of_next_rung().is_none();
            ladder.push(race::time_both(self, order)?);
            saved.store(device.info(), &ladder);
            // However long compiling took, it would be wasted without the quick rungs after it.
            let charge_at_most = if is_first {
                expected / 2.0
            } else {
                f64::INFINITY
            };
            seconds -= start.elapsed().as_secs_f64().min(charge_at_most);
            if !is_open(&ladder) || self.cost_of_climbing(&ladder) > seconds {
                break;
            }
        }
        Ok(ladder)
    }

    /// Keeps the time of a call that lacked a threshold, so that short runs add up to a race.
    pub fn note_wait(&self, time: Duration) {
        if let Ok(Some(saved)) = self.saved.try_lock().as_deref_mut() {
            saved.add_wait(time);
        }
    }

    /// Memory may be free again later; any other failure of the device would only be repeated.
    pub fn note_refusal(&self, failure: &Failure) {
        if matches!(failure, Failure::Refused(error) if error.kind() != ErrorKind::OutOfMemory) {
            self.refusal
                .get_or_init(|| Reason::Other(failure.to_string()));
        }
    }
}

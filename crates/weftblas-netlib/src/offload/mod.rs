//! Whether the device wins a call, transfers included.
//!
//! Levels 1 and 2 do a few operations for each element, fewer than it costs to send it, so only
//! level 3 competes. Each of its routines has a threshold, measured against the next BLAS.

mod measure;
mod saved;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use weftblas::{DType, ErrorKind};

use crate::argument::{Address, Int};
use crate::failure::Outcome;
use crate::next::Found;
use crate::route::Symbol;
use crate::workers;

/// No device wins below this order: a launch and two transfers take as long as the host does.
const LEAST_ORDER: u32 = 128;

/// Starting a driver takes a good part of a second. It waits until the program has asked for this
/// many multiply-adds in large calls, so that a short program never pays for it.
const WARM_UP: u64 = 1 << 32;

const UNKNOWN: u32 = 0;
const NEVER: u32 = u32::MAX;

/// Calls a routine with Fortran's arguments: the next BLAS's at this address, or else ours.
type Run = unsafe fn(Option<Found>, &[Address]) -> Outcome;

/// A routine for which the device and the next BLAS compete.
pub struct Offloadable {
    fortran: &'static Symbol,
    dtype: DType,
    run: Run,
    /// The least order that the device wins.
    threshold: AtomicU32,
}

/// A call that is large enough to consider.
#[derive(Clone, Copy)]
pub struct Work {
    offloadable: &'static Offloadable,
    extents: [u32; 3],
}

impl Offloadable {
    pub const fn new(fortran: &'static Symbol, dtype: DType, run: Run) -> Self {
        Self {
            fortran,
            dtype,
            run,
            threshold: AtomicU32::new(UNKNOWN),
        }
    }

    #[inline(always)]
    pub fn work(&'static self, extents: [Int; 3]) -> Option<Work> {
        let [m, n, k] = extents;
        // The order is under three times the least extent, which settles most calls.
        if m.value.min(n.value).min(k.value) <= (LEAST_ORDER / 3) as i32 {
            return None;
        }
        let extents = extents.map(|extent| extent.value as u32);
        Some(Work {
            offloadable: self,
            extents,
        })
        .filter(|work| work.order() >= LEAST_ORDER)
    }

    fn threshold(&self) -> u32 {
        // Whoever finds another thread measuring uses the next BLAS meanwhile.
        static MEASURING: Mutex<()> = Mutex::new(());
        if self.threshold.load(Relaxed) == UNKNOWN
            && let Ok(_alone) = MEASURING.try_lock()
            && self.threshold.load(Relaxed) == UNKNOWN
        {
            let routine = self.fortran.name.to_string_lossy();
            let found = self.find_threshold().unwrap_or_else(|failure| {
                tracing::warn!("{routine} stays with the next BLAS: {failure}");
                None
            });
            match found {
                Some(order) => tracing::info!("{routine} goes to the device from order {order}"),
                None => tracing::info!("{routine} never goes to the device"),
            }
            self.threshold.store(found.unwrap_or(NEVER), Relaxed);
        }
        Some(self.threshold.load(Relaxed))
            .filter(|&order| order != UNKNOWN)
            .unwrap_or(NEVER)
    }

    fn find_threshold(&self) -> Outcome<Option<u32>> {
        let Some(next) = self.fortran.next() else {
            return Ok(None);
        };
        let file = saved::File::new(self.fortran.name, workers::device()?.info(), next);
        if let Some(threshold) = file.read() {
            return Ok(threshold);
        }
        let timings = measure::time_orders(self, next)?;
        let threshold = measure::threshold(&timings);
        file.write(threshold, &timings);
        Ok(threshold)
    }
}

impl Work {
    /// The harmonic mean of the extents. A cube of this order does as much arithmetic for each
    /// element moved, and no more in all, so if the device wins the cube it wins this call.
    fn order(self) -> u32 {
        let [m, n, k] = self.extents.map(f64::from);
        (3.0 * m * n * k / (m * n + n * k + k * m)) as u32
    }

    pub fn is_worth_offloading(self) -> bool {
        static ASKED: AtomicU64 = AtomicU64::new(0);
        if ASKED.load(Relaxed) < WARM_UP {
            let size = (self.extents.iter())
                .fold(1u64, |size, &extent| size.saturating_mul(extent.into()));
            let size = size.min(WARM_UP);
            if ASKED.fetch_add(size, Relaxed) + size < WARM_UP {
                return false;
            }
        }
        self.order() >= self.offloadable.threshold()
    }

    /// Memory may be free again later; any other failure would only be repeated.
    pub fn note_refusal(self, error: &weftblas::Error) {
        let routine = self.offloadable.fortran.name.to_string_lossy();
        tracing::warn!("{routine} goes to the next BLAS: {error}");
        if error.kind() != ErrorKind::OutOfMemory {
            self.offloadable.threshold.store(NEVER, Relaxed);
        }
    }
}

//! Rows that hold the best lanes and batch size of a workload, and no kernel.

use super::Row;
use crate::types::Error;

/// These rows have the workload as their class, and microseconds an item as their times.
pub(crate) const FAMILY: &str = "interleave";
pub(crate) const VERSION: u32 = 1;

impl Row {
    pub(crate) fn holds_lanes(&self) -> bool {
        self.family == FAMILY && self.version == VERSION
    }

    /// Why this release can use the row neither for kernels nor for lanes.
    pub fn problem(&self) -> Option<Error> {
        self.resolve().err().filter(|_| !self.holds_lanes())
    }
}

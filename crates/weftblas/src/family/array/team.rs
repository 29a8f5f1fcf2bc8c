//! How a work-group's members share out lines of elements.

use bytemuck::{Pod, Zeroable};

use super::{Axis, Build, Space};
use crate::family::plan::Launch;

/// `Teams` in team.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Teams {
    log_size: u32,
    interleaved: u32,
}

/// Neighbouring work-items that read neighbouring elements make one transaction of so many.
pub(super) const COALESCED: usize = 32;

/// Whether the input's neighbouring elements are in neighbouring lines, and not along one.
pub(super) fn lies_across(lines: &Space, line: &Axis) -> bool {
    lines.fastest().spacing(1) < line.spacing(1)
}

impl Teams {
    /// Teams of about `size` in work-groups of `threads`.
    pub fn new(threads: usize, size: usize, interleaved: bool) -> Self {
        Self {
            log_size: size.clamp(1, threads).next_power_of_two().ilog2(),
            interleaved: interleaved.into(),
        }
    }

    /// The smallest teams that give the device `busy` work-items, while accesses coalesce and each
    /// member has a share of the `steps` along a line.
    pub fn filling(threads: usize, busy: usize, lines: usize, steps: usize, across: bool) -> Self {
        let wanted = busy.div_ceil(lines);
        let size = match across {
            true => wanted.min(threads / lines.next_power_of_two().min(2 * COALESCED)),
            false => wanted.max(COALESCED),
        };
        Self::new(threads, size.min(steps), across)
    }

    /// Compiles the teams' size into a GPU's program for large arrays, if `is_contiguous`: each
    /// operand's stride along a line is 1.
    pub fn define<'l>(
        &self,
        build: &Build,
        is_contiguous: bool,
        launch: &'l mut Launch,
    ) -> &'l mut Launch {
        let is_fixed = is_contiguous && self.interleaved == 0 && !build.is_general && !build.on_cpu;
        (launch.define("CONTIGUOUS", is_fixed))
            .define("LOG_TEAM", self.log_size * u32::from(is_fixed))
    }

    pub fn size(&self) -> usize {
        1 << self.log_size
    }

    /// The work-groups of `threads` that take so many lines.
    pub fn groups(&self, threads: usize, lines: usize) -> usize {
        lines.div_ceil(threads / self.size())
    }
}

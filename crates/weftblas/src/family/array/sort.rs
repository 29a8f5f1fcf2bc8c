//! Stable sorting.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::space::Walk;
use super::{Axis, Build, ELEMENTS, Space, WALK, with_operands};
use crate::family::plan::{Plan, Slot, Source};
use crate::types::ElementType;

static SORT: Source = Source::new("sort", &[ELEMENTS, WALK, include_str!("sort.cl")]);

/// The longest line, since positions are 32 bits.
pub(crate) const LONGEST: usize = 1 << 30;
/// The runs that a work-item sorts in its registers.
const FIRST_WIDTH: usize = 8;

#[derive(Clone, Copy)]
enum Phase {
    Start,
    Merge,
    Values,
    Positions,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    walk: Walk,
    line: Axis,
    phase: u32,
    descending: u32,
    width: u32,
    chunk: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Sort {
    pub descending: bool,
    /// The output gets the elements' positions, and not their values.
    pub gives_positions: bool,
}

/// The bytes that each element takes in each of the operands 2 and 3, between which it is merged.
pub(crate) fn item_size(element_size: usize) -> usize {
    if element_size > 4 { 16 } else { 8 }
}

impl Sort {
    pub fn plan(&self, info: &DeviceInfo, lines: &Space, line: Axis, plan: &mut Plan) {
        // Only the first and the last launch see the elements, so the general program serves all.
        let build = Build::new(info, ElementType::I64, 0);
        let longest_chunk = if build.on_cpu { 1 << 12 } else { FIRST_WIDTH };
        let mut sides = [2, 3];
        let mut launch = |phase: Phase, width: usize, chunk: usize| {
            let launch = (build.launch(&SORT, lines.forms, plan))
                .define("WIDE_KEYS", item_size(lines.forms[1].size()) == 16)
                .define("FIRST_WIDTH", FIRST_WIDTH)
                .value(Arguments {
                    walk: lines.walk(),
                    line,
                    phase: phase as u32,
                    descending: self.descending.into(),
                    width: width as u32,
                    chunk: chunk as u32,
                });
            launch.prepares = matches!(phase, Phase::Start | Phase::Merge);
            let items = lines.count() * line.len().div_ceil(chunk);
            with_operands(launch, 2)
                .buffer(Slot::Operand(sides[0]))
                .buffer(Slot::Operand(sides[1]))
                .grid(items.div_ceil(build.threads), build.threads);
            sides.reverse();
        };
        launch(Phase::Start, 0, FIRST_WIDTH);
        let widths = (0..).map(|pass| FIRST_WIDTH << pass);
        for width in widths.take_while(|&width| width < line.len()) {
            launch(Phase::Merge, width, longest_chunk.min(2 * width));
        }
        let last = if self.gives_positions {
            Phase::Positions
        } else {
            Phase::Values
        };
        launch(last, 0, longest_chunk / FIRST_WIDTH);
    }
}

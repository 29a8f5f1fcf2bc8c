//! Tile instructions: one lets a group of lanes multiply a small block of each operand.
//!
//! An instruction's OpenCL C follows the GEMM frame, and gives a loop all that depends on which
//! lane holds which element:
//!
//! - `Fragment`, a lane's register of an operand, and `FRAGMENTS(rows)`, how many a slice takes;
//! - `first_element`, `READ_CHUNKS` and `READ_FRAGMENTS`, which bring them from local memory;
//! - `multiply_block`, which issues the instruction;
//! - `lane_row`, `lane_col` and `emit_blocks`, which write the sums.

mod nvidia;

use weftblas_cl::DeviceInfo;

pub(super) use nvidia::WGMMA_TEXT;
pub(crate) use nvidia::{LARGE_LOCAL, MMA_SYNC, WGMMA};

use crate::family::Feature;
use crate::family::plan::Launch;
use crate::types::{Arithmetic, DType, Precision};

/// Every instruction that a loop can feed from registers.
static INSTRUCTIONS: &[&[TileInstruction]] = &[&nvidia::MMA_SYNC_SHAPES];

/// One instruction in one shape.
#[derive(Clone, Copy)]
pub(super) struct TileInstruction {
    /// The types that it multiplies, each with its rough multiply-adds a microsecond on one compute unit.
    pub inputs: &'static [(DType, usize)],
    pub arithmetic: Arithmetic,
    /// The lanes that issue it together.
    pub lanes: usize,
    /// The rows, columns and depth of the block that it multiplies.
    pub block: [usize; 3],
    /// Which of a type's shapes it is, as configurations store that.
    pub variant: usize,
    pub is_on: fn(&DeviceInfo) -> bool,
    /// What must pass its probe first.
    pub feature: &'static Feature,
    pub text: &'static str,
}

impl TileInstruction {
    /// The device's instruction for this precision, in one of its variants.
    pub fn find(info: &DeviceInfo, precision: Precision, variant: usize) -> Option<&'static Self> {
        INSTRUCTIONS.iter().copied().flatten().find(|instruction| {
            (instruction.variant, instruction.arithmetic) == (variant, precision.arithmetic)
                && instruction.rate(precision.a) > 0
                && (instruction.is_on)(info)
        })
    }

    pub fn rate(&self, dtype: DType) -> usize {
        let row = self.inputs.iter().find(|(input, _)| *input == dtype);
        row.map_or(0, |&(_, rate)| rate)
    }

    /// Adds its text and its shape to a launch.
    pub fn describe<'l>(&self, launch: &'l mut Launch) -> &'l mut Launch {
        launch
            .instruction(self.text)
            .define("WARP", self.lanes)
            .define("BLOCK_ROWS", self.block[0])
            .define("BLOCK_COLS", self.block[1])
            .define("SLICE_DEPTH", self.block[2])
    }
}

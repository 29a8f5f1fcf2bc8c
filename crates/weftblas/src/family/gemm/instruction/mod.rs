//! Tile instructions: one lets a group of lanes multiply a small block of each operand.
//!
//! An instruction's OpenCL C follows the GEMM frame, and gives a loop all that depends on which
//! lane holds which element:
//!
//! - `Fragment`, a lane's register of an operand, and `FRAGMENTS(rows)`, how many a slice takes;
//! - `first_element`, `READ_CHUNKS` and `READ_FRAGMENTS`, which bring them from local memory;
//! - `multiply_block`, which issues the instruction;
//! - `lane_row`, `lane_col` and `emit_blocks`, which write the sums;
//! - for the portable loop, `LOCAL_K_MAJOR` if it reads tiles in one orientation only, and the model
//!   that `matrix_model.cl` describes.

mod amd;
mod intel;
mod nvidia;

use weftblas_cl::DeviceInfo;

pub(crate) use amd::{MFMA, MFMA_F32, MFMA_F64, MFMA_I8, WMMA, WMMA_I8};
pub(crate) use intel::{DPAS, DPAS_I8};
pub(crate) use nvidia::{LARGE_LOCAL, MMA_SYNC, MMA_TURING, WGMMA};
pub(super) use nvidia::{MMA_SYNC_SHAPES, TURING, WGMMA_TEXT};

use crate::family::Feature;
use crate::family::plan::Launch;
use crate::types::{Arithmetic, DType, Precision};

/// The instructions that the portable loop feeds, each before those that it replaces.
pub(super) static PORTABLY_FED: &[&[TileInstruction]] = &[
    &amd::INSTRUCTIONS,
    &intel::INSTRUCTIONS,
    &[nvidia::HALVES, nvidia::QUADS],
    &TURING,
];

/// The portable loop's BM, BN, depth in bytes, WM, WN, STAGES and AHEAD, with a guess at its speed on full tiles.
type Start = ([u16; 7], f32);

/// One instruction in one shape.
#[derive(Clone, Copy)]
pub(super) struct TileInstruction {
    /// The types that it multiplies, each with its rough multiply-adds a microsecond on one compute unit.
    pub inputs: &'static [(DType, usize)],
    pub arithmetic: Arithmetic,
    /// How many of the driver's compute units share a work-group and its local memory. Rates are for all of them.
    pub joined_units: usize,
    /// The lanes that issue it together.
    pub lanes: usize,
    /// The rows, columns and depth of the block that it multiplies.
    pub block: [usize; 3],
    /// How many of a lane's sums are neighbours in a column; `None` if lanes shuffle them first.
    pub sum_run: Option<usize>,
    /// The bytes of sums that a lane's registers can hold beside the operands.
    pub most_sum_bytes: usize,
    /// Which of a type's shapes it is, as `mma`'s configurations store that.
    pub variant: usize,
    pub is_on: fn(&DeviceInfo) -> bool,
    /// What must pass its probe first.
    pub feature: &'static Feature,
    /// The portable loop's untuned configurations, in which its maker's compiler spills no register.
    pub starts: &'static [Start],
    pub text: &'static str,
}

impl TileInstruction {
    /// Its form for 8-bit integers, whose slices are so many quads deep.
    const fn for_quads(
        self,
        inputs: &'static [(DType, usize)],
        depth: usize,
        feature: &'static Feature,
    ) -> Self {
        Self {
            inputs,
            block: [self.block[0], self.block[1], depth],
            feature,
            ..self
        }
    }

    pub fn serves(&self, info: &DeviceInfo, precision: Precision) -> bool {
        self.arithmetic == precision.arithmetic && self.rate(precision.a) > 0 && (self.is_on)(info)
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

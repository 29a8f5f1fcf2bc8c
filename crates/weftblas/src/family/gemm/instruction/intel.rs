//! Intel's matrix multiply-accumulate, which its compiler calls DPAS.

use super::TileInstruction;
use crate::family::gemm::matrix_tiles;
use crate::family::{Feature, Probe};
use crate::types::{Arithmetic, DType};

pub(crate) static DPAS: Feature = Feature {
    name: "dpas",
    is_expected_on: |info| matches!(info.intel_matrix_lanes, Some(8 | 16)),
    uses_matrix_units: true,
    includes: None,
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::F16),
};

pub(crate) static DPAS_I8: Feature = Feature {
    name: "dpas-i8",
    includes: Some(&DPAS),
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::I8),
    ..DPAS
};

/// The driver counts each vector engine of an Xe core as a compute unit.
const NARROW: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 1_000_000), (DType::BF16, 1_000_000)],
    arithmetic: Arithmetic::Ieee,
    joined_units: 16,
    lanes: 8,
    block: [8, 8, 16],
    sum_run: Some(8),
    most_sum_bytes: 512,
    variant: 0,
    is_on: |info| info.intel_matrix_lanes == Some(8),
    feature: &DPAS,
    starts: &[
        ([256, 128, 32, 32, 32, 2, 0], 1.0),
        ([128, 128, 64, 32, 16, 2, 0], 0.8),
        ([64, 64, 64, 32, 16, 2, 0], 0.6),
        ([128, 16, 64, 16, 8, 2, 0], 0.25),
        ([16, 128, 64, 16, 8, 2, 0], 0.25),
        ([32, 32, 64, 8, 16, 2, 0], 0.3),
    ],
    text: concat!(include_str!("dpas.cl"), include_str!("chunks.cl")),
};

const WIDE: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 1_500_000), (DType::BF16, 1_500_000)],
    joined_units: 8,
    lanes: 16,
    block: [8, 16, 16],
    is_on: |info| info.intel_matrix_lanes == Some(16),
    starts: &[
        ([256, 128, 64, 64, 32, 2, 0], 1.0),
        ([128, 128, 64, 32, 32, 2, 0], 0.8),
        ([64, 64, 64, 16, 32, 2, 0], 0.5),
        ([128, 16, 64, 16, 16, 2, 0], 0.25),
        ([16, 128, 64, 16, 16, 2, 0], 0.25),
        ([32, 32, 128, 16, 16, 2, 0], 0.3),
    ],
    ..NARROW
};

pub(super) static INSTRUCTIONS: [TileInstruction; 4] = [
    NARROW,
    WIDE,
    NARROW.for_quads(&[(DType::I8x4, 500_000)], 8, &DPAS_I8),
    TileInstruction {
        // The largest tile would spill.
        starts: WIDE.starts.split_at(1).1,
        ..WIDE.for_quads(&[(DType::I8x4, 750_000)], 8, &DPAS_I8)
    },
];

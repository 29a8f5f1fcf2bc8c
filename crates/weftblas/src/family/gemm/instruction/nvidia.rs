//! NVIDIA's `mma.sync` and `wgmma`.

use super::TileInstruction;
use crate::family::gemm::{mma, wgmma};
use crate::family::{Config, Feature};
use crate::types::{Arithmetic, DType};

/// `mma.sync` with `ldmatrix`.
pub(crate) static MMA_SYNC: Feature = Feature {
    name: "mma",
    is_expected_on: |info| info.nvidia_sm >= Some(80),
    uses_matrix_units: true,
    includes: None,
    probe: (|| mma_probe(2), DType::F16),
};

/// Local arrays past the 48 KB that the device reports.
pub(crate) static LARGE_LOCAL: Feature = Feature {
    name: "large-local",
    includes: Some(&MMA_SYNC),
    probe: (|| mma_probe(6), DType::F16),
    ..MMA_SYNC
};

/// `wgmma` and tensor copies, in PTX retargeted to sm_90a.
pub(crate) static WGMMA: Feature = Feature {
    name: "wgmma",
    is_expected_on: |info| info.nvidia_sm == Some(90),
    probe: (|| Config::new(&wgmma::KERNEL, &[64, 128, 8, 4]), DType::F16),
    ..MMA_SYNC
};

fn mma_probe(stages: u16) -> Option<Config> {
    Config::new(&mma::KERNEL, &[32, 32, 128, 16, 16, stages, 2, 4, 0, 1])
}

/// `wgmma` reads local memory by itself, so it has a loop of its own.
pub(in crate::family::gemm) const WGMMA_TEXT: &str =
    concat!(include_str!("nvidia_sums.cl"), include_str!("wgmma.cl"));

const HALVES: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 1_500_000), (DType::BF16, 1_500_000)],
    arithmetic: Arithmetic::Ieee,
    lanes: 32,
    block: [8, 16, 16],
    variant: 2,
    is_on: |info| info.nvidia_sm >= Some(80),
    feature: &MMA_SYNC,
    text: concat!(include_str!("nvidia_sums.cl"), include_str!("mma_sync.cl")),
};

const DOUBLES: TileInstruction = TileInstruction {
    inputs: &[(DType::F64, 200_000), (DType::C64, 50_000)],
    block: [8, 16, 4],
    variant: 1,
    // The other architectures have no f64 matrix unit worth using.
    is_on: |info| matches!(info.nvidia_sm, Some(80 | 90 | 100)),
    ..HALVES
};

pub(super) static MMA_SYNC_SHAPES: [TileInstruction; 4] = [
    HALVES,
    TileInstruction {
        inputs: &[(DType::F32, 750_000)],
        arithmetic: Arithmetic::Tf32,
        block: [8, 16, 8],
        ..HALVES
    },
    DOUBLES,
    TileInstruction {
        block: [8, 16, 8],
        variant: 2,
        is_on: |info| matches!(info.nvidia_sm, Some(90 | 100)),
        ..DOUBLES
    },
];

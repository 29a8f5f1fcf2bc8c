//! NVIDIA's `mma.sync` and `wgmma`.

use weftblas_cl::DeviceInfo;

use super::TileInstruction;
use crate::family::gemm::{matrix_tiles, mma, wgmma};
use crate::family::{Config, Feature, Probe};
use crate::types::{Arithmetic, DType};

/// `mma.sync` with `ldmatrix`.
pub(crate) static MMA_SYNC: Feature = Feature {
    name: "mma",
    is_expected_on: |info| info.nvidia_sm >= Some(80),
    uses_matrix_units: true,
    includes: None,
    probe: Probe::Product(|| mma_probe(2), DType::F16),
};

/// Local arrays past the 48 KB that the device reports.
pub(crate) static LARGE_LOCAL: Feature = Feature {
    name: "large-local",
    includes: Some(&MMA_SYNC),
    probe: Probe::Product(|| mma_probe(6), DType::F16),
    ..MMA_SYNC
};

/// `wgmma` and tensor copies, in PTX retargeted to sm_90a.
pub(crate) static WGMMA: Feature = Feature {
    name: "wgmma",
    is_expected_on: |info| info.nvidia_sm == Some(90),
    probe: Probe::Product(|| Config::new(&wgmma::KERNEL, &[64, 128, 8, 4]), DType::F16),
    ..MMA_SYNC
};

/// The shallower `mma.sync` that Turing has, and later cards keep.
pub(crate) static MMA_TURING: Feature = Feature {
    name: "mma-turing",
    is_expected_on: has_tensor_cores,
    includes: Some(&MMA_SYNC),
    probe: Probe::Product(
        || matrix_tiles::probe(&matrix_tiles::TURING_KERNEL),
        DType::F16,
    ),
    ..MMA_SYNC
};

/// Turing's GTX 16, MX and T400 to T2000 have none. They run the instruction, but slowly.
fn has_tensor_cores(info: &DeviceInfo) -> bool {
    let is_small_model = |word: &str| {
        let number = word.strip_prefix('T').and_then(|rest| rest.parse().ok());
        word == "GTX" || word.starts_with("MX") || number >= Some(400_u32)
    };
    info.nvidia_sm > Some(75)
        || (info.nvidia_sm == Some(75) && !info.name.split(' ').any(is_small_model))
}

fn mma_probe(stages: u16) -> Option<Config> {
    Config::new(&mma::KERNEL, &[32, 32, 128, 16, 16, stages, 2, 4, 0, 1])
}

/// `wgmma` reads local memory by itself, so it has a loop of its own.
pub(in crate::family::gemm) const WGMMA_TEXT: &str =
    concat!(include_str!("nvidia_sums.cl"), include_str!("wgmma.cl"));

pub(super) const HALVES: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 1_500_000), (DType::BF16, 1_500_000)],
    arithmetic: Arithmetic::Ieee,
    joined_units: 1,
    lanes: 32,
    block: [8, 16, 16],
    sum_run: None,
    most_sum_bytes: 512,
    variant: 2,
    is_on: |info| info.nvidia_sm >= Some(80),
    feature: &MMA_SYNC,
    starts: &[
        ([128, 256, 128, 64, 64, 2, 0], 1.2),
        ([256, 128, 128, 64, 64, 2, 0], 1.15),
        ([256, 128, 64, 64, 64, 2, 1], 1.04),
        ([128, 128, 64, 64, 64, 2, 1], 1.0),
        ([128, 128, 64, 64, 32, 2, 1], 0.85),
        ([128, 64, 64, 64, 32, 2, 1], 0.7),
        ([64, 64, 128, 32, 32, 2, 1], 0.55),
        ([128, 32, 128, 32, 32, 2, 1], 0.4),
        ([32, 128, 128, 32, 32, 2, 1], 0.4),
        ([64, 16, 256, 16, 16, 2, 1], 0.2),
        ([16, 64, 256, 16, 16, 2, 1], 0.2),
        ([32, 32, 128, 16, 16, 2, 1], 0.25),
    ],
    text: concat!(include_str!("nvidia_sums.cl"), include_str!("mma_sync.cl")),
};

pub(super) const QUADS: TileInstruction = HALVES.for_quads(&[(DType::I8x4, 750_000)], 8, &MMA_SYNC);

const DOUBLES: TileInstruction = TileInstruction {
    inputs: &[(DType::F64, 200_000), (DType::C64, 50_000)],
    block: [8, 16, 4],
    variant: 1,
    // The other architectures have no f64 matrix unit worth using.
    is_on: |info| matches!(info.nvidia_sm, Some(80 | 90 | 100)),
    ..HALVES
};

const TURING_HALVES: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 700_000)],
    is_on: has_tensor_cores,
    feature: &MMA_TURING,
    text: concat!(
        "#define TURING 1\n",
        include_str!("nvidia_sums.cl"),
        include_str!("mma_sync.cl")
    ),
    ..HALVES
};

pub(in crate::family::gemm) static TURING: [TileInstruction; 2] = [
    TURING_HALVES,
    TURING_HALVES.for_quads(&[(DType::I8x4, 350_000)], 8, &MMA_TURING),
];

pub(in crate::family::gemm) static MMA_SYNC_SHAPES: [TileInstruction; 5] = [
    HALVES,
    QUADS,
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

//! AMD's WMMA (Radeon from RDNA 3 on) and MFMA (Instinct from CDNA 2 on).

use weftblas_cl::DeviceInfo;

use super::{Start, TileInstruction};
use crate::family::gemm::matrix_tiles;
use crate::family::{Feature, Probe};
use crate::types::{Arithmetic, DType};

pub(crate) static WMMA: Feature = Feature {
    name: "wmma",
    is_expected_on: |info| (GFX11.is_on)(info) || (GFX12.is_on)(info),
    uses_matrix_units: true,
    includes: None,
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::F16),
};

pub(crate) static MFMA: Feature = Feature {
    name: "mfma",
    is_expected_on: |info| is_cdna2(info) || is_cdna3(info),
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::BF16),
    ..WMMA
};

pub(crate) static MFMA_F32: Feature = Feature {
    name: "mfma-f32",
    includes: Some(&MFMA),
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::F32),
    ..MFMA
};

pub(crate) static MFMA_F64: Feature = Feature {
    name: "mfma-f64",
    is_expected_on: |info| info.has_f64 && (MFMA.is_expected_on)(info),
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::F64),
    ..MFMA_F32
};

pub(crate) static WMMA_I8: Feature = Feature {
    name: "wmma-i8",
    includes: Some(&WMMA),
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::I8),
    ..WMMA
};

pub(crate) static MFMA_I8: Feature = Feature {
    name: "mfma-i8",
    probe: Probe::Product(|| matrix_tiles::probe(&matrix_tiles::KERNEL), DType::I8),
    ..MFMA_F32
};

/// AMD's own driver names the chip, and then its features: `gfx90a:sramecc+:xnack-`.
fn is_chip(info: &DeviceInfo, prefixes: &[&str]) -> bool {
    (prefixes.iter()).any(|prefix| info.architecture.starts_with(prefix))
}

fn is_cdna2(info: &DeviceInfo) -> bool {
    is_chip(info, &["gfx90a"])
}

fn is_cdna3(info: &DeviceInfo) -> bool {
    is_chip(info, &["gfx94", "gfx950"])
}

macro_rules! text {
    ($chip:literal, $file:literal) => {
        concat!(
            "#define GFX ",
            $chip,
            "\n",
            include_str!($file),
            include_str!("chunks.cl")
        )
    };
}

const WMMA_STARTS: &[Start] = &[
    ([128, 128, 64, 64, 32, 2, 0], 1.0),
    ([128, 64, 64, 32, 32, 2, 0], 0.8),
    ([64, 64, 64, 32, 32, 2, 0], 0.6),
    ([128, 32, 128, 32, 16, 1, 0], 0.4),
    ([64, 16, 128, 16, 16, 2, 0], 0.2),
    ([16, 64, 128, 16, 16, 2, 0], 0.2),
    ([32, 32, 128, 16, 16, 2, 0], 0.25),
];

/// A compute unit has 64 KiB of local memory, which two work-groups or more should share.
const MFMA_STARTS: &[Start] = &[
    ([128, 128, 128, 64, 64, 1, 0], 1.0),
    ([128, 64, 128, 64, 32, 1, 0], 0.8),
    ([64, 64, 128, 32, 32, 1, 0], 0.6),
    ([128, 32, 128, 32, 32, 1, 0], 0.4),
    ([64, 16, 128, 16, 16, 1, 0], 0.2),
    ([16, 64, 128, 16, 16, 1, 0], 0.2),
    ([32, 32, 128, 16, 16, 1, 0], 0.25),
];

/// Rates are for a pair of compute units, which the driver counts as one.
const GFX11: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 800_000), (DType::BF16, 800_000)],
    arithmetic: Arithmetic::Ieee,
    joined_units: 1,
    lanes: 32,
    block: [16, 16, 16],
    sum_run: Some(8),
    most_sum_bytes: 512,
    variant: 0,
    is_on: |info| is_chip(info, &["gfx110", "gfx115"]),
    feature: &WMMA,
    starts: WMMA_STARTS,
    text: text!("11", "wmma.cl"),
};

const GFX12: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 1_600_000), (DType::BF16, 1_600_000)],
    is_on: |info| is_chip(info, &["gfx120"]),
    text: text!("12", "wmma.cl"),
    ..GFX11
};

const CDNA3: TileInstruction = TileInstruction {
    inputs: &[(DType::F16, 1_100_000), (DType::BF16, 1_100_000)],
    lanes: 64,
    block: [16, 16, 32],
    sum_run: Some(4),
    is_on: is_cdna3,
    feature: &MFMA,
    starts: MFMA_STARTS,
    text: text!("0x942", "mfma.cl"),
    ..GFX11
};

const FLOATS: TileInstruction = TileInstruction {
    inputs: &[(DType::F32, 180_000)],
    block: [16, 16, 16],
    is_on: |info| is_cdna2(info) || is_cdna3(info),
    feature: &MFMA_F32,
    ..CDNA3
};

const CDNA2: TileInstruction = TileInstruction {
    inputs: &[(DType::BF16, 600_000)],
    is_on: is_cdna2,
    text: text!("0x90a", "mfma.cl"),
    ..CDNA3
};

pub(super) static INSTRUCTIONS: [TileInstruction; 11] = [
    GFX11.for_quads(&[(DType::I8x4, 200_000)], 8, &WMMA_I8),
    GFX12.for_quads(&[(DType::I8x4, 800_000)], 8, &WMMA_I8),
    CDNA2.for_quads(&[(DType::I8x4, 150_000)], 16, &MFMA_I8),
    CDNA3.for_quads(&[(DType::I8x4, 550_000)], 16, &MFMA_I8),
    GFX11,
    GFX12,
    CDNA3,
    CDNA2,
    // These are widened, as mfma.cl explains.
    TileInstruction {
        inputs: &[(DType::F16, 180_000)],
        feature: &MFMA_F32,
        ..CDNA2
    },
    FLOATS,
    TileInstruction {
        inputs: &[(DType::F64, 160_000)],
        block: [16, 16, 8],
        sum_run: Some(1),
        feature: &MFMA_F64,
        ..FLOATS
    },
];

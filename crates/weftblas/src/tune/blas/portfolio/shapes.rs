//! The random calls that portfolios are picked and fitted on.

use fastrand::Rng;
use weftblas_cl::{DeviceInfo, DeviceKind};

use crate::family::{Family, Key, gemm};
use crate::routine::call::{Call, Draw, Op, RandomKind};
use crate::types::{Precision, Result};

/// What the extents of a full-sized call are multiplied by, so that the largest takes milliseconds.
fn scale(info: &DeviceInfo, key: &Key) -> f64 {
    let units = f64::from(info.compute_units.max(1));
    let scale = match info.kind {
        DeviceKind::Cpu => 0.12 * units.cbrt(),
        _ => (units / 64.0).cbrt().min(1.0),
    };
    // Most GPUs without matrix units for doubles have few units of any kind for them.
    let usual = key.family.defaults(info, key).first().copied();
    let feature = usual.and_then(|config| key.family.needs(info, key, &config));
    let is_slow = key.dtype.is_double()
        && info.kind != DeviceKind::Cpu
        && !feature.is_some_and(|feature| feature.uses_matrix_units);
    (scale * if is_slow { 0.35 } else { 1.0 }).min(1.0)
}

/// The call at `place` in a sequence for the key's class, of which every stretch is a fair mix.
pub fn draw(
    info: &DeviceInfo,
    key: &Key,
    precision: Precision,
    place: usize,
    rng: &mut Rng,
) -> Result<Call> {
    let (class, dtype, scale) = (key.class_name().as_bytes(), key.dtype, scale(info, key));
    let is_odd = class.ends_with(b"-odd");
    if key.family.name() == gemm::CONVOLUTION.name() {
        return convolution(key, is_odd, scale, rng);
    }
    // Small calls stand for the steps of level 3 and of factorisations.
    let (kind, scale) = match place % 8 {
        2 => (RandomKind::Batch, scale),
        5 => (RandomKind::Gemm, scale * 0.2),
        7 if place % 16 == 7 => (RandomKind::Batch, scale),
        0 | 1 | 3 | 6 if dtype.is_complex() => (RandomKind::Complex, scale),
        _ => (RandomKind::Gemm, scale / dtype.parts() as f64),
    };
    let draw = Draw {
        dtype: Some(dtype),
        ops: Some([class[0], class[1]].map(|letter| if letter == b'T' { Op::T } else { Op::N })),
        aligned: Some(true),
        scale: scale.max(0.02),
        kind,
    };
    let mut call = Call {
        precision,
        ..draw.call(rng)?
    };
    if place == 0 {
        // Large squares are rare among the draws, and common among users.
        call.sizes[..4].copy_from_slice(
            &[1, 1, 1, 0]
                .map(|axis| (axis * (512.0 * scale / dtype.parts() as f64) as usize * 8).max(1)),
        );
    }
    // Each mix of aligned and odd operands is a program, so all are odd.
    let extra = if rng.bool() && dtype.full_run() > 2 {
        2
    } else {
        1
    };
    call.sizes[..3]
        .iter_mut()
        .for_each(|size| *size += usize::from(is_odd) * extra);
    Ok(call)
}

/// A layer of an image network. Half of the odd ones are first layers, with three channels.
fn convolution(key: &Key, is_odd: bool, scale: f64, rng: &mut Rng) -> Result<Call> {
    let mut pick = |values: &[usize]| values[rng.usize(..values.len())];
    loop {
        let channels = if is_odd {
            pick(&[3, 3, 3, 3, 11, 29, 53, 117])
        } else {
            pick(&[32, 64, 96, 128, 192, 256, 512, 1024])
        };
        let (filters, size) = (
            pick(&[32, 64, 96, 128, 192, 256, 320, 512]),
            pick(&[1, 3, 3, 3, 5]),
        );
        let (side, stride, batch) = (
            pick(&[14, 16, 28, 32, 56, 64, 112, 224]),
            pick(&[1, 1, 1, 2]),
            pick(&[1, 4, 8, 16, 32, 64]),
        );
        let terms = (batch * (side / stride).pow(2) * filters * channels * size * size) as f64;
        if (2e8..3e10).contains(&(terms / scale.max(0.1).powi(3))) {
            return format!(
                "conv {} {batch} {channels} {side} {filters} {size}, stride {stride}",
                key.dtype
            )
            .parse();
        }
    }
}

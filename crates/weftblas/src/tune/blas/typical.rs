//! What to tune when nobody says: a spread of buckets, from which the database serves those between.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::routines::Routine;
use super::shape::Shape;
use crate::types::DType;

/// Typical calls of `routine` on such a device, each with its share of the attention.
pub fn typical_shapes(info: &DeviceInfo, routine: &Routine, dtype: DType) -> Vec<(Shape, f64)> {
    // The side of a square that is large for the device; one call on it takes milliseconds.
    let large: usize = match (info.kind, info.compute_units) {
        (DeviceKind::Cpu, ..16) => 512,
        (DeviceKind::Cpu, _) | (_, ..16) => 1024,
        _ => 4096,
    };
    let long = (large * large * 4).max(1 << 22);
    let side = long.isqrt();
    // Sizes, their weight, and whether every variant gets them or only the first two.
    let sizes: Vec<(Vec<usize>, f64, bool)> = match routine.sizes {
        _ if super::level2::has(routine) => super::level2::typical(routine, side),
        _ if routine.is_made_of_products() => vec![(vec![large, large, 1], 1.0, true)],
        ["channels", ..] => super::convolution::typical(large / 128),
        ["m", "n", "k", "batch"] => vec![
            (vec![large, large, large, 1], 4.0, true),
            (vec![large / 2, large / 2, large / 2, 1], 1.0, false),
            (vec![large / 4, large / 4, large / 4, 1], 1.0, true),
            (vec![large / 16, large / 16, large / 16, 1], 0.5, false),
            (vec![large, large, large / 16, 1], 0.5, true),
            (vec![2 * large, 16, 2 * large, 1], 1.0, false),
            (vec![16, 2 * large, 2 * large, 1], 0.5, false),
            (vec![64, 64, 16 * large, 1], 0.5, false),
            (vec![64, 64, 64, large / 4], 0.5, false),
            (vec![large - 1, large + 1, large - 3, 1], 1.0, false),
        ],
        ["m", "n", "batch"] => vec![
            (vec![side, side, 1], 1.0, true),
            (vec![side / 8, side / 8, 1], 0.5, true),
            (vec![long / 128, 128, 1], 0.5, true),
            (vec![128, long / 128, 1], 0.5, true),
            (vec![side - 1, side + 1, 1], 0.5, true),
        ],
        ["m", "n"] => vec![
            (vec![side, side], 0.5, true),
            (vec![side / 8, side / 8], 0.25, true),
        ],
        ["n"] => vec![(vec![long], 0.5, true), (vec![long / 64], 0.25, true)],
        _ => Vec::new(),
    };
    let variants = routine
        .variants
        .iter()
        .zip([1.0, 1.0, 0.5, 0.25])
        .enumerate();
    let shapes = variants.flat_map(|(place, (variant, share))| {
        let wanted = sizes
            .iter()
            .filter(move |(_, _, everywhere)| *everywhere || place < 2);
        wanted.filter_map(move |(sizes, weight, _)| {
            Some((
                Shape::new(routine, dtype, variant, sizes, None).ok()?,
                weight * share,
            ))
        })
    });
    shapes.collect()
}

//! What to tune when nobody says: a spread of buckets, from which the database serves those between.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::routines::Tunable;
use crate::routine::call::Call;
use crate::types::DType;

/// Typical calls of `routine` on such a device, each with its share of the attention.
pub fn typical_shapes(info: &DeviceInfo, routine: &Tunable, dtype: DType) -> Vec<(Call, f64)> {
    // The side of a square that is large for the device; one call on it takes milliseconds.
    let large: usize = match (info.kind, info.compute_units) {
        (DeviceKind::Cpu, ..16) => 512,
        (DeviceKind::Cpu, _) | (_, ..16) => 1024,
        _ => 4096,
    };
    let long = (large * large * 4).max(1 << 22);
    let side = long.isqrt();
    // Sizes, their weight, and whether every variant gets them or only the first two.
    let sizes: Vec<(Vec<usize>, f64, bool)> = match routine.name {
        _ if routine.is_made_of_products() => vec![(vec![large, large, 1], 1.0, true)],
        // Early, middle and late layers of an image network, in a batch that suits the device.
        "conv" => [[64, 64], [128, 32], [256, 16]]
            .map(|[depth, side]| vec![depth, side, side, depth, 3, 1, large / 128])
            .into_iter()
            // And a depthwise one.
            .chain([vec![128, 56, 56, 128, 3, 1, large / 128, 128]])
            .map(|sizes| (sizes, 0.25, true))
            .collect(),
        "gemm" | "gemm-tf32" => vec![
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
        "gemv" => vec![
            (vec![side, side, 1], 1.0, true),
            (vec![side / 8, side / 8, 1], 0.5, true),
            (vec![long / 128, 128, 1], 0.5, true),
            (vec![128, long / 128, 1], 0.5, true),
            (vec![side - 1, side + 1, 1], 0.5, true),
        ],
        "potrf" | "getrf" | "geqrf" => {
            let square = |(order, batch, weight)| {
                let sizes = &[order, order, batch][usize::from(routine.name == "potrf")..];
                (sizes.to_vec(), weight, true)
            };
            let squares = [
                (2 * large, 1, 1.0),
                (large / 2, 1, 1.0),
                (512, large / 64, 0.25),
                (128, large / 8, 0.5),
                (32, 2 * large, 0.25),
                (16, 4 * large, 0.25),
            ];
            let tall = (routine.name == "geqrf").then(|| (vec![32 * large, 128, 1], 0.5, true));
            squares.into_iter().map(square).chain(tall).collect()
        }
        "omatcopy" => vec![
            (vec![side, side], 0.5, true),
            (vec![side / 8, side / 8], 0.25, true),
        ],
        "axpy" | "dot" => vec![(vec![long], 0.5, true), (vec![long / 64], 0.25, true)],
        name => {
            let sizes = |side: usize| match name {
                "gbmv" => vec![side * side / 256, 32],
                "ger" => vec![side, side],
                _ => vec![side],
            };
            vec![(sizes(side), 0.25, true), (sizes(side / 8), 0.125, true)]
        }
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
            Some((routine.call(dtype, variant, sizes).ok()?, weight * share))
        })
    });
    shapes.collect()
}

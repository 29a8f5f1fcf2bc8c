//! One routine for each family that passes once over its operands, whose rows serve the rest of it.

use super::routines::{ALPHA, Routine, matrix};
use crate::family::{map, reduce};
use crate::routine::Request;
use crate::types::DType;

pub(super) static AXPY: Routine = Routine {
    name: "axpy",
    sizes: &["n"],
    variants: &[""],
    dtypes: DType::ALL,
    family: "map",
    compute_bound: false,
    traffic: 1.0,
    awkward: &[&[75], &[140_075]],
    // The second operand only counts the bytes of y that are read.
    operands: |shape| [matrix(shape.sizes[0], 1, 1, false); 3],
    terms: |_| 1,
    call: |stream, call| {
        let [x, _, y] = call.views;
        stream.map(map::Operation::Axpy, [x, y, y], [ALPHA, 0.0.into()])
    },
    element: |inputs, at| ALPHA * inputs.at(0, at) + inputs.at(2, at),
};

pub(super) static DOT: Routine = Routine {
    name: "dot",
    family: "reduce",
    awkward: &[&[75], &[300_075]],
    operands: |shape| [shape.sizes[0], shape.sizes[0], 1].map(|len| matrix(len, 1, 1, false)),
    terms: |shape| shape.sizes[0],
    call: |stream, call| {
        let [x, y, result] = call.views;
        Request::new(stream, reduce::Operation::Dot, x, y).run(x.dtype, Some(result))
    },
    element: |inputs, _| {
        let products =
            (0..inputs.shape.sizes[0]).map(|i| inputs.at(0, [i, 0, 0]) * inputs.at(1, [i, 0, 0]));
        products.sum()
    },
    ..AXPY
};

/// `m` and `n` are the output's rows and columns. A copy that does not transpose is tuned by `axpy`.
pub(super) static OMATCOPY: Routine = Routine {
    name: "omatcopy",
    sizes: &["m", "n"],
    variants: &["T"],
    family: "pack",
    awkward: &[&[280, 296], &[40, 1304]],
    operands: |shape| {
        let [m, n, ..] = shape.sizes;
        [
            matrix(m, n, 1, true),
            matrix(1, 1, 1, false),
            matrix(m, n, 1, false),
        ]
    },
    call: |stream, call| stream.copy_matrix(ALPHA, call.views[0], call.views[2]),
    element: |inputs, at| ALPHA * inputs.at(0, at),
    ..AXPY
};

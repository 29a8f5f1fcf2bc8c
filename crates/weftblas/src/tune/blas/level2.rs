//! The level-2 routines that can be tuned. Each stands for all that share its keys: `gbmv` for
//! `tbmv` too, `symv` for Hermitian and packed ones too, and `syr` for every symmetric update.

use num_complex::Complex64;

use super::routines::{ALPHA, Call, GEMV, Inputs, Routine, matrix};
use super::shape::{Extents, Shape};
use crate::runtime::{Stream, Structured, View, band};
use crate::types::{DType, Pattern, Storage, Structure, Triangle};

fn lower(view: View<'_>, structure: Structure) -> Structured<'_> {
    Structured::dense(view, Pattern::of_triangle(Triangle::Lower)).with_structure(structure)
}

/// A, x and y.
fn square_operands(shape: &Shape) -> [Extents; 3] {
    let [n, batch, ..] = shape.sizes;
    let vector = matrix(n, 1, batch, false);
    [matrix(n, n, batch, shape.transposes(0)), vector, vector]
}

/// α·A·x + β·y, where `place` finds an element of A in its array.
fn product_element(
    inputs: &Inputs,
    [i, _, member]: [usize; 3],
    cols: std::ops::Range<usize>,
    place: impl Fn(usize) -> [usize; 2],
) -> Complex64 {
    let term = |j| {
        let [row, col] = place(j);
        inputs.at(0, [row, col, member]) * inputs.at(1, [j, 0, member])
    };
    ALPHA * cols.map(term).sum::<Complex64>() + inputs.beta * inputs.at(2, [i, 0, member])
}

/// A square band with `k` diagonals on each side of the main one.
pub(super) static GBMV: Routine = Routine {
    name: "gbmv",
    sizes: &["n", "k", "batch"],
    awkward: &[&[1304, 21, 2], &[600, 290, 1]],
    operands: |shape| {
        let [n, k, batch, ..] = shape.sizes;
        let vector = matrix(n, 1, batch, false);
        [matrix(2 * k + 1, n, batch, false), vector, vector]
    },
    terms: |shape| 2 * shape.sizes[1] + 1,
    call: |stream, call| {
        let ([storage, x, y], [n, k, ..]) = (call.views, call.shape.sizes);
        let a = band(storage, n, k, k)?;
        let a = if call.shape.transposes(0) {
            a.transpose()
        } else {
            a
        };
        stream.matvec(ALPHA, &a, x, call.beta.into(), y)
    },
    element: |inputs, at @ [i, ..]| {
        let [n, k, ..] = inputs.shape.sizes;
        product_element(
            inputs,
            at,
            i.saturating_sub(k)..n.min(i + k + 1),
            |j| match inputs.shape.transposes(0) {
                true => [k + j - i, i],
                false => [k + i - j, j],
            },
        )
    },
    ..GEMV
};

pub(super) static SYMV: Routine = Routine {
    name: "symv",
    sizes: &["n", "batch"],
    variants: &[""],
    traffic: 0.5,
    awkward: &[&[1304, 1], &[296, 3]],
    operands: square_operands,
    terms: |shape| shape.sizes[0],
    call: |stream,
           &Call {
               views: [a, x, y],
               beta,
               ..
           }| {
        stream.matvec(ALPHA, &lower(a, Structure::Symmetric), x, beta.into(), y)
    },
    element: |inputs, at @ [i, ..]| {
        product_element(inputs, at, 0..inputs.shape.sizes[0], |j| {
            [i.max(j), i.min(j)]
        })
    },
    ..GEMV
};

pub(super) static TRMV: Routine = Routine {
    name: "trmv",
    variants: &["N", "T"],
    call: |stream,
           &Call {
               views: [a, _, x], ..
           }| { stream.multiply_in_place(&lower(a, Structure::Plain), x) },
    element: |inputs, [i, _, member]| {
        (0..=i)
            .map(|j| inputs.at(0, [i, j, member]) * inputs.at(2, [j, 0, member]))
            .sum()
    },
    ..SYMV
};

/// An integer system's solution soon overflows, so the check solves for a product's own factor.
/// That product is only exact in the wider types.
pub(super) static TRSV: Routine = Routine {
    name: "trsv",
    dtypes: &[DType::F32, DType::F64, DType::C32, DType::C64],
    family: "trsv",
    awkward: &[&[2200, 1], &[296, 3]],
    call: |stream,
           &Call {
               views: [a, _, x],
               checked,
               ..
           }| {
        let a = lower(a, Structure::Plain);
        if checked {
            stream.multiply_in_place(&a, x)?;
        }
        stream.solve_in_place(&a, x)
    },
    terms: |_| 1,
    element: |inputs, at| inputs.at(2, at),
    ..TRMV
};

pub(super) static GER: Routine = Routine {
    name: "ger",
    variants: &[""],
    family: "rank",
    traffic: 2.0,
    awkward: &[&[296, 150, 2], &[24, 2100, 1], &[9000, 9, 1]],
    operands: |shape| {
        let [m, n, batch, ..] = shape.sizes;
        [[m, 1], [n, 1], [m, n]].map(|[rows, cols]| matrix(rows, cols, batch, false))
    },
    terms: |_| 1,
    call: |stream,
           &Call {
               views: [x, y, a], ..
           }| {
        stream.add_outer_products(ALPHA, [x, y], 1, &Structured::dense(a, Pattern::FULL))
    },
    element: |inputs, at @ [i, j, member]| {
        inputs.at(2, at) + ALPHA * inputs.at(0, [i, 0, member]) * inputs.at(1, [j, 0, member])
    },
    ..GEMV
};

pub(super) static SYR: Routine = Routine {
    name: "syr",
    sizes: &["n", "batch"],
    traffic: 1.0,
    awkward: &[&[296, 2], &[424, 1]],
    operands: |shape| {
        let [a, x, y] = square_operands(shape);
        [x, y, a]
    },
    call: |stream,
           &Call {
               views: [x, _, a], ..
           }| {
        stream.add_outer_products(ALPHA, [x; 2], 1, &lower(a, Structure::Symmetric))
    },
    element: |inputs, at @ [i, j, member]| {
        let product = inputs.at(0, [i, 0, member]) * inputs.at(0, [j, 0, member]);
        inputs.at(2, at)
            + if i >= j {
                ALPHA * product
            } else {
                Complex64::ZERO
            }
    },
    ..GER
};

pub(super) fn has(routine: &Routine) -> bool {
    [&GBMV, &SYMV, &TRMV, &TRSV, &GER, &SYR]
        .iter()
        .any(|known| known.name == routine.name)
}

/// Sizes and their weights, where a square of `side` is large for the device.
pub(super) fn typical(routine: &Routine, side: usize) -> Vec<(Vec<usize>, f64, bool)> {
    let sizes = |side: usize| match routine.name {
        "gbmv" => vec![side * side / 256, 32, 1],
        "ger" => vec![side, side, 1],
        _ => vec![side, 1],
    };
    vec![(sizes(side), 0.25, true), (sizes(side / 8), 0.125, true)]
}

impl Stream {
    /// Notes a product or solve with a structured matrix; `routine` is the name for a triangle.
    pub(crate) fn note_structured(&self, routine: &str, a: &Structured, output: View) {
        let (n, batch) = (output.layout.rows, output.layout.batch);
        let variant = if a.view.layout.is_row_major() {
            "T"
        } else {
            "N"
        };
        match a.pattern.storage {
            Storage::Banded if routine == "trsv" || a.pattern.is_mirrored() => {}
            Storage::Banded => self.note_call("gbmv", &[a.footprint], || {
                (
                    variant,
                    [
                        n,
                        a.view
                            .layout
                            .cols
                            .min(a.pattern.below + a.pattern.above)
                            .div_ceil(2),
                        batch,
                    ],
                )
            }),
            _ if a.pattern.is_mirrored() => self.note_call("symv", &[a.view], || ("", [n, batch])),
            _ => self.note_call(routine, &[a.view], || (variant, [n, batch])),
        }
    }

    /// Notes a rank update.
    pub(crate) fn note_update(&self, a: &Structured) {
        let layout = a.view.layout;
        let stored = if layout.is_row_major() {
            layout.transpose()
        } else {
            layout
        };
        match a.pattern.is_mirrored() {
            true => self.note_call("syr", &[a.view], || ("", [stored.rows, stored.batch])),
            false => self.note_call("ger", &[a.view], || {
                ("", [stored.rows, stored.cols, stored.batch])
            }),
        }
    }
}

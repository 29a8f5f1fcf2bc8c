//! Level 3 on structured matrices. Each routine is a sequence of GEMM calls, and is tuned by
//! tuning those: it is planned, but never timed or checked itself.

use super::routines::{ALPHA, Call, GEMM, Routine, matrix};
use super::shape::{Extents, Shape};
use super::survey::Survey;
use crate::runtime::{MatMut, MatRef, Stream};
use crate::types::{Result, Scalar, Triangle};
use crate::with_scalar;

/// A square A on the left of an m x n matrix.
fn left_operands(shape: &Shape) -> [Extents; 3] {
    let [m, n, batch, ..] = shape.sizes;
    let side = matrix(m, n, batch, false);
    [matrix(m, m, batch, shape.transposes(0)), side, side]
}

fn run<T: Scalar>(stream: &mut Stream, call: &Call) -> Result<()> {
    let [a, b, c] = call.views;
    let (a, b, c) = (MatRef::<T>::of(a), MatRef::<T>::of(b), MatMut::<T>::of(c));
    let [alpha, beta] = [ALPHA, call.beta.into()].map(T::Acc::from_c64);
    match call.shape.routine().name {
        "symm" => stream.symm(
            alpha,
            a.triangular(Triangle::Lower)?.symmetric(),
            b,
            beta,
            c,
        ),
        "syrk" => stream.syrk(alpha, a, beta, c.triangular(Triangle::Lower)?.symmetric()),
        "trmm" => stream.trmm(alpha, a.triangular(Triangle::Lower)?, c),
        _ => stream.trsm(alpha, a.triangular(Triangle::Lower)?, c),
    }
}

pub(super) static TRSM: Routine = Routine {
    name: "trsm",
    sizes: &["m", "n", "batch"],
    variants: &["N", "T"],
    operands: left_operands,
    terms: |shape| shape.sizes[0] / 2,
    call: |stream, call| with_scalar!(call.shape.dtype(), T => run::<T>(stream, call)),
    ..GEMM
};

pub(super) static TRMM: Routine = Routine {
    name: "trmm",
    ..TRSM
};

pub(super) static SYMM: Routine = Routine {
    name: "symm",
    variants: &[""],
    terms: |shape| shape.sizes[0],
    ..TRSM
};

pub(super) static SYRK: Routine = Routine {
    name: "syrk",
    sizes: &["n", "k", "batch"],
    operands: |shape| {
        let [n, k, batch, ..] = shape.sizes;
        let a = matrix(n, k, batch, shape.transposes(0));
        [a, a, matrix(n, n, batch, false)]
    },
    terms: |shape| shape.sizes[1] / 2,
    ..TRSM
};

impl Routine {
    /// Whether it is tuned through the GEMM calls that it makes.
    pub fn is_made_of_products(&self) -> bool {
        [&SYMM, &SYRK, &TRMM, &TRSM]
            .iter()
            .any(|known| known.name == self.name)
    }
}

/// The GEMM calls that `shape` makes, each at the middle of its bucket. A `counted` weight is
/// multiplied by their number; any other is divided among them by their work.
pub(super) fn products(
    survey: &mut Survey,
    shape: &Shape,
    weight: f64,
    counted: bool,
) -> Result<Vec<(Shape, f64)>> {
    let keys = survey
        .keys(shape)?
        .into_iter()
        .filter(|key| key.family.name() == GEMM.family);
    let calls = keys.map(|key| {
        let (variant, odd) = key.class_name().split_at(2);
        Shape::new(
            &GEMM,
            key.dtype,
            variant,
            &key.extents(),
            Some(odd.is_empty()),
        )
    });
    let calls = calls.collect::<Result<Vec<_>>>()?;
    let total: f64 = calls.iter().map(|call| call.work().0).sum();
    Ok(calls
        .into_iter()
        .map(|call| {
            (
                call,
                if counted {
                    weight
                } else {
                    weight * call.work().0 / total
                },
            )
        })
        .collect())
}

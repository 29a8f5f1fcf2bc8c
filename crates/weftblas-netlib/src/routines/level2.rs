//! A matrix and vectors.

use weftblas::Banded;

use super::{Symmetry, Use, changes_nothing};
use crate::argument::{Diag, Element, Op, apply};
use crate::failure::Outcome;
use crate::operand::{Array, Matrix, StoredTriangle};
use crate::stage::{self, input, updated};

/// The operands of y ← α·A·x + β·y.
fn product<T: Element>(
    alpha: T,
    a: Array<T>,
    beta: T,
    [x, y]: [Array<T>; 2],
) -> [stage::Use<T>; 3] {
    [
        input(a).scaled_by(alpha),
        input(x).scaled_by(alpha),
        updated(y).scaled_by(beta),
    ]
}

/// Also gbmv. A matrix with no rows or columns leaves y as it is, whatever β.
pub fn gemv<T: Element>(
    alpha: T,
    trans: Op,
    a: Matrix<T>,
    beta: T,
    vectors: [Array<T>; 2],
) -> Outcome {
    if a.is_empty() || changes_nothing(alpha, 1, beta) {
        return Ok(());
    }
    let turn = if a.transposed {
        Op::Transpose
    } else {
        Op::Plain
    };
    stage::run(
        product(alpha, a.array, beta, vectors),
        |stream, [held, x, y]| {
            let (held, x, y) = (held.matrix()?, x.vector()?, y.vector()?);
            match a.band {
                None => stream.gemv(alpha, apply!(trans, apply!(turn, held)), x, beta, y),
                Some([below, above]) => {
                    let held = Banded::new(held, turn.extents(a.extents)[0], below, above)?;
                    stream.gemv(alpha, apply!(trans, apply!(turn, held)), x, beta, y)
                }
            }
        },
    )
}

/// In any storage; for real types it is symv.
pub fn hemv<T: Element>(
    alpha: T,
    half: StoredTriangle<T>,
    beta: T,
    vectors: [Array<T>; 2],
) -> Outcome {
    if half.order == 0 || changes_nothing(alpha, 1, beta) {
        return Ok(());
    }
    stage::run(
        product(alpha, half.array, beta, vectors),
        |stream, [a, x, y]| {
            stream.gemv(
                alpha,
                a.triangular(&half)?.hermitian(),
                x.vector()?,
                beta,
                y.vector()?,
            )
        },
    )
}

/// trmv and trsv, in any storage.
pub fn triangular<T: Element>(
    purpose: Use,
    trans: Op,
    diag: Diag,
    half: StoredTriangle<T>,
    [x]: [Array<T>; 1],
) -> Outcome {
    if half.order == 0 {
        return Ok(());
    }
    stage::run([input(half.array), updated(x)], |stream, [a, x]| {
        let a = apply!(trans, a.triangular(&half)?);
        let a = if diag == Diag::Unit {
            a.unit_diagonal()
        } else {
            a
        };
        match purpose {
            Use::Multiply => stream.trmv(a, x.vector()?),
            Use::Solve => stream.trsv(a, x.vector()?),
        }
    })
}

pub fn ger<T: Element>(
    symmetry: Symmetry,
    alpha: T,
    [x, y]: [Array<T>; 2],
    a: Matrix<T>,
) -> Outcome {
    if a.is_empty() || alpha.is(0.0) {
        return Ok(());
    }
    stage::run(
        [input(x), input(y), updated(a.array)],
        |stream, [x, y, held]| {
            let held = held.matrix()?;
            let a = if a.transposed { held.transpose() } else { held };
            stream.ger(alpha, x.vector()?, symmetry.of(y.vector()?), a)
        },
    )
}

/// Dense or packed; for real types it is syr.
pub fn her<T: Element>(alpha: T::Real, [x]: [Array<T>; 1], half: StoredTriangle<T>) -> Outcome {
    let alpha = T::from_real(alpha);
    if half.order == 0 || alpha.is(0.0) {
        return Ok(());
    }
    stage::run([input(x), updated(half.array)], |stream, [x, a]| {
        stream.syr(alpha, x.vector()?, a.unbanded(&half)?.hermitian())
    })
}

/// Dense or packed; for real types it is syr2.
pub fn her2<T: Element>(alpha: T, [x, y]: [Array<T>; 2], half: StoredTriangle<T>) -> Outcome {
    if half.order == 0 || alpha.is(0.0) {
        return Ok(());
    }
    stage::run(
        [input(x), input(y), updated(half.array)],
        |stream, [x, y, a]| {
            stream.syr2(
                alpha,
                x.vector()?,
                y.vector()?,
                a.unbanded(&half)?.hermitian(),
            )
        },
    )
}

//! Products of matrices, streamed from the caller's memory.
//!
//! The library has the left-hand forms only: a right-hand one is that of the transposes.

use weftblas::{Host, HostMatrix, HostSymmetric, Result, Triangle};

use super::{Symmetry, Use, changes_nothing};
use crate::argument::{Diag, Element, Op, Side, apply};
use crate::failure::{Failure, Outcome};
use crate::operand::Matrix;
use crate::workers;

/// One triangle of a matrix, and how it gives the other.
type Mirrored<T> = (Matrix<T>, Triangle, Symmetry);

fn mirrored<T: Element, Access>(
    matrix: HostMatrix<'_, T, Access>,
    uplo: Triangle,
    symmetry: Symmetry,
) -> Result<HostSymmetric<'_, T, Access>> {
    let half = matrix.triangular(uplo)?;
    Ok(match symmetry {
        Symmetry::Symmetric => half.symmetric(),
        Symmetry::Hermitian => half.hermitian(),
    })
}

fn stream(routine: impl FnOnce(&mut Host) -> Result<()>) -> Outcome {
    workers::with(|worker| {
        routine(&mut worker.host).map_err(|error| match worker.host.wrote_output() {
            true => Failure::Interrupted(error.to_string()),
            false => Failure::Refused(error),
        })
    })
}

/// gemm, or with a triangle of C, gemmt.
pub fn gemm<T: Element>(
    alpha: T,
    (transa, a): (Op, Matrix<T>),
    (transb, b): (Op, Matrix<T>),
    beta: T,
    c: Matrix<T>,
    triangle: Option<Triangle>,
) -> Outcome {
    let (a, b) = (apply!(transa, a.as_input()?), apply!(transb, b.as_input()?));
    if c.is_empty() || changes_nothing(alpha, a.cols(), beta) {
        return Ok(());
    }
    let c = c.as_output()?;
    stream(|host| match triangle {
        None => host.gemm(alpha, a, b, beta, c),
        Some(triangle) => host.gemmt(alpha, a, b, beta, c.triangular(triangle)?),
    })
}

pub fn symm<T: Element>(
    side: Side,
    alpha: T,
    (a, uplo, symmetry): Mirrored<T>,
    b: Matrix<T>,
    beta: T,
    c: Matrix<T>,
) -> Outcome {
    if c.is_empty() || changes_nothing(alpha, 1, beta) {
        return Ok(());
    }
    let (a, b, c) = (
        mirrored(a.as_input()?, uplo, symmetry)?,
        b.as_input()?,
        c.as_output()?,
    );
    stream(|host| match side {
        Side::Left => host.symm(alpha, a, b, beta, c),
        Side::Right => host.symm(alpha, a.transpose(), b.transpose(), beta, c.transpose()),
    })
}

/// syrk and herk, or with a `b`, syr2k and her2k.
pub fn rank_k<T: Element>(
    alpha: T,
    trans: Op,
    a: Matrix<T>,
    b: Option<Matrix<T>>,
    beta: T,
    (c, uplo, symmetry): Mirrored<T>,
) -> Outcome {
    let a = apply!(trans, a.as_input()?);
    if c.is_empty() || changes_nothing(alpha, a.cols(), beta) {
        return Ok(());
    }
    let (b, c) = (
        b.map(|b| b.as_input()).transpose()?,
        mirrored(c.as_output()?, uplo, symmetry)?,
    );
    stream(|host| match b {
        None => host.syrk(alpha, a, beta, c),
        Some(b) => host.syr2k(alpha, a, apply!(trans, b), beta, c),
    })
}

/// trmm and trsm.
pub fn triangular<T: Element>(
    purpose: Use,
    side: Side,
    alpha: T,
    (a, uplo, trans, diag): (Matrix<T>, Triangle, Op, Diag),
    b: Matrix<T>,
) -> Outcome {
    if b.is_empty() {
        return Ok(());
    }
    let a = apply!(trans, a.as_input()?.triangular(uplo)?);
    let a = if diag == Diag::Unit {
        a.unit_diagonal()
    } else {
        a
    };
    let (a, b) = match side {
        Side::Left => (a, b.as_output()?),
        Side::Right => (a.transpose(), b.as_output()?.transpose()),
    };
    stream(|host| match purpose {
        Use::Multiply => host.trmm(alpha, a, b),
        Use::Solve => host.trsm(alpha, a, b),
    })
}

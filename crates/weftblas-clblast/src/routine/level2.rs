//! Routines of a matrix and vectors. A real Hermitian matrix is a symmetric one.

use weftblas::{Scalar, Stream};

use crate::enums::{Diagonal, Transpose, Triangle};
use crate::operand::{Matrix, Vector};
use crate::status::Result;

pub fn gemv<T: Scalar>(
    transpose: Transpose,
    m: usize,
    n: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    x: &Vector<T>,
    beta: T::Acc,
    y: &Vector<T>,
    stream: &mut Stream,
) -> Result {
    let a = a.with_op(transpose, transpose.extents([m, n]))?;
    Ok(stream.gemv(alpha, a, x.view(a.cols())?, beta, y.view(a.rows())?)?)
}

pub fn gbmv<T: Scalar>(
    transpose: Transpose,
    m: usize,
    n: usize,
    below: usize,
    above: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    x: &Vector<T>,
    beta: T::Acc,
    y: &Vector<T>,
    stream: &mut Stream,
) -> Result {
    let padded = a.padded_band([m, n], [below, above], stream)?;
    let stored = padded.as_ref().unwrap_or(a).band([m, n], [below, above])?;
    let a = match transpose {
        Transpose::No => stored,
        Transpose::Yes => stored.transpose(),
        Transpose::Conjugate => stored.adjoint(),
    };
    Ok(stream.gemv(alpha, a, x.view(a.cols())?, beta, y.view(a.rows())?)?)
}

pub fn hemv<T: Scalar>(
    triangle: Triangle,
    n: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    x: &Vector<T>,
    beta: T::Acc,
    y: &Vector<T>,
    stream: &mut Stream,
) -> Result {
    let padded = a.padded_triangle(triangle, n, stream)?;
    let a = padded
        .as_ref()
        .unwrap_or(a)
        .triangle(triangle, n)?
        .hermitian();
    Ok(stream.gemv(alpha, a, x.view(n)?, beta, y.view(n)?)?)
}

macro_rules! triangular_routines {
    ($($routine:ident),*) => {$(
        pub fn $routine<T: Scalar>(
            triangle: Triangle,
            transpose: Transpose,
            diagonal: Diagonal,
            n: usize,
            a: &Matrix<T>,
            x: &Vector<T>,
            stream: &mut Stream,
        ) -> Result {
            let padded = a.padded_triangle(triangle, n, stream)?;
            let a = padded.as_ref().unwrap_or(a);
            Ok(stream.$routine(a.triangular(triangle, transpose, diagonal, n)?, x.view(n)?)?)
        }
    )*};
}
triangular_routines!(trmv, trsv);

pub fn ger<T: Scalar>(
    m: usize,
    n: usize,
    alpha: T::Acc,
    x: &Vector<T>,
    y: &Vector<T>,
    a: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let a = a.view([m, n])?;
    Ok(stream.ger(alpha, x.view(m)?, y.input(n)?, a)?)
}

pub fn her<T: Scalar>(
    triangle: Triangle,
    n: usize,
    alpha: T::Acc,
    x: &Vector<T>,
    a: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let a = a.whole_triangle(triangle, n)?.hermitian();
    Ok(stream.syr(alpha, x.view(n)?, a)?)
}

pub fn her2<T: Scalar>(
    triangle: Triangle,
    n: usize,
    alpha: T::Acc,
    x: &Vector<T>,
    y: &Vector<T>,
    a: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let a = a.whole_triangle(triangle, n)?.hermitian();
    Ok(stream.syr2(alpha, x.view(n)?, y.view(n)?, a)?)
}

//! Routines of matrices. With A on the right, a routine is the left one on the transposes.

use weftblas::{GemmMember, MatRef, Scalar, Stream};

use super::convert;
use crate::enums::{Diagonal, Side, StatusCode, Transpose, Triangle};
use crate::operand::Matrix;
use crate::status::Result;

/// Each queue has scratch memory of its own, so a temporary buffer is never used. Callers still
/// pass this size to `clCreateBuffer`, which refuses 0.
pub const TEMP_BUFFER_BYTES: usize = 4096;

pub fn temp_buffer_size(size: Option<&mut usize>, _: &mut Stream) -> Result {
    *size.ok_or(StatusCode::InvalidValue)? = TEMP_BUFFER_BYTES;
    Ok(())
}

pub fn gemm<T: Scalar>(
    a_transpose: Transpose,
    b_transpose: Transpose,
    m: usize,
    n: usize,
    k: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    b: &Matrix<T>,
    beta: T::Acc,
    c: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let (a, b) = (
        a.with_op(a_transpose, [m, k])?,
        b.with_op(b_transpose, [k, n])?,
    );
    Ok(stream.gemm(alpha, a, b, beta, c.view([m, n])?)?)
}

pub fn gemm_listed<T: Scalar>(
    a_transpose: Transpose,
    b_transpose: Transpose,
    m: usize,
    n: usize,
    k: usize,
    alphas: &[T],
    a: &Matrix<T>,
    b: &Matrix<T>,
    betas: &[T],
    c: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let member = |index: usize| {
        let offsets = [a, b, c].map(|matrix| matrix.array.offsets[index]);
        GemmMember::new(convert(alphas[index]), convert(betas[index]), offsets)
    };
    let members: Vec<_> = (0..alphas.len()).map(member).collect();
    let (a, b) = (
        a.with_op(a_transpose, [m, k])?,
        b.with_op(b_transpose, [k, n])?,
    );
    Ok(stream.gemm_listed(a, b, c.view([m, n])?, &members)?)
}

pub fn symm<T: Scalar>(
    side: Side,
    triangle: Triangle,
    m: usize,
    n: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    b: &Matrix<T>,
    beta: T::Acc,
    c: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let a = a.mirrored(triangle, if side == Side::Left { m } else { n })?;
    let (b, c) = (b.view([m, n])?, c.view([m, n])?);
    Ok(match side {
        Side::Left => stream.symm(alpha, a, b, beta, c),
        Side::Right => stream.symm(alpha, a.transpose(), b.transpose(), beta, c.transpose()),
    }?)
}

pub fn syrk<T: Scalar>(
    triangle: Triangle,
    transpose: Transpose,
    n: usize,
    k: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    beta: T::Acc,
    c: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let a = factor_of(c, a, transpose, [n, k])?;
    Ok(stream.syrk(alpha, a, beta, c.mirrored(triangle, n)?)?)
}

pub fn syr2k<T: Scalar>(
    triangle: Triangle,
    transpose: Transpose,
    n: usize,
    k: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    b: &Matrix<T>,
    beta: T::Acc,
    c: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let (a, b) = (
        factor_of(c, a, transpose, [n, k])?,
        factor_of(c, b, transpose, [n, k])?,
    );
    Ok(stream.syr2k(alpha, a, b, beta, c.mirrored(triangle, n)?)?)
}

/// Either kind of transpose means the one that keeps C symmetric, or Hermitian.
fn factor_of<'a, T: Scalar>(
    c: &Matrix<T>,
    factor: &'a Matrix<T>,
    transpose: Transpose,
    extents: [usize; 2],
) -> Result<MatRef<'a, T>> {
    let transpose = match transpose {
        Transpose::No => Transpose::No,
        _ if c.is_hermitian => Transpose::Conjugate,
        _ => Transpose::Yes,
    };
    factor.with_op(transpose, extents)
}

macro_rules! triangular_routines {
    ($($routine:ident),*) => {$(
        pub fn $routine<T: Scalar>(
            side: Side,
            triangle: Triangle,
            transpose: Transpose,
            diagonal: Diagonal,
            m: usize,
            n: usize,
            alpha: T::Acc,
            a: &Matrix<T>,
            b: &Matrix<T>,
            stream: &mut Stream,
        ) -> Result {
            let order = if side == Side::Left { m } else { n };
            let (a, b) = (a.triangular(triangle, transpose, diagonal, order)?, b.view([m, n])?);
            Ok(match side {
                Side::Left => stream.$routine(alpha, a, b),
                Side::Right => stream.$routine(alpha, a.transpose(), b.transpose()),
            }?)
        }
    )*};
}
triangular_routines!(trmm, trsm);

pub fn omatcopy<T: Scalar>(
    transpose: Transpose,
    m: usize,
    n: usize,
    alpha: T::Acc,
    a: &Matrix<T>,
    b: &Matrix<T>,
    stream: &mut Stream,
) -> Result {
    let extents = transpose.extents([m, n]);
    Ok(stream.omatcopy(alpha, a.with_op(transpose, extents)?, b.view(extents)?)?)
}

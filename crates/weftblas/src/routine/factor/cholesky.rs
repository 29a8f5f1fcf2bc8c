//! Cholesky's factorisation.

use std::marker::PhantomData;

use super::determinant::{LogDeterminant, Scaled};
use super::{Status, check_factorable, check_square, triangle};
use crate::family::factor::Method;
use crate::runtime::{MatMut, MatRef, Stream, View};
use crate::types::{ErrorKind, Result, Scalar, Triangle};

/// A = L·Lᴴ = Uᴴ·U for a positive definite A, or for each of a batch: see [`Stream::cholesky`].
#[derive(Debug)]
pub struct Cholesky<'a, T> {
    /// Its lower triangle holds L, or if `is_transposed` Uᵀ, which is L's conjugate.
    lower: View<'a>,
    is_transposed: bool,
    status: Status,
    element: PhantomData<T>,
}

impl Stream {
    /// Replaces one triangle of a symmetric or Hermitian A by its Cholesky factor: LAPACK's potrf.
    ///
    /// The other triangle is neither read nor written. This does not wait, and so cannot know
    /// whether A is positive definite: ask [`Cholesky::check`].
    ///
    /// ```
    /// use weftblas::{Device, Triangle};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let a = stream.upload(&[4.0f32, 2.0, 2.0, 5.0])?;
    /// let b = stream.upload(&[8.0f32, 12.0])?;
    ///
    /// let factor = stream.cholesky(a.col_major_mut(2, 2)?, Triangle::Lower)?;
    /// factor.check(&stream)?;
    /// factor.solve(&mut stream, b.col_major_mut(2, 1)?)?;
    /// assert_eq!(stream.download(&b)?, [1.0, 2.0]);
    /// assert_eq!(factor.determinant(&mut stream)?, [16.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias = "potrf")]
    pub fn cholesky<'a, T: Scalar>(
        &mut self,
        a: MatMut<'a, T>,
        triangle: Triangle,
    ) -> Result<Cholesky<'a, T>> {
        let mut factor = Cholesky::of("a", a.view, triangle)?;
        self.check_operands(("a", &a.view), &[])?;
        factor.status = Status::allocate(self, &a.view)?;
        self.factor(Method::Cholesky, factor.lower, None, factor.status.view())?;
        Ok(factor)
    }
}

impl<'a, T: Scalar> Cholesky<'a, T> {
    /// A factor that was computed earlier, in this triangle.
    pub fn from_factor(factor: MatRef<'a, T>, triangle: Triangle) -> Result<Self> {
        Self::of("factor", factor.view, triangle)
    }

    fn of(name: &'static str, a: View<'a>, triangle: Triangle) -> Result<Self> {
        check_factorable(name, &a)?;
        check_square(name, &a)?;
        let is_transposed = triangle == Triangle::Upper;
        Ok(Self {
            lower: if is_transposed { a.transpose() } else { a },
            is_transposed,
            status: Status::clean(&a),
            element: PhantomData,
        })
    }

    /// For each member, the first column whose pivot was not positive, counted from 0. It waits.
    pub fn status(&self, stream: &Stream) -> Result<Vec<Option<usize>>> {
        self.status.columns(stream)
    }

    /// Waits, and fails with [`ErrorKind::NotPositiveDefinite`] if a member is not.
    pub fn check(&self, stream: &Stream) -> Result<()> {
        (self.status).check(
            stream,
            ErrorKind::NotPositiveDefinite,
            "not positive definite",
            "not above zero",
        )
    }

    /// B ← A⁻¹·B: LAPACK's potrs. One factor may serve a batch of B.
    pub fn solve(&self, stream: &mut Stream, b: MatMut<'_, T>) -> Result<()> {
        stream.check_against(
            ("b", &b.view),
            &self.lower,
            [self.lower.layout.rows, b.cols()],
        )?;
        let stored = triangle(self.lower, Triangle::Lower);
        let lower = if self.is_transposed {
            stored.conjugate()
        } else {
            stored
        };
        stream.substitute(lower, b.view)?;
        stream.substitute(lower.transpose().conjugate(), b.view)
    }

    /// Writes all of A⁻¹ to `out`. To solve a system, [`solve`](Self::solve) is faster and more accurate.
    pub fn inverse(&self, stream: &mut Stream, out: MatMut<'_, T>) -> Result<()> {
        stream.check_against(("out", &out.view), &self.lower, [self.lower.layout.rows; 2])?;
        stream.set_identity(out.view)?;
        self.solve(stream, out)
    }

    /// Each member's determinant. It waits.
    pub fn determinant(&self, stream: &mut Stream) -> Result<Vec<T>> {
        Ok(self.determinants(stream)?.map(Scaled::value).collect())
    }

    /// The logarithm of each member's determinant, which neither overflows nor underflows. It waits.
    pub fn log_determinant(&self, stream: &mut Stream) -> Result<Vec<LogDeterminant<T>>> {
        Ok(self.determinants(stream)?.map(Scaled::logarithm).collect())
    }

    fn determinants(&self, stream: &mut Stream) -> Result<impl Iterator<Item = Scaled>> {
        Ok(stream
            .diagonal_products::<T>(self.lower)?
            .into_iter()
            .map(Scaled::squared))
    }
}

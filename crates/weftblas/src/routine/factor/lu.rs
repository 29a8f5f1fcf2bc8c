//! LU with partial pivoting.

use std::marker::PhantomData;

use super::determinant::{LogDeterminant, Scaled};
use super::{
    Status, check_beside, check_factorable, check_square, indices, steps, triangle, unit_lower,
};
use crate::family::factor::{Method, Swaps};
use crate::runtime::{IndexBuffer, MatMut, MatRef, Stream, View};
use crate::types::{ErrorKind, Result, Scalar, Triangle};

/// A = P·L·U for any A, or for each of a batch: see [`Stream::lu`].
#[derive(Debug)]
pub struct Lu<'a, T> {
    factors: View<'a>,
    pivots: IndexBuffer,
    status: Status,
    element: PhantomData<T>,
}

impl Stream {
    /// Replaces A by its factors L and U, with rows swapped for the largest pivot: LAPACK's getrf.
    ///
    /// U is on and above the diagonal, and L is below it, without its ones. A need not be square.
    /// This does not wait, and so cannot know whether A is singular: ask [`Lu::check`].
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let a = stream.upload(&[1.0f32, 3.0, 2.0, 4.0])?;
    /// let b = stream.upload(&[7.0f32, 10.0])?;
    ///
    /// let lu = stream.lu(a.row_major_mut(2, 2)?)?;
    /// lu.check(&stream)?;
    /// lu.solve(&mut stream, b.col_major_mut(2, 1)?)?;
    /// assert_eq!(stream.download(&b)?, [1.0, 2.0]);
    /// assert_eq!(lu.determinant(&mut stream)?, [-2.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias = "getrf")]
    pub fn lu<'a, T: Scalar>(&mut self, a: MatMut<'a, T>) -> Result<Lu<'a, T>> {
        let a = a.view;
        check_factorable("a", &a)?;
        self.check_operands(("a", &a), &[])?;
        let lu = Lu {
            factors: a,
            pivots: IndexBuffer(self.allocate(steps(&a) * a.layout.batch)?),
            status: Status::allocate(self, &a)?,
            element: PhantomData,
        };
        self.factor(Method::Lu, a, Some(lu.pivot_view()), lu.status.view())?;
        Ok(lu)
    }

    /// Swaps each row of `a` from `first` on with the one that its pivot names.
    pub(super) fn swap_rows(
        &mut self,
        a: View<'_>,
        pivots: View<'_>,
        first: usize,
        is_reversed: bool,
    ) -> Result<()> {
        if a.layout.is_empty() {
            return Ok(());
        }
        let swaps = Swaps {
            dtype: a.dtype,
            a: a.layout,
            skipped: 0..0,
            pivots: pivots.layout,
            first,
            is_reversed,
        };
        self.run_untuned(&[a.memory, pivots.memory], |info, plan| {
            swaps.plan(info, plan);
            Ok(())
        })
    }
}

impl<'a, T: Scalar> Lu<'a, T> {
    /// Factors and [`pivots`](Self::pivots) that were computed earlier. A pivot that names no row
    /// swaps nothing.
    pub fn from_factors(factors: MatRef<'a, T>, pivots: IndexBuffer) -> Result<Self> {
        check_factorable("factors", &factors.view)?;
        check_beside("pivots", pivots.0.len(), &factors.view)?;
        Ok(Self {
            factors: factors.view,
            pivots,
            status: Status::clean(&factors.view),
            element: PhantomData,
        })
    }

    /// Row i was swapped with row `pivots[i]`, for each i in turn. Rows count from 0, as in SciPy.
    /// Each member has as many as the lesser of its rows and columns.
    pub fn pivots(&self) -> &IndexBuffer {
        &self.pivots
    }

    /// The [`pivots`](Self::pivots), to keep.
    pub fn into_pivots(self) -> IndexBuffer {
        self.pivots
    }

    /// For each member, the first column whose pivot was zero, counted from 0. It waits.
    pub fn status(&self, stream: &Stream) -> Result<Vec<Option<usize>>> {
        self.status.columns(stream)
    }

    /// Waits, and fails with [`ErrorKind::Singular`] if a member is.
    pub fn check(&self, stream: &Stream) -> Result<()> {
        (self.status).check(stream, ErrorKind::Singular, "singular", "zero")
    }

    /// B ← A⁻¹·B for a square A: LAPACK's getrs. One A may serve a batch of B.
    ///
    /// A singular A leaves infinities or NaNs.
    pub fn solve(&self, stream: &mut Stream, b: MatMut<'_, T>) -> Result<()> {
        self.check_output(stream, "b", &b, b.cols())?;
        stream.swap_rows(b.view, self.pivot_view(), 0, false)?;
        stream.substitute(unit_lower(self.factors), b.view)?;
        stream.substitute(triangle(self.factors, Triangle::Upper), b.view)
    }

    /// B ← A⁻ᵀ·B.
    pub fn solve_transposed(&self, stream: &mut Stream, b: MatMut<'_, T>) -> Result<()> {
        self.solve_turned(stream, self.factors, b)
    }

    /// B ← A⁻ᴴ·B.
    pub fn solve_adjoint(&self, stream: &mut Stream, b: MatMut<'_, T>) -> Result<()> {
        self.solve_turned(stream, self.factors.conjugate(), b)
    }

    /// Writes A⁻¹ to `out`. To solve a system, [`solve`](Self::solve) is faster and more accurate.
    #[doc(alias = "getri")]
    pub fn inverse(&self, stream: &mut Stream, out: MatMut<'_, T>) -> Result<()> {
        self.check_output(stream, "out", &out, self.factors.layout.rows)?;
        stream.set_identity(out.view)?;
        // Solving X·A = I, as LAPACK does, is what makes X·b accurate.
        self.solve_transposed(stream, out.transpose())
    }

    /// Each member's determinant. It waits.
    pub fn determinant(&self, stream: &mut Stream) -> Result<Vec<T>> {
        Ok(self.determinants(stream)?.map(Scaled::value).collect())
    }

    /// The logarithm of each member's determinant, which neither overflows nor underflows. It waits.
    pub fn log_determinant(&self, stream: &mut Stream) -> Result<Vec<LogDeterminant<T>>> {
        Ok(self.determinants(stream)?.map(Scaled::logarithm).collect())
    }

    fn pivot_view(&self) -> View<'_> {
        indices(
            &self.pivots,
            steps(&self.factors),
            self.factors.layout.batch,
        )
    }

    fn check_output(
        &self,
        stream: &Stream,
        name: &'static str,
        output: &MatMut<'_, T>,
        cols: usize,
    ) -> Result<()> {
        check_square("a", &self.factors)?;
        stream.check_against(
            (name, &output.view),
            &self.factors,
            [self.factors.layout.rows, cols],
        )?;
        stream.check_operands((name, &output.view), &[("pivots", &self.pivot_view())])
    }

    fn solve_turned(&self, stream: &mut Stream, factors: View<'_>, b: MatMut<'_, T>) -> Result<()> {
        self.check_output(stream, "b", &b, b.cols())?;
        stream.substitute(triangle(factors, Triangle::Upper).transpose(), b.view)?;
        stream.substitute(unit_lower(factors).transpose(), b.view)?;
        stream.swap_rows(b.view, self.pivot_view(), 0, true)
    }

    fn determinants(&self, stream: &mut Stream) -> Result<impl Iterator<Item = Scaled>> {
        check_square("a", &self.factors)?;
        let (products, order) = (
            stream.diagonal_products::<T>(self.factors)?,
            self.factors.layout.rows,
        );
        let pivots = self.pivots.download(stream)?;
        Ok(products
            .into_iter()
            .enumerate()
            .map(move |(member, product)| {
                let own = pivots[member * order..][..order]
                    .iter()
                    .map(|&pivot| pivot as usize);
                let swaps = own
                    .enumerate()
                    .filter(|&(row, pivot)| pivot != row && pivot < order);
                product.negated_if(swaps.count() % 2 == 1)
            }))
    }
}

//! Products of a matrix and a vector.

use num_complex::Complex64;

use crate::family::matvec::{self, Problem};
use crate::runtime::{Operator, Stream, Structured, Triangular, VecMut, VecRef, View};
use crate::types::{Error, ErrorKind, Result, Scalar};

impl Stream {
    /// y ← α·A·x + β·y, once for each member of y's batch.
    ///
    /// A may be general, [`Banded`](crate::Banded), [`Symmetric`](crate::Symmetric) or
    /// [`Triangular`], so this is also BLAS's gbmv, symv, hemv, sbmv, hbmv, spmv and hpmv.
    ///
    /// With β = 0, y is not read; with α = 0 or no columns in A, neither A nor x is, and y ← β·y.
    /// Sums are kept in [`Scalar::Acc`] and rounded once. The same call on the same device and
    /// tuning rows gives the same bits.
    ///
    /// ```
    /// use weftblas::{Device, Triangle};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let a = stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
    /// let (x, y) = (stream.upload(&[1.0f32, 10.0])?, stream.zeros::<f32>(2)?);
    ///
    /// let a = a.row_major(2, 2)?;
    /// stream.gemv(1.0, a, x.vector(), 0.0, y.vector_mut())?;
    /// assert_eq!(stream.download(&y)?, [21.0, 43.0]);
    ///
    /// let symmetric = a.triangular(Triangle::Lower)?.symmetric();
    /// stream.gemv(1.0, symmetric, x.vector(), 0.0, y.vector_mut())?;
    /// assert_eq!(stream.download(&y)?, [31.0, 43.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("gbmv", "symv", "hemv", "sbmv", "hbmv", "spmv", "hpmv"))]
    pub fn gemv<'a, T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: impl Operator<'a, T>,
        x: VecRef<'_, T>,
        beta: T::Acc,
        y: VecMut<'_, T>,
    ) -> Result<()> {
        let (a, x, y) = (a.erase().0, x.as_column().view, y.as_column().view);
        check_length("x", &x, a.view.layout.cols, &a)?;
        check_length("y", &y, a.view.layout.rows, &a)?;
        self.check_operands(("y", &y), &[("a", &a.footprint), ("x", &x)])?;
        self.note_matvec("trmv", &a, y);
        self.matvec(alpha.to_c64(), &a, x, beta.to_c64(), y)
    }

    /// x ← A·x for a triangular A, once for each member of x's batch.
    ///
    /// A may be dense, banded or packed, so this is also BLAS's tbmv and tpmv.
    #[doc(alias("tbmv", "tpmv"))]
    pub fn trmv<T: Scalar>(&mut self, a: Triangular<'_, T>, x: VecMut<'_, T>) -> Result<()> {
        let (a, x) = (a.erased, x.as_column().view);
        check_length("x", &x, a.view.layout.rows, &a)?;
        self.check_operands(("x", &x), &[("a", &a.footprint)])?;
        self.note_matvec("trmv", &a, x);
        self.multiply_in_place(&a, x)
    }

    /// [`trmv`](Self::trmv) on operands that have been checked.
    pub(crate) fn multiply_in_place(&mut self, a: &Structured<'_>, x: View<'_>) -> Result<()> {
        if x.layout.is_empty() {
            return Ok(());
        }
        self.multiply(&Problem::in_place(a.operand(), x.layout), [a.view, x, x])
    }

    /// [`gemv`](Self::gemv) on operands that have been checked.
    pub(crate) fn matvec(
        &mut self,
        alpha: Complex64,
        a: &Structured<'_>,
        x: View<'_>,
        beta: Complex64,
        y: View<'_>,
    ) -> Result<()> {
        let has_terms = alpha != Complex64::ZERO && x.layout.rows > 0;
        if y.layout.is_empty() || (!has_terms && beta == Complex64::ONE) {
            return Ok(());
        }
        let problem = Problem::new(alpha, a.operand(), x.layout, beta, y.layout);
        match has_terms {
            true => self.multiply(&problem, [a.view, x, y]),
            false => self.run_untuned(&[y.memory; 3], |info, plan| {
                matvec::plan_without_terms(info, &problem, plan)
            }),
        }
    }

    fn multiply(&mut self, problem: &Problem, operands: [View<'_>; 3]) -> Result<()> {
        let operands = operands.map(|view| view.memory);
        self.dispatch(problem.key(), &operands, &|info, config, plan| {
            matvec::plan(info, problem, config, plan)
        })
    }
}

/// Refuses a vector that does not have the `wanted` length, which is one of A's extents.
pub(super) fn check_length(
    name: &'static str,
    vector: &View<'_>,
    wanted: usize,
    a: &Structured<'_>,
) -> Result<()> {
    let (given, rows, cols) = (vector.layout.rows, a.view.layout.rows, a.view.layout.cols);
    if given == wanted {
        return Ok(());
    }
    let cause = format!("it has {given} elements, but needs {wanted} because `a` is {rows}x{cols}");
    Err(Error::of(ErrorKind::Shape, name, cause))
}

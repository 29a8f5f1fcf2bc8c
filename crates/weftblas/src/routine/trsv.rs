//! The triangular solve for one vector.

use super::matvec::check_length;
use crate::family::trsv::{self, Problem};
use crate::runtime::{Stream, Structured, Triangular, VecMut, View};
use crate::types::{Result, Scalar};

impl Stream {
    /// x ← A⁻¹·x for a triangular A, once for each member of x's batch.
    ///
    /// A may be dense, banded or packed, so this is also BLAS's tbsv and tpsv. It solves by
    /// substitution, which is backward stable. As in BLAS, a singular A is no error: a zero on the
    /// diagonal leaves an infinity or NaN in x.
    ///
    /// ```
    /// use weftblas::{Device, Triangle, Triangular};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let (a, x) = (stream.upload(&[2.0f64, 1.0, 4.0])?, stream.upload(&[6.0f64, 11.0])?);
    ///
    /// let lower = Triangular::packed(a.vector(), Triangle::Lower, 2)?;
    /// stream.trsv(lower, x.vector_mut())?;
    /// assert_eq!(stream.download(&x)?, [3.0, 2.0]);
    /// stream.trmv(lower, x.vector_mut())?;
    /// assert_eq!(stream.download(&x)?, [6.0, 11.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("tbsv", "tpsv"))]
    pub fn trsv<T: Scalar>(&mut self, a: Triangular<'_, T>, x: VecMut<'_, T>) -> Result<()> {
        let (a, x) = (a.erased, x.as_column().view);
        check_length("x", &x, a.view.layout.rows, &a)?;
        self.check_operands(("x", &x), &[("a", &a.footprint)])?;
        self.note_matvec("trsv", &a, x);
        self.solve_in_place(&a, x)
    }

    /// [`trsv`](Self::trsv) on operands that have been checked.
    pub(crate) fn solve_in_place(&mut self, a: &Structured<'_>, x: View<'_>) -> Result<()> {
        if x.layout.is_empty() {
            return Ok(());
        }
        let problem = Problem::new(a.operand(), x.layout);
        self.dispatch(
            problem.key(),
            &[a.view.memory, x.memory],
            &|info, config, plan| trsv::plan(info, &problem, config, plan),
        )
    }
}

//! Updates of rank one and two.

use num_complex::Complex64;

use super::matvec::check_length;
use crate::family::rank::{self, Problem};
use crate::runtime::{MatMut, Stream, Structured, Symmetric, VecRef, View, Write};
use crate::types::{Error, Pattern, Result, Scalar, Structure};

impl Stream {
    /// A ← α·x·yᵀ + A, once for each member of A's batch.
    ///
    /// This is also BLAS's geru, and with `y.conjugate()` its gerc. With α = 0 nothing is read.
    #[doc(alias("geru", "gerc"))]
    pub fn ger<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        x: VecRef<'_, T>,
        y: VecRef<'_, T>,
        a: MatMut<'_, T>,
    ) -> Result<()> {
        let a = Structured::dense(a.view, Pattern::FULL);
        self.add_outer_products(
            alpha.to_c64(),
            [x, y].map(|vector| vector.as_column().view),
            1,
            &a,
        )
    }

    /// A ← α·x·xᵀ + A for a symmetric A, or A ← α·x·xᴴ + A with a real α for a Hermitian one, once
    /// for each member of A's batch.
    ///
    /// A may be dense or packed, so this is also BLAS's her, spr and hpr. Only the stored triangle
    /// is touched, and a Hermitian diagonal is left real. With α = 0 nothing is read.
    ///
    /// ```
    /// use weftblas::{Device, Triangle};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let (a, x) = (stream.zeros::<f32>(4)?, stream.upload(&[1.0f32, 3.0])?);
    ///
    /// let upper = a.row_major_mut(2, 2)?.triangular(Triangle::Upper)?;
    /// stream.syr(2.0, x.vector(), upper.symmetric())?;
    /// assert_eq!(stream.download(&a)?, [2.0, 6.0, 0.0, 18.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("her", "spr", "hpr"))]
    pub fn syr<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        x: VecRef<'_, T>,
        a: Symmetric<'_, T, Write>,
    ) -> Result<()> {
        let (alpha, a) = (alpha.to_c64(), a.erased);
        if a.pattern.structure == Structure::Hermitian && alpha.im != 0.0 {
            let cause = format!("it is {alpha}, but must be real for `a` to stay Hermitian");
            return Err(Error::invalid("alpha", cause));
        }
        self.add_outer_products(alpha, [x.as_column().view; 2], 1, &a)
    }

    /// A ← α·x·yᵀ + α·y·xᵀ + A for a symmetric A, or A ← α·x·yᴴ + ᾱ·y·xᴴ + A for a Hermitian one,
    /// once for each member of A's batch.
    ///
    /// A may be dense or packed, so this is also BLAS's her2, spr2 and hpr2. Only the stored
    /// triangle is touched, and a Hermitian diagonal is left real. With α = 0 nothing is read.
    #[doc(alias("her2", "spr2", "hpr2"))]
    pub fn syr2<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        x: VecRef<'_, T>,
        y: VecRef<'_, T>,
        a: Symmetric<'_, T, Write>,
    ) -> Result<()> {
        self.add_outer_products(
            alpha.to_c64(),
            [x, y].map(|vector| vector.as_column().view),
            2,
            &a.erased,
        )
    }

    /// Adds one or two `terms` to A, with the element type erased.
    pub(crate) fn add_outer_products(
        &mut self,
        alpha: Complex64,
        [x, y]: [View<'_>; 2],
        terms: usize,
        a: &Structured<'_>,
    ) -> Result<()> {
        check_length("x", &x, a.view.layout.rows, a)?;
        check_length("y", &y, a.view.layout.cols, a)?;
        self.check_operands(("a", &a.footprint), &[("x", &x), ("y", &y)])?;
        if a.view.layout.is_empty() || alpha == Complex64::ZERO {
            return Ok(());
        }
        self.note_update(a);
        let problem = Problem::new(alpha, [x.layout, y.layout], terms, a.operand());
        self.dispatch(
            problem.key(),
            &[a.view.memory, x.memory, y.memory],
            &|info, config, plan| rank::plan(info, &problem, config, plan),
        )
    }
}

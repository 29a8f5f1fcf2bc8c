//! Rank-k updates: GEMM that computes one triangle of C.

use num_complex::Complex64;

use super::{Product, Sums, block, check_dense, rows_of};
use crate::family::gemm::Form;
use crate::family::plan::scratch_limit;
use crate::runtime::{MatRef, Stream, Structured, Symmetric, View, Write};
use crate::types::{
    Error, ErrorKind, Layout, Pattern, Result, Scalar, Structure, Triangle, ranges,
};

impl Stream {
    /// C ← α·A·Aᵀ + β·C for a symmetric C, or α·A·Aᴴ + β·C for a Hermitian one: syrk and herk.
    ///
    /// Only C's stored triangle is touched. A Hermitian C needs real α and β, and gets a real
    /// diagonal. With β = 0, C is not read; with α = 0, A is not.
    ///
    /// ```
    /// use weftblas::{Device, Triangle};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let (a, c) = (stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?, stream.zeros(4)?);
    ///
    /// let gram = c.row_major_mut(2, 2)?.triangular(Triangle::Upper)?.symmetric();
    /// stream.syrk(1.0, a.row_major(2, 2)?, 0.0, gram)?;
    /// assert_eq!(stream.download(&c)?, [5.0, 11.0, 0.0, 25.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn syrk<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: MatRef<'_, T>,
        beta: T::Acc,
        c: Symmetric<'_, T, Write>,
    ) -> Result<()> {
        let (alpha, beta, c) = (alpha.to_c64(), beta.to_c64(), c.erased);
        self.check_update(&c, &[("a", &a.view)], &[("alpha", alpha), ("beta", beta)])?;
        self.update(alpha, a.view, a.view, beta, c)
    }

    /// C ← α·A·Bᵀ + α·B·Aᵀ + β·C for a symmetric C, or α·A·Bᴴ + ᾱ·B·Aᴴ + β·C for a Hermitian
    /// one, whose β must be real: syr2k and her2k. Otherwise as [`syrk`](Self::syrk).
    pub fn syr2k<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        beta: T::Acc,
        c: Symmetric<'_, T, Write>,
    ) -> Result<()> {
        let (alpha, a, b, beta, c) = (alpha.to_c64(), a.view, b.view, beta.to_c64(), c.erased);
        self.check_update(&c, &[("a", &a), ("b", &b)], &[("beta", beta)])?;
        if b.layout.cols != a.layout.cols {
            let cause = format!(
                "it has {} columns, but `a` has {}",
                b.layout.cols, a.layout.cols
            );
            return Err(Error::of(ErrorKind::Shape, "b", cause));
        }
        if c.view.dtype.is_half()
            && !c.view.layout.is_empty()
            && a.layout.cols > 0
            && alpha != Complex64::ZERO
        {
            return self.update_twice_rounding_once(alpha, a, b, beta, c);
        }
        self.update(alpha, a, b, beta, c)?;
        self.update(
            if is_hermitian(&c) {
                alpha.conj()
            } else {
                alpha
            },
            b,
            a,
            Complex64::ONE,
            c,
        )
    }

    fn check_update(
        &self,
        c: &Structured<'_>,
        inputs: &[(&'static str, &View<'_>)],
        real_if_hermitian: &[(&'static str, Complex64)],
    ) -> Result<()> {
        check_dense("c", c)?;
        let order = c.view.layout.rows;
        if let Some((name, input)) = inputs.iter().find(|(_, input)| input.layout.rows != order) {
            let cause = format!(
                "it has {} rows, but `c` is {order}x{order}",
                input.layout.rows
            );
            return Err(Error::of(ErrorKind::Shape, name, cause));
        }
        if let Some((name, factor)) = real_if_hermitian
            .iter()
            .find(|(_, factor)| is_hermitian(c) && factor.im != 0.0)
        {
            return Err(Error::invalid(
                name,
                format!("it is {factor}, but a Hermitian `c` needs it real"),
            ));
        }
        self.check_operands(("c", &c.footprint), inputs)
    }

    /// C ← α·A·Bᵀ + β·C on the part of C that its pattern stores, with Bᴴ if it is Hermitian.
    pub(crate) fn update(
        &mut self,
        alpha: Complex64,
        a: View<'_>,
        b: View<'_>,
        beta: Complex64,
        c: Structured<'_>,
    ) -> Result<()> {
        let hermitian = is_hermitian(&c);
        let b = if hermitian { b.conjugate() } else { b };
        let form = match c.pattern {
            Pattern::FULL => Form::Dense,
            pattern => Form::Triangular {
                triangle: pattern.triangle(),
                hermitian,
            },
        };
        self.product(Product {
            form,
            ..Product::new(alpha, a, b.transpose(), beta, c.view)
        })
    }

    /// syr2k on halves: square by square, the two products meet in `f32` in the workspace.
    fn update_twice_rounding_once(
        &mut self,
        alpha: Complex64,
        a: View<'_>,
        b: View<'_>,
        beta: Complex64,
        c: Structured<'_>,
    ) -> Result<()> {
        let Layout {
            rows: order, batch, ..
        } = c.view.layout;
        let limit = scratch_limit(self.device().info());
        let side = order.min((limit / size_of::<f32>()).isqrt() / 8 * 8).max(1);
        let sums = Sums::new(&block(c.view, 0..side, 0..side), 0, limit)?;
        let workspace = self.workspace(sums.end())?;
        let lower = c.pattern.triangle() == Triangle::Lower;

        for members in ranges(batch, sums.members) {
            let [a, b, whole] = [a, b, c.view]
                .map(|view| view.with(view.layout.broadcast(batch).take_batch(members.clone())));
            for rows in ranges(order, side) {
                for cols in ranges(order, side)
                    .filter(|cols| *cols == rows || (cols.start < rows.start) == lower)
                {
                    let pattern = if cols == rows {
                        c.pattern
                    } else {
                        Pattern::FULL
                    };
                    let square = block(whole, rows.clone(), cols.clone());
                    let kept = Structured::dense(sums.view(&workspace, square.layout), pattern);
                    for (left, right, beta) in [(a, b, Complex64::ZERO), (b, a, Complex64::ONE)] {
                        self.update(
                            alpha,
                            rows_of(left, rows.clone()),
                            rows_of(right, cols.clone()),
                            beta,
                            kept,
                        )?;
                    }
                    self.assign(kept, beta, Structured::dense(square, pattern))?;
                }
            }
        }
        Ok(())
    }
}

fn is_hermitian(c: &Structured<'_>) -> bool {
    c.pattern.structure == Structure::Hermitian
}

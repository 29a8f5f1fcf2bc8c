//! Triangular solves with many right-hand sides.

use num_complex::Complex64;

use super::{Product, Sums, block, check_left_of, full, rows_of};
use crate::family::blocks::{Action, largest_solve};
use crate::family::plan::scratch_limit;
use crate::runtime::{MatMut, Stream, Structured, Triangular, View};
use crate::types::{Result, Scalar, Triangle};

impl Stream {
    /// B ← α·A⁻¹·B for a triangular A, once for each member of B's batch: BLAS's trsm.
    ///
    /// For A on the right, transpose both. It substitutes and forms no inverse, so it is backward
    /// stable; a zero on the diagonal shows as infinities or NaNs. With α = 0, neither A nor B is read.
    ///
    /// ```
    /// use weftblas::{Device, Triangle};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let a = stream.upload(&[1.0f32, 2.0, 3.0, 0.0, -1.0, -2.0, 0.0, 0.0, 1.0])?;
    /// let b = stream.upload(&[-1.0, -1.0, 0.5])?;
    ///
    /// stream.trsm(1.0, a.col_major(3, 3)?.triangular(Triangle::Lower)?, b.col_major_mut(3, 1)?)?;
    /// assert_eq!(stream.download(&b)?, [-1.0, -1.0, 1.5]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn trsm<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: Triangular<'_, T>,
        b: MatMut<'_, T>,
    ) -> Result<()> {
        self.solve(alpha.to_c64(), a.erased, b.view)
    }

    pub(crate) fn solve(&mut self, alpha: Complex64, a: Structured<'_>, b: View<'_>) -> Result<()> {
        check_left_of(&a, &b)?;
        self.check_operands(("b", &b), &[("a", &a.footprint)])?;
        if b.layout.is_empty() || alpha == Complex64::ZERO {
            return self.scale_matrix(Complex64::ZERO, b);
        }
        if !b.dtype.is_half() {
            return self.solve_by_halves(alpha, a, b, b);
        }
        // Right-hand sides are updated many times, and must not be rounded to a half each time.
        let sums = Sums::new(&b, 0, scratch_limit(self.device().info()))?;
        let workspace = self.workspace(sums.end())?;
        for (cols, members) in sums.parts(b.layout) {
            let matrices = a.view.with(
                a.view
                    .layout
                    .broadcast(b.layout.batch)
                    .take_batch(members.clone()),
            );
            let x = b.with(b.layout.take_cols(cols).take_batch(members));
            let sides = sums.view(&workspace, x.layout);
            self.assign(full(x), Complex64::ZERO, full(sides))?;
            self.solve_by_halves(alpha, Structured::dense(matrices, a.pattern), sides, x)?;
        }
        Ok(())
    }

    /// Solves for half of the unknowns, takes them out of the other equations, and solves those.
    fn solve_by_halves(
        &mut self,
        alpha: Complex64,
        a: Structured<'_>,
        sides: View<'_>,
        x: View<'_>,
    ) -> Result<()> {
        let (order, leaf) = (x.layout.rows, largest_solve(self.device().info(), x.dtype));
        if order <= leaf {
            return self.apply_triangle(Action::Solve, alpha, a, [sides, x]);
        }
        let middle = order.div_ceil(leaf).div_ceil(2) * leaf;
        let (first, second) = match a.pattern.triangle() {
            Triangle::Lower => (0..middle, middle..order),
            Triangle::Upper => (middle..order, 0..middle),
        };
        let [
            (a_first, sides_first, x_first),
            (a_second, sides_second, x_second),
        ] = [&first, &second].map(|rows| {
            let diagonal = Structured::dense(block(a.view, rows.clone(), rows.clone()), a.pattern);
            (
                diagonal,
                rows_of(sides, rows.clone()),
                rows_of(x, rows.clone()),
            )
        });
        self.solve_by_halves(alpha, a_first, sides_first, x_first)?;
        self.product(Product::new(
            -Complex64::ONE,
            block(a.view, second, first),
            x_first,
            alpha,
            sides_second,
        ))?;
        self.solve_by_halves(Complex64::ONE, a_second, sides_second, x_second)
    }
}

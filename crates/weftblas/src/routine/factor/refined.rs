//! Solving in double precision with factors in single precision.

use num_complex::{Complex32, Complex64};

use super::determinant::exponent_of;
use super::matrices::Matrices;
use super::{check_factorable, check_square, vectors};
use crate::family::factor::Conversion;
use crate::routine::Product;
use crate::routine::level3::{check_left_of, full};
use crate::runtime::{MatMut, MatRef, Stream, View};
use crate::types::{DType, Error, Layout, Result, Scalar};

/// As in LAPACK's dsgesv.
const MOST_STEPS: usize = 30;

/// How [`Stream::solve_refined`] came to its solution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refinement {
    /// The solves with the factors in single precision.
    pub steps: usize,
    /// Whether they did not converge, so that A was factored in double precision after all.
    pub fell_back: bool,
}

impl Stream {
    /// X ← A⁻¹·B in `f64` or [`Complex64`], with most of the work in single precision: LAPACK's dsgesv.
    ///
    /// It factors a copy of A in single precision, and corrects X until the backward error is that
    /// of double precision: in each column, max|B - A·X| ≤ (√n + 3)·2⁻⁵³·‖A‖∞·max|X|. That takes a few
    /// steps if A's condition number is under about 10⁶. Otherwise it factors a copy in double
    /// precision, and fails with [`ErrorKind::Singular`](crate::ErrorKind::Singular) if A is.
    /// It waits, and changes neither A nor B.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let a = stream.upload(&[3.0f64, 1.0, 1.0, 2.0])?;
    /// let (b, x) = (stream.upload(&[1.0f64, 0.0])?, stream.zeros(2)?);
    ///
    /// let how = stream.solve_refined(a.col_major(2, 2)?, b.col_major(2, 1)?, x.col_major_mut(2, 1)?)?;
    /// assert!(!how.fell_back && (stream.download(&x)?[0] - 0.4).abs() < 1e-15);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("dsgesv", "zcgesv"))]
    pub fn solve_refined<T: Scalar>(
        &mut self,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        x: MatMut<'_, T>,
    ) -> Result<Refinement> {
        if !T::DTYPE.is_double() {
            return Err(Error::invalid(
                "a",
                format!("it is {}, but only f64 and c64 are refined", T::DTYPE),
            ));
        }
        check_factorable("a", &a.view)?;
        check_square("a", &a.view)?;
        self.check_against(("x", &x.view), &a.view, [a.rows(), b.cols()])?;
        check_left_of(&full(a.view), &b.view)?;
        self.check_operands(("x", &x.view), &[("b", &b.view)])?;
        let (steps, has_converged) = match T::DTYPE.is_complex() {
            _ if x.view.layout.is_empty() => (0, true),
            true => self.refine::<T, Complex32>(a.view, b.view, x.view)?,
            false => self.refine::<T, f32>(a.view, b.view, x.view)?,
        };
        if !has_converged {
            let copy = Matrices::like(self, T::DTYPE, a.view)?;
            self.omatcopy(T::Acc::from_c64(Complex64::ONE), a, copy.matrix())?;
            let lu = self.lu::<T>(copy.matrix())?;
            lu.check(self)?;
            self.copy_matrix(Complex64::ONE, b.view, x.view)?;
            lu.solve(self, x)?;
        }
        Ok(Refinement {
            steps,
            fell_back: !has_converged,
        })
    }

    /// Gives the steps taken, and whether they converged.
    fn refine<T: Scalar, Single: Scalar>(
        &mut self,
        a: View<'_>,
        b: View<'_>,
        x: View<'_>,
    ) -> Result<(usize, bool)> {
        let (
            one,
            Layout {
                rows: order, cols, ..
            },
        ) = (Complex64::ONE, x.layout);
        let row_sums = self.column_norms(a.transpose(), true)?;
        let norms = Vec::from_iter(
            row_sums
                .chunks(order)
                .map(|sums| sums.iter().copied().fold(0.0, f64::max)),
        );
        // Powers of two bring A and each residual to about 1, so that single precision's range is no limit.
        let shrink = |size: &f64| 2f64.powi(-exponent_of(*size));
        let norm_for = |column: usize| norms[column / cols % norms.len()];
        let factors = Matrices::like(self, Single::DTYPE, a)?;
        let scales = norms
            .iter()
            .flat_map(|norm| std::iter::repeat_n(shrink(norm), order));
        self.convert(
            Conversion::Narrow,
            a,
            factors.view(),
            &Vec::from_iter(scales),
        )?;
        let lu = self.lu::<Single>(factors.matrix())?;

        let (residual, correction) = (
            Matrices::like(self, T::DTYPE, x)?,
            Matrices::like(self, Single::DTYPE, x)?,
        );
        let (residual, correction) = (residual.view(), correction.matrix());
        // LAPACK's √n alone is within the residual's own rounding at the smallest orders.
        let tolerance = ((order as f64).sqrt() + 3.0) * T::DTYPE.format().roundoff();
        self.clear(x)?;
        self.copy_matrix(one, b, residual)?;
        let (mut errors, mut last_excess) = (self.column_norms(residual, false)?, f64::INFINITY);
        for step in 1..=MOST_STEPS {
            let scales = Vec::from_iter(errors.iter().map(shrink));
            self.convert(Conversion::Narrow, residual, correction.view, &scales)?;
            lu.solve(self, correction)?;
            let back = scales
                .iter()
                .enumerate()
                .map(|(column, scale)| shrink(&norm_for(column)) / scale);
            self.convert(
                Conversion::AddWidened,
                correction.view,
                x,
                &Vec::from_iter(back),
            )?;

            self.copy_matrix(one, b, residual)?;
            self.product(Product::new(-one, a, x, one, residual))?;
            errors = self.column_norms(residual, false)?;
            let sizes = self.column_norms(x, false)?;
            let excess = |column: usize| match (
                errors[column],
                sizes[column] * norm_for(column) * tolerance,
            ) {
                (_, allowed) if !allowed.is_finite() => f64::INFINITY,
                (0.0, _) => 0.0,
                (error, allowed) => error / allowed,
            };
            let excess = (0..errors.len()).map(excess).fold(0.0, f64::max);
            // Steps that do not halve the error would not get there in time.
            if excess <= 1.0 || excess >= last_excess / 2.0 {
                return Ok((step, excess <= 1.0));
            }
            last_excess = excess;
        }
        Ok((MOST_STEPS, false))
    }

    /// `scales` has one for each column of each member.
    fn convert(
        &mut self,
        conversion: Conversion,
        from: View<'_>,
        to: View<'_>,
        scales: &[f64],
    ) -> Result<()> {
        let buffer = self.upload(scales)?;
        let scales = vectors(&buffer.memory, DType::F64, to.layout.cols, to.layout.batch);
        let dtype = if from.dtype.is_double() {
            from.dtype
        } else {
            to.dtype
        };
        self.run_untuned(&[from.memory, to.memory, scales.memory], |info, plan| {
            conversion.plan(
                info,
                dtype,
                [from, to, scales].map(|view| view.layout),
                plan,
            );
            Ok(())
        })
    }
}

//! Least squares by QR, and the estimate of the condition that guards it.

use num_complex::Complex64;

use super::{Qr, subject};
use crate::runtime::{MatMut, MatRef, Stream, Triangular, VecMut};
use crate::types::{Error, ErrorKind, Result, Scalar, Triangle};

/// Products with a triangle and its adjoint in turn. From a random start, so many find the norm of
/// one of order 10,000 within a factor of about 3.
const POWERS: usize = 4;

impl Stream {
    /// Minimises ‖A·X - B‖, and for a wide A also ‖X‖: LAPACK's gels. It overwrites A, and waits.
    ///
    /// For an m×n A, `b` has max(m, n) rows: B is the first m, and X replaces the first n.
    ///
    /// If A lacks full rank, X would be rounding error. So a condition number beyond
    /// 1 / (ε·(8 + √max(m, n))) fails with [`ErrorKind::RankDeficient`], and B stays as it was.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// // The line through (0, 1), (1, 3) and (2, 5).
    /// let a = stream.upload(&[1.0f32, 0.0, 1.0, 1.0, 1.0, 2.0])?;
    /// let b = stream.upload(&[1.0f32, 3.0, 5.0])?;
    ///
    /// stream.least_squares(a.row_major_mut(3, 2)?, b.col_major_mut(3, 1)?)?;
    /// let x = stream.download(&b)?;
    /// assert!((x[0] - 1.0).abs() < 1e-5 && (x[1] - 2.0).abs() < 1e-5);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("gels", "lstsq"))]
    pub fn least_squares<T: Scalar>(&mut self, a: MatMut<'_, T>, b: MatMut<'_, T>) -> Result<()> {
        let (is_wide, longer) = (a.rows() < a.cols(), a.rows().max(a.cols()));
        self.check_against(("b", &b.view), &a.view, [longer, b.cols()])?;
        let qr = self.qr(if is_wide { a.transpose() } else { a })?;
        let limit = 0.5 / T::DTYPE.format().roundoff() / (8.0 + (longer as f64).sqrt());
        for (member, condition) in qr.condition(self)?.into_iter().enumerate() {
            let subject = || subject(member, a.batch_count());
            if condition.is_nan() {
                return Err(Error::invalid(
                    "a",
                    format!("{} holds NaN or infinity, or its norm overflows", subject()),
                ));
            }
            if condition > limit {
                let cause = format!(
                    "{} lacks full rank in {}: its condition number is about {condition:.1e}, and the limit is {limit:.1e}",
                    subject(),
                    T::DTYPE
                );
                return Err(Error::of(ErrorKind::RankDeficient, "a", cause));
            }
        }
        match is_wide {
            true => qr.solve_transposed(self, b),
            false => qr.solve(self, b),
        }
    }

    /// For each member of `r`, a lower bound on the norm of what `apply` does with it. Vectors go
    /// in with the norms `sizes`.
    fn power_method<T: Scalar>(
        &mut self,
        r: MatRef<'_, T>,
        sizes: &[f64],
        apply: fn(&mut Self, Triangular<'_, T>, VecMut<'_, T>) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let (order, mut rng) = (r.rows(), fastrand::Rng::with_seed(0));
        let start = Vec::from_iter((0..order).map(|_| T::from_c64((rng.f64() - 0.5).into())));
        let mut elements = start.repeat(sizes.len());
        let buffer = self.allocate::<T>(elements.len())?;
        let x = buffer
            .col_major_mut(order, 1)?
            .batched(sizes.len(), order as isize)?
            .col(0)?;
        let mut r = r.triangular(Triangle::Upper)?;
        for _ in 0..POWERS {
            for (vector, size) in elements.chunks_mut(order).zip(sizes) {
                let norm = norm(vector);
                (vector.iter_mut())
                    .for_each(|element| *element = T::from_c64(element.to_c64() / norm * size));
            }
            self.write(&buffer, 0, &elements)?;
            apply(self, r, x)?;
            self.read(&buffer, 0, &mut elements)?;
            r = r.adjoint();
        }
        Ok(Vec::from_iter(
            elements
                .chunks(order)
                .zip(sizes)
                .map(|(vector, size)| norm(vector) / size),
        ))
    }
}

/// The 2-norm, or the least positive number if that is 0, so that it can divide.
fn norm<T: Scalar>(vector: &[T]) -> f64 {
    let sizes = || {
        vector
            .iter()
            .map(|element| Complex64::l1_norm(&element.to_c64()))
    };
    let largest = sizes().fold(f64::MIN_POSITIVE, f64::max);
    let squares: f64 = vector
        .iter()
        .map(|element| (element.to_c64() / largest).norm_sqr())
        .sum();
    if squares == 0.0 {
        f64::MIN_POSITIVE
    } else {
        largest * squares.sqrt()
    }
}

impl<T: Scalar> Qr<'_, T> {
    /// An estimate from below of each member's condition number, σ_max / σ_min. It waits.
    ///
    /// It is infinite for a singular A, and NaN if A was not finite. A must not be wide.
    pub fn condition(&self, stream: &mut Stream) -> Result<Vec<f64>> {
        let r = self.square_r()?.view;
        let batch = r.layout.batch;
        if r.layout.is_empty() {
            return Ok(vec![1.0; batch]);
        }
        let largest = stream.power_method::<T>(MatRef::of(r), &vec![1.0; batch], Stream::trmv)?;
        // Halfway to R's own scale, neither a solution nor its products with R leave the range.
        let sizes = Vec::from_iter(largest.iter().map(|size| size.sqrt()));
        let growths = stream.power_method::<T>(MatRef::of(r), &sizes, Stream::trsv)?;
        let condition = |(largest, growth): (&f64, &f64)| match largest * growth {
            _ if !largest.is_finite() => f64::NAN,
            product if product.is_nan() => f64::INFINITY,
            product => product.max(1.0),
        };
        Ok(largest.iter().zip(&growths).map(condition).collect())
    }
}

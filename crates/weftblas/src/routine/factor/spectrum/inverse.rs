//! Solving with the SVD, which takes a matrix of any rank.

use num_complex::Complex64;

use super::super::matrices::Matrices;
use super::super::{check_factorable, steps, triangle};
use crate::routine::Product;
use crate::routine::level3::rows_of;
use crate::runtime::{MatMut, MatRef, Stream, VecMut, View};
use crate::types::{Error, Layout, Result, Scalar, Triangle};

/// A⁺ = V·Uᴴ, where each column of both was divided by the root of its singular value, or cleared.
/// The value's own reciprocal may be out of range.
struct Inverse {
    u: Matrices,
    vh: Matrices,
    values: Matrices,
    ranks: Vec<usize>,
}

fn adjoint(matrices: &Matrices) -> View<'_> {
    matrices.view().transpose().conjugate()
}

fn check_cutoffs(cutoffs: &[f64], batch: usize) -> Result<()> {
    let cause = match cutoffs
        .iter()
        .find(|cutoff| cutoff.is_nan() || **cutoff < 0.0)
    {
        Some(cutoff) => format!("it holds {cutoff}, but must not be negative or NaN"),
        None if cutoffs.len() == 1 || cutoffs.len() == batch => return Ok(()),
        None => format!(
            "it has {} numbers, but `a` is a batch of {batch}",
            cutoffs.len()
        ),
    };
    Err(Error::invalid("cutoffs", cause))
}

impl Stream {
    /// Writes the n×m pseudo-inverse A⁺ of an m×n A, and gives each member's rank. It keeps A, and waits.
    ///
    /// Singular values of at most a cutoff times the greatest count as zero. `cutoffs` has one for
    /// each member, or one for all; max(m, n)·ε is usual.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let (a, inverse) = (stream.upload(&[1.0f32; 4])?, stream.zeros(4)?);
    ///
    /// let ranks = stream.pseudo_inverse(a.col_major(2, 2)?, &[1e-6], inverse.col_major_mut(2, 2)?)?;
    /// assert!(ranks == [1] && (stream.download(&inverse)?[0] - 0.25).abs() < 1e-6);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias = "pinv")]
    pub fn pseudo_inverse<T: Scalar>(
        &mut self,
        a: MatRef<'_, T>,
        cutoffs: &[f64],
        inverse: MatMut<'_, T>,
    ) -> Result<Vec<usize>> {
        let batch = inverse.batch_count();
        check_factorable("a", &a.view)?;
        check_cutoffs(cutoffs, batch)?;
        self.check_against(("inverse", &inverse.view), &a.view, [a.cols(), a.rows()])?;
        let parts = self.invert(a.view, batch, cutoffs)?;
        self.multiply_into(adjoint(&parts.vh), adjoint(&parts.u), inverse.view)?;
        Ok(parts.ranks)
    }

    /// [`least_squares`](Self::least_squares) for an A of any rank: LAPACK's gelsd.
    ///
    /// X is the shortest of the solutions. `cutoffs` and the ranks that it gives are those of
    /// [`pseudo_inverse`](Self::pseudo_inverse), and `values` gets the singular values. For a tall A
    /// of full rank, B's other rows have the residuals' norms.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let (a, b) = (stream.upload(&[1.0f32; 6])?, stream.upload(&[1.0f32, 2.0, 3.0])?);
    /// let values = stream.zeros(2)?;
    ///
    /// let (a, sides) = (a.col_major_mut(3, 2)?, b.col_major_mut(3, 1)?);
    /// assert_eq!(stream.least_squares_any_rank(a, &[1e-6], sides, values.vector_mut())?, [1]);
    /// assert!(stream.download(&b)?[..2].iter().all(|x| (x - 1.0).abs() < 1e-5));
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("gelsd", "lstsq"))]
    pub fn least_squares_any_rank<T: Scalar>(
        &mut self,
        a: MatMut<'_, T>,
        cutoffs: &[f64],
        b: MatMut<'_, T>,
        values: VecMut<'_, T::Real>,
    ) -> Result<Vec<usize>> {
        let (rows, cols, batch) = (a.rows(), a.cols(), a.batch_count());
        let (b, values, rank) = (b.view, values.as_column().view, steps(&a.view));
        check_cutoffs(cutoffs, batch)?;
        self.check_values(&a.view, &values)?;
        self.check_against(("b", &b), &a.view, [rows.max(cols), b.layout.cols])?;
        self.check_operands(("b", &b), &[("values", &values)])?;

        let parts = match rows > cols {
            false => self.invert(a.view, batch, cutoffs)?,
            true => {
                let (qr, r) = (
                    self.qr(a)?,
                    Matrices::dense(self, T::DTYPE, [cols, cols, batch])?,
                );
                self.write_out(
                    triangle(rows_of(a.view, 0..cols), Triangle::Upper),
                    r.view(),
                )?;
                let parts = self.invert(r.view(), batch, cutoffs)?;
                qr.q().adjoint().apply_to(self, b, false)?;
                parts
            }
        };
        let weights = Matrices::dense(self, T::DTYPE, [rank, b.layout.cols, b.layout.batch])?;
        self.multiply_into(adjoint(&parts.u), rows_of(b, 0..rank), weights.view())?;
        self.multiply_into(adjoint(&parts.vh), weights.view(), rows_of(b, 0..cols))?;
        let found = parts.values.view();
        self.scale_into(
            Complex64::ONE,
            found.with(found.layout.broadcast(values.layout.batch)),
            values,
        )?;
        Ok(parts.ranks)
    }

    fn invert(&mut self, a: View<'_>, batch: usize, cutoffs: &[f64]) -> Result<Inverse> {
        let (Layout { rows, cols, .. }, count) = (a.layout, steps(&a));
        let u = Matrices::dense(self, a.dtype, [rows, count, batch])?;
        let vh = Matrices::dense(self, a.dtype, [count, cols, batch])?;
        let values = Matrices::dense(self, a.dtype.real(), [count, 1, batch])?;
        self.find_singular_values(a, values.view(), Some([u.view(), vh.view()]))?;

        let (found, mut choices, mut ranks) = (values.read_all(self)?, Vec::new(), vec![0; batch]);
        for ((own, cutoff), rank) in
            (found.chunks(count.max(1)).zip(cutoffs.iter().cycle())).zip(&mut ranks)
        {
            *rank = own.partition_point(|&value| value > cutoff * own[0]);
            let factor = |j: usize| {
                if j < *rank {
                    own[j].sqrt().recip()
                } else {
                    0.0
                }
            };
            choices.extend((0..count).map(|j| [j as f64, factor(j)]));
        }
        if !choices.is_empty() {
            for vectors in [u.view(), vh.view().transpose()] {
                self.choose_columns(vectors, &choices, vectors)?;
            }
        }
        Ok(Inverse {
            u,
            vh,
            values,
            ranks,
        })
    }

    fn multiply_into(&mut self, a: View<'_>, b: View<'_>, c: View<'_>) -> Result<()> {
        self.product(Product::new(Complex64::ONE, a, b, Complex64::ZERO, c))
    }
}

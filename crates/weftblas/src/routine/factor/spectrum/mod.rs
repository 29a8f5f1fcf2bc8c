//! Eigenvalues of Hermitian matrices, and the singular value decomposition.

mod decompose;
mod deflation;
mod divide;
mod inverse;

use super::{check_factorable, check_square, steps};
use crate::family::factor::spectrum::{MAX_VALUES, Spectrum};
use crate::runtime::{MatMut, MatRef, Stream, VecMut, View};
use crate::types::{Error, ErrorKind, Result, Scalar, Triangle};

#[derive(Clone, Copy)]
struct Outputs<'a> {
    values: View<'a>,
    /// U, with as many columns as there are values, or more.
    left: Option<View<'a>>,
    /// Eigenvectors, or the conjugate of V.
    right: Option<View<'a>>,
}

impl<'a> Outputs<'a> {
    fn map(self, change: impl Fn(View<'a>) -> View<'a>) -> Self {
        Self {
            values: change(self.values),
            left: self.left.map(&change),
            right: self.right.map(&change),
        }
    }
}

impl Stream {
    /// A = V·diag(λ)·Vᴴ for the symmetric or Hermitian A that has this triangle: LAPACK's syevd and heevd.
    ///
    /// The eigenvalues λ rise, and V's columns are their orthonormal vectors. It keeps A, and waits.
    /// A matrix that holds NaN or infinity fails with [`ErrorKind::InvalidArgument`].
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let a = stream.upload(&[2.0f32, 1.0, 1.0, 2.0])?;
    /// let (values, vectors) = (stream.zeros(2)?, stream.zeros(4)?);
    ///
    /// stream.eigh(a.col_major(2, 2)?, weftblas::Triangle::Lower, values.vector_mut(), vectors.col_major_mut(2, 2)?)?;
    /// let (values, vectors) = (stream.download(&values)?, stream.download(&vectors)?);
    /// assert!((values[1] - 3.0).abs() < 1e-5 && (vectors[2] * vectors[3] - 0.5).abs() < 1e-5);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("syevd", "heevd"))]
    pub fn eigh<T: Scalar>(
        &mut self,
        a: MatRef<'_, T>,
        triangle: Triangle,
        values: VecMut<'_, T::Real>,
        vectors: MatMut<'_, T>,
    ) -> Result<()> {
        self.find_eigenvalues(
            a.view,
            triangle,
            values.as_column().view,
            Some(vectors.view),
        )
    }

    /// The eigenvalues of [`eigh`](Self::eigh) alone, which takes less time and memory.
    pub fn eigvalsh<T: Scalar>(
        &mut self,
        a: MatRef<'_, T>,
        triangle: Triangle,
        values: VecMut<'_, T::Real>,
    ) -> Result<()> {
        self.find_eigenvalues(a.view, triangle, values.as_column().view, None)
    }

    /// A = U·diag(σ)·Vᴴ for any A: LAPACK's gesdd.
    ///
    /// An m×n A has k = min(m, n) singular values σ, which fall. `u` is m×k and `vh` is k×n, with
    /// orthonormal columns and rows; make either square for a full basis. It keeps A, and waits.
    /// A matrix that holds NaN or infinity fails with [`ErrorKind::InvalidArgument`].
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let a = stream.upload(&[3.0f32, 4.0])?;
    /// let (values, u, vh) = (stream.zeros(1)?, stream.zeros(2)?, stream.zeros(1)?);
    ///
    /// stream.svd(a.col_major(2, 1)?, values.vector_mut(), u.col_major_mut(2, 1)?, vh.col_major_mut(1, 1)?)?;
    /// assert!((stream.download(&values)?[0] - 5.0).abs() < 1e-5);
    /// assert!((stream.download(&u)?[1] * stream.download(&vh)?[0] - 0.8).abs() < 1e-5);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias("gesdd", "gesvd"))]
    pub fn svd<T: Scalar>(
        &mut self,
        a: MatRef<'_, T>,
        values: VecMut<'_, T::Real>,
        u: MatMut<'_, T>,
        vh: MatMut<'_, T>,
    ) -> Result<()> {
        self.find_singular_values(a.view, values.as_column().view, Some([u.view, vh.view]))
    }

    /// The singular values of [`svd`](Self::svd) alone, which takes less time and memory.
    pub fn svdvals<T: Scalar>(
        &mut self,
        a: MatRef<'_, T>,
        values: VecMut<'_, T::Real>,
    ) -> Result<()> {
        self.find_singular_values(a.view, values.as_column().view, None)
    }

    pub(crate) fn find_eigenvalues(
        &mut self,
        a: View<'_>,
        triangle: Triangle,
        values: View<'_>,
        vectors: Option<View<'_>>,
    ) -> Result<()> {
        check_square("a", &a)?;
        self.check_values(&a, &values)?;
        if let Some(vectors) = &vectors {
            self.check_vectors(("vectors", vectors), &a, [a.layout.rows; 2], &values)?;
        }
        let lower = match triangle {
            Triangle::Lower => a,
            Triangle::Upper => a.transpose().conjugate(),
        };
        let outputs = Outputs {
            values,
            left: None,
            right: vectors,
        };
        self.decompose(Spectrum::Eigenvalues, lower, outputs)
    }

    /// `vectors` are U and Vᴴ.
    pub(crate) fn find_singular_values(
        &mut self,
        a: View<'_>,
        values: View<'_>,
        vectors: Option<[View<'_>; 2]>,
    ) -> Result<()> {
        self.check_values(&a, &values)?;
        let [rows, cols] = [a.layout.rows, a.layout.cols];
        if let Some([u, vh]) = &vectors {
            let kept = |given: usize, all: usize| if given == all { all } else { steps(&a) };
            self.check_vectors(("u", u), &a, [rows, kept(u.layout.cols, rows)], &values)?;
            self.check_vectors(("vh", vh), &a, [kept(vh.layout.rows, cols), cols], &values)?;
            self.check_operands(("vh", vh), &[("u", u)])?;
        }
        let (tall, sides) = match rows < cols {
            true => (a.transpose(), vectors.map(|[u, vh]| (vh.transpose(), u))),
            false => (a, vectors.map(|[u, vh]| (u, vh.transpose()))),
        };
        let (left, right) = sides.unzip();
        let outputs = Outputs {
            values,
            left,
            right,
        };
        self.decompose(Spectrum::SingularValues, tall, outputs)
    }

    fn check_values(&self, a: &View<'_>, values: &View<'_>) -> Result<()> {
        check_factorable("a", a)?;
        if steps(a) > MAX_VALUES {
            let cause = format!("it has {} values, but the limit is {MAX_VALUES}", steps(a));
            return Err(Error::of(ErrorKind::Overflow, "a", cause));
        }
        self.check_against(("values", values), a, [steps(a), 1])
    }

    fn check_vectors(
        &self,
        (name, vectors): (&'static str, &View<'_>),
        a: &View<'_>,
        extents: [usize; 2],
        values: &View<'_>,
    ) -> Result<()> {
        self.check_against((name, vectors), a, extents)?;
        self.check_operands((name, vectors), &[("values", values)])?;
        self.check_operands(("values", values), &[(name, vectors)])?;
        Ok(())
    }
}

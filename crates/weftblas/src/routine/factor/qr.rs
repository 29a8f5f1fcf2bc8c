//! Householder QR.

use super::{Reflectors, check_beside, check_factorable, steps, triangle, vectors};
use crate::family::factor::Method;
use crate::routine::level3::{block, rows_of};
use crate::runtime::{Buffer, MatMut, MatRef, Stream, Structured, View};
use crate::types::{Error, ErrorKind, Layout, Result, Scalar, Triangle};

/// A = Q·R for any A, or for each of a batch: see [`Stream::qr`].
#[derive(Debug)]
pub struct Qr<'a, T> {
    factors: View<'a>,
    tau: Buffer<T>,
}

impl Stream {
    /// Replaces A by R, on and above the diagonal, and Q's reflectors below it: LAPACK's geqrf.
    ///
    /// Q = H₀·H₁·…, where Hⱼ = I - τⱼ·v·vᴴ, and v is column j with a one on the diagonal and zeros above.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let a = stream.upload(&[3.0f32, 4.0])?;
    /// let (q, r) = (stream.zeros(2)?, stream.zeros(1)?);
    ///
    /// let qr = stream.qr(a.col_major_mut(2, 1)?)?;
    /// qr.form_q(&mut stream, q.col_major_mut(2, 1)?)?;
    /// qr.form_r(&mut stream, r.col_major_mut(1, 1)?)?;
    /// let (q, r) = (stream.download(&q)?, stream.download(&r)?[0]);
    /// assert!((r + 5.0).abs() < 1e-5 && (q[1] * r - 4.0).abs() < 1e-5);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    #[doc(alias = "geqrf")]
    pub fn qr<'a, T: Scalar>(&mut self, a: MatMut<'a, T>) -> Result<Qr<'a, T>> {
        let a = a.view;
        check_factorable("a", &a)?;
        self.check_operands(("a", &a), &[])?;
        let qr = Qr {
            factors: a,
            tau: self.allocate(steps(&a) * a.layout.batch)?,
        };
        self.factor(Method::Qr, a, Some(qr.tau_view()), None)?;
        Ok(qr)
    }
}

impl<'a, T: Scalar> Qr<'a, T> {
    /// Factors and [`tau`](Self::tau) that were computed earlier. For fewer reflectors, pass fewer columns.
    pub fn from_reflectors(reflectors: MatRef<'a, T>, tau: Buffer<T>) -> Result<Self> {
        let factors = reflectors.view;
        check_factorable("reflectors", &factors)?;
        check_beside("tau", tau.len(), &factors)?;
        if factors.layout.conjugate {
            return Err(Error::invalid(
                "reflectors",
                "it is conjugated: conjugate `q()` instead",
            ));
        }
        Ok(Self { factors, tau })
    }

    /// Each reflector's τ. A member has as many as the lesser of its rows and columns.
    pub fn tau(&self) -> &Buffer<T> {
        &self.tau
    }

    /// The [`tau`](Self::tau), to keep.
    pub fn into_tau(self) -> Buffer<T> {
        self.tau
    }

    /// Q, to multiply by without forming it.
    pub fn q(&self) -> Reflectors<'_, T> {
        Reflectors::new(self.factors, self.tau_view())
    }

    /// Writes as many of Q's first columns as `q` has: LAPACK's orgqr and ungqr.
    #[doc(alias("orgqr", "ungqr"))]
    pub fn form_q(&self, stream: &mut Stream, q: MatMut<'_, T>) -> Result<()> {
        let cols = q.cols().min(self.factors.layout.rows);
        self.q().check_output(stream, "q", &q.view, cols)?;
        stream.set_identity(q.view)?;
        self.q().apply_to(stream, q.view, true)
    }

    /// Writes as many of R's first rows as `r` has, with zeros below the diagonal.
    pub fn form_r(&self, stream: &mut Stream, r: MatMut<'_, T>) -> Result<()> {
        let rows = r.rows().min(self.factors.layout.rows);
        stream.check_against(
            ("r", &r.view),
            &self.factors,
            [rows, self.factors.layout.cols],
        )?;
        stream.write_out(
            triangle(rows_of(self.factors, 0..rows), Triangle::Upper),
            r.view,
        )
    }

    /// Minimises ‖A·X - B‖ for an m×n A with m ≥ n. One A may serve a batch of B.
    ///
    /// X replaces B's first n rows, and the rest have the residuals' norms. This takes A to have
    /// full rank; [`Stream::least_squares`] checks that.
    pub fn solve(&self, stream: &mut Stream, b: MatMut<'_, T>) -> Result<()> {
        let r = self.square_r()?;
        self.q().check_output(stream, "b", &b.view, b.cols())?;
        self.q().adjoint().apply_to(stream, b.view, false)?;
        stream.substitute(r, rows_of(b.view, 0..r.view.layout.rows))
    }

    /// Finds the X of least norm with Aᵀ·X = B, for an m×n A with m ≥ n and full rank.
    ///
    /// `b` has m rows: B is the first n, and X replaces them all.
    pub fn solve_transposed(&self, stream: &mut Stream, b: MatMut<'_, T>) -> Result<()> {
        self.solve_for_least_norm(stream, self.square_r()?, self.q().conjugate(), b.view)
    }

    /// The same with Aᴴ·X = B.
    pub fn solve_adjoint(&self, stream: &mut Stream, b: MatMut<'_, T>) -> Result<()> {
        self.solve_for_least_norm(stream, self.square_r()?.conjugate(), self.q(), b.view)
    }

    /// B ← Q·(R⁻ᵀ·B, 0).
    fn solve_for_least_norm(
        &self,
        stream: &mut Stream,
        r: Structured<'_>,
        q: Reflectors<'_, T>,
        b: View<'_>,
    ) -> Result<()> {
        q.check_output(stream, "b", &b, b.layout.cols)?;
        let given = r.view.layout.rows;
        stream.substitute(r.transpose(), rows_of(b, 0..given))?;
        stream.clear(rows_of(b, given..b.layout.rows))?;
        q.apply_to(stream, b, false)
    }

    fn tau_view(&self) -> View<'_> {
        vectors(
            &self.tau.memory,
            T::DTYPE,
            steps(&self.factors),
            self.factors.layout.batch,
        )
    }

    pub(super) fn square_r(&self) -> Result<Structured<'a>> {
        let Layout { rows, cols, .. } = self.factors.layout;
        if rows < cols {
            let cause = format!("it is {rows}x{cols}, which is wide: factor its transpose");
            return Err(Error::of(ErrorKind::Shape, "a", cause));
        }
        Ok(triangle(
            block(self.factors, 0..cols, 0..cols),
            Triangle::Upper,
        ))
    }
}

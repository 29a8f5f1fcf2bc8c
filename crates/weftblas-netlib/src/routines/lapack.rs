//! Factorisations and solves. Each operand crosses the bus at most once each way.

use weftblas::internals::{Resident, Transfers};
use weftblas::{Buffer, Cholesky, IndexBuffer, Lu, Qr, Scalar, Stream, Triangle};

use super::Symmetry;
use crate::argument::{Element, Op, Side};
use crate::failure::{Failure, Outcome};
use crate::operand::{Array, Matrix, Pivots};
use crate::workers;

/// The first column at which a routine broke down, counting from 0.
pub type Breakdown = Outcome<Option<usize>>;

/// A worker, for the length of one call.
struct Visit<'w> {
    stream: &'w mut Stream,
    transfers: &'w mut Transfers,
    has_written: bool,
}

impl Visit<'_> {
    fn upload<T: Element>(
        &mut self,
        from: Matrix<T>,
        triangle: Option<Triangle>,
    ) -> Outcome<Resident<T>> {
        Ok((self.transfers).upload(self.stream, &from.as_input()?, triangle)?)
    }

    /// Until the first of these, the host's library can still take the call.
    fn download<T: Element>(
        &mut self,
        from: &Resident<T>,
        to: Matrix<T>,
        triangle: Option<Triangle>,
    ) -> Outcome {
        let mut to = to.as_output()?;
        self.stream.finish()?;
        self.has_written = true;
        Ok((self.transfers).download(self.stream, from, &mut to, triangle)?)
    }

    fn factors<T: Element>(&self, tau: Array<T>) -> Outcome<Buffer<T>> {
        let mut copy = bytemuck::try_zeroed_vec(tau.len()).map_err(|()| Failure::NoRoom)?;
        tau.gather(&mut copy);
        Ok(self.stream.upload(&copy)?)
    }

    fn pivots(&self, pivots: Pivots) -> Outcome<IndexBuffer> {
        Ok(IndexBuffer::upload(self.stream, &pivots.read())?)
    }

    /// The complex conjugate.
    fn conjugated<T: Element>(&mut self, matrix: Resident<T>) -> Outcome<Resident<T>> {
        if !T::DTYPE.is_complex() {
            return Ok(matrix);
        }
        let (from, one) = (matrix.view::<weftblas::Read>()?, T::from_c64(1.0.into()));
        let to = Resident::new(self.stream, [from.rows(), from.cols()])?;
        self.stream.omatcopy(one, from.conjugate(), to.view()?)?;
        Ok(to)
    }
}

/// Runs `job`, unless the matrix that it is about is empty.
fn visit<T: Element>(about: Matrix<T>, job: impl FnOnce(&mut Visit<'_>) -> Breakdown) -> Breakdown {
    if about.is_empty() {
        return Ok(None);
    }
    workers::with(|worker| {
        let mut visit = Visit {
            stream: &mut worker.stream,
            transfers: &mut worker.transfers,
            has_written: false,
        };
        job(&mut visit).map_err(|failure| match visit.has_written {
            true => Failure::Interrupted(failure.to_string()),
            false => failure,
        })
    })
}

/// Real routines take only `T` for Qᴴ or Aᴴ, and complex ones only `C`.
pub fn is_adjoint<T: Element>(trans: Op) -> Outcome<bool> {
    Symmetry::Hermitian.check_op::<T>(trans)?;
    match trans {
        Op::Adjoint if !T::DTYPE.is_complex() => Err(Failure::Argument("trans")),
        _ => Ok(trans != Op::Plain),
    }
}

/// gesv, or with no `b`, getrf. A singular matrix is factored to the end, and B is left alone.
pub fn gesv<T: Element>(a: Matrix<T>, pivots: Pivots, b: Option<Matrix<T>>) -> Breakdown {
    visit(a, |visit| {
        let factors = visit.upload(a, None)?;
        let lu = visit.stream.lu(factors.view()?)?;
        let solution = b.map(|b| visit.upload(b, None)).transpose()?;
        if let Some(x) = &solution {
            lu.solve(visit.stream, x.view()?)?;
        }
        let (breakdown, swaps) = (
            lu.status(visit.stream)?[0],
            lu.pivots().download(visit.stream)?,
        );
        visit.download(&factors, a, None)?;
        pivots.write(&swaps);
        if let (Some((x, b)), None) = (solution.zip(b), breakdown) {
            visit.download(&x, b, None)?;
        }
        Ok(breakdown)
    })
}

pub fn getrs<T: Element>(trans: Op, a: Matrix<T>, pivots: Pivots, b: Matrix<T>) -> Breakdown {
    visit(b, |visit| {
        let (factors, x) = (visit.upload(a, None)?, visit.upload(b, None)?);
        let lu = Lu::from_factors(factors.view()?, visit.pivots(pivots)?)?;
        match trans {
            Op::Plain => lu.solve(visit.stream, x.view()?),
            Op::Transpose => lu.solve_transposed(visit.stream, x.view()?),
            Op::Adjoint => lu.solve_adjoint(visit.stream, x.view()?),
        }?;
        visit.download(&x, b, None).map(|()| None)
    })
}

pub fn getri<T: Element>(a: Matrix<T>, pivots: Pivots) -> Breakdown {
    if let Some(column) = a.first_zero_on_diagonal() {
        return Ok(Some(column));
    }
    visit(a, |visit| {
        let (factors, inverse) = (
            visit.upload(a, None)?,
            Resident::new(visit.stream, a.extents)?,
        );
        Lu::from_factors(factors.view()?, visit.pivots(pivots)?)?
            .inverse(visit.stream, inverse.view()?)?;
        visit.download(&inverse, a, None).map(|()| None)
    })
}

/// posv, or with no `b`, potrf.
pub fn posv<T: Element>(uplo: Triangle, a: Matrix<T>, b: Option<Matrix<T>>) -> Breakdown {
    visit(a, |visit| {
        let factor = visit.upload(a, Some(uplo))?;
        let cholesky = visit.stream.cholesky(factor.view()?, uplo)?;
        let solution = b.map(|b| visit.upload(b, None)).transpose()?;
        if let Some(x) = &solution {
            cholesky.solve(visit.stream, x.view()?)?;
        }
        let breakdown = cholesky.status(visit.stream)?[0];
        visit.download(&factor, a, Some(uplo))?;
        if let (Some((x, b)), None) = (solution.zip(b), breakdown) {
            visit.download(&x, b, None)?;
        }
        Ok(breakdown)
    })
}

pub fn potrs<T: Element>(uplo: Triangle, a: Matrix<T>, b: Matrix<T>) -> Breakdown {
    visit(b, |visit| {
        let (factor, x) = (visit.upload(a, Some(uplo))?, visit.upload(b, None)?);
        Cholesky::from_factor(factor.view()?, uplo)?.solve(visit.stream, x.view()?)?;
        visit.download(&x, b, None).map(|()| None)
    })
}

pub fn geqrf<T: Element>(a: Matrix<T>, tau: Array<T>) -> Breakdown {
    visit(a, |visit| {
        let factors = visit.upload(a, None)?;
        let qr = visit.stream.qr(factors.view()?)?;
        let scales = visit.stream.download(qr.tau())?;
        visit.download(&factors, a, None)?;
        tau.scatter(&scales);
        Ok(None)
    })
}

/// The reflectors `v` are the first columns of `q`.
pub fn orgqr<T: Element>(v: Matrix<T>, tau: Array<T>, q: Matrix<T>) -> Breakdown {
    visit(q, |visit| {
        let (reflectors, formed) = (
            visit.upload(v, None)?,
            Resident::new(visit.stream, q.extents)?,
        );
        Qr::from_reflectors(reflectors.view()?, visit.factors(tau)?)?
            .form_q(visit.stream, formed.view()?)?;
        visit.download(&formed, q, None).map(|()| None)
    })
}

pub fn ormqr<T: Element>(
    side: Side,
    is_adjoint: bool,
    v: Matrix<T>,
    tau: Array<T>,
    c: Matrix<T>,
) -> Breakdown {
    visit(if v.is_empty() { v } else { c }, |visit| {
        let (reflectors, product) = (visit.upload(v, None)?, visit.upload(c, None)?);
        let qr = Qr::from_reflectors(reflectors.view()?, visit.factors(tau)?)?;
        let q = if is_adjoint { qr.q().adjoint() } else { qr.q() };
        match side {
            Side::Left => q.apply(visit.stream, product.view()?),
            Side::Right => q
                .transpose()
                .apply(visit.stream, product.view()?.transpose()),
        }?;
        visit.download(&product, c, None).map(|()| None)
    })
}

/// As in LAPACK, only a triangular factor with an exact zero counts as lacking full rank.
pub fn gels<T: Element>(is_adjoint: bool, a: Matrix<T>, b: Matrix<T>) -> Breakdown {
    if b.is_empty() || a.is_zero() {
        b.fill_with_zeros();
        return Ok(None);
    }
    visit(a, |visit| {
        let (factors, mut x) = (visit.upload(a, None)?, visit.upload(b, None)?);
        // The QR factors of Aᵀ are A's LQ factors, in the places where LAPACK keeps them.
        let is_wide = a.extents[0] < a.extents[1];
        let tall = if is_wide {
            factors.view()?.transpose()
        } else {
            factors.view()?
        };
        let qr = visit.stream.qr(tall)?;
        match (is_wide, is_adjoint) {
            (false, false) => qr.solve(visit.stream, x.view()?)?,
            (false, true) => qr.solve_adjoint(visit.stream, x.view()?)?,
            (true, false) => qr.solve_transposed(visit.stream, x.view()?)?,
            (true, true) => {
                x = visit.conjugated(x)?;
                qr.solve(visit.stream, x.view()?)?;
                x = visit.conjugated(x)?;
            }
        }
        visit.download(&factors, a, None)?;
        let breakdown = a.first_zero_on_diagonal();
        if breakdown.is_none() {
            visit.download(&x, b, None)?;
        }
        Ok(breakdown)
    })
}

/// syevd and heevd. A matrix that is not finite is refused, and so goes to the host's library.
pub fn syevd<T: Element + Scalar<Real: Element>>(
    uplo: Triangle,
    a: Matrix<T>,
    w: Array<T::Real>,
    has_vectors: bool,
) -> Breakdown {
    visit(a, |visit| {
        let (matrix, values) = (visit.upload(a, Some(uplo))?, visit.stream.zeros(w.len())?);
        let vectors = has_vectors
            .then(|| Resident::new(visit.stream, a.extents))
            .transpose()?;
        match &vectors {
            Some(vectors) => {
                visit
                    .stream
                    .eigh(matrix.view()?, uplo, values.vector_mut(), vectors.view()?)
            }
            None => visit
                .stream
                .eigvalsh(matrix.view()?, uplo, values.vector_mut()),
        }?;
        let values = visit.stream.download(&values)?;
        if let Some(vectors) = &vectors {
            visit.download(vectors, a, None)?;
        }
        w.scatter(&values);
        Ok(None)
    })
}

/// `vectors` are U and Vᴴ.
pub fn gesdd<T: Element + Scalar<Real: Element>>(
    a: Matrix<T>,
    s: Array<T::Real>,
    vectors: Option<[Matrix<T>; 2]>,
) -> Breakdown {
    visit(a, |visit| {
        let (matrix, values) = (visit.upload(a, None)?, visit.stream.zeros(s.len())?);
        let found = vectors
            .iter()
            .flatten()
            .map(|own| Resident::new(visit.stream, own.extents));
        let found = found.collect::<Result<Vec<_>, _>>()?;
        match &found[..] {
            [u, vh] => visit
                .stream
                .svd(matrix.view()?, values.vector_mut(), u.view()?, vh.view()?),
            _ => visit.stream.svdvals(matrix.view()?, values.vector_mut()),
        }?;
        let values = visit.stream.download(&values)?;
        for (from, to) in found.iter().zip(vectors.into_iter().flatten()) {
            visit.download(from, to, None)?;
        }
        s.scatter(&values);
        Ok(None)
    })
}

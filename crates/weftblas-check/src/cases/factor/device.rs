//! What a trial does on the device.

use weftblas::{Complex64, ErrorKind, LogDeterminant, Result, Scalar, Stream, Triangle};

use crate::{Op, Resident};

#[derive(Clone, Copy, PartialEq)]
pub enum Routine {
    Cholesky(Triangle),
    Lu,
    Qr,
    LeastSquares,
    Refined,
}

/// What is done with the factors, to an operand of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    /// With op(A).
    Solve(Op),
    Inverse,
    /// op(Q).
    Apply(Op),
    FormQ,
    FormR,
}

/// What a trial reads back beside its operands. Each list goes through the batch.
#[derive(Debug, Default)]
pub struct Facts {
    pub status: Vec<Option<usize>>,
    /// What the routine, or its factors' `check`, holds against the matrix.
    pub complaint: Option<ErrorKind>,
    pub pivots: Vec<u32>,
    pub tau: Vec<Complex64>,
    /// The determinant, its sign and the logarithm of its modulus.
    pub determinants: Vec<(Complex64, Complex64, f64)>,
    pub conditions: Vec<f64>,
    pub fell_back: bool,
}

fn complaint(outcome: Result<()>) -> Result<Option<ErrorKind>> {
    use ErrorKind::{InvalidArgument, NotPositiveDefinite, RankDeficient, Singular};
    match outcome {
        Err(error)
            if matches!(
                error.kind(),
                InvalidArgument | NotPositiveDefinite | RankDeficient | Singular
            ) =>
        {
            Ok(Some(error.kind()))
        }
        other => other.map(|()| None),
    }
}

fn determinants<T: Scalar>(
    plain: Vec<T>,
    logs: Vec<LogDeterminant<T>>,
) -> Vec<(Complex64, Complex64, f64)> {
    let both = plain.into_iter().zip(logs);
    both.map(|(plain, log)| (plain.to_c64(), log.sign.to_c64(), log.log_abs))
        .collect()
}

/// Factors the first of `operands`. Each of the others has one of the `uses`, but the refined solve takes B and X.
pub fn run<T: Scalar>(
    stream: &mut Stream,
    routine: Routine,
    operands: &[Resident],
    uses: &[Use],
) -> Result<Facts> {
    let (a, mut facts) = (operands[0].matrix_mut::<T>()?, Facts::default());
    let others = operands[1..]
        .iter()
        .map(Resident::matrix_mut::<T>)
        .collect::<Result<Vec<_>>>()?;
    let uses = uses.iter().copied().zip(others.iter().copied());
    match routine {
        Routine::Cholesky(triangle) => {
            let factor = stream.cholesky(a, triangle)?;
            for (purpose, b) in uses {
                match purpose {
                    Use::Inverse => factor.inverse(stream, b),
                    _ => factor.solve(stream, b),
                }?;
            }
            (facts.status, facts.complaint) =
                (factor.status(stream)?, complaint(factor.check(stream))?);
            if !others.is_empty() {
                facts.determinants =
                    determinants(factor.determinant(stream)?, factor.log_determinant(stream)?);
            }
        }
        Routine::Lu => {
            let factors = stream.lu(a)?;
            for (purpose, b) in uses {
                match purpose {
                    Use::Inverse => factors.inverse(stream, b),
                    Use::Solve(Op::T) => factors.solve_transposed(stream, b),
                    Use::Solve(Op::C) => factors.solve_adjoint(stream, b),
                    _ => factors.solve(stream, b),
                }?;
            }
            (facts.status, facts.complaint) =
                (factors.status(stream)?, complaint(factors.check(stream))?);
            facts.pivots = factors.pivots().download(stream)?;
            if !others.is_empty() {
                facts.determinants = determinants(
                    factors.determinant(stream)?,
                    factors.log_determinant(stream)?,
                );
            }
        }
        Routine::Qr => {
            let factors = stream.qr(a)?;
            for (purpose, b) in uses {
                match purpose {
                    Use::FormQ => factors.form_q(stream, b),
                    Use::FormR => factors.form_r(stream, b),
                    Use::Apply(Op::N) => factors.q().apply(stream, b),
                    Use::Apply(Op::T) => factors.q().transpose().apply(stream, b),
                    Use::Apply(Op::C) => factors.q().adjoint().apply(stream, b),
                    Use::Apply(Op::R) => factors.q().conjugate().apply(stream, b),
                    Use::Solve(Op::T) => factors.solve_transposed(stream, b),
                    Use::Solve(Op::C) => factors.solve_adjoint(stream, b),
                    _ => factors.solve(stream, b),
                }?;
            }
            facts.tau = stream
                .download(factors.tau())?
                .into_iter()
                .map(T::to_c64)
                .collect();
            if !others.is_empty() && a.rows() >= a.cols() {
                facts.conditions = factors.condition(stream)?;
            }
        }
        Routine::LeastSquares => facts.complaint = complaint(stream.least_squares(a, others[0]))?,
        Routine::Refined => {
            let refinement = stream.solve_refined(a.as_ref(), others[0].as_ref(), others[1]);
            facts.complaint = complaint(refinement.map(|done| facts.fell_back = done.fell_back))?;
        }
    }
    Ok(facts)
}

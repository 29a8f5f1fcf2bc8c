//! Whether a trial's results are right.

use weftblas::{Complex64, ErrorKind, Triangle};

use super::device::{Facts, Routine, Use};
use super::specimen::Specimen;
use super::trial::{Side, Trial};
use crate::residual::{Householder, require};
use crate::sketch::{Sketch, greatest};
use crate::{Elements, Failure, Op, Operand, Residuals};

/// An estimate of the condition may be this many times too low.
const ESTIMATE_SLACK: f64 = 10.0;

type Verdict = Result<(), Failure>;

pub struct Outcome<'a> {
    pub trial: &'a Trial,
    pub a: &'a Operand,
    pub sides: &'a [Side],
    /// A, then the sides.
    pub after: &'a [Operand],
    pub facts: &'a Facts,
}

impl Outcome<'_> {
    pub fn verify(&self) -> Verdict {
        let Trial {
            routine,
            specimen,
            extents: [batch, m, n],
            ..
        } = *self.trial;
        let Facts {
            status,
            complaint,
            fell_back,
            ..
        } = self.facts;
        let has_bad_status = status.iter().any(Option::is_some);
        let lacks_rank = matches!(specimen, Specimen::Rank(_) | Specimen::ZeroColumn(_));
        let expected = match routine {
            Routine::Cholesky(_) => has_bad_status.then_some(ErrorKind::NotPositiveDefinite),
            Routine::Lu => has_bad_status.then_some(ErrorKind::Singular),
            Routine::Qr => None,
            Routine::LeastSquares if !specimen.is_finite() => Some(ErrorKind::InvalidArgument),
            Routine::Refined if !specimen.is_finite() => return Ok(()),
            Routine::LeastSquares => lacks_rank.then_some(ErrorKind::RankDeficient),
            Routine::Refined => lacks_rank.then_some(ErrorKind::Singular),
        };
        require!(
            *complaint == expected,
            "the error is {complaint:?}, not {expected:?}"
        );
        if matches!(routine, Routine::Cholesky(_) | Routine::Lu) {
            require!(
                status.len() == batch,
                "{} statuses for {batch} matrices",
                status.len()
            );
        } else if complaint.is_some() {
            return Ok(());
        }
        require!(
            !fell_back || specimen != Specimen::PLAIN || m * n == 0,
            "refinement did not converge"
        );
        (0..batch).try_for_each(|member| {
            self.verify_member(member).map_err(|failure| match batch {
                1 => failure,
                _ => Failure::Wrong(format!("member {member}: {failure}")),
            })
        })
    }

    fn verify_member(&self, member: usize) -> Verdict {
        let (trial, facts) = (self.trial, self.facts);
        let (specimen, [_, m, n]) = (trial.specimen_of(member), trial.extents);
        let (steps, factors) = (m.min(n), Elements::of(&self.after[0], member));
        let own = member * steps..(member + 1) * steps;
        let pivots = facts.pivots.get(own.clone()).unwrap_or_default();
        let q = Householder {
            factors: factors.clone(),
            tau: facts.tau.get(own).unwrap_or_default(),
        };
        let status = facts.status.get(member).copied().flatten();
        let judge = Residuals::new(trial.matrix(self.a, member), trial.dtype);
        match trial.routine {
            Routine::Cholesky(triangle) => {
                let expected = match specimen {
                    // LAPACK takes its root.
                    Specimen::Holding(f64::INFINITY, [i, j]) if i == j => return Ok(()),
                    Specimen::Holding(_, [i, j]) => Some(i.max(j)),
                    Specimen::ZeroColumn(j) => Some(j),
                    _ => None,
                };
                require!(
                    status == expected,
                    "the status is {status:?}, not {expected:?}"
                );
                if status.is_some() {
                    return Ok(());
                }
                judge.cholesky(&factors, triangle)?;
            }
            Routine::Lu => {
                require!(pivots.len() == steps, "too few pivots");
                for (j, &pivot) in pivots.iter().enumerate() {
                    require!(
                        (j..m).contains(&(pivot as usize)),
                        "column {j} has the pivot {pivot}"
                    );
                }
                if specimen.is_finite() {
                    judge.lu(&factors, pivots)?;
                    let zero = (0..steps).find(|&j| factors.get(j, j) == Complex64::ZERO);
                    let expected = if let Specimen::ZeroColumn(j) = specimen {
                        Some(j)
                    } else {
                        zero
                    };
                    require!(
                        status == expected && status == zero,
                        "the status is {status:?}, not {expected:?}"
                    );
                }
            }
            Routine::Qr if specimen.is_finite() => {
                require!(q.tau.len() == steps, "too few reflectors");
                judge.qr(&q)?;
                if let (Some(&estimate), 2..) = (facts.conditions.get(member), steps) {
                    self.verify_condition(&judge, specimen, estimate)?;
                }
            }
            Routine::Qr | Routine::LeastSquares | Routine::Refined => {}
        }
        if !specimen.is_finite() {
            let is_lost = (0..m * n).all(|at| factors.get(at % m, at / m).is_finite());
            require!(!is_lost, "the factors are finite, though the matrix is not");
            return Ok(());
        }
        if let Some(&determinant) = facts.determinants.get(member) {
            self.verify_determinant(&judge, &factors, pivots, determinant)?;
        }
        let is_regular =
            status.is_none() && !matches!(specimen, Specimen::Rank(_) | Specimen::ZeroColumn(_));
        for (place, &purpose) in trial.uses.iter().enumerate() {
            if is_regular || !matches!(purpose, Use::Solve(_) | Use::Inverse) {
                let sets = member
                    ..member
                        + if matches!(purpose, Use::Solve(_) | Use::Apply(_)) {
                            trial.sets
                        } else {
                            1
                        };
                (sets
                    .into_iter()
                    .try_for_each(|set| self.verify_use(&judge, &q, place, set)))
                .map_err(|failure| Failure::Wrong(format!("{purpose:?}: {failure}")))?;
            }
        }
        Ok(())
    }

    fn verify_use(&self, judge: &Residuals, q: &Householder, place: usize, set: usize) -> Verdict {
        let (trial, side, [_, m, n]) = (self.trial, &self.sides[place], self.trial.extents);
        let output = place
            + if trial.routine == Routine::Refined {
                2
            } else {
                1
            };
        let (given, result) = (
            Elements::of(&side.operand, set),
            Elements::of(&self.after[output], set),
        );
        let is_product = |op, left: Sketch| {
            let (lengths, found) = (given.lengths(), left.times(&result));
            judge.compare("Q·C", [&found, &q.after(left, op).times(&given)], |j| {
                lengths[j]
            })
        };
        match trial.uses[place] {
            Use::Inverse => judge.inverse(&result, trial.routine == Routine::Lu),
            Use::Apply(op) => is_product(op, Sketch::new(m)),
            Use::FormQ => judge.compare(
                "Q",
                [&Sketch::of(&result), &q.after(Sketch::new(m), Op::N)],
                |_| 1.0,
            ),
            Use::FormR => {
                let r = q.factors.triangle(Triangle::Upper);
                let mut places = (0..result.rows).flat_map(|i| (0..n).map(move |j| [i, j]));
                let wrong = places.find(|&[i, j]| result.get(i, j) != r.get(i, j));
                require!(
                    wrong.is_none(),
                    "R is wrong at {:?}",
                    wrong.unwrap_or_default()
                );
                Ok(())
            }
            Use::Solve(op) => {
                let [rows, cols] = if op.transposes() { [n, m] } else { [m, n] };
                let (x, b) = (
                    result.corner(cols, result.cols),
                    given.corner(rows, given.cols),
                );
                if trial.routine == Routine::Qr && rows > cols {
                    let mut below = Sketch::new(m);
                    below.0[..n].fill(Default::default());
                    is_product(Op::C, below)?;
                }
                let judge = judge.with(op);
                let Some(exact) = &side.exact else {
                    return judge.least_squares(&x, &b);
                };
                judge.solution(&x, &b)?;
                let condition = trial.specimen_of(set).condition();
                condition.map_or(Ok(()), |condition| {
                    judge.forward(&x, &Elements::of(exact, set), condition)
                })
            }
        }
    }

    /// Rounding moves the least singular value by as much as it moves the matrix.
    fn verify_condition(&self, judge: &Residuals, specimen: Specimen, estimate: f64) -> Verdict {
        let least = match (specimen, specimen.condition()) {
            (Specimen::Rank(_) | Specimen::ZeroColumn(_), _) => 0.0,
            (_, Some(condition)) => condition.recip(),
            (_, None) => return Ok(()),
        };
        let found = estimate.recip();
        let miss = (found - found.clamp(least, least * ESTIMATE_SLACK)).abs();
        judge.judge(&format!("a condition of {estimate:.2e}"), miss, 1.0)
    }

    /// Against the diagonal of the factors, which are right.
    fn verify_determinant(
        &self,
        judge: &Residuals,
        factors: &Elements,
        pivots: &[u32],
        (plain, sign, log): (Complex64, Complex64, f64),
    ) -> Verdict {
        let diagonal = Vec::from_iter((0..factors.rows).map(|j| factors.get(j, j)));
        if diagonal.contains(&Complex64::ZERO) {
            let is_zero =
                (plain, sign, log) == (Complex64::ZERO, Complex64::ZERO, f64::NEG_INFINITY);
            require!(
                is_zero,
                "a singular matrix has the determinant {plain}, or {sign}·exp({log})"
            );
            return Ok(());
        }
        let power = if self.trial.routine == Routine::Lu {
            1.0
        } else {
            2.0
        };
        let swaps = (0..).zip(pivots).filter(|&(j, &pivot)| pivot != j).count();
        let right_sign =
            diagonal.iter().map(|x| x / x.norm()).product::<Complex64>() * [1.0, -1.0][swaps % 2];
        let right_log = power * diagonal.iter().map(|x| x.norm().ln()).sum::<f64>();
        // A logarithm's rounding is an absolute error, and so the determinant's relative one.
        let size = 1.0 + power * greatest(diagonal.iter().map(|x| x.norm().ln().abs()));
        judge.judge("the determinant's sign", (sign - right_sign).norm(), 1.0)?;
        judge.judge("the determinant's logarithm", (log - right_log).abs(), size)?;
        let format = self.trial.dtype.format();
        if right_log > format.greatest.ln() + 1.0 {
            require!(
                plain.is_infinite(),
                "the determinant is {plain}, not infinite"
            );
        } else if right_log < format.least_normal.ln() {
            require!(
                plain.norm() <= 2.0 * format.least_normal,
                "the determinant is {plain}, not 0"
            );
        } else if right_log < format.greatest.ln() - 1.0 {
            judge.judge(
                "the determinant",
                (plain / right_log.exp() - right_sign).norm(),
                size,
            )?;
        }
        Ok(())
    }
}

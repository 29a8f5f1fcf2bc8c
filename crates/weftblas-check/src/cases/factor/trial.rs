//! One factorisation with its uses: making the operands, running it twice and guarding its memory.

use std::fmt;

use fastrand::Rng;
use weftblas::{Complex64, DType, Stream};

use super::device::{self, Facts, Routine, Use};
use super::specimen::Specimen;
use super::verdict::Outcome;
use crate::case::remarked;
use crate::cases::POISON;
use crate::residual::require;
use crate::sketch::is_in;
use crate::{
    Elements, Failure, Index, Inputs, Layout, Op, Operand, Resident, Spacing, random_value, round,
    with_scalar,
};

#[derive(Clone)]
pub struct Trial {
    pub routine: Routine,
    pub dtype: DType,
    pub extents: Index,
    /// How A is stored, and how the other operands are.
    pub storage: [(Op, Spacing); 2],
    /// What one member of the batch is. The others are plain.
    pub specimen: Specimen,
    pub special_member: usize,
    pub uses: Vec<Use>,
    /// Of each right-hand side.
    pub columns: usize,
    /// A single matrix may serve this many sets of right-hand sides.
    pub sets: usize,
    /// The most columns of Q that are formed beyond the thin factor's.
    pub spare_columns: usize,
    pub seed: u64,
}

/// An operand beside A, and the solution that it was made from.
pub struct Side {
    pub operand: Operand,
    pub exact: Option<Operand>,
}

impl Trial {
    /// About how many multiply-adds it takes.
    pub fn work(&self) -> usize {
        let [batch, m, n] = self.extents;
        let squares = self
            .uses
            .iter()
            .filter(|purpose| matches!(purpose, Use::Inverse | Use::FormQ));
        batch
            * m
            * n
            * (m.min(n) * (1 + squares.count()) + self.uses.len() * self.sets * self.columns)
    }

    pub fn specimen_of(&self, member: usize) -> Specimen {
        match member == self.special_member || self.extents[0] == 1 {
            true => self.specimen,
            false => Specimen::PLAIN,
        }
    }

    /// One member of A, in full.
    pub fn matrix<'a>(&self, a: &'a Operand, member: usize) -> Elements<'a> {
        match self.routine {
            Routine::Cholesky(triangle) => Elements::of(a, member).hermitian(triangle),
            _ => Elements::of(a, member),
        }
    }

    fn draw_a(&self, rng: &mut Rng) -> Operand {
        let [batch, m, n] = self.extents;
        let hermitian = matches!(self.routine, Routine::Cholesky(_));
        let draw = |member| {
            self.specimen_of(member)
                .draw(self.dtype, [m, n], hermitian, rng)
        };
        let members = Vec::from_iter((0..batch).map(draw));
        // NaN shows a read, but could hide an update, which a number shows.
        let unread = if rng.bool() {
            POISON
        } else {
            Complex64::new(3.0, -2.0)
        };
        let (op, spacing) = self.storage[0];
        Operand::output(
            self.dtype,
            Layout::new(self.extents, op, spacing, rng),
            |[member, i, j]| {
                let value = members[member][j * m + i];
                match self.routine {
                    Routine::Cholesky(_) if i == j => Complex64::new(value.re, unread.im),
                    Routine::Cholesky(triangle) if !is_in(triangle, i, j) => unread,
                    _ => value,
                }
            },
        )
    }

    fn filled(
        &self,
        extents: Index,
        rng: &mut Rng,
        mut element: impl FnMut(Index, &mut Rng) -> Complex64,
    ) -> Operand {
        let (op, spacing) = self.storage[1];
        Operand::output(
            self.dtype,
            Layout::new(extents, op, spacing, rng),
            |index| element(index, rng),
        )
    }

    fn draw_side(&self, purpose: Use, a: &Operand, rng: &mut Rng) -> Side {
        let [batch, m, n] = self.extents;
        let (sets, steps) = (batch * self.sets, m.min(n));
        let random = |_, rng: &mut Rng| random_value(Inputs::Random, rng);
        // All of Q, where that is cheap.
        let some = [
            steps,
            steps,
            rng.usize(..=steps),
            m.min(steps + self.spare_columns),
        ][rng.usize(..4)];
        let operand = match purpose {
            Use::Solve(op) => return self.draw_system(op, a, rng),
            Use::Apply(_) => self.filled([sets, m, self.columns], rng, random),
            Use::Inverse => self.filled(self.extents, rng, |_, _| POISON),
            Use::FormQ => self.filled([batch, m, some], rng, |_, _| POISON),
            Use::FormR => self.filled([batch, some, n], rng, |_, _| POISON),
        };
        Side {
            operand,
            exact: None,
        }
    }

    /// Right-hand sides for op(A). Those of a tall system are out of its range, if they are even in number.
    fn draw_system(&self, op: Op, a: &Operand, rng: &mut Rng) -> Side {
        let [batch, m, n] = self.extents;
        let [rows, cols] = if op.transposes() { [n, m] } else { [m, n] };
        let (sets, columns) = (batch * self.sets, self.columns);
        let systems = Vec::from_iter((0..sets).map(|set| self.matrix(a, set).with(op)));
        let scale = |set| self.specimen_of(set).scale(self.dtype);
        let product = |left: &Elements, right: &Operand, [set, i, j]: Index| {
            (0..left.cols)
                .map(|k| left.get(i, k) * right.get([set, k, j]))
                .sum::<Complex64>()
        };
        let random = |rng: &mut Rng| round(self.dtype, random_value(Inputs::Random, rng));
        let wide = |rows| Layout::packed([sets, rows, columns], Op::N);
        let mut exact = Operand::input(DType::C64, wide(rows.min(cols)), |_| random(rng));
        if rows < cols {
            // The shortest solution is in the range of the adjoint.
            let adjoints = Vec::from_iter(
                (0..sets).map(|set| systems[set].adjoint().scaled(scale(set).recip())),
            );
            exact = Operand::input(DType::C64, wide(cols), |index| {
                product(&adjoints[index[0]], &exact, index)
            });
        }
        let is_consistent = rows <= cols || columns % 2 == 1;
        let operand = self.filled(
            [sets, m.max(n), columns],
            rng,
            |index @ [set, i, _], rng| match i < rows {
                true if is_consistent => product(&systems[set], &exact, index),
                true => random(rng) * scale(set),
                false => POISON,
            },
        );
        Side {
            operand,
            exact: is_consistent.then_some(exact),
        }
    }

    pub fn run(&self, stream: &mut Stream) -> Result<(), Failure> {
        let rng = &mut Rng::with_seed(self.seed);
        let a = self.draw_a(rng);
        let sides = Vec::from_iter(
            self.uses
                .iter()
                .map(|&purpose| self.draw_side(purpose, &a, rng)),
        );
        let mut before = vec![a];
        before.extend(sides.iter().map(|side| side.operand.clone()));
        if self.routine == Routine::Refined {
            before.push(self.filled(before[1].layout.extents, rng, |_, _| POISON));
        }

        let (after, facts) = self.once(stream, &before)?;
        for (place, (old, new)) in before.iter().zip(&after).enumerate() {
            old.verify_untouched((*new.array).clone(), |[_, i, j]| match self.routine {
                Routine::Cholesky(triangle) if place == 0 => is_in(triangle, i, j),
                Routine::LeastSquares if place == 1 => facts.complaint.is_none(),
                Routine::Refined => place == 2,
                _ => true,
            })?;
        }
        let outcome = Outcome {
            trial: self,
            a: &before[0],
            sides: &sides,
            after: &after,
            facts: &facts,
        };
        outcome.verify()?;

        let (again, same_facts) = self.once(stream, &before)?;
        let differs = after
            .iter()
            .zip(&again)
            .position(|(first, second)| first.bytes() != second.bytes());
        require!(
            differs.is_none(),
            "a second run gave other bits in operand {}",
            differs.unwrap_or_default()
        );
        // As text, NaN equals itself.
        require!(
            format!("{facts:?}") == format!("{same_facts:?}"),
            "a second run gave {same_facts:?}, not {facts:?}"
        );
        Ok(())
    }

    fn once(
        &self,
        stream: &mut Stream,
        operands: &[Operand],
    ) -> weftblas::Result<(Vec<Operand>, Facts)> {
        let resident = operands
            .iter()
            .map(|operand| operand.upload(stream))
            .collect::<Result<Vec<_>, _>>()?;
        let facts = with_scalar!(self.dtype, T => device::run::<T>(stream, self.routine, &resident, &self.uses))?;
        let download = |own: &Resident| {
            let (array, layout) = (own.download(stream)?.into(), own.layout);
            Ok(Operand { array, layout })
        };
        Ok((
            resident
                .iter()
                .map(download)
                .collect::<weftblas::Result<_>>()?,
            facts,
        ))
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([batch, m, n], [(op, spacing), (other_op, other_spacing)]) =
            (self.extents, self.storage);
        let triangle = match self.routine {
            Routine::Cholesky(triangle) => format!("{triangle:?} "),
            _ => String::new(),
        };
        let uses = Vec::from_iter(self.uses.iter().map(|purpose| format!("{purpose:?}"))).join(",");
        let remarks = [
            (batch != 1, format!("batch={batch}")),
            (self.specimen != Specimen::PLAIN, self.specimen.to_string()),
            (
                self.specimen != Specimen::PLAIN && batch > 1,
                format!("member={}", self.special_member),
            ),
            (
                !uses.is_empty(),
                format!(
                    "{uses} {other_op:?} {other_spacing} columns={}",
                    self.columns
                ),
            ),
            (self.sets > 1, format!("sets={}", self.sets)),
        ];
        f.write_str(&remarked(
            format!("{triangle}{op:?} {spacing} {m}x{n}"),
            remarks,
        ))
    }
}

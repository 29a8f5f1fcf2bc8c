//! Eigenvalues and the SVD, and what is solved with the latter.

use fastrand::Rng;
use weftblas::{Complex64, DType, ErrorKind, Scalar, Stream, Triangle};

use super::specimen::Specimen;
use super::storage;
use crate::cases::POISON;
use crate::cases::cramped::{confine, little_workspace};
use crate::residual::require;
use crate::sketch::{Sketch, greatest, is_in};
use crate::{
    Case, Elements, Failure, Group, Index, Inputs, Layout, Op, Operand, Resident, Residuals, Scope,
    Spacing, random_value, with_scalar,
};

/// Of the right-hand sides.
const COLUMNS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Routine {
    Eigh(Triangle),
    /// Whether U and Vᴴ are square.
    Svd([bool; 2]),
    /// The pseudo-inverse, and least squares.
    Solve,
}

struct Trial {
    routine: Routine,
    dtype: DType,
    extents: Index,
    storage: [(Op, Spacing); 2],
    /// The batch's last member. The others are plain.
    specimen: Specimen,
    seed: u64,
}

pub fn groups(scope: &Scope) -> Vec<Group> {
    let mut groups = Vec::new();
    let suits = |dtype: &DType| !dtype.is_half() && scope.includes_tuned();
    for dtype in scope.dtypes().filter(suits) {
        for name in ["syevd", "gesdd", "gelsd"] {
            let rng = &mut scope.rng(&format!("{name} {dtype}"));
            let problems = problems(scope, name, dtype, rng);
            groups.push(group(scope, name, dtype, problems, rng));
            if !scope.quick {
                let passes = [[7, 70, 70], [9, 30, 30]].map(|shape| (shape, Specimen::PLAIN));
                groups.push(confine(
                    group(scope, name, dtype, passes.into(), rng),
                    little_workspace,
                ));
            }
        }
    }
    groups
}

/// Sizes on both sides of Jacobi's limits, of a panel and of each level of blocks; then hard matrices.
fn problems(scope: &Scope, name: &str, dtype: DType, rng: &mut Rng) -> Vec<(Index, Specimen)> {
    use Specimen::{Clustered, Conditioned, Graded, Holding, Huge, Ones, Rank, Tiny, Wilkinson};
    let shape = |batch: usize, n: usize, rng: &mut Rng| {
        let long = n + [0, 0, 1, n / 2, 4 * n][rng.usize(..5)] * usize::from(name != "syevd");
        if rng.bool() {
            [batch, long, n]
        } else {
            [batch, n, long]
        }
    };
    let mut shapes = vec![[1, 0, 0], [0, 3, 3], [2, 1, 1], [300, 2, 2], [40, 3, 3]];
    if name != "syevd" {
        shapes.extend([
            [2, 0, 3],
            [2, 40, 0],
            [2, 1, 9],
            [2, 70, 1],
            [1, 2, 300],
            [3, 32, 5],
        ]);
    }
    let edges = [8, 16, 32, 64, 128, 256, 512, 1024];
    for edge in &edges[..if scope.quick || name == "gelsd" { 5 } else { 8 }] {
        let mut near = [edge - 1, *edge, edge + 1, edge + rng.usize(2..edge / 2)];
        rng.shuffle(&mut near);
        for n in near
            .into_iter()
            .take(if scope.quick || *edge > 300 { 1 } else { 4 })
        {
            let batch = if n < 200 { rng.usize(1..4) } else { 1 };
            shapes.push(if n < 200 {
                shape(batch, n, rng)
            } else {
                [batch, n, n]
            });
        }
    }
    let mut problems = Vec::from_iter(shapes.into_iter().map(|shape| (shape, Specimen::PLAIN)));

    let roundoff = dtype.format().roundoff();
    for orders in &[9..17, 33..37, 25..33, 90..250][..if scope.quick { 2 } else { 4 }] {
        let n = rng.usize(orders.clone());
        let (j, below) = (rng.usize(1..n), [rng.usize(n / 2..n), rng.usize(..n / 2)]);
        let mut all = vec![
            Huge,
            Tiny,
            Rank(0),
            Rank(j),
            Rank(n - 1),
            Holding(f64::NAN, below),
        ];
        if name != "gelsd" {
            all.extend([
                Ones,
                Specimen::ZeroDiagonal,
                Specimen::ZeroColumn(j),
                Holding(f64::INFINITY, [j, j]),
            ]);
            all.extend([1.0, roundoff.recip(), roundoff.powi(-2)].map(Conditioned));
            all.extend([0.0, 4.0 * roundoff, roundoff.sqrt()].map(Clustered));
            all.extend([roundoff.powi(4), roundoff.recip()].map(Graded));
            all.extend([
                Wilkinson(n | 1, 0.0),
                Wilkinson(21, roundoff.sqrt()),
                Wilkinson(5, 8.0 * roundoff),
            ]);
        }
        problems.extend(
            all.into_iter()
                .map(|specimen| (shape(rng.usize(1..3), n, rng), specimen)),
        );
    }
    problems
}

fn group(
    scope: &Scope,
    name: &str,
    dtype: DType,
    problems: Vec<(Index, Specimen)>,
    rng: &mut Rng,
) -> Group {
    // Each way to store a matrix costs programs, so a quick check keeps to one.
    let only_storage = scope.quick.then(|| storage(rng));
    let effort = if scope.quick { 50 } else { 2 };
    let affords =
        |&([batch, m, n], _): &(Index, _)| scope.affords(batch * m * n * m.max(n) * effort);
    let case = |(extents @ [batch, m, n], specimen): (Index, Specimen)| {
        let trial = Trial {
            routine: match name {
                "syevd" => Routine::Eigh([Triangle::Lower, Triangle::Upper][rng.usize(..2)]),
                "gesdd" => Routine::Svd([rng.bool(), rng.bool()]),
                _ => Routine::Solve,
            },
            dtype,
            extents,
            storage: [(); 2].map(|()| only_storage.unwrap_or_else(|| storage(rng))),
            specimen,
            seed: rng.u64(..),
        };
        let (routine, (op, spacing)) = (trial.routine, trial.storage[0]);
        let details = format!("{routine:?} {op:?} {spacing} {m}x{n} batch={batch} {specimen}");
        Case::new(name, None, dtype, details, move |stream| trial.run(stream))
    };
    problems.into_iter().filter(affords).map(case).collect()
}

impl Trial {
    fn specimen_of(&self, member: usize) -> Specimen {
        if member + 1 == self.extents[0] {
            self.specimen
        } else {
            Specimen::PLAIN
        }
    }

    /// A, the values twice over, and two more matrices.
    fn operands(&self, rng: &mut Rng) -> [Operand; 5] {
        let ([batch, m, n], dtype) = (self.extents, self.dtype);
        let (k, is_hermitian) = (m.min(n), matches!(self.routine, Routine::Eigh(_)));
        let draw = |member: usize| {
            self.specimen_of(member)
                .draw(dtype, [m, n], is_hermitian, rng)
        };
        let members: Vec<_> = (0..batch).map(draw).collect();
        let (op, spacing) = self.storage[0];
        let op = Op::new(
            op.transposes(),
            self.routine != Routine::Solve && dtype.is_complex() && rng.bool(),
        );
        let a = Operand::input(
            dtype,
            Layout::new(self.extents, op, spacing, rng),
            |[member, i, j]| {
                let value = members[member][j * m + i];
                match self.routine {
                    Routine::Eigh(_) if i == j => Complex64::new(value.re, f64::NAN),
                    Routine::Eigh(triangle) if !is_in(triangle, i, j) => POISON,
                    _ => value,
                }
            },
        );
        let [first, second] = match self.routine {
            Routine::Eigh(_) => [[n, n], [0, 0]],
            Routine::Svd([u, vh]) => [[m, if u { m } else { k }], [if vh { n } else { k }, n]],
            Routine::Solve => [[n, m], [m.max(n), COLUMNS]],
        };
        let mut output = |dtype, [rows, cols]: [usize; 2], given: usize| {
            let (op, spacing) = self.storage[1];
            Operand::output(
                dtype,
                Layout::new([batch, rows, cols], op, spacing, rng),
                |[member, i, _]| match i < given {
                    true => {
                        random_value(Inputs::Random, rng) * self.specimen_of(member).scale(dtype)
                    }
                    false => POISON,
                },
            )
        };
        let [values, again] = [(); 2].map(|()| output(dtype.real(), [k, 1], 0));
        let given = if self.routine == Routine::Solve { m } else { 0 };
        [
            a,
            values,
            again,
            output(dtype, first, 0),
            output(dtype, second, given),
        ]
    }

    /// Gives the ranks that each solver found.
    fn call<T: Scalar>(
        &self,
        stream: &mut Stream,
        operands: &[Resident],
    ) -> weftblas::Result<[Vec<usize>; 2]> {
        let (a, values, again) = (
            operands[0].matrix::<T>()?,
            operands[1].vector_mut()?,
            operands[2].vector_mut()?,
        );
        let (first, second) = (operands[3].matrix_mut()?, operands[4].matrix_mut()?);
        match self.routine {
            Routine::Eigh(triangle) => {
                stream.eigh(a, triangle, values, first)?;
                stream.eigvalsh(a, triangle, again)?;
            }
            Routine::Svd(_) => {
                stream.svd(a, values, first, second)?;
                stream.svdvals(a, again)?;
            }
            Routine::Solve => {
                let cutoff = [self.dtype.format().roundoff().sqrt()];
                stream.svdvals(a, again)?;
                let ranks = stream.pseudo_inverse(a, &cutoff, first)?;
                return Ok([
                    ranks,
                    stream.least_squares_any_rank(
                        operands[0].matrix_mut()?,
                        &cutoff,
                        second,
                        values,
                    )?,
                ]);
            }
        }
        Ok(Default::default())
    }

    fn run(&self, stream: &mut Stream) -> Result<(), Failure> {
        let before = self.operands(&mut Rng::with_seed(self.seed));
        let mut once = || {
            let resident = before.iter().map(|operand| operand.upload(stream));
            let resident = resident.collect::<weftblas::Result<Vec<_>>>()?;
            let ranks = with_scalar!(self.dtype, T => self.call::<T>(stream, &resident))?;
            let after = resident.iter().map(|own| {
                let (array, layout) = (own.download(stream)?.into(), own.layout);
                Ok(Operand { array, layout })
            });
            Ok((after.collect::<weftblas::Result<Vec<_>>>()?, ranks))
        };
        let outcome: weftblas::Result<_> = once();
        if !self.specimen.is_finite() {
            let kind = outcome.err().map(|error| error.kind());
            require!(
                kind == Some(ErrorKind::InvalidArgument),
                "the error is {kind:?}"
            );
            return Ok(());
        }
        let ((after, ranks), (repeated, _)) = (outcome?, once()?);
        for (place, (old, new)) in before.iter().zip(&after).enumerate() {
            old.verify_untouched((*new.array).clone(), |_| {
                place > 0 || self.routine == Routine::Solve
            })?;
            require!(
                new.bytes() == repeated[place].bytes(),
                "a second run gave other bits in operand {place}"
            );
        }
        (0..self.extents[0]).try_for_each(|member| {
            let verdict = self.verify(member, &before, &after, &ranks);
            verdict.map_err(|failure| Failure::Wrong(format!("member {member}: {failure}")))
        })
    }

    fn verify(
        &self,
        member: usize,
        before: &[Operand],
        after: &[Operand],
        ranks: &[Vec<usize>; 2],
    ) -> Result<(), Failure> {
        let [_, m, n] = self.extents;
        let [values, again] = [1, 2].map(|place| {
            Vec::from_iter((0..m.min(n)).map(|i| after[place].get([member, i, 0]).re))
        });
        let [first, second] = [3, 4].map(|place| Elements::of(&after[place], member));
        let a = match (self.routine, Elements::of(&before[0], member)) {
            (Routine::Eigh(triangle), a) => a.hermitian(triangle),
            (_, a) => a,
        };
        let judge = Residuals::new(a.clone(), self.dtype);
        let apart = greatest(
            values
                .iter()
                .zip(&again)
                .map(|(first, second)| (first - second).abs()),
        );
        judge.judge("the values with and without vectors", apart, a.norm())?;
        match self.routine {
            Routine::Eigh(_) => judge.eigenpairs(&values, &first),
            Routine::Svd(_) => judge.svd(&values, &first, &second),
            Routine::Solve => {
                let rank = if let Specimen::Rank(rank) = self.specimen_of(member) {
                    rank
                } else {
                    m.min(n)
                };
                let found = ranks.each_ref().map(|ranks| ranks[member]);
                require!(found == [rank; 2], "the ranks are {found:?}, not {rank}");
                let condition = if rank == 0 {
                    1.0
                } else {
                    values[0] / values[rank - 1]
                };
                judge.pseudo_inverse(&first, condition)?;
                let b = Elements::of(&before[4], member).corner(m, COLUMNS);
                let sides = [
                    &Sketch::of(&second.corner(n, COLUMNS)),
                    &Sketch::of(&first).times(&b),
                ];
                judge.compare("X - A⁺·B", sides, |_| {
                    condition * first.norm() * b.norm()
                })
            }
        }
    }
}

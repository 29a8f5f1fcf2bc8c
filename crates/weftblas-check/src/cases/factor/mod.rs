//! Cholesky, LU and QR, and what is made of them.
//!
//! Each kernel is forced on matrices around the sizes of its blocks. The device's own choices also
//! solve, invert and apply Q.

mod device;
mod specimen;
pub mod spectrum;
mod trial;
mod verdict;

use fastrand::Rng;
use weftblas::internals::{Force, Key, family};
use weftblas::{DType, Triangle};

use super::cramped::{confine, little_workspace};
use crate::Spacing::{Aligned, Packed, Padded, Scattered, Unaligned};
use crate::{Case, Group, Index, Op, Scope, Spacing};
use device::{Routine, Use};
use specimen::Specimen;
use trial::Trial;

/// Widths of leaves and of outer blocks.
const WIDTHS: [usize; 8] = [8, 16, 32, 64, 128, 256, 512, 1024];
/// Rows of one work-group, and of several.
const HEIGHTS: [usize; 8] = [64, 128, 256, 512, 1024, 2048, 4096, 16_384];
/// In one group of a quick check on a simulator.
const BRIEF_TRIALS: usize = 3;
/// Rows, columns and members of calls that a device may prefer different configurations for.
const KEYS: [Index; 5] = [
    [8192, 8192, 1],
    [262_144, 128, 1],
    [512, 512, 64],
    [32, 32, 10_000],
    [8, 8, 10_000],
];

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Cholesky,
    Lu,
    Qr,
    LeastSquares,
    Refined,
}

impl Subject {
    const ALL: [Self; 5] = [
        Self::Cholesky,
        Self::Lu,
        Self::Qr,
        Self::LeastSquares,
        Self::Refined,
    ];

    fn name(self) -> &'static str {
        ["potrf", "getrf", "geqrf", "gels", "gesv-refined"][self as usize]
    }

    fn family(self) -> Option<&'static str> {
        ["cholesky", "lu", "qr"].get(self as usize).copied()
    }

    fn is_square(self) -> bool {
        matches!(self, Self::Cholesky | Self::Refined)
    }
}

pub fn groups(scope: &Scope) -> Vec<Group> {
    let mut groups = Vec::new();
    for subject in Subject::ALL {
        let suits =
            |dtype: &DType| !dtype.is_half() && (dtype.is_double() || subject != Subject::Refined);
        for dtype in scope.dtypes().filter(suits) {
            groups.extend(forced(scope, subject, dtype));
            if scope.includes_tuned() {
                let rng = scope.rng(&format!("{} {dtype}", subject.name()));
                let mut draw = Draw::new(scope, subject, dtype, true, rng);
                let group = |trials: Vec<Trial>| {
                    trials
                        .into_iter()
                        .map(|trial| case(subject, None, trial))
                        .collect()
                };
                groups.push(group(draw.trials()));
                if !scope.quick {
                    groups.push(confine(group(draw.in_several_passes()), little_workspace));
                }
            }
        }
    }
    groups
}

fn case(subject: Subject, force: Option<Force>, trial: Trial) -> Case {
    Case::new(
        subject.name(),
        force,
        trial.dtype,
        trial.to_string(),
        move |stream| trial.run(stream),
    )
}

fn forced(scope: &Scope, subject: Subject, dtype: DType) -> Vec<Group> {
    let Some(family) = subject.family().and_then(family) else {
        return Vec::new();
    };
    let mut groups = Vec::new();
    let is_brief = scope.quick && scope.only.is_none() && scope.device.info().is_oclgrind();
    for &kernel in family.kernels() {
        // A simulator is there for races, which are alike in all types, and which a lone work-item cannot have.
        if is_brief && (dtype != DType::F32 || kernel.name.starts_with("cpu-")) {
            continue;
        }
        let rng = &mut scope.rng(&format!("{} {} {dtype}", subject.name(), kernel.name));
        let mut sizes = KEYS;
        rng.shuffle(&mut sizes);
        let (count, mut checked) = (
            scope
                .random
                .unwrap_or(if scope.quick { 1 } else { KEYS.len() }),
            Vec::new(),
        );
        for extents in sizes.iter().cycle().take(count) {
            let key = Key::new(family, dtype, rng.u8(..2), extents);
            let Some(config) = scope
                .config(kernel, &key, rng)
                .filter(|config| !checked.contains(config))
            else {
                continue;
            };
            checked.push(config);
            let mut trials = Draw::new(scope, subject, dtype, false, rng.fork()).trials();
            if is_brief {
                // The narrowest that take several steps, since wider ones spend their time in GEMM.
                trials.retain(|trial| trial.extents[1] > 8 && trial.extents[2] > 3);
                trials.sort_by_key(|trial| trial.extents[2]);
                trials.truncate(BRIEF_TRIALS);
            }
            let forced = |trial| {
                case(
                    subject,
                    Some(Force::Config(scope.vary_launch(config, &key, rng))),
                    trial,
                )
            };
            groups.push(trials.into_iter().map(forced).collect());
        }
    }
    groups
}

/// Draws the trials of one group.
struct Draw<'a> {
    scope: &'a Scope,
    subject: Subject,
    dtype: DType,
    uses_factors: bool,
    /// Each way to store A costs programs, so a quick check keeps to one.
    only_storage: Option<(Op, Spacing)>,
    rng: Rng,
}

fn storage(rng: &mut Rng) -> (Op, Spacing) {
    (
        Op::new(rng.bool(), false),
        [Packed, Aligned, Padded, Unaligned, Scattered][rng.usize(..5)],
    )
}

impl<'a> Draw<'a> {
    fn new(
        scope: &'a Scope,
        subject: Subject,
        dtype: DType,
        uses_factors: bool,
        mut rng: Rng,
    ) -> Self {
        let only_storage = scope.quick.then(|| storage(&mut rng));
        Self {
            scope,
            subject,
            dtype,
            uses_factors,
            only_storage,
            rng,
        }
    }

    fn trials(&mut self) -> Vec<Trial> {
        let shapes = self.shapes();
        let mut trials = Vec::from_iter(
            shapes
                .into_iter()
                .map(|shape| self.trial(shape, Specimen::PLAIN)),
        );
        let orders: &[usize] = match (self.scope.affords(1 << 24), self.scope.quick) {
            (false, _) => &[12],
            (true, true) => &[50],
            (true, false) => &[5, 50, 200],
        };
        for &order in orders {
            for pick in 0.. {
                let n = self.rng.usize(order / 2 + 1..order * 3 / 2);
                let extra =
                    [0, 0, n / 2, 1100].map(|extra| extra * usize::from(!self.subject.is_square()));
                let m = n + extra[self.rng.usize(..if order == 12 { 3 } else { 4 })];
                let is_wide = self.subject == Subject::LeastSquares && self.rng.bool();
                let [m, n] = if is_wide { [n, m] } else { [m, n] };
                let Some(&specimen) = self.specimens([m, n]).get(pick) else {
                    break;
                };
                let batch = self.rng.usize(1..4);
                trials.push(self.trial([batch, m, n], specimen));
            }
        }
        trials.retain(|trial| self.affords(trial));
        trials
    }

    /// Matrices and batches whose intermediate results do not fit in 128 KiB.
    fn in_several_passes(&mut self) -> Vec<Trial> {
        let shapes = [[12, 70, 70], [1, 230, 230], [1, 3000, 20], [5, 600, 20]];
        let shapes = &shapes[..if self.subject.is_square() { 2 } else { 4 }];
        let mut trials = Vec::from_iter(shapes.iter().map(|&shape| {
            let trial = self.trial(shape, Specimen::PLAIN);
            // That device's memory is 2 MiB, which no operand with its gaps may pass.
            Trial {
                storage: trial.storage.map(|(op, _)| (op, Unaligned)),
                columns: trial.columns.min(20),
                sets: 1,
                spare_columns: 4,
                ..trial
            }
        }));
        trials.retain(|trial| self.affords(trial));
        trials
    }

    /// A simulator spends far longer on a factorisation's many small steps than on one product.
    fn affords(&self, trial: &Trial) -> bool {
        self.scope
            .affords(trial.work() * if self.scope.quick { 5 } else { 1 })
    }

    /// Sizes on both sides of each of `edges`.
    fn around(&mut self, edges: &[usize]) -> Vec<usize> {
        let count = if self.scope.quick { 1 } else { 4 };
        let near = |&edge: &usize| {
            let mut sizes = [edge - 1, edge, edge + 1, edge + self.rng.usize(2..edge / 2)];
            self.rng.shuffle(&mut sizes);
            sizes.into_iter().take(if edge < 1000 { count } else { 1 })
        };
        edges.iter().flat_map(near).collect()
    }

    fn shapes(&mut self) -> Vec<Index> {
        let (quick, is_derived) = (self.scope.quick, self.subject.family().is_none());
        let widths = &WIDTHS[..WIDTHS.len() - if quick || is_derived { 2 } else { 0 }];
        let mut shapes = vec![
            [1, 0, 0],
            [0, 3, 3],
            [1, 1, 1],
            [3, 2, 2],
            [if quick { 70 } else { 70_000 }, 3, 3],
        ];
        for n in self.around(widths) {
            let batch = if n < 300 { self.rng.usize(1..4) } else { 1 };
            shapes.push([batch, n, n]);
        }
        // More members than a device has work-groups at once.
        shapes.extend([[40, 20], [9, 140]].map(|[batch, n]| [batch, n, n]));
        if self.subject.is_square() {
            return shapes;
        }
        shapes.extend([[2, 0, 3], [2, 3, 0], [1, 1, 9], [2, 70, 1]]);
        for m in self.around(&HEIGHTS) {
            // A simulator affords many rows only in a few columns.
            let most = if self.scope.affords(1 << 24) {
                150
            } else {
                3 + 1500 / m
            };
            shapes.push([
                self.rng.usize(1..3),
                m,
                self.rng.usize(2..most.min(m).min(3 + 300_000 / m)),
            ]);
        }
        for short in self.around(&widths[..5]) {
            let long = short + self.rng.usize(1..2 * short);
            shapes.push(if self.rng.u8(..3) == 0 {
                [1, long, short]
            } else {
                [2, short, long]
            });
        }
        shapes
    }

    /// Every kind of matrix that the subject has an answer to.
    fn specimens(&mut self, [m, n]: [usize; 2]) -> Vec<Specimen> {
        use Specimen::{Conditioned, Holding, Huge, Rank, Tiny, ZeroColumn, ZeroDiagonal};
        let (rng, steps, roundoff) = (&mut self.rng, m.min(n), self.dtype.format().roundoff());
        // Least squares refuses what is nearly singular, by a measure that grows with the size.
        let worst = if self.subject == Subject::LeastSquares {
            0.001
        } else {
            0.01
        } / roundoff;
        let (j, anywhere) = (rng.usize(..steps), [rng.usize(..m), rng.usize(..n)]);
        let mut all = vec![Conditioned(worst.sqrt()), Conditioned(worst), Huge, Tiny];
        all.extend([
            Holding(f64::NAN, anywhere),
            Holding(f64::NAN, [j, j]),
            Holding(f64::INFINITY, anywhere),
        ]);
        let zero_columns = [0, j, steps - 1].map(ZeroColumn);
        match self.subject {
            Subject::Cholesky => {
                all.extend(zero_columns.into_iter().chain([Holding(-1.0, [j, j])]))
            }
            Subject::Lu | Subject::Qr => {
                all.extend(
                    zero_columns
                        .into_iter()
                        .chain([ZeroDiagonal, Rank(j), Rank(0)]),
                )
            }
            Subject::LeastSquares => all.extend([Rank(j), Rank(steps - 1), Rank(0)]),
            Subject::Refined => all.extend([ZeroColumn(j), ZeroDiagonal, Conditioned(1e4)]),
        }
        all
    }

    fn trial(&mut self, extents @ [batch, m, n]: Index, specimen: Specimen) -> Trial {
        let rng = &mut self.rng;
        let triangle = [Triangle::Lower, Triangle::Upper][rng.usize(..2)];
        let turned = [Op::T, Op::C][rng.usize(..2)];
        let (routine, mut uses) = match self.subject {
            Subject::Cholesky => (
                Routine::Cholesky(triangle),
                vec![Use::Solve(Op::N), Use::Inverse],
            ),
            Subject::Lu if m == n => (
                Routine::Lu,
                vec![Use::Solve(Op::N), Use::Solve(turned), Use::Inverse],
            ),
            Subject::Lu => (Routine::Lu, Vec::new()),
            Subject::Qr => {
                let mut uses = vec![Use::FormQ, Use::FormR, Use::Apply(Op::ALL[rng.usize(..4)])];
                uses.extend(
                    [Op::N, turned]
                        .map(Use::Solve)
                        .into_iter()
                        .filter(|_| m >= n),
                );
                (Routine::Qr, uses)
            }
            Subject::LeastSquares => (Routine::LeastSquares, vec![Use::Solve(Op::N)]),
            Subject::Refined => (Routine::Refined, vec![Use::Solve(Op::N)]),
        };
        uses.retain(|_| self.uses_factors);
        let is_shared =
            batch == 1 && self.subject.family().is_some() && !uses.is_empty() && rng.u8(..3) == 0;
        let most_columns = (2_000_000 / (batch * m * n + 1))
            .clamp(3, if self.scope.affords(1 << 24) { 70 } else { 5 });
        Trial {
            routine,
            dtype: self.dtype,
            extents,
            storage: [(); 2].map(|()| self.only_storage.unwrap_or_else(|| storage(rng))),
            specimen,
            special_member: rng.usize(..batch.max(1)),
            uses,
            columns: [1, rng.usize(..most_columns), rng.usize(2..most_columns)][rng.usize(..3)],
            sets: if is_shared { 3 } else { 1 },
            spare_columns: m.min(n) + 70,
            seed: rng.u64(..),
        }
    }
}

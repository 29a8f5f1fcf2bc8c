//! What is built on GEMM: the structured routines, listed batches and convolution.
//!
//! Each main loop has code of its own for a triangular C, for a list and for patches, so each is
//! forced in those forms. Products and solves with a triangle only make plain calls of GEMM.

mod convolution;
mod layers;
mod listed;
mod structured;

use fastrand::Rng;
use weftblas::internals::{Force, Key, family};
use weftblas::{Complex64, DType, Stream};

use super::cramped::{confine, little_workspace};
use super::gemm::{LARGE, key};
use super::product::{Form, MAX_ROUNDED_DEPTH};
use crate::Spacing::{Aligned, Packed, Padded, Scattered, Unaligned};
use crate::{Case, Failure, Group, Inputs, Op, Scope, Spacing, random_value, round};

const SPACINGS: [Spacing; 5] = [Packed, Aligned, Padded, Unaligned, Scattered];

type Body = Box<dyn Fn(&mut Stream) -> Result<(), Failure>>;

/// A checked call that is not yet tied to a kernel.
struct Trial {
    /// Its multiply-adds.
    work: usize,
    details: String,
    body: Body,
}

/// A form of product that the main loops have code for.
struct Subject {
    name: &'static str,
    family: &'static str,
    /// The operations on A and B that it can make.
    ops: &'static [[Op; 2]],
    /// Calls that share a program, around a tile's rows, columns and depth.
    around_tile: fn(&Scope, Form, [usize; 3], &mut Rng) -> Vec<Trial>,
    /// Calls of every kind, for the device's own choice of kernels.
    assorted: fn(&Scope, DType, &mut Rng) -> Vec<Trial>,
}

pub fn groups(scope: &Scope) -> Vec<Group> {
    let mut groups = Vec::new();
    for subject in [structured::SUBJECT, listed::SUBJECT, convolution::SUBJECT] {
        groups.extend(subject.forced(scope));
        if scope.includes_tuned() {
            let rng = &mut scope.rng(subject.name);
            for dtype in types(scope, rng) {
                let trials = (subject.assorted)(scope, dtype, rng);
                groups.push(subject.group(scope, dtype, trials, || None));
            }
        }
    }
    if scope.includes_tuned() {
        let rng = &mut scope.rng("cramped");
        for dtype in types(scope, rng) {
            let trials = structured::in_several_passes(dtype, rng);
            let group = structured::SUBJECT.group(scope, dtype, trials, || None);
            groups.push(confine(group, little_workspace));
        }
    }
    for (kernel, dtype) in [
        ("mma", DType::F16),
        ("matrix-tiles", DType::F16),
        ("matrix-tiles", DType::F32),
    ] {
        groups.extend(convolution::with_channels_last(scope, kernel, dtype));
    }
    groups.extend(layers::groups(scope));
    groups
}

/// Every type, or for a quick check one half, one real and one complex type.
fn types(scope: &Scope, rng: &mut Rng) -> Vec<DType> {
    let mut types: Vec<_> = scope.dtypes().collect();
    if scope.quick {
        rng.shuffle(&mut types);
        let kind = |dtype: &DType| (dtype.is_complex(), dtype.is_half());
        types.sort_by_key(kind);
        types.dedup_by_key(|dtype| kind(dtype));
    }
    types
}

impl Subject {
    fn forced(&self, scope: &Scope) -> Vec<Group> {
        let family = family(self.family).expect("it is a family");
        let mut groups = Vec::new();
        let is_brief = scope.quick && scope.only.is_none() && scope.device.info().is_pocl();
        for &kernel in family.kernels() {
            // PoCL takes half a minute to compile each of these.
            if is_brief && (self.family, kernel.name) == ("conv", "tiles") {
                continue;
            }
            let rng = &mut scope.rng(&format!("{} {}", self.name, kernel.name));
            for dtype in types(scope, rng) {
                for form in self.forms(scope, dtype, rng) {
                    let key = Key::new(family, dtype, key(&form, LARGE).class, &LARGE);
                    let Some(config) = scope.config(kernel, &key, rng) else {
                        continue;
                    };
                    let trials = (self.around_tile)(scope, form, scope.tile(&config), rng);
                    let force = || Some(Force::Config(scope.vary_launch(config, &key, rng)));
                    groups.push(self.group(scope, dtype, trials, force));
                }
            }
        }
        groups
    }

    /// Two aligned forms and another, or a sample of them. Each costs a program.
    fn forms(&self, scope: &Scope, dtype: DType, rng: &mut Rng) -> Vec<Form> {
        let mut ops = self.ops.to_vec();
        rng.shuffle(&mut ops);
        let mut spacings = [Aligned, Aligned, SPACINGS[rng.usize(2..5)]];
        rng.shuffle(&mut spacings);
        let count = scope.random.unwrap_or(if scope.quick { 1 } else { 3 });
        let form = |index: usize| {
            let ops = ops[index % ops.len()].map(|op| Op::new(op.transposes(), rng.bool()));
            Form::gemm(dtype, ops, [spacings[index % 3]; 3])
        };
        (0..count).map(form).collect()
    }

    fn group(
        &self,
        scope: &Scope,
        dtype: DType,
        trials: Vec<Trial>,
        mut force: impl FnMut() -> Option<Force>,
    ) -> Group {
        let affordable = trials.into_iter().filter(|trial| scope.affords(trial.work));
        affordable
            .map(|trial| Case::new(self.name, force(), dtype, trial.details, trial.body))
            .collect()
    }
}

/// Values for sums of `depth` terms, whose bound could hide a lost term if they were long and rounded.
pub(super) fn inputs_for(depth: usize) -> Inputs {
    if depth > MAX_ROUNDED_DEPTH {
        Inputs::SmallIntegers
    } else {
        Inputs::Any
    }
}

/// An α or β that is not zero, and is exact where the inputs are.
pub(super) fn factor(dtype: DType, inputs: Inputs, rng: &mut Rng) -> Complex64 {
    round(dtype.accumulator(), random_value(inputs, rng) + 0.5)
}

/// Rows, columns and depths on both sides of a tile's, that the host can check in a moment.
fn shapes_around(scope: &Scope, tile: [usize; 3], rng: &mut Rng) -> Vec<[usize; 3]> {
    let near = |side: usize, rng: &mut Rng| {
        [
            3,
            side / 2 + 1,
            side - 1,
            side,
            side + 1,
            2 * side + 1,
            3 * side - 5,
        ][rng.usize(..7)]
    };
    let mut shapes = vec![tile, tile.map(|side| side + 1), tile.map(|side| side - 1)];
    shapes.extend(
        (0..if scope.quick { 2 } else { 5 }).map(|_| tile.map(|side| near(side.max(4), rng))),
    );
    for [m, n, k] in &mut shapes {
        [*m, *n] = [*m, *n].map(|size| size.clamp(2, 600));
        *k = (*k).min(1_500_000 / (*m * *n)).max(2);
    }
    // One tile and a long sum, which gets split.
    shapes.push([
        tile[0].min(24) - 1,
        tile[1].min(24) - 2,
        rng.usize(3000..6000),
    ]);
    shapes
}

//! Level 2: each kernel on each structure and storage, at sizes on both sides of tiles' edges.

mod trial;

use fastrand::Rng;
use weftblas::internals::{Family, Force, Kernel, Key, family};
use weftblas::{Complex64, DType};

use self::trial::{Form, Trial};
use crate::Action::{Multiply, MultiplyInPlace, RankOne, RankTwo, Solve};
use crate::Spacing::{Aligned, Packed, Padded, Scattered, Unaligned};
use crate::Structure::{General, Hermitian, Symmetric, Triangular, Unit};
use crate::{Action, Group, Scope, Spacing, Storage, Structure};

const BAND: Storage = Storage::Banded([0; 2]);

/// A family's routines, each with a spacing and whether its rows are contiguous.
type Forms = &'static [(Action, Structure, Storage, Spacing, bool)];

const PRODUCTS: Forms = &[
    (Multiply, General, Storage::Dense, Aligned, false),
    (Multiply, General, Storage::Dense, Aligned, true),
    (Multiply, General, Storage::Dense, Unaligned, false),
    (Multiply, General, Storage::Dense, Padded, true),
    (Multiply, General, Storage::Dense, Scattered, false),
    (Multiply, General, Storage::Dense, Scattered, true),
    (Multiply, General, BAND, Packed, false),
    (Multiply, General, BAND, Scattered, true),
    (Multiply, Symmetric, Storage::Dense, Aligned, false),
    (Multiply, Hermitian, Storage::Dense, Scattered, false),
    (Multiply, Hermitian, Storage::Packed, Packed, false),
    (Multiply, Symmetric, Storage::Packed, Scattered, false),
    (Multiply, Hermitian, BAND, Unaligned, false),
    (Multiply, Unit, Storage::Dense, Aligned, true),
    (MultiplyInPlace, Triangular, Storage::Dense, Aligned, false),
    (MultiplyInPlace, Unit, Storage::Packed, Unaligned, false),
    (
        MultiplyInPlace,
        Triangular,
        Storage::Packed,
        Scattered,
        true,
    ),
    (MultiplyInPlace, Unit, BAND, Aligned, true),
];
const UPDATES: Forms = &[
    (RankOne, General, Storage::Dense, Aligned, false),
    (RankOne, General, Storage::Dense, Unaligned, true),
    (RankOne, General, Storage::Dense, Scattered, false),
    (RankOne, Hermitian, Storage::Dense, Aligned, true),
    (RankOne, Symmetric, Storage::Packed, Packed, false),
    (RankTwo, Symmetric, Storage::Dense, Padded, false),
    (RankTwo, Hermitian, Storage::Packed, Scattered, true),
];
const SOLVES: Forms = &[
    (Solve, Triangular, Storage::Dense, Aligned, false),
    (Solve, Triangular, Storage::Dense, Unaligned, true),
    (Solve, Unit, Storage::Dense, Scattered, false),
    (Solve, Triangular, Storage::Packed, Packed, false),
    (Solve, Unit, Storage::Packed, Scattered, true),
    (Solve, Triangular, BAND, Packed, false),
    (Solve, Unit, BAND, Scattered, true),
];

pub fn groups(scope: &Scope) -> Vec<Group> {
    let mut groups = Vec::new();
    for (name, listed) in [("gemv", PRODUCTS), ("rank", UPDATES), ("trsv", SOLVES)] {
        let family = family(name).expect("level 2 has this family");
        for dtype in scope.dtypes() {
            let rng = &mut scope.rng(&format!("level 2 {name} {dtype}"));
            let mut forms: Vec<_> = (listed.iter())
                .map(|&(action, structure, storage, spacing, by_rows)| Form {
                    action,
                    structure,
                    storage,
                    spacing,
                    by_rows,
                    dtype,
                })
                .collect();
            for kernel in family.kernels().iter().copied().map(Some).chain([None]) {
                rng.shuffle(&mut forms);
                let count = match scope.random {
                    Some(count) => count,
                    None if scope.quick => 1,
                    None if kernel.is_none() => 2,
                    None => forms.len(),
                };
                let rounds = if scope.random.is_some() { count } else { 1 };
                let forms = std::iter::repeat_n(&forms, rounds).flatten();
                groups.extend(
                    forms
                        .filter_map(|form| group(scope, family, kernel, *form, rng))
                        .take(count),
                );
            }
        }
    }
    groups
}

/// The cases of one form, if the kernel serves it. With no kernel, the device chooses.
fn group(
    scope: &Scope,
    family: &'static dyn Family,
    kernel: Option<&'static Kernel>,
    form: Form,
    rng: &mut Rng,
) -> Option<Group> {
    let key = key(family, form);
    let config = match kernel {
        Some(kernel) => Some(scope.config(kernel, &key, rng)?),
        None if scope.includes_tuned() => None,
        None => return None,
    };
    let mut trials = trials(scope, form, rng);
    trials.retain(|trial| scope.affords_pass(trial.work()));
    if kernel.is_none() {
        trials.extend(degenerate(form, rng));
    }
    let case = |trial: Trial| {
        let force = config.map(|config| Force::Config(scope.vary_launch(config, &key, rng)));
        trial.case(family.name(), force)
    };
    Some(trials.into_iter().map(case).collect())
}

/// The key of a large call of this form.
fn key(family: &'static dyn Family, form: Form) -> Key {
    let has_vectors =
        form.dtype == DType::C64 || (form.spacing == Aligned && form.storage == Storage::Dense);
    let odd = if has_vectors { "" } else { "-odd" };
    let op = if form.by_rows { "T" } else { "N" };
    let class = match (form.action, form.structure) {
        (RankOne, General) => format!("full{odd}"),
        (RankOne | RankTwo, _) => format!("triangle{odd}"),
        (_, Symmetric | Hermitian) if form.storage == BAND => "symmetric-band".to_owned(),
        _ if form.storage == BAND => format!("band-{op}"),
        (Solve, _) => op.to_owned(),
        (_, General) => format!("{op}{odd}"),
        (_, Triangular | Unit) => format!("triangle-{op}{odd}"),
        _ => format!("symmetric{odd}"),
    };
    let class = family.classes().iter().position(|known| *known == class);
    let width = if form.storage == BAND { 128 } else { 8192 };
    Key::new(
        family,
        form.dtype,
        class.expect("the family has this class") as u8,
        &[8192, width, 1],
    )
}

fn trials(scope: &Scope, form: Form, rng: &mut Rng) -> Vec<Trial> {
    // Rows, columns, the diagonals below and above, and the batch.
    let mut shapes = vec![
        [2, 3, 0, 0, 3],
        [66, 41, 70, 70, 1],
        [200, 176, 1, 2, 2],
        [808, 1100, 600, 530, 1],
    ];
    if form.storage == BAND {
        shapes.push([4500, 4300, 37, 21, 1]);
    } else if form.structure == General {
        let long = if scope.affords_pass(1 << 20) {
            20_000
        } else {
            400
        };
        shapes.extend([[9000, 9, 0, 0, 1], [7, long, 0, 0, 2]]);
    }
    for _ in 0..if scope.quick { 2 } else { 5 } {
        // Tiles are powers of two.
        let mut edge = |most| (1usize << rng.u32(2..=most)) + rng.usize(..3) - 1;
        shapes.push([edge(8), edge(8), edge(6), edge(6), 1]);
    }
    shapes
        .into_iter()
        .map(|shape| form.trial(shape, rng))
        .collect()
}

/// BLAS's rules for a zero factor and for empty operands, and extents of one.
fn degenerate(form: Form, rng: &mut Rng) -> Vec<Trial> {
    let shapes = [
        [0, 5, 1, 1, 1],
        [5, 0, 1, 1, 1],
        [5, 5, 1, 1, 0],
        [1, 1, 2, 2, 2],
        [1, 9, 0, 3, 1],
        [9, 1, 3, 0, 1],
    ];
    let mut trials: Vec<_> = shapes.map(|shape| form.trial(shape, rng)).into();
    if !matches!(form.action, MultiplyInPlace | Solve) {
        let mut unread = form.trial([37, 9, 2, 3, 2], rng);
        unread.call.alpha = Complex64::ZERO;
        trials.push(unread);
    }
    trials
}

//! GEMM: each main loop in each layout, at sizes on both sides of its tile's edges.

use fastrand::Rng;
use weftblas::internals::{Config, Cut, Force, Kernel, Key, family, portfolio};
use weftblas::{Activation, DType};

use super::cramped::{confine, copying, little_room_for_copies, little_workspace};
use super::product::{Form, Trial, degenerate, unforced};
use crate::Op::{C, N, R, T};
use crate::Spacing::{Aligned, Packed, Padded, Scattered, Unaligned};
use crate::{Group, Scope};

/// The m, n, k and batch for which a kernel's main configuration is chosen.
pub const LARGE: [usize; 4] = [4096, 4096, 4096, 1];
/// Shapes for which it may have others.
const SPECIAL: [[usize; 4]; 5] = [
    [4096, 16, 4096, 1],
    [16, 4096, 4096, 1],
    [256, 256, 256, 1],
    [64, 64, 64, 2048],
    [128, 128, 65536, 1],
];

/// Four aligned forms, four unaligned ones, and then the rarer ones.
fn forms(dtype: DType, tf32: bool) -> Vec<Form> {
    let form = |ops, spacings| Form {
        tf32,
        ..Form::gemm(dtype, ops, spacings)
    };
    let activated = |activation, form: Form| Form {
        bias: true,
        activation: (!dtype.is_complex()).then_some(activation),
        ..form
    };
    let written_as = |output, form: Form| Form { output, ..form };
    let widened = |form: Form| written_as(dtype.accumulator(), form);
    if dtype.is_integer() {
        // All layouts of bytes share their main loop's program, so these mostly differ in the output.
        return vec![
            form([T, N], [Aligned; 3]),
            form([N, T], [Aligned; 3]),
            written_as(DType::F16, form([T, N], [Aligned; 3])),
            form([T, N], [Packed, Aligned, Unaligned]),
            form([N, N], [Unaligned; 3]),
            written_as(DType::BF16, form([T, T], [Unaligned; 3])),
            form([N, T], [Unaligned; 3]),
            form([T, N], [Scattered; 3]),
            form([N, T], [Padded; 3]),
            activated(
                Activation::Relu,
                written_as(DType::F32, form([N, N], [Aligned; 3])),
            ),
            activated(
                Activation::Gelu,
                written_as(DType::F16, form([T, N], [Padded; 3])),
            ),
        ];
    }
    let mut forms = vec![
        form([N, N], [Aligned; 3]),
        form([T, R], [Aligned; 3]),
        form([N, C], [Aligned; 3]),
        form([C, T], [Aligned, Aligned, Unaligned]),
        form([R, N], [Unaligned; 3]),
        form([C, N], [Unaligned; 3]),
        form([N, T], [Unaligned; 3]),
        form([C, C], [Unaligned; 3]),
        form([T, N], [Scattered; 3]),
        form([N, T], [Padded; 3]),
        form([T, N], [Padded; 3]),
        form([N, N], [Packed, Aligned, Packed]),
        activated(Activation::Relu, form([T, N], [Aligned; 3])),
        activated(
            Activation::Gelu,
            widened(form([N, N], [Aligned, Unaligned, Unaligned])),
        ),
    ];
    forms.extend(dtype.is_half().then(|| widened(forms[1])));
    forms
}

pub fn key(form: &Form, extents: [usize; 4]) -> Key {
    let family = family(if form.tf32 { "gemm-tf32" } else { "gemm" }).expect("GEMM is a family");
    let [a, b] = form.ops.map(|op| if op.transposes() { 'T' } else { 'N' });
    let is_vector =
        |spacing| spacing == Aligned || (form.dtype.size() == 16 && spacing != Scattered);
    let odd = if is_vector(form.spacings[0]) && is_vector(form.spacings[1]) {
        ""
    } else {
        "-odd"
    };
    let name = if form.dtype.is_integer() {
        "TN".to_owned()
    } else {
        format!("{a}{b}{odd}")
    };
    let class = family.classes().iter().position(|class| *class == name);
    Key::new(
        family,
        form.dtype,
        class.expect("GEMM has this class") as u8,
        &extents,
    )
}

pub fn groups(scope: &Scope) -> Vec<Group> {
    let mut groups = Vec::new();
    for (dtype, tf32) in scope
        .dtypes()
        .map(|dtype| (dtype, false))
        .chain([(DType::F32, true), (DType::I8, false)])
    {
        let forms = forms(dtype, tf32);
        for &kernel in key(&forms[0], LARGE).family.kernels() {
            let rng = &mut scope.rng(&format!("gemm {} {dtype} {tf32}", kernel.name));
            for (index, (form, key, config)) in configurations(scope, kernel, &forms, rng)
                .into_iter()
                .enumerate()
            {
                // A kernel that also serves exact products computes them when TF32 is allowed.
                let exact = self::key(
                    &Form {
                        tf32: false,
                        ..form
                    },
                    LARGE,
                );
                if tf32 && exact.family.accepts(scope.device.info(), &exact, &config) {
                    continue;
                }
                let waves = scope.random.is_some() || index % 4 == 0;
                let trials = around_tile(scope, form, &config, waves, rng);
                let forced = |trial: Trial| {
                    let config = scope.vary_launch(config, &key, rng);
                    let mut case = trial.case(Some(Force::Config(config)));
                    case.cut = any_cut(scope.tile(&config), rng);
                    case
                };
                groups.push(
                    trials
                        .into_iter()
                        .filter(|trial| scope.affords(trial.work()))
                        .map(forced)
                        .collect(),
                );
            }
            // Blocks are planned alike for every type, and `panels` has blocks of its own.
            if (dtype == DType::F16 || tf32) && kernel.name != "panels" {
                groups.extend(in_several_blocks(scope, kernel, forms[6], rng));
            }
        }
        if scope.includes_tuned() {
            groups.extend(tuned(
                scope,
                &forms,
                &mut scope.rng(&format!("gemm {dtype} {tf32}")),
            ));
        }
    }
    groups
}

/// For two cases in three, a cut that no prediction need ever choose.
pub fn any_cut([rows, ..]: [usize; 3], rng: &mut Rng) -> Option<Cut> {
    let cut = Cut {
        rows: [rows, rng.usize(1..=rows)][rng.usize(..2)],
        wave: rng.usize(1..8),
        realigns: rng.bool(),
        splits: [1, 2, rng.usize(3..9)][rng.usize(..3)],
    };
    (rng.usize(..3) > 0).then_some(cut)
}

/// The forms to check `kernel` in, each with a configuration. Each pair costs a program.
fn configurations(
    scope: &Scope,
    kernel: &'static Kernel,
    forms: &[Form],
    rng: &mut Rng,
) -> Vec<(Form, Key, Config)> {
    let mut chosen: Vec<(Form, Key, Config)> = Vec::new();
    let pick = |form: Form, extents, rng: &mut Rng| {
        let key = key(&form, extents);
        Some((form, key, scope.config(kernel, &key, rng)?))
    };
    // A kernel for skinny products has nothing for large ones.
    let main = |form, rng: &mut Rng| {
        [LARGE]
            .into_iter()
            .chain(SPECIAL)
            .find_map(|extents| pick(form, extents, rng))
    };
    let mut among = |forms: &[Form], rng: &mut Rng| {
        let first = rng.usize(..forms.len());
        chosen.extend(
            (0..forms.len()).find_map(|step| main(forms[(first + step) % forms.len()], rng)),
        );
    };
    if let Some(count) = scope.random {
        (0..count).for_each(|_| among(forms, rng));
    } else if scope.quick {
        [&forms[..4], &forms[4..8], &forms[8..]]
            .into_iter()
            .for_each(|forms| among(forms, rng));
    } else {
        chosen.extend(forms.iter().filter_map(|&form| main(form, rng)));
        for extents in SPECIAL {
            let special = pick(forms[rng.usize(..8)], extents, rng);
            let is_new = |(_, _, config): &(_, _, Config)| {
                chosen.iter().all(|(_, _, known)| known != config)
            };
            chosen.extend(special.filter(is_new));
        }
        // Every program of the device's portfolios, each in one form.
        for &form in forms[..8].iter().filter(|_| scope.only.is_none()) {
            let key = key(&form, LARGE);
            for config in portfolio(&scope.device, &key) {
                if config.kernel == kernel && chosen.iter().all(|(_, _, known)| *known != config) {
                    chosen.push((form, key, config));
                }
            }
        }
    }
    chosen
}

fn around_tile(
    scope: &Scope,
    form: Form,
    config: &Config,
    waves: bool,
    rng: &mut Rng,
) -> Vec<Trial> {
    let mut tile = scope.tile(config);
    // Kernels count bytes in quads.
    tile[2] *= if form.dtype.is_integer() { 4 } else { 1 };
    let [rows, cols, step] = tile;
    let sides = |t: usize| {
        [
            3,
            t / 2 + 1,
            t - 1,
            t,
            t + 1,
            t + t / 3,
            2 * t - 1,
            2 * t,
            2 * t + 1,
            3 * t + 5,
        ]
    };
    // Depths fill a pipeline of up to eight stages partly, wholly and several times over.
    let depths = [
        3,
        step - 1,
        step,
        step + 1,
        2 * step,
        3 * step - 1,
        4 * step,
        5 * step + 1,
        8 * step,
        17 * step + 3,
    ];
    let mut axes = [sides(rows), sides(cols), depths];
    for (sizes, side) in axes.iter_mut().zip(tile) {
        // A CPU's tiles are cache blocks, and many of those would take seconds a case.
        for size in sizes.iter_mut().filter(|size| **size > 1100) {
            *size = (side + *size % side).min(*size);
        }
        rng.shuffle(sizes);
    }
    let shrink = (rows * cols).div_ceil(1 << 16);

    let mut shapes = vec![
        (tile, 1),
        (tile.map(|side| side + 1), 3),
        (tile.map(|side| side - 1), 1),
    ];
    shapes.extend(
        (0..if scope.quick { 4 } else { 10 }).map(|index| (axes.map(|sizes| sizes[index]), 1)),
    );
    // Few tiles and a long sum, which gets split.
    shapes.push(([rows - 1, cols / 2 + 1, rng.usize(6000..12000) / shrink], 1));
    shapes.push(([rows + 1, cols, rng.usize(1500..3000) / shrink], 2));
    if !scope.affords(rows * cols * 1500) {
        // A simulator's share of those: several steps, and the shortest sum that is split.
        shapes.push(([rows.min(37), cols.min(13), 2 * step + 1], 1));
        shapes.push(match config.kernel.name {
            "panels" => ([7, 4, 4200], 1),
            _ => ([rows - 1, cols / 2 + 1, 32 * step + 3], 1),
        });
    }
    if waves {
        // More tiles than the device holds at once, and a last wave that is not full.
        let resident =
            scope.device.info().compute_units as usize * (65536 / (rows * cols)).clamp(2, 32);
        let side = resident.isqrt() + 1;
        shapes.push((
            [
                side * rows + 5,
                side * cols - 3,
                if scope.quick { 150 } else { 1100 / shrink },
            ],
            1,
        ));
    }
    if waves && config.kernel.name == "wgmma" {
        // Every height of the instruction, with several tiles for each work-group.
        let units = scope.device.info().compute_units as usize;
        let heights = (16..=rows).step_by(16);
        shapes.extend(heights.map(|height| ([height - 8, 40, 3 * step + 8], 3 * units)));
    }
    // An extent of one would change the class, or send the call to GEMV.
    let trial = |(sizes, batch): ([usize; 3], _)| {
        form.trial(
            form.fit(sizes.map(|size| size.clamp(2, 1 << 14)), tile),
            batch,
            rng,
        )
    };
    shapes.into_iter().map(trial).collect()
}

/// Unaligned operands of which scratch memory holds 256 rows, or a part of the batch, at a time.
fn in_several_blocks(
    scope: &Scope,
    kernel: &'static Kernel,
    form: Form,
    rng: &mut Rng,
) -> Option<Group> {
    let force = copying(scope, kernel, &key(&form, LARGE), rng)?;
    let depth = 900 / form.dtype.size();
    let trials = [([601, 301, depth], 1), ([41, 31, depth], 15)]
        .map(|(sizes, batch)| form.trial(sizes, batch, rng));
    let affordable = trials.iter().filter(|trial| scope.affords(trial.work()));
    let group = affordable.map(|trial| trial.case(Some(force))).collect();
    Some(confine(group, little_room_for_copies))
}

/// Calls as programs make them, with whatever the device chooses for each shape.
fn tuned(scope: &Scope, forms: &[Form], rng: &mut Rng) -> Vec<Group> {
    let packed = |ops| Form {
        tf32: forms[0].tf32,
        ..Form::gemm(forms[0].dtype, ops, [Packed; 3])
    };
    let mut groups = vec![
        degenerate(forms[4], rng),
        vec![packed([T, N]).trial([520, 264, 392], 1, rng)],
    ];
    if !scope.quick {
        groups.extend([
            degenerate(forms[forms.len().min(14) - 1], rng),
            [7, 11, 15]
                .map(|n| packed([N, T]).trial([n, n, n], 1, rng))
                .to_vec(),
            vec![packed([T, N]).trial([3, 1000, 2048], 1, rng)],
            vec![packed([T, N]).trial([2048, 16, 1024], 1, rng)],
            vec![packed([N, N]).trial([24, 8, 100_000], 1, rng)],
            // More members than a grid's second and third axes can count on some devices.
            vec![packed([N, N]).trial([3, 2, 5], 70_000, rng)],
        ]);
    }
    let mut groups = Vec::from_iter(groups.into_iter().map(|trials| unforced(scope, trials)));
    if forms[0].dtype.is_integer() {
        // Copies of a few lines at a time, and of a part of the batch.
        let trials = [([150, 130, 900], 1), ([21, 31, 700], 9)]
            .map(|(sizes, batch)| forms[6].trial(sizes, batch, rng));
        groups.push(confine(unforced(scope, trials.to_vec()), little_workspace));
    }
    groups
}

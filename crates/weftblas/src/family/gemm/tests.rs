//! Plans for cards with matrix units, which need no device, on seeded random products.

use std::collections::BTreeSet;

use fastrand::Rng;
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::{Cut, Epilogue, Form, KERNELS, LONGEST_PIECE, Patches, Problem, Ragged, plan};
use crate::family::plan::{Plan, scratch_limit};
use crate::family::{Config, Param};
use crate::types::{Convolution, DType, ErrorKind, Layout, Precision, Triangle};

fn card(rng: &mut Rng) -> DeviceInfo {
    let mut info = DeviceInfo::default();
    (info.kind, info.has_f64, info.vector_bytes) = (DeviceKind::Gpu, true, 4);
    info.nvidia_sm = Some([80, 86, 90, 90][rng.usize(..4)]);
    if rng.u8(..4) == 0 {
        info.nvidia_sm = None;
        match rng
            .choice(["gfx1100", "gfx90a", "Intel", "Turing"])
            .unwrap()
        {
            "Intel" => info.intel_matrix_lanes = rng.choice([8, 16]),
            "Turing" => info.nvidia_sm = Some(75),
            amd => info.architecture = amd.into(),
        }
    }
    info.compute_units = [1, 16, 132][rng.usize(..3)];
    (info.max_group_size, info.local_memory) = (1024, 48 << 10);
    info.global_memory = [1 << 30, 80 << 30][rng.usize(..2)];
    info.max_allocation = info.global_memory / 4;
    info
}

/// Up to about 2^`bits`, and often round.
fn extent(bits: u32, rng: &mut Rng) -> usize {
    let most = 1 << rng.u32(..=bits);
    let size = rng.usize(1..=most);
    size.next_multiple_of([1, 8][rng.usize(..2)])
}

fn layout([rows, cols, batch]: [usize; 3], is_input: bool, rng: &mut Rng) -> Layout {
    let turned = rng.bool();
    let (inner, outer) = if turned { (cols, rows) } else { (rows, cols) };
    let pitch = inner + [0, 0, 1][rng.usize(..3)];
    let mut layout = Layout {
        offset: [0, 0, 1][rng.usize(..3)],
        batch,
        col_stride: pitch as isize,
        batch_stride: (pitch * outer) as isize,
        base_aligned: rng.usize(..8) > 0,
        ..Layout::dense(inner, outer)
    };
    match rng.usize(..12) {
        0 => layout = layout.reverse_rows(),
        1 => layout = layout.reverse_cols(),
        2 if is_input => layout.row_stride = 0,
        3 if is_input => layout.col_stride = 0,
        4 | 5 if is_input => layout.batch_stride = 0,
        _ => {}
    }
    if turned { layout.transpose() } else { layout }
}

/// A product whose operands have at most 2^33 elements each.
fn problem(rng: &mut Rng) -> Option<Problem> {
    let dtype = DType::ALL[rng.usize(..DType::ALL.len())];
    let [mut m, mut n, mut k] = [(); 3].map(|()| {
        let bits = [14, 32][rng.usize(..2)];
        extent(bits, rng)
    });
    let batch = if rng.bool() { 1 } else { extent(12, rng) };
    let form = match rng.usize(..6) {
        3 if k <= LONGEST_PIECE && m.max(n) <= 1 << 20 => Form::Ragged(Ragged {
            share_rows: rng.bool(),
            counts: Layout::dense(batch, 1),
        }),
        0 => Form::Listed,
        1 => {
            n = m;
            Form::Triangular {
                triangle: [Triangle::Lower, Triangle::Upper][rng.usize(..2)],
                hermitian: false,
            }
        }
        2 => {
            let [image, filter] = [11, 3].map(|bits| [(); 2].map(|()| extent(bits, rng)));
            let convolution = Convolution::new(image, filter).padding([rng.usize(..3); 2]);
            let geometry = convolution.geometry().ok()?;
            let images = layout([extent(11, rng), image[0] * image[1], batch], true, rng);
            [k, m] = geometry.patch_extents(&images).ok()?;
            Form::Patches(Patches::new(geometry, images))
        }
        _ => Form::Dense,
    };
    let fits = |(x, y): (usize, usize)| x.saturating_mul(y).saturating_mul(batch) <= 1 << 33;
    [(m, k), (k, n), (m, n)].into_iter().all(fits).then(|| {
        let output = [dtype, dtype.accumulator()][rng.usize(..2)];
        let layouts = [
            layout([m, k, batch], true, rng),
            layout([k, n, batch], true, rng),
            layout([m, n, batch], false, rng),
        ];
        let tf32 = dtype == DType::F32 && rng.bool() && !matches!(form, Form::Patches(_));
        let precision = Precision::of(dtype).with_output(output).allowing_tf32(tf32);
        Problem::new(precision, layouts, Epilogue::PLAIN, form)
    })
}

/// The best cut by estimated costs, or by the most extreme that a row may hold.
fn chosen_cut(info: &DeviceInfo, problem: &Problem, config: &Config, rng: &mut Rng) -> Cut {
    let mut member = problem.estimate(info, *config).unwrap();
    if rng.bool() {
        (member.costs.values_mut()).fill_with(|| [0.0, 1e-40, 9.99e8][rng.usize(..3)]);
        member.costs.resident = [1.0, 1.5, 64.0][rng.usize(..3)];
    }
    let best = problem.choose(info, &[member]);
    assert_eq!(
        best.is_some(),
        problem.model(info, config).is_some(),
        "{member:?} {problem:?}"
    );
    if let Some((model, (_, best))) = problem.model(info, config).zip(best) {
        // No cut that was passed over unseen is faster.
        model.each_cut(&member.costs, f32::INFINITY, |other| {
            assert!(
                other.microseconds >= best.microseconds,
                "{member:?} {problem:?}"
            );
            f32::INFINITY
        });
    }
    best.map_or(Cut::WHOLE, |(_, best)| best.cut)
}

fn any_cut(rng: &mut Rng) -> Cut {
    let [rows, wave, splits] =
        [(); 3].map(|()| [0, extent(10, rng), extent(10, rng), usize::MAX][rng.usize(..4)]);
    Cut {
        rows,
        wave,
        splits,
        realigns: rng.bool(),
    }
}

/// The plan, unless it passes the call on. It stays within the device's limits.
fn checked_plan(info: &DeviceInfo, problem: &Problem, config: &Config, cut: Cut) -> Option<Plan> {
    let mut planned = Plan::default();
    if let Err(error) = plan(info, problem, config, cut, &mut planned) {
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{config} {problem:?}");
        return None;
    }
    assert!(
        planned.scratch_bytes <= scratch_limit(info),
        "{config} {problem:?}"
    );
    for launch in &planned.launches {
        assert!(
            (1..1 << 31).contains(&launch.groups[0])
                && (1..=info.max_group_size).contains(&launch.group_size[0]),
            "{config} {problem:?}"
        );
    }
    Some(planned)
}

#[test]
fn every_product_and_cut_has_a_plan_within_the_limits() {
    let rng = &mut Rng::with_seed(1);
    let mut in_several_blocks = BTreeSet::new();
    for _ in 0..4000 {
        let Some(problem) = problem(rng) else {
            continue;
        };
        let (info, key) = (card(rng), problem.key());
        let defaults = key.family.defaults(&info, &key);
        let serves = |config| {
            checked_plan(
                &info,
                &problem,
                config,
                chosen_cut(&info, &problem, config, rng),
            )
            .is_some()
        };
        assert!(defaults.iter().any(serves), "{problem:?}");

        // Few convolutions need several blocks, so each meets more configurations.
        let rounds = if key.family.is_product() { 1 } else { 8 };
        for &kernel in KERNELS.iter().cycle().take(rounds * KERNELS.len()) {
            let draw = |_| {
                let pick = |param: &Param| param.values[rng.usize(..param.values.len())];
                Config::new(kernel, &kernel.params.iter().map(pick).collect::<Vec<_>>())
            };
            let mut draws = (0..20).filter_map(draw);
            let config = draws.find(|config| key.family.accepts(&info, &key, config));
            let planned =
                config.and_then(|config| checked_plan(&info, &problem, &config, any_cut(rng)));
            if planned.is_some_and(|planned| planned.launches.len() > 6) {
                in_several_blocks.insert((key.family.name(), kernel.name));
            }
        }
    }
    for wanted in [
        ("gemm", "tiles"),
        ("gemm", "wgmma"),
        ("conv", "mma"),
        ("conv", "matrix-tiles"),
    ] {
        assert!(in_several_blocks.contains(&wanted), "{wanted:?}");
    }
}

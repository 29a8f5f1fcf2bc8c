//! The kernels for GPUs: `dots` for contiguous rows, `columns` for contiguous columns, and `mirror`
//! for symmetric matrices.

use weftblas_cl::DeviceInfo;

use super::operand::OPERAND;
use super::problem::{Kind, Problem, Shape};
use super::schedule::{FRAME, Schedule, Tiling, plan_tiles};
use crate::family::plan::{Launch, Plan, Source};
use crate::family::{Config, Kernel, Key, Param};
use crate::types::Result;

pub(in crate::family) const GROUP: &str = include_str!("group.cl");
const STEPS: &str = include_str!("steps.cl");
static DOTS_SOURCE: Source = Source::new(
    "matvec_dots",
    &[OPERAND, FRAME, GROUP, STEPS, include_str!("dots.cl")],
);
static COLUMNS_SOURCE: Source = Source::new(
    "matvec_columns",
    &[OPERAND, FRAME, GROUP, STEPS, include_str!("columns.cl")],
);
static MIRROR_SOURCE: Source = Source::new(
    "matvec_mirror",
    &[OPERAND, FRAME, GROUP, include_str!("mirror.cl")],
);

pub(in crate::family) static PARAMS: [Param; 7] = [
    Param::compiled("THREADS", &[1, 32, 64, 128, 256, 512, 1024]),
    // The work-items that lie side by side along the contiguous axis.
    Param::compiled("LANES", &[1, 2, 4, 8, 16, 32, 64, 128, 256, 512]),
    // Elements in a vector. Where A's alignment forbids it, that is as many narrower loads.
    Param::compiled("VW", &[1, 2, 4, 8]),
    // A work-item's rows in `dots`, and its vectors of rows in `columns`.
    Param::compiled("WORK", &[1, 2, 4, 8]),
    // The vectors or columns that it loads for each of those before it uses any.
    Param::compiled("AHEAD", &[1, 2, 4, 8, 16]),
    // Whether A passes by NVIDIA's first-level cache.
    Param::compiled("BYPASS", &[0, 1]),
    Param::run_time("FILL", &[0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32]),
];

pub(super) static DOTS: Kernel = Kernel {
    name: "dots",
    params: &PARAMS,
};
pub(super) static COLUMNS: Kernel = Kernel {
    name: "columns",
    params: &PARAMS,
};
pub(super) static MIRROR: Kernel = Kernel {
    name: "mirror",
    params: PARAMS.split_at(6).0,
};

/// Whether a work-group of this size is worth trying.
pub(in crate::family) fn suits(info: &DeviceInfo, threads: usize) -> bool {
    threads <= info.max_group_size && (threads > 1 || info.max_group_size < 32)
}

/// The largest usual group size up to `wanted` that [`suits`] the device.
pub(in crate::family) fn group_size(info: &DeviceInfo, wanted: usize) -> usize {
    match info.max_group_size {
        ..32 => 1,
        most => 1 << wanted.clamp(32, most).ilog2(),
    }
}

fn tiling(config: &Config) -> Tiling {
    let [threads, lanes, vw, work, ahead, _, fill] = config.unpack();
    let teams = threads / lanes;
    let (tile, step, accumulators) = match config.kernel == &DOTS {
        true => (teams * work, lanes * vw * ahead, lanes),
        false => (lanes * vw * work, teams * ahead, teams),
    };
    Tiling {
        threads,
        tile,
        step,
        accumulators,
        unsplit_depth: 5 * step,
        fill,
    }
}

pub(super) fn accepts(info: &DeviceInfo, key: &Key, config: &Config) -> bool {
    let [threads, lanes, vw, work, ahead, bypass] = config.unpack();
    let (kind, run) = (Kind::of(key), key.dtype.full_run());
    if lanes > threads || kind.by_rows != (config.kernel == &DOTS) {
        return false;
    }
    let sum_size = key.dtype.accumulator().size();
    let Tiling {
        tile,
        step,
        accumulators,
        ..
    } = tiling(config);
    let mirrors = config.kernel == &MIRROR;
    // Smaller tiles would leave about as many partial sums as they have elements.
    if mirrors && (kind.shape != Shape::Symmetric || tile < step.max(32) || vw * work > 16) {
        return false;
    }
    let table_bytes = (tile + 1) * (accumulators + if mirrors { lanes } else { 0 }) * sum_size;
    // A narrow load takes a whole register.
    let loaded_bytes = vw * work * ahead * if kind.odd { sum_size } else { key.dtype.size() };
    let can_bypass = !kind.odd && vw == run && info.nvidia_sm.is_some_and(|sm| sm >= 80);
    suits(info, threads)
        && vw <= run
        && table_bytes as u64 <= info.local_memory
        && loaded_bytes <= 256
        && loaded_bytes * threads <= 128 << 10
        && (bypass == 0 || can_bypass)
}

/// Each work-item has 128 bytes in flight, and each compute unit about 100 KB, which is twice what
/// the fastest memories need to stay busy.
pub(super) fn proposals(info: &DeviceInfo, key: &Key) -> Vec<Config> {
    let kind = Kind::of(key);
    let [rows, depth, batch, _] = key.extents().map(|extent| extent.min(1 << 30));
    let units = (info.compute_units as usize).next_power_of_two() / 2;
    let vw = match key.dtype {
        _ if kind.shape.is_band() => 1,
        dtype if kind.odd => dtype.accumulator().full_run(),
        dtype => dtype.full_run(),
    };
    // The longest tile that still gives most compute units one.
    let longest_tile = (rows * batch / units.max(1)).clamp(1, rows);
    let is_large = (rows * depth).saturating_mul(batch * key.dtype.size()) > 48 << 20;

    // Each value is another program to compile, so they come in coarse steps.
    let step_below = |wanted: usize, steps: &[usize]| {
        let below = steps.iter().rev().find(|&&step| step <= wanted);
        *below.unwrap_or(&steps[0])
    };
    let dots = |most_threads: usize| {
        let lanes = step_below(depth.div_ceil(vw) / 2, &[4, 8, 32, most_threads]);
        let lanes = lanes.min(group_size(info, most_threads));
        let tile = if is_large { rows } else { longest_tile };
        let (work, ahead) = if tile >= 4 { (4, 2) } else { (1, 4) };
        let most = most_threads * if lanes <= 32 { 2 } else { 1 };
        let threads = step_below(2 * lanes * longest_tile / work, &[lanes, most]);
        [group_size(info, threads), lanes, vw, work, ahead]
    };
    // With a tile for each compute unit, a matrix that the cache holds is done before a second launch could start.
    let tall_lanes = rows * batch / (units * vw).max(1);
    let is_unsplit =
        !kind.by_rows && !is_large && !kind.shape.is_band() && tall_lanes.min(rows / vw) >= 4;
    let columns = |most_lanes: usize| {
        if is_unsplit {
            let lanes = step_below(tall_lanes.min(rows / vw).min(most_lanes), &[4, 8, 16, 32]);
            let threads = group_size(info, step_below(lanes * depth / 2, &[32, 256]));
            return [threads, lanes.min(threads), vw, 1, 8];
        }
        // A small matrix gets narrow tiles rather than a second launch.
        let tile = if is_large { rows } else { longest_tile };
        let (ahead, most_threads) = (8, if is_large { 256 } else { 512 });
        // A work-item of a very tall matrix keeps its rows for several steps.
        let spread = match kind.shape.is_band() || rows < 512 * units * vw {
            true => 1,
            false => most_threads * ahead * 4 / depth,
        };
        let lanes = step_below((tile / vw).min(most_lanes.max(spread)), &[2, 8, 32, 128]);
        let wanted = lanes * depth / ahead * if is_large { 1 } else { 4 };
        let threads = group_size(info, step_below(wanted, &[lanes, 256, most_threads]));
        [threads, lanes.min(threads), vw, 1, ahead]
    };
    let least = group_size(info, 32);
    let (kernel, shapes) = match kind.by_rows {
        true => (&DOTS, [dots(128), dots(256), dots(32), [least, 1, 1, 1, 1]]),
        false => (
            &COLUMNS,
            [
                columns(32),
                columns(128),
                columns(8),
                [least, least, 1, 1, 1],
            ],
        ),
    };
    let mut configs = Vec::new();
    if kind.shape == Shape::Symmetric {
        // The larger tile needs half the scratch memory.
        configs.extend([64, 128, 32].into_iter().filter_map(|side: usize| {
            let lanes = (side / vw).min(if kind.odd { 32 } else { 16 });
            let vw = vw.min(side / lanes);
            let (threads, work) = (group_size(info, 2 * side), side / lanes / vw);
            let ahead = (8 / work).min(side * lanes / threads);
            Config::new(
                &MIRROR,
                &[threads, lanes, vw, work, ahead, 0].map(|value| value as u16),
            )
        }));
    }
    for [threads, lanes, vw, work, ahead] in shapes {
        // Half of a triangle's pieces are empty, and the rest uneven.
        let items = if kind.shape == Shape::Triangle {
            4096
        } else {
            768
        };
        let values = [
            threads,
            lanes,
            vw,
            work,
            ahead,
            0,
            if is_unsplit && kind.shape != Shape::Triangle {
                0
            } else {
                (items / threads).clamp(1, 32)
            },
        ];
        let config = Config::new(kernel, &values.map(|value| value as u16));
        configs.extend(config.filter(|config| !configs.contains(config)));
    }
    configs
}

pub(super) fn plan(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    let [threads, lanes, vw, work, ahead, bypass] = config.unpack();
    let (by_rows, tiling) = (config.kernel == &DOTS, tiling(config));
    let run = problem.a.run_length(vw);
    let define = |launch: &mut Launch| {
        launch
            .define("LANES", lanes)
            .define("VW", vw)
            .define("WORK", work)
            .define("AHEAD", ahead)
            .define("BYPASS", bypass)
            .define("SIMULATED", info.is_oclgrind())
            .define("RUN_LENGTH", run)
            .define("X_VECTORS", by_rows && problem.x.columns_start_on(run));
    };
    if config.kernel == &MIRROR {
        let blocks = problem.y.rows.div_ceil(tiling.tile);
        let schedule = Schedule::of_all_rows(problem, blocks);
        let grid = [tiling.tile, blocks, threads];
        let launch = schedule.launch(&MIRROR_SOURCE, problem, grid, plan)?;
        let stored_tiles = blocks * (blocks + 1) / 2 * problem.y.batch;
        define(problem.a.describe(launch.grid(stored_tiles, threads)));
        return schedule.finish(info, problem, plan);
    }
    let source = if by_rows {
        &DOTS_SOURCE
    } else {
        &COLUMNS_SOURCE
    };
    plan_tiles(info, problem, (source, tiling), plan, define)
}

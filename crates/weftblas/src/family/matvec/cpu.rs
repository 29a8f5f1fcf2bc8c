//! The kernels for CPUs: one work-item a group, wide vectors and no barriers.

use weftblas_cl::DeviceInfo;

use super::operand::OPERAND;
use super::problem::{Kind, Problem, Shape};
use super::schedule::{FRAME, Schedule, Tiling, plan_tiles};
use crate::family::chain::{BLOCK_TERMS, longest_piece};
use crate::family::lanes::{LANES, admits_lanes, native_lanes};
use crate::family::plan::{Plan, Source};
use crate::family::{Config, Kernel, Key, Param};
use crate::types::Result;

pub(in crate::family) const WIDE: &str = include_str!("wide.cl");
pub(in crate::family) const SUMS: &str = include_str!("cpu_sums.cl");
static MIRROR_SOURCE: Source = Source::new(
    "matvec_cpu_mirror",
    &[OPERAND, FRAME, LANES, WIDE, include_str!("cpu_mirror.cl")],
);
static DOTS_SOURCE: Source = Source::new(
    "matvec_cpu_dots",
    &[
        OPERAND,
        FRAME,
        LANES,
        WIDE,
        SUMS,
        include_str!("cpu_dots.cl"),
    ],
);
static COLUMNS_SOURCE: Source = Source::new(
    "matvec_cpu_columns",
    &[
        OPERAND,
        FRAME,
        LANES,
        WIDE,
        SUMS,
        include_str!("cpu_columns.cl"),
    ],
);

/// The most that a tile's sums take of the stack and of the first-level cache.
pub(in crate::family) const TILE_BYTES: usize = 16 << 10;
/// Fewer elements are not worth waking another core for.
pub(in crate::family) const LEAST_PIECE: usize = 1 << 16;

static PARAMS: [Param; 3] = [
    // The rows or columns that are read side by side.
    Param::compiled("WORK", &[1, 2, 4, 8, 16]),
    // The rows that a tile keeps even if its sums must then be split to occupy every core.
    Param::run_time("TILE", &[16, 64, 256, 1024, 4096]),
    Param::run_time("FILL", &[0, 1, 2, 4, 8]),
];

pub(super) static DOTS: Kernel = Kernel {
    name: "cpu-dots",
    params: &PARAMS,
};
pub(super) static COLUMNS: Kernel = Kernel {
    name: "cpu-columns",
    params: &PARAMS,
};

pub(super) static MIRROR: Kernel = Kernel {
    name: "cpu-mirror",
    params: &[
        Param::compiled("WORK", &[1, 2, 4, 8]),
        Param::run_time("FILL", &[1, 2, 4]),
    ],
};

fn kernel_for(key: &Key) -> &'static Kernel {
    if Kind::of(key).by_rows {
        &DOTS
    } else {
        &COLUMNS
    }
}

pub(super) fn accepts(info: &DeviceInfo, key: &Key, config: &Config) -> bool {
    let mirrors = config.kernel == &MIRROR && Kind::of(key).shape.is_mirrored();
    admits_lanes(info) && (mirrors || config.kernel == kernel_for(key))
}

pub(super) fn proposals(key: &Key) -> impl Iterator<Item = Config> {
    let kind = Kind::of(key);
    let work: u16 = match kind.shape {
        shape if shape.is_band() && key.extents()[1] < 256 => 1,
        _ if key.dtype.accumulator().size() > 4 => 4,
        _ => 8,
    };
    let tile = if kind.by_rows { 16 } else { 1024 };
    let fill = if kind.by_rows || kind.shape == Shape::Triangle {
        4
    } else {
        1
    };
    let mirror = Config::new(&MIRROR, &[work.div_ceil(2), 1]).filter(|_| kind.shape.is_mirrored());
    mirror
        .into_iter()
        .chain(Config::new(kernel_for(key), &[work, tile, fill]))
}

pub(super) fn plan(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    if config.kernel == &MIRROR {
        return plan_mirror(info, problem, config, plan);
    }
    let [work, least_tile, fill] = config.unpack();
    let Problem { a, y, .. } = problem;
    let most_rows = TILE_BYTES / a.dtype.accumulator().size();
    let tiles = (fill * info.compute_units as usize)
        .div_ceil(y.batch)
        .max(1);
    let tile = (y.rows.div_ceil(tiles))
        .max(least_tile)
        .max(LEAST_PIECE / a.width(1))
        .min(y.rows)
        .min(most_rows)
        .next_multiple_of(16);
    let lanes = native_lanes(info, a.dtype);
    let (source, accumulators) = match config.kernel == &DOTS {
        true => (&DOTS_SOURCE, lanes / a.dtype.parts()),
        false => (&COLUMNS_SOURCE, 1),
    };
    let tiling = Tiling {
        threads: 1,
        tile,
        step: 16,
        accumulators,
        unsplit_depth: 4 * LEAST_PIECE / tile,
        fill,
    };
    plan_tiles(info, problem, (source, tiling), plan, |launch| {
        launch
            .define("LANES", lanes)
            .define("BLOCK_TERMS", BLOCK_TERMS)
            .define("WORK", work)
            .define("MOST_ROWS", most_rows);
    })
}

fn plan_mirror(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    let [work, fill] = config.unpack();
    let Problem { a, y, .. } = problem;
    // A piece should read more of A than it writes of partial sums.
    let worthwhile = (y.rows.saturating_mul(a.width(1)) / (2 * LEAST_PIECE)).min(a.width(1) / 8);
    let splits = (fill * info.compute_units as usize)
        .div_ceil(y.batch)
        .min(worthwhile)
        .max(1);
    // More pieces for very long sums, and as many for each core.
    let splits = (a.width(1).div_ceil(longest_piece(a.width(1), 1))).next_multiple_of(splits);
    let schedule = Schedule::of_all_rows(problem, splits);
    a.describe(schedule.launch(&MIRROR_SOURCE, problem, [y.rows, splits, 1], plan)?)
        .define("LANES", native_lanes(info, a.dtype))
        .define("BLOCK_TERMS", BLOCK_TERMS)
        .define("WORK", work);
    schedule.finish(info, problem, plan)
}

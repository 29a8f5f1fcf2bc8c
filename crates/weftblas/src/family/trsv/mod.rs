//! The family of triangular solves for one vector. It substitutes, and inverts no block, so it is
//! backward stable however ill-conditioned the triangle.

mod problem;

use weftblas_cl::DeviceInfo;

pub(crate) use problem::Problem;

use self::problem::Step;
use super::board::{self, BOARD};
use super::chain::BLOCK_TERMS;
use super::lanes::{LANES, admits_lanes, native_lanes};
use super::matvec::cpu::{SUMS, TILE_BYTES, WIDE};
use super::matvec::gpu::GROUP;
use super::matvec::operand::OPERAND;
use super::{Config, DIVIDE, Family, Kernel, Key, Param};
use crate::family::Feature;
use crate::family::gemm::ASYNC_COPY;
use crate::family::plan::{Launch, Plan, Source, scratch_limit};
use crate::types::{Error, Result};

const FRAME: &str = include_str!("frame.cl");
const TILES: &str = include_str!("substitute.cl");
static SOURCE: Source = Source::new("trsv_substitute", &[OPERAND, DIVIDE, FRAME, GROUP, TILES]);
static CHAIN_SOURCE: Source = Source::new(
    "trsv_substitute",
    &[OPERAND, DIVIDE, FRAME, GROUP, BOARD, TILES],
);
static CPU_SOURCE: Source = Source::new(
    "trsv_cpu_substitute",
    &[
        OPERAND,
        DIVIDE,
        FRAME,
        LANES,
        WIDE,
        SUMS,
        include_str!("cpu_substitute.cl"),
    ],
);

/// The words of scratch memory before the board, the first of which counts tickets.
const BOARD_START: usize = 16;

/// The portable kernel's parameters; `chain` has all but the last.
static PARAMS: [Param; 5] = [
    Param::compiled("THREADS", &[1, 16, 32, 64, 128, 256, 512, 1024]),
    // The side of a tile.
    Param::compiled("LANES", &[1, 8, 16, 32, 64]),
    // The tiles that are loaded before any is used.
    Param::compiled("AHEAD", &[1, 2, 4, 8]),
    // The entries that are solved between two barriers.
    Param::compiled("BURST", &[1, 2, 4, 8, 16]),
    // The rows that one launch solves.
    Param::run_time("BLOCK", &[64, 128, 192, 256, 384, 512, 768, 1024]),
];
static SUBSTITUTE: Kernel = Kernel {
    name: "substitute",
    params: &PARAMS,
};
static CHAIN: Kernel = Kernel {
    name: "chain",
    params: PARAMS.split_at(4).0,
};
static CPU_SUBSTITUTE: Kernel = Kernel {
    name: "cpu-substitute",
    // The rows or columns that are read side by side.
    params: &[Param::compiled("WORK", &[1, 2, 4, 8, 16])],
};
static KERNELS: &[&Kernel] = &[&CHAIN, &SUBSTITUTE, &CPU_SUBSTITUTE];

/// Its keys' extents are the order, the most elements in a row, and the batch.
pub(crate) struct Trsv;

pub(crate) static TRSV: Trsv = Trsv;

impl Family for Trsv {
    fn name(&self) -> &'static str {
        "trsv"
    }

    fn classes(&self) -> &'static [&'static str] {
        problem::CLASSES
    }

    fn kernels(&self) -> &'static [&'static Kernel] {
        KERNELS
    }

    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool {
        if config.kernel == &CPU_SUBSTITUTE {
            return admits_lanes(info);
        }
        let [threads, side, ahead, burst] = config.unpack();
        let size = key.dtype.accumulator().size();
        let share = side * side / threads;
        (side..=info.max_group_size.min(side * side)).contains(&threads)
            && (threads > 1 || info.max_group_size < 16)
            && (side * (side + ahead + 5) * size) as u64 <= info.local_memory
            && (config.kernel != &CHAIN || (ASYNC_COPY.is_expected_on)(info))
            && share <= 16
            && share * ahead * size <= 128
            && share * ahead * size * threads <= 64 << 10
            && burst <= side
            && burst * size <= 64
    }

    fn proposals(&self, _: &DeviceInfo, key: &Key) -> Vec<Config> {
        let [order, width, batch, _] = key.extents();
        let size = key.dtype.accumulator().size() as u16;
        let (ahead, burst) = (if width > 64 { (8 / size).max(1) } else { 1 }, 32 / size);
        let shapes = [[512, 64], [256, 64], [256, 32], [64, 16], [16, 8]];
        // Small systems, and batches that fill the device anyway, get small work-groups.
        let too_large = match order {
            ..=16 => 3,
            _ if order <= 32 || batch > 128 => 2,
            _ => 0,
        };
        let gpu = (shapes.into_iter().skip(too_large))
            .map(|[threads, side]| [threads, side, ahead, burst, 128])
            .map(|values| Config::new(&SUBSTITUTE, &values));
        let chain = Config::new(&CHAIN, &[256, if size > 8 { 32 } else { 64 }, 1, burst]);
        // Where one work-group would do all, a chain only adds its delays.
        let wants_chain = width > 256 && batch <= 128;
        let work = if width < 64 { 1 } else { (32 / size).max(4) };
        [
            Config::new(&CPU_SUBSTITUTE, &[work]),
            chain.filter(|_| wants_chain),
        ]
        .into_iter()
        .chain(gpu)
        .chain([chain.filter(|_| !wants_chain)])
        .chain([Config::new(&SUBSTITUTE, &[1, 1, 1, 1, 256])])
        .flatten()
        .collect()
    }

    fn needs(&self, _: &DeviceInfo, _: &Key, config: &Config) -> Option<&'static Feature> {
        (config.kernel == &CHAIN).then_some(&ASYNC_COPY)
    }
}

pub(crate) fn plan(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    let (dtype, order) = (problem.a.dtype, problem.x.rows);
    if config.kernel == &CPU_SUBSTITUTE {
        let step = Step {
            first_row: 0,
            block: order,
            groups: 1,
            threads: 1,
        };
        problem
            .launch(&CPU_SOURCE, step, plan)?
            .define("LANES", native_lanes(info, dtype))
            .define("BLOCK_TERMS", BLOCK_TERMS)
            .define("WORK", config.unpack::<1>()[0])
            .define("MOST_ROWS", TILE_BYTES / dtype.accumulator().size());
        return Ok(());
    }
    let plan_steps = if config.kernel == &CHAIN {
        plan_chain
    } else {
        plan_blocks
    };
    plan_steps(info, &problem.forward(), config, plan)
}

fn launch_tiles<'p>(
    problem: &Problem,
    config: &Config,
    step: Step,
    plan: &'p mut Plan,
) -> Result<&'p mut Launch> {
    let [_, side, ahead, burst] = config.unpack();
    let chained = config.kernel == &CHAIN;
    Ok(problem
        .launch(if chained { &CHAIN_SOURCE } else { &SOURCE }, step, plan)?
        .define("CHAINED", chained)
        .define("LANES", side)
        .define("AHEAD", ahead)
        .define("BURST", burst)
        .define("BANDED", problem.is_banded())
        .define("RUN_LENGTH", 1))
}

/// One launch, whose work-groups wait for each other.
fn plan_chain(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    let [threads, side] = config.unpack();
    let (dtype, order) = (problem.a.dtype, problem.x.rows);
    let words = (order * problem.x.batch)
        .saturating_mul(board::words_for(dtype))
        .saturating_add(BOARD_START);
    if words > scratch_limit(info) / 8 {
        return Err(Error::unsupported(
            "x is too long to chain in scratch memory",
        ));
    }
    board::plan_empty(words, threads, plan);
    let step = Step {
        first_row: 0,
        block: order,
        groups: order.div_ceil(side),
        threads,
    };
    launch_tiles(problem, config, step, plan)?.define("BOARD_START", BOARD_START);
    Ok(())
}

/// A launch for each block of rows.
fn plan_blocks(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    let [threads, side, _, _, block] = config.unpack();
    let (dtype, order, batch) = (problem.a.dtype, problem.x.rows, problem.x.batch);
    let reach = problem.a.width(1) - 1;
    let scratch = if dtype.is_half() {
        (order * batch).saturating_mul(4)
    } else {
        0
    };
    // One work-group does all where others would find little to do, or no place to run.
    let is_alone =
        reach < 2 * block || batch > info.compute_units as usize || scratch > scratch_limit(info);
    let block = if is_alone { order } else { block };
    plan.need_scratch(if is_alone { 0 } else { scratch });
    for first_row in (0..order).step_by(block) {
        let below = order.saturating_sub(first_row + block);
        let updated = match first_row {
            // The first step only copies the rest of b, if that must be wider than x.
            0 if dtype.is_half() => below,
            0 => 0,
            _ => below.min(reach.saturating_sub(block)),
        };
        let step = Step {
            first_row,
            block,
            groups: 1 + updated.div_ceil(side),
            threads,
        };
        launch_tiles(problem, config, step, plan)?;
    }
    Ok(())
}

//! Dividing a matrix-vector product among work-groups.
//!
//! A work-group sums a tile of y. Where the tiles are too few to fill the device, or their sums are
//! very long, those are split; the pieces then leave partial sums in scratch memory, and a second
//! kernel adds them in a fixed order. A product in place always takes that way, so that x is read
//! before it is written.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::operand::{OPERAND, vector_argument};
use super::problem::Problem;
use crate::family::chain::longest_piece;
use crate::family::plan::{Launch, Plan, Slot, Source, group_size_within, scratch_limit};
use crate::types::{Error, Result, Triangle};

pub(super) const FRAME: &str = include_str!("frame.cl");
const ANY_MATRIX: &str =
    "#define CONTIGUOUS 0\n#define PARTIAL 0\n#define PACKED 0\n#define STRUCTURE 0\n";
static FINISH: Source = Source::new(
    "matvec_finish",
    &[ANY_MATRIX, OPERAND, FRAME, include_str!("finish.cl")],
);

/// Pieces of a band or triangle start on a multiple of this many columns, and so on a whole vector.
const COL_ALIGNMENT: usize = 8;

/// Elements whose product takes long enough for idle units to cost more than a second launch.
const WORTH_EVENING: usize = 1 << 23;

/// `MatVec` in frame.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    a: [i64; 8],
    vectors: [[i64; 4]; 2],
    first_row: u64,
    rows: u64,
    cols: u64,
    split_depth: u64,
    tile: u32,
    tiles: u32,
    splits: u32,
    conjugate: u32,
}

/// What scheduling needs to know of a kernel's configuration.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub threads: usize,
    pub tile: usize,
    /// Pieces are a multiple of this many columns.
    pub step: usize,
    /// The accumulators that share one row's terms in a piece.
    pub accumulators: usize,
    /// Sums of up to this many columns end sooner than a second launch would.
    pub unsplit_depth: usize,
    /// The work-groups wanted for each compute unit; 0 splits only very long sums.
    pub fill: usize,
}

/// Some rows of a product, and how their sums are divided.
pub(super) struct Schedule {
    rows: Range<usize>,
    /// The partial sums of each row; 0 if results go straight to y.
    splits: usize,
    split_depth: usize,
}

/// The size of a one-dimensional grid, which kernels count in 32 bits.
pub(in crate::family) fn count_groups(factors: [usize; 3]) -> Result<usize> {
    factors
        .into_iter()
        .try_fold(1, usize::checked_mul)
        .filter(|&groups| groups <= i32::MAX as usize)
        .ok_or_else(|| Error::unsupported("the call needs 2³¹ or more work-groups"))
}

/// More splits than `wanted`, up to `most`, if so few work-groups would leave many units idle.
fn even_out(tiles: usize, wanted: usize, most: usize, units: usize) -> usize {
    if tiles * wanted >= 2 * units {
        return wanted;
    }
    let busy_percent =
        |splits: usize| 100 * tiles * splits / (tiles * splits).next_multiple_of(units);
    (wanted..=most.min(wanted + 4)).fold(wanted, |best, splits| {
        if busy_percent(splits) > busy_percent(best) + 15 {
            splits
        } else {
            best
        }
    })
}

impl Schedule {
    fn new(info: &DeviceInfo, problem: &Problem, tiling: Tiling, rows: Range<usize>) -> Self {
        let Problem { a, y, .. } = problem;
        let depth = a.width(tiling.tile + COL_ALIGNMENT);
        let tiles = rows.len().div_ceil(tiling.tile) * y.batch;
        let units = info.compute_units as usize;
        let room = most_sums(info, problem) / (rows.len() * y.batch);
        let most = (2 * depth / (tiling.unsplit_depth + 1)).min(room);
        let least = depth.div_ceil(longest_piece(depth, tiling.accumulators));
        let least = least.min(room).max(1);
        let mut wanted = (tiling.fill * units / tiles).min(most).max(least);
        if tiling.fill > 0 && rows.len().saturating_mul(depth) >= WORTH_EVENING {
            wanted = even_out(tiles, wanted, most, units);
        }
        let split_depth = depth.div_ceil(wanted).next_multiple_of(tiling.step);
        let splits = match depth.div_ceil(split_depth) {
            1 => usize::from(problem.in_place),
            splits => splits,
        };
        Self {
            rows,
            splits,
            split_depth,
        }
    }

    /// For kernels that divide the sums in a way of their own.
    pub fn of_all_rows(problem: &Problem, splits: usize) -> Self {
        Self {
            rows: 0..problem.y.rows,
            splits,
            split_depth: 0,
        }
    }

    /// Starts a launch with `pieces` work-groups for each tile, and the arguments of frame.cl.
    pub fn launch<'p>(
        &self,
        source: &'static Source,
        problem: &Problem,
        [tile, pieces, threads]: [usize; 3],
        plan: &'p mut Plan,
    ) -> Result<&'p mut Launch> {
        let Problem { a, x, y, .. } = problem;
        let tiles = self.rows.len().div_ceil(tile);
        let groups = count_groups([tiles, pieces, y.batch])?;
        let sums = (self.splits * y.batch).saturating_mul(self.rows.len());
        plan.need_scratch(sums.saturating_mul(a.dtype.accumulator().size()));
        let arguments = Arguments {
            a: a.argument(),
            vectors: [x, y].map(vector_argument),
            first_row: self.rows.start as u64,
            rows: self.rows.len() as u64,
            cols: a.layout.cols as u64,
            split_depth: self.split_depth as u64,
            tile: tile as u32,
            tiles: tiles as u32,
            splits: self.splits as u32,
            conjugate: a.layout.conjugate.into(),
        };
        Ok(plan
            .launch(source, a.dtype)
            .define("THREADS", threads)
            .define("COL_ALIGNMENT", COL_ALIGNMENT)
            .value(arguments)
            .factor(a.dtype, problem.alpha)
            .factor(a.dtype, problem.beta)
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .buffer(Slot::Operand(2))
            .buffer(Slot::Scratch)
            .grid(groups, threads))
    }

    /// Adds the launch that turns the partial sums into y.
    pub fn finish(&self, info: &DeviceInfo, problem: &Problem, plan: &mut Plan) -> Result<()> {
        let (tile, threads) = if info.kind == DeviceKind::Cpu {
            (4096, 1)
        } else {
            let threads: usize = group_size_within(info, 256);
            // A work-item has eight loads in flight.
            let sharers = self.splits.div_ceil(8).next_power_of_two();
            (threads / sharers.min(threads.div_ceil(4)), threads)
        };
        self.launch(&FINISH, problem, [tile, 1, threads], plan)?;
        Ok(())
    }
}

fn most_sums(info: &DeviceInfo, problem: &Problem) -> usize {
    scratch_limit(info) / problem.a.dtype.accumulator().size()
}

/// Plans the whole product with a kernel, whose own definitions `define` adds.
pub(super) fn plan_tiles(
    info: &DeviceInfo,
    problem: &Problem,
    (source, tiling): (&'static Source, Tiling),
    plan: &mut Plan,
    define: impl Fn(&mut Launch),
) -> Result<()> {
    let Problem { a, x, y, .. } = *problem;
    // In place, the sums wait in scratch memory, a block at a time.
    let room = match problem.in_place {
        true => (most_sums(info, problem) / tiling.tile).max(1) * tiling.tile,
        false => usize::MAX,
    };
    let (blocks, members) = (y.rows.div_ceil(room), (room / y.rows).max(1));
    for first in (0..y.batch).step_by(members) {
        let mut part = *problem;
        [part.a.layout, part.x, part.y] = [a.layout, x, y]
            .map(|layout| layout.take_batch(first..y.batch.min(first.saturating_add(members))));
        for block in 0..blocks {
            // No block may need the entries of x that an earlier one has replaced.
            let start = room
                * match a.pattern.triangle() {
                    Triangle::Upper => block,
                    Triangle::Lower => blocks - 1 - block,
                };
            let schedule = Schedule::new(info, &part, tiling, start..y.rows.min(start + room));
            let grid = [tiling.tile, schedule.splits.max(1), tiling.threads];
            define(a.describe(schedule.launch(source, &part, grid, plan)?));
            if schedule.splits > 0 {
                schedule.finish(info, &part, plan)?;
            }
        }
    }
    Ok(())
}

/// Plans y = β·y, for α = 0 or an empty sum.
pub(crate) fn plan_without_terms(
    info: &DeviceInfo,
    problem: &Problem,
    plan: &mut Plan,
) -> Result<()> {
    let problem = Problem {
        alpha: Complex64::ZERO,
        ..*problem
    };
    Schedule::of_all_rows(&problem, 0).finish(info, &problem, plan)
}

//! The family of rank-one and rank-two updates, which read and write each stored element once.

mod problem;

use weftblas_cl::DeviceInfo;

pub(crate) use problem::Problem;

use super::lanes::{LANES, admits_lanes, native_lanes};
use super::matvec::cpu::{LEAST_PIECE, WIDE};
use super::matvec::gpu::{self, GROUP, group_size, suits};
use super::matvec::operand::OPERAND;
use super::{Config, Family, Kernel, Key, Param};
use crate::family::plan::{Plan, Source};
use crate::types::Result;

const FRAME: &str = include_str!("frame.cl");
static SOURCE: Source = Source::new(
    "rank_outer",
    &[OPERAND, FRAME, GROUP, include_str!("outer.cl")],
);
static CPU_SOURCE: Source = Source::new(
    "rank_cpu_outer",
    &[OPERAND, FRAME, LANES, WIDE, include_str!("cpu_outer.cl")],
);

/// A work-group has the shape of one step of GEMV's `columns`.
static OUTER: Kernel = Kernel {
    name: "outer",
    params: gpu::PARAMS.split_at(5).0,
};
static CPU_OUTER: Kernel = Kernel {
    name: "cpu-outer",
    // The most rows in a tile.
    params: &[Param::run_time("TILE", &[512, 2048, 8192, 32768])],
};
static KERNELS: &[&Kernel] = &[&OUTER, &CPU_OUTER];

/// Its keys' extents are the length of A's contiguous lines, their number, and the batch.
pub(crate) struct Rank;

pub(crate) static RANK: Rank = Rank;

impl Family for Rank {
    fn name(&self) -> &'static str {
        "rank"
    }

    fn classes(&self) -> &'static [&'static str] {
        problem::CLASSES
    }

    fn kernels(&self) -> &'static [&'static Kernel] {
        KERNELS
    }

    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool {
        if config.kernel == &CPU_OUTER {
            return admits_lanes(info);
        }
        let [threads, lanes, vw, work, ahead] = config.unpack();
        let own_bytes = vw * work * ahead * key.dtype.accumulator().size();
        suits(info, threads)
            && lanes <= threads
            && vw <= key.dtype.full_run()
            && own_bytes <= 128
            && own_bytes * threads <= 64 << 10
    }

    fn proposals(&self, info: &DeviceInfo, key: &Key) -> Vec<Config> {
        let [rows, cols, ..] = key.extents();
        let (vw, ahead) = (key.dtype.full_run().min(rows), cols.min(4));
        let gpu = [256, 128, 32].map(|most_threads| {
            let most_threads = group_size(info, most_threads);
            let most_teams = (cols / ahead).min(most_threads);
            let lanes = (rows / vw).min(most_threads / most_teams.min(4));
            let threads = group_size(info, most_threads.min(lanes * most_teams));
            Config::new(
                &OUTER,
                &[threads, lanes, vw, 1, ahead].map(|value| value as u16),
            )
        });
        [Config::new(&CPU_OUTER, &[8192])]
            .into_iter()
            .chain(gpu)
            .flatten()
            .collect()
    }
}

pub(crate) fn plan(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    let a = &problem.a;
    if config.kernel == &CPU_OUTER {
        let rows = a.layout.rows.min(config.unpack::<1>()[0]);
        problem
            .launch(&CPU_SOURCE, [rows, LEAST_PIECE / rows], 1, plan)?
            .define("LANES", native_lanes(info, a.dtype));
        return Ok(());
    }
    let [threads, lanes, vw, work, ahead] = config.unpack();
    problem
        .launch(
            &SOURCE,
            [lanes * vw * work, threads / lanes * ahead],
            threads,
            plan,
        )?
        .define("LANES", lanes)
        .define("VW", vw)
        .define("WORK", work)
        .define("AHEAD", ahead)
        .define("SIMULATED", info.is_oclgrind())
        .define("RUN_LENGTH", a.run_length(vw));
    Ok(())
}

//! The main loops that multiply with ordinary instructions: `tiles`, which is portable, and
//! `async-tiles`, which feeds the same loop with NVIDIA's asynchronous copies.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::nvidia::ASYNC_COPY_TEXT;
use super::problem::{Kind, Operand, Problem};
use super::schedule::{FRAME, Schedule, rank_by_time, resident_by_registers};
use super::{Costs, Cut, FOR_A, FOR_B, MainLoop, Tiling, pack};
use crate::family::plan::{Plan, Source};
use crate::family::{Config, Feature, Kernel, Param, Probe};
use crate::types::{DType, Result};

const SIDES: &str = "#define A_SIDE BM\n#define B_SIDE BN\n#define A_SHARE TM\n#define B_SHARE TN\n#define A_READ_RUN EMIT_RUN\n";
const LOADER: &str = include_str!("tiles_loader.cl");
const LOOP: &str = include_str!("tiles.cl");

static SOURCE: Source = Source::new(
    "gemm_tiles",
    &[FRAME, SIDES, FOR_A, LOADER, FOR_B, LOADER, LOOP],
);
static ASYNC_SOURCE: Source = Source::new(
    "gemm_tiles",
    &[
        FRAME,
        ASYNC_COPY_TEXT,
        SIDES,
        FOR_A,
        LOADER,
        FOR_B,
        LOADER,
        LOOP,
    ],
);

/// The async kernel's parameters; the portable one has all but the last two.
static PARAMS: [Param; 10] = [
    Param::compiled("BM", &[4, 8, 16, 32, 64, 128, 256]),
    Param::compiled("BN", &[4, 8, 16, 32, 64, 128, 256]),
    Param::compiled("BK", &[4, 8, 16, 32, 64]),
    Param::compiled("TM", &[1, 2, 4, 8, 16]),
    Param::compiled("TN", &[1, 2, 4, 8, 16]),
    // The order of a work-item's products. For quads, 2 and 3 also do without a packed dot product.
    Param::compiled("ORDER", &[0, 1, 2, 3]),
    Param::compiled("PACK", &[0, 1, 2]),
    // The work-groups that keep a compute unit busy, where no costs have been measured.
    Param::run_time("FILL", &[1, 2, 3, 4, 6, 8]),
    Param::compiled("STAGES", &[2, 3, 4]),
    // Whether K-major operands are copied asynchronously too, one element at a time.
    Param::compiled("DEEP", &[0, 1]),
];

pub(super) static KERNEL: Kernel = Kernel {
    name: "tiles",
    params: PARAMS.split_at(8).0,
};
pub(super) static ASYNC_KERNEL: Kernel = Kernel {
    name: "async-tiles",
    params: &PARAMS,
};

pub(super) struct Tiles {
    asynchronous: bool,
}

pub(super) static TILES: Tiles = Tiles {
    asynchronous: false,
};
pub(super) static ASYNC_TILES: Tiles = Tiles { asynchronous: true };

/// Inline PTX, and `cp.async` to a local pointer's address.
pub(crate) static ASYNC_COPY: Feature = Feature {
    name: "async-copy",
    is_expected_on: |info| info.nvidia_sm >= Some(80),
    uses_matrix_units: false,
    includes: None,
    probe: Probe::Product(
        || Config::new(&ASYNC_KERNEL, &[16, 16, 8, 2, 2, 0, 0, 1, 3, 1]),
        DType::F32,
    ),
};

/// Shapes as BM, BN, BK, TM, TN for 4-byte sums, with their speed on full tiles.
const SHAPES: &[([u16; 5], f32)] = &[
    ([128, 128, 8, 8, 16], 1.0),
    ([128, 64, 16, 8, 8], 0.97),
    ([128, 64, 8, 8, 8], 0.96),
    ([64, 64, 16, 8, 4], 0.8),
    ([64, 64, 16, 8, 8], 0.79),
    ([128, 32, 16, 8, 4], 0.75),
    ([32, 128, 16, 4, 8], 0.75),
    ([128, 16, 16, 4, 4], 0.5),
    ([16, 128, 16, 4, 4], 0.5),
    ([32, 32, 32, 4, 4], 0.5),
    ([32, 32, 32, 4, 2], 0.4),
    ([128, 4, 16, 1, 4], 0.17),
    ([4, 128, 16, 4, 1], 0.17),
    ([16, 16, 16, 2, 2], 0.2),
    ([8, 8, 8, 2, 1], 0.06),
];

impl Tiles {
    fn config(&self, [bm, bn, bk, tm, tn]: [u16; 5], dtype: DType) -> Option<Config> {
        // Wider sums get a smaller tile, in about the same registers and local memory.
        let halve = |side: u16, share: u16| {
            if share >= 8 {
                (side / 2, share / 2)
            } else {
                (side, share)
            }
        };
        let size = dtype.accumulator().size();
        let (bn, tn) = if size >= 8 { halve(bn, tn) } else { (bn, tn) };
        let (bm, tm) = if size >= 16 { halve(bm, tm) } else { (bm, tm) };
        let bk = if size >= 8 { 8 } else { bk };
        let order = if dtype.is_complex() { 3 } else { 0 };
        let fill = (512 / (bm / tm * (bn / tn))).clamp(2, 8);
        let fill = if tm * tn > 64 { 2 } else { fill };
        Config::new(
            self.kernel(),
            &[bm, bn, bk, tm, tn, order, 0, fill, 3, 1][..self.kernel().params.len()],
        )
    }

    fn stages(&self, config: &Config) -> usize {
        config.unpack::<9>()[8].max(2)
    }
}

impl MainLoop for Tiles {
    fn kernel(&self) -> &'static Kernel {
        if self.asynchronous {
            &ASYNC_KERNEL
        } else {
            &KERNEL
        }
    }

    fn accepts(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> bool {
        let [bm, bn, bk, tm, tn, _, pack] = config.unpack();
        if tm > bm
            || tn > bn
            || (self.asynchronous
                && (kind.precision.a.is_half() || !(ASYNC_COPY.is_expected_on)(info)))
        {
            return false;
        }
        let size = kind.precision.sum.size();
        let threads = bm / tm * (bn / tn);
        let local_bytes = self.stages(config) * bk * ((bm + bn) * size + 32);
        let sum_bytes = tm * tn * size;
        let loads_per_item = (bm + bn) * bk / threads;
        let least_threads = if info.nvidia_sm.is_some() { 32 } else { 1 };
        let packs_something = !kind.aligned || (pack == 2 && (kind.a_k_major || kind.b_k_major));
        (least_threads..=info.max_group_size.min(512)).contains(&threads)
            && local_bytes as u64 <= info.local_memory
            && sum_bytes <= 512
            && sum_bytes * threads <= 128 << 10
            && (loads_per_item * size <= 256 || threads == 1 && bk == 4)
            // The loop is unrolled, and compiling more than this takes seconds.
            && bk * sum_bytes <= 8192
            && (pack == 0 || packs_something)
    }

    fn proposals(&self, info: &DeviceInfo, kind: Kind, extents: [usize; 4]) -> Vec<Config> {
        let configs = SHAPES.iter().filter_map(|&(shape, speed)| {
            let config = self.config(shape, kind.precision.a)?;
            // Only NVIDIA's cards are known to have the registers for 128 sums.
            let has_registers = shape[3] * shape[4] <= 64 || info.nvidia_sm.is_some();
            (has_registers && self.accepts(info, kind, &config)).then_some((config, speed))
        });
        let keep = if info.kind == DeviceKind::Cpu { 1 } else { 4 };
        let anywhere =
            Config::new(&KERNEL, &[4, 4, 4, 4, 4, 0, 0, 1]).filter(|_| !self.asynchronous);
        let mut best = rank_by_time(info, extents, configs, keep);
        best.extend(anywhere);
        if kind.precision.a.is_integer() && !self.asynchronous {
            // In case the compiler refuses the packed dot product that it seems to have.
            best.extend(Config::new(&KERNEL, &[32, 32, 8, 4, 4, 2, 0, 4]));
            best.extend(Config::new(&KERNEL, &[4, 4, 4, 4, 4, 2, 0, 1]));
        }
        best
    }

    fn needs(&self, _: &DeviceInfo, _: Kind, _: &Config) -> Option<&'static Feature> {
        self.asynchronous.then_some(&ASYNC_COPY)
    }

    fn tiling(&self, _: &DeviceInfo, problem: &Problem, config: &Config) -> Option<Tiling> {
        let [bm, bn, bk, _, _, _, pack] = config.unpack();
        let copies = pack::Copies::for_packing(problem, pack::packing(problem, pack, false));
        Some(Tiling::fixed([bm, bn, bk], copies))
    }

    fn estimate(&self, _: &DeviceInfo, kind: Kind, config: &Config) -> Option<Costs> {
        let ([bm, bn, bk, tm, tn, _, _, fill], sum) = (config.unpack(), kind.precision.sum);
        let operations = (sum.size() / 4 * sum.parts()) as f32;
        // A work-item with few sums waits for local memory.
        let reads = 3.6 * (tm + tn) as f32 / (tm * tn * sum.parts()) as f32;
        let costs = Costs::guess(200_000.0 / operations / reads.max(1.0));
        let resident = resident_by_registers(bm / tm * (bn / tn), tm * tn * sum.size());
        Some(costs.filled_by([bm, bn, bk], fill, resident, sum))
    }

    fn plan(
        &self,
        info: &DeviceInfo,
        problem: &Problem,
        config: &Config,
        cut: Cut,
        plan: &mut Plan,
    ) -> Result<()> {
        let [bm, bn, bk, tm, tn, order, pack, _, _, k_major_async] = config.unpack();
        let threads = bm / tm * (bn / tn);
        let sum_run = problem.precision.sum.full_run();
        // A CPU gets NVIDIA's form of the loop too, so that it can be checked without such a card.
        let is_pipelined = info.nvidia_sm.is_some() || info.kind == DeviceKind::Cpu;
        let problem = &problem.folded();
        pack::in_blocks(
            info,
            problem,
            pack::packing(problem, pack, false),
            plan,
            &|block, scratch_start, plan| {
                let schedule =
                    Schedule::prepare(info, block, [bm, bn, bk], cut, scratch_start, plan)?;
                let is_async = |operand: &Operand| {
                    self.asynchronous && (k_major_async == 1 || !operand.k_major)
                };
                // An asynchronous copy cannot transpose a vector.
                let run = |operand: &Operand| {
                    if operand.vectors && !(operand.k_major && is_async(operand)) {
                        sum_run
                    } else {
                        1
                    }
                };
                let Problem { a, b, .. } = block;
                let launch = schedule
                    .launch_main(
                        if self.asynchronous {
                            &ASYNC_SOURCE
                        } else {
                            &SOURCE
                        },
                        block,
                        plan,
                    )
                    .define("TM", tm)
                    .define("TN", tn)
                    .define("ORDER", order)
                    .define("THREADS", threads)
                    .define("ON_CPU", info.kind == DeviceKind::Cpu)
                    .define("PIPELINED", is_pipelined)
                    .define("STAGES", self.stages(config))
                    .define("EMIT_RUN", sum_run.min(tm))
                    .define("B_READ_RUN", sum_run.min(tn))
                    .define("A_RUN", run(a))
                    .define("B_RUN", run(b))
                    .define("A_ASYNC", is_async(a))
                    .define("B_ASYNC", is_async(b))
                    .grid(schedule.pieces(), threads);
                if block.precision.a.is_integer() {
                    launch
                        .define("PACKED_DOT", order < 2)
                        .define("SM", info.nvidia_sm.unwrap_or(0));
                }
                schedule.finish(info, block, plan);
                Ok(())
            },
        )
    }
}

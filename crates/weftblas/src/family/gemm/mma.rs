//! The main loop that feeds a tile instruction with NVIDIA's asynchronous copies, from sm_80 on.

use weftblas_cl::DeviceInfo;

use super::instruction::{LARGE_LOCAL, MMA_SYNC_SHAPES, TileInstruction};
use super::nvidia::{ASYNC_COPY_TEXT, emit_run, true_local_memory};
use super::problem::{Form, Kind, Problem};
use super::schedule::{FRAME, Schedule, rank_by_time, resident_by_registers};
use super::{Costs, Cut, FOR_A, FOR_B, MainLoop, Patches, Tiling, channels_last, pack};
use crate::family::plan::{INSTRUCTION, Plan, Source};
use crate::family::{Config, Feature, Kernel, Param};
use crate::types::{DType, Error, Precision, Result};

/// A chunk is the 16 bytes that copies and swizzles move together.
const SIDES: &str = "#define A_SIDE BM\n#define B_SIDE BN\n#define A_SHARE WM\n#define B_SHARE WN\n\
    #define A_IS_B 0\n#define B_IS_B 1\nenum { CHUNK = 16 / T_BYTES };\n";
const LOADER: &str = include_str!("mma_loader.cl");
static SOURCE: Source = Source::new(
    "gemm_mma",
    &[
        FRAME,
        ASYNC_COPY_TEXT,
        INSTRUCTION,
        SIDES,
        FOR_A,
        LOADER,
        FOR_B,
        LOADER,
        include_str!("mma_patches.cl"),
        include_str!("mma.cl"),
    ],
);

pub(super) static KERNEL: Kernel = Kernel {
    name: "mma",
    params: &[
        Param::compiled("BM", &[16, 32, 64, 128, 256]),
        Param::compiled("BN", &[16, 32, 64, 128, 256]),
        Param::compiled("BK", &[8, 16, 32, 64, 128]),
        Param::compiled("WM", &[16, 32, 64]),
        Param::compiled("WN", &[16, 32, 64]),
        Param::compiled("STAGES", &[2, 3, 4, 5, 6]),
        // The instruction's variant. Only doubles have a choice.
        Param::compiled("CELLS", &[1, 2]),
        Param::compiled("EMIT", &[2, 4, 8]),
        // In a half-precision convolution, 1 puts the channels last.
        Param::compiled("PACK", &[0, 1]),
        Param::run_time("FILL", &[1, 2, 3, 4]),
    ],
};

pub(super) struct Mma;

/// BM, BN, a tile's depth in bytes, WM, WN, STAGES and FILL, with the speed on full tiles.
const FLOAT_SHAPES: &[([u16; 7], f32)] = &[
    ([128, 128, 128, 64, 64, 3, 2], 1.0),
    ([256, 128, 128, 64, 64, 3, 1], 1.04),
    ([128, 128, 64, 64, 64, 3, 2], 0.9),
    ([128, 128, 64, 64, 32, 3, 2], 0.8),
    ([128, 64, 128, 64, 32, 3, 2], 0.75),
    ([64, 64, 128, 32, 32, 3, 3], 0.55),
    ([128, 32, 128, 32, 32, 4, 2], 0.4),
    ([32, 128, 128, 32, 32, 4, 2], 0.4),
    ([64, 16, 256, 16, 16, 4, 2], 0.2),
    ([16, 64, 256, 16, 16, 4, 2], 0.2),
    ([32, 32, 128, 16, 16, 4, 4], 0.25),
];
const DOUBLE_SHAPES: &[([u16; 7], f32)] = &[
    ([128, 128, 128, 64, 32, 3, 1], 1.0),
    ([128, 64, 128, 64, 32, 3, 2], 0.99),
    ([64, 64, 128, 32, 32, 3, 2], 0.9),
    ([64, 32, 128, 32, 16, 4, 3], 0.7),
    ([32, 32, 128, 16, 16, 3, 4], 0.5),
    ([64, 16, 128, 16, 16, 4, 4], 0.4),
    ([16, 64, 128, 16, 16, 4, 4], 0.4),
];

fn local_bytes(dtype: DType, config: &Config) -> usize {
    let [bm, bn, bk, _, _, stages] = config.unpack();
    stages * (bm + bn) * bk * dtype.size()
}

/// The configuration's instruction, its work-items, and the bytes of sums that each holds.
fn resources(
    info: &DeviceInfo,
    precision: Precision,
    config: &Config,
) -> Option<(&'static TileInstruction, usize, usize)> {
    let [bm, bn, _, wm, wn, _, variant] = config.unpack();
    let instruction = (MMA_SYNC_SHAPES.iter())
        .find(|shape| shape.variant == variant && shape.serves(info, precision))?;
    let sum_bytes = wm * wn / instruction.lanes * precision.sum.size();
    Some((
        instruction,
        instruction.lanes * (bm / wm) * (bn / wn),
        sum_bytes,
    ))
}

/// The patches of a convolution whose images this PACK copies.
fn with_channels_last(problem: &Problem, pack: usize) -> Option<Patches> {
    problem
        .patches()
        .filter(|_| pack == 1 && problem.precision.a.is_half())
}

impl MainLoop for Mma {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn accepts(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> bool {
        let [bm, bn, bk, wm, _, _, _, emit, pack] = config.unpack();
        let dtype = kind.precision.a;
        let Some((instruction, threads, sum_bytes)) = resources(info, kind.precision, config)
        else {
            return false;
        };
        (instruction.lanes..=512).contains(&threads)
            && sum_bytes <= instruction.most_sum_bytes
            && sum_bytes * threads <= 128 << 10
            && bk >= 2 * instruction.block[2]
            && (64..=256).contains(&(bk * dtype.size()))
            // The work-group copies a whole line at a time, and each work-item at most 32 chunks.
            && bm.max(bn) * dtype.size() <= 16 * threads
            && (bm + bn) * bk * dtype.size() <= 32 * 16 * threads
            && emit <= (wm / 4).min(16 / dtype.size()).max(2)
            && local_bytes(dtype, config) <= true_local_memory(info)
            && (!kind.patches || bm * bk <= 64 * threads)
            && (pack == 0 || !kind.aligned || (kind.patches && dtype.is_half()))
    }

    fn proposals(&self, info: &DeviceInfo, kind: Kind, extents: [usize; 4]) -> Vec<Config> {
        let size = kind.precision.a.size() as u16;
        let (shapes, variant, emit) = if kind.precision.a.is_double() {
            (DOUBLE_SHAPES, 1, 2)
        } else {
            (FLOAT_SHAPES, 2, 4)
        };
        let worth_packing = kind.precision.a.is_half()
            && match kind.patches {
                true => extents[2] >= 256,
                false => !kind.aligned && extents[0].min(extents[1]) >= 256,
            };
        let configs = |pack: bool| {
            shapes.iter().filter_map(
                move |&([bm, bn, depth_bytes, wm, wn, stages, fill], speed)| {
                    let config = Config::new(
                        &KERNEL,
                        &[
                            bm,
                            bn,
                            depth_bytes / size,
                            wm,
                            wn,
                            stages,
                            variant,
                            emit,
                            pack.into(),
                            fill,
                        ],
                    )?;
                    // Gathering wants more warps, with registers to spare.
                    let crowded = kind.patches && wm * wn > 2048;
                    (!crowded && self.accepts(info, kind, &config)).then_some((config, speed))
                },
            )
        };
        let mut best = rank_by_time(info, extents, configs(worth_packing), 3);
        // Last, one that needs neither scratch memory nor large local memory.
        let modest = configs(false).filter(|(config, _)| {
            local_bytes(kind.precision.a, config) as u64 <= info.local_memory
        });
        best.extend(rank_by_time(info, extents, modest, 1));
        best
    }

    fn needs(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> Option<&'static Feature> {
        let large = local_bytes(kind.precision.a, config) as u64 > info.local_memory;
        let (instruction, ..) = resources(info, kind.precision, config)?;
        Some(if large {
            &LARGE_LOCAL
        } else {
            instruction.feature
        })
    }

    fn tiling(&self, _: &DeviceInfo, problem: &Problem, config: &Config) -> Option<Tiling> {
        let [bm, bn, bk, _, _, _, _, _, pack] = config.unpack();
        let copies = match with_channels_last(problem, pack) {
            Some(patches) => channels_last::copies(problem, patches),
            None => pack::Copies::for_packing(problem, pack::packing(problem, pack, true)),
        };
        Some(Tiling::fixed([bm, bn, bk], copies))
    }

    fn estimate(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> Option<Costs> {
        let ([bm, bn, bk, _, _, _, _, _, pack, fill], dtype) = (config.unpack(), kind.precision.a);
        let (instruction, threads, sum_bytes) = resources(info, kind.precision, config)?;
        let by_memory = true_local_memory(info) / local_bytes(dtype, config);
        let resident = resident_by_registers(threads, sum_bytes).min(by_memory);
        let mut costs = Costs::guess(instruction.rate(dtype) as f32);
        if dtype.is_half() && pack == 0 && (kind.patches || !kind.aligned) {
            // Single halves pass through registers.
            costs.load *= 4.0;
        }
        Some(costs.filled_by([bm, bn, bk], fill, resident, kind.precision.sum))
    }

    fn plan(
        &self,
        info: &DeviceInfo,
        problem: &Problem,
        config: &Config,
        cut: Cut,
        plan: &mut Plan,
    ) -> Result<()> {
        let [bm, bn, bk, wm, wn, stages, _, emit, pack] = config.unpack();
        let (instruction, threads, _) = resources(info, problem.precision, config)
            .ok_or_else(|| Error::unsupported("the device has no such instruction"))?;
        let multiply = |block: &Problem, scratch_start, plan: &mut Plan| {
            let schedule = Schedule::prepare(info, block, [bm, bn, bk], cut, scratch_start, plan)?;
            instruction
                .describe(schedule.launch_main(&SOURCE, block, plan))
                .define("WM", wm)
                .define("WN", wn)
                .define("STAGES", stages)
                .define("SM", info.nvidia_sm.unwrap_or(0))
                .define("THREADS", threads)
                .define("EMIT_RUN", emit_run(block, emit, wm))
                .define("A_VECTORS", block.a.vectors)
                .define("B_VECTORS", block.b.vectors)
                .grid(schedule.pieces(), threads);
            schedule.finish(info, block, plan);
            Ok(())
        };
        if let Some(patches) = with_channels_last(problem, pack) {
            return channels_last::in_batches(info, problem, patches, plan, &multiply);
        }
        let mut problem = problem.folded();
        // Patches are gathered into the layout of a K-major operand.
        problem.a.k_major |= matches!(problem.form, Form::Patches(_));
        pack::in_blocks(
            info,
            &problem,
            pack::packing(&problem, pack, true),
            plan,
            &multiply,
        )
    }
}

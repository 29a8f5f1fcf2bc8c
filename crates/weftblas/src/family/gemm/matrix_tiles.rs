//! The portable main loop for tile instructions: `matrix-tiles` feeds the device's own, and
//! `turing-tiles` feeds Turing's on the later cards that still have it.

use weftblas_cl::DeviceInfo;

use super::instruction::{self, LARGE_LOCAL, TileInstruction};
use super::nvidia::{emit_run, true_local_memory};
use super::problem::{Kind, Problem};
use super::schedule::{FRAME, Schedule, rank_by_time, resident_by_registers};
use super::{Costs, Cut, FOR_A, FOR_B, MainLoop, Tiling, channels_last, pack};
use crate::family::plan::{INSTRUCTION, Plan, Source};
use crate::family::{Config, Feature, Kernel, Param};
use crate::types::{DType, Error, Result};

const OPERAND: &str = concat!(
    include_str!("matrix_layout.cl"),
    include_str!("matrix_loader.cl")
);
static SOURCE: Source = Source::new(
    "gemm_matrix_tiles",
    &[
        FRAME,
        include_str!("matrix_model.cl"),
        INSTRUCTION,
        include_str!("matrix_operands.cl"),
        FOR_A,
        OPERAND,
        FOR_B,
        OPERAND,
        include_str!("matrix_tiles.cl"),
    ],
);

static PARAMS: [Param; 8] = [
    Param::compiled("BM", &[16, 32, 64, 128, 256]),
    Param::compiled("BN", &[16, 32, 64, 128, 256]),
    Param::compiled("BK", &[8, 16, 32, 64, 128]),
    Param::compiled("WM", &[8, 16, 32, 64]),
    Param::compiled("WN", &[8, 16, 32, 64]),
    Param::compiled("STAGES", &[1, 2]),
    // Whether a warp reads each slice while it multiplies the one before.
    Param::compiled("AHEAD", &[0, 1]),
    // In a convolution, 1 puts the channels last.
    Param::compiled("PACK", &[0, 1]),
];

pub(super) static KERNEL: Kernel = Kernel {
    name: "matrix-tiles",
    params: &PARAMS,
};
pub(super) static TURING_KERNEL: Kernel = Kernel {
    name: "turing-tiles",
    params: &PARAMS,
};

pub(super) struct MatrixTiles {
    kernel: &'static Kernel,
    /// It feeds the first of these that the device has.
    instructions: &'static [&'static [TileInstruction]],
}

pub(super) static MATRIX_TILES: MatrixTiles = MatrixTiles {
    kernel: &KERNEL,
    instructions: instruction::PORTABLY_FED,
};
pub(super) static TURING_TILES: MatrixTiles = MatrixTiles {
    kernel: &TURING_KERNEL,
    instructions: &[&instruction::TURING],
};

/// A small configuration that suits every instruction and type, with two warps of several blocks each.
pub(super) fn probe(kernel: &'static Kernel) -> Option<Config> {
    Config::new(kernel, &[32, 32, 32, 32, 16, 1, 0, 0])
}

fn threads(instruction: &TileInstruction, config: &Config) -> usize {
    let [bm, bn, _, wm, wn] = config.unpack();
    instruction.lanes * (bm / wm) * (bn / wn)
}

fn sum_bytes(instruction: &TileInstruction, kind: Kind, config: &Config) -> usize {
    let [_, _, _, wm, wn] = config.unpack();
    wm * wn / instruction.lanes * kind.precision.sum.size()
}

fn local_bytes(dtype: DType, config: &Config) -> usize {
    let [bm, bn, bk, _, _, stages] = config.unpack();
    stages * (bm + bn) * bk * dtype.size()
}

/// A driver may keep a little local memory for itself, so all that it reports is too much.
fn needs_large_local(info: &DeviceInfo, dtype: DType, config: &Config) -> bool {
    local_bytes(dtype, config) as u64 >= info.local_memory
}

fn most_local_bytes(info: &DeviceInfo) -> usize {
    match (LARGE_LOCAL.is_expected_on)(info) {
        true => true_local_memory(info),
        false => (info.local_memory as usize).saturating_sub(1),
    }
}

impl MatrixTiles {
    fn instruction(&self, info: &DeviceInfo, kind: Kind) -> Option<&'static TileInstruction> {
        let mut all = self.instructions.iter().copied().flatten();
        all.find(|instruction| instruction.serves(info, kind.precision))
    }
}

impl MainLoop for MatrixTiles {
    fn kernel(&self) -> &'static Kernel {
        self.kernel
    }

    fn accepts(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> bool {
        let ([bm, bn, bk, wm, wn, _, ahead, pack], dtype) = (config.unpack(), kind.precision.a);
        let Some(instruction) = self.instruction(info, kind) else {
            return false;
        };
        let (threads, sum_bytes) = (
            threads(instruction, config),
            sum_bytes(instruction, kind, config),
        );
        let [_, block_cols, slice] = instruction.block;
        (instruction.lanes..=info.max_group_size.min(512)).contains(&threads)
            // NVIDIA's blocks are 8 rows high, but are read in pairs.
            && wm.min(wn) >= if instruction.lanes < 32 { 8 } else { 16 }
            && wn >= block_cols
            && sum_bytes <= instruction.most_sum_bytes
            && sum_bytes * threads <= 128 << 10
            && bk >= slice << ahead
            && (32..=256).contains(&(bk * dtype.size()))
            // The work-group reads a whole line at a time, and each work-item an element or more, but at most 16 chunks.
            && bm.max(bn).max(bk) * dtype.size() <= 16 * threads
            && bm.min(bn) * bk >= threads
            && (bm + bn) * bk * dtype.size() <= 16 * 16 * threads
            && local_bytes(dtype, config) <= most_local_bytes(info)
            && (pack == 0 || !kind.aligned || kind.patches)
    }

    fn proposals(&self, info: &DeviceInfo, kind: Kind, extents: [usize; 4]) -> Vec<Config> {
        // On Turing itself, the two kernels are one.
        let is_twin = self.kernel == &TURING_KERNEL && info.nvidia_sm < Some(80);
        let Some(instruction) = self.instruction(info, kind).filter(|_| !is_twin) else {
            return Vec::new();
        };
        let size = kind.precision.a.size() as u16;
        let worth_packing = match kind.patches {
            true => extents[2] >= 256,
            // Single elements come so slowly that even a thin product repays a copy, if it is large.
            false => {
                !kind.aligned
                    && (extents[0].min(extents[1]) >= 256
                        || extents[0].max(extents[1]).saturating_mul(extents[2]) >= 1 << 22)
            }
        };
        let configs = |pack: bool| {
            (instruction.starts.iter()).filter_map(move |&(mut values, speed)| {
                values[2] /= size;
                let config = Config::new(self.kernel, &[&values[..], &[pack.into()]].concat())?;
                // Gathering wants registers to spare.
                let crowded = kind.patches
                    && 2 * sum_bytes(instruction, kind, &config) > instruction.most_sum_bytes;
                (!crowded && self.accepts(info, kind, &config)).then_some((config, speed))
            })
        };
        // Where other loops have the matrix units, it is only their fallback.
        let count = if info.nvidia_sm >= Some(80) { 1 } else { 3 };
        let mut best = rank_by_time(info, extents, configs(worth_packing), count);
        // Last, one that needs neither scratch memory nor large local memory.
        let modest =
            configs(false).filter(|(config, _)| !needs_large_local(info, kind.precision.a, config));
        best.extend(rank_by_time(info, extents, modest, 1));
        best
    }

    fn needs(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> Option<&'static Feature> {
        let own = self.instruction(info, kind)?.feature;
        let is_large = needs_large_local(info, kind.precision.a, config);
        Some(if is_large { &LARGE_LOCAL } else { own })
    }

    fn tiling(&self, info: &DeviceInfo, problem: &Problem, config: &Config) -> Option<Tiling> {
        let [bm, bn, bk, _, _, _, _, pack] = config.unpack();
        let copies = match problem.patches() {
            Some(patches) if pack == 1 => channels_last::copies(problem, patches),
            _ => pack::Copies::for_packing(problem, pack::packing(problem, pack, true)),
        };
        Some(Tiling {
            joined_units: self.instruction(info, problem.kind())?.joined_units,
            ..Tiling::fixed([bm, bn, bk], copies)
        })
    }

    fn estimate(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> Option<Costs> {
        let ([bm, bn, bk, wm, wn, _, _, pack], dtype) = (config.unpack(), kind.precision.a);
        let instruction = self.instruction(info, kind)?;
        let by_memory = (most_local_bytes(info) + 1) / local_bytes(dtype, config);
        let by_registers = resident_by_registers(
            threads(instruction, config),
            sum_bytes(instruction, kind, config),
        );
        let resident = by_registers.min(by_memory);
        let mut costs = Costs::guess(instruction.rate(dtype) as f32);
        // A warp with few sums reads more of local memory for each, and some of that time shows.
        costs.product += 2.5 * (dtype.size() * (wm + wn)) as f32 / (wm * wn) as f32;
        // So does some of the time that a small tile takes to pass through registers.
        costs.product *= 1.0 + 8.0 * (bm + bn) as f32 / (bm * bn) as f32;
        if pack == 0 && (kind.patches || !kind.aligned) {
            // Single elements are not read ahead.
            costs.load *= 16.0 / dtype.size() as f32;
        }
        // Loads run a step ahead, so one work-group can keep a unit busy.
        Some(costs.filled_by([bm, bn, bk], 0, resident, kind.precision.sum))
    }

    fn plan(
        &self,
        info: &DeviceInfo,
        problem: &Problem,
        config: &Config,
        cut: Cut,
        plan: &mut Plan,
    ) -> Result<()> {
        let [bm, bn, bk, wm, wn, stages, ahead, pack] = config.unpack();
        let instruction = (self.instruction(info, problem.kind()))
            .ok_or_else(|| Error::unsupported("the device has no such instruction"))?;
        let threads = threads(instruction, config);
        let multiply = |block: &Problem, scratch_start, plan: &mut Plan| {
            let schedule = Schedule::prepare(info, block, [bm, bn, bk], cut, scratch_start, plan)?;
            let run = match instruction.sum_run {
                Some(run) => run.min(block.precision.output.full_run()),
                // Lanes shuffle for any other length, which the model cannot.
                None if info.models_matrix_units => 2,
                None => emit_run(block, 4, wm),
            };
            instruction
                .describe(schedule.launch_main(&SOURCE, block, plan))
                .define("MODELLED", info.models_matrix_units)
                .define("WM", wm)
                .define("WN", wn)
                .define("STAGES", stages)
                .define("AHEAD", ahead)
                .define("THREADS", threads)
                .define("EMIT_RUN", run)
                .define("A_VECTORS", block.a.vectors)
                .define("B_VECTORS", block.b.vectors)
                .grid(schedule.pieces(), threads);
            schedule.finish(info, block, plan);
            Ok(())
        };
        if let (Some(patches), 1) = (problem.patches(), pack) {
            return channels_last::in_batches(info, problem, patches, plan, &multiply);
        }
        let problem = &problem.folded();
        let packing = pack::packing(problem, pack, true);
        pack::in_blocks(info, problem, packing, plan, &multiply)
    }
}

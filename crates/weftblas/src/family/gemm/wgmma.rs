//! The main loop on Hopper's `wgmma`, fed by tensor copies.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;
use weftblas_cl::DeviceInfo;

use super::instruction::{WGMMA, WGMMA_TEXT};
use super::nvidia::{ASYNC_COPY_TEXT, emit_run};
use super::problem::{Form, Kind, Operand, Problem};
use super::schedule::{FRAME, Schedule, rank_by_time};
use super::{Costs, Cut, MainLoop, Tiling, channels_last, pack};
use crate::family::plan::{Plan, Source};
use crate::family::{Config, Feature, Kernel, Param};
use crate::types::{DType, Error, Result};

static SOURCE: Source = Source {
    entry: "gemm_wgmma",
    parts: &[
        FRAME,
        ASYNC_COPY_TEXT,
        WGMMA_TEXT,
        include_str!("tensor_copy.cl"),
        include_str!("wgmma_feed.cl"),
        include_str!("wgmma_patches.cl"),
        include_str!("wgmma_store.cl"),
        include_str!("wgmma.cl"),
    ],
    rewrite_binary: Some(retarget),
};

pub(super) static KERNEL: Kernel = Kernel {
    name: "wgmma",
    params: &[
        // The tallest tile. A call may use any multiple of 16 rows up to it.
        Param::compiled("BM", &[64, 128, 192, 256]),
        Param::compiled("BN", &[64, 128, 192]),
        // The stages that the ring keeps, where the staging of C competes for local memory.
        Param::run_time("STAGES", &[2, 3, 4, 5, 6, 8]),
        Param::compiled("EMIT", &[2, 4, 8]),
    ],
};

/// A tile's depth, which is the width of the swizzle.
const LINE_BYTES: usize = 128;
/// Two tensor maps for each work-group.
const MAPS_BYTES: usize = 256;
/// Tensor copies take 32-bit coordinates, which may pass the edge by a tile.
const MAX_EXTENT: usize = (1 << 31) - 512;

/// The heights that the instruction is issued in are multiples of this.
const HEIGHT_UNIT: usize = 16;
/// All that a work-group can have, once it is aligned for the swizzle.
const LOCAL_BYTES: usize = 226 << 10;
/// The end of that, which holds the tensor maps, and the barriers and notes of up to so many stages.
const SPARE_BYTES: usize = 1024;
const MOST_STAGES: usize = 15;

/// BM and BN, with the speed on full tiles.
const SHAPES: &[([u16; 2], f32)] = &[([256, 128], 1.0), ([192, 192], 0.99), ([256, 64], 0.7)];

pub(super) struct Wgmma;

/// No build option selects sm_90a, so the PTX is edited: see instruction/wgmma.cl.
fn retarget(binary: &[u8]) -> Vec<u8> {
    String::from_utf8_lossy(binary)
        .replacen(".target sm_90", ".target sm_90a", 1)
        .replace("//LATE ", "")
        .into_bytes()
}

/// `Tensor` in tensor_copy.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tensor {
    offset: u64,
    byte_strides: [u64; 2],
    extents: [u32; 3],
    box_lines: u32,
}

/// `Pipeline` in wgmma_feed.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Pipeline {
    operands: [Tensor; 2],
    maps_offset: u64,
    stages: u32,
    a_bytes: u32,
    staged_rows: u32,
    hands_over: u32,
    busy_warps: u32,
    unused: u32,
}

impl Tensor {
    /// The operand as a tensor, if the copy engine can read it where it is.
    fn of(operand: &Operand, dtype: DType, side: usize) -> Option<Self> {
        let stored = operand.stored();
        let batch = if stored.batch_stride == 0 {
            1
        } else {
            stored.batch
        };
        let byte_stride = |extent: usize, stride: isize| match extent {
            1 => Some(16),
            _ => u64::try_from(stride)
                .ok()?
                .checked_mul(dtype.size() as u64)
                .filter(|bytes| (16..1 << 40).contains(bytes)),
        };
        // wgmma transposes only the halves.
        let readable =
            stored.columns_start_on(dtype.full_run()) && (operand.k_major || dtype.is_half());
        readable.then_some(Self {
            offset: stored.offset as u64,
            byte_strides: [
                byte_stride(stored.cols, stored.col_stride)?,
                byte_stride(batch, stored.batch_stride)?,
            ],
            extents: [stored.rows, stored.cols, batch].map(|extent| extent as u32),
            box_lines: if operand.k_major {
                side
            } else {
                LINE_BYTES / dtype.size()
            } as u32,
        })
    }
}

/// What is copied first: whatever tensor copies cannot read where it is. A cut that `realigns` adds
/// the smaller of the operands whose lines do not start on 32 bytes, which take half as long again.
fn packing(problem: &Problem, realigns: bool) -> pack::Packing {
    let (dtype, operands) = (problem.precision.a, [problem.a, problem.b]);
    let mut packed = operands.map(|operand| Tensor::of(&operand, dtype, 0).is_none());
    let is_slow = |&side: &usize| {
        realigns
            && !packed[side]
            && !operands[side]
                .stored()
                .columns_start_on(2 * dtype.full_run())
    };
    if let Some(side) = (0..2)
        .filter(is_slow)
        .min_by_key(|&side| operands[side].layout.rows)
    {
        packed[side] = true;
    }
    [0, 1].map(|side| packed[side].then_some(operands[side].k_major || !dtype.is_half()))
}

fn check_addressable(problem: &Problem) -> Result<()> {
    let c = problem.c;
    let cause = match problem.form {
        Form::Listed | Form::Unequal(_) => "tensor copies need evenly spaced batch members",
        Form::Ragged(_) if packing(problem, false) != [None; 2] => {
            "tensor copies need the groups' lines to start on 16 bytes"
        }
        _ if c.rows.max(c.cols).max(c.batch).max(problem.depth()) > MAX_EXTENT => TOO_LARGE,
        _ => return Ok(()),
    };
    Err(Error::unsupported(cause))
}

const TOO_LARGE: &str = "tensor copies cannot address operands this large";

/// The height nearest below the cut's that the kernel has. A triangle's squares are whole tiles.
fn height(problem: &Problem, cut: Cut, [bm, bn]: [usize; 2]) -> usize {
    let divides = |rows: &usize| rows.is_multiple_of(bn) || bn.is_multiple_of(*rows);
    let mut heights = (1..=cut.rows.min(bm) / HEIGHT_UNIT).map(|count| count * HEIGHT_UNIT);
    let suits = |rows: &usize| !matches!(problem.form, Form::Triangular { .. }) || divides(rows);
    heights.rfind(suits).unwrap_or(HEIGHT_UNIT)
}

/// The narrowest tile of which C needs no more than of the widest. Lines past the edge of B take
/// the copy engine as long as real ones.
fn width(problem: &Problem, bn: usize) -> usize {
    let even = problem.c.cols.div_ceil(problem.c.cols.div_ceil(bn));
    match problem.form {
        Form::Triangular { .. } => bn,
        Form::Patches(_) => even.next_multiple_of(8),
        _ => even.next_multiple_of(if problem.b.k_major { 8 } else { 64 }),
    }
}

impl MainLoop for Wgmma {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn accepts(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> bool {
        let [bm, bn, _, emit] = config.unpack();
        (WGMMA.is_expected_on)(info)
            && (kind.precision.a.is_half() || kind.precision.is_tf32() || kind.precision.a.is_integer())
            && emit <= kind.precision.a.full_run()
            // A fourth group of warps leaves each lane 128 registers.
            && (bn < 192 || bm <= 192)
    }

    fn proposals(&self, info: &DeviceInfo, _: Kind, extents: [usize; 4]) -> Vec<Config> {
        let configs = SHAPES
            .iter()
            .filter_map(|&([bm, bn], speed)| Some((Config::new(&KERNEL, &[bm, bn, 4, 4])?, speed)));
        rank_by_time(info, extents, configs, SHAPES.len())
    }

    fn needs(&self, _: &DeviceInfo, _: Kind, _: &Config) -> Option<&'static Feature> {
        Some(&WGMMA)
    }

    fn tile(&self, config: &Config) -> [usize; 3] {
        let [bm, bn] = config.unpack();
        [bm, bn, LINE_BYTES / 2]
    }

    fn tiling(&self, info: &DeviceInfo, problem: &Problem, config: &Config) -> Option<Tiling> {
        check_addressable(problem).ok()?;
        let ([bm, bn], dtype) = (config.unpack(), problem.precision.a);
        let patches = problem.patches();
        let [copies, realigning] = [false, true].map(|realigns| match patches {
            Some(patches) => channels_last::copies(problem, patches),
            None => pack::Copies::for_packing(problem, packing(problem, realigns)),
        });
        Some(Tiling {
            height_unit: HEIGHT_UNIT,
            width_unit: 64,
            load_units: [problem.a, problem.b].map(|operand| {
                if operand.k_major || !dtype.is_half() || patches.is_some() {
                    1
                } else {
                    64
                }
            }),
            // Only a small operand is worth a copy.
            realigning: Some(realigning).filter(|more| {
                more.bytes > copies.bytes && more.bytes < pack::room_for_copies(info) / 4
            }),
            ..Tiling::fixed([bm, width(problem, bn), LINE_BYTES / dtype.size()], copies)
        })
    }

    fn estimate(&self, _: &DeviceInfo, kind: Kind, _: &Config) -> Option<Costs> {
        Some(Costs {
            load: 11.0,
            misaligned: 5.5,
            split: 5.0,
            ..Costs::guess(7.6e6 / kind.precision.a.size() as f32)
        })
    }

    fn plan(
        &self,
        info: &DeviceInfo,
        problem: &Problem,
        config: &Config,
        cut: Cut,
        plan: &mut Plan,
    ) -> Result<()> {
        check_addressable(problem)?;
        let ([bm, bn, least_stages, emit], dtype) = (config.unpack(), problem.precision.a);
        let (rows, depth) = (height(problem, cut, [bm, bn]), LINE_BYTES / dtype.size());
        let cols = width(problem, bn);
        let summed_cols = cols.next_multiple_of(64);
        let most_groups = (info.compute_units as usize).clamp(1, pack::RESERVED / MAPS_BYTES);

        let multiply = |block: &Problem, maps_start: usize, plan: &mut Plan| {
            let gathers = matches!(block.form, Form::Patches(_));
            let maps_end = maps_start + pack::RESERVED;
            plan.need_scratch(maps_end);
            let schedule =
                Schedule::prepare(info, block, [rows, cols, depth], cut, maps_end, plan)?;
            let [a, b] = [(&block.a, rows), (&block.b, cols)].map(|(operand, side)| {
                Tensor::of(operand, dtype, side).ok_or_else(|| Error::unsupported(TOO_LARGE))
            });
            // A tile that is not K-major comes in whole squares.
            let a_bytes = LINE_BYTES * rows.next_multiple_of(if block.a.k_major { 1 } else { 64 });
            let stages_beside = |staged_rows: usize| {
                let staging = if block.precision.output.size() == 2 {
                    summed_cols * (2 * staged_rows + 16)
                } else {
                    0
                };
                ((LOCAL_BYTES - SPARE_BYTES - staging) / (a_bytes + summed_cols * LINE_BYTES))
                    .min(MOST_STAGES)
            };
            // Only C that is not read is staged. Two warps need a few steps' time to write what all the others have staged.
            let hands_over = block.epilogue.beta == Complex64::ZERO
                && !gathers
                && schedule.pieces() > most_groups
                && block.depth() > 2 * depth;
            let mut passes = (2..=rows.div_ceil(64)).map(|squares| 64 * squares);
            let staged_rows = passes
                .rfind(|&rows| hands_over && stages_beside(rows) >= least_stages)
                .unwrap_or(64);
            schedule
                .launch(&SOURCE, block, plan)
                .define("BM", bm)
                .define("BN", bn)
                .define("BK", depth)
                .define("VARIABLE_TILE", true)
                .define("SCALES_FIRST", true)
                .define("A_K_MAJOR", block.a.k_major)
                .define("B_K_MAJOR", block.b.k_major)
                .define("LOCAL_BYTES", LOCAL_BYTES)
                .define("EMIT_RUN", emit_run(block, emit.min(HEIGHT_UNIT / 4), bm))
                .value(Pipeline {
                    operands: [if gathers { Tensor::zeroed() } else { a? }, b?],
                    maps_offset: maps_start as u64,
                    stages: stages_beside(staged_rows) as u32,
                    a_bytes: a_bytes as u32,
                    staged_rows: staged_rows as u32,
                    hands_over: hands_over.into(),
                    busy_warps: summed_cols as u32 / 16,
                    unused: 0,
                })
                .grid(schedule.pieces().min(most_groups), 2 * bn + 128);
            schedule.finish(info, block, plan);
            Ok(())
        };
        match problem.patches() {
            Some(patches) => channels_last::in_batches(info, problem, patches, plan, &multiply),
            None => pack::in_blocks(
                info,
                problem,
                packing(problem, cut.realigns),
                plan,
                &multiply,
            ),
        }
    }
}

//! The main loop on Hopper's `wgmma`, fed by tensor copies.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::instruction::{WGMMA, WGMMA_TEXT};
use super::nvidia::{ASYNC_COPY_TEXT, emit_run, true_local_memory};
use super::problem::{Form, Kind, Operand, Problem};
use super::schedule::{FRAME, Schedule, Tiling, rank_by_time};
use super::{MainLoop, pack};
use crate::family::plan::{Plan, Source};
use crate::family::{Config, Feature, Kernel, Param};
use crate::types::{DType, Error, ErrorKind, Result};

static SOURCE: Source = Source {
    entry: "gemm_wgmma",
    parts: &[
        FRAME,
        ASYNC_COPY_TEXT,
        WGMMA_TEXT,
        include_str!("tensor_copy.cl"),
        include_str!("wgmma.cl"),
    ],
    rewrite_binary: Some(retarget),
};

pub(super) static KERNEL: Kernel = Kernel {
    name: "wgmma",
    params: &[
        Param::compiled("BM", &[64, 128, 256]),
        Param::compiled("BN", &[64, 128]),
        Param::compiled("STAGES", &[2, 3, 4, 5, 6, 8]),
        Param::compiled("EMIT", &[2, 4, 8]),
    ],
};

/// A tile's depth, which is the width of the swizzle.
const LINE_BYTES: usize = 128;
/// Two tensor maps for each work-group.
const MAPS_BYTES: usize = 256;
/// Tensor copies take 32-bit coordinates, which may pass the edge by a tile.
const MAX_EXTENT: usize = (1 << 31) - 512;

/// BM, BN and STAGES, with the speed on full tiles.
const SHAPES: &[([u16; 3], f32)] = &[
    ([256, 128, 4], 1.0),
    ([128, 128, 6], 0.85),
    ([128, 64, 4], 0.6),
    ([64, 128, 4], 0.55),
    ([64, 64, 6], 0.4),
];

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

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tensors {
    operands: [Tensor; 2],
    maps_offset: u64,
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

/// Local memory beside the stages.
const SPARE_BYTES: usize = 1536;

/// A stage has room for whole squares of A.
fn stage_bytes(rows: usize, cols: usize) -> usize {
    (rows.next_multiple_of(64) + cols) * LINE_BYTES
}

/// The tiling and the stages for tiles of `rows`, which need not be the configuration's.
fn tiling(info: &DeviceInfo, dtype: DType, config: &Config, rows: usize) -> (Tiling, usize) {
    /// Bytes that a compute unit loads in a microsecond, and bytes of A that it multiplies by a column.
    const RATES: [usize; 2] = [95_000, 6_000_000];

    let [_, cols, stages] = config.unpack();
    let room = true_local_memory(info);
    let stages = stages.min((room - SPARE_BYTES) / stage_bytes(rows, cols));
    let by_registers = 65536 / (threads(cols) * (rows / 2 + 48));
    let resident =
        (room / (stages * stage_bytes(rows, cols) + SPARE_BYTES)).clamp(1, by_registers.max(1));
    let tiling = Tiling {
        tile: [rows, cols, LINE_BYTES / dtype.size()],
        fill: resident,
        resident,
        rate: (RATES[0] * rows * cols / (rows + cols)).min(RATES[1]) / dtype.size(),
    };
    (tiling, stages)
}

fn threads(cols: usize) -> usize {
    2 * cols + 32
}

/// The schedule with tiles of `usual_rows`, or of a height that fills the last wave clearly better.
fn fit_to_waves(
    info: &DeviceInfo,
    usual_rows: usize,
    form: Form,
    schedule: impl Fn(usize) -> Result<Schedule>,
) -> Result<Schedule> {
    let mut best = schedule(usual_rows)?;
    // Each height is a program of its own, which a small product or a slight gain is not worth.
    if matches!(form, Form::Dense) && 2 * best.tile_count() >= info.compute_units as usize {
        let mut to_beat = 0.97 * best.microseconds;
        // The tallest tile is slow to write unaligned, so only a measurement chooses it.
        for rows in ((usual_rows / 2).max(64)..=(2 * usual_rows).min(224)).step_by(32) {
            if let Some(other) = schedule(rows)
                .ok()
                .filter(|other| other.microseconds < to_beat)
            {
                (best, to_beat) = (other, other.microseconds);
            }
        }
    }
    Ok(best)
}

impl MainLoop for Wgmma {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn accepts(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> bool {
        let [bm, bn, stages, emit] = config.unpack();
        (WGMMA.is_expected_on)(info)
            && !kind.patches
            && (kind.precision.a.is_half() || kind.precision.is_tf32())
            && emit <= kind.precision.a.full_run()
            && stages * stage_bytes(bm, bn) + SPARE_BYTES <= true_local_memory(info)
    }

    fn proposals(&self, info: &DeviceInfo, _: Kind, extents: [usize; 4]) -> Vec<Config> {
        let configs = SHAPES.iter().filter_map(|&([bm, bn, stages], speed)| {
            Some((Config::new(&KERNEL, &[bm, bn, stages, 4])?, speed))
        });
        rank_by_time(info, extents, configs, 2)
    }

    fn needs(&self, _: &DeviceInfo, _: Kind, _: &Config) -> Option<&'static Feature> {
        Some(&WGMMA)
    }

    fn tile(&self, config: &Config) -> [usize; 3] {
        let [bm, bn] = config.unpack();
        [bm, bn, LINE_BYTES / 2]
    }

    fn plan(
        &self,
        info: &DeviceInfo,
        problem: &Problem,
        config: &Config,
        plan: &mut Plan,
    ) -> Result<()> {
        let [bm, bn, _, emit] = config.unpack();
        let Problem { c, .. } = *problem;
        let dtype = problem.precision.a;
        let too_large = || {
            Error::new(
                ErrorKind::Unsupported,
                "tensor copies cannot address operands this large",
            )
        };
        if c.rows.max(c.cols).max(c.batch).max(problem.depth()) > MAX_EXTENT {
            return Err(too_large());
        }
        if matches!(problem.form, Form::Listed) {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "tensor copies need evenly spaced batch members",
            ));
        }
        let tiling = |rows| tiling(info, dtype, config, rows);
        let packing = [problem.a, problem.b].map(|operand| {
            Tensor::of(&operand, dtype, bm)
                .is_none()
                .then_some(operand.k_major || !dtype.is_half())
        });

        pack::in_blocks(info, problem, packing, plan, &|block, maps_start, plan| {
            let maps_end = maps_start + pack::RESERVED;
            plan.need_scratch(maps_end);
            let schedule = fit_to_waves(info, bm, block.form, |rows| {
                Schedule::new(info, block, tiling(rows).0, maps_end)
            })?;
            let (Tiling { resident, .. }, stages) = tiling(schedule.tile[0]);
            let most_groups =
                (info.compute_units as usize * resident).min(pack::RESERVED / MAPS_BYTES);
            let [a, b] = [(&block.a, schedule.tile[0]), (&block.b, bn)]
                .map(|(operand, side)| Tensor::of(operand, dtype, side).ok_or_else(too_large));
            schedule
                .launch_main(&SOURCE, block, plan)
                .define("STAGES", stages)
                .define("EMIT_RUN", emit_run(block, emit, bm))
                .value(Tensors {
                    operands: [a?, b?],
                    maps_offset: maps_start as u64,
                })
                .grid(schedule.pieces().min(most_groups), threads(bn));
            schedule.finish(info, block, plan);
            Ok(())
        })
    }
}

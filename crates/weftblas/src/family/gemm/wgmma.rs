//! The main loop on Hopper's `wgmma`, fed by tensor copies.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::nvidia::{ASYNC_COPY, FRAGMENTS, emit_run, true_local_memory};
use super::problem::{Form, Kind, Operand, Problem, full_run};
use super::schedule::{FRAME, Schedule, Tiling, rank_by_time};
use super::{MainLoop, pack};
use crate::error::{Error, ErrorKind, Result};
use crate::family::{Config, Kernel, Param};
use crate::plan::{Plan, Source};
use crate::probe::Feature;
use crate::scalar::DType;

static SOURCE: Source = Source {
    entry: "gemm_wgmma",
    parts: &[
        FRAME,
        ASYNC_COPY,
        FRAGMENTS,
        include_str!("wgmma_instruction.cl"),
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

pub(super) fn probe_config() -> Option<Config> {
    Config::new(&KERNEL, &[64, 128, 8, 4])
}

/// No build option selects sm_90a, so the PTX is edited: see wgmma_instruction.cl.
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
            stored.columns_start_on(full_run(dtype)) && (operand.deep || dtype.is_half());
        readable.then_some(Self {
            offset: stored.offset as u64,
            byte_strides: [
                byte_stride(stored.cols, stored.col_stride)?,
                byte_stride(batch, stored.batch_stride)?,
            ],
            extents: [stored.rows, stored.cols, batch].map(|extent| extent as u32),
            box_lines: if operand.deep {
                side
            } else {
                LINE_BYTES / dtype.size()
            } as u32,
        })
    }
}

fn local_bytes(config: &Config) -> usize {
    let [bm, bn, stages] = config.unpack();
    stages * (bm + bn) * LINE_BYTES + 1536
}

/// The schedule with tiles of `most_rows`, or with lower ones if those fill the last wave clearly better.
fn fit_to_waves(
    info: &DeviceInfo,
    most_rows: usize,
    form: Form,
    schedule: impl Fn(usize) -> Result<Schedule>,
) -> Result<Schedule> {
    let mut best = schedule(most_rows)?;
    // Each height is a program of its own, which a small product or a slight gain is not worth.
    if matches!(form, Form::Dense) && 2 * best.tile_count() >= info.compute_units as usize {
        let mut to_beat = 0.97 * best.microseconds;
        for rows in ((most_rows / 2).max(64)..most_rows).step_by(32) {
            if let Some(lower) = schedule(rows)
                .ok()
                .filter(|lower| lower.microseconds < to_beat)
            {
                (best, to_beat) = (lower, lower.microseconds);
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
        let [_, _, _, emit] = config.unpack();
        Feature::Wgmma.is_expected_on(info)
            && !kind.patches
            && (kind.dtype.is_half() || kind.tf32)
            && emit <= full_run(kind.dtype)
            && local_bytes(config) <= true_local_memory(info)
    }

    fn proposals(&self, info: &DeviceInfo, _: Kind, extents: [usize; 4]) -> Vec<Config> {
        let configs = SHAPES.iter().filter_map(|&([bm, bn, stages], speed)| {
            Some((Config::new(&KERNEL, &[bm, bn, stages, 4])?, speed))
        });
        rank_by_time(info, extents, configs, 2)
    }

    fn needs(&self, _: &DeviceInfo, _: Kind, _: &Config) -> Option<Feature> {
        Some(Feature::Wgmma)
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
        let [bm, bn, stages, emit] = config.unpack();
        let Problem { dtype, c, .. } = *problem;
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
        let threads = 2 * bn + 32;
        let by_registers = 65536 / (threads * (bm / 2 + 48));
        let resident = (true_local_memory(info) / local_bytes(config))
            .min(by_registers)
            .max(1);
        let tiling = |rows: usize| Tiling {
            tile: [rows, bn, LINE_BYTES / dtype.size()],
            fill: resident,
            resident,
            // A lower tile loads more for each product.
            rate: 7_000_000 / dtype.size() * rows / (rows + 40),
        };
        let wishes = [problem.a, problem.b].map(|operand| {
            Tensor::of(&operand, dtype, bm)
                .is_none()
                .then_some(operand.deep || !dtype.is_half())
        });

        pack::in_blocks(info, problem, wishes, plan, &|block, maps_start, plan| {
            let most_groups =
                (info.compute_units as usize * resident).min(pack::RESERVED / MAPS_BYTES);
            let maps_end = maps_start + most_groups * MAPS_BYTES;
            plan.need_scratch(maps_end);
            let schedule = fit_to_waves(info, bm, block.form, |rows| {
                Schedule::new(info, block, tiling(rows), maps_end)
            })?;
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
                .grid(schedule.pieces().min(most_groups), threads);
            schedule.finish(info, block, plan);
            Ok(())
        })
    }
}

//! The launches that factor one panel.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::shape::Shape;
use super::{FRAME, Method, Swaps};
use crate::family::board::{self, BOARD};
use crate::family::lanes::{LANES, native_lanes};
use crate::family::plan::{Launch, Plan, Slot, Source, scratch_limit};
use crate::family::strides::{STRIDES, Strides};
use crate::family::{Config, DIVIDE};
use crate::types::{DType, Error, Layout, Result};

const TEAM: &str = include_str!("team.cl");
const ROTATION: &str = include_str!("rotation.cl");
const WARPS: &str = include_str!("warps.cl");
const PIVOTS: &str = include_str!("pivots.cl");
const LU_TEXT: &str = include_str!("lu.cl");
const QR_TEXT: &str = include_str!("qr.cl");

static CHOLESKY: Source = Source::new(
    "cholesky_panel",
    &[
        STRIDES,
        DIVIDE,
        FRAME,
        TEAM,
        ROTATION,
        include_str!("cholesky.cl"),
    ],
);
static LU: Source = Source::new(
    "lu_panel",
    &[
        STRIDES,
        DIVIDE,
        FRAME,
        TEAM,
        ROTATION,
        PIVOTS,
        include_str!("pivots_local.cl"),
        LU_TEXT,
    ],
);
static LU_BY_WARPS: Source = Source::new(
    "lu_panel",
    &[
        STRIDES,
        DIVIDE,
        FRAME,
        TEAM,
        ROTATION,
        BOARD,
        WARPS,
        PIVOTS,
        include_str!("pivots_warps.cl"),
        LU_TEXT,
    ],
);
static QR: Source = Source::new("qr_panel", &[STRIDES, FRAME, TEAM, QR_TEXT]);
static CHAINED_QR: Source = Source::new("qr_panel", &[STRIDES, FRAME, TEAM, BOARD, WARPS, QR_TEXT]);
static CPU: Source = Source::new(
    "cpu_panel",
    &[STRIDES, DIVIDE, FRAME, LANES, include_str!("cpu.cl")],
);

const MATRIX: Slot = Slot::Operand(0);
const SIDE: Slot = Slot::Operand(1);
const STATUS: Slot = Slot::Operand(2);

/// Elements that are not worth waking another core for.
const LEAST_SHARE: usize = 1 << 12;

/// `Panel` in frame.cl and `Stack` in qr.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    layouts: [Strides; 3],
    batch: u64,
    sizes: [u32; 4],
}

impl Arguments {
    fn new(layouts: [Layout; 3], sizes: [usize; 4]) -> Self {
        Self {
            layouts: layouts.map(Strides::from),
            batch: layouts[0].batch as u64,
            sizes: sizes.map(|size| size as u32),
        }
    }
}

/// Some columns of a matrix, whose earlier columns are factored and taken out of them. Its operands
/// are the matrix, what goes beside it, and the status.
pub(crate) struct Panel {
    pub method: Method,
    pub dtype: DType,
    /// All rows of the block that it is part of. LU swaps rows in all of the block's columns.
    pub block: Layout,
    /// Its place in the block, its columns, and the first one's number in the matrix.
    pub start: usize,
    pub cols: usize,
    pub first: usize,
    /// Its own pivots or scales, or where Cholesky's diagonal block goes.
    pub side: Layout,
    /// Whether that block goes back to where it was read.
    pub is_in_place: bool,
    pub status: Layout,
}

impl Panel {
    fn layout(&self) -> Layout {
        let cols = self.start..self.start + self.cols;
        self.block
            .take_rows(self.first..self.block.rows)
            .take_cols(cols)
    }

    fn arguments(&self, parts: usize) -> Arguments {
        let a = self.layout();
        Arguments::new(
            [a, self.side, self.status],
            [a.rows, a.cols, self.first, parts],
        )
    }

    pub fn plan(&self, info: &DeviceInfo, config: &Config, plan: &mut Plan) -> Result<()> {
        let Some(shape) = Shape::of(self.method, config) else {
            self.plan_cpu(info, plan);
            return Ok(());
        };
        let (rows, held) = (
            self.layout().rows,
            shape.held_by(shape.team(self.block.rows)),
        );
        let is_shared = rows > held && self.method != Method::Lu;
        if self.cols > shape.width || (is_shared && (2 * self.cols > held || self.is_in_place)) {
            return Err(Error::unsupported(
                "the panel was cut for another configuration",
            ));
        }
        match self.method {
            Method::Cholesky => {
                let parts = if is_shared {
                    (rows - self.cols).div_ceil(held - self.cols)
                } else {
                    1
                };
                self.launch(&CHOLESKY, &shape, parts, plan)
                    .value(self.arguments(parts))
                    .buffer(MATRIX)
                    .buffer(SIDE)
                    .buffer(STATUS);
            }
            Method::Lu => self.plan_lu(info, &shape, plan),
            Method::Qr => self.plan_qr(info, &shape, plan),
        }
        Ok(())
    }

    fn launch<'p>(
        &self,
        source: &'static Source,
        shape: &Shape,
        parts: usize,
        plan: &'p mut Plan,
    ) -> &'p mut Launch {
        let team = shape.team(self.block.rows);
        let groups = (self.block.batch * parts).div_ceil(shape.threads / team);
        plan.launch(source, self.dtype)
            .define("WIDTH", shape.width)
            .define("THREADS", shape.threads)
            .define("TEAM", team)
            .define("ROWS", shape.rows)
            .define("PHASE", shape.phase)
            .grid(groups, shape.threads)
    }

    fn plan_lu(&self, info: &DeviceInfo, shape: &Shape, plan: &mut Plan) {
        let a = self.layout();
        let parts = a.rows.div_ceil(shape.held_by(shape.team(self.block.rows)));
        let round = a.batch * parts * shape.width;
        let is_chained = (2..=shape.most_chained(info, a.batch)).contains(&parts);
        let is_stepped = parts > 1 && !is_chained;
        if is_chained {
            let words = shape.width * round * board::words_for(self.dtype);
            board::plan_empty(words, shape.threads, plan);
        } else if is_stepped {
            // Two rounds, of values with their tags.
            plan.need_scratch(2 * round * 2 * self.dtype.size());
        }
        // A launch that takes one step has nothing to unroll.
        let shape = Shape {
            phase: if is_stepped { shape.width } else { shape.phase },
            ..*shape
        };
        for next in 0..=if is_stepped { a.cols.min(a.rows) } else { 0 } {
            self.launch(
                if shape.chains && !is_stepped {
                    &LU_BY_WARPS
                } else {
                    &LU
                },
                &shape,
                parts,
                plan,
            )
            .define("CHAINED", is_chained)
            .define("STEPPED", is_stepped)
            .value(self.arguments(parts))
            .buffer(MATRIX)
            .buffer(SIDE)
            .buffer(STATUS)
            .buffer(if parts > 1 { Slot::Scratch } else { Slot::Null })
            .value(next as u32);
        }
        self.plan_swaps(info, parts == 1, plan);
    }

    fn plan_swaps(&self, info: &DeviceInfo, has_swapped_itself: bool, plan: &mut Plan) {
        let swaps = Swaps {
            dtype: self.dtype,
            a: self.block,
            skipped: self.start..self.start + if has_swapped_itself { self.cols } else { 0 },
            pivots: self.side,
            first: self.first,
            is_reversed: false,
        };
        swaps.plan(info, plan);
    }

    /// Reduces the body until one part or one chain holds it with the head, and then expands it
    /// again: see qr.cl.
    fn plan_qr(&self, info: &DeviceInfo, shape: &Shape, plan: &mut Plan) {
        let (a, held) = (self.layout(), shape.held_by(shape.team(self.block.rows)));
        let (cols, head) = (a.cols, a.cols.min(a.rows));
        let most_parts = shape.most_chained(info, a.batch).min(a.rows.div_ceil(held));
        let mut used = 0;
        if most_parts > 1 {
            let values = a.batch * shape.width * (most_parts + 1) * shape.width;
            board::plan_empty(values * board::words_for(self.dtype), shape.threads, plan);
            // Tags double their size.
            used = 2 * values;
        }
        let mut take = |rows: usize, cols: usize| {
            let layout = Layout {
                offset: used,
                batch: a.batch,
                batch_stride: (rows * cols) as isize,
                ..Layout::dense(rows, cols)
            };
            used += rows * cols * a.batch;
            (layout, Slot::Scratch)
        };
        let mut levels = Vec::new();
        let mut body = (a.take_rows(head..a.rows), MATRIX);
        while head + body.0.rows > most_parts * held {
            let stacked = body.0.rows / held * cols + (body.0.rows % held).min(cols);
            let level = [take(stacked, cols), body, take(stacked, 1)];
            levels.push(level);
            body = level[0];
        }
        plan.need_scratch(used * self.dtype.size());

        let last = [(a, MATRIX), body, (self.side, SIDE)];
        let reductions = levels.iter().map(|level| (level, 0, false));
        let expansions = levels.iter().rev().map(|level| (level, 0, true));
        for (level, head, expands) in reductions.chain([(&last, head, false)]).chain(expansions) {
            let rows = head + level[1].0.rows;
            let parts = rows.div_ceil(held);
            let is_chained = head > 0 && parts > 1;
            self.launch(
                if is_chained { &CHAINED_QR } else { &QR },
                shape,
                parts,
                plan,
            )
            .define("CHAINED", is_chained)
            .define("EXPANDS", expands)
            .value(Arguments::new(
                level.map(|(layout, _)| layout),
                [rows, cols, head, parts],
            ))
            .buffer(level[0].1)
            .buffer(level[1].1)
            .buffer(level[2].1)
            .buffer(if is_chained {
                Slot::Scratch
            } else {
                Slot::Null
            });
        }
    }

    fn plan_cpu(&self, info: &DeviceInfo, plan: &mut Plan) {
        let (a, lanes) = (self.layout(), native_lanes(info, self.dtype));
        // An odd number of vectors keeps the columns out of each other's cache sets.
        let vectors = (a.rows * self.dtype.parts()).div_ceil(lanes) | 1;
        let bytes = (a.cols + 1) * vectors * lanes * self.dtype.real().size();
        let cores = (a.rows * a.cols * a.batch / LEAST_SHARE)
            .min(a.batch)
            .min(info.compute_units as usize)
            .min(scratch_limit(info) / bytes)
            .max(1);
        plan.need_scratch(cores * bytes);
        plan.launch(&CPU, self.dtype)
            .define("CHOLESKY", Method::Cholesky as u32)
            .define("LU", Method::Lu as u32)
            .define("METHOD", self.method as u32)
            .define("LANES", lanes)
            .value(self.arguments(1))
            .buffer(MATRIX)
            .buffer(SIDE)
            .buffer(STATUS)
            .buffer(Slot::Scratch)
            .value(vectors as u64)
            .grid(cores, 1);
        if self.method == Method::Lu {
            self.plan_swaps(info, true, plan);
        }
    }
}

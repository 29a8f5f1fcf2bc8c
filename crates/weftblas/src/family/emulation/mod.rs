//! Products of doubles from products of 8-bit integers, by the Chinese remainder theorem: the Ozaki
//! scheme II (Ozaki, Uchino and Imamura, arXiv 2504.08009).
//!
//! Each line of A and of B is scaled by a power of two and rounded to integers. Their product is
//! computed exactly modulo each of 14 to 16 small numbers, and put together again from those residues.

mod accuracy;
mod blocks;
mod moduli;

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;
use weftblas_cl::DeviceInfo;

pub(crate) use accuracy::{Findings, LEAST_DEPTH};
pub(crate) use blocks::Blocks;
pub(crate) use moduli::{COUNTS, MODULI};

use self::moduli::{Reducer, Weight, bits};
use super::gemm::Epilogue;
use super::plan::{Plan, Slot, Source, group_size_within};
use super::strides::{STRIDES, Strides};
use crate::types::{DType, Layout};

static SURVEY: Source = Source::new("emulation_survey", &[STRIDES, include_str!("survey.cl")]);
static REDUCE: Source = Source::new("emulation_reduce", &[STRIDES, include_str!("reduce.cl")]);
static COMBINE: Source = Source::new(
    "emulation_combine",
    &[
        STRIDES,
        include_str!("../activation.cl"),
        include_str!("combine.cl"),
    ],
);

/// The buffers are A, B, C, the bias and the workspace.
const WORKSPACE: Slot = Slot::Operand(4);

/// `Survey` in survey.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Survey(Strides, [u64; 4], [i32; 4]);

/// `Reduction` in reduce.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Reduction(Strides, [u64; 3], [u32; 6], [Reducer; 16]);

/// `Combination` in combine.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Combination([Strides; 2], [f64; 2], [u32; 12], [Weight; 17], u32);

/// Some lines of an operand, in one chunk of the sum.
#[derive(Clone)]
pub(crate) struct Lines {
    /// 0 for A's rows, and 1 for B's columns.
    pub side: usize,
    pub range: std::ops::Range<usize>,
    pub chunk: usize,
}

/// One product, without a batch, that is to be emulated.
#[derive(Clone, Copy)]
pub(crate) struct Emulation {
    /// A, and B transposed.
    pub inputs: [Layout; 2],
    pub c: Layout,
    pub epilogue: Epilogue,
    /// 1 if only C's lower triangle is written, and -1 if its upper one.
    pub slope: i32,
}

impl Emulation {
    /// m, n and k.
    pub fn extents(&self) -> [usize; 3] {
        [self.c.rows, self.c.cols, self.inputs[0].cols]
    }

    /// Finds each line's scale, and adds to the [`Findings`] at the workspace's start.
    pub fn plan_survey(&self, info: &DeviceInfo, blocks: &Blocks, plan: &mut Plan) {
        let (threads, depth) = (group_size_within(info, 256), self.extents()[2]);
        let team = threads.min(16);
        for (side, input) in self.inputs.into_iter().enumerate() {
            let words = [input.rows, depth, blocks.chunks, blocks.exponents(side, 0)];
            let [exact_from, root] = accuracy::thresholds(depth, blocks.depth());
            plan.launch(&SURVEY, DType::F64)
                .define("THREADS", threads)
                .define("TEAM", team)
                .value(Survey(
                    input.into(),
                    words.map(|word| word as u64),
                    [side as i32, input.is_row_major().into(), exact_from, root],
                ))
                .buffer(Slot::Operand(side as u8))
                .buffer(WORKSPACE)
                .grid(input.rows.div_ceil(threads / team) * blocks.chunks, threads);
        }
    }

    /// Writes the residues of a block's lines.
    pub fn plan_reduction(
        &self,
        info: &DeviceInfo,
        blocks: &Blocks,
        lines: &Lines,
        plan: &mut Plan,
    ) {
        let input = self.inputs[lines.side]
            .take_rows(lines.range.clone())
            .take_cols(blocks.chunk(lines.chunk));
        let (residues, threads) = (
            blocks.residues(lines.side, lines.range.len()),
            group_size_within(info, 256),
        );
        let places = [
            blocks.exponents(lines.side, lines.chunk) + lines.range.start,
            residues.offset,
            residues.batch_stride as usize,
        ];
        // Eight work-items write 128 bytes of a line. Those of 32 lines are neighbours.
        let (bands, steps) = (input.rows.div_ceil(32), residues.row_stride as usize / 32);
        let words = [
            input.rows,
            input.cols,
            residues.row_stride as usize,
            steps,
            blocks.moduli,
            bits(blocks.moduli),
        ];
        plan.launch(&REDUCE, DType::F64)
            .value(Reduction(
                input.into(),
                places.map(|place| place as u64),
                words.map(|word| word as u32),
                moduli::reducers(),
            ))
            .buffer(Slot::Operand(lines.side as u8))
            .buffer(WORKSPACE)
            .grid(bands * steps * 256 / threads, threads);
    }

    /// Adds to C what the residues of a block's product stand for.
    pub fn plan_combination(
        &self,
        info: &DeviceInfo,
        blocks: &Blocks,
        [rows, cols]: [&Lines; 2],
        plan: &mut Plan,
    ) {
        let part = |whole: Layout| {
            whole
                .take_rows(rows.range.clone())
                .take_cols(cols.range.clone())
        };
        let Epilogue {
            alpha,
            beta,
            bias,
            activation,
            ..
        } = self.epilogue;
        let (is_first, is_last) = (rows.chunk == 0, rows.chunk + 1 == blocks.chunks);
        let (c, bias) = (part(self.c), bias.filter(|_| is_last).map(part));
        let (products, threads) = (
            blocks.products([c.rows, c.cols]),
            group_size_within(info, 256),
        );
        let skew = (rows.range.start as i64 - cols.range.start as i64).clamp(-1 << 30, 1 << 30);
        let words = [
            c.rows,
            c.cols,
            blocks.exponents(0, rows.chunk) + rows.range.start,
            blocks.exponents(1, cols.chunk) + cols.range.start,
            products.offset / 2,
            products.col_stride as usize / 2,
            products.batch_stride as usize / 2,
            blocks.moduli,
            bits(blocks.moduli),
            (is_last && activation.is_some()).into(),
            self.slope as usize,
            skew as usize,
        ];
        let factors = [alpha, if is_first { beta } else { Complex64::ONE }].map(|factor| factor.re);
        plan.launch(&COMBINE, DType::F64)
            .define(
                "ACTIVATION",
                activation.map_or(0, |activation| activation as u32),
            )
            .value(Combination(
                [c, bias.unwrap_or(c)].map(Strides::from),
                factors,
                words.map(|word| word as u32),
                moduli::weights(blocks.moduli),
                0,
            ))
            .buffer(Slot::Operand(2))
            .buffer(bias.map_or(Slot::Null, |_| Slot::Operand(3)))
            .buffer(WORKSPACE)
            .grid(
                (products.col_stride as usize / 2 * c.cols).div_ceil(threads),
                threads,
            );
    }
}

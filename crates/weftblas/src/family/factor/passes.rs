//! The untuned kernels that go between a factorisation's panels and products.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::FRAME;
use crate::family::DIVIDE;
use crate::family::plan::{Launch, Plan, Slot, Source, group_size_within};
use crate::family::strides::{STRIDES, Strides};
use crate::types::{DType, Layout};

static SWAP: Source = Source::new("swap_rows", &[STRIDES, include_str!("swap.cl")]);
static ELEMENTS: Source = Source::new(
    "elements",
    &[STRIDES, DIVIDE, FRAME, include_str!("elements.cl")],
);
static NORMS: Source = Source::new("column_norms", &[STRIDES, FRAME, include_str!("norms.cl")]);

/// LAPACK's laswp. Its operands are the matrix and the pivots.
pub(crate) struct Swaps {
    pub dtype: DType,
    pub a: Layout,
    /// Columns that are left as they are.
    pub skipped: Range<usize>,
    /// One for each row from `first` on.
    pub pivots: Layout,
    pub first: usize,
    pub is_reversed: bool,
}

/// `Swaps` in swap.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SwapArguments {
    layouts: [Strides; 2],
    columns: [u64; 4],
    rows: [u32; 4],
}

impl Swaps {
    pub fn plan(&self, info: &DeviceInfo, plan: &mut Plan) {
        let (a, threads) = (self.a, group_size_within(info, 256));
        let cols = a.cols - self.skipped.len();
        if cols == 0 {
            return;
        }
        let each = match threads {
            1 => 64,
            _ => 8 * threads.div_ceil(128),
        };
        let groups = cols.div_ceil(each);
        plan.launch(&SWAP, self.dtype)
            .define("THREADS", threads)
            .define("COLUMNS", each)
            .value(SwapArguments {
                layouts: [a, self.pivots.broadcast(a.batch)].map(Strides::from),
                columns: [cols, self.skipped.start, self.skipped.len(), groups]
                    .map(|size| size as u64),
                rows: [
                    a.rows,
                    self.first,
                    self.pivots.rows,
                    self.is_reversed.into(),
                ]
                .map(|size| size as u32),
            })
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .grid(groups * a.batch, threads);
    }
}

/// A change of precision, with a real factor for each column. The values are the kernel's.
#[derive(Clone, Copy)]
pub(crate) enum Conversion {
    /// From double precision to single.
    Narrow = 1,
    /// From single precision, added to double.
    AddWidened = 2,
}

impl Conversion {
    /// `dtype` is the wider type. The layouts are of the input, the output and the factors.
    pub fn plan(
        self,
        info: &DeviceInfo,
        dtype: DType,
        [from, to, factors]: [Layout; 3],
        plan: &mut Plan,
    ) {
        plan_elements(info, self as u32, dtype, [from, to, factors, to], plan);
    }
}

/// Plans to write reflectors out in full: the layouts are theirs, the copy's, tau's, and that of a
/// square whose diagonal gets 1 / tau.
pub(crate) fn plan_reflectors(
    info: &DeviceInfo,
    dtype: DType,
    layouts: [Layout; 4],
    plan: &mut Plan,
) {
    plan_elements(info, 0, dtype, layouts, plan).buffer(Slot::Operand(3));
}

fn plan_elements<'p>(
    info: &DeviceInfo,
    pass: u32,
    dtype: DType,
    mut layouts: [Layout; 4],
    plan: &'p mut Plan,
) -> &'p mut Launch {
    let is_transposed = layouts[1].is_row_major();
    if is_transposed {
        (layouts[0], layouts[1]) = (layouts[0].transpose(), layouts[1].transpose());
    }
    let (to, threads) = (layouts[1], group_size_within(info, 256));
    // A GPU's work-item waits for each of its elements in turn, so it has few.
    let stretch = if threads == 1 { 4096 } else { 4 * threads };
    let (stretches, lines_each) = (to.rows.div_ceil(stretch), (stretch / to.rows).max(1));
    plan.launch(&ELEMENTS, dtype)
        .define("WRITE_REFLECTORS", 0)
        .define("NARROW", Conversion::Narrow as u32)
        .define("PASS", pass)
        .define("STRETCH", stretch)
        .define("THREADS", threads)
        .value(layouts.map(|layout| Strides::from(layout.broadcast(to.batch))))
        .value(
            [
                to.rows,
                to.cols,
                stretches,
                is_transposed.into(),
                layouts[0].conjugate.into(),
            ]
            .map(|size| size as u64),
        )
        .buffer(Slot::Operand(0))
        .buffer(Slot::Operand(1))
        .buffer(Slot::Operand(2))
        .grid(stretches * to.cols.div_ceil(lines_each) * to.batch, threads)
}

/// Plans the 1-norm of each column of the first operand, or its largest element, into the second.
pub(crate) fn plan_norms(info: &DeviceInfo, dtype: DType, a: Layout, sums: bool, plan: &mut Plan) {
    let threads = group_size_within(info, 128);
    plan.launch(&NORMS, dtype)
        .define("THREADS", threads)
        .value(Strides::from(a))
        .value([a.rows, a.cols, sums.into(), 0].map(|size| size as u64))
        .buffer(Slot::Operand(0))
        .buffer(Slot::Operand(1))
        .grid(a.cols * a.batch, threads);
}

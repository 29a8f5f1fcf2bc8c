//! The small kernels that, with GEMM, make up the structured level-3 routines. Their shapes follow
//! from the device's limits, and are not tuned.

mod substitute;

use num_complex::Complex64;
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::strides::{STRIDES, Strides};
use super::{DIVIDE, Operand};
use crate::family::plan::{Plan, Slot, Source, group_size_within};
use crate::types::{DType, Layout, Structure, Triangle};

static ASSIGN: Source = Source::new("assign", &[STRIDES, include_str!("assign.cl")]);
static TRIANGLE: Source = Source::new(
    "triangle_block",
    &[STRIDES, DIVIDE, include_str!("triangle.cl")],
);

/// The side of the square that one work-group assigns.
const SQUARE: usize = 32;

/// The largest triangle that [`plan_triangle`] solves with.
pub(crate) fn largest_solve(info: &DeviceInfo, dtype: DType) -> usize {
    match info.kind {
        DeviceKind::Cpu => substitute::largest_order(info, dtype),
        _ => block_size(info, dtype)[0],
    }
}

/// The largest triangle that a work-group holds in local memory, and the group's columns.
fn block_size(info: &DeviceInfo, dtype: DType) -> [usize; 2] {
    let fits = |&[order, columns]: &[usize; 2]| {
        let bytes = order * (order + 4 + columns + 1 + 4) * dtype.accumulator().size();
        bytes as u64 <= info.local_memory.min(48 << 10)
    };
    let sizes = [[64, 32], [64, 16], [32, 32], [32, 16], [16, 16]];
    sizes.into_iter().find(fits).unwrap_or([8, 16])
}

/// Whether one launch multiplies `b` by a triangle sooner than GEMM and its copies would.
pub(crate) fn multiplies_at_once(info: &DeviceInfo, dtype: DType, b: &Layout) -> bool {
    let [order, columns] = block_size(info, dtype);
    let groups = if info.kind == DeviceKind::Cpu {
        1
    } else {
        4 * info.compute_units as usize
    };
    b.rows <= order && b.cols <= groups * columns
}

/// What a triangle does to the columns beside it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Multiply,
    Solve,
}

/// Plans `to` ← `from` + β·`to`, converting between types of one accumulator.
///
/// A structured `from` is written out in full. A structured `to` only has its triangle written.
pub(crate) fn plan_assign(
    info: &DeviceInfo,
    from: Operand,
    beta: Complex64,
    to: Operand,
    plan: &mut Plan,
) {
    let by_rows = to.layout.is_row_major();
    let [from, to] = [from, to].map(|matrix| if by_rows { matrix.transpose() } else { matrix });
    let slope = |matrix: Operand| match matrix.pattern.triangle() {
        _ if matrix.is_full() => 0,
        Triangle::Lower => 1,
        Triangle::Upper => -1,
    };
    let (source, target) = (from.layout, to.layout);
    let squares = [target.rows, target.cols].map(|extent| extent.div_ceil(SQUARE));
    let threads = group_size_within(info, 256);
    plan.launch(&ASSIGN, from.dtype)
        .output(to.dtype)
        .define("SQUARE", SQUARE)
        .define("THREADS", threads)
        .value([Strides::from(source), Strides::from(target)])
        .value([target.rows as u64, target.cols as u64])
        .value([
            slope(from),
            from.pattern.structure as i32,
            source.conjugate.into(),
            slope(to),
        ])
        .factor(from.dtype, beta)
        .buffer(Slot::Operand(0))
        .buffer(Slot::Operand(1))
        .grid(squares[0] * squares[1] * target.batch, threads);
}

/// Plans `x` ← α·A·`sides` or α·A⁻¹·`sides`, within [`multiplies_at_once`] or [`largest_solve`].
///
/// `sides` is `x` itself, but for a solve in a half, where it has the accumulator's type.
pub(crate) fn plan_triangle(
    info: &DeviceInfo,
    action: Action,
    alpha: Complex64,
    a: Operand,
    [sides, x]: [Layout; 2],
    plan: &mut Plan,
) {
    if action == Action::Solve && info.kind == DeviceKind::Cpu {
        return substitute::plan(info, alpha, a, [sides, x], plan);
    }
    let mut layouts = [a.layout.broadcast(x.batch), sides, x];
    if a.pattern.triangle() == Triangle::Upper {
        // Back substitution is forward substitution with the rows and columns reversed.
        layouts = layouts.map(|layout| layout.reverse_rows());
        layouts[0] = layouts[0].reverse_cols();
    }
    let unit = a.pattern.structure == Structure::UnitDiagonal;
    let (threads, [order, columns]) = (group_size_within(info, 256), block_size(info, a.dtype));
    let groups = x.cols.div_ceil(columns);
    plan.launch(&TRIANGLE, a.dtype)
        .define("SOLVES", action == Action::Solve)
        .define("ORDER", order)
        .define("COLUMNS", columns)
        .define("THREADS", threads)
        .value(layouts.map(Strides::from))
        .value([x.cols as u64, groups as u64])
        .value([x.rows as i32, unit.into(), a.layout.conjugate.into(), 0])
        .factor(a.dtype, alpha)
        .buffer(Slot::Operand(0))
        .buffer(Slot::Operand(1))
        .buffer(Slot::Operand(2))
        .grid(groups * x.batch, threads);
}

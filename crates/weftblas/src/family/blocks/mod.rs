//! The small kernels that, with GEMM, make up the structured level-3 routines. Their shapes follow
//! from the device's limits, and are not tuned.

use num_complex::Complex64;
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::DIVIDE;
use super::strides::{STRIDES, Strides};
use crate::error::Result;
use crate::plan::{Slot, Source, group_size_within};
use crate::scalar::DType;
use crate::stream::Stream;
use crate::view::{Pattern, Structure, Structured, Triangle, View};

static ASSIGN: Source = Source::new("assign", &[STRIDES, include_str!("assign.cl")]);
static TRIANGLE: Source = Source::new(
    "triangle_block",
    &[STRIDES, DIVIDE, include_str!("triangle.cl")],
);

/// The side of the square that one work-group assigns.
const SQUARE: usize = 32;

/// The largest triangle that [`Stream::apply_triangle`] takes, and the columns of a work-group.
pub(crate) fn block_size(info: &DeviceInfo, dtype: DType) -> [usize; 2] {
    let fits = |&[order, columns]: &[usize; 2]| {
        let bytes = order * (order + 4 + columns + 1) * dtype.accumulator().size();
        bytes as u64 <= info.local_memory.min(48 << 10)
    };
    let sizes = [[64, 32], [64, 16], [32, 32], [32, 16], [16, 16]];
    sizes.into_iter().find(fits).unwrap_or([8, 16])
}

/// Whether one launch multiplies `b` by a triangle sooner than GEMM and its copies would.
pub(crate) fn multiplies_at_once(info: &DeviceInfo, b: &View<'_>) -> bool {
    let [order, columns] = block_size(info, b.dtype);
    let groups = if info.kind == DeviceKind::Cpu {
        1
    } else {
        4 * info.compute_units as usize
    };
    b.layout.rows <= order && b.layout.cols <= groups * columns
}

/// What a triangle does to the columns beside it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Multiply,
    Solve,
}

impl Stream {
    /// `to` ← `from` + β·`to`, converting between types of one accumulator.
    ///
    /// A structured `from` is written out in full. A structured `to` only has its triangle written.
    pub(crate) fn assign(
        &mut self,
        from: Structured<'_>,
        beta: Complex64,
        to: Structured<'_>,
    ) -> Result<()> {
        let by_rows = to.view.layout.is_row_major();
        let [from, to] = [from, to].map(|matrix| if by_rows { matrix.transpose() } else { matrix });
        let slope = |pattern: Pattern| match pattern.triangle() {
            _ if pattern == Pattern::FULL => 0,
            Triangle::Lower => 1,
            Triangle::Upper => -1,
        };
        let (source, target) = (from.view.layout, to.view.layout);
        let squares = [target.rows, target.cols].map(|extent| extent.div_ceil(SQUARE));
        self.run_untuned(&[from.view.memory, to.view.memory], |info, plan| {
            let threads = group_size_within(info, 256);
            plan.launch(&ASSIGN, from.view.dtype)
                .define("OUT_DTYPE", to.view.dtype as u32)
                .define("SQUARE", SQUARE)
                .define("THREADS", threads)
                .value([Strides::from(source), Strides::from(target)])
                .value([target.rows as u64, target.cols as u64])
                .value([
                    slope(from.pattern),
                    from.pattern.structure as i32,
                    source.conjugate.into(),
                    slope(to.pattern),
                ])
                .factor(from.view.dtype, beta)
                .buffer(Slot::Operand(0))
                .buffer(Slot::Operand(1))
                .grid(squares[0] * squares[1] * target.batch, threads);
            Ok(())
        })
    }

    /// `x` ← α·A·`sides` or α·A⁻¹·`sides`, for an A of at most [`block_size`]'s rows.
    ///
    /// `sides` is `x` itself, but for a solve in a half, where it has the accumulator's type.
    pub(crate) fn apply_triangle(
        &mut self,
        action: Action,
        alpha: Complex64,
        a: Structured<'_>,
        sides: View<'_>,
        x: View<'_>,
    ) -> Result<()> {
        let mut layouts = [
            a.view.layout.broadcast(x.layout.batch),
            sides.layout,
            x.layout,
        ];
        if a.pattern.triangle() == Triangle::Upper {
            // Back substitution is forward substitution with the rows and columns reversed.
            layouts = layouts.map(|layout| layout.reverse_rows());
            layouts[0] = layouts[0].reverse_cols();
        }
        let unit = a.pattern.structure == Structure::UnitDiagonal;
        self.run_untuned(&[a.view.memory, sides.memory, x.memory], |info, plan| {
            let (threads, [order, columns]) =
                (group_size_within(info, 256), block_size(info, x.dtype));
            let groups = x.layout.cols.div_ceil(columns);
            plan.launch(&TRIANGLE, x.dtype)
                .define("SOLVES", action == Action::Solve)
                .define("ORDER", order)
                .define("COLUMNS", columns)
                .define("THREADS", threads)
                .value(layouts.map(Strides::from))
                .value([x.layout.cols as u64, groups as u64])
                .value([
                    x.layout.rows as i32,
                    unit.into(),
                    a.view.layout.conjugate.into(),
                    0,
                ])
                .factor(x.dtype, alpha)
                .buffer(Slot::Operand(0))
                .buffer(Slot::Operand(1))
                .buffer(Slot::Operand(2))
                .grid(groups * x.layout.batch, threads);
            Ok(())
        })
    }
}

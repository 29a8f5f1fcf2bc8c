//! Level 3 on triangular, symmetric and Hermitian matrices, as sequences of GEMM calls.

mod multiply;
mod rank;
mod solve;

use std::ops::Range;

use num_complex::Complex64;
use weftblas_cl::Memory;

use super::gemm::Product;
use crate::family::blocks::{self, Action};
use crate::runtime::{MatMut, Stream, Structured, Triangular, View};
use crate::types::{DType, Error, ErrorKind, Layout, Pattern, Result, Scalar, Storage, ranges};

pub(super) fn full(view: View<'_>) -> Structured<'_> {
    Structured::dense(view, Pattern::FULL)
}

pub(super) fn block<'a>(view: View<'a>, rows: Range<usize>, cols: Range<usize>) -> View<'a> {
    view.with(view.layout.take_rows(rows).take_cols(cols))
}

pub(super) fn rows_of(view: View<'_>, rows: Range<usize>) -> View<'_> {
    view.with(view.layout.take_rows(rows))
}

fn check_dense(name: &'static str, matrix: &Structured<'_>) -> Result<()> {
    match matrix.pattern.storage {
        Storage::Dense => Ok(()),
        _ => Err(Error::invalid(
            name,
            "level 3 takes dense storage, not banded or packed",
        )),
    }
}

/// Checks that the square `a` can stand to the left of `b`.
pub(super) fn check_left_of(a: &Structured<'_>, b: &View<'_>) -> Result<()> {
    check_dense("a", a)?;
    let (order, Layout { rows, cols, .. }) = (a.view.layout.rows, b.layout);
    if order != rows {
        let cause =
            format!("it is {rows}x{cols}, but needs {order} rows because `a` is {order}x{order}");
        return Err(Error::of(ErrorKind::Shape, "b", cause));
    }
    Ok(())
}

/// A part of a stream's workspace that holds sums, in the accumulator's type.
#[derive(Clone, Copy)]
struct Sums {
    dtype: DType,
    /// In bytes.
    start: usize,
    /// The most columns and batch members that it holds at once.
    cols: usize,
    members: usize,
    pitch: usize,
}

impl Sums {
    /// Room for as much of `like` as fits between bytes `start` and `limit`, in whole columns.
    fn new(like: &View<'_>, start: usize, limit: usize) -> Result<Self> {
        let Layout {
            rows, cols, batch, ..
        } = like.layout;
        let dtype = like.dtype.accumulator();
        // Both sides are padded, so that either orientation has aligned columns.
        let pitch = rows.next_multiple_of(4);
        let fitting = limit.saturating_sub(start) / dtype.size() / pitch / 4 * 4;
        if fitting == 0 {
            return Err(Error::unsupported(format!(
                "{rows} rows are too many for the {limit} bytes of workspace"
            )));
        }
        let cols = cols.div_ceil(cols.div_ceil(fitting)).next_multiple_of(4);
        Ok(Self {
            dtype,
            start,
            cols,
            members: batch.min(fitting / cols),
            pitch,
        })
    }

    fn end(&self) -> usize {
        self.start + self.pitch * self.cols * self.members * self.dtype.size()
    }

    /// The columns and members of each part of `like` that it holds in turn.
    fn parts(self, like: Layout) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        ranges(like.batch, self.members).flat_map(move |members| {
            ranges(like.cols, self.cols).map(move |cols| (cols, members.clone()))
        })
    }

    /// Sums with the extents and the orientation of `part`.
    fn view<'a>(&self, workspace: &'a Memory, part: Layout) -> View<'a> {
        let [row_stride, col_stride] = if part.is_row_major() {
            [self.cols, 1]
        } else {
            [1, self.pitch]
        }
        .map(|stride| stride as isize);
        let layout = Layout {
            offset: self.start / self.dtype.size(),
            batch: part.batch,
            row_stride,
            col_stride,
            batch_stride: (self.pitch * self.cols) as isize,
            ..Layout::dense(part.rows, part.cols)
        };
        View {
            memory: workspace,
            dtype: self.dtype,
            layout,
        }
    }
}

impl Stream {
    /// Writes the triangular `from` out in full: its triangle, and zeros in the other.
    pub fn copy_triangle<T: Scalar>(
        &mut self,
        from: Triangular<'_, T>,
        to: MatMut<'_, T>,
    ) -> Result<()> {
        let (from, to) = (from.erased, to.view);
        check_dense("from", &from)?;
        let (order, Layout { rows, cols, .. }) = (from.view.layout.rows, to.layout);
        if (rows, cols) != (order, order) {
            let cause = format!("it is {rows}x{cols}, but `from` is {order}x{order}");
            return Err(Error::of(ErrorKind::Shape, "to", cause));
        }
        self.check_operands(("to", &to), &[("from", &from.footprint)])?;
        self.write_out(from, to)
    }

    /// `to` ← `from` in full, where `from` may be one matrix for a whole batch.
    pub(super) fn write_out(&mut self, from: Structured<'_>, to: View<'_>) -> Result<()> {
        let view = from.view.with(from.view.layout.broadcast(to.layout.batch));
        match to.layout.is_empty() {
            true => Ok(()),
            false => self.assign(
                Structured::dense(view, from.pattern),
                Complex64::ZERO,
                full(to),
            ),
        }
    }

    /// `to` ← `from` + β·`to`: see [`blocks::plan_assign`].
    pub(super) fn assign(
        &mut self,
        from: Structured<'_>,
        beta: Complex64,
        to: Structured<'_>,
    ) -> Result<()> {
        self.run_untuned(&[from.view.memory, to.view.memory], |info, plan| {
            blocks::plan_assign(info, from.operand(), beta, to.operand(), plan);
            Ok(())
        })
    }

    /// `x` ← α·A·`sides` or α·A⁻¹·`sides`: see [`blocks::plan_triangle`].
    fn apply_triangle(
        &mut self,
        action: Action,
        alpha: Complex64,
        a: Structured<'_>,
        [sides, x]: [View<'_>; 2],
    ) -> Result<()> {
        self.run_untuned(&[a.view.memory, sides.memory, x.memory], |info, plan| {
            let layouts = [sides.layout, x.layout];
            blocks::plan_triangle(info, action, alpha, a.operand(), layouts, plan);
            Ok(())
        })
    }

    /// C ← β·C.
    fn scale_matrix(&mut self, beta: Complex64, c: View<'_>) -> Result<()> {
        let (no_cols, no_rows) = (c.layout.take_cols(0..0), c.layout.take_rows(0..0));
        self.product(Product::new(
            Complex64::ZERO,
            c.with(no_cols),
            c.with(no_rows),
            beta,
            c,
        ))
    }
}

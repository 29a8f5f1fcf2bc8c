//! The order of work that the three factorisations share.
//!
//! Columns are factored a block at a time, and each block then updates all that lie to its right.
//! Within a block they are halved again and again, down to panels that one kernel takes.

use std::ops::Range;

use num_complex::Complex64;
use weftblas_cl::DeviceInfo;

use super::{members_of, packed, packed_len, steps, triangle, unit_lower, vectors};
use crate::family::factor::{Blocking, Method, Panel};
use crate::family::plan::scratch_limit;
use crate::family::{Config, Key};
use crate::routine::Product;
use crate::routine::level3::{block, rows_of};
use crate::runtime::{Stream, View};
use crate::types::{DType, Layout, Result, Structure, Triangle, ranges};

type Columns = Range<usize>;

impl Stream {
    /// Factors the checked `a` in place; Cholesky's method takes its lower triangle.
    ///
    /// `side` gets LU's pivots or QR's scales, and QR has no `status`.
    pub(crate) fn factor(
        &mut self,
        method: Method,
        a: View<'_>,
        side: Option<View<'_>>,
        status: Option<View<'_>>,
    ) -> Result<()> {
        if a.layout.is_empty() {
            return Ok(());
        }
        self.note_factorisation(method, a);
        let key = method.key(a.dtype, &a.layout);
        let of_members = |blocking: Blocking, members: Range<usize>| {
            let [a, side, status] =
                [Some(a), side, status].map(|view| members_of(view.unwrap_or(a), members.clone()));
            Factoring {
                method,
                key,
                blocking,
                a,
                side,
                status,
                has_diagonal_aside: method == Method::Cholesky && blocking.has_parts,
            }
        };
        let cut = |info: &DeviceInfo, config: &Config| {
            let blocking = Blocking::new(method, info, a.dtype, &a.layout, config);
            (blocking, members_at_once(method, info, a, blocking))
        };
        let config = self.fitting_config(key, &|info, config, plan| {
            let (blocking, members) = cut(info, config);
            let first = of_members(blocking, 0..members);
            first.first_panel().plan(info, config, plan)
        })?;
        let (blocking, members) = cut(self.device().info(), &config);
        for members in ranges(a.layout.batch, members) {
            let factoring = of_members(blocking, members);
            match factoring.has_diagonal_aside {
                true => factoring.run_with_diagonal_aside(self)?,
                false => factoring.run(self)?,
            }
        }
        Ok(())
    }

    /// The same, for timing: pivots, scales and status go to workspaces.
    pub(crate) fn factor_and_forget(&mut self, method: Method, a: View<'_>) -> Result<()> {
        let (len, batch) = (steps(&a), a.layout.batch);
        let side = self.workspace(len * batch * a.dtype.size())?;
        let status = self.workspace(batch * size_of::<u32>())?;
        let side = vectors(&side, a.dtype, len, batch);
        self.factor(
            method,
            a,
            Some(side),
            Some(vectors(&status, DType::F32, 1, batch)),
        )
    }
}

/// The members of a batch whose intermediate results fit in a workspace together.
fn members_at_once(method: Method, info: &DeviceInfo, a: View<'_>, blocking: Blocking) -> usize {
    let Layout {
        rows, cols, batch, ..
    } = a.layout;
    let held = match (cols > blocking.width || blocking.has_parts, method) {
        (false, _) => return batch,
        (true, Method::Qr) => cols.min(blocking.block),
        (true, _) => blocking.width,
    };
    (scratch_limit(info) / 2 / (rows * held * a.dtype.size())).clamp(1, batch)
}

#[derive(Clone, Copy)]
struct Factoring<'a> {
    method: Method,
    key: Key,
    blocking: Blocking,
    a: View<'a>,
    side: View<'a>,
    status: View<'a>,
    /// Cholesky's diagonal blocks go to `side`, one below the other.
    has_diagonal_aside: bool,
}

impl Factoring<'_> {
    /// Work-groups that share a panel all read its diagonal block, so none may overwrite that. No
    /// later step needs those blocks, so they wait in a workspace.
    fn run_with_diagonal_aside(self, stream: &mut Stream) -> Result<()> {
        let (a, width) = (self.a, self.blocking.width);
        let Layout {
            rows: order, batch, ..
        } = a.layout;
        let layout = packed(&a.layout, [order, width, batch]);
        let memory = stream.workspace(packed_len(&layout) * a.dtype.size())?;
        let side = View {
            memory: &memory,
            layout,
            ..a
        };
        Factoring { side, ..self }.run(stream)?;

        // The whole blocks of a single matrix are themselves a batch.
        let together = if batch == 1 { order / width } else { 0 };
        let blocks = (together > 0).then_some((0..width, together));
        for (cols, count) in blocks
            .into_iter()
            .chain(ranges(order, width).skip(together).map(|cols| (cols, 0)))
        {
            let from = (block(side, cols.clone(), 0..cols.len()), layout.row_stride);
            let to = (
                block(a, cols.clone(), cols),
                a.layout.row_stride + a.layout.col_stride,
            );
            let [from, to] = [from, to].map(|(view, stride)| {
                let repeated = Layout {
                    batch: count,
                    batch_stride: width as isize * stride,
                    ..view.layout
                };
                triangle(
                    if count > 0 { view.with(repeated) } else { view },
                    Triangle::Lower,
                )
            });
            stream.assign(from, Complex64::ZERO, to)?;
        }
        Ok(())
    }

    fn run(&self, stream: &mut Stream) -> Result<()> {
        let (
            cols,
            Blocking {
                width,
                block,
                looks_ahead,
                ..
            },
        ) = (self.a.layout.cols, self.blocking);
        if cols <= width {
            return self.factor(stream, 0..cols, &(0..cols));
        }
        let mut blocks = ranges(steps(&self.a), block);
        let mut done = blocks.next().unwrap_or_default();
        self.factor(stream, done.clone(), &done)?;
        for next in blocks {
            if looks_ahead && next.end < cols {
                self.update_beyond(stream, &done, next.clone())?;
                stream.fork(
                    |stream| self.factor(stream, next.clone(), &next),
                    |stream| self.finish_block(stream, &done, next.end..cols),
                )?;
            } else {
                self.finish_block(stream, &done, done.end..cols)?;
                self.factor(stream, next.clone(), &next)?;
            }
            done = next;
        }
        self.finish_block(stream, &done, done.end..cols)
    }

    /// Factors some columns of the block `within`.
    fn factor(&self, stream: &mut Stream, cols: Columns, within: &Columns) -> Result<()> {
        let panels = cols.len().div_ceil(self.blocking.width);
        if panels == 1 {
            return self.factor_panel(stream, cols, within);
        }
        let middle = cols.start + panels.div_ceil(2) * self.blocking.width;
        self.factor(stream, cols.start..middle, within)?;
        self.update(stream, &(cols.start..middle), middle..cols.end)?;
        self.factor(stream, middle..cols.end, within)
    }

    fn factor_panel(&self, stream: &mut Stream, cols: Columns, within: &Columns) -> Result<()> {
        let (panel, side) = self.panel(cols, within);
        let operands = [self.a.memory, side.memory, self.status.memory];
        stream.dispatch(self.key, &operands, &|info, config, plan| {
            panel.plan(info, config, plan)
        })
    }

    /// The one that [`run`](Self::run) starts with.
    fn first_panel(&self) -> Panel {
        let Blocking { width, block, .. } = self.blocking;
        let within = match self.a.layout.cols {
            cols if cols <= width => cols,
            _ => steps(&self.a).min(block),
        };
        self.panel(0..within.min(width), &(0..within)).0
    }

    /// With what goes beside it.
    fn panel(&self, cols: Columns, within: &Columns) -> (Panel, View<'_>) {
        let side = match self.method {
            Method::Cholesky if self.has_diagonal_aside => {
                block(self.side, cols.clone(), 0..cols.len())
            }
            Method::Cholesky => block(self.a, cols.clone(), cols.clone()),
            Method::Lu | Method::Qr => rows_of(self.side, cols.start..cols.end.min(steps(&self.a))),
        };
        let panel = Panel {
            method: self.method,
            dtype: self.a.dtype,
            block: self.a.layout.take_cols(within.clone()),
            start: cols.start - within.start,
            cols: cols.len(),
            first: cols.start,
            side: side.layout,
            is_in_place: self.method == Method::Cholesky && !self.has_diagonal_aside,
            status: self.status.layout,
        };
        (panel, side)
    }

    /// All that is left to do with the block `done`, if `targets` are the last that it must update.
    fn finish_block(&self, stream: &mut Stream, done: &Columns, targets: Columns) -> Result<()> {
        self.update_beyond(stream, done, targets)?;
        self.swap(stream, done, 0..done.start)
    }

    /// Updates columns outside the block `done`, which its panels have not swapped.
    fn update_beyond(&self, stream: &mut Stream, done: &Columns, targets: Columns) -> Result<()> {
        self.swap(stream, done, targets.clone())?;
        self.update(stream, done, targets)
    }

    fn swap(&self, stream: &mut Stream, done: &Columns, targets: Columns) -> Result<()> {
        if self.method != Method::Lu {
            return Ok(());
        }
        let targets = self.a.with(self.a.layout.take_cols(targets));
        stream.swap_rows(targets, rows_of(self.side, done.clone()), done.start, false)
    }

    /// Takes the factored columns `done` out of the later `targets`.
    fn update(&self, stream: &mut Stream, done: &Columns, targets: Columns) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let (one, rows) = (Complex64::ONE, self.a.layout.rows);
        let factors = |rows| block(self.a, rows, done.clone());
        let targets_in = |rows| block(self.a, rows, targets.clone());
        let (top, below) = match self.method {
            Method::Cholesky => {
                let (beside, square) = (
                    factors(targets.clone()),
                    triangle(targets_in(targets.clone()), Triangle::Lower),
                );
                let structure = if self.a.dtype.is_complex() {
                    Structure::Hermitian
                } else {
                    Structure::Symmetric
                };
                stream.update(-one, beside, beside, one, square.with_structure(structure))?;
                (beside.transpose().conjugate(), targets.end..rows)
            }
            Method::Lu => {
                stream.solve(
                    one,
                    unit_lower(factors(done.clone())),
                    targets_in(done.clone()),
                )?;
                (targets_in(done.clone()), done.end..rows)
            }
            Method::Qr => {
                let (reflectors, tau) =
                    (factors(done.start..rows), rows_of(self.side, done.clone()));
                return stream.apply_block(
                    reflectors,
                    tau,
                    [true; 2],
                    targets_in(done.start..rows),
                );
            }
        };
        stream.product(Product::new(
            -one,
            factors(below.clone()),
            top,
            one,
            targets_in(below),
        ))
    }
}

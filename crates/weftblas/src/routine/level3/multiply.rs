//! Products with a symmetric, Hermitian or triangular matrix.
//!
//! Halving the triangle again and again leaves full blocks, and those of one size are evenly
//! spaced: one batched GEMM for each size reads them in place. Only the small blocks on the
//! diagonal are written out in full.

use num_complex::Complex64;
use weftblas_cl::{DeviceKind, Memory};

use super::{Product, Sums, block, check_left_of, full, rows_of};
use crate::family::blocks::{Action, multiplies_at_once};
use crate::family::plan::scratch_limit;
use crate::runtime::{MatMut, MatRef, Stream, Structured, Symmetric, Triangular, View};
use crate::types::{Error, ErrorKind, Layout, Result, Scalar, Structure, Triangle};

impl Stream {
    /// C ← α·A·B + β·C for a symmetric or Hermitian A: BLAS's symm and hemm.
    ///
    /// For A on the right, transpose all three. With β = 0, C is not read; with α = 0, neither A
    /// nor B is.
    ///
    /// ```
    /// use weftblas::{Device, Triangle};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let a = stream.upload(&[1.0, 2.0, f32::NAN, 3.0])?;
    /// let (b, c) = (stream.upload(&[1.0, 0.0, 1.0, 1.0])?, stream.zeros(4)?);
    ///
    /// let a = a.col_major(2, 2)?.triangular(Triangle::Lower)?.symmetric();
    /// stream.symm(1.0, a, b.col_major(2, 2)?, 0.0, c.col_major_mut(2, 2)?)?;
    /// assert_eq!(stream.download(&c)?, [1.0, 2.0, 3.0, 5.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn symm<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: Symmetric<'_, T>,
        b: MatRef<'_, T>,
        beta: T::Acc,
        c: MatMut<'_, T>,
    ) -> Result<()> {
        let (a, b, c) = (a.erased, b.view, c.view);
        check_left_of(&a, &b)?;
        if (c.layout.rows, c.layout.cols) != (b.layout.rows, b.layout.cols) {
            let cause = format!(
                "it is {}x{}, but `b` is {}x{}",
                c.layout.rows, c.layout.cols, b.layout.rows, b.layout.cols
            );
            return Err(Error::of(ErrorKind::Shape, "c", cause));
        }
        self.check_operands(("c", &c), &[("a", &a.footprint), ("b", &b)])?;
        self.multiply_structured(alpha.to_c64(), a, b, beta.to_c64(), c)
    }

    /// B ← α·A·B for a triangular A: BLAS's trmm.
    ///
    /// For A on the right, transpose both. With α = 0, neither A nor B is read.
    pub fn trmm<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: Triangular<'_, T>,
        b: MatMut<'_, T>,
    ) -> Result<()> {
        let (a, b) = (a.erased, b.view);
        check_left_of(&a, &b)?;
        self.check_operands(("b", &b), &[("a", &a.footprint)])?;
        self.multiply_structured(alpha.to_c64(), a, b, Complex64::ZERO, b)
    }

    /// C ← α·A·B + β·C. If A is triangular, C is B.
    pub(crate) fn multiply_structured(
        &mut self,
        alpha: Complex64,
        a: Structured<'_>,
        b: View<'_>,
        beta: Complex64,
        c: View<'_>,
    ) -> Result<()> {
        if c.layout.is_empty() || alpha == Complex64::ZERO {
            return self.scale_matrix(beta, c);
        }
        if !a.pattern.is_mirrored() && multiplies_at_once(self.device().info(), c.dtype, &c.layout)
        {
            return self.apply_triangle(Action::Multiply, alpha, a, [b, c]);
        }
        let limit = scratch_limit(self.device().info());
        let (order, side) = (c.layout.rows, self.diagonal_side(&a, limit / 4));
        let diagonal_bytes =
            (order.next_multiple_of(side) * side * c.dtype.size()).next_multiple_of(256);
        let member = |view: View<'_>, index: usize| {
            view.layout
                .broadcast(c.layout.batch)
                .take_batch(index..index + 1)
        };
        // Sums go by way of the workspace if C is also an input, or would round them between steps.
        let detours = !a.pattern.is_mirrored() || c.dtype.is_half();
        let sums = detours
            .then(|| Sums::new(&c.with(member(c, 0)), diagonal_bytes, limit))
            .transpose()?;
        let workspace = self.workspace(sums.map_or(diagonal_bytes, |sums| sums.end()))?;

        for index in 0..c.layout.batch {
            let [matrix, b, c] = [a.view, b, c].map(|view| view.with(member(view, index)));
            let a = Blocked {
                matrix: Structured::dense(matrix, a.pattern),
                side,
                workspace: &workspace,
            };
            for (stored, written_out, _) in a.diagonal_blocks() {
                self.assign(
                    Structured::dense(stored, a.matrix.pattern),
                    Complex64::ZERO,
                    full(written_out),
                )?;
            }
            let Some(sums) = sums else {
                self.multiply_blocked(alpha, &a, b, beta, c)?;
                continue;
            };
            for (cols, _) in sums.parts(c.layout) {
                let [b, c] = [b, c].map(|view| block(view, 0..order, cols.clone()));
                let kept = sums.view(&workspace, c.layout);
                self.multiply_blocked(alpha, &a, b, Complex64::ZERO, kept)?;
                self.assign(full(kept), beta, full(c))?;
            }
        }
        Ok(())
    }

    /// The side of the diagonal blocks. Larger ones save calls, but half of a triangle's is zeros.
    fn diagonal_side(&self, a: &Structured<'_>, room: usize) -> usize {
        let order = a.view.layout.rows;
        let least = if self.device().info().kind == DeviceKind::Cpu {
            96
        } else {
            256
        };
        let wanted = if a.pattern.is_mirrored() {
            4 * least
        } else {
            (order / 16 / least).clamp(1, 4) * least
        };
        let fitting = room / (2 * order * a.view.dtype.size()) / 8 * 8;
        wanted.min(order.next_multiple_of(8)).min(fitting).max(8)
    }

    fn multiply_blocked(
        &mut self,
        alpha: Complex64,
        a: &Blocked<'_>,
        b: View<'_>,
        beta: Complex64,
        c: View<'_>,
    ) -> Result<()> {
        for (_, diagonal, steps) in a.diagonal_blocks() {
            let [b, c] = [b, c].map(|view| steps.of_rows(view, 0, diagonal.layout.rows));
            self.product(Product::new(alpha, diagonal, b, beta, c))?;
        }
        let Structured { view, pattern, .. } = a.matrix;
        let order = view.layout.rows;
        let sides = std::iter::successors(Some(a.side), |side| Some(2 * side))
            .take_while(|&side| side < order);
        for side in sides {
            for (steps, extent) in
                Steps::covering(order, 2 * side).filter(|&(_, extent)| extent > side)
            {
                // Each half of a step, as its start and its length.
                let (first, second) = ((0, side), (side, extent - side));
                let (rows, cols) = if pattern.triangle() == Triangle::Lower {
                    (second, first)
                } else {
                    (first, second)
                };
                let stored = steps.of_blocks(view, rows, cols);
                let mirror = match pattern.structure {
                    Structure::Symmetric => Some(stored.transpose()),
                    Structure::Hermitian => Some(full(stored.transpose()).conjugate().view),
                    _ => None,
                };
                for (part, rows, cols) in [(stored, rows, cols)]
                    .into_iter()
                    .chain(mirror.map(|mirror| (mirror, cols, rows)))
                {
                    let (b, c) = (
                        steps.of_rows(b, cols.0, cols.1),
                        steps.of_rows(c, rows.0, rows.1),
                    );
                    self.product(Product::new(alpha, part, b, Complex64::ONE, c))?;
                }
            }
        }
        Ok(())
    }
}

/// A structured matrix whose diagonal blocks are written out at the start of the workspace.
struct Blocked<'a> {
    matrix: Structured<'a>,
    side: usize,
    workspace: &'a Memory,
}

impl<'a> Blocked<'a> {
    /// The whole blocks, then any ragged one: as stored, as written out, and where they lie.
    fn diagonal_blocks(&self) -> impl Iterator<Item = (View<'a>, View<'a>, Steps)> + use<'a> {
        let (view, side, memory) = (self.matrix.view, self.side, self.workspace);
        Steps::covering(view.layout.rows, side).map(move |(steps, extent)| {
            let layout = Layout {
                offset: steps.start * side,
                batch: steps.count,
                col_stride: side as isize,
                batch_stride: (side * side) as isize,
                ..Layout::dense(extent, extent)
            };
            (
                steps.of_blocks(view, (0, extent), (0, extent)),
                View {
                    memory,
                    layout,
                    ..view
                },
                steps,
            )
        })
    }
}

/// Evenly spaced places down a diagonal, or down rows.
#[derive(Clone, Copy)]
struct Steps {
    start: usize,
    length: usize,
    count: usize,
}

impl Steps {
    /// The whole steps within `order` and then the ragged one, each with its extent.
    fn covering(order: usize, length: usize) -> impl Iterator<Item = (Self, usize)> {
        let whole = Self {
            start: 0,
            length,
            count: order / length,
        };
        let ragged = Self {
            start: whole.count * length,
            length,
            count: 1,
        };
        [(whole, length), (ragged, order % length)]
            .into_iter()
            .filter(|(steps, extent)| steps.count * extent > 0)
    }

    fn batch<'a>(self, first: View<'a>, stride: isize) -> View<'a> {
        let batch_stride = if self.count > 1 {
            self.length as isize * stride
        } else {
            0
        };
        first.with(Layout {
            batch: self.count,
            batch_stride,
            ..first.layout
        })
    }

    /// In each step, `extent` rows from its row `skipped` on.
    fn of_rows(self, view: View<'_>, skipped: usize, extent: usize) -> View<'_> {
        let start = self.start + skipped;
        self.batch(rows_of(view, start..start + extent), view.layout.row_stride)
    }

    /// In each step down the diagonal, one block, whose rows and columns are (start, extent).
    fn of_blocks(self, view: View<'_>, rows: (usize, usize), cols: (usize, usize)) -> View<'_> {
        let [rows, cols] = [rows, cols]
            .map(|(skipped, extent)| self.start + skipped..self.start + skipped + extent);
        self.batch(
            block(view, rows, cols),
            view.layout.row_stride + view.layout.col_stride,
        )
    }
}

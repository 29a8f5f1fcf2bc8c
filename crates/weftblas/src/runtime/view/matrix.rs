//! Matrix views.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Read, Vector, View, Write};
use crate::runtime::Buffer;
use crate::types::{Error, ErrorKind, Layout, MatrixElement, Result, Scalar};

/// A matrix, or a batch of them, that routines read.
pub type MatRef<'a, T> = Matrix<'a, T, Read>;

/// A matrix, or a batch of them, that routines write.
pub type MatMut<'a, T> = Matrix<'a, T, Write>;

/// A strided window on a [`Buffer`]: see [`MatRef`] and [`MatMut`].
///
/// Transposing, conjugating, slicing and reversing only change the window, and cost nothing.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T, Access> {
    pub(crate) view: View<'a>,
    marker: PhantomData<(T, Access)>,
}

impl<'a, T: MatrixElement, Access> Matrix<'a, T, Access> {
    /// The matrix whose element (i, j) is `buffer[offset + i·row_stride + j·col_stride]`.
    ///
    /// Strides may be negative, and in an input zero.
    pub fn new(
        buffer: &'a Buffer<T>,
        offset: usize,
        [rows, cols]: [usize; 2],
        [row_stride, col_stride]: [isize; 2],
    ) -> Result<Self> {
        let layout = Layout::strided(offset, [rows, cols], [row_stride, col_stride]);
        Ok(Self::unchecked(buffer, layout.within(buffer.len())?))
    }

    pub(crate) fn dense(buffer: &'a Buffer<T>, rows: usize, cols: usize) -> Result<Self> {
        Self::new(buffer, 0, [rows, cols], [1, rows as isize])
    }

    pub(super) fn unchecked(buffer: &'a Buffer<T>, layout: Layout) -> Self {
        let layout = Layout {
            base_aligned: buffer.memory.is_aligned_to(16),
            ..layout
        };
        Self::of(View {
            memory: &buffer.memory,
            dtype: T::STORED_AS,
            layout,
        })
    }

    /// A view whose elements are of type `T`.
    pub(crate) fn of(view: View<'a>) -> Self {
        Self {
            view,
            marker: PhantomData,
        }
    }

    fn map(self, change: impl FnOnce(Layout) -> Layout) -> Self {
        Self::of(self.view.with(change(self.view.layout)))
    }

    /// A batch of `count` matrices like this one, each `stride` elements after the last.
    ///
    /// A routine runs once for each member of its output; an input that is not a batch is shared.
    pub fn batched(self, count: usize, stride: isize) -> Result<Self> {
        let len = self.view.memory.bytes() / size_of::<T>();
        let layout = Layout {
            batch: count,
            batch_stride: stride,
            ..self.view.layout
        }
        .within(len)?;
        Ok(self.map(|_| layout))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.view.layout.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.view.layout.cols
    }

    /// The number of matrices: 1 unless [`batched`](Self::batched).
    pub fn batch_count(&self) -> usize {
        self.view.layout.batch
    }

    /// Aᵀ.
    pub fn transpose(self) -> Self {
        self.map(Layout::transpose)
    }

    /// The rows in the opposite order.
    pub fn reverse_rows(self) -> Self {
        self.map(Layout::reverse_rows)
    }

    /// The columns in the opposite order.
    pub fn reverse_cols(self) -> Self {
        self.map(Layout::reverse_cols)
    }

    /// The block of these rows and columns.
    pub fn submatrix(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        for (argument, range, extent) in
            [("rows", &rows, self.rows()), ("cols", &cols, self.cols())]
        {
            if range.start > range.end || range.end > extent {
                let cause = format!("{range:?} is not a range within 0..{extent}");
                return Err(Error::of(ErrorKind::OutOfBounds, argument, cause));
            }
        }
        Ok(self.map(|layout| layout.take_rows(rows).take_cols(cols)))
    }

    /// Column `j`.
    pub fn col(self, j: usize) -> Result<Vector<'a, T, Access>> {
        let rows = self.rows();
        Ok(Vector(self.submatrix(0..rows, j..j.saturating_add(1))?))
    }

    /// Row `i`.
    pub fn row(self, i: usize) -> Result<Vector<'a, T, Access>> {
        let cols = self.cols();
        Ok(Vector(
            self.submatrix(i..i.saturating_add(1), 0..cols)?.transpose(),
        ))
    }
}

impl<T: Scalar> MatRef<'_, T> {
    /// The complex conjugate; a real matrix is its own.
    pub fn conjugate(self) -> Self {
        Self::of(self.view.conjugate())
    }

    /// Aᴴ, the conjugate transpose.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }
}

impl<'a, T: MatrixElement> MatMut<'a, T> {
    /// The same elements, as an input.
    pub fn as_ref(self) -> MatRef<'a, T> {
        Matrix::of(self.view)
    }
}

//! Vector views.

use std::ops::Range;

use super::{Matrix, Read, Write};
use crate::runtime::Buffer;
use crate::types::{Layout, MatrixElement, Result, Scalar};

/// A vector, or a batch of them, that routines read.
pub type VecRef<'a, T> = Vector<'a, T, Read>;

/// A vector, or a batch of them, that routines write.
pub type VecMut<'a, T> = Vector<'a, T, Write>;

/// Evenly spaced elements of a [`Buffer`]: see [`VecRef`] and [`VecMut`].
#[derive(Clone, Copy, Debug)]
pub struct Vector<'a, T, Access>(pub(super) Matrix<'a, T, Access>);

impl<'a, T: MatrixElement, Access> Vector<'a, T, Access> {
    /// The vector whose element i is `buffer[offset + i·stride]`.
    ///
    /// The stride may be negative, and in an input zero.
    pub fn new(buffer: &'a Buffer<T>, offset: usize, len: usize, stride: isize) -> Result<Self> {
        Matrix::new(buffer, offset, [len, 1], [stride, 0]).map(Self)
    }

    pub(crate) fn whole(buffer: &'a Buffer<T>) -> Self {
        Self(Matrix::unchecked(buffer, Layout::dense(buffer.len(), 1)))
    }

    /// A batch of `count` vectors like this one, each `stride` elements after the last.
    pub fn batched(self, count: usize, stride: isize) -> Result<Self> {
        self.0.batched(count, stride).map(Self)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.rows()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in the opposite order.
    pub fn reverse(self) -> Self {
        Self(self.0.reverse_rows())
    }

    /// The elements in `rows`.
    pub fn subvector(self, rows: Range<usize>) -> Result<Self> {
        self.0.submatrix(rows, 0..1).map(Self)
    }

    /// The same elements as a matrix of one column.
    pub fn as_column(self) -> Matrix<'a, T, Access> {
        self.0
    }
}

impl<T: Scalar> VecRef<'_, T> {
    /// The complex conjugate; a real vector is its own.
    pub fn conjugate(self) -> Self {
        Self(self.0.conjugate())
    }
}

impl<'a, T: MatrixElement> VecMut<'a, T> {
    /// The same elements, as an input.
    pub fn as_ref(self) -> VecRef<'a, T> {
        Vector(self.0.as_ref())
    }
}

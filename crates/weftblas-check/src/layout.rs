//! Where a matrix's elements lie in a buffer.

use std::fmt;

use fastrand::Rng;
use weftblas::internals::call::{self, Op};

/// Aligned layouts use multiples of this many elements: at least 32 bytes in every type.
const ALIGNMENT: usize = 16;

/// How a matrix is spread over its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    /// No offset and no gaps, in a buffer of exactly the matrix's size.
    Packed,
    /// The offset, leading dimension and batch stride allow the widest vector loads.
    Aligned,
    /// The same, but the contiguous extent is odd, so a column ends inside a vector.
    Padded,
    /// The offset, leading dimension and batch stride are odd.
    Unaligned,
    /// No stride is 1, and each may be negative.
    Scattered,
}

impl fmt::Display for Spacing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A position in a batch of matrices, or the extents of one: batch, row, column.
pub type Index = [usize; 3];

/// A batch of strided matrices. A vector is a matrix of one column.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Matrices, rows and columns.
    pub extents: Index,
    /// Elements from one matrix, row and column to the next.
    pub strides: [isize; 3],
    /// The position of element `[0, 0, 0]`.
    pub offset: usize,
    /// Whether the buffer holds the conjugates.
    pub conjugate: bool,
    /// Elements in the buffer, gaps and guard zones included.
    pub buffer_len: usize,
}

impl From<call::Operand> for Layout {
    fn from(operand: call::Operand) -> Self {
        Self {
            extents: operand.extents,
            strides: operand.strides,
            offset: operand.offset,
            conjugate: operand.op.conjugates(),
            buffer_len: operand.end(),
        }
    }
}

impl Layout {
    /// [`Spacing::Packed`].
    pub fn packed(extents: Index, op: Op) -> Self {
        Self::new(extents, op, Spacing::Packed, &mut Rng::with_seed(0))
    }

    /// A layout of this kind, with gaps drawn from `rng`.
    pub fn new(extents: Index, op: Op, spacing: Spacing, rng: &mut Rng) -> Self {
        let widen = |least: usize, rng: &mut Rng| match spacing {
            Spacing::Packed => least,
            Spacing::Aligned | Spacing::Padded => {
                (least + rng.usize(..=ALIGNMENT)).next_multiple_of(ALIGNMENT)
            }
            Spacing::Unaligned | Spacing::Scattered => (least + rng.usize(..4)) | 1,
        };
        let scattered = spacing == Spacing::Scattered;
        let guard = if spacing == Spacing::Packed {
            0
        } else {
            16 * ALIGNMENT
        };
        let mut offset = widen(guard, rng);
        let mut last = offset;
        let mut strides = [0; 3];
        let mut stride = if scattered { rng.usize(2..4) } else { 1 };
        for axis in if op.transposes() {
            [2, 1, 0]
        } else {
            [1, 2, 0]
        } {
            let reach = stride * extents[axis].saturating_sub(1);
            last += reach;
            strides[axis] = stride as isize;
            if scattered && rng.bool() {
                strides[axis] = -strides[axis];
                offset += reach;
            }
            stride = widen(stride * extents[axis].max(1), rng);
        }
        let buffer_len = last + 1 + guard;
        Self {
            extents,
            strides,
            offset,
            conjugate: op.conjugates(),
            buffer_len,
        }
    }

    /// Rows for columns.
    pub fn transposed(mut self) -> Self {
        self.extents.swap(1, 2);
        self.strides.swap(1, 2);
        self
    }

    /// The position of an element in the buffer.
    pub fn position(&self, index: Index) -> usize {
        let steps: isize = (0..3)
            .map(|axis| index[axis] as isize * self.strides[axis])
            .sum();
        self.offset.wrapping_add_signed(steps)
    }

    /// Every index, in the order that is kindest to the host's caches.
    pub fn indices(&self) -> impl Iterator<Item = Index> + use<> {
        let [batch, rows, columns] = self.extents;
        let by_rows = self.strides[2].abs() < self.strides[1].abs();
        let (outer, inner) = if by_rows {
            (rows, columns)
        } else {
            (columns, rows)
        };
        (0..batch).flat_map(move |matrix| {
            (0..outer).flat_map(move |slow| {
                (0..inner).map(move |fast| {
                    if by_rows {
                        [matrix, slow, fast]
                    } else {
                        [matrix, fast, slow]
                    }
                })
            })
        })
    }
}

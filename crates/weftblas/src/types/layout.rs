//! Where a view's elements lie: plain data, with no buffer.

use std::ops::Range;

use crate::types::{Error, ErrorKind, Result};

/// The most rows, columns or batch members, and the longest stride. With it, no sum or product of
/// two such numbers overflows the types that planning uses.
const MAX_EXTENT: usize = (isize::MAX >> 1) as usize;

/// Element (i, j) of batch member b is at `offset + i·row_stride + j·col_stride + b·batch_stride`.
///
/// Strides of an axis with one element mean nothing and may hold any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub offset: usize,
    pub rows: usize,
    pub cols: usize,
    pub batch: usize,
    pub row_stride: isize,
    pub col_stride: isize,
    pub batch_stride: isize,
    pub conjugate: bool,
    /// Whether element 0 of the buffer lies on 16 bytes.
    pub base_aligned: bool,
}

/// `0..extent` in parts of `step`.
pub(crate) fn ranges(extent: usize, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..extent)
        .step_by(step)
        .map(move |start| start..extent.min(start + step))
}

impl Layout {
    /// One matrix, column by column with no gaps, from the start of an aligned buffer.
    pub fn dense(rows: usize, cols: usize) -> Self {
        Self {
            offset: 0,
            rows,
            cols,
            batch: 1,
            row_stride: 1,
            col_stride: rows as isize,
            batch_stride: 0,
            conjugate: false,
            base_aligned: true,
        }
    }

    /// One matrix with these rows and columns, and these strides from one of each to the next.
    pub fn strided(offset: usize, [rows, cols]: [usize; 2], strides: [isize; 2]) -> Self {
        Self {
            offset,
            row_stride: strides[0],
            col_stride: strides[1],
            ..Self::dense(rows, cols)
        }
    }

    /// Each axis as (extent, stride).
    pub fn axes(&self) -> [(usize, isize); 3] {
        [
            (self.rows, self.row_stride),
            (self.cols, self.col_stride),
            (self.batch, self.batch_stride),
        ]
    }

    /// Whether neighbours in a row lie closer in memory than neighbours in a column.
    pub fn is_row_major(&self) -> bool {
        self.cols > 1 && self.col_stride.unsigned_abs() < self.row_stride.unsigned_abs()
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.cols == 0 || self.batch == 0
    }

    /// The lowest and highest index of a view that is not empty.
    pub fn span(&self) -> (i128, i128) {
        let start = self.offset as i128;
        self.axes()
            .into_iter()
            .fold((start, start), |(low, high), (extent, stride)| {
                let reach = (extent as i128 - 1) * stride as i128;
                (low + reach.min(0), high + reach.max(0))
            })
    }

    /// Refuses a layout that leaves a buffer of `len` elements.
    pub fn within(self, len: usize) -> Result<Self> {
        let Self {
            rows,
            cols,
            batch,
            offset,
            ..
        } = self;
        let shape = || match batch {
            1 => format!("a {rows}x{cols} view"),
            _ => format!("a batch of {batch} {rows}x{cols} views"),
        };
        let countable = self
            .axes()
            .iter()
            .all(|&(extent, stride)| extent.max(stride.unsigned_abs()) <= MAX_EXTENT)
            && offset <= MAX_EXTENT
            && (self.is_empty()
                || rows
                    .checked_mul(cols)
                    .and_then(|size| size.checked_mul(batch))
                    .is_some_and(|size| size <= MAX_EXTENT));
        if !countable {
            let cause = format!(
                "{} overflows: its size, offset and strides must not pass {MAX_EXTENT}",
                shape()
            );
            return Err(Error::new(ErrorKind::Overflow, cause));
        }
        let (low, high) = self.span();
        if self.is_empty() || (low >= 0 && high < len as i128) {
            return Ok(self);
        }
        let cause = format!(
            "{} at offset {offset} covers elements {low} to {high}, but its buffer has {len}",
            shape()
        );
        Err(Error::new(ErrorKind::OutOfBounds, cause))
    }

    pub fn transpose(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..self
        }
    }

    /// Moves the origin by `steps` strides. An empty view has no origin to move.
    fn advanced(self, steps: usize, stride: isize) -> Self {
        match self.is_empty() {
            true => self,
            false => Self {
                offset: self.offset.wrapping_add_signed(steps as isize * stride),
                ..self
            },
        }
    }

    /// Some of its rows, which must exist.
    pub fn take_rows(self, rows: Range<usize>) -> Self {
        Self {
            rows: rows.len(),
            ..self
        }
        .advanced(rows.start, self.row_stride)
    }

    /// Some of its columns, which must exist.
    pub fn take_cols(self, cols: Range<usize>) -> Self {
        self.transpose().take_rows(cols).transpose()
    }

    /// Some of its batch members, which must exist.
    pub fn take_batch(self, members: Range<usize>) -> Self {
        Self {
            batch: members.len(),
            ..self
        }
        .advanced(members.start, self.batch_stride)
    }

    /// Each member's diagonal, as one column.
    pub fn diagonal(self) -> Self {
        Self {
            rows: self.rows.min(self.cols),
            cols: 1,
            row_stride: self.row_stride.wrapping_add(self.col_stride),
            ..self
        }
    }

    pub fn reverse_rows(self) -> Self {
        Self {
            row_stride: -self.row_stride,
            ..self.advanced(self.rows.saturating_sub(1), self.row_stride)
        }
    }

    pub fn reverse_cols(self) -> Self {
        self.transpose().reverse_rows().transpose()
    }

    /// A single matrix repeated `batch` times; a batch stays as it is.
    pub fn broadcast(self, batch: usize) -> Self {
        if self.batch == 1 {
            Self {
                batch,
                batch_stride: 0,
                ..self
            }
        } else {
            self
        }
    }

    /// Whether every column is contiguous and starts on a multiple of `run` elements. Of the buffer's
    /// own start it asks only 16 bytes, so a longer run is counted from there.
    pub fn columns_start_on(&self, run: usize) -> bool {
        let fits = |(extent, stride): (usize, isize)| {
            extent == 1 || stride.unsigned_abs().is_multiple_of(run)
        };
        let [_, cols, batch] = self.axes();
        (self.row_stride == 1 || self.rows == 1)
            && (run == 1 || self.base_aligned)
            && self.offset.is_multiple_of(run)
            && fits(cols)
            && fits(batch)
    }

    /// Whether every column is a whole number of aligned vectors of `run` elements.
    pub fn columns_are_vectors_of(&self, run: usize) -> bool {
        self.columns_start_on(run) && self.rows.is_multiple_of(run)
    }
}

//! Level 2's operands as its kernels take them.

use crate::family::plan::Launch;
use crate::types::{DType, Layout, Pattern, Storage};

pub(in crate::family) const OPERAND: &str = include_str!("operand.cl");

/// A matrix of any structure and storage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub dtype: DType,
    pub layout: Layout,
    pub pattern: Pattern,
}

impl Operand {
    pub fn broadcast(self, batch: usize) -> Self {
        Self {
            layout: self.layout.broadcast(batch),
            ..self
        }
    }

    pub fn transpose(self) -> Self {
        Self {
            layout: self.layout.transpose(),
            pattern: self.pattern.transpose(),
            ..self
        }
    }

    /// A square matrix with its rows and its columns in the opposite order.
    pub fn reverse(self) -> Self {
        let Self {
            mut layout,
            pattern,
            ..
        } = self;
        let last = layout.rows as isize - 1;
        let strides = [&mut layout.row_stride, &mut layout.col_stride];
        for (stride, curve) in strides.into_iter().zip(pattern.curves).filter(|_| last > 0) {
            let bend = if curve == 0 {
                0
            } else {
                curve * (last * (last - 1) / 2)
            };
            layout.offset = layout
                .offset
                .wrapping_add_signed(last.wrapping_mul(*stride).wrapping_add(bend));
            *stride = curve * (1 - last) - *stride;
        }
        let pattern = Pattern {
            curves: pattern.curves,
            ..pattern.transpose()
        };
        Self {
            layout,
            pattern,
            ..self
        }
    }

    pub fn is_full(&self) -> bool {
        self.pattern == Pattern::FULL
    }

    /// Whether neighbours in a row are closer in memory than neighbours in a column.
    pub fn lies_by_rows(&self) -> bool {
        let Layout {
            rows,
            cols,
            row_stride,
            col_stride,
            ..
        } = self.layout;
        match self.pattern.storage {
            Storage::Packed => self.pattern.curves[0] != 0,
            _ => cols > 1 && (rows == 1 || col_stride.unsigned_abs() < row_stride.unsigned_abs()),
        }
    }

    /// Its layout, turned so that the shorter stride runs down the columns.
    fn stored(&self) -> Layout {
        match self.lies_by_rows() {
            true => self.layout.transpose(),
            false => self.layout,
        }
    }

    /// The most elements, up to `wanted` and to 16 bytes, that make aligned vectors of its lines.
    pub fn run_length(&self, wanted: usize) -> usize {
        let stored = self.stored();
        let fits =
            |run| self.pattern.storage == Storage::Dense && stored.columns_are_vectors_of(run);
        [8, 4, 2]
            .into_iter()
            .find(|&run| run <= wanted.min(self.dtype.full_run()) && fits(run))
            .unwrap_or(1)
    }

    /// Whether its lines cannot be read in 16-byte vectors.
    pub fn is_odd(&self) -> bool {
        let run = self.dtype.full_run();
        self.run_length(run) < run
    }

    /// The most columns that `rows` neighbouring rows have other than zeros in.
    pub fn width(&self, rows: usize) -> usize {
        let Pattern { below, above, .. } = self.pattern;
        let reach = (below + above) << usize::from(self.pattern.is_mirrored());
        self.layout.cols.min(reach.saturating_add(rows))
    }

    /// Adds what operand.cl needs defined.
    pub fn describe<'l>(&self, launch: &'l mut Launch) -> &'l mut Launch {
        let stored = self.stored();
        let is_contiguous = stored.row_stride == 1 || stored.rows == 1;
        launch
            .define(
                "CONTIGUOUS",
                u32::from(is_contiguous) << u32::from(self.lies_by_rows()),
            )
            .define("PARTIAL", !self.is_full())
            .define("PACKED", self.pattern.storage == Storage::Packed)
            .define("STRUCTURE", self.pattern.structure as u32)
    }

    /// `Matrix` in operand.cl.
    pub fn argument(&self) -> [i64; 8] {
        let Self {
            layout, pattern, ..
        } = *self;
        [
            layout.offset as isize,
            layout.row_stride,
            layout.col_stride,
            layout.batch_stride,
            pattern.curves[0],
            pattern.curves[1],
            pattern.below as isize,
            pattern.above as isize,
        ]
        .map(|value| value as i64)
    }
}

/// `Vector` in operand.cl.
pub(in crate::family) fn vector_argument(vector: &Layout) -> [i64; 4] {
    [
        vector.offset as i64,
        vector.row_stride as i64,
        vector.batch_stride as i64,
        vector.conjugate.into(),
    ]
}

//! Intermediate results that are too large for a workspace, or that the host reads or writes.

use bytemuck::{cast_slice, cast_slice_mut};
use weftblas_cl::Memory;

use super::{packed, packed_len};
use crate::family::factor::plan_norms;
use crate::runtime::{MatMut, Stream, View};
use crate::types::{DType, Layout, Result, Scalar};
use crate::with_scalar;

/// Matrices in a buffer of their own.
pub(super) struct Matrices {
    memory: Memory,
    dtype: DType,
    pub layout: Layout,
}

impl Matrices {
    /// With undefined contents. The layout's members lie end to end.
    pub fn new(stream: &Stream, dtype: DType, layout: Layout) -> Result<Self> {
        let len = if stream.control.build_only {
            1
        } else {
            packed_len(&layout)
        };
        Ok(Self {
            memory: with_scalar!(dtype, T => stream.allocate::<T>(len)?.memory),
            dtype,
            layout,
        })
    }

    /// With the extents and the orientation of `view`.
    pub fn like(stream: &Stream, dtype: DType, view: View<'_>) -> Result<Self> {
        let extents = view.layout.axes().map(|(extent, _)| extent);
        Self::new(stream, dtype, packed(&view.layout, extents))
    }

    /// Column by column, with no gaps.
    pub fn dense(stream: &Stream, dtype: DType, [rows, cols, batch]: [usize; 3]) -> Result<Self> {
        let layout = Layout {
            batch,
            batch_stride: (rows * cols) as isize,
            ..Layout::dense(rows, cols)
        };
        Self::new(stream, dtype, layout)
    }

    pub fn view(&self) -> View<'_> {
        View {
            memory: &self.memory,
            dtype: self.dtype,
            layout: self.layout,
        }
    }

    pub fn matrix<T: Scalar>(&self) -> MatMut<'_, T> {
        MatMut::of(self.view())
    }

    /// Rounds these numbers into the start of the buffer.
    pub fn write(&self, stream: &Stream, numbers: &[f64]) -> Result<()> {
        if stream.control.build_only || numbers.is_empty() {
            return Ok(());
        }
        with_scalar!(self.dtype, T => {
            let rounded = Vec::from_iter(numbers.iter().map(|&number| T::from_c64(number.into())));
            Ok(stream.queue.write(&self.memory, 0, cast_slice(&rounded))?)
        })
    }

    /// The real parts of the buffer's first `len` elements; zeros if the stream only plans. It waits.
    pub fn read(&self, stream: &Stream, len: usize) -> Result<Vec<f64>> {
        if !stream.control.launches() || len == 0 {
            return Ok(vec![0.0; len]);
        }
        with_scalar!(self.dtype, T => {
            let mut elements = bytemuck::zeroed_vec::<T>(len);
            stream.queue.read(&self.memory, 0, cast_slice_mut(&mut elements))?;
            Ok(elements.into_iter().map(|element| element.to_c64().re).collect())
        })
    }

    pub fn read_all(&self, stream: &Stream) -> Result<Vec<f64>> {
        self.read(stream, packed_len(&self.layout))
    }
}

impl Stream {
    /// For each column of each member, the sum of its elements' sizes or the greatest. It waits.
    pub(super) fn column_norms(&mut self, a: View<'_>, sums: bool) -> Result<Vec<f64>> {
        let norms = Matrices::dense(self, a.dtype.real(), [a.layout.cols, 1, a.layout.batch])?;
        self.run_untuned(&[a.memory, &norms.memory], |info, plan| {
            plan_norms(info, a.dtype, a.layout, sums, plan);
            Ok(())
        })?;
        norms.read_all(self)
    }
}

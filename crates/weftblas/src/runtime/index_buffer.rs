//! Positions in device memory.

use weftblas_cl::RawHandle;

use crate::runtime::{Buffer, Stream};
use crate::types::Result;

/// An array of `u32` in device memory: the pivots of an [`Lu`](crate::Lu), or a place for
/// [`Extreme::store`](crate::Extreme::store).
#[derive(Debug)]
pub struct IndexBuffer(
    /// Any element type of four bytes would do.
    pub(crate) Buffer<f32>,
);

impl IndexBuffer {
    /// A new buffer of `len` zeros, filled in the stream's order.
    pub fn zeros(stream: &Stream, len: usize) -> Result<Self> {
        stream.zeros(len).map(Self)
    }

    /// A new buffer holding a copy of `indices`.
    pub fn upload(stream: &Stream, indices: &[u32]) -> Result<Self> {
        stream.upload(bytemuck::cast_slice(indices)).map(Self)
    }

    /// Wraps and retains the caller's `cl_mem`, which may be a sub-buffer.
    ///
    /// # Safety
    /// `memory` is null or a live `cl_mem`.
    pub unsafe fn from_raw(memory: RawHandle) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Buffer::from_raw(memory) }.map(Self)
    }

    /// The `cl_mem`, still owned by the buffer.
    pub fn as_raw(&self) -> RawHandle {
        self.0.as_raw()
    }

    /// The buffer's contents once earlier work on `stream` is done.
    pub fn download(&self, stream: &Stream) -> Result<Vec<u32>> {
        Ok(bytemuck::cast_vec(stream.download(&self.0)?))
    }
}

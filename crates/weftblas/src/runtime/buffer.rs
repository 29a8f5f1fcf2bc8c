//! Typed device memory.

use std::marker::PhantomData;

use weftblas_cl::{Memory, RawHandle};

use crate::runtime::{MatMut, MatRef, VecMut, VecRef};
use crate::types::{Element, Error, MatrixElement, Result};

/// An array in device memory, made by [`Stream::upload`](crate::Stream::upload) or
/// [`Stream::zeros`](crate::Stream::zeros).
///
/// Views for writing borrow it shared, so one part of a buffer can be computed from another.
/// Each routine checks that its output shares no element with its inputs. Dropping a buffer that
/// enqueued work still uses is safe: the driver frees it afterwards.
#[derive(Debug)]
pub struct Buffer<T> {
    pub(crate) memory: Memory,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub(crate) fn new(memory: Memory, len: usize) -> Self {
        Self {
            memory,
            len,
            element: PhantomData,
        }
    }

    /// Wraps and retains the caller's `cl_mem`, which may be a sub-buffer.
    ///
    /// # Safety
    /// `memory` is null or a live `cl_mem`.
    pub unsafe fn from_raw(memory: RawHandle) -> Result<Self> {
        // SAFETY: the caller's promise.
        let memory = unsafe { Memory::from_raw(memory) }?;
        if !memory.is_aligned_to(size_of::<T>()) {
            let cause = format!(
                "its host memory is not aligned to the {} bytes of {}",
                size_of::<T>(),
                T::TYPE
            );
            return Err(Error::invalid("memory", cause));
        }
        let len = memory.bytes() / size_of::<T>();
        Ok(Self::new(memory, len))
    }

    /// The `cl_mem`, still owned by the buffer.
    pub fn as_raw(&self) -> RawHandle {
        self.memory.as_raw()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T: MatrixElement> Buffer<T> {
    /// Its first elements as a matrix stored column by column.
    pub fn col_major(&self, rows: usize, cols: usize) -> Result<MatRef<'_, T>> {
        MatRef::dense(self, rows, cols)
    }

    /// Its first elements as a matrix stored row by row.
    pub fn row_major(&self, rows: usize, cols: usize) -> Result<MatRef<'_, T>> {
        Ok(self.col_major(cols, rows)?.transpose())
    }

    /// [`col_major`](Self::col_major), for writing.
    pub fn col_major_mut(&self, rows: usize, cols: usize) -> Result<MatMut<'_, T>> {
        MatMut::dense(self, rows, cols)
    }

    /// [`row_major`](Self::row_major), for writing.
    pub fn row_major_mut(&self, rows: usize, cols: usize) -> Result<MatMut<'_, T>> {
        Ok(self.col_major_mut(cols, rows)?.transpose())
    }

    /// All its elements as a vector.
    pub fn vector(&self) -> VecRef<'_, T> {
        VecRef::whole(self)
    }

    /// [`vector`](Self::vector), for writing.
    pub fn vector_mut(&self) -> VecMut<'_, T> {
        VecMut::whole(self)
    }
}

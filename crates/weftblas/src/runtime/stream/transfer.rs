//! Making buffers, and moving data between them and the host.

use bytemuck::{cast_slice, cast_slice_mut};
use weftblas_cl::Memory;

use super::Stream;
use crate::runtime::Buffer;
use crate::types::{Element, Error, ErrorKind, Result};

impl Stream {
    /// A new buffer holding a copy of `data`.
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        let buffer = self.allocate(data.len())?;
        self.write(&buffer, 0, data)?;
        Ok(buffer)
    }

    /// A new buffer of `len` zeros, filled in the stream's order.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.allocate(len)?;
        if len > 0 {
            self.queue
                .fill(&buffer.memory, &[0; 16][..size_of::<T>()])?;
        }
        Ok(buffer)
    }

    /// The buffer's contents once earlier work on this stream is done.
    pub fn download<T: Element>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut data = bytemuck::try_zeroed_vec(buffer.len()).map_err(|()| {
            Error::of(
                ErrorKind::OutOfMemory,
                "buffer",
                format!("the host has no room for its {} elements", buffer.len()),
            )
        })?;
        self.read(buffer, 0, &mut data)?;
        Ok(data)
    }

    /// Copies `data` into `buffer` from element `offset` on, and waits until that is done.
    pub fn write<T: Element>(&self, buffer: &Buffer<T>, offset: usize, data: &[T]) -> Result<()> {
        if let Some(start) = self.byte_offset(buffer, offset, data.len())? {
            self.queue.write(&buffer.memory, start, cast_slice(data))?;
            // A blocking write only promises that `data` is free, not that other streams see it.
            self.finish()?;
        }
        Ok(())
    }

    /// Fills `data` from `buffer`, from element `offset` on, once earlier work is done.
    pub fn read<T: Element>(
        &self,
        buffer: &Buffer<T>,
        offset: usize,
        data: &mut [T],
    ) -> Result<()> {
        if let Some(start) = self.byte_offset(buffer, offset, data.len())? {
            self.queue
                .read(&buffer.memory, start, cast_slice_mut(data))?;
        }
        Ok(())
    }

    /// What the latest plan left at the start of the scratch memory, once it is done.
    pub(crate) fn read_scratch<T: bytemuck::Pod>(&self) -> Result<T> {
        let mut value = T::zeroed();
        if let Some(scratch) = self.scratch.memory() {
            self.queue
                .read(scratch, 0, bytemuck::bytes_of_mut(&mut value))?;
        }
        Ok(value)
    }

    /// A buffer with undefined contents.
    pub(crate) fn allocate<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let info = self.device.info();
        let bytes = len.checked_mul(size_of::<T>()).ok_or_else(|| {
            Error::of(
                ErrorKind::Overflow,
                "len",
                format!("the size of {len} {} elements overflows", T::TYPE),
            )
        })?;
        // NVIDIA reports a quarter of its memory as the largest buffer, yet grants all of it.
        let limit = if info.nvidia_sm.is_some() {
            info.global_memory
        } else {
            info.max_allocation
        };
        if bytes as u64 > limit {
            let cause = format!(
                "out of memory: {bytes} bytes are more than the {limit} that {} gives one buffer",
                info.name
            );
            return Err(Error::of(ErrorKind::OutOfMemory, "len", cause));
        }
        // OpenCL has no empty buffers; one byte holds no element.
        Ok(Buffer::new(
            Memory::new(&self.device.0.context, bytes.max(1))?,
            len,
        ))
    }

    /// Where a transfer starts, or `None` if it is empty.
    fn byte_offset<T: Element>(
        &self,
        buffer: &Buffer<T>,
        offset: usize,
        len: usize,
    ) -> Result<Option<usize>> {
        self.check_context("buffer", &buffer.memory)?;
        if offset.checked_add(len).is_none_or(|end| end > buffer.len()) {
            let cause = format!(
                "{len} elements from offset {offset} pass the buffer's {}",
                buffer.len()
            );
            return Err(Error::of(ErrorKind::OutOfBounds, "data", cause));
        }
        Ok((len > 0).then(|| offset * size_of::<T>()))
    }
}

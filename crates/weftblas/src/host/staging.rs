//! Moving regions between pageable memory and a device, through two pinned chunks.
//!
//! The host fills or empties one chunk while the other crosses the bus.

use bytemuck::{cast_slice, cast_slice_mut};
use weftblas_cl::{Memory, Pinned, Queue};

use super::region::Region;
use crate::runtime::Stream;
use crate::types::{DType, Number, Result, ranges};
use crate::with_scalar;

/// Large enough to fill the bus. Pinning is slow, so they are no larger.
pub(super) const MAX_CHUNK_BYTES: usize = 4 << 20;
const LEAST_CHUNK_BYTES: usize = 64 << 10;

/// Where a staged region lies on the device. The type is the region's own, or that of its sums.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub memory: &'a Memory,
    pub offset: usize,
    pub dtype: DType,
}

/// One lane's chunks.
#[derive(Default)]
pub(super) struct Staging {
    chunks: Vec<Pinned>,
    /// Elements on their way to or from the type of their sums.
    narrow: Vec<u16>,
}

impl Staging {
    /// Makes the chunks fit for regions of up to `bytes`.
    pub fn reserve(&mut self, stream: &Stream, bytes: usize) -> Result<()> {
        let bytes = (bytes.min(MAX_CHUNK_BYTES).next_power_of_two()).max(LEAST_CHUNK_BYTES);
        self.chunks.retain(|chunk| chunk.capacity() >= bytes);
        while self.chunks.len() < 2 {
            let bytes = self.chunks.first().map_or(bytes, Pinned::capacity);
            let context = &stream.device().0.context;
            self.chunks
                .push(Pinned::new(context, &stream.queue, bytes)?);
        }
        Ok(())
    }

    /// Returns when other queues can see the region.
    pub fn upload(&mut self, queue: &Queue, region: Region<'_>, to: Place<'_>) -> Result<()> {
        let size = to.dtype.size();
        let elements = self.chunks[0].capacity() / size;
        for (turn, part) in ranges(region.staged_len(), elements).enumerate() {
            let chunk = &mut self.chunks[turn % 2];
            let bytes = &mut chunk.bytes()?[..part.len() * size];
            if to.dtype == region.dtype {
                region.gather(part.start, bytes);
            } else {
                self.narrow.resize(part.len() * region.dtype.size() / 2, 0);
                region.gather(part.start, cast_slice_mut(&mut self.narrow));
                with_scalar!(region.dtype, T => T::widen_to_sums(cast_slice(&self.narrow), cast_slice_mut(bytes)));
            }
            if turn > 0 {
                queue.finish()?;
            }
            chunk.upload(
                to.memory,
                (to.offset + part.start) * size,
                part.len() * size,
            )?;
            queue.flush()?;
        }
        Ok(queue.finish()?)
    }

    /// Hands `keep` each part of the region's staged form, with the index of its first element.
    pub fn download(
        &mut self,
        queue: &Queue,
        from: Place<'_>,
        region: Region<'_>,
        mut keep: impl FnMut(usize, &mut [u8]),
    ) -> Result<()> {
        let size = from.dtype.size();
        let elements = self.chunks[0].capacity() / size;
        let mut arriving = None;
        let parts = ranges(region.staged_len(), elements).map(Some);
        for (turn, next) in parts.chain([None]).enumerate() {
            if turn > 0 {
                queue.finish()?;
            }
            if let Some(part) = &next {
                let offset = (from.offset + part.start) * size;
                self.chunks[turn % 2].download(from.memory, offset, part.len() * size)?;
                queue.flush()?;
            }
            let Some(part) = std::mem::replace(&mut arriving, next) else {
                continue;
            };
            let mut bytes = &mut self.chunks[(turn + 1) % 2].bytes()?[..part.len() * size];
            if from.dtype != region.dtype {
                self.narrow.resize(part.len() * region.dtype.size() / 2, 0);
                with_scalar!(region.dtype, T => T::narrow_sums(cast_slice(bytes), cast_slice_mut(&mut self.narrow)));
                bytes = cast_slice_mut(&mut self.narrow);
            }
            keep(part.start, bytes);
        }
        Ok(())
    }
}

//! A stream's memory for intermediate results.

use std::sync::Arc;

use super::Stream;
use weftblas_cl::{Memory, Queue};

use crate::family::plan::scratch_limit;
use crate::runtime::Device;
use crate::types::{Error, ErrorKind, Result};

const SMALLEST: usize = 1 << 20;

/// One buffer that only grows. The stream runs in order, so each call may reuse all of it.
#[derive(Default)]
pub(super) struct Scratch(Option<Arc<Memory>>);

impl Stream {
    /// At least `bytes` of memory that lasts through the calls that make up one routine.
    pub(crate) fn workspace(&mut self, bytes: usize) -> Result<Arc<Memory>> {
        self.workspace
            .reserve(&self.device, &self.queue, bytes.max(1))?;
        self.workspace
            .0
            .clone()
            .ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "no workspace"))
    }

    /// Replaces what earlier calls left in scratch memory, so that a kernel which reads it shows.
    pub(crate) fn poison_scratch(&self) -> Result<()> {
        let mut buffers = [&self.scratch, &self.workspace]
            .into_iter()
            .flat_map(Scratch::memory);
        buffers.try_for_each(|memory| poison(&self.device, &self.queue, memory))
    }
}

/// Fills `memory` with bits that are NaN in every type.
fn poison(device: &Device, queue: &Queue, memory: &Memory) -> Result<()> {
    // After a fill, Oclgrind takes all but the first pattern to be uninitialised for good.
    if device.info().is_oclgrind() {
        return Ok(queue.write(memory, 0, &vec![0xff; memory.bytes()])?);
    }
    Ok(queue.fill(memory, &[0xff; 16])?)
}

impl Scratch {
    pub fn memory(&self) -> Option<&Memory> {
        self.0.as_deref()
    }

    pub fn bytes(&self) -> usize {
        self.memory().map_or(0, Memory::bytes)
    }

    pub fn reserve(&mut self, device: &Device, queue: &Queue, bytes: usize) -> Result<()> {
        if bytes <= self.bytes() {
            return Ok(());
        }
        let limit = scratch_limit(device.info());
        if bytes > limit {
            let cause = format!(
                "the call needs {bytes} bytes of scratch memory, past the limit of {limit}"
            );
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        // Doubling keeps the outgrown buffers that queued work still holds below the new one's size.
        let memory = Memory::new(
            &device.0.context,
            bytes.next_power_of_two().max(SMALLEST).min(limit) & !15,
        )?;
        // Drivers allocate on first use: fail here, before the call has written anything.
        poison(device, queue, &memory)?;
        self.0 = Some(Arc::new(memory));
        Ok(())
    }
}

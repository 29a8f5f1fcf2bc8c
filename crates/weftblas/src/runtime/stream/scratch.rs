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
    /// At least `bytes` of memory that is the caller's until it drops it.
    ///
    /// Workspaces nest: a routine may hold one while it calls others, which then get their own.
    pub(crate) fn workspace(&mut self, bytes: usize) -> Result<Arc<Memory>> {
        let is_held = |level: &&Scratch| {
            level
                .0
                .as_ref()
                .is_some_and(|memory| Arc::strong_count(memory) > 1)
        };
        let depth = self.workspaces.iter().take_while(is_held).count();
        if depth == self.workspaces.len() {
            self.workspaces.push(Scratch::default());
        }
        let level = &mut self.workspaces[depth];
        level.reserve(&self.device, &self.queue, bytes.max(1))?;
        (level.0.clone()).ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "no workspace"))
    }

    /// The buffers that hold intermediate results.
    pub(super) fn scratch_buffers(&self) -> impl Iterator<Item = &Memory> {
        let branch = (self.branch.iter())
            .flat_map(|branch| branch.workspaces.iter().chain([&branch.scratch]));
        (self.workspaces.iter().chain([&self.scratch]).chain(branch)).flat_map(Scratch::memory)
    }

    /// Replaces what earlier calls left in scratch memory, so that a kernel which reads it shows.
    pub(crate) fn poison_scratch(&self) -> Result<()> {
        (self.scratch_buffers()).try_for_each(|memory| poison(&self.device, &self.queue, memory))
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
            return Err(Error::unsupported(cause));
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_held_workspace_is_not_handed_out_and_a_dropped_one_is() {
        let mut stream = crate::Device::open_default().unwrap().stream().unwrap();
        let outer = stream.workspace(64).unwrap();
        let inner = stream.workspace(64).unwrap().as_raw();
        assert_ne!(inner, outer.as_raw());
        assert_eq!(stream.workspace(64).unwrap().as_raw(), inner);
        let first = outer.as_raw();
        drop(outer);
        assert_eq!(stream.workspace(64).unwrap().as_raw(), first);
        assert_eq!(stream.scratch_bytes(), 2 * super::SMALLEST);
    }
}

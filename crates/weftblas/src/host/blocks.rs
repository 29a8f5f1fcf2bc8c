//! The blocks of the inputs that are on one device, which its lanes upload for each other.
//!
//! OpenCL leaves it undefined to write one buffer from several queues, so each block has its own.

use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use weftblas_cl::Memory;

use super::region::Region;
use crate::types::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Default)]
enum Progress {
    #[default]
    Uploading,
    Done,
    Failed,
}

#[derive(Clone, Copy, Default)]
struct Slot<'a> {
    /// As staged, so a block and its transpose are one.
    block: Option<Region<'a>>,
    progress: Progress,
    holders: usize,
    last_held: u64,
}

struct Slots<'a> {
    slots: Vec<Slot<'a>>,
    holds: u64,
}

/// A cache that drops the block that was used longest ago. It needs two slots a lane.
pub(super) struct BlockCache<'m, 'a> {
    memory: &'m [Memory],
    state: Mutex<Slots<'a>>,
    changed: Condvar,
    failure: OnceLock<Error>,
}

/// Keeps a block in its slot. Drop it only once the device has finished with the block.
pub(super) struct Held<'b, 'a> {
    blocks: &'b BlockCache<'b, 'a>,
    slot: usize,
}

impl<'b> Held<'b, '_> {
    pub fn memory(&self) -> &'b Memory {
        &self.blocks.memory[self.slot]
    }
}

impl Drop for Held<'_, '_> {
    fn drop(&mut self) {
        self.blocks.state().slots[self.slot].holders -= 1;
        self.blocks.changed.notify_all();
    }
}

/// An upload under way, and what it will count as. However it ends, waiting lanes hear of it.
struct Upload<'b, 'a>(Held<'b, 'a>, Progress);

impl Drop for Upload<'_, '_> {
    fn drop(&mut self) {
        let Self(Held { blocks, slot }, outcome) = self;
        blocks.state().slots[*slot].progress = *outcome;
    }
}

impl<'m, 'a> BlockCache<'m, 'a> {
    pub fn new(memory: &'m [Memory]) -> Self {
        Self {
            memory,
            state: Mutex::new(Slots {
                slots: vec![Slot::default(); memory.len()],
                holds: 0,
            }),
            changed: Condvar::new(),
            failure: OnceLock::new(),
        }
    }

    /// Holds the `wanted` blocks, once they are on the device. `upload` puts a missing one there.
    ///
    /// While another lane is uploading them, this one uploads those that it wants `later`.
    pub fn hold(
        &self,
        wanted: [Region<'a>; 2],
        mut later: impl Iterator<Item = Region<'a>>,
        mut upload: impl FnMut(Region<'a>, &Memory) -> Result<()>,
    ) -> Result<[Held<'_, 'a>; 2]> {
        let mut held = [None, None];
        loop {
            let mut state = self.state();
            let (block, slot) = loop {
                for (held, block) in held.iter_mut().zip(wanted) {
                    if let (None, Some(slot)) = (&held, state.find(block)) {
                        *held = Some(self.take(&mut state, slot));
                    }
                }
                let progress =
                    |held: &Option<Held>| Some(state.slots[held.as_ref()?.slot].progress);
                let next = match held.each_ref().map(progress) {
                    [Some(Progress::Done), Some(Progress::Done)] => {
                        return Ok(held.map(|held| held.expect("it has progress")));
                    }
                    [Some(Progress::Failed), _] | [_, Some(Progress::Failed)] => {
                        drop(state);
                        return Err(self.failure());
                    }
                    [None, _] => Some(wanted[0]).zip(state.least_recently_used()),
                    [_, None] => Some(wanted[1]).zip(state.least_recently_used()),
                    _ => state.unused().and_then(|slot| {
                        Some((later.find(|&block| state.find(block).is_none())?, slot))
                    }),
                };
                match next {
                    Some(next) => break next,
                    None => {
                        state = self
                            .changed
                            .wait(state)
                            .unwrap_or_else(PoisonError::into_inner)
                    }
                }
            };
            state.slots[slot].block = Some(block);
            state.slots[slot].progress = Progress::Uploading;
            let mut under_way = Upload(self.take(&mut state, slot), Progress::Failed);
            if let Some(place) = wanted.iter().position(|&wanted| wanted == block) {
                held[place] = Some(self.take(&mut state, slot));
            }
            drop(state);
            if let Err(error) = upload(block, under_way.0.memory()) {
                return Err(self.failure.get_or_init(|| error).clone());
            }
            under_way.1 = Progress::Done;
        }
    }

    fn failure(&self) -> Error {
        let panicked = || Error::new(ErrorKind::Driver, "a lane panicked during an upload");
        self.failure.get_or_init(panicked).clone()
    }

    fn take(&self, state: &mut Slots<'a>, slot: usize) -> Held<'_, 'a> {
        state.holds += 1;
        state.slots[slot].holders += 1;
        state.slots[slot].last_held = state.holds;
        Held { blocks: self, slot }
    }

    fn state(&self) -> MutexGuard<'_, Slots<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Slots<'a> {
    fn find(&self, block: Region<'a>) -> Option<usize> {
        self.slots.iter().position(|slot| slot.block == Some(block))
    }

    fn unused(&self) -> Option<usize> {
        self.slots.iter().position(|slot| slot.last_held == 0)
    }

    fn least_recently_used(&self) -> Option<usize> {
        let free = (0..self.slots.len()).filter(|&slot| self.slots[slot].holders == 0);
        free.min_by_key(|&slot| self.slots[slot].last_held)
    }
}

//! One thread's share of a routine: a tile at a time, from host memory and back.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use weftblas_cl::Memory;

use super::blocks::BlockCache;
use super::interruption::Interruption;
use super::region::Region;
use super::resources::LaneResources;
use super::staging::Place;
use super::tiling::Tiling;
use crate::runtime::{Stream, View};
use crate::types::{DType, Layout, Result};

/// A routine, as lanes see it.
pub(super) trait Job<'a>: Sync {
    /// Nothing else reaches its elements while the job runs, and they are writable.
    fn output(&self) -> Region<'a>;

    /// Computes the part of the output that `tile` covers.
    fn run(&self, tile: &mut Tile<'_, 'a>) -> Result<()>;
}

/// One round: a lane, with a tile of the output.
pub(super) struct Tile<'l, 'a> {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    pub tiling: &'l Tiling,
    pub lane: &'l mut LaneResources,
    pub memory: &'l Memory,
    pub blocks: &'l BlockCache<'l, 'a>,
    pub wrote: &'l AtomicBool,
    pub interruption: &'l Interruption,
}

fn view<'m>(region: Region<'_>, place: Place<'m>) -> View<'m> {
    View {
        memory: place.memory,
        dtype: place.dtype,
        layout: Layout {
            offset: place.offset,
            ..region.staged().1
        },
    }
}

impl<'l, 'a> Tile<'l, 'a> {
    fn place(&self, offset: usize, dtype: DType) -> Place<'l> {
        Place {
            memory: self.memory,
            offset,
            dtype,
        }
    }

    /// Room for `region` in the lane's own buffer, as `dtype`, from element `offset` on.
    pub fn view(&self, region: Region<'_>, offset: usize, dtype: DType) -> View<'l> {
        view(region, self.place(offset, dtype))
    }

    /// Fills a [`view`](Self::view) from its region.
    pub fn upload(&mut self, region: Region<'_>, view: View<'_>) -> Result<()> {
        let place = self.place(view.layout.offset, view.dtype);
        (self.lane.staging).upload(&self.lane.stream.queue, region.staged().0, place)
    }

    /// Writes this tile of the job's output from the [`view`](Self::view) at offset 0.
    pub fn store(&mut self, job: &impl Job<'a>, dtype: DType) -> Result<()> {
        let (region, _) = (job.output().block(self.rows.clone(), self.cols.clone())).staged();
        let place = self.place(0, dtype);
        self.wrote.store(true, Relaxed);
        #[expect(unsafe_code, reason = "it writes the caller's memory")]
        // SAFETY: the job has its output to itself, tiles are disjoint, and each goes to one lane.
        let keep = |first, bytes: &mut [u8]| unsafe { region.scatter(first, bytes) };
        (self.lane.staging).download(&self.lane.stream.queue, place, region, keep)
    }

    /// Runs `compute` on two blocks of the inputs, as `dtype`, and waits for the device.
    pub fn with_blocks(
        &mut self,
        dtype: DType,
        wanted: [Region<'a>; 2],
        later: impl Iterator<Item = Region<'a>>,
        compute: impl FnOnce(&mut Stream, [View<'_>; 2]) -> Result<()>,
    ) -> Result<()> {
        self.interruption.check()?;
        let LaneResources { staging, stream } = &mut *self.lane;
        fn whole(memory: &Memory, dtype: DType) -> Place<'_> {
            Place {
                memory,
                offset: 0,
                dtype,
            }
        }
        let staged = |block: Region<'a>| block.staged().0;
        let held = (self.blocks).hold(wanted.map(staged), later.map(staged), |block, memory| {
            staging.upload(&stream.queue, block, whole(memory, dtype))
        })?;
        let views = [0, 1].map(|side| view(wanted[side], whole(held[side].memory(), dtype)));
        let computed = compute(stream, views);
        computed.and(stream.finish())
    }
}

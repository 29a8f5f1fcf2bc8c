//! What a [`Host`](super::Host) keeps on one device.

use weftblas_cl::{DeviceKind, Memory, room};

use super::staging::Staging;
use super::tiling::{Limits, Tiling};
use crate::runtime::{Device, Stream};
use crate::types::Result;

/// One thread copies about 8 GB/s, so this many fill a PCIe 5 link.
const LANES_FOR_A_GPU: usize = 8;
const MOST_BYTES_FOR_A_GPU: u64 = 8 << 30;
const MOST_BYTES_FOR_A_CPU: u64 = 1 << 30;
/// A process's memory limit must leave this much for tiles. Tiny ones would fit, but take hours.
const LEAST_BYTES_UNDER_A_LIMIT: usize = 64 << 20;

/// What a lane keeps from call to call.
pub(super) struct LaneResources {
    pub staging: Staging,
    pub stream: Stream,
}

pub(super) struct DeviceResources {
    pub device: Device,
    pub lanes: Vec<LaneResources>,
    /// One for each lane.
    pub tiles: Vec<Memory>,
    pub slots: Vec<Memory>,
}

impl DeviceResources {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            lanes: Vec::new(),
            tiles: Vec::new(),
            slots: Vec::new(),
        }
    }

    /// What it offers unless told otherwise, as one of `devices`.
    pub fn default_limits(&self, devices: usize) -> Limits {
        let info = self.device.info();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (lanes, most) = match info.kind {
            DeviceKind::Cpu => (2, MOST_BYTES_FOR_A_CPU),
            _ => (
                (cores / devices).clamp(3, LANES_FOR_A_GPU),
                MOST_BYTES_FOR_A_GPU,
            ),
        };
        let size = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        Limits {
            bytes: size(most.min(info.global_memory / 2)),
            largest_buffer: size(info.max_allocation),
            lanes,
            devices,
            has_bus: info.kind != DeviceKind::Cpu,
        }
    }

    pub fn bytes(&self) -> usize {
        self.tiles
            .iter()
            .chain(&self.slots)
            .map(Memory::bytes)
            .sum()
    }

    pub fn release(&mut self) {
        *self = Self::new(&self.device);
    }

    /// Under a limit on the process's memory, makes sure of room for a whole call.
    fn require_room(&self, tiling: &Tiling) -> Result<()> {
        if room::limit().is_none() {
            return Ok(());
        }
        // Neither figure shrinks with the tiling, or a tiny one would be found to fit.
        let lanes = tiling.lanes.max(self.default_limits(1).lanes) as u64;
        let tiles = tiling.bytes().max(LEAST_BYTES_UNDER_A_LIMIT);
        // Tiles at the edges may need programs of their own, after the first has taken its share.
        let bytes = tiles.saturating_sub(self.bytes()) as u64
            + lanes * room::FOR_A_THREAD
            + 2 * room::TO_BUILD;
        Ok(room::require(bytes, "streaming a product")?)
    }

    /// Gets all that `tiling` needs, so that no tile fails for memory after another is written.
    pub fn prepare(&mut self, tiling: &Tiling, limit: usize) -> Result<()> {
        self.require_room(tiling)?;
        let (tile, block) = (tiling.tile_bytes(), tiling.block_bytes());
        while self.lanes.len() < tiling.lanes {
            self.lanes.push(LaneResources {
                staging: Staging::default(),
                stream: self.device.stream()?,
            });
        }
        for LaneResources { staging, stream } in &mut self.lanes[..tiling.lanes] {
            staging.reserve(stream, tile.max(block))?;
        }
        // Buffers of an earlier call serve again, if they are large enough and not too large.
        self.tiles.retain(|memory| memory.bytes() >= tile);
        self.slots.retain(|memory| memory.bytes() >= block);
        let missing = tiling.lanes.saturating_sub(self.tiles.len()) * tile
            + tiling.slots.saturating_sub(self.slots.len()) * block;
        if self.bytes() + missing > limit {
            self.tiles.clear();
            self.slots.clear();
        }
        if missing > 0 || self.tiles.is_empty() {
            let stream = &self.lanes[0].stream;
            extend(&mut self.tiles, tiling.lanes, tile, stream)?;
            extend(&mut self.slots, tiling.slots, block, stream)?;
            stream.finish()?;
        }
        Ok(())
    }
}

fn extend(buffers: &mut Vec<Memory>, count: usize, bytes: usize, stream: &Stream) -> Result<()> {
    while buffers.len() < count {
        let memory = Memory::new(&stream.device().0.context, bytes)?;
        // Drivers allocate on first use.
        stream.queue.fill(&memory, &[0; 2])?;
        buffers.push(memory);
    }
    Ok(())
}

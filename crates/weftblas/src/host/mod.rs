//! Level-3 routines on host memory, streamed through the device in tiles.

#![deny(unsafe_code)]

mod blocks;
mod gemm;
mod interruption;
mod resident;
mod resources;
mod staging;
mod structured;
mod symmetric;
mod tile;
mod tiling;
mod triangular;

// The boundary with the caller's memory: two modules take its pointers, and `region` follows them.
#[cfg(any(feature = "ndarray", feature = "faer"))]
#[expect(unsafe_code)]
mod convert;
#[expect(unsafe_code)]
mod matrix;
#[expect(unsafe_code)]
mod region;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use weftblas_interleave::{Interleave, Pacer, RunError, Runner, Statistics};

pub use gemm::HostGemmOptions;
pub use matrix::{HostMatrix, HostMut, HostRef};
pub use resident::{Resident, Transfers};
pub use structured::{HostSymmetric, HostTriangular};

use crate::runtime::{Device, Force};
use crate::types::{Error, ErrorKind, Result};
use blocks::BlockCache;
use interruption::Interruption;
use resources::DeviceResources;
use tile::{Job, Tile};
use tiling::{Limits, Sizes, Tiling};

const MAX_LANES: usize = 64;

/// Runs level-3 routines on matrices in ordinary host memory, which may exceed the device's.
///
/// Tiles of the output go to lanes: threads that each copy through pinned memory, so that upload,
/// arithmetic and download overlap. Calls block until the output is written. Keep a `Host` from
/// call to call, since it holds its queues and buffers until it is dropped.
///
/// A call that refuses its arguments writes nothing; if the device fails during one, some tiles
/// may be written. On one device, the same call with the same settings gives the same bits.
///
/// ```
/// use weftblas::{Device, Host, HostMut, HostRef};
///
/// let mut host = Host::new(&Device::open_default()?);
/// let (a, mut c) = ([1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], [0.0f32; 4]);
///
/// let a = HostRef::row_major(&a, 2, 3)?;
/// host.gemm(1.0, a, a.transpose(), 0.0, HostMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [14.0, 32.0, 32.0, 77.0]);
/// # Ok::<(), weftblas::Error>(())
/// ```
pub struct Host {
    resources: Vec<DeviceResources>,
    limits: Limits,
    interleave: Interleave,
    pacers: Vec<Pacer>,
    wrote: AtomicBool,
    pub(crate) force: Option<Force>,
    pub(crate) should_stop: Option<fn() -> bool>,
}

impl Host {
    /// Streams through one device. Nothing is allocated before the first call.
    pub fn new(device: &Device) -> Self {
        let resources = DeviceResources::new(device);
        Self {
            limits: resources.default_limits(1),
            resources: vec![resources],
            interleave: Interleave::AUTO,
            pacers: Vec::new(),
            wrote: AtomicBool::new(false),
            force: None,
            should_stop: None,
        }
    }

    /// Shares the tiles among several devices: each takes the next when it has a lane free.
    pub fn with_devices(devices: &[Device]) -> Result<Self> {
        let resources: Vec<_> = devices.iter().map(DeviceResources::new).collect();
        let limits = resources
            .iter()
            .map(|resources| resources.default_limits(devices.len()));
        let limits = limits.reduce(|a, b| Limits {
            bytes: a.bytes.min(b.bytes),
            largest_buffer: a.largest_buffer.min(b.largest_buffer),
            lanes: a.lanes.max(b.lanes),
            ..a
        });
        let none = || Error::invalid("devices", "there must be at least one");
        Ok(Self {
            limits: limits.ok_or_else(none)?,
            resources,
            ..Self::new(&devices[0])
        })
    }

    /// Sets the most lanes on each device, from 1 to 64. The default is 2 for a CPU; for a GPU it
    /// follows the host's cores, from 3 to 8.
    pub fn set_lanes(&mut self, lanes: usize) -> Result<()> {
        if !(1..=MAX_LANES).contains(&lanes) {
            let cause = format!("it must be from 1 to {MAX_LANES}, not {lanes}");
            return Err(Error::invalid("lanes", cause));
        }
        self.limits.lanes = lanes;
        Ok(())
    }

    /// Sets how the lanes are staggered. The default is [`Interleave::AUTO`].
    pub fn set_interleave(&mut self, interleave: Interleave) {
        self.interleave = interleave;
    }

    /// Sets the most memory that tiles take on each device. The default is half of the device's,
    /// up to 8 GiB, or 1 GiB for a CPU. Each lane's [scratch](crate::Stream::scratch_bytes) is extra.
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.limits.bytes = bytes;
    }

    /// The memory that tiles hold now, on the device where that is most.
    pub fn memory_bytes(&self) -> usize {
        self.resources
            .iter()
            .map(DeviceResources::bytes)
            .max()
            .unwrap_or(0)
    }

    /// Each device's rounds in the latest pass over an output. A round is a tile, and its work is
    /// the tile's number of elements.
    pub fn statistics(&self) -> Vec<Statistics> {
        self.pacers.iter().map(Pacer::statistics).collect()
    }

    /// Whether the latest call wrote any of its output. If one fails without, it can be made again.
    pub fn wrote_output(&self) -> bool {
        self.wrote.load(Relaxed)
    }

    /// Begins a call. It refuses a type that one device lacks, before another has written anything.
    fn begin(&mut self, name: &'static str, dtype: crate::types::DType) -> Result<()> {
        *self.wrote.get_mut() = false;
        let mut infos = self
            .resources
            .iter()
            .map(|resources| resources.device.info());
        match infos.find(|info| dtype.is_double() && !info.has_f64) {
            None => Ok(()),
            Some(info) => {
                let cause = format!("it is {dtype}, but {} has no double precision", info.name);
                Err(Error::of(ErrorKind::Unsupported, name, cause))
            }
        }
    }

    /// Other programs may hold part of a device, so a failed allocation is tried with less.
    fn prepare(&mut self, sizes: Sizes) -> Result<Tiling> {
        let mut limits = self.limits;
        let mut tiling = Tiling::new(sizes, limits)?;
        loop {
            let mut resources = self.resources.iter_mut();
            let Err(error) =
                resources.try_for_each(|resources| resources.prepare(&tiling, limits.bytes))
            else {
                return Ok(tiling);
            };
            self.resources.iter_mut().for_each(DeviceResources::release);
            limits.bytes = tiling.bytes() / 2;
            tiling = match Tiling::new(sizes, limits) {
                Ok(smaller) if error.kind() == ErrorKind::OutOfMemory => smaller,
                _ => return Err(error),
            };
        }
    }

    /// A lane that fails may leave commands in its queue, so the next call gets new buffers.
    fn stream<'a>(&mut self, sizes: Sizes, job: &impl Job<'a>) -> Result<()> {
        let tiling = &self.prepare(sizes)?;
        self.run_tiles(tiling, job)
            .inspect_err(|_| self.resources.iter_mut().for_each(DeviceResources::release))
    }

    fn run_tiles<'a>(&mut self, tiling: &Tiling, job: &impl Job<'a>) -> Result<()> {
        let tiles = (0..tiling.tiles()).map(|index| tiling.tile(index));
        let stored = |[rows, cols]: &[_; 2]| job.output().stores_any(rows, cols);
        let tiles = &tiles.filter(stored).collect::<Vec<_>>();
        // What suited another call's tiles would mislead.
        self.pacers = (self.resources.iter().map(|_| Pacer::new(self.interleave))).collect();
        let (mut lanes, mut caches) = (Vec::new(), Vec::new());
        for resources in &mut self.resources {
            lanes.push(
                resources.lanes[..tiling.lanes]
                    .iter_mut()
                    .zip(&resources.tiles),
            );
            caches.push(BlockCache::new(&resources.slots[..tiling.slots]));
        }
        let interruption = &Interruption::new(self.should_stop);
        let (mut runner, wrote) = (Runner::new(), &self.wrote);
        for index in 0..tiles.len().min(tiling.lanes * caches.len()) {
            let device = index % caches.len();
            let (Some((lane, memory)), blocks) = (lanes[device].next(), &caches[device]) else {
                continue;
            };
            if self.force.is_some() {
                lane.stream.control.force(self.force);
            }
            runner.add_lane(&self.pacers[device], move |number, round| {
                let [rows, cols] = tiles[number as usize].clone();
                round.set_work((rows.len() * cols.len()) as f64);
                job.run(&mut Tile {
                    rows,
                    cols,
                    tiling,
                    lane,
                    memory,
                    blocks,
                    wrote,
                    interruption,
                })
            });
        }
        runner.run_rounds(tiles.len() as u64).map_err(lane_failure)
    }
}

fn lane_failure(failure: RunError<Error>) -> Error {
    match failure {
        RunError::Failed { error, .. } => error,
        other => Error::new(ErrorKind::Driver, other.to_string()),
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let devices: Vec<_> = self
            .resources
            .iter()
            .map(|resources| &resources.device)
            .collect();
        f.debug_tuple("Host").field(&devices).finish()
    }
}

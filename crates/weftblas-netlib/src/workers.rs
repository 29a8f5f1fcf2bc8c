//! The process's device, and the streams that its threads borrow.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use weftblas::internals::Transfers;
use weftblas::{Buffer, Device, Host, Result, Scalar, Stream};
use weftblas_cl::room;

use crate::failure::{Failure, Outcome};
use crate::{next, process, ranks};

/// Each holds pinned memory and tiles, so further threads wait their turn.
const WORKERS: usize = 4;

/// Operands up to this size share a buffer that is kept.
const KEPT_BYTES: usize = 1 << 20;

/// Under a memory limit, the driver starts only with this much to spare. It keeps what it takes,
/// and the program and the next BLAS need room too: OpenBLAS waits for ever for its buffers.
const LEAST_ROOM: u64 = 2 << 30;

/// What a worker's tiles may take under a memory limit.
const LIMITED_TILE_BYTES: usize = 128 << 20;

const DRIVER_LIBRARIES: [&str; 4] = [
    "/libOpenCL",
    "/libcuda.",
    "/libhsa-runtime",
    "/libze_loader",
];

// Statics are never dropped, so no driver is called while the process exits.
static DEVICE: OnceLock<Result<Opened>> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);
static DRIVER_STARTED: AtomicBool = AtomicBool::new(false);
static DRIVER_LOST: AtomicBool = AtomicBool::new(false);

pub struct Opened {
    pub device: Device,
    /// Its place in `weft devices`.
    pub index: usize,
}

pub struct Worker {
    pub stream: Stream,
    pub host: Host,
    pub transfers: Transfers,
    kept: Buffer<f32>,
}

impl Worker {
    fn new(device: &Device) -> Result<Self> {
        let (stream, mut host) = (device.stream()?, Host::new(device));
        if room::limit().is_some() {
            host.set_memory_limit(LIMITED_TILE_BYTES);
        }
        Ok(Self {
            kept: stream.zeros(KEPT_BYTES / size_of::<f32>())?,
            host,
            transfers: Transfers::default(),
            stream,
        })
    }

    /// A buffer that starts with `data`, until the next upload.
    pub fn upload<T: Scalar>(&self, data: &[T]) -> Result<Buffer<T>> {
        if size_of_val(data) > KEPT_BYTES {
            return self.stream.upload(data);
        }
        // SAFETY: the kept buffer is live.
        let buffer = unsafe { Buffer::from_raw(self.kept.as_raw()) }?;
        self.stream.write(&buffer, 0, data)?;
        Ok(buffer)
    }
}

/// A driver's threads and locks do not survive a fork. Safe to call from a signal handler.
pub fn note_fork() {
    FORKED.store(true, Relaxed);
    DRIVER_LOST.store(DRIVER_STARTED.load(Relaxed), Relaxed);
}

/// Whether the program has loaded a driver for purposes of its own.
fn has_foreign_driver() -> bool {
    next::libraries().any(|library| {
        let path = library.to_string_lossy();
        DRIVER_LIBRARIES.iter().any(|name| path.contains(name))
    })
}

/// The device, opened by the first call that needs it.
pub fn device() -> Outcome<&'static Device> {
    if let Some(opened) = opened() {
        return Ok(&opened.device);
    }
    open(&std::env::var("WEFT_DEVICE").unwrap_or_default())
}

/// The same, with the text that picks it.
pub fn open(selector: &str) -> Outcome<&'static Device> {
    if FORKED.load(Relaxed) && !DRIVER_STARTED.load(Relaxed) && has_foreign_driver() {
        DRIVER_LOST.store(true, Relaxed);
    }
    if DRIVER_LOST.load(Relaxed) {
        return Err(Failure::Forked);
    }
    if DEVICE.get().is_none() {
        room::require(LEAST_ROOM, "using the device").map_err(weftblas::Error::from)?;
    }
    DRIVER_STARTED.store(true, Relaxed);
    let opened = DEVICE.get_or_init(|| {
        process::without_fp_traps(|| {
            let index = ranks::choose(&Device::list()?, selector, ranks::local_rank())?;
            let device = Device::open(&index.to_string())?;
            Ok(Opened { device, index })
        })
    });
    match opened {
        Ok(opened) => Ok(&opened.device),
        Err(error) => Err(Failure::NoDevice(error.clone())),
    }
}

/// The device, if this process has opened it.
pub fn opened() -> Option<&'static Opened> {
    DEVICE
        .get()
        .filter(|_| !DRIVER_LOST.load(Relaxed))?
        .as_ref()
        .ok()
}

/// Runs `job` with a worker that no other thread has meanwhile.
pub fn with<R>(job: impl FnOnce(&mut Worker) -> Outcome<R>) -> Outcome<R> {
    static SLOTS: [Mutex<Option<Worker>>; WORKERS] = [const { Mutex::new(None) }; WORKERS];
    static TURN: AtomicUsize = AtomicUsize::new(0);

    let device = device()?;
    let mut slot = match SLOTS.iter().find_map(|slot| slot.try_lock().ok()) {
        Some(free) => free,
        None => (SLOTS[TURN.fetch_add(1, Relaxed) % WORKERS].lock())
            .unwrap_or_else(|poisoned| poisoned.into_inner()),
    };
    process::without_fp_traps(|| {
        let mut worker = slot.take().map_or_else(|| Worker::new(device), Ok)?;
        // A worker that has failed is dropped, which frees its memory and its queues.
        let result = job(&mut worker)?;
        *slot = Some(worker);
        Ok(result)
    })
}

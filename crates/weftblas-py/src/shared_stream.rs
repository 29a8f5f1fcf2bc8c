//! A queue for each thread on each device, and the order between queues.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use pyo3::prelude::*;
use weftblas::internals::{control, db};
use weftblas::{Device, Stream};
use weftblas_cl::Queue;

use crate::backlog::{Backlog, wait_for_room};
use crate::error::{Result, lock};
use crate::process::{driver_is_lost, enter_driver};

/// Counts the changes to the tuning database.
static TUNINGS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static STREAMS: RefCell<Vec<(usize, Arc<SharedStream>)>> = const { RefCell::new(Vec::new()) };
}

pub struct SharedStream {
    /// With the count of tunings that it has seen.
    stream: ManuallyDrop<Mutex<(Stream, u64)>>,
    /// The stream's queue, which other threads can mark while the stream compiles.
    pub queue: Arc<Queue>,
    pub backlog: Mutex<Backlog>,
}

impl SharedStream {
    pub fn new(stream: Stream) -> Result<Arc<Self>> {
        // SAFETY: the stream keeps its queue alive.
        let queue = Arc::new(unsafe { Queue::from_raw(stream.as_raw()) }?);
        Ok(Arc::new(Self {
            stream: ManuallyDrop::new(Mutex::new((stream, 0))),
            queue,
            backlog: Mutex::default(),
        }))
    }

    /// The calling thread's stream on `device`.
    pub fn of_thread(device: &Device) -> Result<Arc<Self>> {
        let context = device.raw_context() as usize;
        STREAMS.with_borrow_mut(|streams| {
            if let Some((_, shared)) = streams.iter().find(|(own, _)| *own == context) {
                return Ok(shared.clone());
            }
            let shared = Self::new(device.stream()?)?;
            streams.push((context, shared.clone()));
            Ok(shared)
        })
    }

    pub fn with_stream<R>(&self, work: impl FnOnce(&mut Stream) -> R) -> R {
        let mut guard: MutexGuard<'_, _> = lock(&self.stream);
        let (stream, seen) = &mut *guard;
        if std::mem::replace(seen, tunings()) != *seen {
            db::reload(stream.device());
            control(stream).forget();
        }
        work(stream)
    }

    /// Waits for all of its work. Ctrl-C gets through while much of it is left.
    pub fn finish(&self) -> Result<()> {
        enter_driver()?;
        wait_for_room(&self.backlog)?;
        Ok(self.queue.finish()?)
    }
}

impl Drop for SharedStream {
    fn drop(&mut self) {
        if driver_is_lost() {
            return std::mem::forget((self.queue.clone(), std::mem::take(&mut self.backlog)));
        }
        // So nobody need wait for a queue that is gone, and no kernel outlives the driver at exit.
        let _ = self.queue.finish();
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.stream) };
    }
}

/// Holds back later work on `later` until what `earlier` has now is done.
pub fn order(earlier: &Queue, later: &Queue) -> Result<()> {
    if earlier.as_raw() != later.as_raw() {
        let event = earlier.marker()?;
        earlier.flush()?;
        later.wait_for(&event)?;
    }
    Ok(())
}

/// The queues that may still use a buffer: the last to write it, then those that have read it since.
///
/// Threads that only read an array, such as shared weights, thus wait once and never for each other.
#[derive(Default)]
pub struct Users(Vec<Weak<Queue>>);

fn is(user: &Weak<Queue>, queue: &Arc<Queue>) -> bool {
    user.as_ptr() == Arc::as_ptr(queue)
}

impl Users {
    pub fn acquire_to_read(&mut self, queue: &Arc<Queue>) -> Result<()> {
        if self.0.iter().any(|user| is(user, queue)) {
            return Ok(());
        }
        if let Some(writer) = self.0.first().and_then(Weak::upgrade) {
            order(&writer, queue)?;
        }
        let mut is_writer = true;
        self.0
            .retain(|user| std::mem::take(&mut is_writer) || user.strong_count() > 0);
        self.0.push(Arc::downgrade(queue));
        Ok(())
    }

    pub fn acquire_to_write(&mut self, queue: &Arc<Queue>) -> Result<()> {
        if !matches!(&self.0[..], [user] if is(user, queue)) {
            for user in self.0.iter().filter_map(Weak::upgrade) {
                order(&user, queue)?;
            }
            self.0 = vec![Arc::downgrade(queue)];
        }
        Ok(())
    }

    /// Whether `queue` could write without waiting.
    pub fn is_free_for(&self, queue: &Arc<Queue>) -> bool {
        self.0
            .iter()
            .all(|user| is(user, queue) || user.strong_count() == 0)
    }
}

pub fn tunings() -> u64 {
    TUNINGS.load(Relaxed)
}

/// Makes every device read the tuning database again.
#[pyfunction]
pub fn reload_tuning() {
    TUNINGS.fetch_add(1, Relaxed);
}

/// Waits for all of this thread's own queues.
#[pyfunction]
pub fn finish_thread(py: Python<'_>) -> Result<()> {
    // A signal's handler may use the list meanwhile.
    let streams = STREAMS.with_borrow(Vec::clone);
    py.detach(|| streams.iter().try_for_each(|(_, shared)| shared.finish()))
}

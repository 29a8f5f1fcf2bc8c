//! The caller's queues and contexts that the library holds, and when it lets them go.
//!
//! Holding a reference is what keeps a handle's address from being reused, so nothing here is ever
//! stale. Nothing is released at exit, when the driver may be gone.

use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use weftblas::{Device, RawHandle, Stream, internals};
use weftblas_cl::Queue;

use crate::status::Result;

/// Some drivers count references of their own, so a released queue cannot always be told.
const MAX_QUEUES: usize = 64;

/// For each device, how many contexts with no queue keep their programs. OpenCL cannot say whether
/// the caller still has them, and some callers make a new queue for every call.
const MAX_IDLE_CONTEXTS: usize = 2;

static CACHE: Mutex<Cache> = Mutex::new(Cache {
    queues: Vec::new(),
    contexts: Vec::new(),
});

/// In both lists, the most recently used comes first.
#[derive(Default)]
struct Cache {
    queues: Vec<Arc<CachedQueue>>,
    contexts: Vec<Device>,
}

pub struct CachedQueue {
    address: usize,
    context: Device,
    stream: Mutex<Stream>,
}

impl CachedQueue {
    /// Calls on one queue share its scratch memory, so each enqueues all its work under this lock.
    pub fn stream(&self) -> MutexGuard<'_, Stream> {
        lock(&self.stream)
    }

    fn is_abandoned(&self) -> bool {
        (self.stream.try_lock()).is_ok_and(|mut stream| internals::is_abandoned(&mut stream))
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// `queue` is null or a live `cl_command_queue`.
pub unsafe fn find(queue: RawHandle) -> Result<Arc<CachedQueue>> {
    let mut cache = lock(&CACHE);
    if let Some(known) = move_to_front(&mut cache.queues, |known| known.address == queue as usize) {
        return Ok(known.clone());
    }
    // SAFETY: the caller's promise.
    let new = unsafe { cache.add(queue) }?;
    let unwanted = cache.evict();
    // A release may wait for the device, which other threads need not.
    drop(cache);
    drop(unwanted);
    Ok(new)
}

/// Calls under way keep their own queue and context until they return.
pub fn release_all() {
    let all = take(&mut *lock(&CACHE));
    drop(all);
}

impl Cache {
    unsafe fn add(&mut self, queue: RawHandle) -> Result<Arc<CachedQueue>> {
        // SAFETY: `find`'s promise.
        let owner = unsafe { Queue::from_raw(queue) }?.owner()?;
        if move_to_front(&mut self.contexts, |context| handles(context) == owner).is_none() {
            // SAFETY: a live queue's context is live.
            self.contexts
                .insert(0, unsafe { Device::from_raw(owner.0, owner.1) }?);
        }
        let context = self.contexts[0].clone();
        let new = Arc::new(CachedQueue {
            address: queue as usize,
            // SAFETY: `find`'s promise.
            stream: Mutex::new(unsafe { context.stream_from_raw(queue) }?),
            context,
        });
        self.queues.insert(0, new.clone());
        Ok(new)
    }

    fn evict(&mut self) -> Self {
        let mut unwanted = Self::default();
        for queue in take(&mut self.queues) {
            let is_wanted = self.queues.len() < MAX_QUEUES && !queue.is_abandoned();
            if is_wanted { &mut *self } else { &mut unwanted }
                .queues
                .push(queue);
        }
        let mut idle_on = Vec::new();
        for context in take(&mut self.contexts) {
            let is_wanted = self
                .queues
                .iter()
                .any(|queue| handles(&queue.context) == handles(&context))
                || {
                    let device = context.raw_device();
                    idle_on.push(device);
                    idle_on.iter().filter(|&&other| other == device).count() <= MAX_IDLE_CONTEXTS
                };
            if is_wanted { &mut *self } else { &mut unwanted }
                .contexts
                .push(context);
        }
        unwanted
    }
}

fn handles(context: &Device) -> (RawHandle, RawHandle) {
    (context.raw_context(), context.raw_device())
}

fn move_to_front<T>(list: &mut [T], is_it: impl FnMut(&T) -> bool) -> Option<&T> {
    let index = list.iter().position(is_it)?;
    list[..=index].rotate_right(1);
    list.first()
}

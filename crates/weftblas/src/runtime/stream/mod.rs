//! An ordered sequence of work on a device.

mod choose;
mod dispatch;
mod fork;
mod limits;
mod listed;
mod scratch;
mod survey;
mod transfer;
mod validate;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use weftblas_cl::{Queue, RawHandle};

pub use dispatch::{Control, Force, Route, Step};
pub(crate) use listed::Listed;
pub(crate) use survey::Survey;

use crate::family::plan::{Plan, ProgramSpec};
use crate::runtime::{Device, Event};
use crate::types::{Error, ErrorKind, Result};

/// Work that runs in order on one [`Device`]. Each thread uses its own.
///
/// Routines only enqueue: they return before the device has finished. [`download`](Self::download)
/// and [`finish`](Self::finish) wait; [`record`](Self::record) and [`wait_for`](Self::wait_for)
/// order two streams without the host. A routine that refuses its arguments writes nothing.
/// If the driver fails during one, the output may be partly written, and the stream remains usable
/// for as long as the device does.
pub struct Stream {
    kernel_indices: FxHashMap<ProgramSpec, usize>,
    kernels: Vec<limits::Built>,
    narrowed: FxHashMap<limits::Limits, Arc<limits::Narrowed>>,
    /// The last plan and its kernels' indices, kept so that a repeated call allocates nothing.
    plan: Plan,
    planned_kernels: Vec<usize>,
    scratch: scratch::Scratch,
    /// One for each level of routines that call routines.
    workspaces: Vec<scratch::Scratch>,
    branch: Option<fork::Branch>,
    pub(crate) control: Control,
    pub(crate) queue: Queue,
    device: Device,
}

impl Stream {
    pub(crate) fn new(device: Device, queue: Queue) -> Self {
        Self {
            kernel_indices: FxHashMap::default(),
            kernels: Vec::new(),
            narrowed: FxHashMap::default(),
            plan: Plan::default(),
            planned_kernels: Vec::new(),
            scratch: scratch::Scratch::default(),
            workspaces: Vec::new(),
            branch: None,
            control: Control::default(),
            queue,
            device,
        }
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The `cl_command_queue`, still owned by the stream.
    pub fn as_raw(&self) -> RawHandle {
        self.queue.as_raw()
    }

    /// An event that completes when everything enqueued so far has.
    pub fn record(&self) -> Result<Event> {
        let event = self.queue.marker()?;
        // Another queue may only wait for an event whose own queue has been flushed.
        self.queue.flush()?;
        Ok(Event(event))
    }

    /// Holds back later work on this stream until all `events` complete. The host does not wait.
    pub fn wait_for<'e>(&self, events: impl IntoIterator<Item = &'e Event>) -> Result<()> {
        events.into_iter().try_for_each(|event| {
            if event.0.context()? != self.device.raw_context() {
                let cause = "one belongs to another OpenCL context than the stream";
                return Err(Error::of(ErrorKind::ForeignContext, "events", cause));
            }
            Ok(self.queue.wait_for(&event.0)?)
        })
    }

    /// Blocks until everything enqueued so far is done.
    pub fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }

    /// The device memory that the stream holds for intermediate results, in bytes.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch_buffers().map(weftblas_cl::Memory::bytes).sum()
    }

    /// Whether the stream holds the only reference to a queue that it wraps.
    pub(crate) fn is_abandoned(&mut self) -> bool {
        // In PoCL, a buffer holds the queue that used it last.
        let ours = 2..=self.scratch_buffers().count() + 1;
        if self.device.info().is_pocl()
            && (self.queue.reference_count()).is_ok_and(|count| ours.contains(&(count as usize)))
        {
            (self.scratch, self.workspaces) = Default::default();
        }
        matches!(self.queue.reference_count(), Ok(1))
    }
}

impl std::fmt::Debug for Stream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stream")
            .field("device", &self.device)
            .field("queue", &self.as_raw())
            .finish()
    }
}

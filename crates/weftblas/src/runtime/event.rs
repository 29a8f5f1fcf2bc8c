//! Points in a stream that the host and other streams can wait for.

use weftblas_cl::RawHandle;

use crate::types::Result;

/// A point in a stream, from [`Stream::record`](crate::Stream::record).
#[derive(Debug)]
pub struct Event(pub(crate) weftblas_cl::Event);

impl Event {
    /// Wraps and retains the caller's `cl_event`.
    ///
    /// # Safety
    /// `event` is null or a live `cl_event`.
    pub unsafe fn from_raw(event: RawHandle) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { weftblas_cl::Event::from_raw(event) }?))
    }

    /// The `cl_event`, still owned by this event.
    pub fn as_raw(&self) -> RawHandle {
        self.0.as_raw()
    }

    /// Blocks until all work before the event is done.
    pub fn wait(&self) -> Result<()> {
        Ok(self.0.wait()?)
    }

    /// Whether all work before the event is done.
    pub fn is_complete(&self) -> Result<bool> {
        Ok(self.0.is_complete()?)
    }
}

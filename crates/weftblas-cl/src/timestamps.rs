//! When commands ran, by the device's own clock.

use std::ops::Range;
use std::ptr::{null, null_mut};

use opencl_sys as cl;

use crate::api::info;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::handle::{Handle, RawHandle};
use crate::program::Kernel;
use crate::queue::Queue;

impl Queue {
    /// A new in-order queue whose events have [`timestamps`](Event::timestamps).
    pub fn with_timestamps(context: &Context) -> Result<Self> {
        Self::with_properties(context, cl::CL_QUEUE_PROFILING_ENABLE)
    }

    /// Runs `groups` work-groups of `group_size` work-items, and gives the launch's event.
    pub fn launch_recorded(
        &self,
        kernel: &Kernel,
        groups: usize,
        group_size: usize,
    ) -> Result<Event> {
        let (launch, items) = (
            self.handle.api.clEnqueueNDRangeKernel,
            groups.saturating_mul(group_size),
        );
        // SAFETY: the handles are live, and each size is one entry.
        let enqueue = |queue, event| unsafe {
            launch(
                queue,
                kernel.handle.raw,
                1,
                null(),
                &items,
                &group_size,
                0,
                null(),
                event,
            )
        };
        kernel.launching(|| self.recorded("clEnqueueNDRangeKernel", enqueue))
    }

    /// Enqueues a command after all earlier ones, and owns the event that it writes.
    pub(crate) fn recorded(
        &self,
        call: &'static str,
        enqueue: impl FnOnce(RawHandle, *mut RawHandle) -> i32,
    ) -> Result<Event> {
        self.keep_order()?;
        let Handle { api, raw, .. } = self.handle;
        Handle::create(api, call, api.clReleaseEvent, |status| {
            let mut event = null_mut();
            // SAFETY: `create` passes a pointer to a local.
            unsafe { *status = enqueue(raw, &mut event) };
            event
        })
        .map(Event)
    }
}

impl Event {
    /// The nanoseconds at which its command began and ended, if the driver has them.
    ///
    /// While other threads use the device, NVIDIA's driver may lack them just after
    /// [`Queue::finish`]. So this waits for the event itself before it gives up.
    pub fn timestamps(&self) -> Result<Option<Range<u64>>> {
        let Handle { api, raw, .. } = self.0;
        let time = |name| -> Result<u64> { info!(query, api.clGetEventProfilingInfo, raw, name) };
        let both =
            || Ok(time(cl::CL_PROFILING_COMMAND_START)?..time(cl::CL_PROFILING_COMMAND_END)?);
        match both().or_else(|_: Error| self.wait().and_then(|()| both())) {
            Err(error) if error.status() == cl::CL_PROFILING_INFO_NOT_AVAILABLE => Ok(None),
            result => result.map(Some),
        }
    }
}

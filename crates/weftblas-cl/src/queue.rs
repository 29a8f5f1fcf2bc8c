//! Command queues.

use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

use opencl_sys as cl;

use crate::api::{api, info};
use crate::context::Context;
use crate::error::{Result, check};
use crate::event::Event;
use crate::handle::{Handle, RawHandle};
use crate::memory::Memory;
use crate::program::Kernel;

/// A queue whose commands run in order, even when the OpenCL queue under it is out-of-order.
#[derive(Debug)]
pub struct Queue {
    pub(crate) handle: Handle,
    out_of_order: bool,
    /// The latest command's event, while [`keep_last_event`](Self::keep_last_event) is on.
    last_event: Option<Mutex<Option<Event>>>,
}

/// Enqueues a command that has no wait list, after all earlier ones.
macro_rules! enqueue {
    ($queue:ident . $call:ident ($($argument:expr),*)) => {{
        $queue.keep_order()?;
        let Handle { api, raw, .. } = $queue.handle;
        $queue.submit(stringify!($call), |event| (api.$call)(raw, $($argument),*, 0, null(), event))
    }};
}

impl Queue {
    /// A new in-order queue.
    pub fn new(context: &Context) -> Result<Self> {
        Self::with_properties(context, 0)
    }

    pub(crate) fn with_properties(context: &Context, properties: u64) -> Result<Self> {
        let api = context.handle.api;
        // SAFETY: the context is live and holds the device.
        let handle = Handle::create(
            api,
            "clCreateCommandQueue",
            api.clReleaseCommandQueue,
            |status| unsafe {
                (api.clCreateCommandQueue)(
                    context.as_raw(),
                    context.device().as_raw(),
                    properties,
                    status,
                )
            },
        )?;
        Ok(Self {
            handle,
            out_of_order: false,
            last_event: None,
        })
    }

    /// Retains the caller's queue.
    ///
    /// # Safety
    /// `queue` is null or a live `cl_command_queue`.
    pub unsafe fn from_raw(queue: RawHandle) -> Result<Self> {
        let api = api()?;
        let counts = (api.clRetainCommandQueue, api.clReleaseCommandQueue);
        // SAFETY: the caller's promise.
        let handle = unsafe { Handle::retain(api, queue, counts, cl::CL_INVALID_COMMAND_QUEUE) }?;
        let properties: u64 = info!(
            query,
            api.clGetCommandQueueInfo,
            queue,
            cl::CL_QUEUE_PROPERTIES
        )?;
        Ok(Self {
            handle,
            out_of_order: properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            last_event: None,
        })
    }

    /// The `cl_command_queue`, still owned by `self`.
    pub fn as_raw(&self) -> RawHandle {
        self.handle.raw
    }

    /// The queue's `cl_context` and `cl_device_id`.
    pub fn owner(&self) -> Result<(RawHandle, RawHandle)> {
        let Handle { api, raw, .. } = self.handle;
        let word = |name| -> Result<usize> { info!(query, api.clGetCommandQueueInfo, raw, name) };
        Ok((
            word(cl::CL_QUEUE_CONTEXT)? as RawHandle,
            word(cl::CL_QUEUE_DEVICE)? as RawHandle,
        ))
    }

    /// How many references there are to the queue. Drivers may count their own.
    pub fn reference_count(&self) -> Result<u32> {
        let Handle { api, raw, .. } = self.handle;
        info!(
            query,
            api.clGetCommandQueueInfo,
            raw,
            cl::CL_QUEUE_REFERENCE_COUNT
        )
    }

    /// Runs `groups` work-groups of `group_size` work-items.
    pub fn launch(
        &self,
        kernel: &Kernel,
        groups: [usize; 3],
        group_size: [usize; 3],
    ) -> Result<()> {
        let global: [usize; 3] =
            std::array::from_fn(|axis| groups[axis].saturating_mul(group_size[axis]));
        // SAFETY: the handles are live and both size arrays have three entries.
        let launch = || unsafe {
            enqueue!(self.clEnqueueNDRangeKernel(
                kernel.handle.raw,
                3,
                null(),
                global.as_ptr(),
                group_size.as_ptr()
            ))
        };
        kernel.launching(launch)
    }

    /// Copies `data` to `memory` at a byte offset, and returns when `data` is free again.
    pub fn write(&self, memory: &Memory, offset: usize, data: &[u8]) -> Result<()> {
        // SAFETY: the call blocks, so `data` outlives it; the driver checks the range.
        unsafe {
            enqueue!(self.clEnqueueWriteBuffer(
                memory.as_raw(),
                cl::CL_TRUE,
                offset,
                data.len(),
                data.as_ptr().cast()
            ))
        }
    }

    /// Fills `data` from `memory` at a byte offset, and returns when it has arrived.
    pub fn read(&self, memory: &Memory, offset: usize, data: &mut [u8]) -> Result<()> {
        // SAFETY: the call blocks, so `data` outlives it; the driver checks the range.
        unsafe {
            enqueue!(self.clEnqueueReadBuffer(
                memory.as_raw(),
                cl::CL_TRUE,
                offset,
                data.len(),
                data.as_mut_ptr().cast()
            ))
        }
    }

    /// Copies `bytes` between two buffers, each given with its byte offset.
    pub fn copy(&self, from: (&Memory, usize), to: (&Memory, usize), bytes: usize) -> Result<()> {
        // SAFETY: the handles are live; the driver checks the ranges.
        unsafe {
            enqueue!(self.clEnqueueCopyBuffer(from.0.as_raw(), to.0.as_raw(), from.1, to.1, bytes))
        }
    }

    /// Repeats `pattern`, whose length is a power of two, over the whole buffer.
    pub fn fill(&self, memory: &Memory, pattern: &[u8]) -> Result<()> {
        // SAFETY: the driver copies the pattern before it returns.
        unsafe {
            enqueue!(self.clEnqueueFillBuffer(
                memory.as_raw(),
                pattern.as_ptr().cast(),
                pattern.len(),
                0,
                memory.bytes()
            ))
        }
    }

    /// An event that completes after everything enqueued so far.
    pub fn marker(&self) -> Result<Event> {
        let Handle { api, raw, .. } = self.handle;
        Handle::create(
            api,
            "clEnqueueMarkerWithWaitList",
            api.clReleaseEvent,
            |status| {
                let mut event = null_mut();
                // SAFETY: the queue is live, and both pointers are to locals.
                unsafe { *status = (api.clEnqueueMarkerWithWaitList)(raw, 0, null(), &mut event) };
                event
            },
        )
        .map(Event)
    }

    /// Starts or stops keeping each command's event for [`take_last_event`](Self::take_last_event).
    pub fn keep_last_event(&mut self, keep: bool) {
        self.last_event = keep.then(Mutex::default);
    }

    /// Stops keeping events, and returns the last command's, or a marker if none was kept.
    ///
    /// Unlike a marker, it costs no command and carries the command's profiling times.
    pub fn take_last_event(&mut self) -> Result<Event> {
        let kept = self
            .last_event
            .take()
            .and_then(|last| last.into_inner().ok()?);
        kept.map_or_else(|| self.marker(), Ok)
    }

    /// `enqueue` is given the place for its command's event, which may be null.
    fn submit(
        &self,
        call: &'static str,
        enqueue: impl FnOnce(*mut RawHandle) -> i32,
    ) -> Result<()> {
        let Some(last) = &self.last_event else {
            return check(call, enqueue(null_mut()));
        };
        let (api, mut event) = (self.handle.api, null_mut());
        let handle = Handle::create(api, call, api.clReleaseEvent, |status| {
            let outcome = enqueue(&mut event);
            // SAFETY: `create` passes a pointer to its own local.
            unsafe { *status = outcome };
            event
        })?;
        *last.lock().unwrap_or_else(PoisonError::into_inner) = Some(Event(handle));
        Ok(())
    }

    /// Holds back later commands until `event` completes.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.barrier(&[event.as_raw()])
    }

    /// Hands the enqueued commands to the device.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        check("clFlush", unsafe {
            (self.handle.api.clFlush)(self.handle.raw)
        })
    }

    /// Blocks until every enqueued command is done.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        check("clFinish", unsafe {
            (self.handle.api.clFinish)(self.handle.raw)
        })
    }

    pub(crate) fn keep_order(&self) -> Result<()> {
        if self.out_of_order {
            self.barrier(&[])
        } else {
            Ok(())
        }
    }

    /// With no events, a barrier waits for all earlier commands.
    fn barrier(&self, events: &[RawHandle]) -> Result<()> {
        let Handle { api, raw, .. } = self.handle;
        let list = if events.is_empty() {
            null()
        } else {
            events.as_ptr()
        };
        // SAFETY: the queue and the listed events are live.
        let status = unsafe {
            (api.clEnqueueBarrierWithWaitList)(raw, events.len() as u32, list, null_mut())
        };
        check("clEnqueueBarrierWithWaitList", status)
    }
}

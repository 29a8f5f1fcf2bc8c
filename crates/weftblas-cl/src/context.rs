//! A context, seen from one of its devices.

use std::ptr::{null, null_mut};

use opencl_sys as cl;

use crate::api::{api, info};
use crate::device::DeviceId;
use crate::error::{Error, Result};
use crate::handle::{Handle, RawHandle};
use crate::signals::{self, During};

/// An OpenCL context, and the device of it that programs and queues are made for.
#[derive(Debug)]
pub struct Context {
    pub(crate) handle: Handle,
    device: DeviceId,
}

impl Context {
    /// A new context of one device.
    pub fn new(device: DeviceId) -> Result<Self> {
        let api = api()?;
        let properties = [cl::CL_CONTEXT_PLATFORM, device.platform()? as isize, 0];
        // SAFETY: the property list ends with 0, and one live device is passed.
        let create = |status| unsafe {
            (api.clCreateContext)(
                properties.as_ptr(),
                1,
                &device.as_raw(),
                null(),
                null_mut(),
                status,
            )
        };
        let handle = signals::kept(During::Start, || {
            Handle::create(api, "clCreateContext", api.clReleaseContext, create)
        })?;
        Ok(Self { handle, device })
    }

    /// Retains the caller's context. `device` must be one of its devices.
    ///
    /// # Safety
    /// `context` is null or a live `cl_context`.
    pub unsafe fn from_raw(context: RawHandle, device: RawHandle) -> Result<Self> {
        let api = api()?;
        let counts = (api.clRetainContext, api.clReleaseContext);
        // SAFETY: the caller's promise.
        let handle = unsafe { Handle::retain(api, context, counts, cl::CL_INVALID_CONTEXT) }?;
        let members: Vec<usize> = info!(
            query_list,
            api.clGetContextInfo,
            context,
            cl::CL_CONTEXT_DEVICES
        )?;
        if !members.contains(&(device as usize)) {
            return Err(Error::Call {
                call: "wrapping a context",
                status: cl::CL_INVALID_DEVICE,
            });
        }
        Ok(Self {
            handle,
            device: DeviceId(device as usize),
        })
    }

    /// The `cl_context`, still owned by `self`.
    pub fn as_raw(&self) -> RawHandle {
        self.handle.raw
    }

    /// The device.
    pub fn device(&self) -> DeviceId {
        self.device
    }
}

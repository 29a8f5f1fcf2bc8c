//! Buffer objects.

use std::ptr::null_mut;

use opencl_sys as cl;

use crate::api::{api, info};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::handle::{Handle, RawHandle};
use crate::room;

/// An OpenCL buffer.
#[derive(Debug)]
pub struct Memory {
    handle: Handle,
    bytes: usize,
    context: usize,
    root: (usize, usize),
    host_address: usize,
    flags: u64,
}

impl Memory {
    /// A buffer with undefined contents. Drivers may put off the allocation until its first use.
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        Self::create(context, bytes, 0, None)
    }

    /// A buffer holding a copy of `data`. Unlike a write, this waits for no queue.
    pub fn with_contents(context: &Context, data: &[u8]) -> Result<Self> {
        Self::create(context, data.len(), cl::CL_MEM_COPY_HOST_PTR, Some(data))
    }

    /// A buffer in host memory that the driver has locked.
    pub(crate) fn pinned(context: &Context, bytes: usize) -> Result<Self> {
        Self::create(context, bytes, cl::CL_MEM_ALLOC_HOST_PTR, None)
    }

    fn create(
        context: &Context,
        bytes: usize,
        flags: u64,
        contents: Option<&[u8]>,
    ) -> Result<Self> {
        let api = context.handle.api;
        let mut flags = cl::CL_MEM_READ_WRITE | flags;
        if room::limit().is_some() && context.device().is_cpu()? {
            let needed = room::TO_LAUNCH.saturating_add(bytes as u64);
            room::require(needed, "a buffer, with room to run kernels on it,")?;
            // Otherwise PoCL allocates at the first use, where it cannot report a failure.
            flags |= cl::CL_MEM_ALLOC_HOST_PTR;
        }
        let host = contents.map_or(null_mut(), |data| data.as_ptr().cast_mut().cast());
        // SAFETY: the context is live; the driver only reads the `bytes` at `host`, and at once.
        let handle = Handle::create(
            api,
            "clCreateBuffer",
            api.clReleaseMemObject,
            |status| unsafe { (api.clCreateBuffer)(context.as_raw(), flags, bytes, host, status) },
        )?;
        let root = (handle.raw as usize, 0);
        Ok(Self {
            handle,
            bytes,
            context: context.as_raw() as usize,
            root,
            host_address: 0,
            flags,
        })
    }

    /// Retains the caller's buffer or sub-buffer.
    ///
    /// # Safety
    /// `memory` is null or a live `cl_mem`.
    pub unsafe fn from_raw(memory: RawHandle) -> Result<Self> {
        let api = api()?;
        let counts = (api.clRetainMemObject, api.clReleaseMemObject);
        // SAFETY: the caller's promise.
        let handle = unsafe { Handle::retain(api, memory, counts, cl::CL_INVALID_MEM_OBJECT) }?;
        let kind: u32 = info!(query, api.clGetMemObjectInfo, memory, cl::CL_MEM_TYPE)?;
        if kind != cl::CL_MEM_OBJECT_BUFFER {
            return Err(Error::Call {
                call: "wrapping a buffer",
                status: cl::CL_INVALID_MEM_OBJECT,
            });
        }
        let word = |name| -> Result<usize> { info!(query, api.clGetMemObjectInfo, memory, name) };
        Ok(Self {
            handle,
            bytes: word(cl::CL_MEM_SIZE)?,
            context: word(cl::CL_MEM_CONTEXT)?,
            root: match word(cl::CL_MEM_ASSOCIATED_MEMOBJECT)? {
                0 => (memory as usize, 0),
                parent => (parent, word(cl::CL_MEM_OFFSET)?),
            },
            host_address: word(cl::CL_MEM_HOST_PTR)?,
            flags: info!(query, api.clGetMemObjectInfo, memory, cl::CL_MEM_FLAGS)?,
        })
    }

    /// The `cl_mem`, still owned by `self`.
    pub fn as_raw(&self) -> RawHandle {
        self.handle.raw
    }

    /// The size in bytes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether the buffer was made in `context`.
    pub fn belongs_to(&self, context: &Context) -> bool {
        self.context == context.as_raw() as usize
    }

    /// Which allocation it is a part of, and at which byte of that it starts.
    pub fn origin(&self) -> (usize, usize) {
        self.root
    }

    /// How many bytes after `other` this buffer starts, if both are parts of one allocation.
    pub fn distance_from(&self, other: &Self) -> Option<i128> {
        (self.root.0 == other.root.0).then(|| self.root.1 as i128 - other.root.1 as i128)
    }

    /// Whether the first byte lies on a multiple of `bytes`, up to 64. Only a buffer over the
    /// caller's own host memory may not.
    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        self.host_address.is_multiple_of(bytes)
    }

    /// Whether kernels may write to it.
    pub fn is_writable(&self) -> bool {
        self.flags & cl::CL_MEM_READ_ONLY == 0
    }
}

//! Programs and their kernels.

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::Pod;
use opencl_sys as cl;

use crate::api::info;
use crate::context::Context;
use crate::device::DeviceId;
use crate::error::{Error, Result, check};
use crate::handle::Handle;
use crate::memory::Memory;
use crate::room;
use crate::signals::{self, During};

/// A program built for one device.
#[derive(Debug)]
pub struct Program {
    handle: Handle,
    device: DeviceId,
}

impl Program {
    /// Compiles OpenCL C.
    pub fn from_source(context: &Context, source: &str, options: &str) -> Result<Self> {
        building(|| Self::compile(context, source, options))
    }

    fn compile(context: &Context, source: &str, options: &str) -> Result<Self> {
        // A length of 0 would make the driver look for a terminator.
        let source = if source.is_empty() { " " } else { source };
        let api = context.handle.api;
        // SAFETY: one string is passed with its length.
        let handle = Handle::create(
            api,
            "clCreateProgramWithSource",
            api.clReleaseProgram,
            |status| unsafe {
                (api.clCreateProgramWithSource)(
                    context.as_raw(),
                    1,
                    &source.as_ptr(),
                    &source.len(),
                    status,
                )
            },
        )?;
        Self {
            handle,
            device: context.device(),
        }
        .build(options)
    }

    /// Loads what [`binary`](Self::binary) returned. Drivers trust these bytes: check them first.
    pub fn from_binary(context: &Context, binary: &[u8], options: &str) -> Result<Self> {
        building(|| Self::load(context, binary, options))
    }

    fn load(context: &Context, binary: &[u8], options: &str) -> Result<Self> {
        let api = context.handle.api;
        let device = context.device();
        // SAFETY: one device is passed, and one binary with its length.
        let handle = Handle::create(
            api,
            "clCreateProgramWithBinary",
            api.clReleaseProgram,
            |status| unsafe {
                (api.clCreateProgramWithBinary)(
                    context.as_raw(),
                    1,
                    &device.as_raw(),
                    &binary.len(),
                    &binary.as_ptr(),
                    null_mut(),
                    status,
                )
            },
        )?;
        Self { handle, device }.build(options)
    }

    fn build(self, options: &str) -> Result<Self> {
        let options = c_string("clBuildProgram", options)?;
        // SAFETY: the program and device are live; with no callback the call is synchronous.
        let status = unsafe {
            (self.handle.api.clBuildProgram)(
                self.handle.raw,
                1,
                &self.device.as_raw(),
                options.as_ptr(),
                null(),
                null_mut(),
            )
        };
        if status == cl::CL_BUILD_PROGRAM_FAILURE {
            return Err(Error::Build { log: self.log()? });
        }
        check("clBuildProgram", status)?;
        Ok(self)
    }

    /// What the compiler said.
    pub fn log(&self) -> Result<String> {
        let api = self.handle.api;
        info!(
            query_text,
            api.clGetProgramBuildInfo,
            self.handle.raw,
            self.device.as_raw(),
            cl::CL_PROGRAM_BUILD_LOG
        )
    }

    /// The driver's form of the program; PTX text on NVIDIA.
    pub fn binary(&self) -> Result<Vec<u8>> {
        // Some drivers compile when they are asked.
        building(|| self.fetch_binary())
    }

    fn fetch_binary(&self) -> Result<Vec<u8>> {
        let (api, raw) = (self.handle.api, self.handle.raw);
        let devices: Vec<usize> = info!(
            query_list,
            api.clGetProgramInfo,
            raw,
            cl::CL_PROGRAM_DEVICES
        )?;
        let sizes: Vec<usize> = info!(
            query_list,
            api.clGetProgramInfo,
            raw,
            cl::CL_PROGRAM_BINARY_SIZES
        )?;
        let mut binaries: Vec<Vec<u8>> = sizes.iter().map(|&size| vec![0; size]).collect();
        let mut targets: Vec<*mut u8> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        // SAFETY: each target has the room that the driver asked for.
        check("clGetProgramInfo", unsafe {
            let room = size_of_val(targets.as_slice());
            (api.clGetProgramInfo)(
                raw,
                cl::CL_PROGRAM_BINARIES,
                room,
                targets.as_mut_ptr().cast(),
                null_mut(),
            )
        })?;
        let ours = devices
            .into_iter()
            .zip(binaries)
            .find(|(device, _)| *device == self.device.0);
        ours.map(|(_, binary)| binary).ok_or(Error::Call {
            call: "clGetProgramInfo",
            status: cl::CL_INVALID_DEVICE,
        })
    }

    /// A new object for the kernel called `name`.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let api = self.handle.api;
        let name = c_string("clCreateKernel", name)?;
        room::require(room::TO_LAUNCH, "a kernel's first launch")?;
        // SAFETY: the program is live and the name is terminated.
        let create =
            |status| unsafe { (api.clCreateKernel)(self.handle.raw, name.as_ptr(), status) };
        let create = |status| signals::kept(During::Compile, || create(status));
        Ok(Kernel {
            handle: Handle::create(api, "clCreateKernel", api.clReleaseKernel, create)?,
            device: self.device,
            launched: AtomicBool::new(false),
        })
    }
}

/// Runs a step of the driver's compiler, which must not disturb the process.
fn building<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    room::require(room::TO_BUILD, "compiling a kernel")?;
    signals::kept(During::Compile, step)
}

fn c_string(call: &'static str, text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Call {
        call,
        status: cl::CL_INVALID_VALUE,
    })
}

/// A kernel with its arguments.
///
/// What a kernel does with them is outside Rust's checks: its author keeps it within its buffers,
/// gives each argument the kind that it declares, and sets every buffer before each launch.
#[derive(Debug)]
pub struct Kernel {
    pub(crate) handle: Handle,
    device: DeviceId,
    launched: AtomicBool,
}

impl Kernel {
    /// Runs `launch`. The first time, some drivers finish compiling.
    pub(crate) fn launching<R>(&self, launch: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.has_launched() {
            return launch();
        }
        signals::kept(During::Compile, launch).inspect(|_| self.launched.store(true, Relaxed))
    }

    /// Whether the driver has ever accepted a launch of it.
    pub fn has_launched(&self) -> bool {
        self.launched.load(Relaxed)
    }

    /// The most work-items in a work-group of this kernel, if the driver says.
    pub fn max_group_size(&self) -> Result<Option<usize>> {
        let most: usize = self.value(cl::CL_KERNEL_WORK_GROUP_SIZE)?;
        Ok((most > 0).then_some(most))
    }

    /// The local memory that a work-group of it takes, in bytes.
    pub fn local_memory(&self) -> Result<u64> {
        self.value(cl::CL_KERNEL_LOCAL_MEM_SIZE)
    }

    fn value<T: Pod>(&self, name: u32) -> Result<T> {
        let (Handle { api, raw, .. }, device) = (&self.handle, self.device.as_raw());
        info!(query, api.clGetKernelWorkGroupInfo, *raw, device, name)
    }

    /// Sets an argument that is passed by value.
    pub fn set_value(&mut self, index: u32, value: &[u8]) -> Result<()> {
        // SAFETY: `&mut self` keeps other threads out, and the driver copies the bytes.
        check("clSetKernelArg", unsafe {
            (self.handle.api.clSetKernelArg)(
                self.handle.raw,
                index,
                value.len(),
                value.as_ptr().cast(),
            )
        })
    }

    /// Sets a buffer argument, or a null pointer.
    pub fn set_memory(&mut self, index: u32, memory: Option<&Memory>) -> Result<()> {
        self.set_value(
            index,
            &memory
                .map_or(0, |memory| memory.as_raw() as usize)
                .to_ne_bytes(),
        )
    }
}

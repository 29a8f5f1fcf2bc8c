//! CLBlast, on a queue of our own context.

use std::ffi::{c_int, c_void};
use std::ptr;

use anyhow::{Context, Result, ensure};
use weftblas::{DType, Device, Stream};
use weftblas_check::{Array, Layout, Op, Resident};

use super::{Address, Library, Memory, Peer, PeerCall, type_letter};
use crate::bench::pool::{self, Contents};
use crate::bench::workload::Workload;

pub struct Clblast {
    pub library: Library,
    stream: Stream,
    queue: Box<*mut c_void>,
}

impl Clblast {
    /// `CLBlastLayoutColMajor`.
    pub const COLUMN_MAJOR: c_int = 102;
    /// `CLBlastKernelModeCrossCorrelation`.
    pub const CROSS_CORRELATION: c_int = 151;
    /// The last argument of every routine.
    pub const NO_EVENT: *mut c_void = ptr::null_mut();

    pub fn open(device: &Device) -> Result<Self> {
        let library = Library::load(&["libclblast.so.1", "libclblast.dylib", "clblast.dll"])?;
        let stream = device.stream()?;
        Ok(Self {
            library,
            queue: Box::new(stream.as_raw()),
            stream,
        })
    }

    /// The `cl_command_queue *` that every routine takes.
    pub fn queue(&self) -> *const *mut c_void {
        &raw const *self.queue
    }

    /// A routine's symbol, such as `CLBlastSgemm`.
    pub fn symbol(dtype: DType, routine: &str) -> Result<String> {
        let letter = if dtype == DType::F16 {
            'h'
        } else {
            type_letter(dtype)?
        };
        Ok(format!("CLBlast{}{routine}", letter.to_ascii_uppercase()))
    }

    /// A `CLBlastTranspose`.
    pub fn op(op: Op) -> Result<c_int> {
        ensure!(op != Op::R, "it cannot conjugate without transposing");
        Ok(111 + op as c_int)
    }
}

impl Peer for Clblast {
    fn version(&self) -> String {
        // It has no call that gives its version.
        "CLBlast".to_owned()
    }

    fn upload(&self, contents: Contents) -> Result<Memory> {
        let layout = Layout::packed([1, contents.size / contents.dtype.size(), 1], Op::N);
        let resident = Resident::zeros(&self.stream, contents.dtype, layout)?;
        contents.write(&self.stream, &resident)?;
        Ok(Memory {
            address: resident.as_raw(),
            owner: Box::new(resident),
        })
    }

    fn download(&self, memory: &Memory, array: &mut Array) -> Result<()> {
        let resident: &Resident = memory
            .owner
            .downcast_ref()
            .context("not an OpenCL buffer")?;
        pool::read(&self.stream, resident, array)
    }

    fn bind(&self, workload: &dyn Workload, arrays: &[Address]) -> Result<PeerCall> {
        workload.clblast(self, arrays)
    }

    fn has_pointers(&self) -> bool {
        false
    }

    fn finish(&self) -> Result<()> {
        Ok(self.stream.finish()?)
    }
}

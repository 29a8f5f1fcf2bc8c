//! OpenBLAS, through its Fortran symbols: they take every type's scalars by pointer.

use std::ffi::c_char;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use weftblas::DType;
use weftblas_check::{Array, Op};
use weftblas_cl::room;

use super::foreign::string;
use super::{Address, Library, Memory, Peer, PeerCall, type_letter};
use crate::bench::pool::Contents;
use crate::bench::workload::Workload;

/// Its threads spin for 2²⁸ cycles after a call, on the cores that a CPU device needs.
const SPIN_TIME: Duration = Duration::from_millis(120);

/// What each of its threads allocates, and waits for ever for if it cannot.
const BUFFER_BYTES: u64 = 128 << 20;

pub struct OpenBlas {
    pub library: Library,
    version: String,
}

impl OpenBlas {
    pub fn open() -> Result<Self> {
        let threads = thread::available_parallelism().map_or(1, usize::from) as u64;
        let its_own = threads * (BUFFER_BYTES + room::FOR_A_THREAD);
        room::require(its_own + room::TO_BUILD, "OpenBLAS")?;
        let library = Library::load(&["libopenblas.so.0", "libopenblas.so", "libopenblas.dylib"])?;
        // SAFETY: the type is that of cblas.h, and the result is a static string.
        let version = unsafe {
            string(library.function::<extern "C" fn() -> *const c_char>(
                "openblas_get_config",
            )?())
        };
        Ok(Self { library, version })
    }

    /// A routine's symbol, such as `sgemv_`.
    pub fn symbol(dtype: DType, routine: &str) -> Result<String> {
        Ok(format!("{}{routine}_", type_letter(dtype)?))
    }

    /// Fortran's `TRANS`.
    pub fn op(op: Op) -> *const c_char {
        [c"N", c"T", c"C", c"R"][op as usize].as_ptr()
    }
}

impl Peer for OpenBlas {
    fn version(&self) -> String {
        self.version.clone()
    }

    fn upload(&self, contents: Contents) -> Result<Memory> {
        let mut array = Array::zeros(contents.dtype, contents.size / contents.dtype.size());
        for chunk in array.bytes_mut().chunks_mut(contents.period.len()) {
            chunk.copy_from_slice(&contents.period[..chunk.len()]);
        }
        Ok(Memory {
            address: array.bytes_mut().as_mut_ptr().cast(),
            owner: Box::new(array),
        })
    }

    fn download(&self, memory: &Memory, array: &mut Array) -> Result<()> {
        let own: &Array = memory.owner.downcast_ref().context("not host memory")?;
        array.bytes_mut().copy_from_slice(own.bytes());
        Ok(())
    }

    fn bind(&self, workload: &dyn Workload, arrays: &[Address]) -> Result<PeerCall> {
        workload.openblas(self, arrays)
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn settle(&self) {
        thread::sleep(SPIN_TIME);
    }
}

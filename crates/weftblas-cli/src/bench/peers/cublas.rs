//! cuBLAS, on CUDA's driver API: the default stream and the default workspace.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use weftblas::DType;
use weftblas_check::{Array, Op};

use super::foreign::string;
use super::{Address, Library, Memory, Peer, PeerCall, bind, type_letter};
use crate::bench::pool::Contents;
use crate::bench::workload::Workload;

/// `CUBLAS_DEFAULT_MATH`, which is IEEE f32, with `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`.
const FULL_PRECISION: c_int = 16;

pub struct Cublas {
    pub library: Library,
    pub handle: *mut c_void,
    pub ordinal: c_int,
    driver: Library,
    context: *mut c_void,
    version: c_int,
}

/// Runs the closure when dropped.
pub(super) struct Release(pub PeerCall);

impl Drop for Release {
    fn drop(&mut self) {
        let _ = self.0();
    }
}

impl Cublas {
    /// `CUBLAS_GEMM_DEFAULT`.
    pub const DEFAULT_ALGORITHM: c_int = -1;

    /// Opens the first CUDA device of this name.
    pub fn open(device_name: &str) -> Result<Self> {
        let driver = Library::load(&["libcuda.so.1"])?;
        let library = Library::load(&[
            "libcublas.so.13",
            "libcublas.so.12",
            "/usr/local/cuda/lib64/libcublas.so",
        ])?;
        let device = Self::find(&driver, device_name)?;
        let (mut context, mut handle) = (ptr::null_mut::<c_void>(), ptr::null_mut::<c_void>());
        let mut version: c_int = 0;
        let (to_context, to_handle, to_version) =
            (&raw mut context, &raw mut handle, &raw mut version);
        // SAFETY: the types are those of cuda.h and cublas_api.h, and the outputs outlive the calls.
        unsafe {
            bind!(driver, "cuDevicePrimaryCtxRetain", (to_context, device) -> c_int)()?;
            bind!(driver, "cuCtxSetCurrent", (context) -> c_int)()?;
            bind!(library, "cublasCreate_v2", (to_handle) -> c_int)()?;
            bind!(library, "cublasSetMathMode", (handle, FULL_PRECISION) -> c_int)()?;
            bind!(library, "cublasGetVersion_v2", (handle, to_version) -> c_int)()?;
        }
        Ok(Self {
            library,
            handle,
            ordinal: device,
            driver,
            context,
            version,
        })
    }

    fn find(driver: &Library, wanted: &str) -> Result<c_int> {
        let (mut count, mut device): (c_int, c_int) = (0, 0);
        let mut name: [c_char; 256] = [0; 256];
        let (to_count, to_device, to_name) = (&raw mut count, &raw mut device, name.as_mut_ptr());
        let mut found = None;
        // SAFETY: the types are those of cuda.h, and the name's last byte stays 0.
        unsafe {
            bind!(driver, "cuInit", (0 as c_uint) -> c_int)()?;
            bind!(driver, "cuDeviceGetCount", (to_count) -> c_int)()?;
            for ordinal in (0..count).rev() {
                bind!(driver, "cuDeviceGet", (to_device, ordinal) -> c_int)()?;
                let device = *to_device;
                bind!(driver, "cuDeviceGetName", (to_name, 255 as c_int, device) -> c_int)()?;
                if string(to_name).trim() == wanted.trim() {
                    found = Some(device);
                }
            }
        }
        found.with_context(|| format!("{wanted} is not a CUDA device"))
    }

    /// NVIDIA's OpenCL driver may have changed this thread's context.
    fn enter(&self) -> Result<()> {
        let context = self.context;
        // SAFETY: the type is that of cuda.h, and the context is retained.
        unsafe { bind!(self.driver, "cuCtxSetCurrent", (context) -> c_int)() }
    }

    pub(super) fn allocate(&self, size: usize) -> Result<Memory> {
        self.enter()?;
        let mut address: Address = ptr::null_mut();
        let to_address = &raw mut address;
        // SAFETY: the types are those of cuda.h, where a CUdeviceptr is as wide as a pointer.
        let owner = unsafe {
            bind!(self.driver, "cuMemAlloc_v2", (to_address, size) -> c_int)()?;
            Box::new(Release(
                bind!(self.driver, "cuMemFree_v2", (address) -> c_int),
            ))
        };
        Ok(Memory { address, owner })
    }

    /// A copy on the device, which the host does not wait for.
    pub(super) fn copy(&self, source: Address, target: Address, size: usize) -> Result<PeerCall> {
        let stream = ptr::null_mut::<c_void>();
        // SAFETY: the types are those of cuda.h, and the driver checks the ranges.
        Ok(unsafe {
            bind!(self.driver, "cuMemcpyDtoDAsync_v2", (target, source, size, stream) -> c_int)
        })
    }

    /// A stream besides the default one, which cannot be recorded.
    pub(super) fn new_stream(&self) -> Result<(*mut c_void, Release)> {
        let mut stream = ptr::null_mut::<c_void>();
        let to_stream = &raw mut stream;
        // SAFETY: the types are those of cuda.h.
        unsafe {
            bind!(self.driver, "cuStreamCreate", (to_stream, 0 as c_uint) -> c_int)()?;
            Ok((
                stream,
                Release(bind!(self.driver, "cuStreamDestroy_v2", (stream) -> c_int)),
            ))
        }
    }

    /// A call that replays the work which `call` gives to `stream`, without the host's part of it.
    pub(super) fn record(&self, stream: *mut c_void, call: &mut PeerCall) -> Result<PeerCall> {
        const RELAXED: c_int = 2;
        let [mut graph, mut launchable] = [ptr::null_mut::<c_void>(); 2];
        let (to_graph, to_launchable) = (&raw mut graph, &raw mut launchable);
        // SAFETY: the types are those of cuda.h, and the outputs outlive the calls.
        let (owner, mut launch) = unsafe {
            bind!(self.driver, "cuStreamBeginCapture_v2", (stream, RELAXED) -> c_int)()?;
            let called = call();
            bind!(self.driver, "cuStreamEndCapture", (stream, to_graph) -> c_int)()?;
            let _graph = Release(bind!(self.driver, "cuGraphDestroy", (graph) -> c_int));
            called?;
            bind!(self.driver, "cuGraphInstantiateWithFlags", (to_launchable, graph, 0u64) -> c_int)(
            )?;
            (
                Release(bind!(self.driver, "cuGraphExecDestroy", (launchable) -> c_int)),
                bind!(self.driver, "cuGraphLaunch", (launchable, stream) -> c_int),
            )
        };
        Ok(Box::new(move || {
            let _in_use = &owner;
            launch()
        }))
    }

    /// A call's time in the shortest of a few short batches, after one call that loads the kernels.
    pub(super) fn best_time(&self, call: &mut PeerCall) -> Result<Duration> {
        let mut time = |calls: u32| {
            let start = Instant::now();
            (0..calls).try_for_each(|_| call())?;
            self.finish().map(|()| start.elapsed() / calls)
        };
        time(1)?;
        let mut best = time(1)?;
        // A long call's time varies little.
        if best < Duration::from_millis(10) {
            best = best.min(time(4)?).min(time(4)?);
        }
        Ok(best)
    }

    /// A routine's symbol, such as `cublasSgemv_v2`.
    pub fn symbol(dtype: DType, routine: &str) -> Result<String> {
        let letter = type_letter(dtype)?.to_ascii_uppercase();
        Ok(format!("cublas{letter}{routine}_v2"))
    }

    /// A `cublasOperation_t`.
    pub fn op(op: Op) -> c_int {
        op as c_int
    }

    /// A `cudaDataType`.
    pub fn data_type(dtype: DType) -> Result<c_int> {
        Ok(match dtype {
            DType::F32 => 0,
            DType::F64 => 1,
            DType::F16 => 2,
            DType::I8 => 3,
            DType::I32 => 10,
            DType::C32 => 4,
            DType::C64 => 5,
            DType::BF16 => 14,
            _ => bail!("it has no {dtype}"),
        })
    }

    /// A `cublasComputeType_t`: `64F`, `32I`, `32F_FAST_TF32` or `32F`.
    pub fn compute_type(dtype: DType, tf32: bool) -> c_int {
        match dtype {
            _ if dtype.is_double() => 70,
            _ if dtype.is_integer() => 72,
            _ if tf32 => 77,
            _ => 68,
        }
    }
}

impl Peer for Cublas {
    fn version(&self) -> String {
        let version = self.version;
        format!(
            "cuBLAS {}.{}.{}",
            version / 10_000,
            version / 100 % 100,
            version % 100
        )
    }

    fn upload(&self, contents: Contents) -> Result<Memory> {
        let (source, size) = (contents.period.as_ptr(), contents.period.len());
        let memory = self.allocate(contents.size)?;
        let address = memory.address;
        // SAFETY: the types are those of cuda.h, and every range lies within its memory.
        unsafe {
            bind!(self.driver, "cuMemcpyHtoD_v2", (address, source, size) -> c_int)()?;
            for (start, size) in contents.copies() {
                let target = address.wrapping_byte_add(start);
                bind!(self.driver, "cuMemcpyDtoD_v2", (target, address, size) -> c_int)()?;
            }
        }
        Ok(memory)
    }

    fn download(&self, memory: &Memory, array: &mut Array) -> Result<()> {
        self.enter()?;
        let (source, size, target) = (
            memory.address,
            array.bytes().len(),
            array.bytes_mut().as_mut_ptr(),
        );
        // SAFETY: the types are those of cuda.h, and the driver checks the device's range.
        unsafe { bind!(self.driver, "cuMemcpyDtoH_v2", (target, source, size) -> c_int)() }
    }

    fn bind(&self, workload: &dyn Workload, arrays: &[Address]) -> Result<PeerCall> {
        workload.cublas(self, arrays)
    }

    fn finish(&self) -> Result<()> {
        self.enter()?;
        // SAFETY: the type is that of cuda.h.
        unsafe { bind!(self.driver, "cuCtxSynchronize", () -> c_int)() }
    }
}

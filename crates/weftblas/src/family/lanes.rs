//! Vectors as wide as a CPU's registers, for the kernels that are shaped for one.

use weftblas_cl::{DeviceInfo, DeviceKind};

use crate::types::DType;

/// OpenCL C for vectors of `LANES` real numbers.
pub(crate) const LANES: &str = include_str!("lanes.cl");

/// The real numbers of `dtype`'s arithmetic that one of the device's vector registers holds.
pub(crate) fn native_lanes(info: &DeviceInfo, dtype: DType) -> usize {
    let bytes = 1 << info.vector_bytes.clamp(16, 64).ilog2();
    bytes / if dtype.is_double() { 8 } else { 4 }
}

/// The vectors of `dtype`'s sums that fit in the registers six times over, beside their inputs.
pub(crate) fn register_vectors(info: &DeviceInfo, dtype: DType) -> usize {
    // AVX-512 and NEON have 32 vector registers; SSE and AVX2 have 16.
    let has_many = info.vector_bytes >= 64 || cfg!(target_arch = "aarch64");
    (if has_many { 4 } else { 2 }) / dtype.parts()
}

/// Whether such kernels may run here: on a CPU, or on the simulator that checks their accesses.
pub(crate) fn admits_lanes(info: &DeviceInfo) -> bool {
    info.kind == DeviceKind::Cpu || info.is_oclgrind()
}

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

/// Whether such kernels may run here: on a CPU, or on the simulator that checks their accesses.
pub(crate) fn admits_lanes(info: &DeviceInfo) -> bool {
    info.kind == DeviceKind::Cpu || info.is_oclgrind()
}

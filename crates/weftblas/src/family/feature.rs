//! Driver behaviour that no specification promises, and so must pass a probe.

use weftblas_cl::DeviceInfo;

use super::Config;
use super::board::RENDEZVOUS;
use super::gemm::{
    ASYNC_COPY, DPAS, DPAS_I8, LARGE_LOCAL, MFMA, MFMA_F32, MFMA_F64, MFMA_I8, MMA_SYNC,
    MMA_TURING, WGMMA, WMMA, WMMA_I8,
};
use crate::types::DType;

/// Every feature. Each is declared beside the instruction that it concerns.
pub static FEATURES: [&Feature; 14] = [
    &ASYNC_COPY,
    &MMA_SYNC,
    &LARGE_LOCAL,
    &WGMMA,
    &MMA_TURING,
    &WMMA,
    &WMMA_I8,
    &MFMA,
    &MFMA_F32,
    &MFMA_F64,
    &MFMA_I8,
    &DPAS,
    &DPAS_I8,
    &RENDEZVOUS,
];

/// An instruction or an ability, with the probe that shows whether it works.
#[derive(Debug)]
pub struct Feature {
    /// Its name, as `WEFT_FAIL_PROBE` takes it.
    pub name: &'static str,
    /// Whether the device's architecture has it, so that a probe is worth running.
    pub is_expected_on: fn(&DeviceInfo) -> bool,
    /// Whether kernels that need it run on matrix units.
    pub(crate) uses_matrix_units: bool,
    /// Another feature that its probe uses too, so that kernels need ask for this one alone.
    pub(crate) includes: Option<&'static Feature>,
    pub(crate) probe: Probe,
}

/// Work with a known result.
#[derive(Debug)]
pub(crate) enum Probe {
    /// By the smallest GEMM configuration that uses the feature, on inputs of this type.
    Product(fn() -> Option<Config>, DType),
    /// See [`plan_rendezvous`](super::board::plan_rendezvous).
    Rendezvous,
}

impl PartialEq for Feature {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

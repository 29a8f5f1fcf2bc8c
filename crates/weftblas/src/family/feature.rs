//! Driver behaviour that no specification promises, and so must pass a probe.

use weftblas_cl::DeviceInfo;

/// Something that NVIDIA's driver can do from OpenCL, though it does not say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Inline PTX, and `cp.async` to a local pointer's address.
    AsyncCopy,
    /// `mma.sync` with `ldmatrix`.
    Mma,
    /// Local arrays past the 48 KB that the device reports.
    LargeLocal,
    /// `wgmma` and tensor copies, in PTX retargeted to sm_90a.
    Wgmma,
}

impl Feature {
    /// Every feature.
    pub const ALL: &[Self] = &[Self::AsyncCopy, Self::Mma, Self::LargeLocal, Self::Wgmma];

    /// Its name, as `WEFT_FAIL_PROBE` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::AsyncCopy => "async-copy",
            Self::Mma => "mma",
            Self::LargeLocal => "large-local",
            Self::Wgmma => "wgmma",
        }
    }

    /// Whether the device's architecture has it, so that a probe is worth running.
    pub fn is_expected_on(self, info: &DeviceInfo) -> bool {
        info.nvidia_sm.is_some_and(|sm| {
            if self == Self::Wgmma {
                sm == 90
            } else {
                sm >= 80
            }
        })
    }
}

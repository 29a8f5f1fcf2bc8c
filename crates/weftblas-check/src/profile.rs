//! Kinds of device that the one at hand can stand in for.

use std::str::FromStr;

use weftblas::internals::pretend;
use weftblas::{Device, DeviceKind, Result};

/// The limits of a device that has no tuning rows and no vendor's paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Work-groups of 64, 16 KiB of local memory, no f64 and allocations of 128 MiB.
    Phone,
    /// Work-groups of 256 and 32 KiB of local memory.
    Gpu,
    /// Cores with vectors of 64 bytes.
    Cpu,
    /// A GPU with this chip's matrix instructions, which run as their model in plain OpenCL C.
    Chip(&'static str),
}

/// One chip for each layout of a matrix instruction.
pub const MODELLED_CHIPS: [&str; 7] = [
    "gfx1100", "gfx1201", "gfx90a", "gfx942", "dg2", "pvc", "turing",
];

impl Profile {
    /// `device` in a new context, taken to be of this kind. No limit is raised past its own.
    pub fn impose(self, device: &Device) -> Result<Device> {
        let (name, kind, vector_bytes) = match self {
            Self::Phone => ("a phone", DeviceKind::Gpu, 4),
            Self::Gpu => ("a GPU", DeviceKind::Gpu, 4),
            Self::Cpu => ("a CPU", DeviceKind::Cpu, 64),
            Self::Chip(chip) => (chip, DeviceKind::Gpu, 4),
        };
        let (group_size, local_memory, allocation) = match self {
            Self::Phone => (64, 16 << 10, 128 << 20),
            Self::Gpu | Self::Cpu => (256, 32 << 10, 1 << 30),
            Self::Chip("turing") => (1024, 48 << 10, 1 << 30),
            Self::Chip("dg2" | "pvc") => (1024, 64 << 10, 1 << 30),
            Self::Chip(_) => (256, 64 << 10, 1 << 30),
        };
        let mut info = device.info().clone();
        info.name = format!("{} as {name}", info.name);
        (info.vendor, info.architecture, info.nvidia_sm) = Default::default();
        (info.intel_matrix_lanes, info.models_matrix_units) = (None, matches!(self, Self::Chip(_)));
        match self {
            Self::Chip("turing") => info.nvidia_sm = Some(75),
            Self::Chip("dg2") => info.intel_matrix_lanes = Some(8),
            Self::Chip("pvc") => info.intel_matrix_lanes = Some(16),
            Self::Chip(amd) => info.architecture = amd.into(),
            Self::Phone | Self::Gpu | Self::Cpu => {}
        }
        (info.kind, info.vector_bytes, info.compute_units) = (kind, vector_bytes, 6);
        info.has_f64 &= self != Self::Phone;
        info.max_group_size = info.max_group_size.min(group_size);
        info.local_memory = info.local_memory.min(local_memory);
        info.max_allocation = info.max_allocation.min(allocation);
        pretend(device, info)
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "phone" => Ok(Self::Phone),
            "gpu" => Ok(Self::Gpu),
            "cpu" => Ok(Self::Cpu),
            _ => (MODELLED_CHIPS.into_iter().find(|&chip| chip == name))
                .map(Self::Chip)
                .ok_or_else(|| {
                    format!(
                        "the kinds are phone, gpu, cpu, {}",
                        MODELLED_CHIPS.join(", ")
                    )
                }),
        }
    }
}

//! Choosing and opening a device.

use std::sync::{Arc, OnceLock};

use weftblas_cl::{Context, DeviceId, DeviceInfo, DeviceKind, Queue, RawHandle};

use crate::db::{LazyTable, Table};
use crate::family::{Config, Key};
use crate::runtime::Stream;
use crate::runtime::probe::Probes;
use crate::runtime::programs::Programs;
use crate::types::{Error, ErrorKind, Result};

/// An OpenCL device with its context, compiled programs and tuning rows.
///
/// Clones share all three, and may go to other threads. Work goes through a [`Stream`].
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub programs: Programs,
    pub probes: Probes,
    pub table: LazyTable,
    /// The order of a product of doubles, with its native and its emulated speed.
    pub f64_speeds: OnceLock<Option<(usize, [f64; 2])>>,
    pub context: Context,
    pub info: DeviceInfo,
}

impl Device {
    /// Every device of this machine, in the order that [`open`](Self::open) counts them.
    pub fn list() -> Result<Vec<DeviceInfo>> {
        Ok(present()?.into_iter().map(|(_, info)| info).collect())
    }

    /// The device that `WEFT_DEVICE` names, or else the best one.
    ///
    /// A GPU comes before a CPU, one with memory of its own before an integrated one, and then the
    /// one with more memory. A device that is [too old](DeviceInfo::too_old) is never chosen.
    pub fn open_default() -> Result<Self> {
        Self::open(&std::env::var("WEFT_DEVICE").unwrap_or_default())
    }

    /// The device with this index, or the best one with this text in its name, vendor or platform.
    pub fn open(selector: &str) -> Result<Self> {
        let (ids, infos): (Vec<_>, Vec<_>) = present()?.into_iter().unzip();
        let index = select(&infos, selector)?;
        Ok(Self::assemble(
            Context::new(ids[index])?,
            infos[index].clone(),
        ))
    }

    /// Wraps and retains the caller's `cl_context`, working on its `cl_device_id`.
    ///
    /// # Safety
    /// `context` is null or a live `cl_context`.
    pub unsafe fn from_raw(context: RawHandle, device: RawHandle) -> Result<Self> {
        // SAFETY: the caller's promise.
        let context = unsafe { Context::from_raw(context, device) }?;
        let info = context.device().info()?;
        refuse_if_too_old(&info, ErrorKind::Unsupported)?;
        Ok(Self::assemble(context, info))
    }

    pub(crate) fn assemble(context: Context, info: DeviceInfo) -> Self {
        Self(Arc::new(Shared {
            programs: Programs::default(),
            probes: Probes::default(),
            table: LazyTable::default(),
            f64_speeds: OnceLock::new(),
            context,
            info,
        }))
    }

    /// Its names and limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// The `cl_context`, still owned by the device.
    pub fn raw_context(&self) -> RawHandle {
        self.0.context.as_raw()
    }

    /// The `cl_device_id`.
    pub fn raw_device(&self) -> RawHandle {
        self.0.context.device().as_raw()
    }

    /// A new stream, with a queue of its own.
    pub fn stream(&self) -> Result<Stream> {
        Ok(Stream::new(self.clone(), Queue::new(&self.0.context)?))
    }

    /// A stream on the caller's `cl_command_queue`, which it retains.
    ///
    /// On an out-of-order queue, each call waits for all that was enqueued before it.
    ///
    /// # Safety
    /// `queue` is null or a live `cl_command_queue`.
    pub unsafe fn stream_from_raw(&self, queue: RawHandle) -> Result<Stream> {
        // SAFETY: the caller's promise.
        let queue = unsafe { Queue::from_raw(queue) }?;
        if queue.owner()? != (self.raw_context(), self.raw_device()) {
            return Err(Error::of(
                ErrorKind::ForeignContext,
                "queue",
                "it belongs to another context or device",
            ));
        }
        Ok(Stream::new(self.clone(), queue))
    }

    /// The configurations to try for `key`, best first.
    pub(crate) fn candidates(&self, key: &Key) -> Vec<Config> {
        self.table().candidates(key)
    }

    pub(crate) fn table(&self) -> Arc<Table> {
        self.0.table.get(self.info())
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Device").field(&self.info().name).finish()
    }
}

/// The devices that answer questions about themselves.
fn present() -> Result<Vec<(DeviceId, DeviceInfo)>> {
    let described = DeviceId::all()?.into_iter().filter_map(|id| {
        let info = id
            .info()
            .inspect_err(|error| tracing::warn!(%error, "a device is left out"));
        Some((id, info.ok()?))
    });
    Ok(described.collect())
}

/// How to register NVIDIA's OpenCL driver, if it is installed but gives none of `devices`.
pub fn unregistered_driver_advice(devices: &[DeviceInfo]) -> Option<&'static str> {
    let missing = devices.iter().all(|info| info.nvidia_sm.is_none());
    (missing && weftblas_cl::nvidia_driver_is_installed()).then_some(
        "NVIDIA's OpenCL library is installed, but the loader lists no NVIDIA device. Register it: \
         `mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd` \
         as root, or `export OCL_ICD_FILENAMES=libnvidia-opencl.so.1`",
    )
}

/// The index of the device that `selector` picks; an empty selector picks the best.
pub fn select(devices: &[DeviceInfo], selector: &str) -> Result<usize> {
    if devices.is_empty() {
        let advice = unregistered_driver_advice(devices).unwrap_or(
            "Install your GPU's OpenCL driver, or PoCL (Debian, Ubuntu: pocl-opencl-icd) to use the CPU. \
             PoCL hides its device if it cannot write its cache: POCL_CACHE_DIR then gives it a folder",
        );
        return Err(Error::new(
            ErrorKind::NoDevice,
            format!("no OpenCL device. {advice}"),
        ));
    }
    let wanted = selector.trim().to_lowercase();
    let named = |info: &DeviceInfo| {
        [&info.name, &info.vendor, &info.platform]
            .iter()
            .any(|text| text.to_lowercase().contains(&wanted))
    };
    // Short numbers are indices; longer ones, such as 4090, are parts of names.
    let chosen = match wanted.parse::<usize>() {
        Ok(index) if wanted.len() <= 2 => (index < devices.len()).then_some(index),
        _ => (0..devices.len())
            .filter(|&index| named(&devices[index]))
            .min_by_key(|&index| rank(&devices[index])),
    };
    let chosen = chosen.ok_or_else(|| {
        let listed: Vec<_> = devices
            .iter()
            .enumerate()
            .map(|(index, info)| format!("{index}: {}", info.name))
            .collect();
        let cause = format!(
            "no device matches {selector:?}; the devices are numbered {}",
            listed.join(", ")
        );
        Error::of(ErrorKind::NoDevice, "device", cause)
    })?;
    refuse_if_too_old(&devices[chosen], ErrorKind::NoDevice)?;
    Ok(chosen)
}

fn refuse_if_too_old(info: &DeviceInfo, kind: ErrorKind) -> Result<()> {
    info.too_old.as_ref().map_or(Ok(()), |cause| {
        let name = &info.name;
        let cause = format!("{name} is too old: {cause}, and weftblas needs 1.2 or later");
        Err(Error::new(kind, cause))
    })
}

/// Lower is better. Memory tells cards apart better than compute units, whose size varies by vendor.
fn rank(info: &DeviceInfo) -> impl Ord + use<> {
    let has_own_memory = info.kind != DeviceKind::Cpu && !info.shares_host_memory;
    // In whole GiB, so that what a display takes does not reorder like cards.
    let own_memory = has_own_memory.then_some(info.global_memory.saturating_add(1 << 29) >> 30);
    (
        info.too_old.is_some(),
        info.kind != DeviceKind::Gpu,
        info.kind == DeviceKind::Cpu,
        std::cmp::Reverse((own_memory, info.compute_units)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(name: &str, vendor: &str, kind: DeviceKind, compute_units: u32) -> DeviceInfo {
        let mut info = DeviceInfo::default();
        (info.name, info.vendor, info.kind, info.compute_units) =
            (name.into(), vendor.into(), kind, compute_units);
        info
    }

    #[test]
    fn picks_a_discrete_gpu_unless_told_otherwise() {
        let mut devices = [
            described("pthread", "AuthenticAMD", DeviceKind::Cpu, 256),
            described("Iris Xe", "Intel(R) Corporation", DeviceKind::Gpu, 96),
            described(
                "GeForce RTX 4060",
                "NVIDIA Corporation",
                DeviceKind::Gpu,
                24,
            ),
        ];
        devices[1].shares_host_memory = true;
        for (selector, index) in [("", 2), ("0", 0), (" IRIS ", 1), ("4060", 2), ("intel", 1)] {
            assert_eq!(select(&devices, selector).unwrap(), index, "{selector}");
        }
        for selector in ["3", "radeon"] {
            assert!(
                select(&devices, selector)
                    .unwrap_err()
                    .to_string()
                    .contains("1: Iris Xe")
            );
        }
    }
}

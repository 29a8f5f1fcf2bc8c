//! Finding devices and reading their facts.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;
use opencl_sys as cl;

use crate::api::{api, info};
use crate::error::Result;
use crate::handle::RawHandle;
use crate::room;
use crate::signals::{self, During};

// From cl_nv_device_attribute_query and cl_amd_device_attribute_query.
const COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
const COMPUTE_CAPABILITY_MINOR_NV: u32 = 0x4001;
const BOARD_NAME_AMD: u32 = 0x4038;
// From cl_intel_required_subgroup_size.
const SUB_GROUP_SIZES_INTEL: u32 = 0x4108;

const POCL: &str = "Portable Computing Language";

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    #[default]
    Gpu,
    /// The host's own cores.
    Cpu,
    /// Anything else.
    Accelerator,
}

/// A device's names and limits. Plain data, so a device can be described without being present.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The product's name; on AMD the board's, where the driver gives it.
    pub name: String,
    /// The vendor, as the driver spells it.
    pub vendor: String,
    /// `SM9.0` and the like on NVIDIA, the chip on AMD, the OpenCL C version on Qualcomm; else empty.
    pub architecture: String,
    /// The OpenCL implementation.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    /// GPU, CPU or other.
    pub kind: DeviceKind,
    /// Multiprocessors or cores.
    pub compute_units: u32,
    /// The most work-items in a one-dimensional work-group.
    pub max_group_size: usize,
    /// Local memory that the driver grants a work-group, in bytes.
    pub local_memory: u64,
    /// Device memory, in bytes.
    pub global_memory: u64,
    /// Whether that memory is the host's own, as it is for a CPU or an integrated GPU.
    pub shares_host_memory: bool,
    /// The largest buffer, in bytes.
    pub max_allocation: u64,
    /// The width of a vector register, in bytes.
    pub vector_bytes: u32,
    /// Whether it computes in double precision.
    pub has_f64: bool,
    /// Whether it lacks a fused multiply-add in single precision.
    #[doc(hidden)]
    pub emulates_fma: bool,
    /// The size of the sub-groups that Intel's matrix instructions take, if it has those.
    #[doc(hidden)]
    pub intel_matrix_lanes: Option<usize>,
    /// Matrix instructions run as their model in plain OpenCL C. Only a pretended device does so.
    #[doc(hidden)]
    pub models_matrix_units: bool,
    /// Ten times the compute capability (90 for Hopper), under NVIDIA's own driver only.
    pub nvidia_sm: Option<u32>,
    /// If the device, its driver or the loader lacks OpenCL 1.2, which does. It then cannot be opened.
    pub too_old: Option<String>,
}

impl DeviceInfo {
    #[doc(hidden)]
    pub fn is_pocl(&self) -> bool {
        self.platform == POCL
    }

    #[doc(hidden)]
    pub fn is_rusticl(&self) -> bool {
        self.platform == "rusticl"
    }

    #[doc(hidden)]
    pub fn is_oclgrind(&self) -> bool {
        self.platform == "Oclgrind"
    }
}

/// What has taken its memory already.
struct Started {
    libraries: bool,
    pocl: bool,
}

/// An OpenCL device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub(crate) usize);

impl DeviceId {
    /// The caller's device, once the driver has answered a question about it.
    ///
    /// # Safety
    /// `device` is null or a live `cl_device_id`.
    pub unsafe fn from_raw(device: RawHandle) -> Result<Self> {
        let id = Self(device as usize);
        id.platform().map(|_| id)
    }

    /// Every device of every platform, in the loader's order.
    pub fn all() -> Result<Vec<Self>> {
        // Some drivers initialise on the first enumeration, and not thread-safely.
        static STARTED: Mutex<Started> = Mutex::new(Started {
            libraries: false,
            pocl: false,
        });
        let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
        signals::kept(During::Start, || Self::enumerate(&mut started))
    }

    fn enumerate(started: &mut Started) -> Result<Vec<Self>> {
        let api = api()?;
        if !started.libraries {
            room::require(room::TO_LOAD, "loading an OpenCL driver")?;
            started.libraries = true;
        }
        let (mut devices, mut shortage) = (Vec::new(), None);
        // SAFETY: `list` passes room for `room` handles.
        for platform in list(|room, out, count| unsafe { (api.clGetPlatformIDs)(room, out, count) })
        {
            let name = || {
                info!(
                    query_text,
                    api.clGetPlatformInfo,
                    platform,
                    cl::CL_PLATFORM_NAME
                )
            };
            if !started.pocl && room::limit().is_some() && name().is_ok_and(|name| name == POCL) {
                shortage = room::require(room::to_start_pocl(), "starting PoCL's threads").err();
                started.pocl = shortage.is_none();
                if !started.pocl {
                    continue;
                }
            }
            // SAFETY: as above, on a platform that the loader has just named.
            let found = list(|room, out, count| unsafe {
                (api.clGetDeviceIDs)(platform, cl::CL_DEVICE_TYPE_ALL, room, out, count)
            });
            devices.extend(found.into_iter().map(|raw| Self(raw as usize)));
        }
        match shortage {
            Some(error) if devices.is_empty() => Err(error),
            _ => Ok(devices),
        }
    }

    /// The `cl_device_id`.
    pub fn as_raw(self) -> RawHandle {
        self.0 as RawHandle
    }

    /// Asks the driver for the device's facts.
    pub fn info(self) -> Result<DeviceInfo> {
        let api = api()?;
        let text = |name| info!(query_text, api.clGetDeviceInfo, self.as_raw(), name);
        let extensions = text(cl::CL_DEVICE_EXTENSIONS)?;
        let has = |extension| extensions.split(' ').any(|listed| listed == extension);
        let too_old = self.too_old()?;

        let vendor = text(cl::CL_DEVICE_VENDOR)?;
        let mut name = text(cl::CL_DEVICE_NAME)?;
        let mut architecture = String::new();
        let mut nvidia_sm = None;
        if has("cl_nv_device_attribute_query") {
            let major: u32 = self.value(COMPUTE_CAPABILITY_MAJOR_NV)?;
            let minor: u32 = self.value(COMPUTE_CAPABILITY_MINOR_NV)?;
            architecture = format!("SM{major}.{minor}");
            nvidia_sm = Some(major * 10 + minor);
        } else if has("cl_amd_device_attribute_query") {
            architecture.clone_from(&name);
            name = text(BOARD_NAME_AMD)
                .ok()
                .filter(|board| !board.is_empty())
                .unwrap_or(name);
        } else if vendor.eq_ignore_ascii_case("qualcomm") && too_old.is_none() {
            architecture = text(cl::CL_DEVICE_OPENCL_C_VERSION)?;
        }

        let mut intel_matrix_lanes = None;
        if has("cl_intel_subgroup_matrix_multiply_accumulate") {
            let sizes: Vec<usize> = info!(
                query_list,
                api.clGetDeviceInfo,
                self.as_raw(),
                SUB_GROUP_SIZES_INTEL
            )?;
            intel_matrix_lanes = sizes.into_iter().min();
        }

        let item_sizes: Vec<usize> = info!(
            query_list,
            api.clGetDeviceInfo,
            self.as_raw(),
            cl::CL_DEVICE_MAX_WORK_ITEM_SIZES
        )?;
        let group_size: usize = self.value(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?;
        let platform = self.platform()?;
        Ok(DeviceInfo {
            name,
            vendor,
            architecture,
            platform: info!(
                query_text,
                api.clGetPlatformInfo,
                platform,
                cl::CL_PLATFORM_NAME
            )?,
            driver: text(cl::CL_DRIVER_VERSION)?,
            kind: match self.value::<u64>(cl::CL_DEVICE_TYPE)? {
                bits if bits & cl::CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
                bits if bits & cl::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
                _ => DeviceKind::Accelerator,
            },
            compute_units: self.value::<u32>(cl::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1),
            max_group_size: item_sizes
                .first()
                .map_or(group_size, |&first| first.min(group_size)),
            local_memory: self.value(cl::CL_DEVICE_LOCAL_MEM_SIZE)?,
            global_memory: self.value(cl::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            max_allocation: self.value(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            // OpenCL 1.0 has neither of these two, and 2.0 deprecates the first.
            shares_host_memory: (self.value::<u32>(cl::CL_DEVICE_HOST_UNIFIED_MEMORY))
                .is_ok_and(|shares| shares != 0),
            vector_bytes: match too_old {
                None => 4 * self.value::<u32>(cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?,
                Some(_) => 4,
            },
            has_f64: has("cl_khr_fp64"),
            emulates_fma: self.value::<u64>(cl::CL_DEVICE_SINGLE_FP_CONFIG)? & cl::CL_FP_FMA == 0,
            intel_matrix_lanes,
            models_matrix_units: false,
            nvidia_sm,
            too_old,
        })
    }

    /// A loader passes a call of OpenCL 1.2 to an older driver unchecked, which crashes.
    fn too_old(self) -> Result<Option<String>> {
        let (api, platform) = (api()?, self.platform()?);
        let text = |name| info!(query_text, api.clGetDeviceInfo, self.as_raw(), name);
        let driver = info!(
            query_text,
            api.clGetPlatformInfo,
            platform,
            cl::CL_PLATFORM_VERSION
        )?;
        let cause = if api.is_too_old {
            "the system's OpenCL loader lacks OpenCL 1.2".to_owned()
        } else if let Some(version) = before_1_2(&driver) {
            format!("its driver has only OpenCL {version}")
        } else if let Some(version) = before_1_2(&text(cl::CL_DEVICE_VERSION)?) {
            format!("it has only OpenCL {version}")
        } else if let Some(version) = before_1_2(&text(cl::CL_DEVICE_OPENCL_C_VERSION)?) {
            format!("its compiler has only OpenCL C {version}")
        } else {
            return Ok(None);
        };
        Ok(Some(cause))
    }

    pub(crate) fn is_cpu(self) -> Result<bool> {
        Ok(self.value::<u64>(cl::CL_DEVICE_TYPE)? & cl::CL_DEVICE_TYPE_CPU != 0)
    }

    pub(crate) fn platform(self) -> Result<RawHandle> {
        Ok(self.value::<usize>(cl::CL_DEVICE_PLATFORM)? as RawHandle)
    }

    fn value<T: Pod>(self, name: u32) -> Result<T> {
        let api = api()?;
        info!(query, api.clGetDeviceInfo, self.as_raw(), name)
    }
}

/// The version in a text such as `OpenCL 1.1 Mesa 22.3` or `OpenCL C 1.1`, if it is too old.
fn before_1_2(text: &str) -> Option<&'static str> {
    let version = (text.split_whitespace()).find(|word| !["OpenCL", "C"].contains(word))?;
    ["1.0", "1.1"].into_iter().find(|&old| old == version)
}

/// Lists handles. An error means none, so that one broken driver does not hide the others.
fn list(get: impl Fn(u32, *mut RawHandle, *mut u32) -> i32) -> Vec<RawHandle> {
    let mut count = 0;
    if get(0, null_mut(), &mut count) != cl::CL_SUCCESS {
        return Vec::new();
    }
    let mut handles = vec![null_mut(); count as usize];
    if get(count, handles.as_mut_ptr(), null_mut()) != cl::CL_SUCCESS {
        handles.clear();
    }
    handles
}

/// Whether NVIDIA's OpenCL library is on this machine, registered with the loader or not.
pub fn nvidia_driver_is_installed() -> bool {
    // SAFETY: the driver's initialisers have no preconditions, and it is never unloaded.
    let load = || unsafe { libloading::Library::new("libnvidia-opencl.so.1") };
    signals::kept(During::Start, load)
        .map(std::mem::forget)
        .is_ok()
}

//! The loader's entry points, resolved once.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use bytemuck::Pod;
use libloading::Library;

use crate::error::{Error, Result, check};
use crate::handle::RawHandle as H;
use crate::signals::{self, During};

const LOADER: &str = if cfg!(target_os = "windows") {
    "OpenCL.dll"
} else if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else if cfg!(target_os = "android") {
    "libOpenCL.so"
} else {
    "libOpenCL.so.1"
};

/// A loader without these can still list its devices.
const NEW_IN_1_2: [&str; 3] = [
    "clEnqueueFillBuffer",
    "clEnqueueMarkerWithWaitList",
    "clEnqueueBarrierWithWaitList",
];

type In = *const c_void;
type Out = *mut c_void;

macro_rules! entry_points {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $(pub $name: unsafe extern "system" fn($($argument),*) -> $result,)*
            /// The loader lacks the entry points of OpenCL 1.2. Calls to those fail.
            pub is_too_old: bool,
            _library: Library,
        }

        fn load() -> Result<Api, libloading::Error> {
            // SAFETY: the OpenCL loader's initialisers have no preconditions, each signature is
            // the specification's, and the library lives as long as the pointers do.
            unsafe {
                let library = Library::new(LOADER)?;
                let mut is_too_old = false;
                Ok(Api {
                    $($name: match library.get(concat!(stringify!($name), "\0").as_bytes()) {
                        Ok(function) => *function,
                        Err(_) if NEW_IN_1_2.contains(&stringify!($name)) => {
                            extern "system" fn absent($(_: $argument),*) -> $result {
                                opencl_sys::CL_INVALID_OPERATION as $result
                            }
                            is_too_old = true;
                            absent
                        }
                        Err(error) => return Err(error),
                    },)*
                    is_too_old,
                    _library: library,
                })
            }
        }
    };
}

include!("entry_points.rs");

/// The loader is never unloaded: drivers keep threads running until the process ends.
pub(crate) fn api() -> Result<&'static Api> {
    static API: OnceLock<Result<Api, String>> = OnceLock::new();
    API.get_or_init(|| signals::kept(During::Start, load).map_err(|error| error.to_string()))
        .as_ref()
        .map_err(|cause| Error::NoLoader {
            cause: cause.clone(),
        })
}

/// Runs one of the `clGet...Info` calls twice: for the size, then for the values.
pub(crate) fn query_list<T: Pod>(
    call: &'static str,
    get: impl Fn(usize, Out, *mut usize) -> i32,
) -> Result<Vec<T>> {
    let mut bytes = 0;
    check(call, get(0, null_mut(), &mut bytes))?;
    let mut values = vec![T::zeroed(); bytes.div_ceil(size_of::<T>())];
    if bytes > 0 {
        check(call, get(bytes, values.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(values)
}

pub(crate) fn query<T: Pod>(
    call: &'static str,
    get: impl Fn(usize, Out, *mut usize) -> i32,
) -> Result<T> {
    let mut value = T::zeroed();
    check(
        call,
        get(size_of::<T>(), (&raw mut value).cast(), null_mut()),
    )?;
    Ok(value)
}

pub(crate) fn query_text(
    call: &'static str,
    get: impl Fn(usize, Out, *mut usize) -> i32,
) -> Result<String> {
    let bytes = query_list(call, get)?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_matches(['\0', ' ', '\n'])
        .to_owned())
}

/// `info!(query, api.clGetXInfo, handles..., name)` asks the driver about a live object.
macro_rules! info {
    ($query:ident, $api:ident . $call:ident, $($leading:expr),+) => {
        $crate::api::$query(stringify!($call), |size, value, size_out| {
            // SAFETY: the handles are live, and the query functions pass `size` writable bytes.
            unsafe { ($api.$call)($($leading),+, size, value, size_out) }
        })
    };
}
pub(crate) use info;

//! `OverrideParameters` and `RetrieveParameters`.
//!
//! The values describe CLBlast's kernels, not ours, so they are checked and stored but never used.
#![allow(non_snake_case)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use weftblas::RawHandle;
use weftblas_cl::DeviceId;

use crate::enums::{Precision, StatusCode};
use crate::queues::lock;
use crate::raw;
use crate::status::{Result, guard};

type Parameters = &'static [(&'static str, usize)];

/// CLBlast's kernels with their parameters, at values that CLBlast would accept.
#[rustfmt::skip]
const KERNELS: &[(&str, Parameters)] = &[
    ("Xaxpy", &[("VW", 1), ("WGS", 64), ("WPT", 1)]),
    ("Xdot", &[("WGS1", 64), ("WGS2", 64)]),
    ("Xgemv", &[("WGS1", 64), ("WPT1", 1)]),
    ("XgemvFast", &[("VW2", 1), ("WGS2", 64), ("WPT2", 1)]),
    ("XgemvFastRot", &[("VW3", 1), ("WGS3", 16), ("WPT3", 16)]),
    ("Xger", &[("WGS1", 8), ("WGS2", 8), ("WPT", 1)]),
    ("Xgemm", &[
        ("GEMMK", 0), ("KREG", 1), ("KWG", 32), ("KWI", 2), ("MDIMA", 8), ("MDIMC", 8),
        ("MWG", 32), ("NDIMB", 8), ("NDIMC", 8), ("NWG", 32), ("SA", 1), ("SB", 1),
        ("STRM", 0), ("STRN", 0), ("VWM", 1), ("VWN", 1),
    ]),
    ("XgemmDirect", DIRECT),
    ("Xconvgemm", DIRECT),
    ("Copy", &[("COPY_DIMX", 8), ("COPY_DIMY", 8), ("COPY_VW", 1), ("COPY_WPT", 1)]),
    ("Pad", &[("PAD_DIMX", 8), ("PAD_DIMY", 8), ("PAD_WPTX", 1), ("PAD_WPTY", 1)]),
    ("Transpose", &[("TRA_DIM", 8), ("TRA_PAD", 0), ("TRA_SHUFFLE", 0), ("TRA_WPT", 1)]),
    ("Padtranspose", &[("PADTRA_PAD", 0), ("PADTRA_TILE", 8), ("PADTRA_WPT", 1)]),
    ("Invert", &[("INTERNAL_BLOCK_SIZE", 16), ("LOCALPAD", 0), ("TMMWGSX", 4), ("TMMWGSY", 4)]),
    ("GemmRoutine", &[("XGEMM_MIN_INDIRECT_SIZE", 512)]),
    ("TrsvRoutine", &[("TRSV_BLOCK_SIZE", 32)]),
];

#[rustfmt::skip]
const DIRECT: Parameters = &[
    ("KWID", 2), ("MDIMAD", 8), ("MDIMCD", 8), ("NDIMBD", 8), ("NDIMCD", 8),
    ("PADA", 1), ("PADB", 1), ("VWMD", 1), ("VWND", 1), ("WGD", 16),
];

static OVERRIDES: Mutex<BTreeMap<OverrideKey, Vec<usize>>> = Mutex::new(BTreeMap::new());

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OverrideKey {
    device: usize,
    precision: Precision,
    kernel: &'static (&'static str, Parameters),
}

impl OverrideKey {
    /// # Safety
    /// `device` is null or live, and `kernel` is null or a C string.
    unsafe fn new(device: RawHandle, kernel: *const c_char, precision: i32) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (_, name) = unsafe { (DeviceId::from_raw(device)?, text(kernel)?) };
        let kernel = KERNELS.iter().find(|(known, _)| known.as_bytes() == name);
        let (kernel, precision) = kernel
            .zip(precision.try_into().ok())
            .ok_or(StatusCode::DatabaseError)?;
        Ok(Self {
            device: device as usize,
            precision,
            kernel,
        })
    }

    fn set(self, names: &[&[u8]], values: &[usize]) -> Result {
        let value_of = |(wanted, _): &(&str, usize)| {
            let index = names.iter().position(|name| *name == wanted.as_bytes());
            index
                .map(|index| values[index])
                .ok_or(StatusCode::MissingOverrideParameter)
        };
        let values = self.kernel.1.iter().map(value_of).collect::<Result<_>>()?;
        lock(&OVERRIDES).insert(self, values);
        Ok(())
    }

    fn get(&self) -> Vec<(&'static str, usize)> {
        let mut parameters = self.kernel.1.to_vec();
        if let Some(values) = lock(&OVERRIDES).get(self) {
            parameters
                .iter_mut()
                .zip(values)
                .for_each(|(parameter, value)| parameter.1 = *value);
        }
        parameters
    }
}

/// # Safety
/// `text` is null or a C string that outlives the call.
unsafe fn text<'a>(text: *const c_char) -> Result<&'a [u8]> {
    if text.is_null() {
        return Err(StatusCode::InvalidValue);
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(text) }.to_bytes())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn CLBlastOverrideParameters(
    device: RawHandle,
    kernel: *const c_char,
    precision: i32,
    count: usize,
    names: *const *const c_char,
    values: *const usize,
) -> StatusCode {
    // SAFETY: the header asks the caller for a live handle, C strings and lists of `count` entries.
    guard("CLBlastOverrideParameters", || unsafe {
        let key = OverrideKey::new(device, kernel, precision)?;
        let names = raw::list(names, count)?.iter().map(|&name| text(name));
        key.set(
            &names.collect::<Result<Vec<_>>>()?,
            raw::list(values, count)?,
        )
    })
}

/// A `std::string`.
type CppString = *const c_void;
/// A `std::unordered_map<std::string, size_t>`.
type CppMap = *mut c_void;

// From containers.cpp.
unsafe extern "C" {
    fn weftblas_string_text(string: CppString) -> *const c_char;
    fn weftblas_map_size(map: CppMap) -> usize;
    fn weftblas_map_entries(map: CppMap, names: *mut *const c_char, values: *mut usize);
    fn weftblas_map_set(map: CppMap, name: *const u8, name_len: usize, value: usize) -> bool;
}

/// The symbol of `clblast::NAME(cl_device_id, const std::string&, Precision, MAP)` in libstdc++.
macro_rules! symbol {
    ($name:literal, $map_reference:literal) => {
        concat!(
            "_ZN7clblast18",
            $name,
            "EP13_cl_device_idRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS_9PrecisionE",
            $map_reference,
            "St13unordered_mapIS7_",
            env!("MANGLED_SIZE_T"),
            "St4hashIS7_ESt8equal_toIS7_ESaISt4pairIS8_",
            env!("MANGLED_SIZE_T"),
            "EEE"
        )
    };
}

#[unsafe(export_name = symbol!("OverrideParameters", "RK"))]
unsafe extern "C" fn OverrideParameters(
    device: RawHandle,
    kernel: CppString,
    precision: i32,
    parameters: CppMap,
) -> StatusCode {
    // SAFETY: C++ passes references to live objects, and both lists have room for the whole map.
    unsafe {
        let count = weftblas_map_size(parameters);
        let (mut names, mut values) = (vec![std::ptr::null(); count], vec![0; count]);
        weftblas_map_entries(parameters, names.as_mut_ptr(), values.as_mut_ptr());
        CLBlastOverrideParameters(
            device,
            weftblas_string_text(kernel),
            precision,
            count,
            names.as_ptr(),
            values.as_ptr(),
        )
    }
}

#[unsafe(export_name = symbol!("RetrieveParameters", "R"))]
unsafe extern "C" fn RetrieveParameters(
    device: RawHandle,
    kernel: CppString,
    precision: i32,
    parameters: CppMap,
) -> StatusCode {
    // SAFETY: C++ passes references to live objects, and the header asks for a live handle.
    guard("RetrieveParameters", || unsafe {
        for (name, value) in
            OverrideKey::new(device, weftblas_string_text(kernel), precision)?.get()
        {
            if !weftblas_map_set(parameters, name.as_ptr(), name.len(), value) {
                return Err(StatusCode::OpenCLOutOfHostMemory);
            }
        }
        Ok(())
    })
}

//! `OverrideParameters` and `RetrieveParameters`.
//!
//! The values describe CLBlast's kernels, not ours, so they are checked and stored but never used.
#![allow(non_snake_case)]

#[cfg(not(windows))]
mod containers;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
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

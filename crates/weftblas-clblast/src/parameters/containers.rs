//! The C++ forms, which take the standard library's containers.

use std::ffi::{c_char, c_void};

use weftblas::RawHandle;

use super::{CLBlastOverrideParameters, OVERRIDES, OverrideKey};
use crate::enums::StatusCode;
use crate::queues::lock;
use crate::status::guard;

impl OverrideKey {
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

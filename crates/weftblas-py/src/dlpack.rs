//! DLPack's capsules. `weftblas._dlpack` decides what goes into one, and what to make of one.

use std::ffi::{CStr, c_void};

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;

use crate::argument::Object;
use crate::error::Result;
use crate::layout::check_axes;

/// The names of a capsule before and after a consumer has taken it.
const LEGACY: [&CStr; 2] = [c"dltensor", c"used_dltensor"];
const VERSIONED: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

/// `DLTensor`.
#[repr(C)]
#[derive(Clone, Copy)]
struct RawTensor {
    data: usize,
    device: [i32; 2],
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

type Deleter = Option<unsafe extern "C" fn(*mut c_void)>;

/// `DLManagedTensor`.
#[repr(C)]
struct Legacy {
    tensor: RawTensor,
    context: *mut c_void,
    deleter: Deleter,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Deleter,
    flags: u64,
    tensor: RawTensor,
}

/// A tensor's data, byte offset, device, type code and bits, shape, strides if it has any, and flags.
type Description = (
    usize,
    u64,
    [i32; 2],
    (u8, u8),
    Vec<i64>,
    Option<Vec<i64>>,
    u64,
);

/// What a capsule points to: the struct that consumers read, then what keeps that valid.
#[repr(C)]
struct Exported<Managed> {
    managed: Managed,
    _held: (Vec<i64>, Vec<i64>, Py<PyAny>),
}

unsafe extern "C" fn delete<Managed>(exported: *mut c_void) {
    // SAFETY: `wrap` made it from such a box, and a deleter is called once.
    let exported = unsafe { Box::from_raw(exported.cast::<Exported<Managed>>()) };
    Python::try_attach(|_| drop(exported));
}

/// Frees a tensor that no consumer has taken.
unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    let kinds: [(_, unsafe extern "C" fn(_)); 2] = [
        (LEGACY[0], delete::<Legacy>),
        (VERSIONED[0], delete::<Versioned>),
    ];
    for (name, delete) in kinds {
        // SAFETY: it is one of our capsules, and while it has this name it owns such a tensor.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, name.as_ptr()) == 1 {
                delete(ffi::PyCapsule_GetPointer(capsule, name.as_ptr()));
            }
        }
    }
}

fn wrap<'py, Managed>(
    py: Python<'py>,
    exported: Exported<Managed>,
    name: &'static CStr,
) -> PyResult<Object<'py>> {
    let pointer = Box::into_raw(Box::new(exported)).cast();
    // SAFETY: the thread is attached, the name is static, and the result is a new reference.
    unsafe {
        Bound::from_owned_ptr_or_err(
            py,
            ffi::PyCapsule_New(pointer, name.as_ptr(), Some(destroy)),
        )
    }
}

/// A capsule of the memory that `owner` keeps alive.
#[pyfunction]
pub fn capsule<'py>(
    owner: Object<'py>,
    description: Description,
    is_versioned: bool,
) -> PyResult<Object<'py>> {
    let (data, byte_offset, device, (code, bits), shape, strides, flags) = description;
    let strides = (strides.filter(|strides| strides.len() == shape.len()))
        .ok_or_else(|| PyBufferError::new_err("each axis needs a stride"))?;
    let tensor = RawTensor {
        data,
        device,
        ndim: shape.len() as i32,
        code,
        bits,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset,
    };
    let (py, context) = (owner.py(), std::ptr::null_mut());
    let _held = (shape, strides, owner.unbind());
    if is_versioned {
        let managed = Versioned {
            version: [1, 0],
            context,
            deleter: Some(delete::<Versioned>),
            flags,
            tensor,
        };
        return wrap(py, Exported { managed, _held }, VERSIONED[0]);
    }
    let managed = Legacy {
        tensor,
        context,
        deleter: Some(delete::<Legacy>),
    };
    wrap(py, Exported { managed, _held }, LEGACY[0])
}

/// The tensor of a capsule. Its producer gets it back when this is dropped.
#[pyclass(frozen, module = "weftblas._native")]
pub struct Imported {
    address: usize,
    deleter: Deleter,
    #[pyo3(get)]
    description: Description,
}

#[pymethods]
impl Imported {
    #[new]
    fn new(capsule: &Object<'_>) -> Result<Self> {
        let (capsule, refuse) = (capsule.as_ptr(), |cause: &'static str| {
            PyBufferError::new_err(cause)
        });
        // SAFETY: this checks that the live object is a capsule.
        let has =
            |names: &[&CStr; 2]| unsafe { ffi::PyCapsule_IsValid(capsule, names[0].as_ptr()) == 1 };
        let names = ([VERSIONED, LEGACY].into_iter().find(has))
            .ok_or_else(|| refuse("`__dlpack__` gave no capsule, or one that is used already"))?;
        // SAFETY: by DLPack's contract a capsule of this name points to such a struct, which starts
        // with its version if it has one.
        let (address, tensor, deleter, flags) = unsafe {
            let address = ffi::PyCapsule_GetPointer(capsule, names[0].as_ptr());
            if names == LEGACY {
                let own = &*address.cast::<Legacy>();
                (address, own.tensor, own.deleter, 0)
            } else if *address.cast::<u32>() == 1 {
                let own = &*address.cast::<Versioned>();
                (address, own.tensor, own.deleter, own.flags)
            } else {
                return Err(refuse("the tensor is not of DLPack's version 1").into());
            }
        };
        let ndim = tensor.ndim as usize;
        check_axes(ndim)?;
        let list = |first: *const i64| {
            // SAFETY: by the same contract, each list is null or has `ndim` entries.
            (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, ndim) }.to_vec())
        };
        let shape = list(tensor.shape).unwrap_or_default();
        if tensor.lanes != 1 || shape.len() != ndim || shape.iter().any(|&extent| extent < 0) {
            return Err(refuse("the tensor has vectors for elements, or no valid shape").into());
        }
        // SAFETY: it is a capsule, and the name is static.
        unsafe { ffi::PyCapsule_SetName(capsule, names[1].as_ptr()) };
        let dtype = (tensor.code, tensor.bits);
        Ok(Self {
            address: address as usize,
            deleter,
            description: (
                tensor.data,
                tensor.byte_offset,
                tensor.device,
                dtype,
                shape,
                list(tensor.strides),
                flags,
            ),
        })
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        if let Some(deleter) = self.deleter {
            // SAFETY: the capsule was renamed, so this is the one call that the tensor gets.
            unsafe { deleter(self.address as *mut c_void) };
        }
    }
}

//! The element types, as NumPy knows them.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use weftblas::DType;

use crate::argument::Object;
use crate::error::{Failure, Result};

/// By name, because bfloat16 comes from ml_dtypes, which is optional.
const NAMES: [(DType, &str); 6] = [
    (DType::F16, "float16"),
    (DType::BF16, "bfloat16"),
    (DType::F32, "float32"),
    (DType::F64, "float64"),
    (DType::C32, "complex64"),
    (DType::C64, "complex128"),
];

/// Each one's `numpy.dtype` and scalar class, from its first use on.
static OBJECTS: [PyOnceLock<[Py<PyAny>; 2]>; 6] = [const { PyOnceLock::new() }; 6];

fn position(dtype: DType) -> Option<usize> {
    NAMES.iter().position(|(own, _)| *own == dtype)
}

pub fn numpy_name(dtype: DType) -> &'static str {
    position(dtype).map_or(dtype.name(), |index| NAMES[index].1)
}

fn make_dtype<'py>(py: Python<'py>, from: impl IntoPyObject<'py>) -> PyResult<Object<'py>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    CLASS.import(py, "numpy", "dtype")?.call1((from,))
}

pub fn numpy_dtype(py: Python<'_>, dtype: DType) -> Result<&Object<'_>> {
    let index = position(dtype).ok_or_else(|| Failure::of_type(format!("NumPy has no {dtype}")))?;
    let [object, _] = OBJECTS[index].get_or_try_init(py, || -> PyResult<_> {
        let object = make_dtype(py, NAMES[index].1)?;
        let class = object.getattr("type")?;
        Ok([object.unbind(), class.unbind()])
    })?;
    Ok(object.bind(py))
}

fn known(object: &Object<'_>) -> Option<DType> {
    let is_it = |own: &[Py<PyAny>; 2]| own.iter().any(|own| own.is(object));
    let index = OBJECTS
        .iter()
        .position(|own| own.get(object.py()).is_some_and(is_it))?;
    Some(NAMES[index].0)
}

/// The type that `object` means to `numpy.dtype`, in either byte order, if the routines take it.
pub fn dtype_of(name: &str, object: &Object<'_>) -> Result<DType> {
    if let Some(dtype) = known(object) {
        return Ok(dtype);
    }
    let py = object.py();
    let given = make_dtype(py, object)
        .map_err(|error| Failure::of_type(format!("`{name}`: {}", error.value(py))))?;
    if let Some(dtype) = known(&given.getattr(intern!(py, "type"))?) {
        return Ok(dtype);
    }
    let own: String = given.getattr("name")?.extract()?;
    let &(dtype, _) = NAMES.iter().find(|(_, name)| *name == own).ok_or_else(|| {
        let listed = NAMES.map(|(_, name)| name).join(", ");
        Failure::of_type(format!("`{name}` is {given}, but must be one of {listed}"))
    })?;
    numpy_dtype(py, dtype).map(|_| dtype)
}

/// `dtype` in the machine's byte order, if the routines take it.
#[pyfunction]
pub fn supported<'py>(name: &str, dtype: &Object<'py>) -> Result<Object<'py>> {
    numpy_dtype(dtype.py(), dtype_of(name, dtype)?).cloned()
}

/// The library's name for a type.
#[pyfunction]
pub fn short_name(dtype: &Object<'_>) -> Result<&'static str> {
    Ok(dtype_of("dtype", dtype)?.name())
}

//! The element types, as NumPy knows them.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use weftblas::DType;

use crate::argument::Object;
use crate::error::{Failure, Result};

/// Each type's `numpy.dtype` and scalar class, from its first use on. They are found by name,
/// because bfloat16 comes from ml_dtypes, which is optional.
static OBJECTS: [PyOnceLock<[Py<PyAny>; 2]>; DType::ALL.len()] =
    [const { PyOnceLock::new() }; DType::ALL.len()];

fn make_dtype<'py>(py: Python<'py>, from: impl IntoPyObject<'py>) -> PyResult<Object<'py>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    CLASS.import(py, "numpy", "dtype")?.call1((from,))
}

pub fn numpy_dtype(py: Python<'_>, dtype: DType) -> Result<&Object<'_>> {
    let [object, _] = OBJECTS[dtype as usize].get_or_try_init(py, || -> PyResult<_> {
        let object = make_dtype(py, dtype.numpy_name())?;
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
    Some(DType::ALL[index])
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
    let &dtype = DType::ALL
        .iter()
        .find(|dtype| dtype.numpy_name() == own)
        .ok_or_else(|| {
            let listed =
                Vec::from_iter(DType::ALL.iter().map(|dtype| dtype.numpy_name())).join(", ");
            Failure::of_type(format!("`{name}` is {given}, but must be one of {listed}; choose one with `dtype` or `astype`"))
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

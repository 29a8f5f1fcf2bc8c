//! The element types, as NumPy knows them.

use std::sync::LazyLock;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use weftblas::DType;
use weftblas::array::ElementType;

use crate::argument::Object;
use crate::error::{Failure, Result};

/// Each type, with its `numpy.dtype` and scalar class from its first use on. They are found by name,
/// because bfloat16 comes from ml_dtypes, which is optional.
type Known = (ElementType, PyOnceLock<[Py<PyAny>; 2]>);
static KNOWN: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let mut known = Vec::from_iter(ElementType::all().map(|element| (element, PyOnceLock::new())));
    known.sort_by_key(|(element, _)| element.scalar().is_none());
    known
});

fn make_dtype<'py>(py: Python<'py>, from: impl IntoPyObject<'py>) -> PyResult<Object<'py>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    CLASS.import(py, "numpy", "dtype")?.call1((from,))
}

pub fn numpy_dtype(py: Python<'_>, element: impl Into<ElementType>) -> Result<&Object<'_>> {
    let element = element.into();
    let (_, objects) = (KNOWN.iter().find(|(own, _)| *own == element))
        .ok_or_else(|| Failure::of_type(format!("NumPy has no {element}")))?;
    let [object, _] = objects.get_or_try_init(py, || -> PyResult<_> {
        let object = make_dtype(py, element.name())?;
        let class = object.getattr("type")?;
        Ok([object.unbind(), class.unbind()])
    })?;
    Ok(object.bind(py))
}

fn known(object: &Object<'_>) -> Option<ElementType> {
    let is_it = |own: &[Py<PyAny>; 2]| own.iter().any(|own| own.is(object));
    let found = KNOWN
        .iter()
        .find(|(_, own)| own.get(object.py()).is_some_and(is_it));
    found.map(|(element, _)| *element)
}

/// The type that `object` means to `numpy.dtype`, in either byte order, if it is `wanted`.
fn type_among(
    name: &str,
    object: &Object<'_>,
    wanted: fn(&ElementType) -> bool,
) -> Result<ElementType> {
    if let Some(element) = known(object).filter(wanted) {
        return Ok(element);
    }
    let py = object.py();
    let given = make_dtype(py, object)
        .map_err(|error| Failure::of_type(format!("`{name}`: {}", error.value(py))))?;
    if let Some(element) = known(&given.getattr(intern!(py, "type"))?).filter(wanted) {
        return Ok(element);
    }
    let own: String = given.getattr("name")?.extract()?;
    let choices = || ElementType::all().filter(wanted);
    let element = choices().find(|element| element.name() == own).ok_or_else(|| {
        let listed = Vec::from_iter(choices().map(ElementType::name)).join(", ");
        Failure::of_type(format!("`{name}` is {given}, but must be one of {listed}; choose one with `dtype` or `astype`"))
    })?;
    numpy_dtype(py, element).map(|_| element)
}

/// One of the types that the routines of linear algebra take.
pub fn dtype_of(name: &str, object: &Object<'_>) -> Result<DType> {
    type_among(name, object, |element| element.scalar().is_some()).map(ElementType::floating)
}

/// One of the types that arrays can hold.
pub fn element_of(name: &str, object: &Object<'_>) -> Result<ElementType> {
    type_among(name, object, |_| true)
}

/// `dtype` in the machine's byte order, if arrays can hold it.
#[pyfunction]
pub fn storable<'py>(name: &str, dtype: &Object<'py>) -> Result<Object<'py>> {
    numpy_dtype(dtype.py(), element_of(name, dtype)?).cloned()
}

/// The type that arrays of the two are computed in.
#[pyfunction]
pub fn promoted<'py>(a: &Object<'py>, b: &Object<'py>) -> Result<Object<'py>> {
    let common = (element_of("dtype", a)?.promote(element_of("dtype", b)?)).ok_or_else(|| {
        Failure::of_type(format!(
            "no type holds both {a} and {b}; convert one of them"
        ))
    })?;
    numpy_dtype(a.py(), common).cloned()
}

/// `dtype` in the machine's byte order, if the routines take it.
#[pyfunction]
pub fn supported<'py>(name: &str, dtype: &Object<'py>) -> Result<Object<'py>> {
    numpy_dtype(dtype.py(), dtype_of(name, dtype)?).cloned()
}

/// The type as that of a matrix, if products take or give it.
pub fn matrix_type(element: ElementType) -> Option<DType> {
    let integer = || {
        [DType::I8, DType::I32]
            .into_iter()
            .find(|&own| element == own.into())
    };
    element.scalar().or_else(integer)
}

/// As [`supported`], for `weftblas.asarray` and its like, which also take the integers that products do.
#[pyfunction]
pub fn creatable<'py>(name: &str, dtype: &Object<'py>) -> Result<Object<'py>> {
    let wanted = |own: &ElementType| matrix_type(*own).is_some();
    numpy_dtype(dtype.py(), type_among(name, dtype, wanted)?).cloned()
}

/// The library's name for a type.
#[pyfunction]
pub fn short_name(dtype: &Object<'_>) -> Result<&'static str> {
    match element_of("dtype", dtype) {
        Ok(ElementType::I8) => Ok(DType::I8.name()),
        _ => Ok(dtype_of("dtype", dtype)?.name()),
    }
}

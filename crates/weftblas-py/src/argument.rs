//! Whole numbers and flags, with errors that name the argument.

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};

use crate::error::{Failure, Result};
use crate::layout::{List, TOO_MANY, check_axes};

pub type Object<'py> = Bound<'py, PyAny>;

/// A function or class of the package's Python part.
pub fn python<'py>(py: Python<'py>, module: &str, name: &str) -> Result<Object<'py>> {
    Ok(py.import(format!("weftblas.{module}"))?.getattr(name)?)
}

pub fn present<'a, 'py>(value: &'a Object<'py>) -> Option<&'a Object<'py>> {
    (!value.is_none()).then_some(value)
}

/// An integer of any kind. One that does not fit becomes the largest, which no check lets pass.
pub fn integer(value: &Object<'_>) -> Option<isize> {
    match value.extract() {
        Ok(number) => Some(number),
        Err(error) => error
            .is_instance_of::<PyOverflowError>(value.py())
            .then_some(isize::MAX),
    }
}

pub fn int(name: &str, value: &Object<'_>) -> Result<isize> {
    integer(value)
        .ok_or_else(|| Failure::of_type(format!("`{name}` must be a whole number, not {value:?}")))
}

pub fn count(name: &str, value: &Object<'_>) -> Result<usize> {
    usize::try_from(int(name, value)?)
        .ok()
        .filter(|&count| count < TOO_MANY)
        .ok_or_else(|| {
            Failure::of_value(format!(
                "`{name}` must be a whole number from 0 to 2**59, not {value}"
            ))
        })
}

pub fn optional_count(name: &str, value: &Object<'_>) -> Result<Option<usize>> {
    present(value).map(|value| count(name, value)).transpose()
}

/// One whole number, or a sequence of them.
pub fn ints(name: &str, value: &Object<'_>) -> Result<List<isize>> {
    let is_one = value.is_instance_of::<PyInt>();
    let Some(items) = (!is_one).then(|| value.try_iter().ok()).flatten() else {
        return Ok(List::from_slice(&[int(name, value)?]));
    };
    let mut numbers = List::new();
    for item in items {
        numbers.push(integer(&item?).ok_or_else(|| {
            Failure::of_type(format!("`{name}` must be whole numbers, not {value:?}"))
        })?);
        check_axes(numbers.len())?;
    }
    Ok(numbers)
}

/// The same for `*arguments`, which may also be one sequence.
pub fn variadic_ints(name: &str, arguments: &Bound<'_, PyTuple>) -> Result<List<isize>> {
    match arguments.len() {
        1 => ints(name, &arguments.get_item(0)?),
        _ => ints(name, arguments),
    }
}

fn choice(name: &str, value: &Object<'_>, choices: u8, listed: &str) -> Result<u8> {
    if value.is_none() {
        return Ok(0);
    }
    let equal = || (0..choices).find(|&choice| value.eq(choice).unwrap_or(false));
    (value.extract().ok().or_else(equal))
        .filter(|&choice| choice < choices)
        .ok_or_else(|| Failure::of_value(format!("`{name}` must be {listed}, not {value:?}")))
}

pub fn flag(name: &str, value: &Object<'_>) -> Result<bool> {
    Ok(choice(name, value, 2, "0 or 1")? == 1)
}

pub fn transposition(name: &str, value: &Object<'_>) -> Result<u8> {
    choice(name, value, 3, "0, 1 (transposed) or 2 (also conjugated)")
}

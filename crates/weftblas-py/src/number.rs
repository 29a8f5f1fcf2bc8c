//! From Python's numbers to factors of the library's types.

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};
use weftblas::{Complex64, Scalar};

use crate::argument::{Object, python};
use crate::error::{Failure, Result};

/// A real or complex argument. Anything else is refused where its name is known.
#[derive(Clone, Copy)]
pub enum Number {
    Value(Complex64),
    /// `None`, which as in SciPy stands for the default.
    Absent,
    PastFloat64,
    Other,
}

impl Number {
    pub const ZERO: Self = Self::Value(Complex64::ZERO);
    pub const ONE: Self = Self::Value(Complex64::ONE);

    pub fn or(self, default: Self) -> Self {
        if matches!(self, Self::Absent) {
            default
        } else {
            self
        }
    }

    /// The factor of an output that is absent does not count.
    pub fn or_zero(self, is_present: bool) -> Self {
        if is_present {
            self.or(Self::ZERO)
        } else {
            Self::ZERO
        }
    }

    /// Any number but a plain `float` or `int`, or as in SciPy a list or array of one.
    fn of_other(object: &Object<'_>) -> PyResult<Self> {
        if object.is_none() {
            return Ok(Self::Absent);
        }
        let (py, only) = (object.py(), || python(object.py(), "_call", "only_element"));
        Ok(match object.extract::<Complex64>() {
            // Decimals and long doubles overflow in silence.
            Ok(value) if value.is_infinite() && !value.is_nan() && object.ne(value)? => {
                Self::PastFloat64
            }
            Ok(value) => Self::Value(value),
            Err(error) if error.is_instance_of::<PyOverflowError>(py) => Self::PastFloat64,
            Err(_) => match only()?.call1((object,))? {
                element if element.is_none() => Self::Other,
                element => Self::of_other(&element)?,
            },
        })
    }
}

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        // Looking for `__complex__` in vain would take half a microsecond.
        if object.is_exact_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>() {
            let value = object.extract::<f64>();
            return Ok(value.map_or(Self::PastFloat64, |value| Self::Value(value.into())));
        }
        Self::of_other(&object)
    }
}

/// The argument `name` as an `F`, unless that would lose its imaginary part or overflow.
pub fn rounded<F: Scalar>(name: &str, number: Number) -> Result<F> {
    let too_large = || {
        Failure::of_value(format!(
            "`{name}` is too large for {}, which ends at {:.1e}; scale the problem, or use a wider type",
            F::DTYPE.numpy_name(),
            F::DTYPE.format().greatest
        ))
    };
    let value = match number {
        Number::Value(value) => value,
        Number::PastFloat64 => return Err(too_large()),
        Number::Absent | Number::Other => {
            return Err(Failure::of_type(format!("`{name}` must be a number")));
        }
    };
    if value.im != 0.0 && !F::DTYPE.is_complex() {
        return Err(Failure::of_type(format!(
            "`{name}` is {value}, but must be real here"
        )));
    }
    let nearest = F::from_c64(value);
    if value.is_finite() && !nearest.to_c64().is_finite() {
        return Err(too_large());
    }
    Ok(nearest)
}

/// The same for a factor, which must not become zero either: its operand would not even be read.
pub fn factor<F: Scalar>(name: &str, number: Number) -> Result<F> {
    let nearest = rounded::<F>(name, number)?;
    if nearest.to_c64() == Complex64::ZERO && !matches!(number, Number::Value(Complex64::ZERO)) {
        return Err(Failure::of_value(format!(
            "`{name}` is too small for {}, and would become 0; pass 0, or use a wider type",
            F::DTYPE.numpy_name()
        )));
    }
    Ok(nearest)
}

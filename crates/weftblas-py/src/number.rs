//! From Python's numbers to factors of the library's types.

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};
use weftblas::{Complex64, Scalar};

use crate::error::{Failure, Result};

/// A real or complex argument. Anything else is refused where its name is known.
#[derive(Clone, Copy)]
pub struct Number(Option<Complex64>);

impl Number {
    pub const ZERO: Self = Self(Some(Complex64::ZERO));
    pub const ONE: Self = Self(Some(Complex64::ONE));

    /// The factor of an output that is absent does not count.
    pub fn or_zero(self, is_present: bool) -> Self {
        if is_present { self } else { Self::ZERO }
    }
}

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        // Looking for `__complex__` in vain would take half a microsecond.
        if object.is_exact_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>() {
            return Ok(Self(Some(object.extract::<f64>()?.into())));
        }
        Ok(Self(object.extract().ok()))
    }
}

/// The argument `name` as a factor, unless that would lose its imaginary part or overflow.
pub fn factor<F: Scalar>(name: &str, Number(value): Number) -> Result<F> {
    let value = value.ok_or_else(|| Failure::of_type(format!("`{name}` must be a number")))?;
    if value.im != 0.0 && !F::DTYPE.is_complex() {
        return Err(Failure::of_type(format!(
            "`{name}` is {value}, but must be real here"
        )));
    }
    let rounded = F::from_c64(value);
    if value.is_finite() && !rounded.to_c64().is_finite() {
        return Err(Failure::of_value(format!(
            "`{name}` is too large for {}",
            F::DTYPE
        )));
    }
    Ok(rounded)
}

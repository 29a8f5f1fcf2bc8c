//! From element types and numbers known at run time to the library's generic ones.

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};
use weftblas::{Complex64, Scalar};

use crate::error::{Failure, Result};

/// Evaluates `$body`, a `Result`, with `$T` as the element type `$dtype`.
macro_rules! typed {
    ($dtype:expr, |$T:ident| $body:expr) => {
        $crate::element::typed!($dtype, $T, $body, F16 weftblas::f16, BF16 weftblas::bf16,
            F32 f32, F64 f64, C32 weftblas::Complex32, C64 weftblas::Complex64)
    };
    ($dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype {
            $(weftblas::DType::$variant => {
                type $T = $type;
                $body
            })*
            other => Err($crate::element::unknown(other.name())),
        }
    };
}
pub(crate) use typed;

pub fn unknown(name: &str) -> Failure {
    Failure::of_type(format!("{name} is not an element type"))
}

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

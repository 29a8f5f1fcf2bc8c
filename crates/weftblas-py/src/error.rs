//! The library's errors as Python's.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::{PyErr, create_exception, import_exception};
use weftblas::ErrorKind;

create_exception!(
    weftblas,
    Error,
    PyRuntimeError,
    "The device, its driver or the tuner failed."
);
create_exception!(
    weftblas,
    NoDeviceError,
    Error,
    "There is no such OpenCL device."
);
create_exception!(
    weftblas,
    OutOfMemoryError,
    Error,
    "The device's memory ran out."
);
import_exception!(numpy.linalg, LinAlgError);

pub type Result<T> = std::result::Result<T, Failure>;

/// An exception that can be made without the GIL, and from the library's errors with `?`.
///
/// Boxed, because every step of a call returns a `Result`.
pub struct Failure(Box<PyErr>);

impl Failure {
    #[cold]
    pub fn of_type(message: impl ToString) -> Self {
        PyTypeError::new_err(message.to_string()).into()
    }

    #[cold]
    pub fn of_value(message: impl ToString) -> Self {
        PyValueError::new_err(message.to_string()).into()
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        *failure.0
    }
}

impl From<PyErr> for Failure {
    #[cold]
    fn from(error: PyErr) -> Self {
        Self(Box::new(error))
    }
}

impl From<weftblas::Error> for Failure {
    #[cold]
    fn from(error: weftblas::Error) -> Self {
        renaming(&[])(error)
    }
}

/// Converts an error. Each pair is the library's name for an argument, and Python's.
pub fn renaming(names: &'static [(&str, &str)]) -> impl Fn(weftblas::Error) -> Failure {
    move |error| {
        let raise = match error.kind() {
            ErrorKind::Shape
            | ErrorKind::OutOfBounds
            | ErrorKind::Overflow
            | ErrorKind::Overlap
            | ErrorKind::ForeignContext
            | ErrorKind::InvalidArgument => PyValueError::new_err,
            ErrorKind::NoLoader | ErrorKind::NoDevice => NoDeviceError::new_err,
            ErrorKind::OutOfMemory => OutOfMemoryError::new_err,
            ErrorKind::Singular | ErrorKind::NotPositiveDefinite | ErrorKind::NoConvergence => {
                LinAlgError::new_err
            }
            _ => Error::new_err,
        };
        let rename = |message: String, (theirs, ours): &(&str, &str)| {
            message.replace(&format!("`{theirs}`"), &format!("`{ours}`"))
        };
        let advice = match error.kind() {
            ErrorKind::Overlap => "; give the output memory of its own, for example with `.copy()`",
            _ => "",
        };
        Failure::from(raise(names.iter().fold(error.to_string(), rename) + advice))
    }
}

impl From<weftblas_cl::Error> for Failure {
    fn from(error: weftblas_cl::Error) -> Self {
        weftblas::Error::from(error).into()
    }
}

/// A panic has already become an exception, and must not spoil later calls.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

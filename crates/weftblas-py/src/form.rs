//! Structured matrices, as BLAS's flags describe them.

use pyo3::pybacked::PyBackedStr;
use weftblas::{Read, Scalar, Symmetric, Triangle, Triangular};

use crate::argument::{Object, count, flag};
use crate::array::Array;
use crate::call::{Call, Operand};
use crate::error::{Failure, Result, renaming};
use crate::layout::shown;

/// Applies BLAS's `trans` (0, 1 or 2) to any of the library's input views.
macro_rules! with_trans {
    ($view:expr, $trans:expr) => {
        match ($view, $trans) {
            (view, 0) => view,
            (view, 1) => view.transpose(),
            (view, _) => view.adjoint(),
        }
    };
}
pub(crate) use with_trans;

/// `lower`, then "dense" and nothing, "band" and `k`, or "packed" and `n`.
pub type Stored<'py> = (Object<'py>, PyBackedStr, Object<'py>);

#[derive(Clone, Copy)]
enum Scheme {
    Dense,
    Band { width: usize },
    Packed { order: usize },
}

/// Where an array holds one half of a square matrix.
#[derive(Clone, Copy)]
pub struct StoredTriangle {
    triangle: Triangle,
    scheme: Scheme,
}

impl StoredTriangle {
    pub fn dense(is_lower: bool) -> Self {
        Self {
            triangle: if is_lower {
                Triangle::Lower
            } else {
                Triangle::Upper
            },
            scheme: Scheme::Dense,
        }
    }

    pub fn new((lower, scheme, size): &Stored<'_>) -> Result<Self> {
        let scheme = match &**scheme {
            "band" => Scheme::Band {
                width: count("k", size)?,
            },
            "packed" => Scheme::Packed {
                order: count("n", size)?,
            },
            _ => Scheme::Dense,
        };
        Ok(Self {
            scheme,
            ..Self::dense(flag("lower", lower)?)
        })
    }

    /// SciPy's name for the array.
    pub fn argument(self) -> &'static str {
        match self.scheme {
            Scheme::Packed { .. } => "ap",
            _ => "a",
        }
    }

    /// Converts an error of a routine on it, which the library always calls `a`.
    pub fn named(self, error: weftblas::Error) -> Failure {
        match self.scheme {
            Scheme::Packed { .. } => renaming(&[("a", "ap")])(error),
            _ => error.into(),
        }
    }

    /// The call's array, and the order of the matrix.
    pub fn input<'a>(self, call: &Call<'a, '_>) -> Result<(Operand<'a>, usize)> {
        if let Scheme::Packed { order } = self.scheme {
            return Ok((call.input("ap", 1)?, order));
        }
        let a = call.input("a", 2)?;
        let order = a.shape()[1];
        if matches!(self.scheme, Scheme::Dense) && a.shape()[0] != order {
            return Err(Failure::of_value(format!(
                "`a` has the shape {}, but must be square",
                shown(a.shape())
            )));
        }
        Ok((a, order))
    }

    /// A dense or packed triangle, which are those that can be written.
    pub fn of<T: Scalar, Access>(self, array: &Array) -> Result<Triangular<'_, T, Access>> {
        Ok(match self.scheme {
            Scheme::Packed { order } => Triangular::packed(array.vector()?, self.triangle, order)
                .map_err(renaming(&[("storage", "ap")]))?,
            _ => array.matrix()?.triangular(self.triangle)?,
        })
    }

    pub fn of_input<T: Scalar>(
        self,
        array: &Array,
        unit_diagonal: bool,
    ) -> Result<Triangular<'_, T, Read>> {
        let half = match self.scheme {
            Scheme::Band { width } => Triangular::banded(array.matrix()?, self.triangle, width)
                .map_err(renaming(&[("storage", "a")]))?,
            _ => self.of(array)?,
        };
        Ok(if unit_diagonal {
            half.unit_diagonal()
        } else {
            half
        })
    }
}

pub fn mirrored<T: Scalar, Access>(
    half: Triangular<'_, T, Access>,
    hermitian: bool,
) -> Symmetric<'_, T, Access> {
    if hermitian {
        half.hermitian()
    } else {
        half.symmetric()
    }
}

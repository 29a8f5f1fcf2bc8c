//! How SciPy's BLAS reads an array that has more or fewer axes than the argument.

use std::borrow::Cow;

use pyo3::prelude::*;

use crate::array::Array;
use crate::call::Operand;
use crate::copy::reshaped;
use crate::device::Engine;
use crate::error::{Failure, Result};
use crate::layout::{List, shown};

/// `shape` with `ndim` axes. Missing ones are added at the end. If there are too many, those of one
/// element go, and the last takes in the rest.
pub fn conformed(name: &str, shape: &[usize], ndim: usize) -> Result<List<usize>> {
    let stays = |&extent: &usize| extent != 1 || shape.len() <= ndim;
    let mut own: List<usize> = shape.iter().copied().filter(stays).collect();
    if own.len() > ndim {
        let last = ndim.checked_sub(1).ok_or_else(|| {
            let shape = shown(shape);
            Failure::of_value(format!(
                "`{name}` has the shape {shape}, but must be one number"
            ))
        })?;
        own[last] = own[last..].iter().product();
    }
    own.resize(ndim, 1);
    Ok(own)
}

/// The same elements, in Fortran's order, in another shape of the same size: a view if possible.
#[cold]
pub fn reshaped_by_columns(
    on: &Bound<'_, Engine>,
    array: &Array,
    shape: &[usize],
) -> Result<Array> {
    let reversed: List<usize> = shape.iter().rev().copied().collect();
    let turned = reshaped(on, &array.transposed_if(true), &reversed)?;
    Ok(turned.transposed_if(true).into_owned())
}

/// The argument `name` in its [`conformed`] shape.
#[inline]
pub fn with_rank<'a>(
    on: &Bound<'_, Engine>,
    name: &str,
    array: Operand<'a>,
    ndim: usize,
) -> Result<Operand<'a>> {
    if array.shape().len() == ndim {
        return Ok(array);
    }
    reshaped_by_columns(on, &array, &conformed(name, array.shape(), ndim)?).map(Cow::Owned)
}

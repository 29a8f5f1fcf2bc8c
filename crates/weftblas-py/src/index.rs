//! NumPy's basic indexing.

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PySlice, PyTuple};

use crate::argument::{Object, integer};
use crate::error::{Failure, Result};
use crate::layout::{Layout, List, check_axes, shown};

pub fn indexed(layout: &Layout, key: &Object<'_>) -> Result<Layout> {
    let items: List<_> = match key.cast::<PyTuple>() {
        Ok(items) => items.iter().collect(),
        Err(_) => List::from_elem(key.clone(), 1),
    };
    let refuse = |problem: String| {
        let shape = shown(&layout.shape);
        Failure::from(PyIndexError::new_err(format!(
            "{problem} the shape {shape}"
        )))
    };
    let ellipsis = PyEllipsis::get(key.py());
    let ellipses = items.iter().filter(|item| item.is(ellipsis)).count();
    let named = items.iter().filter(|item| !item.is_none()).count() - ellipses;
    let ndim = layout.shape.len();
    if named > ndim || ellipses > 1 {
        return Err(refuse("too many indices for".into()));
    }
    let (mut result, mut axis) = (Layout::new(layout.offset, []), 0);
    for item in &items {
        if item.is_none() {
            result.push((1, 0));
            continue;
        }
        if item.is(ellipsis) {
            (axis..axis + ndim - named).for_each(|axis| result.push(layout.axis(axis)));
            axis += ndim - named;
            continue;
        }
        let (extent, stride) = layout.axis(axis);
        if let Ok(slice) = item.cast::<PySlice>() {
            let kept = slice.indices(extent as isize)?;
            let length = kept.slicelength;
            result.advance(if length > 0 { kept.start as usize } else { 0 }, stride);
            result.push((length, stride * if length > 1 { kept.step } else { 1 }));
        } else if let Some(index) = integer(item).filter(|_| !item.is_instance_of::<PyBool>()) {
            if !(-(extent as isize)..extent as isize).contains(&index) {
                return Err(refuse(format!(
                    "index {item} is out of bounds for axis {axis} of"
                )));
            }
            result.advance(index.rem_euclid(extent as isize) as usize, stride);
        } else {
            return Err(Failure::of_type(format!(
                "an index must be an integer, slice, ... or None, not {}",
                item.get_type().name()?
            )));
        }
        axis += 1;
    }
    (axis..ndim).for_each(|axis| result.push(layout.axis(axis)));
    check_axes(result.shape.len()).map(|()| result)
}

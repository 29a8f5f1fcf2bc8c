//! Copies on the device, with any number of axes.

use std::borrow::Cow;
use std::cmp::Reverse;

use pyo3::prelude::*;
use weftblas::array::Operation;
use weftblas::{Complex64, Stream, with_scalar};

use crate::argument::Object;
use crate::array::Array;
use crate::call::Call;
use crate::device::Engine;
use crate::dtype::numpy_dtype;
use crate::elementwise::{Value, apply_into};
use crate::error::{Failure, Result};
use crate::layout::{Layout, common_shape, merged, shown, walk};
use crate::number::{Number, factor};

/// Sets `target` to `alpha` times `source`, which broadcasts to it. For integers, `alpha` is 0 or 1.
fn scale_into(
    on: &Bound<'_, Engine>,
    target: &Array,
    alpha: Number,
    source: &Array,
    conjugate: bool,
) -> Result<()> {
    if source.element().scalar().is_none() {
        let value = match alpha {
            Number::Value(Complex64::ZERO) => Value::Constant(0u8.into()),
            _ => Value::Array(source.readable()),
        };
        return apply_into(on, Operation::Copy, &[value], target);
    }
    let source = &*source.readable();
    let (from, to) = (&source.layout, &target.layout);
    if to.size() == 0 {
        return Ok(());
    }
    let launch = |stream: &mut Stream, a: &Array, b: &Array| -> Result<()> {
        with_scalar!(a.dtype(), T => {
            Ok(stream.omatcopy::<T>(factor("alpha", alpha)?, a.input(conjugate)?, b.matrix()?)?)
        })
    };
    if to.shape.len() < 2 && from.shape == to.shape {
        return on.get().run(on.py(), &[source], &[target], |stream| {
            launch(stream, source, target)
        });
    }
    let repeated = from.repeated(to.shape.len());
    let mut axes = merged(&to.shape, [&repeated, &to.strides]);
    // A kernel takes the three longest axes.
    axes.sort_by_key(|axis| axis.0);
    let walked = axes.len().saturating_sub(3);
    let (outer, inner) = axes.split_at_mut(walked);
    inner.sort_by_key(|axis| Reverse(axis.1[1].abs()));
    on.get().run(on.py(), &[source], &[target], |stream| {
        walk(outer, [from.offset, to.offset], &mut |offsets| {
            let [a, b] = [(0, source), (1, target)].map(|(side, array)| {
                let axes = inner.iter().map(|axis| (axis.0, axis.1[side]));
                array.view(Layout::new(offsets[side], axes))
            });
            launch(stream, &a, &b)
        })
    })
}

pub fn assign(on: &Bound<'_, Engine>, target: &Array, source: &Array) -> Result<()> {
    scale_into(on, target, Number::ONE, source, false)
}

pub fn cleared(on: &Bound<'_, Engine>, array: Array) -> Result<Array> {
    scale_into(on, &array, Number::ZERO, &array, false).map(|()| array)
}

pub fn copied(
    on: &Bound<'_, Engine>,
    source: &Array,
    fortran: bool,
    conjugate: bool,
) -> Result<Array> {
    let copy = Array::new(on, source.shape(), source.element(), fortran)?;
    scale_into(on, &copy, Number::ONE, source, conjugate).map(|()| copy)
}

/// A view in a shape of the same size, or else a copy.
pub fn reshaped(on: &Bound<'_, Engine>, array: &Array, shape: &[usize]) -> Result<Array> {
    Ok(match array.layout.reshaped(shape) {
        Some(layout) => array.view(layout),
        None => copied(on, array, false, false)?.view(Layout::dense(shape, false)?),
    })
}

/// `target[...] = value`.
pub fn fill(target: &Array, value: &Object<'_>) -> Result<()> {
    let (py, given) = (value.py(), [("value", value)]);
    let on = target.storage.device.bind(py);
    let place = (
        numpy_dtype(py, target.element())?.clone(),
        on.as_any().clone(),
    );
    let mut source = Call::on_numbers(&given, &place)?.input_as("value", target.dtype())?;
    let ndim = source.shape().len();
    // As in NumPy, axes of one element may stand in front.
    let extra = ndim.saturating_sub(target.shape().len());
    let (front, own) = source.shape().split_at(extra);
    if front.iter().any(|&extent| extent != 1)
        || common_shape(own, target.shape()).as_deref() != Some(target.shape())
    {
        return Err(Failure::of_value(format!(
            "`value` has the shape {}, which does not broadcast to the target's {}",
            shown(source.shape()),
            shown(target.shape())
        )));
    }
    if extra > 0 {
        source = Cow::Owned(source.view(source.layout.permuted(extra..ndim)));
    }
    if source.shares_memory(target) {
        source = Cow::Owned(copied(on, &source, false, false)?);
    }
    assign(on, target, &source)
}

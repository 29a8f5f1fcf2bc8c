//! Routines along the axes of a device array: reductions, scans, sorts, gathers and norms.

use pyo3::prelude::*;
use pyo3::types::PyType;
use weftblas::Stream;
use weftblas::array::{ElementType, Fold, Tensor};

use crate::argument::{Object, int, ints, present, python};
use crate::array::Array;
use crate::dtype::element_of;
use crate::elementwise::{default_float, type_error};
use crate::error::{Failure, Result, renaming};
use crate::layout::List;

/// An axis that may count from the end. A wrong one raises NumPy's `AxisError`.
fn from_start(py: Python<'_>, axis: isize, of: &Array) -> Result<usize> {
    let ndim = of.shape().len() as isize;
    if (-ndim..ndim).contains(&axis) {
        return Ok(axis.rem_euclid(ndim) as usize);
    }
    Err(PyErr::from_value(python(py, "_operands", "AxisError")?.call1((axis, ndim))?).into())
}

fn named(name: &str) -> Result<Fold> {
    let found = Fold::ALL.iter().copied().find(|fold| fold.name() == name);
    found.ok_or_else(|| Failure::of_value(format!("there is no reduction {name:?}")))
}

/// Runs a routine that reads `x` and perhaps `others`, and writes `out`.
fn run<const N: usize>(
    py: Python<'_>,
    x: &Array,
    others: [Option<&Array>; N],
    out: &Array,
    routine: impl FnOnce(
        &mut Stream,
        &Tensor<'_>,
        [Option<&Tensor<'_>>; N],
        &Tensor<'_>,
    ) -> weftblas::Result<()>
    + Send,
) -> Result<()> {
    let x = &*x.readable();
    let reads: List<&Array> = others.into_iter().flatten().chain([x]).collect();
    x.storage.device.get().run(py, &reads, &[out], |stream| {
        let mut tensors = [const { None }; N];
        for (tensor, array) in tensors.iter_mut().zip(others) {
            *tensor = array.map(Array::tensor).transpose()?;
        }
        routine(
            stream,
            &x.tensor()?,
            tensors.each_ref().map(Option::as_ref),
            &out.tensor()?,
        )
        .map_err(renaming(&[("epsilon", "eps")]))
    })
}

/// The reduction `name` as an instance of `class`, of the type `dtype` if that is not `None`.
#[pyfunction]
pub fn fold<'py>(
    class: &Bound<'py, PyType>,
    name: &str,
    x: &Array,
    axis: &Object<'py>,
    keepdims: bool,
    dtype: &Object<'py>,
    correction: f64,
) -> Result<Object<'py>> {
    let (py, fold) = (class.py(), named(name)?);
    let on = x.storage.device.bind(py);
    let axes: List<usize> = match present(axis) {
        None => (0..x.shape().len()).collect(),
        Some(axis) => (ints("axis", axis)?.into_iter())
            .map(|axis| from_start(py, axis, x))
            .collect::<Result<_>>()?,
    };
    let element = match (
        present(dtype),
        fold.result_type(x.element()).map_err(type_error)?,
    ) {
        (Some(dtype), _) => element_of("dtype", dtype)?,
        (None, ElementType::Scalar(_)) if x.element().scalar().is_none() => {
            default_float(on).into()
        }
        (None, usual) => usual,
    };
    let mut shape = List::from_slice(x.shape());
    axes.iter().for_each(|&axis| shape[axis] = 1);
    let mut out = Array::new(on, &shape, element, false)?;
    run(py, x, [], &out, |stream, x, [], out| {
        stream.fold_corrected(fold, x, &axes, correction, out)
    })?;
    if !keepdims {
        out.layout = out
            .layout
            .permuted((0..shape.len()).filter(|axis| !axes.contains(axis)));
    }
    out.into_instance(class)
}

#[pyfunction]
pub fn scan(py: Python<'_>, name: &str, x: &Array, axis: usize, out: &Array) -> Result<()> {
    let fold = named(name)?;
    run(py, x, [], out, |stream, x, [], out| {
        stream.scan(fold, x, axis, out)
    })
}

#[pyfunction]
pub fn sort(
    py: Python<'_>,
    x: &Array,
    axis: usize,
    descending: bool,
    gives_positions: bool,
    out: &Array,
) -> Result<()> {
    run(py, x, [], out, |stream, x, [], out| match gives_positions {
        true => stream.argsort(x, axis, descending, out),
        false => stream.sort(x, axis, descending, out),
    })
}

#[pyfunction]
pub fn gather(
    py: Python<'_>,
    x: &Array,
    axis: usize,
    indices: &Array,
    scatters: bool,
    out: &Array,
) -> Result<()> {
    run(
        py,
        x,
        [Some(indices)],
        out,
        |stream, x, [indices], out| match indices {
            Some(indices) if scatters => stream.scatter(x, axis, indices, out),
            Some(indices) => stream.gather(x, axis, indices, out),
            None => Ok(()),
        },
    )
}

#[pyfunction]
pub fn nonzero(py: Python<'_>, mask: &Array, out: &Array) -> Result<()> {
    run(py, mask, [], out, |stream, mask, [], out| {
        stream.nonzero(mask, out)
    })
}

/// An argument of a norm, which is uploaded to `beside`'s device if it is not on one.
fn real_array<'py>(
    name: &str,
    value: &Object<'py>,
    beside: Option<&Bound<'py, Array>>,
) -> Result<Bound<'py, Array>> {
    let array = match value.cast::<Array>() {
        Ok(array) => array.clone(),
        Err(_) => (python(value.py(), "_operands", "floats_on_device")?
            .call1((name, value, beside))?)
        .cast_into()
        .map_err(PyErr::from)?,
    };
    match array.get().element() {
        ElementType::Scalar(dtype) if !dtype.is_complex() => Ok(array),
        other => Err(Failure::of_type(format!(
            "`{name}` is {other}, but must be real floating-point"
        ))),
    }
}

/// Room for a result that is like `x`.
fn result_like(x: &Bound<'_, Array>) -> Result<Array> {
    let array = x.get();
    Array::new(
        array.storage.device.bind(x.py()),
        array.shape(),
        array.element(),
        false,
    )
}

/// `out` as the class of the first device array among `given`, or else as a NumPy array.
fn returned<'py>(py: Python<'py>, out: Array, given: &[&Object<'py>]) -> Result<Object<'py>> {
    match given.iter().find(|own| Array::of(own).is_some()) {
        Some(model) => out.into_instance(&model.get_type()),
        None => Ok(python(py, "_operands", "returned_like")?.call1((out, given[0]))?),
    }
}

#[pyfunction]
pub fn softmax<'py>(given: &Object<'py>, axis: &Object<'py>) -> Result<Object<'py>> {
    let (py, x) = (given.py(), real_array("x", given, None)?);
    let (axis, out) = (
        from_start(py, int("axis", axis)?, x.get())?,
        result_like(&x)?,
    );
    run(py, x.get(), [], &out, |stream, x, [], out| {
        stream.softmax(x, axis, out)
    })?;
    returned(py, out, &[given])
}

/// Layer norm, or unless `is_centred` RMS norm.
#[pyfunction]
pub fn norm<'py>(
    is_centred: bool,
    given: &Object<'py>,
    weight: &Object<'py>,
    bias: &Object<'py>,
    eps: f64,
) -> Result<Object<'py>> {
    let (py, arguments) = (given.py(), [given, weight, bias]);
    let x = real_array("x", given, arguments.iter().find_map(|own| own.cast().ok()))?;
    from_start(py, -1, x.get())?;
    let optional = |name, value| {
        present(value)
            .map(|value| real_array(name, value, Some(&x)))
            .transpose()
    };
    let (factors, out) = (
        [optional("weight", weight)?, optional("bias", bias)?],
        result_like(&x)?,
    );
    let factors = factors.each_ref().map(|own| own.as_ref().map(Bound::get));
    run(
        py,
        x.get(),
        factors,
        &out,
        |stream, x, [weight, bias], out| match is_centred {
            true => stream.layer_norm(x, weight, bias, eps, out),
            false => stream.rms_norm(x, weight, eps, out),
        },
    )?;
    returned(py, out, &arguments)
}

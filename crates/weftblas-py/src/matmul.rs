//! NumPy's `matmul`: its rules for vectors, batches and `out`.

use std::borrow::Cow;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use weftblas::DType;
use weftblas::array::ElementType;

use crate::argument::{Object, present, python};
use crate::array::Array;
use crate::call::{Call, Place};
use crate::copy::assign;
use crate::device::Engine;
use crate::dtype::{dtype_of, element_of, numpy_dtype};
use crate::error::{Failure, Result};
use crate::layout::{Layout, List, common_shape, merged, shown, walk};
use crate::product::{Settings, multiply};

#[pyfunction]
pub fn matmul<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    out: &Object<'py>,
    bias: &Object<'py>,
    activation: &Object<'py>,
    arithmetic: (Object<'py>, Object<'py>),
    place: Place<'py>,
) -> Result<Object<'py>> {
    let (py, (allow_tf32, emulate_f64)) = (a.py(), arithmetic);
    let settings = Settings {
        allow_tf32: allow_tf32.is_truthy()?,
        emulate_f64: emulate_f64.is_truthy()?,
        ..Settings::activated(activation)?
    };
    let given = [("a", a), ("b", b), ("bias", bias), ("out", out)];
    let call = Call::new(&given, &typed_as_out(place, out)?)
        .map_err(|failure| with_advice(failure, [a, b]))?;
    let (shape, columns) = product_shape(&call.shape("a", None)?, &call.shape("b", None)?)?;
    call.check_shape("bias", &[columns])?;
    call.check_shape("out", &shape)?;
    let inputs = input_dtype(&call)?;
    if let Some(converted) = call.on_host()? {
        let arguments = (converted, numpy_dtype(py, inputs)?, &shape[..], settings);
        return Ok(python(py, "_host", "matmul")?.call1(arguments)?);
    }

    let (a, b) = (call.input_as("a", inputs)?, call.input_as("b", inputs)?);
    let bias = call.optional_input("bias", 1)?;
    let out = call.has("out").then(|| call.operand("out")).transpose()?;
    let target = out.as_ref().and_then(Array::of);
    let is_apart = |c: &&Array| {
        ![&a, &b]
            .into_iter()
            .chain(&bias)
            .any(|own| own.shares_memory(c))
    };
    let c = match target.filter(is_apart) {
        Some(target) => Cow::Borrowed(target),
        None => Cow::Owned(Array::new(&call.device, &shape, call.dtype, false)?),
    };
    batched(&call.device, &a, &b, &c, bias.as_deref(), &settings)?;
    if let Some(target) = target.filter(|target| !target.shares_memory(&c)) {
        assign(&call.device, target, &c)?;
        return call.result(Cow::Borrowed(target), "out", true);
    }
    call.result(c, "out", true)
}

/// Says how integers are multiplied, if both operands are such.
#[cold]
fn with_advice(failure: Failure, operands: [&Object<'_>; 2]) -> Failure {
    let (py, error) = (operands[0].py(), PyErr::from(failure));
    let is_integer = |own: &&Object<'_>| {
        let dtype = own.getattr("dtype").ok();
        dtype.is_some_and(|dtype| element_of("dtype", &dtype).is_ok_and(ElementType::is_integer))
    };
    match error.is_instance_of::<PyTypeError>(py) && operands.iter().all(is_integer) {
        true => Failure::of_type(format!(
            "{}. Of integers, only two int8 operands have exact sums: `matmul(a, b, dtype=np.int32)`",
            error.value(py)
        )),
        false => error.into(),
    }
}

/// The shape of `a @ b`.
#[pyfunction]
pub fn shape_of_product(a: Vec<usize>, b: Vec<usize>) -> Result<Vec<usize>> {
    Ok(product_shape(&a, &b)?.0.to_vec())
}

/// `a @ b`.
pub fn operator<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let none = &a.py().None().into_bound(a.py());
    matmul(
        a,
        b,
        out.unwrap_or(none),
        none,
        none,
        (none.clone(), none.clone()),
        (none.clone(), none.clone()),
    )
}

/// `place`, with the type of `out` if there is one.
pub fn typed_as_out<'py>(mut place: Place<'py>, out: &Object<'py>) -> Result<Place<'py>> {
    if let Some(own) = present(out).map(dtype_of_out).transpose()? {
        let wanted = present(&place.0).map_or(Ok(own), |dtype| dtype_of("dtype", dtype))?;
        if own != wanted {
            let [own, wanted] = [own, wanted].map(DType::numpy_name);
            return Err(Failure::of_type(format!(
                "`out` is {own}, but `dtype` is {wanted}; leave `dtype` out, or make them agree"
            )));
        }
        place.0 = numpy_dtype(out.py(), own)?.clone();
    }
    Ok(place)
}

fn dtype_of_out(out: &Object<'_>) -> Result<DType> {
    match Array::of(out) {
        Some(array) => Ok(array.dtype()),
        None => dtype_of(
            "out",
            &python(out.py(), "_call", "dtype_of_out")?.call1((out,))?,
        ),
    }
}

/// The call's type, unless `a` and `b` can stay 16-bit for a float32 result.
fn input_dtype(call: &Call<'_, '_>) -> Result<DType> {
    let of = |name| -> Result<_> {
        let operand = call.operand(name)?;
        Ok(match Array::of(&operand) {
            Some(array) => Some(array.dtype()),
            None => dtype_of(name, &operand.getattr(intern!(call.py(), "dtype"))?).ok(),
        })
    };
    Ok(match of("a")? {
        Some(half) if half.accumulator() == call.dtype && of("b")? == Some(half) => half,
        _ => call.dtype,
    })
}

/// The shape of the result, and the length of a bias.
fn product_shape(a: &[usize], b: &[usize]) -> Result<(List<usize>, usize)> {
    let refuse = |cause: &str| {
        Failure::of_value(format!(
            "`a` has the shape {} and `b` {}{cause}",
            shown(a),
            shown(b)
        ))
    };
    let [(a_batch, a), (b_batch, b)] = [a, b].map(|own| own.split_at(own.len().saturating_sub(2)));
    let (Some((width, rows)), Some((depth, columns))) = (a.split_last(), b.split_first()) else {
        return Err(refuse(", but each needs at least one axis"));
    };
    if width != depth {
        return Err(refuse(&format!(
            ": {width} columns do not match {depth} rows"
        )));
    }
    let mut shape =
        common_shape(a_batch, b_batch).ok_or_else(|| refuse(", whose batches do not broadcast"))?;
    shape.extend_from_slice(rows);
    shape.extend_from_slice(columns);
    Ok((shape, columns.iter().product()))
}

/// c = a @ b, for shapes that fit.
#[pyfunction]
pub fn batched(
    on: &Bound<'_, Engine>,
    a: &Array,
    b: &Array,
    c: &Array,
    bias: Option<&Array>,
    settings: &Settings,
) -> Result<()> {
    let (a, b, bias) = (&*a.readable(), &*b.readable(), bias.map(Array::readable));
    let bias = bias.as_deref();
    let (reads, terms) = (
        [a, b, bias.unwrap_or(b)],
        a.shape().last().map_or(0, |&terms| terms),
    );
    on.get().run_sums(on.py(), terms, &reads, &[c], |stream| {
        let mut launch = |parts: [&Array; 3]| multiply(stream, parts, bias, settings);
        match (a.shape().len(), b.shape().len()) {
            (2, 1 | 2) => launch([a, b, c]),
            _ if c.layout.size() == 0 => Ok(()),
            (1, 2) if bias.is_none() => launch([&b.transposed_if(true), a, c]),
            (3, 3) if a.shape()[0] == b.shape()[0] => launch([a, b, c]),
            _ => for_each_batch([a, b, c], &mut launch),
        }
    })
}

/// Visits the product as the fewest strided batches of matrices.
fn for_each_batch(
    arrays: [&Array; 3],
    visit: &mut dyn FnMut([&Array; 3]) -> Result<()>,
) -> Result<()> {
    let [mut a, mut b, mut c] = arrays.map(|array| array.layout.clone());
    // A vector `a` is one row and a vector `b` one column, and `c` gains those axes too.
    let take =
        |own: &mut Layout, is_there: bool| is_there.then(|| own.pop()).flatten().unwrap_or((1, 0));
    let (has_rows, has_columns) = (a.shape.len() > 1, b.shape.len() > 1);
    let mut matrices = [
        (&mut a, has_rows, true),
        (&mut b, true, has_columns),
        (&mut c, has_rows, has_columns),
    ]
    .map(|(own, has_rows, has_columns)| {
        let columns = take(own, has_columns);
        [take(own, has_rows), columns]
    });
    let [left, right] = [&a, &b].map(|own| own.repeated(c.shape.len()));
    let mut axes = merged(&c.shape, [&left, &right, &c.strides]);
    // Members that share `b` and follow each other are more rows of one product.
    let (rows, down) = (matrices[2][0].0, [matrices[0][0].1, 0, matrices[2][0].1]);
    if let Some(&(count, steps @ [_, 0, _])) = axes.last()
        && (rows == 1 || steps == down.map(|step| step * rows as isize))
    {
        axes.pop();
        let down = if rows == 1 { steps } else { down };
        for side in [0, 2] {
            matrices[side][0] = (rows * count, down[side]);
        }
    }
    axes.sort_by_key(|axis| axis.0);
    let (count, steps) = axes.pop().unwrap_or((1, [0; 3]));
    walk(&axes, [a.offset, b.offset, c.offset], &mut |offsets| {
        let part = |side: usize| {
            let [rows, columns] = matrices[side];
            arrays[side].view(Layout::new(
                offsets[side],
                [(count, steps[side]), rows, columns],
            ))
        };
        visit([&part(0), &part(1), &part(2)])
    })
}

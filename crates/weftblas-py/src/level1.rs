//! Level 1, with SciPy's arguments.
#![expect(clippy::too_many_arguments, reason = "Python passes positions fastest")]

use std::borrow::Cow;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use weftblas::{Complex64, DType, Scalar, Stream, VecMut, with_scalar};

use crate::argument::{Object, optional_count};
use crate::array::Array;
use crate::call::{Call, Place};
use crate::error::{Failure, Result, renaming};
use crate::layout::Layout;
use crate::number::{Number, factor, rounded};
use crate::step::{Count, Step, Steps, pair};

type Both<'py> = (Object<'py>, Object<'py>);

/// Does `work` on the windows of x and y, or of their copies, and returns both.
fn change_both<'py>(
    call: &Call<'_, 'py>,
    (n, default, steps): (&Object<'py>, Count, &Steps<'py>),
    overwrite: [bool; 2],
    reads: &[&Array],
    work: impl FnOnce(&mut Stream, &Array, &Array) -> Result<()> + Send,
) -> Result<Both<'py>> {
    let (x, y) = (
        call.output("x", 1, overwrite[0])?,
        call.output("y", 1, overwrite[1])?,
    );
    let (of_x, of_y) = pair(call, [&x, &y], (optional_count("n", n)?, default), steps)?;
    call.run(reads, &[&x, &y], |stream| work(stream, &of_x, &of_y))?;
    Ok((
        call.vector_result(&x, &of_x, "x", overwrite[0])?,
        call.vector_result(&y, &of_y, "y", overwrite[1])?,
    ))
}

#[pyfunction]
pub fn swap<'py>(
    x: &Object<'py>,
    y: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    place: Place<'py>,
) -> Result<Both<'py>> {
    let given = [("x", x), ("y", y)];
    change_both(
        &Call::new(&given, &place)?,
        (n, Count::Steps, steps),
        [true; 2],
        &[],
        |stream, x, y| with_scalar!(x.dtype(), T => Ok(stream.swap::<T>(x.vector()?, y.vector()?)?)),
    )
}

#[pyfunction]
pub fn scal<'py>(
    a: Number,
    is_real: bool,
    x: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    if is_real {
        factor::<f64>("a", a)?;
    }
    let given = [("x", x)];
    let call = Call::new(&given, &place)?;
    let x = call.output("x", 1, overwrite)?;
    let part = Step::of_x(steps)?.window(&x, optional_count("n", n)?)?;
    call.run(&[], &[&x], |stream| {
        with_scalar!(x.dtype(), T => Ok(stream.scal::<T>(factor("a", a)?, part.vector()?)?))
    })?;
    call.vector_result(&x, &part, "x", overwrite)
}

#[pyfunction]
pub fn copy<'py>(
    x: &Object<'py>,
    y: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("x", x), ("y", y)];
    let call = Call::new(&given, &place)?;
    let (x, y) = (call.input("x", 1)?, call.output("y", 1, true)?);
    let (source, target) = pair(
        &call,
        [&x, &y],
        (optional_count("n", n)?, Count::Steps),
        steps,
    )?;
    call.run(&[&source], &[&target], |stream| {
        with_scalar!(x.dtype(), T => Ok(stream.copy::<T>(source.vector()?, target.vector()?)?))
    })?;
    call.vector_result(&y, &target, "y", true)
}

#[pyfunction]
pub fn axpy<'py>(
    a: Number,
    x: &Object<'py>,
    y: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("x", x), ("y", y)];
    let call = Call::new(&given, &place)?;
    let (x, y) = (call.input("x", 1)?, call.output("y", 1, true)?);
    let (x, target) = pair(
        &call,
        [&x, &y],
        (optional_count("n", n)?, Count::Steps),
        steps,
    )?;
    call.run(&[&x], &[&y], |stream| {
        with_scalar!(x.dtype(), T => Ok(stream.axpy::<T>(
            factor("a", a.or(Number::ONE))?,
            x.vector()?,
            target.vector()?
        )?))
    })?;
    call.vector_result(&y, &target, "y", true)
}

#[pyfunction]
pub fn had<'py>(
    alpha: Number,
    x: &Object<'py>,
    y: &Object<'py>,
    beta: Number,
    z: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("x", x), ("y", y), ("z", z)];
    let call = Call::new(&given, &place)?;
    let (x, y, beta) = (
        call.input("x", 1)?,
        call.input("y", 1)?,
        beta.or_zero(call.has("z")),
    );
    let z = call.optional_output("z", x.shape(), overwrite, false)?;
    call.run(&[&x, &y], &[&z], |stream| {
        with_scalar!(x.dtype(), T => {
            let (alpha, beta) = (factor("alpha", alpha)?, factor("beta", beta)?);
            Ok(stream.had::<T>(alpha, x.vector()?, y.vector()?, beta, z.vector()?)?)
        })
    })?;
    call.result(z, "z", overwrite)
}

#[pyfunction]
pub fn rot<'py>(
    x: &Object<'py>,
    y: &Object<'py>,
    c: Number,
    s: Number,
    n: &Object<'py>,
    steps: &Steps<'py>,
    overwrite: Both<'py>,
    place: Place<'py>,
) -> Result<Both<'py>> {
    let given = [("x", x), ("y", y)];
    let overwrite = [overwrite.0.is_truthy()?, overwrite.1.is_truthy()?];
    change_both(
        &Call::new(&given, &place)?,
        (n, Count::Reached, steps),
        overwrite,
        &[],
        |stream, x, y| {
            with_scalar!(x.dtype(), T => {
                let (c, s) = (rounded("c", c)?, rounded("s", s)?);
                Ok(stream.rot::<T>(x.vector()?, y.vector()?, c, s)?)
            })
        },
    )
}

#[pyfunction]
pub fn rotm<'py>(
    x: &Object<'py>,
    y: &Object<'py>,
    param: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    overwrite: Both<'py>,
    place: Place<'py>,
) -> Result<Both<'py>> {
    let given = [("x", x), ("y", y), ("param", param)];
    let overwrite = [overwrite.0.is_truthy()?, overwrite.1.is_truthy()?];
    let call = Call::new(&given, &place)?;
    let param = call.input("param", 1)?;
    change_both(
        &call,
        (n, Count::Steps, steps),
        overwrite,
        &[&param],
        |stream, x, y| {
            with_scalar!(x.dtype(), T => {
                let done = stream.rotm::<T>(x.vector()?, y.vector()?, param.vector()?);
                done.map_err(renaming(&[("parameters", "param")]))
            })
        },
    )
}

/// A Python `complex` if `dtype` is complex, or else a `float`.
fn number(py: Python<'_>, value: Complex64, dtype: DType) -> Result<Object<'_>> {
    Ok(match dtype.is_complex() {
        true => value.into_bound_py_any(py)?,
        false => value.re.into_bound_py_any(py)?,
    })
}

/// Waits for one element of a new array.
fn fetch<T: Scalar>(stream: &mut Stream, array: &Array, index: usize) -> Result<Complex64> {
    let mut value = [T::from_c64(Complex64::ZERO)];
    stream.read(array.storage.buffer()?, index, &mut value)?;
    Ok(value[0].to_c64())
}

/// Copies `numbers` to the start of `scratch`, for a routine that changes them.
fn stage<'a, T: Scalar, const N: usize>(
    stream: &mut Stream,
    numbers: [&Array; N],
    scratch: &'a Array,
) -> Result<impl Fn(usize) -> Result<VecMut<'a, T>> + use<'a, T, N>> {
    let slot = |index| Ok(VecMut::new(scratch.storage.buffer()?, index, 1, 1)?);
    for (index, number) in numbers.iter().enumerate() {
        stream.copy(number.vector()?, slot(index)?)?;
    }
    Ok(slot)
}

#[pyfunction]
pub fn rotg<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    place: Place<'py>,
) -> Result<(f64, Object<'py>)> {
    let given = [("a", a), ("b", b)];
    let call = Call::on_numbers(&given, &place)?;
    let (a, b) = (call.input("a", 0)?, call.input("b", 0)?);
    let real = with_scalar!(call.dtype, T => <T as Scalar>::Real::DTYPE);
    let c = Array::new(&call.device, &[], real, false)?;
    let scratch = Array::new(&call.device, &[3], call.dtype, false)?;
    let (c, s) = call.run(&[&a, &b], &[&c, &scratch], |stream| {
        with_scalar!(a.dtype(), T => {
            let slot = stage::<T, 2>(stream, [&a, &b], &scratch)?;
            stream.rotg(slot(0)?, slot(1)?, c.vector()?, slot(2)?)?;
            Ok((fetch::<<T as Scalar>::Real>(stream, &c, 0)?, fetch::<T>(stream, &scratch, 2)?))
        })
    })?;
    Ok((c.re, number(call.py(), s, call.dtype)?))
}

#[pyfunction]
pub fn rotmg<'py>(
    d1: &Object<'py>,
    d2: &Object<'py>,
    x1: &Object<'py>,
    y1: &Object<'py>,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("d1", d1), ("d2", d2), ("x1", x1), ("y1", y1)];
    let call = Call::on_numbers(&given, &place)?;
    let input = |name| call.input(name, 0);
    let (d1, d2, x1, y1) = (input("d1")?, input("d2")?, input("x1")?, input("y1")?);
    let scratch = Array::new(&call.device, &[8], call.dtype, false)?;
    let param = scratch.view(Layout::new(3, [(5, 1)]));
    call.run(&[&d1, &d2, &x1, &y1], &[&scratch], |stream| {
        with_scalar!(d1.dtype(), T => {
            let slot = stage::<T, 3>(stream, [&d1, &d2, &x1], &scratch)?;
            // The routine leaves the entries that its flag implies.
            stream.omatcopy::<T>(factor("0", Number::ZERO)?, param.matrix()?, param.matrix()?)?;
            Ok(stream.rotmg(slot(0)?, slot(1)?, slot(2)?, y1.vector()?, param.vector()?)?)
        })
    })?;
    call.result(Cow::Owned(param), "", false)
}

#[pyfunction]
pub fn dot<'py>(
    conjugate: bool,
    x: &Object<'py>,
    y: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("x", x), ("y", y)];
    let call = Call::new(&given, &place)?;
    let (x, y) = (call.input("x", 1)?, call.input("y", 1)?);
    let (x, y) = pair(
        &call,
        [&x, &y],
        (optional_count("n", n)?, Count::Steps),
        steps,
    )?;
    let sum = call.run(&[&x, &y], &[], |stream| {
        with_scalar!(x.dtype(), T => {
            let (x, y) = (x.input(conjugate)?.col(0)?, y.vector()?);
            Ok(stream.dot::<T>(x, y).fetch()?.to_c64())
        })
    })?;
    number(call.py(), sum, call.dtype)
}

/// `nrm2`, `asum`, `sum`, `iamax` or `iamin`.
#[pyfunction]
pub fn reduce<'py>(
    routine: &str,
    x: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("x", x)];
    let call = Call::new(&given, &place)?;
    let x = call.input("x", 1)?;
    let x = Step::of_x(steps)?.window(&x, optional_count("n", n)?)?;
    if matches!(routine, "iamax" | "iamin") {
        let position = call.run(&[&x], &[], |stream| {
            with_scalar!(x.dtype(), T => Ok(match routine {
                "iamax" => stream.amax::<T>(x.vector()?).fetch()?,
                _ => stream.amin::<T>(x.vector()?).fetch()?,
            }))
        })?;
        let position =
            position.ok_or_else(|| Failure::of_value("`x` has no elements to choose from"))?;
        return Ok(position.into_bound_py_any(call.py())?);
    }
    let value = call.run(&[&x], &[], |stream| {
        with_scalar!(x.dtype(), T => Ok(match routine {
            "nrm2" => stream.nrm2::<T>(x.vector()?).fetch()?.to_c64(),
            "asum" => stream.asum::<T>(x.vector()?).fetch()?.to_c64(),
            _ => stream.sum::<T>(x.vector()?).fetch()?.to_c64(),
        }))
    })?;
    number(
        call.py(),
        value,
        if routine == "sum" {
            call.dtype
        } else {
            DType::F64
        },
    )
}

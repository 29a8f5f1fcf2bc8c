//! Level 2, with SciPy's arguments.
#![expect(clippy::too_many_arguments, reason = "Python passes positions fastest")]

use pyo3::prelude::*;
use weftblas::{Banded, Read, with_scalar};

use crate::argument::{Object, count, flag, optional_count, transposition};
use crate::array::Array;
use crate::call::{Call, Place};
use crate::error::{Failure, Result, renaming};
use crate::form::{Stored, StoredTriangle, mirrored, with_trans};
use crate::layout::shown;
use crate::number::{Number, factor};
use crate::step::{Count, Step, Steps, pair};

/// What the array of a matrix-vector product stands for.
enum Operator {
    General {
        trans: u8,
    },
    Band {
        trans: u8,
        rows: usize,
        below: usize,
        above: usize,
    },
    Mirrored {
        half: StoredTriangle,
        hermitian: bool,
    },
}

/// y = alpha A x + beta y, for an A of this shape before `trans`.
fn multiply<'py>(
    call: &Call<'_, 'py>,
    [alpha, beta]: [Number; 2],
    (a, operator): (&Array, Operator),
    [rows, columns]: [usize; 2],
    steps: &Steps<'py>,
    overwrite: bool,
) -> Result<Object<'py>> {
    let (rows, columns) = match operator {
        Operator::General { trans: 1.. } | Operator::Band { trans: 1.., .. } => (columns, rows),
        _ => (rows, columns),
    };
    let (of_x, of_y) = (Step::of_x(steps)?, Step::of_y(steps)?);
    let y = match call.has("y") {
        true => call.output("y", 1, overwrite)?,
        false => call.optional_output("y", &[of_y.reach(rows)], false, !of_y.is_whole())?,
    };
    let x = call.input("x", 1)?;
    let x = of_x.exact_window(call, &x, columns)?;
    let (target, beta) = (
        of_y.exact_window(call, &y, rows)?,
        beta.or_zero(call.has("y")),
    );
    call.run(&[a, &x], &[&y], |stream| {
        with_scalar!(a.dtype(), T => {
            let (alpha, beta) = (factor("alpha", alpha)?, factor("beta", beta)?);
            let (x, y) = (x.vector::<T, _>()?, target.vector()?);
            Ok(match operator {
                Operator::General { trans } => {
                    stream.gemv(alpha, with_trans!(a.matrix::<T, Read>()?, trans), x, beta, y)
                }
                Operator::Band {
                    trans,
                    rows,
                    below,
                    above,
                } => {
                    let a = Banded::new(a.matrix()?, rows, below, above)
                        .map_err(renaming(&[("storage", "a")]))?;
                    stream.gemv(alpha, with_trans!(a, trans), x, beta, y)
                }
                Operator::Mirrored { half, hermitian } => {
                    let a = mirrored(half.of_input(a, false)?, hermitian);
                    return stream.gemv(alpha, a, x, beta, y).map_err(|error| half.named(error));
                }
            }?)
        })
    })?;
    call.vector_result(&y, &target, "y", overwrite)
}

/// With `band`, which is m, n, kl and ku, `gbmv`.
#[pyfunction]
pub fn gemv<'py>(
    band: Option<(Object<'py>, Object<'py>, Object<'py>, Object<'py>)>,
    alpha: Number,
    a: &Object<'py>,
    x: &Object<'py>,
    beta: Number,
    y: &Object<'py>,
    steps: &Steps<'py>,
    trans: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("a", a), ("x", x), ("y", y)];
    let call = Call::new(&given, &place)?;
    let (a, trans) = (call.input("a", 2)?, transposition("trans", trans)?);
    let (mut shape, mut operator) = ([a.shape()[0], a.shape()[1]], Operator::General { trans });
    if let Some((m, n, kl, ku)) = band {
        if shape[1] != count("n", &n)? {
            return Err(Failure::of_value(format!(
                "`a` has the shape {}, but must have n = {n} columns",
                shown(&shape)
            )));
        }
        let (rows, below, above) = (count("m", &m)?, count("kl", &kl)?, count("ku", &ku)?);
        (shape[0], operator) = (
            rows,
            Operator::Band {
                trans,
                rows,
                below,
                above,
            },
        );
    }
    multiply(
        &call,
        [alpha, beta],
        (&a, operator),
        shape,
        steps,
        overwrite,
    )
}

/// Also `hemv`, and both in band and packed storage.
#[pyfunction]
pub fn symv<'py>(
    hermitian: bool,
    stored: Stored<'py>,
    alpha: Number,
    a: &Object<'py>,
    x: &Object<'py>,
    beta: Number,
    y: &Object<'py>,
    steps: &Steps<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let half = StoredTriangle::new(&stored)?;
    let given = [(half.argument(), a), ("x", x), ("y", y)];
    let call = Call::new(&given, &place)?;
    let (a, order) = half.input(&call)?;
    let operator = Operator::Mirrored { half, hermitian };
    multiply(
        &call,
        [alpha, beta],
        (&a, operator),
        [order; 2],
        steps,
        overwrite,
    )
}

/// `trsv`, or else `trmv`, in any storage.
#[pyfunction]
pub fn trxv<'py>(
    solve: bool,
    stored: Stored<'py>,
    a: &Object<'py>,
    x: &Object<'py>,
    steps: &Steps<'py>,
    trans: &Object<'py>,
    diag: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let half = StoredTriangle::new(&stored)?;
    let (unit, trans) = (flag("diag", diag)?, transposition("trans", trans)?);
    let given = [(half.argument(), a), ("x", x)];
    let call = Call::new(&given, &place)?;
    let (a, order) = half.input(&call)?;
    let x = call.output("x", 1, overwrite)?;
    let target = Step::of_x(steps)?.exact_window(&call, &x, order)?;
    call.run(&[&a], &[&x], |stream| {
        with_scalar!(a.dtype(), T => {
            let (a, x) = (
                with_trans!(half.of_input::<T>(&a, unit)?, trans),
                target.vector()?,
            );
            let done = if solve { stream.trsv(a, x) } else { stream.trmv(a, x) };
            done.map_err(|error| half.named(error))
        })
    })?;
    call.vector_result(&x, &target, "x", overwrite)
}

#[pyfunction]
pub fn ger<'py>(
    conjugate: bool,
    alpha: Number,
    x: &Object<'py>,
    y: &Object<'py>,
    steps: &Steps<'py>,
    a: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("x", x), ("y", y), ("a", a)];
    let call = Call::new(&given, &place)?;
    let (x, y) = (call.input("x", 1)?, call.input("y", 1)?);
    let x = Step::of_x(steps)?.window(&x, None)?;
    let y = Step::of_y(steps)?.window(&y, None)?;
    let a = call.optional_output("a", &[x.shape()[0], y.shape()[0]], overwrite, true)?;
    call.run(&[&x, &y], &[&a], |stream| {
        with_scalar!(a.dtype(), T => {
            let y = y.input(conjugate)?.col(0)?;
            Ok(stream.ger::<T>(factor("alpha", alpha)?, x.vector()?, y, a.matrix()?)?)
        })
    })?;
    call.result(a, "a", overwrite)
}

/// Also `her`, and both in packed storage. If `steps` has y's too, of rank 2.
#[pyfunction]
pub fn syr<'py>(
    hermitian: bool,
    stored: Stored<'py>,
    alpha: Number,
    x: &Object<'py>,
    y: &Object<'py>,
    n: &Object<'py>,
    steps: &Steps<'py>,
    a: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let (half, n) = (StoredTriangle::new(&stored)?, optional_count("n", n)?);
    let name = half.argument();
    let given = [("x", x), ("y", y), (name, a)];
    let call = Call::new(&given, &place)?;
    let x = call.input("x", 1)?;
    let y = (steps.len() > 2).then(|| call.input("y", 1)).transpose()?;
    let (x, y) = match &y {
        None => {
            let step = Step::of_x(steps)?;
            (step.window(&x, n.or(Some(step.reached(&x))))?, None)
        }
        Some(y) => {
            pair(&call, [&x, y], (n, Count::ReachedInBoth), steps).map(|(x, y)| (x, Some(y)))?
        }
    };
    let a = match name {
        "ap" => call.output(name, 1, overwrite)?,
        _ => call.optional_output(name, &[x.shape()[0]; 2], overwrite, true)?,
    };
    call.run(&[&x, y.as_deref().unwrap_or(&x)], &[&a], |stream| {
        with_scalar!(a.dtype(), T => {
            let alpha = factor("alpha", alpha)?;
            let a = mirrored::<T, _>(half.of(&a)?, hermitian);
            let done = match &y {
                Some(y) => stream.syr2(alpha, x.vector()?, y.vector()?, a),
                None => stream.syr(alpha, x.vector()?, a),
            };
            done.map_err(|error| half.named(error))
        })
    })?;
    call.result(a, name, overwrite)
}

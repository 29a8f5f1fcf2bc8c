//! Level 3, with SciPy's arguments.
#![expect(clippy::too_many_arguments, reason = "Python passes positions fastest")]

use pyo3::prelude::*;
use weftblas::with_scalar;

use crate::argument::{Object, flag, python, transposition};
use crate::array::Array;
use crate::call::{Call, Operand, Place};
use crate::error::{Failure, Result};
use crate::form::{StoredTriangle, mirrored, with_trans};
use crate::layout::shown;
use crate::number::{Number, factor};
use crate::product::{Settings, multiply};

#[pyfunction]
pub fn gemm<'py>(
    alpha: Number,
    a: &Object<'py>,
    b: &Object<'py>,
    beta: Number,
    c: &Object<'py>,
    trans_a: &Object<'py>,
    trans_b: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("a", a), ("b", b), ("c", c)];
    let call = Call::new(&given, &place)?;
    let trans = [
        transposition("trans_a", trans_a)?,
        transposition("trans_b", trans_b)?,
    ];
    let settings = Settings {
        alpha,
        beta: beta.or_zero(call.has("c")),
        conjugate: trans.map(|trans| trans == 2),
        ..Settings::PLAIN
    };
    let turn = trans.map(|trans| trans != 0);
    let shape_of = |name, turn: bool| {
        let shape = call.shape(name, Some(2));
        shape.map(|shape| [turn, !turn].map(|axis| shape[usize::from(axis)]))
    };
    let (left, right) = (shape_of("a", turn[0])?, shape_of("b", turn[1])?);
    if left[1] != right[0] {
        return Err(Failure::of_value(format!(
            "op(`a`) has the shape {} and op(`b`) {}, which do not multiply: \
             the first must have a column for each row of the second",
            shown(&left),
            shown(&right)
        )));
    }
    let shape = [left[0], right[1]];
    if let Some(converted) = call.on_host()? {
        call.check_conformed("c", &shape)?;
        let sizes = (left[0], right[1], left[1]);
        let arguments = (converted, sizes, (turn[0], turn[1]), settings, overwrite);
        return Ok(python(call.py(), "_host", "gemm")?.call1(arguments)?);
    }
    let (a, b) = (call.input("a", 2)?, call.input("b", 2)?);
    let (a, b) = (a.transposed_if(turn[0]), b.transposed_if(turn[1]));
    let c = call.optional_output("c", &shape, overwrite, false)?;
    call.run_sums(left[1], &[&a, &b], &c, |stream| {
        multiply(stream, [&a, &b, &c], None, &settings)
    })?;
    call.result(c, "c", overwrite)
}

/// A, its half once it is the left factor, and whether that takes transposing: B A = (Aᵀ Bᵀ)ᵀ.
fn on_the_left<'a>(
    call: &Call<'a, '_>,
    b: &Array,
    side: &Object<'_>,
    lower: &Object<'_>,
) -> Result<(Operand<'a>, StoredTriangle, bool)> {
    let on_right = flag("side", side)?;
    let half = StoredTriangle::dense(flag("lower", lower)? != on_right);
    let (a, order) = half.input(call)?;
    if order != b.shape()[usize::from(on_right)] {
        return Err(Failure::of_value(format!(
            "`a` has the shape {} and `b` {}, which do not multiply with side={side}",
            shown(a.shape()),
            shown(b.shape())
        )));
    }
    Ok((a, half, on_right))
}

/// Also `hemm`.
#[pyfunction]
pub fn symm<'py>(
    hermitian: bool,
    alpha: Number,
    a: &Object<'py>,
    b: &Object<'py>,
    beta: Number,
    c: &Object<'py>,
    side: &Object<'py>,
    lower: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("a", a), ("b", b), ("c", c)];
    let call = Call::new(&given, &place)?;
    let (b, beta) = (call.input("b", 2)?, beta.or_zero(call.has("c")));
    let (a, half, on_right) = on_the_left(&call, &b, side, lower)?;
    let c = call.optional_output("c", b.shape(), overwrite, false)?;
    let [a, b, output] = [&a, &b, &c].map(|array| array.transposed_if(on_right));
    call.run_sums(a.shape()[1], &[&a, &b], &c, |stream| {
        with_scalar!(a.dtype(), T => {
            let (alpha, beta) = (factor("alpha", alpha)?, factor("beta", beta)?);
            let a = mirrored::<T, _>(half.of(&a)?, hermitian);
            Ok(stream.symm(alpha, a, b.matrix()?, beta, output.matrix()?)?)
        })
    })?;
    call.result(c, "c", overwrite)
}

/// Also `herk`, and with `has_b` both of rank 2k.
#[pyfunction]
pub fn syrk<'py>(
    hermitian: bool,
    has_b: bool,
    alpha: Number,
    a: &Object<'py>,
    b: &Object<'py>,
    beta: Number,
    c: &Object<'py>,
    trans: &Object<'py>,
    lower: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("a", a), ("b", b), ("c", c)];
    let call = Call::new(&given, &place)?;
    let (trans, half) = (
        transposition("trans", trans)?,
        StoredTriangle::dense(flag("lower", lower)?),
    );
    let allowed = 1 + u8::from(hermitian);
    if call.dtype.is_complex() && trans != 0 && trans != allowed {
        return Err(Failure::of_value(format!(
            "`trans` must be 0 or {allowed} for complex arrays, not {trans}"
        )));
    }
    let a = call.input("a", 2)?;
    call.check_conformed("b", a.shape())?;
    let b = has_b.then(|| call.input("b", 2)).transpose()?;
    let (a, b) = (
        a.transposed_if(trans != 0),
        b.as_ref().map(|b| b.transposed_if(trans != 0)),
    );
    let c = call.optional_output("c", &[a.shape()[0]; 2], overwrite, true)?;
    let beta = beta.or_zero(call.has("c"));
    call.run_sums(
        a.shape()[1],
        &[&a, b.as_deref().unwrap_or(&a)],
        &c,
        |stream| {
            with_scalar!(a.dtype(), T => {
                let (alpha, beta) = (factor("alpha", alpha)?, factor("beta", beta)?);
                let (a, c) = (a.input::<T>(trans == 2)?, mirrored(half.of(&c)?, hermitian));
                Ok(match &b {
                    Some(b) => stream.syr2k(alpha, a, b.input(trans == 2)?, beta, c),
                    None => stream.syrk(alpha, a, beta, c),
                }?)
            })
        },
    )?;
    call.result(c, "c", overwrite)
}

/// `trsm`, or else `trmm`.
#[pyfunction]
pub fn trxm<'py>(
    solve: bool,
    alpha: Number,
    a: &Object<'py>,
    b: &Object<'py>,
    side: &Object<'py>,
    lower: &Object<'py>,
    trans_a: &Object<'py>,
    diag: &Object<'py>,
    #[pyo3(from_py_with = Object::is_truthy)] overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("a", a), ("b", b)];
    let call = Call::new(&given, &place)?;
    let (unit, trans) = (flag("diag", diag)?, transposition("trans_a", trans_a)?);
    let b = call.output("b", 2, overwrite)?;
    let (a, half, on_right) = on_the_left(&call, &b, side, lower)?;
    let [a, output] = [&a, &b].map(|array| array.transposed_if(on_right));
    call.run_sums(a.shape()[1], &[&a], &b, |stream| {
        with_scalar!(a.dtype(), T => {
            let (alpha, b) = (factor("alpha", alpha)?, output.matrix()?);
            let a = with_trans!(half.of_input::<T>(&a, unit)?, trans);
            Ok(if solve {
                stream.trsm(alpha, a, b)
            } else {
                stream.trmm(alpha, a, b)
            }?)
        })
    })?;
    call.result(b, "b", overwrite)
}

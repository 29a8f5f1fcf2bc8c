//! The factorisations and solves of `weftblas.linalg`.

pub mod spectrum;
mod stack;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use weftblas::{
    Cholesky, Complex64, ErrorKind, IndexBuffer, Lu, MatMut, Scalar, Stream, Triangle, with_scalar,
};

use crate::argument::{Object, python};
use crate::array::Array;
use crate::call::{Call, Place};
use crate::error::{Failure, Result};
use crate::form::with_trans;
use stack::{Given, Stack};

/// For each matrix, the first column that could not be factored.
type Status = Vec<Option<usize>>;
type Flat<'py, T> = Bound<'py, PyArray1<T>>;

fn triangle(lower: bool) -> Triangle {
    if lower {
        Triangle::Lower
    } else {
        Triangle::Upper
    }
}

/// Does `work`, which takes about `a`'s order in multiply-adds for each element that it writes.
fn run<R: Default + Send>(
    call: &Call,
    a: &Stack,
    writes: &[&Stack],
    work: impl FnOnce(&mut Stream) -> Result<R> + Send,
) -> Result<R> {
    // The library has no view of an empty batch in an empty buffer.
    if a.batch.contains(&0) {
        return Ok(R::default());
    }
    let writes = Vec::from_iter(writes.iter().map(|stack| &stack.array));
    (call.device.get()).run_sums(call.py(), a.size()[1], &[&a.array], &writes, work)
}

/// The exception for the bad matrices of `a`, or None if there are none.
fn complaint<'py>(
    call: &Call<'_, 'py>,
    a: &Stack,
    fault: &str,
    status: &Status,
) -> Result<Option<Object<'py>>> {
    if status.iter().all(Option::is_none) {
        return Ok(None);
    }
    let columns = Vec::from_iter(
        status
            .iter()
            .map(|column| column.map_or(-1, |column| column as isize)),
    );
    let arguments = (fault, columns, &a.batch[..]);
    Ok(Some(
        python(call.py(), "linalg", "_complaint")?.call1(arguments)?,
    ))
}

fn check(call: &Call, a: &Stack, fault: &str, status: &Status) -> Result<()> {
    complaint(call, a, fault, status)?.map_or(Ok(()), |error| Err(PyErr::from_value(error).into()))
}

#[pyfunction]
pub fn cholesky<'py>(a: &Object<'py>, lower: bool, place: Place<'py>) -> Result<Object<'py>> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::squares(&call, "a")?;
    let a = a.read(&call, a.batch())?;
    let mut factor = a.like(&call)?;
    if !lower {
        factor = factor.transposed();
    }
    let status = run(&call, &a, &[&factor], |stream| {
        with_scalar!(a.array.dtype(), T => {
            let (named, factor) = (a.array.input::<T>(false)?.triangular(triangle(lower))?, factor.array.matrix()?);
            stream.copy_triangle(named, factor)?;
            Ok(stream.cholesky(factor, triangle(lower))?.status(stream)?)
        })
    })?;
    check(&call, &a, "not positive definite", &status)?;
    factor.result(&call)
}

#[pyfunction]
pub fn solve<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    refine: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("a", a), ("b", b)];
    let call = Call::new(&given, &place)?;
    let a = Given::squares(&call, "a")?;
    let (b, batch) = a.right_hand_sides(&call)?;
    let x = b.copied(&call, &batch)?;
    if refine && let Some(refined) = refined(&call, &a.read(&call, a.serving(&batch))?, &x)? {
        return refined.result(&call);
    }
    let factors = a.copied(&call, a.serving(&batch))?;
    let sides = x.sides_of(&factors);
    let status = run(&call, &factors, &[&factors, &x], |stream| {
        with_scalar!(sides.dtype(), T => {
            let lu = stream.lu::<T>(factors.array.matrix()?)?;
            lu.solve(stream, sides.matrix()?)?;
            Ok(lu.status(stream)?)
        })
    })?;
    check(&call, &factors, "singular", &status)?;
    x.result(&call)
}

/// None if a matrix is singular, since the plain solve says more about that.
fn refined(call: &Call, a: &Stack, b: &Stack) -> Result<Option<Stack>> {
    if !call.dtype.is_double() {
        let dtype = call.dtype.numpy_name();
        return Err(Failure::of_type(format!(
            "`refine` is for float64 and complex128, and the operands are {dtype}"
        )));
    }
    let x = b.like(call)?;
    let (sides, solution) = (b.sides_of(a), x.sides_of(a));
    let is_singular = run(call, a, &[b, &x], |stream| {
        let outcome = with_scalar!(sides.dtype(), T => {
            stream.solve_refined::<T>(a.array.matrix()?, sides.matrix()?, solution.matrix()?)
        });
        match outcome {
            Err(error) if error.kind() == ErrorKind::Singular => Ok(true),
            other => Ok(other.map(|_| false)?),
        }
    })?;
    Ok((!is_singular).then_some(x))
}

#[pyfunction]
pub fn inv<'py>(a: &Object<'py>, place: Place<'py>) -> Result<Object<'py>> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::squares(&call, "a")?;
    let factors = a.copied(&call, a.batch())?;
    let inverse = factors.like(&call)?;
    let status = run(&call, &factors, &[&factors, &inverse], |stream| {
        with_scalar!(factors.array.dtype(), T => {
            let lu = stream.lu::<T>(factors.array.matrix()?)?;
            lu.inverse(stream, inverse.array.matrix()?)?;
            Ok(lu.status(stream)?)
        })
    })?;
    check(&call, &factors, "singular", &status)?;
    inverse.result(&call)
}

/// Each matrix's determinant; or with `logarithm` its sign, and in a second list the logarithm.
#[pyfunction]
pub fn det<'py>(
    a: &Object<'py>,
    logarithm: bool,
    place: Place<'py>,
) -> Result<(Array, Flat<'py, Complex64>, Flat<'py, f64>)> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::squares(&call, "a")?;
    let factors = a.copied(&call, a.batch())?;
    let (values, logarithms) = run(&call, &factors, &[&factors], |stream| {
        with_scalar!(factors.array.dtype(), T => {
            let lu = stream.lu::<T>(factors.array.matrix()?)?;
            Ok(match logarithm {
                true => lu.log_determinant(stream)?.iter().map(|log| (log.sign.to_c64(), log.log_abs)).unzip(),
                false => (lu.determinant(stream)?.into_iter().map(T::to_c64).collect(), Vec::new()),
            })
        })
    })?;
    Ok((
        factors.shaped(),
        PyArray1::from_vec(call.py(), values),
        PyArray1::from_vec(call.py(), logarithms),
    ))
}

/// The arrays of `numpy.linalg.qr` in this mode.
#[pyfunction]
pub fn qr<'py>(a: &Object<'py>, mode: &str, place: Place<'py>) -> Result<Vec<Object<'py>>> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::matrices(&call, "a")?;
    let (factors, [m, n]) = (a.copied(&call, a.batch())?, a.size());
    let kept = if mode == "complete" { m } else { m.min(n) };
    let output = |wanted: bool, size| {
        wanted
            .then(|| Stack::new(&call, a.batch(), size))
            .transpose()
    };
    let q = output(matches!(mode, "reduced" | "complete"), [m, kept])?;
    let r = output(mode != "raw", [kept, n])?;
    let tau = output(mode == "raw", [kept, 1])?.map(Stack::into_vectors);
    let outputs = || q.iter().chain(&r).chain(&tau);
    run(
        &call,
        &factors,
        &Vec::from_iter(outputs().chain([&factors])),
        |stream| {
            with_scalar!(factors.array.dtype(), T => {
                let qr = stream.qr::<T>(factors.array.matrix()?)?;
                if let Some(q) = &q {
                    qr.form_q(stream, q.array.matrix()?)?;
                }
                if let Some(r) = &r {
                    qr.form_r(stream, r.array.matrix()?)?;
                }
                if let Some(tau) = &tau {
                    let len = tau.array.layout.size();
                    let target: MatMut<T> = tau.array.storage.buffer()?.col_major_mut(len, 1)?;
                    stream.copy(qr.tau().col_major(len, 1)?.col(0)?, target.col(0)?)?;
                }
                Ok(())
            })
        },
    )?;
    let reflectors = tau.as_ref().map(|_| factors.transposed());
    reflectors
        .iter()
        .chain(outputs())
        .map(|stack| stack.result(&call))
        .collect()
}

/// The factors, all matrices' pivots, and what is to be said of singular ones.
#[pyfunction]
pub fn lu_factor<'py>(
    a: &Object<'py>,
    overwrite: bool,
    place: Place<'py>,
) -> Result<(Object<'py>, Flat<'py, u32>, Option<Object<'py>>)> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::matrices(&call, "a")?.spare(&call, overwrite)?;
    let factors = a.copied(&call, a.batch())?;
    let (pivots, status) = run(&call, &factors, &[&factors], |stream| {
        with_scalar!(factors.array.dtype(), T => {
            let lu = stream.lu::<T>(factors.array.matrix()?)?;
            Ok((lu.pivots().download(stream)?, lu.status(stream)?))
        })
    })?;
    let complaint = complaint(&call, &factors, "singular", &status)?;
    Ok((
        factors.result(&call)?,
        PyArray1::from_vec(call.py(), pivots),
        complaint,
    ))
}

/// The operand `name` for reading, and `b` for solving in place.
fn system(call: &Call, name: &'static str, overwrite: bool) -> Result<(Stack, Stack)> {
    let a = Given::squares(call, name)?;
    let (b, batch) = a.right_hand_sides(call)?;
    let overwrite = overwrite && !b.array.shares_memory(&a.array);
    Ok((
        a.read(call, a.serving(&batch))?,
        b.spare(call, overwrite)?.copied(call, &batch)?,
    ))
}

/// `pivots` makes the flat pivots for a batch's shape and an order.
#[pyfunction]
pub fn lu_solve<'py>(
    lu: &Object<'py>,
    pivots: &Object<'py>,
    b: &Object<'py>,
    trans: u8,
    overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("lu", lu), ("b", b)];
    let call = Call::new(&given, &place)?;
    let (factors, x) = system(&call, "lu", overwrite)?;
    let pivots = pivots.call1((&factors.batch[..], factors.size()[0]))?;
    let pivots = pivots
        .extract::<PyReadonlyArray1<u32>>()?
        .as_array()
        .to_vec();
    let sides = x.sides_of(&factors);
    run(&call, &factors, &[&x], |stream| {
        with_scalar!(sides.dtype(), T => {
            let lu = Lu::<T>::from_factors(factors.array.matrix()?, IndexBuffer::upload(stream, &pivots)?)?;
            Ok(match trans {
                0 => lu.solve(stream, sides.matrix()?),
                1 => lu.solve_transposed(stream, sides.matrix()?),
                _ => lu.solve_adjoint(stream, sides.matrix()?),
            }?)
        })
    })?;
    x.result(&call)
}

#[pyfunction]
pub fn cho_solve<'py>(
    c: &Object<'py>,
    lower: bool,
    b: &Object<'py>,
    overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("c", c), ("b", b)];
    let call = Call::new(&given, &place)?;
    let (factor, x) = system(&call, "c", overwrite)?;
    let sides = x.sides_of(&factor);
    run(&call, &factor, &[&x], |stream| {
        with_scalar!(sides.dtype(), T => {
            Ok(Cholesky::<T>::from_factor(factor.array.matrix()?, triangle(lower))?.solve(stream, sides.matrix()?)?)
        })
    })?;
    x.result(&call)
}

#[pyfunction]
pub fn solve_triangular<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    trans: u8,
    lower: bool,
    unit_diagonal: bool,
    overwrite: bool,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("a", a), ("b", b)];
    let call = Call::new(&given, &place)?;
    let (a, x) = system(&call, "a", overwrite)?;
    if !unit_diagonal {
        python(call.py(), "linalg", "_check_diagonals")?.call1((a.diagonals().shaped(),))?;
    }
    let sides = x.sides_of(&a);
    run(&call, &a, &[&x], |stream| {
        with_scalar!(sides.dtype(), T => {
            let a = a.array.input::<T>(false)?.triangular(triangle(lower))?;
            let a = with_trans!(if unit_diagonal { a.unit_diagonal() } else { a }, trans);
            Ok(stream.trsm(Scalar::from_c64(Complex64::ONE), a, sides.matrix()?)?)
        })
    })?;
    x.result(&call)
}

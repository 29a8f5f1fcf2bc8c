//! Eigenvalues, the SVD, and what is solved with it.

use pyo3::prelude::*;
use weftblas::{ErrorKind, with_scalar};

use super::stack::{Given, Stack};
use super::{run, triangle};
use crate::argument::Object;
use crate::array::Array;
use crate::call::{Call, Place};
use crate::copy::assign;
use crate::error::{Failure, LinAlgError, Result};

/// As in NumPy, a matrix that is not finite is a `LinAlgError`.
fn refusal(error: weftblas::Error) -> Failure {
    match error.kind() {
        ErrorKind::InvalidArgument => LinAlgError::new_err(error.to_string()).into(),
        _ => error.into(),
    }
}

fn results<'py>(call: &Call<'_, 'py>, stacks: &[&Stack]) -> Result<Vec<Object<'py>>> {
    stacks.iter().map(|stack| stack.result(call)).collect()
}

/// The eigenvalues, and then the vectors if they are wanted.
#[pyfunction]
pub fn eigh<'py>(
    a: &Object<'py>,
    lower: bool,
    has_vectors: bool,
    place: Place<'py>,
) -> Result<Vec<Object<'py>>> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::squares(&call, "a")?;
    let a = a.read(&call, a.batch())?;
    let values = Stack::values(&call, &a.batch, a.size()[0])?;
    let vectors = has_vectors.then(|| a.like(&call)).transpose()?;
    let outputs = Vec::from_iter([&values].into_iter().chain(&vectors));
    run(&call, &a, &outputs, |stream| {
        with_scalar!(a.array.dtype(), T => {
            let (a, values) = (a.array.input::<T>(false)?, values.array.matrix()?.col(0)?);
            match &vectors {
                Some(vectors) => stream.eigh(a, triangle(lower), values, vectors.array.matrix()?),
                None => stream.eigvalsh(a, triangle(lower), values),
            }
            .map_err(refusal)
        })
    })?;
    results(&call, &outputs)
}

/// The singular values; and unless `is_full` is None, then U and Vᴴ.
#[pyfunction]
pub fn svd<'py>(
    a: &Object<'py>,
    is_full: Option<bool>,
    place: Place<'py>,
) -> Result<Vec<Object<'py>>> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::matrices(&call, "a")?;
    let (a, [m, n]) = (a.read(&call, a.batch())?, a.size());
    let values = Stack::values(&call, &a.batch, m.min(n))?;
    let side = |rows: usize| {
        let size = |is_full| [rows, if is_full { rows } else { m.min(n) }];
        is_full
            .map(|is_full| Stack::new(&call, &a.batch, size(is_full)))
            .transpose()
    };
    let (u, vh) = (side(m)?, side(n)?.map(|v| v.transposed()));
    let outputs = Vec::from_iter([&values].into_iter().chain(&u).chain(&vh));
    run(&call, &a, &outputs, |stream| {
        with_scalar!(a.array.dtype(), T => {
            let (a, values) = (a.array.input::<T>(false)?, values.array.matrix()?.col(0)?);
            match u.as_ref().zip(vh.as_ref()) {
                Some((u, vh)) => stream.svd(a, values, u.array.matrix()?, vh.array.matrix()?),
                None => stream.svdvals(a, values),
            }
            .map_err(refusal)
        })
    })?;
    results(&call, &outputs)
}

#[pyfunction]
pub fn pinv<'py>(a: &Object<'py>, cutoffs: Vec<f64>, place: Place<'py>) -> Result<Object<'py>> {
    let given = [("a", a)];
    let call = Call::new(&given, &place)?;
    let a = Given::matrices(&call, "a")?;
    let (a, [m, n]) = (a.read(&call, a.batch())?, a.size());
    let inverse = Stack::new(&call, &a.batch, [n, m])?;
    run(&call, &a, &[&inverse], |stream| {
        with_scalar!(a.array.dtype(), T => {
            stream.pseudo_inverse(a.array.input::<T>(false)?, &cutoffs, inverse.array.matrix()?).map_err(refusal)
        })
    })?;
    inverse.result(&call)
}

/// The solution and the ranks. Then, on the device, the singular values, and rows whose columns
/// are as long as the residuals.
#[pyfunction]
pub fn lstsq<'py>(
    a: &Object<'py>,
    b: &Object<'py>,
    cutoff: f64,
    place: Place<'py>,
) -> Result<(Object<'py>, Vec<usize>, Array, Array)> {
    let given = [("a", a), ("b", b)];
    let call = Call::new(&given, &place)?;
    let a = Given::matrices(&call, "a")?;
    let ((b, batch), [m, n]) = (a.right_hand_sides(&call)?, a.size());
    let (factors, sides) = (a.copied(&call, &batch)?, b.padded(&call, &batch, m.max(n))?);
    let values = Stack::values(&call, &batch, m.min(n))?;
    let ranks = run(&call, &factors, &[&factors, &sides, &values], |stream| {
        with_scalar!(sides.array.dtype(), T => {
            let (a, b) = (factors.array.matrix()?, sides.array.matrix()?);
            stream.least_squares_any_rank::<T>(a, &[cutoff], b, values.array.matrix()?.col(0)?).map_err(refusal)
        })
    })?;
    // A view would keep all of `b`'s memory.
    let x = sides.rows(0..n).like(&call)?;
    assign(&call.device, &x.array, &sides.rows(0..n).array)?;
    Ok((
        x.result(&call)?,
        ranks,
        values.shaped(),
        sides.rows(n..m.max(n)).stacked(),
    ))
}

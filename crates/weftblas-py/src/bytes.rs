//! Products of int8, on device arrays of at most three axes whose shapes and types fit.

use pyo3::prelude::*;
use weftblas::{DType, Scalar, Scales, Stream, bf16, f16};

use crate::argument::Object;
use crate::array::Array;
use crate::error::Result;
use crate::product::Settings;

/// The bias, and the scales of the rows and of the columns, each as a matrix of one column.
type Vectors<'a> = [Option<&'a Array>; 3];

/// c = a @ b, with the vectors if `c` is not int32.
#[pyfunction]
pub fn multiply_bytes(
    a: &Array,
    b: &Array,
    c: &Array,
    vectors: [Option<Array>; 3],
    activation: &Object<'_>,
) -> Result<()> {
    let (settings, vectors) = (
        Settings::activated(activation)?,
        vectors.each_ref().map(Option::as_ref),
    );
    let reads = Vec::from_iter([a, b].into_iter().chain(vectors.into_iter().flatten()));
    let terms = a.shape().last().map_or(0, |&terms| terms);
    let on = c.storage.device.get();
    on.run_sums(activation.py(), terms, &reads, &[c], |stream| {
        match c.element().scalar() {
            None => Ok(stream.gemm_i8(1, a.matrix()?, b.matrix()?, 0, c.matrix()?)?),
            Some(DType::F16) => scaled::<f16>(stream, [a, b, c], vectors, &settings),
            Some(DType::BF16) => scaled::<bf16>(stream, [a, b, c], vectors, &settings),
            Some(_) => scaled::<f32>(stream, [a, b, c], vectors, &settings),
        }
    })
}

fn scaled<Out: Scalar<Acc = f32>>(
    stream: &mut Stream,
    [a, b, c]: [&Array; 3],
    [bias, rows, cols]: Vectors,
    settings: &Settings,
) -> Result<()> {
    let (mut options, mut scales) = (settings.options::<Out>(), Scales::new(1.0));
    if let Some(bias) = bias {
        options = options.bias_per_col(bias.matrix()?.col(0)?);
    }
    if let Some(rows) = rows {
        scales = scales.per_row(rows.matrix()?.col(0)?);
    }
    if let Some(cols) = cols {
        scales = scales.per_col(cols.matrix()?.col(0)?);
    }
    Ok(stream.gemm_i8_scaled(scales, a.matrix()?, b.matrix()?, 0.0, c.matrix()?, options)?)
}

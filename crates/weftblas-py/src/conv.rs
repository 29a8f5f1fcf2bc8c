//! Two-dimensional convolution.

use std::borrow::Cow;

use pyo3::prelude::*;
use weftblas::{Convolution, with_scalar};

use crate::argument::{Object, ints};
use crate::array::Array;
use crate::call::{Call, Place};
use crate::copy::reshaped;
use crate::error::{Failure, Result, renaming};
use crate::layout::{Layout, List, shown};
use crate::number::Number;
use crate::product::{Settings, multiply};

fn pair(name: &str, value: &Object<'_>) -> Result<[usize; 2]> {
    let problem = || {
        format!("`{name}` must be a whole number from 0 to 2**30, or a pair of them, not {value:?}")
    };
    let sizes = ints(name, value).map_err(|_| Failure::of_type(problem()))?;
    if !matches!(sizes.len(), 1 | 2) || !sizes.iter().all(|size| (0..=1 << 30).contains(size)) {
        return Err(Failure::of_value(problem()));
    }
    Ok([sizes[0], sizes[sizes.len() - 1]].map(|size| size as usize))
}

#[pyfunction]
pub fn conv2d<'py>(
    input: &Object<'py>,
    weight: &Object<'py>,
    bias: &Object<'py>,
    geometry: (Object<'py>, Object<'py>, Object<'py>),
    activation: &Object<'py>,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let given = [("input", input), ("weight", weight), ("bias", bias)];
    let call = Call::new(&given, &place)?;
    let (images, filters) = (
        call.input_as("input", None, call.dtype)?,
        call.input("weight", 4)?,
    );
    let [count, channels, high, wide] = std::array::from_fn(|axis| filters.shape()[axis]);
    let (batch, height, width) = match images.shape() {
        &[ref batch @ .., own, height, width] if batch.len() < 2 && own == channels => {
            (batch, height, width)
        }
        shape => {
            return Err(Failure::of_value(format!(
                "`input` has the shape {}, but must have ([images,] {channels}, height, width) \
                 because `weight` has {}",
                shown(shape),
                shown(filters.shape())
            )));
        }
    };
    call.check_shape("bias", &[count])?;
    let bias = call.optional_input("bias", 1)?;
    let epilogue = Settings {
        alpha: Number::ZERO,
        beta: Number::ONE,
        ..Settings::activated(activation)?
    };
    let convolution = Convolution::new([height, width], [high, wide])
        .stride(pair("stride", &geometry.0)?)
        .padding(pair("padding", &geometry.1)?)
        .dilation(pair("dilation", &geometry.2)?);
    let [rows, columns] = convolution
        .output()
        .map_err(renaming(&[("image", "input"), ("filter", "weight")]))?;

    let on = &call.device;
    let each = |own: &[usize]| batch.iter().chain(own).copied().collect::<List<_>>();
    let result = Array::new(on, &each(&[count, rows, columns]), call.dtype, false)?;
    if result.layout.size() > 0 {
        let images = reshaped(on, &images, &each(&[channels, height * width]))?;
        let filters = reshaped(on, &filters, &[count, channels * high * wide])?;
        let output = reshaped(on, &result, &each(&[count, rows * columns]))?;
        let pixels = output.matrices_transposed()?;
        let reads = [&images, &filters, bias.as_deref().unwrap_or(&filters)];
        call.run(&reads, &[&output], |stream| {
            with_scalar!(output.dtype(), T => stream.conv2d::<T>(
                convolution,
                images.matrix()?,
                filters.matrix()?,
                output.matrix()?
            ))?;
            if bias.is_none() && epilogue.activation.is_none() {
                return Ok(());
            }
            // A product with no terms is the epilogue alone.
            let [a, b] = [[rows * columns, 0], [0, count]]
                .map(|shape| filters.view(Layout::new(0, shape.map(|extent| (extent, 1)))));
            multiply(stream, [&a, &b, &pixels], bias.as_deref(), &epilogue)
        })?;
    }
    call.result(Cow::Owned(result), "", false)
}

//! Two-dimensional convolution.

use std::borrow::Cow;

use pyo3::prelude::*;
use weftblas::{Convolution, with_scalar};

use crate::argument::{Object, ints};
use crate::array::Array;
use crate::call::{Call, Place};
use crate::copy::reshaped;
use crate::error::{Failure, Result, renaming};
use crate::layout::{List, shown};
use crate::product::Settings;

/// Images whose pixels are not evenly spaced must be copied. They may be overlapping windows of one
/// picture, so only about this many elements are copied at a time.
const COPIED_ELEMENTS: usize = 1 << 23;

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
        call.input_as("input", call.dtype)?,
        call.input_as("weight", call.dtype)?,
    );
    let &[count, channels, high, wide] = filters.shape() else {
        return Err(Failure::of_value(format!(
            "`weight` has the shape {}, but must have (filters, channels, height, width)",
            shown(filters.shape())
        )));
    };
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
    let settings = Settings::activated(activation)?;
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
    if result.layout.size() == 0 {
        return call.result(Cow::Owned(result), "", false);
    }
    let depth = channels * high * wide;
    let filters = reshaped(on, &filters, &[count, depth])?;
    let convolve = |images: &Array, output: &Array| {
        let images = reshaped(on, images, &with_pixels_merged(images))?;
        let output = reshaped(on, output, &with_pixels_merged(output))?;
        let reads = [&images, &filters, bias.as_deref().unwrap_or(&filters)];
        call.run_sums(depth, &reads, &output, |stream| {
            with_scalar!(output.dtype(), T => {
                let mut options = settings.options::<T>();
                if let Some(bias) = &bias {
                    options = options.bias_per_row(bias.vector()?);
                }
                let (images, filters) = (images.matrix()?, filters.matrix()?);
                Ok(stream.conv2d_with(convolution, images, filters, output.matrix()?, options)?)
            })
        })
    };
    match *batch {
        [members]
            if images
                .layout
                .reshaped(&with_pixels_merged(&images))
                .is_none() =>
        {
            let step = (COPIED_ELEMENTS / (channels * height * width)).max(1);
            for first in (0..members).step_by(step) {
                let part = |array: &Array| {
                    let mut layout = array.layout.clone();
                    layout.advance(first, layout.strides[0]);
                    layout.shape[0] = step.min(members - first);
                    array.view(layout)
                };
                convolve(&part(&images), &part(&result))?;
            }
        }
        _ => convolve(&images, &result)?,
    }
    call.result(Cow::Owned(result), "", false)
}

/// The shape in which the library takes images: one axis for their rows and columns.
fn with_pixels_merged(images: &Array) -> List<usize> {
    let (front, pixels) = images.shape().split_at(images.shape().len() - 2);
    front
        .iter()
        .copied()
        .chain([pixels[0] * pixels[1]])
        .collect()
}

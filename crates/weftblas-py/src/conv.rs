//! Two-dimensional convolution and its transpose.

use std::borrow::Cow;

use pyo3::prelude::*;
use weftblas::{Convolution, with_scalar};

use crate::argument::{Object, ints};
use crate::array::Array;
use crate::call::{Call, Place};
use crate::copy::{assign, reshaped};
use crate::error::{Failure, Result, renaming};
use crate::layout::{List, shown};
use crate::matmul::typed_as_out;
use crate::product::Settings;

/// Images whose pixels are not evenly spaced must be copied. They may be overlapping windows of one
/// picture, so only about this many elements are copied at a time.
const COPIED_ELEMENTS: usize = 1 << 23;

/// The input, the weight, the bias and `out`.
type Operands<'py> = (Object<'py>, Object<'py>, Object<'py>, Object<'py>);
/// The stride, the padding, the dilation, the groups and the output's padding.
type Geometry<'py> = (
    Object<'py>,
    Object<'py>,
    Object<'py>,
    Object<'py>,
    Object<'py>,
);

fn pair(name: &str, least: usize, value: &Object<'_>) -> Result<[usize; 2]> {
    let problem = || {
        format!(
            "`{name}` must be a whole number from {least} to 2**30, or a pair of them, not {value:?}"
        )
    };
    let sizes = ints(name, value).map_err(|_| Failure::of_type(problem()))?;
    if !matches!(sizes.len(), 1 | 2)
        || !sizes
            .iter()
            .all(|size| (least as _..=1 << 30).contains(size))
    {
        return Err(Failure::of_value(problem()));
    }
    Ok([sizes[0], sizes[sizes.len() - 1]].map(|size| size as usize))
}

fn groups(value: &Object<'_>) -> Result<usize> {
    let problem = || format!("`groups` must be a whole number from 1 to 2**30, not {value:?}");
    match value
        .extract::<i128>()
        .map_err(|_| Failure::of_type(problem()))?
    {
        count @ 1..=0x4000_0000 => Ok(count as usize),
        _ => Err(Failure::of_value(problem())),
    }
}

/// The convolution of these shapes, and the shape of its result.
fn describe(
    input: &[usize],
    weight: &[usize],
    geometry: &Geometry<'_>,
    transposed: bool,
) -> Result<(Convolution, List<usize>)> {
    let (stride, padding, dilation, given_groups, output_padding) = geometry;
    let groups = groups(given_groups)?;
    let [whole, shared] = if transposed {
        ["channels", "filters"]
    } else {
        ["filters", "channels"]
    };
    let &[rows, per_group, high, wide] = weight else {
        return Err(Failure::of_value(format!(
            "`weight` has the shape {}, but must have ({whole}, {shared} / groups, height, width)",
            shown(weight)
        )));
    };
    let in_all = per_group.saturating_mul(groups);
    let [channels, count] = if transposed {
        [rows, in_all]
    } else {
        [in_all, rows]
    };
    let undivided = |name: &str, count: usize, things: &str| {
        Failure::of_value(format!(
            "`{name}` has {count} {things}, which {groups} groups do not divide"
        ))
    };
    let (batch, image) = match input {
        &[.., own, _, _] if own % groups != 0 => return Err(undivided("input", own, "channels")),
        _ if rows % groups != 0 => return Err(undivided("weight", rows, whole)),
        &[ref batch @ .., own, height, width] if batch.len() < 2 && own == channels => {
            (batch, [height, width])
        }
        shape => {
            return Err(Failure::of_value(format!(
                "`input` has the shape {}, but must have ([images,] {channels}, height, width) \
                 because `weight` has {} and `groups` is {groups}",
                shown(shape),
                shown(weight)
            )));
        }
    };
    let convolution = Convolution::new(image, [high, wide])
        .stride(pair("stride", 1, stride)?)
        .padding(pair("padding", 0, padding)?)
        .dilation(pair("dilation", 1, dilation)?)
        .output_padding(pair("output_padding", 0, output_padding)?)
        .groups(groups);
    let sides = if transposed {
        convolution.transposed_output()
    } else {
        convolution.output()
    };
    let sides = sides.map_err(renaming(&[("image", "input"), ("filter", "weight")]))?;
    Ok((
        convolution,
        batch.iter().copied().chain([count]).chain(sides).collect(),
    ))
}

#[pyfunction]
pub fn conv2d<'py>(
    operands: Operands<'py>,
    geometry: Geometry<'py>,
    transposed: bool,
    activation: &Object<'py>,
    allow_winograd: &Object<'py>,
    place: Place<'py>,
) -> Result<Object<'py>> {
    let (input, weight, bias, out) = &operands;
    let given = [
        ("input", input),
        ("weight", weight),
        ("bias", bias),
        ("out", out),
    ];
    let call = Call::new(&given, &typed_as_out(place, out)?)?;
    let shapes = [call.shape("input", None)?, call.shape("weight", None)?];
    let (convolution, shape) = describe(&shapes[0], &shapes[1], &geometry, transposed)?;
    let convolution = convolution.allow_winograd(allow_winograd.is_truthy()?);
    call.check_shape("bias", &[shape[shape.len() - 3]])?;
    call.check_shape("out", &shape)?;
    let settings = Settings::activated(activation)?;
    let (images, filters) = (
        call.input_as("input", call.dtype)?,
        call.input_as("weight", call.dtype)?,
    );
    let bias = call.optional_input("bias", 1)?;

    let on = &call.device;
    let out = call.has("out").then(|| call.operand("out")).transpose()?;
    let target = out.as_ref().and_then(Array::of);
    let is_writable = |target: &&Array| {
        let mut inputs = [&images, &filters].into_iter().chain(&bias);
        has_even_pixels(target) && !inputs.any(|own| own.shares_memory(target))
    };
    let result = match target.filter(is_writable) {
        Some(target) => Cow::Borrowed(target),
        None => Cow::Owned(Array::new(on, &shape, call.dtype, false)?),
    };
    let filters = reshaped(
        on,
        &filters,
        &[shapes[1][0], shapes[1][1..].iter().product()],
    )?;
    // In a transposed layer, each pixel of the result meets only some of these.
    let terms = filters.layout.size() / shape[shape.len() - 3].max(1);
    let convolve = |images: &Array, output: &Array| {
        let images = reshaped(on, images, &with_pixels_merged(images))?;
        let output = reshaped(on, output, &with_pixels_merged(output))?;
        let reads = [&images, &filters, bias.as_deref().unwrap_or(&filters)];
        call.run_sums(terms, &reads, &output, |stream| {
            with_scalar!(output.dtype(), T => {
                let mut options = settings.options::<T>();
                if let Some(bias) = &bias {
                    options = options.bias_per_row(bias.vector()?);
                }
                let (images, filters, output) = (images.matrix()?, filters.matrix()?, output.matrix()?);
                Ok(match transposed {
                    true => stream.conv_transpose2d_with(convolution, images, filters, output, options),
                    false => stream.conv2d_with(convolution, images, filters, output, options),
                }?)
            })
        })
    };
    match *images.shape() {
        _ if result.layout.size() == 0 => {}
        [members, channels, height, width] if !has_even_pixels(&images) => {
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
    match (target, result) {
        (Some(target), Cow::Owned(result)) => {
            assign(on, target, &result)?;
            call.result(Cow::Borrowed(target), "out", true)
        }
        (_, result) => call.result(result, "out", true),
    }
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

fn has_even_pixels(images: &Array) -> bool {
    images
        .layout
        .reshaped(&with_pixels_merged(images))
        .is_some()
}

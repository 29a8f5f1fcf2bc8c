//! Convolution, with a square filter and the padding that keeps the image's size.

use num_complex::Complex64;

use super::routines::{Call, GEMM, Inputs, Routine, matrix};
use super::shape::Shape;
use crate::runtime::{MatMut, MatRef, Stream, View};
use crate::types::{Convolution, DType, Geometry, Result, Scalar};
use crate::with_scalar;

/// `N` is NCHW, and `T` has the channels last.
pub(super) static CONV: Routine = Routine {
    name: "conv",
    sizes: &[
        "channels", "height", "width", "filters", "size", "stride", "batch",
    ],
    variants: &["N", "T"],
    dtypes: &[DType::F16, DType::BF16, DType::F32, DType::F64],
    family: "conv",
    awkward: &[&[8, 16, 16, 24, 0, 0, 2], &[8, 8, 8, 136, 0, 0, 1]],
    operands: |shape| {
        let [channels, height, width, filters, size, _, batch, ..] = shape.sizes;
        let [down, across] = output(shape);
        let pixels = down.saturating_mul(across);
        let (rows, cols) = if shape.transposes(0) {
            (filters, pixels)
        } else {
            (pixels, filters)
        };
        [
            matrix(
                channels,
                height.saturating_mul(width),
                batch,
                !shape.transposes(0),
            ),
            matrix(
                filters,
                channels.saturating_mul(size).saturating_mul(size),
                1,
                true,
            ),
            matrix(rows, cols, batch, false),
        ]
    },
    terms: |shape| shape.sizes[0] * shape.sizes[4].pow(2),
    call: |stream, call| with_scalar!(call.shape.dtype(), T => run::<T>(stream, call)),
    element,
    ..GEMM
};

fn output(shape: &Shape) -> [usize; 2] {
    let [_, height, width, _, size, stride, ..] = shape.sizes;
    [height, width].map(|side| (side + size / 2 * 2 - size) / stride + 1)
}

fn run<T: Scalar>(stream: &mut Stream, call: &Call) -> Result<()> {
    let ([_, height, width, _, size, stride, ..], [images, filters, output]) =
        (call.shape.sizes, call.views);
    let convolution = Convolution::new([height, width], [size; 2])
        .padding([size / 2; 2])
        .stride([stride; 2]);
    let output = if call.shape.transposes(0) {
        output
    } else {
        output.transpose()
    };
    stream.conv2d(
        convolution,
        MatRef::<T>::of(images),
        MatRef::of(filters),
        MatMut::of(output),
    )
}

fn element(inputs: &Inputs, [i, j, member]: [usize; 3]) -> Complex64 {
    let [channels, height, width, _, size, stride, ..] = inputs.shape.sizes;
    let (filter, pixel) = if inputs.shape.transposes(0) {
        (i, j)
    } else {
        (j, i)
    };
    let across = output(inputs.shape)[1];
    let within = |place: usize, tap: usize, side: usize| {
        (place * stride + tap)
            .checked_sub(size / 2)
            .filter(|&at| at < side)
    };
    let terms = (0..channels * size * size).filter_map(|tap| {
        let (y, x) = (
            within(pixel / across, tap / size % size, height)?,
            within(pixel % across, tap % size, width)?,
        );
        Some(
            inputs.at(0, [tap / (size * size), y * width + x, member])
                * inputs.at(1, [filter, tap, 0]),
        )
    });
    terms.sum()
}

/// Early, middle and late layers of an image network, in a batch that suits the device.
pub(super) fn typical(batch: usize) -> Vec<(Vec<usize>, f64, bool)> {
    let layers = [[64, 64], [128, 32], [256, 16]];
    layers
        .map(|[channels, side]| {
            (
                vec![channels, side, side, channels, 3, 1, batch],
                0.25,
                true,
            )
        })
        .into()
}

impl Stream {
    /// Notes a convolution, as the one with a square filter that has about the same work.
    pub(crate) fn note_convolution(
        &self,
        geometry: &Geometry,
        [images, filters, output]: [View; 3],
    ) {
        self.note_call("conv", &[images, filters, output], || {
            let [down, across] = geometry.axes;
            let size = (f64::from(down.filter) * f64::from(across.filter))
                .sqrt()
                .round() as usize;
            let stride = down.stride as usize;
            let [height, width] = [down, across].map(|axis| axis.output as usize * stride);
            let variant = if output.layout.is_row_major() {
                "N"
            } else {
                "T"
            };
            (
                variant,
                [
                    images.layout.rows,
                    height,
                    width,
                    filters.layout.rows,
                    size,
                    stride,
                    output.layout.batch,
                ],
            )
        });
    }
}

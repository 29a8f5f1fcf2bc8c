//! Convolution.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use weftblas::{DType, Stream};
use weftblas_check::{Array, Failure, Inputs, Layout, Op, Operand, Resident, Window};

use super::peers::{Address, Call, Clblast, Cublas, bind, cudnn};
use super::workload::{Argument, Family, Words, Work, Workload};
use crate::npy::byte_count;

pub const FAMILY: Family = Family {
    routines: &["conv"],
    parse,
    gpu: &[
        "conv f32 32 64 56 64 3",
        "conv f32 32 256 14 256 3",
        "conv f16 32 128 28 128 3",
    ],
    gpu_extra: &[
        "conv f32 32 3 224 64 7, stride 2",
        "conv f16 32 256 56 64 1",
    ],
    cpu: &["conv f32 4 64 28 64 3"],
};

/// The cross-correlation of NCHW images with OIHW filters.
struct Case {
    dtype: DType,
    window: Window,
    /// Of images, channels and filters.
    counts: [usize; 3],
}

/// `conv TYPE batch channels side filters size`, with "same" padding, then perhaps `stride N`.
fn parse(_: &str, words: &mut Words) -> Result<Box<dyn Workload>> {
    let dtype = words.dtype()?;
    let [batch, channels, side, filters, size] =
        words.sizes(["the batch count", "channels", "side", "filters", "size"])?;
    let [stride] = if words.flag("stride") {
        words.sizes(["the stride"])?
    } else {
        [1]
    };
    let window = Window {
        stride: [stride; 2],
        ..Window::same(side, size)
    };
    let [height, width] = window.convolution().output()?;
    for shape in [
        [batch, channels, side, side],
        [filters, channels, size, size],
        [batch, filters, height, width],
    ] {
        byte_count(dtype, &shape)?;
    }
    Ok(Box::new(Case {
        dtype,
        window,
        counts: [batch, channels, filters],
    }))
}

impl Workload for Case {
    fn work(&self) -> Work {
        let [_, [.., depth], output] = self.window.extents(self.counts);
        let outputs = output.iter().product::<usize>() as f64;
        Work::products(outputs * depth as f64, self.dtype)
    }

    fn arguments(&self) -> Vec<Argument> {
        let row_major = |extents| Argument::random(self.dtype, Layout::packed(extents, Op::T));
        self.window.extents(self.counts).map(row_major).into()
    }

    fn weftblas(&self, stream: &mut Stream, arrays: &[Resident]) -> weftblas::Result<()> {
        self.window
            .convolve(stream, [&arrays[0], &arrays[1], &arrays[2]])
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        arrays[2].verify_sample(output, 200, |index| {
            self.window
                .convolved(Inputs::Random, [&arrays[0], &arrays[1]], index)
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<Call> {
        cudnn::convolution(
            peer,
            self.dtype,
            &self.window,
            self.counts,
            arrays.try_into()?,
        )
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<Call> {
        ensure!(
            !self.dtype.is_complex(),
            "it has no such routine in {}",
            self.dtype
        );
        let ([images, weights, output], [batch, channels, filters]): ([Address; 3], _) =
            (arrays.try_into()?, self.counts);
        let window = self.window;
        let [side, size, padding, stride, dilation] = [
            window.image,
            window.filter,
            window.padding,
            window.stride,
            window.dilation,
        ]
        .map(|[both, _]| both);
        let (mode, at, queue, event) = (
            Clblast::CROSS_CORRELATION,
            0usize,
            peer.queue(),
            Clblast::NO_EVENT,
        );
        // SAFETY: the types are those of clblast_c.h, and the arrays have these sizes.
        Ok(unsafe {
            bind!(peer.library, Clblast::symbol(self.dtype, "convgemm")?, (
                mode, channels, side, side, size, size, padding, padding, stride, stride,
                dilation, dilation, filters, batch, images, at, weights, at, output, at, queue, event
            ) -> c_int)
        })
    }
}

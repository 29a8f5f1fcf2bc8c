//! Convolution.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use weftblas::DType;
use weftblas::internals::call::Call;
use weftblas_check::{Array, Failure, Inputs, Operand, Window};

use super::peers::{Address, Clblast, Cublas, PeerCall, bind, cudnn};
use super::workload::{Family, Workload};

pub const FAMILY: Family = Family {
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

/// The cross-correlation of images with OIHW filters.
pub struct Case {
    dtype: DType,
    window: Window,
    /// Of images, channels and filters.
    counts: [usize; 3],
    channels_last: bool,
}

impl Case {
    pub fn new(call: &Call) -> Result<Self> {
        call.convolution().output()?;
        let [channels, height, width, filters, size, stride, batch, _] = call.sizes;
        Ok(Self {
            dtype: call.dtype(),
            window: Window {
                image: [height, width],
                stride: [stride; 2],
                ..Window::same(height, size)
            },
            counts: [batch, channels, filters],
            channels_last: call.ops[0].transposes(),
        })
    }

    fn for_peer(&self, arrays: &[Address]) -> Result<[Address; 3]> {
        ensure!(!self.channels_last, "it is compared on NCHW images only");
        Ok(arrays.try_into()?)
    }
}

impl Workload for Case {
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        arrays[2].verify_sample(output, 200, |index| {
            self.window
                .convolved(Inputs::Random, [&arrays[0], &arrays[1]], index)
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        cudnn::convolution(
            peer,
            self.dtype,
            &self.window,
            self.counts,
            self.for_peer(arrays)?,
        )
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        ensure!(
            !self.dtype.is_complex(),
            "it has no such routine in {}",
            self.dtype
        );
        let ([images, weights, output], [batch, channels, filters]): ([Address; 3], _) =
            (self.for_peer(arrays)?, self.counts);
        let window = self.window;
        let [height, width] = window.image;
        let [size, padding, stride, dilation] = [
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
                mode, channels, height, width, size, size, padding, padding, stride, stride,
                dilation, dilation, filters, batch, images, at, weights, at, output, at, queue, event
            ) -> c_int)
        })
    }
}

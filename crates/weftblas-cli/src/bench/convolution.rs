//! Convolution.

use std::ffi::c_int;

use anyhow::{Context, Result, ensure};
use weftblas::DType;
use weftblas::internals::call::{Call, Flag};
use weftblas_check::{Array, Failure, Inputs, Layer, Operand, Window};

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
        "conv f32 32 256 14 256 3, winograd",
        "conv f16 32 144 56 144 3, groups 144",
        "conv f32 32 256 28 256 3, groups 32",
    ],
    cpu: &["conv f32 4 64 28 64 3"],
};

/// The cross-correlation of images with OIHW filters, or its transpose.
#[derive(Clone, Copy)]
pub struct Case {
    dtype: DType,
    layer: Layer,
    channels_last: bool,
    /// cuDNN's fastest algorithms that are passed over, since their results failed the check.
    rejected: usize,
}

impl Case {
    pub fn new(call: &Call) -> Result<Self> {
        let [
            channels,
            height,
            width,
            filters,
            size,
            stride,
            batch,
            groups,
        ] = call.sizes;
        let transposed = call.has(Flag::Transposed);
        let image = match transposed {
            true => call.convolution().transposed_output()?,
            false => call.convolution().output().map(|_| [height, width])?,
        };
        let window = Window {
            image,
            stride: [stride; 2],
            dilation: [call.dilation(); 2],
            padding: [call.paddings()[0]; 2],
            ..Window::same(height, size)
        };
        Ok(Self {
            dtype: call.dtype(),
            layer: Layer {
                window,
                counts: [batch, channels, filters],
                groups,
                transposed,
                winograd: call.has(Flag::Winograd),
                activation: call.activation(),
            },
            channels_last: call.ops[0].transposes(),
            rejected: 0,
        })
    }

    fn for_peer(&self, arrays: &[Address]) -> Result<[Address; 3]> {
        ensure!(!self.channels_last, "it is compared on NCHW images only");
        let plain = arrays
            .try_into()
            .ok()
            .filter(|_| self.layer.activation.is_none());
        plain.context("it is compared with no bias or activation")
    }
}

impl Workload for Case {
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let bias = (arrays.len() > 3).then(|| &arrays[2]);
        arrays[arrays.len() - 1].verify_sample(output, 200, |index| {
            (self.layer).expected(Inputs::Random, [&arrays[0], &arrays[1]], bias, index)
        })
    }

    fn other_way(&self, failed: bool) -> Option<Box<dyn Workload>> {
        let rejected = self.rejected + 1;
        (failed && rejected < 4).then(|| Box::new(Self { rejected, ..*self }) as _)
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        cudnn::convolution(
            peer,
            self.dtype,
            &self.layer,
            self.for_peer(arrays)?,
            self.rejected,
        )
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        ensure!(
            !self.dtype.is_complex(),
            "it has no such routine in {}",
            self.dtype
        );
        ensure!(
            self.layer.groups == 1 && !self.layer.transposed,
            "it has no such convolution"
        );
        let ([images, weights, output], [batch, channels, filters]): ([Address; 3], _) =
            (self.for_peer(arrays)?, self.layer.counts);
        let window = self.layer.window;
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

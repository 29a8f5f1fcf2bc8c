//! cuDNN, which stands in for cuBLAS on convolutions and shares its context and memory.

use std::ffi::{c_int, c_void};
use std::ptr;

use anyhow::{Context, Result, bail};
use weftblas::DType;
use weftblas_check::Window;

use super::cublas::Release;
use super::{Address, Cublas, Library, Peer, PeerCall, bind, ints, scalar};

const NCHW: c_int = 0;
const CROSS_CORRELATION: c_int = 1;
const TENSOR_OP_MATH: c_int = 1;
/// Keeps f32 off the tensor cores, which would cut it to TF32.
const FMA_MATH: c_int = 3;
/// Algorithms past these use Fourier's or Winograd's transform, which they may round to halves.
const DIRECT_ALGORITHMS: c_int = 4;
const ALGORITHMS: c_int = 8;

/// A `cudnnDataType_t`.
fn data_type(dtype: DType) -> Result<c_int> {
    Ok(match dtype {
        DType::F32 => 0,
        DType::F64 => 1,
        DType::F16 => 2,
        DType::BF16 => 9,
        _ => bail!("cuDNN has no {dtype}"),
    })
}

/// The fastest algorithm's call, for so many images, channels and filters.
///
/// They are timed here, because `cudnnFindConvolutionForwardAlgorithm` also tries them in TF32.
pub fn convolution(
    peer: &Cublas,
    dtype: DType,
    window: &Window,
    counts: [usize; 3],
    [x, w, y]: [Address; 3],
) -> Result<PeerCall> {
    let library = Library::load(&["libcudnn.so.9"])?;
    let (stored, summed) = (data_type(dtype)?, data_type(dtype.accumulator())?);
    let (math, algorithms) = if dtype.is_half() {
        (TENSOR_OP_MATH, DIRECT_ALGORITHMS)
    } else {
        (FMA_MATH, ALGORITHMS)
    };
    let ([batch, channels, filters], alpha, beta) =
        (ints(counts)?, scalar(1, dtype), scalar(0, dtype));
    let ([height, width], [rows, cols], [down, across]) = (
        ints(window.image)?,
        ints(window.filter)?,
        ints(window.output())?,
    );
    let ([pad_y, pad_x], [step_y, step_x], [gap_y, gap_x]) = (
        ints(window.padding)?,
        ints(window.stride)?,
        ints(window.dilation)?,
    );

    peer.finish()?;
    let mut owners = Vec::new();
    let mut create = |kind: &str| {
        let mut object = ptr::null_mut::<c_void>();
        let to_object = &raw mut object;
        // SAFETY: every kind is made through a pointer to its handle, and destroyed by that handle.
        unsafe {
            bind!(library, format!("cudnnCreate{kind}"), (to_object) -> c_int)()?;
            owners.push(Release(
                bind!(library, format!("cudnnDestroy{kind}"), (object) -> c_int),
            ));
        }
        anyhow::Ok(object)
    };
    let (handle, images, output) = (
        create("")?,
        create("TensorDescriptor")?,
        create("TensorDescriptor")?,
    );
    let (weights, geometry) = (
        create("FilterDescriptor")?,
        create("ConvolutionDescriptor")?,
    );
    // SAFETY: the types are those of cudnn_ops.h and cudnn_cnn.h.
    unsafe {
        bind!(library, "cudnnSetTensor4dDescriptor", (images, NCHW, stored, batch, channels, height, width) -> c_int)(
        )?;
        bind!(library, "cudnnSetTensor4dDescriptor", (output, NCHW, stored, batch, filters, down, across) -> c_int)(
        )?;
        bind!(library, "cudnnSetFilter4dDescriptor", (weights, stored, NCHW, filters, channels, rows, cols) -> c_int)(
        )?;
        bind!(library, "cudnnSetConvolution2dDescriptor", (
            geometry, pad_y, pad_x, step_y, step_x, gap_y, gap_x, CROSS_CORRELATION, summed
        ) -> c_int)()?;
        bind!(library, "cudnnSetConvolutionMathType", (geometry, math) -> c_int)()?;
    }

    let attempt = |algorithm: c_int| {
        let mut size = 0usize;
        let to_size = &raw mut size;
        // SAFETY: the types are those of cudnn_cnn.h, and the arrays and workspace have these sizes.
        let (workspace, mut call) = unsafe {
            bind!(library, "cudnnGetConvolutionForwardWorkspaceSize", (
                handle, images, weights, geometry, output, algorithm, to_size
            ) -> c_int)()?;
            let workspace = peer.allocate(size.max(1))?;
            let room = workspace.address;
            (
                workspace,
                bind!(library, "cudnnConvolutionForward", (
                handle, alpha, images, x, weights, w, geometry, algorithm, room, size, beta, output, y
            ) -> c_int),
            )
        };
        anyhow::Ok((peer.best_time(&mut call)?, call, workspace))
    };
    let (working, failed): (Vec<_>, Vec<_>) = (0..algorithms).map(attempt).partition(Result::is_ok);
    let fastest = working.into_iter().flatten().min_by_key(|(time, ..)| *time);
    let (_, mut call, workspace) = fastest
        .map(Ok)
        .or(failed.into_iter().next())
        .context("no algorithm")??;
    Ok(Box::new(move || {
        let _in_use = (&owners, &workspace);
        call()
    }))
}

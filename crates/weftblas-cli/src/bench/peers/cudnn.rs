//! cuDNN, which stands in for cuBLAS on convolutions and shares its context and memory.

use std::ffi::{c_int, c_void};
use std::ptr;

use anyhow::{Context, Result, bail};
use weftblas::DType;
use weftblas_check::Layer;

use super::cublas::Release;
use super::{Address, Cublas, Library, Peer, PeerCall, bind, ints, scalar};

const NCHW: c_int = 0;
const CROSS_CORRELATION: c_int = 1;
const TENSOR_OP_MATH: c_int = 1;
/// Keeps f32 off the tensor cores, which would cut it to TF32.
const FMA_MATH: c_int = 3;
/// The counts of the direct algorithms and of all, forwards and for the gradient by the data. The
/// others use Fourier's or Winograd's transform, which they may round to halves.
const ALGORITHMS: [[c_int; 2]; 2] = [[4, 8], [2, 6]];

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

/// The call of the fastest algorithm after the `rejected` ones.
///
/// They are timed here, because `cudnnFindConvolutionForwardAlgorithm` also tries them in TF32.
/// This interface plans afresh at each call, which takes the host longer than many layers take the
/// card. So each is also timed as a CUDA graph, which costs what a program that keeps its plans pays.
pub fn convolution(
    peer: &Cublas,
    dtype: DType,
    layer: &Layer,
    [x, w, y]: [Address; 3],
    rejected: usize,
) -> Result<PeerCall> {
    let library = Library::load(&["libcudnn.so.9"])?;
    let (stored, summed) = (data_type(dtype)?, data_type(dtype.accumulator())?);
    let math = if dtype.is_half() {
        TENSOR_OP_MATH
    } else {
        FMA_MATH
    };
    let algorithms = ALGORITHMS[usize::from(layer.transposed)][usize::from(!dtype.is_half())];
    let (alpha, beta, window) = (scalar(1, dtype), scalar(0, dtype), layer.window);
    let ([batch, channels, filters], [groups]) = (ints(layer.counts)?, ints([layer.groups])?);
    // The descriptors are those of the convolution whose transpose it is.
    let [channels, filters] = if layer.transposed {
        [filters, channels]
    } else {
        [channels, filters]
    };
    let per_group = channels / groups;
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
    let (stream, owner) = peer.new_stream()?;
    owners.push(owner);
    // SAFETY: the types are those of cudnn_ops.h and cudnn_cnn.h.
    unsafe {
        bind!(library, "cudnnSetTensor4dDescriptor", (images, NCHW, stored, batch, channels, height, width) -> c_int)(
        )?;
        bind!(library, "cudnnSetTensor4dDescriptor", (output, NCHW, stored, batch, filters, down, across) -> c_int)(
        )?;
        bind!(library, "cudnnSetFilter4dDescriptor", (weights, stored, NCHW, filters, per_group, rows, cols) -> c_int)(
        )?;
        bind!(library, "cudnnSetConvolution2dDescriptor", (
            geometry, pad_y, pad_x, step_y, step_x, gap_y, gap_x, CROSS_CORRELATION, summed
        ) -> c_int)()?;
        bind!(library, "cudnnSetConvolutionMathType", (geometry, math) -> c_int)()?;
        bind!(library, "cudnnSetConvolutionGroupCount", (geometry, groups) -> c_int)()?;
        bind!(library, "cudnnSetStream", (handle, stream) -> c_int)()?;
    }

    let (routine, [first, second, result], [a, b]) = match layer.transposed {
        true => ("BackwardData", [weights, output, images], [w, x]),
        false => ("Forward", [images, weights, output], [x, w]),
    };
    let attempt = |algorithm: c_int| {
        let mut size = 0usize;
        let to_size = &raw mut size;
        // SAFETY: the types are those of cudnn_cnn.h, and the arrays and workspace have these sizes.
        let (workspace, mut plain) = unsafe {
            bind!(library, format!("cudnnGetConvolution{routine}WorkspaceSize"), (
                handle, first, second, geometry, result, algorithm, to_size
            ) -> c_int)()?;
            let workspace = peer.allocate(size.max(1))?;
            let room = workspace.address;
            (
                workspace,
                bind!(library, format!("cudnnConvolution{routine}"), (
                handle, alpha, first, a, second, b, geometry, algorithm, room, size, beta, result, y
            ) -> c_int),
            )
        };
        let plain_time = peer.best_time(&mut plain)?;
        let recorded = peer
            .record(stream, &mut plain)
            .and_then(|mut call| Ok((peer.best_time(&mut call)?, call)));
        let (time, call) = recorded
            .ok()
            .filter(|(time, _)| *time < plain_time)
            .unwrap_or((plain_time, plain));
        anyhow::Ok((time, call, workspace))
    };
    let (working, failed): (Vec<_>, Vec<_>) = (0..algorithms).map(attempt).partition(Result::is_ok);
    let mut working = Vec::from_iter(working.into_iter().flatten());
    working.sort_by_key(|(time, ..)| *time);
    let fastest = working.into_iter().nth(rejected);
    let (_, mut call, workspace) = fastest
        .map(Ok)
        .or(failed.into_iter().next())
        .context("no algorithm")??;
    Ok(Box::new(move || {
        let _in_use = (&owners, &workspace);
        call()
    }))
}

//! A self-tuning OpenCL BLAS.
//!
//! Open a [`Device`], make a [`Stream`], put data in [`Buffer`]s, and call routines on views of
//! them. Layout, transposition and batching belong to the views, so each routine has one form.
//!
//! ```
//! let device = weftblas::Device::open_default()?;
//! let mut stream = device.stream()?;
//!
//! let a = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let c = stream.zeros::<f32>(4)?;
//! let a = a.row_major(2, 3)?;
//! stream.gemm(1.0, a, a.transpose(), 0.0, c.row_major_mut(2, 2)?)?;
//!
//! assert_eq!(stream.download(&c)?, [14.0, 32.0, 32.0, 77.0]);
//! # Ok::<(), weftblas::Error>(())
//! ```
//!
//! What this documentation shows is stable. Items hidden from it, the wording of errors and logs,
//! and the names and parameters of kernels may change in any release.

mod buffer;
mod cache;
mod child;
mod convolution;
mod db;
mod device;
mod error;
mod event;
mod family;
mod home;
mod host;
mod index_buffer;
mod lanes;
mod plan;
mod probe;
mod programs;
mod routine;
mod scalar;
mod stream;
mod view;

#[doc(hidden)]
pub mod internals;
pub mod tune;

/// Staggering the rounds of threads that share a device: start at [`Pacer`](interleave::Pacer).
pub mod interleave {
    pub use weftblas_interleave::{
        Interleave, InvalidInterleave, Lane, Pacer, Round, RunError, Runner, Setup, Statistics,
        Summary, search,
    };
}

pub use half::{bf16, f16};
pub use num_complex::{Complex32, Complex64};
pub use weftblas_cl::{DeviceInfo, DeviceKind, RawHandle};
pub use weftblas_interleave::Interleave;

pub use buffer::Buffer;
pub use convolution::Convolution;
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use event::Event;
pub use host::{
    Host, HostGemmOptions, HostMatrix, HostMut, HostRef, HostSymmetric, HostTriangular,
};
pub use index_buffer::IndexBuffer;
pub use routine::{Activation, Extras, Extreme, GemmMember, GemmOptions, Reduction};
pub use scalar::{DType, Scalar};
pub use stream::Stream;
pub use view::{Banded, Operator, Symmetric, Triangle, Triangular};
pub use view::{MatMut, MatRef, Matrix, Read, VecMut, VecRef, Vector, Write};

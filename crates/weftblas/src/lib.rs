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

mod db;
mod family;
mod host;
mod routine;
mod runtime;
mod types;

#[doc(hidden)]
pub mod internals;
pub mod tune;

/// Arrays of any rank and element type: start at [`Stream::apply`] and [`Stream::fold`].
pub mod array {
    pub use crate::family::array::{Fold, Operation};
    pub use crate::routine::Input;
    pub use crate::runtime::Tensor;
    pub use crate::types::{Constant, ElementType};
}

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

pub use host::{
    Host, HostGemmOptions, HostMatrix, HostMut, HostRef, HostSymmetric, HostTriangular,
};
pub use routine::{Cholesky, LogDeterminant, Lu, Qr, Refinement, Reflectors};
pub use routine::{Extras, Extreme, GemmGroup, GemmMember, GemmOptions, Reduction, Scales};
pub use runtime::{Banded, Operator, Symmetric, Triangular};
pub use runtime::{Buffer, Device, Event, IndexBuffer, Stream};
pub use runtime::{MatMut, MatRef, Matrix, Read, VecMut, VecRef, Vector, Write};
pub use tune::warm::{Warm, Warmed};
pub use types::{
    Activation, Convolution, DType, Element, Error, ErrorKind, MatrixElement, Result, Scalar,
    Triangle,
};

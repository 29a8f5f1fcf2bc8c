//! Strided views of buffers. Bounds are checked once, when a view is made.

mod erased;
mod matrix;
mod structured;
mod tensor;
mod vector;

pub(crate) use erased::{Structured, View};
pub use matrix::{MatMut, MatRef, Matrix};
pub use structured::{Banded, Operator, Symmetric, Triangular};
pub use tensor::Tensor;
pub(crate) use tensor::row_major_strides;
pub use vector::{VecMut, VecRef, Vector};

/// Marks a view that routines only read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Read;

/// Marks a view that routines may write.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Write;

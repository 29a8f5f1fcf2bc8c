//! The routines, as methods of [`Stream`](crate::Stream).
//!
//! Each is generic only at its surface: it erases the element type, checks its arguments, takes
//! the trivial exits, and hands a canonical problem to a family.

mod array;
pub(crate) mod call;
mod conv;
mod emulated;
mod extras;
mod factor;
mod gemm;
mod gemm_grouped;
mod gemm_i8;
mod gemm_listed;
mod level3;
mod map;
mod matvec;
mod pack;
mod rank;
mod reduce;
mod rotation;
mod trsv;

pub use array::Input;
pub use emulated::{F64Speeds, is_emulation_asked};
pub use extras::{Extras, GemmOptions};
pub use factor::{Cholesky, LogDeterminant, Lu, Qr, Refinement, Reflectors};
pub(crate) use gemm::{Product, check_product};
pub use gemm_grouped::GemmGroup;
pub use gemm_i8::Scales;
pub use gemm_listed::GemmMember;
pub use reduce::{Extreme, Reduction};

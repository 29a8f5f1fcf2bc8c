//! The lowest layer: element types, layouts and errors, as plain data.

mod activation;
mod convolution;
mod element;
mod error;
mod layout;
mod overlap;
mod pattern;
mod precision;
mod stored;

pub use activation::Activation;
pub use convolution::Convolution;
pub(crate) use convolution::{Axis, Geometry};
pub(crate) use element::Number;
pub use element::{DType, MatrixElement, Scalar};
pub use error::{Error, ErrorKind, Result};
pub(crate) use layout::{Layout, ranges};
pub(crate) use overlap::{gcd, share_an_element};
pub use pattern::Triangle;
pub(crate) use pattern::{Pattern, Storage, Structure};
pub use precision::{Arithmetic, Precision};
pub use stored::{Constant, Element, ElementType, Encoding};

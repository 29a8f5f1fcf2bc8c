//! A host reference for weftblas, with error bounds, guard zones and generated test cases.
//!
//! An [`Operand`] lays values out in a buffer, between guards. [`Arithmetic`] computes what a
//! routine should give, with the error that rounding allows. A [`Scope`] lists every family's
//! [`Case`]s for a device. This crate serves `weft` and the tests; its API is not stable.

mod array;
mod bound;
mod case;
mod cases;
mod layer;
mod layout;
mod level2;
mod level3;
mod operand;
mod product;
mod profile;
mod resident;
mod residual;
mod sample;
mod scope;
mod sketch;
mod structure;
mod tensor;

pub use array::{Array, round};
pub use bound::{Arithmetic, Expected, Inputs};
pub use case::{Case, Failure, Group};
pub use cases::pack::Window;
pub use cases::reduce::{Sum, first_extreme};
pub use layer::Layer;
pub use layout::{Index, Layout, Spacing};
pub use level2::{Action, Level2};
pub use level3::Level3;
pub use operand::{Operand, random_element, random_value};
pub use product::Product;
pub use profile::{MODELLED_CHIPS, Profile};
pub use resident::Resident;
pub use residual::{Householder, Residuals};
pub use sample::Sample;
pub use scope::{Scope, parse_force};
pub use sketch::Elements;
pub use structure::{Storage, Structure, Structured};
pub use weftblas::internals::call::Op;
pub use weftblas::{with_element, with_scalar};

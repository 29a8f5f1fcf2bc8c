//! Every exported routine: its arguments, and the operands that they describe.
//!
//! Arguments are checked as they are used, which is in the order that Netlib checks them.

mod blas;
mod lapack;

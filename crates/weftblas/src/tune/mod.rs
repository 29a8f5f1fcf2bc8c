//! Tuning your own OpenCL kernel, with the search and the safeguards that `weft tune` uses.
//!
//! Describe the kernel with a [`KernelTuner`]. Its candidates are compiled and run in worker
//! processes, which are copies of your program: `main` must begin with [`serve_if_worker`].

pub(crate) mod blas;
pub(crate) mod child;
mod custom;
mod failure;
mod pool;
mod protocol;
pub(crate) mod supervisor;
mod timing;
pub(crate) mod warm;
mod worker;

pub use custom::{Candidate, Grid, KernelTuner, Outputs, Trial, Tuned};
pub use failure::{Failure, FailureKind};
pub use worker::serve_if_worker;

const MAX_BUDGET: std::time::Duration = std::time::Duration::from_secs(30 * 24 * 3600);

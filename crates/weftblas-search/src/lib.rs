//! Finds the fastest configuration of a parameterised program in few measurements.
//!
//! A [`Space`] lists the parameters and their constraints. A [`Search`] proposes batches of
//! points and learns from their times; the caller builds and runs them however it likes.
//! [`timing`] turns noisy clocks into decisions.
//!
//! This crate serves `weftblas` and may change in any release. The stable way to use it is
//! `weftblas::tune::KernelTuner`.
//!
//! ```
//! use weftblas_search::{Search, Space};
//!
//! let space = Space::new()
//!     .parameter("tile", [8, 16, 32, 64])
//!     .parameter("unroll", [1, 2, 4, 8])
//!     .constraint(|p| p[0] * p[1] <= 128);
//! let mut search = Search::new(space, 1);
//! loop {
//!     let batch = search.ask(4);
//!     if batch.is_empty() {
//!         break;
//!     }
//!     for point in batch {
//!         let seconds = 1.0 / f64::from(point[0]) + 0.01 / f64::from(point[1]);
//!         search.tell(point, Some(seconds));
//!     }
//! }
//! assert_eq!(search.best().unwrap().0, [64, 2]);
//! ```

mod features;
mod importance;
mod model;
mod search;
mod space;
pub mod timing;

pub use importance::importance;
pub use search::Search;
pub use space::{Point, Space};

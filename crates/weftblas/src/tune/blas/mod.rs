//! Tuning the library's own routines: what `weft tune` runs.
//!
//! Calls that share a database key become one [`target`]. The [`schedule`] decides what to compile
//! and time next, the [`survey`] tells it which programs a candidate needs, and a [`runner`] in
//! each worker does the work.

mod arena;
mod candidates;
mod convolution;
mod gather;
mod job;
mod journal;
mod kernel_search;
mod level2;
mod level3;
mod outcome;
mod programs;
mod record;
mod routines;
mod runner;
mod schedule;
mod session;
mod settle;
mod shape;
mod store;
mod survey;
mod sweeps;
mod target;
mod typical;
mod verify;

pub use outcome::{Outcome, Progress, Status};
pub(crate) use record::RECORD_VARIABLE;
pub use record::{Recording, SHAPES_FORMAT};
pub use routines::{ROUTINES, Routine, SIZE_NAMES};
pub(super) use runner::{Request, Runner};
pub use session::{Options, tune};
pub use shape::Shape;
pub use typical::typical_shapes;

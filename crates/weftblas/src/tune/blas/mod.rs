//! Tuning the library's own routines: what `weft tune` runs.
//!
//! Calls that share a database key become one [`target`]. The [`schedule`] decides what to compile
//! and time next, the [`survey`] tells it which programs a candidate needs, and a [`runner`] in
//! each worker does the work.

mod arena;
mod candidates;
mod gather;
mod job;
mod journal;
mod kernel_search;
mod level3;
mod outcome;
mod portfolio;
mod programs;
mod reference;
mod residual;
mod routines;
mod run;
mod runner;
mod schedule;
mod session;
mod settle;
mod shortfall;
mod store;
mod survey;
mod target;
mod trial;
mod typical;
mod verify;

pub use journal::forget_interrupted;
pub use outcome::{Change, Outcome, Progress, Status, Subject};
pub use routines::{TUNABLE, Tunable};
pub use run::{Options, tune};
pub(super) use runner::{Request, Runner};
pub use typical::typical_shapes;

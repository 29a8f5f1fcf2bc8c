//! What the `weft` command and the preloaded library tell each other. Not a stable API.
//!
//! The command cannot link the library, which would give it BLAS's symbols.
#![cfg(target_os = "linux")]

mod race;
mod tally;

pub use race::{RACE_SYMBOL, Race, RaceEvent, RaceListener, RaceRequest, Standing, Threshold};
pub use tally::{Calls, Place, TALLY_VARIABLE, Tally, Totals, headline};

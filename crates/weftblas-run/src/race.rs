//! Asking the library to measure thresholds ahead of any program.

use std::ffi::{CStr, c_char};

use serde::{Deserialize, Serialize};

/// The name under which the library has a [`Race`].
pub const RACE_SYMBOL: &CStr = c"weft_race_v1";

/// Takes a [`RaceRequest`] in JSON.
pub type Race = unsafe extern "C" fn(*const c_char, RaceListener);

/// Takes a [`RaceEvent`] in JSON.
pub type RaceListener = unsafe extern "C" fn(*const c_char);

/// What to measure.
#[derive(Serialize, Deserialize)]
pub struct RaceRequest {
    /// As for `WEFT_DEVICE`.
    pub device: String,
    /// The files of the host's libraries. With none at all, the system's are used.
    pub libraries: Vec<String>,
    /// Whether to add those that programs have made large calls of.
    pub with_known_libraries: bool,
    /// Names such as `gemm` or `dgesv`; none stands for all.
    pub routines: Vec<String>,
    /// The types of the routines whose names give none.
    pub dtypes: Vec<String>,
    /// The time to take.
    pub seconds: f64,
    /// Whether to forget earlier times.
    pub fresh: bool,
}

/// News of a race.
#[derive(Serialize, Deserialize)]
pub enum RaceEvent {
    /// One routine is done with.
    Raced(Threshold),
    /// The request cannot be served, for this cause.
    Failed(String),
}

/// The device against one library, in one routine.
#[derive(Serialize, Deserialize)]
pub struct Threshold {
    /// Such as `dgemm`.
    pub routine: String,
    /// The library's file.
    pub library: String,
    /// Where calls will run.
    #[serde(flatten)]
    pub standing: Standing,
}

/// Where a routine's calls will run.
#[derive(Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub enum Standing {
    /// Large ones go to the device.
    Device {
        /// The threshold.
        from_order: u32,
    },
    /// The device was not faster.
    Host {
        /// The largest order that was tried.
        timed_to_order: u32,
    },
    /// The time ran out.
    Unfinished,
    /// The device cannot run the routine.
    Refused {
        /// Why not.
        cause: String,
    },
}

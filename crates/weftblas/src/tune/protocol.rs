//! What the tuner and its workers say to each other.

use serde::{Deserialize, Serialize};

use super::{Failure, blas, custom, warm};

/// Set in a worker's environment, to the index of its device.
pub const WORKER_VARIABLE: &str = "WEFT_TUNE_WORKER";

#[derive(Serialize, Deserialize)]
pub enum Request {
    Blas(blas::Request),
    Custom(custom::Request),
    Warm(warm::Request),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The first message: the worker has its device, or says why not.
    Started(Result<(), String>),
    Done(Result<Answer, Failure>),
    /// The failure left the context unusable, as a fault does on NVIDIA.
    Poisoned(Failure),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    /// Seconds a call, for each candidate that was timed.
    pub times: Vec<Option<f64>>,
    /// The index of a final's winner.
    pub winner: Option<usize>,
    /// How far each finalist's times scattered, as a fraction of them.
    pub noise: Vec<f64>,
    /// Travels after the message, as raw bytes.
    #[serde(skip)]
    pub payload: Vec<u8>,
}

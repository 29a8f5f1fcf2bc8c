//! The ways in which a candidate can fail.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::types::{Error, ErrorKind};

/// Compilers' logs can run to megabytes.
const MAX_DETAIL_CHARS: usize = 2000;

/// How a candidate failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The compiler refused it.
    Build,
    /// The driver refused to run it, or reported a fault.
    Launch,
    /// Its worker process died.
    Crash,
    /// It was still compiling or running when its time was up.
    Timeout,
    /// It gave a wrong answer, or wrote outside its output.
    Wrong,
}

/// Why a candidate has no time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The kind of failure.
    pub kind: FailureKind,
    /// What the compiler, the driver or the check said.
    pub detail: String,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, detail: impl fmt::Display) -> Self {
        Self {
            kind,
            detail: detail.to_string().chars().take(MAX_DETAIL_CHARS).collect(),
        }
    }
}

#[doc(hidden)]
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(
            if error.kind() == ErrorKind::Build {
                FailureKind::Build
            } else {
                FailureKind::Launch
            },
            error,
        )
    }
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Build => "did not build",
            Self::Launch => "did not run",
            Self::Crash => "crashed",
            Self::Timeout => "timed out",
            Self::Wrong => "wrong answer",
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail)
    }
}

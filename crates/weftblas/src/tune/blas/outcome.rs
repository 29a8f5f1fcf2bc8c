//! What a run reports, as it goes and at its end.

use std::time::Duration;

use weftblas_search::importance;

use super::kernel_search::point;
use super::target::Target;
use crate::family::Config;
use crate::routine::call::Call;
use crate::tune::Failure;

/// Counts so far.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Time since the start.
    pub elapsed: Duration,
    /// Compiles that have ended.
    pub compiled: usize,
    /// Candidates that got a time.
    pub timed: usize,
    /// Candidates that failed.
    pub failed: usize,
    /// Buckets that have a verified row.
    pub stored: usize,
    /// The time of all compiling processes together.
    pub compile_seconds: f64,
    /// The time for which the timing process was busy.
    pub timer_seconds: f64,
}

/// How a bucket ended.
#[derive(Clone, Debug)]
pub enum Status {
    /// A verified configuration was stored; it may be the one that calls got before.
    Stored {
        /// What calls got before.
        before: Config,
        /// What they get now.
        after: Config,
        /// Seconds a call now.
        seconds: f64,
        /// The old time over the new, from the finals between them.
        speedup: f64,
    },
    /// The budget ran out before a row was stored.
    OutOfTime,
    /// It cannot be tuned here, for this reason.
    Impossible(String),
}

/// What became of one bucket.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The shape that it was timed on.
    pub shape: Call,
    /// The summed weights of the shapes that fall in it.
    pub weight: f64,
    /// How it ended.
    pub status: Status,
    /// The number of candidates that got a time.
    pub timed: usize,
    /// The candidates that did not.
    pub failures: Vec<(Config, Failure)>,
    /// Each new best: seconds into the run, and seconds a call.
    pub history: Vec<(f64, f64)>,
    /// The fastest kernel's name, with each parameter and the share of the variance that it explains.
    pub importance: Vec<(&'static str, &'static str, f64)>,
}

impl Outcome {
    pub(super) fn skipped(shape: Call, weight: f64, reason: String) -> Self {
        Self {
            shape,
            weight,
            status: Status::Impossible(reason),
            timed: 0,
            failures: Vec::new(),
            history: Vec::new(),
            importance: Vec::new(),
        }
    }

    pub(super) fn of(target: &Target) -> Self {
        let stored = target.stored.and_then(|(after, speedup)| {
            Some(Status::Stored {
                before: target.incumbent?,
                after,
                seconds: target.seconds(&after)?,
                speedup,
            })
        });
        let unstored = match target.failures.first() {
            Some((_, failure)) if target.ranking.is_empty() => {
                Status::Impossible(failure.to_string())
            }
            _ => Status::OutOfTime,
        };
        Self {
            shape: target.shape,
            weight: target.weight,
            status: stored.unwrap_or(unstored),
            timed: target.ranking.len(),
            failures: target.failures.clone(),
            history: target.history.clone(),
            importance: parameter_shares(target),
        }
    }
}

fn parameter_shares(target: &Target) -> Vec<(&'static str, &'static str, f64)> {
    let Some((leader, _)) = target.ranking.first() else {
        return Vec::new();
    };
    let alike = target.ranking_of(leader.kernel);
    let points: Vec<_> = alike
        .map(|(config, seconds)| (point(config), *seconds))
        .collect();
    let measured: Vec<_> = points
        .iter()
        .map(|(point, seconds)| (point.as_slice(), *seconds))
        .collect();
    let shares = leader.kernel.params.iter().zip(importance(&measured));
    shares
        .map(|(param, share)| (leader.kernel.name, param.name, share))
        .collect()
}

//! What a run reports, as it goes and at its end.

use std::time::Duration;

use weftblas_search::importance;

use super::kernel_search::point;
use super::target::Target;
use crate::family::Config;
use crate::routine::call::Call;
use crate::tune::Failure;

/// One process's times differ from another's by about this much, however steady each is.
const LEAST_NOISE: f64 = 0.02;
/// The noise between two configurations that were each timed once, and met in no final.
const SINGLE_TIMING_NOISE: f64 = 0.1;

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
    /// Buckets and portfolios that have a verified row.
    pub stored: usize,
    /// The time of all compiling processes together.
    pub compile_seconds: f64,
    /// The time for which the timing process was busy.
    pub timer_seconds: f64,
}

impl Progress {
    /// The counts of this part of a run and of the `next`.
    pub(super) fn plus(&self, next: &Self) -> Self {
        Self {
            elapsed: self.elapsed + next.elapsed,
            compiled: self.compiled + next.compiled,
            timed: self.timed + next.timed,
            failed: self.failed + next.failed,
            stored: self.stored + next.stored,
            compile_seconds: self.compile_seconds + next.compile_seconds,
            timer_seconds: self.timer_seconds + next.timer_seconds,
        }
    }
}

/// What an [`Outcome`] is about.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A bucket, by the shape that it was timed on.
    Shape(Call),
    /// Something that serves many shapes, by a name for the user.
    Label(String),
}

/// What a stored row changes.
#[derive(Clone, Debug)]
pub struct Change {
    /// What calls got before: one configuration, or several that they chose among.
    pub before: Vec<Config>,
    /// What they get now.
    pub after: Vec<Config>,
    /// Seconds a call now, as the row has it.
    pub seconds: f64,
    /// The old time over the new.
    pub speedup: f64,
    /// The fraction by which the two times could differ by chance.
    pub noise: f64,
}

impl Change {
    /// Whether the speeds differ by more than the noise.
    pub fn is_real(&self) -> bool {
        self.speedup.ln().abs() > self.noise.max(LEAST_NOISE).ln_1p()
    }

    /// What storing `row` changes for `target`, whose champion has just passed its check.
    pub(super) fn of(target: &Target, row: &[(Config, f64)]) -> Option<Self> {
        let &(after, seconds) = row.first()?;
        let incumbent = (
            target.incumbent?,
            target.seconds(&target.champion?)? * target.speedup,
        );
        let serving = target.unsearched.iter().find_map(|&(config, seconds)| {
            (Some(config) == target.serving).then_some((config, seconds?))
        });
        let (before, seconds_before) = serving.unwrap_or(incumbent);
        let met_in_finals = serving.is_none() && Some(after) == target.champion;
        let (speedup, noise) = match before == after {
            true => (1.0, 0.0),
            false if met_in_finals => (target.speedup, target.noise),
            false => (seconds_before / seconds, SINGLE_TIMING_NOISE),
        };
        Some(Self {
            before: vec![before],
            after: vec![after],
            seconds,
            speedup,
            noise,
        })
    }
}

/// How a subject ended.
#[derive(Clone, Debug)]
pub enum Status {
    /// A verified row was stored; it may hold what calls got before.
    Stored(Change),
    /// The budget ran out before a row was stored.
    OutOfTime,
    /// It cannot be tuned here, for this reason.
    Impossible(String),
}

/// What became of one subject. Every report of a run is made from a list of these.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What was tuned.
    pub subject: Subject,
    /// The summed weights of its shapes.
    pub weight: f64,
    /// How it ended.
    pub status: Status,
    /// If the budget ran out before it was searched and stored, an estimate of one that would do.
    pub budget_needed: Option<Duration>,
    /// The number of candidates that got a time.
    pub timed: usize,
    /// The candidates that did not.
    pub failures: Vec<(Config, Failure)>,
    /// How many of both kinds come from an interrupted run.
    pub resumed: usize,
    /// Each new best: seconds into the run, and seconds a call.
    pub history: Vec<(f64, f64)>,
    /// The fastest kernel's name, with each parameter and the share of the variance that it explains.
    pub importance: Vec<(&'static str, &'static str, f64)>,
}

impl Outcome {
    /// One with no candidates yet.
    pub fn new(subject: Subject, weight: f64, status: Status) -> Self {
        Self {
            subject,
            weight,
            status,
            budget_needed: None,
            timed: 0,
            failures: Vec::new(),
            resumed: 0,
            history: Vec::new(),
            importance: Vec::new(),
        }
    }

    pub(super) fn skipped(shape: Call, weight: f64, reason: String) -> Self {
        Self::new(Subject::Shape(shape), weight, Status::Impossible(reason))
    }

    /// `stored` is what its row changed. `budget` would search it, if this run's ran out.
    pub(super) fn of(target: &Target, stored: Option<Change>, budget: Option<Duration>) -> Self {
        let others = target.unsearched.iter().filter(|(config, seconds)| {
            seconds.is_some() && target.failures.iter().all(|(failed, _)| failed != config)
        });
        let status = match (stored, target.failures.first()) {
            (Some(change), _) => Status::Stored(change),
            (None, Some((_, failure))) if target.ranking.is_empty() => {
                Status::Impossible(failure.to_string())
            }
            (None, _) => Status::OutOfTime,
        };
        let fell_short = match status {
            Status::Stored(_) => target.ranking.len() + target.failures.len() < 2,
            Status::OutOfTime => true,
            Status::Impossible(_) => false,
        };
        Self {
            budget_needed: budget.filter(|_| fell_short),
            timed: target.ranking.len() + others.count(),
            failures: target.failures.clone(),
            resumed: target.inherited,
            history: target.history.clone(),
            importance: parameter_shares(target),
            ..Self::new(Subject::Shape(target.shape), target.weight, status)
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

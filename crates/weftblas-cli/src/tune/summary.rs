//! A run's results, as JSON and as the before-and-after table.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use weftblas::internals::tune::{Outcome, Progress, Status};
use weftblas::tune::Failure;

use crate::devices::Identity;
use crate::output::{self, figure};

#[derive(Serialize)]
pub struct Summary {
    pub device: Identity,
    pub seconds: f64,
    compile_seconds: f64,
    timer_seconds: f64,
    compiled: usize,
    timed: usize,
    failed: usize,
    stored: usize,
    pub shapes: Vec<Line>,
}

#[derive(Serialize)]
pub struct Line {
    pub shape: String,
    weight: f64,
    pub timed: usize,
    /// The configurations before and after, if a row was stored.
    #[serde(flatten)]
    pub change: Option<Change>,
    /// Why none was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_stored: Option<String>,
    pub failures: Vec<Failed>,
    #[serde(skip)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
pub struct Change {
    pub before: Choice,
    pub after: Choice,
    pub speedup: f64,
}

#[derive(Serialize)]
pub struct Choice {
    pub config: String,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Failed {
    pub config: String,
    #[serde(flatten)]
    pub failure: Failure,
}

impl Line {
    fn new(outcome: &Outcome) -> Self {
        let (change, not_stored) = match &outcome.status {
            &Status::Stored {
                before,
                after,
                seconds,
                speedup,
            } => {
                let before = Choice {
                    config: before.to_string(),
                    seconds: seconds * speedup,
                };
                (
                    Some(Change {
                        before,
                        after: Choice {
                            config: after.to_string(),
                            seconds,
                        },
                        speedup,
                    }),
                    None,
                )
            }
            Status::OutOfTime => (None, Some("the budget ran out first".to_owned())),
            Status::Impossible(reason) => (None, Some(reason.clone())),
        };
        let failures = outcome.failures.iter().map(|(config, failure)| Failed {
            config: config.to_string(),
            failure: failure.clone(),
        });
        // As released, and as in files of shapes, a transposing copy shows its output's sizes.
        let mut shape = outcome.shape;
        if shape.name() == "omatcopy" {
            shape.sizes.swap(0, 1);
        }
        Self {
            shape: shape.to_string(),
            weight: outcome.weight,
            timed: outcome.timed,
            change,
            not_stored,
            failures: failures.collect(),
            outcome: outcome.clone(),
        }
    }

    /// The speed of this shape under `choice`, with its unit.
    pub fn speed(&self, choice: &Choice) -> String {
        let (work, unit) = self.outcome.shape.work();
        format!("{} G{unit}/s", figure(work / choice.seconds / 1e9))
    }
}

impl Change {
    pub fn gain(&self) -> String {
        if self.before.config == self.after.config {
            "kept".to_owned()
        } else {
            format!("{:.2}x", self.speedup)
        }
    }
}

impl Summary {
    pub fn new(device: Identity, took: Duration, totals: &Progress, outcomes: &[Outcome]) -> Self {
        let Progress {
            compiled,
            timed,
            failed,
            stored,
            compile_seconds,
            timer_seconds,
            ..
        } = *totals;
        Self {
            device,
            seconds: took.as_secs_f64(),
            compile_seconds,
            timer_seconds,
            compiled,
            timed,
            failed,
            stored,
            shapes: outcomes.iter().map(Line::new).collect(),
        }
    }

    /// The lines that have a stored row.
    pub fn changes(&self) -> impl Iterator<Item = (&Line, &Change)> {
        self.shapes
            .iter()
            .filter_map(|line| Some((line, line.change.as_ref()?)))
    }

    /// The run in a sentence or two.
    pub fn verdict(&self) -> String {
        let mean = (self
            .changes()
            .map(|(_, change)| change.speedup.ln())
            .sum::<f64>()
            / self.stored.max(1) as f64)
            .exp();
        let Self {
            seconds,
            compiled,
            timed,
            failed,
            stored,
            ..
        } = self;
        format!(
            "Stored {stored} of {} shapes, {mean:.2}x as fast (geometric mean). In {seconds:.0} s: {compiled} compiles, {timed} candidates timed, {failed} failed.",
            self.shapes.len()
        )
    }

    pub fn print(&self) -> Result<()> {
        output::print(format_args!("Device: {}", self.device))?;
        let mut table =
            output::table(["shape", "before", "after", "gain", "tried", "configuration"]);
        for line in &self.shapes {
            let [before, after, gain, last] = match &line.change {
                Some(change) => [
                    line.speed(&change.before),
                    line.speed(&change.after),
                    change.gain(),
                    change.after.config.clone(),
                ],
                None => [
                    "-".into(),
                    "-".into(),
                    "-".into(),
                    format!(
                        "not stored: {:.120}",
                        output::shorten(line.not_stored.as_deref().unwrap_or_default())
                    ),
                ],
            };
            table.add_row([
                line.shape.clone(),
                before,
                after,
                gain,
                (line.timed + line.failures.len()).to_string(),
                last,
            ]);
        }
        output::print_table(&table)?;
        // The first failure of each kind; the JSON and the report have them all.
        let mut failures: Vec<_> = self.shapes.iter().flat_map(|line| &line.failures).collect();
        failures.sort_by_key(|failed| failed.failure.kind);
        for alike in failures.chunk_by(|a, b| a.failure.kind == b.failure.kind) {
            let Failed { config, failure } = alike[0];
            output::print(format_args!(
                "{} x {}, such as {config}: {}",
                alike.len(),
                failure.kind,
                output::shorten(&failure.detail)
            ))?;
        }
        output::print(self.verdict())
    }
}

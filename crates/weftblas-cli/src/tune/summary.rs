//! A run's results. The JSON is this [`Summary`]; the table here and the HTML page show its rows.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use weftblas::internals::Config;
use weftblas::internals::tune::{self, Options, Outcome, Progress, Status, Subject};
use weftblas::tune::Failure;

use crate::devices::Identity;
use crate::output::{self, count, figure};

pub const COLUMNS: [&str; 7] = [
    "shape",
    "before",
    "after",
    "gain",
    "timed",
    "failed",
    "configuration",
];

/// Every count of candidates and rows is the sum over `shapes`.
#[derive(Serialize)]
pub struct Summary {
    pub device: Identity,
    /// What `weft db remove --id` takes, if anything was stored.
    pub id: Option<String>,
    pub seconds: f64,
    compile_seconds: f64,
    timer_seconds: f64,
    compiled: usize,
    timed: usize,
    failed: usize,
    resumed: usize,
    stored: usize,
    /// The geometric mean of the stored rows' gains, with no change as 1.
    speedup: f64,
    /// The largest of the shapes'.
    budget_needed_seconds: Option<u64>,
    pub shapes: Vec<Line>,
    #[serde(skip)]
    fresh: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Verdict {
    Faster,
    Slower,
    NoChange,
    /// What calls got was timed and stored, but no rival.
    NotSearched,
    /// Candidates were timed, but none was checked.
    Unfinished,
    NoTime,
    Impossible,
}

impl From<Verdict> for &str {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Faster => "faster",
            Verdict::Slower => "slower",
            Verdict::NoChange => "no change",
            Verdict::NotSearched => "not searched",
            Verdict::Unfinished => "unfinished",
            Verdict::NoTime => "got no time",
            Verdict::Impossible => "not tunable",
        }
    }
}

#[derive(Serialize)]
pub struct Line {
    pub shape: String,
    weight: f64,
    pub result: Verdict,
    pub timed: usize,
    resumed: usize,
    /// The configurations before and after, if a row was stored.
    #[serde(flatten)]
    pub change: Option<Change>,
    /// Why none was.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_stored: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    budget_needed_seconds: Option<u64>,
    pub failures: Vec<Failed>,
    #[serde(skip)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
pub struct Change {
    pub before: Choice,
    pub after: Choice,
    speedup: f64,
    noise: f64,
}

#[derive(Serialize)]
pub struct Choice {
    /// Several are joined by semicolons.
    config: String,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Failed {
    pub config: String,
    #[serde(flatten)]
    pub failure: Failure,
}

impl Change {
    fn new(change: &tune::Change) -> Self {
        let choice = |configs: &[Config], seconds| Choice {
            config: Vec::from_iter(configs.iter().map(Config::to_string)).join("; "),
            seconds,
        };
        Self {
            before: choice(&change.before, change.seconds * change.speedup),
            after: choice(&change.after, change.seconds),
            speedup: change.speedup,
            noise: change.noise,
        }
    }
}

/// As `--budget` takes it.
fn budget_option(seconds: u64) -> String {
    match seconds {
        _ if seconds.is_multiple_of(3600) => format!("--budget {}h", seconds / 3600),
        _ if seconds.is_multiple_of(60) => format!("--budget {}m", seconds / 60),
        _ => format!("--budget {seconds}s"),
    }
}

impl Line {
    fn new(outcome: &Outcome) -> Self {
        let needed = outcome.budget_needed.map(|budget| budget.as_secs());
        let result = match &outcome.status {
            Status::Stored(change) if change.is_real() && change.speedup > 1.0 => Verdict::Faster,
            Status::Stored(change) if change.is_real() => Verdict::Slower,
            Status::Stored(_) if needed.is_some() => Verdict::NotSearched,
            Status::Stored(_) => Verdict::NoChange,
            Status::OutOfTime if outcome.timed == 0 => Verdict::NoTime,
            Status::OutOfTime => Verdict::Unfinished,
            Status::Impossible(_) => Verdict::Impossible,
        };
        let (change, not_stored) = match &outcome.status {
            Status::Stored(change) => (Some(Change::new(change)), None),
            Status::Impossible(reason) => (None, Some(reason.clone())),
            Status::OutOfTime => {
                let cause = match result == Verdict::NoTime {
                    true => "it got no time",
                    false => "the budget ran out before its check",
                };
                let advice =
                    needed.map(|seconds| format!("; {} should reach it", budget_option(seconds)));
                (None, Some(cause.to_owned() + &advice.unwrap_or_default()))
            }
        };
        let failures = outcome.failures.iter().map(|(config, failure)| Failed {
            config: config.to_string(),
            failure: failure.clone(),
        });
        let shape = match outcome.subject {
            Subject::Label(ref label) => label.clone(),
            Subject::Shape(mut shape) => {
                // As released, and as in files of shapes, a transposing copy shows its output's sizes.
                if shape.name() == "omatcopy" {
                    shape.sizes.swap(0, 1);
                }
                shape.to_string()
            }
        };
        Self {
            shape,
            weight: outcome.weight,
            result,
            timed: outcome.timed,
            resumed: outcome.resumed,
            change,
            not_stored,
            budget_needed_seconds: needed,
            failures: failures.collect(),
            outcome: outcome.clone(),
        }
    }

    /// The speed under `choice`, or its time where there is no one shape, with the unit.
    pub fn speed(&self, choice: &Choice) -> String {
        match &self.outcome.subject {
            Subject::Shape(shape) => {
                let (work, unit) = shape.work();
                format!("{} G{unit}/s", figure(work / choice.seconds / 1e9))
            }
            Subject::Label(_) => format!("{} us", figure(choice.seconds * 1e6)),
        }
    }

    /// The speed-up, if it is outside the noise.
    fn real_speedup(&self) -> Option<f64> {
        let is_real = matches!(self.result, Verdict::Faster | Verdict::Slower);
        (self.change.as_ref()).and_then(|change| is_real.then_some(change.speedup))
    }

    /// The speed-up that the run claims: 1 inside the noise.
    pub fn speedup(&self) -> f64 {
        self.real_speedup().unwrap_or(1.0)
    }

    pub fn gain(&self) -> String {
        match self.real_speedup() {
            Some(speedup) => format!("{speedup:.2}x"),
            None => <&str>::from(self.result).to_owned(),
        }
    }

    /// Its row of the table, under [`COLUMNS`].
    pub fn cells(&self) -> [String; 7] {
        let [before, after, last] = match &self.change {
            Some(Change { before, after, .. }) => {
                [self.speed(before), self.speed(after), after.config.clone()]
            }
            None => {
                let cause = output::shorten(self.not_stored.as_deref().unwrap_or_default());
                ["-".into(), "-".into(), format!("not stored: {cause:.120}")]
            }
        };
        let [timed, failed] = [self.timed, self.failures.len()].map(|number| number.to_string());
        [
            self.shape.clone(),
            before,
            after,
            self.gain(),
            timed,
            failed,
            last,
        ]
    }
}

impl Summary {
    pub fn new(
        device: Identity,
        options: &Options,
        took: Duration,
        progress: &Progress,
        outcomes: &[Outcome],
    ) -> Self {
        let shapes: Vec<_> = outcomes.iter().map(Line::new).collect();
        let total = |of: fn(&Line) -> usize| shapes.iter().map(of).sum::<usize>();
        let stored = total(|line| line.change.is_some().into());
        let logarithms = shapes.iter().map(|line| line.speedup().ln());
        let needed = shapes.iter().filter_map(|line| line.budget_needed_seconds);
        Self {
            device,
            id: (stored > 0).then(|| options.id.clone()),
            seconds: took.as_secs_f64(),
            compile_seconds: progress.compile_seconds,
            timer_seconds: progress.timer_seconds,
            compiled: progress.compiled,
            timed: total(|line| line.timed),
            failed: total(|line| line.failures.len()),
            resumed: total(|line| line.resumed),
            stored,
            speedup: (logarithms.sum::<f64>() / stored.max(1) as f64).exp(),
            budget_needed_seconds: needed.max(),
            fresh: options.fresh,
            shapes,
        }
    }

    /// The lines that have a stored row.
    pub fn changes(&self) -> impl Iterator<Item = (&Line, &Change)> {
        self.shapes
            .iter()
            .filter_map(|line| Some((line, line.change.as_ref()?)))
    }

    /// The run in a few sentences.
    pub fn sentences(&self) -> Vec<String> {
        use Verdict::*;
        let tally = |verdicts: &[Verdict]| {
            let parts = verdicts.iter().filter_map(|&verdict| {
                let lines = self.shapes.iter().filter(|line| line.result == verdict);
                let number = lines.count();
                (number > 0).then(|| format!("{number} {}", <&str>::from(verdict)))
            });
            parts.collect::<Vec<_>>().join(", ")
        };
        let mut sentences = Vec::new();
        let of_all = format!("{} of {}", self.stored, count(self.shapes.len(), "shape"));
        let overall = match self.shapes.iter().any(|line| line.real_speedup().is_some()) {
            true => format!(
                " Together they are {:.2}x as fast (geometric mean).",
                self.speedup
            ),
            false => String::new(),
        };
        sentences.push(match self.stored {
            0 => format!("Stored {of_all}."),
            _ => format!(
                "Stored {of_all}: {}.{overall}",
                tally(&[Faster, Slower, NoChange, NotSearched])
            ),
        });
        if self.stored < self.shapes.len() {
            sentences.push(format!(
                "Not stored: {}.",
                tally(&[NoTime, Unfinished, Impossible])
            ));
        }
        if self.fresh && self.stored > 0 {
            sentences
                .push("With --fresh, \"before\" is the built-in rule, not a stored row.".into());
        }
        let resumed = match self.resumed {
            0 => String::new(),
            resumed => format!(" ({resumed} of these from an interrupted run)"),
        };
        sentences.push(format!(
            "In {:.0} s: {}, {} timed, {} failed{resumed}.",
            self.seconds,
            count(self.compiled, "compile"),
            count(self.timed, "candidate"),
            self.failed
        ));
        sentences.extend(self.budget_needed_seconds.map(|seconds| {
            format!(
                "The budget was too short: {} should reach every shape.",
                budget_option(seconds)
            )
        }));
        sentences.extend(self.id.as_deref().map(crate::db::undo_advice));
        sentences
    }

    pub fn print(&self) -> Result<()> {
        output::print(format_args!("Device: {}", self.device))?;
        let mut table = output::table(COLUMNS);
        table.add_rows(self.shapes.iter().map(Line::cells));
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
        self.sentences().iter().try_for_each(output::print)
    }
}

#[cfg(test)]
mod tests {
    use weftblas::DeviceInfo;

    use super::*;

    #[test]
    fn only_a_difference_outside_the_noise_is_a_gain_in_every_report() {
        let stored = |speedup, noise| {
            let change = tune::Change {
                before: vec![],
                after: vec![],
                seconds: 1e-3,
                speedup,
                noise,
            };
            Outcome::new(Subject::Label("<all>".into()), 1.0, Status::Stored(change))
        };
        let unreached = Outcome {
            budget_needed: Some(Duration::from_secs(120)),
            ..Outcome::new(Subject::Label("late".into()), 1.0, Status::OutOfTime)
        };
        let outcomes = [
            stored(1.2, 0.3),
            stored(1.016, 0.0),
            stored(32.0, 0.3),
            stored(0.5, 0.1),
            unreached,
        ];
        let device = Identity::of(&DeviceInfo::default());
        let took = Duration::from_secs(1);
        let summary = Summary::new(
            device,
            &Options::default(),
            took,
            &Progress::default(),
            &outcomes,
        );

        let gains = Vec::from_iter(summary.shapes.iter().map(Line::gain));
        assert_eq!(
            gains,
            ["no change", "no change", "32.00x", "0.50x", "got no time"]
        );
        let page = super::super::page::body(&summary).0;
        for words in [
            "4 of 5 shapes: 1 faster, 1 slower, 2 no change. Together they are 2.00x as fast",
            "it got no time; --budget 2m should reach it",
            "&lt;all&gt;",
        ] {
            assert!(page.contains(words), "{words}: {page}");
        }
        assert!(!page.contains("1.20x") && !page.contains("NaN"), "{page}");
        let json = serde_json::to_value(&summary).unwrap();
        assert!((json["speedup"].as_f64().unwrap() - 2.0).abs() < 1e-12);
        assert_eq!(json["shapes"][0]["result"], "no change");
    }
}

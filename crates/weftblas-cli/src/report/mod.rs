//! `weft report`. This process never starts a driver, so it outlives whatever the driver does.

mod findings;
mod page;
mod redact;
mod stage;
mod worker;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use weftblas::internals::db::{self, DeviceRows, Source, Store};

pub use self::findings::{Problem, Timing, Tuning};
pub use self::page::rows_in;

use self::findings::{Check, Facts, Findings};
use self::redact::Redactor;
use self::stage::{Ending, Stage};
use self::worker::{Checked, Checks, Job};
use crate::filter::Filter;
use crate::output::{self, say};
use crate::{Globals, destination, workers};

const MAX_BUDGET: Duration = Duration::from_secs(24 * 3600);
/// The shares of the budget by which checking and tuning end. What one leaves goes to the next.
const CHECK_END: f64 = 0.35;
const TUNE_END: f64 = 0.75;
/// The tuner finishes the candidates that it has begun, so it may run on to here.
const TUNE_LIMIT: f64 = 0.85;

#[derive(clap::Args)]
pub struct Args {
    /// The page to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// The time to take
    #[arg(long, default_value = "5m", value_parser = crate::tune::budget)]
    budget: Duration,
    #[command(flatten)]
    filter: Filter,
    /// Processes that build kernels at once [default: one a core, at most 16]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: Option<u16>,
    /// This process is one of the children
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(globals: &Globals, args: Args) -> Result<()> {
    if args.worker {
        return worker::serve(globals, &args.filter, args.jobs.map(usize::from));
    }
    ensure!(
        (Duration::from_secs(1)..=MAX_BUDGET).contains(&args.budget),
        "--budget must be between a second and a day"
    );
    destination::claim(&args.output)?;
    let mut run = Run {
        start: Instant::now(),
        budget: args.budget,
        findings: Findings::new(args.budget),
    };
    if let Some(facts) = run.open()? {
        let budget = humantime::format_duration(args.budget);
        say!("Checking, tuning and timing {} for {budget}", facts.name);
        run.check(workers::count(args.jobs))?;
        run.tune()?;
        run.bench()?;
        run.findings.rows = measured_rows(&facts);
        run.findings.device = Some(facts);
    }
    let mut findings = run.findings;
    ensure!(!findings.is_empty(), "nothing matches --only");
    findings.seconds = run.start.elapsed().as_secs_f64();
    findings.redact(&Redactor::from_env());

    page::write(&args.output, &findings)?;
    if globals.json {
        return output::print_json(&findings);
    }
    findings.verdict().iter().try_for_each(output::print)?;
    output::print(format_args!("Wrote {}", args.output.display()))
}

struct Run {
    start: Instant,
    budget: Duration,
    findings: Findings,
}

impl Run {
    /// A stage that ends when this share of the budget has gone.
    fn stage(&self, share: f64) -> Stage {
        Stage {
            end: self.start + self.budget.mul_f64(share),
            patience: (self.budget / 10).max(Duration::from_secs(60)),
            workers: 1,
        }
    }

    /// The job's answer. If it has none, the findings say why.
    fn answer<T>(&mut self, job: &str, ending: Ending<T>) -> Option<T> {
        match ending {
            Ending::Done(answer) => return Some(answer),
            Ending::Failed(cause) | Ending::Lost(cause) => {
                self.findings.problems.push(Problem::new(job, cause))
            }
            Ending::Cut => (self.findings.notes).push(Problem::new(job, "the budget ran out")),
        }
        None
    }

    /// No page is wanted where there is no such device, but one is where its driver crashes.
    fn open(&mut self) -> Result<Option<Facts>> {
        let patience = (self.budget).clamp(Duration::from_secs(5), Duration::from_secs(60));
        let stage = Stage {
            end: self.start + 2 * patience,
            patience,
            workers: 1,
        };
        match stage.run_one(Job::Describe)? {
            Ending::Failed(cause) => bail!(cause),
            ending => Ok(self.answer("opening the device", ending)),
        }
    }

    fn check(&mut self, workers: usize) -> Result<()> {
        let stage = self.stage(CHECK_END);
        let ending = stage.run_one(Job::Probe)?;
        let failed: Vec<String> = self.answer("probing", ending).unwrap_or_default();
        let notes = failed
            .into_iter()
            .map(|cause| Problem::new("probing", cause));
        self.findings.notes.extend(notes);

        let ending = stage.run_one(Job::ListChecks)?;
        let Checks { cases, groups } =
            (self.answer("listing the check's cases", ending)).unwrap_or_default();
        let mut check = Check {
            cases,
            ..Check::default()
        };
        // Each group that is unfinished, with its next case. They take turns until the stage ends.
        let mut open = Vec::from_iter((0..groups.len()).map(|group| (group, 0)));
        while !open.is_empty() {
            let turn = std::mem::take(&mut open);
            let jobs = turn
                .iter()
                .map(|&(group, first)| Job::Check { group, first });
            for (index, ending) in (Stage { workers, ..stage }).run::<Checked>(jobs)? {
                let (group, first) = turn[index];
                let (subject, cases) = &groups[group];
                let is_cut = matches!(ending, Ending::Cut);
                let Some(checked) = self.answer(&format!("checking {subject}"), ending) else {
                    if !is_cut {
                        check.add(subject, 0, 1);
                    }
                    continue;
                };
                check.add(subject, checked.passed, checked.failure.iter().len());
                check.declined += checked.declined;
                let next = first + checked.passed + checked.declined;
                match checked.failure {
                    Some(failure) => self.findings.problems.push(failure),
                    None => open.extend((next < *cases).then_some((group, next))),
                }
            }
        }
        say!("{}", check.sentence());
        self.findings.check = check;
        Ok(())
    }

    fn tune(&mut self) -> Result<()> {
        let stage = Stage {
            patience: self.budget,
            ..self.stage(TUNE_LIMIT)
        };
        let budget = (self.stage(TUNE_END).end).saturating_duration_since(Instant::now());
        if !budget.is_zero() {
            let ending = stage.run_one(Job::Tune(budget))?;
            self.findings.tuning = self.answer("tuning", ending).flatten();
        }
        Ok(())
    }

    /// Other libraries come last, in runs of their own, so that their faults cost none of our figures.
    fn bench(&mut self) -> Result<()> {
        let stage = self.stage(1.0);
        let ending = stage.run_one(Job::ListTimings)?;
        let cases: Vec<String> =
            (self.answer("listing the calls to time", ending)).unwrap_or_default();
        for (index, ending) in stage.run(cases.iter().cloned().map(Job::Time))? {
            let timing = self.answer(&format!("timing {}", cases[index]), ending);
            self.findings.timings.extend(timing);
        }
        let Findings { timings, notes, .. } = &mut self.findings;
        let jobs = Vec::from_iter(
            timings
                .iter()
                .map(|timing| Job::Compare(timing.case.clone())),
        );
        for (index, ending) in stage.run(jobs.into_iter())? {
            match ending {
                Ending::Done(Some(timing)) => timings[index] = timing,
                Ending::Done(None) | Ending::Cut => {}
                Ending::Failed(cause) | Ending::Lost(cause) => {
                    let job = format!("timing {} beside other libraries", timings[index].case);
                    notes.push(Problem::new(&job, cause));
                }
            }
        }
        Ok(())
    }
}

/// What this user has measured of the library's own kernels, on this device and driver.
fn measured_rows(facts: &Facts) -> Vec<DeviceRows> {
    let mut devices = db::merge(Store::from_env().without_shipped().read().devices);
    devices.retain_mut(|DeviceRows { device, rows }| {
        rows.retain(|row| {
            row.source == Source::Measured && row.driver == facts.driver && row.resolve().is_ok()
        });
        device.matches(&facts.in_database) && !rows.is_empty()
    });
    devices
}

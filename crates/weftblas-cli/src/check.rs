//! `weft check`.

use std::time::Instant;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use serde::Serialize;
use weftblas::internals::Force;
use weftblas::{DeviceInfo, Stream};
use weftblas_check::{Case, Failure, Profile, Scope};

use crate::devices::Identity;
use crate::filter::Filter;
use crate::output::say;
use crate::workers::{self, Outcome, Workers};
use crate::{Globals, output};

/// The rest are counted, and are all in the JSON.
const FAILURES_SHOWN: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Check a sample of each kernel's layouts and sizes
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    filter: Filter,
    /// Check only this kernel, or this whole configuration
    #[arg(long, value_name = "NAME", value_parser = weftblas_check::parse_force)]
    kernel: Option<Force>,
    /// Check N configurations for each kernel and type, drawn at random, in place of the usual ones
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    random: Option<u16>,
    /// Keep N groups of cases for each routine and kernel; each group needs about one program
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    sample: Option<u16>,
    /// Keep to the limits and the kernels of another kind of device: phone, gpu or cpu; or model the
    /// matrix units of gfx1100, gfx1201, gfx90a, gfx942, dg2, pvc or turing
    #[arg(long, value_name = "KIND")]
    pretend: Option<Profile>,
    /// Another seed gives other sizes, values and configurations
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print the cases' names and stop
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    workers: Workers,
}

/// The cases of one routine, kernel and type.
#[derive(Default, Serialize)]
struct Tally<'a> {
    subject: &'a str,
    passed: usize,
    declined: usize,
    not_run: usize,
    failures: Vec<Problem<'a>>,
    #[serde(skip)]
    routine_and_kernel: &'a str,
    #[serde(skip)]
    reason_to_decline: Option<&'a str>,
}

#[derive(Serialize)]
struct Problem<'a> {
    case: &'a str,
    cause: &'a str,
}

pub fn run(globals: &Globals, mut args: Args) -> Result<()> {
    let start = Instant::now();
    let mut device = globals.open_device()?;
    if let Some(profile) = args.pretend {
        device = profile.impose(&device)?;
    }
    let scope = Scope {
        quick: args.quick,
        random: args.random.map(usize::from),
        only: args.kernel,
        ..Scope::new(&device, args.seed)
    };
    let mut all = scope.groups();
    ensure!(
        !all.is_empty(),
        "the forced kernel cannot run on {}",
        device.info().name
    );
    all.retain_mut(|group| {
        group.retain(|case| args.filter.admits(&case.name));
        !group.is_empty()
    });
    if let Some(count) = args.sample {
        all = scope.sample(all, count.into());
    }
    let (mut cases, mut groups) = (Vec::new(), Vec::new());
    for group in all {
        groups.push(cases.len()..cases.len() + group.len());
        cases.extend(group);
    }
    args.filter.require_some(&cases)?;
    if args.list {
        return cases.iter().try_for_each(|case| output::print(&case.name));
    }
    if args.workers.is_child {
        let mut stream = device.stream()?;
        return workers::serve(|index| run_case(&mut stream, &cases[index]));
    }

    if device.info().is_oclgrind() {
        args.workers.simulator = Some(simulator_settings(device.info()));
    }
    let device = Identity::of(device.info());
    say!(
        "Checking {} cases in {} groups on {device}",
        cases.len(),
        groups.len()
    );
    let progress = ProgressBar::new(cases.len() as u64);
    let mut outcomes: Vec<_> = cases.iter().map(|_| None).collect();
    let mut announced = Vec::new();
    args.workers.run(&groups, |index, outcome| {
        // A run that is cut short has still named what fails.
        let case = &cases[index];
        if let Outcome::Failed(cause) | Outcome::Broken(cause) = &outcome
            && !announced.contains(&&case.subject)
        {
            announced.push(&case.subject);
            progress.suspend(|| say!("FAILED {}: {}", case.name, output::shorten(cause)));
        }
        outcomes[index] = Some(outcome);
        progress.inc(1);
    });
    progress.finish_and_clear();

    let tallies = tally(&cases, &outcomes);
    let passed: usize = tallies.iter().map(|tally| tally.passed).sum();
    let failed: usize = tallies.iter().map(|tally| tally.failures.len()).sum();
    if globals.json {
        output::print_json(&serde_json::json!({
            "device": device, "seed": args.seed, "passed": passed, "failed": failed, "results": tallies,
        }))?;
    } else {
        print(&tallies)?;
        let seconds = start.elapsed().as_secs_f64();
        output::print(format!(
            "{passed} passed and {failed} failed in {seconds:.1} s on {device}"
        ))?;
    }
    ensure!(failed == 0, "the check failed");
    ensure!(
        passed > 0,
        "every case was declined, so nothing was checked"
    );
    Ok(())
}

/// Makes Oclgrind look for races, and hold kernels to the limits in `info` itself.
fn simulator_settings(info: &DeviceInfo) -> Vec<(&'static str, u64)> {
    vec![
        ("OCLGRIND_DATA_RACES", 1),
        ("OCLGRIND_UNIFORM_WRITES", 1),
        ("OCLGRIND_MAX_ERRORS", 1),
        ("OCLGRIND_CHECK_API", 1),
        ("OCLGRIND_MAX_WGSIZE", info.max_group_size as u64),
        ("OCLGRIND_LOCAL_MEM_SIZE", info.local_memory),
        // Its cached programs would ignore OCLGRIND_BUILD_OPTIONS.
        ("WEFT_CACHE_MB", 0),
    ]
}

fn run_case(stream: &mut Stream, case: &Case) -> Outcome {
    match case.run(stream) {
        Ok(()) => Outcome::Passed,
        Err(Failure::Declined(cause)) => Outcome::Declined(cause),
        Err(Failure::Wrong(cause)) => Outcome::Failed(cause),
        Err(Failure::Error(cause)) => Outcome::Broken(cause),
    }
}

fn tally<'a>(cases: &'a [Case], outcomes: &'a [Option<Outcome>]) -> Vec<Tally<'a>> {
    let mut tallies: Vec<Tally> = Vec::new();
    for (case, outcome) in cases.iter().zip(outcomes) {
        let index = tallies
            .iter()
            .position(|tally| tally.subject == case.subject)
            .unwrap_or_else(|| {
                tallies.push(Tally {
                    subject: &case.subject,
                    routine_and_kernel: case.routine_and_kernel(),
                    ..Tally::default()
                });
                tallies.len() - 1
            });
        let tally = &mut tallies[index];
        match outcome {
            Some(Outcome::Passed) => tally.passed += 1,
            Some(Outcome::Declined(reason)) => {
                tally.declined += 1;
                tally.reason_to_decline.get_or_insert(reason);
            }
            Some(Outcome::Failed(cause) | Outcome::Broken(cause)) => {
                tally.failures.push(Problem {
                    case: &case.name,
                    cause,
                });
            }
            None => tally.not_run += 1,
        }
    }
    tallies
}

fn print(tallies: &[Tally]) -> Result<()> {
    for tally in tallies {
        for Problem { case, cause } in tally.failures.iter().take(FAILURES_SHOWN) {
            output::print(format!("FAILED {case}: {}", output::shorten(cause)))?;
        }
        if let (0, Some(reason)) = (tally.passed, tally.reason_to_decline) {
            output::print(format!(
                "DECLINED {}: {}",
                tally.subject,
                output::shorten(reason)
            ))?;
        }
    }
    // One line for each routine and kernel, with a cell for each type.
    let mut lines: Vec<(&str, Vec<String>)> = Vec::new();
    for tally in tallies {
        let counts = [
            (tally.failures.len(), "FAILED"),
            (tally.declined, "declined"),
            (tally.not_run, "not run"),
        ];
        let remarks: String = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(" ({count} {what})"))
            .collect();
        let heading = tally.routine_and_kernel;
        let cell = format!(
            "{}: {}{remarks}",
            tally.subject[heading.len()..].trim(),
            tally.passed
        );
        match lines.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, cells)) => cells.push(cell),
            None => lines.push((heading, vec![cell])),
        }
    }
    let mut table = output::table(["routine and kernel", "cases passed"]);
    table.add_rows(
        lines
            .into_iter()
            .map(|(heading, cells)| [heading.to_owned(), cells.join(", ")]),
    );
    output::print_table(&table)
}

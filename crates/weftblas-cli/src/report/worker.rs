//! The child's side: everything that needs the driver.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};
use weftblas::internals::child::{reply, requests};
use weftblas::{Device, Stream};
use weftblas_check::{Case, Failure, Group, Scope};

use super::findings::{Facts, Problem};
use crate::bench::brief;
use crate::filter::Filter;
use crate::{Globals, devices, tune};

/// A group's turn ends this long after its first case, which has built its program. Some groups
/// need many programs, and would otherwise take the whole budget.
const TURN: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
pub enum Job {
    Describe,
    Probe,
    ListChecks,
    /// Runs some of a group's cases.
    Check {
        group: usize,
        first: usize,
    },
    Tune(Duration),
    ListTimings,
    Time(String),
    /// Times a case beside other libraries, if there are any.
    Compare(String),
}

#[derive(Serialize, Deserialize)]
pub struct Reply<T> {
    pub answer: Result<T, String>,
    /// Whether the process can be trusted with another job.
    pub is_sound: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Checks {
    /// All of the quick check's, before `--only`.
    pub cases: usize,
    /// The subject of each group that is to run, and its number of cases.
    pub groups: Vec<(String, usize)>,
}

/// What became of the cases of one [`Job::Check`].
#[derive(Default, Serialize, Deserialize)]
pub struct Checked {
    pub passed: usize,
    pub declined: usize,
    pub failure: Option<Problem>,
}

pub fn serve(globals: &Globals, filter: &Filter, jobs: Option<usize>) -> Result<()> {
    // First, so that the process ends with its parent even if the driver hangs as it starts.
    let requests = requests::<Job>();
    let opened = globals.open_device();
    let device = || opened.as_ref().map_err(|error| anyhow!("{error:#}"));
    let listed = LazyCell::new(|| {
        let mut groups = device().map(broadest_first).unwrap_or_default();
        let cases = groups.iter().map(Vec::len).sum();
        groups.retain_mut(|group| {
            group.retain(|case| filter.admits(&case.name));
            !group.is_empty()
        });
        (cases, groups)
    });
    let peers = LazyCell::new(|| device().map(brief::peers).unwrap_or_default());
    for (job, _) in requests {
        let mut is_sound = true;
        let mut answer = || -> Result<Value> {
            let device = device()?;
            Ok(match &job {
                Job::Describe => to_value(Facts::of(device.info())),
                Job::Probe => to_value(devices::failed_probes(device)),
                Job::ListChecks => {
                    let groups =
                        (listed.1.iter()).map(|group| (group[0].subject.clone(), group.len()));
                    to_value(Checks {
                        cases: listed.0,
                        groups: groups.collect(),
                    })
                }
                Job::Check { group, first } => {
                    let cases = listed.1.get(*group).and_then(|group| group.get(*first..));
                    let checked = check(&mut device.stream()?, cases.context("no such case")?);
                    is_sound = checked.failure.is_none();
                    to_value(checked)
                }
                Job::Tune(budget) => to_value(tune::briefly(device, filter, *budget, jobs)?),
                Job::ListTimings => to_value(Vec::from_iter(
                    (brief::cases(device.info()).into_iter()).filter(|case| filter.admits(case)),
                )),
                Job::Time(case) => to_value(brief::time(device, case, &[])?),
                Job::Compare(_) if peers.is_empty() => Ok(Value::Null),
                Job::Compare(case) => to_value(brief::time(device, case, &peers)?),
            }?)
        };
        let answer = answer().map_err(|error| format!("{error:#}"));
        is_sound &= answer.is_ok();
        reply(&Reply { answer, is_sound }, &[]);
    }
    Ok(())
}

/// The groups of `weft check --quick`, in turns of one for each routine and kernel, so that wherever
/// the budget ends the sample is wide. Each turn ends with the unforced cases, which are the slowest.
fn broadest_first(device: &Device) -> Vec<Group> {
    let scope = Scope {
        quick: true,
        ..Scope::new(device, 0)
    };
    let mut groups = Vec::from_iter(scope.groups().into_iter().enumerate());
    scope.rng("report").shuffle(&mut groups);
    let mut turns = HashMap::<String, usize>::new();
    let mut ranked = Vec::from_iter(groups.into_iter().map(|(place, group)| {
        let turn = turns.entry(group[0].routine_and_kernel().into());
        let turn = *turn.and_modify(|turn| *turn += 1).or_default();
        ((turn, group[0].force.is_none(), place), group)
    }));
    ranked.sort_by_key(|(rank, _)| *rank);
    Vec::from_iter(ranked.into_iter().map(|(_, group)| group))
}

/// Runs cases for one [`TURN`], or up to a failure.
fn check(stream: &mut Stream, cases: &[Case]) -> Checked {
    let (mut checked, mut built) = (Checked::default(), None);
    for case in cases {
        let problem = |cause| Some(Problem::new(&format!("checking {}", case.name), cause));
        match case.run(stream) {
            Ok(()) => checked.passed += 1,
            Err(Failure::Declined(_)) => checked.declined += 1,
            Err(Failure::Wrong(cause)) => {
                checked.failure = problem(format!("wrong result: {cause}"))
            }
            Err(Failure::Error(cause)) => checked.failure = problem(cause),
        }
        if checked.failure.is_some() || built.get_or_insert_with(Instant::now).elapsed() > TURN {
            break;
        }
    }
    checked
}

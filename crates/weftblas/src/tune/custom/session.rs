//! The search over a user's kernel: compile, check, time, and a final.

use std::time::{Duration, Instant};

use weftblas_search::{Point, Search};

use super::runner::{Argument, Launch, Request};
use super::{Candidate, Grid, KernelTuner, Outputs, Trial, Tuned};
use crate::tune::pool::{Done, Pool, TIMER};
use crate::tune::protocol::{self, Answer};
use crate::tune::{Failure, FailureKind};
use crate::types::Result;

/// The fastest candidates that meet the first in the final.
const FINALISTS: usize = 3;
const STOP_CHECKS: Duration = Duration::from_millis(100);

pub fn run(
    tuner: &KernelTuner,
    device: &crate::runtime::Device,
    search: Search,
    candidate: &dyn Fn(&[u32]) -> Candidate,
    grid: &dyn Fn(&Candidate) -> Grid,
    check: &dyn Fn(&Outputs) -> bool,
) -> Result<Tuned> {
    let pool = Pool::new(device, tuner.worker.clone(), None)?;
    Session {
        tuner,
        pool,
        search,
        candidate,
        grid,
        check,
        timer_has_data: false,
        trials: Vec::new(),
        passed: Vec::new(),
    }
    .finish()
}

/// A compiled candidate.
struct Built {
    point: Point,
    binary: Vec<u8>,
}

enum Job {
    Build(Point),
    Time(Built),
    Final,
}

struct Session<'a> {
    tuner: &'a KernelTuner,
    pool: Pool<Job>,
    search: Search,
    candidate: &'a dyn Fn(&[u32]) -> Candidate,
    grid: &'a dyn Fn(&Candidate) -> Grid,
    check: &'a dyn Fn(&Outputs) -> bool,
    timer_has_data: bool,
    trials: Vec<Trial>,
    /// The incumbent and the leaders, with their times.
    passed: Vec<(Built, f64)>,
}

impl Session<'_> {
    fn finish(mut self) -> Result<Tuned> {
        let (start, budget) = (Instant::now(), self.tuner.budget);
        let budget = budget - Duration::from_secs_f64(self.pool.seconds_to_stop()).min(budget / 5);
        self.explore(start + budget.mul_f64(0.95))?;
        self.pool.cancel(|_, _| true);
        let Some(&(_, seconds)) = self.passed.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return Ok(Tuned {
                best: None,
                trials: self.trials,
            });
        };
        let finalists = std::mem::take(&mut self.passed);
        let (launches, binaries): (Vec<_>, Vec<_>) = finalists
            .iter()
            .map(|(built, _)| (self.launch(built), built.binary.as_slice()))
            .unzip();
        self.time(Job::Final, launches, &binaries, Some(seconds), true)?;
        let answer = self
            .pool
            .wait(start + budget.mul_f64(1.08))?
            .and_then(|done| done.result.ok());
        // If the final does not end in time, the search's own times decide.
        let (winner, seconds) = answer
            .and_then(|Answer { winner, times, .. }| Some((winner?, (*times.get(winner?)?)?)))
            .unwrap_or((
                finalists
                    .iter()
                    .position(|(_, own)| *own == seconds)
                    .unwrap_or(0),
                seconds,
            ));
        Ok(Tuned {
            best: finalists
                .get(winner)
                .map(|(built, _)| ((self.candidate)(&built.point), seconds)),
            trials: self.trials,
        })
    }

    fn explore(&mut self, until: Instant) -> Result<()> {
        let mut compiled = std::collections::VecDeque::<Built>::new();
        while Instant::now() < until {
            if (self.tuner.should_stop)() {
                self.passed.clear();
                break;
            }
            if self.pool.can_time()
                && let Some(built) = compiled.pop_front()
            {
                let (launch, binary, best) = (
                    self.launch(&built),
                    built.binary.clone(),
                    self.search.best().map(|(_, seconds)| seconds),
                );
                self.time(Job::Time(built), vec![launch], &[&binary], best, false)?;
            }
            let may_build = !self.pool.shares_cores() || self.pool.is_idle();
            while may_build
                && compiled.len() < self.pool.builders()
                && let Some(slot) = self.pool.free_builder()
                && let Some(point) = self.search.ask(1).pop()
            {
                let request = Request::Build {
                    source: self.tuner.source.clone(),
                    options: (self.candidate)(&point).build_options(),
                };
                self.pool.start(
                    slot,
                    Job::Build(point),
                    &protocol::Request::Custom(request),
                    &[],
                    self.tuner.timeout,
                )?;
            }
            if self.pool.is_idle() {
                break;
            }
            match self.pool.wait(until.min(Instant::now() + STOP_CHECKS))? {
                Some(Done {
                    job: Job::Build(point),
                    result: Ok(answer),
                    ..
                }) => compiled.push_back(Built {
                    point,
                    binary: answer.payload,
                }),
                Some(Done {
                    job: Job::Build(point),
                    result: Err(failure),
                    ..
                }) => self.note(point, Err(failure)),
                Some(Done {
                    job: Job::Time(built),
                    result,
                    ..
                }) => self.judge(built, result),
                _ => {}
            }
        }
        Ok(())
    }

    fn launch(&self, built: &Built) -> Launch {
        let candidate = (self.candidate)(&built.point);
        let Grid { groups, group_size } = (self.grid)(&candidate);
        Launch {
            options: candidate.build_options(),
            groups,
            group_size,
            binary_len: built.binary.len(),
        }
    }

    fn time(
        &mut self,
        job: Job,
        launches: Vec<Launch>,
        binaries: &[&[u8]],
        best: Option<f64>,
        is_final: bool,
    ) -> Result<()> {
        let send_data = self.pool.revive(TIMER)? || !self.timer_has_data;
        self.timer_has_data = true;
        let mut payload = binaries.concat();
        if send_data {
            payload.extend_from_slice(&self.tuner.data);
        }
        let arguments = send_data.then(|| self.tuner.arguments.clone());
        let request = protocol::Request::Custom(Request::Run {
            source: self.tuner.source.clone(),
            entry: self.tuner.entry.clone(),
            launches,
            arguments,
            best,
            is_final,
        });
        self.pool
            .start(TIMER, job, &request, &payload, self.tuner.timeout)
    }

    fn judge(&mut self, built: Built, result: Result<Answer, Failure>) {
        self.timer_has_data &= result.is_ok();
        let outcome = result.and_then(|answer| {
            let mut rest = answer.payload.as_slice();
            let outputs = self
                .tuner
                .arguments
                .iter()
                .filter_map(|argument| match *argument {
                    Argument::Output(len) => rest.split_off(..len),
                    _ => None,
                });
            let passes = (self.check)(&Outputs(outputs.collect()));
            let seconds = answer.times.first().copied().flatten();
            seconds
                .filter(|_| passes)
                .ok_or_else(|| Failure::new(FailureKind::Wrong, "the check refused its outputs"))
        });
        self.note(built.point.clone(), outcome.clone());
        if let Ok(seconds) = outcome {
            self.passed.push((built, seconds));
            let incumbent = self.tuner.starts.first();
            self.passed.sort_by(|a, b| {
                (Some(&a.0.point) != incumbent)
                    .cmp(&(Some(&b.0.point) != incumbent))
                    .then(a.1.total_cmp(&b.1))
            });
            self.passed.truncate(1 + FINALISTS);
        }
    }

    fn note(&mut self, point: Point, outcome: Result<f64, Failure>) {
        self.trials.push(Trial {
            candidate: (self.candidate)(&point),
            outcome: outcome.clone(),
        });
        self.search.tell(point, outcome.ok());
    }
}

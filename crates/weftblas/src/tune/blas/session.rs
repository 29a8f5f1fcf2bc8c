//! Tuning single shapes: keeping the workers busy, and the budget.

use std::time::{Duration, Instant};

use super::Options;
use super::gather::gather;
use super::job::{Build, Job, Step};
use super::journal::Journal;
use super::outcome::{Outcome, Progress};
use super::schedule::Schedule;
use super::settle::{self, CLEAR_LEAD, NEAR_MISS};
use super::shortfall;
use super::store::Store;
use super::survey::Survey;
use crate::family::Config;
use crate::routine::call::Call;
use crate::runtime::Device;
use crate::tune::pool::{Done, Pool, TIMER};
use crate::tune::protocol::Answer;
use crate::tune::{Failure, FailureKind};
use crate::types::Result;

/// Settling may run this far past the budget; then the workers are killed.
const OVERTIME: f64 = 1.05;
/// The share of the timer's time that goes to settling before the end.
const SETTLING_SHARE: f64 = 0.1;

/// Tunes `device` for weighted shapes and stores the winners as they are settled. Gives one
/// outcome for each bucket that the shapes fall in.
pub fn tune(
    device: &Device,
    store: Store,
    shapes: &[(Call, f64)],
    options: &Options,
    progress: &mut dyn FnMut(&Progress),
) -> Result<Vec<Outcome>> {
    let start = Instant::now();
    let mut pool = Pool::new(device, None, options.jobs)?;
    pool.revive(TIMER)?;
    let mut survey = Survey::new(device)?;
    let table = (!options.fresh).then(|| store.files.table(device.info()));
    let (mut targets, skipped) = gather(device, table.as_ref(), &mut survey, shapes, options);
    let journal = Journal::open(device, store.files.home_dir(), &mut targets, options.fresh);
    let budget = options.budget.as_secs_f64();
    let mut session = Session {
        budget: budget - pool.seconds_to_stop().min(0.2 * budget),
        device,
        costs: vec![0.0; targets.len()],
        schedule: Schedule::new(targets, survey, options.weigh_by_time),
        pool,
        journal,
        store,
        start,
        progress: Progress::default(),
        settling_guessed: 0.0,
        settling_seconds: 0.0,
        closing: false,
    };
    let ran = session.run(progress);
    let ran_out = !session.may_explore();
    let budgets = shortfall::budgets(
        &session.schedule,
        &session.pool,
        &session.progress,
        options.budget,
    );
    let Session {
        pool,
        schedule,
        journal,
        mut store,
        ..
    } = session;
    drop(pool);
    store.close().and(ran)?;
    device.0.table.forget();
    journal.close(&schedule.targets);
    let outcomes = schedule
        .targets
        .iter()
        .zip(budgets)
        .map(|(target, budget)| {
            let stored = store.changes.remove(&target.key);
            let budget = (ran_out || stored.is_none()).then_some(budget);
            Outcome::of(target, stored, budget)
        });
    Ok(outcomes.chain(skipped).collect())
}

enum Work {
    Build(Build),
    Run(Job),
}

struct Session<'a> {
    device: &'a Device,
    schedule: Schedule,
    pool: Pool<Work>,
    journal: Journal,
    store: Store<'a>,
    start: Instant,
    budget: f64,
    progress: Progress,
    /// For each target, the guessed cost of settling it at the end.
    costs: Vec<f64>,
    /// What settling has been guessed to take so far, and what it took.
    settling_guessed: f64,
    settling_seconds: f64,
    closing: bool,
}

impl Session<'_> {
    fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn run(&mut self, report: &mut dyn FnMut(&Progress)) -> Result<()> {
        let end = self.start + Duration::from_secs_f64(self.budget * OVERTIME);
        while Instant::now() < end {
            self.assign()?;
            if self.pool.is_idle() {
                // Nothing is left to explore in the time that remains.
                self.closing = true;
                if self.open_settlements() {
                    continue;
                }
                break;
            }
            if let Some(done) = self
                .pool
                .wait(end.min(Instant::now() + Duration::from_millis(100)))?
            {
                self.record_done(done);
            }
            self.store.flush_if_due();
            self.progress.elapsed = self.start.elapsed();
            report(&self.progress);
        }
        self.record_unbuildable();
        self.progress.elapsed = self.start.elapsed();
        report(&self.progress);
        Ok(())
    }

    fn record_unbuildable(&mut self) {
        while let Some((job, config, failure)) = self.schedule.next_unbuildable() {
            self.fail(&job, config, failure);
            self.review(job.target, 0.0);
        }
    }

    /// Whether there is time to compile another candidate.
    fn may_explore(&self) -> bool {
        self.budget - self.now() - self.reserve() > 0.8 * self.seconds_a_build()
    }

    fn seconds_a_build(&self) -> f64 {
        self.progress.compile_seconds / self.progress.compiled.max(1) as f64
    }

    /// The time to keep back for settling all that has been found.
    fn reserve(&self) -> f64 {
        let guessed: f64 = self.costs.iter().sum();
        let correction = (self.settling_seconds + 0.3) / (self.settling_guessed + 0.2);
        let for_a_compile = if guessed > 0.0 {
            self.seconds_a_build().min(0.1 * self.budget)
        } else {
            0.0
        };
        1.1 * guessed * correction + for_a_compile
    }

    /// Gives work to every worker that can take some.
    fn assign(&mut self) -> Result<()> {
        let spare = self.budget - self.now() - self.reserve();
        self.closing = spare <= 0.0;
        if self.closing && self.costs.iter().any(|&cost| cost > 0.0) {
            self.cancel_exploring(spare);
        }
        self.record_unbuildable();
        self.open_settlements();

        // Where compiles and timings exclude each other, they share the time about equally.
        let wall_compiling = self.progress.compile_seconds / self.pool.builders() as f64;
        let browse = !self.pool.shares_cores() || self.progress.timer_seconds < wall_compiling;
        self.assign_timer(browse)?;
        if !self.pool.shares_cores() || self.pool.is_idle() {
            let explore = self.may_explore();
            while let Some(slot) = self.pool.free_builder()
                && let Some(build) = self.schedule.next_build(explore, self.pool.builders() + 2)
            {
                let request = build.request(&self.schedule.targets[build.target]);
                self.pool
                    .start(slot, Work::Build(build), &request, &[], Build::TIMEOUT)?;
            }
        }
        self.assign_timer(true)
    }

    /// Stops the exploring that would hold up the last finals.
    fn cancel_exploring(&mut self, spare: f64) {
        let (builds_block, late) = (self.pool.shares_cores(), spare < -0.02 * self.budget - 0.1);
        let cancelled = self.pool.cancel(|work, running| match work {
            Work::Build(build) => builds_block && late && build.explores,
            // A new timer has to load its programs again, so a short job is better left to end.
            Work::Run(job) => late && job.explores() && running > Duration::from_secs(1),
        });
        for work in cancelled {
            match work {
                Work::Build(build) => self.schedule.built(&build, None),
                Work::Run(job) => self.schedule.queues[job.target].jobs.push_front(job),
            }
        }
    }

    /// Starts settling targets when closing, and otherwise now and then the one with the
    /// most to lose. Says whether it started any.
    fn open_settlements(&mut self) -> bool {
        let waiting = (0..self.costs.len())
            .filter(|&index| self.costs[index] > 0.0 && !self.schedule.queues[index].settling);
        let settling = self
            .schedule
            .queues
            .iter()
            .filter(|queue| queue.settling)
            .count();
        if self.closing {
            // A few at a time: if they prove quicker than was guessed, exploring goes on.
            let room = (2 * self.pool.builders() + 2).saturating_sub(settling);
            let mut waiting: Vec<usize> = waiting.collect();
            let urgency = |index: usize| {
                (
                    self.schedule.targets[index].stored.is_none(),
                    self.unsettled_gain(index).to_bits(),
                )
            };
            waiting.sort_by_cached_key(|&index| std::cmp::Reverse(urgency(index)));
            let opened = waiting
                .into_iter()
                .filter(|&index| self.schedule.settle(index, NEAR_MISS));
            return opened.take(room).count() > 0;
        }
        let allowed = SETTLING_SHARE
            * if self.pool.shares_cores() {
                self.now()
            } else {
                self.progress.timer_seconds
            };
        if self.settling_seconds > allowed || settling > 0 {
            return false;
        }
        // The first is settled at once, which shows how much time to keep back for the rest.
        let is_first = self.settling_seconds == 0.0;
        let ready = waiting.filter(|&index| {
            is_first || self.schedule.targets[index].finalists(CLEAR_LEAD).len() > 1
        });
        let best = ready.max_by_key(|&index| self.unsettled_gain(index).to_bits());
        best.is_some_and(|index| self.schedule.settle(index, CLEAR_LEAD))
    }

    /// What would be lost if a target were never settled. Positive, so ordered as its bits are.
    fn unsettled_gain(&self, index: usize) -> f64 {
        let target = &self.schedule.targets[index];
        let lead = || Some(target.seconds(&target.champion?)? / target.best_seconds()?);
        (lead().unwrap_or(1.0) - 0.99) * self.schedule.priority(index)
    }

    fn assign_timer(&mut self, browse: bool) -> Result<()> {
        let Some(job) = self
            .pool
            .can_time()
            .then(|| self.schedule.next_timing(!self.closing, browse))
            .flatten()
        else {
            return Ok(());
        };
        let target = &self.schedule.targets[job.target];
        let (request, timeout) = (
            job.request(target),
            job.timeout(target, self.seconds_a_build()),
        );
        self.pool
            .start(TIMER, Work::Run(job), &request, &[], timeout)
    }

    fn record_done(
        &mut self,
        Done {
            job,
            result,
            seconds,
        }: Done<Work>,
    ) {
        match job {
            Work::Build(build) => {
                tracing::debug!(shape = %build.shape, config = %build.config, seconds, ok = result.is_ok(), "compiled");
                self.progress.compiled += 1;
                self.progress.compile_seconds += seconds;
                self.schedule.built(&build, Some(result.map(drop)));
            }
            Work::Run(job) => {
                self.progress.timer_seconds += seconds;
                if !job.explores() {
                    self.settling_seconds += seconds;
                }
                self.conclude(&job, result, seconds);
                self.review(job.target, if job.explores() { seconds } else { 0.0 });
            }
        }
    }

    fn conclude(&mut self, job: &Job, result: Result<Answer, Failure>, took: f64) {
        let (index, now) = (job.target, self.now());
        let target = &mut self.schedule.targets[index];
        match (&job.step, result) {
            (Step::Time(config) | Step::Verify { config, .. }, Err(failure)) => {
                self.fail(job, *config, failure)
            }
            (Step::Time(config), Ok(answer)) => {
                let Some(&Some(seconds)) = answer.times.first() else {
                    return self.fail(
                        job,
                        *config,
                        Failure::new(FailureKind::Launch, "the worker gave no time"),
                    );
                };
                tracing::debug!(shape = %target.shape, %config, seconds, took, "timed");
                self.progress.timed += 1;
                self.journal.append(target, config, Ok(seconds));
                target.measured(*config, seconds, now);
            }
            (Step::Final(finalists), result) => {
                let answer = result.unwrap_or_default();
                let Answer {
                    times,
                    winner,
                    noise,
                    ..
                } = &answer;
                tracing::debug!(shape = %target.shape, ?finalists, ?times, ?winner, ?noise, took, "final");
                target.record_final(finalists, &answer);
                // With a margin of nothing there are no more rivals: the champion is verified.
                if !self.schedule.settle(index, 0.0) {
                    self.settling_guessed += self.costs[index];
                }
            }
            (
                Step::Verify {
                    config,
                    shapes,
                    is_champion,
                },
                Ok(_),
            ) => {
                tracing::debug!(shape = %target.shape, %config, shapes = shapes.len(), took, "verified");
                target.checked.insert(*config);
                self.schedule
                    .verified
                    .extend(shapes.iter().map(|(shape, _)| (*config, *shape)));
                if *is_champion {
                    self.progress.stored += usize::from(target.stored.is_none());
                    target.stored = Some((*config, target.speedup));
                    self.store.add(target);
                    self.schedule.queues[index].settling = false;
                    self.settling_guessed += self.costs[index];
                }
            }
        }
    }

    fn fail(&mut self, job: &Job, config: Config, failure: Failure) {
        let target = &mut self.schedule.targets[job.target];
        self.progress.failed += 1;
        self.journal.append(target, &config, Err(&failure));
        target.failed(config, failure);
        self.schedule.queues[job.target].settling &= !job.decides();
    }

    /// Brings a target's accounts up to date after an event.
    fn review(&mut self, index: usize, timer_seconds: f64) {
        self.schedule.charge(index, timer_seconds);
        self.costs[index] =
            settle::cost(self.device.info(), &self.schedule.targets[index], NEAR_MISS);
    }
}

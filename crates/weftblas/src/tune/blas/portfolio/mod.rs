//! Picking each GEMM portfolio and fitting its costs, within a budget.
//!
//! Each type and storage order is a [`class`], with random [`shapes`] of its own. A [`candidate`]
//! is timed on them and has its costs [`fit`]ted, and the best few are [`pick`]ed. New candidates
//! are the members' neighbours, and the members of the other classes.

mod candidate;
mod class;
mod fit;
mod pick;
mod shapes;

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use self::candidate::Stage;
use self::class::Class;
use super::job::Build;
use super::outcome::{Outcome, Progress, Status, Subject};
use super::runner::{Request, Task};
use super::settle::awkward_shapes;
use super::store::Store;
use super::survey::{ProgramId, Survey};
use crate::db::Table;
use crate::family::gemm::Cut;
use crate::family::{Config, Family, Key};
use crate::routine::call::Call;
use crate::runtime::Device;
use crate::tune::pool::{Done, Pool, TIMER};
use crate::tune::protocol::{self, Answer};
use crate::tune::timing::batch_seconds;
use crate::tune::{Failure, FailureKind};
use crate::types::{ErrorKind, Precision, Result};

/// A family and a precision whose portfolios are wanted, with their share of the attention.
pub type Wanted = (&'static dyn Family, Precision, f64);

/// A class and one of its candidates.
type Id = (usize, usize);

enum Work {
    Build(Vec<ProgramId>),
    Time(Id, Vec<(usize, Cut)>),
    Verify(Id),
    Final(usize),
}

struct Session<'a, 'b> {
    device: &'a Device,
    store: &'a mut Store<'b>,
    pool: Pool<Work>,
    survey: Survey,
    classes: Vec<Class>,
    /// Each program that has been asked for: `None` until its build ends.
    programs: FxHashMap<ProgramId, Option<Result<(), Failure>>>,
    builds: std::collections::VecDeque<(Vec<ProgramId>, protocol::Request)>,
    progress: Progress,
    /// The timer's seconds on verifying and on finals, and the number of finals.
    settling: (f64, usize),
}

/// Tunes until `budget` is spent, storing each portfolio as it is settled.
pub fn tune(
    device: &Device,
    table: &Table,
    store: &mut Store,
    wanted: &[Wanted],
    (budget, jobs): (Duration, Option<usize>),
    report: &mut dyn FnMut(&Progress),
) -> Result<Vec<Outcome>> {
    let (start, mut survey, mut classes) = (Instant::now(), Survey::new(device)?, Vec::new());
    let mut pool = Pool::new(device, None, jobs)?;
    pool.revive(TIMER)?;
    let total: f64 = wanted.iter().map(|(.., weight)| weight).sum();
    let mut impossible = Vec::new();
    // The usual orders first, so that a short run gives what the others can inherit.
    for (class, share) in [
        (0, 0.2),
        (2, 0.2),
        (1, 0.16),
        (4, 0.08),
        (3, 0.12),
        (6, 0.08),
        (5, 0.08),
        (7, 0.08),
    ] {
        for &(family, precision, weight) in wanted {
            let seconds = budget.as_secs_f64() * share * weight / total;
            let count = (seconds / (0.02 + 10.0 * batch_seconds(device.info()))) as usize;
            let key = Key::new(family, precision.a, class, &[]);
            let (weight, count) = (weight * share, count.clamp(48, 192));
            match Class::new(table, &mut survey, key, precision, weight, count) {
                // A type that the device lacks must not stop the others.
                Err(error) if error.kind() == ErrorKind::Unsupported => impossible.push(
                    Outcome::new(subject(&key), weight, Status::Impossible(error.to_string())),
                ),
                class => classes.extend(class?),
            }
        }
    }
    let budget = budget.as_secs_f64() - pool.seconds_to_stop().min(0.2 * budget.as_secs_f64());
    let mut session = Session {
        device,
        store,
        pool,
        survey,
        classes,
        programs: FxHashMap::default(),
        builds: Default::default(),
        progress: Progress::default(),
        settling: (0.0, 0),
    };
    while start.elapsed().as_secs_f64() < 1.05 * budget {
        session.assign(start.elapsed().as_secs_f64(), budget)?;
        if session.pool.is_idle() {
            break;
        }
        if let Some(done) = session
            .pool
            .wait(Instant::now() + Duration::from_millis(100))?
        {
            session.take_in(done);
        }
        session.store.flush_if_due();
        session.progress.elapsed = start.elapsed();
        report(&session.progress);
    }
    let Session {
        classes, progress, ..
    } = session;
    // Each class takes about as long as those that were reached.
    let needed = 1.5 * start.elapsed().as_secs_f64() * classes.len() as f64
        / (progress.stored as f64).max(0.5);
    let outcome = |class| outcome(class, Duration::from_secs_f64(needed.ceil()));
    Ok(classes.iter().map(outcome).chain(impossible).collect())
}

fn subject(key: &Key) -> Subject {
    let (family, class) = (key.family.name(), key.class_name());
    Subject::Label(format!("{family} {} {class}, any size", key.dtype))
}

fn outcome(class: &Class, budget_needed: Duration) -> Outcome {
    let Class {
        key, candidates, ..
    } = class;
    let failures = Vec::from_iter(candidates.iter().filter_map(
        |candidate| match &candidate.stage {
            Stage::Failed(failure) => Some((candidate.config, failure.clone())),
            _ => None,
        },
    ));
    let has_time = |candidate: &&candidate::Candidate| {
        !matches!(candidate.stage, Stage::Failed(_))
            && candidate.timings.iter().any(|timings| !timings.is_empty())
    };
    let timed = candidates.iter().filter(has_time).count();
    let status = match (&class.settled, failures.first()) {
        (Some((_, change)), _) => Status::Stored(change.clone()),
        (None, Some((_, failure)))
            if failures.len() == candidates.len() && class.seeds.is_empty() =>
        {
            Status::Impossible(failure.to_string())
        }
        (None, _) => Status::OutOfTime,
    };
    Outcome {
        budget_needed: matches!(status, Status::OutOfTime).then_some(budget_needed),
        timed,
        failures,
        ..Outcome::new(subject(key), class.weight, status)
    }
}

impl Session<'_, '_> {
    fn request(&self, class: usize, configs: &[Config], task: Task) -> protocol::Request {
        protocol::Request::Blas(Request {
            family: self.classes[class].key.family.name().to_owned(),
            configs: configs.iter().map(Config::to_string).collect(),
            task,
        })
    }

    fn ids(&self) -> impl Iterator<Item = Id> + '_ {
        let of = |(index, class): (usize, &Class)| {
            (0..class.candidates.len()).map(move |candidate| (index, candidate))
        };
        self.classes.iter().enumerate().flat_map(of)
    }

    fn is_pending(&self, (class, index): Id) -> bool {
        let stage = &self.classes[class].candidates[index].stage;
        matches!(stage, Stage::Screening | Stage::Sampling | Stage::Refining)
    }

    fn are_built(&self, programs: &[ProgramId]) -> bool {
        programs
            .iter()
            .all(|program| matches!(self.programs.get(program), Some(Some(Ok(())))))
    }

    /// Gives work to every worker that can take some.
    fn assign(&mut self, now: f64, budget: f64) -> Result<()> {
        let unsettled = self
            .classes
            .iter()
            .filter(|class| class.is_unsettled())
            .count();
        let guess = 150.0 * batch_seconds(self.device.info());
        let a_settling = (self.settling.0 + guess) / (self.settling.1 + 1) as f64;
        let spare = budget - now - 1.2 * a_settling * (unsettled + 1) as f64;
        let a_build = self.progress.compile_seconds / self.progress.compiled.max(1) as f64;
        // Enough to keep the builders busy, but no more than the timer will get round to.
        let most_pending = if self.pool.shares_cores() {
            self.pool.builders()
        } else {
            3 * self.pool.builders()
        };
        let explores =
            spare > a_build || self.classes.iter().all(|class| class.candidates.is_empty());
        while explores
            && self.ids().filter(|&id| self.is_pending(id)).count() < most_pending
            && self.propose()
        {}

        let work = self
            .pool
            .can_time()
            .then(|| self.next_timing(spare <= 0.0, explores, now))
            .flatten();
        if let Some((work, request, calls)) = work {
            // A call may take far longer than was hoped, and a program may have to be built again.
            let timeout = Duration::from_secs_f64(20.0 + 10.0 * a_build + 0.2 * calls as f64);
            self.pool.start(TIMER, work, &request, &[], timeout)?;
        }
        if !self.pool.shares_cores() || self.pool.is_idle() {
            while let Some(slot) = self
                .pool
                .free_builder()
                .filter(|_| explores || self.progress.compiled == 0)
                && let Some((programs, request)) = self.builds.pop_front()
            {
                self.pool
                    .start(slot, Work::Build(programs), &request, &[], Build::TIMEOUT)?;
            }
        }
        Ok(())
    }

    /// Adds a candidate: an incumbent's member while any is untried, else for the class that has had least.
    fn propose(&mut self) -> bool {
        let mut order = Vec::from_iter(0..self.classes.len());
        order.sort_by_key(|&index| {
            let Class {
                candidates,
                incumbent,
                weight,
                ..
            } = &self.classes[index];
            let has_begun = candidates.len() >= incumbent.members.len();
            (
                has_begun,
                if has_begun {
                    (candidates.len() as f64 / weight).to_bits()
                } else {
                    0
                },
            )
        });
        let info = self.device.info();
        let Some((class, index)) = order
            .into_iter()
            .find_map(|class| Some((class, self.classes[class].propose(info)?)))
        else {
            return false;
        };
        let (config, mut programs) = (self.classes[class].candidates[index].config, Vec::new());
        for (shape, _) in self.classes[class].shapes.iter().take(48) {
            let needed = self
                .survey
                .needs(shape, false, &config)
                .map_or(Vec::new(), |needs| needs.programs);
            let new = Vec::from_iter(
                needed
                    .iter()
                    .copied()
                    .filter(|program| !self.programs.contains_key(program)),
            );
            if !new.is_empty() {
                self.programs
                    .extend(new.iter().map(|&program| (program, None)));
                let task = Task::Build {
                    shape: *shape,
                    guarded: false,
                };
                self.builds
                    .push_back((new, self.request(class, &[config], task)));
            }
            programs.extend(needed);
        }
        programs.sort_unstable();
        programs.dedup();
        self.classes[class].candidates[index].programs = programs;
        self.fail_the_unbuildable();
        true
    }

    fn fail_the_unbuildable(&mut self) {
        for id @ (class, index) in Vec::from_iter(self.ids().filter(|&id| self.is_pending(id))) {
            let programs = &self.classes[class].candidates[index].programs;
            let failure = programs
                .iter()
                .find_map(|program| self.programs.get(program)?.clone()?.err());
            failure
                .into_iter()
                .for_each(|failure| self.fail(id, failure));
        }
    }

    fn fail(&mut self, (class, index): Id, failure: Failure) {
        self.progress.failed += 1;
        self.classes[class].failed(index, failure);
    }

    /// The timer's next work, with its number of timings.
    fn next_timing(
        &mut self,
        closing: bool,
        explores: bool,
        now: f64,
    ) -> Option<(Work, protocol::Request, usize)> {
        let is_ready = |&id @ (class, index): &Id| {
            self.is_pending(id) && self.are_built(&self.classes[class].candidates[index].programs)
        };
        // The oldest of each class first, so that newcomers meet the incumbent's members.
        let ready = self.ids().filter(is_ready).min_by_key(|&(class, index)| {
            (
                !self.classes[class].members.is_empty()
                    && index >= self.classes[class].incumbent.members.len(),
                class * usize::from(index < 6),
                index,
            )
        });
        let is_over =
            closing || (!explores && ready.is_none()) || self.ids().all(|id| !self.is_pending(id));
        // A run that is cut short has stored something, but most of the time goes to the search.
        let is_due = |(index, class): &(usize, &Class)| {
            let has_met_all = (0..class.incumbent.members.len().min(class.candidates.len()))
                .all(|member| !self.is_pending((*index, member)));
            let is_affordable = class.settled.is_none() && self.settling.0 < 0.2 * now
                || self.settling.0 < 0.05 * now;
            class.is_unsettled() && (is_over || has_met_all && is_affordable)
        };
        let due = self
            .classes
            .iter()
            .enumerate()
            .filter(is_due)
            .min_by_key(|(_, class)| class.settled.is_some());
        if let Some((class, _)) = due {
            return Some(self.settling_step(class));
        }
        let id @ (class, index) = ready.filter(|_| !closing || self.progress.stored == 0)?;
        let trials = self.classes[class].trials(index);
        let timings = Vec::from_iter(
            trials
                .iter()
                .map(|&(shape, cut)| self.classes[class].timing(0, shape, cut)),
        );
        let (config, calls) = (self.classes[class].candidates[index].config, timings.len());
        Some((
            Work::Time(id, trials),
            self.request(class, &[config], Task::Sample { timings }),
            calls,
        ))
    }

    /// Verifies a member that has not been, or else holds the final.
    fn settling_step(&mut self, index: usize) -> (Work, protocol::Request, usize) {
        let class = &self.classes[index];
        let is_unverified =
            |member: &&usize| !matches!(class.candidates[**member].stage, Stage::Verified);
        let Some(&member) = class.members.iter().find(is_unverified) else {
            let (configs, timings) = class.final_round(self.device.info());
            let calls = timings.len();
            return (
                Work::Final(index),
                self.request(index, &configs, Task::Sample { timings }),
                calls,
            );
        };
        // Small shapes are compared whole. Those that need another program would check what no call of this class runs.
        let (config, large) = (class.candidates[member].config, class.shapes[1].0);
        let mut shapes: Vec<(Call, bool)> = vec![(large, false)];
        for shape in awkward_shapes(&large) {
            let needs = self.survey.needs(&shape, true, &config);
            shapes.extend(
                needs
                    .is_some_and(|needs| self.are_built(&needs.programs))
                    .then_some((shape, shapes.len() % 2 == 1)),
            );
        }
        (
            Work::Verify((index, member)),
            self.request(index, &[config], Task::Verify { shapes }),
            10,
        )
    }

    fn take_in(
        &mut self,
        Done {
            job,
            result,
            seconds,
        }: Done<Work>,
    ) {
        let info = self.device.info();
        match job {
            Work::Build(_) => self.progress.compile_seconds += seconds,
            Work::Time(..) => self.progress.timer_seconds += seconds,
            Work::Verify(_) | Work::Final(_) => {
                self.progress.timer_seconds += seconds;
                self.settling.0 += seconds;
            }
        }
        match (job, result) {
            (Work::Build(programs), result) => {
                self.progress.compiled += 1;
                let built = result.map(drop);
                for program in programs {
                    // One candidate's failure must not take down the others that share a helper with it.
                    let is_shared = self.survey.helpers.contains(&program);
                    let outcome = if is_shared { Ok(()) } else { built.clone() };
                    self.programs.insert(program, Some(outcome));
                }
                self.fail_the_unbuildable();
            }
            (Work::Time(id, _) | Work::Verify(id), Err(failure)) => self.fail(id, failure),
            (Work::Time(id, trials), Ok(answer))
                if !trials.is_empty() && answer.times.iter().all(Option::is_none) =>
            {
                self.fail(
                    id,
                    Failure::new(FailureKind::Launch, "it served none of the shapes"),
                );
            }
            (Work::Time((class, index), trials), Ok(answer)) => {
                let own = &mut self.classes[class];
                self.progress.timed +=
                    usize::from(own.candidates[index].timings.iter().all(Vec::is_empty));
                own.timed(info, index, &trials, &answer.times);
                let (key, candidate) = (own.key, &own.candidates[index]);
                tracing::debug!(%key, config = %candidate.config, stage = ?candidate.stage, ?trials, times = ?answer.times, seconds, "timed");
                if own.members.contains(&index) {
                    self.share(key, self.classes[class].candidates[index].config);
                }
            }
            (Work::Verify((class, index)), Ok(_)) => {
                self.classes[class].candidates[index].stage = Stage::Verified
            }
            (Work::Final(class), result) => {
                let (Answer { times, .. }, class) =
                    (result.unwrap_or_default(), &mut self.classes[class]);
                self.progress.stored += usize::from(class.settled.is_none());
                self.settling.1 += 1;
                self.store.add_row(class.settle(info, &times));
            }
        }
    }

    /// Offers a new member to the other storage orders of its type.
    fn share(&mut self, key: Key, config: Config) {
        for class in &mut self.classes {
            if (Key {
                class: key.class,
                ..class.key
            }) == key
                && class.is_new(&config)
                && !class.seeds.contains(&config)
            {
                let place = class
                    .incumbent
                    .members
                    .len()
                    .saturating_sub(class.candidates.len())
                    .min(class.seeds.len());
                class.seeds.insert(place, config);
            }
        }
    }
}

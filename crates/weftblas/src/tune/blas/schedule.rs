//! What the builders and the timer do next. Each gives every target its weight's share of turns.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::{share_pruning, without_compiling, worth_compiling};
use super::job::{Build, Job, Step};
use super::programs::Programs;
use super::survey::{Needs, Survey};
use super::target::Target;
use crate::family::Config;
use crate::routine::call::Call;
use crate::tune::Failure;

/// Targets of one family, element type and class, which run the same programs.
#[derive(Default)]
struct Group {
    members: Vec<usize>,
    compiles: usize,
    /// Counts the events that may give a member new candidates.
    epoch: usize,
}

/// A target's place in the schedule.
#[derive(Default)]
pub struct TargetQueue {
    group: usize,
    pub jobs: VecDeque<Job>,
    compiles: usize,
    timer_seconds: f64,
    /// The epochs in which it had nothing to compile, and nothing to time for free.
    nothing_to_build: Option<usize>,
    nothing_to_time: Option<usize>,
    needs: FxHashMap<Config, Option<Rc<Needs>>>,
    /// A final or a verification is queued or running.
    pub settling: bool,
}

pub struct Schedule {
    pub targets: Vec<Target>,
    pub queues: Vec<TargetQueue>,
    pub survey: Survey,
    /// Checks that configurations have passed.
    pub verified: FxHashSet<(Config, Call)>,
    pub programs: Programs,
    groups: Vec<Group>,
    weigh_by_time: bool,
}

impl Schedule {
    pub fn new(targets: Vec<Target>, survey: Survey, weigh_by_time: bool) -> Self {
        let (mut groups, mut queues, mut indices) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (index, Target { key, .. }) in targets.iter().enumerate() {
            let group = *indices
                .entry((key.family.name(), key.dtype, key.class))
                .or_insert(groups.len());
            groups.resize_with(groups.len().max(group + 1), Group::default);
            groups[group].members.push(index);
            queues.push(TargetQueue {
                group,
                ..TargetQueue::default()
            });
        }
        let mut schedule = Self {
            targets,
            queues,
            survey,
            verified: FxHashSet::default(),
            groups,
            programs: Programs::default(),
            weigh_by_time,
        };
        for index in 0..schedule.targets.len() {
            for (other, _) in schedule.targets[index].unsearched.clone() {
                let job = schedule.claim(index, other);
                schedule.queues[index].jobs.extend(job);
            }
        }
        schedule
    }

    /// How much a target matters, against the others.
    pub fn priority(&self, index: usize) -> f64 {
        let target = &self.targets[index];
        let guess = || 1e-5 + target.shape.work().0 * 1e-11;
        target.weight
            * if self.weigh_by_time {
                target.best_seconds().unwrap_or_else(guess)
            } else {
                1.0
            }
    }

    fn is_ready(&self, job: &Job) -> bool {
        job.builds
            .iter()
            .all(|build| self.programs.are_built(&build.programs))
    }

    /// What `config` needs for the target's own shape, or `None` if it does not fit.
    pub fn build_for(&mut self, index: usize, config: Config, explores: bool) -> Option<Build> {
        let shape = self.targets[index].shape;
        let needs = needs(&mut self.queues[index], &mut self.survey, &shape, &config)?;
        Some(Build {
            target: index,
            config,
            shape,
            guarded: false,
            explores,
            programs: needs.programs.clone(),
        })
    }

    /// A job that times `config`, unless it does not fit or repeats another.
    fn claim(&mut self, index: usize, config: Config) -> Option<Job> {
        let needs = needs(
            &mut self.queues[index],
            &mut self.survey,
            &self.targets[index].shape,
            &config,
        );
        self.targets[index]
            .claim(config, needs.map(|needs| needs.launches))
            .then_some(())?;
        Some(Job {
            target: index,
            step: Step::Time(config),
            builds: vec![self.build_for(index, config, true)?],
        })
    }

    /// Takes a queued job out because one of its programs cannot be built.
    pub fn next_unbuildable(&mut self) -> Option<(Job, Config, Failure)> {
        self.queues.iter_mut().find_map(|queue| {
            let (place, config, failure) =
                queue.jobs.iter().enumerate().find_map(|(place, job)| {
                    job.builds.iter().find_map(|build| {
                        Some((place, build.config, self.programs.failure(build)?.clone()))
                    })
                })?;
            Some((queue.jobs.remove(place)?, config, failure))
        })
    }

    /// The next thing to compile; for a new candidate only if `explore`. At most `depth` jobs wait
    /// for one target.
    pub fn next_build(&mut self, explore: bool, depth: usize) -> Option<Build> {
        let builds = self
            .queues
            .iter()
            .flat_map(|queue| &queue.jobs)
            .flat_map(|job| &job.builds);
        let mut owed = builds.filter(|build| explore || !build.explores);
        if let Some(build) = owed.find(|build| self.programs.lacks_any(build)) {
            return self.programs.begin(build.clone());
        }
        while explore && let Some(index) = self.next_to_compile(depth) {
            let (first, turn) = (self.is_untouched(index), self.queues[index].compiles);
            let Some(config) = worth_compiling(&mut self.targets, index, turn) else {
                self.queues[index].nothing_to_build =
                    Some(self.groups[self.queues[index].group].epoch);
                continue;
            };
            let Some(job) = self.claim(index, config) else {
                continue;
            };
            let build = self.programs.begin(job.builds[0].clone());
            let queue = &mut self.queues[index];
            queue.jobs.push_back(job);
            if build.is_some() {
                if !first {
                    queue.compiles += 1;
                    self.groups[queue.group].compiles += 1;
                    self.targets[index].compiles_since_gain += 1;
                }
                return build;
            }
        }
        None
    }

    fn is_untouched(&self, index: usize) -> bool {
        self.targets[index].champion.is_none()
            && self.queues[index].jobs.is_empty()
            && self.queues[index].timer_seconds == 0.0
    }

    /// The target whose turn it is to compile: first by its group's turns, then by its own.
    fn next_to_compile(&self, depth: usize) -> Option<usize> {
        // A target that has stopped improving has less left to win.
        let expected_gain = |index: usize| {
            self.priority(index) / (1.0 + self.targets[index].compiles_since_gain as f64 / 8.0)
        };
        let group_turn = |group: &Group| {
            (group.compiles + 1) as f64
                / group
                    .members
                    .iter()
                    .map(|&index| expected_gain(index))
                    .sum::<f64>()
        };
        let group_turns: Vec<f64> = self.groups.iter().map(group_turn).collect();
        let open = self.queues.iter().enumerate().filter(|(_, queue)| {
            queue.nothing_to_build != Some(self.groups[queue.group].epoch)
                && queue.jobs.len() < depth
                && queue.jobs.iter().filter(|job| self.is_ready(job)).count() < 2
        });
        let turns = open.map(|(index, queue)| match self.is_untouched(index) {
            true => (
                [
                    (0.1 / expected_gain(index)).min(group_turns[queue.group]),
                    0.0,
                ],
                index,
            ),
            false => (
                [
                    group_turns[queue.group],
                    (queue.compiles + 1) as f64 / expected_gain(index),
                ],
                index,
            ),
        });
        turns
            .min_by(|(a, _), (b, _)| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])))
            .map(|(_, index)| index)
    }

    /// Takes in the end of a build; `None` if it was cancelled.
    pub fn built(&mut self, build: &Build, result: Option<Result<(), Failure>>) {
        self.groups[self.queues[build.target].group].epoch += 1;
        if let Some(blame) = self.programs.end(build, result) {
            let jobs = self.queues[build.target].jobs.iter_mut();
            jobs.flat_map(|job| &mut job.builds)
                .filter(|queued| queued.config == build.config)
                .for_each(|queued| queued.programs = vec![blame]);
        }
    }

    /// The timer's next job: one that settles, or if `explore` one that was compiled for its
    /// target, or if `browse` too any that needs no compile.
    pub fn next_timing(&mut self, explore: bool, browse: bool) -> Option<Job> {
        let mut order: Vec<(f64, usize)> = (0..self.queues.len())
            .map(|index| {
                (
                    (self.queues[index].timer_seconds + 1e-4) / self.priority(index),
                    index,
                )
            })
            .collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        // If time runs out, it had better be on a target that has a row already.
        let settling = order
            .iter()
            .filter(|(_, index)| self.queues[*index].settling)
            .map(|&(_, index)| index);
        let (unstored, stored): (Vec<_>, Vec<_>) =
            settling.partition(|&index| self.targets[index].stored.is_none());
        if let Some(job) = unstored
            .into_iter()
            .chain(stored)
            .find_map(|index| self.dequeue(index, false))
        {
            return Some(job);
        }
        let mut explorers = order.into_iter().filter(|_| explore);
        explorers.find_map(|(_, index)| {
            self.dequeue(index, true)
                .or_else(|| browse.then(|| self.free_job(index))?)
        })
    }

    fn dequeue(&mut self, index: usize, explores: bool) -> Option<Job> {
        // Nothing is timed before the incumbent, which is first in the queue.
        let reach = if self.targets[index].champion.is_some() {
            usize::MAX
        } else {
            1
        };
        let mut jobs = self.queues[index].jobs.iter().take(reach);
        let place = jobs.position(|job| job.explores() == explores && self.is_ready(job))?;
        self.queues[index].jobs.remove(place)
    }

    fn free_job(&mut self, index: usize) -> Option<Job> {
        loop {
            let (queue, target) = (&mut self.queues[index], &self.targets[index]);
            let group = &self.groups[queue.group];
            if queue.nothing_to_time == Some(group.epoch) {
                return None;
            }
            let waits_for_incumbent = !queue.jobs.is_empty();
            let mut free = |config: &Config| {
                needs(queue, &mut self.survey, &target.shape, config)
                    .is_none_or(|needs| self.programs.are_built(&needs.programs))
            };
            let siblings = group
                .members
                .iter()
                .filter(|&&other| other != index)
                .map(|&other| &self.targets[other]);
            let found = match target.champion {
                Some(_) => without_compiling(target, siblings, free),
                None if waits_for_incumbent => None,
                None => target
                    .starts
                    .iter()
                    .find(|start| target.is_new(start))
                    .copied()
                    .filter(&mut free),
            };
            let Some(config) = found else {
                queue.nothing_to_time = Some(group.epoch);
                return None;
            };
            if let Some(job) = self.claim(index, config) {
                return Some(job);
            }
        }
    }

    /// Charges a target for the timer's time, and wakes it and its siblings.
    pub fn charge(&mut self, index: usize, seconds: f64) {
        share_pruning(&mut self.targets, index);
        let queue = &mut self.queues[index];
        queue.timer_seconds += seconds;
        self.groups[queue.group].epoch += 1;
    }
}

fn needs(
    queue: &mut TargetQueue,
    survey: &mut Survey,
    shape: &Call,
    config: &Config,
) -> Option<Rc<Needs>> {
    queue
        .needs
        .entry(*config)
        .or_insert_with(|| survey.needs(shape, false, config).map(Rc::new))
        .clone()
}

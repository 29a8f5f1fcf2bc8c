//! Settling a target: a final against the champion, then the winner's verification.

use weftblas_cl::DeviceInfo;

use super::job::{Build, Job, Step};
use super::routines::Tunable;
use super::schedule::Schedule;
use super::target::Target;
use crate::family::Config;
use crate::routine::call::{Call, Flag};
use crate::tune::timing::{batch_seconds, final_rounds};

/// While the search goes on, only a clear lead is worth a final.
pub const CLEAR_LEAD: f64 = 0.96;
/// At the end, a near miss is worth one too: it may have been timed at a worse moment.
pub const NEAR_MISS: f64 = 1.02;

fn is_stored(target: &Target) -> bool {
    target.champion == target.stored.map(|(config, _)| config)
}

/// A guess at the timer's seconds that settling would take; 0 if there is nothing to settle.
pub fn cost(info: &DeviceInfo, target: &Target, margin: f64) -> f64 {
    let (finalists, seconds) = (
        target.finalists(margin).len(),
        target.best_seconds().unwrap_or(0.0),
    );
    let verification = 0.015 + 3.0 * seconds;
    match finalists {
        0 | 1 if is_stored(target) => 0.0,
        0 | 1 => verification,
        _ => {
            verification
                + (finalists * final_rounds(info, seconds)) as f64
                    * seconds.max(batch_seconds(info))
        }
    }
}

impl Schedule {
    /// Queues the next step in settling a target, and says whether there was one.
    pub fn settle(&mut self, index: usize, margin: f64) -> bool {
        let finalists = self.targets[index].finalists(margin);
        let jobs = match finalists[..] {
            [] => Vec::new(),
            [_] if is_stored(&self.targets[index]) => Vec::new(),
            [champion] => {
                let fallbacks = self.targets[index].fallbacks();
                let mut jobs: Vec<Job> = fallbacks
                    .into_iter()
                    .filter_map(|config| self.fallback_check(index, config))
                    .collect();
                jobs.push(self.verification(index, champion));
                jobs
            }
            _ => {
                let builds = finalists
                    .iter()
                    .filter_map(|&config| self.build_for(index, config, false))
                    .collect();
                vec![Job {
                    target: index,
                    step: Step::Final(finalists),
                    builds,
                }]
            }
        };
        let queue = &mut self.queues[index];
        queue.settling = !jobs.is_empty();
        queue.jobs.extend(jobs);
        queue.settling
    }

    /// Checks on the timed shape, on one just short of it, and on small awkward ones that are
    /// compared whole. Of the last, only one may cost a compile: the rest would check programs
    /// that this bucket never runs.
    fn verification(&mut self, index: usize, config: Config) -> Job {
        let shape = self.targets[index].shape;
        // Keeping a size's remainder by 8 keeps the operands' alignment, and so the programs.
        let shorter = resized(&shape, |_, size| if size >= 32 { size - 8 } else { size });
        let mut builds = self.fitting(index, config, &[shape, shorter]);
        let awkward = self.fitting(index, config, &awkward_shapes(&shape));
        let (free, costly): (Vec<_>, Vec<_>) = awkward
            .into_iter()
            .partition(|build| self.programs.are_built(&build.programs));
        builds.extend(costly.into_iter().take(usize::from(free.is_empty())));
        builds.extend(free);
        self.check(index, config, builds, true)
    }

    /// Checks a fallback on the awkward shapes that cost no compile, if there are any.
    fn fallback_check(&mut self, index: usize, config: Config) -> Option<Job> {
        let mut builds = self.fitting(index, config, &awkward_shapes(&self.targets[index].shape));
        builds.retain(|build| self.programs.are_built(&build.programs));
        (!builds.is_empty()).then(|| self.check(index, config, builds, false))
    }

    fn check(
        &self,
        target: usize,
        config: Config,
        mut builds: Vec<Build>,
        is_champion: bool,
    ) -> Job {
        builds.retain(|build| !self.verified.contains(&(config, build.shape)));
        let shapes = builds
            .iter()
            .enumerate()
            .map(|(place, build)| (build.shape, place % 2 == 1))
            .collect();
        Job {
            target,
            step: Step::Verify {
                config,
                shapes,
                is_champion,
            },
            builds,
        }
    }

    /// What `config` needs for each distinct shape that it can serve.
    fn fitting(&mut self, target: usize, config: Config, shapes: &[Call]) -> Vec<Build> {
        let distinct = shapes
            .iter()
            .enumerate()
            .filter(|&(place, shape)| !shapes[..place].contains(shape));
        let builds = distinct.filter_map(|(_, &shape)| {
            let programs = self.survey.needs(&shape, true, &config)?.programs;
            Some(Build {
                target,
                config,
                shape,
                guarded: true,
                explores: false,
                programs,
            })
        });
        builds.collect()
    }
}

fn awkward(shape: &Call) -> &'static [&'static [usize]] {
    Tunable::named(shape.name()).map_or(&[&[]], |routine| routine.awkward)
}

/// `shape` with a new size, given the axis and the old size, wherever a size is free to change.
fn resized(shape: &Call, size: impl Fn(usize, usize) -> usize) -> Call {
    let mut sizes = std::array::from_fn(|axis| match awkward(shape)[0].get(axis) {
        Some(&awkward) if awkward > 0 && shape.sizes[axis] > 1 => size(axis, shape.sizes[axis]),
        _ => shape.sizes[axis],
    });
    if shape.groups() > 1 {
        // A group keeps its channels and filters, which choose the family and the program.
        for axis in [0, 3, 7] {
            sizes[axis] = shape.sizes[axis] / shape.groups() * 3;
        }
    }
    Call { sizes, ..*shape }
}

/// The routine's awkward sizes: aligned like `shape`, and odd with or without padding.
pub fn awkward_shapes(shape: &Call) -> Vec<Call> {
    let forms = awkward(shape)
        .iter()
        .enumerate()
        .flat_map(|(place, sizes)| {
            let alike = resized(shape, |axis, size| {
                if sizes[axis] < 8 {
                    sizes[axis]
                } else {
                    sizes[axis] + size % 8
                }
            });
            let odd = resized(shape, |axis, _| {
                if sizes[axis] < 8 {
                    sizes[axis]
                } else {
                    sizes[axis] - 1 - 2 * (axis % 3)
                }
            });
            [
                alike,
                if place == 1 {
                    odd.with(Flag::Unaligned, false).with(Flag::Padded, true)
                } else {
                    odd
                },
            ]
        });
    forms.collect()
}

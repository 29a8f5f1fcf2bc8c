//! The pieces of work that go to the workers.

use std::time::Duration;

use super::runner::{Request, Task};
use super::survey::ProgramId;
use super::target::Target;
use crate::family::Config;
use crate::routine::call::Call;
use crate::tune::protocol;

/// Work for the timer.
pub struct Job {
    pub target: usize,
    pub step: Step,
    /// What must be compiled first.
    pub builds: Vec<Build>,
}

pub enum Step {
    Time(Config),
    Final(Vec<Config>),
    /// The champion's check, which ends in its row being stored, or a reserve's.
    Verify {
        config: Config,
        shapes: Vec<(Call, bool)>,
        is_champion: bool,
    },
}

impl Job {
    /// Whether its target's settling is over if it fails.
    pub fn decides(&self) -> bool {
        matches!(
            self.step,
            Step::Final(_)
                | Step::Verify {
                    is_champion: true,
                    ..
                }
        )
    }

    /// Whether it explores, rather than settles what exploring found.
    pub fn explores(&self) -> bool {
        matches!(self.step, Step::Time(_))
    }

    pub fn request(&self, target: &Target) -> protocol::Request {
        let (shape, best) = (target.shape, target.best_seconds());
        match &self.step {
            Step::Time(config) => request(target, &[*config], Task::Time { shape, best }),
            Step::Final(finalists) => {
                let seconds = best.unwrap_or(1.0);
                request(target, finalists, Task::Final { shape, seconds })
            }
            Step::Verify { config, shapes, .. } => {
                let shapes = shapes.clone();
                request(target, &[*config], Task::Verify { shapes })
            }
        }
    }

    pub fn timeout(&self, target: &Target, seconds_a_build: f64) -> Duration {
        let calls = if self.explores() { 20.0 } else { 100.0 };
        // Loading a program may mean compiling it again, if the disk cache has lost it.
        let loading = (3.0 + 3.0 * seconds_a_build) * self.builds.len().max(1) as f64;
        Duration::from_secs_f64(loading + target.best_seconds().map_or(60.0, |best| calls * best))
    }
}

/// Work for a builder.
#[derive(Clone)]
pub struct Build {
    pub target: usize,
    pub config: Config,
    pub shape: Call,
    /// Whether it is for a verification, whose output has guard zones.
    pub guarded: bool,
    pub explores: bool,
    pub programs: Vec<ProgramId>,
}

impl Build {
    pub const TIMEOUT: Duration = Duration::from_secs(60);

    pub fn request(&self, target: &Target) -> protocol::Request {
        let Self { shape, guarded, .. } = *self;
        request(target, &[self.config], Task::Build { shape, guarded })
    }
}

fn request(target: &Target, configs: &[Config], task: Task) -> protocol::Request {
    protocol::Request::Blas(Request {
        family: target.key.family.name().to_owned(),
        configs: configs.iter().map(Config::to_string).collect(),
        task,
    })
}

//! Which programs are compiled, being compiled, or known to fail.

use rustc_hash::FxHashMap;

use super::job::Build;
use super::survey::ProgramId;
use crate::tune::Failure;

enum State {
    Building,
    Built,
    Failed(Failure),
}

#[derive(Default)]
pub struct Programs(FxHashMap<ProgramId, State>);

impl Programs {
    pub fn are_built(&self, programs: &[ProgramId]) -> bool {
        (programs.iter()).all(|id| matches!(self.0.get(id), Some(State::Built)))
    }

    /// Whether nobody has started on one of its programs.
    pub fn lacks_any(&self, build: &Build) -> bool {
        build.programs.iter().any(|id| !self.0.contains_key(id))
    }

    /// Why one of its programs cannot be built.
    pub fn failure(&self, build: &Build) -> Option<&Failure> {
        build.programs.iter().find_map(|id| match self.0.get(id)? {
            State::Failed(failure) => Some(failure),
            _ => None,
        })
    }

    /// Narrows `build` to the programs that nobody has started on, and marks them.
    pub fn begin(&mut self, mut build: Build) -> Option<Build> {
        build.programs.retain(|id| !self.0.contains_key(id));
        (self.0).extend(build.programs.iter().map(|&id| (id, State::Building)));
        (!build.programs.is_empty()).then_some(build)
    }

    /// Takes in the end of a build; `None` if it was cancelled.
    ///
    /// Which of several programs failed is not known. A made-up one is then returned, to take the
    /// blame for this candidate alone.
    pub fn end(&mut self, build: &Build, result: Option<Result<(), Failure>>) -> Option<ProgramId> {
        for id in &build.programs {
            self.0.remove(id);
        }
        let Err(failure) = result? else {
            (self.0).extend(build.programs.iter().map(|&id| (id, State::Built)));
            return None;
        };
        let (culprit, is_made_up) = match build.programs[..] {
            [only] => (only, false),
            _ => (fastrand::u64(..), true),
        };
        self.0.insert(culprit, State::Failed(failure));
        is_made_up.then_some(culprit)
    }
}

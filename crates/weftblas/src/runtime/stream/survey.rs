//! Finding the programs that a call could get, by planning each step in several configurations.

use rustc_hash::FxHashMap;
use weftblas_cl::DeviceInfo;

use super::Stream;
use crate::family::plan::{Plan, ProgramSpec, scratch_limit};
use crate::family::{Config, Key};

/// While a stream has one, its calls go their usual way, but their plans are only noted.
#[derive(Default)]
pub(crate) struct Survey {
    /// What steps are planned in beside their own choice, by [`Key::without_size`].
    pub others: FxHashMap<Key, Vec<Config>>,
    /// If set, only so many of a step's others are planned.
    pub most_others: Option<usize>,
    /// The keys of the steps so far.
    pub keys: Vec<Key>,
    /// Their programs, each with its configuration if that is one of the others.
    pub programs: Vec<(ProgramSpec, Option<Config>)>,
    /// The next plan that has this program does run.
    pub to_run: Option<ProgramSpec>,
    other: Option<Config>,
}

impl Survey {
    /// Notes the plan's programs, and empties it unless it is to run.
    pub(super) fn take_in(&mut self, info: &DeviceInfo, plan: &mut Plan) {
        // The stream refuses such a plan, and tries the next configuration.
        if plan.scratch_bytes > scratch_limit(info) {
            return;
        }
        let programs = plan.launches.iter().map(|launch| &launch.program);
        (self.programs).extend(programs.clone().map(|spec| (spec.clone(), self.other)));
        let is_planned = |wanted: &mut ProgramSpec| programs.clone().any(|spec| spec == wanted);
        if self.to_run.take_if(is_planned).is_none() {
            plan.clear();
        }
    }
}

impl Stream {
    /// Has `attempt` plan a step in each of the survey's other configurations for its key.
    pub(super) fn survey_others(&mut self, key: &Key, attempt: impl Fn(&mut Self, &Config)) {
        let Some(survey) = &mut self.control.survey else {
            return;
        };
        survey.keys.push(*key);
        let others = survey.others.get(&key.without_size()).into_iter().flatten();
        let others = others.take(survey.most_others.unwrap_or(usize::MAX));
        for other in Vec::from_iter(others.copied().map(Some).chain([None])) {
            (self.control.survey.iter_mut()).for_each(|survey| survey.other = other);
            other.inspect(|config| attempt(self, config));
        }
    }
}

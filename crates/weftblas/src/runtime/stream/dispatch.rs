//! From a key to enqueued kernels: choose a configuration, plan, build, launch.

use rustc_hash::{FxHashMap, FxHashSet};
use weftblas_cl::{DeviceInfo, Memory};

use super::choose::Chooser;
use super::limits::{Built, Limits, Narrowed};
use super::{Stream, Survey};
use crate::family::gemm::{Cut, Problem};
use crate::family::plan::{Argument, Launch, Plan, Slot};
use crate::family::{Config, FAMILIES, Family, Kernel, Key};
use crate::types::{Error, ErrorKind, Result};

/// A choice that overrides the database, in the families that have its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Force {
    /// The best configuration of this kernel.
    Kernel(&'static Kernel),
    /// Exactly this configuration.
    Config(Config),
}

impl Force {
    /// The kernel that it forces.
    pub fn kernel(self) -> &'static Kernel {
        match self {
            Self::Kernel(kernel) => kernel,
            Self::Config(config) => config.kernel,
        }
    }
}

/// A way to run a convolution, whatever is predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// On the kernels that are tuned for convolution.
    Direct,
    /// By Winograd's method, where that is allowed and possible; or else directly.
    Winograd,
}

/// How a stream chooses and runs configurations: the handle that tuning and checking steer it by.
#[derive(Default)]
pub struct Control {
    force: Option<Force>,
    /// For each key, its configurations, best first.
    candidates: FxHashMap<Key, Vec<Config>>,
    /// The same within lower limits than the device's.
    narrowed_candidates: FxHashMap<(Key, Limits), Vec<Config>>,
    /// Leading configurations that [`Stream::fitting_config`] has seen to build and fit.
    fitting: FxHashMap<Key, Config>,
    pub(super) chooser: Chooser,
    /// Configurations that did not build or launch.
    broken: FxHashSet<(Key, Config)>,
    /// Overrides the cut of every product.
    pub cut: Option<Cut>,
    /// Overrides the route of every convolution.
    pub route: Option<Route>,
    /// Calls build their programs, but launch nothing.
    pub build_only: bool,
    /// If set, calls only plan, and add their steps here.
    pub(crate) plans: Option<Vec<Step>>,
    /// If set, calls only note the programs that they could get.
    pub(crate) survey: Option<Box<Survey>>,
    /// The stream runs a probe, which must not wait for itself.
    pub(crate) probing: bool,
    /// The key and configuration of the latest call.
    pub last: Option<(Key, Config)>,
    /// The moduli of the latest product that was to be emulated; `None` if its inputs did not allow that.
    pub moduli: Option<usize>,
    /// The counts of the latest grouped [`Call`](crate::internals::call::Call), with a copy on the device.
    pub(crate) counts: Option<(Vec<i32>, std::sync::Arc<Memory>)>,
}

impl Control {
    /// Overrides the database, or with `None` returns to it. A forced choice has no fallback.
    pub fn force(&mut self, force: Option<Force>) {
        self.force = force;
        self.candidates.clear();
        self.narrowed_candidates.clear();
        self.fitting.clear();
        self.broken.clear();
        self.chooser.forget_choices();
    }

    /// Looks configurations up afresh from the next call on.
    pub fn forget(&mut self) {
        self.force(self.force);
        self.chooser = Chooser::default();
    }

    /// Whether calls are launched, and not only planned, surveyed or built.
    pub(crate) fn launches(&self) -> bool {
        !self.build_only && self.plans.is_none() && self.survey.is_none()
    }

    /// The forced choice, if it concerns `family`.
    pub(crate) fn forced(&self, family: &dyn Family) -> Option<Force> {
        self.force
            .filter(|force| family.kernels().contains(&force.kernel()))
    }
}

/// A step of a call that has a tuned kernel.
pub struct Step {
    /// What its configuration is looked up by.
    pub key: Key,
    /// The first candidate that can serve it.
    pub config: Config,
    pub(crate) launches: Vec<Launch>,
    pub(crate) product: Option<Problem>,
}

impl Step {
    /// The OpenCL C of its programs.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.launches.iter().map(|launch| launch.program.text())
    }
}

/// Why a configuration did not run.
pub(super) enum Failure {
    /// It cannot serve this call, though it may serve others of its key.
    Unfit(Error),
    /// It does not build or launch here.
    Broken(Error),
    /// One of its kernels is known to need too much. What replaces it must keep to these limits.
    TooLarge(Limits),
    /// The stream's kernel of this index has just failed to launch for want of resources.
    Starved(usize, Limits, Error),
    /// Another configuration would not help, or the output is already touched.
    Final(Error),
}

impl Stream {
    /// Makes routines use the kernel called `name`, or with `None` the tuned choice again.
    ///
    /// Routines that have no such kernel are not affected. A call that it cannot serve on this
    /// device fails with [`ErrorKind::Unsupported`]. `weft devices` lists the names, which may
    /// change from one release to the next.
    #[doc(hidden)]
    pub fn force_kernel(&mut self, name: Option<&str>) -> Result<()> {
        let kernels = || FAMILIES.iter().flat_map(|family| family.kernels());
        let find = |name: &str| {
            kernels()
                .find(|kernel| kernel.name == name)
                .map(|kernel| Force::Kernel(kernel))
                .ok_or_else(|| {
                    let known: std::collections::BTreeSet<_> =
                        kernels().map(|kernel| kernel.name).collect();
                    Error::of(
                        ErrorKind::InvalidArgument,
                        "kernel",
                        format!("{name:?} is not one of {known:?}"),
                    )
                })
        };
        self.control.force(name.map(find).transpose()?);
        Ok(())
    }

    /// Runs the first configuration for `key` that works.
    ///
    /// `planner` fills an empty plan, whose [`Slot::Operand`]s index `operands`. It returns
    /// [`ErrorKind::Unsupported`] to pass a call on to the next configuration. It must go by the
    /// description that it is given, whose limits may be [lower](super::limits) than the device's.
    pub(crate) fn dispatch(
        &mut self,
        key: Key,
        operands: &[&Memory],
        planner: &dyn Fn(&DeviceInfo, &Config, &mut Plan) -> Result<()>,
    ) -> Result<()> {
        self.dispatch_from(None, key, operands, planner)
    }

    /// The same, with a configuration to try `first`.
    pub(super) fn dispatch_from(
        &mut self,
        first: Option<Config>,
        key: Key,
        operands: &[&Memory],
        planner: &dyn Fn(&DeviceInfo, &Config, &mut Plan) -> Result<()>,
    ) -> Result<()> {
        self.survey_others(&key, |stream, config| {
            let _ = stream.attempt(&key, config, operands, None, planner);
        });
        self.within_limits(|stream, narrowed| {
            stream.try_candidates(first, key, operands, narrowed, planner)
        })
    }

    fn try_candidates(
        &mut self,
        first: Option<Config>,
        key: Key,
        operands: &[&Memory],
        narrowed: Option<&Narrowed>,
        planner: &dyn Fn(&DeviceInfo, &Config, &mut Plan) -> Result<()>,
    ) -> Result<(), Failure> {
        let mut first = first.filter(|config| {
            narrowed.is_none_or(|narrowed| key.family.accepts(&narrowed.info, &key, config))
        });
        let (mut index, mut last_error) = (0, None);
        let (mut tried_first, is_sound) = (None, self.control.broken.is_empty());
        while let Some(config) = first.or_else(|| self.candidate(&key, narrowed, index)) {
            let is_first = first.take().is_some();
            index += usize::from(!is_first);
            if tried_first == Some(config)
                || (!is_sound && self.control.broken.contains(&(key, config)))
            {
                continue;
            }
            tried_first = tried_first.or(is_first.then_some(config));
            match self.attempt(&key, &config, operands, narrowed, planner) {
                Ok(()) => {
                    self.control.last = Some((key, config));
                    return Ok(());
                }
                Err(Failure::TooLarge(limits))
                    if narrowed.is_some_and(|narrowed| !narrowed.is_narrowed_by(limits)) => {}
                Err(Failure::Unfit(error)) => last_error = Some(error),
                Err(Failure::Broken(error)) => {
                    tracing::warn!(%key, %config, %error, "a configuration failed; trying the next");
                    self.control.broken.insert((key, config));
                    self.control.fitting.remove(&key);
                    last_error = Some(error);
                }
                Err(failure) => return Err(failure),
            }
        }
        // The failures may pass, so the next call starts again from the best.
        self.control.broken.retain(|(broken, _)| *broken != key);
        let error = last_error.unwrap_or_else(|| self.nothing_fits(&key, narrowed));
        Err(Failure::Final(error))
    }

    /// The configuration that [`dispatch`](Self::dispatch) would try first.
    pub(crate) fn leading_config(&mut self, key: &Key) -> Result<Config> {
        let mut index = 0;
        while let Some(config) = self.candidate(key, None, index) {
            if !self.control.broken.contains(&(*key, config)) {
                return Ok(config);
            }
            index += 1;
        }
        Err(self.nothing_fits(key, None))
    }

    /// The configuration that would run `planner`'s step, whose kernels are built but not launched.
    ///
    /// For a routine that cuts its problem to suit a configuration, and so must know that it fits.
    pub(crate) fn fitting_config(
        &mut self,
        key: Key,
        planner: &dyn Fn(&DeviceInfo, &Config, &mut Plan) -> Result<()>,
    ) -> Result<Config> {
        if let Some(&config) = self.control.fitting.get(&key) {
            return Ok(config);
        }
        let leading = self.leading_config(&key)?;
        if self.control.plans.is_some() || self.control.survey.is_some() {
            return Ok(leading);
        }
        let before = std::mem::replace(&mut self.control.build_only, true);
        let built = self.dispatch(key, &[], planner);
        self.control.build_only = before;
        let config = built.map(|()| self.control.last.map_or(leading, |(_, config)| config))?;
        // Another may suit only this call of the key.
        if config == leading {
            self.control.fitting.insert(key, config);
        }
        Ok(config)
    }

    /// Runs a plan that has nothing to tune.
    ///
    /// `planner` may be called again for a device with smaller work-groups, but the same local memory.
    pub(crate) fn run_untuned(
        &mut self,
        operands: &[&Memory],
        planner: impl Fn(&DeviceInfo, &mut Plan) -> Result<()>,
    ) -> Result<()> {
        self.within_limits(|stream, narrowed| {
            (stream.run(operands, narrowed, &planner)).map_err(Failure::keeping_local_memory)
        })
    }

    fn candidate(
        &mut self,
        key: &Key,
        narrowed: Option<&Narrowed>,
        index: usize,
    ) -> Option<Config> {
        let known = match narrowed {
            None => self.control.candidates.get(key),
            Some(narrowed) => (self.control.narrowed_candidates).get(&(*key, narrowed.limits)),
        };
        if let Some(configs) = known {
            return configs.get(index).copied();
        }
        let configs = self.list_candidates(key, narrowed);
        let candidate = configs.get(index).copied();
        match narrowed {
            None => self.control.candidates.insert(*key, configs),
            Some(narrowed) => {
                (self.control.narrowed_candidates).insert((*key, narrowed.limits), configs)
            }
        };
        candidate
    }

    fn list_candidates(&self, key: &Key, narrowed: Option<&Narrowed>) -> Vec<Config> {
        let forced = self.control.forced(key.family);
        let mut configs = match (forced, narrowed) {
            (Some(Force::Config(config)), _) => vec![config],
            (_, None) => self.device.candidates(key),
            (_, Some(narrowed)) => self.device.table().candidates_within(&narrowed.info, key),
        };
        let info = narrowed.map_or(self.device.info(), |narrowed| &narrowed.info);
        configs.retain(|config| {
            forced.is_none_or(|force| force.kernel() == config.kernel)
                && key.family.accepts(info, key, config)
        });
        configs
    }

    fn nothing_fits(&self, key: &Key, narrowed: Option<&Narrowed>) -> Error {
        let subject = match self.control.forced(key.family) {
            Some(Force::Kernel(kernel)) => format!("the forced kernel {} cannot", kernel.name),
            Some(Force::Config(config)) => format!("the forced configuration {config} cannot"),
            None => "no kernel can".to_owned(),
        };
        let limit = narrowed.map_or(String::new(), |narrowed| {
            let most = narrowed.info.max_group_size;
            format!(", where a built kernel was held to work-groups of {most}")
        });
        let cause = format!(
            "{subject} run {} {} on {}{limit}",
            key.dtype,
            key.family.name(),
            self.device.info().name
        );
        Error::new(ErrorKind::Unsupported, cause)
    }

    fn attempt(
        &mut self,
        key: &Key,
        config: &Config,
        operands: &[&Memory],
        narrowed: Option<&Narrowed>,
        planner: &dyn Fn(&DeviceInfo, &Config, &mut Plan) -> Result<()>,
    ) -> Result<(), Failure> {
        if let Some(plans) = &mut self.control.plans {
            let mut plan = Plan::default();
            planner(self.device.info(), config, &mut plan).map_err(Failure::Unfit)?;
            plans.push(Step {
                key: *key,
                config: *config,
                launches: plan.launches,
                product: None,
            });
            return Ok(());
        }
        if let Some(feature) = key
            .family
            .needs(self.device.info(), key, config)
            .filter(|_| !self.control.probing)
        {
            self.device.require(feature).map_err(Failure::Unfit)?;
        }
        self.run(operands, narrowed, |info, plan| planner(info, config, plan))
    }

    fn run(
        &mut self,
        operands: &[&Memory],
        narrowed: Option<&Narrowed>,
        planner: impl FnOnce(&DeviceInfo, &mut Plan) -> Result<()>,
    ) -> Result<(), Failure> {
        if self.control.plans.is_some() {
            return Ok(());
        }
        self.plan.clear();
        let info = narrowed.map_or(self.device.info(), |narrowed| &narrowed.info);
        let planned = planner(info, &mut self.plan).and_then(|()| {
            if let Some(survey) = &mut self.control.survey {
                survey.take_in(self.device.info(), &mut self.plan);
            }
            self.scratch
                .reserve(&self.device, &self.queue, self.plan.scratch_bytes)
        });
        planned.map_err(|error| match error.kind() {
            ErrorKind::Unsupported | ErrorKind::OutOfMemory => Failure::Unfit(error),
            _ => Failure::Final(error),
        })?;
        self.build_kernels(narrowed)?;
        if self.control.build_only {
            return Ok(());
        }
        (0..self.plan.launches.len()).try_for_each(|index| {
            (self.launch(index, operands)).map_err(|error| self.failure_to_launch(index, error))
        })
    }

    /// Finds or builds every kernel of the plan, and sees that each fits, before any of them runs.
    fn build_kernels(&mut self, narrowed: Option<&Narrowed>) -> Result<(), Failure> {
        if let Some(narrowed) = narrowed
            && !narrowed.admits_groups(&self.plan.launches)
        {
            return Err(Failure::TooLarge(narrowed.limits));
        }
        self.planned_kernels.clear();
        for launch in &self.plan.launches {
            let spec = &launch.program;
            let index = match self.kernel_indices.get(spec) {
                Some(&index) => index,
                None => {
                    let device = &self.device.0;
                    let built = (device.programs.get(&device.context, spec))
                        .and_then(|program| Built::new(&device.info, &program, spec.source.entry));
                    self.kernels.push(built.map_err(|error| match error.kind() {
                        ErrorKind::OutOfMemory => Failure::Unfit(error),
                        _ => Failure::Broken(error),
                    })?);
                    self.kernel_indices
                        .insert(spec.clone(), self.kernels.len() - 1);
                    self.kernels.len() - 1
                }
            };
            let built = &self.kernels[index];
            let excess = narrowed.filter(|narrowed| !narrowed.admits(built));
            if let Some(limits) = (excess.map(|narrowed| narrowed.limits)).or(built.refusal(launch))
            {
                return Err(Failure::TooLarge(limits));
            }
            self.planned_kernels.push(index);
        }
        Ok(())
    }

    #[cold]
    fn failure_to_launch(&mut self, index: usize, error: weftblas_cl::Error) -> Failure {
        let (launch, kernel) = (&self.plan.launches[index], self.planned_kernels[index]);
        let built = &mut self.kernels[kernel];
        let lowered = (error.refuses_group_size() && launch.work_items() > 1)
            .then(|| built.lower_group_limit(launch));
        let (is_starved, error) = (error.is_out_of_resources(), Error::from(error));
        let is_untouched = (self.plan.launches[..index].iter()).all(|launch| launch.prepares);
        match lowered {
            _ if !is_untouched || error.kind() != ErrorKind::Driver => Failure::Final(error),
            Some(limits) => Failure::TooLarge(limits),
            None if is_starved => {
                Failure::Starved(kernel, built.halved(self.device.info(), launch), error)
            }
            None => Failure::Broken(error),
        }
    }

    fn launch(&mut self, index: usize, operands: &[&Memory]) -> weftblas_cl::Result<()> {
        let launch = &self.plan.launches[index];
        let kernel = &mut self.kernels[self.planned_kernels[index]].kernel;
        let mut bytes = launch.bytes.as_slice();
        for (position, argument) in (0..).zip(&launch.arguments) {
            match *argument {
                Argument::Buffer(Slot::Operand(operand)) => {
                    kernel.set_memory(position, Some(operands[usize::from(operand)]))?
                }
                Argument::Buffer(Slot::Scratch) => {
                    kernel.set_memory(position, self.scratch.memory())?
                }
                Argument::Buffer(Slot::Null) => kernel.set_memory(position, None)?,
                Argument::Value(size) => {
                    let (value, rest) = bytes.split_at(size.into());
                    kernel.set_value(position, value)?;
                    bytes = rest;
                }
            }
        }
        self.queue.launch(kernel, launch.groups, launch.group_size)
    }
}

//! What a call would do under a configuration, found by planning it without building or launching.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashSet, FxHasher};

use super::routines::Tunable;
use super::trial::Trial;
use crate::family::gemm::Problem;
use crate::family::{Config, Key};
use crate::routine::call::{Call, Step};
use crate::runtime::{Device, Force, Stream};
use crate::types::{Error, Result};

/// Identifies a program within this process.
pub type ProgramId = u64;

/// What running a candidate takes.
pub struct Needs {
    pub programs: Vec<ProgramId>,
    /// Equal for configurations that launch the very same thing.
    pub launches: u64,
}

pub struct Survey {
    stream: Stream,
    force: Option<Force>,
    /// The programs met so far that only copy operands or add split sums, for any configuration.
    pub helpers: FxHashSet<ProgramId>,
}

impl Survey {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            stream: device.stream()?,
            force: None,
            helpers: FxHashSet::default(),
        })
    }

    /// The key of each tuned step of a call, in order.
    pub fn keys(&mut self, shape: &Call) -> Result<Vec<Key>> {
        Ok(self
            .plan(shape, false, None)?
            .into_iter()
            .map(|step| step.key)
            .collect())
    }

    /// The key whose configuration decides the speed of `shape`.
    pub fn key(&mut self, shape: &Call) -> Result<Key> {
        let keys = self.keys(shape)?;
        let family = Tunable::named(shape.name()).map(|routine| routine.family);
        let own = keys.iter().find(|key| Some(key.family.name()) == family);
        own.or(keys.last())
            .copied()
            .ok_or_else(|| Error::unsupported("it runs no kernel that can be tuned"))
    }

    /// The configuration that `shape` gets now, if it is a product with this key.
    pub fn chosen(&mut self, shape: &Call, key: &Key) -> Option<Config> {
        let steps = self.plan(shape, false, None).ok()?;
        let is_own = |step: &&Step| step.key == *key && step.product.is_some();
        steps.iter().find(is_own).map(|step| step.config)
    }

    /// The product that `shape` is, unless it goes to other kernels than GEMM's.
    pub fn product(&mut self, shape: &Call) -> Result<Option<Problem>> {
        Ok(self
            .plan(shape, false, None)?
            .pop()
            .and_then(|step| step.product))
    }

    /// `None` if `config` cannot serve the call, or if the call would go to other kernels.
    pub fn needs(&mut self, shape: &Call, guarded: bool, config: &Config) -> Option<Needs> {
        let plans = self
            .plan(shape, guarded, Some(Force::Config(*config)))
            .ok()?;
        plans
            .iter()
            .find(|step| step.key.family.kernels().contains(&config.kernel))?;
        let (mut programs, mut all) = (Vec::new(), FxHasher::default());
        for launch in plans.iter().flat_map(|step| &step.launches) {
            let mut one = std::hash::DefaultHasher::new();
            launch.program.hash(&mut one);
            programs.push(one.finish());
            if launch.prepares || launch.program.source.entry == "gemm_finish" {
                self.helpers.insert(one.finish());
            }
            (
                one.finish(),
                launch.groups,
                launch.group_size,
                &launch.bytes,
            )
                .hash(&mut all);
        }
        programs.sort_unstable();
        programs.dedup();
        Some(Needs {
            programs,
            launches: all.finish(),
        })
    }

    fn plan(&mut self, shape: &Call, guarded: bool, force: Option<Force>) -> Result<Vec<Step>> {
        // Forcing forgets what the stream has looked up.
        if std::mem::replace(&mut self.force, force) != force {
            self.stream.control.force(force);
        }
        Trial::new(shape, guarded).plan(&mut self.stream)
    }
}

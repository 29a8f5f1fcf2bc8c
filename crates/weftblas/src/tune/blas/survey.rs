//! What a call would do under a configuration, found by planning it without building or launching.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use weftblas_cl::Memory;

use super::routines::Call;
use super::shape::Shape;
use crate::family::{Config, Key};
use crate::runtime::{Device, Force, Stream};
use crate::types::{Error, ErrorKind, Result};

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
    placeholders: [Memory; 3],
}

impl Survey {
    pub fn new(device: &Device) -> Result<Self> {
        let stream = device.stream()?;
        Ok(Self {
            placeholders: Call::placeholders(&stream)?,
            stream,
            force: None,
        })
    }

    /// The key of each tuned step of a call, in order.
    pub fn keys(&mut self, shape: &Shape) -> Result<Vec<Key>> {
        Ok(self
            .plan(shape, false, None)?
            .into_iter()
            .map(|(key, _)| key)
            .collect())
    }

    /// The key whose configuration decides the speed of `shape`.
    pub fn key(&mut self, shape: &Shape) -> Result<Key> {
        let keys = self.keys(shape)?;
        let own = keys
            .iter()
            .find(|key| key.family.name() == shape.routine().family);
        own.or(keys.last()).copied().ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                "it runs no kernel that can be tuned",
            )
        })
    }

    /// `None` if `config` cannot serve the call, or if the call would go to other kernels.
    pub fn needs(&mut self, shape: &Shape, guarded: bool, config: &Config) -> Option<Needs> {
        let plans = self
            .plan(shape, guarded, Some(Force::Config(*config)))
            .ok()?;
        plans
            .iter()
            .find(|(key, _)| key.family.kernels().contains(&config.kernel))?;
        let (mut programs, mut all) = (Vec::new(), FxHasher::default());
        for launch in plans.iter().flat_map(|(_, launches)| launches) {
            let mut one = std::hash::DefaultHasher::new();
            launch.program.hash(&mut one);
            programs.push(one.finish());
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

    fn plan(
        &mut self,
        shape: &Shape,
        guarded: bool,
        force: Option<Force>,
    ) -> Result<Vec<(Key, Vec<crate::family::plan::Launch>)>> {
        // Forcing forgets what the stream has looked up.
        if std::mem::replace(&mut self.force, force) != force {
            self.stream.control.force(force);
        }
        self.stream.control.plans = Some(Vec::new());
        Call::unbacked(shape, guarded, &self.placeholders).run(&mut self.stream)?;
        Ok(self.stream.control.plans.take().unwrap_or_default())
    }
}

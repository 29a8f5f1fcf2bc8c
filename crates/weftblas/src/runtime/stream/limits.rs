//! Kernels that build, but need more than the device will give them.
//!
//! A call that meets one is planned again for a *narrowed* device: the same one, said to have
//! smaller work-groups or less local memory. Every family already suits itself to those two limits.

use std::sync::Arc;

use weftblas_cl::{DeviceInfo, Kernel, Program};

use super::Stream;
use super::dispatch::Failure;
use crate::family::plan::Launch;
use crate::types::{Error, ErrorKind, Result};

/// Smaller work-groups save no registers, since a GPU runs this many work-items together.
const WARP: usize = 32;
/// So little local memory is never what a launch lacked.
const MODEST_LOCAL_MEMORY: u64 = 8 << 10;

/// What one work-group may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Limits {
    group_size: usize,
    local_memory: u64,
}

impl Limits {
    const NONE: Self = Self {
        group_size: usize::MAX,
        local_memory: u64::MAX,
    };

    fn and(self, other: Self) -> Self {
        Self {
            group_size: self.group_size.min(other.group_size),
            local_memory: self.local_memory.min(other.local_memory),
        }
    }
}

/// The device's description, within lower limits.
pub(super) struct Narrowed {
    pub limits: Limits,
    pub info: DeviceInfo,
}

impl Narrowed {
    /// Whether `limits` rule out anything more.
    pub fn is_narrowed_by(&self, limits: Limits) -> bool {
        self.limits.and(limits) != self.limits
    }

    /// Whether the work-groups fit, which is known before anything is built.
    pub fn admits_groups(&self, launches: &[Launch]) -> bool {
        (launches.iter()).all(|launch| launch.work_items() <= self.limits.group_size)
    }

    pub fn admits(&self, built: &Built) -> bool {
        built.local_memory <= self.limits.local_memory
    }
}

/// A kernel, with what the driver has said of its needs.
pub(super) struct Built {
    pub kernel: Kernel,
    group_limit: usize,
    local_memory: u64,
    /// If it failed to launch for want of resources, what its replacement must keep to.
    shortage: Option<Limits>,
}

impl Built {
    pub fn new(info: &DeviceInfo, program: &Program, entry: &str) -> Result<Self> {
        let kernel = program.kernel(entry)?;
        // NVIDIA's driver answers 256 for kernels that launch well with more, so there the launch decides.
        let group_limit = match info.nvidia_sm {
            Some(_) => None,
            None => kernel.max_group_size()?,
        };
        Ok(Self {
            group_limit: group_limit.unwrap_or(usize::MAX),
            local_memory: kernel.local_memory()?,
            shortage: None,
            kernel,
        })
    }

    /// What to keep to instead, if it cannot run as `launch` asks.
    pub fn refusal(&self, launch: &Launch) -> Option<Limits> {
        let too_large = (launch.work_items() > self.group_limit).then_some(Limits {
            group_size: self.group_limit,
            ..Limits::NONE
        });
        too_large.or(self.shortage)
    }

    /// Notes that the driver refused the size of `launch`'s work-groups.
    pub fn lower_group_limit(&mut self, launch: &Launch) -> Limits {
        self.group_limit = launch.work_items() / 2;
        Limits {
            group_size: self.group_limit,
            ..Limits::NONE
        }
    }

    /// Half of what it needs for `launch`: the driver does not say which resource it lacked.
    pub fn halved(&self, info: &DeviceInfo, launch: &Launch) -> Limits {
        let modest = MODEST_LOCAL_MEMORY.min(info.local_memory / 4);
        Limits {
            group_size: (launch.work_items() / 2).max(WARP),
            local_memory: (self.local_memory / 2).max(modest),
        }
    }
}

impl Stream {
    /// Runs `attempt`, and again for a narrowed device for as long as its kernels need too much.
    ///
    /// Kernels remember their limits, so a repeated call takes the same steps with no build and no
    /// failed launch, and what a call gets does not depend on which calls came before it.
    pub(super) fn within_limits(
        &mut self,
        attempt: impl Fn(&mut Self, Option<&Narrowed>) -> Result<(), Failure>,
    ) -> Result<()> {
        attempt(self, None).or_else(|failure| self.narrow_after(failure, &attempt))
    }

    #[cold]
    fn narrow_after(
        &mut self,
        mut failure: Failure,
        attempt: impl Fn(&mut Self, Option<&Narrowed>) -> Result<(), Failure>,
    ) -> Result<()> {
        let (mut limits, mut starved) = (Limits::NONE, None);
        let outcome = loop {
            let lower = match failure {
                Failure::TooLarge(lower) if limits.and(lower) != limits => lower,
                Failure::TooLarge(_) => break Err(self.nothing_is_small_enough(limits)),
                // Only once: a lost device fails every launch so, and each fallback costs a build.
                Failure::Starved(kernel, lower, error) if starved.is_none() => {
                    tracing::warn!(%error, "a launch lacked resources; trying one that needs less");
                    self.kernels[kernel].shortage = Some(lower);
                    starved = Some((kernel, error));
                    lower
                }
                Failure::Starved(_, _, error)
                | Failure::Unfit(error)
                | Failure::Broken(error)
                | Failure::Final(error) => break Err(error),
            };
            limits = limits.and(lower);
            let narrowed = self.narrowed(limits);
            match attempt(self, Some(&narrowed)) {
                Ok(()) => break Ok(()),
                Err(next) => failure = next,
            }
        };
        let Some((kernel, first_error)) = starved else {
            return outcome;
        };
        // If the kernel has run before, or a smaller one did no better, its size was not the cause.
        let built = &mut self.kernels[kernel];
        if outcome.is_err() || built.kernel.has_launched() {
            built.shortage = None;
        }
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Unsupported => first_error,
            _ => error,
        })
    }

    fn narrowed(&mut self, limits: Limits) -> Arc<Narrowed> {
        let describe = || {
            let mut info = self.device.info().clone();
            info.max_group_size = info.max_group_size.min(limits.group_size);
            info.local_memory = info.local_memory.min(limits.local_memory);
            Arc::new(Narrowed { limits, info })
        };
        self.narrowed.entry(limits).or_insert_with(describe).clone()
    }

    fn nothing_is_small_enough(&self, limits: Limits) -> Error {
        let info = self.device.info();
        Error::unsupported(format!(
            "{} allows the call's kernel work-groups of only {} work-items, which is too few for it",
            info.name,
            info.max_group_size.min(limits.group_size)
        ))
    }
}

impl Failure {
    /// The same, for a plan whose routine has already sized its blocks by the device's local memory.
    pub(super) fn keeping_local_memory(mut self) -> Self {
        if let Self::TooLarge(limits) | Self::Starved(_, limits, _) = &mut self {
            limits.local_memory = Limits::NONE.local_memory;
        }
        self
    }
}

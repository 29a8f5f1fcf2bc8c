//! A few configurations that together cover all shapes, and the choice among them.

use weftblas_cl::DeviceInfo;

use super::model::{Model, Prediction};
use super::problem::Problem;
use super::{Costs, main_loop};
use crate::family::Config;

/// The most members of a portfolio. Each is a program that some call will have to build.
pub const MOST_MEMBERS: usize = 6;

/// Sizes whose best tiles differ: large, narrow, thin either way, middling and small.
pub(crate) const LANDMARKS: [[usize; 4]; MOST_MEMBERS] = [
    [4096, 4096, 4096, 1],
    [8192, 16, 4096, 1],
    [16, 8192, 4096, 1],
    [512, 1024, 1024, 1],
    [8192, 64, 1024, 1],
    [32, 32, 64, 256],
];

/// A configuration with its costs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    /// The program.
    pub config: Config,
    /// Measured, or else [estimated](Problem::estimate).
    pub costs: Costs,
}

impl Problem {
    /// `None` if the configuration's main loop cannot serve it.
    pub(crate) fn model(&self, info: &DeviceInfo, config: &Config) -> Option<Model> {
        let tiling = main_loop(config)?.tiling(info, self, config)?;
        Some(Model::new(info, self, tiling))
    }

    /// A configuration that was never measured, with the costs that its shape suggests.
    pub(crate) fn estimate(&self, info: &DeviceInfo, config: Config) -> Option<Member> {
        let costs = main_loop(&config)?.estimate(info, self.kind(), &config)?;
        Some(Member { config, costs })
    }

    /// The member with the least predicted time; of equals, the first.
    ///
    /// `None` if any cannot serve it: the others were picked to cover only what that one does not.
    /// But a convolution's portfolio has members for the layers that `wgmma` cannot take.
    pub(crate) fn choose(
        &self,
        info: &DeviceInfo,
        members: &[Member],
    ) -> Option<(Config, Prediction)> {
        let mut best: Option<(Config, Prediction)> = None;
        for Member { config, costs } in members {
            let limit = best.map_or(f32::INFINITY, |(_, best)| best.microseconds);
            let model = self.model(info, config);
            if model.is_none() && self.kind().patches {
                continue;
            }
            let better = model?.best_under(costs, limit);
            best = better.map(|prediction| (*config, prediction)).or(best);
        }
        best
    }
}

//! The matrix-vector family: kernels for each storage order and kind of device, whose loader reads
//! a matrix of any structure in place.

pub(super) mod cpu;
pub(super) mod gpu;
pub(super) mod operand;
mod problem;
pub(super) mod schedule;

use weftblas_cl::DeviceInfo;

pub(crate) use problem::Problem;
pub(crate) use schedule::plan_without_terms;

use super::{Config, Family, Kernel, Key};
use crate::family::plan::Plan;
use crate::types::Result;

/// Its keys' extents are y's length, the terms of a sum, and the batch.
pub(crate) struct Gemv;

pub(crate) static GEMV: Gemv = Gemv;
static KERNELS: &[&Kernel] = &[
    &gpu::DOTS,
    &gpu::COLUMNS,
    &gpu::MIRROR,
    &cpu::DOTS,
    &cpu::COLUMNS,
    &cpu::MIRROR,
];

fn is_for_cpus(config: &Config) -> bool {
    [&cpu::DOTS, &cpu::COLUMNS, &cpu::MIRROR].contains(&config.kernel)
}

impl Family for Gemv {
    fn name(&self) -> &'static str {
        "gemv"
    }

    fn classes(&self) -> &'static [&'static str] {
        &*problem::CLASSES
    }

    fn kernels(&self) -> &'static [&'static Kernel] {
        KERNELS
    }

    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool {
        match is_for_cpus(config) {
            true => cpu::accepts(info, key, config),
            false => gpu::accepts(info, key, config),
        }
    }

    fn proposals(&self, info: &DeviceInfo, key: &Key) -> Vec<Config> {
        cpu::proposals(key)
            .chain(gpu::proposals(info, key))
            .collect()
    }
}

pub(crate) fn plan(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    plan: &mut Plan,
) -> Result<()> {
    match is_for_cpus(config) {
        true => cpu::plan(info, problem, config, plan),
        false => gpu::plan(info, problem, config, plan),
    }
}

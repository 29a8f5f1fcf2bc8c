//! Gathering and scattering by index.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::space::Walk;
use super::{Axis, Build, ELEMENTS, Space, WALK, busy_items, with_operands};
use crate::family::plan::{Plan, Source};
use crate::types::ElementType;

static GATHER: Source = Source::new("gather", &[ELEMENTS, WALK, include_str!("gather.cl")]);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    walk: Walk,
    line: Axis,
    scatters: u32,
    turns: u32,
}

/// `line` is the axis that the indices are positions on: the values', or if it `scatters` the output's.
pub(crate) fn plan(info: &DeviceInfo, scatters: bool, space: &Space, line: Axis, plan: &mut Plan) {
    let count = space.count();
    let build = Build::new(info, ElementType::I64, count);
    let turns = match build.on_cpu {
        true => count.div_ceil(busy_items(info)).max(1 << 12),
        false => 1,
    };
    let launch = build.launch(&GATHER, space.forms, plan).value(Arguments {
        walk: space.walk(),
        line,
        scatters: scatters.into(),
        turns: turns as u32,
    });
    with_operands(launch, 3).grid(count.div_ceil(turns * build.threads), build.threads);
}

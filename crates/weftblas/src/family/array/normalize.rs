//! Softmax, layer norm and RMS norm.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::operations::COMBINERS;
use super::space::Walk;
use super::team::{COALESCED, Teams, lies_across};
use super::{ARITHMETIC, Axis, Build, ELEMENTS, Operation, Space, TEAM, WALK};
use super::{busy_items, with_operands};
use crate::family::plan::{INSTRUCTION, Plan, Source};
use crate::types::{Constant, DType};

static NORMALIZE: Source = Source::new(
    "normalize_lines",
    &[
        ELEMENTS,
        ARITHMETIC,
        INSTRUCTION,
        WALK,
        TEAM,
        include_str!("normalize.cl"),
    ],
);

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Softmax,
    LayerNorm,
    RmsNorm,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    walk: Walk,
    line: Axis,
    epsilon: [u64; 2],
    teams: Teams,
    kind: [u32; 2],
}

pub(crate) fn plan(
    info: &DeviceInfo,
    (kind, epsilon): (Kind, f64),
    operands: DType,
    lines: &Space,
    line: Axis,
    plan: &mut Plan,
) {
    let (count, length) = (lines.count(), line.len());
    let build = Build::new(info, operands.into(), count * length);
    let threads = build.threads;
    let kept = match length <= 8 * threads || operands.is_double() {
        _ if build.is_general || build.on_cpu => 0,
        true => 8,
        false => 32,
    };
    let teams = match lies_across(lines, &line) {
        true => Teams::new(
            threads,
            length.min(threads / count.min(COALESCED / 2)),
            true,
        ),
        false if kept == 0 => Teams::filling(threads, busy_items(info), count, length, false),
        false => Teams::new(threads, length.div_ceil(kept), false),
    };
    let mut strides = lines.forms.iter().zip(line.strides);
    let is_contiguous = strides.all(|(form, stride)| stride == 1 || !form.is_in_memory());
    let launch = build.launch(&NORMALIZE, lines.forms, plan);
    (teams.define(&build, is_contiguous, launch))
        .define("OPERATION", COMBINERS)
        .define("ADD", Operation::Add as u32)
        .define("MAXIMUM", Operation::Maximum as u32)
        .define("KIND", build.known(kind as u32))
        .define("KEPT", kept)
        .value(Arguments {
            walk: lines.walk(),
            line,
            epsilon: Constant::nearest(operands.accumulator(), epsilon.into()).bits,
            teams,
            kind: [kind as u32, 0],
        });
    with_operands(launch, 4).grid(teams.groups(threads, count), threads);
}

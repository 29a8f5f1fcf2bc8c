//! Reductions.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::operations::{COMBINERS, Entry, Finish};
use super::space::Walk;
use super::team::{Teams, lies_across};
use super::{
    ARITHMETIC, Axis, Build, COMPLEX, ELEMENTS, Fold, Form, Space, TEAM, WALK, busy_items,
};
use crate::family::plan::{INSTRUCTION, Plan, Slot, Source, scratch_limit};
use crate::types::{Constant, ElementType};

static FOLD: Source = Source::new(
    "fold",
    &[
        ELEMENTS,
        ARITHMETIC,
        COMPLEX,
        INSTRUCTION,
        WALK,
        TEAM,
        include_str!("fold.cl"),
    ],
);

/// The most blocks that one work-item adds to its total, which bounds a sum's error.
const MOST_BLOCKS: usize = 256;
/// A part has at least so many, or it would not repay the second launch.
const FEWEST_BLOCKS: usize = 8;

pub(crate) struct Reduction {
    pub fold: Fold,
    /// The type that elements are combined in.
    pub operands: ElementType,
    /// The axes that are reduced, the faster first.
    pub axes: [Axis; 2],
    /// What a mean is divided by.
    pub divisor: f64,
}

/// An axis, and the share of it that one part has.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Cut {
    extent: u64,
    stride: i64,
    chunk: u64,
}

impl Cut {
    /// Into at most `parts`, each a multiple of `unit`.
    fn new(axis: Axis, parts: usize, unit: usize) -> Self {
        Self {
            extent: axis.extent,
            stride: axis.strides[1],
            chunk: axis.len().div_ceil(parts).max(1).next_multiple_of(unit) as u64,
        }
    }

    fn parts(&self) -> usize {
        self.extent.div_ceil(self.chunk).max(1) as usize
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    walk: Walk,
    inner: Cut,
    outer: Cut,
    indices: u64,
    identity: [u64; 2],
    divisor: [u64; 2],
    teams: Teams,
    operation: u32,
    entry: u32,
    finish: u32,
    lines: u32,
    line_groups: u32,
    inner_parts: u32,
}

impl Reduction {
    /// `kept` has an index for each result, and follows x.
    pub fn plan(&self, info: &DeviceInfo, kept: &Space, plan: &mut Plan) {
        let ([inner, outer], count, row) = (self.axes, kept.count(), self.fold.row());
        let size = count.saturating_mul(inner.len() * outer.len());
        let mut build = Build::new(info, self.operands, size);
        let across = lies_across(kept, &inner);
        let fastest = kept.fastest().len();
        if self.fold.is_indexed() || (inner.len() < 4 && !(across && fastest >= 4)) {
            build.lanes = 1;
        }
        let lanes_across = build.lanes > 1 && across && (fastest >= 8 || fastest > inner.len());
        let (lines, lanes_along) = match lanes_across {
            true => (count / fastest * fastest.div_ceil(build.lanes), 1),
            false => (count, build.lanes),
        };

        // A GPU needs as many bytes in flight for halves as for floats.
        let is_narrow = kept.forms[1].size() < 4 && !build.on_cpu;
        let loads = if build.is_general || is_narrow { 16 } else { 8 };
        let busy = busy_items(info);
        let teams = Teams::filling(build.threads, busy, lines, inner.len().div_ceil(4), across);
        let block = loads * teams.size() * lanes_along;
        let blocks = inner.len().div_ceil(block) * outer.len();
        // A CPU's next work-group reads the rest of these rows' pages, so they must be few.
        let most_blocks = if lanes_across {
            4 * FEWEST_BLOCKS
        } else {
            MOST_BLOCKS
        };
        let filling = match build.is_general && build.on_cpu {
            true => 1,
            false => (busy / (lines * teams.size())).min(blocks / FEWEST_BLOCKS),
        };
        let state = build.compute.size().max(4);
        let room = scratch_limit(info).saturating_sub(8) / (state + 8) / count;
        let parts = filling.max(blocks.div_ceil(most_blocks)).min(room).max(1);
        let outer = Cut::new(outer, parts, 1);
        let inner = Cut::new(inner, parts / outer.parts(), block);
        let parts = inner.parts() * outer.parts();

        let first = Arguments {
            walk: kept.walk(),
            inner,
            outer,
            indices: (parts * count * state).div_ceil(8) as u64,
            identity: self.fold.identity(build.compute).bits,
            divisor: Constant::nearest(build.compute.floating(), self.divisor.into()).bits,
            teams,
            operation: row.combine as u32,
            entry: row.entry as u32,
            finish: if parts > 1 {
                Finish::ToPartial
            } else {
                row.finish
            } as u32,
            lines: lines as u32,
            line_groups: teams.groups(build.threads, lines) as u32,
            inner_parts: inner.parts() as u32,
        };
        self.launch(&build, kept, first, [parts, loads], lanes_across, plan);
        if parts == 1 {
            return;
        }
        plan.need_scratch(8 * (first.indices as usize + parts * count));

        let mut states = kept.clone();
        states.forms[1] = Form::of(build.compute);
        let general = Build::new(info, self.operands, 0);
        let teams = Teams::filling(general.threads, busy, count, parts.div_ceil(4), true);
        let second = Arguments {
            walk: states.walk(),
            inner: Cut {
                extent: parts as u64,
                stride: count as i64,
                chunk: parts as u64,
            },
            outer: Cut::new(Axis::UNIT, 1, 1),
            identity: self.fold.identity(general.compute).bits,
            teams,
            entry: Entry::Partial as u32,
            finish: row.finish as u32,
            lines: count as u32,
            line_groups: teams.groups(general.threads, count) as u32,
            inner_parts: 1,
            ..first
        };
        self.launch(&general, &states, second, [1, 16], false, plan);
    }

    fn launch(
        &self,
        build: &Build,
        space: &Space,
        arguments: Arguments,
        [parts, loads]: [usize; 2],
        lanes_across: bool,
        plan: &mut Plan,
    ) {
        let is_second = arguments.entry == Entry::Partial as u32;
        let operation = if build.is_general {
            COMBINERS
        } else {
            arguments.operation
        };
        let launch = build.launch(&FOLD, space.forms, plan);
        launch.prepares = parts > 1 && !is_second;
        (arguments
            .teams
            .define(build, arguments.inner.stride == 1, launch))
        .define("OPERATION", operation)
        .define("ENTRY", build.known(arguments.entry))
        .define("INDEXED", self.fold.is_indexed())
        .define("ACROSS", lanes_across)
        .define("LOADS", loads)
        .value(arguments)
        .buffer(Slot::Operand(0))
        .buffer(if is_second {
            Slot::Scratch
        } else {
            Slot::Operand(1)
        })
        .buffer(Slot::Operand(2))
        .buffer(if parts > 1 { Slot::Scratch } else { Slot::Null })
        .grid(parts * arguments.line_groups as usize, build.threads);
    }
}

//! Cumulative sums and products.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::operations::COMBINERS;
use super::space::Walk;
use super::team::{Teams, lies_across};
use super::{ARITHMETIC, Axis, Build, COMPLEX, ELEMENTS, Fold, Space, TEAM, WALK};
use super::{busy_items, with_operands};
use crate::family::plan::{INSTRUCTION, Plan, Slot, Source, scratch_limit};
use crate::types::ElementType;

static SCAN: Source = Source::new(
    "scan",
    &[
        ELEMENTS,
        ARITHMETIC,
        COMPLEX,
        INSTRUCTION,
        WALK,
        TEAM,
        include_str!("scan.cl"),
    ],
);

/// The neighbouring elements that a work-item takes at a time. A team's make a tile.
const LOADS: usize = 8;
/// The tiles of a part: the most bounds a sum's error, and the fewest repays reading x twice.
const MOST_TILES: usize = 1024;
const FEWEST_TILES: usize = 4;

#[derive(Clone, Copy)]
enum Phase {
    Totals,
    AcrossParts,
    Results,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    walk: Walk,
    line: Axis,
    chunk: u64,
    identity: [u64; 2],
    teams: Teams,
    operation: u32,
    phase: u32,
    line_groups: u32,
    parts: u32,
}

/// Plans `fold` of each start of each line, in the type `operands`.
pub(crate) fn plan(
    info: &DeviceInfo,
    fold: Fold,
    operands: ElementType,
    lines: &Space,
    line: Axis,
    plan: &mut Plan,
) {
    let (count, busy) = (lines.count(), busy_items(info));
    let build = Build {
        lanes: 1,
        ..Build::new(info, operands, count * line.len())
    };
    let teams_for = |length: usize, across| {
        Teams::filling(build.threads, busy, count, length.div_ceil(LOADS), across)
    };
    let teams = teams_for(line.len(), lies_across(lines, &line));
    let tile = LOADS * teams.size();
    let tiles = line.len().div_ceil(tile);
    let filling = match build.is_general {
        true => 1,
        false => (busy / (count * teams.size())).min(tiles / FEWEST_TILES),
    };
    let room = scratch_limit(info) / 16 / count;
    let parts = filling.max(tiles.div_ceil(MOST_TILES)).min(room).max(1);
    let chunk = tiles.div_ceil(parts) * tile;
    let parts = line.len().div_ceil(chunk);

    let mut launch = |phase: Phase, line: Axis, chunk: usize, teams: Teams| {
        let line_groups = teams.groups(build.threads, count);
        let launch = (build.launch(&SCAN, lines.forms, plan))
            .define(
                "OPERATION",
                if build.is_general {
                    COMBINERS
                } else {
                    fold.row().combine as u32
                },
            )
            .define("LOADS", LOADS)
            .value(Arguments {
                walk: lines.walk(),
                line,
                chunk: chunk as u64,
                identity: fold.identity(build.compute).bits,
                teams,
                operation: fold.row().combine as u32,
                phase: phase as u32,
                line_groups: line_groups as u32,
                parts: parts as u32,
            });
        launch.prepares = !matches!(phase, Phase::Results);
        with_operands(launch, 2)
            .buffer(if parts > 1 { Slot::Scratch } else { Slot::Null })
            .grid(line_groups * line.len().div_ceil(chunk), build.threads);
    };
    if parts > 1 {
        let totals = Axis {
            extent: parts as u64,
            ..Axis::UNIT
        };
        launch(Phase::Totals, line, chunk, teams);
        launch(Phase::AcrossParts, totals, parts, teams_for(parts, false));
    }
    launch(Phase::Results, line, chunk, teams);
    if parts > 1 {
        plan.need_scratch(16 * parts * count);
    }
}

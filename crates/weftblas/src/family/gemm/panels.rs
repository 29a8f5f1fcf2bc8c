//! The main loop for CPUs: each core packs blocks of A and B for its caches, and sums in vector
//! registers. Orientation, conjugation and the tile are run-time values, so one program serves a type.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::problem::{Form, Kind, Problem};
use super::schedule::{FRAME, LONGEST_PIECE, PARTIALS_SHARE, Schedule};
use super::{Costs, Cut, MainLoop, Tiling};
use crate::family::chain::BLOCK_TERMS;
use crate::family::lanes::{LANES, admits_lanes, native_lanes, register_vectors};
use crate::family::plan::{Plan, Source, scratch_limit};
use crate::family::{Config, Kernel, Param};
use crate::types::Result;

static SOURCE: Source = Source::new(
    "gemm_panels",
    &[
        FRAME,
        LANES,
        include_str!("../squares.cl"),
        include_str!("panels_pack.cl"),
        include_str!("panels.cl"),
    ],
);

pub(super) static KERNEL: Kernel = Kernel {
    name: "panels",
    params: &[
        // The most rows and columns in one core's tile.
        Param::run_time("BM", &[64, 128, 256, 512, 1024]),
        Param::run_time("BN", &[64, 128, 256, 512, 1024]),
        Param::compiled("BK", &[64, 128, 256, 384, 512]),
        // Real numbers in a vector; then the vectors and columns of sums that registers hold.
        Param::compiled("LANES", &[2, 4, 8, 16]),
        Param::compiled("VECTORS", &[1, 2, 3, 4]),
        Param::compiled("COLUMNS", &[2, 4, 6, 8, 12]),
        // The packed block of A, in KiB.
        Param::run_time("BLOCK", &[32, 64, 128, 192, 256, 384, 512]),
    ],
};

/// Multiply-adds that are not worth waking another core for.
const LEAST_SHARE: usize = 1 << 17;
/// A sum this long, and much longer than C is wide, is split in place of C.
const LEAST_SPLIT_DEPTH: usize = 4096;

pub(super) struct Panels;

/// How the cores share a product.
struct Division {
    tile: [usize; 2],
    cores: usize,
    splits: bool,
}

impl Division {
    fn new(info: &DeviceInfo, problem: &Problem, config: &Config) -> Self {
        let [bm, bn, _, lanes, vectors, columns] = config.unpack();
        let (c, depth) = (problem.typical_group().c, problem.depth());
        let work = (c.rows * c.cols * c.batch).saturating_mul(depth);
        let cores = (work / LEAST_SHARE).clamp(1, info.compute_units.max(1) as usize);
        let splits =
            !problem.form.has_groups() && depth >= LEAST_SPLIT_DEPTH.max(16 * c.rows.max(c.cols));
        // Partial tiles are summed in runs of up to four rows.
        let units = [(lanes * vectors).next_multiple_of(4), columns];
        let sharers = if splits { 1 } else { cores };
        let tile = match problem.form {
            Form::Triangular { .. } => [square_side(c.rows, bm.min(bn), units, sharers); 2],
            _ => even_tile([c.rows, c.cols], c.batch, [bm, bn], units, sharers),
        };
        Self {
            tile,
            cores,
            splits,
        }
    }
}

impl MainLoop for Panels {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn accepts(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> bool {
        let [_, _, _, lanes, vectors, columns] = config.unpack();
        let vector_bytes = lanes * kind.precision.sum.size() / kind.precision.a.parts();
        let registers = vectors * kind.precision.a.parts() * (columns + 1);
        admits_lanes(info) && (16..=64).contains(&vector_bytes) && registers < 32
    }

    fn proposals(&self, info: &DeviceInfo, kind: Kind, _: [usize; 4]) -> Vec<Config> {
        if info.kind != DeviceKind::Cpu {
            return Vec::new();
        }
        let lanes = native_lanes(info, kind.precision.a) as u16;
        let vectors = register_vectors(info, kind.precision.a) as u16;
        // Processors with AVX-512 have a larger cache.
        let wide = info.vector_bytes >= 64;
        let (side, depth) = match kind.precision.sum.size() {
            ..=4 => (1024, 384),
            5..=8 => (512, 256),
            9.. => (512, 128),
        };
        let block = if wide { 384 } else { 192 };
        Config::new(&KERNEL, &[side, 512, depth, lanes, vectors, 6, block])
            .into_iter()
            .collect()
    }

    fn tiling(&self, info: &DeviceInfo, problem: &Problem, config: &Config) -> Option<Tiling> {
        let Division {
            tile: [rows, cols],
            splits,
            ..
        } = Division::new(info, &problem.by_groups(), config);
        Some(Tiling {
            pads_depth: false,
            splits,
            ..Tiling::fixed([rows, cols, config.unpack::<3>()[2]], Default::default())
        })
    }

    fn estimate(&self, _: &DeviceInfo, kind: Kind, config: &Config) -> Option<Costs> {
        let ([_, _, _, lanes], dtype) = (config.unpack(), kind.precision.a);
        let operations = if dtype.is_integer() {
            8
        } else {
            dtype.parts().pow(2)
        };
        Some(Costs {
            launch: 20.0,
            split: 20.0,
            load: 300.0,
            write: 1000.0,
            partial: 1000.0,
            memory: 100.0,
            ..Costs::guess((5000 * lanes / operations) as f32)
        })
    }

    fn plan(
        &self,
        info: &DeviceInfo,
        problem: &Problem,
        config: &Config,
        cut: Cut,
        plan: &mut Plan,
    ) -> Result<()> {
        let [_, _, bk, lanes, vectors, columns, block_kib] = config.unpack();
        let mut problem = problem.by_groups();
        // The kernel writes unaligned vectors, so C's alignment must not make another program.
        problem.c.base_aligned = false;
        let Problem { a, b, .. } = problem;
        let dtype = problem.precision.a;
        let (depth, sum_size) = (problem.depth(), dtype.accumulator().size());
        let panel_rows = lanes * vectors;

        let Division {
            tile: [rows, cols],
            cores,
            ..
        } = Division::new(info, &problem, config);
        // The products of a list may be of any depth.
        let depth = if let Form::Unequal(_) = problem.form {
            LONGEST_PIECE
        } else {
            depth
        };
        let step = depth.min(bk).next_multiple_of(lanes);
        let blocks = rows.div_ceil((block_kib * 1024 / (step * sum_size)).max(panel_rows));
        let block_rows = rows.div_ceil(blocks).next_multiple_of(panel_rows);
        // The sums of the steps so far, and of a very long sum's earlier blocks of steps.
        let levels = usize::from(depth > bk) + usize::from(depth > bk * BLOCK_TERMS);
        let kept_sums = levels * rows.next_multiple_of(panel_rows) * cols;
        let in_vectors = |sums: usize| sums * dtype.parts() / lanes;
        let b_offset = in_vectors(block_rows * step);
        let sums_offset = b_offset + in_vectors(cols.next_multiple_of(lanes) * (bk + 16));
        let size = (sums_offset + in_vectors(panel_rows * columns + kept_sums)).next_multiple_of(8);
        let bytes = size * lanes * sum_size / dtype.parts();
        let room = scratch_limit(info) - scratch_limit(info) / PARTIALS_SHARE;
        let first = problem.numbering_bytes();
        let cores = cores.min(room.saturating_sub(first) / bytes).max(1);

        let free = problem.list_taps(info, first + cores * bytes, plan);
        let schedule = Schedule::prepare(info, &problem, [rows, cols, bk], cut, free, plan)?;
        let groups = cores.min(schedule.pieces());
        plan.need_scratch(first + groups * bytes);
        let workspace = [
            schedule.pieces(),
            block_rows,
            first * dtype.parts() / (lanes * sum_size),
            size,
            b_offset,
            sums_offset,
            a.k_major.into(),
            b.k_major.into(),
            a.layout.conjugate.into(),
            b.layout.conjugate.into(),
        ];
        schedule
            .launch(&SOURCE, &problem, plan)
            .define("BK", bk)
            .define("BLOCK_TERMS", BLOCK_TERMS)
            .define("LANES", lanes)
            .define("VECTORS", vectors)
            .define("COLUMNS", columns)
            .define("EMIT_RUN", 1)
            .value(workspace.map(|value| value as u32))
            .grid(groups, 1);
        schedule.finish(info, &problem, plan);
        Ok(())
    }
}

/// The side of a triangle's tiles: in whole `units` of both axes, and a few for each core.
fn square_side(order: usize, most: usize, units: [usize; 2], cores: usize) -> usize {
    let lines = order
        .div_ceil(most)
        .max(if cores > 1 { (8 * cores).isqrt() } else { 1 });
    order.div_ceil(lines).next_multiple_of(
        units[0] * units[1] / crate::types::gcd(units[0] as i128, units[1] as i128) as usize,
    )
}

/// The tile, in whole `units` and about within `most`, with which the busiest core ends soonest.
fn even_tile(
    extents: [usize; 2],
    batch: usize,
    most: [usize; 2],
    units: [usize; 2],
    cores: usize,
) -> [usize; 2] {
    /// Packing an element takes about as long as this many multiply-adds.
    const PACKING: usize = 16;

    let side =
        |axis: usize, count: usize| extents[axis].div_ceil(count).next_multiple_of(units[axis]);
    let time = |&[rows, cols]: &[usize; 2]| {
        let tiles = extents[0].div_ceil(rows) * extents[1].div_ceil(cols) * batch;
        tiles
            .div_ceil(cores)
            .saturating_mul(rows * cols + PACKING * (rows + cols))
    };
    let fewest = [0, 1].map(|axis| extents[axis].div_ceil(most[axis]));
    let tiles = (0..cores).map(|more| {
        let down = fewest[0] + more;
        let waves = (down * fewest[1] * batch).div_ceil(cores);
        let across = waves * cores / (down * batch);
        [side(0, down), side(1, across)]
    });
    tiles.min_by_key(time).unwrap_or(units)
}

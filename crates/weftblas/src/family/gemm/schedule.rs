//! Dividing a product among work-groups, and the launches and arguments that all main loops share.
//!
//! Whole waves of tiles run unsplit. The tiles that are left over, which is all of them when C is
//! small, may be split along the sum so that they too fill the device. Each piece then leaves a
//! partial tile in scratch memory, and a second kernel adds them in a fixed order.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::model::Cut;
use super::patches::Images;
use super::problem::{C_SLOT, EXTRA_SLOT, Finishing, Form, Problem};
use crate::family::Config;
use crate::family::plan::{Launch, Plan, Slot, Source, group_size_within, scratch_limit};
use crate::family::strides::Strides;
use crate::types::{DType, Error, ErrorKind, Precision, Result, Triangle};

pub(super) const FRAME: &str = concat!(
    include_str!("../strides.cl"),
    include_str!("../activation.cl"),
    include_str!("quads.cl"),
    include_str!("group_types.cl"),
    include_str!("piece.cl"),
    include_str!("groups.cl"),
    include_str!("epilogue.cl")
);
static FINISH: Source = Source::new("gemm_finish", &[FRAME, include_str!("finish.cl")]);

/// Kernels count tiles and pieces in 32 bits.
const MAX_TILES: usize = 1 << 30;
/// A longer sum is split whatever that costs: past 2²⁴ terms, an `f32` would stop growing.
pub(crate) const LONGEST_PIECE: usize = 1 << 20;
/// Tiles are taken in bands of this many columns, so that a wave reads few rows and columns.
const BAND: u32 = 8;
/// The part of the scratch memory that partial tiles may take.
pub(super) const PARTIALS_SHARE: usize = 4;

/// `Gemm` in piece.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    operands: [Strides; 4],
    images: Images,
    extents: [u64; 3],
    split_depth: u64,
    partials_offset: u64,
    tile: [u32; 2],
    tiles: [u32; 2],
    band: u32,
    whole: u32,
    rest: u32,
    splits: u32,
    triangle: [i32; 2],
}

/// `Finishing` in piece.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FinishingArguments([Strides; 2], [u8; 16]);

fn add_finishing(finishing: Finishing, launch: &mut Launch) {
    let (mut arguments, mut slots) = (FinishingArguments::zeroed(), [Slot::Null; 2]);
    match finishing {
        Finishing::Plain => {}
        Finishing::Reduced(moduli) => arguments.1 = moduli.map(|modulus| (256 - modulus) as u8),
        Finishing::Scaled(scales) => {
            for (axis, (slot, layout)) in (0..2).filter_map(|axis| Some((axis, scales[axis]?))) {
                (slots[axis], arguments.0[axis]) = (slot, layout.into());
            }
        }
    }
    launch.value(arguments).buffer(slots[0]).buffer(slots[1]);
}

/// The sums that scratch memory has room for in partial tiles.
pub(super) fn most_partial_sums(info: &DeviceInfo, precision: Precision) -> usize {
    scratch_limit(info) / PARTIALS_SHARE / precision.sum.size()
}

/// The tiles down and across one C. A triangle's are counted as one column.
pub(super) fn tile_counts(
    [m, n]: [usize; 2],
    [rows, cols]: [usize; 2],
    triangular: bool,
) -> [usize; 2] {
    if !triangular {
        return [m.div_ceil(rows), n.div_ceil(cols)];
    }
    let (side, lines) = (rows.max(cols), m.div_ceil(rows.max(cols)));
    [lines * (lines + 1) / 2 * (side / rows.min(cols)), 1]
}

/// How many work-groups fit in 256 KiB of registers, where each work-item has `sum_bytes` of sums.
pub(super) fn resident_by_registers(threads: usize, sum_bytes: usize) -> usize {
    ((256 << 10) / (threads * (sum_bytes + 256))).max(1)
}

/// Which work-group computes what.
#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    pub tile: [usize; 3],
    tiles: [usize; 2],
    /// Tiles that one work-group sums alone. They come first.
    whole: usize,
    /// Tiles that are split.
    rest: usize,
    splits: usize,
    split_depth: usize,
    /// Where the partial tiles start in scratch memory, in bytes.
    scratch_start: usize,
}

impl Schedule {
    fn new(
        info: &DeviceInfo,
        problem: &Problem,
        tile: [usize; 3],
        cut: Cut,
        scratch_start: usize,
    ) -> Result<Self> {
        let [tile_rows, tile_cols, step] = tile;
        let triangular = matches!(problem.form, Form::Triangular { .. });
        let tiles = tile_counts(
            [problem.c.rows, problem.c.cols],
            [tile_rows, tile_cols],
            triangular,
        );
        let grouped = problem.most_group_tiles([tile_rows, tile_cols]);
        let count = grouped.unwrap_or_else(|| tiles[0] * tiles[1] * problem.c.batch);
        let depth = problem.depth();
        if count > MAX_TILES || depth / step > MAX_TILES {
            let cause = format!(
                "the product has more than {MAX_TILES} tiles or steps of {tile_rows}x{tile_cols}x{step}"
            );
            return Err(Error::of(ErrorKind::Unsupported, "c", cause));
        }
        let (rest, splits) = match depth.div_ceil(LONGEST_PIECE) {
            _ if grouped.is_some() => (0, 1),
            ..=1 => (count % cut.wave.max(1), cut.splits),
            least => (count, cut.splits.max(least)),
        };
        let room =
            most_partial_sums(info, problem.precision) / (rest * tile_rows * tile_cols).max(1);
        let split_depth = depth
            .div_ceil(splits.min(room).max(1))
            .next_multiple_of(step);
        let splits = depth.div_ceil(split_depth.max(1));
        let rest = if splits > 1 { rest } else { 0 };
        Ok(Self {
            tile,
            tiles,
            whole: count - rest,
            rest,
            splits,
            split_depth,
            scratch_start,
        })
    }

    /// The same, after planning what must come before the main loop.
    pub fn prepare(
        info: &DeviceInfo,
        problem: &Problem,
        tile: [usize; 3],
        cut: Cut,
        scratch_start: usize,
        plan: &mut Plan,
    ) -> Result<Self> {
        let schedule = Self::new(info, problem, tile, cut, scratch_start)?;
        problem.number_tiles(info, [tile[0], tile[1]], plan);
        Ok(schedule)
    }

    /// Whole tiles and parts of tiles.
    pub fn pieces(&self) -> usize {
        self.whole + self.rest * self.splits
    }

    /// Starts a launch with piece.cl's definitions and arguments.
    pub fn launch<'p>(
        &self,
        source: &'static Source,
        problem: &Problem,
        plan: &'p mut Plan,
    ) -> &'p mut Launch {
        let Problem {
            a,
            b,
            c,
            epilogue,
            precision,
            ..
        } = *problem;
        let (dtype, sum_size) = (precision.a, precision.sum.size());
        if self.rest * self.splits > 0 {
            plan.need_scratch(
                self.scratch_start
                    + self.rest * self.splits * self.tile[0] * self.tile[1] * sum_size,
            );
        }
        let (form, images, triangle) = match problem.form {
            Form::Dense => (0, Images::default(), [0; 2]),
            Form::Triangular {
                triangle,
                hermitian,
            } => {
                let slope = if triangle == Triangle::Lower { 1 } else { -1 };
                (1, Images::default(), [slope, hermitian.into()])
            }
            Form::Listed => (2, Images::default(), [0; 2]),
            Form::Patches(patches) => (3, patches.images(), [0; 2]),
            Form::Ragged(_) => (4, Images::default(), [0; 2]),
            Form::Unequal(_) => (5, Images::default(), [0; 2]),
        };
        let extra_if = |wanted| if wanted { EXTRA_SLOT } else { Slot::Null };
        let arguments = Arguments {
            images,
            triangle,
            operands: [a.layout, b.layout, c, epilogue.bias.unwrap_or(c)].map(Strides::from),
            extents: [c.rows, c.cols, problem.depth()].map(|extent| extent as u64),
            split_depth: self.split_depth as u64,
            partials_offset: (self.scratch_start / sum_size) as u64,
            tile: [self.tile[0] as u32, self.tile[1] as u32],
            tiles: self.tiles.map(|count| count as u32),
            band: BAND,
            whole: self.whole as u32,
            rest: self.rest as u32,
            splits: self.splits as u32,
        };
        let factors = if precision.is_scaled() {
            DType::F32
        } else {
            dtype
        };
        let launch = plan.launch(source, dtype);
        if matches!(problem.form, Form::Patches(patches) if patches.line_jump != 0) {
            launch.define("JUMPS_LINES", 1);
        }
        launch
            .define("FORM", form)
            .output(precision.output)
            .define(
                "C_VECTORS",
                c.columns_are_vectors_of(precision.output.full_run()),
            )
            .define(
                "BIAS",
                epilogue
                    .bias
                    .map_or(0, |bias| 1 + u32::from(bias.conjugate)),
            )
            .define(
                "ACTIVATION",
                epilogue
                    .activation
                    .map_or(0, |activation| activation as u32),
            )
            .value(arguments)
            .factor(factors, epilogue.alpha)
            .factor(factors, epilogue.beta)
            .buffer(a.slot)
            .buffer(b.slot)
            .buffer(C_SLOT)
            .buffer(extra_if(epilogue.bias.is_some()))
            .buffer(extra_if(matches!(
                problem.form,
                Form::Listed | Form::Unequal(_)
            )))
            .buffer(Slot::Scratch);
        if dtype.is_integer() {
            add_finishing(epilogue.finishing, launch);
        }
        problem.add_group_arguments(launch);
        launch
    }

    /// [`launch`](Self::launch), with the tile's size and the operands' orientation defined too.
    pub fn launch_main<'p>(
        &self,
        source: &'static Source,
        problem: &Problem,
        plan: &'p mut Plan,
    ) -> &'p mut Launch {
        self.launch(source, problem, plan)
            .define("BM", self.tile[0])
            .define("BN", self.tile[1])
            .define("BK", self.tile[2])
            .define("A_K_MAJOR", problem.a.k_major)
            .define("B_K_MAJOR", problem.b.k_major)
            .define("A_CONJUGATE", problem.a.layout.conjugate)
            .define("B_CONJUGATE", problem.b.layout.conjugate)
    }

    /// Adds the launch that sums the split tiles, if there are any.
    pub fn finish(&self, info: &DeviceInfo, problem: &Problem, plan: &mut Plan) {
        if self.rest == 0 {
            return;
        }
        let run = problem.precision.sum.full_run();
        let group_size = group_size_within(info, 128);
        let runs = self.tile[0] * self.tile[1] / run;
        // Several work-items share a run's splits while the device would otherwise idle.
        let idle = info.compute_units as usize * 1024 / (self.rest * runs);
        let sharers = 1 << idle.min(self.splits / 4).min(group_size / 8).max(1).ilog2();
        let groups_per_tile = (runs * sharers).div_ceil(group_size);
        self.launch(&FINISH, problem, plan)
            .define("EMIT_RUN", run)
            .define("THREADS", group_size)
            .value([sharers as u32, groups_per_tile as u32])
            .grid(self.rest * groups_per_tile, group_size);
    }
}

/// The `count` configurations that should be fastest on `[m, n, k, batch]`. Each starts with its
/// tile's rows and columns, and comes with its relative speed on full tiles and a full device.
pub(super) fn rank_by_time(
    info: &DeviceInfo,
    [m, n, k, batch]: [usize; 4],
    configs: impl Iterator<Item = (Config, f32)>,
    count: usize,
) -> Vec<Config> {
    let time = |(config, speed): &(Config, f32)| {
        let [rows, cols] = config.unpack();
        let tiles = m.div_ceil(rows) as f32 * n.div_ceil(cols) as f32 * batch as f32;
        // Splitting the sum fills the device too, where it is long.
        let pieces = tiles * (k as f32 / 1024.0).max(1.0);
        tiles * (rows * cols) as f32 / speed / (pieces / info.compute_units as f32).min(1.0)
    };
    let mut ranked: Vec<_> = configs.collect();
    ranked.sort_by(|a, b| time(a).total_cmp(&time(b)));
    ranked
        .into_iter()
        .map(|(config, _)| config)
        .take(count)
        .collect()
}

/// Plans the epilogue alone, for α = 0 or an empty sum: every tile is a sum of no pieces.
pub(crate) fn plan_without_terms(
    info: &DeviceInfo,
    problem: &Problem,
    plan: &mut Plan,
) -> Result<()> {
    let mut problem = problem.by_groups();
    problem.a.layout.cols = 0;
    let rows = match problem.form {
        Form::Triangular { .. } => 32,
        _ => problem.c.rows.clamp(4, 1024).next_power_of_two(),
    };
    let schedule = Schedule::new(info, &problem, [rows, 1024 / rows, 1], Cut::WHOLE, 0)?;
    Schedule {
        whole: 0,
        rest: schedule.whole,
        splits: 0,
        ..schedule
    }
    .finish(info, &problem, plan);
    Ok(())
}

//! Predicting a product's time from a configuration's costs, for each way to cut it into pieces.

use serde::{Deserialize, Serialize};
use weftblas_cl::DeviceInfo;

use super::costs::Costs;
use super::pack::Copies;
use super::problem::{Form, Operand, Problem};
use super::schedule::{most_partial_sums, tile_counts};
use crate::types::Layout;

/// How a product is divided among work-groups. Any value is right for any product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cut {
    /// The tile's height, in a loop that lets it vary.
    pub rows: usize,
    /// Tiles run unsplit in whole waves of so many.
    pub wave: usize,
    /// The parts of each leftover tile's sum.
    pub splits: usize,
    /// An operand whose lines do not start on 32 bytes is packed first, in a loop that gains by that.
    pub realigns: bool,
}

impl Cut {
    /// The tallest tiles, none of them split.
    pub const WHOLE: Self = Self {
        rows: usize::MAX,
        wave: 1,
        splits: 1,
        realigns: false,
    };
}

/// What the model needs to know of a main loop, for one configuration and product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// Rows, columns and depth.
    pub tile: [usize; 3],
    /// If not 0, the rows may be any smaller multiple of this.
    pub height_unit: usize,
    /// Columns are summed in multiples of this.
    pub width_unit: usize,
    /// A's rows and B's columns are loaded in multiples of these.
    pub load_units: [usize; 2],
    /// A last, short step takes as long as the others.
    pub pads_depth: bool,
    pub splits: bool,
    /// How many of the driver's compute units run a work-group together, and so count as one.
    pub joined_units: usize,
    pub copies: Copies,
    /// The copies of a cut that realigns an operand, where there is one to realign.
    pub realigning: Option<Copies>,
}

impl Tiling {
    pub fn fixed(tile: [usize; 3], copies: Copies) -> Self {
        Self {
            tile,
            height_unit: 0,
            width_unit: 1,
            load_units: [1; 2],
            pads_depth: true,
            splits: true,
            joined_units: 1,
            copies,
            realigning: None,
        }
    }

    fn copies(&self, realigns: bool) -> Copies {
        self.realigning.filter(|_| realigns).unwrap_or(self.copies)
    }
}

/// One product under one configuration.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    tiling: Tiling,
    /// m, n, k and the batch.
    extents: [usize; 4],
    triangular: bool,
    units: usize,
    most_partial_sums: usize,
    element_megabytes: f32,
    megabytes: f32,
    /// For A and B as they lie, how many times [`Costs::misaligned`] applies.
    misaligned: [f32; 2],
    /// Passes over C.
    c_passes: f32,
}

/// A prediction, with what it rests on.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    /// The fastest cut.
    pub cut: Cut,
    /// Its time.
    pub microseconds: f32,
}

/// Near the greater, but more where the two are alike: they overlap, though never perfectly.
fn overlapped(a: f32, b: f32) -> f32 {
    let (a, b) = (f64::from(a), f64::from(b));
    ((a * a).powi(2) + (b * b).powi(2)).sqrt().sqrt() as f32
}

/// The times of tiles of one height.
struct Tiles {
    rows: usize,
    copies: Copies,
    count: usize,
    /// For a step and for the epilogue, as shares of a full unit's time.
    step: f32,
    write: f32,
}

impl Model {
    pub(super) fn new(info: &DeviceInfo, problem: &Problem, tiling: Tiling) -> Self {
        let folded = problem.folded();
        let Problem {
            a, b, precision, ..
        } = folded;
        let (whole, c) = (folded.c, folded.typical_group().c);
        let tiling = Tiling {
            splits: tiling.splits && !problem.form.has_groups(),
            ..tiling
        };
        let element_megabytes = precision.a.size() as f32 / 1e6;
        let held = |layout: Layout| {
            let distinct = |(extent, stride)| if stride == 0 { 1.0 } else { extent as f32 };
            layout.axes().map(distinct).iter().product::<f32>()
        };
        let misalignment = |operand: Operand| {
            let starts_on = |bytes: usize| {
                operand
                    .stored()
                    .columns_start_on(bytes.div_ceil(precision.a.size()))
            };
            // Halves that do not start on 4 bytes are read one by one.
            f32::from(!starts_on(32)) + 2.0 * f32::from(precision.a.is_half() && !starts_on(4))
        };
        let c_passes = 1.0 + f32::from(problem.epilogue.beta != num_complex::Complex64::ZERO);
        let triangular = matches!(problem.form, Form::Triangular { .. });
        let (a_elements, a_misaligned) = match problem.form {
            Form::Patches(patches) => (held(patches.images), 0.0),
            _ => (held(a.layout), misalignment(a)),
        };
        let c_bytes =
            held(whole) * precision.output.size() as f32 * if triangular { 0.5 } else { 1.0 };
        Self {
            tiling,
            extents: [c.rows, c.cols, problem.depth(), c.batch],
            triangular,
            units: (info.compute_units as usize / tiling.joined_units).max(1),
            most_partial_sums: most_partial_sums(info, precision),
            element_megabytes,
            megabytes: (a_elements + held(b.layout)) * element_megabytes + c_passes * c_bytes / 1e6,
            misaligned: [a_misaligned, misalignment(b)],
            c_passes,
        }
    }

    /// The rows and columns of a cut's tile, and how many of them the product has.
    pub fn tiles_of(&self, cut: Cut) -> ([usize; 2], usize) {
        let [most, cols, _] = self.tiling.tile;
        let rows = if self.tiling.height_unit > 0 {
            cut.rows.min(most)
        } else {
            most
        };
        let [m, n, _, batch] = self.extents;
        let [down, across] = tile_counts([m, n], [rows, cols], self.triangular);
        ([rows, cols], down * across * batch)
    }

    /// Whether each compute unit has one work-group, which stays.
    pub(crate) fn is_persistent(&self) -> bool {
        self.tiling.height_unit > 0
    }

    fn tiles(&self, costs: &Costs, rows: usize, realigns: bool) -> Tiles {
        let ([rows, cols], count) = self.tiles_of(Cut { rows, ..Cut::WHOLE });
        let ([m, n, ..], depth) = (self.extents, self.tiling.tile[2] as f32);
        let present = [rows.min(m), cols.min(n)];
        let copies = self.tiling.copies(realigns);
        let load = |side: usize| {
            let misaligned = if copies.operands[side] {
                0.0
            } else {
                self.misaligned[side]
            };
            present[side].next_multiple_of(self.tiling.load_units[side]) as f32
                * (costs.load + misaligned * costs.misaligned)
        };
        let product =
            (rows * cols.next_multiple_of(self.tiling.width_unit)) as f32 / 1e6 * costs.product;
        Tiles {
            rows,
            copies,
            count,
            step: depth * overlapped(product, (load(0) + load(1)) * self.element_megabytes),
            write: (present[0] * present[1]) as f32 / 1e6 * costs.write * self.c_passes,
        }
    }

    fn time(&self, costs: &Costs, tiles: &Tiles, cut: Cut) -> f32 {
        let Tiling {
            tile: [_, cols, step],
            pads_depth,
            ..
        } = self.tiling;
        let (units, resident, copies) = (self.units, costs.resident as usize, tiles.copies);
        let all_steps = self.extents[2].div_ceil(step);
        let piece_steps = all_steps.div_ceil(cut.splits);
        let rest = if cut.splits > 1 {
            tiles.count % cut.wave
        } else {
            0
        };
        let steps = if pads_depth {
            all_steps as f32
        } else {
            self.extents[2] as f32 / step as f32
        };
        // For each unit: the work, and the time for which the slowest work-group waits on itself.
        let piece = |steps: f32| {
            (
                steps * tiles.step + tiles.write,
                steps * costs.latency + costs.start,
            )
        };
        let (work, wait) = piece(steps);
        let whole = (tiles.count - rest).div_ceil(units);
        let (waves, last) = (whole / resident, whole % resident);
        // Work-groups that end together are replaced together, so a later wave is not spread evenly.
        let crowded = |load: usize, is_later: bool| {
            let empty = load.next_multiple_of(resident) - load;
            load as f32 + f32::from(is_later) * costs.crowding.min(1.0) * empty as f32
        };
        let mut summing = waves as f32 * overlapped(costs.resident * work, wait);
        let mut others = costs.launch + copies.launches as f32 * costs.launch;
        others += copies.bytes as f32 / 1e6 * costs.pack / units as f32;
        if rest == 0 {
            summing += overlapped(crowded(last, waves > 0) * work, f32::from(last > 0) * wait);
        } else {
            let pieces = rest * all_steps.div_ceil(piece_steps);
            let (load, (piece_work, piece_wait)) =
                (pieces.div_ceil(units), piece(piece_steps as f32));
            let crowd = crowded(last + load, whole + load > resident) - last as f32;
            let rounds = (last + load).div_ceil(resident) as f32;
            let wait = (rounds * piece_wait).max(f32::from(last > 0) * wait);
            summing += overlapped(last as f32 * work + crowd * piece_work, wait);
            others += costs.split
                + (pieces * tiles.rows * cols) as f32 / 1e6 * costs.partial / units as f32;
        }
        let device = others + overlapped(summing, self.megabytes * costs.memory / units as f32);
        let launches = 1 + copies.launches + usize::from(rest > 0);
        overlapped(device, launches as f32 * costs.enqueue)
    }

    /// Whether [`time`](Self::time) might be under `limit` with the work spread evenly and no
    /// waiting. It compares fourth powers, which saves the roots of [`overlapped`].
    fn might_beat(&self, costs: &Costs, tiles: &Tiles, is_split: bool, limit: f32) -> bool {
        let fourth = |time: f32| f64::from(time).powi(4);
        let (
            units,
            Copies {
                launches, bytes, ..
            },
        ) = (self.units as f32, tiles.copies);
        let steps = (self.extents[2] / self.tiling.tile[2]) as f32;
        // Unsplit, some unit has a whole number of tiles.
        let (share, split) = match is_split {
            true => (tiles.count as f32 / units, costs.split),
            false => (tiles.count.div_ceil(self.units) as f32, 0.0),
        };
        let summing = share * (steps * tiles.step + tiles.write);
        let others =
            costs.launch * (1 + launches) as f32 + bytes as f32 / 1e6 * costs.pack / units + split;
        // A little more, since `time` rounds differently.
        let left = 1.0001 * limit - others;
        left >= 0.0
            && fourth(summing) + fourth(self.megabytes * costs.memory / units) <= fourth(left)
    }

    /// The microseconds that it should take when it is cut so.
    pub fn predict(&self, costs: &Costs, cut: Cut) -> f32 {
        self.time(costs, &self.tiles(costs, cut.rows, cut.realigns), cut)
    }

    /// The heights worth trying, tallest first: the least for each number of tiles in a column.
    fn heights(&self) -> impl Iterator<Item = usize> + use<> {
        let Tiling {
            tile: [most, cols, _],
            height_unit,
            ..
        } = self.tiling;
        let (m, triangular) = (self.extents[0], self.triangular);
        let unit = if height_unit > 0 { height_unit } else { most };
        (1..=most / unit)
            .rev()
            .map(move |count| count * unit)
            .filter(move |&rows| match triangular {
                _ if height_unit == 0 => true,
                true => rows.is_multiple_of(cols) || cols.is_multiple_of(rows),
                false => rows == unit || m.div_ceil(rows - unit) > m.div_ceil(rows),
            })
    }

    /// Visits each cut that might be the fastest, with its time, while it might be under `limit`.
    /// `visit` gives the limit from then on.
    pub fn each_cut(
        &self,
        costs: &Costs,
        mut limit: f32,
        mut visit: impl FnMut(Prediction) -> f32,
    ) {
        // Costs may fit well with one work-group to a unit though the device runs two side by side.
        let least_resident = if self.tiling.pads_depth && !self.is_persistent() {
            2
        } else {
            1
        };
        let (units, resident) = (self.units, (costs.resident as usize).max(least_resident));
        let ([_, cols, step], depth) = (self.tiling.tile, self.extents[2]);
        let steps = depth.div_ceil(step);
        // Another launch is lost on a short product.
        let ways = 1 + usize::from(self.tiling.realigning.is_some() && self.megabytes > 8.0);
        let heights = |&realigns: &bool| self.heights().map(move |rows| (rows, realigns));
        for (rows, realigns) in [false, true][..ways].iter().flat_map(heights) {
            let tiles = self.tiles(costs, rows, realigns);
            let mut offer = |wave, splits| {
                let cut = Cut {
                    rows,
                    wave,
                    splits,
                    realigns,
                };
                let microseconds = self.time(costs, &tiles, cut);
                visit(Prediction { cut, microseconds })
            };
            if self.might_beat(costs, &tiles, false, limit) {
                limit = offer(1, 1);
            }
            // Splitting pays only where the last wave is a good part of the whole.
            if !self.tiling.splits
                || tiles.count > 32 * units * resident
                || !self.might_beat(costs, &tiles, true, limit)
            {
                continue;
            }
            // A lone whole tile among pieces runs at a speed that no cost predicts, so a full wave comes first.
            let waves = [units * resident, units];
            for &wave in &waves[..1 + usize::from(resident > 1 && tiles.count > waves[0])] {
                let (rest, mut tried) = (tiles.count % wave, 1);
                let most_pieces = self.most_partial_sums / (rows * cols);
                // Halves of the units, so that few long pieces are on offer too.
                for halves in [1, 2, resident, 2 * resident, 4 * resident, 6 * resident] {
                    let pieces = (halves * units / 2).min(most_pieces);
                    let splits = pieces.checked_div(rest).unwrap_or(0).min(steps / 2);
                    if splits > tried {
                        limit = offer(wave, splits);
                        tried = splits;
                    }
                }
            }
        }
    }

    /// The fastest cut, if it is under `limit`.
    pub fn best_under(&self, costs: &Costs, mut limit: f32) -> Option<Prediction> {
        let mut best = None;
        self.each_cut(costs, limit, |prediction| {
            if prediction.microseconds < limit {
                (best, limit) = (Some(prediction), prediction.microseconds);
            }
            limit
        });
        best
    }

    /// The fastest cut.
    pub fn best(&self, costs: &Costs) -> Prediction {
        self.best_under(costs, f32::INFINITY).unwrap_or(Prediction {
            cut: Cut::WHOLE,
            microseconds: f32::INFINITY,
        })
    }
}

//! Cutting a routine into tiles that fit the device: plain data.

use std::ops::Range;

use super::region::pitch;
use crate::types::{Error, ErrorKind, Result};

/// A tile of this edge fills a large GPU, and one thread stages it in a few milliseconds.
const EDGE: usize = 2048;
const BLOCK_BYTES: usize = 32 << 20;
/// Tiles are not cut below this many elements only to give every lane some.
const LEAST_ELEMENTS_FOR_A_LANE: usize = 512 * 512;
/// Behind a bus, what counts is the time to upload a tile's factors, and a long sum makes that
/// worth sharing for tiles down to this many elements.
const LEAST_ELEMENTS_OF_A_DEEP_TILE: usize = 256 * 256;
/// A block of this size takes a lane a quarter of a millisecond, ten times what a launch does.
const LEAST_BLOCK_BYTES: usize = 2 << 20;
const LEAST_EDGE: usize = 16;
const MAX_TILES: usize = 1 << 22;
const MAX_SLOTS: usize = 1024;

/// What each device offers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub bytes: usize,
    pub largest_buffer: usize,
    pub lanes: usize,
    pub devices: usize,
    /// Whether transfers can run beside arithmetic, as they cannot on the host's own cores.
    pub has_bus: bool,
}

/// An output of m×n from `terms` products of depth k.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    pub extents: [usize; 3],
    pub terms: usize,
    /// Bytes in an element of the inputs, and of the sums.
    pub input: usize,
    pub sum: usize,
    /// Whether A and B repeat elements. Keeping the blocks of such an input would expand it.
    pub repeats: [bool; 2],
    /// The output's rows are one tile, and its one input is one block.
    pub in_place: bool,
}

/// A lane holds one tile of the output. The lanes of a device share slots for blocks of the inputs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    sizes: Sizes,
    /// A tile's rows and columns, and a block's depth.
    pub edges: [usize; 3],
    pub lanes: usize,
    pub slots: usize,
}

/// The edge that cuts `extent` into equal parts of at most about `most`, in whole kernel tiles.
fn even_edge(extent: usize, most: usize) -> usize {
    let edge = extent.div_ceil(extent.div_ceil(most.max(1)).max(1)).max(1);
    let unit = if edge >= 512 { 128 } else { 8 };
    edge.next_multiple_of(unit).min(extent.max(1))
}

fn part(extent: usize, edge: usize, index: usize) -> Range<usize> {
    index * edge..extent.min((index + 1) * edge)
}

impl Tiling {
    pub fn new(sizes: Sizes, limits: Limits) -> Result<Self> {
        let [m, n, k] = sizes.extents;
        // A thin problem gets long tiles, and a small output deep blocks.
        let longest = |across: usize| EDGE * EDGE / across.max(k).clamp(1, EDGE);
        let rows = if sizes.in_place {
            m
        } else {
            even_edge(m, longest(n))
        };
        let cols = even_edge(n, longest(rows));
        let depth = match sizes.in_place {
            true => k,
            false => even_edge(k, BLOCK_BYTES / sizes.input / rows.max(cols)),
        };
        let mut tiling = Self {
            sizes,
            edges: [rows, cols, depth],
            lanes: limits.lanes,
            slots: 0,
        };
        let (for_lanes, for_room): (&[usize], &[usize]) = match sizes.in_place {
            true => (&[1], &[1]),
            false => (&[0, 1], &[0, 1, 2]),
        };
        while tiling.tiles() < 2 * limits.lanes * limits.devices
            && tiling.is_worth_sharing(limits)
            && tiling.halve_longest(for_lanes)
        {}
        // Shorter steps give every lane a block to upload, and the first product need not wait for
        // whole panels. Halves are left alone, because the host would have to round their sums.
        while limits.has_bus
            && !sizes.in_place
            && sizes.input == sizes.sum
            && tiling.tiles() > 1
            && tiling.blocks() < 4 * limits.lanes
            && tiling.block_bytes() >= 2 * LEAST_BLOCK_BYTES
            && tiling.halve_longest(&[2])
        {}
        loop {
            tiling.lanes = tiling.lanes.min(tiling.tiles());
            tiling.slots = tiling.useful_slots().min(2 * tiling.lanes);
            let buffer = tiling.tile_bytes().max(tiling.block_bytes());
            if tiling.bytes() <= limits.bytes && buffer <= limits.largest_buffer {
                break;
            }
            if tiling.halve_longest(for_room) {
                continue;
            }
            if tiling.lanes == 1 {
                let (given, least) = (limits.bytes, tiling.bytes());
                let cause = format!("{given} bytes are too few: the smallest tiles need {least}");
                return Err(Error::of(ErrorKind::OutOfMemory, "memory_limit", cause));
            }
            tiling.lanes -= 1;
        }
        if tiling.tiles() > MAX_TILES {
            let cause = format!(
                "{} bytes would cut the output into over {MAX_TILES} tiles",
                limits.bytes
            );
            return Err(Error::of(ErrorKind::OutOfMemory, "memory_limit", cause));
        }
        let spare = (limits.bytes - tiling.bytes()) / tiling.block_bytes();
        tiling.slots = tiling
            .useful_slots()
            .min(tiling.slots + spare.min(MAX_SLOTS));
        Ok(tiling)
    }

    fn is_worth_sharing(&self, limits: Limits) -> bool {
        let ([rows, cols, _], Sizes { extents, input, .. }) = (self.edges, self.sizes);
        let is_deep = (rows.min(cols) * input).saturating_mul(extents[2]) >= 4 * LEAST_BLOCK_BYTES;
        rows * cols > LEAST_ELEMENTS_FOR_A_LANE
            || (limits.has_bus
                && is_deep
                && self.tiles() < limits.lanes
                && rows * cols > LEAST_ELEMENTS_OF_A_DEEP_TILE)
    }

    /// The blocks of both inputs.
    fn blocks(&self) -> usize {
        let [down, across, _] = self.counts();
        (down + across).saturating_mul(self.steps())
    }

    fn halve_longest(&mut self, axes: &[usize]) -> bool {
        let longest = axes.iter().copied().max_by_key(|&axis| self.edges[axis]);
        let Some(axis) = longest.filter(|&axis| self.edges[axis] > LEAST_EDGE) else {
            return false;
        };
        self.edges[axis] = even_edge(self.sizes.extents[axis], self.edges[axis].div_ceil(2));
        true
    }

    fn counts(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.sizes.extents[axis].div_ceil(self.edges[axis]))
    }

    pub fn tiles(&self) -> usize {
        let [down, across, _] = self.counts();
        down * across
    }

    /// The products that make one tile.
    pub fn steps(&self) -> usize {
        self.counts()[2] * self.sizes.terms
    }

    /// Enough for every block that is used twice, and for those that lanes are using.
    fn useful_slots(&self) -> usize {
        if self.sizes.in_place {
            return 1;
        }
        let [down, across, _] = self.counts();
        let [keeps_a, keeps_b] = self.sizes.repeats.map(|repeats| !repeats);
        let shared =
            usize::from(keeps_a && across > 1) * down + usize::from(keeps_b && down > 1) * across;
        let blocks = |panels: usize| panels.saturating_mul(self.steps());
        blocks(down + across).min(blocks(shared).saturating_add(2 * self.lanes))
    }

    /// Where a tile's part of the bias lies in the lane's buffer, in elements.
    pub fn bias_offset(&self) -> usize {
        pitch(self.edges[0]) * pitch(self.edges[1])
    }

    pub fn tile_bytes(&self) -> usize {
        let bias = pitch(self.edges[0].max(self.edges[1]));
        (self.bias_offset() + bias) * self.sizes.sum
    }

    pub fn block_bytes(&self) -> usize {
        let [rows, cols, depth] = self.edges.map(pitch);
        depth
            * self.sizes.input
            * if self.sizes.in_place {
                rows
            } else {
                rows.max(cols)
            }
    }

    /// The memory that it takes on each device.
    pub fn bytes(&self) -> usize {
        self.lanes * self.tile_bytes() + self.slots * self.block_bytes()
    }

    /// The rows and columns of a tile.
    ///
    /// Tiles go down a band of rows, then across. If every block fits, the band is narrow, so the
    /// first tiles share few blocks and start soon. Otherwise it is as tall as the slots allow: the
    /// left factor's blocks then stay while the right factor's pass by.
    pub fn tile(&self, index: usize) -> [Range<usize>; 2] {
        let [down, across, _] = self.counts();
        let narrow = (self.lanes - 1).isqrt() + 1;
        let band = match self.slots < self.useful_slots() {
            true => (self.slots / self.steps())
                .saturating_sub(narrow + 1)
                .max(narrow),
            false => narrow,
        };
        let (top, rest) = (index / (band * across) * band, index % (band * across));
        let height = band.min(down - top);
        let place = [top + rest % height, rest / height];
        [0, 1].map(|axis| part(self.sizes.extents[axis], self.edges[axis], place[axis]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_that_repeat_elements_are_not_kept() {
        let limits = Limits {
            bytes: 1 << 30,
            largest_buffer: 1 << 30,
            lanes: 2,
            devices: 1,
            has_bus: false,
        };
        let slots = |repeats| {
            let sizes = Sizes {
                extents: [8192; 3],
                terms: 1,
                input: 4,
                sum: 4,
                repeats,
                in_place: false,
            };
            Tiling::new(sizes, limits).unwrap().slots
        };
        assert_eq!(
            [[false; 2], [true, false], [true; 2]].map(slots),
            [16, 12, 4]
        );
    }

    #[test]
    fn behind_a_bus_every_lane_has_blocks_to_upload_while_others_multiply() {
        let cut = |extents, has_bus| {
            let sizes = Sizes {
                extents,
                terms: 1,
                input: 8,
                sum: 8,
                repeats: [false; 2],
                in_place: false,
            };
            let limits = Limits {
                bytes: 8 << 30,
                largest_buffer: 1 << 30,
                lanes: 8,
                devices: 1,
                has_bus,
            };
            let tiling = Tiling::new(sizes, limits).unwrap();
            [tiling.lanes, tiling.steps(), tiling.blocks()]
        };
        assert_eq!(cut([2048; 3], false), [8, 1, 8]);
        assert_eq!(cut([2048; 3], true), [8, 4, 32]);
        assert_eq!(cut([512, 512, 8192], false), [1, 1, 2]);
        assert_eq!(cut([512, 512, 8192], true), [4, 8, 32]);
        for extents in [[256; 3], [512; 3], [8192; 3], [16384; 3]] {
            assert_eq!(cut(extents, true), cut(extents, false));
        }
    }

    #[test]
    fn tiles_cover_the_output_once_within_the_limits() {
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let mut number = |bits: std::ops::Range<u32>| {
                let most = 1 << rng.u32(bits);
                rng.usize(most / 2..=most).max(1)
            };
            let sizes = Sizes {
                extents: [number(0..14), number(0..14), number(0..20) - 1],
                terms: number(0..2),
                input: 2 * number(0..5).min(8),
                sum: 16,
                repeats: [number(0..3) == 1, number(0..3) == 1],
                in_place: false,
            };
            let limits = Limits {
                bytes: number(18..34),
                largest_buffer: number(18..30),
                lanes: number(0..5),
                devices: number(0..2),
                has_bus: number(0..3) > 1,
            };
            let tiling = Tiling::new(sizes, limits).unwrap();
            assert!(tiling.bytes() <= limits.bytes, "{tiling:?} in {limits:?}");
            assert!(tiling.tile_bytes().max(tiling.block_bytes()) <= limits.largest_buffer);
            // With fewer, lanes could each hold one block and wait for a second.
            let [down, across, _] = tiling.counts();
            assert!(tiling.slots >= (2 * tiling.lanes).min((down + across) * tiling.steps()));

            let mut seen = vec![false; tiling.tiles()];
            let areas = (0..tiling.tiles()).map(|index| {
                let [rows, cols] = tiling.tile(index);
                let place = rows.start / tiling.edges[0] * across + cols.start / tiling.edges[1];
                assert!(!std::mem::replace(&mut seen[place], true));
                rows.len() * cols.len()
            });
            assert_eq!(areas.sum::<usize>(), sizes.extents[0] * sizes.extents[1]);
        }
    }
}

//! Products of different sizes in one launch. A small kernel first numbers their tiles.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::problem::{EXTRA_SLOT, Epilogue, Form, Problem};
use crate::family::plan::{Launch, Plan, Slot, Source, group_size_within};
use crate::family::strides::{STRIDES, Strides};
use crate::types::{DType, Layout};

static STARTS: Source = Source::new(
    "gemm_starts",
    &[
        STRIDES,
        include_str!("group_types.cl"),
        include_str!("starts.cl"),
    ],
);

/// The most groups in a launch.
pub(crate) const MOST_GROUPS: usize = 1 << 16;
/// The most buffers that a list's products may lie in. They follow the four of any product.
pub(crate) const BUFFERS: usize = 64;
/// A multiple of every type's vector.
const UNIT: usize = 16;

/// Groups that each take some lines of C and of one operand, and their own member of the other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ragged {
    /// The lines are C's rows, and not its columns.
    pub share_rows: bool,
    /// Each group's lines, as one column of `i32`.
    pub counts: Layout,
}

/// Sums over a list's products.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    rows: f64,
    cols: f64,
    elements: f64,
}

/// `Unequal` in group_types.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Unequal {
    operands: [Strides; 3],
    extents: [u32; 3],
    buffers: [u8; 4],
}

/// `Numbering` in starts.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Numbering([u32; 2], [u32; 4], [i64; 2]);

impl Problem {
    /// Dense products can share a launch if this is equal.
    pub fn orientation(&self) -> [bool; 4] {
        let Self { a, b, .. } = self;
        [a.k_major, b.k_major, a.layout.conjugate, b.layout.conjugate]
    }

    /// This dense product as an entry of a list, given the buffers of its A, B and C.
    pub fn as_unequal(&self, [a, b, c]: [u8; 3]) -> Unequal {
        let is_turned = self.a.slot != Slot::Operand(0);
        Unequal {
            operands: [self.a.layout, self.b.layout, self.c].map(Strides::from),
            extents: [self.c.rows, self.c.cols, self.depth()].map(|extent| extent as u32),
            buffers: if is_turned {
                [b, a, c, 0]
            } else {
                [a, b, c, 0]
            },
        }
    }

    /// The problem of a list of dense products that have one orientation, of which `first` is one.
    pub fn of_unequal<'p>(first: &Self, all: impl Iterator<Item = &'p Self>) -> Self {
        let (mut totals, mut count, mut work, mut weighted) = (Totals::default(), 0, 0.0, [0.0; 3]);
        let mut in_vectors = [true; 3];
        for own in all {
            let [m, n, k] = [own.c.rows, own.c.cols, own.depth()].map(|extent| extent as f64);
            totals.rows += m;
            totals.cols += n;
            totals.elements += m * n;
            (count, work) = (count + 1, work + m * n * k);
            weighted = std::array::from_fn(|axis| weighted[axis] + m * n * k * [m, n, k][axis]);
            let c = own
                .c
                .columns_are_vectors_of(own.precision.output.full_run());
            in_vectors =
                std::array::from_fn(|at| in_vectors[at] && [own.a.vectors, own.b.vectors, c][at]);
        }
        // Tiles should suit the products that have most of the work.
        let [m, n, k] = weighted.map(|sum| ((sum / work) as usize).max(1).next_multiple_of(UNIT));
        let typical = |rows, cols, by_rows: bool, in_vectors: bool, conjugate| {
            let [line, lines] = if by_rows { [cols, rows] } else { [rows, cols] };
            // With gaps, not even the widest elements count as vectors.
            let gap = if in_vectors || by_rows { 1 } else { 2 };
            let stored = Layout {
                batch: count,
                batch_stride: (gap * line * lines) as isize,
                base_aligned: in_vectors,
                conjugate,
                ..Layout::strided(
                    0,
                    [line, lines],
                    [gap, gap * line].map(|stride| stride as isize),
                )
            };
            if by_rows { stored.transpose() } else { stored }
        };
        let [a_k_major, b_k_major, a_conjugate, b_conjugate] = first.orientation();
        let layouts = [
            typical(m, k, a_k_major, in_vectors[0], a_conjugate),
            typical(n, k, b_k_major, in_vectors[1], b_conjugate).transpose(),
            typical(m, n, false, in_vectors[2], false),
        ];
        let epilogue = Epilogue {
            bias: None,
            ..first.epilogue
        };
        Self::new(first.precision, layouts, epilogue, Form::Unequal(totals))
    }

    /// A ragged group may start at any line, so no vector may span two lines.
    pub(super) fn starting_anywhere(mut self) -> Self {
        if let Form::Ragged(Ragged { share_rows, .. }) = self.form {
            let shared = if share_rows { &mut self.a } else { &mut self.b };
            shared.vectors &= shared.k_major;
            shared.layout.base_aligned &= shared.k_major;
            self.c.base_aligned &= !share_rows;
        }
        self
    }

    /// A batch of equal products that takes about as long, for which configurations are chosen.
    pub(super) fn typical_group(mut self) -> Self {
        match self.form {
            Form::Ragged(Ragged { share_rows, .. }) => {
                let lines = if share_rows {
                    &mut self.c.rows
                } else {
                    &mut self.c.cols
                };
                // Groups that are longer than the mean take another tile, and shorter ones save none.
                *lines = (*lines).min((*lines * 5).div_ceil(4 * self.c.batch));
            }
            Form::Unequal(totals) => {
                let members = totals.elements / (self.c.rows * self.c.cols) as f64;
                self.c.batch = (members.round() as usize).max(1);
            }
            _ => {}
        }
        self
    }

    /// At least as many tiles as its groups have, whatever their counts.
    pub(super) fn most_group_tiles(&self, tile: [usize; 2]) -> Option<usize> {
        match self.form {
            Form::Ragged(ragged) => {
                let [lines, tile_lines, across] = self.ragged_tiles(ragged, tile);
                Some((lines / tile_lines + self.c.batch + 1).min(lines) * across)
            }
            Form::Unequal(Totals {
                rows,
                cols,
                elements,
            }) => {
                let [down, across] = tile.map(|side| (side - 1) as f64);
                let padded =
                    elements + rows * across + cols * down + self.c.batch as f64 * down * across;
                Some((padded / (tile[0] * tile[1]) as f64) as usize + 1)
            }
            _ => None,
        }
    }

    /// All lines, those of a tile, and the tiles side by side.
    fn ragged_tiles(&self, ragged: Ragged, [rows, cols]: [usize; 2]) -> [usize; 3] {
        match ragged.share_rows {
            true => [self.c.rows, rows, self.c.cols.div_ceil(cols)],
            false => [self.c.cols, cols, self.c.rows.div_ceil(rows)],
        }
    }

    /// `Groups` in group_types.cl. The lines that no count covers are one more group.
    fn group_argument(&self) -> [u32; 2] {
        match self.form {
            Form::Ragged(ragged) => [self.c.batch as u32 + 1, ragged.share_rows.into()],
            _ => [self.c.batch as u32, 0],
        }
    }

    /// The bytes at the start of scratch memory that hold the groups' numbering, and nothing else.
    pub(super) fn numbering_bytes(&self) -> usize {
        match self.form.has_groups() {
            true => ((self.c.batch + 2) * size_of::<[u32; 2]>()).next_multiple_of(1024),
            false => 0,
        }
    }

    /// Plans the numbering of the groups' tiles, if it has groups.
    pub(super) fn number_tiles(&self, info: &DeviceInfo, tile: [usize; 2], plan: &mut Plan) {
        let (words, counts) = match self.form {
            Form::Ragged(ragged) => {
                let [lines, tile_lines, across] = self.ragged_tiles(ragged, tile);
                let Layout {
                    offset, row_stride, ..
                } = ragged.counts;
                (
                    [lines, tile_lines, 0, across],
                    [offset as i64, row_stride as i64],
                )
            }
            Form::Unequal(_) => ([0, tile[0], tile[1], 0], [0; 2]),
            _ => return,
        };
        let threads = group_size_within(info, 64);
        plan.need_scratch(self.numbering_bytes());
        plan.launch(&STARTS, DType::F32)
            .preparing()
            .define("IS_LIST", matches!(self.form, Form::Unequal(_)))
            .define("THREADS", threads)
            .value(Numbering(
                self.group_argument(),
                words.map(|word| word as u32),
                counts,
            ))
            .buffer(EXTRA_SLOT)
            .buffer(Slot::Scratch)
            .grid(1, threads);
    }

    /// Adds groups.cl's arguments, if it has groups.
    pub(super) fn add_group_arguments(&self, launch: &mut Launch) {
        if self.form.has_groups() {
            launch.value(self.group_argument());
        }
        if let Form::Unequal(_) = self.form {
            for buffer in 0..BUFFERS {
                launch.buffer(Slot::Operand(4 + buffer as u8));
            }
        }
    }
}

//! Copying operands into a form that a main loop reads faster, a bounded block at a time.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::problem::{Form, Operand, Problem};
use super::schedule::PARTIALS_SHARE;
use crate::family::plan::{Plan, Slot, Source, group_size_within, scratch_limit};
use crate::family::strides::{STRIDES, Strides};
use crate::types::{DType, Error, Layout, Result, Triangle, ranges};

static PACK: Source = Source::new("gemm_pack", &[STRIDES, include_str!("pack.cl")]);

/// Blocks are a multiple of every tile's side.
const BLOCK_UNIT: usize = 256;
/// Packed columns start on a cache line.
pub(super) const LINE: usize = 128;
/// Scratch memory that main loops may keep for themselves, after the packed blocks.
pub(super) const RESERVED: usize = 1 << 20;

/// For A and B: `None` to read it in place, or whether its copy is to be contiguous in depth.
pub(super) type Packing = [Option<bool>; 2];

/// Plans a block of the product, given the first free scratch byte.
pub(super) type Multiply<'a> = &'a dyn Fn(&Problem, usize, &mut Plan) -> Result<()>;

/// The scratch bytes that main loops leave to copies.
pub(super) fn room_for_copies(info: &DeviceInfo) -> usize {
    let limit = scratch_limit(info);
    (limit - limit / PARTIALS_SHARE).saturating_sub(RESERVED)
}

/// The packing that a PACK parameter stands for. 1 copies the operands that are not made of aligned
/// vectors; 2 also turns those that are not in the main loop's `prefers_k_major` orientation.
pub(super) fn packing(problem: &Problem, level: usize, prefers_k_major: bool) -> Packing {
    [problem.a, problem.b].map(|operand| {
        let k_major = if level == 2 {
            prefers_k_major
        } else {
            operand.k_major
        };
        (level > 0 && (!operand.vectors || k_major != operand.k_major)).then_some(k_major)
    })
}

/// What is copied before a product, in all.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Copies {
    /// Whether A is, and B.
    pub operands: [bool; 2],
    pub launches: usize,
    pub bytes: usize,
}

impl Copies {
    /// One launch for both `layouts`.
    pub fn of(layouts: [Option<Layout>; 2], dtype: DType) -> Self {
        let elements = |layout: &Layout| {
            let members = if layout.batch_stride == 0 {
                1
            } else {
                layout.batch
            };
            layout
                .rows
                .saturating_mul(layout.cols)
                .saturating_mul(members)
        };
        let copied = || layouts.iter().flatten();
        Self {
            operands: layouts.map(|layout| layout.is_some()),
            launches: copied().count().min(1),
            bytes: copied()
                .map(elements)
                .fold(0, usize::saturating_add)
                .saturating_mul(dtype.size()),
        }
    }

    /// What [`in_blocks`] will copy.
    pub fn for_packing(problem: &Problem, packing: Packing) -> Self {
        let [a, b] = possible(problem, packing);
        let layouts = [a.map(|_| problem.a.layout), b.map(|_| problem.b.layout)];
        let mut copies = Self::of(layouts, problem.precision.a);
        // The list of taps.
        copies.launches += usize::from(matches!(problem.form, Form::Patches(_)));
        copies
    }
}

/// Only evenly spaced matrices can be copied; the main loops that take the rest read them in place.
fn possible(problem: &Problem, packing: Packing) -> Packing {
    match problem.form {
        Form::Listed | Form::Ragged(_) | Form::Unequal(_) => [None, None],
        Form::Patches(_) => [None, packing[1]],
        Form::Dense | Form::Triangular { .. } => packing,
    }
}

/// Plans the copies, and calls `multiply` for each block of C with the first free scratch byte.
pub(super) fn in_blocks(
    info: &DeviceInfo,
    problem: &Problem,
    packing: Packing,
    plan: &mut Plan,
    multiply: Multiply<'_>,
) -> Result<()> {
    let packing = possible(problem, packing);
    let multiply = |block: &Problem, start, plan: &mut Plan| {
        let mut block = *block;
        let start = block.list_taps(info, start, plan);
        multiply(&block, start, plan)
    };
    let copies = packing.iter().flatten().count();
    if copies == 0 {
        return multiply(problem, problem.numbering_bytes(), plan);
    }
    let Problem { c, .. } = *problem;
    let dtype = problem.precision.a;
    let room = room_for_copies(info) / copies;
    let mut a = Blocking::new(&problem.a, packing[0], dtype, room)?;
    let mut b = Blocking::new(&problem.b, packing[1], dtype, room)?;
    if let Form::Triangular { .. } = problem.form {
        // Square blocks, so that the diagonal only crosses them from corner to corner.
        a.rows = a.rows.min(b.rows);
        b.rows = a.rows;
    }
    let members = a.members.min(b.members).min(c.batch);
    let b_start = a.bytes(members);
    let free = b_start + b.bytes(members);
    plan.need_scratch(free);

    for batch in ranges(c.batch, members) {
        let mut only_b_block = None;
        for rows in ranges(c.rows, a.rows) {
            let (a_block, mut a_copy) = a.block(&rows, &batch, 0);
            for cols in ranges(c.cols, b.rows) {
                let form = match problem.form {
                    Form::Triangular { triangle, .. } if rows != cols => {
                        if (rows.start > cols.start) != (triangle == Triangle::Lower) {
                            continue;
                        }
                        Form::Dense
                    }
                    form => form,
                };
                let (b_block, b_copy) = only_b_block
                    .map_or_else(|| b.block(&cols, &batch, b_start), |block| (block, None));
                plan_copies(info, dtype, [a_copy.take(), b_copy], Slot::Scratch, plan);
                only_b_block = (cols.len() == c.cols).then_some(b_block);
                let part = |whole: Layout| {
                    whole
                        .take_batch(batch.clone())
                        .take_rows(rows.clone())
                        .take_cols(cols.clone())
                };
                let mut block = Problem {
                    a: a_block,
                    b: b_block,
                    c: part(c),
                    form,
                    ..*problem
                };
                block.epilogue.bias = problem.epilogue.bias.map(part);
                multiply(&block, free, plan)?;
            }
        }
    }
    Ok(())
}

/// Matrices, and where they are copied to. There, each of a column's equal `parts` is padded with zeros
/// to a whole vector.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub slot: Slot,
    pub from: Layout,
    pub to: Layout,
    pub parts: usize,
}

/// `Copy` in pack.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments([Strides; 2], [u64; 2], [u32; 6]);

/// Makes up to two copies in one launch, into scratch memory or another `target`.
pub(super) fn plan_copies(
    info: &DeviceInfo,
    dtype: DType,
    transfers: [Option<Transfer>; 2],
    target: Slot,
    plan: &mut Plan,
) {
    let side = match dtype.size() {
        1 if info.local_memory > 17 << 10 => 128,
        1 | 2 => 64,
        _ => 32,
    };
    let tiles = |Transfer { from, parts, .. }: Transfer| {
        [
            (from.rows / parts).div_ceil(side),
            from.cols.div_ceil(side),
            from.batch * parts,
        ]
    };
    let groups: usize = transfers
        .iter()
        .flatten()
        .map(|&own| tiles(own).iter().product::<usize>())
        .sum();
    if groups == 0 {
        return;
    }
    let arguments = transfers.map(|transfer| {
        transfer.map_or(Arguments::zeroed(), |own| {
            let (
                Transfer {
                    from, to, parts, ..
                },
                [down, across, members],
            ) = (own, tiles(own));
            let words = [
                down,
                across,
                down * across * members,
                from.is_row_major().into(),
                parts,
                0,
            ];
            Arguments(
                [from.into(), to.into()],
                [(from.rows / parts) as u64, from.cols as u64],
                words.map(|word| word as u32),
            )
        })
    });
    let [first, second] = transfers.map(|transfer| transfer.map_or(Slot::Null, |own| own.slot));
    let group_size = group_size_within(info, 256);
    let launch = plan.launch(&PACK, dtype).preparing();
    launch
        .define("SIDE", side)
        .define("THREADS", group_size)
        .define("STORE_RUN", dtype.full_run())
        .value(arguments[0])
        .value(arguments[1])
        .buffer(first)
        .buffer(second)
        .buffer(target)
        .grid(groups, group_size);
}

/// Copies matrices of bytes from buffers 0 and 1 to buffer 2, where each column becomes whole vectors of quads.
pub(crate) fn plan_quads(info: &DeviceInfo, copies: [Option<[Layout; 2]>; 2], plan: &mut Plan) {
    let transfers = [0, 1].map(|side| {
        let slot = Slot::Operand(side as u8);
        copies[side].map(|[from, to]| Transfer {
            slot,
            from,
            to,
            parts: 1,
        })
    });
    plan_copies(info, DType::I8, transfers, Slot::Operand(2), plan);
}

/// How much of one operand goes into a block.
struct Blocking {
    operand: Operand,
    packed_k_major: Option<bool>,
    dtype: DType,
    rows: usize,
    members: usize,
}

impl Blocking {
    fn new(
        operand: &Operand,
        packed_k_major: Option<bool>,
        dtype: DType,
        room: usize,
    ) -> Result<Self> {
        let Layout {
            rows,
            cols: depth,
            batch,
            batch_stride,
            ..
        } = operand.layout;
        let whole = Self {
            operand: *operand,
            packed_k_major,
            dtype,
            rows,
            members: batch,
        };
        if packed_k_major.is_none() {
            return Ok(whole);
        }
        let member_bytes = whole.bytes(1);
        if member_bytes <= room {
            return Ok(Self {
                members: if batch_stride == 0 {
                    batch
                } else {
                    room / member_bytes
                },
                ..whole
            });
        }
        let most_rows = room
            / Self {
                rows: BLOCK_UNIT,
                ..whole
            }
            .bytes(1)
            * BLOCK_UNIT;
        if most_rows == 0 {
            return Err(Error::unsupported(format!(
                "a depth of {depth} is too much to pack in scratch memory"
            )));
        }
        let rows = rows
            .div_ceil(rows.div_ceil(most_rows))
            .next_multiple_of(BLOCK_UNIT);
        Ok(Self {
            rows,
            members: 1,
            ..whole
        })
    }

    /// The elements from one packed column to the next, and from one member to the next.
    fn pitches(&self, rows: usize, k_major: bool) -> (usize, usize) {
        let depth = self.operand.layout.cols;
        let (inner, outer) = if k_major {
            (depth, rows)
        } else {
            (rows, depth)
        };
        let unit = if inner < LINE {
            self.dtype.full_run()
        } else {
            LINE / self.dtype.size()
        };
        let pitch = inner.next_multiple_of(unit);
        (pitch, pitch.saturating_mul(outer))
    }

    /// An operand that the whole batch shares is copied once.
    fn copies(&self, members: usize) -> usize {
        if self.operand.layout.batch_stride == 0 {
            1
        } else {
            members
        }
    }

    fn bytes(&self, members: usize) -> usize {
        let Some(k_major) = self.packed_k_major else {
            return 0;
        };
        let bytes = self
            .pitches(self.rows, k_major)
            .1
            .saturating_mul(self.copies(members) * self.dtype.size());
        bytes.checked_next_multiple_of(LINE).unwrap_or(usize::MAX)
    }

    /// One block, as the main loop will read it; and if it is packed, its copy to scratch byte `start`.
    fn block(
        &self,
        rows: &Range<usize>,
        batch: &Range<usize>,
        start: usize,
    ) -> (Operand, Option<Transfer>) {
        let layout = self
            .operand
            .layout
            .take_batch(batch.clone())
            .take_rows(rows.clone());
        let Some(k_major) = self.packed_k_major else {
            return (
                Operand {
                    layout,
                    ..self.operand
                },
                None,
            );
        };
        let from = if k_major { layout.transpose() } else { layout };
        let (pitch, member_pitch) = self.pitches(rows.len(), k_major);
        let copies = self.copies(batch.len());
        let to = Layout {
            offset: start / self.dtype.size(),
            row_stride: 1,
            col_stride: pitch as isize,
            batch_stride: if copies > 1 { member_pitch as isize } else { 0 },
            base_aligned: true,
            ..from
        };
        let from = Layout {
            batch: copies,
            ..from
        };
        let packed = Operand {
            slot: Slot::Scratch,
            layout: if k_major { to.transpose() } else { to },
            k_major,
            vectors: true,
        };
        (
            packed,
            Some(Transfer {
                parts: 1,
                slot: self.operand.slot,
                from,
                to,
            }),
        )
    }
}

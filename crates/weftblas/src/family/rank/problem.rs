//! A rank update in the one form that the kernels take.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;

use super::RANK;
use crate::family::Key;
use crate::family::matvec::operand::{Operand, vector_argument};
use crate::family::matvec::schedule::count_groups;
use crate::family::plan::{Launch, Plan, Slot, Source};
use crate::types::{Layout, Result, Structure};

/// "odd" where A cannot be read in 16-byte vectors.
pub(super) const CLASSES: &[&str] = &["full", "full-odd", "triangle", "triangle-odd"];

/// A += factor₀·left₀·right₀ᵀ + factor₁·left₁·right₁ᵀ, turned so that A's shorter stride runs down
/// its columns. The buffers are, in order, A, x and y.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    pub(super) a: Operand,
    terms: usize,
    factors: [Complex64; 2],
    left: [Layout; 2],
    right: [Layout; 2],
    /// The buffer of left₀ and right₁, and that of right₀ and left₁.
    slots: [Slot; 2],
}

/// `Rank` in frame.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    a: [i64; 8],
    vectors: [[[i64; 4]; 2]; 2],
    extents: [u64; 2],
    tile: [u32; 2],
    tiles: [u32; 2],
}

impl Problem {
    /// A += α·x·yᵀ, and with two `terms` its transpose too; adjoints if A is Hermitian.
    pub fn new(alpha: Complex64, vectors: [Layout; 2], terms: usize, a: Operand) -> Self {
        let is_hermitian = a.pattern.structure == Structure::Hermitian;
        let [x, y] = vectors.map(|vector| vector.broadcast(a.layout.batch));
        let right = [y, x].map(|vector| Layout {
            conjugate: vector.conjugate ^ is_hermitian,
            ..vector
        });
        let factors = [alpha, if is_hermitian { alpha.conj() } else { alpha }];
        let (x_slot, y_slot) = (Slot::Operand(1), Slot::Operand(2));
        let (a, left, right, slots) = match a.lies_by_rows() {
            true => (a.transpose(), right, [x, y], [y_slot, x_slot]),
            false => (a, [x, y], right, [x_slot, y_slot]),
        };
        Self {
            a,
            terms,
            factors,
            left,
            right,
            slots,
        }
    }

    pub fn key(&self) -> Key {
        let Self { a, .. } = self;
        let class = u8::from(a.is_odd()) + 2 * u8::from(!a.is_full());
        Key::new(
            &RANK,
            a.dtype,
            class,
            &[a.layout.rows, a.layout.cols, a.layout.batch],
        )
    }

    /// Starts a launch with a work-group for each tile, and the arguments of frame.cl.
    pub(super) fn launch<'p>(
        &self,
        source: &'static Source,
        tile: [usize; 2],
        threads: usize,
        plan: &'p mut Plan,
    ) -> Result<&'p mut Launch> {
        let Operand { dtype, layout, .. } = self.a;
        let tiles = [layout.rows.div_ceil(tile[0]), layout.cols.div_ceil(tile[1])];
        let groups = count_groups([tiles[0], tiles[1], layout.batch])?;
        let arguments = Arguments {
            a: self.a.argument(),
            vectors: [self.left, self.right].map(|side| side.each_ref().map(vector_argument)),
            extents: [layout.rows as u64, layout.cols as u64],
            tile: tile.map(|extent| extent as u32),
            tiles: tiles.map(|count| count as u32),
        };
        Ok(self
            .a
            .describe(plan.launch(source, dtype))
            .define("TERMS", self.terms)
            .define("THREADS", threads)
            .value(arguments)
            .factor(dtype, self.factors[0])
            .factor(dtype, self.factors[1])
            .buffer(Slot::Operand(0))
            .buffer(self.slots[0])
            .buffer(self.slots[1])
            .grid(groups, threads))
    }
}

//! A triangular system in the form that the kernels take.

use bytemuck::{Pod, Zeroable};

use super::TRSV;
use crate::family::Key;
use crate::family::matvec::operand::{Operand, vector_argument};
use crate::family::matvec::schedule::count_groups;
use crate::family::plan::{Launch, Plan, Slot, Source};
use crate::types::{Layout, Result, Storage, Triangle};

/// Column-major BLAS's transposes.
pub(super) const CLASSES: &[&str] = &["N", "T", "band-N", "band-T"];

/// x = A⁻¹·x. The buffers are, in order, A and x.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    pub(super) a: Operand,
    /// Conjugated if A is: the sums of A's stored elements then need conjugating only once.
    pub(super) x: Layout,
}

/// One launch, which solves `block` rows from `first_row` on.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub first_row: usize,
    pub block: usize,
    /// For each system.
    pub groups: usize,
    pub threads: usize,
}

/// `Solve` in frame.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    a: [i64; 8],
    x: [i64; 4],
    order: u64,
    first_row: u64,
    block: u64,
    groups: u32,
    conjugate: u32,
}

impl Problem {
    pub fn new(a: Operand, x: Layout) -> Self {
        let a = a.broadcast(x.batch);
        Self {
            a,
            x: Layout {
                conjugate: a.layout.conjugate,
                ..x
            },
        }
    }

    pub(super) fn is_banded(&self) -> bool {
        self.a.pattern.storage == Storage::Banded
    }

    pub fn key(&self) -> Key {
        let Self { a, x } = self;
        let class = u8::from(a.lies_by_rows()) + 2 * u8::from(self.is_banded());
        Key::new(&TRSV, a.dtype, class, &[x.rows, a.width(1), x.batch])
    }

    /// The same system with a lower triangle.
    pub(super) fn forward(self) -> Self {
        match self.a.pattern.triangle() {
            Triangle::Lower => self,
            Triangle::Upper => Self {
                a: self.a.reverse(),
                x: self.x.reverse_rows(),
            },
        }
    }

    /// Starts a launch with the arguments of frame.cl.
    pub(super) fn launch<'p>(
        &self,
        source: &'static Source,
        step: Step,
        plan: &'p mut Plan,
    ) -> Result<&'p mut Launch> {
        let Self { a, x } = self;
        let groups = count_groups([step.groups, x.batch, 1])?;
        let arguments = Arguments {
            a: a.argument(),
            x: vector_argument(x),
            order: x.rows as u64,
            first_row: step.first_row as u64,
            block: step.block as u64,
            groups: step.groups as u32,
            conjugate: a.layout.conjugate.into(),
        };
        Ok(a.describe(plan.launch(source, a.dtype))
            .define("THREADS", step.threads)
            .define("BY_ROWS", a.lies_by_rows())
            .value(arguments)
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .buffer(Slot::Scratch)
            .grid(groups, step.threads))
    }
}

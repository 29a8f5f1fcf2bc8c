//! Calls that differ in everything that a program may depend on.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::routine::call::{Call, Flag, Kind, Op, Operand};

/// Options that a file of shapes does not record.
const SIDES: [Flag; 3] = [Flag::Upper, Flag::Unit, Flag::Right];
/// A multiple of every type's vector.
const UNIT: usize = 16;
const MAX_ELEMENTS: usize = 1 << 30;

/// A call, with an alignment for each operand.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub call: Call,
    /// A bit for each operand that starts one element further on.
    pub shifted: usize,
}

impl Sample {
    pub fn operands(&self) -> Vec<Operand> {
        let mut operands = self.call.operands();
        for (place, operand) in operands.iter_mut().enumerate() {
            operand.offset += self.shifted >> place & 1;
        }
        operands
    }

    /// The elements of all its operands.
    pub fn elements(&self) -> usize {
        self.operands().iter().map(Operand::end).sum()
    }

    /// What a recorded call may have been. Which of its operands were unaligned is not recorded.
    pub fn readings(call: &Call) -> Vec<Self> {
        let mut calls = vec![call.with(Flag::Unaligned, false)];
        for flag in SIDES.into_iter().filter(|&flag| call.routine.takes(flag)) {
            calls = Vec::from_iter(
                calls
                    .iter()
                    .flat_map(|call| [false, true].map(|has| call.with(flag, has))),
            );
        }
        let shifts = match call.has(Flag::Unaligned) {
            true => 1..1 << call.operands().len(),
            false => 0..1,
        };
        Vec::from_iter(
            shifts.flat_map(|shifted| calls.iter().map(move |&call| Self { call, shifted })),
        )
    }

    /// `call` with every combination of transposes and of unaligned operands.
    pub fn layouts(call: &Call) -> Vec<Self> {
        let letters = call.routine.letters();
        let is_distinct =
            |op: &Op| *op != Op::C || call.dtype().is_complex() || !letters.contains('T');
        let ops = Op::ALL
            .into_iter()
            .filter(|op| letters.contains(&format!("{op:?}")));
        let mut calls = vec![*call];
        for place in 0..call.routine.op_count() {
            let turned = |mut call: Call, op| {
                call.ops[place] = op;
                call
            };
            let each = |call| {
                ops.clone()
                    .filter(is_distinct)
                    .map(move |op| turned(call, op))
            };
            calls = calls.into_iter().flat_map(each).collect();
        }
        let shifts = 0..1 << call.operands().len();
        Vec::from_iter(
            shifts.flat_map(|shifted| calls.iter().map(move |&call| Self { call, shifted })),
        )
    }

    /// The same layout with random sizes and sides.
    pub fn resized(mut self, rng: &mut Rng) -> Self {
        let routine = self.call.routine;
        for flag in SIDES.into_iter().chain([Flag::Update, Flag::Padded]) {
            self.call = self.call.with(flag, routine.takes(flag) && rng.bool());
        }
        let all_in_units = rng.bool();
        loop {
            for (size, name) in self.call.sizes.iter_mut().zip(routine.sizes()) {
                let drawn = (rng.f64() * doublings(routine.kind(), name)).exp2().round() as usize;
                *size = match *name {
                    "groups" => 1,
                    "batch" if rng.u8(..3) > 0 => 1,
                    "batch" | "size" | "stride" => drawn,
                    _ if rng.u8(..8) == 0 => 1,
                    _ if all_in_units || rng.bool() => drawn.next_multiple_of(UNIT),
                    _ => drawn,
                };
            }
            if routine.kind() == Kind::Conv && rng.bool() {
                self.divide_into_groups(rng);
            }
            if self.elements() <= MAX_ELEMENTS {
                return self;
            }
        }
    }

    /// Narrow groups have a program for each of a few widths and filters, which are drawn evenly.
    fn divide_into_groups(&mut self, rng: &mut Rng) {
        let [channels, _, _, filters, size, .., groups] = &mut self.call.sizes;
        *groups = rng.usize(2..=32);
        *filters = [1, 3, 8, *filters][rng.usize(..4)] * *groups;
        *channels *= *groups;
        *size = [3, 5, 7, *size][rng.usize(..4)];
    }
}

/// The base-2 logarithm of a size's limit. Routines made of many steps are slow to plan when large.
fn doublings(kind: Kind, size: &str) -> f64 {
    match (kind, size) {
        (_, "batch") => 10.0,
        (_, "size") => 3.0,
        (_, "stride") => 1.0,
        (Kind::Conv | Kind::Patches, _) | (Kind::StructuredMv | Kind::TriangularMv, "k") => 9.0,
        (Kind::Symm | Kind::TriangularMm, "m") => 12.0,
        (Kind::Factor, "m") => 14.0,
        (Kind::Factor, _) | (Kind::Spectrum, "m") => 11.0,
        (Kind::Spectrum, _) => 9.0,
        (Kind::Map | Kind::Sum | Kind::Extreme, _) => 26.0,
        (Kind::Gemv | Kind::Ger, _) => 20.0,
        _ => 15.0,
    }
}

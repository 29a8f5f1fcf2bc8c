//! What a tunable routine should give when its operands hold small integers.

use num_complex::Complex64;

use super::arena::{integer, slot};
use super::trial::{ALPHA, Trial};
use crate::routine::call::Flag;

impl Trial {
    /// The products that make one element of the output.
    pub fn terms(&self) -> usize {
        match self.call.routine.name {
            "gemm" | "gemv" | "symv" | "trmv" => self.operands[0].extents[2],
            "gbmv" | "dot" => self.operands[0].extents[1],
            "conv" => self.operands[1].extents[2],
            _ => 1,
        }
    }

    /// The right value at a batch member, row and column of the output.
    pub fn element(&self, at @ [member, i, j]: [usize; 3]) -> Complex64 {
        let (call, old) = (&self.call, self.at(self.operands.len() - 1, at));
        let [n, k, ..] = call.sizes;
        let sum = |steps: std::ops::Range<usize>, a: &dyn Fn(usize) -> Complex64| -> Complex64 {
            (steps.map(|step| a(step) * self.at(1, [member, step, j]))).sum()
        };
        let turned = |col| match call.ops[0].transposes() {
            true => [col, i],
            false => [i, col],
        };
        let is_stored = |row: usize, col: usize| row == col || (row < col) == call.has(Flag::Upper);
        let square = |col| match turned(col) {
            [row, col] if row == col && call.has(Flag::Unit) => Complex64::ONE,
            [row, col] if is_stored(row, col) => self.at(0, [member, row, col]),
            [row, col] if call.routine.name == "symv" => self.at(0, [member, col, row]),
            _ => Complex64::ZERO,
        };
        let outer = |y| ALPHA * self.at(0, [member, i, 0]) * self.at(y, [member, j, 0]);
        let product = match call.routine.name {
            "gemm" | "gemv" => sum(0..self.terms(), &|step| self.at(0, [member, i, step])),
            "gbmv" => sum(i.saturating_sub(k)..n.min(i + k + 1), &|col| {
                let [row, col] = turned(col);
                self.at(0, [member, k + row - col, col])
            }),
            "symv" => sum(0..n, &square),
            "trmv" => return sum(0..n, &square),
            "dot" => return sum(0..n, &|step| self.at(0, [0, step, 0])),
            "conv" => return self.convolved(at),
            "ger" => return old + outer(1),
            "syr" if is_stored(i, j) => return old + outer(0),
            "axpy" => return old + ALPHA * self.at(0, at),
            "omatcopy" => return ALPHA * self.at(0, at),
            // The other triangle of `syr`, and `trsv`, which undoes a product.
            _ => return old,
        };
        let mut value = ALPHA * product + self.beta * old;
        if call.has(Flag::Bias) {
            value += self.at(2, [0, i, 0]);
        }
        if call.has(Flag::Relu) {
            value.re = value.re.max(0.0);
        }
        value
    }

    /// An element of an operand before the call.
    fn at(&self, place: usize, [member, i, j]: [usize; 3]) -> Complex64 {
        let operand = &self.operands[place];
        let [between, down, across] = operand.strides.map(|stride| stride as usize);
        let index = operand.offset + member * between + i * down + j * across;
        integer(operand.dtype, slot(place, self.operands.len()), index)
    }

    fn convolved(&self, [member, filter, pixel]: [usize; 3]) -> Complex64 {
        let [_, height, width, _, size, stride, ..] = self.call.sizes;
        let across = self.call.output_sides()[1];
        let within = |place: usize, tap: usize, side: usize| {
            (place * stride + tap)
                .checked_sub(size / 2)
                .filter(|&at| at < side)
        };
        let terms = (0..self.terms()).filter_map(|tap| {
            let y = within(pixel / across, tap / size % size, height)?;
            let x = within(pixel % across, tap % size, width)?;
            let image = self.at(0, [member, tap / (size * size), y * width + x]);
            Some(image * self.at(1, [0, filter, tap]))
        });
        terms.sum()
    }
}

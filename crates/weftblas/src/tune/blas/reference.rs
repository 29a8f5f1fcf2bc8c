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
            "conv" => self.call.sizes[0] / self.call.groups() * self.call.sizes[4].pow(2),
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
            "gemm" if call.shares_columns() => {
                let group = self.group_ends.partition_point(|&end| end <= j);
                sum(0..self.terms(), &|step| self.at(0, [group, i, step]))
            }
            "gemm" | "gemv" => sum(0..self.terms(), &|step| self.at(0, [member, i, step])),
            "gbmv" => sum(i.saturating_sub(k)..n.min(i + k + 1), &|col| {
                let [row, col] = turned(col);
                self.at(0, [member, k + row - col, col])
            }),
            "symv" => sum(0..n, &square),
            "trmv" => return sum(0..n, &square),
            "dot" => return sum(0..n, &|step| self.at(0, [0, step, 0])),
            "conv" => return self.with_extras(self.convolved(at), i),
            "ger" => return old + outer(1),
            "syr" if is_stored(i, j) => return old + outer(0),
            "axpy" => return old + ALPHA * self.at(0, at),
            "omatcopy" => return ALPHA * self.at(0, at),
            // The other triangle of `syr`, and `trsv`, which undoes a product.
            _ => return old,
        };
        self.with_extras(ALPHA * product + self.beta * old, i)
    }

    fn with_extras(&self, mut value: Complex64, row: usize) -> Complex64 {
        if self.call.has(Flag::Bias) {
            value += self.at(2, [0, row, 0]);
        }
        if self.call.has(Flag::Relu) {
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
        let [channels, height, width, filters, size, stride, _, groups] = self.call.sizes;
        let (across, padding, taps) = (
            self.call.output_sides()[1],
            self.call.paddings()[0],
            size * size,
        );
        let (is_transposed, filters) = (self.call.has(Flag::Transposed), filters / groups);
        let within = |place: usize, tap: usize, side: usize| {
            let tap = tap * self.call.dilation();
            let at = match is_transposed {
                true => {
                    (place + padding)
                        .checked_sub(tap)
                        .filter(|at| at % stride == 0)?
                        / stride
                }
                false => (place * stride + tap).checked_sub(padding)?,
            };
            (at < side).then_some(at)
        };
        let terms = (0..self.terms()).filter_map(|step| {
            let y = within(pixel / across, step / size % size, height)?;
            let x = within(pixel % across, step % size, width)?;
            let channel = filter / filters * (channels / groups) + step / taps;
            let weight = match is_transposed {
                true => [0, channel, filter % filters * taps + step % taps],
                false => [0, filter, step],
            };
            Some(self.at(0, [member, channel, y * width + x]) * self.at(1, weight))
        });
        terms.sum()
    }
}

//! symm, hemm, the rank-k updates, trmm and trsm. Whatever they must not read is NaN.

use fastrand::Rng;
use weftblas::{Complex64, DType, Stream, Triangle};

use super::{SPACINGS, Subject, Trial, factor, inputs_for, shapes_around};
use crate::Action::{Multiply, MultiplyInPlace, RankOne, RankTwo, Solve};
use crate::case::remarked;
use crate::cases::POISON;
use crate::cases::product::Form;
use crate::{
    Action, Failure, Index, Inputs, Layout, Level3, Op, Operand, Scope, Spacing, Storage,
    Structure, Structured, random_value,
};

pub(super) const SUBJECT: Subject = Subject {
    name: "level3",
    family: "gemm",
    ops: &[[Op::N, Op::T], [Op::T, Op::N]],
    around_tile,
    assorted,
};

#[derive(Clone, Copy)]
struct Call {
    call: Level3,
    dtype: DType,
    batch: usize,
    /// How the operands other than the square one are stored: two inputs, and an output.
    ops: [Op; 3],
    /// Of the first input, the second, and the output.
    spacings: [Spacing; 3],
    inputs: Inputs,
    /// A solve's row whose pivot is zero.
    singular: Option<usize>,
    seed: u64,
}

/// A call on a square matrix of this order, with everything else drawn from `rng`.
fn draw(dtype: DType, action: Action, [order, columns, batch]: [usize; 3], rng: &mut Rng) -> Call {
    let updates = action.updates();
    let structure = match action {
        MultiplyInPlace | Solve => [Structure::Triangular, Structure::Unit][rng.usize(..3) / 2],
        _ if dtype.is_complex() && rng.u8(..3) > 0 => Structure::Hermitian,
        _ => Structure::Symmetric,
    };
    let op = |is_input: bool, rng: &mut Rng| {
        Op::ALL[rng.usize(..if is_input && dtype.is_complex() { 4 } else { 2 })]
    };
    let matrix = Structured {
        structure,
        storage: Storage::Dense,
        triangle: [Triangle::Upper, Triangle::Lower][rng.usize(..2)],
        size: [order; 2],
        op: op(!updates, rng),
    };
    let inputs = match action {
        Solve => Inputs::Any,
        _ => inputs_for(if updates { columns } else { order }),
    };
    let [alpha, beta] = [(); 2].map(|()| factor(dtype, inputs, rng));
    let beta = [beta, beta, Complex64::ZERO, Complex64::ONE][rng.usize(..4)];
    let spacing = SPACINGS[rng.usize(..5)];
    Call {
        call: Level3 {
            action,
            matrix,
            columns,
            alpha,
            beta,
        },
        dtype,
        batch,
        ops: [true, true, false].map(|is_input| op(is_input, rng)),
        spacings: [(); 3].map(|()| {
            if rng.u8(..4) > 0 {
                spacing
            } else {
                SPACINGS[rng.usize(..5)]
            }
        }),
        inputs,
        singular: None,
        seed: rng.u64(..),
    }
}

fn around_tile(scope: &Scope, form: Form, tile: [usize; 3], rng: &mut Rng) -> Vec<Trial> {
    let side = tile[0].max(tile[1]);
    let square = [side, side, tile[2]];
    let mut shapes = shapes_around(scope, square, rng);
    shapes
        .iter_mut()
        .for_each(|[m, n, _]| *m = (*m * *n).isqrt());
    if side <= 256 {
        // Split tiles beside the diagonal and over the edge.
        shapes.push([side + 1, 0, 1000]);
        if !scope.quick {
            // More tiles than the device holds at once.
            let lines = 2 + 2 * (scope.device.info().compute_units as usize).isqrt();
            shapes.push([side * lines.min(3000 / side) + 5, 0, 3]);
        }
    }
    // These decide the program, and so are the same throughout.
    let first = draw(form.dtype, RankOne, [0; 3], rng).call.matrix;
    let trial = |(index, [order, _, depth]): (usize, [usize; 3])| {
        let [order, _, depth] = form.fit([order, order, depth], square);
        let (action, batch) = if index == 1 {
            (RankTwo, 2)
        } else {
            (RankOne, 1)
        };
        let mut drawn = draw(form.dtype, action, [order, depth, batch], rng);
        (drawn.call.matrix.structure, drawn.call.matrix.op) = (first.structure, first.op);
        Call {
            ops: [form.ops[0]; 3],
            spacings: form.spacings,
            ..drawn
        }
        .trial()
    };
    shapes.into_iter().enumerate().map(trial).collect()
}

fn assorted(scope: &Scope, dtype: DType, rng: &mut Rng) -> Vec<Trial> {
    let mut calls = Vec::new();
    // Solves have leaves of 16 to 64 rows, or on a CPU of 384. Products have diagonal blocks of 96 or
    // 256 rows, and four times that for symmetric matrices; past two blocks, pairs of them are batched.
    let edges: [(Action, &[usize]); 5] = [
        (Solve, &[8, 16, 32, 64, 128, 192, 384, 768]),
        (MultiplyInPlace, &[8, 32, 64, 96, 192, 256, 480, 512, 1280]),
        (Multiply, &[8, 384, 768, 1024, 2048]),
        (RankOne, &[16, 128]),
        (RankTwo, &[16, 128]),
    ];
    for (action, edges) in edges {
        for &edge in edges.iter().filter(|&&edge| edge < 1200 || !scope.quick) {
            let mut orders = [edge - 1, edge, edge + 1, edge + rng.usize(2..50)];
            rng.shuffle(&mut orders);
            let count = if scope.quick || edge > 1200 { 1 } else { 4 };
            for order in orders.into_iter().take(count) {
                let batch = if order < 300 { rng.usize(1..4) } else { 1 };
                let most = (3_000_000 / (order * order * batch)).clamp(3, 70);
                calls.push(draw(
                    dtype,
                    action,
                    [order, rng.usize(2..=most), batch],
                    rng,
                ));
            }
        }
        for beta in [0.0, 1.0, -1.5].map(Complex64::from) {
            let [mut unread, mut no_columns] =
                [7, 0].map(|columns| draw(dtype, action, [37, columns, 2], rng));
            (unread.call.alpha, unread.call.beta, no_columns.call.beta) =
                (Complex64::ZERO, beta, beta);
            calls.extend([unread, no_columns]);
        }
        let degenerate = [[0, 5, 1], [5, 5, 0], [1, 1, 3], [1, 40, 1], [100, 1, 2]];
        calls.extend(degenerate.map(|sizes| draw(dtype, action, sizes, rng)));
    }
    calls.push(draw(
        dtype,
        Solve,
        [5, 3, if scope.quick { 300 } else { 70_000 }],
        rng,
    ));
    // A CPU solves for panels of up to 64 columns, then for single vectors of them. Its cores' shares
    // begin anywhere in a batch's members.
    for _ in 0..if scope.quick { 2 } else { 8 } {
        let wide = [
            [rng.usize(1..36), rng.usize(64..150), 1],
            [rng.usize(36..100), rng.usize(65..150), 3],
        ];
        calls.extend(wide.map(|sizes| draw(dtype, Solve, sizes, rng)));
    }
    for order in [6, 150] {
        let mut singular = draw(dtype, Solve, [order, 5, 1], rng);
        (singular.call.matrix.structure, singular.singular) =
            (Structure::Triangular, Some(rng.usize(..order)));
        calls.push(singular);
    }
    calls.into_iter().map(Call::trial).collect()
}

/// Calls whose intermediate results do not fit in 128 KiB.
pub(super) fn in_several_passes(dtype: DType, rng: &mut Rng) -> Vec<Trial> {
    let shapes = [
        (MultiplyInPlace, [150, 250, 1]),
        (Multiply, [131, 270, 1]),
        (Solve, [90, 400, 1]),
        (Solve, [41, 30, 50]),
        (RankTwo, [400, 9, 1]),
        (RankTwo, [70, 9, 12]),
    ];
    // Only halves need workspace for the last three, and wider types would not fit the device.
    let count = if dtype.is_half() { shapes.len() } else { 3 };
    shapes[..count]
        .iter()
        .map(|&(action, sizes)| draw(dtype, action, sizes, rng).trial())
        .collect()
}

impl Call {
    fn trial(mut self) -> Trial {
        let call = &mut self.call;
        if call.action.updates() && call.is_hermitian() {
            call.beta.im = 0.0;
            call.alpha.im *= f64::from(call.action == RankTwo);
        }
        let Self {
            call,
            batch,
            spacings: [a, b, c],
            ops,
            ..
        } = self;
        let Structured {
            structure,
            triangle,
            op,
            size: [order, _],
            ..
        } = call.matrix;
        let details = format!(
            "{} {triangle:?} {op:?} {ops:?} {a}/{b}/{c} {order}x{}",
            call.name(),
            call.columns
        );
        let remarks = [
            (structure == Structure::Unit, "unit".into()),
            (batch != 1, format!("batch={batch}")),
            (call.alpha == Complex64::ZERO, "alpha=0".into()),
            (
                call.beta == Complex64::ZERO && !self.is_in_place(),
                "beta=0".into(),
            ),
            (self.singular.is_some(), "singular".into()),
            (
                call.action == Solve && call.matrix.is_wild(self.dtype),
                "ill-conditioned".into(),
            ),
        ];
        let details = remarked(details, remarks);
        Trial {
            work: batch * order * order * call.columns.max(1),
            details,
            body: Box::new(move |stream| self.run(stream)),
        }
    }

    fn is_in_place(&self) -> bool {
        matches!(self.call.action, MultiplyInPlace | Solve)
    }

    /// What the square operand's array holds at `index`.
    fn square_value(&self, [_, row, col]: Index, rng: &mut Rng) -> Complex64 {
        let (call, value) = (&self.call, random_value(self.inputs, rng));
        match call.matrix.element_at([row, col]) {
            // Arithmetic on a NaN could give it back, and so hide a stray update.
            None if call.action.updates() => value,
            None => POISON,
            Some(_) if call.action.updates() && call.beta == Complex64::ZERO => POISON,
            Some(_) if call.action.updates() && call.does_nothing() => value,
            Some(_) if row == col && call.is_hermitian() => Complex64::new(value.re, f64::NAN),
            Some(_) if call.action != Solve => value,
            Some(_) if row == col && self.singular == Some(row) => Complex64::ZERO,
            Some(_) => call.matrix.solvable(self.dtype, value, row == col),
        }
    }

    fn operands(&self) -> Vec<Operand> {
        let (call, rng) = (&self.call, &mut Rng::with_seed(self.seed));
        let all = call.extents(self.batch);
        let mut operands: Vec<Operand> = Vec::new();
        for (place, mut extents) in all.iter().copied().enumerate() {
            let is_output = place == all.len() - 1;
            let is_square = if call.action.updates() {
                is_output
            } else {
                place == 0
            };
            // Now and then a whole batch shares an input.
            if !is_output && rng.u8(..3) == 0 {
                extents[0] = 1;
            }
            let role = if is_output { 2 } else { place };
            let op = if is_square { Op::N } else { self.ops[role] };
            let layout = Layout::new(extents, op, self.spacings[role], rng);
            let factor = if is_output && !self.is_in_place() {
                call.beta
            } else {
                call.alpha
            };
            // Where the solution is small although A's inverse is huge, only substitution is accurate.
            let has_small_solution = is_output && call.action == Solve && rng.bool();
            let value = |index @ [member, row, col]: Index| match factor {
                _ if is_square && is_output => self.square_value(index, rng),
                Complex64::ZERO => POISON,
                _ if is_square => self.square_value(index, rng),
                _ if has_small_solution => {
                    let unknown = |step: usize| ((step * 7 + col * 3) % 11) as f64 / 11.0 - 0.4;
                    call.matrix
                        .row(&operands[0], member, row)
                        .map(|(step, a)| a * unknown(step))
                        .sum()
                }
                _ => random_value(self.inputs, rng),
            };
            let operand = match is_output {
                true => Operand::output(self.dtype, layout, value),
                false => Operand::input(self.dtype, layout, value),
            };
            operands.push(operand);
        }
        operands
    }

    fn run(&self, stream: &mut Stream) -> Result<(), Failure> {
        let operands = self.operands();
        let (output, inputs) = operands.split_last().expect("a call has operands");
        let inputs = inputs
            .iter()
            .map(|input| input.upload(stream))
            .collect::<Result<Vec<_>, _>>()?;
        let call = |stream: &mut Stream, output: &_| self.call.call(stream, &inputs, output);
        let mut result = output.clone();
        if self.call.action == Solve {
            let solution = output.upload(stream)?;
            call(stream, &solution)?;
            result.array = solution.download(stream)?.into();
        }
        let expected = |index| self.call.expected(self.inputs, &operands, &result, index);
        let Some(pivot) = self.singular else {
            return output.check_call(stream, call, expected);
        };
        // The unknowns before the zero pivot are right, and its own are not finite.
        let matrix = &self.call.matrix;
        let is_forward = (matrix.triangle == Triangle::Lower) != matrix.op.transposes();
        let is_wrong = |&index: &Index| match index[1] == pivot {
            true => result.get(index).is_finite(),
            false => {
                (index[1] < pivot) == is_forward
                    && !expected(index).stored(self.dtype).admits(result.get(index))
            }
        };
        match output.layout.indices().find(is_wrong) {
            Some(index) => Err(Failure::Wrong(format!(
                "{index:?} is {}, with a zero pivot in row {pivot}",
                result.get(index)
            ))),
            None => Ok(()),
        }
    }
}

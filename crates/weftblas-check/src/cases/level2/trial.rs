//! One checked level-2 call. Whatever it must not read is NaN.

use fastrand::Rng;
use weftblas::internals::Force;
use weftblas::{Complex64, DType, Stream, Triangle};

use crate::case::remarked;
use crate::cases::POISON;
use crate::cases::level3::{factor, inputs_for};
use crate::{
    Action, Case, Failure, Index, Inputs, Layout, Level2, Op, Operand, Spacing, Storage, Structure,
    Structured, random_value,
};

/// What a level-2 program may depend on.
#[derive(Clone, Copy)]
pub struct Form {
    pub action: Action,
    pub structure: Structure,
    pub storage: Storage,
    pub spacing: Spacing,
    pub by_rows: bool,
    pub dtype: DType,
}

impl Form {
    /// A call of about these rows, columns, diagonals below and above, and batch.
    pub fn trial(self, [rows, cols, below, above, batch]: [usize; 5], rng: &mut Rng) -> Trial {
        let fit = |extent: usize| match self.spacing {
            Spacing::Aligned if self.storage == Storage::Dense => {
                extent.next_multiple_of(16 / self.dtype.size())
            }
            Spacing::Padded if extent > 0 => extent | 1,
            _ => extent,
        };
        let is_general = self.structure == Structure::General;
        let is_mirrored = matches!(self.structure, Structure::Symmetric | Structure::Hermitian);
        let updates = self.action.updates();
        let transposes = if is_mirrored && !updates {
            rng.bool()
        } else {
            self.by_rows
        };
        let op = Op::new(transposes, !updates && rng.bool());
        let matrix = Structured {
            structure: self.structure,
            storage: match self.storage {
                Storage::Banded(_) => Storage::Banded([below, above]),
                storage => storage,
            },
            triangle: [Triangle::Upper, Triangle::Lower][rng.usize(..2)],
            size: [rows, if is_general { cols } else { rows }].map(fit),
            op,
        };
        let inputs = match self.action {
            Action::Solve => Inputs::Any,
            _ => inputs_for(rows.max(cols)),
        };
        let [mut alpha, beta] = [(); 2].map(|()| factor(self.dtype, inputs, rng));
        if (self.action, self.structure) == (Action::RankOne, Structure::Hermitian) {
            alpha.im = 0.0;
        }
        let beta = if rng.bool() { beta } else { Complex64::ZERO };
        let call = Level2 {
            action: self.action,
            matrix,
            alpha,
            beta,
        };
        Trial {
            form: self,
            call,
            batch,
            inputs,
            seed: rng.u64(..),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Trial {
    form: Form,
    pub call: Level2,
    batch: usize,
    inputs: Inputs,
    seed: u64,
}

impl Trial {
    /// The elements of its matrices.
    pub fn work(&self) -> usize {
        self.call.matrix.array_extents(self.batch).iter().product()
    }

    pub fn case(self, family: &str, force: Option<Force>) -> Case {
        let Self {
            form, call, batch, ..
        } = self;
        let Structured {
            structure,
            triangle,
            op,
            size: [rows, cols],
            ..
        } = call.matrix;
        let details = format!("{} {op:?} {} {rows}x{cols}", call.name(), form.spacing);
        let remarks = [
            (structure != Structure::General, format!("{triangle:?}")),
            (structure == Structure::Unit, "unit".into()),
            (
                matches!(form.storage, Storage::Banded(_)),
                format!("band={:?}", call.matrix.band()),
            ),
            (batch != 1, format!("batch={batch}")),
            (call.alpha == Complex64::ZERO, "alpha=0".into()),
        ];
        let details = remarked(details, remarks);
        Case::new(family, force, form.dtype, details, move |stream| {
            self.run(stream)
        })
    }

    /// What the matrix's array holds at `index`.
    fn stored_value(&self, [_, row, col]: Index, rng: &mut Rng) -> Complex64 {
        let (matrix, value) = (&self.call.matrix, random_value(self.inputs, rng));
        match matrix.element_at([row, col]) {
            // Arithmetic on a NaN could give it back, and so hide a stray update.
            None if self.call.action.updates() => value,
            None => POISON,
            Some([i, j]) if self.call.action == Action::Solve => {
                matrix.solvable(self.form.dtype, value, i == j)
            }
            Some([i, j])
                if i == j
                    && matrix.structure == Structure::Hermitian
                    && self.call.alpha != Complex64::ZERO =>
            {
                Complex64::new(value.re, f64::NAN)
            }
            Some(_) => value,
        }
    }

    fn operands(&self) -> Vec<Operand> {
        let Self { form, call, .. } = self;
        let rng = &mut Rng::with_seed(self.seed);
        let all = call.extents(self.batch);
        let last = all.len() - 1;
        let operand = |(place, mut extents): (usize, Index)| {
            let is_matrix = place == if call.action.updates() { last } else { 0 };
            // Now and then a whole batch shares an input.
            if place != last && rng.u8(..3) == 0 {
                extents[0] = 1;
            }
            let spacing = if is_matrix || rng.u8(..4) > 0 {
                form.spacing
            } else {
                Spacing::Scattered
            };
            let op = Op::new(false, place != last && rng.bool());
            let layout = Layout::new(extents, op, spacing, rng);
            let is_unread = match place == last {
                true => call.action == Action::Multiply && call.beta == Complex64::ZERO,
                false => call.alpha == Complex64::ZERO,
            };
            let value = |index| match (is_unread, is_matrix) {
                (true, _) => POISON,
                (_, true) => self.stored_value(index, rng),
                _ => random_value(self.inputs, rng),
            };
            match place == last {
                true => Operand::output(form.dtype, layout, value),
                false => Operand::input(form.dtype, layout, value),
            }
        };
        all.into_iter().enumerate().map(operand).collect()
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
        if self.call.action == Action::Solve {
            let solution = output.upload(stream)?;
            call(stream, &solution)?;
            result.array = solution.download(stream)?.into();
        }
        output.check_call(stream, call, |index| {
            self.call.expected(self.inputs, &operands, &result, index)
        })
    }
}

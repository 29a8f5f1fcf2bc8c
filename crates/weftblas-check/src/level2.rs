//! Level 2: the call on the device, and what it should give.

use std::convert::identity;

use weftblas::{Complex64, Matrix, Result, Scalar, Stream};

use crate::{
    Arithmetic, Expected, Index, Inputs, Operand, Resident, Storage, Structure, Structured,
    with_scalar,
};

/// What a routine does with its matrix. Its operands are listed inputs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// y ← α·A·x + β·y, on A, x and y.
    Multiply,
    /// x ← A·x, on A and x.
    MultiplyInPlace,
    /// x ← A⁻¹·x, on A and x.
    Solve,
    /// A ← α·x·yᵀ + A on x, y and a general A; with x for y, on x and any other A.
    RankOne,
    /// A ← α·x·yᵀ + α·y·xᵀ + A, on x, y and A.
    RankTwo,
}

impl Action {
    /// Whether its output is the matrix.
    pub fn updates(self) -> bool {
        matches!(self, Self::RankOne | Self::RankTwo)
    }
}

/// A level-2 call, apart from its operands.
#[derive(Clone, Copy, Debug)]
pub struct Level2 {
    /// What it does.
    pub action: Action,
    /// A.
    pub matrix: Structured,
    /// α.
    pub alpha: Complex64,
    /// β.
    pub beta: Complex64,
}

impl Level2 {
    /// Its name in BLAS, such as `hpr2`.
    pub fn name(&self) -> String {
        let (kind, dense) = match self.matrix.structure {
            Structure::General => ('g', 'e'),
            Structure::Triangular | Structure::Unit => ('t', 'r'),
            Structure::Symmetric => ('s', 'y'),
            Structure::Hermitian => ('h', 'e'),
        };
        let storage = match self.matrix.storage {
            Storage::Dense => dense,
            Storage::Banded(_) => 'b',
            Storage::Packed => 'p',
        };
        let action = match self.action {
            Action::Multiply | Action::MultiplyInPlace => "mv",
            Action::Solve => "sv",
            Action::RankOne => "r",
            Action::RankTwo => "r2",
        };
        format!("{kind}{storage}{action}")
    }

    /// The extents of each operand's array.
    pub fn extents(&self, batch: usize) -> Vec<Index> {
        let a = self.matrix.array_extents(batch);
        let [down, across] = self.matrix.extents().map(|len| [batch, len, 1]);
        match self.action {
            Action::Multiply => vec![a, across, down],
            Action::MultiplyInPlace | Action::Solve => vec![a, down],
            Action::RankOne if self.matrix.structure != Structure::General => vec![down, a],
            Action::RankOne | Action::RankTwo => vec![down, across, a],
        }
    }

    /// Enqueues it.
    pub fn call(&self, stream: &mut Stream, inputs: &[Resident], output: &Resident) -> Result<()> {
        with_scalar!(output.dtype(), T => self.typed::<T>(stream, [&inputs[0], &inputs[inputs.len() - 1], output]))
    }

    fn typed<T: Scalar>(
        &self,
        stream: &mut Stream,
        [first, second, output]: [&Resident; 3],
    ) -> Result<()> {
        let [alpha, beta] = [self.alpha, self.beta].map(T::Acc::from_c64);
        let matrix = &self.matrix;
        if self.action.updates() {
            let (x, y, a) = (first.vector::<T>()?, second.vector()?, output.matrix_mut()?);
            if matrix.structure == Structure::General {
                return stream.ger(alpha, x, y, matrix.applied(a, Matrix::transpose, identity));
            }
            return match self.action {
                Action::RankOne => stream.syr(alpha, x, matrix.updated(a)?),
                _ => stream.syr2(alpha, x, y, matrix.updated(a)?),
            };
        }
        let (a, y) = (first.matrix::<T>()?, output.vector_mut()?);
        match (self.action, matrix.structure) {
            (Action::MultiplyInPlace, _) => stream.trmv(matrix.triangular(a)?, y),
            (Action::Solve, _) => stream.trsv(matrix.triangular(a)?, y),
            (_, Structure::General) if matrix.storage == Storage::Dense => {
                let a = matrix.applied(a, Matrix::transpose, Matrix::conjugate);
                stream.gemv(alpha, a, second.vector()?, beta, y)
            }
            (_, Structure::General) => {
                stream.gemv(alpha, matrix.banded(a)?, second.vector()?, beta, y)
            }
            (_, Structure::Triangular | Structure::Unit) => {
                stream.gemv(alpha, matrix.triangular(a)?, second.vector()?, beta, y)
            }
            _ => stream.gemv(
                alpha,
                matrix.mirrored(matrix.triangular(a)?),
                second.vector()?,
                beta,
                y,
            ),
        }
    }

    /// One element of the output, from the `operands` as they were.
    ///
    /// A solve is judged by its backward error, and so needs its own `result`: each entry must be
    /// what the other entries make it, to within the rounding of one row's sum.
    pub fn expected(
        &self,
        inputs: Inputs,
        operands: &[Operand],
        result: &Operand,
        index: Index,
    ) -> Expected {
        let ([member, row, _], old) = (index, &operands[operands.len() - 1]);
        let [sums, rounded] =
            [inputs, Inputs::Any].map(|inputs| Arithmetic::new(old.array.dtype(), inputs));
        let entry = |vector: &Operand, at| vector.broadcast([member, at, 0]);
        let elements = || self.matrix.row(&operands[0], member, row);
        let product = || sums.dot(elements().map(|(col, a)| (a, entry(&operands[1], col))));
        match self.action {
            Action::Multiply => rounded.update(self.alpha, product, self.beta, || old.get(index)),
            Action::MultiplyInPlace => product(),
            Action::Solve => {
                let terms = elements().map(|(col, a)| match col == row {
                    true => (Complex64::ONE, old.get(index)),
                    false => (-a, entry(result, col)),
                });
                let pivot = elements()
                    .find(|&(col, _)| col == row)
                    .map_or(Complex64::ZERO, |(_, a)| a);
                // A quotient may be two and a half units off, which is the rounding of two scalings.
                rounded.scale(Complex64::ONE, rounded.scale(pivot.inv(), sums.dot(terms)))
            }
            Action::RankOne | Action::RankTwo => self.updated(rounded, operands, index),
        }
    }

    fn updated(&self, arithmetic: Arithmetic, operands: &[Operand], index: Index) -> Expected {
        let [member, row, col] = index;
        let [x, y, a] = [0, operands.len() - 2, operands.len() - 1].map(|place| &operands[place]);
        let mut old = a.get(index);
        let Some([i, j]) =
            (self.matrix.element_at([row, col])).filter(|_| self.alpha != Complex64::ZERO)
        else {
            return Expected::exact(old);
        };
        let is_hermitian = self.matrix.structure == Structure::Hermitian;
        let across = |z: Complex64| if is_hermitian { z.conj() } else { z };
        let term = |factor, left: &Operand, right: &Operand| {
            let factors = (
                left.broadcast([member, i, 0]),
                across(right.broadcast([member, j, 0])),
            );
            arithmetic.scale(factor, arithmetic.dot([factors]))
        };
        if is_hermitian && i == j {
            old.im = 0.0;
        }
        let once = arithmetic.add(Expected::exact(old), term(self.alpha, x, y));
        match self.action {
            Action::RankTwo => arithmetic.add(once, term(across(self.alpha), y, x)),
            _ => once,
        }
    }
}

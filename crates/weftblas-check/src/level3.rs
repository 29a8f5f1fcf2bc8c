//! Level 3 on structured matrices: the call on the device, and what it should give.

use weftblas::{Complex64, Result, Scalar, Stream};

use crate::{
    Action, Arithmetic, Expected, Index, Inputs, Operand, Resident, Structure, Structured,
    with_scalar,
};

/// A level-3 call, apart from its operands: a level-2 action on many columns at once.
#[derive(Clone, Copy, Debug)]
pub struct Level3 {
    /// What it does.
    pub action: Action,
    /// The square operand, which a product or solve has on its left and an update writes.
    pub matrix: Structured,
    /// The columns of the other operands.
    pub columns: usize,
    /// α.
    pub alpha: Complex64,
    /// β, which trmm and trsm do not have.
    pub beta: Complex64,
}

impl Level3 {
    /// Its name in BLAS, such as `her2k`.
    pub fn name(&self) -> &'static str {
        let names = match self.action {
            Action::Multiply => ["symm", "hemm"],
            Action::MultiplyInPlace => ["trmm"; 2],
            Action::Solve => ["trsm"; 2],
            Action::RankOne => ["syrk", "herk"],
            Action::RankTwo => ["syr2k", "her2k"],
        };
        names[usize::from(self.is_hermitian())]
    }

    /// Whether the square operand is Hermitian.
    pub fn is_hermitian(&self) -> bool {
        self.matrix.structure == Structure::Hermitian
    }

    /// The extents of the inputs, then of the output.
    pub fn extents(&self, batch: usize) -> Vec<Index> {
        let square = self.matrix.array_extents(batch);
        let wide = [batch, square[1], self.columns];
        match self.action {
            Action::Multiply => vec![square, wide, wide],
            Action::MultiplyInPlace | Action::Solve => vec![square, wide],
            Action::RankOne => vec![wide, square],
            Action::RankTwo => vec![wide, wide, square],
        }
    }

    /// Enqueues it.
    pub fn call(&self, stream: &mut Stream, inputs: &[Resident], output: &Resident) -> Result<()> {
        with_scalar!(output.dtype(), T => self.typed::<T>(stream, inputs, output))
    }

    fn typed<T: Scalar>(
        &self,
        stream: &mut Stream,
        inputs: &[Resident],
        output: &Resident,
    ) -> Result<()> {
        let ([alpha, beta], matrix) = ([self.alpha, self.beta].map(T::Acc::from_c64), &self.matrix);
        let (a, b) = (inputs[0].matrix::<T>()?, inputs[inputs.len() - 1].matrix()?);
        let c = output.matrix_mut()?;
        match self.action {
            Action::Multiply => {
                stream.symm(alpha, matrix.mirrored(matrix.triangular(a)?), b, beta, c)
            }
            Action::MultiplyInPlace => stream.trmm(alpha, matrix.triangular(a)?, c),
            Action::Solve => stream.trsm(alpha, matrix.triangular(a)?, c),
            Action::RankOne => stream.syrk(alpha, a, beta, matrix.updated(c)?),
            Action::RankTwo => stream.syr2k(alpha, a, b, beta, matrix.updated(c)?),
        }
    }

    /// One element of the output, from the `operands` as they were. A solve is judged by its
    /// backward error, and so needs its own `result`.
    pub fn expected(
        &self,
        inputs: Inputs,
        operands: &[Operand],
        result: &Operand,
        index: Index,
    ) -> Expected {
        let ([member, row, col], old) = (index, &operands[operands.len() - 1]);
        let [sums, rounded] =
            [inputs, Inputs::Any].map(|inputs| Arithmetic::new(old.array.dtype(), inputs));
        let product = || {
            let elements = self.matrix.row(&operands[0], member, row);
            sums.dot(elements.map(|(step, a)| (a, operands[1].broadcast([member, step, col]))))
        };
        match self.action {
            Action::Multiply => rounded.update(self.alpha, product, self.beta, || old.get(index)),
            Action::Solve if self.alpha != Complex64::ZERO => {
                self.substituted([sums, rounded], operands, result, index)
            }
            Action::MultiplyInPlace | Action::Solve => {
                rounded.update(self.alpha, product, Complex64::ZERO, || old.get(index))
            }
            Action::RankOne | Action::RankTwo => self.updated([sums, rounded], operands, index),
        }
    }

    /// What the other unknowns of `x` make this one, to within the rounding of one row's sum.
    fn substituted(
        &self,
        [sums, rounded]: [Arithmetic; 2],
        operands: &[Operand],
        x: &Operand,
        index: Index,
    ) -> Expected {
        let [member, row, col] = index;
        let (mut pivot, mut storing) = (Complex64::ZERO, 0.0);
        let terms = self.matrix.row(&operands[0], member, row).map(|(step, a)| {
            if step == row {
                pivot = a;
                return (self.alpha, operands[1].get(index));
            }
            // An unknown may be used before it is rounded to a half.
            let known = x.get([member, step, col]);
            storing += a.l1_norm() * Expected::exact(known).stored(x.array.dtype()).error;
            (-a, known)
        });
        let mut rest = sums.dot(terms);
        rest.error += storing;
        // A quotient may be two and a half units off, which is the rounding of two scalings.
        rounded.scale(Complex64::ONE, rounded.scale(pivot.inv(), rest))
    }

    fn updated(
        &self,
        [sums, rounded]: [Arithmetic; 2],
        operands: &[Operand],
        index: Index,
    ) -> Expected {
        let [member, row, col] = index;
        let [a, b, c] = [0, operands.len() - 2, operands.len() - 1].map(|place| &operands[place]);
        let old = c.get(index);
        let Some([i, j]) = self
            .matrix
            .element_at([row, col])
            .filter(|_| !self.does_nothing())
        else {
            return Expected::exact(old);
        };
        let across = |z: Complex64| if self.is_hermitian() { z.conj() } else { z };
        let half = |alpha, left: &Operand, right: &Operand, beta| {
            let factors = |step| {
                (
                    left.broadcast([member, i, step]),
                    across(right.broadcast([member, j, step])),
                )
            };
            let old = || {
                if self.is_hermitian() && i == j {
                    old.re.into()
                } else {
                    old
                }
            };
            rounded.update(
                alpha,
                || sums.dot((0..self.columns).map(factors)),
                beta,
                old,
            )
        };
        let once = half(self.alpha, a, b, self.beta);
        match self.action {
            Action::RankTwo => rounded.add(once, half(across(self.alpha), b, a, Complex64::ZERO)),
            _ => once,
        }
    }

    /// Whether it is an update at which BLAS returns early, leaving even a Hermitian diagonal alone.
    pub fn does_nothing(&self) -> bool {
        (self.alpha == Complex64::ZERO || self.columns == 0) && self.beta == Complex64::ONE
    }
}

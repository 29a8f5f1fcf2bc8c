//! The routines on checked operands, with Netlib's early returns.

pub mod lapack;
pub mod level1;
pub mod level2;
pub mod level3;

use crate::argument::{Element, Op};
use crate::failure::{Failure, Outcome};

/// Whether the transposes in a routine's formula are also conjugated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symmetry {
    Symmetric,
    Hermitian,
}

impl Symmetry {
    /// A complex rank-k update takes only its own kind of transpose.
    pub fn check_op<T: Element>(self, trans: Op) -> Outcome {
        match (self, trans) {
            (Self::Symmetric, Op::Adjoint) | (Self::Hermitian, Op::Transpose)
                if T::DTYPE.is_complex() =>
            {
                Err(Failure::Argument("trans"))
            }
            _ => Ok(()),
        }
    }

    fn of<T: Element>(self, x: weftblas::VecRef<'_, T>) -> weftblas::VecRef<'_, T> {
        if self == Self::Hermitian {
            x.conjugate()
        } else {
            x
        }
    }
}

/// What is done with a triangular matrix.
#[derive(Clone, Copy)]
pub enum Use {
    Multiply,
    Solve,
}

/// Whether α·(a product) + β·C is C.
fn changes_nothing<T: Element>(alpha: T, terms: usize, beta: T) -> bool {
    (alpha.is(0.0) || terms == 0) && beta.is(1.0)
}

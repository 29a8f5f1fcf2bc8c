//! Which elements of a structured matrix are stored, and what the others are: plain data.

/// More diagonals than any matrix has, yet safe to add to an index.
const ALL_DIAGONALS: usize = usize::MAX >> 2;

/// The half of a square matrix that is stored, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// The elements (i, j) with i ≤ j.
    Upper,
    /// The elements (i, j) with i ≥ j.
    Lower,
}

impl Triangle {
    /// The other one, which is what transposing makes of it.
    pub fn opposite(self) -> Self {
        match self {
            Self::Upper => Self::Lower,
            Self::Lower => Self::Upper,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Dense,
    Banded,
    Packed,
}

/// What the diagonal and the elements that are not stored stand for. The values are the kernels'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Structure {
    /// What is not stored is zero.
    Plain = 0,
    /// The same, but the diagonal is ones, and is not read.
    UnitDiagonal = 1,
    Symmetric = 2,
    /// Only for complex types. The diagonal's imaginary parts are taken as zero.
    Hermitian = 3,
}

/// Element (i, j) is stored if `-below ≤ j - i ≤ above`. It lies where the matrix's [`Layout`](super::Layout) puts
/// it, plus `curves[0]·i(i-1)/2 + curves[1]·j(j-1)/2`.
///
/// So band storage is a dense layout with a shorter column stride, and packed storage one whose
/// column stride grows or shrinks by an element with each column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub storage: Storage,
    pub structure: Structure,
    pub below: usize,
    pub above: usize,
    pub curves: [isize; 2],
}

impl Pattern {
    pub const FULL: Self = Self {
        storage: Storage::Dense,
        structure: Structure::Plain,
        below: ALL_DIAGONALS,
        above: ALL_DIAGONALS,
        curves: [0; 2],
    };

    pub fn of_triangle(triangle: Triangle) -> Self {
        let lower = Self {
            above: 0,
            ..Self::FULL
        };
        match triangle {
            Triangle::Lower => lower,
            Triangle::Upper => lower.transpose(),
        }
    }

    /// The stored half of a triangular, symmetric or Hermitian matrix.
    pub fn triangle(&self) -> Triangle {
        if self.above == 0 {
            Triangle::Lower
        } else {
            Triangle::Upper
        }
    }

    pub fn is_mirrored(&self) -> bool {
        matches!(self.structure, Structure::Symmetric | Structure::Hermitian)
    }

    pub fn transpose(self) -> Self {
        Self {
            below: self.above,
            above: self.below,
            curves: [self.curves[1], self.curves[0]],
            ..self
        }
    }
}

//! A matrix-vector product in the one form that the kernels take.

use std::sync::LazyLock;

use num_complex::Complex64;

use super::GEMV;
use super::operand::Operand;
use crate::family::Key;
use crate::types::{Layout, Storage, Structure};

/// y = α·A·x + β·y. The buffers are, in order, A, x and y.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    pub(super) a: Operand,
    /// Conjugated once more if A is, whose elements the kernels take as they are stored.
    pub(super) x: Layout,
    pub(super) y: Layout,
    pub(super) alpha: Complex64,
    pub(super) beta: Complex64,
    /// x and y are the same elements, and A is triangular.
    pub(super) in_place: bool,
}

impl Problem {
    pub fn new(alpha: Complex64, a: Operand, x: Layout, beta: Complex64, mut y: Layout) -> Self {
        let mut a = a.broadcast(y.batch);
        let mut x = x.broadcast(y.batch);
        if a.pattern.is_mirrored() && a.lies_by_rows() {
            a = a.transpose();
            a.layout.conjugate ^= a.pattern.structure == Structure::Hermitian;
        }
        if a.is_full() && a.layout.row_stride < 0 {
            (a.layout, y) = (a.layout.reverse_rows(), y.reverse_rows());
        }
        if a.is_full() && a.layout.col_stride < 0 {
            (a.layout, x) = (a.layout.reverse_cols(), x.reverse_rows());
        }
        x.conjugate ^= a.layout.conjugate;
        Self {
            a,
            x,
            y,
            alpha,
            beta,
            in_place: false,
        }
    }

    /// x = A·x.
    pub fn in_place(a: Operand, x: Layout) -> Self {
        Self {
            in_place: true,
            ..Self::new(Complex64::ONE, a, x, Complex64::ZERO, x)
        }
    }

    pub fn key(&self) -> Key {
        let a = &self.a;
        let shape = match a.pattern.storage {
            Storage::Banded if a.pattern.is_mirrored() => Shape::SymmetricBand,
            Storage::Banded => Shape::Band,
            _ if a.is_full() => Shape::Full,
            _ if a.pattern.is_mirrored() => Shape::Symmetric,
            _ => Shape::Triangle,
        };
        let kind = Kind {
            by_rows: a.lies_by_rows(),
            odd: a.is_odd() || shape.is_band(),
            shape,
        };
        Key::new(
            &GEMV,
            a.dtype,
            kind.class(),
            &[a.layout.rows, a.width(1), self.y.batch],
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Full,
    Triangle,
    Band,
    /// Or Hermitian, and not banded.
    Symmetric,
    SymmetricBand,
}

impl Shape {
    pub fn is_band(self) -> bool {
        matches!(self, Self::Band | Self::SymmetricBand)
    }

    pub fn is_mirrored(self) -> bool {
        matches!(self, Self::Symmetric | Self::SymmetricBand)
    }
}

/// What a key says of a product, apart from its type and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub by_rows: bool,
    pub odd: bool,
    pub shape: Shape,
}

/// Column-major BLAS's transposes; "odd" where A cannot be read in 16-byte vectors.
const KINDS: [(&str, Kind); 13] = [
    ("N", Kind::new(Shape::Full, false, false)),
    ("T", Kind::new(Shape::Full, true, false)),
    ("N-odd", Kind::new(Shape::Full, false, true)),
    ("T-odd", Kind::new(Shape::Full, true, true)),
    ("triangle-N", Kind::new(Shape::Triangle, false, false)),
    ("triangle-T", Kind::new(Shape::Triangle, true, false)),
    ("triangle-N-odd", Kind::new(Shape::Triangle, false, true)),
    ("triangle-T-odd", Kind::new(Shape::Triangle, true, true)),
    ("band-N", Kind::new(Shape::Band, false, true)),
    ("band-T", Kind::new(Shape::Band, true, true)),
    ("symmetric", Kind::new(Shape::Symmetric, false, false)),
    ("symmetric-odd", Kind::new(Shape::Symmetric, false, true)),
    (
        "symmetric-band",
        Kind::new(Shape::SymmetricBand, false, true),
    ),
];

pub(super) static CLASSES: LazyLock<[&str; 13]> = LazyLock::new(|| KINDS.map(|(name, _)| name));

impl Kind {
    const fn new(shape: Shape, by_rows: bool, odd: bool) -> Self {
        Self {
            by_rows,
            odd,
            shape,
        }
    }

    pub fn of(key: &Key) -> Self {
        KINDS.get(usize::from(key.class)).unwrap_or(&KINDS[0]).1
    }

    fn class(self) -> u8 {
        KINDS
            .iter()
            .position(|(_, kind)| *kind == self)
            .unwrap_or(0) as u8
    }
}

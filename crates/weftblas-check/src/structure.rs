//! Where BLAS keeps a structured matrix's elements, and what the others stand for.

use std::convert::identity;

use weftblas::{
    Banded, Complex64, DType, MatRef, Matrix, Result, Scalar, Symmetric, Triangle, Triangular,
    Write,
};

use crate::array::conjugate_if;
use crate::{Index, Op, Operand};

/// What is known of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    /// Nothing, apart from any band.
    General,
    /// One triangle is zero.
    Triangular,
    /// The same, and the diagonal is ones.
    Unit,
    /// A = Aᵀ.
    Symmetric,
    /// A = Aᴴ.
    Hermitian,
}

/// How a matrix's elements are arranged in its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Each in its place.
    Dense,
    /// A row for each diagonal: so many below the main one, and so many above.
    Banded([usize; 2]),
    /// One column, holding the triangle's columns one after another.
    Packed,
}

/// A matrix as it is stored, and the operation that a routine applies to it.
#[derive(Clone, Copy, Debug)]
pub struct Structured {
    /// What is known of it.
    pub structure: Structure,
    /// Its arrangement.
    pub storage: Storage,
    /// The stored half, unless it is general. A band's other half is left out.
    pub triangle: Triangle,
    /// Its rows and columns, before the operation.
    pub size: [usize; 2],
    /// The operation.
    pub op: Op,
}

impl Structured {
    /// The stored diagonals below and above the main one.
    pub fn band(&self) -> [usize; 2] {
        let [below, above] = match self.storage {
            Storage::Banded(band) => band,
            _ => self.size,
        };
        match (self.structure, self.triangle) {
            (Structure::General, _) => [below, above],
            (_, Triangle::Lower) => [below, 0],
            (_, Triangle::Upper) => [0, above],
        }
    }

    /// The rows and columns after the operation.
    pub fn extents(&self) -> [usize; 2] {
        self.turned(self.size)
    }

    fn turned(&self, [i, j]: [usize; 2]) -> [usize; 2] {
        if self.op.transposes() { [j, i] } else { [i, j] }
    }

    /// The extents of the array that holds a batch of them.
    pub fn array_extents(&self, batch: usize) -> Index {
        let ([rows, cols], [below, above]) = (self.size, self.band());
        match self.storage {
            Storage::Dense => [batch, rows, cols],
            Storage::Banded(_) => [batch, below + above + 1, cols],
            Storage::Packed => [batch, rows * (rows + 1) / 2, 1],
        }
    }

    /// The array's row and column for element (i, j) before the operation, if it is stored.
    fn place(&self, [i, j]: [usize; 2]) -> Option<[usize; 2]> {
        let ([rows, _], [below, above]) = (self.size, self.band());
        let is_implied = self.structure == Structure::Unit && i == j;
        (i < rows && i <= j + below && j <= i + above && !is_implied).then(|| {
            match (self.storage, self.triangle) {
                (Storage::Dense, _) => [i, j],
                (Storage::Banded(_), _) => [above + i - j, j],
                (Storage::Packed, Triangle::Upper) => [i + j * (j + 1) / 2, 0],
                (Storage::Packed, Triangle::Lower) => [i + j * (2 * rows - j - 1) / 2, 0],
            }
        })
    }

    /// The element, after the operation, that the array holds at a row and column, if any.
    pub fn element_at(&self, [row, col]: [usize; 2]) -> Option<[usize; 2]> {
        let upper = |place: usize| {
            let j = ((8 * place + 1).isqrt() - 1) / 2;
            [place - j * (j + 1) / 2, j]
        };
        let element = match (self.storage, self.triangle) {
            (Storage::Dense, _) => [row, col],
            (Storage::Banded(_), _) => [(row + col).checked_sub(self.band()[1])?, col],
            (Storage::Packed, Triangle::Upper) => upper(row),
            // Read backwards, it is an upper triangle.
            (Storage::Packed, Triangle::Lower) => {
                upper(self.array_extents(1)[1] - 1 - row).map(|index| self.size[0] - 1 - index)
            }
        };
        self.place(element).map(|_| self.turned(element))
    }

    /// The elements of one row after the operation, with their columns. Implied zeros are left out.
    pub fn row<'a>(
        &'a self,
        array: &'a Operand,
        member: usize,
        row: usize,
    ) -> impl Iterator<Item = (usize, Complex64)> + 'a {
        let reach = self.band().into_iter().sum::<usize>();
        let cols = row.saturating_sub(reach)..self.extents()[1].min(row + reach + 1);
        cols.filter_map(move |col| {
            let stored = |at| self.place(at).map(|[r, c]| array.broadcast([member, r, c]));
            let [i, j] = self.turned([row, col]);
            let value = match self.structure {
                Structure::Unit if i == j => Complex64::ONE,
                Structure::Hermitian if i == j => stored([i, j])?.re.into(),
                Structure::Hermitian => stored([i, j]).or_else(|| Some(stored([j, i])?.conj()))?,
                Structure::Symmetric => stored([i, j]).or_else(|| stored([j, i]))?,
                _ => stored([i, j])?,
            };
            Some((col, conjugate_if(self.op.conjugates(), value)))
        })
    }

    /// Whether a solve leaves its triangle as ill-conditioned as `dtype` can hold. A random one's
    /// condition number doubles with each row, so a longer one is tamed, or its solution would overflow.
    pub(crate) fn is_wild(&self, dtype: DType) -> bool {
        self.size[0] <= if dtype == DType::F16 { 8 } else { 72 }
    }

    /// A random `value`, made fit to be an element of a solve's triangle.
    pub(crate) fn solvable(&self, dtype: DType, value: Complex64, is_pivot: bool) -> Complex64 {
        let terms = self.band().into_iter().sum::<usize>().min(self.size[0]);
        match (is_pivot, self.is_wild(dtype)) {
            (true, true) => value + 0.2f64.copysign(value.re),
            (true, false) => value + 1f64.copysign(value.re),
            (false, true) => value,
            (false, false) => value / (2.0 * terms as f64).sqrt(),
        }
    }

    /// The view of a general band.
    pub(crate) fn banded<'a, T: Scalar>(&self, array: MatRef<'a, T>) -> Result<Banded<'a, T>> {
        let [below, above] = self.band();
        let a = Banded::new(array, self.size[0], below, above)?;
        Ok(self.applied(a, Banded::transpose, Banded::conjugate))
    }

    /// The view of an input's triangle.
    pub(crate) fn triangular<'a, T: Scalar>(
        &self,
        array: MatRef<'a, T>,
    ) -> Result<Triangular<'a, T>> {
        let a = match self.storage {
            Storage::Banded(_) => {
                Triangular::banded(array, self.triangle, self.band().into_iter().sum())?
            }
            _ => self.unbanded(array)?,
        };
        let a = if self.structure == Structure::Unit {
            a.unit_diagonal()
        } else {
            a
        };
        Ok(self.applied(a, Triangular::transpose, Triangular::conjugate))
    }

    /// The view of a dense or packed triangle, before the operation.
    fn unbanded<'a, T: Scalar, Access>(
        &self,
        array: Matrix<'a, T, Access>,
    ) -> Result<Triangular<'a, T, Access>> {
        match self.storage {
            Storage::Packed => Triangular::packed(array.col(0)?, self.triangle, self.size[0]),
            _ => array.triangular(self.triangle),
        }
    }

    /// The view of the half that an update writes.
    pub(crate) fn updated<'a, T: Scalar>(
        &self,
        array: Matrix<'a, T, Write>,
    ) -> Result<Symmetric<'a, T, Write>> {
        let half = self.unbanded(array)?;
        Ok(self.mirrored(self.applied(half, Triangular::transpose, identity)))
    }

    pub(crate) fn mirrored<'a, T: Scalar, Access>(
        &self,
        a: Triangular<'a, T, Access>,
    ) -> Symmetric<'a, T, Access> {
        if self.structure == Structure::Hermitian {
            a.hermitian()
        } else {
            a.symmetric()
        }
    }

    pub(crate) fn applied<A>(&self, a: A, transpose: fn(A) -> A, conjugate: fn(A) -> A) -> A {
        let a = if self.op.transposes() {
            transpose(a)
        } else {
            a
        };
        if self.op.conjugates() {
            conjugate(a)
        } else {
            a
        }
    }
}

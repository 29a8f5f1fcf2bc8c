//! Residuals of matrix equations, in the time that it takes to read the matrices.
//!
//! Both sides are multiplied from the left by a few random rows. That keeps each column's length
//! to within a small factor, so one wrong element shows as it would in the whole product.

use std::rc::Rc;

use fastrand::Rng;
use weftblas::{Complex64, Triangle};

use crate::{Op, Operand};

const ROWS: usize = 4;

/// A matrix whose elements are found when they are wanted.
#[derive(Clone)]
pub struct Elements<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    by_rows: bool,
    element: Rc<dyn Fn(usize, usize) -> Complex64 + 'a>,
}

impl<'a> Elements<'a> {
    /// With `element(row, column)`.
    pub fn new([rows, cols]: [usize; 2], element: impl Fn(usize, usize) -> Complex64 + 'a) -> Self {
        Self {
            rows,
            cols,
            by_rows: false,
            element: Rc::new(element),
        }
    }

    /// One member of a batch. A single matrix is every member.
    pub fn of(operand: &'a Operand, member: usize) -> Self {
        let ([batch, rows, cols], strides) = (operand.layout.extents, operand.layout.strides);
        let member = if batch == 1 { 0 } else { member };
        Self {
            by_rows: strides[2].abs() < strides[1].abs(),
            ..Self::new([rows, cols], move |i, j| operand.get([member, i, j]))
        }
    }

    /// One element.
    pub fn get(&self, row: usize, col: usize) -> Complex64 {
        (self.element)(row, col)
    }

    fn derived(
        &self,
        size: [usize; 2],
        element: impl Fn(&Self, usize, usize) -> Complex64 + 'a,
    ) -> Self {
        let own = self.clone();
        Self {
            by_rows: self.by_rows,
            ..Self::new(size, move |i, j| element(&own, i, j))
        }
    }

    fn mapped(&self, element: impl Fn(&Self, usize, usize) -> Complex64 + 'a) -> Self {
        self.derived([self.rows, self.cols], element)
    }

    /// Its first rows and columns.
    pub fn corner(&self, rows: usize, cols: usize) -> Self {
        Self {
            rows,
            cols,
            ..self.clone()
        }
    }

    /// At most `count` of its columns, evenly spread from the first to the last.
    pub(crate) fn some_cols(&self, count: usize) -> Self {
        let count = count.min(self.cols);
        self.derived([self.rows, count], move |a, i, j| {
            a.get(i, j * (a.cols - 1) / (count - 1).max(1))
        })
    }

    pub(crate) fn columns(&self) -> Vec<Vec<Complex64>> {
        let column = |j| (0..self.rows).map(|i| self.get(i, j)).collect();
        (0..self.cols).map(column).collect()
    }

    /// Aᵀ.
    pub fn transpose(&self) -> Self {
        Self {
            by_rows: !self.by_rows,
            ..self.derived([self.cols, self.rows], |a, i, j| a.get(j, i))
        }
    }

    /// The complex conjugate.
    pub fn conjugate(&self) -> Self {
        self.mapped(|a, i, j| a.get(i, j).conj())
    }

    /// Aᴴ.
    pub fn adjoint(&self) -> Self {
        self.transpose().conjugate()
    }

    /// op(A).
    pub fn with(&self, op: Op) -> Self {
        let a = if op.transposes() {
            self.transpose()
        } else {
            self.clone()
        };
        if op.conjugates() { a.conjugate() } else { a }
    }

    /// Times a number.
    pub fn scaled(&self, factor: f64) -> Self {
        self.mapped(move |a, i, j| a.get(i, j) * factor)
    }

    /// With zeros in the other triangle.
    pub fn triangle(&self, triangle: Triangle) -> Self {
        self.mapped(move |a, i, j| match is_in(triangle, i, j) {
            true => a.get(i, j),
            false => Complex64::ZERO,
        })
    }

    /// With ones on the diagonal and zeros above it.
    pub fn unit_lower(&self) -> Self {
        self.mapped(|a, i, j| match i > j {
            true => a.get(i, j),
            false => f64::from(i == j).into(),
        })
    }

    /// The Hermitian matrix of which it holds this triangle.
    pub fn hermitian(&self, triangle: Triangle) -> Self {
        self.mapped(move |a, i, j| match is_in(triangle, i, j) {
            true if i == j => a.get(i, j).re.into(),
            true => a.get(i, j),
            false => a.get(j, i).conj(),
        })
    }

    /// The length of each column.
    pub fn lengths(&self) -> Vec<f64> {
        let mut column = Vec::new();
        let of_column = |j| {
            column.clear();
            column.extend((0..self.rows).map(|i| self.get(i, j)));
            length(&column)
        };
        (0..self.cols).map(of_column).collect()
    }

    /// The length of its longest column.
    pub fn norm(&self) -> f64 {
        greatest(self.lengths())
    }
}

/// Whether the triangle, with its diagonal, has this row and column.
pub fn is_in(triangle: Triangle, row: usize, col: usize) -> bool {
    row == col || (row > col) == (triangle == Triangle::Lower)
}

/// NaN if there is one, which `f64::max` would drop.
pub fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    (values.into_iter()).fold(0.0, |most, x| if x > most || x.is_nan() { x } else { most })
}

/// The Euclidean norm, with no overflow or underflow on the way.
fn length(values: &[Complex64]) -> f64 {
    let scale = greatest(values.iter().map(Complex64::l1_norm)).max(f64::MIN_POSITIVE);
    let squares: f64 = values.iter().map(|x| (x / scale).norm_sqr()).sum();
    scale * squares.sqrt()
}

/// A few random rows, times the matrices so far.
#[derive(Clone)]
pub struct Sketch(pub Vec<[Complex64; ROWS]>);

impl Sketch {
    /// Of the identity. Sketches of one order have the same rows.
    pub fn new(order: usize) -> Self {
        let mut rng = Rng::with_seed(order as u64);
        // No value is small, so no row of a matrix is overlooked.
        let mut value = || (0.25 + 0.5 * rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
        Self(
            (0..order)
                .map(|_| [(); ROWS].map(|()| value().into()))
                .collect(),
        )
    }

    /// Of `matrix`.
    pub fn of(matrix: &Elements) -> Self {
        Self::new(matrix.rows).times(matrix)
    }

    /// Times `matrix` from the right. Columns past the matrix's rows are left out.
    pub fn times(&self, matrix: &Elements) -> Self {
        let (rows, cols) = (0..matrix.rows, 0..matrix.cols);
        let mut product = vec![[Complex64::ZERO; ROWS]; matrix.cols];
        let mut add =
            |i: usize, j: usize| add_multiple(&mut product[j], &self.0[i], matrix.get(i, j));
        if matrix.by_rows {
            rows.for_each(|i| cols.clone().for_each(|j| add(i, j)));
        } else {
            cols.for_each(|j| rows.clone().for_each(|i| add(i, j)));
        }
        Self(product)
    }

    /// Times I − τ·v·vᴴ, where v is column `j` of `vectors`, from its diagonal down.
    pub fn reflect(&mut self, vectors: &Elements, j: usize, tau: Complex64) {
        let v = Vec::from_iter((j..vectors.rows).map(|i| vectors.get(i, j)));
        let mut sum = [Complex64::ZERO; ROWS];
        for (column, &v) in self.0[j..].iter().zip(&v) {
            add_multiple(&mut sum, column, v);
        }
        for (column, &v) in self.0[j..].iter_mut().zip(&v) {
            add_multiple(column, &sum, -tau * v.conj());
        }
    }

    /// About how far each column of one matrix is from the other's.
    pub fn distances(&self, other: &Self) -> Vec<f64> {
        let distance = |(a, b): (&[Complex64; ROWS], &[Complex64; ROWS])| {
            length(&std::array::from_fn::<_, ROWS, _>(|row| a[row] - b[row]))
        };
        self.0.iter().zip(&other.0).map(distance).collect()
    }
}

fn add_multiple(sum: &mut [Complex64; ROWS], column: &[Complex64; ROWS], factor: Complex64) {
    for (sum, x) in sum.iter_mut().zip(column) {
        *sum += x * factor;
    }
}

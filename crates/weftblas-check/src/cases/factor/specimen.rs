//! Matrices of chosen condition, rank and scale, and ones that cannot be factored.

use std::f64::consts::TAU;
use std::fmt;

use fastrand::Rng;
use weftblas::{Complex64, DType};

/// The condition of a matrix that has no other.
const MILD: f64 = 10.0;

/// What is special about a matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Specimen {
    /// Its singular values fall geometrically from 1 to the inverse of this.
    Conditioned(f64),
    /// Scaled to within a factor of 1/ε of overflow.
    Huge,
    /// The same for underflow.
    Tiny,
    ZeroDiagonal,
    Rank(usize),
    /// With zeros in this column, and in a Hermitian matrix's row.
    ZeroColumn(usize),
    /// With this value in one row and column, and in a Hermitian matrix's mirror image of those.
    Holding(f64, [usize; 2]),
    /// Its singular values lie in three clusters, each this far from its neighbours in one.
    Clustered(f64),
    /// Its rows and columns shrink geometrically, or grow, until the last element has this factor.
    Graded(f64),
    /// Wilkinson's tridiagonal matrices of this order, whose eigenvalues come in close pairs, glued
    /// by elements of this size.
    Wilkinson(usize, f64),
    /// A constant, which has rank one exactly.
    Ones,
}

impl Specimen {
    pub const PLAIN: Self = Self::Conditioned(MILD);

    /// The ratio of its extreme singular values, if that is known.
    pub fn condition(self) -> Option<f64> {
        match self {
            Self::Conditioned(condition) => Some(condition),
            Self::Huge | Self::Tiny => Some(MILD),
            _ => None,
        }
    }

    pub fn is_finite(self) -> bool {
        !matches!(self, Self::Holding(value, _) if !value.is_finite())
    }

    /// Its largest singular value.
    pub fn scale(self, dtype: DType) -> f64 {
        let tiny = dtype.format().least_normal / dtype.format().roundoff();
        match self {
            Self::Huge => tiny.recip(),
            // Elements are smaller than singular values, and a device may flush their errors to zero.
            Self::Tiny => tiny * 64.0,
            _ => 1.0,
        }
    }

    /// One such matrix, column by column. A Hermitian one is positive definite but for what is special.
    pub fn draw(
        self,
        dtype: DType,
        [rows, cols]: [usize; 2],
        hermitian: bool,
        rng: &mut Rng,
    ) -> Vec<Complex64> {
        let steps = rows.min(cols);
        let rank = if let Self::Rank(rank) = self {
            rank
        } else {
            steps
        };
        let fall = self
            .condition()
            .unwrap_or(MILD)
            .powf(-1.0 / (steps.max(2) - 1) as f64);
        let mut turned = vec![Complex64::ZERO; rows * cols];
        for j in 0..rank {
            turned[j * cols + j] = match self {
                Self::Clustered(gap) => (1 + j % 3) as f64 / 3.0 - gap * (j / 3) as f64,
                _ => fall.powi(j as i32),
            }
            .into();
        }
        let mut left = rng.fork();
        let mut right = if hermitian { left.clone() } else { rng.fork() };
        mix_columns(&mut turned, [cols, rows], dtype, &mut left);
        let mut a =
            Vec::from_iter((0..rows * cols).map(|at| turned[at % rows * cols + at / rows].conj()));
        mix_columns(&mut a, [rows, cols], dtype, &mut right);
        let scale = self.scale(dtype);
        for (at, element) in a.iter_mut().enumerate() {
            let (i, j) = (at % rows, at / rows);
            *element = match self {
                Self::ZeroDiagonal if i == j => Complex64::ZERO,
                Self::ZeroColumn(zero) if j == zero || (hermitian && i == zero) => Complex64::ZERO,
                Self::Holding(value, at) if at == [i, j] || (hermitian && at == [j, i]) => {
                    value.into()
                }
                Self::Graded(last) => *element * last.powf((i + j) as f64 / (rows + cols) as f64),
                Self::Wilkinson(order, glue) => match i.abs_diff(j) {
                    0 => ((i % order) as f64 - (order - 1) as f64 / 2.0).abs().into(),
                    1 if i.max(j) % order == 0 => glue.into(),
                    distance => f64::from(distance == 1).into(),
                },
                Self::Ones => Complex64::ONE,
                _ => *element * scale,
            };
        }
        a
    }
}

/// Multiplies from the right by a random unitary matrix: so many rounds of rotations, of columns in
/// random pairs, that each column reaches the others.
fn mix_columns(a: &mut [Complex64], [rows, cols]: [usize; 2], dtype: DType, rng: &mut Rng) {
    let mut columns = Vec::from_iter(a.chunks_exact_mut(rows.max(1)));
    for _ in 0..cols.max(1).ilog2() + 4 {
        rng.shuffle(&mut columns);
        for pair in columns.chunks_exact_mut(2) {
            let [x, y] = pair else { continue };
            let (sine, cosine) = (TAU * rng.f64()).sin_cos();
            let sine = Complex64::from_polar(sine, TAU * rng.f64() * f64::from(dtype.is_complex()));
            for (x, y) in x.iter_mut().zip(y.iter_mut()) {
                (*x, *y) = (*x * cosine + *y * sine, *y * cosine - *x * sine.conj());
            }
        }
    }
}

impl fmt::Display for Specimen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conditioned(condition) => write!(f, "condition={condition:.0e}"),
            Self::Huge => f.write_str("near-overflow"),
            Self::Tiny => f.write_str("near-underflow"),
            Self::ZeroDiagonal => f.write_str("zero-diagonal"),
            Self::Rank(rank) => write!(f, "rank={rank}"),
            Self::ZeroColumn(column) => write!(f, "zero-column={column}"),
            Self::Holding(value, [row, col]) => write!(f, "a[{row},{col}]={value}"),
            Self::Clustered(gap) => write!(f, "clustered={gap:.0e}"),
            Self::Graded(last) => write!(f, "graded={last:.0e}"),
            Self::Wilkinson(order, glue) => write!(f, "wilkinson={order} glue={glue:.0e}"),
            Self::Ones => f.write_str("ones"),
        }
    }
}

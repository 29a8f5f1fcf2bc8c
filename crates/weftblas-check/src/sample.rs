//! A sample of the residuals, for matrices so large that reading them would take longer than factoring them.

use weftblas::{Complex64, DType, Triangle};

use crate::residual::{Verdict, eigenvalues_rise, singular_values_fall, upper};
use crate::sketch::Sketch;
use crate::{Elements, Residuals};

/// Judges what is computed from one matrix, in a few rows and columns that include the first and last.
#[derive(Clone)]
pub struct Sample<'a> {
    a: Elements<'a>,
    count: usize,
    /// For the sampled columns.
    judge: Residuals<'a>,
}

impl<'a> Sample<'a> {
    /// For `count` rows and columns of `a`, in the arithmetic of `dtype`.
    pub fn new(a: Elements<'a>, dtype: DType, count: usize) -> Self {
        Self {
            judge: Residuals::new(a.some_cols(count), dtype),
            a,
            count,
        }
    }

    fn rows<'b>(&self, matrix: &Elements<'b>) -> Elements<'b> {
        self.cols(&matrix.transpose()).transpose()
    }

    fn cols<'b>(&self, matrix: &Elements<'b>) -> Elements<'b> {
        matrix.some_cols(self.count)
    }

    fn product(&self, what: &str, [left, right, product]: [&Elements; 3]) -> Verdict {
        let found = Sketch::of(&self.rows(left)).times(&self.cols(right));
        let expected = Sketch::of(&self.rows(&self.cols(product)));
        (self.judge).compare(what, [&found, &expected], |_| self.judge.norm)
    }

    /// A = L·Lᴴ or Uᴴ·U.
    pub fn cholesky(&self, factor: &Elements, triangle: Triangle) -> Verdict {
        let l = match triangle {
            Triangle::Lower => factor.triangle(triangle),
            Triangle::Upper => factor.triangle(triangle).adjoint(),
        };
        self.product("L·Lᴴ - A", [&l, &l.adjoint(), &self.a])
    }

    /// For LU's factors without their pivots: each row of L·U is one of A's.
    pub fn lu_in_any_order(&self, factors: &Elements) -> Verdict {
        let (l, u) = (factors.unit_lower(), upper(factors));
        let [l, u] = [self.rows(&l).transpose(), self.cols(&u)]
            .map(|matrix| matrix.corner(u.rows, matrix.cols).columns());
        let rows_of_a = self.cols(&self.a).transpose().columns();
        l.iter().try_for_each(|multipliers| {
            let dot =
                |column: &Vec<Complex64>| multipliers.iter().zip(column).map(|(l, u)| l * u).sum();
            let row: Vec<Complex64> = u.iter().map(dot).collect();
            let distance = |other: &Vec<Complex64>| {
                row.iter().zip(other).map(|(a, b)| (a - b).norm_sqr()).sum()
            };
            let nearest = rows_of_a.iter().map(distance).fold(f64::INFINITY, f64::min);
            (self.judge).judge(
                "a row of L·U - the nearest of A",
                nearest.sqrt(),
                self.judge.norm,
            )
        })
    }

    /// For QR's factors without τ: Rᴴ·R = Aᴴ·A.
    pub fn r_alone(&self, factors: &Elements) -> Verdict {
        let [r, a] = [upper(factors), self.a.clone()].map(|matrix| self.cols(&matrix));
        let [r, a] = [r, a].map(|matrix| Sketch::of(&matrix.adjoint()).times(&matrix));
        (self.judge).compare("Rᴴ·R - Aᴴ·A", [&r, &a], |_| self.judge.norm.powi(2))
    }

    /// A·V = V·diag(λ), with rising values and a unitary V.
    pub fn eigenpairs(&self, values: &[f64], v: &Elements) -> Verdict {
        eigenvalues_rise(values)?;
        self.takes(v, values, v)
    }

    /// A·V = U·diag(σ), with falling values and orthonormal vectors.
    pub fn svd(&self, values: &[f64], u: &Elements, vh: &Elements) -> Verdict {
        singular_values_fall(values)?;
        // Iterations lose more than sums do, so these errors count in units of the whole order.
        let mut whole = self.clone();
        whole.judge.unit *= (self.a.cols as f64 / self.count as f64).sqrt().max(1.0);
        whole.judge.is_orthonormal("Uᴴ·U - I", &self.cols(u))?;
        whole.takes(&vh.adjoint(), values, u)
    }

    fn takes(&self, v: &Elements, values: &[f64], u: &Elements) -> Verdict {
        self.judge.is_orthonormal("Vᴴ·V - I", &self.cols(v))?;
        let scaled = Elements::new([u.rows, u.cols], |i, j| u.get(i, j) * values[j]);
        self.product("A times the vectors", [&self.a, v, &scaled])
    }
}

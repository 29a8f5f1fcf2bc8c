//! The scaled residuals by which LAPACK judges factors and solutions.

use weftblas::{Complex64, DType, Triangle};

use crate::sketch::{Sketch, greatest};
use crate::{Elements, Failure, Op};

/// LAPACK's own. A sound routine's residuals are near 1 or below.
const THRESHOLD: f64 = 30.0;

pub(crate) type Verdict = Result<(), Failure>;

/// Fails with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(Failure::Wrong(format!($($message)+))),
        }
    };
}
pub(crate) use require;

/// Judges what is computed from one matrix.
#[derive(Clone)]
pub struct Residuals<'a> {
    a: Elements<'a>,
    pub(crate) norm: f64,
    /// The relative error that counts as 1: the order, in units of roundoff.
    pub(crate) unit: f64,
}

/// The Q of a QR factorisation.
pub struct Householder<'a> {
    /// The factored matrix.
    pub factors: Elements<'a>,
    /// A factor for each reflector.
    pub tau: &'a [Complex64],
}

impl Householder<'_> {
    /// `sketch` times op(Q).
    pub(crate) fn after(&self, mut sketch: Sketch, op: Op) -> Sketch {
        let conjugates = op.transposes() != op.conjugates();
        let mut vectors = self.factors.unit_lower();
        if conjugates {
            vectors = vectors.conjugate();
        }
        let mut order = Vec::from_iter(self.tau.iter().enumerate());
        if op.transposes() {
            order.reverse();
        }
        for (j, &tau) in order {
            sketch.reflect(&vectors, j, if op.conjugates() { tau.conj() } else { tau });
        }
        sketch
    }
}

impl<'a> Residuals<'a> {
    /// For `a`, in the arithmetic of `dtype`.
    pub fn new(a: Elements<'a>, dtype: DType) -> Self {
        // The longer side would let a tall matrix's errors be far too large.
        let order = (a.rows as f64 * a.cols as f64).sqrt().max(1.0);
        Self {
            norm: a.norm(),
            unit: order * dtype.format().roundoff(),
            a,
        }
    }

    /// For op(A).
    pub(crate) fn with(&self, op: Op) -> Self {
        let a = self.a.with(op);
        Self {
            norm: a.norm(),
            a,
            unit: self.unit,
        }
    }

    /// Fails if `error` is more than rounding explains in a quantity of this `size`.
    pub(crate) fn judge(&self, what: &str, error: f64, size: f64) -> Verdict {
        let ratio = if error == 0.0 {
            0.0
        } else {
            error / size / self.unit
        };
        require!(
            ratio <= THRESHOLD,
            "{what}: the scaled residual is {ratio:.2e}, not under {THRESHOLD}"
        );
        Ok(())
    }

    /// The same for each column of two matrices that should be equal.
    pub(crate) fn compare(
        &self,
        what: &str,
        [left, right]: [&Sketch; 2],
        size: impl Fn(usize) -> f64,
    ) -> Verdict {
        let mut columns = left.distances(right).into_iter().enumerate();
        columns.try_for_each(|(j, error)| {
            let verdict = self.judge(what, error, size(j));
            verdict.map_err(|failure| Failure::Wrong(format!("{failure}, first in column {j}")))
        })
    }

    fn equals_a(&self, what: &str, product: &Sketch) -> Verdict {
        self.compare(what, [product, &Sketch::of(&self.a)], |_| self.norm)
    }

    /// A = L·Lᴴ or Uᴴ·U, with a positive diagonal.
    pub fn cholesky(&self, factor: &Elements, triangle: Triangle) -> Verdict {
        for j in 0..factor.rows {
            let pivot = factor.get(j, j);
            require!(
                pivot.re > 0.0 && pivot.im == 0.0,
                "the diagonal has {pivot} in column {j}"
            );
        }
        let l = match triangle {
            Triangle::Lower => factor.triangle(triangle),
            Triangle::Upper => factor.triangle(triangle).adjoint(),
        };
        self.equals_a("L·Lᴴ - A", &Sketch::of(&l).times(&l.adjoint()))
    }

    /// L and U, if no multiplier is larger than partial pivoting allows.
    fn split<'b>(&self, factors: &Elements<'b>) -> Result<[Elements<'b>; 2], Failure> {
        let steps = factors.rows.min(factors.cols);
        let l = factors.corner(factors.rows, steps).unit_lower();
        for j in 0..steps {
            for i in j + 1..l.rows {
                // A complex pivot is the greatest by |re| + |im|.
                let x = l.get(i, j);
                let most = if x.im == 0.0 && factors.get(j, j).im == 0.0 {
                    1.0
                } else {
                    2.0
                };
                require!(
                    x.norm_sqr() <= most * 1.00001,
                    "L has {x} at [{i}, {j}], so the pivot was not the greatest"
                );
            }
        }
        Ok([
            l,
            factors
                .corner(steps, factors.cols)
                .triangle(Triangle::Upper),
        ])
    }

    /// A = P·L·U, by partial pivoting. The pivots must be in range.
    pub fn lu(&self, factors: &Elements, pivots: &[u32]) -> Verdict {
        let [l, u] = self.split(factors)?;
        let mut p = Sketch::new(l.rows);
        for (row, &pivot) in pivots.iter().enumerate() {
            p.0.swap(row, pivot as usize);
        }
        self.equals_a("P·L·U - A", &p.times(&l).times(&u))
    }

    /// A = Q·R, where Q is unitary and in LAPACK's form.
    pub fn qr(&self, q: &Householder) -> Verdict {
        for (j, &tau) in q.tau.iter().enumerate() {
            let (pivot, is_usual) = (q.factors.get(j, j), (0.9999..=2.0001).contains(&tau.re));
            require!(pivot.im == 0.0, "R's diagonal has {pivot} in column {j}");
            require!(
                is_usual || tau == Complex64::ZERO,
                "τ is {tau} in column {j}"
            );
        }
        let identity = Sketch::new(self.a.rows);
        let of_q = q.after(identity.clone(), Op::N);
        self.equals_a("Q·R - A", &of_q.times(&upper(&q.factors)))?;
        self.compare("Q·Qᴴ - I", [&q.after(of_q, Op::C), &identity], |_| 1.0)
    }

    /// A = V·diag(λ)·Vᴴ, with rising values and a unitary V.
    pub fn eigenpairs(&self, values: &[f64], v: &Elements) -> Verdict {
        eigenvalues_rise(values)?;
        self.is_orthonormal("Vᴴ·V - I", v)?;
        self.equals_product("V·Λ·Vᴴ - A", v, values, &v.adjoint())
    }

    /// A = U·diag(σ)·Vᴴ, with falling values and orthonormal vectors, of which there may be more.
    pub fn svd(&self, values: &[f64], u: &Elements, vh: &Elements) -> Verdict {
        singular_values_fall(values)?;
        self.is_orthonormal("Uᴴ·U - I", u)?;
        self.is_orthonormal("Vᴴ·V - I", &vh.adjoint())?;
        let (u, vh) = (
            u.corner(u.rows, values.len()),
            vh.corner(values.len(), vh.cols),
        );
        self.equals_product("U·Σ·Vᴴ - A", &u, values, &vh)
    }

    pub(crate) fn is_orthonormal(&self, what: &str, q: &Elements) -> Verdict {
        let sides = [&Sketch::of(&q.adjoint()).times(q), &Sketch::new(q.cols)];
        self.compare(what, sides, |_| 1.0)
    }

    fn equals_product(
        &self,
        what: &str,
        left: &Elements,
        values: &[f64],
        right: &Elements,
    ) -> Verdict {
        let scaled = Elements::new([left.rows, left.cols], |i, j| left.get(i, j) * values[j]);
        self.equals_a(what, &Sketch::of(&scaled).times(right))
    }

    /// X = A⁺ by Penrose's four conditions, where A's values that count span this `condition`.
    pub(crate) fn pseudo_inverse(&self, x: &Elements, condition: f64) -> Verdict {
        for (first, second) in [(&self.a, x), (x, &self.a)] {
            let (product, size) = (Sketch::of(first).times(second), condition * first.norm());
            let adjoint = Sketch::of(&second.adjoint()).times(&first.adjoint());
            self.compare(
                "A·X or X·A, less its adjoint",
                [&product, &adjoint],
                |_| condition,
            )?;
            self.compare(
                "A·X·A - A or X·A·X - X",
                [&product.times(first), &Sketch::of(first)],
                |_| size,
            )?;
        }
        Ok(())
    }

    /// A·X = B, to a small backward error in each column.
    pub fn solution(&self, x: &Elements, b: &Elements) -> Verdict {
        let (lengths, product) = (x.lengths(), Sketch::of(&self.a).times(x));
        require!(
            greatest(lengths.clone()).is_finite(),
            "the solution is not finite"
        );
        self.compare("A·X - B", [&product, &Sketch::of(b)], |j| {
            self.norm * lengths[j]
        })
    }

    /// Aᴴ·(A·X − B) = 0.
    pub(crate) fn least_squares(&self, x: &Elements, b: &Elements) -> Verdict {
        let left = Sketch::of(&self.a.adjoint().scaled(self.norm.recip()));
        let (of_x, of_b) = (x.lengths(), b.lengths());
        let sides = [&left.times(&self.a).times(x), &left.times(b)];
        self.compare("Aᴴ·(A·X - B)", sides, |j| self.norm * of_x[j] + of_b[j])
    }

    /// X is as near the `exact` solution as A's condition lets it be.
    pub(crate) fn forward(&self, x: &Elements, exact: &Elements, condition: f64) -> Verdict {
        let lengths = exact.lengths();
        let sides = [&Sketch::of(x), &Sketch::of(exact)];
        self.compare("X - the exact solution", sides, |j| condition * lengths[j])
    }

    /// X·A = I, or if not `is_left` A·X = I.
    pub(crate) fn inverse(&self, x: &Elements, is_left: bool) -> Verdict {
        let (what, [first, second]) = match is_left {
            true => ("A⁻¹·A - I", [x, &self.a]),
            false => ("A·A⁻¹ - I", [&self.a, x]),
        };
        let (product, size) = (Sketch::of(first).times(second), self.norm * x.norm());
        self.compare(what, [&product, &Sketch::new(x.rows)], |_| size)
    }
}

pub(crate) fn eigenvalues_rise(values: &[f64]) -> Verdict {
    require!(values.is_sorted(), "the eigenvalues do not rise");
    Ok(())
}

pub(crate) fn singular_values_fall(values: &[f64]) -> Verdict {
    let is_falling = values.iter().chain([&0.0]).rev().is_sorted();
    require!(
        is_falling,
        "the singular values do not fall, or are negative"
    );
    Ok(())
}

/// R, without the rows that are all zeros.
pub(crate) fn upper<'a>(factors: &Elements<'a>) -> Elements<'a> {
    (factors.corner(factors.rows.min(factors.cols), factors.cols)).triangle(Triangle::Upper)
}

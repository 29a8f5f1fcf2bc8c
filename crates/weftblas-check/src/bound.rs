//! Reference values that carry a bound on the error that a right kernel may make.

use std::f64::consts::FRAC_1_SQRT_2;

use weftblas::{Complex64, DType};

/// What is known of a product's factors. The more is known, the tighter the bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inputs {
    /// Nothing: the worst case, k roundings in the same direction.
    Any,
    /// Independent with mean zero, so that errors grow with √k (Higham and Mary, 2019).
    Random,
    /// Integers so small that no product or partial sum is rounded.
    SmallIntegers,
}

/// The arithmetic that a kernel is allowed.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    /// The relative error of one operation in the accumulator: a whole unit in the last place,
    /// because matrix units truncate.
    pub epsilon: f64,
    product_error: f64,
    roundings_per_term: f64,
    inputs: Inputs,
}

impl Arithmetic {
    /// For operands of `dtype`; halves accumulate in f32.
    pub fn new(dtype: DType, inputs: Inputs) -> Self {
        Self {
            epsilon: 2.0 * dtype.accumulator().format().roundoff(),
            product_error: 0.0,
            roundings_per_term: if dtype.is_complex() { 2.0 } else { 1.0 },
            inputs,
        }
    }

    /// Both factors may first be truncated to TF32's ten fraction bits.
    pub fn with_tf32(self) -> Self {
        Self {
            product_error: 2f64.powi(-9),
            ..self
        }
    }

    /// The sum of the products, added in any order.
    pub fn dot(self, factors: impl IntoIterator<Item = (Complex64, Complex64)>) -> Expected {
        let (mut sum, mut lost) = (Complex64::ZERO, Complex64::ZERO);
        let (mut magnitude, mut terms) = (0.0, 0.0);
        for (a, b) in factors {
            // Knuth's two-sum keeps the reference wider than f64.
            let (product, before) = (a * b, sum);
            sum += product;
            let added = sum - before;
            lost += (before - (sum - added)) + (product - added);
            magnitude += a.l1_norm() * b.l1_norm();
            terms += self.roundings_per_term;
        }
        let worst = (terms + 2.0) * self.epsilon + self.product_error;
        let relative = match self.inputs {
            Inputs::Any => worst,
            Inputs::Random => worst.min(4.0 * terms.sqrt() * self.epsilon + self.product_error),
            Inputs::SmallIntegers => 0.0,
        };
        Expected {
            value: sum + lost,
            error: relative * magnitude,
        }
    }

    /// `factor * x`.
    pub fn scale(self, factor: Complex64, x: Expected) -> Expected {
        let rounding = 2.0 * self.epsilon * x.reach();
        let error = self.roundings_per_term.sqrt() * factor.norm() * (x.error + rounding);
        Expected {
            value: factor * x.value,
            error,
        }
    }

    /// `x + y`.
    pub fn add(self, x: Expected, y: Expected) -> Expected {
        let rounding = self.epsilon * (x.reach() + y.reach());
        Expected {
            value: x.value + y.value,
            error: x.error + y.error + rounding,
        }
    }

    /// `alpha * product() + beta * old()`. As in BLAS, a zero factor leaves its operand unread.
    pub fn update(
        self,
        alpha: Complex64,
        product: impl FnOnce() -> Expected,
        beta: Complex64,
        old: impl FnOnce() -> Complex64,
    ) -> Expected {
        let zero = Expected::exact(Complex64::ZERO);
        let new = if alpha == Complex64::ZERO {
            zero
        } else {
            self.scale(alpha, product())
        };
        if beta == Complex64::ZERO {
            new
        } else {
            self.add(new, self.scale(beta, Expected::exact(old())))
        }
    }

    /// `max(x, 0)`.
    pub fn relu(self, x: Expected) -> Expected {
        x.activated(|x| if x < 0.0 { 0.0 } else { x }, x.error)
    }

    /// `x Φ(x)`.
    pub fn gelu(self, x: Expected) -> Expected {
        // Its slope is below 1.13, and OpenCL allows erfc 16 units in the last place.
        let error = 1.13 * x.error + 16.0 * self.epsilon * x.reach();
        x.activated(|x| 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2), error)
    }
}

/// A right result lies within `error` of `value`, in its real and its imaginary part.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    /// The reference.
    pub value: Complex64,
    /// The bound.
    pub error: f64,
}

impl Expected {
    /// A value with no error.
    pub fn exact(value: Complex64) -> Self {
        Self { value, error: 0.0 }
    }

    fn reach(self) -> f64 {
        self.value.l1_norm() + self.error
    }

    /// After an activation, whose limits at the infinities are exactly 0 and infinity.
    fn activated(self, function: impl Fn(f64) -> f64, error: f64) -> Self {
        match self.value.re {
            x if x.is_infinite() => Self::exact(x.max(0.0).into()),
            x => Self {
                value: function(x).into(),
                error,
            },
        }
    }

    /// After rounding to the nearest `dtype`, or wrapping round in an integer.
    pub fn stored(self, dtype: DType) -> Self {
        if dtype.is_integer() {
            return Self::exact(crate::round(dtype, self.value));
        }
        let (format, roundoff) = (dtype.format(), dtype.format().roundoff());
        let smallest = format.least_normal
            * if format.keeps_subnormals {
                roundoff
            } else {
                1.0
            };
        Self {
            error: self.error + roundoff * self.reach() + smallest,
            ..self
        }
    }

    /// Whether `result` is right. NaN never is.
    pub fn admits(self, result: Complex64) -> bool {
        let miss = result - self.value;
        let is_near = miss.re.abs() <= self.error && miss.im.abs() <= self.error;
        result == self.value || (self.value.is_finite() && is_near)
    }
}

//! Products of a factor's diagonal, which easily leave the range of any type.

use num_complex::Complex64;

use super::vectors;
use crate::runtime::{Stream, View};
use crate::types::{Layout, Result, Scalar};

/// A determinant as `sign`·exp(`log_abs`), as NumPy's `slogdet` gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogDeterminant<T> {
    /// A number of size 1, or 0 for a singular matrix.
    pub sign: T,
    /// The natural logarithm of the determinant's size; -∞ for a singular matrix.
    pub log_abs: f64,
}

/// The exponent of the power of two at or below `size`, within the range where its inverse is normal.
pub(super) fn exponent_of(size: f64) -> i32 {
    match size.is_finite() && size > 0.0 {
        true => ((size.to_bits() >> 52) as i32 - 1023).clamp(-1022, 1022),
        false => 0,
    }
}

/// `fraction`·2^`exponent`.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    fraction: Complex64,
    exponent: i64,
}

impl Scaled {
    fn new(value: Complex64) -> Self {
        let exponent = exponent_of(value.re.abs().max(value.im.abs()));
        Self {
            fraction: value * 2f64.powi(-exponent),
            exponent: exponent.into(),
        }
    }

    fn times(self, other: Self) -> Self {
        let product = Self::new(self.fraction * other.fraction);
        Self {
            exponent: product.exponent + self.exponent + other.exponent,
            ..product
        }
    }

    pub fn squared(self) -> Self {
        self.times(self)
    }

    pub fn negated_if(self, wanted: bool) -> Self {
        self.times(Self::new(if wanted { -1.0 } else { 1.0 }.into()))
    }

    pub fn value<T: Scalar>(self) -> T {
        // In two steps, since the power alone may be out of range. Adding zero turns -0 into 0.
        let exponent = self.exponent.clamp(-2000, 2000) as i32;
        let half = self.fraction * 2f64.powi(exponent / 2);
        T::from_c64(half * 2f64.powi(exponent - exponent / 2) + Complex64::ZERO)
    }

    pub fn logarithm<T: Scalar>(self) -> LogDeterminant<T> {
        let size = self.fraction.norm();
        LogDeterminant {
            sign: T::from_c64(if size == 0.0 {
                Complex64::ZERO
            } else {
                self.fraction / size
            }),
            log_abs: size.ln() + self.exponent as f64 * std::f64::consts::LN_2,
        }
    }
}

impl Stream {
    /// The product of each member's diagonal.
    pub(super) fn diagonal_products<T: Scalar>(&mut self, a: View<'_>) -> Result<Vec<Scaled>> {
        self.check_usable("a", &a)?;
        let Layout {
            rows: order, batch, ..
        } = a.layout;
        let copy = self.allocate::<T>(order * batch)?;
        let diagonals = vectors(&copy.memory, T::DTYPE, order, batch);
        self.copy_matrix(Complex64::ONE, a.with(a.layout.diagonal()), diagonals)?;
        let elements = self.download(&copy)?;
        let product = |member| {
            let diagonal = elements[member * order..][..order].iter();
            (diagonal.map(|element: &T| Scaled::new(element.to_c64())))
                .fold(Scaled::new(Complex64::ONE), Scaled::times)
        };
        Ok((0..batch).map(product).collect())
    }
}

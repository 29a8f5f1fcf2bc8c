//! The number formats of a product.

use super::DType;

/// How a product multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    /// On the inputs as they are.
    Ieee,
    /// On inputs that matrix units may cut to 10 fraction bits.
    Tf32,
}

/// The type of each operand of a product, and of its arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Precision {
    /// A's elements.
    pub a: DType,
    /// B's elements.
    pub b: DType,
    /// How they are multiplied.
    pub arithmetic: Arithmetic,
    /// What the products are added up in.
    pub sum: DType,
    /// The elements of C and of the bias.
    pub output: DType,
}

impl Precision {
    /// An IEEE product whose operands all have one type, or an exact one of integers into their sums.
    pub fn of(dtype: DType) -> Self {
        Self {
            a: dtype,
            b: dtype,
            arithmetic: Arithmetic::Ieee,
            sum: dtype.accumulator(),
            output: if dtype.is_integer() {
                DType::I32
            } else {
                dtype
            },
        }
    }

    /// The same as kernels see it, which take bytes in quads.
    pub(crate) fn in_kernels(self) -> Self {
        let [a, b] = [self.a, self.b].map(|dtype| {
            if dtype == DType::I8 {
                DType::I8x4
            } else {
                dtype
            }
        });
        Self { a, b, ..self }
    }

    /// Whether its sums can be written as `output`.
    pub fn can_write(self, output: DType) -> bool {
        output.accumulator() == self.sum
            || (self.sum == DType::I32 && output.accumulator() == DType::F32)
    }

    /// Whether sums of integers become floating-point numbers.
    pub fn is_scaled(self) -> bool {
        self.sum.is_integer() && !self.output.is_integer()
    }

    /// The same, written as `output`.
    pub fn with_output(self, output: DType) -> Self {
        Self { output, ..self }
    }

    /// The same in TF32, if that is `allowed` and the inputs are `f32`.
    pub fn allowing_tf32(self, allowed: bool) -> Self {
        match allowed && self.a == DType::F32 {
            true => Self {
                arithmetic: Arithmetic::Tf32,
                ..self
            },
            false => self,
        }
    }

    /// Whether its inputs may be cut to TF32.
    pub fn is_tf32(self) -> bool {
        self.arithmetic == Arithmetic::Tf32
    }
}

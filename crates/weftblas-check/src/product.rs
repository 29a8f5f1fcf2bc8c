//! GEMM and GEMV: the call on the device, and what it should give.

use weftblas::{
    Activation, Complex64, DType, GemmOptions, Result, Scalar, Stream, with_product_types,
};

use crate::{Arithmetic, Expected, Index, Inputs, Operand, Resident, with_scalar};

/// C ← activation(α·A·B + β·C + bias), apart from its operands.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// α.
    pub alpha: Complex64,
    /// β.
    pub beta: Complex64,
    /// Whether f32 factors may be cut to TF32.
    pub tf32: bool,
    /// The function that is applied last.
    pub activation: Option<Activation>,
}

impl Product {
    /// C ← A·B.
    pub const PLAIN: Self = Self {
        alpha: Complex64::ONE,
        beta: Complex64::ZERO,
        tf32: false,
        activation: None,
    };

    /// Enqueues GEMM on A, B and C. A bias is a matrix of one row or of one column.
    pub fn gemm(
        &self,
        stream: &mut Stream,
        operands: [&Resident; 3],
        bias: Option<&Resident>,
    ) -> Result<()> {
        with_product_types!(operands[0].dtype(), operands[2].dtype(), T, Out => {
         self.typed_gemm::<T, Out>(stream, operands, bias)
        })
    }

    fn typed_gemm<T: Scalar, Out: Scalar<Acc = T::Acc>>(
        &self,
        stream: &mut Stream,
        [a, b, c]: [&Resident; 3],
        bias: Option<&Resident>,
    ) -> Result<()> {
        let mut options = GemmOptions::<Out>::new().allow_tf32(self.tf32);
        if let Some(bias) = bias {
            let bias = bias.matrix()?;
            options = match (bias.rows(), bias.cols()) == (c.layout.extents[1], 1) {
                true => options.bias_per_row(bias.col(0)?),
                false => options.bias_per_col(bias.row(0)?),
            };
        }
        if let Some(activation) = self.activation {
            options = options.activation(activation);
        }
        let [alpha, beta] = [self.alpha, self.beta].map(T::Acc::from_c64);
        stream.gemm_with(
            alpha,
            a.matrix::<T>()?,
            b.matrix()?,
            beta,
            c.matrix_mut()?,
            options,
        )
    }

    /// Enqueues GEMV on A, x and y.
    pub fn gemv(&self, stream: &mut Stream, [a, x, y]: [&Resident; 3]) -> Result<()> {
        with_scalar!(a.dtype(), T => {
            let [alpha, beta] = [self.alpha, self.beta].map(<T as Scalar>::Acc::from_c64);
            stream.gemv::<T>(alpha, a.matrix()?, x.vector()?, beta, y.vector_mut()?)
        })
    }

    /// The arithmetic that it may use on factors of `dtype`.
    pub fn arithmetic(&self, dtype: DType, inputs: Inputs) -> Arithmetic {
        let arithmetic = Arithmetic::new(dtype, inputs);
        if self.tf32 {
            arithmetic.with_tf32()
        } else {
            arithmetic
        }
    }

    /// One element of A·B.
    pub fn sum(
        &self,
        inputs: Inputs,
        a: &Operand,
        b: &Operand,
        [member, row, col]: Index,
    ) -> Expected {
        let factors = |step| {
            (
                a.broadcast([member, row, step]),
                b.broadcast([member, step, col]),
            )
        };
        self.arithmetic(a.array.dtype(), inputs)
            .dot((0..a.layout.extents[2]).map(factors))
    }

    /// One element of the result, from that of A·B and from C as it was.
    pub fn expected(
        &self,
        sum: Expected,
        c: &Operand,
        bias: Option<&Operand>,
        index: Index,
    ) -> Expected {
        let arithmetic = Arithmetic::new(c.array.dtype(), Inputs::Any);
        let mut result = arithmetic.update(self.alpha, || sum, self.beta, || c.get(index));
        if let Some(bias) = bias {
            result = arithmetic.add(result, Expected::exact(bias.broadcast(index)));
        }
        match self.activation {
            None => result,
            Some(Activation::Relu) => arithmetic.relu(result),
            Some(_) => arithmetic.gelu(result),
        }
    }
}

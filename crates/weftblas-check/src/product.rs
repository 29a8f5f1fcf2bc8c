//! GEMM and GEMV: the call on the device, and what it should give.

use weftblas::internals::call::{Call, Flag};
use weftblas::{
    Activation, Complex64, DType, GemmOptions, Result, Scalar, Scales, Stream, bf16, f16,
};

use crate::{Arithmetic, Expected, Index, Inputs, Operand, Resident};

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
        [a, b, c]: [&Resident; 3],
        bias: Option<&Resident>,
    ) -> Result<()> {
        // The operands give the sizes and the transposes.
        let mut call = Call::new("gemm", a.dtype(), "NN", &[])?;
        call.precision = (call.precision.with_output(c.dtype())).allowing_tf32(self.tf32);
        let call = (call.with(Flag::Bias, bias.is_some())).with_activation(self.activation);
        let operands = [a, b].into_iter().chain(bias).chain([c]);
        Resident::run(&call, stream, operands, [self.alpha, self.beta])
    }

    /// The same on bytes, with a scale for each row and each column.
    pub fn gemm_scaled(
        &self,
        stream: &mut Stream,
        [a, b, c]: [&Resident; 3],
        [rows, cols]: [&Resident; 2],
        bias: Option<&Resident>,
    ) -> Result<()> {
        fn typed<Out: Scalar<Acc = f32>>(
            own: &Product,
            stream: &mut Stream,
            [a, b, c]: [&Resident; 3],
            scales: Scales,
            bias: Option<&Resident>,
        ) -> Result<()> {
            let mut options = GemmOptions::<Out>::new();
            if let Some(bias) = bias.map(Resident::matrix).transpose()? {
                options = match [1, bias.rows(), bias.cols()] == [1, c.layout.extents[1], 1] {
                    true => options.bias_per_row(bias.col(0)?),
                    false => options.bias_per_col(bias.row(0)?),
                };
            }
            let options = own
                .activation
                .map_or(options, |activation| options.activation(activation));
            stream.gemm_i8_scaled(
                scales,
                a.view()?,
                b.view()?,
                own.beta.re as f32,
                c.view()?,
                options,
            )
        }
        let scales = Scales::new(self.alpha.re as f32)
            .per_row(rows.matrix()?.col(0)?)
            .per_col(cols.matrix()?.row(0)?);
        match c.dtype() {
            DType::F16 => typed::<f16>(self, stream, [a, b, c], scales, bias),
            DType::BF16 => typed::<bf16>(self, stream, [a, b, c], scales, bias),
            _ => typed::<f32>(self, stream, [a, b, c], scales, bias),
        }
    }

    /// Enqueues GEMV on A, x and y.
    pub fn gemv(&self, stream: &mut Stream, operands: [&Resident; 3]) -> Result<()> {
        let call = Call::new("gemv", operands[0].dtype(), "N", &[])?;
        Resident::run(&call, stream, operands, [self.alpha, self.beta])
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

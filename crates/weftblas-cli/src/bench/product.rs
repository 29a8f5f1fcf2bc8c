//! GEMM and GEMV.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use weftblas::internals::call::{Call, Flag};
use weftblas::{Complex64, DType, Scalar};
use weftblas_check::{Array, Failure, Inputs, Op, Operand, Product, random_value, with_scalar};

use super::peers::{Address, Clblast, Cublas, OpenBlas, PeerCall, bind, factors, ints};
use super::workload::{Argument, Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &[
        "gemm f32 NN 4096 4096 4096",
        "gemm f32 TN 4096 4096 4096",
        "gemm f32 NN 4095 4097 4093",
        "gemm f32 NN 1024 1024 1024",
        "gemm f32 NN 256 256 256",
        "gemm f32 TN 4096 16 4096",
        "gemm f32 TN 128 128 65536",
        "gemm f32 NN 64 64 64, batch 2048",
        "gemm f64 NN 4096 4096 4096",
        "gemm c32 NN 2048 2048 2048",
        "gemm f16 TN 4096 4096 4096",
        "gemm f16 NN 8192 8192 8192",
        "gemm f16 TN 14336 16 4096",
        "gemv f32 T 8192 8192",
        "gemv f32 N 8192 8192",
        "gemv f32 T 8191 8193",
        "gemv f32 T 1048576 64",
        "gemv f32 N 64 1048576",
        "gemv f16 T 4096 14336",
    ],
    gpu_extra: &[
        "gemm f32 NT 4096 4096 4096",
        "gemm f32 TT 4096 4096 4096",
        "gemm f32 NN 2048 2048 2048",
        "gemm f32 NN 8192 8192 8192",
        "gemm tf32 NN 4096 4096 4096",
        "gemm tf32 TN 4096 4096 4096",
        "gemm c32 NN 1024 1024 1024",
        "gemm c32 NN 2047 2049 2045",
        "gemm c64 NN 2048 2048 2048",
        "gemm f16 NN 4096 4096 4096",
        "gemm f16 NT 4096 4096 4096",
        "gemm f16 TT 4096 4096 4096",
        "gemm f16 TN 8192 8192 8192",
        "gemm f16 NT 8192 8192 8192",
        "gemm f16 TT 8192 8192 8192",
        "gemm bf16 NN 4096 4096 4096",
        "gemm bf16 TN 4096 4096 4096",
        "gemm bf16 NT 4096 4096 4096",
        "gemm bf16 TT 4096 4096 4096",
        "gemm bf16 NN 8192 8192 8192",
        "gemm bf16 TN 8192 8192 8192",
        "gemm bf16 NT 8192 8192 8192",
        "gemm bf16 TT 8192 8192 8192",
        "gemm f16 NN 4095 4097 4093",
        "gemm f16 TN 14336 64 4096",
        "gemv f16 N 4096 14336",
        "gemm i8 TN 4096 4096 4096",
        "gemm i8 TN 8192 8192 8192",
        "gemm bf16 TN 14336 4096 4096, batch 8, grouped",
        "gemm bf16 TN 1408 8192 2048, batch 64, grouped",
        "gemm f64 NN 8192 8192 8192, emulated",
    ],
    cpu: &[
        "gemm f32 NN 1024 1024 1024",
        "gemm f32 TN 999 1001 997",
        "gemm f64 NN 768 768 768",
        "gemm f32 TN 2048 8 2048",
        "gemm f32 NN 32 32 32, batch 512",
        "gemv f32 T 4096 4096",
        "gemv f32 N 4096 4096",
        "gemv f32 T 3001 5003",
    ],
};

/// C ← op(A)·op(B) + β·C, column-major. A GEMV is one with a single column.
pub struct Case {
    gemv: bool,
    dtype: DType,
    output: DType,
    ops: [Op; 2],
    /// m, n and k.
    sizes: [usize; 3],
    batch: usize,
    bias: bool,
    /// Pointers to α and β.
    factors: [*const u8; 2],
    product: Product,
}

impl Case {
    pub fn new(call: &Call) -> Self {
        let operands = call.operands();
        let ([_, m, k], [.., n]) = (operands[0].extents, operands[1].extents);
        Self {
            gemv: call.name() == "gemv",
            dtype: call.dtype(),
            output: call.precision.output,
            ops: call.ops,
            sizes: [m, n, k],
            batch: call.batch(),
            bias: call.has(Flag::Bias),
            factors: factors(call),
            product: Product {
                beta: call.factors()[1],
                tf32: call.precision.is_tf32(),
                activation: call.activation(),
                ..Product::PLAIN
            },
        }
    }

    /// The leading dimensions of A, B and C.
    fn leading(&self) -> [usize; 3] {
        let ([m, n, k], [a, b]) = (self.sizes, self.ops.map(Op::transposes));
        [if a { k } else { m }, if b { n } else { k }, m]
    }

    /// The batch strides of A, B and C.
    fn strides(&self) -> [usize; 3] {
        let [m, n, k] = self.sizes;
        [m * k, k * n, m * n]
    }

    /// A's rows and columns as stored, which GEMV takes.
    fn stored(&self) -> [usize; 2] {
        let [m, _, k] = self.sizes;
        if self.ops[0].transposes() {
            [k, m]
        } else {
            [m, k]
        }
    }

    /// A, B and C, if a peer can make this call with results of type `output`.
    fn plain(&self, arrays: &[Address], output: DType) -> Result<[Address; 3]> {
        ensure!(
            !self.bias && self.product.activation.is_none(),
            "it has no fused epilogue"
        );
        ensure!(self.output == output, "it cannot write {}", self.output);
        Ok(arrays.try_into()?)
    }
}

impl Workload for Case {
    fn prepare(&self, arguments: &mut [Argument]) {
        // Sums of larger bytes would overflow a half.
        if self.dtype.is_integer() && self.output == DType::F16 {
            let mut rng = fastrand::Rng::with_seed(0);
            for input in &mut arguments[..2] {
                input.repeat(Vec::from_iter(
                    (0..10_007).map(|_| random_value(Inputs::SmallIntegers, &mut rng)),
                ));
            }
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let (c, bias) = (&arrays[arrays.len() - 1], self.bias.then(|| &arrays[2]));
        let samples = (1_000_000 / self.sizes[2]).min(1000);
        c.verify_sample(output, samples, |index| {
            let sum = self
                .product
                .sum(Inputs::Random, &arrays[0], &arrays[1], index);
            self.product.expected(sum, c, bias, index)
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        let sums = if self.dtype.is_integer() {
            DType::I32
        } else {
            self.output
        };
        let [a, b, c] = self.plain(arrays, sums)?;
        let (handle, [op_a, op_b]) = (peer.handle, self.ops.map(Cublas::op));
        let ([m, n, k], [lda, ldb, ldc]) = (ints(self.sizes)?, ints(self.leading())?);
        let ([rows, columns], [batch, step]) = (ints(self.stored())?, ints([self.batch, 1])?);
        let [stride_a, stride_b, stride_c] = self.strides().map(|stride| stride as i64);
        let [alpha, beta] = self.factors;
        let (input, output) = (
            Cublas::data_type(self.dtype)?,
            Cublas::data_type(self.output)?,
        );
        let compute = Cublas::compute_type(self.dtype, self.product.tf32);
        let algorithm = Cublas::DEFAULT_ALGORITHM;
        // SAFETY: the types are those of cublas_api.h, and the arrays have these sizes.
        Ok(unsafe {
            if batch > 1 {
                bind!(peer.library, "cublasGemmStridedBatchedEx", (
                    handle, op_a, op_b, m, n, k, alpha, a, input, lda, stride_a,
                    b, input, ldb, stride_b, beta, c, output, ldc, stride_c,
                    batch, compute, algorithm
                ) -> c_int)
            } else if self.gemv && !self.dtype.is_half() {
                bind!(peer.library, Cublas::symbol(self.dtype, "gemv")?, (
                    handle, op_a, rows, columns, alpha, a, lda, b, step, beta, c, step
                ) -> c_int)
            } else {
                bind!(peer.library, "cublasGemmEx", (
                    handle, op_a, op_b, m, n, k, alpha, a, input, lda,
                    b, input, ldb, beta, c, output, ldc, compute, algorithm
                ) -> c_int)
            }
        })
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let [a, b, c] = self.plain(arrays, self.dtype)?;
        let (op_a, op_b) = (Clblast::op(self.ops[0])?, Clblast::op(self.ops[1])?);
        let ([m, n, k], [lda, ldb, ldc], batch) = (self.sizes, self.leading(), self.batch);
        let ([rows, columns], [stride_a, stride_b, stride_c]) = (self.stored(), self.strides());
        let (order, queue, event) = (Clblast::COLUMN_MAJOR, peer.queue(), Clblast::NO_EVENT);
        let (offset, step) = (0usize, 1usize);
        let symbol = |routine| Clblast::symbol(self.dtype, routine);
        // SAFETY: the types are those of clblast_c.h, and CLBlast checks the buffers' sizes.
        Ok(unsafe {
            with_scalar!(self.dtype, T => {
                let [alpha, beta] = [Complex64::ONE, self.product.beta].map(T::from_c64);
                if batch > 1 {
                    bind!(peer.library, symbol("gemmStridedBatched")?, (
                        order, op_a, op_b, m, n, k, alpha, a, offset, lda, stride_a,
                        b, offset, ldb, stride_b, beta, c, offset, ldc, stride_c,
                        batch, queue, event
                    ) -> c_int)
                } else if self.gemv {
                    bind!(peer.library, symbol("gemv")?, (
                        order, op_a, rows, columns, alpha, a, offset, lda,
                        b, offset, step, beta, c, offset, step, queue, event
                    ) -> c_int)
                } else {
                    bind!(peer.library, symbol("gemm")?, (
                        order, op_a, op_b, m, n, k, alpha, a, offset, lda,
                        b, offset, ldb, beta, c, offset, ldc, queue, event
                    ) -> c_int)
                }
            })
        })
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let [a, b, c] = self.plain(arrays, self.dtype)?;
        ensure!(self.batch == 1, "it has no such batched routine");
        let [op_a, op_b] = self.ops.map(OpenBlas::op);
        let ([m, n, k], [lda, ldb, ldc]) = (ints(self.sizes)?, ints(self.leading())?);
        let ([rows, columns], step) = (ints(self.stored())?, 1 as c_int);
        let [alpha, beta] = self.factors;
        // SAFETY: Fortran's BLAS takes everything by pointer, and the arrays have these sizes.
        Ok(unsafe {
            if self.gemv {
                bind!(peer.library, OpenBlas::symbol(self.dtype, "gemv")?, (
                        op_a, &raw const rows, &raw const columns, alpha, a, &raw const lda,
                        b, &raw const step, beta, c, &raw const step
                    ) -> ())
            } else {
                bind!(peer.library, OpenBlas::symbol(self.dtype, "gemm")?, (
                        op_a, op_b, &raw const m, &raw const n, &raw const k, alpha,
                        a, &raw const lda, b, &raw const ldb, beta, c, &raw const ldc
                    ) -> ())
            }
        })
    }
}

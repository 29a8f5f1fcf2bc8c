//! Level 2, apart from GEMV.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use weftblas::internals::call::Call;
use weftblas::{Complex64, DType, Scalar, Triangle};
use weftblas_check::{
    Action, Array, Failure, Inputs, Layout, Level2, Operand, Storage, Structure, Structured,
    random_value, with_scalar,
};

use super::peers::{Address, Clblast, Cublas, OpenBlas, PeerCall, bind, ints, scalar};
use super::workload::{Argument, Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &["symv f32 8192", "trsv f32 8192"],
    gpu_extra: &[
        "gemv f32 T 64 1048576",
        "gemv f32 N 1048576 64",
        "gemv f32 N 8191 8193",
        "ger f32 8192 8192",
        "syr2 f32 8192",
        "hemv c32 4095 upper",
        "spmv f32 8192",
        "gbmv f32 262144 64",
        "sbmv f32 262144 64",
        "trmv f32 8192",
        "trsv f32 8192 upper t",
        "tbsv f32 16384 64",
    ],
    cpu: &["trsv f32 2048"],
};

/// A column-major call with α = 1.
pub struct Case {
    /// As BLAS spells it.
    routine: &'static str,
    dtype: DType,
    call: Level2,
    batch: usize,
}

/// Binds the case's routine. All three libraries order its arguments as Netlib does; they differ in
/// what comes `before` and `after` them, and in whether an `offset` follows each array.
macro_rules! bind_routine {
    (
        $case:expr, $arrays:expr, $library:expr, $name:expr, $status:ty,
        before [$($before:expr),*], after [$($after:expr),*], offset [$($offset:expr)?],
        $uplo:expr, $op:expr, $diag:expr, $alpha:expr, $real_alpha:expr, $beta:expr,
        [$m:expr, $n:expr, $k:expr, $ld:expr, $step:expr]
    ) => {{
        let [first, second, last] = [0, 1, $arrays.len() - 1].map(|place| $arrays[place]);
        macro_rules! with {
            ($arguments:tt) => { bind!($library, $name, $arguments -> $status) };
        }
        let Level2 { action, matrix, .. } = $case.call;
        match (action, matrix.storage) {
            (Action::Multiply, _) if matrix.structure == Structure::General => with!((
                $($before,)* $op, $m, $n, $k, $k, $alpha, first, $($offset,)? $ld,
                second, $($offset,)? $step, $beta, last, $($offset,)? $step, $($after),*
            )),
            (Action::Multiply, Storage::Dense) => with!((
                $($before,)* $uplo, $n, $alpha, first, $($offset,)? $ld,
                second, $($offset,)? $step, $beta, last, $($offset,)? $step, $($after),*
            )),
            (Action::Multiply, Storage::Banded(_)) => with!((
                $($before,)* $uplo, $n, $k, $alpha, first, $($offset,)? $ld,
                second, $($offset,)? $step, $beta, last, $($offset,)? $step, $($after),*
            )),
            (Action::Multiply, Storage::Packed) => with!((
                $($before,)* $uplo, $n, $alpha, first, $($offset,)?
                second, $($offset,)? $step, $beta, last, $($offset,)? $step, $($after),*
            )),
            (Action::MultiplyInPlace | Action::Solve, Storage::Dense) => with!((
                $($before,)* $uplo, $op, $diag, $n, first, $($offset,)? $ld,
                last, $($offset,)? $step, $($after),*
            )),
            (Action::MultiplyInPlace | Action::Solve, Storage::Banded(_)) => with!((
                $($before,)* $uplo, $op, $diag, $n, $k, first, $($offset,)? $ld,
                last, $($offset,)? $step, $($after),*
            )),
            (Action::MultiplyInPlace | Action::Solve, Storage::Packed) => with!((
                $($before,)* $uplo, $op, $diag, $n, first, $($offset,)?
                last, $($offset,)? $step, $($after),*
            )),
            (Action::RankOne, _) if matrix.structure == Structure::General => with!((
                $($before,)* $m, $n, $alpha, first, $($offset,)? $step, second, $($offset,)? $step,
                last, $($offset,)? $ld, $($after),*
            )),
            (Action::RankOne, Storage::Packed) => with!((
                $($before,)* $uplo, $n, $real_alpha, first, $($offset,)? $step,
                last, $($offset,)? $($after),*
            )),
            (Action::RankOne, _) => with!((
                $($before,)* $uplo, $n, $real_alpha, first, $($offset,)? $step,
                last, $($offset,)? $ld, $($after),*
            )),
            (Action::RankTwo, Storage::Packed) => with!((
                $($before,)* $uplo, $n, $alpha, first, $($offset,)? $step,
                second, $($offset,)? $step, last, $($offset,)? $($after),*
            )),
            (Action::RankTwo, _) => with!((
                $($before,)* $uplo, $n, $alpha, first, $($offset,)? $step,
                second, $($offset,)? $step, last, $($offset,)? $ld, $($after),*
            )),
        }
    }};
}

impl Case {
    pub fn new(call: &Call) -> Self {
        let (routine, [rows, second, ..]) = (call.name(), call.sizes);
        let action = match &routine[2..] {
            "mv" if routine.starts_with('t') => Action::MultiplyInPlace,
            "mv" => Action::Multiply,
            "sv" => Action::Solve,
            "r2" => Action::RankTwo,
            _ => Action::RankOne,
        };
        let matrix = Structured {
            storage: match &routine[1..2] {
                "b" => Storage::Banded([second; 2]),
                "p" => Storage::Packed,
                _ => Storage::Dense,
            },
            size: [
                rows,
                if routine.starts_with("ger") {
                    second
                } else {
                    rows
                },
            ],
            ..Structured::square_of(call)
        };
        let [alpha, beta] = call.factors();
        Self {
            routine,
            dtype: call.dtype(),
            call: Level2 {
                action,
                matrix,
                alpha,
                beta,
            },
            batch: call.batch(),
        }
    }

    /// m, n, the band's width, the leading dimension and the vectors' increment, for a peer.
    fn sizes(&self) -> Result<[usize; 5]> {
        ensure!(self.batch == 1, "it has no such batched routine");
        let matrix = &self.call.matrix;
        let [below, above] = matrix.band();
        let leading = if matrix.storage == Storage::Packed {
            0
        } else {
            matrix.array_extents(1)[1]
        };
        Ok([matrix.size[0], matrix.size[1], below.max(above), leading, 1])
    }

    /// Whether the triangle is the upper one, and whether its diagonal is ones.
    fn flags(&self) -> [bool; 2] {
        let matrix = &self.call.matrix;
        [
            matrix.triangle == Triangle::Upper,
            matrix.structure == Structure::Unit,
        ]
    }
}

/// A triangle so near the identity that thousands of calls in place leave x about as it was.
fn near_identity(dtype: DType, layout: Layout, matrix: Structured) -> Operand {
    let mut rng = fastrand::Rng::with_seed(0);
    let terms = matrix.band().into_iter().sum::<usize>();
    Operand::input(dtype, layout, |[_, row, col]| {
        match matrix.element_at([row, col]) {
            Some([i, j]) if i == j => Complex64::ONE,
            Some(_) => random_value(Inputs::Random, &mut rng) * 0.05 / terms as f64,
            None => Complex64::ZERO,
        }
    })
}

impl Workload for Case {
    fn prepare(&self, arguments: &mut [Argument]) {
        let (dtype, matrix) = (self.dtype, self.call.matrix);
        if matches!(self.call.action, Action::MultiplyInPlace | Action::Solve) {
            let layout = arguments[0].layout;
            arguments[0].contents = Some(Box::new(move || near_identity(dtype, layout, matrix)));
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let before = &arrays[arrays.len() - 1];
        let result = (self.call.action == Action::Solve).then(|| Operand {
            array: output.clone().into(),
            layout: before.layout,
        });
        before.verify_sample(output, 100, |index| {
            self.call
                .expected(Inputs::Random, arrays, result.as_ref(), index)
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        let ([m, n, k, ld, step], [uplo, diag]) =
            (ints(self.sizes()?)?, self.flags().map(c_int::from));
        let name = Cublas::symbol(self.dtype, self.routine)?;
        let (handle, op) = (peer.handle, Cublas::op(self.call.matrix.op));
        let (alpha, beta) = (
            scalar(1, self.dtype),
            scalar(self.call.beta.re as i8, self.dtype),
        );
        // SAFETY: the types are those of cublas_api.h, and the arrays have these sizes.
        Ok(unsafe {
            bind_routine!(
                self, arrays, peer.library, name, c_int, before [handle], after [], offset [],
                uplo, op, diag, alpha, alpha, beta, [m, n, k, ld, step]
            )
        })
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let ([m, n, k, ld, step], [upper, unit]) = (self.sizes()?, self.flags().map(c_int::from));
        let (uplo, op, diag) = (122 - upper, Clblast::op(self.call.matrix.op)?, 131 + unit);
        let (order, queue, event) = (Clblast::COLUMN_MAJOR, peer.queue(), Clblast::NO_EVENT);
        let name = Clblast::symbol(self.dtype, self.routine)?;
        // SAFETY: the types are those of clblast_c.h, and CLBlast checks the buffers' sizes.
        Ok(unsafe {
            with_scalar!(self.dtype, T => {
                let [alpha, beta] = [Complex64::ONE, self.call.beta].map(T::from_c64);
                let real_alpha = <T as Scalar>::Real::from_c64(Complex64::ONE);
                bind_routine!(
                    self, arrays, peer.library, name, c_int, before [order], after [queue, event],
                    offset [0usize], uplo, op, diag, alpha, real_alpha, beta, [m, n, k, ld, step]
                )
            })
        })
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let ([m, n, k, ld, step], [upper, unit]) =
            (ints(self.sizes()?)?, self.flags().map(usize::from));
        let (uplo, diag) = ([c"L", c"U"][upper].as_ptr(), [c"N", c"U"][unit].as_ptr());
        let name = OpenBlas::symbol(self.dtype, self.routine)?;
        let (op, alpha, beta) = (
            OpenBlas::op(self.call.matrix.op),
            scalar(1, self.dtype),
            scalar(self.call.beta.re as i8, self.dtype),
        );
        // SAFETY: Fortran's BLAS takes everything by pointer, and the arrays have these sizes.
        Ok(unsafe {
            bind_routine!(
                self, arrays, peer.library, name, (), before [], after [], offset [],
                uplo, op, diag, alpha, alpha, beta,
                [&raw const m, &raw const n, &raw const k, &raw const ld, &raw const step]
            )
        })
    }
}

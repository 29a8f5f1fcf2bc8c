//! Level 3, apart from GEMM.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use weftblas::internals::call::{Call, Flag};
use weftblas::{Complex64, DType, Scalar, Triangle};
use weftblas_check::{
    Action, Array, Failure, Inputs, Layout, Level3, Op, Operand, Structure, Structured,
    random_value, with_scalar,
};

use super::peers::{Address, Clblast, Cublas, OpenBlas, PeerCall, bind, ints, scalar};
use super::workload::{Argument, Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &["trsm f32 4096", "syrk f32 4096"],
    gpu_extra: &[
        "symm f32 4096",
        "trmm f32 4096",
        "trsm f32 4096 upper t right",
        "trsm f32 4096 64",
        "trsm f64 4096",
        "syrk f32 4095 upper t",
        "syrk f64 4096",
        "syr2k f32 4096",
        "herk c32 2048",
    ],
    cpu: &["trsm f32 768", "syrk f32 768"],
};

/// A column-major call with α = 1.
pub struct Case {
    dtype: DType,
    call: Level3,
    /// BLAS's operation: on the triangle, or on an update's inputs.
    op: Op,
    /// The square matrix stands on the right, so that `call` works on the transposes.
    right: bool,
    batch: usize,
}

/// Binds the case's routine. All three libraries order its arguments as Netlib does; they differ in
/// what comes `before` and `after` them, and in whether an `offset` follows each array.
macro_rules! bind_routine {
    (
        $case:expr, $arrays:expr, $library:expr, $name:expr, $status:ty,
        before [$($before:expr),*], after [$($after:expr),*], offset [$($offset:expr)?],
        [$side:expr, $uplo:expr, $op:expr, $diag:expr],
        [$alpha:expr, $beta:expr], real [$real_alpha:expr, $real_beta:expr],
        [$m:expr, $n:expr, $square_ld:expr, $ld:expr]
    ) => {{
        let [a, b, c] = [0, 1, $arrays.len() - 1].map(|place| $arrays[place]);
        macro_rules! with {
            ($arguments:tt) => { bind!($library, $name, $arguments -> $status) };
        }
        match ($case.call.action, $case.call.is_hermitian()) {
            (Action::Multiply, _) => with!((
                $($before,)* $side, $uplo, $m, $n, $alpha, a, $($offset,)? $square_ld,
                b, $($offset,)? $ld, $beta, c, $($offset,)? $ld, $($after),*
            )),
            (Action::MultiplyInPlace | Action::Solve, _) => with!((
                $($before,)* $side, $uplo, $op, $diag, $m, $n, $alpha, a, $($offset,)? $square_ld,
                b, $($offset,)? $ld, $($after),*
            )),
            (Action::RankOne, false) => with!((
                $($before,)* $uplo, $op, $m, $n, $alpha, a, $($offset,)? $ld,
                $beta, c, $($offset,)? $square_ld, $($after),*
            )),
            (Action::RankOne, true) => with!((
                $($before,)* $uplo, $op, $m, $n, $real_alpha, a, $($offset,)? $ld,
                $real_beta, c, $($offset,)? $square_ld, $($after),*
            )),
            (Action::RankTwo, false) => with!((
                $($before,)* $uplo, $op, $m, $n, $alpha, a, $($offset,)? $ld, b, $($offset,)? $ld,
                $beta, c, $($offset,)? $square_ld, $($after),*
            )),
            (Action::RankTwo, true) => with!((
                $($before,)* $uplo, $op, $m, $n, $alpha, a, $($offset,)? $ld, b, $($offset,)? $ld,
                $real_beta, c, $($offset,)? $square_ld, $($after),*
            )),
        }
    }};
}

impl Case {
    pub fn new(call: &Call) -> Self {
        let action = match call.name() {
            "trmm" => Action::MultiplyInPlace,
            "trsm" => Action::Solve,
            "symm" | "hemm" => Action::Multiply,
            "syrk" | "herk" => Action::RankOne,
            _ => Action::RankTwo,
        };
        let (op, right) = (call.ops[0], call.has(Flag::Right));
        let matrix = Structured {
            op: match (call.name().ends_with('k'), right) {
                (true, _) => Op::N,
                (_, true) => [Op::T, Op::N, Op::R][op as usize],
                _ => op,
            },
            ..Structured::square_of(call)
        };
        let ([alpha, beta], columns) = (call.factors(), call.sizes[1]);
        Self {
            dtype: call.dtype(),
            call: Level3 {
                action,
                matrix,
                columns,
                alpha,
                beta,
            },
            op,
            right,
            batch: call.batch(),
        }
    }

    /// How the operands other than the square one are stored.
    fn storage(&self) -> Op {
        match (self.call.updates(), self.right) {
            (true, _) => self.op,
            (_, true) => Op::T,
            _ => Op::N,
        }
    }

    /// Pointers to α and β.
    fn factors(&self) -> [*const u8; 2] {
        [1, self.call.beta.re as i8].map(|value| scalar(value, self.dtype))
    }

    /// BLAS's two sizes, and the leading dimensions of the square operand and of the others.
    fn sizes(&self) -> Result<[usize; 4]> {
        ensure!(self.batch == 1, "it has no such batched routine");
        let (order, columns) = (self.call.matrix.size[0], self.call.columns);
        let [m, n] = if self.right {
            [columns, order]
        } else {
            [order, columns]
        };
        Ok([
            m,
            n,
            order,
            if self.storage().transposes() {
                columns
            } else {
                order
            },
        ])
    }

    /// Whether the matrix is on the right, its triangle is the upper one, and its diagonal is ones.
    fn flags(&self) -> [bool; 3] {
        let matrix = &self.call.matrix;
        [
            self.right,
            matrix.triangle == Triangle::Upper,
            matrix.structure == Structure::Unit,
        ]
    }
}

/// A triangle that is all but its own inverse, so that calls in place leave B as large as it was.
///
/// With alternating signs on the diagonal, and other weight only where an odd row meets an even
/// column, its square is the identity. The remaining elements are too small to matter, but keep
/// the multipliers as busy as real data would.
fn self_inverse(dtype: DType, layout: Layout) -> Operand {
    let mut rng = fastrand::Rng::with_seed(0);
    let weight = (layout.extents[1] as f64).sqrt().recip();
    Operand::input(dtype, layout, |[_, row, col]| match (row % 2, col % 2) {
        (odd, _) if row == col => [1.0, -1.0][odd].into(),
        (1, 0) => random_value(Inputs::Random, &mut rng) * weight,
        _ => random_value(Inputs::Random, &mut rng) * weight * 1e-15,
    })
}

impl Workload for Case {
    fn prepare(&self, arguments: &mut [Argument]) {
        if matches!(self.call.action, Action::MultiplyInPlace | Action::Solve) {
            let Argument { dtype, layout, .. } = arguments[0];
            arguments[0].contents = Some(Box::new(move || self_inverse(dtype, layout)));
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let before = &arrays[arrays.len() - 1];
        let result = Operand {
            array: output.clone().into(),
            layout: before.layout,
        };
        before.verify_sample(output, 200, |index| {
            self.call.expected(Inputs::Random, arrays, &result, index)
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        let ([m, n, square_ld, ld], [side, uplo, diag]) =
            (ints(self.sizes()?)?, self.flags().map(c_int::from));
        let name = Cublas::symbol(self.dtype, self.call.name())?;
        let (handle, op, [alpha, beta]) = (peer.handle, Cublas::op(self.op), self.factors());
        // SAFETY: the types are those of cublas_api.h, and the arrays have these sizes.
        Ok(unsafe {
            // Its trmm takes an output, which may be B.
            if let (Action::MultiplyInPlace, &[a, b]) = (self.call.action, arrays) {
                bind!(peer.library, name, (handle, side, uplo, op, diag, m, n, alpha, a, square_ld, b, ld, b, ld) -> c_int)
            } else {
                bind_routine!(
                    self, arrays, peer.library, name, c_int, before [handle], after [], offset [],
                    [side, uplo, op, diag], [alpha, beta], real [alpha, beta], [m, n, square_ld, ld]
                )
            }
        })
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let ([m, n, square_ld, ld], [right, upper, unit]) =
            (self.sizes()?, self.flags().map(c_int::from));
        let (side, uplo, op, diag) = (141 + right, 122 - upper, Clblast::op(self.op)?, 131 + unit);
        let (order, queue, event) = (Clblast::COLUMN_MAJOR, peer.queue(), Clblast::NO_EVENT);
        let name = Clblast::symbol(self.dtype, self.call.name())?;
        let factors = [Complex64::ONE, self.call.beta];
        // SAFETY: the types are those of clblast_c.h, and CLBlast checks the buffers' sizes.
        Ok(unsafe {
            with_scalar!(self.dtype, T => {
                let [alpha, beta] = factors.map(T::from_c64);
                let [real_alpha, real_beta] = factors.map(<T as Scalar>::Real::from_c64);
                bind_routine!(
                    self, arrays, peer.library, name, c_int, before [order], after [queue, event],
                    offset [0usize], [side, uplo, op, diag], [alpha, beta],
                    real [real_alpha, real_beta], [m, n, square_ld, ld]
                )
            })
        })
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let ([m, n, square_ld, ld], flags) = (ints(self.sizes()?)?, self.flags());
        let letters = [[c"L", c"R"], [c"L", c"U"], [c"N", c"U"]];
        let [side, uplo, diag] =
            [0, 1, 2].map(|flag| letters[flag][usize::from(flags[flag])].as_ptr());
        let name = OpenBlas::symbol(self.dtype, self.call.name())?;
        let (op, [alpha, beta]) = (OpenBlas::op(self.op), self.factors());
        // SAFETY: Fortran's BLAS takes everything by pointer, and the arrays have these sizes.
        Ok(unsafe {
            bind_routine!(
                self, arrays, peer.library, name, (), before [], after [], offset [],
                [side, uplo, op, diag], [alpha, beta], real [alpha, beta],
                [&raw const m, &raw const n, &raw const square_ld, &raw const ld]
            )
        })
    }
}

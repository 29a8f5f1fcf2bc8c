//! Levels 2 and 3, apart from GEMV and GEMM.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use weftblas::internals::call::{Call, Flag, Kind};
use weftblas::{Complex64, DType, Scalar};
use weftblas_check::{
    Action, Array, Failure, Inputs, Layout, Level2, Level3, Op, Operand, Storage, Structure,
    Structured, random_value, with_scalar,
};

use super::peers::{Address, Clblast, Cublas, OpenBlas, PeerCall, bind, factors, ints};
use super::workload::{Argument, Family, Workload};

pub const LEVEL2: Family = Family {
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

pub const LEVEL3: Family = Family {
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
    call: Call,
    action: Action,
    /// One that stands on the right is transposed, as the other operands then are.
    matrix: Structured,
    /// The columns of the other operands, at level 3.
    columns: Option<usize>,
}

/// Binds the case's routine. All three libraries order its arguments as Netlib does; they differ in
/// what comes `before` and `after` them, and in whether an `offset` follows each array.
macro_rules! bind_routine {
    (
        $case:expr, $arrays:expr, $library:expr, $name:expr, $status:ty,
        before [$($before:expr),*], after [$($after:expr),*], offset [$($offset:expr)?],
        [$side:expr, $uplo:expr, $op:expr, $diag:expr],
        [$alpha:expr, $beta:expr], real [$real_alpha:expr, $real_beta:expr],
        [$m:expr, $n:expr, $k:expr, $lda:expr, $step:expr]
    ) => {{
        let [a, b, c] = [0, 1, $arrays.len() - 1].map(|place| $arrays[place]);
        macro_rules! with {
            ($arguments:tt) => { bind!($library, $name, $arguments -> $status) };
        }
        let Case { action, matrix, columns, .. } = *$case;
        match columns {
            None => match (action, matrix.storage) {
                (Action::Multiply, _) if matrix.structure == Structure::General => with!((
                    $($before,)* $op, $m, $n, $k, $k, $alpha, a, $($offset,)? $lda,
                    b, $($offset,)? $step, $beta, c, $($offset,)? $step, $($after),*
                )),
                (Action::Multiply, Storage::Dense) => with!((
                    $($before,)* $uplo, $n, $alpha, a, $($offset,)? $lda,
                    b, $($offset,)? $step, $beta, c, $($offset,)? $step, $($after),*
                )),
                (Action::Multiply, Storage::Banded(_)) => with!((
                    $($before,)* $uplo, $n, $k, $alpha, a, $($offset,)? $lda,
                    b, $($offset,)? $step, $beta, c, $($offset,)? $step, $($after),*
                )),
                (Action::Multiply, Storage::Packed) => with!((
                    $($before,)* $uplo, $n, $alpha, a, $($offset,)?
                    b, $($offset,)? $step, $beta, c, $($offset,)? $step, $($after),*
                )),
                (Action::MultiplyInPlace | Action::Solve, Storage::Dense) => with!((
                    $($before,)* $uplo, $op, $diag, $n, a, $($offset,)? $lda,
                    c, $($offset,)? $step, $($after),*
                )),
                (Action::MultiplyInPlace | Action::Solve, Storage::Banded(_)) => with!((
                    $($before,)* $uplo, $op, $diag, $n, $k, a, $($offset,)? $lda,
                    c, $($offset,)? $step, $($after),*
                )),
                (Action::MultiplyInPlace | Action::Solve, Storage::Packed) => with!((
                    $($before,)* $uplo, $op, $diag, $n, a, $($offset,)?
                    c, $($offset,)? $step, $($after),*
                )),
                (Action::RankOne, _) if matrix.structure == Structure::General => with!((
                    $($before,)* $m, $n, $alpha, a, $($offset,)? $step, b, $($offset,)? $step,
                    c, $($offset,)? $lda, $($after),*
                )),
                (Action::RankOne, Storage::Packed) => with!((
                    $($before,)* $uplo, $n, $real_alpha, a, $($offset,)? $step,
                    c, $($offset,)? $($after),*
                )),
                (Action::RankOne, _) => with!((
                    $($before,)* $uplo, $n, $real_alpha, a, $($offset,)? $step,
                    c, $($offset,)? $lda, $($after),*
                )),
                (Action::RankTwo, Storage::Packed) => with!((
                    $($before,)* $uplo, $n, $alpha, a, $($offset,)? $step,
                    b, $($offset,)? $step, c, $($offset,)? $($after),*
                )),
                (Action::RankTwo, _) => with!((
                    $($before,)* $uplo, $n, $alpha, a, $($offset,)? $step,
                    b, $($offset,)? $step, c, $($offset,)? $lda, $($after),*
                )),
            },
            Some(_) => match (action, matrix.structure == Structure::Hermitian) {
                (Action::Multiply, _) => with!((
                    $($before,)* $side, $uplo, $m, $n, $alpha, a, $($offset,)? $lda,
                    b, $($offset,)? $step, $beta, c, $($offset,)? $step, $($after),*
                )),
                (Action::MultiplyInPlace | Action::Solve, _) => with!((
                    $($before,)* $side, $uplo, $op, $diag, $m, $n, $alpha, a, $($offset,)? $lda,
                    b, $($offset,)? $step, $($after),*
                )),
                (Action::RankOne, false) => with!((
                    $($before,)* $uplo, $op, $m, $n, $alpha, a, $($offset,)? $step,
                    $beta, c, $($offset,)? $lda, $($after),*
                )),
                (Action::RankOne, true) => with!((
                    $($before,)* $uplo, $op, $m, $n, $real_alpha, a, $($offset,)? $step,
                    $real_beta, c, $($offset,)? $lda, $($after),*
                )),
                (Action::RankTwo, false) => with!((
                    $($before,)* $uplo, $op, $m, $n, $alpha, a, $($offset,)? $step, b, $($offset,)? $step,
                    $beta, c, $($offset,)? $lda, $($after),*
                )),
                (Action::RankTwo, true) => with!((
                    $($before,)* $uplo, $op, $m, $n, $alpha, a, $($offset,)? $step, b, $($offset,)? $step,
                    $real_beta, c, $($offset,)? $lda, $($after),*
                )),
            },
        }
    }};
}

impl Case {
    pub fn new(call: &Call) -> Self {
        let (name, kind, [rows, second, ..]) = (call.name(), call.routine.kind(), call.sizes);
        let action = match &name[2..] {
            "sv" | "sm" => Action::Solve,
            "mv" | "mm" if name.starts_with('t') => Action::MultiplyInPlace,
            "mv" | "mm" => Action::Multiply,
            "r2" | "r2k" => Action::RankTwo,
            _ => Action::RankOne,
        };
        let matrix = Structured {
            structure: match &name[..1] {
                "g" => Structure::General,
                "s" => Structure::Symmetric,
                "h" => Structure::Hermitian,
                _ if call.has(Flag::Unit) => Structure::Unit,
                _ => Structure::Triangular,
            },
            storage: match &name[1..2] {
                "b" => Storage::Banded([second; 2]),
                "p" => Storage::Packed,
                _ => Storage::Dense,
            },
            triangle: call.triangle(),
            size: [rows, if kind == Kind::Ger { second } else { rows }],
            op: match call.ops[0] {
                // An update's operation is on its inputs.
                _ if kind == Kind::Syrk => Op::N,
                op if call.has(Flag::Right) => Op::new(!op.transposes(), op.conjugates()),
                op => op,
            },
        };
        let is_level3 = matches!(kind, Kind::Symm | Kind::Syrk | Kind::TriangularMm);
        Self {
            call: *call,
            action,
            matrix,
            columns: is_level3.then_some(second),
        }
    }

    /// For a peer: m, n, the band's width, the structured matrix's leading dimension, and the
    /// other operands' increment or leading dimension.
    fn sizes(&self) -> Result<[usize; 5]> {
        ensure!(self.call.batch() == 1, "it has no such batched routine");
        let ([rows, cols], [below, above]) = (self.matrix.size, self.matrix.band());
        let lda = match self.matrix.storage {
            Storage::Packed => 0,
            _ => self.matrix.array_extents(1)[1],
        };
        let has_turned_inputs = self.action.updates() && self.call.ops[0].transposes();
        Ok(match self.columns {
            None => [rows, cols, below.max(above), lda, 1],
            Some(columns) if self.call.has(Flag::Right) => [columns, rows, 0, lda, columns],
            Some(columns) if has_turned_inputs => [rows, columns, 0, lda, columns],
            Some(columns) => [rows, columns, 0, lda, rows],
        })
    }

    /// Whether the matrix is on the right, its triangle is the upper one, and its diagonal is ones.
    fn flags(&self) -> [bool; 3] {
        [Flag::Right, Flag::Upper, Flag::Unit].map(|flag| self.call.has(flag))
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
        if matches!(self.action, Action::MultiplyInPlace | Action::Solve) {
            let Argument { dtype, layout, .. } = arguments[0];
            let matrix = self.matrix;
            arguments[0].contents = Some(match self.columns {
                None => Box::new(move || near_identity(dtype, layout, matrix)),
                Some(_) => Box::new(move || self_inverse(dtype, layout)),
            });
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let (action, matrix, [alpha, beta]) = (self.action, self.matrix, self.call.factors());
        let before = &arrays[arrays.len() - 1];
        let result = Operand {
            array: output.cycled(output.len()).into(),
            layout: before.layout,
        };
        let Some(columns) = self.columns else {
            let call = Level2 {
                action,
                matrix,
                alpha,
                beta,
            };
            return before.verify_sample(output, 100, |at| {
                call.expected(Inputs::Random, arrays, &result, at)
            });
        };
        let call = Level3 {
            action,
            matrix,
            columns,
            alpha,
            beta,
        };
        before.verify_sample(output, 200, |at| {
            call.expected(Inputs::Random, arrays, &result, at)
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        let (call, [m, n, k, lda, step]) = (&self.call, ints(self.sizes()?)?);
        let [side, uplo, diag] = self.flags().map(c_int::from);
        let name = Cublas::symbol(call.dtype(), call.name())?;
        let (handle, op, [alpha, beta]) = (peer.handle, Cublas::op(call.ops[0]), factors(call));
        // SAFETY: the types are those of cublas_api.h, and the arrays have these sizes.
        Ok(unsafe {
            // Its trmm takes an output, which may be B.
            if let ("trmm", &[a, b]) = (call.name(), arrays) {
                bind!(peer.library, name, (handle, side, uplo, op, diag, m, n, alpha, a, lda, b, step, b, step) -> c_int)
            } else {
                bind_routine!(
                    self, arrays, peer.library, name, c_int, before [handle], after [], offset [],
                    [side, uplo, op, diag], [alpha, beta], real [alpha, beta], [m, n, k, lda, step]
                )
            }
        })
    }

    fn clblast(&self, peer: &Clblast, arrays: &[Address]) -> Result<PeerCall> {
        let (call, [m, n, k, lda, step]) = (&self.call, self.sizes()?);
        let ([right, upper, unit], op) = (self.flags().map(c_int::from), Clblast::op(call.ops[0])?);
        let (side, uplo, diag) = (141 + right, 122 - upper, 131 + unit);
        let (order, queue, event) = (Clblast::COLUMN_MAJOR, peer.queue(), Clblast::NO_EVENT);
        let name = Clblast::symbol(call.dtype(), call.name())?;
        // SAFETY: the types are those of clblast_c.h, and CLBlast checks the buffers' sizes.
        Ok(unsafe {
            with_scalar!(call.dtype(), T => {
                let [alpha, beta] = call.factors().map(T::from_c64);
                let [real_alpha, real_beta] = call.factors().map(<T as Scalar>::Real::from_c64);
                bind_routine!(
                    self, arrays, peer.library, name, c_int, before [order], after [queue, event],
                    offset [0usize], [side, uplo, op, diag], [alpha, beta],
                    real [real_alpha, real_beta], [m, n, k, lda, step]
                )
            })
        })
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let (call, [m, n, k, lda, step], flags) = (&self.call, ints(self.sizes()?)?, self.flags());
        let letters = [[c"L", c"R"], [c"L", c"U"], [c"N", c"U"]];
        let [side, uplo, diag] =
            [0, 1, 2].map(|flag| letters[flag][usize::from(flags[flag])].as_ptr());
        let name = OpenBlas::symbol(call.dtype(), call.name())?;
        let (op, [alpha, beta]) = (OpenBlas::op(call.ops[0]), factors(call));
        // SAFETY: Fortran's BLAS takes everything by pointer, and the arrays have these sizes.
        Ok(unsafe {
            bind_routine!(
                self, arrays, peer.library, name, (), before [], after [], offset [],
                [side, uplo, op, diag], [alpha, beta], real [alpha, beta],
                [&raw const m, &raw const n, &raw const k, &raw const lda, &raw const step]
            )
        })
    }
}

//! One checked GEMM or GEMV.

use fastrand::Rng;
use weftblas::internals::{Force, Precision};
use weftblas::{Activation, Complex64, DType, Stream};

use crate::case::remarked;
use crate::cases::POISON;
use crate::{
    Case, Failure, Group, Index, Inputs, Layout, Op, Operand, Product, Scope, Spacing,
    random_element, random_value, round,
};

/// A's rows, B's columns and the batch repeat with these periods. Every element of a large product
/// is then one of a few sums, and as the periods are primes, no slip by a tile or lane is hidden.
const PERIODS: Index = [5, 29, 31];
/// Past this depth the rounding bound could hide a lost term, so sums are made exact.
pub const MAX_ROUNDED_DEPTH: usize = 400;

/// What a product's program may depend on.
#[derive(Clone, Copy)]
pub struct Form {
    pub gemv: bool,
    pub dtype: DType,
    pub tf32: bool,
    /// Bytes that are written as a floating-point type get scales.
    pub output: DType,
    pub ops: [Op; 2],
    /// Of A, B and C.
    pub spacings: [Spacing; 3],
    pub bias: bool,
    pub activation: Option<Activation>,
}

impl Form {
    pub fn gemm(dtype: DType, ops: [Op; 2], spacings: [Spacing; 3]) -> Self {
        let real = |op: Op| Op::new(op.transposes(), op.conjugates() && dtype.is_complex());
        Self {
            gemv: false,
            dtype,
            tf32: false,
            output: Precision::of(dtype).output,
            ops: ops.map(real),
            spacings,
            bias: false,
            activation: None,
        }
    }

    pub fn gemv(dtype: DType, ops: [Op; 2], spacings: [Spacing; 3]) -> Self {
        Self {
            gemv: true,
            ..Self::gemm(dtype, ops, spacings)
        }
    }

    /// Moves m, n and k to the nearest sizes that its spacings allow, on the same side of `tile`.
    pub fn fit(&self, mut sizes: [usize; 3], tile: [usize; 3]) -> [usize; 3] {
        let [a, b] = self.ops.map(Op::transposes);
        let contiguous = [if a { 2 } else { 0 }, if b { 1 } else { 2 }, 0];
        let run = 16 / self.dtype.size();
        for (axis, size) in sizes.iter_mut().enumerate() {
            let has = |spacing| {
                (0..3)
                    .any(|operand| contiguous[operand] == axis && self.spacings[operand] == spacing)
            };
            if has(Spacing::Aligned) {
                let just_below = *size > run && (*size + 1).is_multiple_of(tile[axis]);
                *size = if just_below {
                    *size / run * run
                } else {
                    size.next_multiple_of(run)
                };
            } else if has(Spacing::Padded) {
                *size |= 1;
            }
        }
        sizes
    }

    /// A product of m, n and k, with factors drawn from `rng`.
    pub fn trial(self, sizes: [usize; 3], batch: usize, rng: &mut Rng) -> Trial {
        let exact = sizes[2] > MAX_ROUNDED_DEPTH || rng.u8(..3) == 0;
        // With exact sums the factors are too, so a kernel may apply them before or after a split.
        let mut factor = || match exact {
            true => random_value(Inputs::SmallIntegers, rng) + 0.5,
            false => random_value(Inputs::Any, rng),
        };
        let [alpha, beta] =
            [factor(), factor()].map(|factor| round(self.output.accumulator(), factor));
        let alpha = [alpha, alpha, Complex64::ONE][rng.usize(..3)];
        let beta = [beta, beta, Complex64::ZERO, Complex64::ZERO, Complex64::ONE][rng.usize(..5)];
        Trial {
            form: self,
            sizes,
            batch,
            product: Product {
                alpha,
                beta,
                tf32: self.tf32,
                activation: self.activation,
            },
            inputs: if exact {
                Inputs::SmallIntegers
            } else {
                Inputs::Any
            },
            by_rows: !self.gemv && rng.u8(..3) == 0,
            seed: rng.u64(..),
        }
    }
}

/// One product.
#[derive(Clone, Copy)]
pub struct Trial {
    form: Form,
    sizes: [usize; 3],
    batch: usize,
    pub product: Product,
    inputs: Inputs,
    /// The call is Cᵀ = Bᵀ·Aᵀ, whose output is row-major.
    by_rows: bool,
    seed: u64,
}

/// Random rows of one length, repeated.
struct Lines {
    values: Vec<Complex64>,
    extents: Index,
}

impl Lines {
    fn new(trial: &Trial, [batch, count, len]: Index, period: usize, rng: &mut Rng) -> Self {
        let extents = [batch.min(PERIODS[0]), count.min(period), len];
        let value = |_| random_element(trial.form.dtype, trial.inputs, rng);
        Self {
            values: (0..extents.iter().product()).map(value).collect(),
            extents,
        }
    }

    fn line(&self, member: usize, line: usize) -> &[Complex64] {
        let [batch, count, len] = self.extents;
        &self.values[(member % batch * count + line % count) * len..][..len]
    }
}

impl Trial {
    /// Its multiply-adds.
    pub fn work(&self) -> usize {
        self.batch * self.sizes.iter().product::<usize>()
    }

    pub fn case(self, force: Option<Force>) -> Case {
        let Self {
            form,
            sizes: [m, n, k],
            batch,
            product,
            ..
        } = self;
        let ([op_a, op_b], [a, b, c]) = (form.ops, form.spacings);
        let mut details = format!("{op_a:?}{op_b:?} ");
        details += &if a == b && b == c {
            a.to_string()
        } else {
            format!("{a}/{b}/{c}")
        };
        details += &if form.gemv {
            format!(" {m}x{k}")
        } else {
            format!(" {m}x{n}x{k}")
        };
        let remarks = [
            (batch != 1, format!("batch={batch}")),
            (product.alpha == Complex64::ZERO, "alpha=0".into()),
            (product.beta == Complex64::ZERO, "beta=0".into()),
            (self.by_rows, "by-rows".into()),
            (
                form.output != Precision::of(form.dtype).output,
                format!("{}-out", form.output),
            ),
            (form.bias, "bias".into()),
            (form.activation == Some(Activation::Relu), "relu".into()),
            (form.activation == Some(Activation::Gelu), "gelu".into()),
        ];
        let details = remarked(details, remarks);
        let routine = if form.gemv { "gemv" } else { "gemm" };
        let dtype = if form.tf32 { "tf32" } else { form.dtype.name() };
        Case::new(routine, force, dtype, details, move |stream| {
            self.run(stream)
        })
    }

    fn run(&self, stream: &mut Stream) -> Result<(), Failure> {
        let Self {
            form,
            sizes: [m, n, k],
            batch,
            product,
            inputs,
            ..
        } = *self;
        let rng = &mut Rng::with_seed(self.seed);
        let output_type = form.output;
        // Now and then a whole batch shares A or B.
        let [a_batch, b_batch] =
            [[batch, batch], [batch, batch], [1, batch], [batch, 1]][rng.usize(..4)];
        let rows = Lines::new(self, [a_batch, m, k], PERIODS[1], rng);
        let cols = Lines::new(self, [b_batch, n, k], PERIODS[2], rng);
        let read = |factor: Complex64, value| {
            if factor == Complex64::ZERO {
                POISON
            } else {
                value
            }
        };

        let layout = Layout::new([a_batch, m, k], form.ops[0], form.spacings[0], rng);
        let a = Operand::input(form.dtype, layout, |[member, row, step]| {
            read(product.alpha, rows.line(member, row)[step])
        });
        let layout = Layout::new([b_batch, k, n], form.ops[1], form.spacings[1], rng);
        let b = Operand::input(form.dtype, layout, |[member, step, col]| {
            read(product.alpha, cols.line(member, col)[step])
        });
        let layout = Layout::new([batch, m, n], Op::N, form.spacings[2], rng);
        let c = Operand::output(output_type, layout, |_| {
            read(product.beta, random_value(inputs, rng))
        });
        let bias = form.bias.then(|| {
            let extents = if rng.bool() { [1, m, 1] } else { [1, 1, n] };
            let layout = Layout::new(extents, Op::N, form.spacings[2], rng);
            Operand::input(output_type, layout, |_| random_value(inputs, rng))
        });
        let scales = (form.dtype.is_integer() && !output_type.is_integer()).then(|| {
            [[a_batch, m, 1], [b_batch, 1, n]].map(|extents| {
                let layout = Layout::new(extents, Op::N, form.spacings[2], rng);
                // Small enough that no result overflows a half.
                Operand::input(DType::F32, layout, |_| {
                    random_value(Inputs::Any, rng) / 64.0
                })
            })
        });

        let arithmetic = product.arithmetic(form.dtype, inputs);
        let distinct = Layout::packed(
            [0, 1, 2].map(|axis| [batch, m, n][axis].min(PERIODS[axis])),
            Op::N,
        );
        let sum = |[member, row, col]: Index| {
            arithmetic.dot(
                rows.line(member, row)
                    .iter()
                    .copied()
                    .zip(cols.line(member, col).iter().copied()),
            )
        };
        let sums: Vec<_> = distinct.indices().map(sum).collect();
        let expected = |[member, row, col]: Index| {
            let index = if self.by_rows {
                [member, col, row]
            } else {
                [member, row, col]
            };
            let sum = sums[distinct.position([0, 1, 2].map(|axis| index[axis] % PERIODS[axis]))];
            let scale = |sum, scales: &Operand| {
                product
                    .arithmetic(DType::F32, inputs)
                    .scale(scales.broadcast(index), sum)
            };
            let sum = scales.iter().flatten().fold(sum, scale);
            product.expected(sum, &c, bias.as_ref(), index)
        };

        let turn = |operand: &Operand| {
            if self.by_rows {
                operand.transposed()
            } else {
                operand.clone()
            }
        };
        let (left, right) = if self.by_rows { (&b, &a) } else { (&a, &b) };
        let (left, right) = (turn(left).upload(stream)?, turn(right).upload(stream)?);
        let added = bias
            .as_ref()
            .map(|bias| turn(bias).upload(stream))
            .transpose()?;
        let mut factors = (scales.iter().flatten())
            .map(|scales| turn(scales).upload(stream))
            .collect::<Result<Vec<_>, _>>()?;
        if self.by_rows {
            factors.reverse();
        }
        let call = |stream: &mut Stream, output: &_| match &factors[..] {
            _ if form.gemv => product.gemv(stream, [&left, &right, output]),
            [rows, cols] => product.gemm_scaled(
                stream,
                [&left, &right, output],
                [rows, cols],
                added.as_ref(),
            ),
            _ => product.gemm(stream, [&left, &right, output], added.as_ref()),
        };
        turn(&c).check_call(stream, call, expected)
    }
}

/// BLAS's rules for a zero factor and for empty operands, and extents of one.
pub fn degenerate(form: Form, rng: &mut Rng) -> Vec<Trial> {
    let n = if form.gemv { 1 } else { 6 };
    let mut trials = Vec::new();
    for beta in [0.0, 1.0, -1.5].map(|beta| round(form.output.accumulator(), beta.into())) {
        let mut unread = form.trial([37, n, 9], 2, rng);
        (unread.product.alpha, unread.product.beta) = (Complex64::ZERO, beta);
        let mut no_terms = form.trial([37, n, 0], 1, rng);
        no_terms.product.beta = beta;
        trials.extend([unread, no_terms]);
    }
    let shapes = [
        ([0, n, 5], 1),
        ([5, n, 5], 0),
        ([1, 1, 1], 3),
        ([1, n, 70], 1),
        ([70, 1, 33], 1),
        ([9, n, 1], 1),
    ];
    trials.extend(shapes.map(|(sizes, batch)| form.trial(sizes, batch, rng)));
    trials.extend((!form.gemv).then(|| form.trial([5, 0, 5], 1, rng)));
    trials
}

/// The trials that the device can afford, each with the device's own choice of kernel.
pub fn unforced(scope: &Scope, mut trials: Vec<Trial>) -> Group {
    trials.retain(|trial| match trial.form.gemv {
        true => scope.affords_pass(trial.work()),
        false => scope.affords(trial.work()),
    });
    trials.into_iter().map(|trial| trial.case(None)).collect()
}

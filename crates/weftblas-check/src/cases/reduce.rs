//! Sums, norms and extremes.

use weftblas::{Complex64, DType, Extreme, IndexBuffer, Stream};

use super::sweep::{Draw, Setting, range};
use crate::cases::POISON;
use crate::{Arithmetic, Expected, Failure, Group, Inputs, Operand, Resident, Scope, Spacing};
use crate::{random_value, round, with_scalar};

/// A reduction to one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sum {
    /// Σ x·y.
    Dot,
    /// Σ x.
    Plain,
    /// Σ |Re x| + |Im x|.
    Asum,
    /// √Σ |x|².
    Nrm2,
}

impl Sum {
    /// Each, with the name of its routine.
    pub const ALL: [(&str, Self); 4] = [
        ("dot", Self::Dot),
        ("sum", Self::Plain),
        ("asum", Self::Asum),
        ("nrm2", Self::Nrm2),
    ];

    /// The type of its result, for vectors of `dtype`.
    pub fn result(self, dtype: DType) -> DType {
        match self {
            Self::Dot | Self::Plain => dtype,
            Self::Asum | Self::Nrm2 => dtype.real(),
        }
    }

    /// Enqueues it. Only a dot product reads `y`.
    pub fn store(
        self,
        stream: &mut Stream,
        [x, y, result]: [&Resident; 3],
    ) -> weftblas::Result<()> {
        macro_rules! store {
            ($T:ty => $Out:ty) => {
                match self {
                    Self::Dot => stream
                        .dot::<$T>(x.vector()?, y.vector()?)
                        .store::<$Out>(result.vector_mut()?),
                    Self::Plain => stream
                        .sum::<$T>(x.vector()?)
                        .store::<$Out>(result.vector_mut()?),
                    Self::Asum => stream
                        .asum::<$T>(x.vector()?)
                        .store::<<$Out as weftblas::Scalar>::Real>(result.vector_mut()?),
                    Self::Nrm2 => stream
                        .nrm2::<$T>(x.vector()?)
                        .store::<<$Out as weftblas::Scalar>::Real>(result.vector_mut()?),
                }
            };
        }
        with_scalar!(x.dtype(), T => match result.dtype().is_half() {
            true => store!(T => T),
            false => store!(T => <T as weftblas::Scalar>::Acc),
        })
    }

    /// What it should give for vectors of such `inputs`.
    pub fn expected(self, inputs: Inputs, x: &Operand, y: &Operand) -> Expected {
        let arithmetic = Arithmetic::new(x.array.dtype(), inputs);
        let elements = || x.layout.indices().map(|at| x.get(at));
        match self {
            Self::Dot => arithmetic.dot(x.layout.indices().map(|at| (x.get(at), y.get(at)))),
            Self::Plain => arithmetic.dot(elements().map(|x| (x, Complex64::ONE))),
            Self::Asum => arithmetic.dot(elements().map(|x| (x.l1_norm().into(), Complex64::ONE))),
            Self::Nrm2 => {
                let largest = elements().fold(f64::MIN_POSITIVE, |most, x| {
                    most.max(x.re.abs()).max(x.im.abs())
                });
                let unit = 2f64.powi(largest.log2() as i32);
                let squares = arithmetic.dot(elements().map(|x| (x / unit, x.conj() / unit)));
                let norm = squares.value.re.sqrt();
                // OpenCL allows a root three units in the last place.
                let error =
                    squares.error / norm.max(f64::MIN_POSITIVE) + 4.0 * arithmetic.epsilon * norm;
                Expected {
                    value: (norm * unit).into(),
                    error: error * unit,
                }
            }
        }
    }
}

pub fn groups(scope: &Scope) -> Vec<Group> {
    let settings = |topic| Setting::forced(scope, "reduce", topic).into_iter();
    let sums = settings("sums").map(|setting| sums(scope, setting));
    let extremes = settings("extremes").map(|setting| extremes(scope, setting));
    let wide = settings("wide")
        .filter(|setting| setting.dtype == DType::F32 && scope.device.info().has_f64);
    sums.chain(extremes)
        .chain(wide.map(|setting| wide_sums(scope, setting)))
        .collect()
}

fn sums(scope: &Scope, mut setting: Setting) -> Group {
    for (routine, sum) in Sum::ALL {
        for (len, spacing) in setting.vectors(scope) {
            // Exact sums show one lost element; random ones show lost precision.
            let inputs = if len > 1000 {
                Inputs::SmallIntegers
            } else {
                Inputs::Any
            };
            setting.add(routine, format!("{spacing} {len}"), move |stream, draw| {
                let [x, y] = [(); 2].map(|()| {
                    let layout = draw.layout([1, len, 1], spacing, true);
                    Operand::input(draw.dtype, layout, |_| random_value(inputs, &mut draw.rng))
                });
                check_sum(stream, draw, sum, inputs, [&x, &y])
            });
        }
    }
    setting.add("dot", "4096 ones", |stream, draw| {
        let layout = draw.layout([1, 4096, 1], Spacing::Packed, false);
        let ones = Operand::input(draw.dtype, layout, |_| Complex64::ONE);
        check_sum(stream, draw, Sum::Dot, Inputs::SmallIntegers, [&ones; 2])
    });
    // Sizes from one end of the range to the other, each spread over a few powers of two.
    let [low, high] = range(setting.dtype).map(f64::log2);
    for step in 0..=40 {
        let size = (low + 2.0 + (high - low - 8.0) * f64::from(step) / 40.0).exp2();
        setting.add(
            "nrm2",
            format!("of size {size:.0e}"),
            move |stream, draw| {
                let layout = draw.layout([1, 70, 1], Spacing::Aligned, true);
                let x = Operand::input(draw.dtype, layout, |_| {
                    Complex64::new(1.0, -1.0) * size * (4.0 * draw.rng.f64() - 2.0).exp2()
                });
                check_sum(stream, draw, Sum::Nrm2, Inputs::Any, [&x; 2])
            },
        );
    }
    setting.add("nrm2", "infinity and NaN", special_norms);
    setting.cases
}

fn check_sum(
    stream: &mut Stream,
    draw: &mut Draw,
    sum: Sum,
    inputs: Inputs,
    [x, y]: [&Operand; 2],
) -> Result<(), Failure> {
    let expected = sum.expected(inputs, x, y);
    let narrow = expected.value.l1_norm() < range(draw.dtype)[1] && draw.rng.bool();
    let dtype = if narrow {
        draw.dtype
    } else {
        draw.dtype.accumulator()
    };
    let result = draw.holding(sum.result(dtype), &[POISON]);
    let [x, y] = [x.upload(stream)?, y.upload(stream)?];
    result.check_call(
        stream,
        |stream, result| sum.store(stream, [&x, &y, result]),
        |_| expected,
    )
}

fn special_norms(stream: &mut Stream, draw: &mut Draw) -> Result<(), Failure> {
    let ([tiny, huge], infinity, nan) = (range(draw.dtype), f64::INFINITY, f64::NAN);
    for (values, right) in [
        ([0.0, -0.0], 0.0),
        ([1.0, -infinity], infinity),
        ([infinity, infinity], infinity),
        ([nan, infinity], nan),
        ([huge, nan], nan),
        ([tiny, nan], nan),
    ] {
        let x = draw
            .holding(draw.dtype, &values.map(Complex64::from))
            .upload(stream)?;
        let norm = with_scalar!(draw.dtype, T => weftblas::Scalar::to_c64(stream.nrm2::<T>(x.vector()?).fetch()?).re);
        if norm != right && !(norm.is_nan() && right.is_nan()) {
            return Err(Failure::Wrong(format!("the norm of {values:?} is {norm}")));
        }
    }
    Ok(())
}

/// Products that `f32` would round, and an addend that all but cancels their sum.
fn wide_sums(scope: &Scope, mut setting: Setting) -> Group {
    for (len, spacing) in setting.vectors(scope) {
        setting.add(
            "dsdot",
            format!("and sdsdot {spacing} {len}"),
            move |stream, draw| {
                let [x, y] = [(); 2].map(|()| draw.input([1, len, 1], spacing));
                let wide = Arithmetic::new(DType::F64, Inputs::Any);
                let sum = wide.dot(x.layout.indices().map(|at| (x.get(at), y.get(at))));
                let addend = round(DType::F32, -sum.value);
                let [x, y] = [x.upload(stream)?, y.upload(stream)?];
                draw.holding(DType::F64, &[POISON]).check_call(
                    stream,
                    |stream, result| {
                        stream
                            .dsdot(x.vector()?, y.vector()?)
                            .store::<f64>(result.vector_mut()?)
                    },
                    |_| sum,
                )?;
                draw.holding(DType::F32, &[POISON]).check_call(
                    stream,
                    |stream, result| {
                        stream
                            .sdsdot(addend.re as f32, x.vector()?, y.vector()?)
                            .store::<f32>(result.vector_mut()?)
                    },
                    |_| wide.add(sum, Expected::exact(addend)),
                )
            },
        );
    }
    setting.cases
}

const EXTREMES: [&str; 4] = ["amax", "amin", "max", "min"];

/// Starts the search called `routine`.
fn extreme<'a>(
    stream: &'a mut Stream,
    routine: &str,
    x: &'a Resident,
) -> weftblas::Result<Extreme<'a>> {
    Ok(with_scalar!(x.dtype(), T => match routine {
        "amax" => stream.amax::<T>(x.vector()?),
        "amin" => stream.amin::<T>(x.vector()?),
        "max" => stream.max::<T>(x.vector()?),
        _ => stream.min::<T>(x.vector()?),
    }))
}

/// The position that the search called `routine` should find: Netlib's loop.
pub fn first_extreme(routine: &str, x: &Operand) -> Option<usize> {
    let dtype = x.array.dtype();
    let rank = |i: usize| {
        let value = x.get([0, i, 0]);
        let size = |z: Complex64| round(dtype.real(), z.l1_norm().into()).re;
        let rank = match dtype.is_complex() {
            // The second number orders sizes that overflow.
            true => (size(value), size(value / 2.0)),
            false if routine.starts_with('a') => (value.re.abs(), 0.0),
            false => (value.re, 0.0),
        };
        if routine.ends_with("min") {
            (-rank.0, -rank.1)
        } else {
            rank
        }
    };
    let ranked = (0..x.layout.extents[1]).map(|i| (i, rank(i)));
    ranked
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map(|best| best.0)
}

fn extremes(scope: &Scope, mut setting: Setting) -> Group {
    for routine in EXTREMES {
        for (len, spacing) in setting.vectors(scope) {
            setting.add(routine, format!("{spacing} {len}"), move |stream, draw| {
                let layout = draw.layout([1, len, 1], spacing, true);
                let mut x = Operand::input(draw.dtype, layout, |_| {
                    match draw.rng.usize(..len.max(30)) {
                        // Each extreme comes a few times, anywhere.
                        ..12 => Complex64::new(2.0, -2.0) * f64::from(draw.rng.i8(-1..=1)),
                        _ => draw.factor(),
                    }
                });
                check_extreme(stream, routine, &x)?;
                x = Operand::input(draw.dtype, layout, |[_, i, _]| match i + 1 == len {
                    true => [-2.0, 0.5, 2.0, -0.5]
                        [EXTREMES.iter().position(|&r| r == routine).unwrap_or(0)]
                    .into(),
                    false => Complex64::ONE,
                });
                check_extreme(stream, routine, &x)
            });
        }
        setting.add(routine, "at the ends of the range", move |stream, draw| {
            let ([tiny, huge], infinity, nan) = (range(draw.dtype), f64::INFINITY, f64::NAN);
            for values in [
                [0.0, 5.0, 5.0],
                [0.0, -0.0, 0.0],
                [-0.0, 0.0, -0.0],
                [-huge, -0.7 * huge, -0.8 * huge],
                [0.7 * huge, huge, 0.6 * huge],
                [2.0 * tiny, 3.0 * tiny, tiny],
                [huge / 4.0, infinity, -infinity],
                [-infinity; 3],
                [1.0, nan, 2.0],
                [2.0, nan, 1.0],
                [nan, 1.0, 2.0],
                [nan; 3],
            ] {
                let x = draw.holding(draw.dtype, &values.map(|part| Complex64::new(part, part)));
                check_extreme(stream, routine, &x)?;
            }
            Ok(())
        });
    }
    setting.cases
}

fn check_extreme(stream: &mut Stream, routine: &str, x: &Operand) -> Result<(), Failure> {
    let (on_device, result) = (x.upload(stream)?, IndexBuffer::zeros(stream, 3)?);
    extreme(stream, routine, &on_device)?.store(&result, 1)?;
    let fetched = extreme(stream, routine, &on_device)?.fetch()?;
    let (stored, right) = (result.download(stream)?, first_extreme(routine, x));
    if fetched == right && stored == [0, right.unwrap_or(0) as u32, 0] {
        return Ok(());
    }
    let start: Vec<_> = x.layout.indices().take(3).map(|at| x.get(at).re).collect();
    Err(Failure::Wrong(format!(
        "it fetched {fetched:?} and stored {stored:?}, not {right:?}, of a vector that starts {start:?}"
    )))
}

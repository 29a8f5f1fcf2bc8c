//! The routines on arrays of any rank. Their inputs are small whole numbers, so most results are exact.
//!
//! Each runs on small arrays, which take the general programs, and on large ones, which get their own.

use fastrand::Rng;
use weftblas::array::ElementType::{self, Bool, I8, I32, I64};
use weftblas::array::{Fold, Input, Operation};
use weftblas::{DType, DeviceKind, Stream};

use crate::tensor::Order::{self, Columns, Rows, Tangled};
use crate::tensor::{Mirrored, index_at, position_of};
use crate::{Case, Failure, Group, Scope};

/// What a case's arrays are like.
#[derive(Clone, Debug)]
struct Draw {
    dtype: DType,
    shape: Vec<usize>,
    /// Of the input, and of the output.
    orders: [Order; 2],
    axis: usize,
    variant: usize,
}

type Body = fn(&mut Stream, &mut Rng, &Draw) -> Result<(), Failure>;

pub fn groups(scope: &Scope) -> Vec<Group> {
    let routines: [(&str, Body); 6] = [
        ("elementwise", elementwise),
        ("fold", fold),
        ("scan", scan),
        ("softmax", normalize),
        ("sort", sort),
        ("gather", gather),
    ];
    let mut groups = Vec::new();
    for (routine, body) in routines.into_iter().filter(|_| scope.includes_tuned()) {
        let mut rng = scope.rng(routine);
        let takes_complex = ["elementwise", "scan", "gather"].contains(&routine);
        let mut dtypes = Vec::from_iter(
            scope
                .dtypes()
                .filter(|dtype| takes_complex || !dtype.is_complex()),
        );
        rng.shuffle(&mut dtypes);
        dtypes.truncate(if scope.quick { 1 } else { usize::MAX });
        for dtype in dtypes {
            let draws = draws(scope, dtype, &mut rng);
            groups.push(Vec::from_iter(draws.into_iter().map(|draw| {
                let Draw {
                    shape,
                    orders,
                    axis,
                    variant,
                    ..
                } = &draw;
                let details = format!("{shape:?} {orders:?} axis={axis} variant={variant}");
                let seed = rng.u64(..);
                Case::new(routine, None, dtype, details, move |stream| {
                    body(stream, &mut Rng::with_seed(seed), &draw)
                })
            })));
        }
    }
    groups
}

fn draws(scope: &Scope, dtype: DType, rng: &mut Rng) -> Vec<Draw> {
    let mut draws = Vec::new();
    let mut add = |shape: Vec<usize>, orders, axis, variant| {
        draws.push(Draw {
            dtype,
            shape,
            orders,
            axis,
            variant,
        });
    };
    for variant in 0..if scope.quick { 12 } else { 36 } {
        // Every third has more axes than one launch takes.
        let (rank, most) = if variant % 3 == 2 {
            (8, 2)
        } else {
            (rng.usize(1..4), 9)
        };
        let shape = Vec::from_iter(
            (0..rank).map(|_| rng.usize(most / 8 + usize::from(rank == 8) * 2..=most)),
        );
        add(shape, [Tangled; 2], rng.usize(..rank), variant);
    }
    let side = match scope.device.info() {
        info if info.is_oclgrind() => 48,
        info if info.kind == DeviceKind::Cpu => 192,
        _ => 384,
    };
    // A variant is a program, so a quick check keeps to one.
    let mut variant = rng.usize(..60);
    let odd = |rng: &mut Rng, least: usize| rng.usize(least..=least * 5 / 4) | 1;
    let large = [
        (vec![odd(rng, side), odd(rng, side)], [Rows; 2], 1),
        (vec![odd(rng, side), odd(rng, side)], [Rows; 2], 0),
        (
            vec![2, odd(rng, side / 2), odd(rng, side)],
            [Columns, Rows],
            2,
        ),
        (vec![odd(rng, side * side)], [Rows; 2], 0),
        (
            vec![odd(rng, side * side / 3), 3],
            [Rows; 2],
            rng.usize(..2),
        ),
        (
            vec![odd(rng, side / 8), 8, odd(rng, side)],
            [Tangled; 2],
            rng.usize(..3),
        ),
        (vec![odd(rng, side / 16), odd(rng, side * 16)], [Rows; 2], 1),
    ];
    for (shape, orders, axis) in large
        .into_iter()
        .take(if scope.quick { 4 } else { usize::MAX })
    {
        add(shape, orders, axis, variant);
        variant += usize::from(!scope.quick);
    }
    draws
}

impl Draw {
    fn input(
        &self,
        stream: &Stream,
        rng: &mut Rng,
        element: ElementType,
        most: i32,
    ) -> Result<Mirrored, Failure> {
        let form = (element, &self.shape[..], self.orders[0]);
        Mirrored::new(stream, rng, form, |rng| rng.i32(-most..=most).into())
    }

    fn output(
        &self,
        stream: &Stream,
        rng: &mut Rng,
        element: ElementType,
        shape: &[usize],
    ) -> Result<Mirrored, Failure> {
        Mirrored::new(stream, rng, (element, shape, self.orders[1]), |_| 77.0)
    }

    /// The positions of each line along the axis.
    fn lines(&self) -> impl Iterator<Item = Vec<usize>> {
        let (length, step) = (
            self.shape[self.axis],
            self.shape[self.axis + 1..].iter().product::<usize>(),
        );
        let starts =
            (0..self.shape.iter().product()).filter(move |start| start / step % length == 0);
        starts.map(move |start| Vec::from_iter((0..length).map(|index| start + index * step)))
    }

    /// What `of_line` makes of each line of `x`, row by row.
    fn by_line<T: Clone + Default>(
        &self,
        x: &Mirrored,
        of_line: impl Fn(Vec<f64>) -> Vec<T>,
    ) -> Vec<T> {
        let mut results = vec![T::default(); x.values.len()];
        for line in self.lines() {
            let own = of_line(Vec::from_iter(
                line.iter().map(|&position| x.values[position]),
            ));
            line.into_iter()
                .zip(own)
                .for_each(|(position, result)| results[position] = result);
        }
        results
    }
}

fn elementwise(stream: &mut Stream, rng: &mut Rng, draw: &Draw) -> Result<(), Failure> {
    let element = draw.dtype.into();
    let (x, mut repeated) = (draw.input(stream, rng, element, 9)?, draw.shape.clone());
    repeated[draw.axis] = 1;
    let other = [element, I8, Bool, element][draw.variant % 4];
    let least = if other == Bool { 0 } else { -9 };
    let most = if other == Bool { 1 } else { 9 };
    let y = Mirrored::new(stream, rng, (other, &repeated, draw.orders[1]), |rng| {
        rng.i32(least..=most).into()
    })?;
    let out = draw.output(
        stream,
        rng,
        if draw.variant % 4 == 1 { I32 } else { element },
        &draw.shape,
    )?;
    let (a, b) = (x.tensor()?, y.tensor()?);
    let (a, b): (Input<'_>, Input<'_>) = ((&a).into(), (&b).into());
    let (operation, inputs, reference): (_, &[_], fn(f64, f64) -> f64) = match draw.variant % 4 {
        0 => (Operation::Subtract, &[a, b], |a, b| a - b),
        1 => (Operation::Multiply, &[b, a], |a, b| a * b),
        2 => (Operation::Where, &[b, a, (-3i8).into()], |a, b| {
            if b != 0.0 { a } else { -3.0 }
        }),
        _ => (Operation::Add, &[a, b], |a, b| a + b),
    };
    let out = if draw.variant % 4 == 3 { &x } else { &out };
    stream.apply(operation, inputs, &out.tensor()?)?;
    out.check(stream, |at| {
        (reference(x.values[at], y.at(&index_at(&x.shape, at))), 0.0)
    })
}

fn fold(stream: &mut Stream, rng: &mut Rng, draw: &Draw) -> Result<(), Failure> {
    use Fold::{ArgMax, CountNonzero, Min, Std, Sum};
    let (fold, element) = match draw.variant % 6 {
        5 => (Sum, I8),
        variant => (
            [Sum, ArgMax, Std, Min, CountNonzero][variant],
            draw.dtype.into(),
        ),
    };
    let x = draw.input(
        stream,
        rng,
        element,
        if matches!(fold, ArgMax | Min) { 250 } else { 3 },
    )?;
    let is_reduced = |&axis: &usize| axis == draw.axis || (draw.orders[0] == Tangled && rng.bool());
    let axes = Vec::from_iter((0..x.shape.len()).filter(is_reduced));
    let mut shape = x.shape.clone();
    axes.iter().for_each(|&axis| shape[axis] = 1);
    let out = draw.output(stream, rng, fold.result_type(element)?, &shape)?;
    stream.fold(fold, &x.tensor()?, &axes, &out.tensor()?)?;

    let mut terms = vec![Vec::new(); out.values.len()];
    for (position, &value) in x.values.iter().enumerate() {
        terms[position_of(&shape, &index_at(&x.shape, position))].push(value);
    }
    out.check(stream, |at| {
        let (count, terms) = (terms[at].len() as f64, || terms[at].iter().copied());
        let (sum, greatest) = (terms().sum::<f64>(), terms().fold(f64::MIN, f64::max));
        match fold {
            ArgMax => (
                terms().take_while(|&term| term < greatest).count() as f64,
                0.0,
            ),
            Min => (terms().fold(f64::MAX, f64::min), 0.0),
            CountNonzero => (terms().filter(|&term| term != 0.0).count() as f64, 0.0),
            Std => {
                let deviation = (terms()
                    .map(|term| (term - sum / count).powi(2))
                    .sum::<f64>()
                    / count)
                    .sqrt();
                (deviation, 3.0 * error_bound(draw.dtype, count))
            }
            _ => (sum, 0.0),
        }
    })
}

/// The relative error of a blocked sum of `count` terms, of a few more steps, and of two roundings to `dtype`.
fn error_bound(dtype: DType, count: f64) -> f64 {
    (count.min(512.0) + 32.0) * dtype.accumulator().format().roundoff()
        + 2.0 * dtype.format().roundoff()
}

fn scan(stream: &mut Stream, rng: &mut Rng, draw: &Draw) -> Result<(), Failure> {
    let (fold, element) = [
        (Fold::Sum, draw.dtype.into()),
        (Fold::Prod, draw.dtype.into()),
        (Fold::Sum, I8),
    ][draw.variant % 3];
    let form = (element, &draw.shape[..], draw.orders[0]);
    let x = Mirrored::new(stream, rng, form, |rng| if rng.bool() { 1.0 } else { -1.0 })?;
    let apart = draw.output(stream, rng, fold.result_type(element)?, &draw.shape)?;
    let out = if fold == Fold::Prod { &x } else { &apart };
    stream.scan(fold, &x.tensor()?, draw.axis, &out.tensor()?)?;
    let expected = draw.by_line(&x, |mut line| {
        for next in 1..line.len() {
            line[next] = if fold == Fold::Sum {
                line[next - 1] + line[next]
            } else {
                line[next - 1] * line[next]
            };
        }
        line
    });
    out.check(stream, |at| (expected[at], 0.0))
}

fn normalize(stream: &mut Stream, rng: &mut Rng, draw: &Draw) -> Result<(), Failure> {
    const EPSILON: f64 = 0.25;
    let (element, kind, mut draw) = (draw.dtype.into(), draw.variant % 3, draw.clone());
    if kind > 0 {
        draw.axis = draw.shape.len() - 1;
    }
    let (x, out) = (
        draw.input(stream, rng, element, 3)?,
        draw.output(stream, rng, element, &draw.shape)?,
    );
    let row = Draw {
        shape: vec![draw.shape[draw.axis]],
        ..draw.clone()
    };
    let (weight, bias) = (
        row.input(stream, rng, element, 2)?,
        row.input(stream, rng, element, 2)?,
    );
    let [a, w, b, y] = [x.tensor()?, weight.tensor()?, bias.tensor()?, out.tensor()?];
    match kind {
        0 => stream.softmax(&a, draw.axis, &y)?,
        1 => stream.layer_norm(&a, Some(&w), Some(&b), EPSILON, &y)?,
        _ => stream.rms_norm(&a, Some(&w), EPSILON, &y)?,
    }
    let expected = draw.by_line(&x, |line| {
        let count = line.len() as f64;
        let (bound, format) = (error_bound(draw.dtype, count), draw.dtype.format());
        let mean = if kind == 1 {
            line.iter().sum::<f64>() / count
        } else {
            0.0
        };
        let total: f64 = line
            .iter()
            .map(|x| {
                if kind == 0 {
                    x.exp()
                } else {
                    (x - mean).powi(2)
                }
            })
            .sum();
        let result = |(index, x): (usize, &f64)| {
            if kind == 0 {
                return (
                    x.exp() / total,
                    x.exp() / total * bound + 2.0 * format.least_normal * format.roundoff(),
                );
            }
            let scaled = (x - mean) / (total / count + EPSILON).sqrt() * weight.values[index];
            (
                scaled + if kind == 1 { bias.values[index] } else { 0.0 },
                (scaled.abs() + 4.0) * bound,
            )
        };
        Vec::from_iter(line.iter().enumerate().map(result))
    });
    out.check(stream, |at| expected[at])
}

fn sort(stream: &mut Stream, rng: &mut Rng, draw: &Draw) -> Result<(), Failure> {
    let (element, descending) = (
        if draw.variant % 3 == 1 {
            I8
        } else {
            draw.dtype.into()
        },
        rng.bool(),
    );
    let special = [f64::NAN, -0.0, f64::INFINITY, f64::NEG_INFINITY];
    let value = |rng: &mut Rng| match special.get(rng.usize(..40)) {
        Some(&value) if element != I8 => value,
        _ => rng.i32(-100..100).into(),
    };
    let x = Mirrored::new(stream, rng, (element, &draw.shape, draw.orders[0]), value)?;
    let values = draw.output(stream, rng, element, &draw.shape)?;
    let positions = draw.output(stream, rng, I64, &draw.shape)?;
    stream.sort(&x.tensor()?, draw.axis, descending, &values.tensor()?)?;
    stream.argsort(&x.tensor()?, draw.axis, descending, &positions.tensor()?)?;
    let expected = draw.by_line(&x, |line| {
        let mut line = Vec::from_iter(line.into_iter().enumerate());
        // Adding 0 makes the zeros alike.
        let ascending = |a: f64, b: f64| (a + 0.0).total_cmp(&(b + 0.0));
        line.sort_by(|a, b| {
            if descending {
                ascending(b.1, a.1)
            } else {
                ascending(a.1, b.1)
            }
        });
        line
    });
    values.check(stream, |at| (expected[at].1, 0.0))?;
    positions.check(stream, |at| (expected[at].0 as f64, 0.0))
}

/// Gathers by a permutation with some indices out of range, scatters the result back, and finds what is not 0.
fn gather(stream: &mut Stream, rng: &mut Rng, draw: &Draw) -> Result<(), Failure> {
    let (element, length) = (draw.dtype.into(), draw.shape[draw.axis] as i64);
    let mut order = Vec::from_iter(0..length);
    rng.shuffle(&mut order);
    let wrong = [length, -length - 1, i32::MIN.into(), i32::MAX.into()];
    let given = Vec::from_iter(order.iter().map(|&index| match wrong.get(rng.usize(..20)) {
        Some(&wrong) => wrong,
        None => index - length * i64::from(rng.bool()),
    }));
    let (mut shape, mut next) = (vec![1; draw.shape.len() - draw.axis], given.iter());
    shape[0] = given.len();
    let form = ([I32, I64][draw.variant % 2], &shape[..], draw.orders[0]);
    let indices = Mirrored::new(stream, rng, form, |_| {
        next.next().map_or(0.0, |&index| index as f64)
    })?;
    let x = draw.input(stream, rng, element, 2)?;
    let (out, back) = (
        draw.output(stream, rng, element, &x.shape)?,
        draw.output(stream, rng, element, &x.shape)?,
    );
    stream.gather(&x.tensor()?, draw.axis, &indices.tensor()?, &out.tensor()?)?;
    stream.scatter(
        &out.tensor()?,
        draw.axis,
        &indices.tensor()?,
        &back.tensor()?,
    )?;
    let expected = draw.by_line(&x, |line| {
        let mut both = vec![(0.0, 77.0); line.len()];
        for place in (0..line.len()).filter(|&place| (-length..length).contains(&given[place])) {
            let source = order[place] as usize;
            (both[place].0, both[source].1) = (line[source], line[source]);
        }
        both
    });
    out.check(stream, |at| (expected[at].0, 0.0))?;
    back.check(stream, |at| (expected[at].1, 0.0))?;

    let found = Vec::from_iter((0..x.values.len()).filter(|&position| x.values[position] != 0.0));
    let positions = draw.output(stream, rng, I64, &[found.len()])?;
    stream.nonzero(&x.tensor()?, &positions.tensor()?)?;
    positions.check(stream, |at| (found[at] as f64, 0.0))
}

//! Doubles that are multiplied as 8-bit integers, against a native product's error bound.

use fastrand::Rng;
use weftblas::internals::call::{Call, Flag};
use weftblas::internals::{Force, control};
use weftblas::{Activation, Complex64, DType, Stream};

use super::POISON;
use super::cramped::{confine, little_room_for_copies};
use super::gemm::{LARGE, key};
use super::product::Form;
use crate::Spacing::{Aligned, Packed, Scattered, Unaligned};
use crate::{Case, Expected, Failure, Group, Index, Layout, Op, Operand, Product, Resident, Scope};

/// What the inputs hold.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Values {
    /// Every bit in use, and of one size.
    Even,
    /// Such numbers times a power of two for each line, from 2⁻⁴⁰⁰ to 2⁴⁰⁰; and some lines of zeros.
    ScaledLines,
    /// The sum's second half undoes its first, but for the last few bits.
    Cancelling,
    /// All as large as the lines' scales allow, and of one sign.
    Extreme,
    /// Each with its own power of two, from 2⁻⁴⁰ to 2⁴⁰. Emulation must decline.
    Wide,
}

pub fn groups(scope: &Scope) -> Vec<Group> {
    if !scope.device.info().has_f64 {
        return Vec::new();
    }
    let rng = &mut scope.rng("emulated");
    let key = key(&Form::gemm(DType::I8, [Op::T, Op::N], [Aligned; 3]), LARGE);
    let forced = key
        .family
        .kernels()
        .iter()
        .filter_map(|kernel| scope.config(kernel, &key, rng));
    let mut forces = Vec::from_iter(forced.map(|config| Some(Force::Config(config))));
    forces.extend(scope.includes_tuned().then_some(None));

    let mut groups = Vec::new();
    for force in forces {
        let mut kinds = vec![
            Values::Even,
            Values::ScaledLines,
            Values::Cancelling,
            Values::Extreme,
        ];
        // A native product cannot run on a configuration for bytes.
        kinds.extend(force.is_none().then_some(Values::Wide));
        let most = if scope.affords(1 << 20) {
            [300, 200, 700]
        } else {
            [6, 4, 140]
        };
        let case = |values| {
            let sizes = [
                rng.usize(1..most[0]),
                rng.usize(1..most[1]),
                2 * rng.usize(64..most[2] / 2),
            ];
            trial(values, sizes, force, rng)
        };
        groups.push(kinds.into_iter().map(case).collect());
    }
    if scope.includes_tuned() && scope.affords(1 << 20) {
        // Several chunks of the sum, and several blocks of rows and of columns.
        groups.push(confine(
            vec![trial(Values::ScaledLines, [330, 150, 1000], None, rng)],
            little_room_for_copies,
        ));
        groups.push(vec![trial(Values::Even, [20, 30, 11_000], None, rng)]);
    }
    groups
}

/// A line of A (`side` 0) or of B.
fn line(values: Values, side: usize, depth: usize, rng: &mut Rng) -> Vec<f64> {
    let scale = match values {
        Values::ScaledLines if rng.u8(..16) == 0 => 0.0,
        Values::ScaledLines => 2f64.powi(rng.i32(-400..400)),
        _ => 1.0,
    };
    let element = |_| match values {
        // The norm is just under a power of two.
        Values::Extreme => (0.988 - rng.f64() / 1000.0) / (depth as f64).sqrt() * [1.0, -1.0][side],
        Values::Wide => (rng.f64() - 0.5) / 3.0 * 2f64.powi(rng.i32(-40..40)),
        _ => (rng.f64() - 0.5) / 3.0 * scale,
    };
    let mut line = Vec::from_iter((0..depth).map(element));
    if values == Values::Cancelling {
        for step in 0..depth / 2 {
            line[depth / 2 + step] = line[step] * [1.0 + rng.f64() * 1e-14, -1.0][side];
        }
    }
    line
}

/// The sum of the products in twice a double's precision, and a native product's bound.
fn dot(a: &[f64], b: &[f64]) -> Expected {
    let (mut sum, mut lost, mut magnitude) = (0.0, 0.0, 0.0);
    for (&a, &b) in a.iter().zip(b) {
        let (product, before) = (a * b, sum);
        sum += product;
        let added = sum - before;
        lost += (before - (sum - added)) + (product - added) + a.mul_add(b, -product);
        magnitude += product.abs();
    }
    Expected {
        value: (sum + lost).into(),
        error: a.len() as f64 * 2f64.powi(-53) * magnitude,
    }
}

fn trial(
    values: Values,
    sizes @ [m, n, k]: [usize; 3],
    force: Option<Force>,
    rng: &mut Rng,
) -> Case {
    let seed = rng.u64(..);
    let details = format!("{m}x{n}x{k} {values:?}").to_lowercase();
    Case::new("emulated", force, DType::F64, details, move |stream| {
        run(stream, values, sizes, &mut Rng::with_seed(seed))
    })
}

fn run(
    stream: &mut Stream,
    values: Values,
    [m, n, k]: [usize; 3],
    rng: &mut Rng,
) -> Result<(), Failure> {
    /// Lines repeat with these periods, which keeps the reference quick.
    const PERIODS: [usize; 2] = [29, 31];
    let (batch, is_fused) = (
        if values == Values::Cancelling { 2 } else { 1 },
        values == Values::Even,
    );
    let lines =
        [0, 1].map(|side| Vec::from_iter((0..PERIODS[side]).map(|_| line(values, side, k, rng))));
    let mut layout = |extents| {
        let (op, spacing) = (
            [Op::N, Op::T][rng.usize(..2)],
            [Packed, Unaligned, Scattered][rng.usize(..3)],
        );
        Layout::new(extents, op, spacing, rng)
    };
    let a = Operand::input(DType::F64, layout([batch, m, k]), |[member, row, step]| {
        lines[0][(row + member) % PERIODS[0]][step].into()
    });
    let b = Operand::input(DType::F64, layout([1, k, n]), |[_, step, col]| {
        lines[1][col % PERIODS[1]][step].into()
    });
    let small =
        |[_, row, col]: Index| Complex64::from(((row * 7 + col * 3) % 11) as f64 / 8.0 - 0.6);
    let c = Operand::output(DType::F64, layout([batch, m, n]), |index| {
        if is_fused { small(index) } else { POISON }
    });
    let bias = is_fused.then(|| Operand::input(DType::F64, layout([1, m, 1]), small));
    let product = match is_fused {
        true => Product {
            alpha: (-0.7).into(),
            beta: 1.3.into(),
            activation: Some(Activation::Relu),
            tf32: false,
        },
        false => Product::PLAIN,
    };

    let sums = Vec::from_iter(
        lines[0]
            .iter()
            .map(|row| Vec::from_iter(lines[1].iter().map(|col| dot(row, col)))),
    );
    let expected = |index @ [member, row, col]: Index| {
        let sum = sums[(row + member) % PERIODS[0]][col % PERIODS[1]];
        if is_fused {
            product.expected(sum, &c, bias.as_ref(), index)
        } else {
            sum
        }
    };
    let inputs = [&a, &b]
        .into_iter()
        .chain(&bias)
        .map(|operand| operand.upload(stream));
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let call = Call::new("gemm", DType::F64, "NN", &[])?.with(Flag::Emulated, true);
    let call = call
        .with(Flag::Bias, is_fused)
        .with_activation(product.activation);
    let run = |stream: &mut Stream, c: &Resident| {
        Resident::run(
            &call,
            stream,
            inputs.iter().chain([c]),
            [product.alpha, product.beta],
        )
    };
    control(stream).moduli = None;
    c.check_call(stream, run, expected)?;
    match (control(stream).moduli, values == Values::Wide) {
        (None, false) => Err(Failure::Wrong("it was not emulated".into())),
        (Some(_), true) => Err(Failure::Wrong(
            "it was emulated, though its range is too wide".into(),
        )),
        _ => Ok(()),
    }
}

//! The check itself fails when it should.

use std::cell::Cell;

use fastrand::Rng;
use weftblas::{Complex64, DType, Stream, Triangle};
use weftblas_check::{
    Arithmetic, Elements, Expected, Failure, Householder, Inputs, Layout, Op, Operand, Resident,
    Residuals, Sample, Spacing, random_value, round,
};

use crate::stream;

/// Checks a "kernel" that should leave ones in place, and writes `value(run)` at `position`.
fn verdict(position: impl Fn(&Layout) -> usize, value: impl Fn(u32) -> f32) -> Result<(), String> {
    let layout = Layout::new([2, 5, 3], Op::N, Spacing::Scattered, &mut Rng::with_seed(1));
    let output = Operand::output(DType::F32, layout, |_| Complex64::ONE);
    let runs = Cell::new(0);
    let call = |stream: &mut Stream, output: &Resident| {
        stream.write(
            output.buffer(),
            position(&layout),
            &[value(runs.replace(1))],
        )
    };
    let expected = |_| Expected {
        value: Complex64::ONE,
        error: 1e-3,
    };
    output
        .check_call(&mut stream(), call, expected)
        .map_err(|failure: Failure| failure.to_string())
}

#[test]
fn wrong_values_stray_writes_and_changing_bits_are_caught() {
    let inside = |layout: &Layout| layout.position([1, 4, 2]);
    assert_eq!(verdict(inside, |_| 1.0005), Ok(()));
    for wrong in [1.002, f32::NAN, f32::INFINITY] {
        assert!(
            verdict(inside, |_| wrong)
                .unwrap_err()
                .contains("1 of 30 wrong, from [1, 4, 2]")
        );
    }
    let strays: [fn(&Layout) -> usize; 3] = [
        |_| 0,
        |layout| layout.offset + 1,
        |layout| layout.buffer_len - 1,
    ];
    for stray in strays {
        assert!(
            verdict(stray, |_| 1.0)
                .unwrap_err()
                .contains("outside the output")
        );
    }
    assert!(
        verdict(inside, |run| 1.0 + run as f32 * 1e-4)
            .unwrap_err()
            .contains("other bits")
    );
}

#[test]
fn bounds_admit_f32_sums_but_no_lost_term_and_no_lost_precision() {
    let rng = &mut Rng::with_seed(2);
    for (inputs, depth) in [
        (Inputs::Any, 16),
        (Inputs::Random, 16),
        (Inputs::SmallIntegers, 100_000),
    ] {
        let mut factor = || round(DType::F32, random_value(inputs, rng));
        let mut factors: Vec<_> = (0..depth).map(|_| (factor(), factor())).collect();
        factors[0] = (Complex64::ONE, Complex64::ONE);
        let expected = Arithmetic::new(DType::F32, inputs)
            .dot(factors.clone())
            .stored(DType::F32);
        let sum = |factors: &[(Complex64, Complex64)], dtype| {
            let products = factors
                .iter()
                .map(|&(a, b)| round(dtype, a).re as f32 * b.re as f32);
            Complex64::from(f64::from(products.sum::<f32>()))
        };
        assert!(expected.admits(sum(&factors, DType::F32)));
        assert!(!expected.admits(sum(&factors[1..], DType::F32)));
        assert_eq!(
            expected.admits(sum(&factors, DType::F16)),
            inputs == Inputs::SmallIntegers
        );
    }
}

#[test]
fn the_references_activations_have_their_limits() {
    let arithmetic = Arithmetic::new(DType::F32, Inputs::Any);
    for activation in [Arithmetic::relu, Arithmetic::gelu] {
        for (x, limit) in [(f64::NEG_INFINITY, 0.0), (f64::INFINITY, f64::INFINITY)] {
            let biased = arithmetic.add(Expected::exact(1.0.into()), Expected::exact(x.into()));
            let expected = activation(arithmetic, biased).stored(DType::F32);
            assert!(expected.admits(limit.into()));
            assert!(!expected.admits(1.0.into()) && !expected.admits(f64::NAN.into()));
        }
    }
}

#[test]
fn layouts_keep_elements_apart_and_inside_the_buffer() {
    let rng = &mut Rng::with_seed(3);
    let spacings = [
        Spacing::Packed,
        Spacing::Aligned,
        Spacing::Unaligned,
        Spacing::Scattered,
    ];
    for round in 0..400 {
        let extents = [rng.usize(1..4), rng.usize(1..20), rng.usize(1..20)];
        let layout = Layout::new(extents, Op::ALL[rng.usize(..4)], spacings[round % 4], rng);
        let positions: std::collections::BTreeSet<_> = layout
            .indices()
            .map(|index| layout.position(index))
            .collect();
        assert_eq!(
            positions.len(),
            extents.iter().product::<usize>(),
            "{layout:?}"
        );
        assert!(positions.last() < Some(&layout.buffer_len), "{layout:?}");
    }
}

#[test]
fn one_wrong_element_in_a_factor_or_a_solution_is_caught() -> weftblas::Result<()> {
    const N: usize = 90;
    let (mut stream, rng) = (stream(), &mut Rng::with_seed(1));
    let layout = Layout::packed([1, N, N], Op::N);
    let mut random = |diagonal: f64| {
        Operand::input(DType::F64, layout, |[_, i, j]| {
            random_value(Inputs::Random, rng) + diagonal * f64::from(i == j)
        })
    };
    let (a, definite) = (random(0.0), random(20.0));
    let [l, lu, qr, x] = [&definite, &a, &a, &definite].map(|own| own.upload(&stream).unwrap());
    stream.cholesky::<f64>(l.matrix_mut()?, Triangle::Lower)?;
    let factors = stream.lu::<f64>(lu.matrix_mut()?)?;
    factors.solve(&mut stream, x.matrix_mut()?)?;
    let pivots = factors.pivots().download(&stream)?;
    let tau = stream.qr::<f64>(qr.matrix_mut()?)?.into_tau();
    let tau = Vec::from_iter(stream.download(&tau)?.into_iter().map(Complex64::from));

    let b = Elements::of(&definite, 0);
    let [general, hermitian] =
        [Elements::of(&a, 0), b.hermitian(Triangle::Lower)].map(|a| Residuals::new(a, DType::F64));
    let [of_general, of_hermitian] =
        [Elements::of(&a, 0), b.hermitian(Triangle::Lower)].map(|a| Sample::new(a, DType::F64, N));
    let verdict = |name: &str, result: Elements| match name {
        "cholesky" => hermitian.cholesky(&result, Triangle::Lower),
        "sampled cholesky" => of_hermitian.cholesky(&result, Triangle::Lower),
        "lu" => general.lu(&result, &pivots),
        "lu in any order" => of_general.lu_in_any_order(&result),
        "qr" => general.qr(&Householder {
            factors: result,
            tau: &tau,
        }),
        "r" => of_general.r_alone(&result),
        _ => general.solution(&result, &b),
    };
    for (name, result) in [
        ("cholesky", &l),
        ("sampled cholesky", &l),
        ("lu", &lu),
        ("lu in any order", &lu),
        ("qr", &qr),
        ("r", &qr),
        ("x", &x),
    ] {
        let right = result.download(&stream)?;
        for _ in 0..20 {
            let (i, j) = (rng.usize(..N), rng.usize(..N));
            let place = match name {
                "cholesky" | "sampled cholesky" => [i.max(j), i.min(j)],
                "r" => [i.min(j), i.max(j)],
                _ => [i, j],
            };
            for error in [0.0, 1e-8, f64::NAN] {
                let element =
                    |i, j| right.get(j * N + i) + if [i, j] == place { error } else { 0.0 };
                let outcome = verdict(name, Elements::new([N; 2], element));
                assert_eq!(
                    outcome.is_ok(),
                    error == 0.0,
                    "{name}, {error} at {place:?}: {outcome:?}"
                );
            }
        }
    }
    Ok(())
}

//! Routines on host memory. Small memory limits cut small matrices into many tiles.

use fastrand::Rng;
use weftblas::{
    Activation, Complex32, Complex64, DType, Device, ErrorKind, Host, HostGemmOptions, HostMut,
    HostRef, HostTriangular, Interleave, Scalar, Triangle, f16,
};
use weftblas_check::{
    Array, Expected, Index, Inputs, Layout, Op, Operand, Product, Spacing, random_value,
};

use crate::DEVICE;

const INPUTS: Inputs = Inputs::SmallIntegers;
const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);

/// A host with a random number of lanes and a limit that forces blocks to be evicted.
fn cramped(rng: &mut Rng, dtype: DType) -> (Host, usize) {
    let mut host = Host::new(&DEVICE);
    let limit = dtype.accumulator().size() * rng.usize(2_000..12_000);
    host.set_memory_limit(limit);
    host.set_lanes(rng.usize(1..5)).unwrap();
    host.set_interleave([Interleave::AUTO, Interleave::CLASSIC][rng.usize(..2)]);
    (host, limit)
}

fn layout(rng: &mut Rng, rows: usize, cols: usize, ops: usize) -> Layout {
    let spacing = [Spacing::Packed, Spacing::Unaligned, Spacing::Scattered][rng.usize(..3)];
    Layout::new([1, rows, cols], Op::ALL[rng.usize(..ops)], spacing, rng)
}

fn input<T: Scalar>(rng: &mut Rng, rows: usize, cols: usize) -> Operand {
    let layout = layout(rng, rows, cols, 4);
    Operand::input(T::DTYPE, layout, |_| random_value(INPUTS, rng))
}

fn output<T: Scalar>(rng: &mut Rng, rows: usize, cols: usize, beta: Complex64) -> Operand {
    let layout = layout(rng, rows, cols, 2);
    Operand::output(T::DTYPE, layout, |_| match beta {
        Complex64::ZERO => NAN,
        _ => random_value(INPUTS, rng),
    })
}

fn geometry(layout: Layout) -> ([usize; 2], [isize; 2]) {
    let ([_, rows, cols], [_, down, across]) = (layout.extents, layout.strides);
    ([rows, cols], [down, across])
}

fn view<T: Scalar>(operand: &Operand) -> HostRef<'_, T> {
    let (extents, strides) = geometry(operand.layout);
    let view = HostRef::new(
        operand.array.as_slice(),
        operand.layout.offset,
        extents,
        strides,
    );
    match operand.layout.conjugate {
        true => view.unwrap().conjugate(),
        false => view.unwrap(),
    }
}

/// The output's buffer after `call`.
fn after<T: Scalar>(
    c: &Operand,
    call: impl FnOnce(HostMut<'_, T>) -> weftblas::Result<()>,
) -> Array {
    let (mut array, (extents, strides)) = (Array::clone(&c.array), geometry(c.layout));
    let data = bytemuck::cast_slice_mut(array.bytes_mut());
    call(HostMut::new(data, c.layout.offset, extents, strides).unwrap()).unwrap();
    array
}

fn factor<T: Scalar>(rng: &mut Rng) -> Complex64 {
    T::from_c64(random_value(INPUTS, rng)).to_c64()
}

fn check_gemm<T: Scalar>(host: &mut Host, rng: &mut Rng, [m, n, k]: [usize; 3], fused: bool) {
    let product = Product {
        alpha: factor::<T>(rng),
        beta: factor::<T>(rng),
        activation: fused.then_some(Activation::Relu),
        tf32: false,
    };
    let (a, b) = (input::<T>(rng, m, k), input::<T>(rng, k, n));
    let c = output::<T>(rng, m, n, product.beta);
    let per_row = rng.bool();
    let extents = if per_row { [1, m, 1] } else { [1, 1, n] };
    let bias = Operand::input(T::DTYPE, Layout::packed(extents, Op::N), |_| {
        random_value(INPUTS, rng)
    });
    let values = &bias.array.as_slice()[..if per_row { m } else { n }];
    let options = HostGemmOptions::<T>::new();
    let options = match (fused, per_row) {
        (false, _) => options,
        (true, true) => options.bias_per_row(values).activation(Activation::Relu),
        (true, false) => options.bias_per_col(values).activation(Activation::Relu),
    };
    let [alpha, beta] = [product.alpha, product.beta].map(T::Acc::from_c64);
    let result = after(&c, |c| {
        host.gemm_with::<T, T>(alpha, view(&a), view(&b), beta, c, options)
    });
    let expected = |index| {
        let sum = product.sum(INPUTS, &a, &b, index);
        product.expected(sum, &c, fused.then_some(&bias), index)
    };
    let verdict = c.verify(result, expected);
    assert!(verdict.is_ok(), "{m}x{n}x{k} {product:?}: {verdict:?}");
}

#[test]
fn gemm_is_right_in_any_layout_within_the_memory_limit() {
    let mut rng = Rng::with_seed(1);
    for case in 0..40 {
        let dtype = [DType::F32, DType::C32][case % 2];
        let (mut host, limit) = cramped(&mut rng, dtype);
        // The second call meets the first one's buffers.
        for _ in 0..2 {
            let extents = [(); 3].map(|()| match rng.usize(..8) {
                0 => rng.usize(..2),
                _ => rng.usize(2..150),
            });
            match dtype {
                DType::F32 => check_gemm::<f32>(&mut host, &mut rng, extents, case % 4 == 0),
                _ => check_gemm::<Complex32>(&mut host, &mut rng, extents, false),
            }
            assert!(host.memory_bytes() <= limit);
        }
    }
}

#[test]
fn two_devices_share_the_tiles() {
    let devices = [DEVICE.clone(), Device::open_default().unwrap()];
    let mut host = Host::with_devices(&devices).unwrap();
    host.set_memory_limit(20_000);
    let (a, mut c) = (vec![1.0f32; 600 * 300], vec![f32::NAN; 600 * 600]);
    let a = HostRef::col_major(&a, 600, 300).unwrap();
    let output = HostMut::col_major(&mut c, 600, 600).unwrap();
    host.gemm(1.0, a, a.transpose(), 0.0, output).unwrap();
    assert!(c.iter().all(|&sum| sum == 300.0));
    assert!(host.statistics().iter().all(|each| each.device.rounds > 0));
    check_gemm::<f32>(&mut host, &mut Rng::with_seed(4), [130, 170, 90], false);
}

#[test]
fn a_tile_may_span_several_staging_chunks() {
    let (mut host, (m, k)) = (Host::new(&DEVICE), (3001, 901));
    host.set_lanes(1).unwrap();
    let a: Vec<f32> = (0..m * k).map(|index| (index % 1021) as f32).collect();
    let (b, mut c) = ([2.0, -1.0], vec![1.0f32; 2 * m * k]);
    let [column, row] = [(&a[..], m * k, 1), (&b[..], 1, 2)]
        .map(|(data, rows, cols)| HostRef::col_major(data, rows, cols).unwrap());
    let output = HostMut::col_major(&mut c, m * k, 2).unwrap();
    host.gemm(1.0, column, row, 1.0, output).unwrap();
    let expected = b.iter().flat_map(|b| a.iter().map(move |a| a * b + 1.0));
    assert!(c.into_iter().eq(expected));
}

#[test]
fn halves_are_rounded_once() {
    let mut host = Host::new(&DEVICE);
    host.set_memory_limit(4_000);
    // Each block adds less than half of the spacing of halves at 2048.
    let (a, b) = (
        [f16::from_f32(1.0 / 256.0); 16 * 2048],
        [f16::ONE; 16 * 2048],
    );
    let mut c = [f16::from_f32(2048.0); 16 * 16];
    let (a, b) = (
        HostRef::col_major(&a, 16, 2048),
        HostRef::col_major(&b, 2048, 16),
    );
    let output = HostMut::col_major(&mut c, 16, 16).unwrap();
    host.gemm(1.0, a.unwrap(), b.unwrap(), 1.0, output).unwrap();
    assert_eq!(c, [f16::from_f32(2056.0); 16 * 16]);
}

fn is_stored(triangle: Triangle, [_, row, col]: Index) -> bool {
    row == col || (row > col) == (triangle == Triangle::Lower)
}

fn mirrored<'a, Access>(
    half: HostTriangular<'a, Complex32, Access>,
    hermitian: bool,
) -> weftblas::HostSymmetric<'a, Complex32, Access> {
    if hermitian {
        half.hermitian()
    } else {
        half.symmetric()
    }
}

#[test]
fn symmetric_routines_touch_one_triangle() {
    let mut rng = Rng::with_seed(2);
    for case in 0..36 {
        let (mut host, _) = cramped(&mut rng, DType::C32);
        let (n, k) = (rng.usize(1..100), rng.usize(1..70));
        let (hermitian, triangle) = (
            case % 2 == 0,
            [Triangle::Lower, Triangle::Upper][case / 2 % 2],
        );
        let reflect = |value: Complex64| if hermitian { value.conj() } else { value };
        let real = |value: Complex64| if hermitian { value.re.into() } else { value };
        let [alpha, beta] = [(); 2].map(|()| factor::<Complex32>(&mut rng));
        let narrow = Complex32::from_c64;
        let (a, b) = (
            input::<Complex32>(&mut rng, n, k),
            input::<Complex32>(&mut rng, n, k),
        );
        let square = layout(&mut rng, n, n, 2);
        let square = Operand::output(DType::C32, square, |index| {
            match is_stored(triangle, index) {
                true => random_value(INPUTS, &mut rng),
                false => Complex64::new(1000.0, 1000.0),
            }
        });
        let full = |row, col| match [0, row, col] {
            index if row == col => real(square.get(index)),
            index if is_stored(triangle, index) => square.get(index),
            _ => reflect(square.get([0, col, row])),
        };
        let outer = |x: &Operand, y: &Operand, [_, row, col]: Index| -> Complex64 {
            (0..k)
                .map(|p| x.get([0, row, p]) * reflect(y.get([0, col, p])))
                .sum()
        };
        let updated = |index: Index, sum: Complex64| match is_stored(triangle, index) {
            true => Expected::exact(sum + real(beta) * full(index[1], index[2])),
            false => Expected::exact(square.get(index)),
        };
        // This is a call that does nothing, not even to a Hermitian diagonal.
        if real(alpha) == Complex64::ZERO && real(beta) == Complex64::ONE {
            continue;
        }

        let verdict = match case / 4 % 3 {
            0 => {
                let c = output::<Complex32>(&mut rng, n, k, beta);
                let left = mirrored(view(&square).triangular(triangle).unwrap(), hermitian);
                let result = after(&c, |c| {
                    host.symm(narrow(alpha), left, view(&b), narrow(beta), c)
                });
                c.verify(result, |index @ [_, row, col]| {
                    let sum: Complex64 = (0..n).map(|p| full(row, p) * b.get([0, p, col])).sum();
                    let old = if beta == Complex64::ZERO {
                        beta
                    } else {
                        beta * c.get(index)
                    };
                    Expected::exact(alpha * sum + old)
                })
            }
            1 => {
                let result = after(&square, |c| {
                    let c = mirrored(c.triangular(triangle)?, hermitian);
                    host.syrk(narrow(real(alpha)), view(&a), narrow(real(beta)), c)
                });
                square.verify(result, |index| {
                    updated(index, real(alpha) * outer(&a, &a, index))
                })
            }
            _ => {
                let result = after(&square, |c| {
                    let c = mirrored(c.triangular(triangle)?, hermitian);
                    host.syr2k(narrow(alpha), view(&a), view(&b), narrow(real(beta)), c)
                });
                square.verify(result, |index| {
                    updated(
                        index,
                        alpha * outer(&a, &b, index) + reflect(alpha) * outer(&b, &a, index),
                    )
                })
            }
        };
        assert!(verdict.is_ok(), "case {case}, {n}x{k}: {verdict:?}");
    }
}

#[test]
fn bad_arguments_are_named_and_nothing_is_written() {
    let mut host = Host::new(&DEVICE);
    let (data, mut c) = ([1.0f32; 400], [7.0f32; 400]);
    let kind = |result: weftblas::Result<()>| result.unwrap_err().kind();
    assert_eq!(
        kind(HostRef::col_major(&data, 20, 21).map(drop)),
        ErrorKind::OutOfBounds
    );
    assert_eq!(
        kind(HostRef::col_major(&data, usize::MAX, 2).map(drop)),
        ErrorKind::Overflow
    );
    assert_eq!(
        kind(HostMut::new(&mut c, 0, [3, 3], [1, 2]).map(drop)),
        ErrorKind::Overlap
    );
    assert_eq!(kind(host.set_lanes(0)), ErrorKind::InvalidArgument);
    assert_eq!(
        kind(Host::with_devices(&[]).map(drop)),
        ErrorKind::InvalidArgument
    );

    let a = HostRef::col_major(&data, 20, 20).unwrap();
    let short = HostRef::col_major(&data, 19, 20).unwrap();
    let plain = HostGemmOptions::new();
    host.set_memory_limit(100);
    for (b, options, argument) in [
        (short, plain, "b"),
        (a, plain.bias_per_row(&data[..19]), "bias"),
        (a, plain, "memory_limit"),
    ] {
        let output = HostMut::col_major(&mut c, 20, 20).unwrap();
        let error = host.gemm_with(1.0, a, b, 0.0, output, options).unwrap_err();
        assert_eq!(error.argument(), Some(argument), "{error}");
    }
    assert_eq!(c, [7.0; 400]);
}

#[test]
fn a_solve_undoes_a_triangular_product() {
    let mut rng = Rng::with_seed(3);
    for case in 0..12 {
        let (mut host, limit) = cramped(&mut rng, DType::F32);
        let (triangle, unit) = ([Triangle::Lower, Triangle::Upper][case % 2], case % 3 == 0);
        let (m, n) = (rng.usize(1..130), rng.usize(1..70));
        // Small integers and a diagonal of twos keep every step exact.
        let a = Operand::input(DType::F32, layout(&mut rng, m, m, 2), |index| match index {
            [_, row, col] if row == col && !unit => Complex64::from(2.0),
            [_, row, col] if row != col && is_stored(triangle, index) => {
                random_value(INPUTS, &mut rng)
            }
            _ => NAN,
        });
        let element = |index @ [_, row, col]: Index| match is_stored(triangle, index) {
            true if row == col && unit => Complex64::ONE,
            true => a.get(index),
            false => Complex64::ZERO,
        };
        let left = view::<f32>(&a).triangular(triangle).unwrap();
        let left = if unit { left.unit_diagonal() } else { left };

        let b = output::<f32>(&mut rng, m, n, Complex64::ONE);
        let product = after(&b, |b| host.trmm(2.0, left, b));
        let sum = |[_, row, col]: Index| {
            (0..m)
                .map(|p| element([0, row, p]) * b.get([0, p, col]))
                .sum::<Complex64>()
        };
        b.verify(product.clone(), |index| Expected::exact(2.0 * sum(index)))
            .unwrap();

        let product = Operand {
            array: product.into(),
            ..b.clone()
        };
        let solution = after(&product, |b| host.trsm(0.5, left, b));
        b.verify(solution, |index| Expected::exact(b.get(index)))
            .unwrap();
        assert!(host.wrote_output() && host.memory_bytes() <= limit);
    }
}

#[test]
fn a_split_triangle_rounds_halves_once() -> weftblas::Result<()> {
    const ORDER: usize = 96;
    let mut host = Host::new(&DEVICE);
    host.set_memory_limit(16 << 10);
    // The last row takes 60000 from each element before it, in two runs of opposite sign.
    let mut a = vec![f16::ZERO; ORDER * ORDER];
    for col in 0..ORDER - 2 {
        a[(ORDER - 1) * ORDER + col] = f16::from_f32(if col < 47 { 60000.0 } else { -60000.0 });
    }
    let a = HostRef::row_major(&a, ORDER, ORDER)?.triangular(Triangle::Lower)?;
    for routine in [Host::trmm, Host::trsm] {
        let mut b = vec![f16::ONE; ORDER * 3];
        routine(
            &mut host,
            2.0,
            a.unit_diagonal(),
            HostMut::row_major(&mut b, ORDER, 3)?,
        )?;
        assert_eq!(b, [f16::from_f32(2.0); ORDER * 3]);
    }
    Ok(())
}

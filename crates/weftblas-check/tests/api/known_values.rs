//! Products whose results are known without the reference, from inputs that broke other libraries.

use weftblas::{Activation, Complex32, GemmOptions, MatRef, Result, VecMut, VecRef, bf16, f16};

use crate::{DEVICE, forced, stream};

#[test]
fn an_unread_operand_is_not_read() -> Result<()> {
    let mut stream = stream();
    let (a, x) = (
        stream.upload(&[1.0f32, 2.0])?,
        stream.upload(&[3.0f32, 4.0])?,
    );
    let (y, c, nan) = (
        stream.upload(&[f32::NAN])?,
        stream.upload(&[f32::NAN])?,
        stream.upload(&[f32::NAN; 2])?,
    );
    stream.gemv(1.0, a.row_major(1, 2)?, x.vector(), 0.0, y.vector_mut())?;
    stream.gemm(
        1.0,
        a.row_major(1, 2)?,
        x.col_major(2, 1)?,
        0.0,
        c.col_major_mut(1, 1)?,
    )?;
    assert_eq!([stream.download(&y)?, stream.download(&c)?], [[11.0]; 2]);

    stream.gemv(0.0, nan.row_major(1, 2)?, nan.vector(), 2.0, y.vector_mut())?;
    stream.gemm(
        0.0,
        nan.row_major(1, 2)?,
        nan.col_major(2, 1)?,
        2.0,
        c.col_major_mut(1, 1)?,
    )?;
    assert_eq!([stream.download(&y)?, stream.download(&c)?], [[22.0]; 2]);
    Ok(())
}

#[test]
fn nan_and_infinity_reach_only_their_own_row() -> Result<()> {
    let mut stream = stream();
    let mut values = [1.0f32; 64];
    (values[3], values[8 + 5]) = (f32::NAN, f32::INFINITY);
    let (a, b, c) = (
        stream.upload(&values)?,
        stream.upload(&[1.0f32; 64])?,
        stream.zeros::<f32>(64)?,
    );
    stream.gemm(
        1.0,
        a.col_major(8, 8)?,
        b.col_major(8, 8)?,
        0.0,
        c.col_major_mut(8, 8)?,
    )?;
    for column in stream.download(&c)?.chunks(8) {
        assert_eq!(
            format!("{column:?}"),
            "[8.0, 8.0, 8.0, NaN, 8.0, inf, 8.0, 8.0]"
        );
    }
    Ok(())
}

#[test]
fn activations_have_their_limits_at_both_infinities() -> Result<()> {
    let (inf, max) = (f32::INFINITY, f32::MAX);
    let inputs = [-inf, -max, -100.0, 100.0, max, inf, f32::NAN];
    // With α = 0 the epilogue has a kernel of its own.
    for (kernel, alpha) in [("", 1.0), ("tiles", 1.0), ("", 0.0)] {
        let mut stream = forced(&DEVICE, kernel);
        let (zeros, bias) = (stream.zeros::<f32>(7)?, stream.upload(&inputs)?);
        let (a, c) = (zeros.col_major(7, 1)?, stream.zeros::<f32>(49)?);
        for activation in [Activation::Relu, Activation::Gelu] {
            let options = GemmOptions::new()
                .bias_per_row(bias.vector())
                .activation(activation);
            stream.gemm_with(
                alpha,
                a,
                a.transpose(),
                0.0,
                c.col_major_mut(7, 7)?,
                options,
            )?;
            for column in stream.download(&c)?.chunks(7) {
                assert_eq!(
                    column[..6],
                    [0.0, 0.0, 0.0, 100.0, max, inf],
                    "{activation:?}"
                );
                assert!(column[6].is_nan(), "{activation:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn halves_are_summed_in_f32() -> Result<()> {
    // In their own precision the sums would stop at 2048 and at 256.
    let mut stream = stream();
    let (ones, y) = (stream.upload(&[f16::ONE; 4096])?, stream.zeros::<f16>(1)?);
    stream.gemv(
        1.0,
        ones.row_major(1, 4096)?,
        ones.vector(),
        0.0,
        y.vector_mut(),
    )?;
    assert_eq!(stream.download(&y)?, [f16::from_f32(4096.0)]);

    let (ones, c) = (
        stream.upload(&[bf16::ONE; 2 * 4097])?,
        stream.zeros::<f32>(4)?,
    );
    let a = ones.row_major(2, 4097)?;
    stream.gemm(1.0, a, a.transpose(), 0.0, c.col_major_mut(2, 2)?)?;
    assert_eq!(stream.download(&c)?, [4097.0; 4]);
    Ok(())
}

#[test]
fn an_adjoint_is_conjugated_at_whole_tile_sizes() -> Result<()> {
    let mut stream = stream();
    let (a, c) = (
        stream.upload(&[Complex32::I; 64 * 64])?,
        stream.zeros::<Complex32>(64 * 64)?,
    );
    let a = a.col_major(64, 64)?;
    stream.gemm(
        Complex32::ONE,
        a.adjoint(),
        a,
        Complex32::ZERO,
        c.col_major_mut(64, 64)?,
    )?;
    assert_eq!(stream.download(&c)?, [Complex32::from(64.0); 64 * 64]);
    Ok(())
}

#[test]
fn tile_edges_with_one_operand_transposed() -> Result<()> {
    let mut stream = stream();
    for [m, n, k] in [[7; 3], [11; 3], [15; 3], [3, 1000, 2048]] {
        // With i + 1 all along A's row i, and j all down B's column j, C is k·(i + 1)·j.
        let a = stream.upload(&(0..m * k).map(|at| (at / k + 1) as f32).collect::<Vec<_>>())?;
        let b = stream.upload(&(0..k * n).map(|at| (at / k) as f32).collect::<Vec<_>>())?;
        let c = stream.zeros::<f32>(m * n)?;
        stream.gemm(
            1.0,
            a.row_major(m, k)?,
            b.col_major(k, n)?,
            0.0,
            c.col_major_mut(m, n)?,
        )?;
        let expected = (0..m * n).map(|at| (k * (at % m + 1) * (at / m)) as f32);
        assert!(expected.eq(stream.download(&c)?), "{m}x{n}x{k}");
    }
    Ok(())
}

#[test]
fn buffers_of_exactly_the_needed_size() -> Result<()> {
    let (mut stream, nan) = (stream(), f32::NAN);
    let a = stream.upload(&[nan, 1.0, 2.0, nan, 3.0, 4.0, nan, 5.0, 6.0])?;
    let x = stream.upload(&[nan, nan, nan, 100.0, nan, 10.0, nan, 1.0])?;
    let y = stream.upload(&[-1.0f32; 5])?;
    let (a, x) = (
        MatRef::new(&a, 1, [2, 3], [1, 3])?,
        VecRef::new(&x, 7, 3, -2)?,
    );
    stream.gemv(1.0, a, x, 1.0, VecMut::new(&y, 1, 2, 3)?)?;
    assert_eq!(stream.download(&y)?, [-1.0, 530.0, -1.0, -1.0, 641.0]);
    Ok(())
}

#[test]
fn one_block_of_a_matrix_is_updated_from_its_neighbours() -> Result<()> {
    let mut stream = stream();
    let buffer = stream.upload(&(0..16).map(|at| at as f32).collect::<Vec<_>>())?;
    let whole = buffer.row_major_mut(4, 4)?;
    let (below, right) = (
        whole.submatrix(2..4, 0..2)?.as_ref(),
        whole.submatrix(0..2, 2..4)?.as_ref(),
    );
    stream.gemm(-1.0, below, right, 1.0, whole.submatrix(2..4, 2..4)?)?;
    assert_eq!(
        stream.download(&buffer)?[8..],
        [8.0, 9.0, -60.0, -76.0, 12.0, 13.0, -88.0, -112.0]
    );
    Ok(())
}

#[test]
fn the_output_may_be_narrower_than_the_inputs() -> Result<()> {
    const SIDE: usize = 24;
    let mut stream = stream();
    // 2049 is no f16, so the sums are right only if nothing is rounded before the end.
    let a = stream.upload(&[[2049.0f32; SIDE], [-2048.0; SIDE]].concat())?;
    let b = stream.upload(&[3.0f32; 2 * SIDE])?;
    let c = stream.upload(&[f16::ONE; SIDE * SIDE])?;
    stream.gemm(
        1.0,
        a.col_major(SIDE, 2)?,
        b.col_major(2, SIDE)?,
        2.0,
        c.col_major_mut(SIDE, SIDE)?,
    )?;
    assert_eq!(stream.download(&c)?, [f16::from_f32(5.0); SIDE * SIDE]);
    Ok(())
}

//! A half-precision result is rounded once.

use weftblas::Triangle::Lower;
use weftblas::{Convolution, GemmOptions, MatRef, Result, Scalar, VecRef, bf16, f16};

use crate::stream;

/// Every two neighbouring halves, and the numbers at and just beside the tie between them.
fn check_ties<T: Scalar>(from_bits: fn(u16) -> T, greatest: u16) {
    let value = |bits| from_bits(bits).to_c64().re;
    for (bits, sign) in (0..=greatest).flat_map(|bits| [(bits, 0), (bits, 0x8000)]) {
        let (lower, upper) = (sign | bits, sign | (bits + 1));
        let tie = match bits == greatest {
            true => 1.5 * value(lower) - 0.5 * value(lower - 1),
            false => (value(lower) + value(upper)) / 2.0,
        };
        let beside = [tie.to_bits() - 1, tie.to_bits(), tie.to_bits() + 1].map(f64::from_bits);
        let nearest = [lower, lower + lower % 2, upper].map(from_bits);
        assert_eq!(beside.map(|x| T::from_c64(x.into())), nearest, "{tie}");
    }
    let inf = f64::INFINITY;
    for (x, nearest) in [(1e300, inf), (-inf, -inf), (1e-300, 0.0), (0.0, 0.0)] {
        assert_eq!(T::from_c64(x.into()).to_c64().re, nearest);
    }
    assert!(T::from_c64(f64::NAN.into()).to_c64().re.is_nan());
}

#[test]
fn the_host_finds_the_nearest_half() {
    check_ties(f16::from_bits, f16::MAX.to_bits());
    check_ties(bf16::from_bits, bf16::MAX.to_bits());
}

#[test]
fn a_sum_in_f64_is_not_rounded_to_f32_on_its_way() -> Result<()> {
    let mut stream = stream();
    let (ones, result) = (stream.upload(&[1.0f32; 2])?, stream.zeros::<f16>(1)?);
    // Halves are 2 apart here, and ties go to 2048 and 2052.
    for terms in [[2049.0, 1e-9], [2051.0, -1e-9]] {
        let x = stream.upload(&terms)?;
        stream
            .sdsdot(0.0, x.vector(), ones.vector())
            .store(result.vector_mut())?;
        assert_eq!(stream.download(&result)?, [f16::from_f32(2050.0)]);
    }
    Ok(())
}

/// Each result is finite, but some value on the way to it is not a finite f16.
#[test]
fn nothing_overflows_on_the_way() -> Result<()> {
    // Past the blocks of level 3 on any device, with sums that are split.
    const ORDER: usize = 1100;
    const BIG: f32 = 32768.0;
    let mut stream = stream();
    let half = f16::from_f32;
    let (ones, minus_ones) = (
        stream.upload(&[f16::ONE; 8])?,
        stream.upload(&[f16::NEG_ONE; 8])?,
    );
    let all = |buffer, extents| MatRef::new(buffer, 0, extents, [0, 0]);
    let mut checked =
        |name: &str,
         len,
         before: f32,
         after: f32,
         call: &dyn Fn(&mut weftblas::Stream, &weftblas::Buffer<f16>) -> Result<()>| {
            let output = stream.upload(&vec![half(before); len])?;
            call(&mut stream, &output)?;
            assert_eq!(stream.download(&output)?[len - 1], half(after), "{name}");
            Ok::<_, weftblas::Error>(())
        };
    let (one, minus_one) = (
        VecRef::new(&ones, 0, 1, 1)?,
        VecRef::new(&minus_ones, 0, 1, 1)?,
    );
    let square = all(&ones, [ORDER; 2])?;
    let (long, columns) = (all(&ones, [2, 1 << 17])?, all(&ones, [ORDER, 2])?);
    let each = 2.0 * BIG / ORDER as f32;

    checked("axpy", 1, -BIG, BIG, &|s, y| {
        s.axpy(2.0 * BIG, one, y.vector_mut())
    })?;
    checked("had", 1, BIG, BIG, &|s, z| {
        s.had(3.0 * BIG, one, minus_one, 4.0, z.vector_mut())
    })?;
    checked("gemv", 2, BIG, BIG, &|s, y| {
        s.gemv(1.0, long, long.transpose().col(0)?, -3.0, y.vector_mut())
    })?;
    checked("symv", ORDER, BIG, BIG, &|s, y| {
        s.gemv(
            each,
            square.triangular(Lower)?.symmetric(),
            columns.col(0)?,
            -1.0,
            y.vector_mut(),
        )
    })?;
    checked("syr2", 1, -BIG, BIG, &|s, a| {
        s.syr2(
            BIG,
            one,
            one,
            a.col_major_mut(1, 1)?.triangular(Lower)?.symmetric(),
        )
    })?;
    checked("gemm", 4, BIG, BIG - 32.0, &|s, c| {
        let bias = s.upload(&[half(-32.0); 2])?;
        let options = GemmOptions::new().bias_per_row(bias.vector());
        s.gemm_with(
            1.0,
            long,
            long.transpose(),
            -3.0,
            c.col_major_mut(2, 2)?,
            options,
        )
    })?;
    checked("symm", 2 * ORDER, BIG, BIG, &|s, c| {
        s.symm(
            2.0 * each,
            square.triangular(Lower)?.symmetric(),
            columns,
            -3.0,
            c.col_major_mut(ORDER, 2)?,
        )
    })?;
    checked("syr2k", 4, 0.0, 0.0, &|s, c| {
        // A·Bᵀ is 2¹⁷ below the diagonal, and B·Aᵀ is its negative.
        let signs = s.upload(&[f16::ONE, f16::NEG_ONE])?;
        let b = MatRef::new(&signs, 0, [2, 1 << 17], [1, 0])?;
        s.syr2k(
            1.0,
            long,
            b,
            0.0,
            c.col_major_mut(2, 2)?.triangular(Lower)?.symmetric(),
        )?;
        s.copy(VecRef::new(c, 1, 1, 1)?, weftblas::VecMut::new(c, 3, 1, 1)?)
    })?;
    checked("trmm", 2 * ORDER, 1024.0, ORDER as f32, &|s, b| {
        s.trmm(
            1.0 / 1024.0,
            square.triangular(Lower)?,
            b.col_major_mut(ORDER, 2)?,
        )
    })?;
    checked("col2im", 1, BIG, BIG, &|s, image| {
        let terms = s.upload(&[half(BIG), half(-BIG)])?;
        let patches = MatRef::new(&terms, 0, [2, 2], [1, 0])?;
        s.col2im(
            Convolution::new([1, 1], [1, 2]).padding([0, 1]),
            patches,
            image.col_major_mut(1, 1)?,
        )
    })?;
    // α·b overflows, and so does each product that is taken from it.
    checked("trsm", 2 * ORDER, BIG, 0.0, &|s, b| {
        let fours = s.upload(&[half(4.0)])?;
        let a = MatRef::new(&fours, 0, [ORDER; 2], [0, 0])?.triangular(Lower)?;
        s.trsm(4.0, a, b.col_major_mut(ORDER, 2)?)
    })
}

//! Products of 8-bit integers: sums that wrap, and bad input.

use weftblas::internals::pretend;
use weftblas::{ErrorKind, GemmOptions, MatRef, Result, Scales};

use crate::refusals::assert_refused;
use crate::{DEVICE, stream};

#[test]
fn a_sum_that_overflows_wraps_round_and_every_other_is_exact() -> Result<()> {
    let mut stream = stream();
    let (least, c) = (stream.upload(&[i8::MIN])?, stream.zeros::<i32>(6)?);
    for depth in [131_071, 131_072, 200_003, 3 << 20] {
        let [a, b] =
            [[2, depth], [depth, 3]].map(|extents| MatRef::new(&least, 0, extents, [0, 0]));
        stream.gemm_i8(1, a?, b?, 0, c.col_major_mut(2, 3)?)?;
        assert_eq!(
            stream.download(&c)?,
            [(depth as i64 * 128 * 128) as i32; 6],
            "{depth}"
        );
    }
    Ok(())
}

#[test]
fn refusals() -> Result<()> {
    let mut stream = stream();
    let (bytes, floats) = (stream.upload(&[1i8; 6])?, stream.upload(&[7.0f32; 8])?);
    let (a, c) = (bytes.row_major(2, 3)?, floats.row_major_mut(2, 2)?);
    let mut scaled =
        |scales| stream.gemm_i8_scaled(scales, a, a.transpose(), 0.0, c, GemmOptions::new());
    let (long, inside) = (
        floats.vector().subvector(4..7)?,
        floats.vector().subvector(3..5)?,
    );
    assert_refused(
        scaled(Scales::new(1.0).per_col(long)),
        ErrorKind::Shape,
        Some("scales"),
        "3 elements, but `c` has 2 columns",
    );
    assert_refused(
        scaled(Scales::new(1.0).per_row(inside)),
        ErrorKind::Overlap,
        Some("c"),
        "`scales`",
    );
    assert_eq!(stream.download(&floats)?, [7.0; 8]);

    let mut info = DEVICE.info().clone();
    info.global_memory = 16 << 20;
    let mut stream = pretend(&DEVICE, info)?.stream()?;
    let (one, c) = (stream.upload(&[1i8])?, stream.zeros::<i32>(1)?);
    let a = MatRef::new(&one, 0, [1, 600_000], [0, 0])?;
    let too_long = stream.gemm_i8(1, a, a.transpose(), 0, c.col_major_mut(1, 1)?);
    assert_refused(
        too_long,
        ErrorKind::Unsupported,
        Some("a"),
        "600000 columns",
    );
    Ok(())
}

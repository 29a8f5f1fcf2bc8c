//! Products of different sizes: how many launches they take, and bad input.

use weftblas::internals::call::Call;
use weftblas::{ErrorKind, MatMut, Result};

use crate::refusals::assert_refused;
use crate::stream;

#[test]
fn a_thousand_groups_are_one_step() -> Result<()> {
    for options in ["grouped", "listed grouped"] {
        let call: Call = format!("gemm f32 TN 40 2000 24, batch 1000, {options}").parse()?;
        let steps = call.plan(&mut stream())?;
        // One small kernel numbers the tiles, and the other multiplies.
        assert_eq!(
            Vec::from_iter(steps.iter().map(|step| step.texts().count())),
            [2]
        );
    }
    Ok(())
}

#[test]
fn outputs_may_interleave_but_not_overlap() -> Result<()> {
    let mut stream = stream();
    let (x, y) = (stream.upload(&[2.0f32; 6])?, stream.upload(&[7.0f32; 12])?);
    let (a, b) = (x.row_major(2, 3)?, x.row_major(3, 2)?);
    let part = |offset| MatMut::new(&y, offset, [2, 2], [6, 1]);
    let overlapping = stream.gemm_grouped(
        1.0,
        0.0,
        &[(a, b, part(0)?), (a, b, part(4)?), (a, b, part(1)?)],
    );
    assert_refused(
        overlapping,
        ErrorKind::Overlap,
        Some("groups"),
        "product 2 overlaps an operand of product 0",
    );
    let read_later = stream.gemm_grouped(
        1.0,
        0.0,
        &[
            (a, b, part(0)?),
            (part(1)?.as_ref(), x.row_major(2, 2)?, part(4)?),
        ],
    );
    assert_refused(
        read_later,
        ErrorKind::Overlap,
        Some("groups"),
        "product 0 overlaps an operand of product 1",
    );
    let unfit = stream.gemm_grouped(1.0, 0.0, &[(a, b, part(0)?), (a, a, part(2)?)]);
    assert_refused(
        unfit,
        ErrorKind::Shape,
        Some("groups"),
        "in product 1, `b`: it is 2x3",
    );
    let too_many = stream.gemm_grouped(1.0, 0.0, &vec![(a, b, part(0)?); 65_537]);
    assert_refused(
        too_many,
        ErrorKind::Unsupported,
        Some("groups"),
        "the limit is 65536",
    );
    assert_eq!(stream.download(&y)?, [7.0; 12]);

    stream.gemm_grouped::<f32, f32>(1.0, 0.0, &[])?;
    stream.gemm_grouped(1.0, 1.0, &[(a, b, part(0)?), (a, b, part(4)?)])?;
    assert_eq!(
        stream.download(&y)?,
        [19.0, 19.0, 7.0, 7.0, 19.0, 19.0].repeat(2)
    );
    Ok(())
}

#[test]
fn rows_without_terms_are_only_scaled() -> Result<()> {
    let mut stream = stream();
    let (nan, y) = (stream.upload(&[f32::NAN; 8])?, stream.upload(&[8.0f32; 6])?);
    let (counts, a, c) = (
        stream.upload(&[3, -1])?,
        nan.row_major(3, 2)?,
        y.row_major_mut(3, 2)?,
    );
    let experts = |count| nan.row_major(2, 2)?.batched(count, 4);

    let miscounted = stream.gemm_grouped_rows(1.0, a, counts.vector(), experts(1)?, 0.5, c);
    assert_refused(
        miscounted,
        ErrorKind::Shape,
        Some("counts"),
        "2 elements, but `b` is a batch of 1",
    );
    stream.gemm_grouped_rows(0.0, a, counts.vector(), experts(2)?, 0.5, c)?;
    stream.gemm_grouped_rows(
        1.0,
        a,
        counts.vector().subvector(0..0)?,
        experts(0)?,
        0.5,
        c,
    )?;
    stream.gemm_grouped_rows(
        1.0,
        a,
        counts.vector().subvector(1..2)?,
        experts(1)?,
        0.5,
        c,
    )?;
    assert_eq!(stream.download(&y)?, [1.0; 6]);
    Ok(())
}

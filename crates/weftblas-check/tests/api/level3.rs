//! Level 3, listed batches and convolution on known inputs, and what they refuse.

use weftblas::ErrorKind::{InvalidArgument, Overflow, Overlap, Shape};
use weftblas::Triangle::{Lower, Upper};
use weftblas::{Complex32, Convolution, GemmMember, GemmOptions, MatMut, Result, Triangular};

use crate::refusals::assert_refused;
use crate::stream;

#[test]
fn a_factorisation_works_on_blocks_of_one_matrix() -> Result<()> {
    let mut stream = stream();
    // One step of Cholesky's, with the leading block already factored and NaN above the diagonal.
    let nan = f32::NAN;
    let columns = [
        [2.0, 1.0, 6.0, 2.0],
        [nan, 4.0, 7.0, 9.0],
        [nan, nan, 20.0, 8.0],
        [nan, nan, nan, 6.0],
    ];
    let matrix = stream.upload(columns.as_flattened())?;
    let whole = matrix.col_major_mut(4, 4)?;
    let factor = whole.submatrix(0..2, 0..2)?.as_ref().triangular(Lower)?;
    let (panel, rest) = (whole.submatrix(2..4, 0..2)?, whole.submatrix(2..4, 2..4)?);
    stream.trsm(1.0, factor, panel.transpose())?;
    stream.syrk(
        -1.0,
        panel.as_ref(),
        1.0,
        rest.triangular(Lower)?.symmetric(),
    )?;
    let known: Vec<_> = stream
        .download(&matrix)?
        .into_iter()
        .filter(|x| !x.is_nan())
        .collect();
    assert_eq!(known, [2.0, 1.0, 3.0, 1.0, 4.0, 1.0, 2.0, 10.0, 3.0, 1.0]);
    Ok(())
}

#[test]
fn pivots_at_the_ends_of_the_range_divide_exactly() -> Result<()> {
    let mut stream = stream();
    for pivot in [f32::MAX, f32::MIN_POSITIVE] {
        let (a, b) = (stream.upload(&[pivot])?, stream.upload(&[pivot, -pivot])?);
        stream.trsm(
            1.0,
            a.col_major(1, 1)?.triangular(Upper)?,
            b.col_major_mut(1, 2)?,
        )?;
        assert_eq!(stream.download(&b)?, [1.0, -1.0]);
    }
    for size in [2f32.powi(-120), 2f32.powi(125)] {
        let pivot = Complex32::new(2.0, 4.0) * size;
        let (a, b) = (
            stream.upload(&[pivot])?,
            stream.upload(&[pivot * Complex32::I])?,
        );
        stream.trsm(
            Complex32::ONE,
            a.col_major(1, 1)?.triangular(Upper)?,
            b.col_major_mut(1, 1)?,
        )?;
        assert_eq!(stream.download(&b)?, [Complex32::I]);
    }
    Ok(())
}

#[test]
fn products_and_solves_refuse_before_they_write() -> Result<()> {
    let mut stream = stream();
    let (input, output) = (stream.upload(&[1.0f32; 24])?, stream.upload(&[7.0f32; 24])?);
    let (square, b) = (input.col_major(3, 3)?, input.col_major(3, 2)?);
    let (a, c) = (square.triangular(Lower)?, output.col_major_mut(3, 2)?);
    let packed = Triangular::packed(input.col_major(6, 1)?.col(0)?, Lower, 3)?;
    let banded = Triangular::banded(input.col_major(2, 3)?, Lower, 1)?;
    let within = output.col_major(3, 3)?.triangular(Lower)?;
    let batch = square.batched(2, 9)?.triangular(Lower)?;
    for routine in [weftblas::Stream::trmm, weftblas::Stream::trsm] {
        // Arguments are checked even where α = 0 would leave them unread.
        let mut call = |a, b| routine(&mut stream, 0.0, a, b);
        assert_refused(call(a, c.transpose()), Shape, Some("b"), "needs 3 rows");
        assert_refused(call(packed, c), InvalidArgument, Some("a"), "dense");
        assert_refused(call(banded, c), InvalidArgument, Some("a"), "dense");
        assert_refused(call(within, c), Overlap, Some("b"), "`a`");
        assert_refused(
            call(batch, c.batched(3, 6)?),
            Shape,
            Some("a"),
            "batch of 2",
        );
        assert_refused(
            call(a, c.batched(2, 0)?),
            Overlap,
            Some("b"),
            "batch members",
        );
    }
    let mut symm = |a: Triangular<'_, f32>, b, c| stream.symm(1.0, a.symmetric(), b, 0.0, c);
    assert_refused(symm(a, b.transpose(), c), Shape, Some("b"), "2x3");
    assert_refused(symm(a, b, c.transpose()), Shape, Some("c"), "2x3");
    assert_refused(symm(a, c.as_ref(), c), Overlap, Some("c"), "`b`");
    assert_refused(symm(packed, b, c), InvalidArgument, Some("a"), "dense");
    assert_eq!(stream.download(&output)?, [7.0; 24]);
    Ok(())
}

#[test]
fn updates_refuse_before_they_write() -> Result<()> {
    let mut stream = stream();
    let (one, i) = (Complex32::ONE, Complex32::I);
    let (input, output) = (stream.upload(&[one; 12])?, stream.upload(&[i; 12])?);
    let (a, square) = (input.col_major(3, 2)?, output.col_major_mut(3, 3)?);
    let c = square.triangular(Upper)?.hermitian();
    let packed = Triangular::packed(output.col_major_mut(6, 1)?.col(0)?, Upper, 3)?.hermitian();
    assert_refused(
        stream.syrk(one, a.transpose(), one, c),
        Shape,
        Some("a"),
        "2 rows",
    );
    assert_refused(
        stream.syrk(i, a, one, c),
        InvalidArgument,
        Some("alpha"),
        "real",
    );
    assert_refused(
        stream.syrk(one, a, i, c),
        InvalidArgument,
        Some("beta"),
        "real",
    );
    assert_refused(
        stream.syrk(one, a, one, packed),
        InvalidArgument,
        Some("c"),
        "dense",
    );
    assert_refused(
        stream.syrk(one, square.as_ref(), one, c),
        Overlap,
        Some("c"),
        "`a`",
    );
    assert_refused(
        stream.syr2k(i, a, a, i, c),
        InvalidArgument,
        Some("beta"),
        "real",
    );
    assert_refused(
        stream.syr2k(i, a, a.transpose(), one, c),
        Shape,
        Some("b"),
        "2 rows",
    );
    assert_refused(
        stream.syr2k(i, a, input.col_major(3, 4)?, one, c),
        Shape,
        Some("b"),
        "4 columns",
    );
    assert_refused(
        stream.syr2k(i, a, output.col_major(3, 2)?, one, c),
        Overlap,
        Some("c"),
        "`b`",
    );
    assert_eq!(stream.download(&output)?, [i; 12]);
    Ok(())
}

#[test]
fn a_list_is_checked_member_by_member() -> Result<()> {
    let mut stream = stream();
    let (input, output) = (stream.upload(&[1.0f32; 12])?, stream.upload(&[7.0f32; 12])?);
    let (a, c) = (input.col_major(2, 2)?, output.col_major_mut(2, 2)?);
    let mut call = |a, b, second| {
        let members = [[0; 3], second].map(|offsets| GemmMember::new(1.0, 0.0, offsets));
        stream.gemm_listed(a, b, c, &members)
    };
    assert_refused(call(a, a, [4, 4, 3]), Overlap, Some("c"), "members");
    assert_refused(
        call(a, a, [0, 9, 4]),
        weftblas::ErrorKind::OutOfBounds,
        Some("b"),
        "member 1",
    );
    assert!(call(a, a, [usize::MAX, 0, 4]).is_err_and(|error| error.argument() == Some("a")));
    assert_refused(
        call(a, input.col_major(3, 2)?, [0, 0, 4]),
        Shape,
        Some("b"),
        "3x2",
    );
    assert_refused(
        call(a.batched(2, 4)?, a, [0, 0, 4]),
        Shape,
        Some("a"),
        "strided batch",
    );
    let later = MatMut::new(&output, 4, [2, 2], [1, 2])?.as_ref();
    assert_refused(
        call(later, a, [4, 0, 4]),
        Overlap,
        Some("c"),
        "member 0 of the input `a`",
    );
    assert_eq!(stream.download(&output)?, [7.0; 12]);
    Ok(())
}

#[test]
fn a_convolution_must_fit_its_operands() -> Result<()> {
    let mut stream = stream();
    let (input, written) = (stream.upload(&[1.0f32; 36])?, stream.upload(&[7.0f32; 36])?);
    let (images, filters, output) = (
        input.row_major(2, 9)?,
        input.row_major(3, 8)?,
        written.row_major_mut(3, 4)?,
    );
    let fitting = Convolution::new([3, 3], [2, 2]);
    for (geometry, kind, argument, words) in [
        (fitting.stride([1, 0]), InvalidArgument, "stride", "from 1"),
        (fitting.dilation([3, 1]), Shape, "filter", "padded image"),
        (
            fitting.padding([usize::MAX, 0]),
            Overflow,
            "padding",
            "from 0",
        ),
        (fitting.padding([1, 0]), Shape, "output", "8 pixels"),
        (Convolution::new([3, 4], [2, 2]), Shape, "images", "3x4"),
        (
            Convolution::new([3, 3], [2, 3]),
            Shape,
            "filters",
            "needs 12",
        ),
    ] {
        assert_refused(
            stream.conv2d(geometry, images, filters, output),
            kind,
            Some(argument),
            words,
        );
    }
    let mut call = |images, output| stream.conv2d(fitting, images, filters, output);
    assert_refused(
        call(images.batched(2, 18)?, output),
        Shape,
        Some("images"),
        "batch of 2",
    );
    assert_refused(
        call(images, output.batched(2, 11)?),
        Overlap,
        Some("output"),
        "batch members",
    );
    assert_refused(
        call(written.row_major(2, 9)?, output),
        Overlap,
        Some("output"),
        "`images`",
    );
    let vector = |len| weftblas::VecRef::new(&input, 0, len, 1);
    let plain = GemmOptions::new();
    for (options, kind, words) in [
        (plain.bias_per_row(vector(4)?), Shape, "3 filters"),
        (
            plain.bias_per_col(vector(4)?),
            InvalidArgument,
            "each filter",
        ),
        (
            plain.bias_per_row(vector(3)?.batched(2, 3)?),
            InvalidArgument,
            "takes one",
        ),
    ] {
        let outcome = stream.conv2d_with(fitting, images, filters, output, options);
        assert_refused(outcome, kind, Some("bias"), words);
    }
    assert_eq!(stream.download(&written)?, [7.0; 36]);
    Ok(())
}

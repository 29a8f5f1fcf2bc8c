//! What the interface promises. Accuracy at size is `weft check`'s part.

use crate::{Complex32, Device, ErrorKind, IndexBuffer, Lu, Stream, Triangle, f16};

fn stream() -> Stream {
    Device::open_default().unwrap().stream().unwrap()
}

#[test]
fn each_member_of_a_batch_has_its_own_status() {
    let mut stream = stream();
    let members = [
        4.0f32, 2.0, 2.0, 5.0, 1.0, 2.0, 2.0, 4.0, 0.0, 0.0, 0.0, 1.0,
    ];
    let [a, b] = [(); 2].map(|()| stream.upload(&members).unwrap());
    let [a, b] = [&a, &b].map(|buffer| buffer.col_major_mut(2, 2).unwrap().batched(3, 4).unwrap());

    let cholesky = stream.cholesky(a, Triangle::Upper).unwrap();
    assert_eq!(cholesky.status(&stream).unwrap(), [None, Some(1), Some(0)]);
    let error = cholesky.check(&stream).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotPositiveDefinite);
    assert!(
        error.to_string().contains("matrix 1 of the batch")
            && error.to_string().contains("column 1")
    );

    let lu = stream.lu(b).unwrap();
    assert_eq!(lu.status(&stream).unwrap(), [None, Some(1), Some(0)]);
    assert_eq!(lu.check(&stream).unwrap_err().kind(), ErrorKind::Singular);
    assert_eq!(lu.determinant(&mut stream).unwrap(), [16.0, 0.0, 0.0]);
}

#[test]
fn a_determinant_beyond_the_type_has_a_logarithm() {
    let mut stream = stream();
    let a = stream.upload(&[0.0f32, 1e30, 1e30, 0.0]).unwrap();
    let lu = stream.lu(a.col_major_mut(2, 2).unwrap()).unwrap();
    assert_eq!(lu.determinant(&mut stream).unwrap(), [f32::NEG_INFINITY]);
    let found = lu.log_determinant(&mut stream).unwrap()[0];
    assert_eq!(found.sign, -1.0);
    assert!((found.log_abs - 2.0 * f64::from(1e30f32).ln()).abs() < 1e-12);
}

#[test]
fn empty_matrices_work() {
    let mut stream = stream();
    let (none, b) = (
        stream.zeros::<f32>(0).unwrap(),
        stream.upload(&[7.0f32; 3]).unwrap(),
    );
    let empty = |rows, cols| none.col_major_mut(rows, cols).unwrap();
    let lu = stream.lu(empty(0, 0)).unwrap();
    assert_eq!(lu.status(&stream).unwrap(), [None]);
    assert_eq!(lu.determinant(&mut stream).unwrap(), [1.0]);
    lu.solve(&mut stream, empty(0, 4)).unwrap();
    let cholesky = stream.cholesky(empty(0, 0), Triangle::Lower).unwrap();
    cholesky.inverse(&mut stream, empty(0, 0)).unwrap();
    stream
        .least_squares(empty(0, 3), b.col_major_mut(3, 1).unwrap())
        .unwrap();
    assert_eq!(stream.download(&b).unwrap(), [0.0; 3]);
}

#[test]
fn pivots_out_of_range_swap_nothing() {
    let mut stream = stream();
    let (a, b) = (
        stream.upload(&[1.0f32, 0.0, 0.0, 1.0]).unwrap(),
        stream.upload(&[3.0f32, 4.0]).unwrap(),
    );
    let pivots = IndexBuffer::upload(&stream, &[2, u32::MAX]).unwrap();
    let lu = Lu::from_factors(a.col_major(2, 2).unwrap(), pivots).unwrap();
    lu.solve(&mut stream, b.col_major_mut(2, 1).unwrap())
        .unwrap();
    assert_eq!(stream.download(&b).unwrap(), [3.0, 4.0]);
    assert_eq!(lu.determinant(&mut stream).unwrap(), [1.0]);
}

/// Kahan's matrix is singular to working precision, though no diagonal element is small.
#[test]
fn least_squares_refuses_a_rank_that_the_diagonal_hides() {
    const ORDER: usize = 60;
    let mut stream = stream();
    let element = |index: usize| match (index / ORDER, index % ORDER) {
        (i, j) if i > j => 0.0,
        (i, j) => 0.95f32.powi(i as i32) * if i == j { 1.0 } else { -0.3 },
    };
    let a = stream
        .upload(&Vec::from_iter((0..ORDER * ORDER).map(element)))
        .unwrap();
    let b = stream.upload(&[1.0f32; ORDER]).unwrap();
    let refusal = stream.least_squares(
        a.row_major_mut(ORDER, ORDER).unwrap(),
        b.col_major_mut(ORDER, 1).unwrap(),
    );
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::RankDeficient);
    assert_eq!(stream.download(&b).unwrap(), [1.0; ORDER]);
}

#[test]
fn refinement_works_beyond_single_range_and_falls_back_beyond_its_precision() {
    let mut stream = stream();
    let mut solve = |a: [f64; 4], b: [f64; 2]| {
        let (a, b, x) = (stream.upload(&a)?, stream.upload(&b)?, stream.zeros(2)?);
        let how = stream.solve_refined(
            a.col_major(2, 2)?,
            b.col_major(2, 1)?,
            x.col_major_mut(2, 1)?,
        )?;
        Ok::<_, crate::Error>((how.fell_back, stream.download(&x)?))
    };
    let (fell_back, x) = solve([3e200, 1e200, 1e200, 2e200], [1e100, 0.0]).unwrap();
    assert!(!fell_back && (x[0] / 0.4e-100 - 1.0).abs() < 8.0 * f64::EPSILON);
    let nearly = 1.0 + 2f64.powi(-40);
    assert_eq!(
        solve([1.0, 1.0, 1.0, nearly], [0.0, 1.0 - nearly]).unwrap(),
        (true, vec![1.0, -1.0])
    );
    assert_eq!(
        solve([1.0; 4], [1.0, 2.0]).unwrap_err().kind(),
        ErrorKind::Singular
    );
}

#[test]
fn refusals_name_the_argument() {
    let mut stream = stream();
    let (halves, a) = (
        stream.zeros::<f16>(4).unwrap(),
        stream.zeros::<Complex32>(6).unwrap(),
    );
    let named = |error: crate::Error| (error.kind(), error.argument().map(str::to_owned));
    let refusal = stream.qr(halves.col_major_mut(2, 2).unwrap()).unwrap_err();
    assert_eq!(named(refusal), (ErrorKind::Unsupported, Some("a".into())));
    let refusal = stream
        .cholesky(a.col_major_mut(2, 3).unwrap(), Triangle::Lower)
        .unwrap_err();
    assert_eq!(named(refusal), (ErrorKind::Shape, Some("a".into())));
    let lu = Lu::from_factors(
        a.col_major(2, 2).unwrap(),
        IndexBuffer::zeros(&stream, 2).unwrap(),
    )
    .unwrap();
    let refusal = lu
        .solve(&mut stream, a.col_major_mut(2, 1).unwrap())
        .unwrap_err();
    assert_eq!(named(refusal), (ErrorKind::Overlap, Some("b".into())));
    let refusal = lu
        .solve(&mut stream, a.col_major_mut(3, 1).unwrap())
        .unwrap_err();
    assert_eq!(named(refusal), (ErrorKind::Shape, Some("b".into())));
}

//! No sum stalls: an `f32` that has summed 2²⁴ ones takes no more.
//!
//! The operands repeat one element by strides of zero. Most run on one core, in the configurations
//! that give a single accumulator the most terms.

use weftblas::Triangle::{Lower, Upper};
use weftblas::{Banded, Convolution, MatRef, Result, VecRef};

use crate::{DEVICE, ONE_CORE, forced, stream};

/// Too many for one accumulator, and for the four of a vector.
const MANY: usize = 5 << 22;
const MANY_FOR_FOUR: usize = 4 * MANY;

/// Two levels of 2¹⁴ additions, each with a relative error of 2⁻²⁴.
#[track_caller]
fn assert_near(results: &[f32], exact: f64, what: &str) {
    let is_near = |&result: &f32| (f64::from(result) - exact).abs() <= exact / 512.0;
    assert!(
        results.iter().all(is_near),
        "{what:?}: {results:?}, not {exact}"
    );
}

#[test]
fn reductions() -> Result<()> {
    for (device, choice) in [
        (&DEVICE, ""),
        (&ONE_CORE, "reduce-cpu LOADS=1 FILL=1"),
        (&ONE_CORE, "reduce THREADS=1 LOADS=1 FILL=1"),
    ] {
        let mut stream = forced(device, choice);
        let one = stream.upload(&[1.0f32])?;
        let x = VecRef::new(&one, 0, MANY_FOR_FOUR, 0)?;
        let sums = [
            stream.dot(x, x).fetch()?,
            stream.sum(x).fetch()?,
            stream.asum(x).fetch()?,
            stream.nrm2(x).fetch()?.powi(2),
        ];
        assert_near(&sums, MANY_FOR_FOUR as f64, choice);
    }
    Ok(())
}

#[test]
fn full_and_banded_matrices_times_vectors() -> Result<()> {
    let smallest = "THREADS=1 LANES=1 VW=1 WORK=1 AHEAD=1 BYPASS=0 FILL=0";
    for (device, choice, by_rows, terms) in [
        (&DEVICE, "", false, 40_000_000),
        (&DEVICE, "", true, 40_000_000),
        (&ONE_CORE, "cpu-columns WORK=1 TILE=16 FILL=0", false, MANY),
        (
            &ONE_CORE,
            "cpu-dots WORK=1 TILE=16 FILL=0",
            true,
            MANY_FOR_FOUR,
        ),
        (&ONE_CORE, &format!("columns {smallest}"), false, MANY),
        (&ONE_CORE, &format!("dots {smallest}"), true, MANY),
    ] {
        let mut stream = forced(device, choice);
        let (ones, y) = (stream.upload(&[1.0f32; 2])?, stream.zeros::<f32>(2)?);
        let x = VecRef::new(&ones, 0, terms, 0)?;
        let a = MatRef::new(&ones, 0, [2, terms], [by_rows.into(), 0])?;
        stream.gemv(1.0, a, x, 0.0, y.vector_mut())?;
        assert_near(&stream.download(&y)?, terms as f64, choice);

        let strides = [0, by_rows.into()];
        let band = match by_rows {
            true => Banded::new(
                MatRef::new(&ones, 0, [terms + 1, 2], strides)?,
                terms,
                terms - 1,
                1,
            )?
            .transpose(),
            false => Banded::new(
                MatRef::new(&ones, 0, [terms + 1, terms], strides)?,
                2,
                1,
                terms - 1,
            )?,
        };
        stream.gemv(0.5, band, x, 0.0, y.vector_mut())?;
        assert_near(&stream.download(&y)?, terms as f64 / 2.0, choice);
    }
    Ok(())
}

/// A square matrix with rows of 2²⁴ terms would take 2⁴⁷ operations. These rows span two blocks.
#[test]
fn square_matrices_across_the_edge_of_a_block() -> Result<()> {
    const ORDER: usize = 20_500;
    let mut stream = stream();
    let ones = stream.upload(&vec![1.0f32; 3 * ORDER])?;
    for strides in [[1, 2], [2, 1]] {
        for triangle in [Lower, Upper] {
            let a = MatRef::new(&ones, 0, [ORDER; 2], strides)?.triangular(triangle)?;
            let x = stream.upload(&vec![1.0f32; ORDER])?;
            stream.trmv(a, x.vector_mut())?;
            let terms = |row| {
                if triangle == Lower {
                    row + 1
                } else {
                    ORDER - row
                }
            };
            assert!(
                (0..ORDER)
                    .map(|row| terms(row) as f32)
                    .eq(stream.download(&x)?)
            );
            stream.trsv(a, x.vector_mut())?;
            assert!(stream.download(&x)?.iter().all(|&entry| entry == 1.0));
            let all = VecRef::new(&ones, 0, ORDER, 1)?;
            stream.gemv(1.0, a.symmetric(), all, 0.0, x.vector_mut())?;
            assert!(
                stream
                    .download(&x)?
                    .iter()
                    .all(|&entry| entry == ORDER as f32)
            );
        }
    }
    Ok(())
}

fn check_products(device: &weftblas::Device, choice: &str) -> Result<()> {
    let mut stream = forced(device, choice);
    let (one, c) = (stream.upload(&[1.0f32])?, stream.zeros::<f32>(4)?);
    let (a, square) = (
        MatRef::new(&one, 0, [2, MANY], [0, 0])?,
        c.col_major_mut(2, 2)?,
    );
    stream.gemm(1.0, a, a.transpose(), 0.0, square)?;
    assert_near(&stream.download(&c)?, MANY as f64, choice);
    stream.syrk(2.0, a, 0.0, square.triangular(Upper)?.symmetric())?;
    let c = stream.download(&c)?;
    assert_near(&[c[0], c[2], c[3]], 2.0 * MANY as f64, choice);
    Ok(())
}

#[test]
fn products_of_matrices() -> Result<()> {
    check_products(&DEVICE, "")
}

#[test]
fn products_of_matrices_in_one_work_item() -> Result<()> {
    check_products(
        &ONE_CORE,
        "tiles BM=4 BN=4 BK=4 TM=4 TN=4 ORDER=0 PACK=0 FILL=1",
    )
}

/// Steps of 64 ones stall only at 2³⁰, so the first term gives the sum that head start.
#[test]
fn the_sums_that_a_core_keeps_between_steps() -> Result<()> {
    const BLOCK: usize = 64 << 14;
    let choice = "panels BM=64 BN=64 BK=64 LANES=4 VECTORS=1 COLUMNS=2 BLOCK=32";
    let mut stream = forced(&ONE_CORE, choice);
    let mut terms = vec![1.0f32; 4 * BLOCK];
    terms[0] = 2f32.powi(31);
    let (terms, weights) = (stream.upload(&terms)?, stream.upload(&[1.0, 2.0, 4.0f32])?);
    let c = stream.zeros::<f32>(15)?;
    // The last step comes just after a block, as a block's last, and within one.
    for depth in [3 * BLOCK + 64, 4 * BLOCK, 3 * BLOCK + 1000] {
        let a = MatRef::new(&terms, 0, [5, depth], [0, 1])?;
        let b = MatRef::new(&weights, 0, [depth, 3], [0, 1])?;
        stream.gemm(1.0, a, b, 0.0, c.col_major_mut(5, 3)?)?;
        for (index, sum) in stream.download(&c)?.into_iter().enumerate() {
            let counted = f64::from(sum) / f64::from(1 << (index / 5)) - 2f64.powi(31);
            // Only the head start's own block may be lost. Three sums are rounded to 256.
            let (least, most) = (depth - BLOCK - 384, depth + 384);
            assert!(
                (least..=most).contains(&(counted as usize)),
                "{counted} of {depth}"
            );
        }
    }
    Ok(())
}

#[test]
fn patches_that_all_meet_in_one_pixel() -> Result<()> {
    let mut stream = stream();
    let (one, image) = (stream.upload(&[1.0f32])?, stream.zeros::<f32>(1)?);
    let geometry = Convolution::new([1, 1], [1, MANY]).padding([0, MANY - 1]);
    let patches = MatRef::new(&one, 0, [MANY, MANY], [0, 0])?;
    stream.col2im(geometry, patches, image.col_major_mut(1, 1)?)?;
    assert_near(&stream.download(&image)?, MANY as f64, "col2im");
    Ok(())
}

//! Which products of doubles are emulated, with how many moduli, and in how much memory.

use fastrand::Rng;
use weftblas::internals::{control, pretend};
use weftblas::{GemmOptions, Result, Stream};

use crate::{DEVICE, stream};

/// The bits of A·Aᵀ for each member of a batch of row-major matrices.
fn gram(
    stream: &mut Stream,
    a: &[f64],
    [rows, depth]: [usize; 2],
    emulates: bool,
) -> Result<Vec<u64>> {
    let batch = a.len() / (rows * depth);
    let (a, c) = (stream.upload(a)?, stream.zeros::<f64>(batch * rows * rows)?);
    let a = a
        .row_major(rows, depth)?
        .batched(batch, (rows * depth) as isize)?;
    let output = c
        .row_major_mut(rows, rows)?
        .batched(batch, (rows * rows) as isize)?;
    control(stream).moduli = None;
    stream.gemm_with(
        1.0,
        a,
        a.transpose(),
        0.0,
        output,
        GemmOptions::new().emulate_f64(emulates),
    )?;
    Ok(stream.download(&c)?.into_iter().map(f64::to_bits).collect())
}

/// Numbers that use every bit, with exponents spread over so many powers of two.
fn random(count: usize, spread: f64) -> Vec<f64> {
    let mut rng = Rng::with_seed(1);
    Vec::from_iter((0..count).map(|_| (rng.f64() - 0.5) / 3.0 * (spread * rng.f64()).exp2()))
}

#[test]
fn what_cannot_be_emulated_gets_the_native_bits() -> Result<()> {
    let (mut stream, shape) = (stream(), [9, 300]);
    let plain = random(9 * 300, 0.0);
    assert_ne!(
        gram(&mut stream, &plain, shape, true)?,
        gram(&mut stream, &plain, shape, false)?
    );
    for spoiler in [f64::NAN, f64::NEG_INFINITY, 1e-310, 1e30] {
        let mut a = plain.clone();
        a[1234] = spoiler;
        let native = gram(&mut stream, &a, shape, false)?;
        assert_eq!(gram(&mut stream, &a, shape, true)?, native, "{spoiler}");
        assert_eq!(control(&mut stream).moduli, None);

        // In a batch, the members before it are emulated.
        let emulated = gram(&mut stream, &plain, shape, true)?;
        assert_eq!(
            gram(&mut stream, &[&plain[..], &a].concat(), shape, true)?,
            [emulated, native].concat()
        );
    }
    Ok(())
}

#[test]
fn wider_ranges_take_more_moduli() -> Result<()> {
    let mut stream = stream();
    let mut used = Vec::new();
    for spread in 0..30 {
        gram(
            &mut stream,
            &random(5 * 4000, spread.into()),
            [5, 4000],
            true,
        )?;
        used.push(control(&mut stream).moduli);
    }
    used.dedup();
    assert_eq!(used, [Some(14), Some(15), Some(16), None]);
    Ok(())
}

#[test]
fn residues_stay_within_the_streams_limit() -> Result<()> {
    let mut info = DEVICE.info().clone();
    // A limit of 4 MiB, where all residues would take 13.
    info.global_memory = 64 << 20;
    let mut stream = pretend(&DEVICE, info)?.stream()?;
    gram(&mut stream, &random(400 * 700, 0.0), [400, 700], true)?;
    assert!(control(&mut stream).moduli.is_some());
    // The residues, and the products' own scratch memory.
    assert!(stream.scratch_bytes() <= 2 * (4 << 20));
    Ok(())
}

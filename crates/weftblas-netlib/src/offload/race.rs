//! Timing the device and the next library on one square problem.

use std::time::Instant;

use weftblas::{Complex32, Complex64, DType};

use super::Contest;
use super::ladder::{Rung, calls_to_time};
use crate::argument::{Convention, Element, Integers};
use crate::failure::{Failure, Outcome};
use crate::frame::Frame;
use crate::route;

/// LAPACK's workspace, for each column: more than any library's blocks need.
const WORK_FOR_A_COLUMN: usize = 256;
/// Divide and conquer needs matrices beside that.
const SQUARES_OF_WORK: usize = 5;

pub fn time_both(contest: &Contest, order: u32) -> Outcome<Rung> {
    let time = match contest.routine.dtype {
        DType::F32 => time::<f32>,
        DType::F64 => time::<f64>,
        DType::C32 => time::<Complex32>,
        DType::C64 => time::<Complex64>,
        other => unreachable!("BLAS has no routine in {other}"),
    };
    let [device, next] = time(contest, order as usize)?;
    Ok(Rung {
        order,
        device,
        next,
    })
}

fn time<T: Element>(contest: &Contest, order: usize) -> Outcome<[f64; 2]> {
    let Contest {
        routine,
        next,
        width,
        ..
    } = *contest;
    let zeros = |len| bytemuck::try_zeroed_vec::<T>(len).map_err(|()| Failure::NoRoom);
    let takes = |name| routine.arguments.contains(&name);
    let square = |name, count: usize| {
        zeros(if takes(name) {
            count * order * order
        } else {
            0
        })
    };
    let mut matrices = [square("a", 1)?, square("b", 1)?, square("c", 1)?];
    let (mut u, mut vt, mut rwork) = (
        square("u", 1)?,
        square("vt", 1)?,
        square("rwork", SQUARES_OF_WORK)?,
    );
    let squares = if takes("jobz") { SQUARES_OF_WORK } else { 0 };
    let mut work = zeros(order * (WORK_FOR_A_COLUMN + squares * order))?;
    let (mut pivots, mut iwork) = (vec![0i64; order], vec![0i64; order * WORK_FOR_A_COLUMN]);
    let (lrwork, liwork, mut values) = (rwork.len(), iwork.len(), zeros(order)?);
    // With this factor, each column of the matrices below is very nearly a reflector.
    let mut tau = vec![T::from_c64(2.0.into()); order];
    // A driver's arithmetic is that of its factorisation, whatever the number of right-hand sides.
    let sides = if matches!(routine.stem, "gesv" | "posv" | "gels") {
        1
    } else {
        order
    };
    // Where integers have 32 bits, the low half is read. A real factor is likewise a real part.
    let (lwork, one, mut info) = (work.len(), T::from_c64(Complex64::ONE), 0i64);

    let mut seconds = |on_device: bool| -> Outcome<f64> {
        let (mut best, mut calls) = (f64::INFINITY, 0);
        while calls < calls_to_time(best) {
            matrices.iter_mut().for_each(|matrix| fill(matrix, order));
            let ipiv = Integers {
                start: pivots.as_mut_ptr() as usize,
                width,
            };
            // SAFETY: there is room for so many of either width.
            (0..order).for_each(|row| unsafe { ipiv.set(row, row as i64 + 1) });
            let words = routine.arguments.iter().map(|&name| match name {
                "a" => matrices[0].as_mut_ptr() as usize,
                "b" => matrices[1].as_mut_ptr() as usize,
                "c" => matrices[2].as_mut_ptr() as usize,
                "tau" => tau.as_mut_ptr() as usize,
                "work" => work.as_mut_ptr() as usize,
                "u" => u.as_mut_ptr() as usize,
                "vt" => vt.as_mut_ptr() as usize,
                "w" | "s" => values.as_mut_ptr() as usize,
                "rwork" => rwork.as_mut_ptr() as usize,
                "iwork" => iwork.as_mut_ptr() as usize,
                "lrwork" => &raw const lrwork as usize,
                "liwork" => &raw const liwork as usize,
                "jobz" if takes("u") => c"S".as_ptr() as usize,
                "jobz" => c"V".as_ptr() as usize,
                "ipiv" => ipiv.start,
                "info" => &raw mut info as usize,
                "alpha" | "beta" => &raw const one as usize,
                "side" | "uplo" => c"L".as_ptr() as usize,
                "trans" | "transa" | "transb" | "diag" => c"N".as_ptr() as usize,
                "lwork" => &raw const lwork as usize,
                "nrhs" => &raw const sides as usize,
                _ => &raw const order as usize,
            });
            let words: Vec<_> = words.collect();
            let (mut frame, start) = (Frame::of(&words), Instant::now());
            // SAFETY: these are square matrices, with every size and leading dimension their order.
            unsafe {
                match on_device {
                    true => (routine.run)(&mut frame, Convention::Fortran, width)?,
                    false => route::on_the_host_alone(|| frame.call(next.address, words.len())),
                }
            }
            (best, calls) = (best.min(start.elapsed().as_secs_f64()), calls + 1);
        }
        Ok(best)
    };
    // The program's floating-point flags are none of a race's business.
    crate::process::without_fp_traps(|| Ok([seconds(true)?, seconds(false)?]))
}

/// Positive definite and near the identity, so that every routine takes it, but with no zero to skip
/// and no repeated eigenvalue.
fn fill<T: Element>(matrix: &mut [T], order: usize) {
    let mut rng = fastrand::Rng::with_seed(0);
    matrix.fill_with(|| T::from_c64((0.125 * (0.5 + rng.f64()) / order as f64).into()));
    (matrix.iter_mut().step_by(order + 1))
        .for_each(|diagonal| *diagonal = T::from_c64(Complex64::ONE));
}

//! Racing the device and the next BLAS on square problems of growing order.

use std::ffi::c_int;
use std::time::Instant;

use weftblas::{Complex32, Complex64, DType};

use super::{LEAST_ORDER, Offloadable};
use crate::argument::{Address, Element};
use crate::failure::{Failure, Outcome};
use crate::next::Found;

const ORDERS: [u32; 11] = [
    LEAST_ORDER,
    192,
    256,
    384,
    512,
    768,
    1024,
    1536,
    2048,
    3072,
    4096,
];

/// The device must be this many times as fast, since real calls are less regular than these.
const MARGIN: f64 = 1.25;

/// The climb ends when a call takes this many seconds.
const LONG: f64 = 0.15;

/// The best of this many calls counts. The first may compile kernels and allocate.
const CALLS: usize = 3;

/// Each side's seconds at one order.
pub struct Timing {
    pub order: u32,
    pub device: f64,
    pub next: f64,
}

fn last_wins(timings: &[Timing]) -> impl Iterator<Item = &Timing> {
    timings
        .iter()
        .rev()
        .take_while(|timing| timing.device * MARGIN < timing.next)
}

/// The order from which the device won every time.
pub fn threshold(timings: &[Timing]) -> Option<u32> {
    last_wins(timings).last().map(|timing| timing.order)
}

pub fn time_orders(offloadable: &Offloadable, next: Found) -> Outcome<Vec<Timing>> {
    let time_both = match offloadable.dtype {
        DType::F32 => time_both::<f32>,
        DType::F64 => time_both::<f64>,
        DType::C32 => time_both::<Complex32>,
        DType::C64 => time_both::<Complex64>,
        _ => return Ok(Vec::new()),
    };
    let mut timings = Vec::new();
    for order in ORDERS {
        let timing = time_both(offloadable, next, order)?;
        let is_long = timing.device.max(timing.next) > LONG;
        timings.push(timing);
        // Three wins in a row are no accident.
        if is_long || last_wins(&timings).count() == 3 {
            break;
        }
    }
    Ok(timings)
}

fn time_both<T: Element>(offloadable: &Offloadable, next: Found, order: u32) -> Outcome<Timing> {
    let mut matrices = [matrix::<T>(order)?, matrix(order)?, matrix(order)?];
    let [a, b, c] = matrices.each_mut().map(|matrix| matrix.as_mut_ptr().cast());
    // A routine that wants a real factor reads the real part.
    let (size, one) = (order as c_int, T::from_c64(Complex64::ONE));
    let arguments = offloadable
        .fortran
        .arguments
        .iter()
        .map(|&name| match name {
            "a" => a,
            "b" => b,
            "c" => c,
            "alpha" | "beta" => (&raw const one) as Address,
            "side" | "uplo" => c"L".as_ptr() as Address,
            "trans" | "transa" | "transb" | "diag" => c"N".as_ptr() as Address,
            _ => (&raw const size) as Address,
        });
    let arguments: Vec<_> = arguments.collect();
    let seconds = |side| -> Outcome<f64> {
        (0..CALLS).try_fold(f64::INFINITY, |best, _| {
            let start = Instant::now();
            // SAFETY: these are square matrices, with every size and leading dimension their order.
            unsafe { (offloadable.run)(side, &arguments) }?;
            Ok(best.min(start.elapsed().as_secs_f64()))
        })
    };
    Ok(Timing {
        order,
        device: seconds(None)?,
        next: seconds(Some(next))?,
    })
}

/// Near the identity, so that repeated products and solves stay tame, but with no zero to skip.
fn matrix<T: Element>(order: u32) -> Outcome<Vec<T>> {
    let order = order as usize;
    let mut elements = bytemuck::try_zeroed_vec(order * order).map_err(|()| Failure::NoRoom)?;
    elements.fill(T::from_c64((0.125 / order as f64).into()));
    (elements.iter_mut().step_by(order + 1))
        .for_each(|diagonal| *diagonal = T::from_c64(Complex64::ONE));
    Ok(elements)
}

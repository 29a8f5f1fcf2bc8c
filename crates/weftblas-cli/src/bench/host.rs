//! `--host`: an f32 GEMM from and to pageable host memory, beside cuBLASXt on the same arrays.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use weftblas::{DType, Device, Host, HostMut, HostRef};
use weftblas_check::{Array, Inputs, Layout, Op, Operand, Product, random_value};

use super::peers::{Cublas, bind, scalar};
use super::timing::median;
use crate::Globals;
use crate::devices::Identity;
use crate::output::{self, figure, say};

const RUNS: usize = 5;
const SAMPLES: usize = 100;
/// A prime, so that no two tiles are alike.
const PERIOD: usize = 1_000_003;

#[derive(Serialize)]
struct Timing {
    library: String,
    first_seconds: f64,
    seconds: f64,
}

/// The operands of C ← A·B, all `order`×`order`, column by column.
struct Arrays {
    order: usize,
    factors: [Operand; 2],
    c: Array,
}

impl Arrays {
    fn new(order: usize) -> Result<Self> {
        let (len, mut rng) = (order * order, fastrand::Rng::with_seed(0));
        Vec::<f32>::new()
            .try_reserve_exact(3 * len)
            .context("the host has no room for the matrices")?;
        let factors = [(); 2].map(|()| {
            let pattern = Array::from_fn(DType::F32, PERIOD, |_| {
                random_value(Inputs::Random, &mut rng)
            });
            Operand {
                array: pattern.cycled(len).into(),
                layout: Layout::packed([1, order, order], Op::N),
            }
        });
        let c = Array::nans(DType::F32, len);
        Ok(Self { order, factors, c })
    }

    fn seconds(&mut self, call: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<f64> {
        let begun = Instant::now();
        call(self)?;
        Ok(begun.elapsed().as_secs_f64())
    }

    /// Checks a first call, and times some more.
    fn time(
        &mut self,
        library: String,
        call: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<Timing> {
        self.c.bytes_mut().fill(0xff);
        let first_seconds = self.seconds(call)?;
        let [a, b] = &self.factors;
        a.verify_sample(&self.c, SAMPLES, |index| {
            Product::PLAIN.sum(Inputs::Random, a, b, index)
        })
        .map_err(|failure| anyhow!("{library} is wrong: {failure}"))?;
        let times = (0..RUNS)
            .map(|_| self.seconds(call))
            .collect::<Result<_>>()?;
        Ok(Timing {
            library,
            first_seconds,
            seconds: median(times),
        })
    }
}

fn ours(device: &Device, arrays: &mut Arrays) -> Result<Timing> {
    let mut host = Host::new(device);
    arrays.time("weftblas".into(), &mut |Arrays { order, factors, c }| {
        let [a, b] =
            (factors.each_ref()).map(|x| HostRef::col_major(x.array.as_slice(), *order, *order));
        let c = HostMut::<f32>::col_major(bytemuck::cast_slice_mut(c.bytes_mut()), *order, *order)?;
        Ok(host.gemm::<f32, f32>(1.0, a?, b?, 0.0, c)?)
    })
}

/// cuBLASXt uploads a tile each time that it is used, so its default of 1024 is far from its best.
/// It gets the fastest of two large tiles, with and without pinning the arrays in each call.
fn cublas_xt(device: &Device, arrays: &mut Arrays) -> Result<Timing> {
    let Cublas {
        library, ordinal, ..
    } = Cublas::open(&device.info().name)?;
    let mut handle = ptr::null_mut::<c_void>();
    let (to_handle, to_ordinal) = (&raw mut handle, &raw const ordinal);
    // SAFETY: the types are those of cublasXt.h, and the pointers outlive the calls.
    unsafe {
        bind!(library, "cublasXtCreate", (to_handle) -> c_int)()?;
        bind!(library, "cublasXtDeviceSelect", (handle, 1 as c_int, to_ordinal) -> c_int)()?;
    }
    let call = |Arrays { order, factors, c }: &mut Arrays, (tile, pins): (c_int, c_int)| {
        let [a, b] = factors.each_ref().map(|factor| factor.bytes().as_ptr());
        let (n, c, op) = (*order, c.bytes_mut().as_mut_ptr(), Cublas::op(Op::N));
        let (alpha, beta) = (scalar(1, DType::F32), scalar(0, DType::F32));
        // SAFETY: as above; each array has n² elements, and the call returns when C is written.
        unsafe {
            bind!(library, "cublasXtSetBlockDim", (handle, tile) -> c_int)()?;
            bind!(library, "cublasXtSetPinningMemMode", (handle, pins) -> c_int)()?;
            bind!(library, "cublasXtSgemm", (handle, op, op, n, n, n, alpha, a, n, b, n, beta, c, n) -> c_int)(
            )
        }
    };
    let [quarter, half] = [4, 2].map(|parts| arrays.order.div_ceil(parts) as c_int);
    // The first call also loads the library's kernels.
    call(arrays, (half, 0))?;
    let trials = [(half, 0), (half, 1), (quarter, 0), (quarter, 1)].map(|setting| {
        let seconds = arrays.seconds(&mut |arrays| call(arrays, setting));
        (seconds.unwrap_or(f64::INFINITY), setting)
    });
    let (_, best @ (tile, pins)) = trials
        .into_iter()
        .fold(trials[0], |a, b| if b.0 < a.0 { b } else { a });
    let pinning = if pins == 1 { ", pinning" } else { "" };
    arrays.time(
        format!("cuBLASXt (tiles of {tile}{pinning})"),
        &mut |arrays| call(arrays, best),
    )
}

pub fn run(globals: &Globals, device: &Device, order: usize, with_cublas: bool) -> Result<()> {
    let mut arrays = Arrays::new(order)?;
    let mut timings = vec![ours(device, &mut arrays)?];
    if with_cublas {
        let timing = cublas_xt(device, &mut arrays);
        timings.extend(timing.inspect_err(|error| say!("cuBLASXt is left out: {error:#}")));
    }
    let device = Identity::of(device.info());
    if globals.json {
        return output::print_json(
            &serde_json::json!({ "device": device, "order": order, "timings": timings }),
        );
    }
    output::print(format!(
        "gemm f32 {order}³ from pageable memory on {device}"
    ))?;
    let mut table = output::table(["library", "first call ms", "ms", "TFLOP/s", "our speed"]);
    for timing in &timings {
        table.add_row([
            timing.library.clone(),
            figure(1e3 * timing.first_seconds),
            figure(1e3 * timing.seconds),
            figure(2e-12 * (order as f64).powi(3) / timing.seconds),
            format!("{:.2}", timing.seconds / timings[0].seconds),
        ]);
    }
    output::print_table(&table)
}

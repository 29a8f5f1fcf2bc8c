//! Rust's side of `crates/weftblas-py/benches/overhead.py`.
//!
//! Each line of input has a case and a count, so that the two sides can take turns. The answer is
//! the seconds until that many calls have returned. The argument is the order of the host's product.

use std::error::Error;
use std::time::Instant;

use weftblas::Triangle::Upper;
use weftblas::{
    Activation, Banded, Buffer, Convolution, Device, GemmOptions, Host, HostMut, HostRef, Matrix,
    Result, Stream, Triangular, Vector,
};

const N: usize = 64;
const PACKED: usize = N * (N + 1) / 2;
/// The members of a batch, which is the most that a case uses.
const MEMBERS: usize = 4;

fn square<Access>(buffer: &Buffer<f32>) -> Result<Matrix<'_, f32, Access>> {
    Matrix::new(buffer, 0, [N, N], [N as isize, 1])
}

fn batch<Access>(buffer: &Buffer<f32>) -> Result<Matrix<'_, f32, Access>> {
    square(buffer)?.batched(MEMBERS, (N * N) as isize)
}

fn run<Access>(buffer: &Buffer<f32>, len: usize) -> Result<Vector<'_, f32, Access>> {
    Vector::new(buffer, 0, len, 1)
}

/// The launches of Python's call. Only `a` and `b` are never written.
fn call(case: &str, on: &mut Stream, [a, b, c, d, e, f]: &[Buffer<f32>; 6]) -> Result<()> {
    let epilogue = || -> Result<_> {
        let options = GemmOptions::new().bias_per_col(run(b, N)?);
        Ok(options.activation(Activation::Relu))
    };
    let upper = || square(a)?.triangular(Upper);
    let convolve = |on: &mut Stream| {
        let geometry = Convolution::new([8, 8], [3, 3]).padding([1, 1]);
        on.conv2d(
            geometry,
            a.row_major(4, N)?,
            b.row_major(N, 36)?,
            square(c)?,
        )
    };
    match case {
        "swap" => on.swap(run(c, N)?, run(d, N)?),
        "scal" => on.scal(2.0, run(c, N)?),
        "copy" => on.copy(run(b, N)?, run(c, N)?),
        "axpy" => on.axpy(1.0, run(b, N)?, run(c, N)?),
        "axpy-strided" => on.axpy(2.0, Vector::new(b, 1, 16, 2)?, run(c, 16)?.reverse()),
        "had" => on.had(1.0, run(b, N)?, run(b, N)?, 0.0, run(c, N)?),
        "rot" => on.rot(run(c, N)?, run(d, N)?, 0.6, 0.8),
        "rotm" => on.rotm(run(c, N)?, run(d, N)?, run(b, 5)?),
        "rotg" => {
            on.copy(run(b, 1)?, run(c, 1)?)?;
            on.copy(run(b, 1)?, run(d, 1)?)?;
            on.rotg(run(c, 1)?, run(d, 1)?, run(e, 1)?, run(f, 1)?)?;
            on.read(e, 0, &mut [0.0])?;
            on.read(f, 0, &mut [0.0])
        }
        "dot" => on.dot(run(b, N)?, run(a, N)?).fetch().map(drop),
        "nrm2" => on.nrm2(run(b, N)?).fetch().map(drop),
        "amax" => on.amax(run(b, N)?).fetch().map(drop),
        "gemv" => on.gemv(1.0, square(a)?, run(b, N)?, 0.0, run(c, N)?),
        "gemv-t" => on.gemv(1.0, square(a)?.transpose(), run(b, N)?, 0.0, run(c, N)?),
        "gbmv" => {
            let band = Banded::new(a.row_major(3, N)?, N, 1, 1)?;
            on.gemv(1.0, band, run(b, N)?, 0.0, run(c, N)?)
        }
        "symv" => on.gemv(1.0, upper()?.symmetric(), run(b, N)?, 0.0, run(c, N)?),
        "tpmv" => on.trmv(Triangular::packed(run(a, PACKED)?, Upper, N)?, run(c, N)?),
        "trsv" => {
            on.copy(run(b, N)?, run(c, N)?)?;
            on.trsv(upper()?.unit_diagonal(), run(c, N)?)
        }
        "ger" => on.ger(1.0, run(b, N)?, run(b, N)?, square(c)?),
        "syr2" => on.syr2(
            1.0,
            run(b, N)?,
            run(b, N)?,
            square(c)?.triangular(Upper)?.symmetric(),
        ),
        "gemm" => on.gemm(1.0, square(a)?, square(a)?, 0.0, square(c)?),
        "gemm-t" => on.gemm(1.0, square(a)?, square(a)?.transpose(), 0.0, square(c)?),
        "batch" => on.gemm(1.0, batch(a)?, batch(a)?, 0.0, batch(c)?),
        "epilogue" => on.gemm_with(1.0, square(a)?, square(a)?, 0.0, square(c)?, epilogue()?),
        "symm" => on.symm(1.0, upper()?.symmetric(), square(a)?, 0.0, square(c)?),
        "syrk" => on.syrk(
            1.0,
            square(a)?,
            0.0,
            square(c)?.triangular(Upper)?.symmetric(),
        ),
        "trsm" => on.trsm(1.0, upper()?.unit_diagonal(), square(c)?),
        "omatcopy" => on.omatcopy(1.0, square(a)?.transpose(), square(c)?),
        "conv" => convolve(on),
        "conv-epilogue" => {
            convolve(on)?;
            let (left, right) = (a.row_major(N, 0)?, a.row_major(0, N)?);
            on.gemm_with(0.0, left, right, 1.0, square(c)?.transpose(), epilogue()?)
        }
        _ => panic!("there is no case {case:?}"),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let n: usize = std::env::args().nth(1).map_or(Ok(8192), |n| n.parse())?;
    let device = Device::open_default()?;
    let (mut stream, mut host) = (device.stream()?, Host::new(&device));
    let zeros = || stream.zeros(MEMBERS * N * N);
    let buffers = [zeros()?, zeros()?, zeros()?, zeros()?, zeros()?, zeros()?];
    let random = || (0..n * n).map(|_| fastrand::f32()).collect::<Vec<_>>();
    let mut matrices = None;
    for line in std::io::stdin().lines() {
        let line = line?;
        let (case, count) = line.split_once(' ').ok_or("give a case and a count")?;
        let mut calls = 0..count.parse::<u32>()?;
        let elapsed = if case.starts_with("host") {
            let [a, b, kept] = matrices.get_or_insert_with(|| [random(), random(), random()]);
            let (a, b) = (HostRef::row_major(a, n, n)?, HostRef::row_major(b, n, n)?);
            let (mut new, start) = (Vec::new(), Instant::now());
            for _ in calls {
                if case == "host-new" {
                    new = vec![0.0; n * n];
                }
                let c = if new.is_empty() { &mut *kept } else { &mut new };
                host.gemm(1.0, a, b, 0.0, HostMut::row_major(c, n, n)?)?;
            }
            start.elapsed()
        } else {
            let start = Instant::now();
            calls.try_for_each(|_| call(case, &mut stream, &buffers))?;
            start.elapsed()
        };
        stream.finish()?;
        println!("{}", elapsed.as_secs_f64());
    }
    Ok(())
}

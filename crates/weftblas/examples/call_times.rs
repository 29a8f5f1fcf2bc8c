//! Rust's side of `crates/weftblas-py/benches/overhead.py`.
//!
//! It is a library that Python loads, so that the two sides take turns on one thread. As separate
//! processes they land on cores whose speeds differ by more than Python's cost.

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::time::Instant;

use weftblas::Triangle::Upper;
use weftblas::array::{Fold, Operation};
use weftblas::{
    Activation, Banded, Buffer, Convolution, Device, GemmOptions, Host, HostMut, HostRef, Matrix,
    Result, Stream, Triangular, Vector,
};

type Outcome<T> = Result<T, Box<dyn Error>>;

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
fn call(case: &str, on: &mut Stream, [a, b, c, d, e, f]: &[Buffer<f32>; 6]) -> Outcome<()> {
    let epilogue = || -> Result<_> {
        let options = GemmOptions::new().bias_per_col(run(b, N)?);
        Ok(options.activation(Activation::Relu))
    };
    let upper = || square(a)?.triangular(Upper);
    let convolve = |on: &mut Stream, options| {
        let geometry = Convolution::new([8, 8], [3, 3]).padding([1, 1]);
        on.conv2d_with(
            geometry,
            a.row_major(4, N)?,
            b.row_major(N, 36)?,
            square(c)?,
            options,
        )
    };
    Ok(match case {
        "swap" => on.swap(run(c, N)?, run(d, N)?),
        "scal" => on.scal(2.0, run(c, N)?),
        "copy" => on.copy(run(b, N)?, run(c, N)?),
        "axpy" => on.axpy(1.0, run(b, N)?, run(c, N)?),
        "axpy-strided" => on.axpy(2.0, Vector::new(b, 1, 16, 2)?, run(c, 16)?.reverse()),
        "had" => on.had(1.0, run(b, N)?, run(b, N)?, 0.0, run(c, N)?),
        "rot" => on.rot(run(c, N)?, run(d, N)?, 0.6, 0.8),
        "rotm" => on.rotm(run(c, N)?, run(d, N)?, run(b, 5)?),
        "rot-copies" => {
            on.copy(run(b, N)?, run(c, N)?)?;
            on.copy(run(b, N)?, run(d, N)?)?;
            on.rot(run(c, N)?, run(d, N)?, 0.6, 0.8)
        }
        "rotmg" => {
            for target in [c, d, e] {
                on.copy(run(b, 1)?, run(target, 1)?)?;
            }
            on.omatcopy(0.0, f.col_major(5, 1)?, f.col_major_mut(5, 1)?)?;
            on.rotmg(run(c, 1)?, run(d, 1)?, run(e, 1)?, run(b, 1)?, run(f, 5)?)
        }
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
        "ger-new" => {
            on.omatcopy(0.0, c.col_major(N * N, 1)?, c.col_major_mut(N * N, 1)?)?;
            on.ger(1.0, run(b, N)?, run(b, N)?, square(c)?.transpose())
        }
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
        "trmm-copy" => {
            on.omatcopy(1.0, square(a)?.transpose(), square(c)?)?;
            on.trmm(1.0, upper()?, square(c)?.transpose())
        }
        "omatcopy" => on.omatcopy(1.0, square(a)?.transpose(), square(c)?),
        "conv" => convolve(on, GemmOptions::new()),
        "conv-epilogue" => convolve(on, epilogue()?.bias_per_row(run(b, N)?)),
        "add" | "scale" => {
            let (matrix, row) = (a.tensor(&[N, N])?, b.tensor(&[N])?);
            let (operation, other) = match case {
                "add" => (Operation::Add, (&row).into()),
                _ => (Operation::Multiply, 2f32.into()),
            };
            on.apply(operation, &[(&matrix).into(), other], &c.tensor(&[N, N])?)
        }
        "exp" => on.apply(
            Operation::Exp,
            &[(&b.tensor(&[N])?).into()],
            &c.tensor(&[N])?,
        ),
        "sum" => on.fold(Fold::Sum, &a.tensor(&[N, N])?, &[1], &c.tensor(&[N, 1])?),
        "softmax" => on.softmax(&a.tensor(&[N, N])?, 1, &c.tensor(&[N, N])?),
        _ => return Err("there is no such case".into()),
    }?)
}

struct Bench {
    stream: Stream,
    buffers: [Buffer<f32>; 6],
    host: Host,
    matrices: Option<[Vec<f32>; 3]>,
}

impl Bench {
    fn new() -> Result<Self> {
        let device = Device::open_default()?;
        let stream = device.stream()?;
        let zeros = || stream.zeros(MEMBERS * N * N);
        Ok(Self {
            buffers: [zeros()?, zeros()?, zeros()?, zeros()?, zeros()?, zeros()?],
            stream,
            host: Host::new(&device),
            matrices: None,
        })
    }

    fn enqueue(&mut self, case: &str, calls: usize) -> Outcome<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call(case, &mut self.stream, &self.buffers))?;
        let seconds = start.elapsed().as_secs_f64();
        self.stream.finish()?;
        Ok(seconds)
    }

    fn multiply_on_host(&mut self, n: usize, into_new: bool) -> Outcome<f64> {
        let random = |_| (0..n * n).map(|_| fastrand::f32()).collect();
        let [a, b, kept] = self
            .matrices
            .get_or_insert_with(|| std::array::from_fn(random));
        let (a, b) = (HostRef::row_major(a, n, n)?, HostRef::row_major(b, n, n)?);
        let start = Instant::now();
        let mut new = into_new.then(|| vec![0.0; n * n]);
        let c = HostMut::row_major(new.as_mut().unwrap_or(kept), n, n)?;
        self.host.gemm(1.0, a, b, 0.0, c)?;
        Ok(start.elapsed().as_secs_f64())
    }
}

fn measure(case: &str, size: usize) -> Outcome<f64> {
    static BENCH: Mutex<Option<Bench>> = Mutex::new(None);
    let mut slot = BENCH.lock()?;
    let bench = match &mut *slot {
        Some(bench) => bench,
        empty => empty.insert(Bench::new()?),
    };
    match case {
        "host" | "host-new" => bench.multiply_on_host(size, case == "host-new"),
        _ => bench.enqueue(case, size),
    }
}

/// The seconds until `size` calls have returned, or for a product of that order in host memory.
/// Exits if that fails.
///
/// # Safety
///
/// `case` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seconds(case: *const c_char, size: usize) -> f64 {
    // SAFETY: the caller promises it.
    let case = unsafe { CStr::from_ptr(case) }.to_string_lossy();
    measure(&case, size).unwrap_or_else(|error| {
        eprintln!("{case}: {error}");
        std::process::exit(1)
    })
}

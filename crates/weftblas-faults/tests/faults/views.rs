//! Views with any offsets, extents and strides, through the checks and planners of the routines.

use weftblas::{Banded, Buffer, Device, Matrix, Result, Stream, Triangle, Triangular, internals};
use weftblas_fuzz::{Arguments, fuzz};

use crate::driver::{driver, with_driver};

const LEN: usize = 4096;

fn stride(arguments: &mut Arguments, (extent, usual): (usize, usize)) -> isize {
    match arguments.below(8) {
        0 => (arguments.size() as isize).wrapping_neg(),
        1 => arguments.size() as isize,
        2 => 0,
        // Only so can an extent pass the buffer's length.
        3..6 if extent > LEN => 0,
        _ => usual as isize,
    }
}

/// A view of these extents, which is made only if all its corners lie in the buffer.
fn matrix<'a, Access>(
    arguments: &mut Arguments,
    buffer: &'a Buffer<f32>,
    [rows, cols, batch]: [usize; 3],
) -> Result<Matrix<'a, f32, Access>> {
    let offset = arguments.size();
    let strides = [(rows, 1), (cols, rows), (batch, rows.wrapping_mul(cols))]
        .map(|axis| stride(arguments, axis));
    let view = Matrix::new(buffer, offset, [rows, cols], [strides[0], strides[1]])?;
    let view = view.batched(batch, strides[2])?;
    for corner in (0..8).filter(|_| ![rows, cols, batch].contains(&0)) {
        let steps = [rows, cols, batch].into_iter().zip(strides).enumerate();
        let far = steps.filter(|(axis, _)| corner >> axis & 1 == 1);
        let reach: i128 = far
            .map(|(_, (len, step))| (len as i128 - 1) * step as i128)
            .sum();
        assert!((0..LEN as i128).contains(&(offset as i128 + reach)));
    }
    Ok(match arguments.below(8) {
        0 => view.reverse_rows(),
        1 => view.reverse_cols(),
        2 => view.submatrix(rows.min(arguments.size())..rows, 0..cols)?,
        _ => view,
    })
}

fn call(stream: &mut Stream, buffers: &[Buffer<f32>; 2], arguments: &mut Arguments) -> Result<()> {
    let (routine, [m, n, k]) = (arguments.below(14), [(); 3].map(|()| arguments.size()));
    let batch = if arguments.flag() {
        arguments.size()
    } else {
        1
    };
    let half = if arguments.flag() {
        Triangle::Lower
    } else {
        Triangle::Upper
    };
    let beta = arguments.below(3) as f32;
    // Now and then the output shares a buffer with the inputs.
    let (inputs, outputs) = (&buffers[0], &buffers[usize::from(arguments.below(8) > 0)]);
    let (rows, cols) = match routine {
        0..=4 => (m, n),
        5 | 6 => (m, m),
        _ => (m, 1),
    };
    let c = matrix(arguments, outputs, [rows, cols, batch])?;
    let mut input = |rows, cols| matrix(arguments, inputs, [rows, cols, batch]);
    match routine {
        0 => stream.gemm(1.0, input(m, k)?, input(n, k)?.transpose(), beta, c),
        1 => stream.symm(
            1.0,
            input(m, m)?.triangular(half)?.symmetric(),
            input(m, n)?,
            beta,
            c,
        ),
        2 => stream.trsm(1.0, input(m, m)?.triangular(half)?, c),
        3 => stream.omatcopy(1.0, input(n, m)?.transpose(), c),
        4 => stream.ger(1.0, input(m, 1)?.col(0)?, input(1, n)?.row(0)?, c),
        5 => stream.syrk(1.0, input(m, k)?, beta, c.triangular(half)?.symmetric()),
        6 => stream.syr(1.0, input(m, 1)?.col(0)?, c.triangular(half)?.symmetric()),
        7 => stream.gemv(1.0, input(m, n)?, input(n, 1)?.col(0)?, beta, c.col(0)?),
        8 => {
            let a = Banded::new(input(k.wrapping_mul(2).wrapping_add(1), n)?, m, k, k)?;
            stream.gemv(1.0, a, input(n, 1)?.col(0)?, beta, c.col(0)?)
        }
        9 => {
            let a = Banded::new(input(k, m)?, n, k.wrapping_sub(1), 0)?.transpose();
            stream.gemv(1.0, a, input(n, 1)?.col(0)?, beta, c.col(0)?)
        }
        10 => stream.trsv(Triangular::banded(input(n, m)?, half, k)?, c.col(0)?),
        11 => stream.trmv(
            Triangular::packed(input(n, 1)?.col(0)?, half, m)?,
            c.col(0)?,
        ),
        12 => stream.axpy(1.0, input(m, 1)?.col(0)?, c.col(0)?),
        _ => stream
            .dot(input(n, 1)?.col(0)?, input(n, 1)?.col(0)?)
            .store(c.col(0)?.subvector(0..1)?),
    }
}

/// Streams that launch nothing, so that the planners of GPUs can run too.
fn dry_streams() -> [(Stream, [Buffer<f32>; 2]); 3] {
    let device = Device::open_default().unwrap();
    let streams = [None, Some(("AMD", "gfx1030")), Some(("NVIDIA", "SM9.0"))].map(|gpu| {
        let info = gpu.map_or(device.info().clone(), |(vendor, architecture)| {
            internals::db::describe(&internals::db::DeviceName {
                kind: "GPU".into(),
                vendor: vendor.into(),
                architecture: architecture.into(),
                name: "described".into(),
            })
        });
        let stream = internals::pretend(&device, info).unwrap().stream().unwrap();
        let buffers = [(); 2].map(|()| stream.zeros::<f32>(LEN).unwrap());
        (stream, buffers)
    });
    driver().is_dry = true;
    streams
}

#[test]
fn a_sum_too_long_to_store_is_planned_or_refused_at_once() {
    with_driver(&[], || {
        for (mut stream, [input, output]) in dry_streams() {
            for (side, log) in [1, 5, 64]
                .into_iter()
                .flat_map(|side| [31, 32, 40, 55].map(|log| (side, log)))
            {
                let a = Matrix::new(&input, 0, [side, 1 << log], [1, 0]).unwrap();
                let (c, x) = (output.col_major_mut(side, side).unwrap(), a.row(0).unwrap());
                let outcomes = [
                    stream.gemm(1.0, a, a.transpose(), 0.0, c),
                    stream.gemv(1.0, a, x, 0.0, c.col(0).unwrap()),
                    stream.dot(x, x).fetch().map(drop),
                ];
                for error in outcomes.into_iter().filter_map(Result::err) {
                    assert_eq!(error.kind(), weftblas::ErrorKind::Unsupported, "{error}");
                }
            }
        }
    });
}

#[test]
fn fuzz_views() {
    with_driver(&[], || {
        let mut streams = dry_streams();
        let mut accepted = 0;
        fuzz(6000, &Arguments::seeds(), |input| {
            let arguments = &mut Arguments(input);
            let (stream, buffers) = &mut streams[arguments.below(3)];
            accepted += usize::from(call(stream, buffers, arguments).is_ok());
        });
        assert!(accepted > 300, "{accepted}");
    });
}

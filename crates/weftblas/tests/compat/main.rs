//! A user's program, written against the release 265259d. It must never need an edit.
//!
//! All numbers are small and whole, so results are exact.

mod surface;

use std::time::Duration;

use weftblas::interleave::{Pacer, Runner, search};
use weftblas::tune::{Grid, KernelTuner, serve_if_worker};
use weftblas::{
    Activation, Banded, Complex32, Convolution, Device, Error, ErrorKind, GemmMember, GemmOptions,
    Host, HostMut, HostRef, IndexBuffer, Interleave, Result, Stream, Triangle, Triangular, f16,
};

/// Two rows of three, row by row.
const A: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
const A_TIMES_ITS_TRANSPOSE: [f32; 4] = [14.0, 32.0, 32.0, 77.0];

fn products(stream: &mut Stream) -> Result<()> {
    let (stored, c) = (stream.upload(&A)?, stream.zeros::<f32>(4)?);
    let (a, out) = (stored.row_major(2, 3)?, c.row_major_mut(2, 2)?);
    stream.gemm(1.0, a, a.transpose(), 0.0, out)?;
    assert_eq!(stream.download(&c)?, A_TIMES_ITS_TRANSPOSE);

    let bias = stream.upload(&[-20.0f32, 1.0])?;
    let options = GemmOptions::new().bias_per_col(bias.vector());
    let options = options.activation(Activation::Relu);
    stream.gemm_with(1.0, a, a.transpose(), 0.0, out, options)?;
    assert_eq!(stream.download(&c)?, [0.0, 33.0, 12.0, 78.0]);

    let members = [GemmMember::new(2.0, 0.0, [0, 0, 0])];
    stream.gemm_listed(a, a.transpose(), out, &members)?;
    assert_eq!(stream.download(&c)?, [28.0, 64.0, 64.0, 154.0]);

    let halves = stream.upload(&A.map(f16::from_f32))?;
    let halves = halves.row_major(2, 3)?;
    stream.gemm(1.0, halves, halves.transpose(), 0.0, out)?;
    assert_eq!(stream.download(&c)?, A_TIMES_ITS_TRANSPOSE);

    let refused = stream.gemm(1.0, a, a, 0.0, out).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Shape);
    let refused = stored.row_major(3, 3).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::OutOfBounds);
    Ok(())
}

fn vectors(stream: &mut Stream) -> Result<()> {
    let x = stream.upload(&[3.0f32, -4.0])?;
    let y = stream.upload(&[1.0f32, 2.0])?;
    stream.axpy(2.0, x.vector().reverse(), y.vector_mut())?;
    assert_eq!(stream.download(&y)?, [-7.0, 8.0]);
    assert_eq!(stream.dot(x.vector(), y.vector()).fetch()?, -53.0);
    stream
        .asum(x.vector())
        .store(y.vector_mut().subvector(1..2)?)?;
    assert_eq!(stream.download(&y)?, [-7.0, 7.0]);

    let positions = IndexBuffer::zeros(stream, 1)?;
    stream.amax(x.vector()).store(&positions, 0)?;
    assert_eq!(positions.download(stream)?, [1]);

    let z = stream.upload(&[Complex32::new(1.0, 2.0)])?;
    let square = stream.dot(z.vector().conjugate(), z.vector()).fetch()?;
    assert_eq!(square, Complex32::new(5.0, 0.0));
    Ok(())
}

fn structured(stream: &mut Stream) -> Result<()> {
    // The lower triangle is [1 0; 2 4], and the other element is never read.
    let stored = stream.upload(&[1.0f32, 2.0, f32::NAN, 4.0])?;
    let lower = stored.col_major(2, 2)?.triangular(Triangle::Lower)?;
    let (x, y) = (stream.upload(&[1.0f32, 3.0])?, stream.zeros::<f32>(2)?);
    stream.gemv(1.0, lower.symmetric(), x.vector(), 0.0, y.vector_mut())?;
    assert_eq!(stream.download(&y)?, [7.0, 14.0]);
    stream.trsv(lower, y.vector_mut())?;
    assert_eq!(stream.download(&y)?, [7.0, 0.0]);

    let diagonal = Banded::new(x.col_major(1, 2)?, 2, 0, 0)?;
    stream.gemv(1.0, diagonal, x.vector(), 0.0, y.vector_mut())?;
    assert_eq!(stream.download(&y)?, [1.0, 9.0]);
    let packed = stream.upload(&[1.0f32, 2.0, 4.0])?;
    let packed = Triangular::packed(packed.vector(), Triangle::Lower, 2)?;
    stream.trmv(packed, y.vector_mut())?;
    assert_eq!(stream.download(&y)?, [1.0, 38.0]);

    let b = stream.zeros::<f32>(4)?;
    let out = b.col_major_mut(2, 2)?;
    stream.ger(1.0, x.vector(), x.vector(), out)?;
    stream.trsm(4.0, lower, out)?;
    assert_eq!(stream.download(&b)?, [4.0, 1.0, 12.0, 3.0]);
    let upper = out.triangular(Triangle::Upper)?.symmetric();
    stream.syrk(1.0, x.col_major(2, 1)?, 0.0, upper)?;
    assert_eq!(stream.download(&b)?, [1.0, 1.0, 3.0, 9.0]);
    Ok(())
}

fn images(stream: &mut Stream) -> Result<()> {
    let (image, out) = (stream.upload(&A)?, stream.zeros::<f32>(6)?);
    stream.omatcopy(1.0, image.row_major(2, 3)?, out.col_major_mut(2, 3)?)?;
    assert_eq!(stream.download(&out)?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);

    let (window, filter) = (Convolution::new([2, 3], [2, 2]), stream.upload(&A[..4])?);
    assert_eq!(window.output()?, [1, 2]);
    let (image, filter) = (image.row_major(1, 6)?, filter.row_major(1, 4)?);
    stream.conv2d(window, image, filter, out.row_major_mut(1, 2)?)?;
    assert_eq!(stream.download(&out)?[..2], [37.0, 47.0]);
    Ok(())
}

fn events(device: &Device, stream: &Stream) -> Result<()> {
    let (buffer, other) = (stream.zeros::<f32>(6)?, device.stream()?);
    stream.write(&buffer, 0, &A)?;
    let written = stream.record()?;
    other.wait_for([&written])?;
    let mut tail = [0.0; 2];
    other.read(&buffer, 4, &mut tail)?;
    assert!(tail == [5.0, 6.0] && written.is_complete()?);
    other.finish()
}

fn host_memory(device: &Device) -> Result<()> {
    let mut host = Host::new(device);
    host.set_lanes(2)?;
    host.set_interleave(Interleave::OFF);
    let (a, mut c) = (HostRef::row_major(&A, 2, 3)?, [0.0f32; 4]);
    let out = HostMut::row_major(&mut c, 2, 2)?;
    host.gemm(1.0, a, a.transpose(), 0.0, out)?;
    assert_eq!(c, A_TIMES_ITS_TRANSPOSE);
    Ok(())
}

fn lanes(device: &Device) -> Result<()> {
    let (pacer, mut runner) = (Pacer::new(Interleave::AUTO), Runner::<Error>::new());
    for _ in 0..2 {
        let stream = device.stream()?;
        runner.add_lane(&pacer, move |_, _| stream.finish());
    }
    runner.run_rounds(6).unwrap();
    assert_eq!(pacer.statistics().device.rounds, 6);

    let rates = [1.0, 5.0, 2.0];
    let found = search(3, 8, |setup| Ok::<_, Error>(Some(rates[setup.lanes - 1])))?;
    assert_eq!(found[0].0.lanes, 2);
    Ok(())
}

fn own_kernel(device: &Device) -> Result<()> {
    let source = "kernel void scale(float by, global const float *in, global float *out) {
        out[get_global_id(0)] = by * FACTOR * in[get_global_id(0)];
    }";
    let tuned = KernelTuner::new(source, "scale")
        .parameter("FACTOR", [1, 2])
        .value(3.0f32)
        .input(&A)
        .output(&[0.0f32; 6])
        .budget(Duration::from_secs(120))
        .run(
            device,
            |_| Grid::new([6, 1, 1], [1, 1, 1]),
            |outputs| outputs.get::<f32>(0) == A.map(|value| 6.0 * value),
        )?;
    assert_eq!(tuned.best.unwrap().0["FACTOR"], 2);
    Ok(())
}

fn main() -> Result<()> {
    serve_if_worker();
    let device = Device::open_default()?;
    assert!(Device::list()?.contains(device.info()));
    let mut stream = device.stream()?;
    products(&mut stream)?;
    vectors(&mut stream)?;
    structured(&mut stream)?;
    images(&mut stream)?;
    events(&device, &stream)?;
    host_memory(&device)?;
    lanes(&device)?;
    own_kernel(&device)
}

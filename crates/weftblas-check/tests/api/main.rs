//! weftblas through its public API, on the default OpenCL device.

mod assembly;
mod checker;
mod corners;
mod emulated;
mod fallbacks;
mod grouped;
mod host;
mod int8;
mod known_values;
mod level1;
mod level2;
mod level3;
mod lifetimes;
mod long_sums;
mod matrix_units;
mod properties;
mod refusals;
mod rounding;

use std::sync::LazyLock;

use weftblas::internals::{control, pretend};
use weftblas::{Device, Stream};

/// One device for the tests that need no other, so that they share its programs.
static DEVICE: LazyLock<Device> =
    LazyLock::new(|| Device::open_default().expect("the tests need an OpenCL device"));

fn stream() -> Stream {
    DEVICE.stream().unwrap()
}

/// The least device there is: one core with 16-byte vectors, and one work-item in a group.
static ONE_CORE: LazyLock<Device> = LazyLock::new(|| {
    let mut info = weftblas_check::Profile::Cpu
        .impose(&DEVICE)
        .unwrap()
        .info()
        .clone();
    (info.compute_units, info.vector_bytes, info.max_group_size) = (1, 16, 1);
    pretend(&DEVICE, info).unwrap()
});

/// A stream that keeps to this kernel or configuration, or with "" to the device's own choices.
fn forced(device: &Device, choice: &str) -> Stream {
    let mut stream = device.stream().unwrap();
    let force = (!choice.is_empty()).then(|| weftblas_check::parse_force(choice).unwrap());
    control(&mut stream).force(force);
    stream
}

/// Multiplies two 8 x 8 matrices that are filled with `x` and with 2, and checks the result.
fn multiply_and_check(stream: &mut Stream, x: f32) -> weftblas::Result<()> {
    let (a, b, c) = (
        stream.upload(&[x; 64])?,
        stream.upload(&[2.0f32; 64])?,
        stream.zeros::<f32>(64)?,
    );
    stream.gemm(
        1.0,
        a.col_major(8, 8)?,
        b.col_major(8, 8)?,
        0.0,
        c.col_major_mut(8, 8)?,
    )?;
    assert_eq!(stream.download(&c)?, [16.0 * x; 64]);
    Ok(())
}

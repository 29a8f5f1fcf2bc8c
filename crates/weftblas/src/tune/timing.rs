//! How long to time a candidate, and the clock around it.

use std::time::Instant;

use weftblas_cl::{DeviceInfo, DeviceKind};

use crate::runtime::Stream;
use crate::types::Result;

/// The seconds that `calls` back-to-back calls take, from an idle queue to an idle queue.
pub fn time_batch(
    stream: &mut Stream,
    calls: u32,
    mut call: impl FnMut(&mut Stream) -> Result<()>,
) -> Result<f64> {
    stream.finish()?;
    let start = Instant::now();
    (0..calls).try_for_each(|_| call(stream))?;
    stream.finish()?;
    Ok(start.elapsed().as_secs_f64())
}

/// How long a timed batch should be: long beside the wait for it, and beside the clock's noise.
pub fn batch_seconds(info: &DeviceInfo) -> f64 {
    if info.kind == DeviceKind::Cpu {
        6e-3
    } else {
        8e-4
    }
}

/// The width of the middle half of `times`, as a fraction of their middle one.
pub fn scatter(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    let Some(last) = times.len().checked_sub(1) else {
        return 0.0;
    };
    (times[last - last / 4] - times[last / 4]) / times[last / 2].max(f64::MIN_POSITIVE)
}

/// The rounds of a final between candidates that take about `seconds` a call.
pub fn final_rounds(info: &DeviceInfo, seconds: f64) -> usize {
    match seconds / batch_seconds(info) {
        ..0.5 => 12,
        ..5.0 => 6,
        _ => 4,
    }
}

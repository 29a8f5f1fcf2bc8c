//! The few timings that go into `weft report`.

use anyhow::{Context, Result};
use weftblas::{Device, DeviceInfo, DeviceKind};

use super::measure::Bench;
use super::peers::{Against, Peer};
use super::timing::Effort;
use super::workload::Case;
use crate::report::Timing;

/// The most telling first, since the budget may end at any of them.
const CASES: [&str; 14] = [
    "gemm f32 NN 1024 1024 1024",
    "gemv f32 T 4096 4096",
    "gemm f32 NN 4096 4096 4096",
    "gemm f16 TN 4096 4096 4096",
    "axpy f32 16777216",
    "gemm f32 TN 999 1001 997",
    "gemv f32 N 4096 4096",
    "gemm f16 TN 1024 1024 1024",
    "gemm f64 NN 1024 1024 1024",
    "gemm f32 TN 4096 16 4096",
    "gemm f32 NN 64 64 64, batch 2048",
    "dot f32 16777216",
    "trsm f32 1024",
    "conv f32 32 64 56 64 3",
];
/// A CPU would spend its whole share of the budget on one call with more operations.
const MOST_WORK_ON_A_CPU: f64 = 1e10;

type NamedPeer = (&'static str, Box<dyn Peer>);

/// Those that suit the device.
pub fn cases(info: &DeviceInfo) -> Vec<&'static str> {
    let suits = |name: &&str| {
        crate::parse_call(name).is_ok_and(|call| {
            (info.has_f64 || !call.dtype().is_double())
                && (info.kind != DeviceKind::Cpu || call.work().0 <= MOST_WORK_ON_A_CPU)
        })
    };
    CASES.into_iter().filter(suits).collect()
}

/// The libraries for this device's hardware that are installed.
pub fn peers(device: &Device) -> Vec<NamedPeer> {
    let natural = Against::natural(device).into_iter();
    natural.filter_map(|peer| peer.load(device)).collect()
}

pub fn time(device: &Device, case: &str, peers: &[NamedPeer]) -> Result<Timing> {
    let row = Bench::new(device.stream()?, peers, &Effort::USUAL).measure(&Case::parse(case)?);
    let (seconds, speed) = (row.seconds(0).zip(row.rate(0)))
        .with_context(|| row.error(0).unwrap_or_default().to_owned())?;
    let ratios = (1..).zip(peers);
    let ratios =
        ratios.filter_map(|(index, (name, _))| Some((name.to_string(), row.ratio(index)?)));
    Ok(Timing {
        case: case.into(),
        seconds,
        speed,
        ratios: ratios.collect(),
        configuration: row.configuration,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gpu_gets_every_case() {
        let mut info = weftblas::DeviceInfo::default();
        info.has_f64 = true;
        assert_eq!(super::cases(&info), super::CASES);
    }
}

//! Times the choice of a product's program and cut, on a described H200 with the shipped portfolios.
//!
//! Nothing is built or launched, so any OpenCL device will do.

use std::hint::black_box;
use std::time::Instant;

use weftblas::internals::call::{Draw, RandomKind, Step};
use weftblas::internals::db::{DeviceName, describe};
use weftblas::internals::{choose, pretend};
use weftblas::{DType, Device, Stream};

/// Nanoseconds a choice in the median of nine rounds, with each step taken `repeats` times in a row.
fn nanoseconds(stream: &mut Stream, steps: &[Step], repeats: usize) -> f64 {
    let mut rounds = [(); 9].map(|()| {
        let start = Instant::now();
        for step in steps {
            for _ in 0..repeats {
                black_box(choose(stream, black_box(step)));
            }
        }
        start.elapsed().as_secs_f64() * 1e9 / (steps.len() * repeats) as f64
    });
    rounds.sort_by(f64::total_cmp);
    rounds[4]
}

fn resident_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(size.trim().into())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut info = describe(&DeviceName {
        kind: "GPU".into(),
        vendor: "NVIDIA".into(),
        architecture: "SM9.0".into(),
        name: "NVIDIA H200".into(),
    });
    (info.compute_units, info.global_memory, info.max_allocation) = (132, 140 << 30, 35 << 30);
    let mut stream = pretend(&Device::open_default()?, info)?.stream()?;

    for dtype in [DType::F16, DType::F32, DType::F64] {
        let mut draw = Draw::new(RandomKind::Gemm);
        draw.dtype = Some(dtype);
        let mut steps = Vec::new();
        // Far more than a stream remembers, so each is new whenever its turn comes.
        for call in draw.calls(1, 4000)? {
            steps.extend(call.plan(&mut stream)?);
        }
        steps.retain(|step| choose(&mut stream, step).is_some());
        let new = nanoseconds(&mut stream, &steps, 1);
        let repeated = nanoseconds(&mut stream, &steps[..16], 10_000);
        println!("{dtype}: {repeated:.0} ns for a repeated call, {new:.0} ns for a new shape");
    }

    for round in 1..=100 {
        for call in Draw::new(RandomKind::Gemm).calls(round, 1000)? {
            call.plan(&mut stream)?;
        }
        if let Some(memory) = resident_memory().filter(|_| [1, 100].contains(&round)) {
            println!("resident after {round},000 more random shapes: {memory}");
        }
    }
    Ok(())
}

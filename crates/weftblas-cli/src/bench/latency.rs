//! `--latency`: what a first call costs, and the host's share of a repeated one.

use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;
use weftblas::Stream;
use weftblas::internals::control;

use super::measure::Ours;
use super::timing::{Contestant, batch, median};
use super::workload::Case;
use crate::Globals;
use crate::devices::Identity;
use crate::output::{self, figure};

/// Where weftblas, PoCL and NVIDIA's driver keep compiled programs.
const CACHE_VARIABLES: [&str; 3] = ["WEFT_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"];

#[derive(Serialize)]
struct Latency<'a> {
    case: &'a str,
    cold_seconds: f64,
    cached_seconds: f64,
    host_seconds: f64,
    enqueue_seconds: f64,
}

/// The child's side: prints the seconds that its first call takes, with the arrays in place.
pub fn first_call(mut stream: Stream, case: &Case) -> Result<()> {
    let mut ours = Ours::new(&mut stream, case)?;
    output::print(batch(&mut ours, 1)?.as_secs_f64())
}

fn first_call_in_child(index: usize, caches: &Path) -> Result<f64> {
    let child = crate::same_command()?
        .arg(format!("--first-call={index}"))
        .envs(CACHE_VARIABLES.map(|variable| (variable, caches.join(variable))))
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(child.status.success(), "the first call failed");
    Ok(String::from_utf8_lossy(&child.stdout)
        .lines()
        .last()
        .unwrap_or_default()
        .parse()?)
}

/// Seconds until a call returns, with the queue far from full.
fn return_time(ours: &mut Ours, calls: u32) -> Result<f64> {
    let mut sample = || {
        let start = Instant::now();
        (0..calls).try_for_each(|_| ours.call())?;
        let seconds = start.elapsed().as_secs_f64() / f64::from(calls);
        ours.finish().map(|()| seconds)
    };
    Ok(median((0..5).map(|_| sample()).collect::<Result<_>>()?))
}

pub fn run(globals: &Globals, mut stream: Stream, cases: &[Case]) -> Result<()> {
    let mut rows = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let caches = tempfile::tempdir()?;
        let cold_seconds = first_call_in_child(index, caches.path())?;
        let cached_seconds = first_call_in_child(index, caches.path())?;
        let mut ours = Ours::new(&mut stream, case)?;
        batch(&mut ours, 1)?;
        let whole = return_time(&mut ours, 8)?;
        // Everything but the driver's calls: views, checks, look-up and planning.
        control(ours.stream).build_only = true;
        let host_seconds = return_time(&mut ours, 1000)?;
        control(ours.stream).build_only = false;
        let enqueue_seconds = (whole - host_seconds).max(0.0);
        rows.push(Latency {
            case: &case.name,
            cold_seconds,
            cached_seconds,
            host_seconds,
            enqueue_seconds,
        });
    }
    let device = Identity::of(stream.device().info());
    if globals.json {
        return output::print_json(&serde_json::json!({ "device": device, "cases": rows }));
    }
    let mut table = output::table(["case", "first call s", "cached s", "host us", "enqueue us"]);
    for row in rows {
        let figures = [
            row.cold_seconds,
            row.cached_seconds,
            row.host_seconds * 1e6,
            row.enqueue_seconds * 1e6,
        ];
        table.add_row([row.case.to_owned()].into_iter().chain(figures.map(figure)));
    }
    output::print(device)?;
    output::print_table(&table)
}

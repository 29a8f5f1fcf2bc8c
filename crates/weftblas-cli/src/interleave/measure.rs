//! Running lanes for a while, and what that showed.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, anyhow};
use weftblas::interleave::{Interleave, Pacer, Runner, Statistics};

use super::workload::{Phases, Worker};

/// The longest that `auto` may take to settle before a run is timed all the same.
const MAX_SETTLING_TIME: Duration = Duration::from_secs(2);
/// Each lane keeps the timestamps of this many of its last rounds.
const KEPT_ROUNDS: usize = 32;

/// How one device is run.
#[derive(Clone)]
pub struct Setting {
    /// Some of the device's workers.
    pub lanes: Range<usize>,
    pub interleave: Interleave,
    pub gates: bool,
}

/// One device's part of one run.
pub struct Run {
    pub statistics: Statistics,
    pub settling: Duration,
    pub verified: bool,
    /// Each lane's last rounds.
    pub timeline: Vec<VecDeque<Phases>>,
}

/// Runs all devices at once, each with its workers and its setting.
pub fn run(
    devices: &mut [Vec<Box<dyn Worker>>],
    settings: &[Setting],
    time: Duration,
) -> Result<Vec<Run>> {
    let pacers: Vec<_> = settings
        .iter()
        .map(|setting| Pacer::new(setting.interleave))
        .collect();
    let empty = |setting: &Setting| vec![VecDeque::new(); setting.lanes.len()];
    let mut timelines: Vec<_> = settings.iter().map(empty).collect();
    let mut runner = Runner::<anyhow::Error>::new();
    for (index, (workers, timeline)) in devices.iter_mut().zip(&mut timelines).enumerate() {
        let Setting { lanes, gates, .. } = settings[index].clone();
        for (worker, kept) in workers[lanes].iter_mut().zip(timeline) {
            runner.add_lane(&pacers[index], move |number, round| {
                round.set_work(worker.batch() as f64);
                let mut gate = |phase| round.phase(phase);
                let phases = worker.round(number, if gates { Some(&mut gate) } else { None })?;
                if kept.len() == KEPT_ROUNDS {
                    kept.pop_front();
                }
                kept.extend(phases);
                Ok(())
            });
        }
    }
    let settling = runner
        .run_for(MAX_SETTLING_TIME, time)
        .map_err(|error| anyhow!("{error}"))?;
    let statistics: Vec<_> = pacers.iter().map(Pacer::statistics).collect();
    drop(runner);

    let mut runs = Vec::new();
    for (index, (statistics, timeline)) in statistics.into_iter().zip(timelines).enumerate() {
        let mut verified = true;
        for worker in &mut devices[index][settings[index].lanes.clone()] {
            verified &= worker.verify()?;
        }
        runs.push(Run {
            statistics,
            settling,
            verified,
            timeline,
        });
    }
    Ok(runs)
}

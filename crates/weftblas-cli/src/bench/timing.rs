//! Times several libraries on one case.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Seconds that dwarf a switch between two libraries' contexts.
const LONG_CALL: f64 = 0.5;

/// A library with a case's arrays in place.
pub trait Contestant {
    /// Starts one call. It need not have finished on return.
    fn call(&mut self) -> Result<()>;
    /// Waits for every call so far.
    fn finish(&mut self) -> Result<()>;
    /// Lets the library go idle before another is timed.
    fn settle(&mut self) {}
}

/// How long to measure.
#[derive(clap::Args)]
pub struct Effort {
    /// Timed batches for each library; the median is reported
    #[arg(long, default_value_t = Self::USUAL.batches, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    batches: u16,
    /// The length of a batch
    #[arg(long, default_value = "20ms", value_name = "TIME", value_parser = humantime::parse_duration)]
    batch_time: Duration,
}

/// Wall-clock time of `calls` calls back to back.
pub fn batch(contestant: &mut dyn Contestant, calls: u32) -> Result<Duration> {
    let start = Instant::now();
    for _ in 0..calls {
        contestant.call()?;
    }
    contestant.finish()?;
    Ok(start.elapsed())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

impl Effort {
    /// The options' defaults.
    pub const USUAL: Self = Self {
        batches: 5,
        batch_time: Duration::from_millis(20),
    };

    /// The calls that fill a batch. Finding them is the warm-up.
    fn calibrate(&self, contestant: &mut dyn Contestant) -> Result<u32> {
        let mut calls = 1;
        batch(contestant, 1)?;
        loop {
            let share = batch(contestant, calls)?.div_duration_f64(self.batch_time);
            if share > 0.2 || calls >= 1 << 20 {
                contestant.settle();
                return Ok(((f64::from(calls) / share).round() as u32).clamp(1, 1 << 22));
            }
            calls *= 4;
        }
    }

    /// Seconds a call for each contestant. Their batches alternate, so drift hits all alike.
    pub fn race(&self, contestants: &mut [&mut dyn Contestant]) -> Result<Vec<f64>> {
        let calls = contestants
            .iter_mut()
            .map(|contestant| self.calibrate(*contestant));
        let calls = calls.collect::<Result<Vec<_>>>()?;
        let mut samples = vec![Vec::new(); contestants.len()];
        for round in 0..usize::from(self.batches) {
            for turn in 0..contestants.len() {
                let index = (round + turn) % contestants.len();
                let contestant = &mut *contestants[index];
                // An untimed call pays for the switch of context and refills the caches.
                if samples[index]
                    .last()
                    .is_none_or(|&seconds| seconds < LONG_CALL)
                {
                    batch(contestant, 1)?;
                }
                let time = batch(contestant, calls[index])?;
                samples[index].push(time.as_secs_f64() / f64::from(calls[index]));
                contestant.settle();
            }
        }
        Ok(samples.into_iter().map(median).collect())
    }
}

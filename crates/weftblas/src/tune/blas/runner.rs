//! A worker's side of tuning: building, timing and checking configurations.

use serde::{Deserialize, Serialize};
use weftblas_cl::DeviceKind;
use weftblas_search::timing::{calls_to_fill, finals, measure};

use super::arena::{Arena, Data};
use super::trial::Trial;
use super::verify::Verifier;
use crate::family::gemm::Cut;
use crate::family::{Config, family};
use crate::routine::call::Call;
use crate::runtime::{Force, Stream};
use crate::tune::Failure;
use crate::tune::protocol::Answer;
use crate::tune::timing::{batch_seconds, final_rounds, scatter, time_batch};
use crate::types::{Error, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub family: String,
    /// Only finals have more than one. The first of a shape's final is the incumbent.
    pub configs: Vec<String>,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Puts the programs for this shape in the disk cache.
    Build {
        shape: Call,
        guarded: bool,
    },
    Time {
        shape: Call,
        best: Option<f64>,
    },
    Final {
        shape: Call,
        seconds: f64,
    },
    Sample {
        timings: Vec<Timing>,
    },
    /// Each shape comes with whether the call adds to its output.
    Verify {
        shapes: Vec<(Call, bool)>,
    },
}

/// A product to time, cut in one way.
#[derive(Serialize, Deserialize)]
pub struct Timing {
    /// An index into the request's configurations.
    pub config: usize,
    pub shape: Call,
    pub cut: Cut,
}

/// Seconds a call, from one batch: many such timings are fitted together, so each may be rough.
fn roughly(batch_seconds: f64, run: &mut dyn FnMut(u32) -> Result<f64>) -> Result<f64> {
    let mut seconds = run(1)?;
    loop {
        let calls = calls_to_fill(batch_seconds, seconds);
        seconds = seconds.min(run(calls)? / f64::from(calls));
        // A program's first launch may be a hundred times slower than its next.
        if calls_to_fill(batch_seconds, seconds) <= 3 * calls {
            return Ok(seconds);
        }
    }
}

#[derive(Default)]
pub struct Runner {
    arena: Arena,
    verifier: Verifier,
}

impl Runner {
    pub fn serve(&mut self, stream: &mut Stream, request: Request) -> Result<Answer, Failure> {
        let unknown = || {
            Error::new(
                ErrorKind::InvalidArgument,
                "the worker is another version of the tuner",
            )
        };
        let family = family(&request.family).ok_or_else(unknown)?;
        let configs = request
            .configs
            .iter()
            .map(|text| Config::parse(family, text))
            .collect::<Result<Vec<_>>>()?;
        let config = *configs.first().ok_or_else(unknown)?;
        stream.control.force(Some(Force::Config(config)));
        let result = self.perform(stream, &configs, request.task);
        result.inspect_err(|_| self.arena.invalidate())
    }

    fn perform(
        &mut self,
        stream: &mut Stream,
        configs: &[Config],
        task: Task,
    ) -> Result<Answer, Failure> {
        let batch_seconds = batch_seconds(stream.device().info());
        let mut answer = Answer::default();
        match task {
            Task::Build { shape, guarded } => self.build(stream, configs[0], &shape, guarded)?,
            Task::Time { shape, best } => {
                answer.times =
                    vec![Some(self.time(stream, &shape, |run| {
                        measure(batch_seconds, best, run)
                    })?)];
            }
            Task::Sample { timings } => {
                for Timing { config, shape, cut } in timings {
                    stream
                        .control
                        .force(configs.get(config).copied().map(Force::Config));
                    stream.control.cut = Some(cut);
                    let seconds = self.time(stream, &shape, |run| roughly(batch_seconds, run));
                    stream.control.cut = None;
                    answer.times.push(match seconds {
                        Err(error) if error.kind() == ErrorKind::Unsupported => None,
                        seconds => Some(seconds?),
                    });
                }
            }
            Task::Final { shape, seconds } => {
                let (trial, views) = self.arena.prepare(stream, &shape, Data::Random)?;
                let calls = calls_to_fill(batch_seconds, seconds);
                let mut samples = vec![Vec::new(); configs.len()];
                let result = finals(
                    configs.len(),
                    final_rounds(stream.device().info(), seconds),
                    |entrant| {
                        stream.control.force(Some(Force::Config(configs[entrant])));
                        trial.build(stream).ok()?;
                        let batch = time_batch(stream, calls, |stream| trial.run(stream, &views));
                        let seconds = batch.ok()? / f64::from(calls);
                        samples[entrant].push(seconds);
                        Some(seconds)
                    },
                );
                // Reports a fault that put every later entrant out, through no fault of theirs.
                stream.finish()?;
                (answer.times, answer.winner) = (result.times, result.winner);
                answer.noise = samples.into_iter().map(scatter).collect();
            }
            Task::Verify { shapes } => {
                for (shape, accumulate) in &shapes {
                    self.verifier
                        .verify(stream, &mut self.arena, shape, *accumulate)?;
                }
            }
        }
        Ok(answer)
    }

    /// `method` gets a function that times so many calls back to back.
    fn time(
        &mut self,
        stream: &mut Stream,
        shape: &Call,
        method: impl FnOnce(&mut dyn FnMut(u32) -> Result<f64>) -> Result<f64>,
    ) -> Result<f64> {
        let (trial, views) = self.arena.prepare(stream, shape, Data::Random)?;
        trial.build(stream)?;
        method(&mut |calls| time_batch(stream, calls, |stream| trial.run(stream, &views)))
    }

    /// Builds twice: from source, and then as the timer will, from the disk cache. Drivers that
    /// finish compiling when they load a binary then have that work in their own cache.
    fn build(
        &mut self,
        stream: &Stream,
        config: Config,
        shape: &Call,
        guarded: bool,
    ) -> Result<()> {
        const MAX_LAUNCHED_WORK: f64 = 5e9;
        let device = stream.device();
        for from_cache in [false, true] {
            device.0.programs.forget();
            let mut stream = device.stream()?;
            stream.control.force(Some(Force::Config(config)));
            Trial::new(shape, guarded).build(&mut stream)?;
            // PoCL finishes compiling at the first launch, and nothing is being timed now.
            if from_cache
                && device.info().kind == DeviceKind::Cpu
                && shape.work().0 < MAX_LAUNCHED_WORK
            {
                let data = if guarded {
                    Data::Integers
                } else {
                    Data::Random
                };
                let (trial, views) = self.arena.prepare(&mut stream, shape, data)?;
                trial.run(&mut stream, &views)?;
                stream.finish()?;
            }
        }
        Ok(())
    }
}

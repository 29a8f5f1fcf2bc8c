//! Running jobs in child processes until a deadline.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use weftblas::internals::child::{Event, Supervisor};

use super::worker::{Job, Reply};

/// After so many lost workers with no answer between them, the rest would go the same way.
const MOST_LOSSES: usize = 6;

/// How a job ended.
pub enum Ending<T> {
    Done(T),
    /// The worker gave this error.
    Failed(String),
    /// The worker crashed or hung.
    Lost(String),
    /// The stage ended first.
    Cut,
}

#[derive(Clone, Copy)]
pub struct Stage {
    pub end: Instant,
    /// A job that takes longer has hung.
    pub patience: Duration,
    pub workers: usize,
}

impl Stage {
    pub fn run_one<T: DeserializeOwned>(self, job: Job) -> Result<Ending<T>> {
        let ended = self.run([job].into_iter())?.pop();
        Ok(ended.map_or(Ending::Cut, |(_, ending)| ending))
    }

    /// The place and the ending of each job that was begun. No worker outlives it.
    pub fn run<T: DeserializeOwned>(
        self,
        jobs: impl Iterator<Item = Job>,
    ) -> Result<Vec<(usize, Ending<T>)>> {
        let mut workers = Supervisor::<usize, Reply<Value>>::new(self.workers);
        let (mut jobs, mut endings, mut losses) = (jobs.enumerate(), Vec::new(), 0);
        while Instant::now() < self.end && losses < MOST_LOSSES {
            for slot in 0..self.workers {
                if workers.job(slot).is_none()
                    && let Some((index, job)) = jobs.next()
                {
                    if !workers.is_alive(slot) {
                        (workers.spawn(slot, crate::same_command()?.arg("--worker"), None))
                            .context("cannot start a child process")?;
                    }
                    workers.start(slot, index, &job, &[], self.patience);
                }
            }
            if workers.is_idle() {
                break;
            }
            let Some((slot, event)) = workers.wait(Some(self.end)) else {
                continue;
            };
            let Some((index, _)) = workers.finish(slot) else {
                continue;
            };
            let ending = match event {
                Event::Replied((Reply { answer, is_sound }, _)) => {
                    if !is_sound {
                        workers.kill(slot);
                    }
                    match answer {
                        Ok(answer) => Ending::Done(serde_json::from_value(answer)?),
                        Err(cause) => Ending::Failed(cause),
                    }
                }
                Event::Exited(status) => Ending::Lost(format!("the process crashed ({})", status?)),
                Event::TimedOut(limit) => Ending::Lost(format!(
                    "it hung, or is very slow: no answer in {} s",
                    limit.as_secs()
                )),
            };
            losses = match ending {
                Ending::Lost(_) => losses + 1,
                _ => 0,
            };
            endings.push((index, ending));
        }
        if losses < MOST_LOSSES {
            let begun = workers.cancel(|_, _| true);
            endings.extend(begun.into_iter().map(|index| (index, Ending::Cut)));
        }
        endings.sort_by_key(|(index, _)| *index);
        Ok(endings)
    }
}

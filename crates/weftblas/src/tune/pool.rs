//! The tuner's workers: how many there are, which may run at once, and what their ends mean.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use weftblas_cl::{DeviceId, DeviceKind};

use super::protocol::{Answer, Reply, Request, WORKER_VARIABLE};
use super::{Failure, FailureKind};
use crate::runtime::Device;
use crate::tune::child::own_command;
use crate::tune::supervisor::{Event, Supervisor};
use crate::types::{Error, ErrorKind, Result};

/// The slot of the one worker that runs kernels. All the others compile.
pub const TIMER: usize = 0;

/// What a worker may take to open its device, beyond its first job's time-out.
const START_ALLOWANCE: Duration = Duration::from_secs(30);
const MAX_BUILDERS: usize = 64;

/// A job that has ended.
pub struct Done<Job> {
    pub job: Job,
    pub result: Result<Answer, Failure>,
    pub seconds: f64,
}

/// One timer and several builders, each started when it first gets a job and again after it dies.
pub struct Pool<Job> {
    program: Option<PathBuf>,
    device_index: usize,
    /// Whether kernels and compilers compete for the same cores.
    shares_cores: bool,
    builders: usize,
    workers: Supervisor<Job, Reply>,
}

fn cannot_start(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Driver,
        format!("cannot start a tuning worker: {cause}"),
    )
}

impl<Job> Pool<Job> {
    /// Workers run `program`, by default this one; by default there is a builder for each free core.
    pub fn new(device: &Device, program: Option<PathBuf>, builders: Option<usize>) -> Result<Self> {
        if std::env::var_os(WORKER_VARIABLE).is_some() {
            return Err(cannot_start(
                "this is one; `main` must begin with `weftblas::tune::serve_if_worker()`",
            ));
        }
        let device_index = DeviceId::all()?
            .iter()
            .position(|id| id.as_raw() == device.raw_device());
        let shares_cores = device.info().kind == DeviceKind::Cpu;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Short kernels are timed at the pace of the timer's core, and the tuner needs one too.
        let kept_free = if shares_cores {
            0
        } else {
            1 + usize::from(cores >= 8)
        };
        // Each context takes up to half a gigabyte of a GPU's memory, and each compiler the host's.
        let room = (device.info().global_memory >> 30) as usize;
        let builders = builders
            .unwrap_or((cores - kept_free).min(room.max(2)))
            .clamp(1, MAX_BUILDERS);
        Ok(Self {
            program,
            device_index: device_index
                .ok_or_else(|| cannot_start("other processes cannot open a sub-device"))?,
            shares_cores,
            builders,
            workers: Supervisor::new(1 + builders),
        })
    }

    pub fn builders(&self) -> usize {
        self.builders
    }

    pub fn shares_cores(&self) -> bool {
        self.shares_cores
    }

    /// About how long dropping the pool takes: a GPU's driver releases one context at a time.
    pub fn seconds_to_stop(&self) -> f64 {
        if self.shares_cores {
            0.0
        } else {
            0.1 * (1 + self.builders) as f64
        }
    }

    pub fn is_idle(&self) -> bool {
        self.workers.is_idle()
    }

    /// Whether the timer can take a job that nothing will disturb.
    pub fn can_time(&self) -> bool {
        if self.shares_cores {
            self.is_idle()
        } else {
            self.workers.job(TIMER).is_none()
        }
    }

    /// A builder that can take a job without disturbing the timer.
    pub fn free_builder(&self) -> Option<usize> {
        let disturbs = self.shares_cores && self.workers.job(TIMER).is_some();
        (1..=self.builders).find(|&slot| !disturbs && self.workers.job(slot).is_none())
    }

    /// Starts the worker in `slot` unless it is alive, and says whether it had to.
    pub fn revive(&mut self, slot: usize) -> Result<bool> {
        if self.workers.is_alive(slot) {
            return Ok(false);
        }
        let mut command = match &self.program {
            Some(program) => Command::new(program),
            None => own_command().map_err(cannot_start)?,
        };
        command
            .env(WORKER_VARIABLE, self.device_index.to_string())
            .env_remove(crate::routine::call::RECORD_VARIABLE);
        // Unpinned, PoCL's threads often share one core for a while, which halves a measurement.
        if slot == TIMER && std::env::var_os("POCL_AFFINITY").is_none() {
            command.env("POCL_AFFINITY", "1");
        }
        // Compilers complain on standard error about candidates whose failure is expected.
        let errors = if std::env::var_os("WEFT_LOG").is_some() {
            Stdio::inherit()
        } else {
            Stdio::null()
        };
        (self.workers)
            .spawn(slot, command.stderr(errors), Some(START_ALLOWANCE))
            .map_err(cannot_start)?;
        Ok(true)
    }

    /// Gives the free worker in `slot` a job, which [`wait`](Self::wait) hands back.
    pub fn start(
        &mut self,
        slot: usize,
        job: Job,
        request: &Request,
        payload: &[u8],
        timeout: Duration,
    ) -> Result<()> {
        self.revive(slot)?;
        self.workers.start(slot, job, request, payload, timeout);
        Ok(())
    }

    /// Kills the workers whose jobs are `unwanted` after running so long, and returns those jobs.
    pub fn cancel(&mut self, unwanted: impl Fn(&Job, Duration) -> bool) -> Vec<Job> {
        self.workers.cancel(unwanted)
    }

    /// The next job to end, or `None` if none has by `until`.
    pub fn wait(&mut self, until: Instant) -> Result<Option<Done<Job>>> {
        while let Some((slot, event)) = self.workers.wait(Some(until)) {
            let starting = self.workers.is_starting(slot);
            let result = match event {
                Event::Replied((Reply::Started(opened), _)) => {
                    opened.map_err(cannot_start)?;
                    self.workers.mark_started(slot);
                    continue;
                }
                Event::Replied((Reply::Done(result), payload)) => {
                    result.map(|answer| Answer { payload, ..answer })
                }
                Event::Replied((Reply::Poisoned(failure), _)) => {
                    self.workers.kill(slot);
                    Err(failure)
                }
                Event::Exited(status) => {
                    let status = status.map_err(cannot_start)?;
                    if starting && status.code().is_some() {
                        return Err(cannot_start(format!(
                            "it ended ({status}); does `main` begin with `weftblas::tune::serve_if_worker()`?"
                        )));
                    }
                    Err(Failure::new(FailureKind::Crash, status))
                }
                Event::TimedOut(_) if starting => return Err(cannot_start("it did not answer")),
                Event::TimedOut(allowed) => {
                    let detail = format!("stopped after {:.1} s", allowed.as_secs_f64());
                    Err(Failure::new(FailureKind::Timeout, detail))
                }
            };
            if let Some((job, took)) = self.workers.finish(slot) {
                let seconds = took.as_secs_f64();
                return Ok(Some(Done {
                    job,
                    result,
                    seconds,
                }));
            }
        }
        Ok(None)
    }
}

//! Worker processes: starting them, timing them out, and leaving none behind.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use weftblas_cl::{DeviceId, DeviceKind};

use super::protocol::{Answer, Reply, Request, WORKER_VARIABLE};
use super::{Failure, FailureKind};
use crate::runtime::Device;
use crate::tune::child::{Child, Message, own_command};
use crate::types::{Error, ErrorKind, Result};

/// The slot of the one worker that runs kernels. All the others compile.
pub const TIMER: usize = 0;

/// What a worker may take to open its device, beyond its first job's time-out.
const START_ALLOWANCE: Duration = Duration::from_secs(30);
const MAX_BUILDERS: usize = 64;

/// A process's id, and its message; `None` when its pipe closes.
type Heard = (u32, Option<Message<Reply>>);

struct Process {
    child: Child,
    started: bool,
}

struct Running<Job> {
    job: Job,
    since: Instant,
    timeout: Duration,
}

struct Slot<Job> {
    process: Option<Process>,
    running: Option<Running<Job>>,
}

impl<Job> Slot<Job> {
    fn deadline(&self) -> Option<Instant> {
        let running = self.running.as_ref()?;
        let starting = self
            .process
            .as_ref()
            .is_some_and(|process| !process.started);
        running
            .since
            .checked_add(running.timeout.saturating_add(if starting {
                START_ALLOWANCE
            } else {
                Duration::ZERO
            }))
    }
}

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
    slots: Vec<Slot<Job>>,
    sender: Sender<Heard>,
    messages: Receiver<Heard>,
}

fn trouble(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Driver,
        format!("cannot start a tuning worker: {cause}"),
    )
}

impl<Job> Pool<Job> {
    /// Workers run `program`, by default this one; by default there is a builder for each free core.
    pub fn new(device: &Device, program: Option<PathBuf>, builders: Option<usize>) -> Result<Self> {
        if std::env::var_os(WORKER_VARIABLE).is_some() {
            return Err(trouble(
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
        let (sender, messages) = mpsc::channel();
        Ok(Self {
            program,
            device_index: device_index
                .ok_or_else(|| trouble("other processes cannot open a sub-device"))?,
            shares_cores,
            slots: (0..=builders)
                .map(|_| Slot {
                    process: None,
                    running: None,
                })
                .collect(),
            sender,
            messages,
        })
    }

    pub fn builders(&self) -> usize {
        self.slots.len() - 1
    }

    pub fn shares_cores(&self) -> bool {
        self.shares_cores
    }

    /// About how long dropping the pool takes: a GPU's driver releases one context at a time.
    pub fn seconds_to_stop(&self) -> f64 {
        if self.shares_cores {
            0.0
        } else {
            0.1 * self.slots.len() as f64
        }
    }

    /// The jobs in flight.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.slots
            .iter()
            .filter_map(|slot| Some(&slot.running.as_ref()?.job))
    }

    pub fn is_idle(&self) -> bool {
        self.jobs().next().is_none()
    }

    /// Whether the timer can take a job that nothing will disturb.
    pub fn can_time(&self) -> bool {
        if self.shares_cores {
            self.is_idle()
        } else {
            self.slots[TIMER].running.is_none()
        }
    }

    /// A builder that can take a job without disturbing the timer.
    pub fn free_builder(&self) -> Option<usize> {
        let disturbs = self.shares_cores && self.slots[TIMER].running.is_some();
        (1..self.slots.len()).find(|&slot| !disturbs && self.slots[slot].running.is_none())
    }

    /// Starts the worker in `slot` unless it is alive, and says whether it had to.
    pub fn revive(&mut self, slot: usize) -> Result<bool> {
        if self.slots[slot].process.is_some() {
            return Ok(false);
        }
        let mut command = match &self.program {
            Some(program) => Command::new(program),
            None => own_command().map_err(trouble)?,
        };
        command
            .env(WORKER_VARIABLE, self.device_index.to_string())
            .env_remove(super::blas::RECORD_VARIABLE);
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
        let sender = self.sender.clone();
        let forward = move |id, message| drop(sender.send((id, message)));
        self.slots[slot].process = Some(Process {
            child: Child::spawn(command.stderr(errors), forward).map_err(trouble)?,
            started: false,
        });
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
        let (slot, since) = (&mut self.slots[slot], Instant::now());
        if let Some(process) = &mut slot.process {
            process.child.ask(request, payload);
        }
        slot.running = Some(Running {
            job,
            since,
            timeout,
        });
        Ok(())
    }

    /// Kills the workers whose jobs are `unwanted` after running so long, and returns those jobs.
    pub fn cancel(&mut self, unwanted: impl Fn(&Job, Duration) -> bool) -> Vec<Job> {
        let cancelled = self.slots.iter_mut().filter_map(|slot| {
            let running = slot
                .running
                .take_if(|running| unwanted(&running.job, running.since.elapsed()))?;
            slot.process = None;
            Some(running.job)
        });
        cancelled.collect()
    }

    /// The next job to end, or `None` if none has by `until`.
    pub fn wait(&mut self, until: Instant) -> Result<Option<Done<Job>>> {
        loop {
            let first = self
                .slots
                .iter()
                .enumerate()
                .filter_map(|(index, slot)| Some((slot.deadline()?, index)))
                .min();
            let overdue = first.filter(|&(deadline, _)| deadline <= until);
            let limit = overdue.map_or(until, |(deadline, _)| deadline);
            let Ok((id, message)) = self
                .messages
                .recv_timeout(limit.saturating_duration_since(Instant::now()))
            else {
                let Some((_, index)) = overdue else {
                    return Ok(None);
                };
                let slot = &mut self.slots[index];
                if slot.process.take().is_some_and(|process| !process.started) {
                    return Err(trouble("it did not answer"));
                }
                let allowed = slot
                    .running
                    .as_ref()
                    .map_or(0.0, |running| running.timeout.as_secs_f64());
                return Ok(end(
                    slot,
                    Err(Failure::new(
                        FailureKind::Timeout,
                        format!("stopped after {allowed:.1} s"),
                    )),
                ));
            };
            let owner = self.slots.iter_mut().find(|slot| {
                slot.process
                    .as_ref()
                    .is_some_and(|process| process.child.id() == id)
            });
            if let Some(slot) = owner
                && let Some(done) = hear(slot, message)?
            {
                return Ok(Some(done));
            }
        }
    }
}

impl<Job> Drop for Pool<Job> {
    fn drop(&mut self) {
        // Killed together, the workers release their contexts side by side.
        for process in self
            .slots
            .iter_mut()
            .filter_map(|slot| slot.process.as_mut())
        {
            process.child.kill();
        }
    }
}

fn hear<Job>(slot: &mut Slot<Job>, message: Option<Message<Reply>>) -> Result<Option<Done<Job>>> {
    let Some(process) = &mut slot.process else {
        return Ok(None);
    };
    let result = match message {
        Some((Reply::Started(opened), _)) => {
            opened.map_err(trouble)?;
            process.started = true;
            slot.running
                .iter_mut()
                .for_each(|running| running.since = Instant::now());
            return Ok(None);
        }
        Some((Reply::Done(result), payload)) => result.map(|answer| Answer { payload, ..answer }),
        Some((Reply::Poisoned(failure), _)) => {
            slot.process = None;
            Err(failure)
        }
        None => {
            let status = process.child.end().map_err(trouble)?;
            if !process.started && status.code().is_some() {
                return Err(trouble(format!(
                    "it ended ({status}); does `main` begin with `weftblas::tune::serve_if_worker()`?"
                )));
            }
            slot.process = None;
            Err(Failure::new(FailureKind::Crash, status))
        }
    };
    Ok(end(slot, result))
}

fn end<Job>(slot: &mut Slot<Job>, result: Result<Answer, Failure>) -> Option<Done<Job>> {
    let Running { job, since, .. } = slot.running.take()?;
    Some(Done {
        job,
        result,
        seconds: since.elapsed().as_secs_f64(),
    })
}

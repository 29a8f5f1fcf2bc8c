//! Worker processes: starting them, timing their jobs out, and leaving none behind.

use std::io::{self, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::child::{Message, receive, send};

/// What became of a worker.
pub enum Event<Reply> {
    /// It sent a message.
    Replied(Message<Reply>),
    /// It has gone.
    Exited(io::Result<ExitStatus>),
    /// Its job took more than this time, and it has been killed.
    TimedOut(Duration),
}

/// Dropping it ends the process.
struct Process {
    child: Child,
    /// Tells its messages from those of a predecessor in the slot.
    serial: u64,
}

impl Process {
    fn end(&mut self) -> io::Result<ExitStatus> {
        let _ = self.child.kill();
        self.child.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

struct Running<Job> {
    job: Job,
    since: Instant,
    timeout: Duration,
}

struct Slot<Job> {
    process: Option<Process>,
    running: Option<Running<Job>>,
    /// Added to the time-out until the worker has started.
    allowance: Option<Duration>,
}

impl<Job> Slot<Job> {
    fn deadline(&self) -> Option<(Instant, Duration)> {
        let Running { since, timeout, .. } = *self.running.as_ref()?;
        let allowed = timeout.saturating_add(self.allowance.unwrap_or_default());
        Some((since.checked_add(allowed)?, timeout))
    }
}

/// A process's serial number, and its message; `None` when its pipe closes.
type Heard<Reply> = (u64, Option<Message<Reply>>);

/// Numbered slots, each with at most one worker process and one job.
pub struct Supervisor<Job, Reply> {
    slots: Vec<Slot<Job>>,
    spawned: u64,
    sender: Sender<Heard<Reply>>,
    messages: Receiver<Heard<Reply>>,
}

impl<Job, Reply: DeserializeOwned + Send + 'static> Supervisor<Job, Reply> {
    /// So many slots, all empty.
    pub fn new(slots: usize) -> Self {
        let (sender, messages) = mpsc::channel();
        let empty = |_| Slot {
            process: None,
            running: None,
            allowance: None,
        };
        Self {
            slots: (0..slots).map(empty).collect(),
            spawned: 0,
            sender,
            messages,
        }
    }

    /// Whether `slot` has a worker.
    pub fn is_alive(&self, slot: usize) -> bool {
        self.slots[slot].process.is_some()
    }

    /// The job in `slot`.
    pub fn job(&self, slot: usize) -> Option<&Job> {
        Some(&self.slots[slot].running.as_ref()?.job)
    }

    /// Whether no slot has a job.
    pub fn is_idle(&self) -> bool {
        self.slots.iter().all(|slot| slot.running.is_none())
    }

    /// Starts a worker. It gets `allowance` beyond each time-out until it is marked as started.
    pub fn spawn(
        &mut self,
        slot: usize,
        command: &mut Command,
        allowance: Option<Duration>,
    ) -> io::Result<()> {
        let child = (command.stdin(Stdio::piped()).stdout(Stdio::piped())).spawn()?;
        self.spawned += 1;
        let (serial, sender) = (self.spawned, self.sender.clone());
        let mut process = Process { child, serial };
        let output = process.child.stdout.take();
        let mut output = BufReader::new(output.ok_or(io::ErrorKind::BrokenPipe)?);
        thread::Builder::new().spawn(move || {
            while let Some(reply) = receive(&mut output) {
                let _ = sender.send((serial, Some(reply)));
            }
            let _ = sender.send((serial, None));
        })?;
        (self.slots[slot].process, self.slots[slot].allowance) = (Some(process), allowance);
        Ok(())
    }

    /// Whether the latest worker in `slot` was given an allowance, and never marked as started.
    pub fn is_starting(&self, slot: usize) -> bool {
        self.slots[slot].allowance.is_some()
    }

    /// Ends a worker's allowance. Its job's time counts from now.
    pub fn mark_started(&mut self, slot: usize) {
        self.slots[slot].allowance = None;
        if let Some(running) = &mut self.slots[slot].running {
            running.since = Instant::now();
        }
    }

    /// Gives a job to the worker in `slot`. If that has died, [`wait`](Self::wait) will say so.
    pub fn start(
        &mut self,
        slot: usize,
        job: Job,
        request: &impl Serialize,
        payload: &[u8],
        timeout: Duration,
    ) {
        let (slot, since) = (&mut self.slots[slot], Instant::now());
        if let Some(process) = &mut slot.process
            && let Some(input) = &mut process.child.stdin
        {
            let _ = send(input, request, payload);
        }
        slot.running = Some(Running {
            job,
            since,
            timeout,
        });
    }

    /// Takes the job out of `slot`, with the time that it has run.
    pub fn finish(&mut self, slot: usize) -> Option<(Job, Duration)> {
        let Running { job, since, .. } = self.slots[slot].running.take()?;
        Some((job, since.elapsed()))
    }

    /// Ends the worker in `slot`.
    pub fn kill(&mut self, slot: usize) {
        self.slots[slot].process = None;
    }

    /// Kills the workers whose jobs are `unwanted` after running so long, and returns those jobs.
    pub fn cancel(&mut self, unwanted: impl Fn(&Job, Duration) -> bool) -> Vec<Job> {
        let cancelled = self.slots.iter_mut().filter_map(|slot| {
            let running = (slot.running)
                .take_if(|running| unwanted(&running.job, running.since.elapsed()))?;
            slot.process = None;
            Some(running.job)
        });
        cancelled.collect()
    }

    /// The next event and its slot, or `None` if there is none by `until`. The slot keeps its job
    /// until the caller calls [`finish`](Self::finish).
    pub fn wait(&mut self, until: Option<Instant>) -> Option<(usize, Event<Reply>)> {
        loop {
            let first = (self.slots.iter().enumerate())
                .filter_map(|(index, slot)| Some((slot.deadline()?, index)))
                .filter(|((deadline, _), _)| until.is_none_or(|until| *deadline <= until))
                .min();
            let limit = first.map(|((deadline, _), _)| deadline).or(until);
            let left = limit.map_or(Duration::MAX, |limit| {
                limit.saturating_duration_since(Instant::now())
            });
            let Ok((serial, message)) = self.messages.recv_timeout(left) else {
                let ((_, timeout), index) = first?;
                self.kill(index);
                return Some((index, Event::TimedOut(timeout)));
            };
            for (index, slot) in self.slots.iter_mut().enumerate() {
                if slot
                    .process
                    .as_ref()
                    .is_some_and(|process| process.serial == serial)
                {
                    let event = match message {
                        Some(message) => Event::Replied(message),
                        None => Event::Exited(slot.process.take()?.end()),
                    };
                    return Some((index, event));
                }
            }
        }
    }
}

impl<Job, Reply> Drop for Supervisor<Job, Reply> {
    fn drop(&mut self) {
        // Killed together, the workers release their contexts side by side.
        for process in self.slots.iter_mut().flat_map(|slot| &mut slot.process) {
            let _ = process.child.kill();
        }
    }
}

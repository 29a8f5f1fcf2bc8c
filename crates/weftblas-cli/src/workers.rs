//! Runs numbered tasks in copies of this process.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use weftblas::internals::child::{Child, Message, reply, requests};

/// Options of the commands that use child processes.
#[derive(clap::Args)]
pub struct Workers {
    /// Processes that build kernels at once [default: one a core, at most 16]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Give up on a case that a child process has not finished in this time
    #[arg(long, default_value = "120s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// This process is one of the children
    #[arg(long = "worker", hide = true)]
    pub is_child: bool,
}

/// How a task ended.
#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    /// A forced kernel does not serve the task.
    Declined(String),
    /// The task failed and its process can go on.
    Failed(String),
    /// The process is suspect: it is replaced, and the rest of the task's group is dropped.
    Broken(String),
}

impl Workers {
    pub fn count(&self) -> usize {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        self.jobs.map_or(cores.min(16), usize::from)
    }

    /// Runs the tasks, a group's in order in one child, and reports each as it ends.
    ///
    /// A child gets this process's arguments, and must number the tasks as this process does.
    pub fn run(&self, groups: &[Range<usize>], mut report: impl FnMut(usize, Outcome)) {
        let next = &AtomicUsize::new(0);
        let (sender, outcomes) = mpsc::channel();
        thread::scope(|scope| {
            for _ in 0..self.count().min(groups.len()) {
                let sender = sender.clone();
                scope.spawn(move || {
                    let mut worker = None;
                    while let Some(group) = groups.get(next.fetch_add(1, Ordering::Relaxed)) {
                        for task in group.clone() {
                            let outcome = self
                                .ask(&mut worker, task)
                                .unwrap_or_else(|error| Outcome::Broken(format!("{error:#}")));
                            let broken = matches!(outcome, Outcome::Broken(_));
                            let _ = sender.send((task, outcome));
                            if broken {
                                worker = None;
                                break;
                            }
                        }
                    }
                });
            }
            drop(sender);
            for (task, outcome) in outcomes {
                report(task, outcome);
            }
        });
    }

    fn ask(&self, worker: &mut Option<Worker>, task: usize) -> Result<Outcome> {
        let worker = match worker {
            Some(worker) => worker,
            None => worker.insert(Worker::spawn().context("cannot start a child process")?),
        };
        worker.child.ask(&task, &[]);
        match worker.replies.recv_timeout(self.timeout) {
            Ok(Some((outcome, _))) => Ok(outcome),
            Err(RecvTimeoutError::Timeout) => {
                bail!("no result in {}", humantime::format_duration(self.timeout))
            }
            _ => bail!("the process died ({})", worker.child.end()?),
        }
    }
}

struct Worker {
    child: Child,
    replies: Receiver<Option<Message<Outcome>>>,
}

impl Worker {
    fn spawn() -> Result<Self> {
        let (sender, replies) = mpsc::channel();
        let forward = move |_, reply| drop(sender.send(reply));
        let child = Child::spawn(crate::same_command()?.arg("--worker"), forward)?;
        Ok(Self { child, replies })
    }
}

/// The child's side: runs the tasks that the parent asks for.
pub fn serve(mut run: impl FnMut(usize) -> Outcome) -> Result<()> {
    for (task, _) in requests() {
        reply(&run(task), &[]);
    }
    Ok(())
}

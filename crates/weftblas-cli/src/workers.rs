//! Runs numbered tasks in copies of this process.

use std::fs;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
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
    /// The children's settings for a simulator. Whatever it then says fails the task at hand.
    #[arg(skip)]
    pub simulator: Option<Vec<(&'static str, u64)>>,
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
            None => worker.insert(self.spawn().context("cannot start a child process")?),
        };
        worker.child.ask(&task, &[]);
        let answer = worker.replies.recv_timeout(self.timeout);
        if let Some(reports) = &worker.reports {
            refuse_any(&fs::read_to_string(reports)?)?;
        }
        match answer {
            Ok(Some((outcome, _))) => Ok(outcome),
            Err(RecvTimeoutError::Timeout) => {
                bail!("no result in {}", humantime::format_duration(self.timeout))
            }
            _ => bail!("the process died ({})", worker.child.end()?),
        }
    }

    fn spawn(&self) -> Result<Worker> {
        let mut command = crate::same_command()?;
        let mut reports = None;
        if let Some(settings) = &self.simulator {
            for (name, value) in settings {
                command.env(name, value.to_string());
            }
            command.env_remove("OCLGRIND_LOG").env_remove("WEFT_LOG");
            command.stderr(reports.insert(NamedTempFile::new()?).reopen()?);
        }
        let (sender, replies) = mpsc::channel();
        let forward = move |_, reply| drop(sender.send(reply));
        Ok(Worker {
            child: Child::spawn(command.arg("--worker"), forward)?,
            replies,
            reports,
        })
    }
}

struct Worker {
    child: Child,
    replies: Receiver<Option<Message<Outcome>>>,
    /// The child's standard error, if it runs a simulator.
    reports: Option<NamedTempFile>,
}

fn refuse_any(reports: &str) -> Result<()> {
    // The simulator's compiler counts its warnings aloud.
    let matters = |line: &&str| !line.is_empty() && !line.ends_with(" generated.");
    let lines: Vec<_> = reports.lines().filter(matters).collect();
    ensure!(
        lines.is_empty(),
        "the simulator reports: {}",
        lines.join("\n")
    );
    Ok(())
}

/// The child's side: runs the tasks that the parent asks for.
pub fn serve(mut run: impl FnMut(usize) -> Outcome) -> Result<()> {
    for (task, _) in requests() {
        reply(&run(task), &[]);
    }
    Ok(())
}

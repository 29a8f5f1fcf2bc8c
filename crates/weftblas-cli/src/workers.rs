//! Runs numbered tasks in copies of this process.

use std::fs;
use std::iter;
use std::num::NonZero;
use std::ops::Range;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use weftblas::internals::child::{Event, Supervisor, reply, requests};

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
    /// What this process chose for itself, and its children must be told.
    #[arg(skip)]
    pub more_arguments: Vec<String>,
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

/// The number of children for this value of `--jobs`.
pub fn count(jobs: Option<u16>) -> usize {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    jobs.map_or(cores.min(16), usize::from)
}

impl Workers {
    pub fn count(&self) -> usize {
        count(self.jobs)
    }

    /// Runs the tasks, a group's in order in one child, and reports each as it ends.
    ///
    /// A child gets this process's arguments, and must number the tasks as this process does.
    pub fn run(&self, groups: &[Range<usize>], mut report: impl FnMut(usize, Outcome)) {
        let count = self.count().min(groups.len());
        let (mut children, mut groups) = (Children::new(count), groups.iter().cloned());
        // Each child's standard error, if it runs a simulator.
        let mut logs: Vec<Option<NamedTempFile>> = (0..count).map(|_| None).collect();
        // Slots that need a task, with what is left of their groups.
        let mut free: Vec<_> = (0..count).map(|slot| (slot, 0..0)).collect();
        loop {
            while let Some((slot, tasks)) = free.pop() {
                let next = iter::once(tasks)
                    .chain(&mut groups)
                    .find(|tasks| !tasks.is_empty());
                let Some(tasks) = next else {
                    children.kill(slot);
                    continue;
                };
                let task = tasks.start;
                match self.revive(&mut children, slot, &mut logs[slot]) {
                    Ok(()) => children.start(slot, tasks, &task, &[], self.timeout),
                    Err(error) => {
                        let cause = format!("cannot start a child process: {error:#}");
                        report(task, Outcome::Broken(cause));
                        free.push((slot, 0..0));
                    }
                }
            }
            if children.is_idle() {
                return;
            }
            if let Some((slot, event)) = children.wait(None)
                && let Some((tasks, _)) = children.finish(slot)
            {
                let outcome = outcome_of(event, logs[slot].as_ref())
                    .unwrap_or_else(|error| Outcome::Broken(format!("{error:#}")));
                let broken = matches!(outcome, Outcome::Broken(_));
                if broken {
                    children.kill(slot);
                }
                free.push((
                    slot,
                    if broken {
                        0..0
                    } else {
                        tasks.start + 1..tasks.end
                    },
                ));
                report(tasks.start, outcome);
            }
        }
    }

    /// Starts the child in `slot` unless it is alive.
    fn revive(
        &self,
        children: &mut Children,
        slot: usize,
        log: &mut Option<NamedTempFile>,
    ) -> Result<()> {
        if children.is_alive(slot) {
            return Ok(());
        }
        let mut command = crate::same_command()?;
        command.args(&self.more_arguments);
        if let Some(settings) = &self.simulator {
            for (name, value) in settings {
                command.env(name, value.to_string());
            }
            command.env_remove("OCLGRIND_LOG").env_remove("WEFT_LOG");
            command.stderr(log.insert(NamedTempFile::new()?).reopen()?);
        }
        Ok(children.spawn(slot, command.arg("--worker"), None)?)
    }
}

/// A child's job is the rest of its group, and it is running the first of those tasks.
type Children = Supervisor<Range<usize>, Outcome>;

fn outcome_of(event: Event<Outcome>, log: Option<&NamedTempFile>) -> Result<Outcome> {
    if let Some(log) = log {
        refuse_any(&fs::read_to_string(log)?)?;
    }
    match event {
        Event::Replied((outcome, _)) => Ok(outcome),
        Event::TimedOut(limit) => bail!("no result in {}", humantime::format_duration(limit)),
        Event::Exited(status) => bail!("the process died ({})", status?),
    }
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

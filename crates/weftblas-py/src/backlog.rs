//! The work that a queue has not finished, kept to about a second so that Ctrl-C and exit are prompt.
//!
//! An event for every call would slow small ones, so calls are marked in groups. The groups that
//! have finished tell how fast the device is.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use weftblas_cl::{Event, Queue};

use crate::error::{Result, lock};

/// A group ends with the call that brings it to either limit.
const GROUP_SECONDS: f64 = 0.025;
const GROUP_CALLS: usize = 512;
/// A call waits while this much is unfinished. The groups behind the oldest keep the device busy.
const MOST_GROUPS: usize = 4;
const MOST_SECONDS: f64 = 1.0;
/// Multiply-adds a second. A slower group has been compiling, or waiting for another queue.
const LEAST_RATE: f64 = 1e9;
const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Group {
    began: Instant,
    calls: usize,
    /// In multiply-adds.
    work: f64,
}

pub struct Backlog {
    open: Option<Group>,
    marked: VecDeque<(Group, Event)>,
    /// When the device was last seen to finish a group.
    finished: Instant,
    /// The work and the seconds of finished groups, in which each counts twice as much as the last.
    work: f64,
    seconds: f64,
}

impl Default for Backlog {
    fn default() -> Self {
        Self {
            open: None,
            marked: VecDeque::new(),
            finished: Instant::now(),
            // A guess at a CPU, which the first measurement outweighs.
            work: 1e7,
            seconds: 1e-3,
        }
    }
}

impl Backlog {
    fn seconds_for(&self, work: f64) -> f64 {
        work / (self.work / self.seconds).max(LEAST_RATE)
    }

    /// Counts a call that has just been enqueued.
    pub fn add(&mut self, queue: &Queue, work: f64) -> Result<()> {
        let mut group = self.open.take().unwrap_or_else(|| Group {
            began: Instant::now(),
            calls: 0,
            work: 0.0,
        });
        group.calls += 1;
        group.work += work;
        if group.calls < GROUP_CALLS && self.seconds_for(group.work) < GROUP_SECONDS {
            self.open = Some(group);
            return Ok(());
        }
        self.marked.push_back((group, queue.marker()?));
        Ok(queue.flush()?)
    }

    /// Whether a call must wait. With `watched`, the answer was yes a moment ago.
    fn is_full(&mut self, mut watched: bool) -> bool {
        while let Some(&(oldest, ref event)) = self.marked.front() {
            let work = self.marked.iter().map(|(group, _)| group.work).sum();
            if self.marked.len() < MOST_GROUPS && self.seconds_for(work) < MOST_SECONDS {
                break;
            }
            // A failure is for the next transfer to report.
            if !event.is_complete().unwrap_or(true) {
                return true;
            }
            self.marked.pop_front();
            // A group that ended unwatched may have taken any time up to this.
            let mut seconds = oldest.began.elapsed().as_secs_f64();
            if std::mem::take(&mut watched) {
                seconds = seconds.min(self.finished.elapsed().as_secs_f64());
            } else {
                seconds = seconds.min(self.seconds_for(oldest.work));
            }
            self.work = self.work / 2.0 + oldest.work;
            self.seconds = self.seconds / 2.0 + seconds;
            self.finished = Instant::now();
        }
        false
    }
}

/// Waits, without the GIL, until the queue may take another call, or a signal's handler raises.
pub fn wait_for_room(backlog: &Mutex<Backlog>) -> Result<()> {
    if !lock(backlog).is_full(false) {
        return Ok(());
    }
    let (began, mut checked) = (Instant::now(), Instant::now());
    // OpenCL's own waits cannot be interrupted.
    loop {
        let pause = began.elapsed() / 64;
        std::thread::sleep(pause.clamp(Duration::from_micros(50), Duration::from_millis(2)));
        if !lock(backlog).is_full(true) {
            return Ok(());
        }
        if checked.elapsed() >= SIGNAL_CHECKS {
            Python::try_attach(|py| py.check_signals()).transpose()?;
            checked = Instant::now();
        }
    }
}

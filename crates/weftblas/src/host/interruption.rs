//! Ending a call early, when the caller's program asks for that.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::types::{Error, ErrorKind, Result};

/// Asking may have to wait for an interpreter's lock.
const ASK_EVERY: Duration = Duration::from_millis(100);

/// One pass's watch on a function that says whether to stop.
pub(super) struct Interruption {
    is_wanted: Option<fn() -> bool>,
    /// Only this thread asks, since an interpreter handles signals on its main one.
    caller: ThreadId,
    asked: Mutex<Instant>,
    happened: AtomicBool,
}

impl Interruption {
    pub fn new(is_wanted: Option<fn() -> bool>) -> Self {
        Self {
            is_wanted,
            caller: thread::current().id(),
            asked: Mutex::new(Instant::now()),
            happened: AtomicBool::new(false),
        }
    }

    /// Lanes call this before each step of a tile. It fails on all, once the caller's has seen cause.
    pub fn check(&self) -> Result<()> {
        if let Some(is_wanted) = self.is_wanted
            && thread::current().id() == self.caller
        {
            let mut asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
            if asked.elapsed() >= ASK_EVERY {
                self.happened.fetch_or(is_wanted(), Relaxed);
                *asked = Instant::now();
            }
        }
        match self.happened.load(Relaxed) {
            true => Err(Error::new(ErrorKind::Driver, "the call was interrupted")),
            false => Ok(()),
        }
    }
}

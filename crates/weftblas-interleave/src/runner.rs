//! Threads that run numbered rounds.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use crate::pacer::{Lane, Pacer, Round};
use crate::sync::{Mutex, lock, spawn, thread};

/// Why a run stopped early. Lanes count from 0, in the order that they were added.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError<E> {
    /// A round returned an error.
    #[error("round {round} failed on lane {lane}: {error}")]
    #[non_exhaustive]
    Failed {
        /// Its lane.
        lane: usize,
        /// Its number.
        round: u64,
        /// What it returned.
        error: E,
    },
    /// A round panicked.
    #[error("round {round} panicked on lane {lane}: {message}")]
    #[non_exhaustive]
    Panicked {
        /// Its lane.
        lane: usize,
        /// Its number.
        round: u64,
        /// The panic's message.
        message: String,
    },
    /// The system gave no thread.
    #[error("cannot start a lane's thread: {0}")]
    Spawn(std::io::Error),
    /// No lane was added.
    #[error("`lanes` must be at least 1")]
    NoLanes,
}

type Body<'a, E> = Box<dyn FnMut(u64, &mut Round<'_>) -> Result<(), E> + Send + 'a>;

/// Owns lanes, on one device or several, and hands each the next round when its turn comes.
///
/// Rounds are numbered from 0 and each runs once. After a failure no more are handed out, those
/// under way finish, and the first failure is returned.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
/// use weftblas_interleave::{Pacer, Runner};
///
/// let (pacer, sum) = (Pacer::default(), AtomicU64::new(0));
/// let mut runner = Runner::<String>::new();
/// for _ in 0..3 {
///     runner.add_lane(&pacer, |number, _round| {
///         sum.fetch_add(number, Relaxed);
///         Ok(())
///     });
/// }
/// runner.run_rounds(100).unwrap();
/// assert_eq!(sum.load(Relaxed), 4950);
/// ```
pub struct Runner<'a, E> {
    lanes: Vec<(Lane, Body<'a, E>)>,
    pacers: Vec<Pacer>,
}

struct Progress<E> {
    next: u64,
    rounds: u64,
    begun: Instant,
    /// `None` once the pacers have had their time to settle.
    patience: Option<Duration>,
    settling: Duration,
    time: Duration,
    failure: Option<RunError<E>>,
}

impl<E> Progress<E> {
    fn is_over(&self) -> bool {
        let timed = || self.begun.elapsed().saturating_sub(self.settling);
        self.failure.is_some()
            || self.next >= self.rounds
            || (self.patience.is_none() && timed() >= self.time)
    }
}

impl<'a, E: Send> Runner<'a, E> {
    /// A runner with no lanes.
    pub fn new() -> Self {
        Self {
            lanes: Vec::new(),
            pacers: Vec::new(),
        }
    }

    /// Adds a lane on `pacer`'s device. `body` runs the round with the given number, and returns
    /// when the device has finished it.
    pub fn add_lane(
        &mut self,
        pacer: &Pacer,
        body: impl FnMut(u64, &mut Round<'_>) -> Result<(), E> + Send + 'a,
    ) {
        self.lanes.push((pacer.join(), Box::new(body)));
        self.pacers.push(pacer.clone());
    }

    /// Runs rounds 0 to `rounds` - 1.
    pub fn run_rounds(&mut self, rounds: u64) -> Result<(), RunError<E>> {
        self.run(rounds, None, Duration::MAX).map(drop)
    }

    /// Runs until every pacer has settled, but for `patience` at most; then resets their
    /// statistics, and runs on for `time`. Returns how long the first part took.
    pub fn run_for(&mut self, patience: Duration, time: Duration) -> Result<Duration, RunError<E>> {
        self.run(u64::MAX, Some(patience), time)
    }

    fn run(
        &mut self,
        rounds: u64,
        patience: Option<Duration>,
        time: Duration,
    ) -> Result<Duration, RunError<E>> {
        let progress = Mutex::new(Progress {
            next: 0,
            rounds,
            begun: Instant::now(),
            patience,
            settling: Duration::ZERO,
            time,
            failure: None,
        });
        let (first, others) = self.lanes.split_first_mut().ok_or(RunError::NoLanes)?;
        let (progress, pacers) = (&progress, &self.pacers);
        thread::scope(|scope| {
            for (index, lane) in (1..).zip(others) {
                if let Err(error) = spawn(scope, move || drive(index, lane, progress, pacers)) {
                    lock(progress).failure.get_or_insert(RunError::Spawn(error));
                }
            }
            drive(0, first, progress, pacers);
        });
        let mut progress = lock(progress);
        progress.failure.take().map_or(Ok(progress.settling), Err)
    }
}

impl<E: Send> Default for Runner<'_, E> {
    fn default() -> Self {
        Self::new()
    }
}

fn drive<E>(
    index: usize,
    (lane, body): &mut (Lane, Body<'_, E>),
    progress: &Mutex<Progress<E>>,
    pacers: &[Pacer],
) {
    while !lock(progress).is_over() {
        let mut round = lane.start();
        // The number is drawn after the delay, so that no round waits for a sleeping lane.
        let Some(number) = claim_round(progress, pacers) else {
            return round.abandon();
        };
        let failure = match catch_unwind(AssertUnwindSafe(|| body(number, &mut round))) {
            Ok(Ok(())) => continue,
            Ok(Err(error)) => RunError::Failed {
                lane: index,
                round: number,
                error,
            },
            Err(panic) => RunError::Panicked {
                lane: index,
                round: number,
                message: message_of(&*panic),
            },
        };
        lock(progress).failure.get_or_insert(failure);
        round.abandon();
    }
}

fn claim_round<E>(progress: &Mutex<Progress<E>>, pacers: &[Pacer]) -> Option<u64> {
    let mut progress = lock(progress);
    if progress.is_over() {
        return None;
    }
    if let Some(patience) = progress.patience
        && (progress.begun.elapsed() >= patience || pacers.iter().all(Pacer::is_settled))
    {
        (progress.patience, progress.settling) = (None, progress.begun.elapsed());
        pacers.iter().for_each(Pacer::reset_statistics);
    }
    progress.next += 1;
    Some(progress.next - 1)
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    let literal = panic.downcast_ref::<&str>().copied();
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    literal.or(formatted).unwrap_or("no message").to_owned()
}

//! Sharing a transposing copy among the host's cores.
//!
//! NumPy turns a matrix into LAPACK's order, and back, with one `copy` for each column. Each element
//! of such a column misses the cache, so on one core that takes longer than a GPU needs to factor it.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use weftblas::DType;

use crate::argument::{Argument, Arguments, Int};
use crate::process;

const MOST_THREADS: usize = 16;
/// The elements that are worth handing to another core, and the shortest column.
const LEAST_SHARE: usize = 128;
const LEAST_LENGTH: usize = 1536;
/// So many neighbouring columns, each at once after the last, show that a matrix is being copied.
const LEAST_STREAK: u32 = 8;
const LONGEST_GAP: Duration = Duration::from_micros(50);
/// A helper ends when it has had no work for this long, so none stays in the program.
const PATIENCE: Duration = Duration::from_millis(1);

/// Does a call of `copy` if it is of that kind, and says whether it was.
///
/// # Safety
/// These are its arguments, for elements of this type.
#[inline(always)]
pub unsafe fn copies(mut arguments: Arguments<'_>, dtype: DType) -> bool {
    #[inline(never)]
    unsafe fn long(len: usize, mut rest: Arguments<'_>, dtype: DType) -> bool {
        // SAFETY: the caller's promise.
        unsafe { Column::of(len, &mut rest, dtype.size()).map(|column| column.copy()) }.is_some()
    }
    // SAFETY: likewise.
    unsafe {
        let len = Int::take(&mut arguments, "").map_or(0, Int::or_zero);
        len >= LEAST_LENGTH && long(len, arguments, dtype)
    }
}

/// A copy between elements that are neighbours, and ones that lie far apart. Steps count bytes.
#[derive(Clone, Copy)]
struct Column {
    from: [usize; 2],
    to: [usize; 2],
    len: usize,
    size: usize,
}

impl Column {
    /// From the `arguments` after the length. `None` for a call of any other kind.
    unsafe fn of(len: usize, arguments: &mut Arguments<'_>, size: usize) -> Option<Self> {
        let mut vector = || {
            // SAFETY: the promise made to `copies`.
            let (start, step) =
                unsafe { (<*mut u8>::take(arguments, ""), Int::take(arguments, "")) };
            let (start, step) = (
                start.ok()? as usize,
                step.ok()?.at_least(1).ok()?.checked_mul(size)?,
            );
            Some((
                [start, step],
                start
                    .checked_add(step.checked_mul(len - 1)?)?
                    .checked_add(size)?,
            ))
        };
        let ((from, from_end), (to, to_end)) = (vector()?, vector()?);
        let is_transposing = from[1].min(to[1]) == size && from[1].max(to[1]) >= 64 * size;
        (is_transposing && (from_end <= to[0] || to_end <= from[0])).then_some(Self {
            from,
            to,
            len,
            size,
        })
    }

    /// Whether this is the next of many columns, which is when the helpers repay their start.
    fn continues_sweep(&self) -> bool {
        let start = if self.from[1] > self.to[1] {
            self.from[0]
        } else {
            self.to[0]
        };
        let (last, streak) = SWEEP.get();
        let is_next =
            last + self.size == start && ENDED.get().is_some_and(|end| end.elapsed() < LONGEST_GAP);
        SWEEP.set((start, if is_next { streak.saturating_add(1) } else { 0 }));
        is_next && streak >= LEAST_STREAK
    }

    /// Copies it, with helpers if that should pay.
    ///
    /// # Safety
    /// Its elements are valid until this returns.
    unsafe fn copy(self) {
        let mut crew = self
            .continues_sweep()
            .then(|| CREW.try_lock().ok())
            .flatten();
        let threads = crew
            .as_mut()
            .map_or(1, |crew| *crew.get_or_insert_with(most_threads));
        let shares = threads.min(self.len / LEAST_SHARE);
        let share =
            |number: usize| self.part(number * self.len / shares, (number + 1) * self.len / shares);
        // A core gets the same rows each time, and so finds most of them in its cache.
        let helpers = || (1..shares).zip(&HELPERS);
        helpers().for_each(|(number, helper)| helper.offer(share(number)));
        // SAFETY: the caller's promise.
        unsafe {
            share(0).copy_here();
            helpers().for_each(|(_, helper)| _ = helper.work());
        }
        while helpers().any(|(_, helper)| helper.state.load(Acquire) == TAKEN) {
            thread::yield_now();
        }
        ENDED.set(Some(Instant::now()));
    }

    fn part(self, first: usize, end: usize) -> Self {
        let [from, to] = [self.from, self.to].map(|[start, step]| [start + first * step, step]);
        Self {
            from,
            to,
            len: end - first,
            ..self
        }
    }

    unsafe fn copy_here(self) {
        unsafe fn each<T>(Column { from, to, len, .. }: Column) {
            for i in 0..len {
                let (from, to) = (
                    (from[0] + i * from[1]) as *const T,
                    (to[0] + i * to[1]) as *mut T,
                );
                // SAFETY: the promise made to `copy`.
                unsafe { to.write_unaligned(from.read_unaligned()) };
            }
        }
        // SAFETY: likewise. BLAS has these three sizes.
        unsafe {
            match self.size {
                4 => each::<u32>(self),
                8 => each::<u64>(self),
                _ => each::<u128>(self),
            }
        }
    }
}

thread_local! {
    /// Where the last column started and how many came before it, and when it was finished.
    static SWEEP: Cell<(usize, u32)> = const { Cell::new((0, 0)) };
    static ENDED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Whoever holds this may use the helpers. It has the number of threads, once that is known.
static CREW: Mutex<Option<usize>> = Mutex::new(None);
static HELPERS: [Helper; MOST_THREADS - 1] = [const { Helper::new() }; MOST_THREADS - 1];

/// As many as the program lets its BLAS have. Under a memory limit, a thread's heap costs too much.
fn most_threads() -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let settings =
        process::THREAD_SETTINGS.map(|name| std::env::var(name).ok()?.trim().parse().ok());
    let limits = settings
        .into_iter()
        .flatten()
        .chain(weftblas_cl::room::limit().map(|_| 1));
    limits
        .filter(|&limit| limit > 0)
        .fold(cores.min(MOST_THREADS), usize::min)
}

/// A helper's states.
const GONE: u8 = 0;
const IDLE: u8 = 1;
const OFFERED: u8 = 2;
const TAKEN: u8 = 3;

/// The caller takes back a share that is not begun, so it never waits for a thread that is slow to
/// start, could not be started, or was lost in a fork.
#[repr(align(128))]
struct Helper {
    state: AtomicU8,
    share: [AtomicUsize; 6],
}

impl Helper {
    const fn new() -> Self {
        Self {
            state: AtomicU8::new(GONE),
            share: [const { AtomicUsize::new(0) }; 6],
        }
    }

    fn turns(&self, from: u8, to: u8) -> bool {
        self.state.load(Relaxed) == from
            && self
                .state
                .compare_exchange(from, to, AcqRel, Relaxed)
                .is_ok()
    }

    fn offer(
        &'static self,
        Column {
            from,
            to,
            len,
            size,
        }: Column,
    ) {
        for (word, value) in self
            .share
            .iter()
            .zip([from[0], from[1], to[0], to[1], len, size])
        {
            word.store(value, Relaxed);
        }
        if self.state.swap(OFFERED, AcqRel) == GONE {
            let _ = thread::Builder::new()
                .name("weftblas-copy".into())
                .spawn(|| self.serve());
        }
    }

    /// Does the share, if nobody has begun it. That is safe while its `copy` waits for it.
    unsafe fn work(&self) -> bool {
        let is_ours = self.turns(OFFERED, TAKEN);
        if is_ours {
            let [a, b, c, d, len, size] = self.share.each_ref().map(|word| word.load(Relaxed));
            // SAFETY: the promise made to `copy`.
            unsafe {
                Column {
                    from: [a, b],
                    to: [c, d],
                    len,
                    size,
                }
                .copy_here()
            };
            self.state.store(IDLE, Release);
        }
        is_ours
    }

    fn serve(&self) {
        let mut last = Instant::now();
        while last.elapsed() < PATIENCE || !self.turns(IDLE, GONE) {
            // SAFETY: a share is on offer only while its `copy` runs.
            match unsafe { self.work() } {
                true => last = Instant::now(),
                false => thread::yield_now(),
            }
        }
    }
}

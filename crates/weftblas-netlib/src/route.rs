//! Sending a call to the device or to the next library.

use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::time::Instant;

use crate::argument::{Arguments, Width};
use crate::failure::Failure;
use crate::frame::{Found, Frame, trampoline};
use crate::next::{self, Ambiguous, Caller, Next};
use crate::offload::{self, Contest, Reason, Work};
use crate::process::{self, Mode};
use crate::routine::{Routine, Spelling};
use crate::{count, transposing, xerbla};

/// What becomes of one library's calls of one name.
pub struct Route {
    routine: &'static Routine,
    spelling: Spelling,
    callers: Range<usize>,
    next: Option<Next>,
    /// `None` if it is unknown: the arguments are then never read.
    width: Option<Width>,
    mode: Mode,
    /// A library's calls of itself are part of a call that was counted already.
    counts_small_calls: bool,
    /// It is `copy`, whose transposing calls we share among the cores.
    shares_copies: bool,
    contest: OnceLock<Option<&'static Contest>>,
}

/// On whose behalf the next library is running on this thread. It may call us in turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    Nothing,
    LargeCall,
    Race,
}

thread_local! {
    static INSIDE: Cell<Inside> = const { Cell::new(Inside::Nothing) };
}

fn inside<R>(what: Inside, job: impl FnOnce() -> R) -> R {
    let before = INSIDE.replace(what);
    let result = count::uncounted(job);
    INSIDE.set(before);
    result
}

/// Runs `job` with every call that it makes forwarded, and none counted.
pub fn on_the_host_alone<R>(job: impl FnOnce() -> R) -> R {
    inside(Inside::Race, job)
}

/// Where every exported name leads.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    trampoline!(dispatch)
}

/// Answers a call, or gives the routine that will.
unsafe extern "C-unwind" fn dispatch(
    routine: &'static Routine,
    spelling: Spelling,
    frame: &mut Frame,
) -> Option<Found> {
    let caller = frame.caller;
    let route = routine.routes[spelling.0].find_or_add(
        |route| route.callers.contains(&caller),
        || Route::new(routine, spelling, caller),
    );
    let work = routine
        .extents
        .zip(route.width)
        .and_then(|(extents, width)| {
            // SAFETY: the program keeps the routine's contract.
            Work::of(unsafe { extents(frame, spelling.convention(), width) }?)
        });
    match route.next {
        Some(next) if work.is_none() && route.mode != Mode::Always => {
            if route.counts_small_calls {
                count::forwarded();
            }
            if let (true, Some(width)) = (route.shares_copies, route.width) {
                let arguments = Arguments::new(frame, spelling.convention(), width);
                // SAFETY: likewise.
                if unsafe { transposing::copies(arguments, routine.dtype) } {
                    return None;
                }
            }
            Some(next.address)
        }
        // SAFETY: likewise.
        _ => unsafe { route.choose(frame, work) },
    }
}

impl Route {
    #[cold]
    fn new(routine: &'static Routine, spelling: Spelling, caller: usize) -> Self {
        let (caller, mut mode) = (Caller::at(caller), process::settings().mode_for(routine));
        let next = match Next::for_caller(&caller, routine.name, spelling) {
            Ok(None) if mode != Mode::Always => Next::of_system(routine.name, spelling),
            Ok(next) => next,
            Err(Ambiguous) => give_up(
                routine,
                spelling,
                "the process has it with 32-bit and with 64-bit integers, and the caller is linked to neither",
            ),
        };
        let width = next.map_or(spelling.width().or(Some(Width::Bits32)), |next| next.width);
        let is_inner = caller.library.is_some()
            && caller.library == next.and_then(|next| next::owner(next.address));
        if width.is_none() && mode != Mode::Never {
            let reason = "its library has no `isamax`, which would show the size of its integers";
            tracing::warn!("{} stays with the next BLAS: {reason}", routine.name);
            count::stayed(routine, reason, Default::default());
        }
        if width.is_none() || (is_inner && routine.extents.is_none()) {
            mode = Mode::Never;
        }
        Self {
            routine,
            spelling,
            callers: caller.code,
            next,
            width,
            mode,
            counts_small_calls: count::is_wanted() && !is_inner,
            shares_copies: routine.stem == "copy" && mode == Mode::Auto,
            contest: OnceLock::new(),
        }
    }

    fn contest(&self) -> Option<&'static Contest> {
        if self.contest.get().is_none() {
            let library = next::owner(self.next?.address)?;
            let next = Next::in_file(&library, self.routine.name, self.spelling.in_fortran());
            let _ = (self.contest).set(next.and_then(|next| Contest::between(self.routine, next)));
        }
        *self.contest.get()?
    }

    /// # Safety
    /// `frame` is a call of the routine, and keeps its contract.
    #[inline(never)]
    unsafe fn choose(&self, frame: &mut Frame, work: Option<Work>) -> Option<Found> {
        let objection = match (self.next, work, self.mode) {
            (Some(next), ..) if INSIDE.get() == Inside::Race => return Some(next.address),
            (.., Mode::Never) => Some(Reason::Other(process::settings().objection().into())),
            (Some(_), Some(work), Mode::Auto) => catch_unwind(|| match self.contest() {
                Some(contest) => contest.objection_to(work),
                None => Some(Reason::Other(
                    "its library has no Fortran routine to measure".into(),
                )),
            })
            .unwrap_or_else(|_| Some(Reason::Other("weftblas has a bug".into()))),
            _ => None,
        };
        // SAFETY: the caller's promise.
        unsafe {
            match (objection, self.next) {
                (Some(reason), Some(next)) => self.forward(frame, next, work, reason),
                (Some(reason), None) => self.give_up(format_args!(
                    "{reason}, but no other library has this routine"
                )),
                (None, _) => self.offload(frame, work),
            }
        }
    }

    /// A large call is timed, so it comes back here.
    unsafe fn forward(
        &self,
        frame: &Frame,
        next: Next,
        work: Option<Work>,
        reason: Reason,
    ) -> Option<Found> {
        if INSIDE.get() != Inside::Nothing {
            return Some(next.address);
        }
        count::forwarded();
        if work.is_none() {
            return Some(next.address);
        }
        let (start, words) = (
            Instant::now(),
            self.routine.words(self.spelling.convention()),
        );
        // SAFETY: it is the same routine of another library, and one with extents returns nothing.
        inside(Inside::LargeCall, || unsafe {
            frame.call(next.address, words)
        });
        let time = start.elapsed();
        offload::note_time(time);
        if let (Reason::Unmeasured, Some(contest)) =
            (&reason, self.contest.get().copied().flatten())
        {
            contest.note_wait(time);
        }
        count::stayed(self.routine, reason, time);
        None
    }

    unsafe fn offload(&self, frame: &mut Frame, work: Option<Work>) -> Option<Found> {
        let (routine, convention) = (self.routine, self.spelling.convention());
        let (width, start) = (self.width.unwrap_or(Width::Bits32), Instant::now());
        // SAFETY: the caller's promise.
        let run = || unsafe { (routine.run)(frame, convention, width) };
        let outcome = catch_unwind(AssertUnwindSafe(run))
            .unwrap_or_else(|_| Err(Failure::Interrupted("weftblas has a bug".into())));
        let Err(failure) = outcome else {
            if INSIDE.get() == Inside::Nothing {
                offload::note_time(start.elapsed());
            }
            count::offloaded(routine, start.elapsed());
            return None;
        };
        let is_forced = self.mode == Mode::Always || self.next.is_none();
        match failure {
            // The handlers of other names than the usual ones are their own libraries' to find.
            Failure::Argument(name)
                if self.next.is_none() || (is_forced && self.spelling.is_usual()) =>
            {
                let position = routine.position(name, convention);
                // SAFETY: the caller's promise.
                unsafe { routine.set_info(frame, width, -(position as i64)) };
                drop(failure);
                xerbla::report(routine.name, self.spelling, name, position);
                return None;
            }
            // The host's library may get the real call, so it says how much workspace is best.
            Failure::Query => {
                // SAFETY: the caller's promise.
                unsafe { routine.set_info(frame, width, 0) };
                return self.next.map(|next| next.address);
            }
            Failure::Interrupted(_) => self.give_up(failure),
            // Drivers report a memory limit in many ways.
            Failure::NoDevice(_) if is_forced && weftblas_cl::room::limit().is_none() => {
                self.give_up(failure)
            }
            _ => {}
        }
        let Some(next) = self
            .next
            .or_else(|| Next::of_system(routine.name, self.spelling))
        else {
            self.give_up(failure)
        };
        tracing::warn!("{} goes to the next BLAS: {failure}", routine.name);
        if let Some(contest) = self.contest.get().copied().flatten() {
            contest.note_refusal(&failure);
        }
        // SAFETY: the caller's promise, and nothing was written.
        unsafe { self.forward(frame, next, work, failure.into()) }
    }

    fn give_up(&self, cause: impl std::fmt::Display) -> ! {
        give_up(self.routine, self.spelling, cause)
    }
}

/// BLAS has no way to return a failure, and going on would give the program wrong numbers.
fn give_up(routine: &Routine, spelling: Spelling, cause: impl std::fmt::Display) -> ! {
    let name = spelling.of(routine.name);
    let name = name.to_string_lossy();
    process::say(format_args!("{name} cannot be computed: {cause}"));
    std::process::abort()
}

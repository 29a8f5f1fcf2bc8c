//! Sending a call to the device or to the next BLAS.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::failure::{Failure, Outcome};
use crate::next::{self, Found};
use crate::offload::Work;
use crate::process::{self, Mode};
use crate::xerbla;

/// An exported name.
pub struct Symbol {
    pub name: &'static CStr,
    pub arguments: &'static [&'static str],
    /// The next BLAS's routine once it is known that small calls go there uncounted, else null.
    shortcut: AtomicPtr<c_void>,
    /// Null until it has been looked for.
    next: AtomicPtr<c_void>,
}

const ABSENT: *mut c_void = std::ptr::dangling_mut();

impl Symbol {
    /// `name` ends with a null character.
    pub const fn new(name: &'static str, arguments: &'static [&'static str]) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("a symbol's name is not terminated");
        };
        Self {
            name,
            arguments,
            shortcut: AtomicPtr::new(null_mut()),
            next: AtomicPtr::new(null_mut()),
        }
    }

    /// With no lock, since a library's constructor may call BLAS while it holds the loader's.
    pub fn next(&self) -> Option<Found> {
        let mut next = self.next.load(Ordering::Acquire);
        if next.is_null() {
            next = next::routine(self.name).map_or(ABSENT, NonNull::as_ptr);
            self.next.store(next, Ordering::Release);
        }
        NonNull::new(next).filter(|_| next != ABSENT)
    }

    /// Answers a call. `work` is there if the call is of a kind and size that a device could win.
    #[inline(always)]
    pub fn call<R: Default>(
        &self,
        work: Option<Work>,
        forward: impl Fn(Found) -> R,
        offload: impl Fn() -> Outcome<R>,
    ) -> R {
        match NonNull::new(self.shortcut.load(Ordering::Acquire)) {
            Some(next) if work.is_none() => forward(next),
            _ => self.choose(work, &forward, &offload),
        }
    }

    #[inline(never)]
    fn choose<R: Default>(
        &self,
        work: Option<Work>,
        forward: &dyn Fn(Found) -> R,
        offload: &dyn Fn() -> Outcome<R>,
    ) -> R {
        let settings = process::settings();
        let next = (settings.mode != Mode::Always)
            .then(|| self.next())
            .flatten();
        if let Some(next) = next {
            if !settings.summary {
                self.shortcut.store(next.as_ptr(), Ordering::Release);
            }
            let may_offload = settings.mode == Mode::Auto && !process::is_forked();
            if !work.is_some_and(|work| {
                may_offload && catch_unwind(|| work.is_worth_offloading()).unwrap_or(false)
            }) {
                return self.forward_to(next, forward);
            }
        } else if settings.mode == Mode::Never {
            self.give_up("WEFT_OFFLOAD is never, but no other BLAS has this routine");
        }

        let outcome = catch_unwind(AssertUnwindSafe(offload))
            .unwrap_or_else(|_| Err(Failure::Interrupted("weftblas has a bug".into())));
        let failure = match outcome {
            Ok(result) => {
                process::OFFLOADED.fetch_add(1, Ordering::Relaxed);
                return result;
            }
            Err(failure) => failure,
        };
        let fallback = match failure {
            Failure::Argument(name) if next.is_none() => {
                let index = self.arguments.iter().position(|&argument| argument == name);
                drop(failure);
                xerbla::report(self.name, name, index.map_or(0, |index| index as i32 + 1));
                return R::default();
            }
            Failure::Interrupted(_) => None,
            // Even with `always`. Drivers report a memory limit in many ways.
            Failure::Forked => self.next(),
            _ if weftblas_cl::room::limit().is_some() => self.next(),
            _ => next,
        };
        let Some(next) = fallback else {
            self.give_up(failure)
        };
        if let (Failure::Refused(error), Some(work)) = (&failure, work) {
            work.note_refusal(error);
        }
        drop(failure);
        self.forward_to(next, forward)
    }

    fn forward_to<R>(&self, next: Found, forward: &dyn Fn(Found) -> R) -> R {
        thread_local! {
            /// Netlib's CBLAS comes back to us for the Fortran routine, which is the same call.
            static INSIDE_CBLAS: Cell<bool> = const { Cell::new(false) };
        }
        let is_cblas = self.name.to_bytes().starts_with(b"cblas_");
        if !INSIDE_CBLAS.replace(is_cblas) || is_cblas {
            process::FORWARDED.fetch_add(1, Ordering::Relaxed);
        }
        let result = forward(next);
        INSIDE_CBLAS.set(false);
        result
    }

    /// BLAS has no way to return a failure, and going on would give the program wrong numbers.
    fn give_up(&self, cause: impl std::fmt::Display) -> ! {
        let name = self.name.to_string_lossy();
        process::say(format_args!("{name} cannot be computed: {cause}"));
        std::process::abort()
    }
}

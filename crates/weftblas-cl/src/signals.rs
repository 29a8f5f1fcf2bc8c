//! Undoing what a driver does to the host program's signal handlers.
//!
//! LLVM, which most drivers compile with, takes fifteen signals and the calling thread's alternate
//! stack the first time that it makes a temporary file. They only serve to delete such files.

pub(crate) use system::kept;

/// What the driver is asked to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum During {
    /// Loading, listing devices or making a context, which is brief.
    Start,
    /// Compiling, which is long enough for another of the host's threads to ignore a signal or to
    /// give it its default action. Such a change is left alone.
    Compile,
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn kept<R>(_: super::During, call: impl FnOnce() -> R) -> R {
        call()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::{CStr, c_int};
    use std::mem::zeroed;
    use std::ptr::{null, null_mut};
    use std::sync::{Mutex, PoisonError};

    use super::During;

    /// Threads that are in the driver together share one record, since the later ones might find
    /// the driver's handlers in place already.
    struct Record {
        threads: usize,
        /// The host's action for each signal, from 1.
        actions: Vec<libc::sigaction>,
    }

    static RECORD: Mutex<Record> = Mutex::new(Record {
        threads: 0,
        actions: Vec::new(),
    });

    /// Runs a call of the driver, and puts back the handlers and the alternate stack it replaced.
    pub fn kept<R>(during: During, call: impl FnOnce() -> R) -> R {
        let lock = || RECORD.lock().unwrap_or_else(PoisonError::into_inner);
        let (stack, mut record) = (alternate_stack(), lock());
        if record.threads == 0 {
            record.actions = (1..=libc::SIGRTMAX()).map(action).collect();
        }
        record.threads += 1;
        drop(record);

        let result = call();

        let mut record = lock();
        record.threads -= 1;
        for (index, signal) in (0..record.actions.len()).zip(1..) {
            let (before, now) = (record.actions[index], action(signal));
            if now.sa_sigaction == before.sa_sigaction {
                continue;
            }
            if may_stay(signal, now.sa_sigaction, during, &record.actions) {
                record.actions[index] = now;
            } else {
                // SAFETY: the system gave us this action.
                unsafe { libc::sigaction(signal, &before, null_mut()) };
            }
        }
        if alternate_stack().ss_sp != stack.ss_sp {
            // SAFETY: this thread had that stack, or none, before the call.
            unsafe { libc::sigaltstack(&stack, null_mut()) };
        }
        result
    }

    /// Whether a new handler is one that the driver needs, or that the host has set meanwhile.
    fn may_stay(signal: c_int, handler: usize, during: During, hosts: &[libc::sigaction]) -> bool {
        if [libc::SIG_DFL, libc::SIG_IGN].contains(&handler) {
            return during == During::Compile;
        }
        let Some(file) = file_of(handler) else {
            return false;
        };
        // SAFETY: `dladdr` gave a terminated name, of a file that is loaded.
        let name = unsafe { CStr::from_ptr(file.dli_fname) }.to_string_lossy();
        if name.contains("libpocl") {
            // OpenCL lets a kernel divide an integer by zero. PoCL steps over the trap.
            return signal == libc::SIGFPE;
        }
        // The host's code is the program itself, and any library that had a handler already.
        // SAFETY: `getauxval` has no preconditions.
        let program = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
        (hosts.iter().map(|action| action.sa_sigaction))
            .chain([program])
            .filter_map(file_of)
            .any(|host| host.dli_fbase == file.dli_fbase)
    }

    fn file_of(address: usize) -> Option<libc::Dl_info> {
        // SAFETY: zeros are a valid `Dl_info`, and `dladdr` does not follow the address.
        unsafe {
            let mut file = zeroed::<libc::Dl_info>();
            (libc::dladdr(address as *const _, &mut file) != 0 && !file.dli_fname.is_null())
                .then_some(file)
        }
    }

    /// The C library's own signals cannot be asked about, and read as the default.
    fn action(signal: c_int) -> libc::sigaction {
        // SAFETY: zeros are a valid action, and with no new one the call only reads.
        unsafe {
            let mut action = zeroed();
            libc::sigaction(signal, null(), &mut action);
            action
        }
    }

    fn alternate_stack() -> libc::stack_t {
        // SAFETY: as in `action`.
        unsafe {
            let mut stack = zeroed();
            libc::sigaltstack(null(), &mut stack);
            stack
        }
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn a_librarys_change_is_undone_and_the_programs_own_is_not() {
            extern "C" fn own(_: c_int) {}
            let (own, foreign) = (
                own as *const () as usize,
                libc::endpwent as *const () as usize,
            );
            for (signal, (during, handler, stays)) in (libc::SIGRTMIN()..).zip([
                (During::Compile, foreign, false),
                (During::Start, libc::SIG_IGN, false),
                (During::Compile, libc::SIG_IGN, true),
                (During::Start, own, true),
            ]) {
                kept(during, || {
                    // SAFETY: nothing sends these signals.
                    unsafe { libc::signal(signal, handler) };
                    // As a second thread would, which enters while the change is in place.
                    kept(during, || ());
                });
                let expected = if stays { handler } else { libc::SIG_DFL };
                assert_eq!(action(signal).sa_sigaction, expected, "{signal}");
            }

            // Now the real driver, and the handler and stack with which Rust reports an overflow.
            let state = || {
                let signals = [libc::SIGSEGV, libc::SIGINT, libc::SIGUSR1];
                (
                    signals.map(|signal| action(signal).sa_sigaction),
                    alternate_stack().ss_sp,
                )
            };
            let before = state();
            let context = crate::Context::new(crate::DeviceId::all().unwrap()[0]).unwrap();
            crate::Program::from_source(&context, "kernel void k() {}", "").unwrap();
            assert_eq!(state(), before);
        }
    }
}

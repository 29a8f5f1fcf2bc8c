//! Standing in for a program: it gets our signals, and we end as it does.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use libc::{
    SIGABRT, SIGALRM, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGPROF, SIGPWR, SIGQUIT, SIGTERM,
    SIGTSTP, SIGURG, SIGUSR1, SIGUSR2, SIGVTALRM, SIGWINCH, SIGXCPU,
};

/// A terminal sends these to the program as well as to us.
const FROM_A_TERMINAL: [c_int; 4] = [SIGINT, SIGQUIT, SIGTSTP, SIGWINCH];
const OTHERS: [c_int; 12] = [
    SIGABRT, SIGALRM, SIGCONT, SIGHUP, SIGPROF, SIGPWR, SIGTERM, SIGURG, SIGUSR1, SIGUSR2,
    SIGVTALRM, SIGXCPU,
];

/// The program's process while it runs, else 0.
static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the program had started.
static EARLY: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system describes the signal, and a handler may make these calls.
    unsafe {
        let (errno, program) = (*libc::__errno_location(), PROGRAM.load(SeqCst));
        let has_it_already = match (*info).si_code {
            libc::SI_KERNEL => FROM_A_TERMINAL.contains(&signal),
            _ => (*info).si_pid() == program,
        };
        if program == 0 {
            EARLY.store(signal, SeqCst);
        } else if !has_it_already {
            libc::kill(program, signal);
        }
        if signal == SIGTSTP {
            libc::raise(libc::SIGSTOP);
        }
        *libc::__errno_location() = errno;
    }
}

/// Runs the program to its end. Standard input and output are left to it alone.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let passed = FROM_A_TERMINAL
        .into_iter()
        .chain(OTHERS)
        .chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
    // SAFETY: zeros are an empty action, and the handler has the signature that its flags ask for.
    // Between `fork` and `exec`, only calls that a signal handler may make are made.
    unsafe {
        for signal in passed {
            let mut action = std::mem::zeroed::<libc::sigaction>();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            // The program inherits what is ignored, as under `nohup`.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = pass_on as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
        // While this one is ignored, no status can be had.
        let on_child = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            libc::signal(SIGCHLD, on_child);
            // The signal that cannot be caught is passed on by the system.
            libc::prctl(libc::PR_SET_PDEATHSIG, SIGKILL as libc::c_ulong);
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    PROGRAM.store(child.id() as i32, SeqCst);
    // SAFETY: the process is our child, and nothing here uses these two files again.
    unsafe {
        libc::kill(child.id() as i32, EARLY.load(SeqCst));
        libc::close(libc::STDIN_FILENO);
        libc::close(libc::STDOUT_FILENO);
    }
    let status = child.wait();
    PROGRAM.store(0, SeqCst);
    status
}

/// Exits with the program's status, or dies of its signal.
pub fn end_as(status: ExitStatus) -> ! {
    let signal = status.signal().unwrap_or(0);
    if signal != 0 {
        // SAFETY: these take plain numbers.
        unsafe {
            // A core file of ours would replace the program's.
            libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or(128 + signal))
}

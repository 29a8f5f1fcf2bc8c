//! Faults in writes to the files whose paths begin with `FAULTS_FILES`, when preloaded.
//!
//! With `FAULTS_ROOM`, they can grow by so many bytes in all, and then the disk is full.
//! With `FAULTS_KILL`, the process survives so many writes and syncs, and is killed in the next.

use std::ffi::{OsString, c_int, c_void};
use std::sync::{LazyLock, Mutex};

struct Faults {
    files: Option<OsString>,
    room: Option<usize>,
    until_kill: Option<usize>,
}

static FAULTS: LazyLock<Mutex<Faults>> = LazyLock::new(|| {
    let number = |name| std::env::var(name).ok()?.parse().ok();
    Mutex::new(Faults {
        files: std::env::var_os("FAULTS_FILES"),
        room: number("FAULTS_ROOM"),
        until_kill: number("FAULTS_KILL"),
    })
});

/// How many of `len` bytes reach the file, and whether the process then dies.
fn fate(file: c_int, len: usize) -> (usize, bool) {
    let (link, mut faults) = (format!("/proc/self/fd/{file}"), FAULTS.lock().unwrap());
    let watched =
        (faults.files.as_ref().zip(std::fs::read_link(&link).ok())).is_some_and(|(start, path)| {
            (path.as_os_str().as_encoded_bytes()).starts_with(start.as_encoded_bytes())
        });
    if !watched {
        return (len, false);
    }
    match &mut faults.until_kill {
        Some(0) => return (len / 2, true),
        Some(count) => *count -= 1,
        None => {}
    }
    let Some(room) = &mut faults.room else {
        return (len, false);
    };
    // SAFETY: neither call changes anything.
    let (flags, position) = unsafe {
        (
            libc::fcntl(file, libc::F_GETFL),
            libc::lseek(file, 0, libc::SEEK_CUR),
        )
    };
    let overwritten = match flags & libc::O_APPEND {
        0 => (std::fs::metadata(link).unwrap().len()).saturating_sub(position as u64) as usize,
        _ => 0,
    };
    let len = len.min(overwritten + *room);
    *room -= len.saturating_sub(overwritten);
    (len, false)
}

fn die_if(doomed: bool) {
    if doomed {
        // SAFETY: it has no preconditions.
        unsafe { libc::raise(libc::SIGKILL) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(file: c_int, bytes: *const c_void, len: usize) -> isize {
    let (taken, doomed) = fate(file, len);
    // SAFETY: no more is read than the caller offers, and each thread has an `errno`.
    unsafe {
        let written = libc::syscall(libc::SYS_write, file, bytes, taken) as isize;
        die_if(doomed);
        if taken == 0 && len > 0 {
            *libc::__errno_location() = libc::ENOSPC;
            return -1;
        }
        written
    }
}

#[unsafe(no_mangle)]
extern "C" fn fsync(file: c_int) -> c_int {
    die_if(fate(file, 0).1);
    // SAFETY: it has no preconditions.
    unsafe { libc::syscall(libc::SYS_fsync, file) as c_int }
}

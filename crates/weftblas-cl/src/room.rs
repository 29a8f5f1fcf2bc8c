//! Keeping the driver within the process's memory limit (`ulimit -v` or `-d`).
//!
//! PoCL and LLVM abort when an allocation fails. So under a limit, each step that takes memory
//! first makes sure of room for itself. With no limit nothing is checked.
//!
//! The sizes are address space that PoCL 3.1 with LLVM 15 was seen to take, with a margin.

use crate::error::{Error, Result};

const MIB: u64 = 1 << 20;
/// The libraries take 235 MiB.
pub(crate) const TO_LOAD: u64 = 288 * MIB;
/// A first build takes 115 MiB, and its first launch 100 more.
pub const TO_BUILD: u64 = 256 * MIB;
/// PoCL finishes compiling at a launch, on a thread of its own, so buffers must leave this too.
pub(crate) const TO_LAUNCH: u64 = 128 * MIB;
/// A stack, the C library's arena of 64 MiB, and the driver's buffers for the thread.
pub const FOR_A_THREAD: u64 = 96 * MIB;

/// Under a limit, fails unless `bytes` more can be had. `purpose` is the subject of "needs".
pub fn require(bytes: u64, purpose: &'static str) -> Result<()> {
    match limit() {
        Some(limit) if !system::can_map(bytes) => Err(Error::MemoryLimit {
            purpose,
            bytes,
            limit,
        }),
        _ => Ok(()),
    }
}

/// The process's limit in bytes, if it has one.
pub fn limit() -> Option<u64> {
    system::limit()
}

/// For PoCL's threads: one for each core, unless it is told otherwise.
pub(crate) fn to_start_pocl() -> u64 {
    let told = ["POCL_CPU_MAX_CU_COUNT", "POCL_MAX_PTHREAD_COUNT"]
        .iter()
        .find_map(|name| std::env::var(name).ok()?.parse::<u32>().ok());
    u64::from(told.unwrap_or_else(system::cores)) * FOR_A_THREAD
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn limit() -> Option<u64> {
        None
    }

    pub fn can_map(_: u64) -> bool {
        true
    }

    pub fn cores() -> u32 {
        1
    }
}

#[cfg(target_os = "linux")]
mod system {
    pub fn limit() -> Option<u64> {
        let soft = |resource| {
            let mut limit = libc::rlimit64 {
                rlim_cur: u64::MAX,
                rlim_max: u64::MAX,
            };
            // SAFETY: the pointer is to a local.
            unsafe { libc::getrlimit64(resource, &mut limit) };
            limit.rlim_cur
        };
        Some(soft(libc::RLIMIT_AS).min(soft(libc::RLIMIT_DATA))).filter(|&bytes| bytes != u64::MAX)
    }

    /// Asks the system, which knows what counts against each limit. No page is touched.
    pub fn can_map(bytes: u64) -> bool {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is new, and is given back at once.
        unsafe {
            let address = libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0);
            address != libc::MAP_FAILED && libc::munmap(address, bytes) == 0
        }
    }

    /// Unlike `available_parallelism`, this ignores a container's quota of time, as PoCL does.
    pub fn cores() -> u32 {
        // SAFETY: zeros are an empty set, and its size is passed with it.
        unsafe {
            let mut set = std::mem::zeroed::<libc::cpu_set_t>();
            libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            libc::CPU_COUNT(&set).max(1) as u32
        }
    }
}

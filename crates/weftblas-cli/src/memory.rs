//! Ending with a message when memory runs out.

use anyhow::{Result, anyhow};
use weftblas::DType;
use weftblas_check::Array;
use weftblas_cl::room;

/// Fails if so many bytes cannot be had now. A failed allocation aborts, so ask first.
pub fn require(bytes: usize) -> Result<()> {
    Vec::<u8>::new().try_reserve_exact(bytes).map_err(|_| {
        let mib = bytes.div_ceil(1 << 20);
        anyhow!(
            "out of memory: there is no room for {mib} MiB more; {}",
            advice()
        )
    })
}

pub fn zeros(dtype: DType, len: usize) -> Result<Array> {
    require(len.saturating_mul(dtype.size()))?;
    Ok(Array::zeros(dtype, len))
}

fn advice() -> String {
    match room::limit() {
        Some(limit) => format!(
            "raise the process's limit of {} MiB (`ulimit -v` or `-d`)",
            limit >> 20
        ),
        None => "use smaller arrays, or a narrower type".into(),
    }
}

/// Under a limit, turns an abort into a message and the status 1. That is how Rust, C++ and
/// drivers end when an allocation fails that nobody could ask about first.
#[cfg(target_os = "linux")]
pub fn explain_aborts() {
    static MESSAGE: std::sync::OnceLock<String> = std::sync::OnceLock::new();

    extern "C" fn explain(_: libc::c_int) {
        let message = MESSAGE.get().map_or("", String::as_str);
        // SAFETY: the message lives for ever, and a signal handler may make both calls.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1)
        }
    }

    if room::limit().is_some() {
        MESSAGE.get_or_init(|| format!("weft: stopped, most likely out of memory; {}\n", advice()));
        // SAFETY: the handler has a signal handler's signature.
        unsafe { libc::signal(libc::SIGABRT, explain as *const () as usize) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn explain_aborts() {}

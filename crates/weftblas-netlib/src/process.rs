//! Living inside another program: its environment, its forks and its exit.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use tracing_subscriber::EnvFilter;

use crate::workers;

/// The values of `WEFT_OFFLOAD`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Auto,
    Always,
    Never,
}

pub struct Settings {
    pub mode: Mode,
    /// Whether calls are counted for the line at exit.
    pub summary: bool,
}

pub static OFFLOADED: AtomicU64 = AtomicU64::new(0);
pub static FORWARDED: AtomicU64 = AtomicU64::new(0);
static FORKED: AtomicBool = AtomicBool::new(false);

/// Read at the first call, so a program can set its environment after it has started.
pub fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        let summary = start_log();
        if summary {
            // SAFETY: the library is never unloaded.
            unsafe { libc::atexit(print_summary) };
        }
        Settings {
            mode: mode(),
            summary,
        }
    })
}

fn mode() -> Mode {
    let value = std::env::var_os("WEFT_OFFLOAD").unwrap_or_default();
    match value.to_string_lossy().trim().to_lowercase().as_str() {
        "" | "auto" => Mode::Auto,
        "always" => Mode::Always,
        "never" => Mode::Never,
        _ => {
            say(format_args!(
                "WEFT_OFFLOAD is {value:?}, but must be auto, always or never; using auto"
            ));
            Mode::Auto
        }
    }
}

/// Whether `WEFT_LOG` asks for the summary.
fn start_log() -> bool {
    std::env::var_os("WEFT_LOG").is_some()
        && (tracing_subscriber::fmt())
            .with_env_filter(EnvFilter::from_env("WEFT_LOG"))
            .with_writer(std::io::stderr)
            // A report that standard error is full would go there too, and panic.
            .log_internal_errors(false)
            .try_init()
            .is_ok()
        && tracing::enabled!(tracing::Level::INFO)
}

/// Writes a line to standard error, whole, so that those of several processes do not mix.
pub fn say(text: std::fmt::Arguments<'_>) {
    let _ = std::io::stderr().write_all(format!("weftblas: {text}\n").as_bytes());
}

// Not through the log, whose thread-local buffers are gone by now.
extern "C" fn print_summary() {
    let device = workers::device_name().map(|name| format!(" ({name})"));
    say(format_args!(
        "{} calls on the device{}, {} forwarded to the next BLAS",
        OFFLOADED.load(Relaxed),
        device.unwrap_or_default(),
        FORWARDED.load(Relaxed)
    ));
}

pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// At load, since a program may start a driver and fork before its first BLAS call.
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_FORKS: extern "C" fn() = {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
        OFFLOADED.store(0, Relaxed);
        FORWARDED.store(0, Relaxed);
        workers::note_fork();
    }
    extern "C" fn register() {
        // SAFETY: the handler only stores to atomics.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    register
};

/// Runs `job` with floating-point traps off, and forgets the flags that it raises: a driver's
/// compiler raises some, which NumPy would report and `-ffpe-trap` would die of.
pub fn without_fp_traps<R>(job: impl FnOnce() -> R) -> R {
    /// Larger than any platform's `fenv_t`.
    #[repr(C, align(16))]
    struct Environment([u8; 128]);

    #[link(name = "m")]
    unsafe extern "C" {
        fn feholdexcept(saved: *mut Environment) -> libc::c_int;
        fn fesetenv(saved: *const Environment) -> libc::c_int;
    }

    let mut saved = Environment([0; 128]);
    // SAFETY: there is room for an `fenv_t`.
    unsafe { feholdexcept(&mut saved) };
    let result = job();
    // SAFETY: it was saved above.
    unsafe { fesetenv(&saved) };
    result
}

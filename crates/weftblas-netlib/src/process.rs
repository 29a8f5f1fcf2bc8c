//! Living inside another program: its environment, its forks and its exit.

use std::io::Write;
use std::sync::OnceLock;

use tracing_subscriber::EnvFilter;

use crate::routine::Routine;
use crate::{count, workers};

/// These set how many threads the common BLAS libraries use.
pub const THREAD_SETTINGS: [&str; 4] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
];

/// The values of `WEFT_OFFLOAD`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Auto,
    Always,
    Never,
}

pub struct Settings {
    mode: Mode,
    /// The only routines that the device may take, unless there are none.
    routines: Vec<String>,
    /// Whether `WEFT_LOG` asks for the line at exit.
    pub logs_summary: bool,
}

impl Settings {
    pub fn mode_for(&self, routine: &Routine) -> Mode {
        let is_named = self.routines.iter().any(|word| routine.is_called(word));
        match is_named || self.routines.is_empty() {
            true => self.mode,
            false => Mode::Never,
        }
    }

    /// Why a routine's mode is `Never`.
    pub fn objection(&self) -> &'static str {
        match self.mode {
            Mode::Never => "WEFT_OFFLOAD is never",
            Mode::Auto | Mode::Always => "WEFT_OFFLOAD_ROUTINES does not name it",
        }
    }
}

/// Read at the first call, so a program can set its environment after it has started.
pub fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        let logs_summary = start_log();
        if logs_summary {
            // SAFETY: the library is never unloaded.
            unsafe { libc::atexit(count::print_summary) };
        }
        Settings {
            mode: mode(),
            routines: routines(),
            logs_summary,
        }
    })
}

fn routines() -> Vec<String> {
    let value = std::env::var_os("WEFT_OFFLOAD_ROUTINES").unwrap_or_default();
    let value = value.to_string_lossy().to_lowercase();
    let words = value.split([',', ' ']).filter(|word| !word.is_empty());
    let is_unknown = |word: &&str| !Routine::all().any(|routine| routine.is_called(word));
    for word in words.clone().filter(is_unknown) {
        say(format_args!(
            "WEFT_OFFLOAD_ROUTINES names {word:?}, but weftblas has no such routine"
        ));
    }
    words.map(String::from).collect()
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

/// At load, since a program may start a driver and fork before its first BLAS call.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn in_child() {
        count::note_fork();
        workers::note_fork();
    }
    extern "C" fn at_load() {
        // SAFETY: the handler only stores to atomics and to its own thread's variables.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        count::join_run();
    }
    at_load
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

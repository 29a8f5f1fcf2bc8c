//! `weft run` and `weft tune --offload`, which work through the preloaded library.

#[cfg(target_os = "linux")]
mod child;
#[cfg(target_os = "linux")]
mod library;
#[cfg(target_os = "linux")]
mod program;
#[cfg(target_os = "linux")]
mod summary;
#[cfg(target_os = "linux")]
mod thresholds;

use std::ffi::OsString;

#[cfg(not(target_os = "linux"))]
pub use elsewhere::{refuse as run, refuse as tune};
#[cfg(target_os = "linux")]
pub use {program::run, thresholds::tune};

#[derive(clap::Args)]
pub struct Args {
    /// Print no summary
    #[arg(long, short)]
    quiet: bool,
    /// The program, and then its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    pub fn refuse<Args>(_: &crate::Globals, _: Args) -> anyhow::Result<()> {
        anyhow::bail!("getting under a program's BLAS works only on Linux")
    }
}

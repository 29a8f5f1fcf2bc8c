//! The `weft` command, as a library so that the Python package can hold it. Not a stable API.

mod bench;
mod check;
mod db;
mod destination;
mod devices;
mod filter;
mod input;
mod interleave;
mod memory;
mod multiply;
mod npy;
mod output;
mod page;
mod report;
mod run;
mod shapes;
mod solve;
mod tune;
mod warm;
mod workers;

use std::ffi::OsString;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};
use tracing_subscriber::EnvFilter;
use weftblas::internals::call::Call;
use weftblas::internals::{Force, control};
use weftblas::{Device, Stream};
use weftblas_cl::room;

use shapes::dtype as parse_dtype;

/// A self-tuning OpenCL BLAS.
#[derive(Parser)]
#[command(name = "weft", version)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

/// Options that every subcommand takes.
#[derive(Args)]
struct Globals {
    /// The device: its index in `weft devices`, or part of its name [default: the best GPU]
    #[arg(long, global = true, env = "WEFT_DEVICE", display_order = 100)]
    device: Option<String>,
    /// Print results as JSON
    #[arg(long, global = true, display_order = 101)]
    json: bool,
}

impl Globals {
    fn open_device(&self) -> Result<Device> {
        let device = Device::open(self.device.as_deref().unwrap_or_default())?;
        // Said once here, not by every case and worker.
        room::require(room::TO_BUILD, "compiling a kernel")?;
        Ok(device)
    }

    fn open_stream(&self, force: Option<Force>) -> Result<Stream> {
        let mut stream = self.open_device()?.stream()?;
        control(&mut stream).force(force);
        Ok(stream)
    }
}

fn parse_call(text: &str) -> Result<Call> {
    (text.parse()).with_context(|| format!("cannot understand the call {text:?}"))
}

#[derive(Subcommand)]
enum Command {
    /// List the OpenCL devices and the kernels that each can run
    Devices(devices::Args),
    /// Run any program, with its BLAS and LAPACK on the device
    Run(run::Args),
    /// Multiply two matrices from .npy files
    Gemm(multiply::GemmArgs),
    /// Multiply a matrix by a vector, from .npy files
    Gemv(multiply::GemvArgs),
    /// Solve a linear system or a least-squares problem, from .npy files
    Solve(solve::Args),
    /// Find and store the fastest kernels for this device
    Tune(tune::Args),
    /// Compile kernels ahead, so that no first call waits for them
    Warm(warm::Args),
    /// Time the routines, beside other BLAS libraries
    Bench(bench::Args),
    /// Compare the routines on this device with a reference on the host
    Check(check::Args),
    /// Check, tune and time this device, and write one page to share
    Report(report::Args),
    /// Compare ways to stagger threads that share the device
    Interleave(interleave::Args),
    /// Show, query and share the tuning database
    #[command(subcommand)]
    Db(db::Command),
}

fn run(Cli { globals, command }: Cli) -> Result<()> {
    match command {
        Command::Devices(args) => devices::run(&globals, args),
        Command::Run(args) => run::run(&globals, args),
        Command::Gemm(args) => multiply::gemm(&globals, args),
        Command::Gemv(args) => multiply::gemv(&globals, args),
        Command::Tune(args) if args.offload => run::tune(&globals, args),
        Command::Solve(args) => solve::run(&globals, args),
        Command::Tune(args) => tune::run(&globals, args),
        Command::Warm(args) => warm::run(&globals, args),
        Command::Bench(args) => bench::run(&globals, args),
        Command::Check(args) => check::run(&globals, args),
        Command::Report(args) => report::run(&globals, args),
        Command::Interleave(args) => interleave::run(&globals, args),
        Command::Db(command) => db::run(&globals, command),
    }
}

static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

/// A command that starts this program again with the same arguments.
fn same_command() -> Result<std::process::Command> {
    let mut command = weftblas::internals::child::own_command()?;
    command.args(ARGUMENTS.get().into_iter().flatten());
    Ok(command)
}

/// Runs the command, once in a process, and returns its exit status.
#[doc(hidden)]
pub fn main(arguments: Vec<OsString>) -> u8 {
    let arguments = ARGUMENTS.get_or_init(|| arguments);
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::from_env("WEFT_LOG"))
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .init();
    memory::explain_aborts();
    weftblas::tune::serve_if_worker();
    let name = OsString::from("weft");
    match run(Cli::parse_from([&name].into_iter().chain(arguments))) {
        Ok(()) => 0,
        Err(error) => {
            output::say!("weft: {error:#}");
            1
        }
    }
}

//! `weft warm`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use weftblas::internals::call::Routine;
use weftblas::internals::db::Store;
use weftblas::internals::pretend;
use weftblas::{DType, Warm};

use crate::db::Described;
use crate::devices::Identity;
use crate::output::{self, figure, say};
use crate::{Globals, shapes};

/// Where there is no terminal for a bar, a line of progress is printed this often.
const LINE_PERIOD: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// Routines to build for, such as gemm or dtrsm, or all [default: gemm and gemv, or all in --shapes]
    #[arg(value_name = "ROUTINE")]
    routines: Vec<String>,
    /// Element types to build for [default: f32, or all in --shapes]
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = crate::parse_dtype)]
    dtype: Vec<DType>,
    /// Build only for the calls in this CSV file, as WEFT_RECORD writes it
    #[arg(long, value_name = "FILE")]
    shapes: Option<PathBuf>,
    /// Build for calls with these options too, such as "bias gelu" or f32-out; may be repeated
    #[arg(long, value_name = "OPTIONS", conflicts_with = "shapes")]
    with: Vec<String>,
    /// Processes that compile at once [default: one for each free core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: Option<u16>,
    /// Print the programs, each with a call that gets it, and stop; --json adds their sources
    #[arg(long)]
    list: bool,
    /// Print all progress on standard output, for the Python package
    #[arg(long, hide = true)]
    progress_lines: bool,
    #[command(flatten)]
    described: Described,
}

/// A routine, and the type that its name implies if it is written as in BLAS: `dgemm`.
fn routine(text: &str) -> (String, Option<DType>) {
    let name = text.to_lowercase().replace("conv2d", "conv");
    let implied = shapes::routine(&name).ok().and_then(|(_, dtype)| dtype);
    let mut suffixes = name.char_indices().map(|(start, _)| &name[start..]);
    match suffixes.find(|suffix| Routine::named(suffix).is_ok()) {
        Some(bare) if implied.is_some() && bare != name => (bare.into(), implied),
        _ => (name, None),
    }
}

/// Adds each routine in those of the types that it has.
fn with_every_routine(mut warm: Warm, dtypes: &[DType]) -> Warm {
    let dtypes = if dtypes.is_empty() {
        &[DType::F32]
    } else {
        dtypes
    };
    for Routine { name, .. } in Routine::all() {
        for &dtype in dtypes {
            warm = match name {
                _ if dtype.is_integer() && name != "gemm" => warm,
                "rotm" | "rotmg" if dtype.is_complex() => warm,
                "potrf" | "getrf" | "geqrf" | "syevd" | "gesdd" if dtype.is_half() => warm,
                // These take f32, but sum in f64, which a device may lack.
                "dsdot" | "sdsdot" if dtype == DType::F64 => warm.routine(name),
                "dsdot" | "sdsdot" => warm,
                _ => warm.routine_in(name, dtype),
            };
        }
    }
    warm
}

impl Args {
    fn selection(&self) -> Result<Warm> {
        let routines = Vec::from_iter(self.routines.iter().map(|text| routine(text)));
        let mut warm = Warm::new().in_processes();
        let Some(path) = &self.shapes else {
            for (name, implied) in routines {
                warm = match implied {
                    None if name == "all" => with_every_routine(warm, &self.dtype),
                    Some(dtype) => warm.routine_in(&name, dtype),
                    None => warm.routine(&name),
                };
            }
            let warm = self.dtype.iter().copied().fold(warm, Warm::dtype);
            return Ok(self
                .with
                .iter()
                .fold(warm, |warm, options| warm.with(options)));
        };
        let named = self.routines.iter().map(|name| shapes::routine(name));
        let named = named.collect::<Result<Vec<_>>>()?;
        let mut calls = shapes::read_calls(path)?;
        calls.retain(|call| {
            let has_type = |implied: Option<DType>| match implied {
                Some(dtype) => dtype == call.dtype(),
                None => self.dtype.is_empty() || self.dtype.contains(&call.dtype()),
            };
            match named.is_empty() {
                true => has_type(None),
                false => (named.iter())
                    .any(|(routine, implied)| routine.name == call.name() && has_type(*implied)),
            }
        });
        ensure!(
            !calls.is_empty(),
            "no shape has the routines and types that were asked for"
        );
        Ok(calls
            .iter()
            .fold(warm, |warm, call| warm.call(&call.to_string())))
    }
}

fn programs(count: usize) -> String {
    format!("{count} program{}", if count == 1 { "" } else { "s" })
}

fn list(globals: &Globals, warm: &Warm, described: &Described) -> Result<()> {
    let mut device = globals.open_device()?;
    if described.is_given() {
        device = pretend(&device, described.info(globals, &Store::from_env())?)?;
    }
    let programs = warm.list(&device, described.is_given())?;
    if globals.json {
        return output::print_json(&serde_json::json!({ "programs": programs }));
    }
    (programs.iter()).try_for_each(|one| output::print(format!("{} for {}", one.kernel, one.call)))
}

pub fn run(globals: &Globals, args: Args) -> Result<()> {
    let (start, warm) = (Instant::now(), args.selection()?);
    if args.list {
        return list(globals, &warm, &args.described);
    }
    ensure!(
        !args.described.is_given(),
        "programs cannot be built for a device that is only described: add --list"
    );
    let device = globals.open_device()?;
    let identity = Identity::of(device.info());
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed:>4}, {eta} left")?;
    let (bar, mut next_line) = (ProgressBar::no_length().with_style(style), LINE_PERIOD);
    let warmed = warm.run_with(&device, args.jobs.map(usize::from), &mut |done, total| {
        if done == 0 {
            say!("Building {} for {identity}", programs(total));
            bar.set_length(total as u64);
            bar.reset_eta();
        }
        if args.progress_lines {
            let _ = output::print(format!("weft-progress {done} {total}"));
        } else if start.elapsed() >= next_line && !std::io::stderr().is_terminal() {
            say!("{:4} s: {done} of {total}", start.elapsed().as_secs());
            next_line = start.elapsed() + LINE_PERIOD;
        }
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    let (warmed, seconds) = (warmed?, start.elapsed().as_secs_f64());
    if globals.json {
        return output::print_json(&serde_json::json!({
            "device": identity,
            "programs": warmed.programs,
            "already_cached": warmed.already_cached,
            "cache_bytes": warmed.cache_bytes,
            "seconds": seconds,
        }));
    }
    let built = warmed.programs - warmed.already_cached;
    let mut line = format!("Built {} in {} s.", programs(built), figure(seconds));
    if warmed.already_cached > 0 {
        line += &format!(" The cache had {} already.", warmed.already_cached);
    }
    if warmed.cache_bytes > 0 {
        line += &format!(
            " Cached size: {} MiB.",
            warmed.cache_bytes.div_ceil(1 << 20)
        );
    }
    output::print(line)
}

//! `weft tune`.

mod page;
mod summary;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use weftblas::internals::call::Call;
use weftblas::internals::db::Origin;
use weftblas::internals::tune::{self, Options, Progress, TUNABLE};
use weftblas::{DType, Device, DeviceInfo, DeviceKind};

pub use self::summary::COLUMNS;
use self::summary::{Summary, Verdict};
use crate::Globals;
use crate::devices::Identity;
use crate::filter::Filter;
use crate::output::{self, say};
use crate::report::{Problem, Tuning};
use crate::shapes::{self, Shapes};

/// Where there is no terminal for a bar, a line of progress is printed this often.
const LINE_PERIOD: Duration = Duration::from_secs(10);

#[derive(clap::Args, Default)]
pub struct Args {
    /// Routines to tune, such as gemm or dgemv [default: all of them, or all in --shapes]
    #[arg(value_name = "ROUTINE")]
    pub routines: Vec<String>,
    /// The time to take
    #[arg(long, default_value = "60s", value_parser = budget)]
    pub budget: Duration,
    /// Tune for the calls in this CSV file, as WEFT_RECORD writes it, instead of typical ones
    #[arg(long, value_name = "FILE")]
    shapes: Option<PathBuf>,
    /// Element types to tune [default: f32, or all in --shapes]
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = crate::parse_dtype)]
    pub dtype: Vec<DType>,
    /// Search only this kernel, one of those that `weft devices` lists
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Start from the built-in rules, ignoring shipped rows, stored rows and an interrupted run
    #[arg(long)]
    pub fresh: bool,
    /// Processes that compile at once [default: one for each free core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    jobs: Option<u16>,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Instead of kernels, find the sizes from which `weft run` uses the device [default type: f64]
    #[arg(long, conflicts_with_all = ["shapes", "kernel", "jobs", "report"])]
    pub offload: bool,
    /// With --offload, a BLAS or LAPACK to time the device against [default: NumPy's, SciPy's, and
    /// those that programs have used]
    #[arg(long, value_name = "LIBRARY", requires = "offload")]
    pub blas: Vec<PathBuf>,
    /// Print all progress on standard output, for the Python package
    #[arg(long, hide = true)]
    progress_lines: bool,
}

/// A duration; a bare number is seconds.
pub fn budget(text: &str) -> Result<Duration> {
    match text.parse() {
        Ok(seconds) => Ok(Duration::try_from_secs_f64(seconds)?),
        Err(_) => Ok(humantime::parse_duration(text)?),
    }
}

pub fn run(globals: &Globals, args: Args) -> Result<()> {
    let start = Instant::now();
    let listed = args.shapes.as_deref().map(shapes::read).transpose()?;
    if let Some(path) = &args.report {
        crate::destination::claim(path)?;
    }
    let device = globals.open_device()?;
    let Shapes { weighted, counted } = args.select(device.info(), listed)?;
    let identity = Identity::of(device.info());
    let options = Options {
        id: Origin::Tuning.new_id(),
        // Opening the device counts, but never uses the budget up.
        budget: args
            .budget
            .saturating_sub(start.elapsed())
            .max(args.budget / 2),
        weigh_by_time: counted,
        any_size: args.shapes.is_none(),
        fresh: args.fresh,
        kernel: args.kernel,
        jobs: args.jobs.map(usize::from),
    };
    say!(
        "Tuning for {} on {identity}",
        humantime::format_duration(args.budget)
    );

    let bar = ProgressBar::new(options.budget.as_millis() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {elapsed:>4} {msg}")?);
    let (mut totals, mut next_line) = (Progress::default(), LINE_PERIOD);
    let outcomes = tune::tune(&device, &weighted, &options, &mut |progress| {
        let Progress {
            compiled,
            timed,
            failed,
            stored,
            elapsed,
            ..
        } = *progress;
        let counts =
            format!("{compiled} compiled, {timed} timed, {failed} failed, {stored} stored");
        if args.progress_lines {
            let seconds = elapsed.as_secs_f64();
            let line = format!("weft-progress {seconds} {compiled} {timed} {failed} {stored}");
            let _ = output::print(line);
        } else if elapsed >= next_line && !std::io::stderr().is_terminal() {
            say!("{:4} s: {counts}", elapsed.as_secs());
            next_line += LINE_PERIOD;
        }
        bar.set_position(elapsed.as_millis() as u64);
        bar.set_message(counts);
        totals.clone_from(progress);
    });
    bar.finish_and_clear();

    let summary = Summary::new(identity, &options, start.elapsed(), &totals, &outcomes?);
    if globals.json {
        output::print_json(&summary)
    } else {
        summary.print()
    }?;
    args.report
        .map_or(Ok(()), |path| page::write(&path, &summary))?;
    let impossible = |line: &summary::Line| line.result == Verdict::Impossible;
    ensure!(
        !summary.shapes.iter().all(impossible),
        "none of the shapes can be tuned"
    );
    Ok(())
}

/// What `weft tune` does with no options, and on a GPU f16 products too, which may have units of their own.
pub fn briefly(
    device: &Device,
    filter: &Filter,
    budget: Duration,
    jobs: Option<usize>,
) -> Result<Option<Tuning>> {
    let (start, info) = (Instant::now(), device.info());
    let mut shapes = Args::default().select(info, None)?.weighted;
    if info.kind != DeviceKind::Cpu {
        let (gemm, _) = shapes::routine("gemm")?;
        shapes.extend(tune::typical_shapes(info, gemm, DType::F16));
    }
    shapes.retain(|(shape, _)| filter.admits(&shape.to_string()));
    if shapes.is_empty() {
        return Ok(None);
    }
    let options = Options {
        id: Origin::Tuning.new_id(),
        budget,
        any_size: true,
        jobs,
        ..Options::default()
    };
    let mut totals = Progress::default();
    let outcomes = tune::tune(device, &shapes, &options, &mut |now| totals.clone_from(now))?;
    let summary = Summary::new(
        Identity::of(info),
        &options,
        start.elapsed(),
        &totals,
        &outcomes,
    );
    let sentences = summary.sentences();
    let undo = summary.id.as_deref().map(crate::db::undo_advice);
    say!("{} {}", sentences[0], undo.unwrap_or_default());
    let failures = summary.shapes.iter().flat_map(|line| &line.failures);
    let reached = (summary.shapes.iter()).filter(|line| line.result != Verdict::NoTime);
    Ok(Some(Tuning {
        summary: sentences[0].clone(),
        table: Vec::from_iter(reached.map(|line| line.cells().into())),
        rejected: Vec::from_iter(
            failures.map(|failed| Problem::new(&failed.config, failed.failure.to_string())),
        ),
    }))
}

impl Args {
    /// The listed shapes, or else typical ones, of the routines and types that were asked for.
    fn select(&self, info: &DeviceInfo, listed: Option<Shapes>) -> Result<Shapes> {
        let mut named = self
            .routines
            .iter()
            .map(|name| shapes::routine(name))
            .collect::<Result<Vec<_>>>()?;
        if named.is_empty() {
            // TF32 is tuned, as it is used, only on request; GEMM's rows serve the rest of level 3.
            let usual = TUNABLE.iter().filter(|routine| {
                listed.is_some() || !(routine.name == "gemm-tf32" || routine.is_made_of_products())
            });
            named.extend(usual.map(|routine| (routine, None)));
        }
        let dtypes = match (&self.dtype[..], &listed) {
            ([], Some(_)) => Vec::from_iter(DType::of_inputs()),
            ([], None) => vec![DType::F32],
            (given, _) => given.to_vec(),
        };
        let wanted = named.iter().flat_map(|&(routine, implied)| {
            implied
                .map_or(dtypes.clone(), |dtype| vec![dtype])
                .into_iter()
                .map(move |dtype| (routine, dtype))
        });
        let wanted: Vec<_> = wanted.collect();
        let mut shapes = listed.unwrap_or_else(|| Shapes {
            weighted: wanted
                .iter()
                .flat_map(|&(routine, dtype)| tune::typical_shapes(info, routine, dtype))
                .collect(),
            counted: false,
        });
        let is_wanted = |shape: &Call| {
            wanted
                .iter()
                .any(|(routine, dtype)| routine.name == shape.name() && *dtype == shape.dtype())
        };
        shapes.weighted.retain(|(shape, _)| is_wanted(shape));
        ensure!(
            !shapes.weighted.is_empty(),
            "no shape has the routines and types that were asked for"
        );
        Ok(shapes)
    }
}

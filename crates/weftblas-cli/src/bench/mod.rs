//! `weft bench`.

pub mod brief;
mod chart;
mod convolution;
mod elementwise;
mod factor;
mod grouped;
mod host;
mod latency;
mod measure;
mod peers;
mod pool;
mod product;
mod random;
mod rearrange;
mod reduction;
mod refined;
mod results;
mod scalars;
mod spectrum;
mod spread;
mod structured;
mod timing;
mod workload;

use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result, ensure};
use weftblas::internals::Force;
use weftblas::{Device, DeviceKind, Stream};

use crate::devices::Identity;
use crate::filter::Filter;
use crate::output::{self, say};
use crate::workers::{self, Outcome, Workers};
use crate::{Globals, shapes};
use measure::{Bench, Ours};
use peers::{Against, Clblast, Peer};
use random::Drawn;
use results::Results;
use timing::Effort;
use workload::{Case, FAMILIES, Family};

const LATENCY_CASES: [&str; 2] = ["gemm f32 NN 1024 1024 1024", "gemv f32 T 1024 1024"];

#[derive(clap::Args)]
pub struct Args {
    /// Libraries to compare with [default: those for this device's hardware]
    #[arg(
        long,
        value_delimiter = ',',
        ignore_case = true,
        value_name = "LIBRARIES"
    )]
    against: Vec<Against>,
    #[command(flatten)]
    filter: Filter,
    /// Run this case, such as "gemm f32 NN 1536 768 3072", in place of the suite; may be repeated
    #[arg(long, value_name = "CASE")]
    case: Vec<String>,
    /// Run the calls in this CSV file, as WEFT_RECORD writes it, in place of the suite
    #[arg(long, value_name = "FILE")]
    shapes: Option<PathBuf>,
    #[command(flatten)]
    random: random::Args,
    /// The suites to run [default: cpu on a CPU, else gpu,gpu-extra]
    #[arg(long, value_delimiter = ',')]
    suite: Vec<Suite>,
    /// Force a kernel, or a whole configuration as --configurations prints it
    #[arg(long, value_name = "NAME", value_parser = weftblas_check::parse_force)]
    kernel: Option<Force>,
    /// Show each case's whole configuration
    #[arg(long)]
    configurations: bool,
    /// Measure first calls and the host time of a repeated call, in place of speed
    #[arg(long, conflicts_with_all = ["against", "report", "chart"])]
    latency: bool,
    /// Time an f32 GEMM of this order from and to host memory, in place of the suite
    #[arg(long, value_name = "N", conflicts_with_all = ["latency", "report", "chart", "case", "shapes", "suite", "kernel", "list"], value_parser = clap::value_parser!(u32).range(1..=1 << 18))]
    host: Option<u32>,
    /// Time the refined f64 solve of this order beside the plain one, in place of the suite
    #[arg(long, value_name = "N", conflicts_with_all = ["latency", "host", "random", "against", "report", "chart", "case", "shapes", "suite", "kernel", "list"], value_parser = clap::value_parser!(u32).range(1..=1 << 18))]
    refine: Option<u32>,
    /// Also write the results as one HTML page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also write the ratios as one SVG chart
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Print the cases' names and stop
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    workers: Workers,
    /// This process times its first call of the case with this index
    #[arg(long, hide = true)]
    first_call: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    Gpu,
    GpuExtra,
    Cpu,
}

impl Suite {
    fn cases(self) -> impl Iterator<Item = &'static str> {
        let of = move |family: &Family| match self {
            Self::Gpu => family.gpu,
            Self::GpuExtra => family.gpu_extra,
            Self::Cpu => family.cpu,
        };
        FAMILIES.iter().flat_map(of).copied()
    }
}

impl Args {
    fn cases(&self, device: &Device, drawn: Option<&mut Drawn>) -> Result<Vec<Case>> {
        if let Some(Drawn { calls, .. }) = drawn {
            calls.retain(|(_, call)| self.filter.admits(&call.to_string()));
            self.filter.require_some(calls)?;
            return (calls.iter())
                .map(|(_, call)| Case::parse(&call.to_string()))
                .collect();
        }
        let suites: &[Suite] = match &self.suite[..] {
            [] if !self.case.is_empty() || self.shapes.is_some() || self.latency => &[],
            [] if device.info().kind == DeviceKind::Cpu => &[Suite::Cpu],
            [] => &[Suite::Gpu, Suite::GpuExtra],
            given => given,
        };
        let mut names: Vec<&str> = suites.iter().flat_map(|suite| suite.cases()).collect();
        names.extend(self.case.iter().map(|case| case.trim()));
        let listed = self.shapes.as_deref().map(shapes::read_calls).transpose()?;
        let listed = Vec::from_iter(listed.iter().flatten().map(ToString::to_string));
        names.extend(listed.iter().map(String::as_str));
        if names.is_empty() {
            names.extend(LATENCY_CASES);
        }
        names.retain(|name| self.filter.admits(name));
        self.filter.require_some(&names)?;
        names.into_iter().map(Case::parse).collect()
    }
}

pub fn run(globals: &Globals, mut args: Args) -> Result<()> {
    for path in args.report.iter().chain(&args.chart) {
        crate::destination::claim(path)?;
    }
    let mut stream = globals.open_stream(args.kernel)?;
    if let Some(order) = args.refine {
        return refined::run(globals, &stream, &args.effort, order as usize);
    }
    let device = stream.device().clone();
    let mut random = args.random.draw(device.info())?;
    if let Some(drawn) = random.as_ref().filter(|_| !args.workers.is_child) {
        say!("{drawn}");
        if args.random.seed.is_none() {
            args.workers.more_arguments = vec![format!("--seed={}", drawn.seed)];
        }
    }
    let cases = args.cases(&device, random.as_mut())?;
    let against = match args.against.is_empty() {
        true if random.is_some() => Against::natural(&device)[..1].to_vec(),
        true => Against::natural(&device),
        false => args.against.clone(),
    };
    if let Some(order) = args.host {
        return host::run(
            globals,
            &device,
            order as usize,
            against.contains(&Against::Cublas),
        );
    }
    if args.list {
        return cases.iter().try_for_each(|case| output::print(&case.name));
    }
    if let Some(index) = args.first_call {
        return latency::first_call(stream, cases.get(index).context("no such case")?);
    }
    if args.latency {
        return latency::run(globals, stream, &cases);
    }
    if args.workers.is_child {
        let clblast = against
            .contains(&Against::Clblast)
            .then(|| Clblast::open(&device).ok())
            .flatten();
        return workers::serve(|index| {
            // The parent meets the same failure, and reports it.
            let _ = build_programs(&mut stream, clblast.as_ref(), &cases[index]);
            Outcome::Passed
        });
    }

    let peers: Vec<_> = thread::scope(|scope| {
        let pays = args.workers.count().min(cases.len()) > 2;
        if args.random.prebuild || (pays && random.is_none()) {
            say!("Building kernels for {}", device.info().name);
            let groups: Vec<_> = (0..cases.len()).map(|index| index..index + 1).collect();
            let workers = &args.workers;
            scope.spawn(move || workers.run(&groups, |_, _| {}));
        }
        against
            .iter()
            .filter_map(|peer| peer.load(&device))
            .collect()
    });
    let mut results = Results {
        device: Identity::of(device.info()),
        libraries: ["weftblas"]
            .into_iter()
            .chain(peers.iter().map(|(name, _)| *name))
            .collect(),
        versions: vec![concat!("weftblas ", env!("CARGO_PKG_VERSION")).to_owned()],
        random,
        cases: Vec::new(),
    };
    results
        .versions
        .extend(peers.iter().map(|(_, peer)| peer.version()));
    let mut bench = Bench::new(stream, &peers, &args.effort);
    for (index, case) in cases.iter().enumerate() {
        let row = bench.measure(case);
        say!(
            "[{}/{}] {}",
            index + 1,
            cases.len(),
            row.cells(results.libraries.len()).join("  ")
        );
        results.cases.push(row);
    }
    if let Some(drawn) = &mut results.random {
        drawn.summarise(&results.cases);
    }

    if globals.json {
        output::print_json(&results)
    } else {
        results.print(args.configurations)
    }?;
    if let Some(path) = &args.report {
        results.write_report(path)?;
    }
    if let Some(path) = &args.chart {
        results.write_chart(path)?;
    }
    let failed = results.cases.iter().filter(|row| row.failed()).count();
    ensure!(failed == 0, "{failed} of {} cases failed", cases.len());
    Ok(())
}

/// Leaves a case's programs in the disk caches, where the parent process finds them.
fn build_programs(stream: &mut Stream, clblast: Option<&Clblast>, case: &Case) -> Result<()> {
    case.call.build(stream)?;
    if let Some(clblast) = clblast {
        let ours = Ours::new(stream, case)?;
        let arrays: Vec<_> = ours.arrays.iter().map(|array| array.as_raw()).collect();
        case.bind(clblast, &*case.workload, &arrays)?()?;
        clblast.finish()?;
    }
    Ok(())
}

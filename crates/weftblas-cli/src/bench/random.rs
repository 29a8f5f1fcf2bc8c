//! `--random`: drawing the cases, and what they add up to.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use weftblas::internals::call::{Call, Draw, FACTORISATIONS, RandomKind, SPECTRA};
use weftblas::{DType, DeviceInfo, DeviceKind};

use super::results::{Row, geometric_mean};
use crate::output::figure;

/// What a CPU's extents are multiplied by, so that a call takes some milliseconds.
const CPU_SCALE: f64 = 0.2;
/// A ratio below this is a clear loss.
const SLOW: f64 = 0.8;

#[derive(clap::Args)]
#[group(id = "drawing")]
pub struct Args {
    /// Run N calls of random sizes, of each --kind, in place of the suite
    #[arg(long, value_name = "N", conflicts_with_all = ["case", "shapes", "suite", "latency", "host"], value_parser = clap::value_parser!(u32).range(1..=100_000))]
    random: Option<u32>,
    /// Draw the calls of an earlier run [default: a fresh seed, which is printed]
    #[arg(long, value_name = "S", requires = "random")]
    pub seed: Option<u64>,
    /// The kinds of call to draw
    #[arg(long, value_delimiter = ',', default_value = "gemm", requires = "random", value_name = "KINDS", value_parser = kind_parser())]
    kind: Vec<RandomKind>,
    /// Build the random calls' kernels beforehand, which is quicker but hides the stalls
    #[arg(long, requires = "random")]
    pub prebuild: bool,
}

fn kind_parser() -> impl TypedValueParser<Value = RandomKind> {
    PossibleValuesParser::new(RandomKind::ALL.map(RandomKind::name)).try_map(|name| {
        let mut kinds = RandomKind::ALL.into_iter();
        kinds.find(|kind| kind.name() == name).ok_or("no such kind")
    })
}

/// The calls of one run, and how to draw them again.
#[derive(Serialize)]
pub struct Drawn {
    pub seed: u64,
    scale: f64,
    pub subsets: Vec<Subset>,
    #[serde(skip)]
    pub calls: Vec<(RandomKind, Call)>,
}

impl Args {
    pub fn draw(&self, info: &DeviceInfo) -> Result<Option<Drawn>> {
        let Some(count) = self.random else {
            return Ok(None);
        };
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        let is_cpu = info.kind == DeviceKind::Cpu;
        let scale = if is_cpu { CPU_SCALE } else { 1.0 };
        let mut calls = Vec::new();
        for kind in RandomKind::ALL
            .into_iter()
            .filter(|kind| self.kind.contains(kind))
        {
            let draw = Draw {
                scale,
                ..Draw::new(kind)
            };
            let drawn = draw.calls(seed, count as usize)?;
            calls.extend(drawn.into_iter().map(|call| (kind, call)));
        }
        Ok(Some(Drawn {
            seed,
            scale,
            subsets: Vec::new(),
            calls,
        }))
    }
}

impl std::fmt::Display for Drawn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Random calls from --seed {}", self.seed)?;
        if self.scale != 1.0 {
            write!(f, ", with extents scaled by {} for a CPU", self.scale)?;
        }
        Ok(())
    }
}

/// The parts that GEMM's cases fall into, since each has kernels of its own.
const PARTS: [&str; 4] = [
    "halves in multiples of 8",
    "halves of other sizes",
    "f32",
    "f64",
];

/// Both we and cuBLAS read bytes in place only along the sum.
const BYTE_PARTS: [&str; 2] = ["TN", "other transposes"];

fn part_of(call: &Call) -> &'static str {
    let in_units = call.sizes[..3].iter().all(|size| size % 8 == 0);
    match call.dtype() {
        _ if FACTORISATIONS.contains(&call.name()) || SPECTRA.contains(&call.name()) => call.name(),
        dtype if call.name() == "conv" => dtype.name(),
        DType::I8 => BYTE_PARTS[usize::from(call.letters() != "TN")],
        DType::F16 | DType::BF16 => PARTS[usize::from(!in_units)],
        other => other.name(),
    }
}

impl Drawn {
    /// Sums up `rows`, which are those of its calls, against the first peer.
    pub fn summarise(&mut self, rows: &[Row]) {
        for kind in RandomKind::ALL {
            let parts: &[_] = match kind {
                RandomKind::Gemm => &PARTS,
                RandomKind::Factor | RandomKind::FactorSmall | RandomKind::FactorBatch => {
                    &FACTORISATIONS
                }
                RandomKind::SpectrumBatch => &SPECTRA,
                RandomKind::Int8 => &BYTE_PARTS,
                _ if kind.has_layers() => &["f16", "f32"],
                _ => &[],
            };
            for part in [None].into_iter().chain(parts.iter().copied().map(Some)) {
                let belongs = |(own, call): &(RandomKind, Call)| {
                    *own == kind && part.is_none_or(|part| part == part_of(call))
                };
                let members = self
                    .calls
                    .iter()
                    .zip(rows)
                    .filter(|(call, _)| belongs(call));
                let members = Vec::from_iter(members.map(|(_, row)| row));
                if !members.is_empty() {
                    self.subsets.push(Subset::of(kind, part, &members));
                }
            }
        }
    }
}

/// The cases of one kind, or of a part of it. The figures of speed need a peer.
#[derive(Serialize)]
pub struct Subset {
    kind: &'static str,
    pub part: Option<&'static str>,
    cases: usize,
    /// The cases that both libraries ran.
    compared: usize,
    pub geometric_mean: Option<f64>,
    pub least: Option<f64>,
    least_case: Option<String>,
    share_under_0_8: Option<f64>,
    stalls: usize,
    stall_seconds: f64,
    #[serde(skip)]
    pub title: &'static str,
    #[serde(skip)]
    pub ratios: Vec<(f64, String)>,
}

impl Subset {
    pub const HEADER: [&str; 8] = [
        "random calls",
        "cases",
        "mean",
        "least",
        "under 0.8",
        "stalls",
        "stalled s",
        "the least",
    ];

    fn of(kind: RandomKind, part: Option<&'static str>, rows: &[&Row]) -> Self {
        let ratios = rows
            .iter()
            .filter_map(|row| Some((row.ratio(1)?, row.case.clone())));
        let ratios = Vec::from_iter(ratios);
        let least = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0));
        let slow = ratios.iter().filter(|(ratio, _)| *ratio < SLOW).count();
        let stalls = Vec::from_iter(rows.iter().filter_map(|row| row.stall()));
        let title = match kind {
            RandomKind::Gemm => "GEMM",
            RandomKind::Batch => "batched GEMM",
            RandomKind::Complex => "complex GEMM",
            RandomKind::Gemv => "GEMV",
            RandomKind::Level3 => "syrk, trsm, trmm, symm",
            RandomKind::Factor => "factorisations",
            RandomKind::FactorSmall => "small factorisations",
            RandomKind::FactorTall => "tall, thin geqrf",
            RandomKind::FactorBatch => "batched factorisations",
            RandomKind::Eigh => "eigenvalues and vectors",
            RandomKind::Svd => "SVD",
            RandomKind::SpectrumBatch => "batched syevd and gesdd",
            RandomKind::Conv => "convolution",
            RandomKind::ConvWinograd => "convolution, Winograd allowed",
            RandomKind::ConvGrouped => "depthwise and grouped",
            RandomKind::ConvTransposed => "transposed convolution",
            RandomKind::Int8 => "int8 GEMM",
            RandomKind::Grouped => "mixtures of experts",
            RandomKind::Emulated => "emulated f64",
        };
        Self {
            kind: kind.name(),
            part,
            cases: rows.len(),
            compared: ratios.len(),
            geometric_mean: geometric_mean(ratios.iter().map(|(ratio, _)| *ratio)),
            least: least.map(|(ratio, _)| *ratio),
            least_case: least.map(|(_, case)| case.clone()),
            share_under_0_8: least.map(|_| slow as f64 / ratios.len() as f64),
            stalls: stalls.len(),
            stall_seconds: stalls.iter().fold(0.0, |sum, seconds| sum + seconds),
            title: part.unwrap_or(title),
            ratios,
        }
    }

    /// Under [`HEADER`](Self::HEADER).
    pub fn cells(&self) -> [String; 8] {
        let ratio = |ratio: Option<f64>| ratio.map(|ratio| format!("{ratio:.2}"));
        [
            Some(format!("{}{}", self.part.map_or("", |_| "  "), self.title)),
            Some(match self.compared {
                compared if compared == 0 || compared == self.cases => self.cases.to_string(),
                compared => format!("{compared} of {}", self.cases),
            }),
            ratio(self.geometric_mean),
            ratio(self.least),
            (self.share_under_0_8).map(|share| format!("{:.0}%", 100.0 * share)),
            Some(self.stalls.to_string()),
            (self.stalls > 0).then(|| figure(self.stall_seconds)),
            self.least_case.clone(),
        ]
        .map(|cell| cell.unwrap_or("-".into()))
    }
}

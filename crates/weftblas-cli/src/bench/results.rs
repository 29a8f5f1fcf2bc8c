//! A run's results, as a table, as JSON and as a page or a chart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};
use serde::Serialize;
use weftblas::internals::call::Kind;

use super::random::{Drawn, Subset};
use super::workload::Case;
use super::{chart, spread};
use crate::devices::Identity;
use crate::output::{self, figure};
use crate::page;

/// A first call that takes more seconds than this has stalled.
const STALL: f64 = 0.1;

/// One library on one case.
#[derive(Serialize)]
pub struct Entry {
    library: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Entry {
    pub fn new(library: &'static str, seconds: Result<f64>) -> Self {
        let error = seconds.as_ref().err().map(|error| format!("{error:#}"));
        Self {
            library,
            seconds: seconds.ok(),
            error,
        }
    }
}

/// One case. weftblas is its first entry.
#[derive(Serialize)]
pub struct Row {
    pub case: String,
    work: f64,
    unit: &'static str,
    pub configuration: Option<String>,
    /// weftblas's first call in this process, until it was complete.
    pub first_call_seconds: Option<f64>,
    pub results: Vec<Entry>,
    /// NVIDIA's library for it, if that is not cuBLAS.
    #[serde(skip)]
    stand_in: Option<&'static str>,
}

impl Row {
    pub fn new(case: &Case) -> Self {
        let (work, unit) = case.call.work();
        Self {
            case: case.name.clone(),
            work,
            unit,
            configuration: None,
            first_call_seconds: None,
            results: Vec::new(),
            stand_in: match case.call.routine.kind() {
                Kind::Conv => Some("cuDNN"),
                Kind::Factor | Kind::Spectrum => Some("cuSOLVER"),
                _ => None,
            },
        }
    }

    pub fn failed(&self) -> bool {
        self.seconds(0).is_none()
    }

    pub fn seconds(&self, library: usize) -> Option<f64> {
        self.results.get(library)?.seconds
    }

    /// The time of a first call that stalled, unless the arithmetic explains most of it.
    pub fn stall(&self) -> Option<f64> {
        let usual = self.seconds(0)?;
        self.first_call_seconds
            .filter(|&first| first > STALL.max(2.0 * usual))
    }

    /// What stood in for that library.
    fn stand_in(&self, library: usize) -> Option<&'static str> {
        self.stand_in
            .filter(|_| (self.results.get(library)).is_some_and(|entry| entry.library == "cuBLAS"))
    }

    /// Why the library has no time.
    pub fn error(&self, library: usize) -> Option<&str> {
        self.results.get(library)?.error.as_deref()
    }

    /// Our speed over that library's.
    pub fn ratio(&self, library: usize) -> Option<f64> {
        Some(self.seconds(library)? / self.seconds(0)?)
    }

    pub fn rate(&self, library: usize) -> Option<String> {
        let giga = self.work / self.seconds(library)? / 1e9;
        let (rate, prefix) = if giga < 1000.0 {
            (giga, 'G')
        } else {
            (giga / 1000.0, 'T')
        };
        Some(format!("{} {prefix}{}/s", figure(rate), self.unit))
    }

    /// The table's cells for `libraries` libraries, the configuration apart.
    pub fn cells(&self, libraries: usize) -> Vec<String> {
        let time = |library| self.seconds(library).map(|seconds| figure(seconds * 1e6));
        let mut cells = vec![
            Some(self.case.clone()),
            time(0).or(Some("FAILED".into())),
            self.rate(0),
        ];
        for peer in 1..libraries {
            cells.extend([
                time(peer).map(|time| match self.stand_in(peer) {
                    Some(name) => format!("{time} ({name})"),
                    None => time,
                }),
                self.ratio(peer).map(|ratio| format!("{ratio:.2}")),
            ]);
        }
        cells
            .into_iter()
            .map(|cell| cell.unwrap_or("-".into()))
            .collect()
    }
}

pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let logs = Vec::from_iter(ratios.map(f64::ln));
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

#[derive(Serialize)]
pub struct Results {
    pub device: Identity,
    /// weftblas, then the peers.
    #[serde(skip)]
    pub libraries: Vec<&'static str>,
    pub versions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub random: Option<Drawn>,
    pub cases: Vec<Row>,
}

impl Results {
    /// The geometric mean of our speed over the peer's, and the number of cases in it.
    pub fn mean(&self, peer: usize) -> Option<(f64, usize)> {
        let ratios = self.cases.iter().filter_map(|row| row.ratio(peer));
        let count = ratios.clone().count();
        Some((geometric_mean(ratios).filter(|_| count > 1)?, count))
    }

    /// The libraries that stood in for the peer.
    pub fn stand_ins(&self, peer: usize) -> BTreeSet<&'static str> {
        let compared = self.cases.iter().filter(|row| row.ratio(peer).is_some());
        compared.filter_map(|row| row.stand_in(peer)).collect()
    }

    /// Why entries are missing; cases with one cause share a line.
    fn notes(&self) -> Vec<String> {
        let mut causes = BTreeMap::<_, Vec<&str>>::new();
        for row in &self.cases {
            for entry in &row.results {
                if let Some(error) = &entry.error {
                    causes
                        .entry((entry.library, error))
                        .or_default()
                        .push(&row.case);
                }
            }
        }
        let note = |((library, error), cases): ((&str, &String), Vec<&str>)| {
            let more = if cases.len() > 1 {
                format!(" and {} more", cases.len() - 1)
            } else {
                String::new()
            };
            format!(
                "{library} on {}{more}: {}",
                cases[0],
                output::shorten(error)
            )
        };
        causes.into_iter().map(note).collect()
    }

    pub fn subtitle(&self) -> String {
        format!("{}; {}", self.device, self.versions.join("; "))
    }

    pub fn print(&self, whole_configurations: bool) -> Result<()> {
        let mut header = vec!["case".to_owned(), "us".into(), "speed".into()];
        header.extend(
            self.libraries[1..]
                .iter()
                .flat_map(|name| [format!("{name} us"), "ratio".into()]),
        );
        header.push("kernel".into());
        let mut table = output::table(header);
        for row in &self.cases {
            let configuration = row.configuration.as_deref().unwrap_or("-");
            let words =
                configuration
                    .split(' ')
                    .take(if whole_configurations { usize::MAX } else { 1 });
            let mut cells = row.cells(self.libraries.len());
            cells.push(words.collect::<Vec<_>>().join(" "));
            table.add_row(cells);
        }
        output::print(self.subtitle())?;
        output::print_table(&table)?;
        let means = self.libraries.iter().enumerate().skip(1);
        let means = means.filter_map(|(peer, name)| {
            let (mean, count) = self.mean(peer)?;
            let partner = String::from_iter(
                self.stand_ins(peer)
                    .iter()
                    .map(|name| format!(" and {name}")),
            );
            Some(format!(
                "{mean:.2} of {name}{partner}'s speed (geometric mean of {count} cases)"
            ))
        });
        means.chain(self.notes()).try_for_each(output::print)?;
        let Some(drawn) = &self.random else {
            return Ok(());
        };
        let mut table = output::table(Subset::HEADER);
        table.add_rows(drawn.subsets.iter().map(Subset::cells));
        output::print(format!("\n{drawn}. {}", self.legend()))?;
        output::print_table(&table)
    }

    /// What the summary of random calls shows.
    fn legend(&self) -> String {
        let ratios = (self.libraries.get(1))
            .map(|peer| format!("Ratios are to {peer}, and means are geometric. "));
        format!(
            "{}A stall is a first call of over {STALL} s.",
            ratios.unwrap_or_default()
        )
    }

    fn chart(&self) -> Markup {
        match (&self.random, self.libraries.get(1)) {
            (Some(drawn), Some(peer)) => spread::draw(self, drawn, peer),
            _ => chart::draw(self),
        }
    }

    pub fn write_report(&self, path: &Path) -> Result<()> {
        let body = html! {
            (self.chart())
            @if let Some(drawn) = &self.random {
                p { (drawn) ". " (self.legend()) }
                table {
                    tr { @for name in Subset::HEADER { th { (name) } } }
                    @for subset in &drawn.subsets { tr { @for cell in subset.cells() { td { (cell) } } } }
                }
                @if self.libraries.len() > 1 { h2 { "Every case" } (chart::draw(self)) }
            }
            @for note in self.notes() { p.note { (note) } }
        };
        let subtitle = "Every result was checked before it was timed.";
        page::write(path, "weftblas benchmark", subtitle, body)
    }

    pub fn write_chart(&self, path: &Path) -> Result<()> {
        crate::destination::write(path, |file| Ok(writeln!(file, "{}", self.chart().0)?))
    }
}

//! The results, as a table and as JSON.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::Serialize;
use weftblas::interleave::Summary;
use weftblas::{DeviceInfo, Interleave};

use super::advice::{Choice, advice};
use super::measure::{Run, Setting};
use super::workload::{Kind, Phases};
use crate::devices::Identity;
use crate::output::figure;

#[derive(Serialize)]
pub struct Figures {
    rounds: u64,
    pub rate: f64,
    round_ms: f64,
    delay_ms: f64,
    p50_ms: f64,
    p99_ms: f64,
}

fn milliseconds(time: Duration) -> f64 {
    1e3 * time.as_secs_f64()
}

impl Figures {
    fn of(summary: &Summary) -> Self {
        Self {
            rounds: summary.rounds,
            rate: summary.rate,
            round_ms: milliseconds(summary.mean_round),
            delay_ms: milliseconds(summary.mean_delay),
            p50_ms: milliseconds(summary.p50),
            p99_ms: milliseconds(summary.p99),
        }
    }
}

/// One setting on one device: its run with the median rate.
#[derive(Serialize)]
pub struct Outcome {
    workload: &'static str,
    pub device: Identity,
    pub lanes: usize,
    batches: Vec<usize>,
    #[serde(serialize_with = "number_or_auto")]
    pub interleave: Interleave,
    pub gates: bool,
    unit: &'static str,
    #[serde(flatten)]
    pub figures: Figures,
    /// Every run's rate, lowest first.
    rates: Vec<f64>,
    /// Every run's p99, in the same order.
    p99s_ms: Vec<f64>,
    stagger_percent: f64,
    settling_ms: f64,
    /// Medians over the last rounds.
    phases_ms: BTreeMap<&'static str, f64>,
    by_lane: Vec<Figures>,
    /// Of every run.
    pub verified: bool,
    #[serde(skip)]
    pub timeline: Vec<VecDeque<Phases>>,
}

fn number_or_auto<S: serde::Serializer>(setting: &Interleave, to: S) -> Result<S::Ok, S::Error> {
    match setting.as_percent() {
        Some(percent) => to.serialize_u8(percent),
        None => to.collect_str(setting),
    }
}

impl Outcome {
    /// There is at least one run.
    pub fn new(
        kind: Kind,
        info: &DeviceInfo,
        setting: &Setting,
        batches: Vec<usize>,
        mut runs: Vec<Run>,
    ) -> Self {
        let rate = |run: &Run| run.statistics.device.rate;
        runs.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
        let (rates, verified) = (
            runs.iter().map(rate).collect(),
            runs.iter().all(|run| run.verified),
        );
        let p99_ms = |run: &Run| milliseconds(run.statistics.device.p99);
        let p99s_ms = runs.iter().map(p99_ms).collect();
        let run = runs.swap_remove((runs.len() - 1) / 2);
        let median_ms = |phase: usize| {
            let rounds = run.timeline.iter().flatten();
            let mut times: Vec<_> = rounds
                .map(|phases| phases[phase].end.saturating_sub(phases[phase].start))
                .collect();
            times.sort_unstable();
            times
                .get(times.len() / 2)
                .map_or(0.0, |&time| time as f64 / 1e6)
        };
        Self {
            workload: kind.name(),
            device: Identity::of(info),
            lanes: batches.len(),
            batches,
            interleave: setting.interleave,
            gates: setting.gates,
            unit: kind.unit(),
            figures: Figures::of(&run.statistics.device),
            rates,
            p99s_ms,
            stagger_percent: 100.0 * run.statistics.stagger,
            settling_ms: milliseconds(run.settling),
            phases_ms: kind
                .phases()
                .iter()
                .copied()
                .zip((0..).map(median_ms))
                .collect(),
            by_lane: run
                .statistics
                .lanes
                .iter()
                .map(|(_, lane)| Figures::of(lane))
                .collect(),
            verified,
            timeline: run.timeline,
        }
    }

    /// `off`, `40`, `auto` or `gates`.
    pub fn setting(&self) -> String {
        match (self.interleave, self.gates) {
            (Interleave::OFF, true) => "gates".into(),
            (Interleave::OFF, false) => "off".into(),
            (setting, true) => format!("{setting}+gates"),
            (setting, false) => setting.to_string(),
        }
    }

    /// Half the range of the runs' rates, as a fraction of their median.
    fn spread(&self) -> f64 {
        (self.rates[self.rates.len() - 1] - self.rates[0]) / (2.0 * self.figures.rate)
    }

    fn choice(&self) -> Choice {
        Choice {
            lanes: self.lanes,
            batch: self.batches[0],
            interleave: self.interleave,
            gates: self.gates,
            rate: self.figures.rate,
            spread: self.spread(),
        }
    }

    fn batch(&self) -> String {
        let mut batches: Vec<_> = self.batches.iter().map(usize::to_string).collect();
        batches.dedup();
        batches.join(",")
    }
}

/// One device's outcomes, as text that both the terminal and the page show.
pub struct ResultTable {
    pub header: [&'static str; 10],
    pub rows: Vec<[String; 10]>,
    pub notes: Vec<String>,
}

impl ResultTable {
    /// There is at least one outcome.
    pub fn new(kind: Kind, outcomes: &[Outcome]) -> Self {
        let single = outcomes.first().filter(|first| first.lanes == 1);
        let row = |outcome: &Outcome| {
            let Figures { rate, .. } = outcome.figures;
            [
                outcome.lanes.to_string(),
                outcome.batch(),
                outcome.setting(),
                match outcome.rates.len() {
                    1 => figure(rate),
                    _ => format!("{} ±{:.0}%", figure(rate), 100.0 * outcome.spread()),
                },
                single.map_or("-".into(), |single| {
                    format!("{:.2}", rate / single.figures.rate)
                }),
                figure(outcome.figures.p50_ms),
                figure(outcome.figures.p99_ms),
                format!("{:.2}", outcome.figures.delay_ms),
                format!("{:.0}%", outcome.stagger_percent),
                if outcome.verified { "yes" } else { "NO" }.into(),
            ]
        };
        let mut notes = Vec::from_iter(single.map(|single| phases(kind, single)));
        let automatic = outcomes
            .iter()
            .filter(|outcome| outcome.lanes > 1 && outcome.interleave == Interleave::AUTO);
        notes.extend(automatic.filter_map(|auto| against_off(auto, outcomes)));
        notes.push(advice(&Vec::from_iter(
            outcomes.iter().map(Outcome::choice),
        )));
        Self {
            header: [
                "lanes",
                "batch",
                "interleave",
                kind.unit(),
                "x 1 lane",
                "p50 ms",
                "p99 ms",
                "delay ms",
                "stagger",
                "verified",
            ],
            rows: outcomes.iter().map(row).collect(),
            notes,
        }
    }
}

/// How `auto` compares with off on as many lanes.
fn against_off(auto: &Outcome, outcomes: &[Outcome]) -> Option<String> {
    let is_off = |other: &&Outcome| other.lanes == auto.lanes && other.setting() == "off";
    let off = &outcomes.iter().find(is_off)?.figures;
    Some(format!(
        "With {} lanes, auto has {:.2} times the rate of off, and {:.2} times its p99. It settled in {:.0} ms.",
        auto.lanes,
        auto.figures.rate / off.rate,
        auto.figures.p99_ms / off.p99_ms,
        auto.settling_ms
    ))
}

fn phases(kind: Kind, single: &Outcome) -> String {
    let listed = |name: &&str| format!("{name} {} ms", figure(single.phases_ms[name]));
    let listed: Vec<_> = kind.phases().iter().map(listed).collect();
    format!("The phases of one lane's round: {}.", listed.join(", "))
}

//! `--report`: the results, and a timeline of each lane's phases.

use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};
use weftblas::Interleave;

use super::results::{Outcome, ResultTable};
use super::workload::Kind;
use crate::output::figure;
use crate::page;

/// A timeline shows about this many rounds of the slowest lane.
const ROUNDS_SHOWN: f64 = 5.0;

pub fn write(path: &Path, kind: Kind, devices: &[Vec<Outcome>]) -> Result<()> {
    let body = html! {
        @for outcomes in devices {
            @let results = ResultTable::new(kind, outcomes);
            h2 { (outcomes[0].device) }
            table {
                tr { @for title in results.header { th { (title) } } }
                @for row in &results.rows { tr { @for cell in row { td { (cell) } } } }
            }
            ul { @for note in &results.notes { li { (note) } } }
            h3 { "Each lane's phases, by the device's clock" }
            (page::legend(kind.phases()))
            @for pair in shown(outcomes).chunks(2) {
                @let span = ROUNDS_SHOWN * pair.iter().map(|outcome| cycle(outcome)).fold(1.0, f64::max);
                div.timelines { @for outcome in pair { (timeline(kind, outcome, span)) } }
            }
            p.note { "A gap is a delay or time on the host. A phase includes its wait for the device." }
        }
    };
    let title = format!("Interleaving {}", kind.name());
    page::write(
        path,
        &title,
        "Lanes that share a device, and how their rounds overlap",
        body,
    )
}

/// Off and auto for each number of lanes, or the one setting that ran.
fn shown(outcomes: &[Outcome]) -> Vec<&Outcome> {
    let compared = |outcome: &&Outcome| {
        let named = [Interleave::OFF, Interleave::AUTO].contains(&outcome.interleave);
        outcomes.len() == 1 || (named && outcome.lanes > 1 && !outcome.gates)
    };
    outcomes.iter().filter(compared).collect()
}

/// Each lane's first and last kept nanosecond, and its number of rounds.
fn extents(outcome: &Outcome) -> impl Iterator<Item = (u64, u64, usize)> {
    outcome.timeline.iter().filter_map(|rounds| {
        Some((
            rounds.front()?.first()?.start,
            rounds.back()?.last()?.end,
            rounds.len(),
        ))
    })
}

/// The slowest lane's nanoseconds from round to round.
fn cycle(outcome: &Outcome) -> f64 {
    let cycles = extents(outcome)
        .map(|(first, last, rounds)| last.saturating_sub(first) as f64 / rounds as f64);
    cycles.fold(0.0, f64::max)
}

fn timeline(kind: Kind, outcome: &Outcome, span: f64) -> Markup {
    // The window closes before the first lane stops.
    let end = extents(outcome).map(|(_, last, _)| last).min().unwrap_or(0);
    let percent =
        |time: u64| (100.0 + 100.0 * time.wrapping_sub(end) as i64 as f64 / span).clamp(0.0, 100.0);
    html! {
        figure {
            figcaption {
                b { (outcome.lanes) " lanes, " (outcome.setting()) }
                " " (figure(outcome.figures.rate)) " " (kind.unit())
            }
            @for rounds in &outcome.timeline {
                div.lane {
                    @for (index, phase) in rounds.iter().flat_map(|phases| phases.iter().enumerate()) {
                        @let (left, right) = (percent(phase.start), percent(phase.end));
                        @if right > left {
                            @let time = figure(phase.end.saturating_sub(phase.start) as f64 / 1e6);
                            i class={ "series" (index) } title={ (kind.phases()[index]) " " (time) " ms" }
                                style=(format!("left:{left:.2}%;width:{:.2}%", right - left)) {}
                        }
                    }
                }
            }
            div.axis { span { "0" } span { (figure(span / 1e6)) " ms" } }
        }
    }
}

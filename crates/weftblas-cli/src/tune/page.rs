//! The HTML report of a run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};

use super::summary::{COLUMNS, Line, Summary};
use crate::output::shorten;
use crate::page;

/// With fewer timed candidates than this, a shape says nothing about its parameters.
const FEWEST_FOR_IMPORTANCE: usize = 6;

const MAX_CHARTED: usize = 60;

pub fn write(path: &Path, summary: &Summary) -> Result<()> {
    page::write(
        path,
        "weft tune",
        &summary.device.to_string(),
        body(summary),
    )
}

pub fn body(summary: &Summary) -> Markup {
    html! {
        @for sentence in summary.sentences() { p { (sentence) } }
        @if summary.changes().next().is_some() {
            h2 { "Speed before and after" }
            (speeds(summary))
            h2 { "Progress of the search" }
            p.note { "The fastest candidate so far over the starting one, up to the gain that the finals confirmed: each stored shape, and their geometric mean in bold." }
            (progress(summary))
        }
        h2 { "Which parameters mattered" }
        (parameters(summary))
        h2 { "Every shape" }
        table {
            tr { @for column in COLUMNS { th { (column) } } }
            @for line in &summary.shapes { tr { @for cell in line.cells() { td { (cell) } } } }
        }
        (failures(summary))
    }
}

fn speeds(summary: &Summary) -> Markup {
    let mut changes: Vec<_> = summary.changes().collect();
    let too_many = changes.len() > MAX_CHARTED;
    if too_many {
        changes.sort_by(|(a, _), (b, _)| b.speedup().total_cmp(&a.speedup()));
    }
    html! {
        @if too_many { p.note { "The " (MAX_CHARTED) " largest gains; the table below has every shape." } }
        (page::legend(&["before", "after"]))
        @for (line, change) in changes.into_iter().take(MAX_CHARTED) {
            @let (before, after) = (&change.before, &change.after);
            @let fastest = before.seconds.min(after.seconds);
            div.group {
                div { (line.shape) }
                div {
                    (bar(0, fastest / before.seconds, line.speed(before)))
                    (bar(1, fastest / after.seconds, format!("{} ({})", line.speed(after), line.gain())))
                }
            }
        }
    }
}

/// A bar in the colour of `series`, whose `length` is at most 1.
fn bar(series: usize, length: f64, label: String) -> Markup {
    let width = format!("width:{:.1}%", 60.0 * length);
    html! { div.bar { i class={ "series" (series) } style=(width) {} (label) } }
}

/// Speed-ups over time, as steps: seconds into the run, and the speed-up from then on.
type Curve = Vec<(f64, f64)>;

/// The least of many noisy times flatters, so a curve never passes the gain that it ends on.
fn curve(line: &Line, end: f64) -> Curve {
    let (history, gain) = (&line.outcome.history, line.speedup());
    let found =
        (history.iter()).map(|&(at, seconds)| (at, (history[0].1 / seconds).min(gain.max(1.0))));
    [(0.0, 1.0)]
        .into_iter()
        .chain(found)
        .chain([(end, gain)])
        .collect()
}

fn curves(summary: &Summary) -> (Vec<(&str, Curve)>, Curve) {
    let each: Vec<_> = summary
        .changes()
        .map(|(line, _)| (line.shape.as_str(), curve(line, summary.seconds)))
        .collect();
    let mut steps: Curve = each
        .iter()
        .flat_map(|(_, curve)| {
            curve
                .windows(2)
                .map(|pair| (pair[1].0, pair[1].1 / pair[0].1))
        })
        .collect();
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut mean = vec![(0.0, 1.0)];
    for (at, factor) in steps {
        mean.push((
            at,
            mean[mean.len() - 1].1 * factor.powf(1.0 / each.len() as f64),
        ));
    }
    (each, mean)
}

fn progress(summary: &Summary) -> Markup {
    const LEFT: f64 = 56.0;
    const RIGHT: f64 = 880.0;
    const TOP: f64 = 12.0;
    const BOTTOM: f64 = 290.0;
    let (each, mean) = curves(summary);
    let speedups = || each.iter().flat_map(|(_, curve)| curve).map(|step| step.1);
    let lowest = speedups().fold(1.0, f64::min);
    let span = speedups().fold(1.1, f64::max) / lowest;
    let x = |at: f64| LEFT + (RIGHT - LEFT) * at / summary.seconds;
    let y = |speedup: f64| BOTTOM - (BOTTOM - TOP) * (speedup / lowest).ln() / span.ln();
    let path = |curve: &Curve| {
        let steps: String = curve
            .iter()
            .map(|&(at, speedup)| format!("H{:.1}V{:.1}", x(at), y(speedup)))
            .collect();
        format!("M{LEFT} {:.1}{steps}H{RIGHT}", y(1.0))
    };
    html! {
        svg viewBox="0 0 920 320" role="img" aria-label="Speed-up over time" font-size="13" fill="currentColor" {
            @for quarter in [0.0, 0.25, 0.5, 0.75, 1.0] {
                @let (speedup, at) = (lowest * span.powf(quarter), summary.seconds * quarter);
                path d={ "M" (LEFT) " " (y(speedup)) "H" (RIGHT) } stroke="#8884" {}
                text x=(LEFT - 8.0) y=(y(speedup) + 4.0) text-anchor="end" { (format!("{speedup:.2}x")) }
                text x=(x(at)) y=(BOTTOM + 22.0) text-anchor="middle" { (format!("{at:.0} s")) }
            }
            @for (shape, curve) in &each {
                path d=(path(curve)) fill="none" stroke="#8d96a3" stroke-opacity="0.6" stroke-width="1.5" { title { (shape) } }
            }
            path d=(path(&mean)) fill="none" stroke="#2b6fd6" stroke-width="3" { title { "geometric mean" } }
        }
    }
}

fn parameters(summary: &Summary) -> Markup {
    let mut kernels: BTreeMap<&str, BTreeMap<&str, Vec<f64>>> = BTreeMap::new();
    for line in summary
        .shapes
        .iter()
        .filter(|line| line.timed >= FEWEST_FOR_IMPORTANCE)
    {
        for &(kernel, parameter, share) in &line.outcome.importance {
            kernels
                .entry(kernel)
                .or_default()
                .entry(parameter)
                .or_default()
                .push(share);
        }
    }
    let bars = |parameters: &BTreeMap<&str, Vec<f64>>| {
        let mut means: Vec<_> = parameters
            .iter()
            .map(|(name, shares)| (*name, shares.iter().sum::<f64>() / shares.len() as f64))
            .collect();
        means.sort_by(|a, b| b.1.total_cmp(&a.1));
        html! {
            @for (name, share) in means {
                div.group {
                    div { (name) }
                    (bar(3, share, format!("{:.0}%", 100.0 * share)))
                }
            }
        }
    };
    html! {
        @if kernels.is_empty() {
            p { "Too few candidates were timed to say; a larger budget will show it." }
        } @else {
            p.note { "The share of the variation in the candidates' times that each parameter explains alone, averaged over the shapes that the kernel leads. A parameter that the search seldom changed scores low." }
        }
        @for (kernel, parameters) in &kernels { h3 { "Kernel " (kernel) } (bars(parameters)) }
    }
}

fn failures(summary: &Summary) -> Markup {
    let all: Vec<_> = summary
        .shapes
        .iter()
        .flat_map(|line| line.failures.iter().map(move |failed| (line, failed)))
        .collect();
    html! {
        @if !all.is_empty() {
            h2 { "Candidates that failed" }
            table {
                tr { th { "Shape" } th { "Configuration" } th { "Outcome" } }
                @for (line, failed) in all {
                    tr { td { (line.shape) } td { (failed.config) } td { (shorten(&failed.failure.to_string())) } }
                }
            }
        }
    }
}

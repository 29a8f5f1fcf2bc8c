//! The page, and the way back from it to its tuning rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};
use weftblas::internals::db;

use super::findings::{Check, Facts, Findings, Problem, Timing};
use crate::output::figure;
use crate::{page, tune};

/// The JSON has them all.
const MOST_CAUSES: usize = 50;

pub fn write(path: &Path, findings: &Findings) -> Result<()> {
    let Findings {
        version,
        system,
        seconds,
        budget_seconds,
        ..
    } = findings;
    let name = findings
        .device
        .as_ref()
        .map_or("a device that did not open", |facts| &facts.name);
    let subtitle = format!(
        "weftblas {version}, {system}. The report took {seconds:.0} s of a budget of {budget_seconds:.0} s."
    );
    let body = html! {
        @for sentence in findings.verdict() { p { (sentence) } }
        @if let Some(facts) = &findings.device { h2 { "Device" } (device(facts)) }
        (causes("Problems", &findings.problems))
        @if !findings.timings.is_empty() { h2 { "Speed" } (speeds(&findings.timings)) }
        @if !findings.check.subjects.is_empty() { h2 { "Check" } (check(&findings.check)) }
        @if let Some(tuning) = &findings.tuning {
            h2 { "Tuning" }
            p { (tuning.summary) }
            (table(tune::COLUMNS, tuning.table.iter().cloned()))
            (causes("Candidates that the tuner threw out", &tuning.rejected))
        }
        (causes("Notes", &findings.notes))
        @if !findings.rows.is_empty() {
            h2 { "Rows to share" }
            p { "To use these tuning rows on another machine, give this page to " code { "weft db import" } "." }
            pre #rows { (db::to_text(&findings.rows)) }
        }
    };
    page::write(path, &format!("weftblas on {name}"), &subtitle, body)
}

/// The tuning file in a report's page, if `bytes` are one and it has rows.
pub fn rows_in(bytes: &[u8]) -> Option<String> {
    let page = str::from_utf8(bytes)
        .ok()
        .filter(|text| text.starts_with('<'))?;
    let (rows, _) = page
        .split_once("<pre id=\"rows\">")?
        .1
        .split_once("</pre>")?;
    let escapes = [
        ("&quot;", "\""),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&amp;", "&"),
    ];
    Some(
        (escapes.iter()).fold(rows.to_owned(), |rows, (escape, plain)| {
            rows.replace(escape, plain)
        }),
    )
}

fn table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Markup {
    html! {
        table {
            tr { @for name in header { th { (name) } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        }
    }
}

fn device(facts: &Facts) -> Markup {
    let gib = facts.memory_bytes as f64 / f64::from(1 << 30);
    let whose = if facts.shares_host_memory {
        "the host's"
    } else {
        "its own"
    };
    let db::DeviceName {
        kind,
        vendor,
        architecture,
        ..
    } = &facts.in_database;
    let lines = [
        ("Kind", format!("{vendor} {architecture} {kind}")),
        ("Driver", format!("{}, {}", facts.platform, facts.driver)),
        ("Compute units", facts.compute_units.to_string()),
        ("Memory", format!("{gib:.1} GiB, {whose}")),
        (
            "Local memory",
            format!("{} KiB", facts.local_memory_bytes >> 10),
        ),
        ("Largest work-group", facts.max_group_size.to_string()),
        ("f64", if facts.has_f64 { "yes" } else { "no" }.into()),
    ];
    html! { table { @for (name, value) in lines { tr { th { (name) } td { (value) } } } } }
}

/// Jobs with one cause share a line.
fn causes(heading: &str, problems: &[Problem]) -> Markup {
    let mut causes: Vec<(&Problem, usize)> = Vec::new();
    for problem in problems {
        match causes
            .iter_mut()
            .find(|(first, _)| first.cause == problem.cause)
        {
            Some((_, more)) => *more += 1,
            None => causes.push((problem, 0)),
        }
    }
    html! {
        @if !causes.is_empty() {
            h2 { (heading) }
            ul {
                @for (Problem { job, cause }, more) in causes.iter().take(MOST_CAUSES) {
                    li { b { (job) } @if *more > 0 { " and " (more) " more" } ": " (cause) }
                }
                @if causes.len() > MOST_CAUSES { li { (causes.len() - MOST_CAUSES) " other causes" } }
            }
        }
    }
}

fn speeds(timings: &[Timing]) -> Markup {
    let peers = BTreeSet::from_iter(timings.iter().flat_map(|timing| timing.ratios.keys()));
    let against = Vec::from_iter(peers.iter().map(|peer| format!("against {peer}")));
    let header = (["call", "time", "speed"].into_iter())
        .chain(against.iter().map(String::as_str))
        .chain(["configuration"]);
    let row = |timing: &Timing| {
        let time = format!("{} us", figure(timing.seconds * 1e6));
        let ratios = peers.iter().map(|&peer| timing.ratios.get(peer));
        let mut cells = vec![timing.case.clone(), time, timing.speed.clone()];
        cells.extend(ratios.map(|ratio| ratio.map_or("-".into(), |ratio| format!("{ratio:.2}x"))));
        cells.push(timing.configuration.clone().unwrap_or("-".into()));
        cells
    };
    html! {
        p.note {
            "After tuning. Every result was checked before it was timed."
            @if !peers.is_empty() { " Above 1x, weftblas is faster than the other library." }
        }
        (table(header, timings.iter().map(row)))
    }
}

/// One line for each routine and kernel, with its types side by side.
fn check(check: &Check) -> Markup {
    let mut lines = BTreeMap::<&str, Vec<String>>::new();
    for (subject, tally) in &check.subjects {
        let (heading, dtype) = subject.rsplit_once(' ').unwrap_or_default();
        lines.entry(heading).or_default().push(match tally.failed {
            0 => format!("{dtype}: {}", tally.passed),
            failed => format!("{dtype}: {} ({failed} FAILED)", tally.passed),
        });
    }
    let rows = (lines.into_iter()).map(|(heading, cells)| vec![heading.into(), cells.join(", ")]);
    html! {
        details {
            summary { "Each routine and kernel" }
            (table(["routine and kernel", "cases passed"], rows))
        }
    }
}

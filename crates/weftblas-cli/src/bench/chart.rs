//! A run's ratios as one SVG: a row for each case, and a panel for each peer.

use maud::{Markup, PreEscaped, html};

use super::results::{Results, Row};
use crate::output::shorten;

pub const MARGIN: f64 = 12.0;
const LINE: f64 = 20.0;
/// The top of the first row.
const TOP: f64 = 124.0;
/// At least the mean width of a character.
pub const CHARACTER: f64 = 7.2;
const SPEED_COLUMN: f64 = 96.0;
const PANEL: f64 = 280.0;
/// Kept free at each end of an axis, for the label of the longest bar.
const LABEL: f64 = 44.0;

/// It paints its own background, since a page's theme need not be the system's.
pub fn frame([width, height]: [f64; 2], title: &str, subtitle: &str, body: Markup) -> Markup {
    html! {
        svg.ratios xmlns="http://www.w3.org/2000/svg" role="img" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) }
        {
            style { (PreEscaped(include_str!("chart.css"))) }
            rect.paper width=(width) height=(height) rx="6" {}
            text x=(MARGIN) y="26" font-size="17" font-weight="bold" { (title) }
            text.faint x=(MARGIN) y="46" { (subtitle) }
            (body)
        }
    }
}

pub fn draw(results: &Results) -> Markup {
    let longest = results.cases.iter().map(|row| row.case.chars().count());
    let speeds = MARGIN + CHARACTER * longest.max().unwrap_or(0) as f64 + SPEED_COLUMN;
    let left_of = |peer: usize| speeds + MARGIN + PANEL * (peer - 1) as f64;
    let subtitle = results.subtitle();
    let width = left_of(results.libraries.len().max(3))
        .max(CHARACTER * subtitle.chars().count() as f64)
        .ceil();
    let bottom = top_of(results.cases.len());
    let height = bottom + 2.0 * LINE;
    let body = html! {
        text.faint x=(speeds) y=(TOP - 8.0) text-anchor="end" { "weftblas" }
        @for (index, row) in results.cases.iter().enumerate() {
            @if index % 2 == 0 { rect.stripe y=(top_of(index)) width=(width) height=(LINE) {} }
            text x=(MARGIN) y=(baseline(index)) { (row.case) }
            text x=(speeds) y=(baseline(index)) text-anchor="end" {
                (row.rate(0).as_deref().unwrap_or("failed"))
            }
        }
        @for peer in 1..results.libraries.len() {
            g transform={ "translate(" (left_of(peer).round()) ")" } { (panel(results, peer)) }
        }
        text.faint x=(MARGIN) y=(bottom + 24.0) {
            "Each panel has its own logarithmic axis. Right of 1, weftblas is " tspan.win { "faster" }
            "; left of it, " tspan.loss { "slower" } "."
            @for name in (1..results.libraries.len()).flat_map(|peer| results.stand_ins(peer)) {
                " Under cuBLAS, " (if name == "cuDNN" { "convolutions" } else { "factorisations" }) " are " (name) "'s."
            }
        }
    };
    let title = "weftblas's speed as a multiple of other libraries'";
    frame([width, height], title, &subtitle, body)
}

fn top_of(row: usize) -> f64 {
    TOP + LINE * row as f64
}

fn baseline(row: usize) -> f64 {
    top_of(row) + 14.5
}

fn panel(results: &Results, peer: usize) -> Markup {
    let axis = Axis::spanning(
        results.cases.iter().filter_map(|row| row.ratio(peer)),
        PANEL,
    );
    let bottom = top_of(results.cases.len());
    html! {
        text x=(LABEL) y=(TOP - 46.0) font-weight="bold" { "Against " (results.libraries[peer]) }
        @if let Some((mean, count)) = results.mean(peer) {
            text.faint x=(LABEL) y=(TOP - 30.0) { "geometric mean " (label(mean)) " in " (count) " cases" }
        }
        @for tick in axis.ticks() {
            @let x = axis.x(tick);
            line.par[tick == 1.0].grid[tick != 1.0] x1=(x) x2=(x) y1=(TOP - 4.0) y2=(bottom) {}
            text.faint x=(x) y=(TOP - 8.0) text-anchor="middle" { (tick) }
        }
        @for (index, row) in results.cases.iter().enumerate() { (bar(&axis, index, row, peer)) }
    }
}

fn bar(axis: &Axis, index: usize, row: &Row, peer: usize) -> Markup {
    let (par, y) = (axis.x(1.0), baseline(index));
    let Some(ratio) = row.ratio(peer) else {
        let cause = shorten(row.error(peer).unwrap_or("not run"));
        let room = ((PANEL - par) / 6.2) as usize;
        return html! {
            text.faint x=(par + 4.0) y=(y) {
                title { (cause) }
                (format!("{cause:.room$}")) @if cause.chars().count() > room { "…" }
            }
        };
    };
    let (end, lost) = (axis.x(ratio), ratio < 1.0);
    let (x, anchor) = if lost {
        (end - 4.0, "end")
    } else {
        (end + 4.0, "start")
    };
    html! {
        rect class=(if lost { "loss" } else { "win" }) x=(end.min(par)) y=(top_of(index) + 4.0)
            width=((end - par).abs()) height=(LINE - 8.0) {}
        text.loss[lost] x=(x) y=(y) text-anchor=(anchor) { (label(ratio)) }
    }
}

fn label(ratio: f64) -> String {
    let decimals = (2.0 - ratio.log10().floor()).clamp(0.0, 2.0) as usize;
    format!("{ratio:.decimals$}")
}

/// A logarithmic axis across a panel, from a half or less to two or more.
pub struct Axis {
    width: f64,
    least: f64,
    most: f64,
}

impl Axis {
    pub fn spanning(ratios: impl Iterator<Item = f64>, width: f64) -> Self {
        let widen = |(least, most): (f64, f64), ratio| (least.min(ratio), most.max(ratio));
        let (least, most) = ratios.fold((0.5, 2.0), widen);
        Self { width, least, most }
    }

    /// To half a pixel, which keeps the file's numbers short.
    pub fn x(&self, ratio: f64) -> f64 {
        let share = (ratio / self.least).log(self.most / self.least);
        (2.0 * (LABEL + share * (self.width - 2.0 * LABEL))).round() / 2.0
    }

    pub fn ticks(&self) -> impl Iterator<Item = f64> {
        let base: f64 = if self.most / self.least > 50.0 {
            10.0
        } else {
            2.0
        };
        let powers = (-6..=6).map(move |exponent| base.powi(exponent));
        powers.filter(|tick| (self.least..=self.most).contains(tick))
    }
}

//! Random calls as one SVG: a row for each subset, with a dot for each case.

use maud::{Markup, html};

use super::chart::{Axis, CHARACTER, MARGIN, frame};
use super::random::{Drawn, Subset};
use super::results::Results;

const WIDTH: f64 = 860.0;
const TOP: f64 = 100.0;
const ROW: f64 = 46.0;
/// The left edge of the axis, and its width.
const PLOT: [f64; 2] = [170.0, 580.0];
/// The right edges of the means and of the least ratios.
const COLUMNS: [f64; 2] = [WIDTH - 76.0, WIDTH - 20.0];

pub fn draw(results: &Results, drawn: &Drawn, peer: &str) -> Markup {
    let ratios = drawn.subsets.iter().flat_map(|subset| &subset.ratios);
    let axis = Axis::spanning(ratios.map(|(ratio, _)| *ratio), PLOT[1]);
    let bottom = TOP + ROW * drawn.subsets.len() as f64;
    let first = drawn.subsets.first();
    let title = match first.and_then(|subset| Some((subset, subset.geometric_mean?))) {
        Some((subset, mean)) => format!(
            "{} on {} random shapes: {mean:.2} times {peer}'s speed",
            subset.title,
            subset.ratios.len()
        ),
        None => format!("weftblas's speed on random shapes, as a multiple of {peer}'s"),
    };
    let subtitle = results.subtitle();
    let width = WIDTH
        .max(CHARACTER * subtitle.chars().count() as f64)
        .ceil();
    let body = html! {
        text.faint x=(MARGIN) y="63" { (drawn) }
        @for (x, name) in COLUMNS.into_iter().zip(["mean", "least"]) {
            text.faint x=(x) y=(TOP - 8.0) text-anchor="end" { (name) }
        }
        @for index in (0..drawn.subsets.len()).step_by(2) {
            rect.stripe y=(TOP + ROW * index as f64) width=(width) height=(ROW) {}
        }
        @for tick in axis.ticks().chain([0.8]) {
            @let x = PLOT[0] + axis.x(tick);
            line.par[tick == 1.0].grid[tick != 1.0] x1=(x) x2=(x) y1=(TOP - 4.0) y2=(bottom) {}
            text.faint x=(x) y=(TOP - 8.0) text-anchor="middle" { (tick) }
        }
        @for (index, subset) in drawn.subsets.iter().enumerate() {
            (row(&axis, subset, TOP + ROW * (index as f64 + 0.5)))
        }
        text.faint x=(MARGIN) y=(bottom + 24.0) {
            "A dot is one shape, and a bar the geometric mean. Right of 1, weftblas is "
            tspan.win { "faster" } " than " (peer) "; left of it, " tspan.loss { "slower" } "."
        }
    };
    frame([width, bottom + 40.0], &title, &subtitle, body)
}

fn row(axis: &Axis, subset: &Subset, middle: f64) -> Markup {
    let weight = if subset.part.is_none() {
        "bold"
    } else {
        "normal"
    };
    let indent = subset.part.map_or(0.0, |_| MARGIN);
    // Multiples of the golden ratio spread the dots evenly over the row's height.
    let height =
        |index: usize| (((index as f64 * 0.618 + 0.5).fract() - 0.5) * (ROW - 16.0)).round();
    html! {
        text x=(MARGIN + indent) y=(middle + 4.5) font-weight=(weight) { (subset.title) }
        @for (index, (ratio, case)) in subset.ratios.iter().enumerate() {
            circle class=(if *ratio < 1.0 { "loss" } else { "win" }) r="3" fill-opacity="0.65"
                cx=(PLOT[0] + axis.x(*ratio)) cy=(middle + height(index))
            {
                title { (format!("{case}: {ratio:.2}")) }
            }
        }
        @if let (Some(mean), Some(least)) = (subset.geometric_mean, subset.least) {
            rect x=(PLOT[0] + axis.x(mean) - 1.5) y=(middle - ROW / 2.0 + 4.0) width="3" height=(ROW - 8.0) {}
            @for (x, ratio) in COLUMNS.into_iter().zip([mean, least]) {
                text x=(x) y=(middle + 4.5) text-anchor="end" font-weight=(weight) { (format!("{ratio:.2}")) }
            }
        }
    }
}

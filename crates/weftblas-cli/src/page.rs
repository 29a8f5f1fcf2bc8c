//! Self-contained HTML pages. `maud` escapes every text that goes into one.

use std::path::Path;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::destination;

/// Writes a page with a heading, a line under it, and `body`.
pub fn write(path: &Path, title: &str, subtitle: &str, body: Markup) -> Result<()> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { h1 { (title) } p.note { (subtitle) } (body) }
        }
    };
    destination::write(path, |file| Ok(file.write_all(page.0.as_bytes())?))
}

/// What the colours of up to four series mean.
pub fn legend(series: &[&str]) -> Markup {
    html! {
        p.legend {
            @for (index, name) in series.iter().enumerate() {
                span { i class={ "series" (index) } {} (name) }
            }
        }
    }
}

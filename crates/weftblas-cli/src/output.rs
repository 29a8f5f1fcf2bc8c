//! Where results go: tables and JSON on standard output.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use serde::Serialize;

/// A borderless table with this header.
pub fn table<T: ToString>(header: impl IntoIterator<Item = T>) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
}

static CARRIES_A_FILE: AtomicBool = AtomicBool::new(false);

/// Leaves standard output to a file's contents: [`print`] writes to standard error from now on.
pub fn leave_standard_output() {
    CARRIES_A_FILE.store(true, Relaxed);
}

/// Prints a line. Unlike `println!`, it does not panic when the reader has left (`| head`).
pub fn print(text: impl Display) -> Result<()> {
    let written = match CARRIES_A_FILE.load(Relaxed) {
        true => writeln!(io::stderr(), "{text}"),
        false => writeln!(io::stdout(), "{text}"),
    };
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that fails.
macro_rules! say {
    ($($format:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($format)*);
    }};
}
pub(crate) use say;

/// Prints a table without trailing spaces.
pub fn print_table(table: &Table) -> Result<()> {
    print(table.trim_fmt())
}

/// Prints one JSON document.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// A measurement, with at least three significant digits and no exponent.
pub fn figure(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

/// `1 row`, `2 rows`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A message on one line, cut so that a compiler's log does not bury a table.
pub fn shorten(message: &str) -> String {
    format!(
        "{:.400}",
        message.split_whitespace().collect::<Vec<_>>().join(" ")
    )
}

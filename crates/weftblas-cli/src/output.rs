//! Where results go: tables and JSON on standard output, and whole files.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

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

/// Prints a line. Unlike `println!`, it does not panic when the reader has left (`| head`).
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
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

/// Writes a file beside `path` and renames it, so a failure leaves an existing file as it was.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let replace = || -> Result<()> {
        // Renaming would put a plain file in the place of a pipe, a device or a link.
        if path.metadata().is_ok_and(|facts| !facts.is_file()) {
            let mut writer = BufWriter::new(File::options().write(true).open(path)?);
            write(&mut writer)?;
            return Ok(writer.flush()?);
        }
        let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let builder = &mut tempfile::Builder::new();
        // Temporary files are private by default; a result follows the umask.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        let mut writer = BufWriter::new(&mut file);
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        file.persist(path).map_err(|failed| failed.error)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

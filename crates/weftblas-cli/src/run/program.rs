//! Starting a program with the library preloaded.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use weftblas_run::{TALLY_VARIABLE, Tally};

use super::{Args, child, library, summary};
use crate::Globals;
use crate::output::say;

/// Returns only with an error: otherwise this process ends as the program does.
pub fn run(globals: &Globals, args: Args) -> Result<()> {
    let (program, arguments) = args.command.split_first().context("name a program")?;
    let mut command = Command::new(program);
    command.args(arguments);
    preload(&mut command, &library::find()?)?;
    if let Some(device) = &globals.device {
        command.env("WEFT_DEVICE", device);
    }
    if args.quiet {
        cannot_start(program, command.exec());
    }

    let no_tally = "cannot make the summary's temporary file; set TMPDIR, or use --quiet";
    let file = tempfile::NamedTempFile::with_prefix("weft-run-").context(no_tally)?;
    let tally = Tally::create(file.as_file()).context(no_tally)?;
    let ended = child::run(command.env(TALLY_VARIABLE, file.path()));
    drop(file);
    let status = ended.unwrap_or_else(|error| cannot_start(program, error));
    match globals.json {
        true => say!("{}", serde_json::to_string(&tally.totals())?),
        false => say!("{}", summary::text(&tally.totals())),
    }
    child::end_as(status)
}

/// Ours goes first, so that a BLAS that was preloaded already is the next one.
fn preload(command: &mut Command, library: &Path) -> Result<()> {
    let has = |letter| library.as_os_str().as_encoded_bytes().contains(&letter);
    ensure!(
        !(has(b':') || has(b' ') && has(b';')),
        "the system's loader cannot take the path {}, for its colon or semicolon",
        library.display()
    );
    let inherited = |name| std::env::var_os(name).unwrap_or_default();
    let mut entry = library.as_os_str();
    // LD_PRELOAD is split at spaces too, but the search path is not.
    if let (true, Some(folder), Some(name)) = (has(b' '), library.parent(), library.file_name()) {
        command.env(
            "LD_LIBRARY_PATH",
            joined(&inherited("LD_LIBRARY_PATH"), folder.as_os_str()),
        );
        entry = name;
    }
    command.env("LD_PRELOAD", joined(entry, &inherited("LD_PRELOAD")));
    Ok(())
}

fn joined(first: &OsStr, second: &OsStr) -> OsString {
    let parts: Vec<_> = [first, second]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect();
    parts.join(OsStr::new(":"))
}

/// Ends with a shell's statuses.
fn cannot_start(program: &OsStr, error: io::Error) -> ! {
    say!("weft: cannot run {program:?}: {error}");
    std::process::exit(if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    })
}

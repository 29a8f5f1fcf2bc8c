//! The `weft` command, as a user runs it. NumPy writes and judges the `.npy` files.

mod bench;
mod check;
mod db;
mod devices;
mod interleave;
mod multiply;
#[cfg(target_os = "linux")]
mod run;
mod solve;
mod tune;
mod warm;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

/// `weft` with these arguments. A `|` separates them, as some hold spaces.
fn weft(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_weft"));
    command.args(arguments.split('|'));
    command
}

/// The same in a folder, with spaces between the arguments.
fn weft_in(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = weft(&arguments.replace(' ', "|"));
    command.current_dir(folder);
    command
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Standard output of a command that must succeed.
#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    assert!(
        status.success(),
        "{command:?}: {}{}",
        text(&stdout),
        text(&stderr)
    );
    text(&stdout)
}

#[track_caller]
fn json(command: &mut Command) -> Value {
    serde_json::from_str(&succeeds(command.arg("--json"))).unwrap()
}

/// Runs a command that must fail, without a panic, and say `words`. Returns its standard output.
#[track_caller]
fn fails(command: &mut Command, words: &str) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    assert!(
        matches!(status.code(), Some(1 | 2)),
        "{command:?}: {status}: {}",
        text(&stderr)
    );
    assert!(
        text(&stderr).contains(words),
        "{command:?} did not say {words:?}: {}",
        text(&stderr)
    );
    text(&stdout)
}

#[track_caller]
fn numpy(folder: &Path, code: &str) {
    let program = format!("import numpy as np\nrng = np.random.default_rng(0)\n{code}");
    succeeds(
        Command::new("python3")
            .args(["-c", &program])
            .current_dir(folder),
    );
}

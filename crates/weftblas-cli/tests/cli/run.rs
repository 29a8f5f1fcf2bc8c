//! `weft run` and `weft tune --offload`, under a shell and under PyPI's NumPy and SciPy.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::{fails, json, succeeds, text, weft};

fn shell(options: &str, script: &str) -> Command {
    let mut command = weft(options);
    command.args(["sh", "-c", script]).env_remove("LD_PRELOAD");
    command
}

/// The summary of a Python program that must succeed.
#[track_caller]
fn summary_of(command: &mut Command, program: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("program.py");
    fs::write(&file, format!("import numpy as np\n{program}")).unwrap();
    let output = command.arg("python3").arg(file).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stderr)
}

/// The calls of a routine that a summary in JSON has on devices, with each device's index.
fn on_devices(summary: &str, routine: &str) -> Vec<[u64; 2]> {
    let summary: Value = serde_json::from_str(summary.lines().last().unwrap()).unwrap();
    let rows = summary["routines"].as_array().unwrap().iter();
    let rows = rows.filter(|row| row["routine"] == routine && row["place"] == "device");
    let mut rows: Vec<_> = rows
        .map(|row| ["index", "calls"].map(|field| row[field].as_u64().unwrap()))
        .collect();
    rows.sort();
    rows
}

fn always() -> Command {
    let mut command = weft("run|--json");
    command.env("WEFT_OFFLOAD", "always");
    command
}

/// A shell that has run `script` up to its first line of output.
fn started(script: &str) -> (Child, BufReader<std::process::ChildStdout>) {
    let mut command = shell("run", script);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    (child, output)
}

#[test]
fn arguments_streams_and_the_status_pass_through() {
    for options in ["run", "run|--", "run|--quiet"] {
        let mut command = shell(options, r#"cat; printf '[%s]' "$@"; echo said >&2; exit 7"#);
        command
            .args(["sh", "--help", "--", "", "a b", "--device=9"])
            .stdin(Stdio::piped());
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(b"given ").unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(7));
        assert_eq!(
            text(&output.stdout),
            "given [--help][--][][a b][--device=9]"
        );
        let errors = text(&output.stderr);
        match options.ends_with("quiet") {
            true => assert_eq!(errors, "said\n"),
            false => assert!(
                errors.starts_with("said\nweftblas: no BLAS or LAPACK call reached it"),
                "{errors}"
            ),
        }
    }
}

#[test]
fn a_program_that_cannot_start_gives_a_shells_status() {
    for (program, status) in [("no-such-program", 127), ("/dev/null", 126)] {
        let output = weft("run").arg(program).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(text(&output.stderr).contains(&format!("cannot run {program:?}")));
    }
    fails(
        weft("run|true").env("WEFT_LIBRARY", "/nowhere.so"),
        "WEFT_LIBRARY names /nowhere.so",
    );
}

#[test]
fn signals_pass_both_ways() {
    let died = shell("run", "kill -SEGV $$")
        .current_dir(std::env::temp_dir())
        .output()
        .unwrap();
    assert_eq!(died.status.signal(), Some(libc::SIGSEGV));

    let (mut child, _output) = started("trap 'exit 9' TERM; echo; while sleep 0.05; do :; done");
    succeeds(Command::new("sh").args(["-c", &format!("kill {}", child.id())]));
    assert_eq!(child.wait().unwrap().code(), Some(9));

    let (mut child, mut output) =
        started("echo; for i in $(seq 600); do sleep 0.1; done; echo survived");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 0);

    let ignoring = r#"trap '' HUP; exec "$0" run sh -c 'kill -HUP $$; echo alive'"#;
    let said = succeeds(Command::new("sh").args(["-c", ignoring, env!("CARGO_BIN_EXE_weft")]));
    assert_eq!(said, "alive\n");
}

#[test]
fn an_existing_preload_is_kept_and_the_librarys_path_may_have_spaces() {
    let said = succeeds(shell("run", "echo $LD_PRELOAD").env("LD_PRELOAD", "libm.so.6"));
    let library = said.strip_suffix(":libm.so.6\n").unwrap();

    let folder = tempfile::TempDir::with_prefix("my projects").unwrap();
    let link = folder.path().join(Path::new(library).file_name().unwrap());
    std::os::unix::fs::symlink(library, &link).unwrap();
    succeeds(shell("run", "grep -q weftblas_netlib /proc/self/maps").env("WEFT_LIBRARY", link));
}

#[test]
fn a_static_program_is_named_as_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("empty.c"), "int main(void) {}").unwrap();
    succeeds(
        Command::new("cc")
            .args(["-static", "empty.c"])
            .current_dir(&folder),
    );
    let output = weft("run|./a.out").current_dir(&folder).output().unwrap();
    assert!(text(&output.stderr).contains("linked statically"));
}

#[test]
fn small_calls_never_load_the_driver_and_large_ones_say_why_they_stayed() {
    let program = "a = np.ones((200, 200))
assert (a @ a == 200).all() and a[0] @ a[0] == 200
assert 'libOpenCL' not in open('/proc/self/maps').read()";
    let summary = summary_of(&mut weft("run"), program);
    assert!(
        summary.starts_with("weftblas: 0 calls on the device, "),
        "{summary}"
    );
    assert!(
        summary.contains("on the host: 1 dgemm\n    because there was too little work"),
        "{summary}"
    );

    let summary = summary_of(weft("run").env("WEFT_OFFLOAD", "never"), program);
    assert!(
        summary.contains("because WEFT_OFFLOAD is never"),
        "{summary}"
    );
}

#[test]
fn numpy_and_scipy_reach_the_device_in_one_process() {
    let program = "from scipy.linalg import blas
a = np.arange(900.0).reshape(30, 30)
right = np.einsum('ij,jk', a, a)
assert (a @ a == right).all() and (blas.dgemm(2.0, a, a) == 2 * right).all()";
    assert!(matches!(
        on_devices(&summary_of(&mut always(), program), "dgemm")[..],
        [[_, 2]]
    ));
}

#[test]
fn workers_are_counted_whether_forked_or_spawned() {
    let program = "import multiprocessing
def square(n):
    return (np.ones((n, n)) @ np.ones((n, n))).sum()
def in_workers(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(square, [30, 31]) == [30**3, 31**3]
if __name__ == '__main__':
    in_workers('spawn')
    square(30)
    in_workers('fork')";
    let summary = summary_of(&mut always(), program);
    // The forked one leaves its parent's device alone.
    assert!(
        matches!(on_devices(&summary, "dgemm")[..], [[_, 3]]),
        "{summary}"
    );
    assert!(summary.contains("\"forwarded\":2,"), "{summary}");
}

#[test]
fn ranks_get_a_device_each_unless_one_is_named() {
    let as_rank_1 = |command: &mut Command| {
        command
            .env("POCL_DEVICES", "pthread pthread")
            .env("OCL_ICD_VENDORS", "pocl.icd");
        let summary = summary_of(
            command.env("SLURM_LOCALID", "1"),
            "np.ones((30, 30)) @ np.ones((30, 30))",
        );
        on_devices(&summary, "dgemm")
    };
    assert_eq!(as_rank_1(always().env_remove("WEFT_DEVICE")), [[1, 1]]);
    assert_eq!(as_rank_1(always().arg("--device=0")), [[0, 1]]);
}

#[test]
fn thresholds_measured_ahead_serve_a_later_run() {
    let home = tempfile::tempdir().unwrap();
    let at_home = |arguments| {
        let mut command = weft(arguments);
        command.env("WEFT_HOME", home.path());
        command
    };
    let tuned = json(&mut at_home("tune|--offload|gemm|--budget=10m"));
    let thresholds = tuned["thresholds"].as_array().unwrap();
    assert_eq!(thresholds.len(), 2, "{tuned}");
    assert!(
        thresholds
            .iter()
            .all(|row| row["result"] == "device" || row["result"] == "host")
    );

    let summary = summary_of(
        &mut at_home("run"),
        "np.ones((1700, 1700)) @ np.ones((1700, 1700))",
    );
    let is_settled = ["1 calls on the device", "faster"].map(|words| summary.contains(words));
    assert!(
        is_settled.contains(&true) && !summary.contains("timing"),
        "{summary}"
    );

    fails(
        &mut at_home("tune|--offload|axpy"),
        "\"axpy\" has no threshold",
    );
    fails(
        &mut at_home("tune|--offload|--blas=libm.so.6"),
        "neither a BLAS nor a LAPACK",
    );
}

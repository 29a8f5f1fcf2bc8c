//! `weft interleave`, and the other commands that stream from the host.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{fails, json, numpy, succeeds, weft};

const BRIEFLY: &str = "interleave|--width=32|--seconds=0.05";

fn weft_at(folder: &TempDir, arguments: &str) -> Command {
    let mut command = weft(arguments);
    command.current_dir(folder).env("WEFT_HOME", folder.path());
    command
}

/// One field of every run, each of which must be verified and have its figures.
fn column(runs: &Value, field: &str) -> Value {
    let check = |run: &Value| {
        let [rate, p50, p99] = ["rate", "p50_ms", "p99_ms"].map(|name| run[name].as_f64().unwrap());
        assert!(
            run["verified"] == true && rate > 0.0 && 0.0 < p50 && p50 <= p99,
            "{run}"
        );
        run[field].clone()
    };
    runs.as_array().unwrap().iter().map(check).collect()
}

#[test]
fn compares_one_lane_off_classic_and_auto_and_draws_them() {
    let folder = tempdir().unwrap();
    let arguments = format!("{BRIEFLY}|--lanes=2|--gates|--report=page.html");
    let runs = json(&mut weft_at(&folder, &arguments));
    assert_eq!(column(&runs, "lanes"), json!([1, 2, 2, 2, 2]));
    assert_eq!(column(&runs, "interleave"), json!([0, 0, 40, "auto", 0]));
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("2 lanes, off") && page.contains("2 lanes, auto"));
    assert_eq!(page.matches("class=\"lane\"").count(), 4);
    assert!(page.contains("title=\"multiply "));
}

#[test]
fn scrypt_runs_a_file_of_uneven_lanes_on_two_devices() {
    let folder = tempdir().unwrap();
    let config = "\u{feff}[[device]]\r
name = 0\r
interleave = 25\r
lanes = [{ batch = 2 }, { batch = 3 }]\r
[[device]]
name = '1'
lanes = 1
batch = 1
work_group = 1
";
    fs::write(folder.path().join("lanes.toml"), config).unwrap();
    let mut command = weft_at(
        &folder,
        "interleave|--workload=scrypt|--seconds=0.1|--config=lanes.toml",
    );
    let runs = json(command.env("POCL_DEVICES", "pthread pthread"));
    assert_eq!(column(&runs, "batches"), json!([[2, 3], [1]]));
    assert_eq!(column(&runs, "interleave"), json!([25, "auto"]));
}

#[test]
fn a_search_is_stored_and_used_by_the_next_run() {
    let folder = tempdir().unwrap();
    let arguments = format!("{BRIEFLY}|--interleave=0");
    let found = json(&mut weft_at(
        &folder,
        &format!("{arguments}|--search|--batch=24"),
    ));
    let next = json(&mut weft_at(&folder, &arguments));
    assert_eq!(column(&next, "batches"), column(&found, "batches"));
    let listed = succeeds(&mut weft_at(&folder, "db|list"));
    assert!(
        listed.contains("lanes=") && !listed.contains("no family"),
        "{listed}"
    );
}

#[test]
fn mistakes_name_the_key_the_line_and_the_range() {
    let folder = tempdir().unwrap();
    let setting = "`interleave` must be \"auto\" or a whole number from 0 to 100";
    for (line, message) in [
        ("interleave = 101", setting),
        ("interleave = -1", setting),
        ("interleave = 0.4", setting),
        ("lanes = 0", "`lanes` must be a whole number from 1 to 64"),
        ("lanes = []", "`lanes` must list from 1 to 64"),
        (
            "lanes = [{ batch = 1.5 }]",
            "`batch` must be a whole number from 1 to",
        ),
        (
            "work_group = 0",
            "`work_group` must be a whole number from 1 to",
        ),
        (
            "threads = 2",
            "unknown key `threads`; the keys here are `name`",
        ),
        (
            "name = 'abacus'",
            "`name`: no device matches \"abacus\"; the devices are numbered 0:",
        ),
        ("[[device]]", "`device`"),
    ] {
        fs::write(
            folder.path().join("bad.toml"),
            format!("\n[[device]]\n{line}\n"),
        )
        .unwrap();
        let mut command = weft_at(&folder, "interleave|--config=bad.toml");
        fails(&mut command, &format!("line 3: {message}"));
    }
    fails(&mut weft("interleave|--interleave|-1"), setting);
    fails(&mut weft("interleave|--lanes=0"), "from 1 to 64");
    fails(
        &mut weft("interleave|--width=16384|--batch=16000000"),
        "`batch` must be from 1 to",
    );
}

#[test]
fn gemm_streams_files_past_the_memory_limit() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "for name, shape in dict(a=(2, 700, 600), b=(500, 600), bias=(500,)).items():
    np.save(name, rng.integers(-9, 9, shape).astype('f4'))
np.save('old', np.asfortranarray(rng.integers(-9, 9, (2, 700, 500)).astype('f4')))",
    );
    let arguments =
        "gemm|a.npy|b.npy|--transpose-b|--add=old.npy|--bias=bias.npy|--activation=relu";
    succeeds(weft_at(&folder, arguments).args(["--memory-limit=1", "-oc.npy"]));
    numpy(
        folder.path(),
        "a, b, old, bias, c = (np.load(f'{name}.npy') for name in ['a', 'b', 'old', 'bias', 'c'])
assert np.array_equal(c, np.maximum(a @ b.T + old + bias, 0))",
    );
    let timings = json(&mut weft("bench|--host=200|--against=none"));
    assert!(timings["timings"][0]["seconds"].as_f64().unwrap() > 0.0);
}

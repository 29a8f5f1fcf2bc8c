//! `weft report`, with a sound driver and with ones that crash, hang and talk too much.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use weftblas::internals::db::{DeviceRows, Row, Store};
use weftblas::internals::{Key, candidates, family};
use weftblas::{DType, Device};

use crate::process::interposed;

const USER: &str = "wilhelmina";
/// A few cases to check and one call to time, but no shape to tune, so the run ends long before its budget.
const UNTUNED: &str = "--only axpy,map,f32 --only axpy,16777216 --jobs 1 --budget 1h";
const HOSTILE: &str = "<script>alert(1)</script> & \"Sons\"";

fn weft(folder: &Path, arguments: &str) -> Command {
    let mut command = interposed(env!("CARGO_BIN_EXE_weft-under-test"), &folder.join("home"));
    (command.args(arguments.split(' ')).current_dir(folder)).env("USER", USER);
    command
}

/// The JSON and the page, which must hold nothing private and nothing that a browser runs or fetches.
fn report(folder: &Path, options: &str, variables: &[(&str, &str)]) -> (Value, String) {
    let mut command = weft(folder, "report -o r.html --json");
    let output = command
        .args(options.split(' '))
        .envs(variables.iter().copied())
        .output();
    let Output {
        status,
        stdout,
        stderr,
    } = output.unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    let page = fs::read_to_string(folder.join("r.html")).unwrap();
    for private in [USER, folder.to_str().unwrap(), "/opt"] {
        assert!(!page.contains(private), "{private}: {page}");
        assert!(!String::from_utf8_lossy(&stdout).contains(private));
    }
    for active in ["<script", "<img", "src=\"", "href=", "url("] {
        assert!(!page.contains(active), "{active}: {page}");
    }
    (serde_json::from_slice(&stdout).unwrap(), page)
}

fn rows(folder: &Path) -> Vec<DeviceRows> {
    let contents = Store::at(&folder.join("home")).without_shipped().read();
    weftblas::internals::db::merge(contents.devices)
}

#[test]
fn a_page_has_results_and_rows_that_can_be_imported() {
    let [here, there] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let device = Device::open_default().unwrap();
    let mut info = device.info().clone();
    info.name = HOSTILE.replace('/', "");
    let key = Key::new(family("map").unwrap(), DType::C32, 0, &[4096]);
    let row = Row::measured(&info, &key, &[(candidates(&device, &key)[0], 1e-6)]);
    let earlier = [DeviceRows::of(&info, vec![row])];
    Store::at(&here.path().join("home")).add(&earlier).unwrap();

    let (json, page) = report(here.path(), UNTUNED, &[("FAULTS_NAME", &info.name)]);
    assert_eq!(json["device"]["name"], info.name);
    assert!(
        page.contains("weftblas on &lt;script&gt;alert(1)"),
        "{page}"
    );
    assert_eq!(json["problems"], Value::Array(Vec::new()));
    assert!(json["check"]["passed"].as_u64().unwrap() > 0, "{json}");
    let timing = &json["timings"][0];
    assert!(page.contains(timing["speed"].as_str().unwrap()), "{page}");

    fs::write(there.path().join("r.html"), page).unwrap();
    let import = weft(there.path(), "db import r.html").output().unwrap();
    assert!(import.status.success(), "{import:?}");
    assert_eq!(rows(there.path()), rows(here.path()));
}

#[test]
fn what_is_tuned_is_stored_and_shared() {
    let folder = tempfile::tempdir().unwrap();
    let (json, page) = report(folder.path(), "--only axpy,f32,65536 --budget 12s", &[]);
    assert_eq!(json["problems"], Value::Array(Vec::new()));
    // A busy machine may get no further than the check.
    assert!(
        page.contains("<h2>Tuning") || page.contains("the budget ran out"),
        "{page}"
    );
    assert_eq!(
        json["rows"],
        serde_json::to_value(rows(folder.path())).unwrap()
    );
}

#[test]
fn a_page_is_written_whatever_the_driver_does() {
    let log = format!("/opt/sdk/k.cl:1: {USER} may not <img src=x> \"{HOSTILE}\"");
    for (fault, value, options, words) in [
        (
            "FAULTS_CRASH",
            "clGetPlatformIDs",
            "--budget 10m",
            "opening the device</b>: the process crashed",
        ),
        (
            "FAULTS_HANG",
            "clCreateContext",
            "--budget 1s",
            "opening the device</b>: it hung",
        ),
        (
            "FAULTS_CRASH",
            "clCreateBuffer",
            "--only axpy,f32 --jobs 1 --budget 10m",
            "more: the process crashed",
        ),
        (
            "FAULTS_BUILD_LOG",
            &log,
            UNTUNED,
            "[path] [user] may not &lt;img src=x&gt;",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (json, page) = report(folder.path(), options, &[(fault, value)]);
        assert!(page.contains(words), "{fault}={value}: {page}");
        assert_eq!(json["check"]["passed"], 0);
        assert_eq!(json["timings"], Value::Array(Vec::new()));
    }
}

#[test]
fn a_mistake_leaves_an_earlier_page_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("r.html"), "earlier").unwrap();
    for (arguments, words) in [
        ("report -o r.html --device nonesuch", "no device matches"),
        ("report -o r.html --budget 0", "--budget must be"),
        ("report -o r.html --only nonesuch", "nothing matches"),
        ("report -o missing/r.html", "there is no folder"),
    ] {
        let output = weft(folder.path(), arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(words));
    }
    assert_eq!(fs::read(folder.path().join("r.html")).unwrap(), b"earlier");
}

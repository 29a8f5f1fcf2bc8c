use std::fs;
use std::process::Command;

use crate::{fails, json, succeeds, weft};

#[test]
fn every_listed_case_runs_in_child_processes() {
    let selection = "check|--quick|--jobs|2|--only|gemm tuned f32";
    let listed = succeeds(weft(selection).arg("--list"));
    let results = json(&mut weft(selection));
    assert_eq!(results["passed"], listed.lines().count());
    assert_eq!(results["results"][0]["subject"], "gemm tuned f32");
    assert_eq!(listed, succeeds(weft(selection).arg("--list")));
    assert_ne!(
        listed,
        succeeds(weft(selection).args(["--list", "--seed", "1"]))
    );
}

#[test]
fn a_case_that_takes_too_long_fails_and_the_check_goes_on() {
    let mut command =
        weft("check|--quick|--timeout|1ns|--only|gemm tuned f32|--only|gemm tuned c32");
    let table = fails(&mut command, "the check failed");
    assert!(
        table.contains("no result in 1ns") && table.contains("not run"),
        "{table}"
    );
    assert!(table.contains("0 passed and 4 failed"), "{table}");
}

/// One small reduction on Oclgrind, whose kernel is compiled after the text `sabotage`.
fn simulated(sabotage: &str, check: impl FnOnce(&mut Command)) {
    let header = tempfile::NamedTempFile::new().unwrap();
    fs::write(&header, sabotage).unwrap();
    let options = format!("-include {}", header.path().display());
    check(
        weft("check|--quick|--pretend|phone|--device|oclgrind|--only|asum reduce f32 packed")
            .env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
            .env("OCLGRIND_BUILD_OPTIONS", options),
    );
}

#[test]
fn a_race_fails_the_check_though_the_result_is_right() {
    simulated("", |command| assert_eq!(json(command)["passed"], 1));
    simulated("#define barrier(fence) barrier(0)", |command| {
        fails(command, "the simulator reports: Read-write data race");
    });
}

#[test]
fn the_simulator_itself_holds_kernels_to_a_phones_local_memory() {
    let hoarding = "#define barrier(fence) local volatile char PASTE(hoard, __LINE__)[8192]; \
                    PASTE(hoard, __LINE__)[get_local_id(0)] = 0; barrier(fence)";
    simulated(hoarding, |command| {
        fails(command, "exceeds device maximum of 16384");
    });
}

#[test]
fn checking_nothing_is_an_error() {
    fails(&mut weft("check|--only|quantum"), "no case matches");
    fails(
        &mut weft("check|--pretend|phone|--only|f64"),
        "no case matches",
    );
    fails(&mut weft("check|--kernel|tiles BM=3"), "BM= one of");
}

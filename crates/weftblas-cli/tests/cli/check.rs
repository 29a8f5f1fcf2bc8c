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

/// A quick check on Oclgrind, whose kernels are compiled after the text `sabotage`.
fn on_simulator(options: &str, sabotage: &str, check: impl FnOnce(&mut Command)) {
    let header = tempfile::NamedTempFile::new().unwrap();
    fs::write(&header, sabotage).unwrap();
    let include = format!("-include {}", header.path().display());
    check(
        weft(&format!("check|--quick|--device|oclgrind|{options}"))
            .env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
            .env("OCLGRIND_BUILD_OPTIONS", include),
    );
}

/// One small reduction.
fn simulated(sabotage: &str, check: impl FnOnce(&mut Command)) {
    on_simulator(
        "--pretend|phone|--only|asum reduce f32 packed",
        sabotage,
        check,
    );
}

/// One product of three steps, by two warps with the model of the chip's matrix instruction.
fn modelled(chip: &str, stages: &str, sabotage: &str, check: impl FnOnce(&mut Command)) {
    let config = format!("matrix-tiles BM=32 BN=16 BK=32 WM=16 WN=16 {stages} PACK=0");
    let cases = "--sample|1|--only|gemm f16 aligned 32x13x72|--only|gemm f16 aligned 32x16x65";
    let options = format!("--pretend|{chip}|--kernel|{config}|{cases}|--timeout|10m");
    on_simulator(&options, sabotage, check);
}

#[test]
fn the_matrix_loop_has_no_race_and_its_model_would_hide_none() {
    let passes = |command: &mut Command| assert_eq!(json(command)["passed"], 1);
    modelled("gfx1201", "STAGES=1 AHEAD=1", "", passes);
    modelled("pvc", "STAGES=2 AHEAD=0", "", passes);
    let unfenced = "#define barrier(fence) barrier(0)";
    modelled("pvc", "STAGES=2 AHEAD=0", unfenced, |command| {
        fails(command, "data race");
    });
}

#[test]
fn a_wrong_layout_of_a_matrix_instruction_fails_the_check() {
    // The function keeps its body under another name, and the wave's two halves exchange their rows.
    let exchanged = "#define lane_row(parameters) lane_row_##parameters\n\
                     #define lane_row_void right_row(void)\n\
                     #define lane_row_ (right_row() ^ 8)";
    modelled("gfx1201", "STAGES=1 AHEAD=1", exchanged, |command| {
        let table = fails(command, "the check failed");
        assert!(
            table.contains(" wrong, from ") && !table.contains("the simulator reports"),
            "{table}"
        );
    });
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

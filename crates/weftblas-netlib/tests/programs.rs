//! C programs that load the shared library as users' programs do.
#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// Cargo leaves it beside the test.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    env::current_exe()
        .unwrap()
        .with_file_name("libweftblas_netlib.so")
});

/// The folder of the compiled programs.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("netlib");
    fs::create_dir_all(&folder).unwrap();
    for (output, source, flags) in [
        ("libnext.so", "next.c", "-shared"),
        ("libclient.so", "client.c", "-shared -lnext -Wl,-z,lazy"),
        (
            "client",
            "client.c",
            "-lweftblas_netlib -Wl,--no-as-needed -lnext",
        ),
        ("alone", "client.c", "-lweftblas_netlib"),
        (
            "with-handlers",
            "client.c",
            "-DWITH_HANDLERS -lweftblas_netlib",
        ),
        ("host", "host.c", "-ldl"),
        (
            "lapack",
            "lapack.c",
            "-std=gnu17 -lweftblas_netlib -Wl,--no-as-needed -lnext",
        ),
        (
            "libnarrow.so",
            "private.c",
            "-shared -DBLAS -DINT=int -DMARK=32",
        ),
        (
            "libwide.so",
            "private.c",
            "-shared -DBLAS -DINT=long -DMARK=64",
        ),
        (
            "libpartial.so",
            "private.c",
            "-shared -DBLAS -DINT=long -DMARK=1",
        ),
        (
            "libuses-narrow.so",
            "private.c",
            "-shared -DINT=int -lnarrow",
        ),
        ("libuses-wide.so", "private.c", "-shared -DINT=long -lwide"),
        (
            "libuses-partial.so",
            "private.c",
            "-shared -DINT=long -lpartial",
        ),
        ("plugins", "plugins.c", "-ldl"),
    ] {
        let status = Command::new("cc")
            .arg(
                Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("tests/programs")
                    .join(source),
            )
            .args(["-O1", "-fPIC", "-pthread", "-o", output, "-L.", "-L"])
            .arg(LIBRARY.parent().unwrap())
            .args(flags.split(' '))
            .arg("-lm")
            .current_dir(&folder)
            .status();
        assert!(status.unwrap().success(), "{output}");
    }
    folder
});

struct Run {
    succeeded: bool,
    output: String,
    errors: String,
}

impl Run {
    /// The calls on the device and those forwarded, for each process in the order that they ended.
    fn counts(&self) -> Vec<[u64; 2]> {
        assert!(self.succeeded, "{}", self.errors);
        let first_number = |text: &str| text.split(' ').next()?.parse().ok();
        let summary = |line: &str| {
            let line = line.strip_prefix("weftblas: ")?;
            Some([
                first_number(line)?,
                first_number(line.rsplit_once(", ")?.1)?,
            ])
        };
        self.errors.lines().filter_map(summary).collect()
    }
}

/// Runs a program and its steps with the library preloaded and the summary on. An empty value
/// removes a variable.
fn run(words: &str, settings: &[(&str, &str)]) -> Run {
    run_under("-v unlimited", words, settings)
}

/// The same with these options of `ulimit`.
fn run_under(limit: &str, words: &str, settings: &[(&str, &str)]) -> Run {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("ulimit {limit}; exec ./{words}")])
        .current_dir(&*BUILT)
        .env_remove("WEFT_OFFLOAD")
        .env("WEFT_LOG", "info");
    command
        .env("LD_PRELOAD", &*LIBRARY)
        .env("LD_LIBRARY_PATH", &*BUILT);
    for (name, value) in settings {
        match *value {
            "" => command.env_remove(name),
            _ => command.env(name, value),
        };
    }
    let output = command.output().unwrap();
    Run {
        succeeded: output.status.success(),
        output: String::from_utf8(output.stdout).unwrap(),
        errors: String::from_utf8(output.stderr).unwrap(),
    }
}

const ALWAYS: (&str, &str) = ("WEFT_OFFLOAD", "always");
const NO_DEVICE: (&str, &str) = ("OCL_ICD_VENDORS", "/nonexistent");
const SLOW: (&str, &str) = ("NEXT_IS_SLOW", "1");

#[test]
fn small_calls_are_forwarded_whole_and_counted_once() {
    let steps = "client small_product through_cblas intel_dot large_product";
    let counted = run(steps, &[]);
    assert_eq!(counted.counts(), [[0, 4]]);
    assert!(
        counted.errors.contains("on the device, "),
        "a device was opened"
    );

    let silent = run(
        &format!("{steps} small_product through_cblas"),
        &[("WEFT_LOG", "")],
    );
    assert!(
        silent.succeeded && silent.errors.is_empty(),
        "{}",
        silent.errors
    );
}

#[test]
fn transposing_copies_are_shared_among_the_cores() {
    for threads in ["", "1"] {
        let copied = run(
            "client transposing transposing",
            &[("OMP_NUM_THREADS", threads)],
        );
        assert_eq!(copied.counts(), [[0, 806]]);
    }
    assert!(!run("client transposing", &[("WEFT_OFFLOAD", "never")]).succeeded);
}

#[test]
fn finds_a_blas_that_only_a_plugin_has_loaded() {
    assert_eq!(run("host small_product intel_dot", &[]).counts(), [[0, 2]]);
}

#[test]
fn each_plugin_reaches_its_own_blas_and_is_read_with_its_integers() {
    let plugins = "plugins libuses-narrow.so libuses-wide.so libuses-partial.so libuses-narrow.so";
    let forwarded = run(plugins, &[]);
    assert_eq!(forwarded.counts(), [[0, 8]]);
    assert_eq!(forwarded.output, "32 32\n64 64\n1 1\n32 32\n");

    // The second length is 2 in 32 bits, and negative in 64. The third library cannot be asked.
    let offloaded = run(plugins, &[ALWAYS]);
    assert_eq!(offloaded.counts(), [[6, 2]]);
    assert_eq!(offloaded.output, "25 25\n25 0\n1 1\n25 25\n");
}

#[test]
fn a_call_whose_integers_cannot_be_told_is_refused() {
    assert_eq!(
        run("plugins libuses-wide.so direct", &[]).output,
        "64 64\n64\n"
    );
    let refused = run("plugins libuses-narrow.so libuses-wide.so direct", &[]);
    assert!(!refused.succeeded);
    assert!(
        refused.errors.contains("32-bit and with 64-bit"),
        "{}",
        refused.errors
    );
}

#[test]
fn has_the_names_of_the_wheels_and_of_64_bit_libraries() {
    assert_eq!(run("alone other_names", &[ALWAYS]).counts(), [[11, 0]]);
}

#[test]
fn gemmt_touches_one_triangle() {
    assert_eq!(run("alone half_product", &[ALWAYS]).counts(), [[2, 0]]);
}

#[test]
fn lapack_has_its_pivots_and_info_in_the_callers_integers() {
    let wide = run("lapack wide_integers", &[ALWAYS]);
    assert_eq!(wide.counts(), [[2, 0]]);
    assert!(
        wide.errors.contains("dgesv_64_: argument 4 (`lda`)"),
        "{}",
        wide.errors
    );
    assert_eq!(run("lapack breakdowns", &[ALWAYS]).counts(), [[2, 0]]);
}

#[test]
fn the_next_library_answers_queries_and_takes_what_the_device_cannot_hold() {
    assert_eq!(run("lapack queries", &[ALWAYS]).counts(), [[0, 0]]);
    assert_eq!(run("lapack too_large", &[ALWAYS]).counts(), [[0, 1]]);
}

#[test]
fn several_lanes_move_a_large_matrix() {
    for driver in ["pthread", "basic"] {
        let moved = run("lapack in_lanes", &[ALWAYS, ("POCL_DEVICES", driver)]);
        assert_eq!(moved.counts(), [[1, 0]]);
    }
}

#[test]
fn only_the_named_routines_go_to_the_device() {
    let only = |names| {
        run(
            "client small_product",
            &[ALWAYS, ("WEFT_OFFLOAD_ROUTINES", names)],
        )
    };
    assert_eq!(only("trsm, GEMM").counts(), [[1, 0]]);
    let others = only("sgemm,gemn");
    assert_eq!(others.counts(), [[0, 1]]);
    assert!(
        others
            .errors
            .contains("\"gemn\", but weftblas has no such routine")
    );
}

#[test]
fn a_race_waits_until_calls_have_paid_for_it() {
    let home = tempfile::tempdir().unwrap();
    let settings = [("WEFT_HOME", home.path().to_str().unwrap()), SLOW];
    // The host takes 0.7 s for each product, and a first race needs 4 s of them.
    let first = run("client modest_call large_product large_product", &settings);
    assert_eq!(first.counts(), [[0, 3]]);
    assert!(
        first.errors.contains("on the device, "),
        "a device was opened"
    );

    let later = run(
        &format!("client modest_call{}", " large_product".repeat(6)),
        &settings,
    );
    assert!(
        matches!(later.counts()[..], [[1..=5, _]]),
        "{}",
        later.errors
    );
}

#[test]
fn the_threshold_is_measured_once_and_kept() {
    let home = tempfile::tempdir().unwrap();
    let at_home = ("WEFT_HOME", home.path().to_str().unwrap());
    let steps = "client warm_up small_product large_product";
    assert_eq!(run(steps, &[at_home, SLOW]).counts(), [[2, 1]]);
    // The next BLAS is now the faster, but nothing measures it again.
    assert_eq!(run(steps, &[at_home]).counts(), [[2, 1]]);
    assert_eq!(
        run(steps, &[at_home, ("WEFT_OFFLOAD", " Never")]).counts(),
        [[0, 3]]
    );
    assert_eq!(
        run(&format!("{steps} in_child"), &[at_home]).counts(),
        [[0, 1], [2, 1]]
    );

    for file in fs::read_dir(home.path().join("cache/offload")).unwrap() {
        fs::write(file.unwrap().path(), "{\"threshold\": 128").unwrap();
    }
    assert_eq!(run(steps, &[at_home]).counts(), [[0, 3]]);
}

#[test]
fn without_a_device_everything_is_forwarded() {
    let forwarded = run("client warm_up large_product", &[NO_DEVICE]);
    assert_eq!(forwarded.counts(), [[0, 2]]);

    let refused = run("client small_product", &[NO_DEVICE, ALWAYS]);
    assert!(!refused.succeeded);
    assert!(
        refused
            .errors
            .contains("dgemm_ cannot be computed: no OpenCL device"),
        "{}",
        refused.errors
    );
}

#[test]
fn a_forked_child_leaves_its_parents_device_alone() {
    let forked = run("client small_product in_child small_product", &[ALWAYS]);
    assert_eq!(forked.counts(), [[0, 1], [2, 0]]);
    assert_eq!(run("client in_child", &[ALWAYS]).counts(), [[1, 0]]);
}

#[test]
fn threads_share_the_device_from_the_first_call() {
    assert_eq!(run("alone in_threads", &[ALWAYS]).counts(), [[40, 0]]);
}

#[test]
fn many_calls_leak_nothing() {
    assert_eq!(run("alone many_calls", &[ALWAYS]).counts(), [[10_000, 0]]);
}

#[test]
fn keeps_netlibs_edge_cases_and_the_callers_floating_point_flags() {
    assert_eq!(run("alone quietly edges", &[ALWAYS]).counts(), [[10, 0]]);
}

#[test]
fn the_programs_signal_handlers_stay_but_for_pocls_sigfpe() {
    let replaced = |settings: &[_]| {
        let run = run("alone with_handlers", settings);
        assert_eq!(run.counts(), [[42, 0]]);
        run.output.trim().to_owned()
    };
    let is_pocl = weftblas::Device::open_default().unwrap().info().is_pocl();
    let needed = (is_pocl && cfg!(target_arch = "x86_64")).then(|| libc::SIGFPE.to_string());
    assert_eq!(replaced(&[ALWAYS]), needed.unwrap_or_default());
    // LLVM then installs its handlers at the first compile, not at the start.
    assert_eq!(replaced(&[ALWAYS, ("POCL_SIGFPE_HANDLER", "0")]), "");
}

#[test]
fn under_a_memory_limit_calls_are_forwarded() {
    for limit in ["-v 300000", "-v 550000", "-v 700000", "-d 200000"] {
        let run = run_under(limit, "client warm_up large_product", &[]);
        assert_eq!(run.counts(), [[0, 2]], "{limit}");
        assert!(run.errors.contains("raise the limit"), "{}", run.errors);
        let forced = run_under(limit, "client small_product", &[ALWAYS]);
        assert_eq!(forced.counts(), [[0, 1]], "{limit}");
    }
    let roomy = run_under("-v 1000000000", "client small_product", &[ALWAYS]);
    assert_eq!(roomy.counts(), [[1, 0]]);
}

#[test]
fn a_band_may_end_with_its_last_element() {
    assert_eq!(run("alone short_bands", &[ALWAYS]).counts(), [[2, 0]]);
}

#[test]
fn an_exit_handler_may_call() {
    assert_eq!(
        run("alone small_product at_exit", &[ALWAYS]).counts(),
        [[2, 0]]
    );
}

#[test]
fn illegal_arguments_reach_the_programs_handlers_or_standard_error() {
    let handled = run("with-handlers illegal", &[ALWAYS]);
    assert!(handled.succeeded);
    assert_eq!(
        handled.output,
        "xerbla 'DGEMM ' 10\ncblas_xerbla cblas_dgemm 4\n"
    );

    let unhandled = run("alone illegal", &[ALWAYS]);
    assert!(unhandled.succeeded);
    assert!(
        unhandled
            .errors
            .contains("dgemm_: argument 10 (`ldb`) has an illegal value")
    );
}

#[test]
fn an_unknown_mode_is_named_and_taken_as_auto() {
    let run = run("client small_product", &[("WEFT_OFFLOAD", "yes")]);
    assert_eq!(run.counts(), [[0, 1]]);
    assert!(
        run.errors
            .contains("WEFT_OFFLOAD is \"yes\", but must be auto, always or never")
    );
}

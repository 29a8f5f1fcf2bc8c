//! `weft tune`, and the tuner of a user's own kernel with `weft` as its worker.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::{TempDir, tempdir};
use weftblas::internals::call::Recording;
use weftblas::internals::db::Store;
use weftblas::internals::{Key, control};
use weftblas::tune::{FailureKind, Grid, KernelTuner};
use weftblas::{Device, GemmMember, GemmOptions, Stream};

use crate::{fails, json, numpy, succeeds, weft};

/// `weft` in a folder that is also its home.
fn weft_in(folder: &TempDir, arguments: &str) -> Command {
    let mut command = weft(arguments);
    command
        .current_dir(folder)
        .env("WEFT_HOME", folder.path())
        .env("WEFT_SHIPPED", "0");
    command
}

fn with_shapes(table: &str) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("shapes.csv"), table).unwrap();
    folder
}

/// Tunes with a budget in which this machine, however busy, stores every shape.
fn tuned(folder: &TempDir, arguments: &str) -> Value {
    let mut runs = ["6s", "20s", "90s"]
        .into_iter()
        .map(|budget| json(weft_in(folder, arguments).args(["--budget", budget])));
    runs.find(|run| run["stored"] == run["shapes"].as_array().unwrap().len())
        .expect("no budget was enough")
}

/// The winner of each row in the folder's database.
fn winners(folder: &TempDir) -> Vec<String> {
    let contents = Store::at(folder.path()).without_shipped().read();
    assert_eq!(contents.problems, [""; 0]);
    let devices = weftblas::internals::db::merge(contents.devices);
    devices
        .iter()
        .flat_map(|device| &device.rows)
        .map(|row| row.timings[0].0.clone())
        .collect()
}

#[test]
fn recorded_calls_are_tuned_and_the_next_process_starts_from_the_winners() {
    let folder = tempdir().unwrap();
    numpy(
        folder.path(),
        "for name, shape in dict(a=(96, 80), b=(80, 72), x=80).items(): np.save(name, np.ones(shape, 'f4'))",
    );
    for command in ["gemm|a.npy|b.npy|-o|c.npy", "gemv|a.npy|x.npy|-o|y.npy"] {
        succeeds(weft_in(&folder, command).env("WEFT_RECORD", "shapes.csv"));
    }
    let first = tuned(&folder, "tune|--shapes|shapes.csv|--report|report.html");
    let lines = first["shapes"].as_array().unwrap();
    let column = |lines: &[Value], pointer: &str| -> Vec<String> {
        lines
            .iter()
            .map(|line| {
                line.pointer(pointer)
                    .and_then(Value::as_str)
                    .unwrap_or_else(|| panic!("{line}"))
                    .to_owned()
            })
            .collect()
    };
    assert_eq!(
        column(lines, "/shape"),
        ["gemm f32 NN 72 96 80", "gemv f32 T 80 96"]
    );
    assert!(
        lines
            .iter()
            .all(|line| line["speedup"].as_f64() >= Some(1.0))
            && first["failed"] == 0,
        "{first}"
    );
    let stored = column(lines, "/after/config");
    assert_eq!(winners(&folder), stored);
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.contains(&stored[0]) && page.contains("<svg") && !page.contains("NaN"));

    let listed = json(&mut weft_in(&folder, "db|list"));
    for (line, row) in lines
        .iter()
        .zip(listed["devices"][0]["rows"].as_array().unwrap())
    {
        let [reported, kept] =
            [&line["after"]["seconds"], &row["timings"][0][1]].map(|time| time.as_f64().unwrap());
        assert!((reported * 1e6 - kept).abs() < 1e-3, "{line}: {row}");
    }

    let second = tuned(&folder, "tune|sgemm|--shapes|shapes.csv");
    assert_eq!(
        column(second["shapes"].as_array().unwrap(), "/before/config"),
        stored[..1]
    );
    succeeds(weft_in(&folder, "db|remove|--id").arg(second["id"].as_str().unwrap()));
    assert_eq!(json(&mut weft_in(&folder, "db|list")), listed);
}

#[test]
fn a_portfolio_is_stored_and_serves_until_a_shape_gets_its_own_row() {
    let folder = with_shapes("routine,m,n,k\ngemm,92,76,68\n");
    let mut runs = ["8s", "30s", "120s"]
        .into_iter()
        .map(|budget| json(weft_in(&folder, "tune|gemm|--budget").arg(budget)));
    let run = runs
        .find(|run| run["stored"] != 0)
        .expect("no budget was enough");
    let exported = json(&mut weft_in(&folder, "db|export"));
    let rows = exported["devices"][0]["rows"].as_array().unwrap();
    assert_eq!(run["stored"], rows.len());
    let listed = succeeds(&mut weft_in(&folder, "db|list"));
    for row in rows {
        let [members, costs] = ["timings", "costs"].map(|field| row[field].as_array().unwrap());
        assert!(
            row["family"] == "gemm-portfolio" && members.len() == costs.len(),
            "{row}"
        );
        assert!(
            members
                .iter()
                .all(|member| listed.contains(member[0].as_str().unwrap())),
            "{listed}"
        );
    }

    let choice = || {
        let found = json(&mut weft_in(&folder, "db|lookup|--shapes|shapes.csv"));
        let bench =
            "bench|--shapes|shapes.csv|--against|none|--batches|1|--batch-time|1ms|--jobs|1";
        let choice = found["calls"][0]["choices"][0].clone();
        assert_eq!(
            json(&mut weft_in(&folder, bench))["cases"][0]["configuration"],
            choice["config"]
        );
        assert_eq!(choice["level"], "device");
        choice
    };
    let member = choice();
    assert!(
        member["predicted"]["microseconds"].as_f64() > Some(0.0),
        "{member}"
    );

    let removed = json(&mut weft_in(&folder, "db|remove|--last"));
    assert_eq!(winners(&folder), [""; 0]);
    succeeds(weft_in(&folder, "db|import").arg(removed["saved"].as_str().unwrap()));
    assert_eq!(json(&mut weft_in(&folder, "db|export")), exported);

    let line = &tuned(&folder, "tune|--shapes|shapes.csv")["shapes"][0];
    let own = choice();
    assert_eq!(
        [&line["before"]["config"], &line["after"]["config"]],
        [&member["config"], &own["config"]]
    );
    assert!(own["predicted"].is_null(), "{own}");
}

#[test]
fn a_shape_that_got_no_time_is_told_a_budget() {
    let folder = with_shapes("routine,n\naxpy,1000\n");
    let command = "tune|--shapes|shapes.csv|--budget|1ms|--report|report.html";
    let run = json(&mut weft_in(&folder, command));
    let line = &run["shapes"][0];
    assert!(
        line["result"] == "got no time" && run["id"].is_null(),
        "{run}"
    );
    assert!(line["budget_needed_seconds"].as_u64() >= Some(10), "{run}");
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(
        page.contains(line["not_stored"].as_str().unwrap()),
        "{page}"
    );
}

#[test]
fn candidates_that_do_not_build_are_counted() {
    let folder = with_shapes("routine,n\naxpy,1000\n");
    let mut command = weft_in(&folder, "tune|--shapes|shapes.csv|--json");
    command.env("POCL_EXTRA_BUILD_FLAGS", "-Dget_group_id=missing");
    let run: Value = serde_json::from_str(&fails(&mut command, "none of the shapes")).unwrap();
    let failures = run["shapes"][0]["failures"].as_array().unwrap();
    assert!(
        !failures.is_empty() && run["failed"] == failures.len(),
        "{run}"
    );
}

/// Records `calls`, which run in this process, and gives the key of the last.
fn record(folder: &TempDir, calls: impl Fn(&mut Stream) -> weftblas::Result<()>) -> Key {
    let mut stream = Device::open_default().unwrap().stream().unwrap();
    let recording = Recording::start(&folder.path().join("shapes.csv")).unwrap();
    calls(&mut stream).unwrap();
    drop(recording);
    control(&mut stream).last.unwrap().0
}

#[test]
fn a_row_with_a_bias_and_listed_batches_are_recorded_as_they_run() {
    let folder = tempdir().unwrap();
    let layer = record(&folder, |stream| {
        let (inputs, y) = (stream.zeros::<f32>(96 * 80)?, stream.zeros::<f32>(96)?);
        let (x, w) = (inputs.row_major(1, 80)?, inputs.row_major(80, 96)?);
        let bias = GemmOptions::new().bias_per_col(inputs.vector().subvector(0..96)?);
        stream.gemm_with(1.0, x, w, 0.0, y.row_major_mut(1, 96)?, bias)
    });
    tuned(&folder, "tune|--shapes|shapes.csv");
    let products = record(&folder, |stream| {
        let (a, c) = (stream.zeros::<f32>(64)?, stream.zeros::<f32>(256)?);
        let members = [128, 0, 192].map(|at| GemmMember::new(1.0, 0.0, [0, 0, at]));
        let a = a.col_major(8, 8)?;
        stream.gemm_listed(a, a, c.col_major_mut(8, 8)?, &members)
    });
    let sums = record(&folder, |stream| {
        let (x, y) = (stream.zeros::<f32>(8)?, stream.zeros::<f32>(32)?);
        let y = y.vector_mut().subvector(0..8)?;
        stream.axpy_listed(&[1.0; 2], x.vector(), &[0, 0], y, &[16, 0])
    });
    let calls = [
        "gemm f32 NN 96 1 80, bias",
        "gemm f32 NN 8 8 8, batch 3, listed",
        "axpy f32 8, batch 2, listed",
    ];

    let found = json(&mut weft_in(&folder, "db|lookup|--shapes|shapes.csv"));
    let timed = json(&mut weft_in(
        &folder,
        "bench|--shapes|shapes.csv|--against|none|--batches|1|--batch-time|1ms|--jobs|1",
    ));
    assert_eq!(found["calls"].as_array().unwrap().len(), calls.len());
    for (place, (call, key)) in calls.into_iter().zip([layer, products, sums]).enumerate() {
        let (found, timed) = (&found["calls"][place], &timed["cases"][place]);
        assert_eq!([&found["call"], &timed["case"]], [call; 2]);
        // It has the very key that the program's own call was looked up by.
        assert_eq!(
            [&found["family"], &found["class"]],
            [key.family.name(), key.class_name()]
        );
        assert_eq!(found["shape"], serde_json::json!(key.extents()));
        assert_eq!(timed["configuration"], found["choices"][0]["config"]);
    }
    let (layer, choice) = (&found["calls"][0], &found["calls"][0]["choices"][0]);
    assert_eq!(choice["level"], "device", "{layer}");
    for field in ["family", "class", "shape"] {
        assert_eq!(choice["row"][field], layer[field], "{layer}");
    }
    assert_eq!(winners(&folder), [choice["config"].as_str().unwrap()]);
}

#[test]
fn bad_requests_are_refused_before_any_work() {
    let folder = with_shapes("routine,m,n,k\ngemm,8,8,8\n");
    for (arguments, words) in [
        ("tune|gemmm", "not a routine"),
        ("tune|--budget|0s", "more than nothing"),
        ("tune|--budget|soon", "--budget"),
        ("tune|--kernel|nonesuch", "nonesuch"),
        ("tune|--shapes|missing.csv", "missing.csv"),
        ("tune|gemv|--shapes|shapes.csv", "no shape"),
        ("tune|--report|nowhere/report.html", "nowhere"),
    ] {
        fails(&mut weft_in(&folder, arguments), words);
    }
    fails(
        weft_in(&folder, "tune").env("WEFT_HOME", "shapes.csv/home"),
        "cannot store rows",
    );
    let huge = with_shapes("routine,m,n,k\ngemm,900000,900000,900000\n");
    assert!(
        fails(
            &mut weft_in(&huge, "tune|--shapes|shapes.csv"),
            "none of the shapes"
        )
        .contains("device's memory")
    );
}

#[cfg(target_os = "linux")]
mod killed {
    use super::*;

    /// Kills the tuner when a test fails, too.
    struct Tuner(Child);

    impl Drop for Tuner {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }

    fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed() < Duration::from_secs(90), "never: {what}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// The parent of a process that is still running.
    fn parent(id: u32) -> Option<u32> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        (fields.next()? != "Z").then(|| fields.next()?.parse().ok())?
    }

    fn workers(tuner: &Tuner) -> Vec<u32> {
        let ids = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        ids.filter(|&id| parent(id) == Some(tuner.0.id())).collect()
    }

    fn journalled_times(home: &Path) -> usize {
        let files = fs::read_dir(home.join("journal")).into_iter().flatten();
        files
            .map(|file| {
                fs::read_to_string(file.unwrap().path())
                    .unwrap()
                    .matches("\"Ok\"")
                    .count()
            })
            .sum()
    }

    #[test]
    fn the_search_outlives_its_workers_and_resumes_after_its_own_death() {
        let folder = with_shapes("routine,m,n,k\ngemm,200,200,200\n");
        let mut command = weft_in(&folder, "tune|--shapes|shapes.csv|--budget|5m");
        let tuner = Tuner(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        eventually("two candidates are timed", || {
            journalled_times(folder.path()) >= 2
        });
        for id in workers(&tuner) {
            // It may have ended by itself.
            Command::new("sh")
                .args(["-c", &format!("kill -9 {id}")])
                .output()
                .unwrap();
        }
        let before = journalled_times(folder.path());
        eventually("the search goes on", || {
            journalled_times(folder.path()) >= before + 3
        });

        let orphans = workers(&tuner);
        assert!(!orphans.is_empty());
        drop(tuner);
        eventually("the workers leave", || {
            orphans.iter().all(|&id| parent(id).is_none())
        });

        let measured = journalled_times(folder.path()) as u64;
        let resumed = tuned(&folder, "tune|--shapes|shapes.csv");
        let inherited = resumed["resumed"].as_u64().unwrap();
        // The incumbent is timed again, and a kill may have struck another during its check.
        assert!(inherited >= measured - 2, "{measured}: {resumed}");
        assert_eq!(
            (winners(&folder).len(), journalled_times(folder.path())),
            (1, 0)
        );
    }
}

/// Each `MODE` but 0 and 1 goes wrong in its own way. Mode 0 is slow.
const UNRELIABLE: &str = "
kernel void twice(global const float *in, global volatile float *out, int n) {
    int i = get_global_id(0);
    for (int again = 0; again < (MODE == 0 ? 20000 : 1); again++) out[i] = 2 * in[i] + (MODE == 2);
#if MODE == 3
    out[n] = 0;
#elif MODE == 4
    this does not compile
#elif MODE == 5
    out[(long)n << 38] = 0;
#elif MODE == 6
    while (out[i] > 0) {}
#endif
}";

fn unreliable() -> KernelTuner {
    let tuner = KernelTuner::new(UNRELIABLE, "twice").worker_program(env!("CARGO_BIN_EXE_weft"));
    tuner.input(&[1f32; 64]).output(&[0f32; 64]).value(64i32)
}

fn grid(_: &weftblas::tune::Candidate) -> Grid {
    Grid::new([8, 1, 1], [8, 1, 1])
}

#[test]
fn every_way_to_fail_is_an_outcome_and_the_fast_right_candidate_wins() {
    let device = Device::open_default().unwrap();
    // A GPU that drives a display should not be made to hang.
    let last_mode = if device.info().kind == weftblas::DeviceKind::Cpu {
        6
    } else {
        5
    };
    let tuner = unreliable()
        .parameter("MODE", 0..=9)
        .constraint(move |c| c["MODE"] <= last_mode);
    let tuner = tuner
        .start([0])
        .start([last_mode])
        .start([5])
        .timeout(Duration::from_secs(8))
        .budget(Duration::from_secs(200));
    let tuned = tuner
        .run(&device, grid, |outputs| outputs.get::<f32>(0) == [2.0; 64])
        .unwrap();
    assert_eq!(tuned.trials.len() as u32, last_mode + 1);
    for trial in &tuned.trials {
        let kind = trial.outcome.as_ref().err().map(|failure| failure.kind);
        let as_expected = matches!(
            (trial.candidate["MODE"], kind),
            (0 | 1, None)
                | (2 | 3, Some(FailureKind::Wrong))
                | (4, Some(FailureKind::Build))
                | (5, Some(FailureKind::Crash | FailureKind::Launch))
                | (6, Some(FailureKind::Timeout))
        );
        assert!(as_expected, "{trial:?}");
    }
    assert_eq!(tuned.best.unwrap().0.build_options(), "-DMODE=1");
}

#[test]
fn a_badly_described_kernel_is_an_error() {
    let device = Device::open_default().unwrap();
    for (tuner, words) in [
        (unreliable().parameter("MODE -Werror", [1]), "identifier"),
        (unreliable().parameter("MODE", []), "at least one value"),
        (
            unreliable().parameter("MODE", [1]).start([1, 2]),
            "each of the 1 parameters",
        ),
        (
            unreliable().parameter("MODE", [1]).worker_program("true"),
            "serve_if_worker",
        ),
    ] {
        let error = tuner.run(&device, grid, |_| true).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

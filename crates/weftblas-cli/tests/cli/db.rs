use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{fails, json, succeeds, text, weft};

const BENCH: &str = "bench|--against|none|--batches|1|--batch-time|1ms|--jobs|1|--configurations|--case|gemv f32 T 16 16";

/// `command`, run in `folder` with the folder `home` inside it as its database.
fn at(folder: &Path, home: &str, mut command: Command) -> Command {
    command
        .current_dir(folder)
        .env("WEFT_HOME", home)
        .env("WEFT_SHIPPED", "0");
    command
}

fn gpu(architecture: &str, name: &str) -> Value {
    json!({"type": "GPU", "vendor": "NVIDIA Corporation", "architecture": architecture, "name": name})
}

fn write_row(
    path: &Path,
    device: Value,
    (family, class, shape): (&str, &str, [u32; 4]),
    config: &str,
) {
    let version = weftblas::internals::family(family).unwrap().version();
    let row = json!({
        "family": family, "version": version, "dtype": "f32", "class": class, "shape": shape,
        "date": 1, "driver": "an old one", "timings": [[config, 10.0]],
    });
    let file = json!({"format": "weftblas-tuning", "version": 1, "devices": [{"device": device, "rows": [row]}]});
    // As an editor on Windows would save it.
    fs::write(path, format!("\u{feff}{file:#}").replace('\n', "\r\n")).unwrap();
}

#[test]
fn files_import_in_any_order_and_answer_for_described_devices() {
    let folder = tempfile::tempdir().unwrap();
    let run = |home, arguments| at(folder.path(), home, weft(arguments));
    // A phone's tile fits every GPU, and is no default of the devices below.
    let phone = json(&mut run("none", "db|lookup|--vendor|ARM"));
    let tiles = phone["calls"][0]["choices"][0]["config"].as_str().unwrap();
    let call = ("gemm", "NN", [4096, 4096, 4096, 1]);
    for (file, device, config) in [
        ("a.json", gpu("SM7.5", "Tesla T4"), tiles),
        ("b.json", gpu("SM6.1", "GeForce GTX 1080"), tiles),
        ("c.json", gpu("SM5.0", "GeForce GTX 750"), "gone BM=1"),
    ] {
        write_row(&folder.path().join(file), device, call, config);
    }
    fs::write(folder.path().join("notes.txt"), "hello").unwrap();

    fails(&mut run("one", "db|export"), "no rows");
    let imported = fails(
        &mut run("one", "db|import|a.json|notes.txt|b.json|c.json"),
        "cannot import notes.txt",
    );
    assert!(
        imported.contains("c.json: 1 measured row for 1 device; this release cannot use 1"),
        "{imported}"
    );
    for arguments in [
        "db|import|c.json",
        "db|import|b.json",
        "db|import|a.json",
        "db|import|b.json",
    ] {
        succeeds(&mut run("two", arguments));
    }
    succeeds(&mut run("two", "db|export|-o|all.json"));
    succeeds(&mut run("three", "db|import|all.json"));
    let exported = fs::read_to_string(folder.path().join("all.json")).unwrap();
    assert_eq!(
        ["one", "three"].map(|home| succeeds(&mut run(home, "db|export"))),
        [exported.as_str(); 2]
    );
    assert!(succeeds(&mut run("one", "db|list")).contains("skipped: "));

    for (description, level) in [
        ("--name| nvidia geforce gtx 1080 ", "device"),
        ("--arch|SM7.5|--name|TITAN RTX", "architecture"),
        ("--name|NVIDIA GeForce GTX 750", "vendor"),
        ("--type|gpu|--vendor|Imagination", "everything"),
        ("--vendor|QUALCOMM", "rule"),
        ("--type|CPU|--vendor|NVIDIA", "computed"),
    ] {
        let lookup = weft(&format!("db|lookup|gemm|--class|nn|{description}"));
        let won = &json(&mut at(folder.path(), "one", lookup))["calls"][0]["choices"][0];
        assert_eq!(won["level"], level, "{won}");
        assert_eq!(won["config"] == tiles, !won["row"].is_null(), "{won}");
    }
    write_row(
        &folder.path().join("d.json"),
        gpu("SM8.6", "Tesla T4"),
        call,
        tiles,
    );
    succeeds(&mut run("one", "db|import|d.json"));
    fails(&mut run("one", "db|lookup|--name|Tesla T4"), "add --arch");
    fails(&mut run("one", "db|lookup|--type|fpga"), "--type must be");
    fails(&mut run("one", "db|lookup|--class|XX"), "NN-odd");
    fails(&mut run("one", "db|lookup|--shape|0x1"), "positive");
}

#[test]
fn an_import_or_a_device_is_removed_and_can_be_brought_back() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| at(folder.path(), "my home", weft(arguments));
    let write = |file: &str, date: u32, names: &[&str]| {
        let row = json!({
            "family": "of a later release", "version": 7, "dtype": "f32", "class": "NN",
            "shape": [8, 8, 8, 1], "date": date, "driver": "", "timings": [["any", 10.0]],
        });
        let devices = names
            .iter()
            .map(|name| json!({"device": gpu("SM7.5", name), "rows": [row]}));
        let rows =
            json!({"format": "weftblas-tuning", "version": 1, "devices": Vec::from_iter(devices)});
        fs::write(folder.path().join(file), rows.to_string()).unwrap();
    };
    let rows = || succeeds(&mut run("db|export"));
    fails(&mut run("db|remove|--last"), "you have no rows");
    fs::create_dir_all(folder.path().join("my home/db")).unwrap();
    fs::write(folder.path().join("my home/db/damaged.json"), "{").unwrap();
    write("my home/db/copied.json", 1, &["Tesla T4", "TITAN RTX"]);
    write("new.json", 2, &["Tesla T4", "Quadro"]);
    let original = rows();

    succeeds(&mut run("db|import|new.json"));
    let printed = succeeds(&mut run("db|import|new.json"));
    let (_, undo) = printed.trim().split_once("To undo it: weft ").unwrap();
    let both = rows();
    assert_eq!(
        json(&mut run("db|history"))["history"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert!(
        succeeds(&mut run("db|remove|--last|--dry-run")).contains("Would remove 2 rows of import-")
    );
    fails(&mut run("db|remove"), "--name");
    fails(&mut run("db|remove|--name| "), "--name is empty");
    fails(
        &mut run("db|remove|--id|../new.json"),
        "no tuning or import",
    );
    fails(
        run("db|remove|--name|h200").env("WEFT_SHIPPED", "1"),
        "WEFT_SHIPPED=0",
    );
    fs::write(folder.path().join("my home/removed"), "").unwrap();
    fails(&mut run("db|remove|--last"), "nothing was removed");
    fs::remove_file(folder.path().join("my home/removed")).unwrap();
    assert_eq!(rows(), both);

    let removed = json(&mut run(&undo.replace(' ', "|")));
    assert_eq!([&removed["rows"], &removed["restored_rows"]], [2, 1]);
    assert_eq!(rows(), original);
    succeeds(&mut run(&format!(
        "db|import|{}",
        removed["saved"].as_str().unwrap()
    )));
    assert_eq!(rows(), both);

    let journal = folder.path().join("my home/journal/TeslaT4.jsonl");
    fs::create_dir(journal.parent().unwrap()).unwrap();
    fs::write(&journal, "").unwrap();
    let said = succeeds(&mut run("db|remove|--name|tesla"));
    assert!(
        said.contains("Tesla T4 (GPU") && said.contains("my home/removed/"),
        "{said}"
    );
    let left = rows();
    assert!(
        !left.contains("Tesla") && left.contains("TITAN") && left.contains("Quadro"),
        "{left}"
    );
    assert!(!journal.exists() && folder.path().join("my home/db/damaged.json").exists());
    // The copied file has been rewritten, but is no newer for that.
    assert!(succeeds(&mut run("db|remove|--last")).contains("Quadro"));
}

#[test]
fn clblast_results_are_listed_as_starting_points() {
    let folder = tempfile::tempdir().unwrap();
    let file = json!({
        "kernel_family": "xgemv_fast_rot", "precision": "64", "arg_m": "2048", "arg_n": "2048",
        "device": "Mali-G68", "device_vendor": "ARM", "device_type": "GPU",
        "results": [{"kernel": "XgemvFastRot", "time": 0.5, "parameters": {"VW3": 2, "WGS3": 64, "WPT3": 8}}],
    });
    fs::write(folder.path().join("rot.json"), file.to_string()).unwrap();
    succeeds(&mut at(folder.path(), "home", weft("db|import|rot.json")));
    let listed = succeeds(&mut at(folder.path(), "home", weft("db|list")));
    for words in [
        "Mali-G68",
        "f64",
        "starting point from CLBlast",
        "THREADS=64 LANES=4 VW=2",
    ] {
        assert!(listed.contains(words), "{listed}");
    }
}

#[test]
fn the_next_process_runs_an_imported_row_though_it_is_stale() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments| at(folder.path(), "home", weft(arguments));
    let here = json(&mut run("db|lookup|gemv|--class|T|--shape|16x16"));
    let default = here["calls"][0]["choices"][0]["config"].as_str().unwrap();
    let (rest, fill) = default.rsplit_once("FILL=").unwrap();
    let config = format!("{rest}FILL={}", u8::from(fill == "0"));
    write_row(
        &folder.path().join("row.json"),
        here["device"].clone(),
        ("gemv", "T", [16, 16, 1, 1]),
        &config,
    );
    succeeds(&mut run("db|import|row.json"));
    assert!(succeeds(&mut run("db|list")).contains("stale: driver an old one"));
    assert!(succeeds(&mut run(BENCH)).contains(&config));
}

/// Under Oclgrind, since PoCL's programs are left to its own cache.
#[test]
fn programs_are_cached_and_damaged_ones_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    let log = |home| {
        let mut command = weft(BENCH);
        command
            .env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
            .env_remove("WEFT_DEVICE")
            .env("WEFT_LOG", "weftblas=debug");
        let output = at(folder.path(), home, command).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stderr)
    };
    assert!(log("home").contains("compiling"));
    assert!(!log("home").contains("compiling"));
    for entry in fs::read_dir(folder.path().join("home/cache")).unwrap() {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert!(log("home").contains("compiling"));
    assert!(!log("home").contains("compiling"));

    fs::write(folder.path().join("file"), "").unwrap();
    assert!(log("file/home").contains("not cached"));
}

#[test]
fn rows_from_the_future_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("early.json");
    write_row(&path, gpu("SM8.0", "A100"), ("gemm", "NN", [8; 4]), "tiles");
    let rows = fs::read_to_string(&path).unwrap();
    fs::write(
        &path,
        rows.replace("\"date\": 1", "\"date\": 99999999999999"),
    )
    .unwrap();
    let import = weft("db|import|early.json");
    fails(
        &mut at(folder.path(), "home", import),
        "dated in the future",
    );
    assert!(!folder.path().join("home/db").exists());
}

#[test]
fn a_call_is_looked_up_by_the_steps_that_it_takes() {
    let families = |arguments: &str| {
        let found = json(&mut weft(&format!("db|lookup|{arguments}")));
        let calls = found["calls"].as_array().unwrap().iter();
        Vec::from_iter(calls.map(|call| call["family"].as_str().unwrap().to_owned()))
    };
    let one_column = "gemm f32 NN 64 1 64|gemm f32 NN 64 1 64, bias";
    assert_eq!(families(one_column), ["gemv", "gemm"]);
    assert_eq!(families("nrm2|f32|1000"), ["reduce"]);
    let described = families("trsm f32 2048|--vendor|AMD|--arch|gfx1100");
    assert!(described.contains(&"gemm".to_owned()), "{described:?}");
    fails(&mut weft("db|lookup|gemm f32 NN 8 8"), "k is missing");
    fails(
        &mut weft("db|lookup|dot f32 8|--dtype|f64"),
        "gives its own",
    );
}

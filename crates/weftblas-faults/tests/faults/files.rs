//! `weft` is killed while it writes, its disk fills up, and its environment is odd.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use weftblas::internals::db::Store;

use crate::process::{LOADER, interposed};

/// A user's folder, with `home` in it as `WEFT_HOME`.
struct User(TempDir);

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl User {
    fn new() -> Self {
        let user = Self(tempfile::tempdir().unwrap());
        for (name, shape, values) in [
            ("a.npy", "(2,2)", &[1f32, 2.0, 3.0, 4.0][..]),
            ("x.npy", "(2,)", &[5.0, 6.0]),
        ] {
            let header = format!("{{'descr':'=f4','fortran_order':False,'shape':{shape}}}\n");
            let parts = [
                b"\x93NUMPY\x01\0",
                &[header.len() as u8, 0][..],
                header.as_bytes(),
                bytemuck::cast_slice(values),
            ];
            fs::write(user.path(name), parts.concat()).unwrap();
        }
        fs::write(user.path("shapes.csv"), "routine,n\naxpy,4096\n").unwrap();
        user
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// `weft`, with programs in its own cache whatever the driver.
    fn weft(&self, arguments: &str) -> Command {
        let mut command = interposed(env!("CARGO_BIN_EXE_weft-under-test"), &self.path("home"));
        (command.args(arguments.split(' ')).current_dir(&self.0))
            .envs([
                ("FAULTS_DISGUISE", "1"),
                ("WEFT_SHIPPED", "0"),
                ("WEFT_LOG", "warn"),
            ])
            .env("TMPDIR", self.path(""));
        command
    }

    /// The same, with a fault in writes to the `files` whose paths begin so.
    fn faulty(&self, arguments: &str, files: &str, (fault, number): (&str, usize)) -> Command {
        let mut command = self.weft(arguments);
        (command
            .env("LD_PRELOAD", LOADER)
            .env("FAULTS_FILES", self.path(files)))
        .env(fault, number.to_string());
        command
    }

    /// Runs a [`PRODUCT`], checks it, and returns its warnings.
    fn multiplies(&self, command: &mut Command) -> String {
        let Output { status, stderr, .. } = command.output().unwrap();
        assert!(status.success(), "{status}: {}", text(&stderr));
        let result = fs::read(self.path("y.npy")).unwrap();
        assert!(result.ends_with(bytemuck::cast_slice(&[17f32, 39.0])));
        fs::remove_file(self.path("y.npy")).unwrap();
        text(&stderr)
    }

    /// Every stored row, replaced or not.
    fn rows(&self) -> BTreeSet<String> {
        let contents = Store::at(&self.path("home")).without_shipped().read();
        assert_eq!(contents.problems, [""; 0]);
        let rows = contents.devices.iter().flat_map(|device| &device.rows);
        rows.map(|row| format!("{row:?}")).collect()
    }

    /// Writes a file for [`IMPORT`], with a row that no other number gives.
    fn offer_row(&self, number: usize) {
        let device = r#"{"type":"GPU","vendor":"ARM","name":"Mali-G68"}"#;
        let row = format!(
            r#"{{"family":"later","version":1,"dtype":"f32","class":"{number}","shape":[1,1,1,1],"date":1,"driver":"","timings":[]}}"#
        );
        let file = format!(
            r#"{{"format":"weftblas-tuning","version":1,"devices":[{{"device":{device},"rows":[{row}]}}]}}"#
        );
        fs::write(self.path("rows.json"), file).unwrap();
    }

    fn files_in(&self, folder: &str, start: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .flatten();
        let named = files.filter(|file| file.file_name().to_string_lossy().starts_with(start));
        named.map(|file| file.path()).collect()
    }
}

const PRODUCT: &str = "gemv a.npy x.npy -o y.npy";
const IMPORT: &str = "db import rows.json";
const TUNE: &str = "tune --shapes shapes.csv --jobs 1 --budget";
const KILL: &str = "FAULTS_KILL";
const ROOM: &str = "FAULTS_ROOM";

/// Whether the command was killed, by its fault or else after `patience`.
fn is_killed(command: &mut Command, patience: Duration) -> bool {
    let mut child = (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()).unwrap();
    let start = Instant::now();
    while start.elapsed() < patience && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().unwrap();
    let status = child.wait().unwrap();
    assert!(
        status.success() || status.signal() == Some(libc::SIGKILL),
        "{command:?}: {status}"
    );
    !status.success()
}

#[test]
fn kills_lose_no_row_and_leave_the_cache_serving() {
    const PLACES: [&str; 5] = [
        "tune: rows",
        "tune: journal",
        "tune: any time",
        "program cache",
        "import",
    ];
    let (user, mut rng) = (User::new(), fastrand::Rng::with_seed(0));
    user.multiplies(&mut user.weft(PRODUCT));
    let entries = user.files_in("home/cache", "program-");
    assert!(!entries.is_empty());
    user.offer_row(usize::MAX);
    assert!(!is_killed(&mut user.weft(IMPORT), Duration::MAX));

    let (mut kills, mut stored, mut budget) = ([0; PLACES.len()], user.rows(), 2);
    for round in 0.. {
        let Some(place) = (0..PLACES.len())
            .min_by_key(|&place| kills[place])
            .filter(|&place| kills[place] < crate::either(1, 40))
        else {
            break;
        };
        let (tune, mut patience) = (format!("{TUNE} {budget}"), Duration::MAX);
        let mut command = match place {
            // In the middle of the rows, before their renaming, and just after it.
            0 => user.faulty(&tune, "home/db", (KILL, rng.usize(..3))),
            1 => user.faulty(&tune, "home/journal", (KILL, rng.usize(..4))),
            2 => {
                patience = Duration::from_millis(rng.u64(..2000));
                user.weft(&tune)
            }
            3 => {
                entries
                    .iter()
                    .for_each(|entry| fs::remove_file(entry).unwrap());
                user.faulty(PRODUCT, "home/cache", (KILL, rng.usize(..3)))
            }
            _ => {
                user.offer_row(round);
                user.faulty(IMPORT, "home/", (KILL, rng.usize(..4)))
            }
        };
        let killed = is_killed(&mut command, patience);
        kills[place] += usize::from(killed);
        // On a busy machine, a short run may end before it writes.
        budget = if killed { 2 } else { 2 * budget };
        assert!(budget < 200, "{} is never reached", PLACES[place]);

        let rows = user.rows();
        assert!(
            rows.is_superset(&stored),
            "{}: a row is lost",
            PLACES[place]
        );
        stored = rows;
        assert_eq!(
            user.multiplies(&mut user.weft(PRODUCT)),
            "",
            "{}",
            PLACES[place]
        );
    }
    let cut_short =
        ["home/db", "home/cache"].map(|folder| user.files_in(folder, ".unfinished-").len());
    eprintln!(
        "kills {:?}: {} rows kept; {cut_short:?} files of the database and the cache were cut short",
        Vec::from_iter(PLACES.iter().zip(kills)),
        stored.len()
    );
    assert!(cut_short[1] > 0);
}

#[test]
fn a_full_disk_is_a_warning_for_the_cache_and_the_record() {
    let user = User::new();
    for room in [0, 100] {
        let warnings = user.multiplies(&mut user.faulty(PRODUCT, "home", (ROOM, room)));
        assert!(
            warnings.contains("program is not cached") && warnings.contains("No space"),
            "{warnings}"
        );
        assert_eq!(
            user.files_in("home/cache", "program-"),
            [""; 0].map(PathBuf::from)
        );
        assert_eq!(user.files_in("home/cache", ".unfinished-").len(), 0);
    }

    // The log may be on that disk too.
    let log = fs::File::options().write(true).open("/dev/full").unwrap();
    user.multiplies(user.faulty(PRODUCT, "home", (ROOM, 0)).stderr(log));

    let record = |mut command: Command| user.multiplies(command.env("WEFT_RECORD", "calls.csv"));
    assert_eq!(record(user.weft(PRODUCT)), "");
    let whole = fs::read_to_string(user.path("calls.csv")).unwrap();
    let padding = whole.len() - whole.trim_end().len();
    for room in (0..whole.len() - padding).step_by(crate::either(9, 1)) {
        let warnings = record(user.faulty(PRODUCT, "calls.csv", (ROOM, room)));
        assert!(warnings.contains(" space "), "{room}: {warnings}");
    }
    // Part of a row would be refused, or taken for a smaller call.
    let recorded = fs::read_to_string(user.path("calls.csv")).unwrap();
    for line in recorded.lines().filter(|line| !line.trim().is_empty()) {
        assert!(whole.lines().any(|known| known == line), "{line:?}");
    }
}

#[test]
fn rows_that_a_full_disk_refuses_are_handed_to_the_user() {
    let user = User::new();
    user.offer_row(0);
    let refused = user.faulty(IMPORT, "home", (ROOM, 10)).output().unwrap();
    assert!(refused.status.code() == Some(1) && text(&refused.stderr).contains("No space"));
    assert_eq!(user.files_in("home/db", "").len(), 0);

    // With room among the temporary files, and then with none anywhere.
    for files in ["home", ""].into_iter().take(crate::either(1, 2)) {
        let mut runs = [2, 10, 90].into_iter().map(|budget| {
            user.faulty(&format!("{TUNE} {budget}"), files, (ROOM, 0))
                .output()
                .unwrap()
        });
        let run = runs
            .find(|run| !run.status.success())
            .expect("nothing was measured");
        let message = text(&run.stderr);
        assert_eq!(run.status.code(), Some(1), "{message}");
        assert!(
            message.contains("cannot be resumed") && message.contains("cannot store rows"),
            "{message}"
        );
        let rescued = match files {
            "" => message[message.find("{\"format\"").expect(&message)..].into(),
            _ => fs::read(
                message
                    .rsplit("weft db import ")
                    .next()
                    .unwrap()
                    .trim()
                    .trim_end_matches('`'),
            )
            .expect(&message),
        };
        fs::write(user.path("rows.json"), rescued).unwrap();
        let before = user.rows().len();
        assert!(!is_killed(&mut user.weft(IMPORT), Duration::MAX));
        assert_eq!(user.rows().len(), before + 1);
    }
}

#[test]
fn any_value_of_a_variable_gives_a_result_or_a_message() {
    let user = User::new();
    let long = "9".repeat(5000);
    let values = [
        &b" "[..],
        b"\xff\n",
        b"-1",
        b"18446744073709551615",
        b"a[{=",
        long.as_bytes(),
    ];
    for name in [
        "DEVICE",
        "HOME",
        "CACHE_MB",
        "SHIPPED",
        "RECORD",
        "LOG",
        "FAIL_PROBE",
    ] {
        for value in &values[..crate::either(2, values.len())] {
            let mut command = user.weft(PRODUCT);
            command.env(format!("WEFT_{name}"), OsStr::from_bytes(value));
            if name == "DEVICE" {
                let Output { status, stderr, .. } = command.output().unwrap();
                assert!(
                    status.success()
                        || (matches!(status.code(), Some(1 | 2)) && !stderr.is_empty())
                );
            } else {
                user.multiplies(&mut command);
            }
        }
    }
}

//! `weft db import` and `weft db export`.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use serde::Serialize;
use weftblas::DeviceInfo;
use weftblas::internals::db::{self, DeviceRows, Origin, Source, Store};

use super::{Selection, count, undo_advice};
use crate::Globals;
use crate::output::{self, say};

/// How far another machine's clock may be ahead, as it is with a wrong time zone.
const CLOCK_SLACK: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
pub struct ImportArgs {
    /// Files from `weft db export` or `weft report`, or JSON from CLBlast's tuners
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct ExportArgs {
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

/// What a file holds.
#[derive(Default, Serialize)]
struct Tally {
    file: String,
    devices: usize,
    rows: usize,
    starting_points: usize,
    /// Rows that are kept, but name a kernel or values that this release lacks.
    unusable_rows: usize,
    error: Option<String>,
}

impl Tally {
    fn of(path: &Path, devices: &[DeviceRows]) -> Self {
        let rows = || devices.iter().flat_map(|device| &device.rows);
        let starting_points = rows().filter(|row| row.source == Source::Clblast).count();
        Self {
            file: path.display().to_string(),
            devices: devices.len(),
            rows: rows().count() - starting_points,
            starting_points,
            unusable_rows: rows().filter(|row| row.problem().is_some()).count(),
            error: None,
        }
    }

    fn print(&self) -> Result<()> {
        let amounts = [
            (self.rows, "measured row"),
            (self.starting_points, "starting point"),
        ];
        let amounts: Vec<_> = amounts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|&(number, noun)| count(number, noun))
            .collect();
        let mut text = match amounts.is_empty() {
            true => "nothing for weftblas's kernels".into(),
            false => format!(
                "{} for {}",
                amounts.join(" and "),
                count(self.devices, "device")
            ),
        };
        if self.unusable_rows > 0 {
            text += &format!(
                "; this release cannot use {} (`weft db list` says why)",
                self.unusable_rows
            );
        }
        output::print(format!("{}: {text}", self.file))
    }
}

fn read(path: &Path) -> Result<Vec<DeviceRows>> {
    let bytes = db::read_file(path)?;
    let bytes = crate::report::rows_in(&bytes).map_or(bytes, String::into_bytes);
    let devices = match db::parse(&bytes) {
        Err(_) if db::is_clblast(&bytes) => db::from_clblast(&bytes)?.into_iter().collect(),
        parsed => parsed?,
    };
    let latest = (SystemTime::UNIX_EPOCH.elapsed()? + CLOCK_SLACK).as_millis();
    let mut rows = devices.iter().flat_map(|device| &device.rows);
    ensure!(
        rows.all(|row| u128::from(row.date) <= latest),
        "a row is dated in the future, so tuning could never replace it: check both machines' clocks"
    );
    Ok(devices)
}

pub fn import(globals: &Globals, store: &Store, args: &ImportArgs) -> Result<()> {
    let (mut imported, mut tallies) = (Vec::new(), Vec::new());
    for path in &args.files {
        tallies.push(match read(path) {
            Ok(mut devices) => {
                let tally = Tally::of(path, &devices);
                imported.append(&mut devices);
                tally
            }
            Err(error) => {
                say!("weft: cannot import {}: {error:#}", path.display());
                Tally {
                    error: Some(error.to_string()),
                    ..Tally::of(path, &[])
                }
            }
        });
    }
    let imported = db::merge(imported);
    let id = (!imported.is_empty()).then(|| Origin::Import.new_id());
    if let Some(id) = &id {
        store.add_as(id, &imported)?;
        // Makes the index now, so that no program's first call waits for it.
        store.table(&DeviceInfo::default());
    }
    let good = || tallies.iter().filter(|tally| tally.error.is_none());
    if globals.json {
        output::print_json(&serde_json::json!({ "files": tallies, "id": id }))?;
    } else {
        good().try_for_each(Tally::print)?;
        id.iter()
            .try_for_each(|id| output::print(undo_advice(id)))?;
    }
    let refused = tallies.len() - good().count();
    ensure!(
        refused == 0,
        "{refused} of {} not imported",
        count(tallies.len(), "file")
    );
    Ok(())
}

pub fn export(globals: &Globals, store: &Store, args: &ExportArgs) -> Result<()> {
    let store = if args.selection.shipped {
        store.clone()
    } else {
        store.clone().without_shipped()
    };
    let devices = args.selection.devices(&store);
    ensure!(
        !devices.is_empty(),
        "there are no rows to export: `weft db list` shows what is stored, and `weft tune` adds to it"
    );
    let text = db::to_text(&devices);
    let Some(path) = &args.output else {
        return output::print(text.trim_end());
    };
    crate::destination::write(path, |file| Ok(file.write_all(text.as_bytes())?))?;
    let tally = Tally::of(path, &devices);
    if globals.json {
        output::print_json(&tally)
    } else {
        tally.print()
    }
}

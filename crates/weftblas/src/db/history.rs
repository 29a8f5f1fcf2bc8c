//! What each tuning and import added to the user's files, and taking it out again.
//!
//! A file's name begins with the id of the tuning or import that wrote it, as in
//! `tune-1798200000000.<digest>.json`. Any other file is an addition of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::format::storage;
use super::home::{Keep, publish};
use super::merge::slot;
use super::{DeviceName, DeviceRows, Store, merge, parse, to_text};
use crate::types::Result;

/// What adds rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A run of the tuner.
    Tuning,
    /// An import of one or more files.
    Import,
}

impl Origin {
    /// The id of one that starts now.
    pub fn new_id(self) -> String {
        format!("{}{}", self.prefix(), milliseconds(SystemTime::now()))
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Tuning => "tune-",
            Self::Import => "import-",
        }
    }
}

fn milliseconds(time: SystemTime) -> u64 {
    let age = time.duration_since(SystemTime::UNIX_EPOCH);
    age.unwrap_or_default().as_millis() as u64
}

/// The id, origin and date in a file's name.
pub(super) fn stamp(path: &Path) -> Option<(&str, Origin, u64)> {
    let (id, _) = path.file_name()?.to_str()?.split_once('.')?;
    let dated =
        |origin: Origin| Some((id, origin, id.strip_prefix(origin.prefix())?.parse().ok()?));
    dated(Origin::Tuning).or_else(|| dated(Origin::Import))
}

/// The rows that one tuning or import added, or one file of unknown origin.
#[derive(Debug)]
pub struct Addition {
    /// What [`History::removal`] knows it by.
    pub id: String,
    /// Unknown for a file that was copied in, or that the first release wrote.
    pub origin: Option<Origin>,
    /// Milliseconds since 1970.
    pub date: u64,
    files: Vec<(PathBuf, Vec<DeviceRows>)>,
}

impl Addition {
    /// Its rows, merged.
    pub fn devices(&self) -> Vec<DeviceRows> {
        let files = self.files.iter();
        merge(files.flat_map(|(_, devices)| devices.clone()).collect())
    }
}

/// All of the user's rows, by where they came from.
#[derive(Debug, Default)]
pub struct History {
    /// Oldest first.
    pub additions: Vec<Addition>,
    /// For each file that was left out, its path and why.
    pub problems: Vec<String>,
}

/// Rows to take out of the user's files.
#[derive(Debug)]
pub struct Removal {
    /// The rows, merged.
    pub devices: Vec<DeviceRows>,
    /// How many of them newer rows, or copies that stay, stand in for already.
    pub replaced: usize,
    /// How many older rows of the user's take their places.
    pub restored: usize,
    /// The rows as the files have them.
    unmerged: Vec<DeviceRows>,
    /// Each file that changes, with what stays in it.
    files: Vec<(PathBuf, Vec<DeviceRows>)>,
}

impl History {
    /// What it takes to remove the rows that the chosen additions hold for the chosen devices.
    pub fn removal(&self, chosen: impl Fn(&Addition, &DeviceName) -> bool) -> Removal {
        let (mut going, mut staying, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for addition in &self.additions {
            for (path, devices) in &addition.files {
                let (goes, stays): (Vec<_>, Vec<_>) =
                    (devices.iter().cloned()).partition(|rows| chosen(addition, &rows.device));
                if !goes.is_empty() {
                    files.push((path.clone(), stays.clone()));
                }
                going.extend(goes);
                staying.extend(stays);
            }
        }
        let devices = merge(going.clone());
        let before = fingerprints(&merge([&going[..], &staying].concat()));
        let after = fingerprints(&merge(staying));
        let removed = fingerprints(&devices);
        let idle = (removed.iter()).filter(|row| !before.contains(*row) || after.contains(*row));
        Removal {
            replaced: idle.count(),
            restored: after.difference(&before).count(),
            devices,
            unmerged: going,
            files,
        }
    }
}

/// A text for each row, equal only for the same row of the same device.
fn fingerprints(devices: &[DeviceRows]) -> BTreeSet<String> {
    let each = devices.iter().flat_map(|DeviceRows { device, rows }| {
        let identity = device.identity();
        (rows.iter())
            .map(move |row| format!("{:?}", (&identity, slot(row), row.date, &row.timings)))
    });
    each.collect()
}

impl Store {
    /// Reads the user's files.
    pub fn history(&self) -> History {
        let (mut additions, mut problems) = (BTreeMap::new(), Vec::new());
        for (path, bytes) in self.own_files() {
            let bytes = bytes.map_err(|error| storage(error.to_string()));
            let devices = match bytes.and_then(|bytes| parse(&bytes)) {
                Ok(devices) => devices,
                Err(error) => {
                    problems.push(format!("{}: {error}", path.display()));
                    continue;
                }
            };
            let (id, origin, date) = match stamp(&path) {
                Some((id, origin, date)) => (id.to_owned(), Some(origin), date),
                None => (
                    path.file_name().unwrap_or_default().display().to_string(),
                    None,
                    modified(&path).map_or(0, milliseconds),
                ),
            };
            let addition = additions.entry(id.clone()).or_insert(Addition {
                id,
                origin,
                date,
                files: Vec::new(),
            });
            addition.files.push((path, devices));
        }
        let mut additions: Vec<_> = additions.into_values().collect();
        additions.sort_by_key(|addition| addition.date);
        History {
            additions,
            problems,
        }
    }

    /// Saves the rows in a file that can be imported, whose path it returns, and then removes them.
    pub fn remove(&self, removal: &Removal) -> Result<PathBuf> {
        let folder = (self.home_dir().unwrap_or_default()).join("removed");
        let copy = Self::write_new(&folder, "", &removal.unmerged)
            .map_err(|error| storage(format!("nothing was removed: {error}")))?;
        for (path, staying) in &removal.files {
            keep_only(path, staying).map_err(|error| {
                storage(format!(
                    "cannot remove the rows in {}: {error}. Those of other files may be gone; {} has them all",
                    path.display(),
                    copy.display()
                ))
            })?;
        }
        Ok(copy)
    }
}

fn modified(path: &Path) -> io::Result<SystemTime> {
    fs::metadata(path)?.modified()
}

fn keep_only(path: &Path, staying: &[DeviceRows]) -> io::Result<()> {
    if staying.is_empty() {
        return fs::remove_file(path);
    }
    // A file with no id keeps its place in the history, and still shows the index that it changed.
    let date = modified(path)? + Duration::from_micros(1);
    publish(path, &[to_text(staying).as_bytes()], Keep::Durably)?;
    fs::File::options()
        .write(true)
        .open(path)?
        .set_modified(date)
}

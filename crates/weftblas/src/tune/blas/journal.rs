//! Measurements written down as they are made, so that an interrupted run can be resumed.
//!
//! The journal only saves time: finals time its entries again, and a failure to keep it is logged.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::target::Target;
use crate::db::home::{Keep, publish};
use crate::family::Config;
use crate::runtime::Device;
use crate::tune::Failure;

const VERSION: u32 = 1;
const FOLDER: &str = "journal";
/// No call that was timed takes less or more.
const SECONDS: std::ops::Range<f64> = 1e-9..1e5;

/// One line of the file.
#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    /// The shape, with all that its times depend on.
    subject: String,
    config: String,
    result: Result<f64, Failure>,
}

fn path_for(home: &Path, device: &str) -> PathBuf {
    let letters = device.chars().filter(char::is_ascii_alphanumeric);
    let name: String = letters.take(100).collect();
    home.join(FOLDER).join(format!("{name}.jsonl"))
}

/// Drops what interrupted runs measured on the device of this name. Says whether there was any.
pub fn forget_interrupted(home: &Path, device: &str) -> io::Result<bool> {
    match fs::remove_file(path_for(home, device)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true),
    }
}

pub struct Journal {
    file: Option<(PathBuf, File)>,
    driver: String,
}

impl Journal {
    /// Hands each target what an interrupted run measured for it, unless the run is `fresh`.
    pub fn open(
        device: &Device,
        home: Option<PathBuf>,
        targets: &mut [Target],
        fresh: bool,
    ) -> Self {
        let open = || -> io::Result<_> {
            let home = home.as_ref().ok_or(io::ErrorKind::NotFound)?;
            let path = path_for(home, &device.info().name);
            fs::create_dir_all(home.join(FOLDER))?;
            let mut file = File::options().append(true).create(true).open(&path)?;
            // Ends a line that a kill cut short.
            file.write_all(b"\n")?;
            Ok((path, file))
        };
        let file = open()
            .inspect_err(|error| tracing::warn!(%error, "this run cannot be resumed"))
            .ok();
        let journal = Self {
            file,
            driver: device.info().driver.clone(),
        };
        let places = journal.places(targets);
        for entry in journal.entries().into_iter().filter(|_| !fresh) {
            if let Some(target) = places.get(&entry.subject).map(|&place| &mut targets[place])
                && let Ok(config) = Config::parse(target.key.family, &entry.config)
                && target
                    .key
                    .family
                    .accepts(device.info(), &target.key, &config)
            {
                if let Some(place) = target
                    .starts
                    .iter()
                    .skip(1)
                    .position(|start| *start == config)
                {
                    target.starts.remove(place + 1);
                }
                // A configuration that was timed may have failed its verification afterwards.
                target.resumed.retain(|(earlier, _)| *earlier != config);
                target.resumed.push((config, entry.result));
            }
        }
        journal
    }

    pub fn append(&mut self, target: &Target, config: &Config, result: Result<f64, &Failure>) {
        let entry = Entry {
            version: VERSION,
            subject: self.subject(target),
            config: config.to_string(),
            result: result.map_err(Failure::clone),
        };
        if let Some((_, file)) = &mut self.file
            && let Err(error) = file.write_all(&line(&entry))
        {
            tracing::warn!(%error, "the rest of this run cannot be resumed");
            self.file = None;
        }
    }

    /// Drops the entries of the targets that have a row to show for them.
    pub fn close(self, targets: &[Target]) {
        let (places, mut entries) = (self.places(targets), self.entries());
        entries.retain(|entry| {
            places
                .get(&entry.subject)
                .is_none_or(|&place| targets[place].stored.is_none())
        });
        let Some((path, _)) = self.file else { return };
        let closed = if entries.is_empty() {
            fs::remove_file(path)
        } else {
            let lines: Vec<_> = entries.iter().flat_map(line).collect();
            publish(&path, &[&lines], Keep::AsCache)
        };
        closed.unwrap_or_else(|error| tracing::debug!(%error, "the journal stays"));
    }

    fn subject(&self, target: &Target) -> String {
        format!(
            "{}; family {}; weftblas {}; driver {}",
            target.shape,
            target.key.family.version(),
            env!("CARGO_PKG_VERSION"),
            self.driver
        )
    }

    fn places(&self, targets: &[Target]) -> FxHashMap<String, usize> {
        targets
            .iter()
            .enumerate()
            .map(|(place, target)| (self.subject(target), place))
            .collect()
    }

    fn entries(&self) -> Vec<Entry> {
        let bytes = self
            .file
            .as_ref()
            .and_then(|(path, _)| fs::read(path).ok())
            .unwrap_or_default();
        parse(&bytes)
    }
}

/// Passes over lines that are cut short, damaged or of another version.
fn parse(bytes: &[u8]) -> Vec<Entry> {
    let lines = bytes.split(|&byte| byte == b'\n');
    let is_usable = |entry: &Entry| {
        entry.version == VERSION
            && entry
                .result
                .as_ref()
                .map_or(true, |seconds| SECONDS.contains(seconds))
    };
    (lines.flat_map(serde_json::from_slice).filter(is_usable)).collect()
}

fn line(entry: &Entry) -> Vec<u8> {
    let mut line = serde_json::to_vec(entry).unwrap_or_default();
    line.push(b'\n');
    line
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::tune::FailureKind;

    #[test]
    fn fuzz_journals() {
        let results = [Ok(1.0), Err(Failure::new(FailureKind::Wrong, "at 1"))];
        let lines = results.map(|result| {
            line(&Entry {
                version: VERSION,
                subject: "axpy f32 8".into(),
                config: "map".into(),
                result,
            })
        });
        weftblas_fuzz::fuzz(2000, &lines, |damaged| {
            let entries = parse(&[damaged, b"\n", &lines[0]].concat());
            assert_eq!(entries.last().unwrap().result, Ok(1.0));
            // Time-outs and counts of calls are worked out from these.
            for seconds in entries.into_iter().flat_map(|entry| entry.result) {
                assert!(!Duration::from_secs_f64(100.0 * seconds).is_zero());
            }
        });
    }
}

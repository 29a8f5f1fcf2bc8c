//! Keeping a contest's ladders for later processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weftblas::DeviceInfo;
use weftblas::internals::db::Store;
use weftblas::internals::{Keep, digest, is_emulation_asked, publish};

use super::ladder::Ladder;
use crate::next::{self, Next};
use crate::process::THREAD_SETTINGS;
use crate::routine::Routine;

const VERSION: u32 = 2;

/// Waiting is written down in steps of this, and no more of it is believed than the most.
const WAIT_STEP: Duration = Duration::from_millis(100);
const MOST_WAIT: Duration = Duration::from_secs(60);

/// All that the times depend on, but for the device.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Conditions {
    version: u32,
    weftblas: String,
    routine: String,
    next: String,
    cores: usize,
    threads: [Option<String>; 4],
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    emulates_f64: bool,
}

#[derive(Serialize, Deserialize)]
struct Contender {
    /// Its name and its driver's version.
    device: [String; 2],
    seconds: Ladder,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    conditions: Conditions,
    /// The time of the calls that have stayed on the host since the last race, for want of another.
    waited_ms: u64,
    /// The one that raced last is last.
    devices: Vec<Contender>,
}

pub struct Saved {
    path: Option<PathBuf>,
    contents: Contents,
    unwritten_wait: Duration,
}

fn folder() -> Option<PathBuf> {
    Store::from_env()
        .cache_dir()
        .map(|cache| cache.join("offload"))
}

fn parse(path: &Path) -> Option<Contents> {
    let contents: Contents = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    let is_sound = contents
        .devices
        .iter()
        .all(|contender| contender.seconds.is_sound());
    is_sound.then_some(contents)
}

fn identity(device: &DeviceInfo) -> [String; 2] {
    [device.name.clone(), device.driver.clone()]
}

/// The file that holds a routine, by its real name.
pub fn library_of(next: Next) -> String {
    let path =
        next::owner(next.address).and_then(|path| fs::canonicalize(&*path.to_string_lossy()).ok());
    path.unwrap_or_default().to_string_lossy().into_owned()
}

/// The libraries that programs have made large calls of.
pub fn known_libraries() -> Vec<String> {
    let files = folder()
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let libraries = files.filter_map(|file| Some(parse(&file.path())?.conditions.next));
    libraries
        .filter(|library| Path::new(library).is_file())
        .collect()
}

impl Saved {
    pub fn read(routine: &Routine, next: Next) -> Self {
        let conditions = Conditions {
            version: VERSION,
            weftblas: env!("CARGO_PKG_VERSION").into(),
            routine: routine.name.into(),
            next: library_of(next),
            cores: std::thread::available_parallelism().map_or(0, usize::from),
            threads: THREAD_SETTINGS.map(|name| std::env::var(name).ok()),
            emulates_f64: is_emulation_asked(),
        };
        let digest = digest(&[&serde_json::to_vec(&conditions).unwrap_or_default()]);
        let name = format!("{}-{}.json", routine.name, &digest[..16]);
        Self::at(folder().map(|folder| folder.join(name)), conditions)
    }

    /// A file that is missing or damaged counts as empty.
    fn at(path: Option<PathBuf>, conditions: Conditions) -> Self {
        let mut saved = Self {
            path,
            contents: Contents {
                conditions,
                ..Contents::default()
            },
            unwritten_wait: Duration::ZERO,
        };
        saved.reload();
        saved
    }

    fn reload(&mut self) {
        let found = self.path.as_deref().and_then(parse);
        if let Some(found) = found.filter(|found| found.conditions == self.contents.conditions) {
            self.contents = found;
        }
    }

    pub fn waited(&self) -> Duration {
        Duration::from_millis(self.contents.waited_ms).min(MOST_WAIT)
    }

    pub fn ladders(&self) -> impl Iterator<Item = &Ladder> {
        self.contents
            .devices
            .iter()
            .map(|contender| &contender.seconds)
    }

    pub fn ladder(&self, device: &DeviceInfo) -> Ladder {
        let found = self
            .contents
            .devices
            .iter()
            .find(|contender| contender.device == identity(device));
        found
            .map(|contender| contender.seconds.clone())
            .unwrap_or_default()
    }

    pub fn store(&mut self, device: &DeviceInfo, ladder: &Ladder) {
        self.change(|contents| {
            let (device, seconds) = (identity(device), ladder.clone());
            contents
                .devices
                .retain(|contender| contender.device != device);
            contents.devices.push(Contender { device, seconds });
            contents.waited_ms = 0;
        });
    }

    pub fn add_wait(&mut self, time: Duration) {
        self.unwritten_wait += time;
        if self.unwritten_wait >= WAIT_STEP {
            let more = std::mem::take(&mut self.unwritten_wait).as_millis() as u64;
            self.change(|contents| contents.waited_ms = contents.waited_ms.saturating_add(more));
        }
    }

    /// Keeps what other processes have written meanwhile.
    fn change(&mut self, change: impl FnOnce(&mut Contents)) {
        self.reload();
        change(&mut self.contents);
        let text = serde_json::to_vec_pretty(&self.contents).unwrap_or_default();
        if let Some(path) = &self.path
            && let Err(error) = publish(path, &[&text, b"\n"], Keep::AsCache)
        {
            tracing::warn!("{} was not written: {error}", path.display());
            self.path = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::ladder::{LEAST_ORDER, Rung};
    use super::*;

    fn at(path: &Path) -> Saved {
        Saved::at(Some(path.into()), Conditions::default())
    }

    fn one_rung(device: f64) -> Ladder {
        let mut ladder = Ladder::default();
        ladder.push(Rung {
            order: LEAST_ORDER,
            device,
            next: 0.5,
        });
        ladder
    }

    #[test]
    fn fuzz_thresholds() {
        let folder = tempfile::tempdir().unwrap();
        let (path, device) = (folder.path().join("saved"), DeviceInfo::default());
        let texts = [0.25, 2.0].map(|seconds| {
            at(&path).store(&device, &one_rung(seconds));
            assert_eq!(at(&path).ladder(&device), one_rung(seconds));
            fs::read(&path).unwrap()
        });
        weftblas_fuzz::fuzz(500, &texts, |bytes| {
            fs::write(&path, bytes).unwrap();
            let saved = at(&path);
            assert!(saved.waited() <= MOST_WAIT);
            assert!(
                saved
                    .ladder(&device)
                    .objection_to(LEAST_ORDER - 1)
                    .is_some()
            );
        });
    }

    #[test]
    fn processes_keep_each_others_ladders_and_waits() {
        let folder = tempfile::tempdir().unwrap();
        let (path, device) = (folder.path().join("saved"), DeviceInfo::default());
        let [mut first, mut second] = [at(&path), at(&path)];
        first.store(&device, &one_rung(0.25));
        first.add_wait(Duration::from_secs(1));
        second.add_wait(Duration::from_secs(2));
        assert_eq!(at(&path).waited(), Duration::from_secs(3));
        assert_eq!(at(&path).ladder(&device), one_rung(0.25));
    }

    #[test]
    fn a_ladder_that_cannot_be_written_still_serves_its_process() {
        let obstacle = tempfile::NamedTempFile::new().unwrap();
        let (path, device) = (obstacle.path().join("saved"), DeviceInfo::default());
        let mut saved = at(&path);
        saved.store(&device, &one_rung(0.25));
        assert_eq!(saved.ladder(&device), one_rung(0.25));
        assert_eq!(at(&path).ladder(&device), Ladder::default());
    }
}

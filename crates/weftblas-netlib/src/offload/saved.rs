//! Keeping a measured threshold for later processes.

use std::ffi::CStr;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use weftblas::DeviceInfo;
use weftblas::internals::db::Store;
use weftblas::internals::{Keep, digest, publish};

use super::LEAST_ORDER;
use super::measure::Timing;
use crate::next::{self, Found};

const VERSION: u32 = 1;

/// These set how many threads the common BLAS libraries use.
const THREAD_SETTINGS: [&str; 4] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
];

pub struct File {
    path: Option<PathBuf>,
    /// All that the threshold depends on.
    conditions: Value,
}

impl File {
    pub fn new(routine: &CStr, device: &DeviceInfo, next: Found) -> Self {
        let routine = routine.to_string_lossy();
        let library =
            next::owner(next).and_then(|path| fs::canonicalize(&*path.to_string_lossy()).ok());
        let conditions = json!({
            "version": VERSION,
            "weftblas": env!("CARGO_PKG_VERSION"),
            "routine": routine,
            "device": [device.name, device.driver],
            "next": library.as_ref().map(|path| path.to_string_lossy()),
            "cores": std::thread::available_parallelism().ok(),
            "threads": THREAD_SETTINGS.map(|name| std::env::var(name).ok()),
        });
        let name = format!(
            "{routine}{}.json",
            &digest(&[conditions.to_string().as_bytes()])[..16]
        );
        let path = Store::from_env()
            .cache_dir()
            .map(|cache| cache.join("offload").join(name));
        Self { path, conditions }
    }

    /// `None` if the file is missing or damaged; the inner one if the device never wins.
    pub fn read(&self) -> Option<Option<u32>> {
        let saved: Value = serde_json::from_slice(&fs::read(self.path.as_ref()?).ok()?).ok()?;
        let threshold: Option<u32> =
            serde_json::from_value(saved.get("threshold")?.clone()).ok()?;
        (saved["conditions"] == self.conditions)
            .then(|| threshold.map(|order| order.max(LEAST_ORDER)))
    }

    pub fn write(&self, threshold: Option<u32>, timings: &[Timing]) {
        let Some(path) = &self.path else { return };
        let seconds = timings.iter().map(
            |timing| json!({"order": timing.order, "device": timing.device, "next": timing.next}),
        );
        let saved = json!({
            "conditions": self.conditions,
            "threshold": threshold,
            "seconds": Value::from_iter(seconds),
        });
        if let Err(error) = publish(path, &[format!("{saved:#}\n").as_bytes()], Keep::AsCache) {
            tracing::warn!("{} was not written: {error}", path.display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_at(path: PathBuf) -> File {
        File {
            path: Some(path),
            conditions: json!({"version": VERSION}),
        }
    }

    #[test]
    fn fuzz_thresholds() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("saved");
        let file = file_at(path.clone());
        let texts = [Some(512), None].map(|threshold| {
            file.write(threshold, &[]);
            assert_eq!(file.read(), Some(threshold));
            fs::read(&path).unwrap()
        });
        weftblas_fuzz::fuzz(500, &texts, |bytes| {
            fs::write(&path, bytes).unwrap();
            assert!(
                file.read()
                    .flatten()
                    .is_none_or(|order| order >= LEAST_ORDER)
            );
        });
    }

    #[test]
    fn a_threshold_that_cannot_be_written_is_only_missing() {
        let obstacle = tempfile::NamedTempFile::new().unwrap();
        let file = file_at(obstacle.path().join("saved"));
        file.write(Some(512), &[]);
        assert_eq!(file.read(), None);
    }
}

//! Compiled programs on disk, shared by all processes. Any failure here only costs a compile.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use weftblas_cl::DeviceInfo;

use crate::db::home::{Home, Keep, digest, note_uncached, publish, remove_abandoned};

/// An entry is this line, a checksum and the driver's binary.
const HEADER: &str = "weftblas program 1\n";
const DEFAULT_CAP_MIB: u64 = 1024;

pub(crate) struct Cache {
    directory: PathBuf,
    cap: u64,
}

/// Names everything that a binary depends on.
pub(crate) fn key(info: &DeviceInfo, options: &str, source: &str) -> String {
    let DeviceInfo {
        name,
        vendor,
        architecture,
        platform,
        driver,
        ..
    } = info;
    // The release stands for the code that rewrites binaries.
    let release = env!("CARGO_PKG_VERSION");
    digest(
        &[
            HEADER,
            release,
            name,
            vendor,
            architecture,
            platform,
            driver,
            options,
            source,
        ]
        .map(str::as_bytes),
    )
}

impl Cache {
    /// The user's cache, capped by `WEFT_CACHE_MB`; `None` with no home or a cap of 0.
    pub fn from_env() -> Option<Self> {
        let given = std::env::var("WEFT_CACHE_MB").ok().and_then(|text| {
            let cap = text.trim().parse();
            cap.inspect_err(|error| tracing::warn!(%error, "WEFT_CACHE_MB is not a whole number"))
                .ok()
        });
        let cap = given.unwrap_or(DEFAULT_CAP_MIB).saturating_mul(1 << 20);
        let directory = Home::from_env()?.cache;
        (cap > 0).then_some(Self { directory, cap })
    }

    /// The binary stored under `key`, if it is whole.
    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.path(key);
        let file = File::open(&path).ok()?;
        let mut entry = Vec::new();
        (&file).take(self.cap).read_to_end(&mut entry).ok()?;
        let binary = (entry.strip_prefix(HEADER.as_bytes()))
            .and_then(|rest| rest.split_at_checked(key.len()))
            .filter(|(sum, binary)| *sum == checksum(key, binary).as_bytes());
        let Some((_, binary)) = binary else {
            tracing::warn!(path = %path.display(), "a cached program is damaged; building it again");
            return None;
        };
        // The least recently used go first. A read-only cache is never trimmed.
        let _ = file.set_modified(SystemTime::now());
        Some(binary.to_vec())
    }

    pub fn size(&self, key: &str) -> Option<u64> {
        Some(fs::metadata(self.path(key)).ok()?.len())
    }

    pub fn store(&self, key: &str, binary: &[u8]) {
        remove_abandoned(&self.directory);
        let sum = checksum(key, binary);
        let stored = publish(
            &self.path(key),
            &[HEADER.as_bytes(), sum.as_bytes(), binary],
            Keep::AsCache,
        );
        if let Err(error) = stored.and_then(|()| trim(&self.directory, self.cap)) {
            note_uncached("a program", &error);
        }
    }

    fn path(&self, key: &str) -> PathBuf {
        self.directory.join(format!("program-{key}"))
    }
}

/// Covers the key too, so that an entry under the wrong name is refused.
fn checksum(key: &str, binary: &[u8]) -> String {
    digest(&[key.as_bytes(), binary])
}

/// Removes the oldest of our own files until they fit. Other processes may be doing the same.
fn trim(directory: &Path, cap: u64) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)?.flatten() {
        let Ok(facts) = entry.metadata() else {
            continue;
        };
        let (name, used) = (entry.file_name(), facts.modified()?);
        let starts = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
        if starts("program-") || starts("index-") {
            files.push((std::cmp::Reverse(used), facts.len(), entry.path()));
        }
    }
    files.sort();
    let mut total = 0;
    for (_, length, path) in files {
        if total + length <= cap {
            total += length;
        } else {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache(home: &tempfile::TempDir, cap: u64) -> Cache {
        Cache {
            directory: home.path().into(),
            cap,
        }
    }

    fn key_of(source: &str) -> String {
        key(&DeviceInfo::default(), "", source)
    }

    #[test]
    fn the_key_follows_device_driver_options_and_source() {
        let (mut renamed, mut updated) = (DeviceInfo::default(), DeviceInfo::default());
        (renamed.name, updated.driver) = ("a".into(), "a".into());
        let plain = DeviceInfo::default();
        let keys = [
            key(&plain, "", ""),
            key(&renamed, "", ""),
            key(&updated, "", ""),
            key(&plain, "a", ""),
            key(&plain, "", "a"),
        ];
        assert_eq!(std::collections::BTreeSet::from(keys).len(), 5);
    }

    #[test]
    fn no_changed_cut_or_misplaced_entry_is_loaded() {
        let home = tempfile::tempdir().unwrap();
        let (cache, key) = (cache(&home, 1000), key_of("a"));
        cache.store(&key, b"binary");
        assert_eq!(cache.load(&key).unwrap(), b"binary");
        let whole = fs::read(cache.path(&key)).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&changed, &whole[..at]] {
                fs::write(cache.path(&key), damaged).unwrap();
                assert_eq!(cache.load(&key), None, "byte {at}");
            }
        }
        fs::write(cache.path(&key_of("b")), whole).unwrap();
        assert_eq!(cache.load(&key_of("b")), None);
    }

    #[test]
    fn fuzz_entries() {
        let home = tempfile::tempdir().unwrap();
        let (cache, key) = (cache(&home, 1000), key_of("a"));
        cache.store(&key, b"binary 1");
        let whole = fs::read(cache.path(&key)).unwrap();
        weftblas_fuzz::fuzz(500, &[&whole], |entry| {
            fs::write(cache.path(&key), entry).unwrap();
            assert_eq!(cache.load(&key).is_some(), entry == whole);
        });
    }

    #[test]
    fn the_least_recently_used_entry_makes_room() {
        let home = tempfile::tempdir().unwrap();
        let cache = cache(&home, 2500);
        fs::write(home.path().join("notes"), [0; 5000]).unwrap();
        for (source, age) in [("a", 200), ("b", 100)] {
            cache.store(&key_of(source), &[0; 1000]);
            let file = File::options()
                .write(true)
                .open(cache.path(&key_of(source)))
                .unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        cache.load(&key_of("a")).unwrap();
        cache.store(&key_of("c"), &[0; 1000]);
        assert_eq!(
            ["a", "b", "c"].map(|source| cache.load(&key_of(source)).is_some()),
            [true, false, true]
        );
        assert!(home.path().join("notes").exists());
    }
}

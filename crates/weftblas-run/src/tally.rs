//! The counts of a `weft run`: a file that all its processes map, and add to with no lock.
//!
//! So nothing is lost when a process is killed or leaves by `_exit`, as workers often do.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Names the file.
pub const TALLY_VARIABLE: &str = "WEFT_RUN_TALLY";

/// The file's first bytes, which end with the version of its layout.
const MARK: [u8; 8] = *b"weftrun1";
const COUNTERS: usize = 1024;
const ROWS: usize = 512;
const TEXT_BYTES: usize = 1000;
/// A reason is cut to this many characters. Escaped, each may take six bytes of the text.
const LONGEST_REASON: usize = 150;

/// It has a cache line to itself, so that threads do not slow each other.
#[repr(C, align(64))]
struct Counter(AtomicU64);

#[repr(C)]
struct Row {
    /// A hash of the routine and the place; 0 while the row is free.
    key: AtomicU64,
    calls: AtomicU64,
    nanoseconds: AtomicU64,
    /// The routine and the place, in JSON.
    text: [AtomicU8; TEXT_BYTES],
}

/// The file's layout. Any bytes are valid.
#[repr(C)]
pub struct Tally {
    mark: AtomicU64,
    loaded: AtomicU64,
    offloaded: AtomicU64,
    racing_nanoseconds: AtomicU64,
    counters_given: AtomicU64,
    forwarded: [Counter; COUNTERS],
    rows: [Row; ROWS],
}

/// Where calls ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "place", rename_all = "lowercase")]
pub enum Place {
    /// On a device.
    Device {
        /// Its place in `weft devices`.
        index: usize,
        /// Its name.
        name: String,
    },
    /// The library took them, but they had nothing to compute.
    Nowhere,
    /// They were large, yet went to the next library.
    Host {
        /// Why.
        reason: String,
    },
}

/// The calls of one routine in one place.
#[derive(Debug, PartialEq, Serialize)]
pub struct Calls {
    /// Such as `dgemm`.
    pub routine: String,
    /// Where they ran.
    #[serde(flatten)]
    pub place: Place,
    /// How many.
    pub calls: u64,
    /// Their time in all.
    pub seconds: f64,
}

/// What a tally holds.
#[derive(Debug, Serialize)]
pub struct Totals {
    /// The programs that loaded the library.
    pub programs: u64,
    /// The calls that it answered.
    pub offloaded: u64,
    /// The calls that it handed on, small and large.
    pub forwarded: u64,
    /// The time of measuring thresholds.
    pub racing_seconds: f64,
    /// The calls that it answered, and the large ones that it did not; the longest first.
    pub routines: Vec<Calls>,
}

/// The first line of a summary.
pub fn headline(offloaded: u64, devices: &[&str], forwarded: u64) -> String {
    let devices = match devices {
        [] => String::new(),
        names => format!(" ({})", names.join(", ")),
    };
    format!("{offloaded} calls on the device{devices}, {forwarded} forwarded to the next BLAS")
}

impl Tally {
    /// Makes an empty file a tally. Every byte is written, so that a full disk shows here.
    pub fn create(mut file: &File) -> io::Result<&'static Self> {
        let mut bytes = vec![0; size_of::<Self>()];
        bytes[..MARK.len()].copy_from_slice(&MARK);
        file.write_all(&bytes)?;
        Self::map(file)
    }

    /// Refuses a file that is no tally of this version.
    pub fn open(path: &Path) -> io::Result<&'static Self> {
        Self::map(&File::options().read(true).write(true).open(path)?)
    }

    fn map(file: &File) -> io::Result<&'static Self> {
        if file.metadata()?.len() != size_of::<Self>() as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let (access, start) = (libc::PROT_READ | libc::PROT_WRITE, std::ptr::null_mut());
        // SAFETY: the mapping is new and is never ended, and the file has its size. Other processes
        // change it, but it holds only atomics.
        let tally = unsafe {
            match libc::mmap(
                start,
                size_of::<Self>(),
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            ) {
                libc::MAP_FAILED => return Err(io::Error::last_os_error()),
                address => &*address.cast::<Self>(),
            }
        };
        match tally.mark.load(Relaxed).to_ne_bytes() {
            MARK => Ok(tally),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    /// Notes that a program has loaded the library.
    pub fn note_loaded(&self) {
        self.loaded.fetch_add(1, Relaxed);
    }

    /// Counts a forwarded call.
    pub fn add_forwarded(&self) {
        self.forwarded[0].0.fetch_add(1, Relaxed);
    }

    /// A counter of forwarded calls that nobody else writes, while there are any left.
    pub fn claim_counter(&self) -> Option<&AtomicU64> {
        let index = self.counters_given.fetch_add(1, Relaxed) as usize;
        self.forwarded[1..].get(index).map(|counter| &counter.0)
    }

    /// Adds to the time of measuring thresholds.
    pub fn add_racing(&self, time: Duration) {
        (self.racing_nanoseconds).fetch_add(time.as_nanos() as u64, Relaxed);
    }

    /// Adds a call to its row. One on the host must also be counted as forwarded.
    pub fn add(&self, routine: &str, mut place: Place, time: Duration) {
        let mut hasher = DefaultHasher::new();
        routine.hash(&mut hasher);
        match &mut place {
            Place::Host { reason } => {
                *reason = reason.chars().take(LONGEST_REASON).collect();
                // Reasons that differ only in their sizes share a row, and the first is shown.
                reason
                    .replace(|letter: char| letter.is_ascii_digit(), "")
                    .hash(&mut hasher);
            }
            Place::Device { index, .. } => index.hash(&mut hasher),
            Place::Nowhere => {}
        }
        if !matches!(place, Place::Host { .. }) {
            self.offloaded.fetch_add(1, Relaxed);
        }
        let key = hasher.finish().max(1);
        for row in self
            .rows
            .iter()
            .cycle()
            .skip(key as usize % ROWS)
            .take(ROWS)
        {
            match row.key.compare_exchange(0, key, Relaxed, Relaxed) {
                Ok(_) => {
                    let text = serde_json::to_vec(&(routine, &place)).unwrap_or_default();
                    (row.text.iter().zip(text)).for_each(|(to, byte)| to.store(byte, Relaxed));
                }
                Err(found) if found == key => {}
                Err(_) => continue,
            }
            row.calls.fetch_add(1, Relaxed);
            row.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
            return;
        }
    }

    /// What has been counted so far.
    pub fn totals(&self) -> Totals {
        let seconds = |nanoseconds: &AtomicU64| nanoseconds.load(Relaxed) as f64 * 1e-9;
        let rows = self.rows.iter().filter_map(|row| {
            let text = row.text.iter().map(|byte| byte.load(Relaxed));
            let text: Vec<_> = text.take_while(|&byte| byte != 0).collect();
            let (routine, place) = serde_json::from_slice(&text).ok()?;
            Some(Calls {
                routine,
                place,
                calls: row.calls.load(Relaxed),
                seconds: seconds(&row.nanoseconds),
            })
        });
        let mut routines: Vec<_> = rows.collect();
        routines.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let counts = self.forwarded.iter().map(|counter| counter.0.load(Relaxed));
        Totals {
            programs: self.loaded.load(Relaxed),
            offloaded: self.offloaded.load(Relaxed),
            forwarded: counts.fold(0, u64::wrapping_add),
            racing_seconds: seconds(&self.racing_nanoseconds),
            routines,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mapping_adds_to_the_same_rows() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let tally = Tally::create(file.as_file()).unwrap();
        std::thread::scope(|scope| {
            for size in 0..4 {
                let tally = Tally::open(file.path()).unwrap();
                scope.spawn(move || {
                    for _ in 0..100 {
                        let reason = format!("{size} bytes{}", "\u{1}".repeat(2000));
                        tally.add("dgesv", Place::Host { reason }, Duration::from_millis(5));
                        tally.add("dgemm", Place::Nowhere, Duration::ZERO);
                        tally.add_forwarded();
                        tally.claim_counter().unwrap().store(1, Relaxed);
                    }
                });
            }
        });
        let totals = tally.totals();
        assert_eq!([totals.offloaded, totals.forwarded], [400, 800]);
        let rows = totals
            .routines
            .iter()
            .map(|row| (&*row.routine, row.calls, row.seconds));
        assert_eq!(
            Vec::from_iter(rows),
            [("dgesv", 400, 2.0), ("dgemm", 400, 0.0)]
        );
    }

    #[test]
    fn another_file_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [0, size_of::<Tally>()] {
            std::fs::write(file.path(), vec![7; bytes]).unwrap();
            assert!(Tally::open(file.path()).is_err());
        }
    }
}

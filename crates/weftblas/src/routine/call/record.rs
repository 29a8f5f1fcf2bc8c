//! `WEFT_RECORD`: a file of the calls that this program makes, for the commands' `--shapes`.
//!
//! Each new kind of call appends a row, and each repeat overwrites that row's count. The file is
//! thus exact however the program ends, and several programs can share it.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::{Call, Flag};

pub const RECORD_VARIABLE: &str = "WEFT_RECORD";
/// The latest version of the file's columns. Version 2 adds `weft_options`, `groups` and i8, and a row
/// carries the lowest version that reads it whole.
pub const SHAPES_FORMAT: u32 = 2;
/// The columns that hold sizes.
pub const SIZE_NAMES: &[&str] = &[
    "m", "n", "k", "batch", "channels", "height", "width", "filters", "size", "stride", "groups",
];
/// Those of version 1.
const FIRST_SIZES: usize = 10;
/// Kinds of call past this many are not recorded.
const MAX_ROWS: usize = 100_000;
const COUNT_WIDTH: usize = 14;

static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);
/// Whether there is a recorder, so that calls take no lock while there is none.
static RECORDING: LazyLock<AtomicBool> = LazyLock::new(|| {
    let path = std::env::var_os(RECORD_VARIABLE).filter(|path| !path.is_empty());
    let opened = path.and_then(|path| {
        Recorder::open(path.as_ref())
            .inspect_err(|error| tracing::warn!(%error, ?path, "calls are not recorded"))
            .ok()
    });
    let recording = opened.is_some();
    *recorder() = opened;
    AtomicBool::new(recording)
});

fn recorder() -> MutexGuard<'static, Option<Recorder>> {
    RECORDER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn is_on() -> bool {
    RECORDING.load(Ordering::Relaxed)
}

pub(super) fn count(call: Call) {
    if let Some(recorder) = &mut *recorder()
        && let Err(error) = recorder.count(call)
    {
        tracing::warn!(%error, "a call was not recorded");
    }
}

/// The first line of a file. The later columns come last, so that programs which write either version
/// can share one.
pub fn shapes_header() -> String {
    let sizes = SIZE_NAMES[..FIRST_SIZES].join(",");
    format!("routine,dtype,trans,{sizes},aligned,weft_format,count,weft_options,groups\n")
}

impl Call {
    /// Whether the tuner, which checks its winners, takes this routine in this type.
    pub fn has_tunable_type(&self) -> bool {
        match self.routine.name {
            "trsv" | "potrf" | "getrf" | "geqrf" => !self.dtype().is_half(),
            "conv" => !self.dtype().is_complex(),
            _ => true,
        }
    }

    /// Its line in a file, with a count of 1; and how many bytes before the end that count starts.
    pub fn shapes_row(&self) -> (String, usize) {
        let size = |name: &&str| self.size(name).map_or(String::new(), |n| n.to_string());
        let sizes = Vec::from_iter(SIZE_NAMES[..FIRST_SIZES].iter().map(size)).join(",");
        let aligned = if self.is_aligned() { "yes" } else { "no" };
        let dense = self.with(Flag::Padded, false).with(Flag::Unaligned, false);
        let options = dense.options().join(" ");
        let groups = if self.groups() > 1 {
            size(&"groups")
        } else {
            String::new()
        };
        let format = if options.is_empty() && groups.is_empty() && !self.dtype().is_integer() {
            1
        } else {
            2
        };
        let (name, dtype, letters) = (self.name(), self.dtype(), self.letters());
        let tail = format!("{:<COUNT_WIDTH$},{options},{groups}\n", 1);
        let row = format!("{name},{dtype},{letters},{sizes},{aligned},{format},{tail}");
        (row, tail.len())
    }
}

/// Records this process's calls in another file until it is dropped.
pub struct Recording(Option<Recorder>);

impl Recording {
    /// Starts to append to the file at `path`.
    pub fn start(path: &std::path::Path) -> io::Result<Self> {
        Ok(Self(switch_to(Some(Recorder::open(path)?))))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        switch_to(self.0.take());
    }
}

fn switch_to(next: Option<Recorder>) -> Option<Recorder> {
    RECORDING.store(next.is_some(), Ordering::Relaxed);
    std::mem::replace(&mut recorder(), next)
}

struct Recorder {
    appender: File,
    rewriter: File,
    /// Where each row's count is in the file, and its value.
    counts: FxHashMap<Call, (u64, u64)>,
    /// A row could not be added, which is said once.
    is_full: bool,
}

impl Recorder {
    fn open(path: &std::path::Path) -> io::Result<Self> {
        let mut recorder = Self {
            appender: File::options().append(true).create(true).open(path)?,
            rewriter: File::options().write(true).open(path)?,
            counts: FxHashMap::default(),
            is_full: false,
        };
        // Every program writes a header, so rows stay readable after an older version's or a person's.
        let gap = if recorder.appender.metadata()?.len() > 0 {
            "\n"
        } else {
            ""
        };
        recorder.append(&format!("{gap}{}", shapes_header()))?;
        Ok(recorder)
    }

    /// Appends all of `line` or only blanks, since part of a row would be refused or misread.
    fn append(&mut self, line: &str) -> io::Result<()> {
        let written = self.appender.write(line.as_bytes())?;
        if written == line.len() {
            return Ok(());
        }
        let end = self.appender.stream_position()?;
        (self.rewriter).seek(SeekFrom::Start(end.saturating_sub(written as u64)))?;
        self.rewriter.write_all("\n".repeat(written).as_bytes())?;
        let cause = "no space is left for a row";
        Err(io::Error::new(io::ErrorKind::StorageFull, cause))
    }

    fn count(&mut self, call: Call) -> io::Result<()> {
        if let Some((position, count)) = self.counts.get_mut(&call) {
            *count += 1;
            self.rewriter.seek(SeekFrom::Start(*position))?;
            return self.rewriter.write_all(count.to_string().as_bytes());
        }
        if self.counts.len() < MAX_ROWS && !self.is_full {
            let (row, tail) = call.shapes_row();
            self.append(&row).inspect_err(|_| self.is_full = true)?;
            let position = (self.appender.stream_position()?).saturating_sub(tail as u64);
            self.counts.insert(call, (position, 1));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::DType;

    #[test]
    fn counts_are_exact_at_every_moment_when_programs_share_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut programs = [(); 2].map(|()| Recorder::open(file.path()).unwrap());
        let shape = |k| Call::new("gemm", DType::F32, "TN", &[8, 8, k]).unwrap();
        for call in 0..120 {
            let k = if call % 10 == 0 { 4 } else { 8 };
            programs[call % 2].count(shape(k)).unwrap();
        }
        let text = std::fs::read_to_string(file.path()).unwrap();
        let rows = text
            .lines()
            .filter_map(|line| line.strip_prefix("gemm,f32,TN,8,8,")?.split_once(','));
        let counts: Vec<_> = rows
            .map(|(k, rest)| (k, rest.rsplit(',').nth(2).unwrap().trim()))
            .collect();
        assert_eq!(counts, [("4", "12"), ("8", "60"), ("8", "48")]);
    }
}

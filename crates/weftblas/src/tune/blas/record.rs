//! `WEFT_RECORD`: a file of the calls that this program makes, for `weft tune --shapes`.
//!
//! Each new kind of call appends a row, and each repeat overwrites that row's count. The file is
//! thus exact however the program ends, and several programs can share it.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::routines::{Routine, SIZE_NAMES};
use super::shape::{Shape, is_aligned};
use crate::runtime::{Stream, Structured, View};
use crate::types::Pattern;

pub const RECORD_VARIABLE: &str = "WEFT_RECORD";
/// The version of the file's columns, which each row carries.
pub const SHAPES_FORMAT: u32 = 1;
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
    counts: FxHashMap<Shape, (u64, u64)>,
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
        let sizes = SIZE_NAMES.join(",");
        recorder.append(&format!(
            "{gap}routine,dtype,trans,{sizes},aligned,weft_format,count\n"
        ))?;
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

    fn count(&mut self, shape: Shape, aligned: bool) -> io::Result<()> {
        if let Some((position, count)) = self.counts.get_mut(&shape) {
            *count += 1;
            self.rewriter.seek(SeekFrom::Start(*position))?;
            return self.rewriter.write_all(count.to_string().as_bytes());
        }
        if self.counts.len() < MAX_ROWS && !self.is_full {
            let routine = shape.routine();
            let size = |name: &&str| {
                routine
                    .sizes
                    .iter()
                    .position(|own| own == name)
                    .map_or(String::new(), |axis| shape.sizes[axis].to_string())
            };
            let sizes = SIZE_NAMES.iter().map(size).collect::<Vec<_>>().join(",");
            let aligned = if aligned { "yes" } else { "no" };
            let row = format!(
                "{},{},{},{sizes},{aligned},{SHAPES_FORMAT},{:<COUNT_WIDTH$}\n",
                routine.name,
                shape.dtype(),
                shape.variant(),
                1
            );
            self.append(&row).inspect_err(|_| self.is_full = true)?;
            let position = self
                .appender
                .stream_position()?
                .saturating_sub(COUNT_WIDTH as u64 + 1);
            self.counts.insert(shape, (position, 1));
        }
        Ok(())
    }
}

impl Stream {
    /// Notes a call of a tunable routine, if calls are being recorded. `describe` gives its
    /// transposes and sizes.
    pub(crate) fn note_call<const N: usize>(
        &self,
        routine: &str,
        operands: &[View],
        describe: impl FnOnce() -> (&'static str, [usize; N]),
    ) {
        if !RECORDING.load(Ordering::Relaxed)
            || self.control.probing
            || self.control.build_only
            || self.control.plans.is_some()
        {
            return;
        }
        let (variant, sizes) = describe();
        let aligned = operands
            .iter()
            .all(|view| is_aligned(&view.layout, view.dtype));
        let shape = Routine::named(routine)
            .zip(operands.first())
            .and_then(|(routine, first)| {
                Shape::new(routine, first.dtype, variant, &sizes, Some(aligned)).ok()
            });
        if let Some(shape) = shape
            && let Some(recorder) = &mut *recorder()
            && let Err(error) = recorder.count(shape, aligned)
        {
            tracing::warn!(%error, "a call was not recorded");
        }
    }

    /// Notes C ← A·B, as the column-major product that it amounts to.
    pub(crate) fn note_product(&self, tf32: bool, operands: [View; 3]) {
        self.note_call(if tf32 { "gemm-tf32" } else { "gemm" }, &operands, || {
            let [a, b, c] = operands.map(|view| view.layout);
            let [a, b, c] = if c.is_row_major() {
                [b, a, c].map(|layout| layout.transpose())
            } else {
                [a, b, c]
            };
            let variant = [["NN", "NT"], ["TN", "TT"]][usize::from(a.is_row_major())]
                [usize::from(b.is_row_major())];
            (variant, [c.rows, c.cols, a.cols, c.batch])
        });
    }

    /// Notes y ← A·x.
    pub(crate) fn note_matvec(&self, a: &Structured, y: View) {
        if a.pattern == Pattern::FULL {
            let (layout, batch) = (a.view.layout, y.layout.batch);
            self.note_call("gemv", &[a.view], || match layout.is_row_major() {
                true => ("T", [layout.cols, layout.rows, batch]),
                false => ("N", [layout.rows, layout.cols, batch]),
            });
        } else {
            self.note_structured("trmv", a, y);
        }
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
        let shape = |k| {
            Shape::new(
                Routine::named("gemm").unwrap(),
                DType::F32,
                "TN",
                &[8, 8, k, 1],
                None,
            )
            .unwrap()
        };
        for call in 0..120 {
            programs[call % 2]
                .count(shape(if call % 10 == 0 { 4 } else { 8 }), true)
                .unwrap();
        }
        let text = std::fs::read_to_string(file.path()).unwrap();
        let rows = text
            .lines()
            .filter_map(|line| line.strip_prefix("gemm,f32,TN,8,8,")?.split_once(','));
        let counts: Vec<_> = rows
            .map(|(k, rest)| (k, rest.rsplit(',').next().unwrap().trim()))
            .collect();
        assert_eq!(counts, [("4", "12"), ("8", "60"), ("8", "48")]);
    }
}

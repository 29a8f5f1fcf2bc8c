//! Where weftblas keeps files, and how it writes them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::{BaseStrategy, choose_base_strategy};
use sha2::{Digest, Sha256};

/// The directories for what must be kept and for what can be made again.
#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub data: PathBuf,
    pub cache: PathBuf,
}

impl Home {
    pub fn at(directory: &Path) -> Self {
        Self {
            data: directory.to_owned(),
            cache: directory.join("cache"),
        }
    }

    /// `WEFT_HOME`, or else the platform's places; `None` for a user with no home directory.
    pub fn from_env() -> Option<Self> {
        if let Some(directory) = std::env::var_os("WEFT_HOME").filter(|path| !path.is_empty()) {
            // The program may change its working directory later.
            return Some(Self::at(&std::path::absolute(directory).ok()?));
        }
        let base = choose_base_strategy().ok()?;
        Some(Self {
            data: base.data_dir().join("weftblas"),
            cache: base.cache_dir().join("weftblas"),
        })
    }
}

/// Whether a file must outlast a power cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// It is synchronised first.
    Durably,
    /// It can be made again.
    AsCache,
}

/// How the name of a file that is still being written begins.
const UNFINISHED: &str = ".unfinished-";
/// An unfinished file of this age has lost its writer.
const ABANDONED: Duration = Duration::from_secs(3600);

/// Writes beside `path` and renames, so that other processes see all of the file or none.
pub fn publish(path: &Path, parts: &[&[u8]], keep: Keep) -> io::Result<()> {
    let directory = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(directory)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
    let mut file = builder.prefix(UNFINISHED).tempfile_in(directory)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    if keep == Keep::Durably {
        file.as_file().sync_all()?;
    }
    file.persist(path)?;
    if keep == Keep::Durably {
        // The new name is the directory's to keep. Not every system can open one.
        let _ = fs::File::open(directory).and_then(|directory| directory.sync_all());
    }
    Ok(())
}

/// Removes what killed writers have left in `directory`.
pub(crate) fn remove_abandoned(directory: &Path) {
    let is_abandoned = |entry: &fs::DirEntry| {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        (entry.file_name().as_encoded_bytes()).starts_with(UNFINISHED.as_bytes())
            && age().is_some_and(|age| age > ABANDONED)
    };
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    for entry in entries.filter(is_abandoned) {
        let _ = fs::remove_file(entry.path());
    }
}

/// Logs a failure to cache `what`. A full disk needs attention, but a read-only cache is a choice.
pub(crate) fn note_uncached(what: &str, error: &io::Error) {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            tracing::warn!(%error, "{what} is not cached")
        }
        _ => tracing::info!(%error, "{what} is not cached"),
    }
}

/// SHA-256 in hexadecimal. Lengths are hashed too, so text cannot move from one part to the next.
pub fn digest(parts: &[&[u8]]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}

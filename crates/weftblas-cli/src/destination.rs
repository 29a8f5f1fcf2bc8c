//! The files that commands write.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::output;

/// Links that lead to links are followed this far, as on Linux.
const MAX_LINKS: usize = 40;

enum Destination {
    StandardOutput,
    /// A pipe or a device, which a rename would replace with a plain file.
    Special,
    /// A new file beside the path, to take its place when it is whole.
    Draft(NamedTempFile, PathBuf),
}

/// Refuses, before any work is done, a path that cannot be written. If it is standard output,
/// what the command prints goes to standard error from now on.
pub fn claim(path: &Path) -> Result<()> {
    Destination::of(path)
        .map(drop)
        .with_context(|| cannot_write(path))
}

/// Writes all of a file, or leaves an existing one as it was.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &mut dyn Write| -> Result<()> {
        let mut writer = BufWriter::new(file);
        contents(&mut writer)?;
        Ok(writer.flush()?)
    };
    let written = Destination::of(path).and_then(|destination| match destination {
        Destination::StandardOutput => fill(&mut io::stdout()),
        Destination::Special => fill(&mut File::options().write(true).open(path)?),
        Destination::Draft(mut draft, target) => {
            fill(draft.as_file_mut())?;
            draft.persist(target).map_err(|failed| failed.error)?;
            Ok(())
        }
    });
    written.with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl Destination {
    fn of(path: &Path) -> Result<Self> {
        let old = path.metadata().ok();
        if path == Path::new("-") || old.as_ref().is_some_and(is_standard_output) {
            output::leave_standard_output();
            return Ok(Self::StandardOutput);
        }
        if let Some(old) = &old {
            ensure!(!old.is_dir(), "it is a folder; name a file in it");
            if !old.is_file() {
                return Ok(Self::Special);
            }
            // A rename asks only the folder's leave, and root may open anything.
            let opened = File::options().write(true).open(path);
            ensure!(
                !old.permissions().readonly() && opened.is_ok(),
                "it is read-only; name another file, or allow writing with `chmod u+w`"
            );
        }
        let target = follow_links(path);
        let folder = target.parent().unwrap_or(Path::new("."));
        ensure!(
            folder.as_os_str().is_empty() || folder.is_dir(),
            "there is no folder {}; make it first",
            folder.display()
        );
        let builder = &mut tempfile::Builder::new();
        // Temporary files are private by default; a new result follows the umask.
        #[cfg(unix)]
        if old.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let draft = (builder.tempfile_in(folder))
            .map_err(|error| io::Error::from(error.kind()))
            .context("no file can be made in its folder")?;
        if let Some(old) = old {
            // Only root may give a file away, and some file systems have no owners or modes.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&draft, None, Some(old.gid()));
                let _ = fchown(&draft, Some(old.uid()), None);
            }
            let _ = draft.as_file().set_permissions(old.permissions());
        }
        Ok(Self::Draft(draft, target))
    }
}

/// Where a link leads, even if nothing is there yet.
fn follow_links(path: &Path) -> PathBuf {
    (0..MAX_LINKS).fold(path.to_owned(), |path, _| match fs::read_link(&path) {
        Ok(next) => path.parent().unwrap_or(Path::new("")).join(next),
        Err(_) => path,
    })
}

#[cfg(unix)]
fn is_standard_output(file: &Metadata) -> bool {
    use std::os::{fd::AsFd, unix::fs::MetadataExt};

    let is_same = |other: io::Result<Metadata>| {
        other.is_ok_and(|other| (other.dev(), other.ino()) == (file.dev(), file.ino()))
    };
    let standard = io::stdout().as_fd().try_clone_to_owned();
    is_same(standard.and_then(|fd| File::from(fd).metadata()))
        && !is_same(fs::metadata("/dev/null"))
}

#[cfg(not(unix))]
fn is_standard_output(_: &Metadata) -> bool {
    false
}

//! The files that rows live in. Each appears or is replaced whole, so processes need no locks.

use std::path::{Path, PathBuf};
use std::{fs, io};

use weftblas_cl::DeviceInfo;

use super::format::{MAX_FILE_BYTES, storage, validate};
use super::history::stamp;
use super::{DeviceName, DeviceRows, Origin, Table, index, parse, read_file, to_text};
use crate::db::home::{Home, Keep, digest, publish, remove_abandoned};
use crate::family::FAMILIES;
use crate::types::Result;

include!(concat!(env!("OUT_DIR"), "/shipped.rs"));

/// The user's tuning files and those that come with the library.
#[derive(Clone, Debug)]
pub struct Store {
    home: Option<Home>,
    pub(super) shipped: &'static [(&'static str, &'static [u8])],
}

/// Everything in a store.
#[derive(Debug, Default)]
pub struct Contents {
    /// The rows as the files have them, some perhaps replaced by others: see [`merge`](super::merge).
    pub devices: Vec<DeviceRows>,
    /// For each file that was left out, its path and why.
    pub problems: Vec<String>,
    /// A file could not be read, which may be different next time.
    pub(super) incomplete: bool,
}

impl Store {
    /// The store in `WEFT_HOME` or the user's home; with no shipped rows if `WEFT_SHIPPED` is 0.
    pub fn from_env() -> Self {
        let store = Self {
            home: Home::from_env(),
            shipped: SHIPPED,
        };
        match std::env::var("WEFT_SHIPPED").as_deref() {
            Ok("0") => store.without_shipped(),
            _ => store,
        }
    }

    /// The store that has `directory` as its `WEFT_HOME`.
    pub fn at(directory: &Path) -> Self {
        Self {
            home: Some(Home::at(directory)),
            shipped: SHIPPED,
        }
    }

    /// The same store with only the user's rows.
    pub fn without_shipped(self) -> Self {
        Self {
            shipped: &[],
            ..self
        }
    }

    /// The directory for what must be kept. Tuning files are in its `db`.
    pub fn home_dir(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.data.clone())
    }

    /// The directory for what can be made again.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.cache.clone())
    }

    /// Writes one new file, named after its contents, and returns its path.
    pub fn add(&self, devices: &[DeviceRows]) -> Result<PathBuf> {
        Self::write_new(&self.writable()?, "", devices)
    }

    /// Likewise, as part of the tuning or import that has this id: see [`Origin::new_id`].
    pub fn add_as(&self, id: &str, devices: &[DeviceRows]) -> Result<PathBuf> {
        let path = Self::write_new(&self.writable()?, &format!("{id}."), devices)?;
        // Importing the same rows at every start must not fill the disk.
        let digest_of =
            |path: &Path| Some(path.file_stem().map(Path::new)?.extension()?.to_owned());
        for earlier in self.files().iter().flatten().map(fs::DirEntry::path) {
            // Of two imports at once, only the later removes the other's file.
            if earlier < path
                && stamp(&earlier).is_some_and(|(_, origin, _)| origin == Origin::Import)
                && digest_of(&earlier) == digest_of(&path)
                && read_file(&earlier).is_ok_and(|bytes| bytes == to_text(devices).as_bytes())
            {
                let _ = fs::remove_file(earlier);
            }
        }
        Ok(path)
    }

    fn writable(&self) -> Result<PathBuf> {
        self.directory()
            .ok_or_else(|| storage("there is no home directory to store rows in: set WEFT_HOME"))
    }

    pub(super) fn write_new(
        directory: &Path,
        prefix: &str,
        devices: &[DeviceRows],
    ) -> Result<PathBuf> {
        validate(devices)?;
        let text = to_text(devices);
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(storage(format!(
                "the rows are over the limit of {} MiB a file",
                MAX_FILE_BYTES >> 20
            )));
        }
        let name = format!("{prefix}{}", &digest(&[text.as_bytes()])[..20]);
        // A file of this name that has other contents was damaged or edited, and is left alone.
        let (mut path, mut copy) = (directory.join(format!("{name}.json")), 1);
        while read_file(&path).is_ok_and(|bytes| bytes != text.as_bytes()) {
            copy += 1;
            path.set_file_name(format!("{name}-{copy}.json"));
        }
        remove_abandoned(directory);
        publish(&path, &[text.as_bytes()], Keep::Durably).map_err(|error| {
            storage(format!(
                "cannot store rows in {}: {error}",
                directory.display()
            ))
        })?;
        Ok(path)
    }

    /// Reads every file.
    pub fn read(&self) -> Contents {
        let mut contents = Contents::default();
        for (name, bytes) in self.shipped {
            contents.add(Path::new(name), bytes, true);
        }
        for (path, bytes) in self.own_files() {
            match bytes {
                Ok(bytes) => contents.add(&path, &bytes, false),
                Err(error) => contents.unreadable(&path, &error),
            }
        }
        contents
    }

    /// The path and the bytes of each of the user's files; or their folder, if it cannot be read.
    pub(super) fn own_files(&self) -> impl Iterator<Item = (PathBuf, io::Result<Vec<u8>>)> {
        let (files, unlisted) = match self.files() {
            Ok(files) => (files, None),
            Err(error) => (
                Vec::new(),
                Some((self.directory().unwrap_or_default(), Err(error))),
            ),
        };
        let read = files.into_iter().filter_map(|entry| {
            let path = entry.path();
            // Opening a pipe would wait for ever.
            let bytes = match fs::metadata(&path) {
                Ok(facts) if !facts.is_file() => Err(io::Error::new(
                    io::ErrorKind::InvalidInput,
                    "it is not a file",
                )),
                _ => read_file(&path),
            };
            let was_removed = bytes.is_err()
                && fs::symlink_metadata(&path)
                    .is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
            (!was_removed).then_some((path, bytes))
        });
        read.chain(unlisted)
    }

    /// What the store holds for a device.
    pub fn table(&self, info: &DeviceInfo) -> Table {
        let table = index::table(self, &DeviceName::of(info), info);
        for problem in &table.problems {
            tracing::warn!("a tuning file is left out: {problem}");
        }
        table
    }

    /// The stored devices that `device` may mean.
    pub fn namesakes(&self, device: &DeviceName) -> Vec<DeviceName> {
        index::table(self, device, &DeviceInfo::default()).namesakes
    }

    /// Changes with the shipped rows, and with the kernels that rows are checked against.
    pub(super) fn release_fingerprint(&self) -> String {
        let families: Vec<_> = FAMILIES
            .iter()
            .map(|family| {
                (
                    family.name(),
                    family.version(),
                    family.classes(),
                    family.kernels(),
                )
            })
            .collect();
        let release = (
            env!("CARGO_PKG_VERSION"),
            SHIPPED_HASH,
            self.shipped.len(),
            families,
        );
        digest(&[format!("{release:?}").as_bytes()])
    }

    /// Changes whenever one of the user's files comes, goes or is edited.
    pub(super) fn files_fingerprint(&self) -> String {
        let mut facts = Vec::new();
        for entry in self.files().unwrap_or_default() {
            facts.extend(entry.file_name().as_encoded_bytes());
            // Asking the entry saves a walk down the path, but does not follow links.
            let follow = |file: fs::Metadata| {
                if file.is_symlink() {
                    fs::metadata(entry.path())
                } else {
                    Ok(file)
                }
            };
            if let Ok(file) = entry.metadata().and_then(follow) {
                let age = file
                    .modified()
                    .ok()
                    .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
                facts.extend(file.len().to_le_bytes());
                facts.extend(age.unwrap_or_default().as_nanos().to_le_bytes());
            }
        }
        digest(&[&facts])
    }

    fn directory(&self) -> Option<PathBuf> {
        Some(self.home_dir()?.join("db"))
    }

    fn files(&self) -> io::Result<Vec<fs::DirEntry>> {
        let mut entries = match self.directory().map(fs::read_dir) {
            None => return Ok(Vec::new()),
            Some(Err(error))
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(Vec::new());
            }
            Some(entries) => entries?.collect::<io::Result<Vec<_>>>()?,
        };
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        Ok(entries)
    }
}

impl Contents {
    fn add(&mut self, path: &Path, bytes: &[u8], shipped: bool) {
        match parse(bytes) {
            Ok(mut devices) => {
                devices
                    .iter_mut()
                    .flat_map(|device| &mut device.rows)
                    .for_each(|row| row.shipped = shipped);
                self.devices.append(&mut devices);
            }
            Err(error) => self.problems.push(format!("{}: {error}", path.display())),
        }
    }

    fn unreadable(&mut self, path: &Path, error: &io::Error) {
        self.problems.push(format!("{}: {error}", path.display()));
        self.incomplete |= error.raw_os_error().is_some();
    }
}

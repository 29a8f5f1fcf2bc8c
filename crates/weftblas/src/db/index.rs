//! A cached form of the whole database, from which a process reads only its own device's share.
//!
//! The file is a line of [`Header`] after its checksum, and then sections, each a JSON list of entries.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};
use weftblas_cl::DeviceInfo;

use super::groups::{Entry, groups_of, rank};
use super::{DeviceName, Level, Store, Table};
use crate::db::home::{Keep, digest, note_uncached, publish};

/// Raised when the layout or the ranking changes.
const VERSION: u32 = 5;
const CHECKSUM_DIGITS: usize = 16;

#[derive(Serialize, Deserialize)]
struct Header {
    /// Of the files that the index was made from.
    fingerprint: String,
    problems: Vec<String>,
    /// Each with its name in plain form, which rules most out cheaply.
    devices: Vec<((String, DeviceName), Section)>,
    groups: Vec<(String, Section)>,
}

#[derive(Serialize, Deserialize)]
struct Section {
    start: u64,
    length: u64,
    checksum: String,
}

fn checksum(bytes: &[u8]) -> String {
    digest(&[bytes])[..CHECKSUM_DIGITS].into()
}

/// Reads the device's table from the index, which is made afresh if it is old or damaged.
pub(super) fn table(store: &Store, wanted: &DeviceName, info: &DeviceInfo) -> Table {
    let name = format!("index-{VERSION}-{}", &store.release_fingerprint()[..16]);
    let path = store.cache_dir().map(|cache| cache.join(name));
    // Taken before the files are read: one that arrives meanwhile leaves the index old, not wrong.
    let fingerprint = store.files_fingerprint();
    let cached = path.as_ref().and_then(|path| {
        read(
            BufReader::new(File::open(path).ok()?),
            &fingerprint,
            wanted,
            info,
        )
        .ok()
    });
    cached.unwrap_or_else(|| {
        let contents = store.read();
        let path = path.filter(|_| !contents.incomplete);
        let made = write(contents, &fingerprint).and_then(|bytes| {
            if let Some(Err(error)) = path.map(|path| publish(&path, &[&bytes], Keep::AsCache)) {
                note_uncached("the database's index", &error);
            }
            read(Cursor::new(bytes), &fingerprint, wanted, info)
        });
        made.unwrap_or_else(|error| Table {
            problems: vec![error.to_string()],
            ..Table::empty(info)
        })
    })
}

fn write(contents: super::Contents, fingerprint: &str) -> io::Result<Vec<u8>> {
    let ranked = rank(contents.devices);
    let devices = ranked
        .devices
        .into_iter()
        .map(|(device, entries)| ((device.identity().name, device), entries));
    let mut body = Vec::new();
    let header = Header {
        fingerprint: fingerprint.into(),
        problems: contents.problems,
        devices: write_sections(devices, &mut body)?,
        groups: write_sections(ranked.groups, &mut body)?,
    };
    let line = serde_json::to_string(&header)? + "\n";
    let sum = checksum(line.as_bytes());
    Ok([sum.as_bytes(), line.as_bytes(), &body].concat())
}

fn write_sections<T>(
    sections: impl IntoIterator<Item = (T, Vec<Entry>)>,
    body: &mut Vec<u8>,
) -> io::Result<Vec<(T, Section)>> {
    let write = |(owner, entries)| {
        let start = body.len();
        serde_json::to_writer(&mut *body, &entries)?;
        let bytes = &body[start..];
        Ok((
            owner,
            Section {
                start: start as u64,
                length: bytes.len() as u64,
                checksum: checksum(bytes),
            },
        ))
    };
    sections.into_iter().map(write).collect()
}

fn read(
    mut index: impl BufRead + Seek,
    fingerprint: &str,
    wanted: &DeviceName,
    info: &DeviceInfo,
) -> io::Result<Table> {
    let mut line = String::new();
    let body = index.read_line(&mut line)? as u64;
    let damaged = || io::Error::other("the index is damaged");
    let (_, line) = (line.split_at_checked(CHECKSUM_DIGITS))
        .filter(|(sum, line)| *sum == checksum(line.as_bytes()))
        .ok_or_else(damaged)?;
    let header: Header = serde_json::from_str(line)?;
    if header.fingerprint != fingerprint {
        return Err(io::Error::other("the index is out of date"));
    }

    let identity = wanted.identity();
    let named: Vec<_> = header
        .devices
        .iter()
        .filter(|((name, _), _)| {
            name.starts_with(&identity.name) || identity.name.starts_with(name)
        })
        .filter(|((_, device), _)| wanted.matches(device))
        .collect();
    let grouped = groups_of(&identity).filter_map(|(level, name)| {
        Some((
            level,
            &header.groups.iter().find(|(group, _)| *group == name)?.1,
        ))
    });
    let mut entries = Vec::new();
    for (level, section) in named
        .iter()
        .map(|(_, section)| (Level::Device, section))
        .chain(grouped)
    {
        let mut bytes = Vec::new();
        index.seek(SeekFrom::Start(body.saturating_add(section.start)))?;
        index
            .by_ref()
            .take(section.length)
            .read_to_end(&mut bytes)?;
        if checksum(&bytes) != section.checksum {
            return Err(damaged());
        }
        let read: Vec<Entry> = serde_json::from_slice(&bytes)?;
        entries.extend(
            read.into_iter()
                .map(|entry| (level, entry.newest_that_fits(info))),
        );
    }
    Ok(Table {
        info: info.clone(),
        entries,
        namesakes: named
            .into_iter()
            .map(|((_, device), _)| device.clone())
            .collect(),
        problems: header.problems,
    })
}

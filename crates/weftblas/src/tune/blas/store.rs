//! The tuner's dealings with the database: where to start, and storing winners.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use weftblas_cl::DeviceInfo;

use super::outcome::Change;
use super::target::Target;
use crate::db::home::{Keep, digest, publish};
use crate::db::{self, DeviceRows, Row, Table};
use crate::family::{Config, Key};
use crate::types::{Error, ErrorKind, Result};

/// Rows wait this long at most, so that a long run does not make a file for each.
const FLUSH_PERIOD: Duration = Duration::from_secs(2);
/// The database's seeds that are tried before the family's defaults, and after them.
const SEEDS: [usize; 2] = [3, 4];

/// The first configurations to try for `key`, starting with the one that calls get now. With no
/// `table`, only the family's own.
pub fn starts(info: &DeviceInfo, table: Option<&Table>, key: &Key) -> Vec<Config> {
    let defaults = key.family.defaults(info, key);
    let mut seeds = table.map(|table| table.seeds(key)).unwrap_or_default();
    let incumbent = seeds.first().copied();
    seeds.retain(|seed| Some(*seed) != incumbent && !defaults.contains(seed));
    let (early, late) = seeds.split_at(SEEDS[0].min(seeds.len()));
    let mut starts: Vec<Config> = Vec::new();
    for config in incumbent
        .iter()
        .chain(defaults.first())
        .chain(early)
        .chain(&defaults)
        .chain(late.iter().take(SEEDS[1]))
    {
        if !starts.contains(config) {
            starts.push(*config);
        }
    }
    // A family's last resort is made to run anywhere, and may take minutes over it.
    if let Some(last) = key.family.proposals(info, key).pop()
        && starts.iter().find(|start| start.kernel == last.kernel) != Some(&last)
    {
        starts.retain(|start| *start != last);
    }
    starts
}

pub struct Store<'a> {
    info: &'a DeviceInfo,
    pub files: db::Store,
    /// The run's id, under which all of its files can be removed.
    id: &'a str,
    /// What each target's row changed, as of when it was stored.
    pub changes: FxHashMap<Key, Change>,
    waiting: Vec<Row>,
    flushed: Instant,
}

impl<'a> Store<'a> {
    /// Fails at once where rows could not be stored at the end.
    pub fn open(info: &'a DeviceInfo, id: &'a str) -> Result<Self> {
        let files = db::Store::from_env();
        let refuse = |cause: String| {
            Error::new(
                ErrorKind::Storage,
                format!("{cause}; set WEFT_HOME to a folder that can be written"),
            )
        };
        let home = files
            .home_dir()
            .ok_or_else(|| refuse("there is no home directory to store rows in".into()))?;
        let writable = std::fs::create_dir_all(&home).and_then(|()| tempfile::tempfile_in(&home));
        writable
            .map_err(|error| refuse(format!("cannot store rows in {}: {error}", home.display())))?;
        Ok(Self {
            info,
            files,
            id,
            changes: FxHashMap::default(),
            waiting: Vec::new(),
            flushed: Instant::now(),
        })
    }

    pub fn add(&mut self, target: &Target) {
        let timings = target.row();
        if let Some(change) = Change::of(target, &timings) {
            self.changes.insert(target.key, change);
            self.add_row(Row::measured(self.info, &target.key, &timings));
        }
    }

    /// Queues a row of any family.
    pub fn add_row(&mut self, row: Row) {
        self.waiting.retain(|earlier| {
            (
                &earlier.family,
                &earlier.dtype,
                &earlier.class,
                earlier.shape,
            ) != (&row.family, &row.dtype, &row.class, row.shape)
        });
        self.waiting.push(row);
    }

    /// Rows that cannot be stored keep waiting, since a full disk may have room later.
    pub fn flush_if_due(&mut self) {
        if self.flushed.elapsed() >= FLUSH_PERIOD
            && let Err(error) = self.flush()
        {
            tracing::warn!(%error, "the rows wait for another try");
        }
    }

    /// Stores the last rows. If it cannot, the error says where they are, or holds them.
    pub fn close(&mut self) -> Result<()> {
        self.flush().map_err(|error| {
            let text = db::to_text(&self.rows());
            let name = format!("weftblas-rows-{}.json", &digest(&[text.as_bytes()])[..12]);
            let path = std::env::temp_dir().join(name);
            let advice = match publish(&path, &[text.as_bytes()], Keep::Durably) {
                Ok(()) => format!("make room, and run `weft db import {}`", path.display()),
                Err(_) => format!("save this text for `weft db import`:\n{text}"),
            };
            Error::new(
                ErrorKind::Storage,
                format!("{error}. To keep them, {advice}"),
            )
        })
    }

    fn rows(&self) -> [DeviceRows; 1] {
        [DeviceRows::of(self.info, self.waiting.clone())]
    }

    fn flush(&mut self) -> Result<()> {
        if !self.waiting.is_empty() {
            let added = self.files.add_as(self.id, &self.rows());
            self.flushed = Instant::now();
            added?;
            self.waiting.clear();
        }
        Ok(())
    }
}

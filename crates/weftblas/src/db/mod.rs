//! The tuning database: which configuration suits this device and this call.
//!
//! A [`Store`] holds files of [`Row`]s. An index, which is only a cache, holds them
//! merged and ranked for each device and group of devices. A [`Table`] is one device's share of it.

mod adapt;
mod clblast;
mod distance;
mod format;
mod groups;
mod history;
pub(crate) mod home;
mod identity;
mod index;
pub(crate) mod lanes;
mod lookup;
mod merge;
mod portfolio;
mod store;
mod vendors;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use clblast::{from_clblast, is_clblast};
pub use format::{DeviceRows, Row, Source, Timing, parse, read_file, to_text};
pub use history::{Addition, History, Origin, Removal};
pub use identity::DeviceName;
pub use lookup::{Choice, Level, Table};
pub use merge::merge;
pub use portfolio::Portfolio;
pub use store::{Contents, Store};
pub use vendors::describe;

use weftblas_cl::DeviceInfo;

use crate::family::Key;

impl Table {
    /// The classes and sizes at which the key's family and type have rows.
    pub(crate) fn places(&self, key: &Key) -> BTreeSet<(u8, [u8; 4])> {
        let entries = self.entries.iter().map(|(_, entry)| entry);
        entries
            .filter(|entry| entry.is_for_one_shape_of(key))
            .map(|entry| (entry.class, entry.bucket))
            .collect()
    }
}

/// An open device's table, read when a call first needs it.
#[derive(Default)]
pub(crate) struct LazyTable(Mutex<Option<Arc<Table>>>);

impl LazyTable {
    pub fn get(&self, info: &DeviceInfo) -> Arc<Table> {
        self.slot()
            .get_or_insert_with(|| Arc::new(Store::from_env().table(info)))
            .clone()
    }

    /// Makes the next call read the database again.
    pub fn forget(&self) {
        *self.slot() = None;
    }

    fn slot(&self) -> MutexGuard<'_, Option<Arc<Table>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

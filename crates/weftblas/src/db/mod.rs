//! The tuning database: which configuration suits this device and this call.
//!
//! A [`Store`] holds immutable files of [`Row`]s. An index, which is only a cache, holds them
//! merged and ranked for each device and group of devices. A [`Table`] is one device's share of it.

mod adapt;
mod clblast;
mod distance;
mod format;
mod groups;
mod identity;
mod index;
mod lookup;
mod merge;
mod store;
mod vendors;

#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use clblast::{from_clblast, is_clblast};
pub use format::{DeviceRows, Row, Source, Timing, parse, read_file, to_text};
pub use identity::DeviceName;
pub use lookup::{Choice, Level, Table};
pub use merge::merge;
pub use store::{Contents, Store};
pub use vendors::describe;

use crate::{Device, DeviceInfo};

/// An open device's table, read when a call first needs it.
#[derive(Default)]
pub(crate) struct LazyTable(Mutex<Option<Arc<Table>>>);

impl LazyTable {
    pub fn get(&self, info: &DeviceInfo) -> Arc<Table> {
        self.slot()
            .get_or_insert_with(|| Arc::new(Store::from_env().table(info)))
            .clone()
    }

    fn slot(&self) -> MutexGuard<'_, Option<Arc<Table>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes `device` read the database again. Its streams keep their choices until they forget them.
pub fn reload(device: &Device) {
    *device.0.table.slot() = None;
}

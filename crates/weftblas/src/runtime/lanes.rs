//! The best number of lanes and batch size for a workload, kept in the tuning database.

use std::time::SystemTime;

use weftblas_interleave::Setup;

use crate::db::lanes::{FAMILY, VERSION};
use crate::db::{DeviceName, DeviceRows, Row, Source, Store, Timing, merge};
use crate::runtime::Device;
use crate::types::{Error, Result};

impl Device {
    /// Stores what [`search`](crate::interleave::search) found for the workload of this name.
    pub fn store_lanes(&self, workload: &str, found: &[(Setup, f64)]) -> Result<()> {
        if found.is_empty() {
            let cause = "no setup ran, so there is nothing to store";
            return Err(Error::invalid("found", cause));
        }
        let timing = |(Setup { lanes, batch, .. }, rate): &(Setup, f64)| {
            Timing(format!("lanes={lanes} batch={batch}"), 1e6 / rate)
        };
        let row = Row {
            family: FAMILY.into(),
            version: VERSION,
            dtype: String::new(),
            class: workload.into(),
            shape: [1; 4],
            source: Source::Measured,
            date: (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()).as_millis() as u64,
            driver: self.info().driver.clone(),
            timings: found.iter().map(timing).collect(),
            costs: Vec::new(),
            shipped: false,
        };
        let rows = DeviceRows::of(self.info(), vec![row]);
        Store::from_env().add(&[rows]).map(drop)
    }

    /// The newest setup that was [stored](Self::store_lanes) for this workload on such a device.
    pub fn stored_lanes(&self, workload: &str) -> Option<Setup> {
        let name = DeviceName::of(self.info());
        let row = merge(Store::from_env().read().devices)
            .into_iter()
            .filter(|rows| rows.device.matches(&name))
            .flat_map(|rows| rows.rows)
            .find(|row| row.holds_lanes() && row.class == workload)?;
        let Timing(text, _) = row.timings.first()?;
        let (lanes, batch) = text.strip_prefix("lanes=")?.split_once(" batch=")?;
        let setup = Setup::new(lanes.parse().ok()?, batch.parse().ok()?);
        (setup.lanes > 0 && setup.batch > 0).then_some(setup)
    }
}

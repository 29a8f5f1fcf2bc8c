//! `weft db list`.

use anyhow::Result;
use serde::Serialize;
use weftblas::Device;
use weftblas::internals::db::{DeviceName, DeviceRows, Row, Source, Store};

use super::{Selection, count, shape_text};
use crate::Globals;
use crate::output::{self, figure};

#[derive(Serialize)]
struct Listing<'a> {
    device: &'a DeviceName,
    shipped_rows: usize,
    rows: Vec<Listed<'a>>,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    row: &'a Row,
    shipped: bool,
    /// The device is here, with another driver.
    stale: bool,
    /// Why this release cannot use it.
    skipped: Option<String>,
}

impl Listed<'_> {
    fn status(&self) -> String {
        let origin = match self.row.source {
            Source::Clblast => "starting point from CLBlast",
            Source::Measured if self.shipped => "shipped",
            Source::Measured => "measured",
        };
        match &self.skipped {
            Some(cause) => format!("skipped: {cause}"),
            None if self.stale => format!("{origin}, stale: driver {}", self.row.driver),
            None => origin.into(),
        }
    }
}

impl Listing<'_> {
    fn print(&self) -> Result<()> {
        let own = self.rows.iter().filter(|row| !row.shipped).count();
        output::print(format!(
            "{}: {} of yours, {} shipped",
            self.device,
            count(own, "row"),
            self.shipped_rows
        ))?;
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut table = output::table([
            "  family",
            "type",
            "class",
            "shape",
            "us",
            "status",
            "configuration",
        ]);
        for listed @ Listed { row, .. } in &self.rows {
            let winner = row.timings.first();
            let time = winner
                .filter(|_| row.source == Source::Measured)
                .map(|winner| figure(winner.1));
            let (shape, shown) = match row.is_portfolio() {
                true => ("any".into(), row.timings.len()),
                false => (shape_text(row.shape), 1),
            };
            let configs = row.timings.iter().take(shown);
            table.add_row([
                format!("  {}", row.family),
                row.dtype.clone(),
                row.class.clone(),
                shape,
                time.unwrap_or("-".into()),
                listed.status(),
                Vec::from_iter(configs.map(|timing| &*timing.0)).join("\n"),
            ]);
        }
        output::print_table(&table)
    }
}

pub fn run(globals: &Globals, store: &Store, selection: &Selection) -> Result<()> {
    // Only staleness needs a driver, and a machine may have none.
    let present = Device::list().unwrap_or_default();
    let devices = selection.devices(store);
    let mut listings = Vec::new();
    for DeviceRows { device, rows } in &devices {
        let here = present
            .iter()
            .find(|info| DeviceName::of(info).matches(device));
        let listed = rows
            .iter()
            .filter(|row| selection.shipped || !row.shipped)
            .map(|row| Listed {
                row,
                shipped: row.shipped,
                stale: row.source == Source::Measured
                    && here.is_some_and(|info| info.driver != row.driver),
                skipped: row.problem().map(|error| error.to_string()),
            });
        let shipped_rows = rows.iter().filter(|row| row.shipped).count();
        listings.push(Listing {
            device,
            shipped_rows,
            rows: listed.collect(),
        });
    }
    if globals.json {
        return output::print_json(&serde_json::json!({ "devices": listings }));
    }
    if listings.is_empty() {
        return output::print("No rows. `weft tune` and `weft db import` add some.");
    }
    listings.iter().try_for_each(Listing::print)
}

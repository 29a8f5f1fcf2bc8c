//! Which rows replace which.

use std::collections::BTreeMap;

use super::{DeviceRows, Row, Source};
use crate::family::bucket_of;

/// One sorted section a device and one row a key, whatever order the rows came in.
///
/// A row that this release cannot use replaces no row that it can, so such a key has two.
pub fn merge(devices: Vec<DeviceRows>) -> Vec<DeviceRows> {
    let mut devices = sorted(devices);
    for DeviceRows { rows, .. } in &mut devices {
        rows.dedup_by(|row, kept| {
            slot(row) == slot(kept) && (kept.problem().is_none() || row.problem().is_some())
        });
    }
    devices
}

/// One section a device, in which each row comes just before those that it replaces.
pub(super) fn sorted(devices: Vec<DeviceRows>) -> Vec<DeviceRows> {
    let mut by_identity = BTreeMap::new();
    for DeviceRows { device, mut rows } in devices {
        let merged = by_identity
            .entry(device.identity())
            .or_insert_with(|| DeviceRows {
                device: device.clone(),
                rows: Vec::new(),
            });
        merged.device = device.min(merged.device.clone());
        merged.rows.append(&mut rows);
    }
    let mut devices: Vec<_> = by_identity.into_values().collect();
    for DeviceRows { rows, .. } in &mut devices {
        rows.sort_by(|a, b| {
            let by_contents = || a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal);
            slot(a)
                .cmp(&slot(b))
                .then(precedence(a).cmp(&precedence(b)))
                .then_with(by_contents)
        });
    }
    devices.retain(|device| !device.rows.is_empty());
    devices
}

/// Rows of one device with the same slot replace each other.
pub(super) fn slot(row: &Row) -> (&str, u32, &str, &str, [u8; 4], Source) {
    (
        &row.family,
        row.version,
        &row.dtype,
        &row.class,
        bucket_of(&row.shape),
        row.source,
    )
}

/// The least wins: the user's, then the newest, then the fastest.
fn precedence(row: &Row) -> impl Ord + use<> {
    // Positive numbers are ordered as their bits are.
    let time = row
        .timings
        .first()
        .map_or(u64::MAX, |winner| winner.1.to_bits());
    (row.shipped, std::cmp::Reverse(row.date), time)
}

//! Ranking each key's configurations for a device, and for a group of devices.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use weftblas_cl::DeviceInfo;

use super::identity::Identity;
use super::merge::{slot, sorted};
use super::{DeviceName, DeviceRows, Level, Row, Source};
use crate::family::{Config, Key, family};
use crate::types::DType;

/// The least that a configuration is taken to cost, relative to the best, where it has not run.
const UNMEASURED: f64 = 2.0;
/// A configuration this much slower than the best is only a fallback.
const FALLBACK: f64 = 1.25;
/// The tuner gives up on a kernel that is this much slower, so its computed default is the safer bet.
const ABANDONED: f64 = 2.0;
/// How many configurations a key keeps, beside the best of each other kernel.
const KEPT: usize = 3;
/// How many of the rows that a device's row has replaced are kept behind it.
const REPLACED: usize = 3;

/// What a device or a group has for one key.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub family: String,
    pub dtype: String,
    pub class: u8,
    pub bucket: [u8; 4],
    /// Best first, each with whether it is only a fallback.
    pub configs: Vec<(String, bool)>,
    /// If it is a portfolio, each configuration's costs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<BTreeMap<String, f64>>,
    pub source: Source,
    pub shipped: bool,
    /// The first device's.
    pub driver: String,
    pub devices: usize,
    pub vendors: usize,
    /// A device's older rows, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<Entry>,
}

impl Entry {
    pub fn is_for_one_shape_of(&self, key: &Key) -> bool {
        self.costs.is_empty() && self.family == key.family.name() && self.dtype == key.dtype.name()
    }

    /// The newest whose winner fits the device. Another release may have admitted more.
    pub fn newest_that_fits(mut self, info: &DeviceInfo) -> Self {
        let mut older = std::mem::take(&mut self.replaced);
        older.retain(|entry| entry.winner_fits(info) == Some(true));
        match older.into_iter().next() {
            Some(entry) if self.winner_fits(info) != Some(true) => entry,
            _ => self,
        }
    }

    fn winner_fits(&self, info: &DeviceInfo) -> Option<bool> {
        let key = Key {
            family: family(&self.family)?,
            dtype: DType::of_input_named(&self.dtype)?,
            class: self.class,
            bucket: self.bucket,
        };
        let winner = Config::parse(key.family, &self.configs.first()?.0).ok()?;
        Some(key.family.accepts(info, &key, &winner))
    }
}

/// The ranked entries of every device and group.
#[derive(Default)]
pub(super) struct Ranked {
    pub devices: Vec<(DeviceName, Vec<Entry>)>,
    pub groups: Vec<(String, Vec<Entry>)>,
}

/// The groups that a device belongs to, narrowest first. Types of device never mix.
pub(super) fn groups_of(identity: &Identity) -> impl Iterator<Item = (Level, String)> + use<> {
    let Identity {
        kind,
        vendor,
        architecture,
        ..
    } = identity;
    [
        (!architecture.is_empty()).then(|| {
            (
                Level::Architecture,
                format!("{kind}/{vendor}/{architecture}"),
            )
        }),
        (!vendor.is_empty()).then(|| (Level::Vendor, format!("{kind}/{vendor}"))),
        Some((Level::Everything, kind.clone())),
    ]
    .into_iter()
    .flatten()
}

struct Member<'a> {
    vendor: &'a str,
    row: &'a Row,
    key: Key,
    timings: Vec<(Config, f64)>,
}

pub(super) fn rank(mut devices: Vec<DeviceRows>) -> Ranked {
    for DeviceRows { device, rows } in &mut devices {
        rows.retain(|row| {
            row.resolve()
                .inspect_err(|error| tracing::info!(%device, %error, "a row is skipped"))
                .is_ok()
        });
    }
    let devices = sorted(devices);
    let identities: Vec<_> = devices.iter().map(|rows| rows.device.identity()).collect();
    let members: Vec<Vec<_>> = (devices.iter().zip(&identities))
        .map(|(DeviceRows { rows, .. }, Identity { vendor, .. })| {
            let member = |row| {
                Row::resolve(row).map(|(key, timings)| Member {
                    vendor,
                    row,
                    key,
                    timings,
                })
            };
            rows.iter().flat_map(member).collect()
        })
        .collect();

    let mut ranked = Ranked::default();
    let mut groups = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for ((rows, identity), members) in devices.iter().zip(&identities).zip(&members) {
        let histories = || members.chunk_by(|a, b| slot(a.row) == slot(b.row));
        let with_replaced = |history: &[Member]| Entry {
            replaced: (history[1..].iter().take(REPLACED))
                .map(|member| entry(&[member]))
                .collect(),
            ..entry(&[&history[0]])
        };
        let entries = histories().map(with_replaced).collect();
        ranked.devices.push((rows.device.clone(), entries));
        for (_, group) in groups_of(identity) {
            let keys = groups.entry(group).or_default();
            for member in histories()
                .map(|history| &history[0])
                .filter(|member| member.row.source == Source::Measured)
            {
                let key = member.key;
                keys.entry((&member.row.family, key.dtype, key.class, key.bucket))
                    .or_default()
                    .push(member);
            }
        }
    }
    ranked.groups = groups
        .into_iter()
        .map(|(group, keys)| (group, keys.values().map(|members| entry(members)).collect()))
        .collect();
    ranked
}

/// Ranks what one or more devices measured for one key.
fn entry(members: &[&Member]) -> Entry {
    // A portfolio's members were picked to suit each other, so one device's stands for the group.
    let latest = members
        .iter()
        .max_by_key(|member| (!member.row.shipped, member.row.date));
    if let Some(latest) = latest.filter(|member| member.row.is_portfolio()) {
        let configs = latest
            .timings
            .iter()
            .map(|(config, _)| (config.to_string(), false));
        return Entry {
            configs: configs.collect(),
            costs: latest.row.costs.clone(),
            ..ranked_entry(&[latest])
        };
    }
    ranked_entry(members)
}

fn ranked_entry(members: &[&Member]) -> Entry {
    let costs = relative_times(members);
    let mut kernels = BTreeSet::new();
    let configs = (costs.iter().enumerate())
        .filter(|(_, (_, cost))| *cost <= ABANDONED * costs[0].1)
        .filter(|(rank, (config, _))| kernels.insert(config.kernel.name) || *rank < KEPT)
        .map(|(_, (config, cost))| (config.to_string(), *cost > FALLBACK * costs[0].1))
        .collect();
    let Member { key, row, .. } = members[0];
    Entry {
        family: key.family.name().into(),
        dtype: key.dtype.name().into(),
        class: key.class,
        bucket: key.bucket,
        configs,
        costs: Vec::new(),
        source: row.source,
        shipped: members.iter().all(|member| member.row.shipped),
        driver: row.driver.clone(),
        devices: members.len(),
        vendors: members
            .iter()
            .map(|member| member.vendor)
            .collect::<BTreeSet<_>>()
            .len(),
        replaced: Vec::new(),
    }
}

/// Each configuration's sum, over the devices, of its time over the winner's; least first.
fn relative_times(members: &[&Member]) -> Vec<(Config, f64)> {
    let mut unmeasured_everywhere = 0.0;
    let mut savings = FxHashMap::<Config, (f64, usize)>::default();
    for Member { timings, .. } in members {
        // The winner stands even where another was faster by less than the noise.
        let relative = |time: f64| (time / timings[0].1).clamp(1.0, 1e6);
        let unmeasured = timings
            .iter()
            .map(|(_, time)| relative(*time))
            .fold(UNMEASURED, f64::max);
        unmeasured_everywhere += unmeasured;
        for (index, (config, time)) in timings.iter().enumerate() {
            if timings[..index]
                .iter()
                .all(|(earlier, _)| earlier != config)
            {
                let order = savings.len();
                savings.entry(*config).or_insert((0.0, order)).0 += unmeasured - relative(*time);
            }
        }
    }
    let mut savings: Vec<_> = savings.into_iter().collect();
    savings.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    savings
        .into_iter()
        .map(|(config, (saving, _))| (config, unmeasured_everywhere - saving))
        .collect()
}

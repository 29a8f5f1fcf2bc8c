//! From a key to configurations, best first.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::distance::{NEAR, between_classes, between_shapes, doublings};
use super::groups::Entry;
use super::{DeviceName, Source, vendors};
use crate::family::gemm::{self, Model, Prediction, Problem};
use crate::family::{Config, Key};

/// A shipped row counts as this much further off than the user's own.
const SHIPPED_HANDICAP: f32 = 1.0;
/// Each configuration that fails costs a build, so a level offers only so many of one kernel.
const TRIES: usize = 2;
/// A row is a fallback only within this many more doublings than the nearest row.
const FALLBACK_REACH: u16 = 2;

/// Why a configuration is offered, from the best reason to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// It was measured on a device of this name.
    Device,
    /// It did best across the architecture.
    Architecture,
    /// It resembles what CLBlast's tuner chose for a device of this name.
    StartingPoint,
    /// It did best across the vendor's devices of this type.
    Vendor,
    /// It did best across all devices of this type.
    Everything,
    /// It follows the built-in rule for the vendor.
    Rule,
    /// It follows from the device's limits.
    Computed,
}

/// A configuration and the reason for it.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The configuration, which fits the device and the key.
    pub config: Config,
    /// Where it comes from.
    pub level: Level,
    /// The key of its row, if it has one.
    pub row: Option<Key>,
    /// How many devices its row is drawn from.
    pub devices: usize,
    /// Its row comes with the library.
    pub shipped: bool,
    /// It was measured on this device with another driver.
    pub stale: bool,
    /// Why calls do not try it, if they do not.
    pub passed_over: Option<&'static str>,
    /// For a member of a portfolio, how it would run the product.
    pub predicted: Option<(Model, Prediction)>,
}

/// What the database holds for one device.
#[derive(Debug)]
pub struct Table {
    pub(super) info: DeviceInfo,
    pub(super) entries: Vec<(Level, Entry)>,
    /// The stored devices that have its name.
    pub(super) namesakes: Vec<DeviceName>,
    /// For each file that was left out, its path and why.
    pub problems: Vec<String>,
}

/// An entry that bears on a key.
struct Neighbour<'a> {
    level: Level,
    entry: &'a Entry,
    class_distance: usize,
    distance: f32,
}

impl Table {
    /// One with no rows.
    pub(crate) fn empty(info: &DeviceInfo) -> Self {
        Self {
            info: info.clone(),
            entries: Vec::new(),
            namesakes: Vec::new(),
            problems: Vec::new(),
        }
    }

    pub(crate) fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The configurations that a call tries, best first. The computed defaults end the list.
    pub fn candidates(&self, key: &Key) -> Vec<Config> {
        let choices = self.choices_within(key, NEAR);
        distinct(choices.iter().filter(|choice| choice.passed_over.is_none()))
    }

    /// The candidates, then the computed defaults of the same device with lower limits.
    pub(crate) fn candidates_within(&self, narrowed: &DeviceInfo, key: &Key) -> Vec<Config> {
        let mut choices = self.choices_within(key, NEAR);
        // The device's own defaults end in a last resort, which would come before these.
        choices.retain(|choice| choice.passed_over.is_none() && choice.level < Level::Rule);
        let rule = vendors::start(narrowed, key);
        let unmeasured = rule.into_iter().chain(key.family.defaults(narrowed, key));
        choices.extend(unmeasured.map(|config| Choice::unmeasured(config, Level::Computed)));
        distinct(choices.iter())
    }

    /// Where a search should start: the candidates, then what suits calls further off.
    pub fn seeds(&self, key: &Key) -> Vec<Config> {
        let mut choices = self.choices(key);
        choices.sort_by_key(|choice| choice.passed_over.is_some());
        distinct(choices.iter())
    }

    /// Whether the user has measured this very key on this device and driver.
    pub fn is_tuned(&self, key: &Key) -> bool {
        let own =
            |choice: &Choice| choice.level == Level::Device && !choice.shipped && !choice.stale;
        self.rows_and_defaults(key, 0.0)
            .iter()
            .any(|choice| own(choice) && choice.row == Some(*key))
    }

    /// Everything that was considered, in order. The first that is not passed over wins.
    pub fn choices(&self, key: &Key) -> Vec<Choice> {
        self.choices_within(key, f32::INFINITY)
    }

    /// The same for a product of exactly these sizes.
    pub fn choices_at(&self, key: &Key, extents: [usize; 4]) -> Vec<Choice> {
        self.choices_for(key, gemm::typical(key, extents).as_ref(), f32::INFINITY)
    }

    fn choices_within(&self, key: &Key, reach: f32) -> Vec<Choice> {
        self.choices_for(key, gemm::typical(key, key.extents()).as_ref(), reach)
    }

    pub(crate) fn choices_for(
        &self,
        key: &Key,
        problem: Option<&Problem>,
        reach: f32,
    ) -> Vec<Choice> {
        let choices = self.rows_and_defaults(key, reach);
        let Some((problem, portfolio)) = problem.zip(self.portfolio(key)) else {
            return choices;
        };
        let (above, below): (Vec<_>, _) = choices
            .into_iter()
            .partition(|choice| portfolio.yields_to(key, choice));
        let mut members = portfolio.choices(self, problem);
        // A product that some member cannot serve gets its key's candidates.
        if members.is_empty()
            && let Some(typical) = gemm::typical(key, key.extents())
        {
            members = portfolio.choices(self, &typical);
        }
        [above, members, below].concat()
    }

    pub(super) fn is_stale(&self, level: Level, entry: &Entry) -> bool {
        level == Level::Device && !self.info.driver.is_empty() && entry.driver != self.info.driver
    }

    pub(super) fn rows_and_defaults(&self, key: &Key, reach: f32) -> Vec<Choice> {
        let defaults = key.family.defaults(&self.info, key);
        let rule = vendors::start(&self.info, key);
        let mut choices: Vec<Choice> = Vec::new();
        let neighbours = self.neighbours(key, reach);
        let nearest = neighbours
            .first()
            .map(|first| (first.level, doublings(key.bucket, first.entry.bucket)));
        for Neighbour {
            level,
            entry,
            distance,
            ..
        } in neighbours
        {
            let is_remote = nearest.is_some_and(|(nearest_level, nearest)| {
                level == nearest_level
                    && doublings(key.bucket, entry.bucket) > nearest + FALLBACK_REACH
            });
            for (text, only_fallback) in &entry.configs {
                let config = Config::parse(key.family, text).ok();
                let Some(config) =
                    config.filter(|config| key.family.accepts(&self.info, key, config))
                else {
                    continue;
                };
                let has_leader = choices.iter().any(|choice| choice.passed_over.is_none());
                let passed_over = if distance > NEAR {
                    Some("its shape is too unlike this one")
                } else if is_remote {
                    Some("the computed default knows this shape better")
                } else if *only_fallback && !has_leader {
                    Some("it lost to a configuration that does not fit here")
                } else if level > Level::Architecture
                    && self.is_outclassed(key, &config, defaults.first())
                {
                    Some("this device has a faster kind of kernel")
                } else if miscompiles_groups(&self.info)
                    && self.is_outclassed(key, &config, defaults.first())
                {
                    Some("this driver is only trusted with the CPU's own kernels")
                } else if level == Level::Everything && entry.vendors == 1 && rule.is_some() {
                    Some("it ran on only one vendor's devices")
                } else {
                    None
                };
                let peers = choices.iter().filter(|other| {
                    (other.level, other.config.kernel, other.passed_over)
                        == (level, config.kernel, passed_over)
                });
                if peers.clone().count() < TRIES
                    && peers.clone().all(|other| other.config != config)
                {
                    choices.push(Choice {
                        config,
                        level,
                        row: Some(Key {
                            class: entry.class,
                            bucket: entry.bucket,
                            ..*key
                        }),
                        devices: entry.devices,
                        shipped: entry.shipped,
                        stale: self.is_stale(level, entry),
                        passed_over,
                        predicted: None,
                    });
                }
            }
        }
        // A vendor's rule is for the ordinary kernels, so matrix units come before it.
        let (first, rest): (Vec<_>, _) =
            (defaults.into_iter()).partition(|config| self.uses_matrix_units(key, config));
        let computed = |config| Choice::unmeasured(config, Level::Computed);
        choices.extend(first.into_iter().map(computed));
        choices.extend(rule.map(|config| Choice::unmeasured(config, Level::Rule)));
        choices.extend(rest.into_iter().map(computed));
        choices
    }

    /// The entries that bear on `key`, most telling first.
    fn neighbours(&self, key: &Key, reach: f32) -> Vec<Neighbour<'_>> {
        let mut neighbours: Vec<_> = (self.entries.iter())
            .filter(|(_, entry)| entry.is_for_one_shape_of(key))
            .filter_map(|(level, entry)| {
                let (level, bucket) = match entry.source {
                    Source::Measured => (*level, entry.bucket),
                    // CLBlast tunes one size to serve all larger ones.
                    Source::Clblast => (
                        Level::StartingPoint,
                        std::array::from_fn(|axis| entry.bucket[axis].max(key.bucket[axis])),
                    ),
                };
                Some(Neighbour {
                    level,
                    entry,
                    class_distance: between_classes(key, entry.class)?,
                    distance: between_shapes(&self.info, key, bucket),
                })
            })
            .filter(|neighbour| neighbour.distance <= reach)
            .collect();
        neighbours.sort_by_cached_key(
            |&Neighbour {
                 level,
                 entry,
                 class_distance,
                 distance,
             }| {
                let handicap = if entry.shipped { SHIPPED_HANDICAP } else { 0.0 };
                (
                    // A sister device's row for this class says more than this one's for another.
                    level.max(Level::Architecture),
                    distance > NEAR,
                    if distance > NEAR { 0 } else { class_distance },
                    level,
                    (distance + handicap).to_bits(),
                    doublings(key.bucket, entry.bucket),
                    class_distance,
                )
            },
        );
        neighbours
    }

    /// Whether the computed default has an advantage that the row's device may have lacked.
    pub(crate) fn is_outclassed(
        &self,
        key: &Key,
        config: &Config,
        default: Option<&Config>,
    ) -> bool {
        default.is_some_and(|default| match self.info.kind {
            DeviceKind::Cpu => default.kernel != config.kernel,
            _ => self.uses_matrix_units(key, default) && !self.uses_matrix_units(key, config),
        })
    }

    pub(super) fn uses_matrix_units(&self, key: &Key, config: &Config) -> bool {
        let feature = key.family.needs(&self.info, key, config);
        feature.is_some_and(|feature| feature.uses_matrix_units)
    }
}

impl Choice {
    fn unmeasured(config: Config, level: Level) -> Self {
        Self {
            config,
            level,
            row: None,
            devices: 0,
            shipped: false,
            stale: false,
            passed_over: None,
            predicted: None,
        }
    }
}

/// PoCL 5 on LLVM 16 at times forgets the work-items' ids at a barrier. A row that was checked in
/// one program may therefore be wrong in another, unless its work-items are alone.
pub(super) fn miscompiles_groups(info: &DeviceInfo) -> bool {
    info.kind == DeviceKind::Cpu && info.is_pocl() && info.driver.starts_with("5.")
}

fn distinct<'a>(choices: impl Iterator<Item = &'a Choice>) -> Vec<Config> {
    let mut configs = Vec::new();
    for choice in choices {
        if !configs.contains(&choice.config) {
            configs.push(choice.config);
        }
    }
    configs
}

//! Which portfolio a device has for a product, and which rows stand above it.

use super::distance::{NEAR, between_classes};
use super::groups::Entry;
use super::lookup::miscompiles_groups;
use super::{Choice, Level, Table, vendors};
use crate::family::gemm::{self, Costs, LANDMARKS, MOST_MEMBERS, Member, Problem};
use crate::family::{Config, Key};
use crate::types::DType;

/// The configurations that a type and storage order choose from.
#[derive(Clone, Debug)]
pub struct Portfolio {
    /// At most six.
    pub members: Vec<Member>,
    /// Where it comes from. Costs are measured unless that is a rule or the device's limits.
    pub level: Level,
    /// The key of its row, if it has one.
    pub row: Option<Key>,
    /// Its row comes with the library.
    pub shipped: bool,
    /// It was measured on this device with another driver.
    pub stale: bool,
}

impl Table {
    /// The portfolio for the key's type and class, if the key is a product's.
    pub fn portfolio(&self, key: &Key) -> Option<Portfolio> {
        let problem = gemm::typical(key, LANDMARKS[0])?;
        let built_in = self.built_in(key, &problem)?;
        // The halves run alike.
        let suits = |entry: &Entry| {
            let dtype = DType::of_input_named(&entry.dtype);
            dtype
                .is_some_and(|dtype| dtype == key.dtype || (dtype.is_half() && key.dtype.is_half()))
        };
        let stored = self.entries.iter().filter_map(|(level, entry)| {
            let is_wanted = !entry.costs.is_empty() && entry.family == key.family.name();
            if !(is_wanted && *level <= Level::Vendor && suits(entry)) {
                return None;
            }
            let distance = between_classes(key, entry.class)?;
            let portfolio = self.stored(key, *level, entry, &built_in.members[0].config)?;
            // Alignment says more of a tile than the order of its operands does.
            let group = (*level).max(Level::Architecture);
            let rank = (
                group,
                distance % 2,
                distance,
                entry.dtype != key.dtype.name(),
                entry.shipped,
                *level,
            );
            Some((rank, portfolio))
        });
        let best = stored.min_by_key(|(rank, _)| *rank);
        Some(best.map_or(built_in, |(_, portfolio)| portfolio))
    }

    /// `None` unless all members fit, and one is of a kind as fast as the `usual` configuration.
    fn stored(&self, key: &Key, level: Level, entry: &Entry, usual: &Config) -> Option<Portfolio> {
        let member = |((text, _), costs): (&(String, bool), _)| {
            let config = Config::parse(key.family, text).ok()?;
            let costs = Costs::from_named(costs)?;
            (key.family.accepts(&self.info, key, &config)).then_some(Member { config, costs })
        };
        let members: Vec<_> = entry
            .configs
            .iter()
            .zip(&entry.costs)
            .map(member)
            .collect::<Option<_>>()?;
        let is_outclassed = |member: &Member| self.is_outclassed(key, &member.config, Some(usual));
        let is_refused = match miscompiles_groups(&self.info) {
            true => members.iter().any(is_outclassed),
            // What the user measured here stands: the matrix units may have failed their probe.
            false if level == Level::Device && !entry.shipped => false,
            false => members.iter().all(is_outclassed),
        };
        (!is_refused).then(|| Portfolio {
            members,
            level,
            row: Some(Key {
                class: entry.class,
                bucket: entry.bucket,
                ..*key
            }),
            shipped: entry.shipped,
            stale: self.is_stale(level, entry),
        })
    }

    /// The first default at each of a few unlike shapes, with estimated costs.
    fn built_in(&self, key: &Key, problem: &Problem) -> Option<Portfolio> {
        let at = |extents: [usize; 4]| Key::new(key.family, key.dtype, key.class, &extents);
        let rules = Vec::from_iter(
            LANDMARKS
                .iter()
                .filter_map(|&sizes| vendors::start(&self.info, &at(sizes))),
        );
        let defaults = LANDMARKS.map(|sizes| key.family.defaults(&self.info, &at(sizes)));
        let usual = defaults[0].first()?;
        // Where shapes agree, their second choices make up the number.
        let ranked = (0..3).flat_map(|place| {
            defaults
                .iter()
                .filter_map(move |configs| configs.get(place))
        });
        let (level, configs) = match rules.is_empty() || self.uses_matrix_units(key, usual) {
            true => (
                Level::Computed,
                Vec::from_iter(
                    ranked
                        .copied()
                        .filter(|config| config.kernel == usual.kernel),
                ),
            ),
            false => (Level::Rule, rules),
        };
        let mut members: Vec<Member> = Vec::new();
        for config in configs {
            if members.len() < MOST_MEMBERS && members.iter().all(|member| member.config != config)
            {
                members.extend(problem.estimate(&self.info, config));
            }
        }
        (!members.is_empty()).then_some(Portfolio {
            members,
            level,
            row: None,
            shipped: false,
            stale: false,
        })
    }

    /// Whether any row for a single shape might stand above the portfolio.
    pub(crate) fn has_rows_above(&self, key: &Key, portfolio: &Portfolio) -> bool {
        self.entries.iter().any(|(_, entry)| {
            entry.is_for_one_shape_of(key)
                && (!entry.shipped || portfolio.level > Level::Architecture)
        })
    }

    /// The configuration of a row that stands above the portfolio for this key.
    pub(crate) fn row_above(&self, key: &Key, portfolio: &Portfolio) -> Option<Config> {
        // Rows for other shapes stand above only a portfolio that is inherited or estimated.
        let reach = if portfolio.level > Level::Architecture {
            NEAR
        } else {
            0.0
        };
        let choices = self.rows_and_defaults(key, reach);
        let above = choices
            .iter()
            .find(|choice| portfolio.yields_to(key, choice));
        above.map(|choice| choice.config)
    }
}

impl Portfolio {
    /// A winner says little about its neighbours, so against measured costs a row serves only its own bucket.
    pub(super) fn yields_to(&self, key: &Key, choice: &Choice) -> bool {
        let is_own = !choice.shipped
            && choice.level <= self.level.max(Level::Architecture)
            && choice.row == Some(*key);
        let is_better_founded = self.level > Level::Architecture && choice.level < self.level;
        choice.row.is_some() && choice.passed_over.is_none() && (is_own || is_better_founded)
    }

    /// The members as choices for one product, fastest first; none if one cannot serve it.
    pub(super) fn choices(&self, table: &Table, problem: &Problem) -> Vec<Choice> {
        let choice = |member: &Member| {
            let model = problem.model(&table.info, &member.config)?;
            Some(Choice {
                config: member.config,
                level: self.level,
                row: self.row,
                devices: usize::from(self.row.is_some()),
                shipped: self.shipped,
                stale: self.stale,
                passed_over: Some("it is predicted to be slower"),
                predicted: Some((model, model.best(&member.costs))),
            })
        };
        let mut choices = self
            .members
            .iter()
            .map(choice)
            .collect::<Option<Vec<_>>>()
            .unwrap_or_default();
        // Positive numbers are ordered as their bits are.
        choices.sort_by_key(|choice| {
            choice
                .predicted
                .map(|(_, best)| best.microseconds.to_bits())
        });
        if let Some(fastest) = choices.first_mut() {
            fastest.passed_over = None;
        }
        choices
    }
}

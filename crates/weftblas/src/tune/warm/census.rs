//! The programs that calls can get, each with the smallest call that was seen to lead to it.

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Request;
use super::sample::Sample;
use crate::db::Level;
use crate::family::plan::ProgramSpec;
use crate::family::{Config, Key, gemm};
use crate::routine::call::Call;
use crate::runtime::{Device, Stream, Survey};
use crate::types::{Error, Result};

/// A routine is done once each layout, and so many calls in all, have found no new program.
const QUIET_ROUNDS: usize = 50;
const QUIET_CALLS: usize = 600;
/// Of an operand's elements. No rule tells larger ones apart.
const MOST_DOUBLINGS: u8 = 28;

/// A stream whose calls are only planned.
pub struct Surveyor {
    pub stream: Stream,
    /// The keys whose configurations are among the survey's others.
    met: FxHashSet<Key>,
}

impl Surveyor {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            stream: device.stream()?,
            met: FxHashSet::default(),
        })
    }

    pub fn survey(&mut self) -> &mut Survey {
        self.stream.control.survey.get_or_insert_default()
    }

    /// The programs of the sample's own choices, and of the `others` for each step's key. Those
    /// stay for all keys of its class; `others` is told whether the class is new.
    pub fn programs(
        &mut self,
        sample: &Sample,
        others: impl Fn(&Key, bool) -> Vec<Config>,
    ) -> Result<Vec<(ProgramSpec, Option<Config>)>> {
        loop {
            self.survey().programs.clear();
            let (call, operands) = (sample.call, sample.operands());
            call.build_on(&mut self.stream, &operands, call.factors())?;
            let mut has_grown = false;
            for key in std::mem::take(&mut self.survey().keys) {
                if self.met.insert(key) {
                    let is_new = !self.survey().others.contains_key(&key.without_size());
                    let known = self.survey().others.entry(key.without_size()).or_default();
                    for config in others(&key, is_new) {
                        if !known.contains(&config) {
                            known.push(config);
                            has_grown = true;
                        }
                    }
                }
            }
            if !has_grown {
                return Ok(std::mem::take(&mut self.survey().programs));
            }
        }
    }
}

struct Found {
    /// Its place in the order of discovery, which is the same in every run.
    place: usize,
    elements: usize,
    sample: Sample,
    config: Option<Config>,
}

pub struct Census {
    pub surveyor: Surveyor,
    found: FxHashMap<ProgramSpec, Found>,
    routines: FxHashSet<Call>,
}

impl Census {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            surveyor: Surveyor::new(device)?,
            found: FxHashMap::default(),
            routines: FxHashSet::default(),
        })
    }

    /// Adds the programs of this very call. Calls must come before routines, which widen the survey.
    pub fn add_call(&mut self, call: &Call) -> Result<()> {
        for sample in Sample::readings(call) {
            let programs = self.surveyor.programs(&sample, |_, _| Vec::new());
            self.note(sample, programs.map_err(|error| refusal(call, &error))?);
        }
        self.surveyor.met.clear();
        self.surveyor.survey().others.clear();
        Ok(())
    }

    /// Adds the programs of every call that has this one's routine, precision and epilogue.
    pub fn add_every_size(&mut self, call: &Call) -> Result<()> {
        if !self.routines.insert(*call) {
            return Ok(());
        }
        let (layouts, mut rng) = (Sample::layouts(call), Rng::with_seed(0));
        let patience = (QUIET_ROUNDS * layouts.len()).max(QUIET_CALLS);
        let (mut quiet, mut outcome, mut telling) = (0, None, Vec::new());
        for layout in layouts.iter().cycle() {
            let (sample, before) = (layout.resized(&mut rng), self.found.len());
            // A few configurations show whether a call is of a new kind, and so worth all of them.
            let planned = self.add_sample(sample, Some(gemm::MOST_MEMBERS));
            if planned.is_ok() || outcome.is_none() {
                outcome = Some(planned);
            }
            quiet += 1;
            if self.found.len() > before {
                self.add_sample(sample, None)?;
                telling.push(sample);
                quiet = 0;
            } else if quiet == patience {
                break;
            }
        }
        // Later calls may have brought more configurations.
        (telling.into_iter()).try_for_each(|sample| self.add_sample(sample, None))?;
        // Some sizes may be past a limit, but a routine that has no call at all is a mistake.
        outcome.unwrap_or(Ok(()))
    }

    fn add_sample(&mut self, sample: Sample, most_others: Option<usize>) -> Result<()> {
        let device = self.surveyor.stream.device().clone();
        self.surveyor.survey().most_others = most_others;
        let programs =
            (self.surveyor).programs(&sample, |key, is_new| leaders(&device, key, is_new));
        self.note(
            sample,
            programs.map_err(|error| refusal(&sample.call, &error))?,
        );
        Ok(())
    }

    fn note(&mut self, sample: Sample, programs: Vec<(ProgramSpec, Option<Config>)>) {
        let elements = sample.elements();
        for (spec, config) in programs {
            let place = self.found.len();
            let found = Found {
                place,
                elements,
                sample,
                config,
            };
            let known = self.found.entry(spec).or_insert(found);
            if elements < known.elements {
                (known.elements, known.sample, known.config) = (elements, sample, config);
            }
        }
    }

    /// Each program, and what lets a builder find it again.
    pub fn requests(self) -> Vec<(ProgramSpec, Request)> {
        let mut found = Vec::from_iter(self.found);
        // A full cache drops its oldest entries, and products are the slowest to build again.
        found.sort_by_key(|(spec, found)| (spec.source.entry.starts_with("gemm"), found.place));
        let request = |(spec, Found { sample, config, .. })| {
            let request = Request::new(&spec, sample, config);
            (spec, request)
        };
        found.into_iter().map(request).collect()
    }
}

fn refusal(call: &Call, error: &Error) -> Error {
    Error::new(
        error.kind(),
        format!("{} in {}: {error}", call.name(), call.dtype()),
    )
}

/// What calls with this key can start with; for a `whole_class`, with keys of other sizes too.
fn leaders(device: &Device, key: &Key, whole_class: bool) -> Vec<Config> {
    let (table, at) = (device.table(), |bucket| Key { bucket, ..*key });
    let first = |key: Key| table.candidates(&key).first().copied();
    if !whole_class {
        return Vec::from_iter(gemm::typical(key, [1; 4]).map_or_else(|| first(*key), |_| None));
    }
    let places = table.places(key);
    let rows = places.iter().map(|&(_, bucket)| at(bucket));
    if let Some(portfolio) = table.portfolio(key) {
        let mut configs = Vec::from_iter(portfolio.members.iter().map(|member| member.config));
        if table.has_rows_above(key, &portfolio) {
            // Above a portfolio that was not measured here, rows serve other classes and sizes too.
            let lent = places
                .iter()
                .filter(|_| portfolio.level > Level::Architecture);
            let lent = lent.map(|&(class, bucket)| Key {
                class,
                ..at(bucket)
            });
            let above = rows
                .chain(lent)
                .filter_map(|row| table.row_above(&row, &portfolio));
            configs.extend(above.filter(|config| key.family.accepts(device.info(), key, config)));
        }
        return configs;
    }
    // The other families compute their configurations from up to two sizes and the batch.
    let sides = (0..=20).flat_map(|a| (0..=20).map(move |b| [a, b]));
    let grid = sides.flat_map(|[a, b]| (0..=16).map(move |batch| [a, b, batch, 0]));
    let grid = grid
        .filter(|bucket| bucket.iter().sum::<u8>() <= MOST_DOUBLINGS)
        .map(at);
    rows.chain(grid).chain([*key]).filter_map(first).collect()
}

//! From the shapes that were asked for to the targets of a run.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use weftblas_cl::DeviceInfo;

use super::Options;
use super::outcome::Outcome;
use super::routines::Tunable;
use super::survey::Survey;
use super::target::Target;
use super::trial::{Trial, buffer_len};
use super::{level3, store};
use crate::db::Table;
use crate::family::{Config, Key};
use crate::routine::call::Call;
use crate::runtime::Device;

/// The shapes of one key: their summed weight, and the weightiest of them with its own.
struct Bucket {
    key: Key,
    weight: f64,
    heaviest: (Call, f64),
}

/// One target for each key, timed on its weightiest shape; and the shapes that cannot be tuned.
pub fn gather(
    device: &Device,
    table: Option<&Table>,
    survey: &mut Survey,
    shapes: &[(Call, f64)],
    options: &Options,
) -> (Vec<Target>, Vec<Outcome>) {
    let info = Arc::new(device.info().clone());
    let (mut buckets, mut skipped) = (Vec::<Bucket>::new(), Vec::new());
    let mut places = FxHashMap::default();
    for &(asked, weight) in shapes {
        let calls = calls_of(&info, survey, asked, weight, options.weigh_by_time);
        for (key, shape, weight) in calls
            .map_err(|reason| skipped.push(Outcome::skipped(asked, weight, reason)))
            .into_iter()
            .flatten()
        {
            let place = *places.entry(key).or_insert_with(|| {
                buckets.push(Bucket {
                    key,
                    weight: 0.0,
                    heaviest: (shape, weight),
                });
                buckets.len() - 1
            });
            let bucket = &mut buckets[place];
            bucket.weight += weight;
            if weight > bucket.heaviest.1 {
                bucket.heaviest = (shape, weight);
            }
        }
    }
    let mut targets = Vec::new();
    for Bucket {
        key,
        weight,
        heaviest: (shape, _),
    } in buckets
    {
        // The shapes of one bucket may get different members of a portfolio.
        let chosen = table.and_then(|_| survey.chosen(&shape, &key));
        let led = |mut configs: Vec<Config>| {
            configs.retain(|config| Some(*config) != chosen);
            Vec::from_iter(chosen.into_iter().chain(configs))
        };
        let mut starts = led(store::starts(&info, table, &key));
        let mut unsearched: Vec<Config> = Vec::new();
        let mut serving = None;
        if let Some(name) = &options.kernel {
            let choices = table.map_or_else(|| starts.clone(), |table| led(table.candidates(&key)));
            serving = choices
                .first()
                .copied()
                .filter(|first| first.kernel.name != name);
            for config in choices {
                if config.kernel.name != name
                    && unsearched.iter().all(|other| other.kernel != config.kernel)
                {
                    unsearched.push(config);
                }
            }
            starts.retain(|config| config.kernel.name == name);
        }
        match starts.is_empty() {
            true => skipped.push(Outcome::skipped(
                shape,
                weight,
                "the kernel does not serve it".into(),
            )),
            false => {
                let mut target = Target::new(&info, shape, key, weight, starts, unsearched);
                target.serving = serving;
                targets.push(target);
            }
        }
    }
    (targets, skipped)
}

/// The weighted calls to time for the sake of `shape`, with their keys; or why there are none.
fn calls_of(
    info: &DeviceInfo,
    survey: &mut Survey,
    shape: Call,
    weight: f64,
    counted: bool,
) -> Result<Vec<(Key, Call, f64)>, String> {
    let routine = Tunable::named(shape.name()).ok_or("its routine cannot be tuned")?;
    let operands = Trial::new(&shape, true).operands.into_iter();
    let bytes = operands.map(|each| buffer_len(&each.layout()) as u64 * each.dtype.size() as u64);
    if bytes.sum::<u64>() > info.global_memory / 2 {
        return Err("it needs over half of the device's memory".into());
    }
    let calls = match routine.is_made_of_products() {
        true => {
            level3::products(survey, &shape, weight, counted).map_err(|error| error.to_string())?
        }
        false => vec![(shape, weight)],
    };
    if calls.is_empty() {
        return Err("it runs no kernel that can be tuned".into());
    }
    let keyed = calls.into_iter().map(|(call, weight)| {
        Ok((
            survey.key(&call).map_err(|error| error.to_string())?,
            call,
            weight,
        ))
    });
    keyed.collect()
}

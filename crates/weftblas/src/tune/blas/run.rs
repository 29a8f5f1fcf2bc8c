//! One run of the tuner, whose budget goes to portfolios first and to single shapes after.

use std::time::{Duration, Instant};

use super::outcome::{Outcome, Progress};
use super::portfolio::{self, Wanted};
use super::routines::Tunable;
use super::session;
use super::store::Store;
use crate::db::Table;
use crate::family::{family, gemm};
use crate::routine::call::Call;
use crate::runtime::Device;
use crate::tune::MAX_BUDGET;
use crate::types::{Error, Result};

/// How to tune.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the rows are stored under: see [`Origin::new_id`](crate::db::Origin::new_id).
    pub id: String,
    /// The wall-clock time to take.
    pub budget: Duration,
    /// Weights are counts of calls, so a shape matters by its count times its duration.
    pub weigh_by_time: bool,
    /// Start from the families' own defaults, not from any stored row or interrupted run.
    pub fresh: bool,
    /// The shapes only stand for their routines and types, so products get portfolios for any size.
    pub any_size: bool,
    /// Search only the kernel of this name.
    pub kernel: Option<String>,
    /// The number of compiling processes; by default one for each free core.
    pub jobs: Option<usize>,
}

/// Tunes `device` for weighted shapes and stores the winners as they are settled. Gives one
/// outcome for each portfolio, and for each bucket that the other shapes fall in.
pub fn tune(
    device: &Device,
    shapes: &[(Call, f64)],
    options: &Options,
    progress: &mut dyn FnMut(&Progress),
) -> Result<Vec<Outcome>> {
    let start = Instant::now();
    let refuse = |argument, cause: String| Err(Error::invalid(argument, cause));
    if options.budget.is_zero() || options.budget > MAX_BUDGET {
        return refuse(
            "budget",
            "it must be more than nothing and at most 30 days".into(),
        );
    }
    // Refuses a name that no kernel has.
    device.stream()?.force_kernel(options.kernel.as_deref())?;
    let mut store = Store::open(device.info(), &options.id)?;
    let (wanted, singles) = divide(shapes, options.any_size && options.kernel.is_none());
    if wanted.is_empty() {
        return session::tune(device, store, shapes, options, progress);
    }

    let total: f64 = shapes.iter().map(|(_, weight)| weight).sum();
    let share = (wanted.iter().map(|(.., weight)| weight).sum::<f64>() / total).min(1.0);
    let table = match options.fresh {
        true => Table::empty(device.info()),
        false => store.files.table(device.info()),
    };
    let mut first = Progress::default();
    let effort = (options.budget.mul_f64(share), options.jobs);
    let tuned = portfolio::tune(device, &table, &mut store, &wanted, effort, &mut |so_far| {
        first.clone_from(so_far);
        progress(so_far);
    });
    let mut outcomes = store.close().and(tuned)?;
    device.0.table.forget();
    for needed in outcomes
        .iter_mut()
        .flat_map(|outcome| &mut outcome.budget_needed)
    {
        *needed = needed.div_f64(share).max(2 * options.budget);
    }
    if !singles.is_empty() {
        first.elapsed = start.elapsed();
        let rest = Options {
            budget: (options.budget.saturating_sub(first.elapsed))
                .max(options.budget.mul_f64(0.5 - share / 2.0)),
            ..options.clone()
        };
        let mut more = session::tune(device, store, &singles, &rest, &mut |so_far| {
            progress(&first.plus(so_far))
        })?;
        for needed in more
            .iter_mut()
            .flat_map(|outcome| &mut outcome.budget_needed)
        {
            *needed = needed.div_f64(1.0 - share);
        }
        outcomes.append(&mut more);
    }
    Ok(outcomes)
}

/// The portfolios that the products among `shapes` stand for, if they do; and the other shapes.
fn divide(shapes: &[(Call, f64)], any_size: bool) -> (Vec<Wanted>, Vec<(Call, f64)>) {
    let (mut wanted, mut singles) = (Vec::<Wanted>::new(), Vec::new());
    for &(shape, weight) in shapes {
        let family = Tunable::named(shape.name()).and_then(|routine| family(routine.family));
        let Some(family) = family.filter(|family| any_size && gemm::has_portfolios(*family)) else {
            singles.push((shape, weight));
            continue;
        };
        let is_same =
            |other: &&mut Wanted| (other.0.name(), other.1) == (family.name(), shape.precision);
        match wanted.iter_mut().find(is_same) {
            Some((.., sum)) => *sum += weight,
            None => wanted.push((family, shape.precision, weight)),
        }
    }
    (wanted, singles)
}

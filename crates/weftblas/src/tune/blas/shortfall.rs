//! An estimate of the budget that would reach a target which a run did not.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::outcome::Progress;
use super::schedule::Schedule;
use crate::tune::MAX_BUDGET;
use crate::tune::pool::Pool;

/// The compiles before a group has a row and a rival: the incumbent, its checks, and the rival.
const FIRST_COMPILES: f64 = 4.0;
/// A compile's seconds where none has ended; and their least, as cached programs flatter the mean.
const COMPILE_SECONDS: [f64; 2] = [3.0, 1.0];
/// Too much costs the user less than a second run that falls short.
const MARGIN: f64 = 1.5;

/// For each target, a budget in which it would be stored, or searched if it is stored already.
/// `spent` was too little.
///
/// It follows the [`Schedule`]: a group of targets first compiles a rival when each weightier
/// group has had its share of turns, which shrinks as that group stops improving. Its incumbent's
/// turn comes after a tenth of that.
pub fn budgets<Job>(
    schedule: &Schedule,
    pool: &Pool<Job>,
    progress: &Progress,
    spent: Duration,
) -> Vec<Duration> {
    let group_of = |index: usize| {
        let key = &schedule.targets[index].key;
        (key.family.name(), key.dtype, key.class)
    };
    let (mut groups, mut timing) = (FxHashMap::<_, (f64, f64)>::default(), 0.0);
    for (index, target) in schedule.targets.iter().enumerate() {
        let (priority, members) = groups.entry(group_of(index)).or_default();
        *priority += schedule.priority(index);
        *members += 1.0;
        // Filling its operands, a few timings, a final and a check.
        let call = (target.best_seconds()).unwrap_or_else(|| target.shape.work().0 * 2e-11);
        timing += 0.2 + 40.0 * call;
    }
    let a_compile = match progress.compiled {
        0 => COMPILE_SECONDS[0].max(progress.elapsed.as_secs_f64()),
        compiled => COMPILE_SECONDS[1].max(progress.compile_seconds / compiled as f64),
    };
    // A group's first compiles wait for each other, and on a CPU for the timer's turns as well.
    let at_once = pool.builders().min(groups.len()) as f64;
    let a_turn = a_compile / at_once * if pool.shares_cores() { 1.5 } else { 1.0 };
    let budget = |own: f64| {
        let turns = groups.values().map(|&(priority, members)| {
            let share = priority / own;
            FIRST_COMPILES + share.min((8.0 * members * share).sqrt())
        });
        let seconds = MARGIN * (turns.sum::<f64>() * a_turn + timing);
        rounded_up(seconds.max(2.0 * spent.as_secs_f64()))
    };
    let budgets: FxHashMap<_, _> = (groups.iter())
        .map(|(group, &(priority, _))| (group, [10.0 * priority, priority].map(budget)))
        .collect();
    (0..schedule.targets.len())
        .map(|index| {
            budgets[&group_of(index)][usize::from(schedule.targets[index].stored.is_some())]
        })
        .collect()
}

/// A whole number of tens of seconds, of minutes or of hours.
fn rounded_up(seconds: f64) -> Duration {
    let step = match seconds {
        ..=60.0 => 10.0,
        ..=3600.0 => 60.0,
        _ => 3600.0,
    };
    Duration::from_secs_f64(((seconds / step).ceil() * step).min(MAX_BUDGET.as_secs_f64()))
}

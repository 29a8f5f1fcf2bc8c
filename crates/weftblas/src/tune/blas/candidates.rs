//! Where a target's next candidate comes from.

use super::kernel_search::{config_at, point};
use super::target::Target;
use crate::family::{Config, Key, Param};

/// Doublings between two buckets, summed over the axes.
fn bucket_distance(a: &Key, b: &Key) -> i32 {
    a.bucket
        .iter()
        .zip(b.bucket)
        .map(|(a, b)| i32::from(a.abs_diff(b)))
        .sum()
}

/// The best untried configuration for `target` among those that are `free`: compiled already.
/// `siblings` share its programs.
pub fn without_compiling<'a>(
    target: &Target,
    siblings: impl Iterator<Item = &'a Target>,
    mut free: impl FnMut(&Config) -> bool,
) -> Option<Config> {
    let mut usable = |config: &Config| {
        target.is_new(config) && !target.has_given_up_on(config.kernel) && free(config)
    };
    if let Some(start) = target.starts.iter().find(|start| usable(start)) {
        return Some(*start);
    }
    // A configuration's promise is its speed against the best on a sibling, less for a far one.
    let mut most = (0.3, None);
    for sibling in siblings {
        let trust = 0.98f64.powi(bucket_distance(&target.key, &sibling.key));
        let best = sibling.best_seconds().unwrap_or(0.0);
        for (rank, (config, seconds)) in sibling.ranking.iter().enumerate() {
            let promise = trust * best / seconds;
            if promise <= most.0 {
                break;
            }
            let forms = [
                (rank == 0).then_some(*config),
                Some(adapted(target, config)),
            ];
            if let Some(form) = forms.into_iter().flatten().find(&mut usable) {
                most = (promise, Some(form));
            }
        }
    }
    let sure_thing = most.1.filter(|_| most.0 >= 0.9);
    sure_thing
        .or_else(|| run_time_steps(target).find(usable))
        .or(most.1)
}

/// The next configuration that is worth a compile for `targets[index]`, on its `turn`.
pub fn worth_compiling(targets: &mut [Target], index: usize, turn: usize) -> Option<Config> {
    let target = &mut targets[index];
    while let Some(start) = target.starts.pop_front() {
        if target.is_new(&start) && !target.has_given_up_on(start.kernel) {
            return Some(start);
        }
    }
    target.champion?;
    if let Some(step) = run_time_steps(target).next() {
        return Some(step);
    }
    let borrowed =
        winner_nearby(targets, &targets[index]).or_else(|| translated_leader(&targets[index]));
    borrowed
        .filter(|_| turn.is_multiple_of(2))
        .or_else(|| targets[index].ask())
        .or(borrowed)
}

/// Untried configurations that differ from a leader in one run-time parameter, by one step.
fn run_time_steps(target: &Target) -> impl Iterator<Item = Config> {
    let limit = target.best_seconds().unwrap_or(0.0) * 1.2;
    let leaders = (target.ranking.iter().take(4)).take_while(move |(_, seconds)| *seconds <= limit);
    let steps = leaders.flat_map(|(leader, _)| {
        let axes = 0..leader.kernel.params.len();
        axes.filter(|&axis| leader.kernel.params[axis].run_time)
            .flat_map(|axis| steps_along(leader, axis))
    });
    steps.filter(|config| target.is_new(config))
}

fn steps_along(config: &Config, axis: usize) -> impl Iterator<Item = Config> {
    let (values, own) = (config.kernel.params[axis].values, config.values()[axis]);
    let place = values.iter().position(|&value| value == own).unwrap_or(0);
    let places = [place + 1, place.wrapping_sub(1), place + 2];
    places.into_iter().filter_map(move |place| {
        let mut moved = point(config);
        moved[axis] = (*values.get(place)?).into();
        config_at(config.kernel, &moved)
    })
}

/// `config` with the run-time values of the target's fastest use of the same kernel.
fn adapted(target: &Target, config: &Config) -> Config {
    let Some((leader, _)) = target.ranking_of(config.kernel).next() else {
        return *config;
    };
    let params = config.kernel.params.iter().enumerate();
    let mixed: Vec<_> = params
        .map(|(axis, param)| if param.run_time { leader } else { config }.values()[axis])
        .collect();
    Config::new(config.kernel, &mixed).unwrap_or(*config)
}

/// The leader carried over to another kernel: that kernel's fastest, with the leader's values
/// for the parameters that both have.
fn translated_leader(target: &Target) -> Option<Config> {
    let (leader, _) = target.ranking.first()?;
    let translate = |(param, &own): (&Param, &u16)| {
        let mut theirs = leader.kernel.params.iter().zip(leader.values());
        theirs
            .find(|(theirs, value)| theirs.name == param.name && param.values.contains(value))
            .map_or(own, |(_, &value)| value)
    };
    let close = target
        .kernels()
        .filter(|kernel| target.relative_speed(kernel) > Some(0.8));
    let mut translations = close.filter_map(|kernel| {
        let (own, _) = target.ranking_of(kernel).next()?;
        let values = kernel.params.iter().zip(own.values()).map(translate);
        Config::new(kernel, &values.collect::<Vec<_>>())
    });
    translations.find(|config| target.is_new(config))
}

/// The untried leader of the most similar target, of any class and element type.
fn winner_nearby(targets: &[Target], target: &Target) -> Option<Config> {
    const FARTHEST: i32 = 4;
    let key = &target.key;
    let relatives = targets
        .iter()
        .filter(|other| other.key.family.name() == key.family.name());
    let leaders = relatives.filter_map(|other| {
        let (leader, _) = other.ranking.first()?;
        let distance = bucket_distance(key, &other.key)
            + i32::from(other.key.class != key.class)
            + 3 * i32::from(other.key.dtype.size() != key.dtype.size());
        (distance <= FARTHEST && target.is_new(leader) && !target.has_given_up_on(leader.kernel))
            .then_some((distance, *leader))
    });
    leaders
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, leader)| leader)
}

/// Spares similar targets the kernels that `targets[index]` found hopeless.
pub fn share_pruning(targets: &mut [Target], index: usize) {
    let key = targets[index].key;
    for &kernel in key.family.kernels() {
        if targets[index]
            .relative_speed(kernel)
            .is_some_and(|speed| speed < 0.15)
        {
            let similar = targets.iter_mut().filter(|other| {
                other.key.dtype == key.dtype
                    && other.key.family.name() == key.family.name()
                    && bucket_distance(&key, &other.key) <= 6
            });
            similar
                .filter(|other| !other.pruned.contains(&kernel))
                .for_each(|other| other.pruned.push(kernel));
        }
    }
}

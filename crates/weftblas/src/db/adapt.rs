//! Turning wishes for some parameters into a configuration that fits.

use weftblas_cl::DeviceInfo;
use weftblas_search::Space;

use crate::family::{Config, Key};

/// The value of the parameter called `name`, if the kernel has one.
pub(super) fn value_of(config: &Config, name: &str) -> Option<u32> {
    let index = config
        .kernel
        .params
        .iter()
        .position(|param| param.name == name)?;
    Some(config.values()[index].into())
}

/// The best computed default whose kernel has all of these parameters.
pub(super) fn default_with(info: &DeviceInfo, key: &Key, wishes: &[(&str, u32)]) -> Option<Config> {
    let has_all = |config: &Config| {
        wishes
            .iter()
            .all(|(name, _)| value_of(config, name).is_some())
    };
    key.family.defaults(info, key).into_iter().find(has_all)
}

/// The accepted configuration that is nearest to `base` with `wishes` applied.
pub(super) fn nearest(
    info: &DeviceInfo,
    key: &Key,
    base: &Config,
    wishes: &[(&str, u32)],
) -> Option<Config> {
    let kernel = base.kernel;
    let config = move |point: &[u32]| {
        let values = point.iter().map(|&value| value.try_into().ok());
        Config::new(kernel, &values.collect::<Option<Vec<_>>>()?)
    };
    let mut space = Space::new();
    let mut wanted = Vec::new();
    for (param, &value) in kernel.params.iter().zip(base.values()) {
        space = space.parameter(param.name, param.values.iter().map(|&value| value.into()));
        let wish = wishes.iter().find(|(name, _)| *name == param.name);
        wanted.push(wish.map_or(value.into(), |(_, wish)| *wish));
    }
    // Smaller groups need more of them to keep as many loads in flight.
    let position = |name| kernel.params.iter().position(|param| param.name == name);
    if let (Some(threads), Some(fill)) = (position("THREADS"), position("FILL")) {
        wanted[fill] =
            (wanted[fill] * u32::from(base.values()[threads])).div_ceil(wanted[threads].max(1));
    }
    let (info, key) = (info.clone(), *key);
    let fits = move |point: &[u32]| {
        config(point).is_some_and(|config| key.family.accepts(&info, &key, &config))
    };
    config(&space.constraint(fits).nearest(&wanted)?)
}

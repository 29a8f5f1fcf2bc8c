//! What to check on a device: which types, kernels and configurations, and how thoroughly.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use weftblas::internals::{Config, FAMILIES, Force, Kernel, Key, Param, candidates, gemm_tile};
use weftblas::{DType, Device};

use crate::{Group, cases};

/// Random draws before a space counts as having nothing that fits.
const DRAWS: usize = 20_000;

/// Reads a kernel's name, or a whole configuration such as `tiles BM=64 ...`.
pub fn parse_force(text: &str) -> Result<Force, String> {
    let name = text.split_whitespace().next().unwrap_or_default();
    let kernels = || {
        FAMILIES
            .iter()
            .flat_map(|&family| family.kernels().iter().map(move |&kernel| (family, kernel)))
    };
    let Some((family, kernel)) = kernels().find(|(_, kernel)| kernel.name == name) else {
        let known: BTreeSet<_> = kernels().map(|(_, kernel)| kernel.name).collect();
        return Err(format!("the kernels are {known:?}"));
    };
    if text.trim() == name {
        return Ok(Force::Kernel(kernel));
    }
    Config::parse(family, text)
        .map(Force::Config)
        .map_err(|error| error.to_string())
}

/// Moves the parameters, in a random order, until each is as small as fits; or as large, if its bit
/// is set in `upwards`.
fn into_corner(
    mut config: Config,
    upwards: u16,
    fits: impl Fn(&Config) -> bool,
    rng: &mut Rng,
) -> Config {
    let mut params = Vec::from_iter(config.kernel.params.iter().enumerate());
    rng.shuffle(&mut params);
    loop {
        let before = config;
        for &(place, param) in &params {
            let with = |&value: &u16| {
                let mut values = config.values().to_vec();
                values[place] = value;
                Config::new(config.kernel, &values).filter(&fits)
            };
            let furthest = match upwards >> place & 1 {
                0 => param.values.iter().find_map(with),
                _ => param.values.iter().rev().find_map(with),
            };
            config = furthest.unwrap_or(config);
        }
        if config == before {
            return config;
        }
    }
}

/// The extent of a check. The same scope always gives the same cases.
pub struct Scope {
    /// The device to check.
    pub device: Device,
    /// Draws sizes, values and configurations.
    pub seed: u64,
    /// A sample of layouts and sizes is enough.
    pub quick: bool,
    /// Draw so many configurations for each kernel and type, in place of those that calls use.
    pub random: Option<usize>,
    /// Check only this kernel or configuration.
    pub only: Option<Force>,
}

impl Scope {
    /// The whole check.
    pub fn new(device: &Device, seed: u64) -> Self {
        Self {
            device: device.clone(),
            seed,
            quick: false,
            random: None,
            only: None,
        }
    }

    /// Every family's cases.
    pub fn groups(&self) -> Vec<Group> {
        let mut groups: Vec<_> = cases::FAMILIES
            .iter()
            .flat_map(|family| family(self))
            .collect();
        groups.retain(|group| !group.is_empty());
        groups
    }

    /// At most `count` of `groups` for each routine and kernel, which costs about as many programs.
    pub fn sample(&self, mut groups: Vec<Group>, count: usize) -> Vec<Group> {
        self.rng("sample").shuffle(&mut groups);
        let mut kernels = BTreeMap::<String, Vec<Group>>::new();
        for group in groups {
            let kernel = group[0].routine_and_kernel().to_owned();
            kernels.entry(kernel).or_default().push(group);
        }
        let first = |groups: Vec<Group>| groups.into_iter().take(count);
        kernels.into_values().flat_map(first).collect()
    }

    /// A generator of its own for `topic`, so that adding cases elsewhere changes none of these.
    pub fn rng(&self, topic: &str) -> Rng {
        Rng::with_seed(topic.bytes().fold(self.seed, |seed, byte| {
            Rng::with_seed(seed).u64(..) ^ u64::from(byte)
        }))
    }

    /// The types that the device computes in.
    pub fn dtypes(&self) -> impl Iterator<Item = DType> + use<> {
        let has_f64 = self.device.info().has_f64;
        DType::ALL
            .iter()
            .copied()
            .filter(move |dtype| has_f64 || !dtype.is_double())
    }

    /// Whether calls with nothing forced are wanted.
    pub fn includes_tuned(&self) -> bool {
        self.only.is_none() && self.random.is_none()
    }

    /// Whether so many multiply-adds take a moment. A simulator is a million times slower.
    pub fn affords(&self, work: usize) -> bool {
        work <= 200_000 || !self.device.info().is_oclgrind()
    }

    /// The same for one pass over so many elements, each of which takes many instructions.
    pub fn affords_pass(&self, elements: usize) -> bool {
        self.affords(elements * if self.quick { 32 } else { 2 })
    }

    /// The rows, columns and depth that a GEMM configuration's sizes are drawn around.
    pub fn tile(&self, config: &Config) -> [usize; 3] {
        let [rows, cols, step] = gemm_tile(config).unwrap_or([64; 3]);
        // A CPU's tiles are cache blocks, of which a simulator affords a corner.
        if config.kernel.name == "panels" && !self.affords(rows * cols * step) {
            return [20, 12, step];
        }
        [rows, cols, step]
    }

    /// The configuration of `kernel` to check calls like `key` with, if it has one.
    ///
    /// It is the one that was asked for, or a random one, or the one that the device prefers.
    pub fn config(&self, kernel: &'static Kernel, key: &Key, rng: &mut Rng) -> Option<Config> {
        let fits = |config: &Config| key.family.accepts(self.device.info(), key, config);
        match self.only {
            Some(only) if only.kernel() != kernel => return None,
            Some(Force::Config(config)) => return Some(config).filter(fits),
            _ => {}
        }
        // A kernel that suits the key has a candidate, so no draws are wasted on the others.
        let mut candidates = candidates(&self.device, key).into_iter();
        let preferred = candidates.find(|config| config.kernel == kernel && fits(config))?;
        if self.random.is_none() {
            return Some(preferred);
        }
        let uniform = (0..DRAWS).find_map(|_| {
            let pick = |param: &Param| param.values[rng.usize(..param.values.len())];
            Config::new(kernel, &kernel.params.iter().map(pick).collect::<Vec<_>>()).filter(fits)
        })?;
        // Faults gather in the corners of a space, which uniform draws almost never reach.
        let upwards = match rng.u8(..8) {
            0..2 => return Some(uniform),
            2 => 0,
            3 => u16::MAX,
            _ => rng.u16(..),
        };
        Some(into_corner(uniform, upwards, fits, rng))
    }

    /// `config` with other values for the parameters that need no new program, such as splits.
    pub fn vary_launch(&self, config: Config, key: &Key, rng: &mut Rng) -> Config {
        let values: Vec<_> = (config.kernel.params.iter().zip(config.values()))
            .map(|(param, &value)| {
                if param.run_time {
                    param.values[rng.usize(..param.values.len())]
                } else {
                    value
                }
            })
            .collect();
        let fits = |varied: &Config| key.family.accepts(self.device.info(), key, varied);
        let pinned = matches!(self.only, Some(Force::Config(_)));
        Config::new(config.kernel, &values)
            .filter(|varied| !pinned && fits(varied))
            .unwrap_or(config)
    }
}

//! Kernels, their parameters, and choices of values.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::Family;
use crate::types::{Error, Result};

const MAX_PARAMS: usize = 12;

/// One tunable number.
#[derive(Debug)]
pub struct Param {
    /// Its name in the database and, if compiled in, in the source.
    pub name: &'static str,
    /// The values that it may take, ascending.
    pub values: &'static [u16],
    /// Whether it only changes the launch, so that trying another value needs no new main program.
    pub run_time: bool,
}

impl Param {
    pub(crate) const fn compiled(name: &'static str, values: &'static [u16]) -> Self {
        Self {
            name,
            values,
            run_time: false,
        }
    }

    pub(crate) const fn run_time(name: &'static str, values: &'static [u16]) -> Self {
        Self {
            name,
            values,
            run_time: true,
        }
    }
}

/// One way to do a family's work, such as a GEMM main loop. Compared by address.
#[derive(Debug)]
pub struct Kernel {
    /// Its name, unique among all families' kernels.
    pub name: &'static str,
    /// At most twelve parameters.
    pub params: &'static [Param],
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Kernel {}

/// A kernel with a value for each parameter. As text: `tiles BM=128 BN=64 ...`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Config {
    /// The kernel.
    pub kernel: &'static Kernel,
    values: [u16; MAX_PARAMS],
}

impl Config {
    /// A configuration with `values` in the order of the kernel's parameters, if each is listed.
    pub fn new(kernel: &'static Kernel, values: &[u16]) -> Option<Self> {
        let listed = values.len() == kernel.params.len()
            && kernel
                .params
                .iter()
                .zip(values)
                .all(|(param, value)| param.values.contains(value));
        listed.then(|| Self {
            kernel,
            values: std::array::from_fn(|index| values.get(index).copied().unwrap_or(0)),
        })
    }

    /// Reads the text form. Every parameter must be given, with one of its listed values.
    pub fn parse(family: &dyn Family, text: &str) -> Result<Self> {
        let refuse = |cause: String| Error::invalid("config", cause);
        let mut words = text.split_whitespace();
        let name = words.next().unwrap_or_default();
        let kernel = family.kernels().iter().find(|kernel| kernel.name == name);
        let kernel =
            *kernel.ok_or_else(|| refuse(format!("{} has no kernel {name:?}", family.name())))?;
        let mut values = [0; MAX_PARAMS];
        for (param, value) in kernel.params.iter().zip(&mut values) {
            let given = words.clone().find_map(|word| {
                word.strip_prefix(param.name)?
                    .strip_prefix('=')?
                    .parse()
                    .ok()
            });
            *value = given
                .filter(|given| param.values.contains(given))
                .ok_or_else(|| {
                    refuse(format!(
                        "{name} needs {}= one of {:?}",
                        param.name, param.values
                    ))
                })?;
        }
        if words.count() != kernel.params.len() {
            return Err(refuse(format!(
                "{text:?} has a parameter twice, or one that {name} lacks"
            )));
        }
        Ok(Self { kernel, values })
    }

    /// The values, in the order of the kernel's parameters.
    pub fn values(&self) -> &[u16] {
        &self.values[..self.kernel.params.len()]
    }

    /// The first `N` values, to destructure.
    pub(crate) fn unpack<const N: usize>(&self) -> [usize; N] {
        std::array::from_fn(|index| self.values[index].into())
    }
}

impl Hash for Config {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kernel.name, self.values).hash(state);
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kernel.name)?;
        self.kernel
            .params
            .iter()
            .zip(self.values)
            .try_for_each(|(param, value)| write!(f, " {}={value}", param.name))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

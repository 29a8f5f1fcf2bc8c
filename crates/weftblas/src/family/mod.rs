//! Kernel families: what can be tuned, and what a choice is keyed by.

pub(crate) mod array;
pub(crate) mod blocks;
pub(crate) mod board;
mod chain;
mod config;
pub(crate) mod conv;
mod divisor;
pub(crate) mod emulation;
pub(crate) mod factor;
mod feature;
pub(crate) mod gemm;
mod key;
mod lanes;
pub(crate) mod map;
pub(crate) mod matvec;
pub(crate) mod pack;
pub(crate) mod plan;
pub(crate) mod rank;
pub(crate) mod reduce;
mod strides;
mod sweep;
pub(crate) mod trsv;

use weftblas_cl::DeviceInfo;

pub use config::{Config, Kernel, Param};
pub(crate) use feature::Probe;
pub use feature::{FEATURES, Feature};
pub use key::Key;
pub(crate) use key::bucket_of;
pub(crate) use matvec::operand::Operand;

/// OpenCL C that divides by a pivot.
const DIVIDE: &str = include_str!("divide.cl");

/// Every family.
pub static FAMILIES: &[&dyn Family] = &[
    &gemm::GEMM,
    &gemm::GEMM_TF32,
    &gemm::CONVOLUTION,
    &matvec::GEMV,
    &map::MAP,
    &reduce::REDUCE,
    &pack::PACK,
    &rank::RANK,
    &trsv::TRSV,
    &factor::CHOLESKY,
    &factor::LU,
    &factor::QR,
    &conv::DEPTHWISE,
];

/// The family called `name`.
pub fn family(name: &str) -> Option<&'static dyn Family> {
    FAMILIES
        .iter()
        .copied()
        .find(|family| family.name() == name)
}

/// Interchangeable kernels for one kind of work.
///
/// Every configuration that [`accepts`](Self::accepts) admits is right at every size.
pub trait Family: Sync {
    /// Its name in the database.
    fn name(&self) -> &'static str;

    /// Raised when stored configurations lose their meaning.
    fn version(&self) -> u32 {
        1
    }

    /// Whether its keys are those of a plain matrix product: m, n, k and the batch, with tiles that
    /// suit any order of the operands.
    fn is_product(&self) -> bool {
        false
    }

    /// The names of its stride classes, which [`Key::class`] indexes.
    fn classes(&self) -> &'static [&'static str];

    /// Its kernels.
    fn kernels(&self) -> &'static [&'static Kernel];

    /// Whether `config`, of one of its kernels, fits the device and the key's type and class.
    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool;

    /// Configurations worth trying with no measurement, best first, some of which may not fit.
    /// Each kernel that suits the key appears, and the last one runs anywhere.
    fn proposals(&self, info: &DeviceInfo, key: &Key) -> Vec<Config>;

    /// What must pass its probe before `config` runs.
    fn needs(&self, _info: &DeviceInfo, _key: &Key, _config: &Config) -> Option<&'static Feature> {
        None
    }

    /// The [`proposals`](Self::proposals) that fit.
    fn defaults(&self, info: &DeviceInfo, key: &Key) -> Vec<Config> {
        let mut configs = self.proposals(info, key);
        configs.retain(|config| self.accepts(info, key, config));
        configs
    }
}

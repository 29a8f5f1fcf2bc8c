//! The matrix-product family: a main loop between shared scheduling and a shared epilogue.

mod channels_last;
mod costs;
mod groups;
mod instruction;
mod matrix_tiles;
mod mma;
mod model;
mod nvidia;
mod pack;
mod panels;
mod patches;
mod portfolio;
mod problem;
mod schedule;
#[cfg(test)]
mod tests;
mod tiles;
mod wgmma;

use weftblas_cl::DeviceInfo;

pub use costs::Costs;
pub(crate) use groups::{BUFFERS, MOST_GROUPS, Ragged};
pub(crate) use instruction::{
    DPAS, DPAS_I8, LARGE_LOCAL, MFMA, MFMA_F32, MFMA_F64, MFMA_I8, MMA_SYNC, MMA_TURING, WGMMA,
    WMMA, WMMA_I8,
};
pub use model::{Cut, Model, Prediction};
pub(crate) use pack::plan_quads;
pub(crate) use patches::Patches;
pub(crate) use portfolio::LANDMARKS;
pub use portfolio::{MOST_MEMBERS, Member};
pub(crate) use problem::{Epilogue, Finishing, Form, Problem, Signature};
pub(crate) use schedule::{LONGEST_PIECE, plan_without_terms};
pub(crate) use tiles::ASYNC_COPY;

use self::model::Tiling;
use self::problem::Kind;
use super::{Config, Family, Kernel, Key};
use crate::family::Feature;
use crate::family::plan::Plan;
use crate::types::{Arithmetic, Error, Result};

/// Put before a loader's text, these give its names to one operand.
const FOR_A: &str = "#define OP(name) A_##name\n";
const FOR_B: &str = "#undef OP\n#define OP(name) B_##name\n";

/// One way to sum a tile's products.
trait MainLoop: Sync {
    fn kernel(&self) -> &'static Kernel;

    fn accepts(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> bool;

    /// Untuned choices for products of about `[m, n, k, batch]`, best first.
    fn proposals(&self, info: &DeviceInfo, kind: Kind, extents: [usize; 4]) -> Vec<Config>;

    fn needs(&self, _info: &DeviceInfo, _kind: Kind, _config: &Config) -> Option<&'static Feature> {
        None
    }

    /// Its tile's rows, columns and depth.
    fn tile(&self, config: &Config) -> [usize; 3] {
        config.unpack()
    }

    /// How it would divide this product, unless it cannot serve it.
    fn tiling(&self, info: &DeviceInfo, problem: &Problem, config: &Config) -> Option<Tiling>;

    /// The costs that a configuration's shape suggests.
    fn estimate(&self, info: &DeviceInfo, kind: Kind, config: &Config) -> Option<Costs>;

    fn plan(
        &self,
        info: &DeviceInfo,
        problem: &Problem,
        config: &Config,
        cut: Cut,
        plan: &mut Plan,
    ) -> Result<()>;
}

/// In order of preference, each falling back on those after it.
static MAIN_LOOPS: &[&dyn MainLoop] = &[
    &panels::Panels,
    &wgmma::Wgmma,
    &mma::Mma,
    &matrix_tiles::MATRIX_TILES,
    &matrix_tiles::TURING_TILES,
    &tiles::ASYNC_TILES,
    &tiles::TILES,
];
static KERNELS: &[&Kernel] = &[
    &panels::KERNEL,
    &wgmma::KERNEL,
    &mma::KERNEL,
    &matrix_tiles::KERNEL,
    &matrix_tiles::TURING_KERNEL,
    &tiles::ASYNC_KERNEL,
    &tiles::KERNEL,
];

fn main_loop(config: &Config) -> Option<&'static dyn MainLoop> {
    MAIN_LOOPS
        .iter()
        .copied()
        .find(|main_loop| main_loop.kernel() == config.kernel)
}

/// The main loops serve three families, so that no look-up carries TF32's rows over to exact
/// products, and gathering patches is tuned by itself.
pub(crate) struct Gemm {
    name: &'static str,
    arithmetic: Arithmetic,
    /// A is the patches of images.
    patches: bool,
}

pub(crate) static GEMM: Gemm = Gemm {
    name: "gemm",
    arithmetic: Arithmetic::Ieee,
    patches: false,
};
pub(crate) static GEMM_TF32: Gemm = Gemm {
    name: "gemm-tf32",
    arithmetic: Arithmetic::Tf32,
    ..GEMM
};
pub(crate) static CONVOLUTION: Gemm = Gemm {
    name: "conv",
    patches: true,
    ..GEMM
};

impl Family for Gemm {
    fn name(&self) -> &'static str {
        self.name
    }

    fn is_product(&self) -> bool {
        !self.patches
    }

    fn classes(&self) -> &'static [&'static str] {
        Kind::CLASSES
    }

    fn kernels(&self) -> &'static [&'static Kernel] {
        KERNELS
    }

    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool {
        let kind = self.kind(key);
        kind.exists()
            && main_loop(config).is_some_and(|main_loop| main_loop.accepts(info, kind, config))
    }

    fn proposals(&self, info: &DeviceInfo, key: &Key) -> Vec<Config> {
        let kind = self.kind(key);
        MAIN_LOOPS
            .iter()
            .flat_map(|main_loop| main_loop.proposals(info, kind, key.extents()))
            .collect()
    }

    fn needs(&self, info: &DeviceInfo, key: &Key, config: &Config) -> Option<&'static Feature> {
        main_loop(config)?.needs(info, self.kind(key), config)
    }
}

pub(crate) fn plan(
    info: &DeviceInfo,
    problem: &Problem,
    config: &Config,
    cut: Cut,
    plan: &mut Plan,
) -> Result<()> {
    let main_loop = main_loop(config)
        .ok_or_else(|| Error::unsupported(format!("{config} is no GEMM kernel")))?;
    main_loop.plan(info, problem, config, cut, plan)
}

/// The rows, columns and depth of the tile that a GEMM configuration works on.
pub fn tile_of(config: &Config) -> Option<[usize; 3]> {
    Some(main_loop(config)?.tile(config))
}

fn as_gemm(family: &dyn Family) -> Option<&'static Gemm> {
    [&GEMM, &GEMM_TF32, &CONVOLUTION]
        .into_iter()
        .find(|own| own.name == family.name())
}

/// Whether the main loops serve this family.
pub(crate) fn has_portfolios(family: &dyn Family) -> bool {
    as_gemm(family).is_some()
}

/// A dense product of these sizes and of the key's type and class, if the key is a product's.
pub(crate) fn typical(key: &Key, extents: [usize; 4]) -> Option<Problem> {
    let own = as_gemm(key.family)?;
    // No operand has more elements than can be counted.
    let terms = extents.into_iter().fold(1, usize::saturating_mul);
    let most = if (1..1 << 60).contains(&terms) {
        terms
    } else {
        1 << 20
    };
    let kind = Some(own.kind(key)).filter(|kind| kind.exists())?;
    Some(Problem::typical(
        kind,
        extents.map(|extent| extent.clamp(1, most)),
    ))
}

/// The OpenCL C that a described device would build for a typical call with `key`.
pub fn program_texts(info: &DeviceInfo, key: &Key, config: &Config) -> Result<Vec<String>> {
    let mut planned = Plan::default();
    if let Some(problem) = typical(key, key.extents()) {
        plan(info, &problem, config, Cut::WHOLE, &mut planned)?;
    }
    Ok(Vec::from_iter(
        planned.launches.iter().map(|launch| launch.program.text()),
    ))
}

//! The family that rearranges elements: transposing copies, and images to patches and back.

mod patches;

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;
use weftblas_cl::DeviceInfo;

pub(crate) use patches::Patches;

use super::lanes::LANES;
use super::strides::{STRIDES, Strides};
use super::sweep::{RUNS, Shape, Sweep, THREADS};
use super::{Config, Kernel, Key, Param};
use crate::family::plan::{Plan, Slot, Source};
use crate::types::{DType, Layout, Result};

static SOURCE: Source = Source::new(
    "transpose",
    &[LANES, RUNS, STRIDES, include_str!("transpose.cl")],
);

const SIDE: Param = Param::compiled("SIDE", &[16, 32, 64, 128]);
static FOR_CPU: Kernel = Kernel {
    name: "transpose-cpu",
    params: &[SIDE],
};
static FOR_ANY: Kernel = Kernel {
    name: "transpose",
    params: &[THREADS, SIDE],
};

/// A matrix with a shorter side than this is copied element by element, not in tiles.
const LEAST_SIDE: usize = 8;
/// The bytes that a GPU writes to memory together.
const SECTOR: usize = 32;

pub(crate) static PACK: Sweep = Sweep {
    name: "pack",
    classes: &["any", "any-odd"],
    kernels: &[&FOR_CPU, &FOR_ANY],
    usual: |dtype| match dtype.size() {
        ..=4 => [&[64], &[64]],
        5.. => [&[32], &[32]],
    },
    fits,
};

fn fits(info: &DeviceInfo, shape: &Shape) -> bool {
    let side = shape.values[0];
    let runs = side * side / shape.run;
    let size = shape.dtype.size();
    let local_bytes = (side * size + SECTOR) * (side + 2 * shape.run + 3);
    local_bytes as u64 <= info.local_memory
        && (shape.threads == 1 || (1..=16).contains(&(runs / shape.threads)))
}

/// B = α·A, where each is turned so that its columns follow its memory. The buffers are A and B.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transpose {
    dtype: DType,
    a: Layout,
    b: Layout,
    alpha: Complex64,
}

/// `Transpose` in transpose.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    strides: [Strides; 2],
    lengths: [u64; 2],
    words: [u32; 6],
}

impl Transpose {
    /// The copy, if it does turn its elements and is worth tiles.
    pub fn new(dtype: DType, alpha: Complex64, a: Layout, b: Layout) -> Option<Self> {
        let along_memory = |layout: Layout| match layout.is_row_major() {
            true => layout.transpose(),
            false => layout,
        };
        (a.is_row_major() != b.is_row_major() && b.rows.min(b.cols) >= LEAST_SIDE).then(|| Self {
            dtype,
            a: along_memory(a.broadcast(b.batch)),
            b: along_memory(b),
            alpha,
        })
    }

    /// The length of B's lines, and their number in the whole batch.
    pub fn extents(&self) -> [usize; 2] {
        [self.b.rows, self.b.cols * self.b.batch]
    }

    pub fn key(&self) -> Key {
        let is_odd = self.starts_within(16 / self.dtype.size()) != [false; 2];
        Key::new(&PACK, self.dtype, is_odd.into(), &self.extents())
    }

    /// Whether A's and B's lines are contiguous, but not all start on a multiple of `run`.
    fn starts_within(&self, run: usize) -> [bool; 2] {
        [self.a, self.b].map(|layout| layout.row_stride == 1 && !layout.columns_start_on(run))
    }

    pub fn plan(&self, info: &DeviceInfo, config: &Config, plan: &mut Plan) -> Result<()> {
        let shape = PACK.shape(info, self.dtype, config);
        let (side, operands) = (shape.values[0], [self.a, self.b]);
        let sector = SECTOR / self.dtype.size();
        let whole_runs =
            operands.map(|layout| shape.moves_runs(layout.row_stride == 1, || layout.base_aligned));
        let realigns = whole_runs.map(|whole| whole && !shape.for_cpu);
        let skew = if realigns[1] && self.starts_within(sector)[1] {
            sector
        } else {
            0
        };
        let tiles = [self.a.rows, self.b.rows + skew].map(|length| length.div_ceil(side));
        let scales = self.alpha != Complex64::ONE || self.a.conjugate;
        let words = [
            tiles[0],
            tiles[1],
            whole_runs[0].into(),
            whole_runs[1].into(),
            scales.into(),
            self.a.conjugate.into(),
        ];
        shape
            .launch(&SOURCE, tiles[0] * tiles[1] * self.b.batch, plan)?
            .define("SIDE", side)
            .define("SKEW", skew)
            .define("A_SKEWED", realigns[0] && self.starts_within(shape.run)[0])
            .value(Arguments {
                strides: operands.map(Strides::from),
                lengths: operands.map(|layout| layout.rows as u64),
                words: words.map(|word| word as u32),
            })
            .factor(self.dtype, self.alpha)
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1));
        Ok(())
    }
}

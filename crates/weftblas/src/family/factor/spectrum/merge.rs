//! One level of divide and conquer: every pair of neighbouring blocks is joined.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::{FRAME, REALS, Spectrum};
use crate::family::plan::{Plan, Slot, Source, group_size_within};
use crate::family::strides::{STRIDES, Strides};
use crate::types::{DType, Layout};

static MERGE: Source = Source::new("merge", &[STRIDES, FRAME, REALS, include_str!("merge.cl")]);

/// The real numbers in merge.cl's `Pole`, and in its `Root`.
pub(crate) const POLE_FIELDS: usize = 11;
pub(crate) const ROOT_FIELDS: usize = 6;

/// The launches of a level, in order. The values are the kernel's.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Roots,
    Weights,
    /// This also finishes each `Root`.
    RightVectors,
    LeftVectors,
}

/// Its operands are the poles, the roots and the vectors.
pub(crate) struct Level {
    pub spectrum: Spectrum,
    pub dtype: DType,
    /// The joined blocks, one below the other.
    pub blocks: Layout,
    pub has_vectors: bool,
}

/// `Level` in merge.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    vectors: Strides,
    total: u64,
    fields: [u32; 4],
}

/// Whether a work-group shares each root, because they are too few for one to each work-item.
fn has_teams(info: &DeviceInfo, total: usize) -> bool {
    total < 256 * info.compute_units as usize
}

impl Level {
    /// For `total` rows in blocks of `size`.
    pub fn layout(info: &DeviceInfo, total: usize, size: usize) -> Layout {
        // A core or a team writes a whole column, where a GPU's neighbouring work-items write a row.
        match info.kind == DeviceKind::Cpu || has_teams(info, total) {
            true => Layout::dense(total, size),
            false => Layout::dense(size, total).transpose(),
        }
    }

    pub fn plan(&self, info: &DeviceInfo, stage: Stage, plan: &mut Plan) {
        // Work-items are few and their loops long, so small groups spread them over the device.
        let threads = group_size_within(info, 32);
        let (total, each) = (self.blocks.rows, if threads == 1 { 16 } else { 1 });
        let team = if has_teams(info, total) { threads } else { 1 };
        plan.launch(&MERGE, self.dtype)
            .define("THREADS", threads)
            .define("TEAM", team)
            .define("EACH", each)
            .define("STAGE", (stage as u32).min(Stage::RightVectors as u32))
            .define("ROOTS", Stage::Roots as u32)
            .define("WEIGHTS", Stage::Weights as u32)
            .define("LEFT_VECTORS", Stage::LeftVectors as u32)
            .value(Arguments {
                vectors: self.blocks.into(),
                total: total as u64,
                fields: [
                    self.blocks.cols as u32,
                    stage as u32,
                    (self.spectrum == Spectrum::SingularValues).into(),
                    self.has_vectors.into(),
                ],
            })
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .buffer(Slot::Operand(2))
            .grid(total.div_ceil(threads / team * each), threads);
    }
}

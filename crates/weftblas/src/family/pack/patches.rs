//! im2col and col2im, which have nothing to tune.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::{DeviceInfo, DeviceKind};

use crate::family::chain::BLOCK_TERMS;
use crate::family::plan::{Plan, Slot, Source};
use crate::family::strides::{STRIDES, Strides};
use crate::family::sweep::{countable, usual_threads};
use crate::types::{Axis, DType, Geometry, Layout, Result};

static SOURCE: Source = Source::new("move_patches", &[STRIDES, include_str!("patches.cl")]);

/// The pixels of a row that one work-item takes on a CPU.
const CPU_SPAN: usize = 1024;

/// The buffers are the images and the patches, with batches of one length.
pub(crate) struct Patches {
    pub dtype: DType,
    pub geometry: Geometry,
    pub images: Layout,
    pub patches: Layout,
    pub to_images: bool,
}

/// `Patches` in patches.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    strides: [Strides; 2],
    axes: [Axis; 2],
    words: [u32; 8],
}

impl Patches {
    pub fn plan(&self, info: &DeviceInfo, plan: &mut Plan) -> Result<()> {
        let (threads, span) = match info.kind {
            DeviceKind::Cpu => (1, CPU_SPAN),
            _ => (usual_threads(info).into(), 1),
        };
        let [height, width] = self.geometry.axes.map(|axis| match self.to_images {
            true => axis.image as usize,
            false => axis.output as usize,
        });
        let planes = countable(self.images.rows * self.images.batch)?;
        let items_per_plane = height * width.div_ceil(span);
        let words = [
            self.geometry.flipped.into(),
            self.to_images.into(),
            (self.images.conjugate || self.patches.conjugate).into(),
            self.images.rows,
            width.div_ceil(span),
            items_per_plane,
            planes,
            0,
        ];
        let groups = countable((planes * items_per_plane).div_ceil(threads))?;
        plan.launch(&SOURCE, self.dtype)
            .define("THREADS", threads)
            .define("SPAN", span)
            .define("BLOCK_TERMS", BLOCK_TERMS)
            .define("BLOCKED", self.geometry.taps() > BLOCK_TERMS)
            .value(Arguments {
                strides: [self.images, self.patches].map(Strides::from),
                axes: self.geometry.axes,
                words: words.map(|word| word as u32),
            })
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .grid(groups, threads);
        Ok(())
    }
}

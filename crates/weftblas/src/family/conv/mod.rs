//! A convolution's layer, and the kernels that run one without gathering patches for a product.

mod depthwise;
mod phases;
mod winograd;

use bytemuck::{Pod, Zeroable};

pub(crate) use depthwise::DEPTHWISE;
pub(crate) use winograd::{Transformed, Winograd};

use super::gemm::{Epilogue, Form, Patches, Problem};
use super::plan::{Launch, Plan, Slot, Source};
use super::strides::Strides;
use crate::types::{Activation, Axis, DType, Geometry, Layout, Precision};

const FRAME: &str = concat!(
    include_str!("../strides.cl"),
    include_str!("../activation.cl"),
    include_str!("../divisor.cl"),
    include_str!("layer.cl")
);

/// A checked convolution. The buffers are the images, the filters, the output and the bias.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layer {
    pub dtype: DType,
    pub geometry: Geometry,
    pub groups: usize,
    /// A row for each channel and a column for each pixel, in a batch as long as the output's.
    pub images: Layout,
    /// A row for each filter, with the taps of its group's channels.
    pub filters: Layout,
    pub output: Layout,
    /// What the output's address gains from one line of pixels to the next, beyond its columns.
    pub line_jump: isize,
    /// With the output's shape.
    pub bias: Option<Layout>,
    pub activation: Option<Activation>,
}

/// `Layer` in layer.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    strides: [Strides; 4],
    line_jump: i64,
    axes: [Axis; 2],
    words: [u32; 8],
}

impl Layer {
    /// The channels and the filters of one group.
    pub fn group(&self) -> [usize; 2] {
        [self.images.rows, self.output.rows].map(|count| count / self.groups)
    }

    /// Whether each image has filters of its own.
    pub fn has_own_filters(&self) -> bool {
        self.filters.batch > 1
    }

    /// The same for one image.
    pub fn member(&self, index: usize) -> Self {
        let one = |layout: Layout| match layout.batch {
            1 => layout,
            _ => layout.take_batch(index..index + 1),
        };
        Self {
            images: one(self.images),
            filters: one(self.filters),
            output: one(self.output),
            ..*self
        }
    }

    /// Whether [`problem`](Self::problem) takes all its images. With groups, they must be the rows
    /// of one product, since its batch is the groups.
    pub fn is_one_product(&self) -> bool {
        let Layout { cols, batch, .. } = self.output;
        self.groups == 1 || (!self.has_own_filters() && cols * batch < 1 << 31)
    }

    /// The product of its patches and its filters.
    pub fn problem(&self) -> Problem {
        let first_group = |layout: Layout| layout.take_rows(0..self.group()[1]).transpose();
        let patches = Layout {
            rows: self.output.cols,
            cols: self.filters.cols,
            row_stride: 0,
            col_stride: 0,
            ..self.images
        };
        let epilogue = Epilogue {
            bias: self.bias.map(first_group),
            activation: self.activation,
            ..Epilogue::PLAIN
        };
        let gathered = Patches::new(self.geometry, self.images);
        Problem::new(
            Precision::of(self.dtype),
            [patches, first_group(self.filters), first_group(self.output)],
            epilogue,
            Form::Patches(gathered.arranged(self.groups, self.line_jump)),
        )
    }

    /// Whether it is the plain product of its filters and its images.
    pub fn is_pointwise(&self) -> bool {
        let is_plain = |axis: &Axis| (axis.filter, axis.stride, axis.padding) == (1, 1, 0);
        self.groups == 1 && self.geometry.axes.iter().all(is_plain)
    }

    /// Starts a launch with layer.cl's arguments.
    fn launch<'p>(&self, source: &'static Source, plan: &'p mut Plan) -> &'p mut Launch {
        let (bias, [channels, filters]) = (self.bias.unwrap_or(self.output), self.group());
        let weights = self.filters.broadcast(self.output.batch);
        let words = [
            channels,
            filters,
            self.geometry.flipped.into(),
            self.bias.is_some().into(),
            self.activation.map_or(0, |activation| activation as usize),
            self.images.conjugate.into(),
            weights.conjugate.into(),
            bias.conjugate.into(),
        ];
        plan.launch(source, self.dtype)
            .value(Arguments {
                strides: [self.images, weights, self.output, bias].map(Strides::from),
                line_jump: self.line_jump as i64,
                axes: self.geometry.axes,
                words: words.map(|word| word as u32),
            })
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .buffer(Slot::Operand(2))
            .buffer(self.bias.map_or(Slot::Null, |_| Slot::Operand(3)))
    }
}

/// Whether a pixel's channels lie closer together than a channel's pixels.
fn has_channels_last(images: &Layout) -> bool {
    images.rows > 1 && !images.is_row_major()
}

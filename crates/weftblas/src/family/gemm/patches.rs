//! Convolution as a product whose A, the patches of the images, is gathered as it is read.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::problem::{Form, Problem};
use crate::family::plan::{Plan, Slot, Source, group_size_within};
use crate::types::{Geometry, Layout};

static TAPS: Source = Source::new("gemm_taps", &[include_str!("taps.cl")]);

const TAP_BYTES: usize = 16;
/// The list of taps is padded to the deepest tile.
const TAPS_UNIT: usize = 128;

/// What A stands for in a convolution. Until a problem is [folded](Problem::folded), its batch is the
/// images, and its operands are those of the first group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patches {
    pub(super) geometry: Geometry,
    /// A row for each channel and a column for each pixel.
    pub(super) images: Layout,
    pub(super) groups: usize,
    /// What C's address gains from one line of pixels to the next, beyond its rows.
    pub(super) line_jump: isize,
    /// What C's address gains from one image to the next, beyond its rows.
    output_jump: isize,
    /// Where the list of taps starts in scratch memory, in bytes.
    taps_start: usize,
}

/// `Images` in piece.cl.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(super) struct Images {
    strides: [i64; 4],
    taps_offset: u64,
    sizes: [i32; 4],
    stride: [i32; 2],
    padding: [i32; 2],
    dilation: [i32; 2],
    filter: [i32; 4],
}

/// `Filter` in taps.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Filter([i64; 4], [i32; 6]);

impl Patches {
    pub fn new(geometry: Geometry, images: Layout) -> Self {
        Self {
            geometry,
            images,
            groups: 1,
            line_jump: 0,
            output_jump: 0,
            taps_start: 0,
        }
    }

    /// The same in `groups`, for an output whose lines of pixels lie further apart by `line_jump`.
    pub fn arranged(self, groups: usize, line_jump: isize) -> Self {
        Self {
            groups,
            line_jump,
            ..self
        }
    }

    /// Those of one group.
    pub(super) fn channels(&self) -> usize {
        self.images.rows / self.groups
    }

    pub(super) fn images(&self) -> Images {
        let [y, x] = self.geometry.axes;
        Images {
            strides: [
                self.images.col_stride,
                self.images.batch_stride,
                self.output_jump,
                self.line_jump,
            ]
            .map(|stride| stride as i64),
            taps_offset: (self.taps_start / TAP_BYTES) as u64,
            sizes: [y.output * x.output, x.output, y.image, x.image],
            stride: [y.stride, x.stride],
            padding: [y.padding, x.padding],
            dilation: [y.dilation, x.dilation],
            filter: [
                self.channels() as i32,
                x.filter,
                y.filter * x.filter,
                self.geometry.flipped.into(),
            ],
        }
    }
}

impl Problem {
    /// For a convolution, all images as rows of one product, so that small ones share tiles; and
    /// its groups as the batch.
    pub(super) fn folded(mut self) -> Self {
        let Self { c, b, .. } = self;
        let rows = c.rows * c.batch;
        let shares_filters = b.layout.batch_stride == 0;
        if let Form::Patches(patches) = &mut self.form
            && c.batch > 1
            && shares_filters
            && rows < 1 << 31
        {
            // No vector may span two images.
            let base_aligned = c.columns_are_vectors_of(self.precision.output.full_run());
            let row_stride = if c.rows == 1 { 1 } else { c.row_stride };
            patches.output_jump = c.batch_stride - c.rows as isize * row_stride;
            self.c = Layout {
                rows,
                batch: 1,
                row_stride,
                base_aligned,
                ..c
            };
            self.a.layout = Layout {
                rows,
                batch: 1,
                ..self.a.layout
            };
            self.b.layout.batch = 1;
        }
        if let Form::Patches(patches) = self.form
            && patches.groups > 1
        {
            let spread = |layout: Layout, count: usize, stride: isize| Layout {
                batch: patches.groups,
                batch_stride: (count as isize).wrapping_mul(stride),
                ..layout
            };
            let by_columns = |layout: Layout| spread(layout, c.cols, layout.col_stride);
            self.a.layout = spread(self.a.layout, patches.channels(), patches.images.row_stride);
            self.b.layout = spread(b.layout, c.cols, b.layout.row_stride);
            self.c = by_columns(self.c);
            self.epilogue.bias = self.epilogue.bias.map(by_columns);
        }
        self
    }

    /// [`folded`](Self::folded) only if it has groups, which need that.
    pub(super) fn by_groups(self) -> Self {
        if self.groups() > 1 {
            self.folded()
        } else {
            self
        }
    }

    /// What A stands for, if it is a convolution.
    pub(super) fn patches(&self) -> Option<Patches> {
        match self.form {
            Form::Patches(patches) => Some(patches),
            _ => None,
        }
    }

    pub(super) fn groups(&self) -> usize {
        self.patches().map_or(1, |patches| patches.groups)
    }

    /// For a convolution, plans its list of taps at scratch byte `start`. Returns the next free byte.
    pub(super) fn list_taps(&mut self, info: &DeviceInfo, start: usize, plan: &mut Plan) -> usize {
        let steps = self.depth();
        let Form::Patches(patches) = &mut self.form else {
            return start;
        };
        patches.taps_start = start;
        let Patches {
            geometry, images, ..
        } = *patches;
        let [y, x] = geometry.axes;
        let listed = steps.next_multiple_of(TAPS_UNIT);
        let group_size = group_size_within(info, TAPS_UNIT);
        let end = start.saturating_add(listed.saturating_mul(TAP_BYTES));
        plan.need_scratch(end);
        plan.launch(&TAPS, crate::types::DType::F32)
            .preparing()
            .value(Filter(
                [
                    (start / TAP_BYTES) as i64,
                    steps as i64,
                    images.row_stride as i64,
                    images.col_stride as i64,
                ],
                [
                    y.filter,
                    x.filter,
                    y.dilation,
                    x.dilation,
                    x.image,
                    geometry.flipped.into(),
                ],
            ))
            .buffer(Slot::Scratch)
            .grid(listed / group_size, group_size);
        end
    }
}

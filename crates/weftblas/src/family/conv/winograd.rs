//! Winograd's method. A tile of 4×4 outputs takes 36 multiplications in place of 144 for a 3×3 filter,
//! and 64 in place of 400 for a 5×5 one.
//!
//! The filters and the images are transformed, in the type of the sums; a batch of so many ordinary
//! products sums over the channels; and a last transform writes the output.

use std::ops::Range;

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::{FRAME, Layer, has_channels_last};
use crate::family::divisor::Divisor;
use crate::family::plan::{Plan, Slot, Source, group_size_within, scratch_limit};
use crate::family::strides::Strides;
use crate::types::{Activation, Axis, Layout, ranges};

static SOURCE: Source = Source::new("winograd", &[FRAME, include_str!("winograd.cl")]);

const TILE: usize = 4;
/// Tiles are padded to this many, so that products read whole vectors.
const UNIT: usize = 8;
/// With room for fewer tiles than this, the filters would be read again too often.
const LEAST_TILES: usize = 256;

/// What is transformed, in the order of winograd.cl's PART.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transformed {
    Filters,
    Images,
    Output,
}

/// A layer that the method can run. Buffer 4 is the workspace.
pub(crate) struct Winograd {
    layer: Layer,
    /// Those at which its polynomials are evaluated, in both axes together.
    points: usize,
    /// Down and across one image.
    tiles: [usize; 2],
    /// The most tiles that the workspace holds.
    pass: usize,
}

impl Winograd {
    pub fn new(info: &DeviceInfo, layer: &Layer) -> Option<Self> {
        let ([channels, filters], axes) = (layer.group(), layer.geometry.axes);
        let size = Some(axes[0].filter).filter(|size| matches!(size, 3 | 5))?;
        let suits = |axis: &Axis| (axis.filter, axis.stride, axis.dilation) == (size, 1, 1);
        let points = (size as usize + TILE - 1).pow(2);
        if layer.groups > 1 || layer.has_own_filters() || channels == 0 || !axes.iter().all(suits) {
            return None;
        }
        let tiles = axes.map(|axis| (axis.output as usize).div_ceil(TILE));
        let count = tiles[0] * tiles[1] * layer.output.batch;
        let room = scratch_limit(info) / (points * layer.dtype.accumulator().size());
        let most =
            room.checked_sub(channels * filters + UNIT)? / (channels + filters) / UNIT * UNIT;
        (most >= LEAST_TILES && count < 1 << 30).then(|| Self {
            layer: *layer,
            points,
            tiles,
            pass: count.div_ceil(count.div_ceil(most)).next_multiple_of(UNIT),
        })
    }

    /// The tiles of each pass through the workspace.
    pub fn passes(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(
            self.tiles[0] * self.tiles[1] * self.layer.output.batch,
            self.pass,
        )
    }

    /// Where the transformed filters, images and output lie. The last is the second times the first.
    pub fn layouts(&self) -> [Layout; 3] {
        let (Layer { images, output, .. }, mut offset) = (self.layer, 0);
        [
            (images.rows, output.rows, false),
            (self.pass, images.rows, has_channels_last(&images)),
            (self.pass, output.rows, has_channels_last(&output)),
        ]
        .map(|(rows, cols, by_rows)| {
            let one = match by_rows {
                true => Layout::dense(cols, rows).transpose(),
                false => Layout::dense(rows, cols),
            };
            let (start, size) = (offset, (rows * cols).next_multiple_of(UNIT));
            offset += self.points * size;
            Layout {
                offset: start,
                batch: self.points,
                batch_stride: size as isize,
                ..one
            }
        })
    }

    pub fn workspace_bytes(&self) -> usize {
        (self.layouts()[2].span().1 as usize + 1) * self.layer.dtype.accumulator().size()
    }

    /// About how long the transforms take in all.
    pub fn microseconds(&self, info: &DeviceInfo) -> f32 {
        // For a launch, and on one compute unit for a million transformed bytes.
        let (launch, megabyte) = match info.kind {
            DeviceKind::Cpu => (20.0, 600.0),
            _ => (4.5, 56.0),
        };
        let passes = self.passes().count();
        let [filters, images, output] = self.layouts().map(|layout| layout.rows * layout.cols);
        let elements = self.points * (filters + passes * (images + output));
        let megabytes = (elements * self.layer.dtype.accumulator().size()) as f32 / 1e6;
        (1 + 2 * passes) as f32 * launch + megabytes * megabyte / info.compute_units.max(1) as f32
    }

    /// One transform, for one of the [`passes`](Self::passes).
    pub fn plan(
        &self,
        info: &DeviceInfo,
        part: Transformed,
        tiles: &Range<usize>,
        plan: &mut Plan,
    ) {
        let (points, threads) = (self.layouts()[part as usize], group_size_within(info, 128));
        let (items, output) = (points.rows * points.cols, self.layer.output);
        let writes_vectors = output.transpose().columns_start_on(TILE)
            && (self.layer.geometry.axes[1].output as usize).is_multiple_of(TILE);
        let by_rows = points.is_row_major();
        let extents = [
            if by_rows { points.cols } else { points.rows },
            self.tiles[0],
            self.tiles[1],
        ];
        let words = [
            items,
            by_rows.into(),
            tiles.start,
            tiles.len(),
            writes_vectors.into(),
            0,
        ];
        let share = Share(
            points.into(),
            extents.map(|extent| Divisor::new(extent as u64)),
            words.map(|word| word as u32),
        );
        let is_gelu = self.layer.activation == Some(Activation::Gelu);
        (self.layer.launch(&SOURCE, plan))
            .define("PART", part as u32)
            .define("SIZE", self.layer.geometry.axes[0].filter)
            .define("ON_CPU", info.kind == DeviceKind::Cpu)
            .define("GELU", is_gelu && part == Transformed::Output)
            .value(share)
            .buffer(Slot::Operand(4))
            .grid(items.div_ceil(threads), threads);
    }
}

/// `Share` in winograd.cl.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Share(Strides, [Divisor; 3], [u32; 6]);

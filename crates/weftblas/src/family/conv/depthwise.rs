//! Depthwise layers, and others whose groups are narrower than a product's smallest tile.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::{FRAME, Layer, has_channels_last};
use crate::family::divisor::Divisor;
use crate::family::plan::{Plan, Source};
use crate::family::sweep::{THREADS, usual_threads};
use crate::family::{Config, Family, Kernel, Key, Param};
use crate::types::Activation;

static SOURCE: Source = Source::new("depthwise", &[FRAME, include_str!("depthwise.cl")]);

static KERNEL: Kernel = Kernel {
    name: "strips",
    params: &[THREADS, Param::compiled("ROWS", &[1, 2, 4, 7, 8, 14])],
};

/// Longer sums go to a product, which blocks them.
const MOST_TERMS: usize = 4096;
/// The most filters that a work-item takes.
const SET: usize = 8;

/// `Shares` in depthwise.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Shares([Divisor; 4], [u32; 2]);

pub(crate) struct Depthwise;

pub(crate) static DEPTHWISE: Depthwise = Depthwise;

impl Family for Depthwise {
    fn name(&self) -> &'static str {
        "depthwise"
    }

    /// Whether a group is one channel and one filter.
    fn classes(&self) -> &'static [&'static str] {
        &["one", "several"]
    }

    fn kernels(&self) -> &'static [&'static Kernel] {
        static KERNELS: &[&Kernel] = &[&KERNEL];
        KERNELS
    }

    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool {
        let [threads, rows] = config.unpack();
        let filters = if key.class == 0 { 1 } else { SET };
        threads <= info.max_group_size && rows * filters * key.dtype.accumulator().size() <= 256
    }

    fn proposals(&self, info: &DeviceInfo, key: &Key) -> Vec<Config> {
        let threads = match info.kind {
            DeviceKind::Cpu => 1,
            _ => usual_threads(info).min(128),
        };
        let proposal = |rows| Config::new(&KERNEL, &[threads, rows]);
        let rows = if key.class == 0 { [8, 2] } else { [4, 2] };
        rows.into_iter().filter_map(proposal).collect()
    }
}

impl Layer {
    /// Whether this family runs it, and not a product.
    pub fn is_narrow(&self) -> bool {
        let ([channels, filters], Self { output, .. }) = (self.group(), self);
        // Matrix units repay a half-empty tile.
        let most = if self.dtype.is_half() { SET } else { 2 * SET };
        self.groups > 1
            && (channels == 1 || filters <= most)
            && (1..=MOST_TERMS).contains(&self.filters.cols)
            && output.rows * output.cols * output.batch < 1 << 31
            && self.images.rows < 1 << 31
    }

    /// Its extents are the output's pixels, its groups in all images, a sum's terms and a group's filters.
    pub fn narrow_key(&self) -> Key {
        let (filters, Self { output, .. }) = (self.group()[1], self);
        let extents = [
            output.cols,
            self.groups * output.batch,
            self.filters.cols,
            filters,
        ];
        Key::new(
            &DEPTHWISE,
            self.dtype,
            u8::from(self.group() != [1, 1]),
            &extents,
        )
    }

    pub fn plan_narrow(&self, info: &DeviceInfo, config: &Config, plan: &mut Plan) {
        let ([threads, rows], [down, across]) = (config.unpack(), self.geometry.axes);
        let is_usual = matches!(down.filter, 3 | 5 | 7)
            && across.filter == down.filter
            && (down.dilation, across.dilation) == (1, 1)
            && self.filters.col_stride == 1
            && !self.geometry.flipped
            && down.stride <= 2;
        let [size, step] = if is_usual {
            [down.filter, down.stride]
        } else {
            [0, 1]
        };
        let set = match self.group() {
            [1, 1] => 1,
            [_, ..=4] => 4,
            _ => SET,
        };
        let sets_per_group = self.group()[1].div_ceil(set);
        let (sets, strips) = (
            self.groups * sets_per_group,
            (down.output as usize).div_ceil(rows),
        );
        let items = across.output as usize * strips * sets * self.output.batch;
        let extents = [across.output as usize, strips, sets, sets_per_group];
        let shares = Shares(
            extents.map(|extent| Divisor::new(extent as u64)),
            [items as u32, has_channels_last(&self.images).into()],
        );
        self.launch(&SOURCE, plan)
            .define("THREADS", threads)
            .define("ROWS", rows)
            .define("FILTERS", set)
            .define("SIZE", size)
            .define("STEP", step)
            .define("GELU", self.activation == Some(Activation::Gelu))
            .define("ON_CPU", info.kind == DeviceKind::Cpu)
            .define("PLANAR", is_usual && self.images.col_stride == 1)
            .value(shares)
            .grid(items.div_ceil(threads), threads);
    }
}

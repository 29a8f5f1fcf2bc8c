//! A transposed convolution as ordinary ones, with no zeros put between the pixels.
//!
//! Along an axis, the outputs whose positions leave the same remainder by the stride all meet the
//! same few taps. They form a phase, which is a convolution by those taps with a stride of 1.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::Layer;
use crate::family::plan::{Plan, Slot, Source, group_size_within};
use crate::family::strides::{STRIDES, Strides};
use crate::types::{Axis, Geometry, Layout, gcd};

static SOURCE: Source = Source::new("sort_phases", &[STRIDES, include_str!("phases.cl")]);

/// `Sorting` in phases.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Sorting(Strides, [u32; 10]);

/// One phase of an axis.
#[derive(Clone, Copy)]
struct Phase {
    axis: Axis,
    first_output: usize,
    /// Those of earlier phases.
    taps_before: usize,
}

/// The distance between a phase's taps.
fn period(axis: &Axis) -> i32 {
    axis.stride / gcd(axis.stride.into(), axis.dilation.into()) as i32
}

/// The phases that have both taps and outputs.
fn phases(whole: Axis) -> impl Iterator<Item = Phase> + Clone {
    let period = period(&whole);
    let dilation = whole.dilation / (whole.stride / period);
    let (least, longer) = (whole.filter / period, whole.filter % period);
    (0..period.min(whole.filter)).filter_map(move |first_tap| {
        // Where the first pixel's product with that tap lands.
        let landing = first_tap * whole.dilation - whole.padding;
        let first_output = landing.rem_euclid(whole.stride);
        let taps = least + i32::from(first_tap < longer);
        (first_output < whole.output).then(|| Phase {
            axis: Axis {
                image: whole.image,
                filter: taps,
                output: (whole.output - 1 - first_output) / whole.stride + 1,
                padding: (taps - 1) * dilation + landing.div_euclid(whole.stride),
                stride: 1,
                dilation,
            },
            first_output: first_output as usize,
            taps_before: (first_tap * least + first_tap.min(longer)) as usize,
        })
    })
}

/// These take a transposed layer, whose `filters` have a row for each channel.
impl Layer {
    /// Copies the filters to buffer 1 from buffer 0, in the order that [`phases`](Self::phases) reads.
    pub fn plan_sorting(&self, info: &DeviceInfo, plan: &mut Plan) {
        let ([channels, filters], axes) = (self.group(), self.geometry.axes);
        let (elements, threads) = (
            self.filters.rows * self.filters.cols,
            group_size_within(info, 256),
        );
        let [taps, periods] = [axes.map(|axis| axis.filter), axes.map(|axis| period(&axis))]
            .map(|pair| pair.map(|count| count as usize));
        let words = [
            elements,
            channels,
            filters,
            self.groups,
            self.geometry.flipped.into(),
            taps[0],
            taps[1],
            periods[0],
            periods[1],
            0,
        ];
        plan.launch(&SOURCE, self.dtype)
            .value(Sorting(self.filters.into(), words.map(|word| word as u32)))
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .grid(elements.div_ceil(threads), threads);
    }

    /// The layer of no terms that gives outputs their bias, if no tap reaches some of them.
    pub fn between_phases(&self) -> Option<Self> {
        let reached = |axis: Axis| phases(axis).map(|phase| phase.axis.output).sum::<i32>();
        let is_covered = (self.geometry.axes.iter()).all(|&axis| reached(axis) == axis.output);
        (!is_covered || self.images.rows == 0).then(|| Self {
            groups: 1,
            filters: Layout::dense(self.output.rows, 0),
            ..*self
        })
    }

    /// Its phases, whose filters are the sorted ones.
    pub fn phases(&self) -> impl Iterator<Item = Self> {
        let [down, across] = self.geometry.axes;
        phases(down).flat_map(move |y| phases(across).map(move |x| self.phase(y, x)))
    }

    fn phase(&self, y: Phase, x: Phase) -> Self {
        let ([down, across], [channels, _]) = (self.geometry.axes, self.group());
        let geometry = Geometry {
            axes: [y.axis, x.axis],
            flipped: false,
        };
        let taps_before =
            y.taps_before * across.filter as usize + y.axis.filter as usize * x.taps_before;
        let filters = Layout {
            offset: self.output.rows * channels * taps_before,
            conjugate: self.filters.conjugate,
            ..Layout::dense(channels * geometry.taps(), self.output.rows).transpose()
        };
        let first_pixel = y.first_output * across.output as usize + x.first_output;
        // A stride between fewer than two may be of any size.
        let pixel = if self.output.cols > 1 {
            self.output.col_stride
        } else {
            1
        };
        let [lines, pixels] = [down, across].map(|axis| axis.stride.min(axis.output) as isize);
        let line_jump = (lines * across.output as isize - pixels * x.axis.output as isize) * pixel;
        let cols = y.axis.output as usize * x.axis.output as usize;
        Self {
            geometry,
            filters,
            output: Layout {
                cols,
                col_stride: pixels * pixel,
                // No vector may span two lines.
                base_aligned: self.output.base_aligned && line_jump == 0,
                ..self.output.take_cols(first_pixel..first_pixel + 1)
            },
            line_jump,
            bias: self.bias.map(|bias| Layout { cols, ..bias }),
            ..*self
        }
    }
}

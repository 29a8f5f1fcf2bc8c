//! Matrix copies, im2col and col2im.

use weftblas::{Complex64, Convolution, Scalar, Stream};

use super::sweep::{Draw, Setting};
use crate::Op::{C, N, R, T};
use crate::Spacing::{Aligned, Packed, Padded, Scattered, Unaligned};
use crate::cases::POISON;
use crate::{
    Arithmetic, Expected, Failure, Group, Index, Inputs, Layout, Op, Operand, Scope, Spacing,
    with_scalar,
};

pub fn groups(scope: &Scope) -> Vec<Group> {
    let turning = Setting::forced(scope, "pack", "omatcopy").into_iter();
    let others = Setting::unforced(scope, "im2col").into_iter();
    let turning = turning.map(|setting| transposes(scope, setting));
    turning
        .chain(others.map(|setting| untuned(scope, setting)))
        .collect()
}

fn transposes(scope: &Scope, mut setting: Setting) -> Group {
    add_copy(&mut setting, [1, 64, 64], [C, N], [Packed; 2], Some(1.0));
    let (whole, wide, most) = match scope.affords_pass(200 * 200) {
        true => ([1, 256, 128], [1, 301, 283], 200),
        false => ([1, 64, 128], [1, 137, 139], 70),
    };
    add_copy(&mut setting, whole, [T, N], [Aligned; 2], None);
    // Wide enough for a tile that meets no edge.
    add_copy(&mut setting, wide, [T, N], [Unaligned; 2], None);
    for _ in 0..if scope.quick { 1 } else { 3 } {
        for spacings in [
            [Padded; 2],
            [Aligned, Unaligned],
            [Unaligned, Aligned],
            [Scattered; 2],
        ] {
            let rng = &mut setting.rng;
            let extents = [rng.usize(1..3), rng.usize(8..most), rng.usize(8..most)];
            let ops = [[T, N], [C, N], [N, T], [R, T]][rng.usize(..4)];
            let alpha = rng.bool().then_some(1.0);
            add_copy(&mut setting, extents, ops, spacings, alpha);
        }
    }
    setting.cases
}

fn untuned(scope: &Scope, mut setting: Setting) -> Group {
    for _ in 0..if scope.quick { 6 } else { 24 } {
        let window = Window::random(&mut setting.rng);
        for (routine, to_images) in [("im2col", false), ("col2im", true)] {
            setting.add(routine, format!("{window:?}"), move |stream, draw| {
                window.check(stream, draw, to_images)
            });
        }
    }
    // These copies are element-wise.
    add_copy(&mut setting, [3, 77, 50], [R, N], [Padded; 2], None);
    add_copy(
        &mut setting,
        [2, 20, 130],
        [T, T],
        [Scattered; 2],
        Some(1.0),
    );
    add_copy(&mut setting, [2, 3, 5000], [C, N], [Packed; 2], None);
    add_copy(&mut setting, [1, 3000, 5], [T, N], [Unaligned; 2], None);
    add_copy(&mut setting, [1, 70, 90], [T, N], [Padded; 2], Some(0.0));
    add_copy(&mut setting, [1, 0, 90], [T, N], [Padded; 2], None);
    setting.cases
}

/// With no `alpha`, a random one.
fn add_copy(
    setting: &mut Setting,
    extents: Index,
    ops: [Op; 2],
    spacings: [Spacing; 2],
    alpha: Option<f64>,
) {
    let details = format!("{ops:?} {spacings:?} {extents:?} alpha={alpha:?}");
    setting.add("omatcopy", details, move |stream, draw| {
        let [a, b] = [0, 1].map(|side| Layout::new(extents, ops[side], spacings[side], &mut draw.rng));
        let (dtype, alpha) = (draw.dtype, alpha.map_or_else(|| draw.factor(), Complex64::from));
        let a = match alpha {
            Complex64::ZERO => Operand::input(dtype, a, |_| POISON),
            _ => draw.input_in(a),
        };
        let (on_device, zero) = (a.upload(stream)?, Complex64::ZERO);
        let arithmetic = Arithmetic::new(dtype, Inputs::Any);
        Operand::output(dtype, b, |_| POISON).check_call(
            stream,
            |stream, b| with_scalar!(dtype, S => stream.omatcopy::<S>(Scalar::from_c64(alpha), on_device.matrix()?, b.matrix_mut()?)),
            |at| arithmetic.update(alpha, || Expected::exact(a.get(at)), zero, || zero),
        )
    });
}

/// A convolution's geometry, in a form that the reference can read.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// Each of these is a height and a width.
    pub image: [usize; 2],
    /// The filter's taps.
    pub filter: [usize; 2],
    /// Zeros on each side.
    pub padding: [usize; 2],
    /// From one place of the filter to the next.
    pub stride: [usize; 2],
    /// From one tap to the next.
    pub dilation: [usize; 2],
    /// Whether it is a true convolution.
    pub flipped: bool,
}

impl Window {
    /// A square image and filter, padded so that an odd filter keeps the image's size.
    pub fn same(side: usize, size: usize) -> Self {
        Self {
            image: [side; 2],
            filter: [size; 2],
            padding: [size / 2; 2],
            stride: [1; 2],
            dilation: [1; 2],
            flipped: false,
        }
    }

    /// A small one whose filter fits.
    pub fn random(rng: &mut fastrand::Rng) -> Self {
        let mut pair = |least: usize, most: usize| [(); 2].map(|()| rng.usize(least..=most));
        let (filter, padding, dilation, spare) = (pair(1, 4), pair(0, 3), pair(1, 3), pair(0, 14));
        let reach = |axis: usize| (filter[axis] - 1) * dilation[axis] + 1 + spare[axis];
        Self {
            image: [0, 1].map(|axis| reach(axis).saturating_sub(2 * padding[axis]).max(1)),
            filter,
            padding,
            stride: pair(1, 3),
            dilation,
            flipped: rng.bool(),
        }
    }

    /// The library's form.
    pub fn convolution(&self) -> Convolution {
        (Convolution::new(self.image, self.filter).padding(self.padding))
            .stride(self.stride)
            .dilation(self.dilation)
            .flipped(self.flipped)
    }

    /// The output's height and width: the places at which the filter's last tap is still inside.
    pub fn output(&self) -> [usize; 2] {
        [0, 1].map(|axis| {
            let last_tap = (self.filter[axis] - 1) * self.dilation[axis];
            (last_tap..self.image[axis] + 2 * self.padding[axis])
                .step_by(self.stride[axis])
                .count()
        })
    }

    /// The element of the images that an element of the patches is, unless it is padding.
    pub fn source(&self, [member, row, place]: Index) -> Option<Index> {
        let (taps, width) = (self.filter[0] * self.filter[1], self.output()[1]);
        let tap = [row % taps / self.filter[1], row % self.filter[1]];
        let along = |axis: usize, place: usize| {
            let tap = if self.flipped {
                self.filter[axis] - 1 - tap[axis]
            } else {
                tap[axis]
            };
            let padded = place * self.stride[axis] + tap * self.dilation[axis];
            padded
                .checked_sub(self.padding[axis])
                .filter(|&pixel| pixel < self.image[axis])
        };
        let pixel = along(0, place / width)? * self.image[1] + along(1, place % width)?;
        Some([member, row / taps, pixel])
    }

    /// The place of the filter at which this tap meets this pixel of the image, if there is one.
    pub fn place_with(&self, tap: usize, pixel: usize) -> Option<usize> {
        let (output, taps) = (self.output(), self.filter[0] * self.filter[1]);
        let tap = if self.flipped { taps - 1 - tap } else { tap };
        let along = |axis: usize, tap: usize, pixel: usize| {
            let start = (pixel + self.padding[axis]).checked_sub(tap * self.dilation[axis])?;
            let place = start / self.stride[axis];
            (start % self.stride[axis] == 0 && place < output[axis]).then_some(place)
        };
        let y = along(0, tap / self.filter[1], pixel / self.image[1])?;
        Some(y * output[1] + along(1, tap % self.filter[1], pixel % self.image[1])?)
    }

    fn check(&self, stream: &mut Stream, draw: &mut Draw, to_images: bool) -> Result<(), Failure> {
        let (dtype, convolution, rng) = (draw.dtype, self.convolution(), &mut draw.rng);
        let (batch, channels) = (rng.usize(1..3), rng.usize(1..4));
        let area = |[height, width]: [usize; 2]| height * width;
        let mut layout = |rows, cols, is_input: bool| {
            let op = Op::ALL[rng.usize(..if is_input { 4 } else { 2 })];
            let spacing = [Packed, Unaligned, Scattered][rng.usize(..3)];
            Layout::new([batch, rows, cols], op, spacing, rng)
        };
        let images = layout(channels, area(self.image), !to_images);
        let patches = layout(channels * area(self.filter), area(self.output()), to_images);
        let input = draw.input_in(if to_images { patches } else { images });
        let on_device = input.upload(stream)?;
        if !to_images {
            return Operand::output(dtype, patches, |_| POISON).check_call(
                stream,
                |stream, patches| with_scalar!(dtype, S => stream.im2col::<S>(convolution, on_device.matrix()?, patches.matrix_mut()?)),
                |at| Expected::exact(self.source(at).map_or(Complex64::ZERO, |at| input.get(at))),
            );
        }
        let images = draw.output_in(images);
        let mut terms = std::collections::HashMap::<Index, Vec<Complex64>>::new();
        for (at, pixel) in patches
            .indices()
            .filter_map(|at| Some((at, self.source(at)?)))
        {
            terms.entry(pixel).or_default().push(input.get(at));
        }
        images.check_call(
            stream,
            |stream, images| with_scalar!(dtype, S => stream.col2im::<S>(convolution, on_device.matrix()?, images.matrix_mut()?)),
            |at| {
                let terms = terms.get(&at).into_iter().flatten().copied().chain([images.get(at)]);
                Arithmetic::new(dtype, Inputs::Any).dot(terms.map(|term| (term, Complex64::ONE)))
            },
        )
    }
}

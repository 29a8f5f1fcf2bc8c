//! Convolution. NaN lies all round the images, so a read of the padding shows.

use fastrand::Rng;
use weftblas::internals::{Key, Route, control, family};
use weftblas::{Activation, DType, Stream};

use super::{SPACINGS, Subject, Trial, inputs_for, shapes_around};
use crate::Op::{N, T};
use crate::Spacing::{Aligned, Packed};
use crate::cases::POISON;
use crate::cases::cramped::{confine, copying, little_room_for_copies};
use crate::cases::gemm::LARGE;
use crate::cases::product::Form;
use crate::{Failure, Group, Layer, Layout, Op, Operand, Scope, Spacing, Window, random_value};

pub(super) const SUBJECT: Subject = Subject {
    name: "conv",
    family: "conv",
    ops: &[[N, N], [N, T]],
    around_tile,
    assorted,
};

#[derive(Clone, Copy)]
pub(super) struct Setup {
    dtype: DType,
    layer: Layer,
    has_bias: bool,
    /// Of the images, the filters and the output. `T` is NCHW, and `N` NHWC.
    ops: [Op; 3],
    spacings: [Spacing; 3],
    /// Each image has filters of its own.
    has_own_filters: bool,
    seed: u64,
}

/// Layers whose patches, filters and taps make products of about these sizes.
fn around_tile(scope: &Scope, form: Form, tile: [usize; 3], rng: &mut Rng) -> Vec<Trial> {
    let shapes = shapes_around(scope, tile, rng);
    let layer = |(index, sizes): (usize, [usize; 3])| {
        let [patches, filters, depth] = form.fit(sizes, tile);
        let mut window = Window::random(rng);
        // The first shapes meet a tile's edges exactly; the later ones span images.
        let batch = match index {
            0..3 => {
                window.filter = [1, 1 + usize::from(depth % 2 == 0)];
                (window.padding, window.stride) = ([0, 1], [1, 1]);
                window.image = [
                    1,
                    (patches + (window.filter[1] - 1) * window.dilation[1]).max(3) - 2,
                ];
                1
            }
            _ => {
                window.image = [0, 1].map(|axis| {
                    window.image[axis]
                        .min((window.filter[axis] - 1) * window.dilation[axis] + patches.isqrt())
                });
                patches.div_ceil(window.output().iter().product())
            }
        };
        let mut channels = depth.div_ceil(window.filter.iter().product());
        if index >= 3 && form.spacings[1] == Aligned {
            channels = channels.next_multiple_of(8);
        }
        let [images, output] =
            [rng.bool(), index < 3 || rng.bool()].map(|nchw| if nchw { T } else { N });
        // The product's B is the filters' transpose.
        let weights = if form.ops[1].transposes() { N } else { T };
        let groups = 1 + usize::from(index == 3 || index == 5);
        Setup {
            dtype: form.dtype,
            layer: Layer {
                groups,
                ..Layer::new(window, [batch, groups * channels, groups * filters])
            },
            has_bias: false,
            ops: [
                Op::new(images.transposes(), form.ops[0].conjugates()),
                Op::new(weights.transposes(), form.ops[1].conjugates()),
                output,
            ],
            spacings: [SPACINGS[rng.usize(..5)], form.spacings[1], form.spacings[2]],
            has_own_filters: index == 4 || index == 5,
            seed: rng.u64(..),
        }
    };
    let mut layers: Vec<_> = shapes.into_iter().enumerate().map(layer).collect();
    // Whole tiles and vectors of output that span images, as in a network's later layers.
    let [_, filters, _] = form.fit([tile[0], tile[1].min(128), tile[2]], tile);
    let counts = [tile[0].min(256) / 16 + 1, 8, filters];
    layers.push(Setup {
        layer: Layer::new(Window::same(4, 3), counts),
        ..layers[0]
    });
    // Groups whose channels do not fill whole vectors.
    layers.push(Setup {
        layer: Layer {
            groups: 3,
            ..Layer::new(Window::same(5, 3), [2, 3 * 11, 3 * filters])
        },
        ..layers[0]
    });
    // An output whose lines of pixels lie apart needs a program of its own.
    if !scope.quick {
        let window = Window {
            stride: [2; 2],
            ..Window::same(9, 3)
        };
        let counts = [3, 32, 2 * filters];
        layers.push(Setup {
            layer: Layer {
                groups: 2,
                transposed: true,
                ..Layer::new(window, counts)
            },
            ..layers[0]
        });
    }
    layers.into_iter().map(Setup::trial).collect()
}

fn assorted(scope: &Scope, dtype: DType, rng: &mut Rng) -> Vec<Trial> {
    let unpadded = |side, size| Window {
        padding: [0; 2],
        ..Window::same(side, size)
    };
    let mut shapes = vec![
        (
            Window {
                stride: [2; 2],
                ..Window::same(30, 7)
            },
            [2, 3, 16],
        ),
        (Window::same(14, 3), [3, 16, 24]),
        (unpadded(5, 5), [19, 3, 10]),
        (unpadded(3, 3), [1, 1, 1]),
        (Window::same(7, 1), [2, 32, 1]),
        // Some patches, and then all of them, are nothing but padding.
        (
            Window {
                padding: [3, 5],
                ..Window::same(2, 2)
            },
            [2, 2, 3],
        ),
        (
            Window {
                padding: [1; 2],
                ..Window::same(0, 2)
            },
            [2, 2, 3],
        ),
        (Window::same(5, 3), [2, 0, 3]),
        (Window::same(5, 3), [0, 2, 3]),
        (Window::same(5, 3), [2, 2, 0]),
    ];
    let fixed = shapes.len();
    shapes.extend((0..if scope.quick { 3 } else { 16 }).map(|_| {
        (
            Window::random(rng),
            [3, 9, 40].map(|most| rng.usize(1..=most)),
        )
    }));
    let layer = |(index, (window, counts))| {
        let is_usual = index < 2;
        let ops = [4, 4, 2].map(|choices| {
            if is_usual {
                T
            } else {
                Op::ALL[rng.usize(..if dtype.is_complex() { choices } else { 2 })]
            }
        });
        let spacings = [(); 3].map(|()| {
            if is_usual {
                Packed
            } else {
                SPACINGS[rng.usize(..5)]
            }
        });
        Setup {
            dtype,
            layer: Layer::new(window, counts),
            has_bias: false,
            ops,
            spacings,
            has_own_filters: index == fixed,
            seed: rng.u64(..),
        }
        .trial()
    };
    shapes.into_iter().enumerate().map(layer).collect()
}

/// Each way in which a kernel comes by images and filters with their channels last.
pub(super) fn with_channels_last(scope: &Scope, name: &str, dtype: DType) -> Option<Group> {
    let family = family(SUBJECT.family)?;
    let kernel = family.kernels().iter().find(|kernel| kernel.name == name)?;
    let rng = &mut scope.rng("channels last");
    let force = copying(scope, kernel, &Key::new(family, dtype, 0, &LARGE), rng)?;
    let sparse = Window {
        stride: [4; 2],
        ..Window::same(64, 3)
    };
    let turned = Window {
        dilation: [2, 1],
        flipped: true,
        ..Window::same(9, 3)
    };
    let layers = [
        // Seven of these images are copied at a time.
        (sparse, [20, 3, 5], 1, [T; 3], Packed),
        // The images are read in place, and then the filters too.
        (turned, [3, 24, 5], 1, [N, T, T], Aligned),
        (Window::same(8, 1), [3, 24, 5], 1, [N, T, T], Aligned),
        // Groups that are whole vectors of channels, copied and in place.
        (turned, [3, 24, 15], 3, [T; 3], Packed),
        (Window::same(8, 1), [3, 32, 10], 2, [N, T, T], Aligned),
    ];
    let trials = layers.map(|(window, counts, groups, ops, spacing)| {
        Setup {
            dtype,
            layer: Layer {
                groups,
                ..Layer::new(window, counts)
            },
            has_bias: false,
            ops,
            spacings: [spacing, spacing, Packed],
            has_own_filters: false,
            seed: rng.u64(..),
        }
        .trial()
    });
    let group = SUBJECT.group(scope, dtype, trials.into(), || Some(force));
    Some(confine(group, little_room_for_copies))
}

impl Setup {
    /// With operands that lie in any way, and a bias and an activation or not.
    pub fn drawn(dtype: DType, mut layer: Layer, rng: &mut Rng) -> Self {
        let ops = [4, 4, 2]
            .map(|choices| Op::ALL[rng.usize(..if dtype.is_complex() { choices } else { 2 })]);
        let has_bias = rng.bool();
        if has_bias && !dtype.is_complex() {
            layer.activation =
                [None, Some(Activation::Relu), Some(Activation::Gelu)][rng.usize(..3)];
        }
        Self {
            dtype,
            layer,
            has_bias,
            ops,
            spacings: [(); 3].map(|()| SPACINGS[rng.usize(..5)]),
            has_own_filters: !layer.winograd && rng.u8(..6) == 0,
            seed: rng.u64(..),
        }
    }

    /// The same on dense NCHW images.
    pub fn usual(self) -> Self {
        Self {
            ops: [T; 3],
            spacings: [Packed; 3],
            has_own_filters: false,
            ..self
        }
    }

    pub fn with_dense_filters(mut self) -> Self {
        self.ops[1] = Op::new(true, self.ops[1].conjugates());
        self.spacings[1] = Packed;
        self
    }

    pub fn trial(self) -> Trial {
        let Self {
            layer,
            ops,
            spacings: [a, b, c],
            ..
        } = self;
        let bias = if self.has_bias { " bias" } else { "" };
        Trial {
            work: layer.extents()[2].iter().product::<usize>() * layer.depth(),
            details: format!("{ops:?} {a}/{b}/{c} {layer:?}{bias}"),
            body: Box::new(move |stream| {
                control(stream).route = layer.winograd.then_some(Route::Winograd);
                let outcome = self.run(stream);
                control(stream).route = None;
                outcome
            }),
        }
    }

    fn run(&self, stream: &mut Stream) -> Result<(), Failure> {
        let (layer, rng) = (self.layer, &mut Rng::with_seed(self.seed));
        let mut extents = layer.extents();
        if self.has_own_filters {
            extents[1][0] = layer.counts[0];
        }
        let inputs = inputs_for(layer.depth());
        let [images, filters, output] = [0, 1, 2]
            .map(|array| Layout::new(extents[array], self.ops[array], self.spacings[array], rng));
        let conjugated = Op::new(false, self.ops[0].conjugates());
        let bias = (self.has_bias)
            .then(|| Layout::new([1, layer.counts[2], 1], conjugated, self.spacings[2], rng));
        let mut input = |layout| Operand::input(self.dtype, layout, |_| random_value(inputs, rng));
        let (images, filters, bias) = (input(images), input(filters), bias.map(input));
        let (x, w) = (images.upload(stream)?, filters.upload(stream)?);
        let added = bias.as_ref().map(|bias| bias.upload(stream)).transpose()?;
        Operand::output(self.dtype, output, |_| POISON).check_call(
            stream,
            |stream, y| layer.run(stream, [&x, &w, y], added.as_ref()),
            |index| layer.expected(inputs, [&images, &filters], bias.as_ref(), index),
        )
    }
}

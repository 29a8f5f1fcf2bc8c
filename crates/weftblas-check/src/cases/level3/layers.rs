//! Convolutions that are not one product of patches: narrow groups, transposed layers and Winograd's method.

use fastrand::Rng;
use weftblas::DType;
use weftblas::internals::{Force, Key, family};

use super::convolution::{SUBJECT, Setup};
use super::types;
use crate::cases::cramped::{confine, little_room_for_copies};
use crate::{Group, Layer, Scope, Window};

pub(super) fn groups(scope: &Scope) -> Vec<Group> {
    let (mut groups, rng) = (Vec::new(), &mut scope.rng("layers"));
    let depthwise = family("depthwise").expect("it is a family");
    for dtype in types(scope, rng) {
        let group = |setups: Vec<Setup>, force| {
            SUBJECT.group(
                scope,
                dtype,
                setups.into_iter().map(Setup::trial).collect(),
                || force,
            )
        };
        for class in (0..2).cycle().take(2 * scope.random.unwrap_or(1)) {
            let key = Key::new(depthwise, dtype, class, &[3136, 4096, 9, 1]);
            if let Some(config) = scope.config(depthwise.kernels()[0], &key, rng) {
                groups.push(group(
                    narrow(scope, dtype, class == 1, rng),
                    Some(Force::Config(config)),
                ));
            }
        }
        if scope.includes_tuned() {
            groups.push(group(transposed(scope, dtype, rng), None));
            groups.push(group(winograd(scope, dtype, rng), None));
            // Its tiles take several passes through the workspace.
            let long = Layer {
                winograd: true,
                ..Layer::new(Window::same(5, 3), [1500, 1, 2])
            };
            groups.push(confine(
                group(vec![Setup::drawn(dtype, long, rng)], None),
                little_room_for_copies,
            ));
        }
    }
    groups
}

/// Filters of the sizes that have programs of their own, and others.
fn narrow(scope: &Scope, dtype: DType, has_several: bool, rng: &mut Rng) -> Vec<Setup> {
    let mut usual = [[3, 1], [3, 2], [5, 1], [5, 2], [7, 1], [7, 2]];
    rng.shuffle(&mut usual);
    let mut setups = Vec::new();
    for [size, stride] in &usual[..if scope.quick { 1 } else { 3 }] {
        let set = if has_several {
            [2..5, 5..9][rng.usize(..2)].clone()
        } else {
            1..2
        };
        for round in 0..4 {
            let mut window = Window::random(rng);
            if round < 3 {
                (window.filter, window.stride[0], window.dilation) = ([*size; 2], *stride, [1; 2]);
                window.flipped = false;
                window.image = [rng.usize(*size..34), size + rng.usize(..9)];
            }
            let groups = rng.usize(2..6);
            let (channels, filters) = match round {
                // A depthwise layer may have any number of filters for each channel.
                0 if set.end > 8 => (1, 19),
                0 | 1 => (1, rng.usize(set.clone())),
                _ if has_several => (rng.usize(2..5), rng.usize(1..set.end)),
                _ => (1, 1),
            };
            let counts = [rng.usize(1..4), groups * channels, groups * filters];
            let setup = Setup::drawn(
                dtype,
                Layer {
                    groups,
                    ..Layer::new(window, counts)
                },
                rng,
            );
            setups.push(match round {
                0 | 2 => setup.with_dense_filters(),
                1 => setup.usual(),
                _ => setup,
            });
        }
    }
    setups
}

fn transposed(scope: &Scope, dtype: DType, rng: &mut Rng) -> Vec<Setup> {
    let doubling = |size, padding| Window {
        stride: [2; 2],
        padding: [padding; 2],
        ..Window::same(12, size)
    };
    let mut shapes = vec![
        (doubling(4, 1), [2, 16, 24], 1),
        // No tap reaches most of the output.
        (
            Window {
                stride: [3, 4],
                ..doubling(2, 0)
            },
            [2, 6, 6],
            6,
        ),
        (doubling(3, 1), [2, 0, 3], 1),
    ];
    shapes.extend((0..if scope.quick { 2 } else { 8 }).map(|_| {
        let groups = rng.usize(1..4);
        let counts = [
            rng.usize(1..4),
            groups * rng.usize(1..6),
            groups * rng.usize(1..30),
        ];
        (Window::random(rng), counts, groups)
    }));
    let setup = |(index, (window, counts, groups))| {
        let setup = Setup::drawn(
            dtype,
            Layer {
                groups,
                transposed: true,
                ..Layer::new(window, counts)
            },
            rng,
        );
        if index == 0 { setup.usual() } else { setup }
    };
    shapes.into_iter().enumerate().map(setup).collect()
}

fn winograd(scope: &Scope, dtype: DType, rng: &mut Rng) -> Vec<Setup> {
    let setup = |index: usize| {
        let size = [3, 3, 5][index % 3];
        let window = match index {
            0 | 5 => Window::same(8, size),
            _ => Window {
                image: [(); 2].map(|()| rng.usize(size..14)),
                padding: [(); 2].map(|()| rng.usize(..4)),
                flipped: rng.bool(),
                ..Window::same(0, size)
            },
        };
        let counts = [3, 6, 12].map(|most| rng.usize(1..=most));
        let setup = Setup::drawn(
            dtype,
            Layer {
                winograd: true,
                ..Layer::new(window, counts)
            },
            rng,
        );
        if index == 0 { setup.usual() } else { setup }
    };
    (0..if scope.quick { 3 } else { 6 }).map(setup).collect()
}

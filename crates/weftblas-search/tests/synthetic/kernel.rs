//! Made-up GPU kernels, whose times have the features that make real ones hard to tune.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use weftblas_search::{Point, Space};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Terrain {
    /// The compiler's whims matter as much as occupancy and reuse, so there are many valleys.
    Rugged,
    /// A fast path that needs three parameters to be right at once.
    Narrow,
    /// Each optimum lies next to spilled registers, and some choices are ruinous together.
    Cliffs,
    /// Most points are ruled out, and of the rest many fail when they are tried.
    Sparse,
}

pub const TERRAINS: [Terrain; 4] = [
    Terrain::Rugged,
    Terrain::Narrow,
    Terrain::Cliffs,
    Terrain::Sparse,
];

/// The time of every valid point, or `None` if it fails.
pub struct Kernel {
    pub space: Space,
    pub times: Arc<HashMap<Point, Option<f64>>>,
}

/// Parameters are a work-group's two sides, a work-item's two sides, and then some switches.
struct Formula {
    terrain: Terrain,
    seed: u64,
    warp: u32,
    halo: u32,
    registers_an_element: u32,
    /// Work-items that hide half of the latency.
    latency: f64,
    /// What is lost with no reuse along each side of a work-item.
    reuse: [f64; 2],
    /// Sets of parameters, and how much each combination of their values matters.
    whims: Vec<(Vec<usize>, f64)>,
    fast_path: Vec<(usize, u32)>,
}

impl Formula {
    /// A number from 0 to 1 that depends on the values of `axes` alone.
    fn lot(&self, purpose: u64, axes: &[usize], point: &[u32]) -> f64 {
        let mix = |seed, &axis: &usize| {
            Rng::with_seed(seed ^ (axis as u64) << 32 ^ u64::from(point[axis])).u64(..)
        };
        Rng::with_seed(axes.iter().fold(self.seed + purpose, mix)).f64()
    }

    fn allows(&self, point: &[u32]) -> bool {
        let ruled_out = |axes: &[usize]| self.lot(1, axes, point) < 0.4;
        (32..=1024).contains(&(point[0] * point[1]))
            && !(self.terrain == Terrain::Sparse && (ruled_out(&[0, 2]) || ruled_out(&[1, 3, 4])))
    }

    fn time(&self, point: &[u32]) -> Option<f64> {
        let &[x, y, columns, rows, local, padded, ..] = point else {
            return None;
        };
        let waste = |size: u32, unit| f64::from(size.next_multiple_of(unit)) / f64::from(size);
        let items = (x * y).next_multiple_of(self.warp);
        let registers = 24 + self.registers_an_element * columns * rows;
        let staged = (x * columns + self.halo) * (y * rows + self.halo);
        let groups = (65_536 / (items * registers.min(128)))
            .min(2048 / items)
            .min(24_576 / (1 + local * staged));
        let fails = self.terrain == Terrain::Sparse && self.lot(2, &[0, 1, 5], point) < 0.3;
        if groups == 0 || fails {
            return None;
        }

        let mut time = waste(x * y, self.warp) * waste(4096, x * columns) * waste(4096, y * rows);
        time *= 1.0 + self.latency / f64::from(groups * items) + 0.1 / f64::from(groups);
        time *= 1.0 + self.reuse[0] / f64::from(columns) + self.reuse[1] / f64::from(rows);
        time *= match (local, padded) {
            (0, _) => 1.3 * waste(x, 16).sqrt(),
            (_, 0) => waste(x, 32).sqrt(),
            _ => 1.05,
        };
        time *= 1.0 + 0.03 * f64::from(local * staged) / f64::from(x * columns * y * rows);
        for (axes, size) in &self.whims {
            time *= (size * self.lot(3, axes, point)).exp();
        }
        let cliffs = self.terrain == Terrain::Cliffs;
        if registers > if cliffs { 64 } else { 128 } {
            time *= 4.0;
        }
        for axes in [[2, 3, 4], [0, 1, 5]] {
            if cliffs && self.lot(4, &axes, point) < 0.3 {
                time *= 10.0;
            }
        }
        let on_path = |&(axis, value): &(usize, u32)| match axis {
            0 => x.is_power_of_two(),
            _ => point[axis] == value,
        };
        if self.terrain == Terrain::Narrow && self.fast_path.iter().all(on_path) {
            time *= 0.6;
        }
        Some(time)
    }
}

fn draw_parameters(rng: &mut Rng) -> Vec<Vec<u32>> {
    let powers = |first: u32, count: u32| (0..count).map(|shift| first << shift).collect();
    let multiples = |unit: u32, count: u32| (1..=count).map(|times| unit * times).collect();
    let mut parameters: Vec<Vec<u32>> = match rng.u8(..4) {
        0 => vec![powers(4, 7), multiples(4, 12)],
        1 => vec![multiples(8, 12), powers(1, 6)],
        _ => vec![multiples(16, 16), powers(1, 5)],
    };
    parameters.extend([4, 6].map(|most| multiples(1, rng.u32(4..=most))));
    parameters.extend([vec![0, 1], vec![0, 1]]);
    parameters.extend((0..rng.u8(1..=2)).map(|_| (0..rng.u32(2..=3)).collect()));
    parameters
}

impl Kernel {
    pub fn new(terrain: Terrain, seed: u64) -> Self {
        let mut rng = Rng::with_seed(4 * seed + terrain as u64);
        let parameters = draw_parameters(&mut rng);
        let count = parameters.len();
        let whimsy = if terrain == Terrain::Rugged { 3.0 } else { 1.0 };
        let whim = |(axes, size): (usize, f64)| {
            let axes = rng.choose_multiple(0..count, axes);
            (axes, whimsy * size * rng.f64())
        };
        let sizes = [(1, 0.3), (2, 0.3), (2, 0.3), (3, 0.3), (3, 0.3), (4, 0.2)];
        let mut whims = Vec::from(sizes.map(whim));
        whims.push(((0..count).collect(), 0.03));
        let needed = |axis: usize| (axis, parameters[axis][rng.usize(..parameters[axis].len())]);
        let fast_path = [0, 2 + seed as usize % 2, count - 1].map(needed).into();
        let formula = Formula {
            terrain,
            seed: rng.u64(..u64::MAX / 2),
            warp: 32 << rng.u32(..2),
            halo: 2 * rng.u32(1..8),
            registers_an_element: rng.u32(3..10),
            latency: 400.0 * rng.f64(),
            reuse: [rng.f64(), 2.0 * rng.f64()],
            whims,
            fast_path,
        };

        let (mut space, mut points) = (Space::new(), vec![Point::new()]);
        for (axis, values) in parameters.into_iter().enumerate() {
            let extend = |point: &Point| {
                Vec::from_iter(values.iter().map(|&value| [point, &[value][..]].concat()))
            };
            points = points.iter().flat_map(extend).collect();
            space = space.parameter(axis.to_string(), values);
        }
        points.retain(|point| formula.allows(point));
        let timed = |point: Point| (point.clone(), formula.time(&point));
        let times = Arc::new(HashMap::from_iter(points.into_iter().map(timed)));
        let valid = Arc::clone(&times);
        Self {
            space: space.constraint(move |point| valid.contains_key(point)),
            times,
        }
    }
}

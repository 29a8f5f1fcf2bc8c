//! The respects in which two points can be alike.

use crate::{Point, Space};

/// The expected weights of all parameters add up to about this.
const TOTAL_WEIGHT: f32 = 2.5;

/// For each feature, its number at each of some points. Two points differ in a feature by the
/// difference of their numbers, but by 1 at most.
pub(crate) type Table = Vec<Vec<f32>>;

/// A way to look at a parameter's value.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Aspect {
    /// As a name: any two values are equally unlike.
    Category,
    /// On a logarithmic scale.
    Size,
    /// Warps, banks and cache lines all favour powers of two, so 64 is more like 128 than 80.
    PowerOfTwo,
    /// How often two divides it.
    Alignment,
}

impl Aspect {
    fn of(self, value: u32) -> f32 {
        match self {
            Self::Category => value as f32,
            Self::Size => (value as f32).max(0.5).ln(),
            Self::PowerOfTwo => f32::from(is_round(value)),
            Self::Alignment => value.max(1).trailing_zeros() as f32,
        }
    }

    /// Those that suit a parameter with these values, each with its expected share of the weight.
    fn suiting(values: &[u32]) -> &'static [(Self, f32)] {
        const ALL: [(Aspect, f32); 4] = [
            (Aspect::Category, 0.15),
            (Aspect::Size, 0.6),
            (Aspect::PowerOfTwo, 0.15),
            (Aspect::Alignment, 0.15),
        ];
        match values.len() {
            0 | 1 => &[],
            2 => &[(Self::Category, 0.7)],
            5.. if !values.iter().copied().all(is_round) => &ALL,
            _ => &ALL[..2],
        }
    }
}

fn is_round(value: u32) -> bool {
    value.count_ones() <= 1
}

#[derive(Debug)]
struct Feature {
    axis: usize,
    aspect: Aspect,
    scale: f32,
    expected_weight: f32,
}

/// The features of a space's points.
#[derive(Debug)]
pub(crate) struct Features(Vec<Feature>);

impl Features {
    pub(crate) fn new(space: &Space) -> Self {
        let usual = TOTAL_WEIGHT / space.varied().max(4) as f32;
        let mut features = Vec::new();
        for (axis, (_, values)) in space.parameters().enumerate() {
            for &(aspect, share) in Aspect::suiting(values) {
                let numbers = || values.iter().map(|&value| aspect.of(value));
                let range = numbers().fold(f32::MIN, f32::max) - numbers().fold(f32::MAX, f32::min);
                let is_scaled = aspect != Aspect::Category && range > 0.0;
                features.push(Feature {
                    axis,
                    aspect,
                    scale: if is_scaled { range.recip() } else { 1.0 },
                    expected_weight: usual * share,
                });
            }
        }
        Self(features)
    }

    /// How much each is expected to matter, before any evidence.
    pub(crate) fn expected_weights(&self) -> Vec<f32> {
        Vec::from_iter(self.0.iter().map(|feature| feature.expected_weight))
    }

    pub(crate) fn table<'a>(&self, points: impl Iterator<Item = &'a Point> + Clone) -> Table {
        let numbers = |feature: &Feature| {
            let number = |point: &Point| feature.scale * feature.aspect.of(point[feature.axis]);
            points.clone().map(number).collect()
        };
        self.0.iter().map(numbers).collect()
    }

    /// How many of the point's sizes are powers of two, where the space offers many that are not.
    pub(crate) fn roundness(&self, point: &[u32]) -> usize {
        let counts = |feature: &&Feature| {
            feature.aspect == Aspect::PowerOfTwo && is_round(point[feature.axis])
        };
        self.0.iter().filter(counts).count()
    }
}

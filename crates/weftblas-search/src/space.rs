//! Parameters, their constraints, and movement between valid points.

use std::sync::Arc;

use fastrand::Rng;

/// One value for each parameter of a [`Space`], in the order in which they were declared.
pub type Point = Vec<u32>;

type Constraint = Arc<dyn Fn(&[u32]) -> bool + Send + Sync>;

/// Named parameters with their candidate values, and the constraints between them.
#[derive(Clone, Default)]
pub struct Space {
    names: Vec<String>,
    values: Vec<Vec<u32>>,
    constraints: Vec<Constraint>,
}

impl std::fmt::Debug for Space {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.parameters()).finish()
    }
}

impl Space {
    /// A space with no parameters: it holds one point, the empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a parameter. Values that are close in order are expected to perform alike.
    #[must_use]
    pub fn parameter(
        mut self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = u32>,
    ) -> Self {
        let mut values: Vec<u32> = values.into_iter().collect();
        values.sort_unstable();
        values.dedup();
        self.names.push(name.into());
        self.values.push(values);
        self
    }

    /// Adds a condition that every point must meet.
    #[must_use]
    pub fn constraint(mut self, holds: impl Fn(&[u32]) -> bool + Send + Sync + 'static) -> Self {
        self.constraints.push(Arc::new(holds));
        self
    }

    /// Each parameter's name and its values, ascending.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = (&str, &[u32])> {
        let pairs = self.names.iter().zip(&self.values);
        pairs.map(|(name, values)| (name.as_str(), values.as_slice()))
    }

    /// Whether `point` meets every constraint. Its values need not be listed ones.
    pub fn allows(&self, point: &[u32]) -> bool {
        point.len() == self.values.len() && self.constraints.iter().all(|holds| holds(point))
    }

    /// A valid point of listed values close to `wanted`, or `None` if none can be found.
    pub fn nearest(&self, wanted: &[u32]) -> Option<Point> {
        if wanted.len() != self.values.len() {
            return None;
        }
        let snapped = self.values.iter().zip(wanted);
        let snapped: Point = snapped
            .map(|(values, &value)| values.get(closest(values, value)).copied())
            .collect::<Option<_>>()?;
        if self.allows(&snapped) {
            return Some(snapped);
        }
        let target = self.coordinates(&snapped);
        let distance = |point: &Point| -> f64 {
            let here = self.coordinates(point);
            here.iter().zip(&target).map(|(a, b)| (a - b).abs()).sum()
        };
        let closest_of = |points: Vec<Point>| {
            points
                .into_iter()
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
        };
        let mut best = closest_of(self.neighbours(&snapped))
            .or_else(|| closest_of(self.sample(64, &mut Rng::with_seed(0))))?;
        while let Some(step) = closest_of(self.neighbours(&best))
            && distance(&step) < distance(&best)
        {
            best = step;
        }
        Some(best)
    }

    /// The valid points one change away. A change that breaks a constraint is kept if a second
    /// change repairs it: coupled parameters could otherwise never move.
    pub fn neighbours(&self, point: &[u32]) -> Vec<Point> {
        let mut found = Vec::new();
        let mut moved = point.to_vec();
        for (axis, value) in self.changes(point) {
            moved[axis] = value;
            if self.allows(&moved) {
                found.push(moved.clone());
            } else {
                for (other, repair) in self.changes(point).filter(|&(other, _)| other != axis) {
                    moved[other] = repair;
                    if self.allows(&moved) {
                        found.push(moved.clone());
                    }
                    moved[other] = point[other];
                }
            }
            moved[axis] = point[axis];
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn changes<'a>(&'a self, point: &'a [u32]) -> impl Iterator<Item = (usize, u32)> + 'a {
        let axes = self.values.iter().zip(point).enumerate();
        axes.flat_map(|(axis, (values, current))| {
            let others = values.iter().filter(move |&value| value != current);
            others.map(move |&value| (axis, value))
        })
    }

    /// Up to `count` valid points drawn at random; fewer if valid points are very rare.
    pub(crate) fn sample(&self, count: usize, rng: &mut Rng) -> Vec<Point> {
        const TRIES_A_POINT: usize = 400;
        let draw = || -> Option<Point> {
            let axes = self.values.iter();
            axes.map(|values| rng.choice(values).copied()).collect()
        };
        let draws = std::iter::from_fn(draw).take(count * TRIES_A_POINT);
        draws.filter(|p| self.allows(p)).take(count).collect()
    }

    /// How many parameters have a choice of values.
    pub(crate) fn varied(&self) -> usize {
        self.values.iter().filter(|values| values.len() > 1).count()
    }

    /// Each value's place in its list, from 0 to 1.
    pub(crate) fn coordinates(&self, point: &[u32]) -> Vec<f64> {
        let axes = self.values.iter().zip(point);
        axes.map(|(values, &value)| {
            closest(values, value) as f64 / (values.len().max(2) - 1) as f64
        })
        .collect()
    }
}

fn closest(values: &[u32], wanted: u32) -> usize {
    let nearest = (0..values.len()).min_by_key(|&i| values[i].abs_diff(wanted));
    nearest.unwrap_or(0)
}

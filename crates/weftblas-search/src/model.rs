//! A Gaussian process that guesses the scores of untried points.
//!
//! Two points are alike by (1 + d/4)⁻⁴, where d is a weighted sum of their differences in each
//! feature. Unlike exp(-d), this lets far points still say a little of each other. Inner loops run
//! along lists of points, so that they are vectorised.

use crate::features::Table;

/// Variances, relative to the signal's: of the level that all scores share, and of what the model
/// cannot explain, as expected and at least.
const LEVEL: f32 = 1.0;
const EXPECTED_NOISE: f32 = 0.01;
const LEAST_NOISE: f32 = 0.001;
/// Steps up the likelihood in one fit. Each fit goes on from the last, so few are needed.
const STEPS: usize = 2;
/// How firmly a log-normal prior holds each weight, and the noise, to its expected value.
const FIRMNESS: f32 = 1.5;

fn difference(a: f32, b: f32) -> f32 {
    let gap = (a - b).abs();
    if gap < 1.0 { gap } else { 1.0 }
}

fn add_multiple(sums: &mut [f32], factor: f32, terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    }
}

/// How much each feature matters, and how much is left to chance.
#[derive(Clone, Debug)]
pub(crate) struct Weights {
    features: Vec<f32>,
    expected: Vec<f32>,
    noise: f32,
}

impl Weights {
    pub(crate) fn new(expected: Vec<f32>) -> Self {
        Self {
            features: expected.clone(),
            expected,
            noise: EXPECTED_NOISE,
        }
    }

    /// A bounded step along the slopes of the log likelihood by each value's logarithm.
    fn climb(&mut self, slopes: &[f32], noise_slope: f32) {
        let step = |value: f32, slope: f32, expected: f32| {
            let slope = slope - FIRMNESS * (value / expected).ln();
            value * (0.25 * slope).clamp(-0.4, 0.4).exp()
        };
        for ((weight, &slope), &expected) in
            self.features.iter_mut().zip(slopes).zip(&self.expected)
        {
            *weight = step(*weight, slope, expected);
        }
        self.noise = step(self.noise, noise_slope, EXPECTED_NOISE).max(LEAST_NOISE);
    }
}

/// What one score adds to those before it: a row of the Cholesky factor of their covariance.
struct Observation {
    at: Vec<f32>,
    /// Its share in each earlier observation.
    shares: Vec<f32>,
    deviation: f32,
    /// How far the score was from the prediction, in deviations.
    surprise: f32,
}

/// What is believed of the scores of a list of points.
pub(crate) struct Beliefs {
    table: Table,
    weights: Weights,
    /// For each observation, each point's share in it.
    shares: Vec<Vec<f32>>,
    means: Vec<f32>,
    variances: Vec<f32>,
    /// The variance of the signal, which is the unit of the others.
    signal: f32,
}

impl Beliefs {
    fn new(table: Table, count: usize, weights: &Weights, signal: f32) -> Self {
        Self {
            table,
            weights: weights.clone(),
            shares: Vec::new(),
            means: vec![0.0; count],
            variances: vec![1.0 + LEVEL; count],
            signal,
        }
    }

    /// An optimistic guess at a point's score: `optimism` standard deviations above the mean.
    pub(crate) fn promise(&self, index: usize, optimism: f32) -> f32 {
        self.means[index] + optimism * (self.signal * self.variances[index].max(0.0)).sqrt()
    }

    /// Takes it that the point will score as predicted, so that a batch spreads out.
    pub(crate) fn assume(&mut self, index: usize) {
        self.learn(&self.observation(index, self.means[index]));
    }

    fn observation(&self, index: usize, score: f32) -> Observation {
        let deviation = (self.variances[index].max(0.0) + self.weights.noise).sqrt();
        Observation {
            at: self.table.iter().map(|numbers| numbers[index]).collect(),
            shares: self.shares.iter().map(|shares| shares[index]).collect(),
            deviation,
            surprise: (score - self.means[index]) / deviation,
        }
    }

    /// Updates every belief, and gives each point's likeness to the observed one.
    fn learn(&mut self, seen: &Observation) -> Vec<f32> {
        let mut distances = vec![0.0f32; self.means.len()];
        for ((numbers, &own), weight) in self.table.iter().zip(&seen.at).zip(&self.weights.features)
        {
            for (distance, &number) in distances.iter_mut().zip(numbers) {
                *distance += weight * difference(number, own);
            }
        }
        let likeness = Vec::from_iter(distances.into_iter().map(|d| (1.0 + d / 4.0).powi(-4)));
        let mut shares = likeness.clone();
        for (earlier, &share) in self.shares.iter().zip(&seen.shares) {
            add_multiple(&mut shares, -share, earlier);
        }
        for (share, variance) in shares.iter_mut().zip(&mut self.variances) {
            *share = (*share + LEVEL) / seen.deviation;
            *variance -= *share * *share;
        }
        add_multiple(&mut self.means, seen.surprise, &shares);
        self.shares.push(shares);
        likeness
    }
}

/// The measured points, ready to predict others.
pub(crate) struct Model {
    observations: Vec<Observation>,
    /// Of each measured point to each.
    likenesses: Vec<Vec<f32>>,
    weights: Weights,
    signal: f32,
}

impl Model {
    /// A model of the points of `table`, which also moves `weights` towards what suits `scores`.
    pub(crate) fn fit(table: &Table, scores: &[f32], weights: &mut Weights) -> Self {
        let mut model = Self::observing(table, scores, weights);
        for _ in 0..STEPS {
            let (slopes, noise_slope) = model.slopes(table);
            weights.climb(&slopes, noise_slope);
            model = Self::observing(table, scores, weights);
        }
        model
    }

    /// Beliefs about the `count` points of `table`.
    pub(crate) fn predict(&self, table: Table, count: usize) -> Beliefs {
        let mut beliefs = Beliefs::new(table, count, &self.weights, self.signal);
        for seen in &self.observations {
            beliefs.learn(seen);
        }
        beliefs
    }

    fn observing(table: &Table, scores: &[f32], weights: &Weights) -> Self {
        let mut beliefs = Beliefs::new(table.clone(), scores.len(), weights, 1.0);
        let observe = |(index, &score): (usize, &f32)| {
            let seen = beliefs.observation(index, score);
            let likeness = beliefs.learn(&seen);
            (seen, likeness)
        };
        let (observations, likenesses): (Vec<_>, _) =
            scores.iter().enumerate().map(observe).unzip();
        let squares: f32 = observations.iter().map(|seen| seen.surprise.powi(2)).sum();
        Self {
            observations,
            likenesses,
            weights: beliefs.weights,
            signal: (squares / scores.len().max(1) as f32).max(1e-6),
        }
    }

    /// The rows of the inverse of the Cholesky factor, each as far as the diagonal.
    fn inverse_factor(&self) -> Vec<Vec<f32>> {
        let mut rows: Vec<Vec<f32>> = Vec::new();
        for (index, seen) in self.observations.iter().enumerate() {
            let mut row = vec![0.0; index + 1];
            row[index] = seen.deviation.recip();
            for (earlier, share) in rows.iter().zip(&seen.shares) {
                add_multiple(&mut row, -share / seen.deviation, earlier);
            }
            rows.push(row);
        }
        rows
    }

    /// The slopes of the log likelihood by the logarithm of each weight, and of the noise. With
    /// covariance K and a = K⁻¹·scores, a change dK gains ½·trace((a·aᵀ/signal - K⁻¹)·dK).
    fn slopes(&self, table: &Table) -> (Vec<f32>, f32) {
        let inverse = self.inverse_factor();
        let mut solved = vec![0.0; inverse.len()];
        for (seen, row) in self.observations.iter().zip(&inverse) {
            add_multiple(&mut solved, seen.surprise, row);
        }
        let mut sums = vec![vec![0.0; inverse.len()]; table.len()];
        let mut noise_slope = 0.0;
        for (index, likeness) in self.likenesses.iter().enumerate() {
            // What is gained as this point grows less like each earlier one.
            let mut gains = vec![0.0; index + 1];
            add_multiple(&mut gains, -solved[index] / self.signal, &solved);
            for row in &inverse[index..] {
                add_multiple(&mut gains, row[index], row);
            }
            noise_slope -= 0.5 * gains[index] * self.weights.noise;
            for (gain, like) in gains.iter_mut().zip(likeness) {
                *gain *= like * like.sqrt().sqrt();
            }
            for (sums, numbers) in sums.iter_mut().zip(table) {
                let own = numbers[index];
                for ((sum, gain), &number) in sums.iter_mut().zip(&gains).zip(numbers) {
                    *sum += gain * difference(number, own);
                }
            }
        }
        let slope = |(sums, weight): (&Vec<f32>, &f32)| weight * sums.iter().sum::<f32>();
        let slopes = sums.iter().zip(&self.weights.features).map(slope);
        (slopes.collect(), noise_slope)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_likelihood(model: &Model) -> f32 {
        let spread: f32 = model
            .observations
            .iter()
            .map(|seen| seen.deviation.ln())
            .sum();
        -0.5 * model.observations.len() as f32 * model.signal.ln() - spread
    }

    #[test]
    fn slopes_agree_with_finite_differences() {
        let mut rng = fastrand::Rng::with_seed(0);
        let table: Table = Vec::from_iter((0..3).map(|_| (0..30).map(|_| rng.f32()).collect()));
        let scores = Vec::from_iter((0..30).map(|i| (6.0 * table[0][i]).sin() + table[1][i]));
        let weights = Weights::new(vec![0.5; 3]);
        let (slopes, noise_slope) = Model::observing(&table, &scores, &weights).slopes(&table);
        for (index, slope) in slopes.into_iter().chain([noise_slope]).enumerate() {
            let [below, above] = [-0.05f32, 0.05].map(|step| {
                let mut moved = weights.clone();
                *moved.features.get_mut(index).unwrap_or(&mut moved.noise) *= step.exp();
                log_likelihood(&Model::observing(&table, &scores, &moved))
            });
            let expected = (above - below) / 0.1;
            assert!((slope - expected).abs() < 0.02, "{slope}, not {expected}");
        }
    }
}

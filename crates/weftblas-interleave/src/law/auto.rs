//! Choosing the stagger by measured throughput.
//!
//! Each window of rounds runs the candidate whose rate has the highest upper confidence bound.
//! Evidence fades, so a loser is tried again now and then: the worse it was, the more seldom.

use super::mean::MeanRound;
use super::window::Window;

/// Fractions of an even spacing, which is a round divided by the number of lanes.
const SPACINGS: [f64; 4] = [0.0, 0.5, 0.8, 0.95];
/// Shares of a round that leave some lanes waiting, for devices that suffer from a crowd. The
/// last runs one lane at a time.
const THROTTLES: [f64; 2] = [0.4, 1.0];
/// If one throttle does not reach this much of the best rate, a stronger one is not tried.
const PROMISING: f64 = 0.9;
/// Rounds a lane in a window; fewer in a trial of one lane at a time, which can cost much.
const ROUNDS: usize = 5;
const ROUNDS_ALONE: usize = 2;
/// What is left of a window's weight after one more window.
const DECAY: f64 = 0.97;
/// The relative scatter of windows that is assumed at first, and the least ever.
const FIRST_NOISE: f64 = 0.03;
const LEAST_NOISE: f64 = 0.005;
/// A rate that differs by this much from before suggests that the work has changed.
const CHANGE_THRESHOLD: f64 = 0.15;

#[derive(Clone, Copy, Debug)]
struct Candidate {
    share: f64,
    rate: f64,
    /// The faded number of windows behind `rate`; 0 if it is untried.
    weight: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Auto {
    lanes: usize,
    /// From no stagger to the strongest.
    candidates: Vec<Candidate>,
    running: usize,
    leader: usize,
    variance: f64,
    window: Window,
    /// Windows in a row whose rate was far from their candidate's.
    surprises: u8,
    /// This window has begun again once, after a stall.
    spoilt: bool,
    pub settled: bool,
}

impl Auto {
    pub fn new(lanes: usize) -> Self {
        let even = 1.0 / lanes.max(1) as f64;
        let spacings = SPACINGS.iter().map(|spacing| spacing * even);
        let shares = spacings.chain(THROTTLES.into_iter().filter(|&share| share > even));
        let untried = |share| Candidate {
            share,
            rate: 0.0,
            weight: 0.0,
        };
        let mut window = Window::default();
        window.restart(lanes, 1);
        Self {
            lanes,
            candidates: shares.map(untried).collect(),
            running: 0,
            leader: 0,
            variance: FIRST_NOISE * FIRST_NOISE,
            window,
            surprises: 0,
            spoilt: false,
            settled: lanes < 2,
        }
    }

    fn share(&self) -> f64 {
        self.candidates[self.running].share
    }

    /// The time from the start of a round like those of `mean` to the next lane's start.
    pub fn gap(&self, mean: MeanRound) -> f64 {
        // A throttle shortens rounds at once, and their mean would lag for a whole trial.
        let throttles = self.running >= SPACINGS.len();
        self.share()
            * if throttles {
                mean.at_most_latest()
            } else {
                mean.get()
            }
    }

    /// The best share so far.
    pub fn best_share(&self) -> f64 {
        self.candidates[self.leader].share
    }

    pub fn finish(&mut self, lane: usize, end: f64, work: f64, stalled: bool) {
        if self.lanes < 2 {
            return;
        }
        // A stall says nothing of the stagger. If stalls keep coming, they are part of the work.
        if stalled && !self.spoilt {
            self.spoilt = true;
            self.window.restart(self.lanes, 1);
        }
        let alone = self.share() == 1.0 && self.running != self.leader;
        let rounds = if alone { ROUNDS_ALONE } else { ROUNDS };
        if let Some(rate) = self.window.add(lane, end, work, rounds) {
            self.spoilt = false;
            self.judge(rate);
        }
    }

    fn judge(&mut self, rate: f64) {
        let before = self.candidates[self.running];
        let change = (before.weight > 0.0).then(|| rate / before.rate - 1.0);
        let limit = CHANGE_THRESHOLD.max(3.0 * self.variance.sqrt());
        let surprising = change.is_some_and(|change| change.abs() > limit);
        self.surprises = if surprising { self.surprises + 1 } else { 0 };
        // A run of surprises is not noise, so only its first counts.
        if let Some(change) = change.filter(|_| self.surprises < 2) {
            self.variance += 0.15 * (change.abs().min(limit).powi(2) - self.variance);
        }
        let leads = self.running == self.leader;
        // One surprise of the leader may be a hiccup. A second fall may be its own fault, as lanes
        // drift into step under a weak stagger; if the runner-up is surprised too, it is the work.
        match self.surprises {
            1 if leads => return,
            0 | 1 => {}
            2 if rate < before.rate => {}
            _ => {
                tracing::debug!(rate, before = before.rate, "the work has changed");
                *self = Self {
                    variance: self.variance,
                    ..Self::new(self.lanes)
                };
                return;
            }
        }

        for candidate in &mut self.candidates {
            if candidate.weight > 0.0 {
                candidate.weight = (candidate.weight * DECAY).max(1e-9);
            }
        }
        let running = &mut self.candidates[self.running];
        running.weight = 1.0 + if surprising { 0.0 } else { running.weight };
        running.rate += (rate - running.rate) / running.weight;
        let next = if surprising && !leads {
            self.leader
        } else {
            self.choose()
        };
        if next != self.running {
            // Starts that were booked under a throttle, or before one, lie further ahead.
            let throttled = self.running.max(next) >= SPACINGS.len();
            self.window.restart(self.lanes, 1 + usize::from(throttled));
            self.running = next;
        }
    }

    fn choose(&mut self) -> usize {
        let noise = self.variance.sqrt().max(LEAST_NOISE);
        // A throttle idles lanes by design, so it must win by more than the noise.
        let credited = |index: usize| {
            let throttles = f64::from(index >= SPACINGS.len());
            self.candidates[index].rate / (1.0 + throttles * noise)
        };
        let leader = self.highest(credited);
        let best = self.candidates[leader].rate;
        let next = self.highest(|index| {
            let after_throttle = index > SPACINGS.len() && index != leader;
            if after_throttle && self.candidates[index - 1].rate < PROMISING * best {
                return 0.0;
            }
            credited(index) / best + noise / self.candidates[index].weight.sqrt()
        });
        self.leader = leader;
        if !self.settled && self.candidates[next].weight > 0.0 {
            self.settled = true;
            let percent = (100.0 * self.best_share()).round();
            tracing::debug!(lanes = self.lanes, percent, "interleaving has settled");
        }
        next
    }

    /// The first of the candidates with the highest score.
    fn highest(&self, score: impl Fn(usize) -> f64) -> usize {
        (0..self.candidates.len())
            .min_by(|&a, &b| score(b).total_cmp(&score(a)))
            .unwrap_or(0)
    }
}

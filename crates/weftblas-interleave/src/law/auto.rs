//! Choosing the stagger by measured throughput.
//!
//! A survey runs each candidate for a window of rounds. Then the best of their latest rates runs,
//! and a stagger counts as better than none only by more than the noise. Surveys, and checks that
//! the stagger still beats none, come ever more seldom.

use super::mean::MeanRound;
use super::rates::Rates;
use super::window::Window;

/// Fractions of an even spacing, which is a round divided by the number of lanes. The last is a
/// throttle: it leaves some lanes waiting, which suits a device that suffers from a crowd.
const SPACINGS: [f64; 5] = [0.0, 0.5, 0.8, 0.95, 1.25];
/// The candidates are those, and then one lane at a time.
const OFF: usize = 0;
const THROTTLE: usize = SPACINGS.len() - 1;
const ALONE: usize = SPACINGS.len();
/// A survey goes on to the throttle, and to one lane at a time, only if the candidate before has
/// this much of the rate of [`OFF`].
const PROMISING: [f64; 2] = [0.97, 1.05];
/// A round and its delay together may take this many times what the round takes anyway. Lanes are
/// always in a round or waiting for one, so this bounds the loss of throughput as well.
const LONGEST_ROUND: f64 = 1.1;
/// What a stagger must gain, beyond the noise, to be worth its delays.
const LEAST_GAIN: f64 = 0.01;

/// Rounds a lane in a window, and before it for a new spacing or throttle to build up.
const ROUNDS: usize = 5;
const BUILD_UP_ROUNDS: [usize; 2] = [2, 3];
/// A candidate that is chosen runs for at least this many windows.
const LEAST_STAY: usize = 2;
/// Windows between two surveys, and between two checks of a stagger against [`OFF`].
const SURVEY_INTERVALS: [usize; 2] = [200, 3200];
const CHECK_INTERVALS: [usize; 2] = [LEAST_STAY, 512];

/// The relative scatter of windows that is assumed at first.
const FIRST_NOISE: f64 = 0.02;
/// The work has changed if the rate differs by this much from the survey's, so often in a row.
const CHANGE_THRESHOLD: f64 = 0.15;
const CHANGE_WINDOWS: usize = 5;

#[derive(Clone, Debug)]
struct Candidate {
    share: f64,
    /// Of its latest stay.
    rates: Rates,
}

#[derive(Clone, Debug)]
pub(super) struct Auto {
    lanes: usize,
    /// From no stagger to the strongest.
    candidates: Vec<Candidate>,
    running: usize,
    leader: usize,
    /// Each lane's round under [`OFF`].
    plain_rounds: Vec<MeanRound>,
    window: Window,
    /// This window has begun again once, after a stall.
    spoilt: bool,
    noise: f64,
    /// Windows since the latest survey; `None` during one.
    held: Option<usize>,
    survey_interval: usize,
    check_interval: usize,
    surveyed_rate: f64,
    /// Windows in a row whose rate was far from that.
    surprises: usize,
    pub settled: bool,
}

impl Auto {
    pub fn new(lanes: usize) -> Self {
        let even = 1.0 / lanes.max(1) as f64;
        let spacings = SPACINGS.iter().map(|spacing| spacing * even);
        let untried = |share| Candidate {
            share,
            rates: Rates::default(),
        };
        let mut window = Window::default();
        window.restart(lanes, 1);
        Self {
            lanes,
            candidates: spacings.chain([1.0]).map(untried).collect(),
            running: OFF,
            leader: OFF,
            plain_rounds: Vec::new(),
            window,
            spoilt: false,
            noise: FIRST_NOISE,
            held: None,
            survey_interval: SURVEY_INTERVALS[0],
            check_interval: CHECK_INTERVALS[0],
            surveyed_rate: 0.0,
            surprises: 0,
            settled: lanes < 2,
        }
    }

    /// The time from the start of a round like those of `mean` to the next lane's start.
    pub fn gap(&self, mean: MeanRound) -> f64 {
        // A throttle shortens rounds at once, and their mean would lag for a whole trial.
        let round = match self.running < THROTTLE {
            true => mean.get(),
            false => mean.at_most_latest(),
        };
        self.candidates[self.running].share * round
    }

    /// The most that a lane whose rounds are now like those of `mean` may be delayed. It grows as
    /// a stagger shortens the rounds, so only one that pays can build up to long delays.
    pub fn longest_delay(&self, lane: usize, mean: MeanRound) -> f64 {
        // This is reached only where a throttle has shown its gain.
        if self.running == ALONE {
            return f64::INFINITY;
        }
        let plain = self.plain_rounds.get(lane).map_or(0.0, |plain| plain.get());
        LONGEST_ROUND * plain.max(mean.get()) - mean.get()
    }

    /// The best share so far.
    pub fn best_share(&self) -> f64 {
        self.candidates[self.leader].share
    }

    pub fn finish(&mut self, lane: usize, round: f64, end: f64, work: f64, stalled: bool) {
        if self.lanes < 2 {
            return;
        }
        if self.running == OFF {
            if self.plain_rounds.len() <= lane {
                self.plain_rounds.resize(lane + 1, MeanRound::default());
            }
            self.plain_rounds[lane].add(round, 1.0 / ROUNDS as f64);
        }
        // A stall says nothing of the stagger. If stalls keep coming, they are part of the work.
        if stalled && !self.spoilt {
            self.spoilt = true;
            self.window.restart(self.lanes, 1);
        }
        let Some(rate) = self.window.add(lane, end, work, ROUNDS) else {
            return;
        };
        self.spoilt = false;
        let rates = &mut self.candidates[self.running].rates;
        if let Some(before) = rates.latest() {
            let change = (rate / before - 1.0)
                .abs()
                .min(3.0 * self.noise + LEAST_GAIN);
            self.noise += 0.15 * (change - self.noise);
        }
        rates.add(rate);
        match self.held {
            None => self.survey(),
            Some(held) => self.hold(held + 1, rate),
        }
    }

    fn rates(&self, candidate: usize) -> &Rates {
        &self.candidates[candidate].rates
    }

    fn survey(&mut self) {
        let (rates, next) = (self.rates(self.running), self.running + 1);
        // Everything is compared with this rate, so one slow window must not set it.
        if self.running == OFF && rates.windows() <= LEAST_STAY {
            return;
        }
        let needed = next
            .checked_sub(THROTTLE)
            .map_or(Some(&0.0), |index| PROMISING.get(index));
        if needed.is_some_and(|needed| rates.median() >= needed * self.rates(OFF).median()) {
            return self.switch_to(next);
        }
        for untried in &mut self.candidates[next..] {
            untried.rates = Rates::default();
        }
        self.held = Some(0);
        self.leader = self.best(OFF);
        self.surveyed_rate = self.rates(self.leader).median();
        self.switch_to(self.leader);
    }

    fn hold(&mut self, held: usize, rate: f64) {
        self.held = Some(held);
        let change = (rate / self.surveyed_rate - 1.0).abs();
        let surprising = change > CHANGE_THRESHOLD.max(3.0 * self.noise);
        self.surprises = if surprising { self.surprises + 1 } else { 0 };
        if self.surprises == CHANGE_WINDOWS {
            tracing::debug!(rate, before = self.surveyed_rate, "the work has changed");
            *self = Self {
                noise: self.noise,
                ..Self::new(self.lanes)
            };
            return;
        }
        let stayed = self.rates(self.running).windows();
        if stayed < LEAST_STAY {
            return;
        }
        if held >= self.survey_interval {
            self.survey_interval = (2 * self.survey_interval).min(SURVEY_INTERVALS[1]);
            self.held = None;
            // The rates of a stay under way are as good as new ones.
            return self.switch_to(if self.running == OFF { OFF + 1 } else { OFF });
        }

        self.leader = self.best(self.running);
        if self.running == OFF {
            self.check_interval = (self.check_interval - 1).max(CHECK_INTERVALS[0]);
            self.settle();
        } else if self.leader == self.running && stayed >= self.check_interval {
            self.check_interval = (4 * self.check_interval).min(CHECK_INTERVALS[1]);
            return self.switch_to(OFF);
        }
        if self.leader != self.running {
            self.switch_to(self.leader);
        }
    }

    /// The candidate to run after `incumbent`.
    fn best(&self, incumbent: usize) -> usize {
        let credited = |index: usize| {
            let (rates, off) = (self.rates(index), self.rates(OFF));
            let doubt = match index {
                OFF => 0.0,
                _ if index == incumbent => LEAST_GAIN,
                _ => LEAST_GAIN + 0.5 * self.noise * rates.uncertainty().hypot(off.uncertainty()),
            };
            rates.median() / (1.0 + doubt)
        };
        (0..self.candidates.len())
            .min_by(|&a, &b| credited(b).total_cmp(&credited(a)))
            .unwrap_or(OFF)
    }

    fn switch_to(&mut self, candidate: usize) {
        self.running = candidate;
        self.candidates[candidate].rates = Rates::default();
        let build_up = BUILD_UP_ROUNDS[usize::from(candidate >= THROTTLE)];
        self.window.restart(self.lanes, build_up);
    }

    fn settle(&mut self) {
        if !std::mem::replace(&mut self.settled, true) {
            let percent = (100.0 * self.best_share()).round();
            tracing::debug!(lanes = self.lanes, percent, "interleaving has settled");
        }
    }
}

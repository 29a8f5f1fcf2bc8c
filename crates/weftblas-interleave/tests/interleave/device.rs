//! A simulated device: rounds pass through resources, which lanes share.

use std::time::Duration;

use weftblas_interleave::{Interleave, LaneId, Law};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    /// Lanes in one phase each get an equal part of its resource.
    Fair,
    /// They are served one at a time, in order.
    InOrder,
    /// They do not slow each other.
    Free,
    /// Any two lanes on the device get less done than one.
    Thrashing,
    /// One lane nearly fills the device: two get 1.2 times as much done, and four 1.4 times.
    Saturated,
}

#[derive(Clone)]
pub struct Scenario {
    /// Each lane's size of round.
    pub sizes: Vec<f64>,
    /// Seconds that a round of size 1 needs of each resource.
    pub phases: Vec<f64>,
    /// Each phase is longer or shorter by up to this fraction.
    pub jitter: f64,
    pub sharing: Sharing,
    /// As on a real GPU, the clock starts low and then wanders, the host holds up one phase in
    /// 300 for up to a round, and sleepers wake late.
    pub noisy: bool,
}

impl Scenario {
    pub fn even(lanes: usize, phases: usize, round: f64) -> Self {
        Self {
            sizes: vec![1.0; lanes],
            phases: vec![round / phases as f64; phases],
            jitter: 0.05,
            sharing: Sharing::Fair,
            noisy: false,
        }
    }

    pub fn round(&self) -> f64 {
        self.phases.iter().sum()
    }

    /// The most work a second that any schedule could do.
    fn bound(&self) -> f64 {
        let unhindered = self.sizes.len() as f64 / self.round();
        match self.sharing {
            Sharing::Free => unhindered,
            Sharing::Thrashing => 1.0 / self.round(),
            Sharing::Saturated => (self.sizes.len() as f64).powf(0.25) / self.round(),
            _ => (self.phases.iter()).fold(unhindered, |bound, phase| bound.min(1.0 / phase)),
        }
    }
}

struct SimulatedLane {
    id: LaneId,
    asked: f64,
    start: f64,
    /// `None` while it waits to start.
    phase: Option<usize>,
    entered: f64,
    left: f64,
}

pub struct Simulation {
    pub scenario: Scenario,
    pub law: Law,
    pub now: f64,
    /// Each round's booked start and delay, in the latest run.
    pub bookings: Vec<(f64, f64)>,
    /// Each round's length with its delay, in the latest run.
    latencies: Vec<f64>,
    /// How much longer than usual everything takes just now.
    slowness: f64,
    lanes: Vec<SimulatedLane>,
    rng: fastrand::Rng,
}

impl Simulation {
    pub fn new(scenario: &Scenario, interleave: Interleave, seed: u64) -> Self {
        let mut law = Law::new(interleave);
        let lanes = scenario.sizes.iter().map(|_| SimulatedLane {
            id: law.join(),
            asked: 0.0,
            start: 0.0,
            phase: None,
            entered: 0.0,
            left: 0.0,
        });
        Self {
            lanes: lanes.collect(),
            scenario: scenario.clone(),
            law,
            now: 0.0,
            bookings: Vec::new(),
            latencies: Vec::new(),
            slowness: if scenario.noisy { 0.1 } else { 0.0 },
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    /// The device does nothing for this long.
    pub fn stall(&mut self, seconds: f64) {
        self.now += seconds;
    }

    pub fn remove_lane(&mut self) {
        self.scenario.sizes.pop();
        self.law.leave(self.lanes.pop().unwrap().id);
    }

    /// Runs for as long as `rounds` unhindered rounds, and gives the percentage of the bound.
    pub fn run(&mut self, rounds: f64) -> f64 {
        let (begun, mut work) = (self.now, 0.0);
        self.bookings.clear();
        self.latencies.clear();
        while self.now < begun + rounds * self.scenario.round() {
            let speeds: Vec<_> = self.lanes.iter().map(|lane| self.speed(lane)).collect();
            let waits = (self.lanes.iter().zip(&speeds)).map(|(lane, speed)| match lane.phase {
                None => (lane.start - self.now).max(0.0),
                Some(_) => lane.left.max(1e-15) / speed,
            });
            let (next, wait) = waits
                .enumerate()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap();
            self.now += wait;
            for (lane, speed) in self.lanes.iter_mut().zip(speeds) {
                lane.left -= wait * speed;
            }
            work += self.advance(next);
        }
        100.0 * work / (self.now - begun) / self.scenario.bound()
    }

    /// The 99th percentile of the latest run's rounds.
    pub fn p99(&mut self) -> f64 {
        self.latencies.sort_by(f64::total_cmp);
        self.latencies[(99 * self.latencies.len()).div_ceil(100) - 1]
    }

    fn speed(&self, lane: &SimulatedLane) -> f64 {
        let mut rivals = self.lanes.iter().filter(|other| other.phase == lane.phase);
        let running = self.lanes.iter().filter(|other| other.phase.is_some());
        match self.scenario.sharing {
            _ if lane.phase.is_none() => 0.0,
            Sharing::Fair => 1.0 / rivals.count() as f64,
            Sharing::InOrder => {
                f64::from(rivals.all(|other| (lane.entered, lane.id) <= (other.entered, other.id)))
            }
            Sharing::Free => 1.0,
            Sharing::Thrashing => (running.count() as f64).powf(-1.4),
            Sharing::Saturated => (running.count() as f64).powf(-0.75),
        }
    }

    /// Moves a lane on to its next phase or round, and gives the work that this completes.
    fn advance(&mut self, index: usize) -> f64 {
        let (lane, size) = (&mut self.lanes[index], self.scenario.sizes[index]);
        let phase = lane.phase.map_or(0, |phase| phase + 1);
        if let Some(length) = self.scenario.phases.get(phase) {
            let jitter = self.scenario.jitter * (2.0 * self.rng.f64() - 1.0);
            (lane.phase, lane.entered) = (Some(phase), self.now);
            lane.left = size * length * (1.0 + jitter + self.slowness);
            if self.scenario.noisy {
                self.slowness += 0.005 * (self.rng.f64() - 0.5) - 0.01 * self.slowness;
                if self.rng.u32(..300) == 0 {
                    lane.left += self.rng.f64() * self.scenario.round();
                }
            }
            return 0.0;
        }
        let [start, now] = [lane.start, self.now].map(Duration::from_secs_f64);
        self.law.finish(lane.id, start, now, size);
        let start = self.law.book(lane.id, now);
        self.latencies.push(self.now - lane.asked);
        (lane.phase, lane.asked, lane.start) = (None, self.now, start.as_secs_f64());
        if self.scenario.noisy && start > now {
            lane.start += 0.02 * self.rng.f64() * self.scenario.round();
        }
        self.bookings
            .push((lane.start, (start - now).as_secs_f64()));
        size
    }
}

//! When each round may start: a state machine that is told the time.

mod auto;
mod fixed;
mod mean;
mod rates;
mod window;

use std::time::Duration;

use crate::setting::Interleave;
use auto::Auto;
use fixed::Fixed;
use mean::MeanRound;

/// No round is ever delayed for longer. A wider stagger builds up over several rounds.
pub const MAX_DELAY: Duration = Duration::from_secs(1);

/// A round this many times the usual length has stalled.
const STALL: f64 = 3.0;
const DEVICE_MEAN_WEIGHT: f64 = 0.1;
/// A lane's mean follows faster, since each trial of a stagger lasts only a few rounds.
const LANE_MEAN_WEIGHT: f64 = 0.4;

/// A lane of a [`Law`]. Once the lane has left, a new one may get the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LaneId(usize);

impl LaneId {
    /// A number from 0, below the most lanes that there have been at once.
    pub fn index(self) -> usize {
        self.0
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct LaneState {
    paused: bool,
    mean: MeanRound,
    last_delay: f64,
}

#[derive(Clone, Debug)]
enum Stagger {
    Fixed(Fixed),
    Auto(Auto),
}

/// One device's pacing. It reads no clock and takes no lock, so it can be simulated or driven
/// from an event loop. Times count from any fixed moment. Lanes that have left are ignored.
#[derive(Clone, Debug)]
pub struct Law {
    stagger: Stagger,
    lanes: Vec<Option<LaneState>>,
    mean: MeanRound,
    /// The lane with the latest booked start, and that start.
    last_start: Option<(LaneId, Duration)>,
}

impl Law {
    /// A law with no lanes.
    pub fn new(interleave: Interleave) -> Self {
        Self {
            stagger: match interleave.as_percent() {
                Some(percent) => Stagger::Fixed(Fixed::new(percent)),
                None => Stagger::Auto(Auto::new(0)),
            },
            lanes: Vec::new(),
            mean: MeanRound::default(),
            last_start: None,
        }
    }

    /// Adds a lane.
    pub fn join(&mut self) -> LaneId {
        let free = self.lanes.iter().position(Option::is_none);
        let index = free.unwrap_or_else(|| {
            self.lanes.push(None);
            self.lanes.len() - 1
        });
        self.lanes[index] = Some(LaneState::default());
        self.recount();
        LaneId(index)
    }

    /// Removes a lane.
    pub fn leave(&mut self, lane: LaneId) {
        self.pause(lane);
        if let Some(state) = self.lanes.get_mut(lane.0) {
            *state = None;
        }
    }

    /// Stops counting a lane until it books again.
    pub fn pause(&mut self, lane: LaneId) {
        self.set_paused(lane, true);
        self.last_start.take_if(|(last, _)| *last == lane);
    }

    /// Books the lane's next round, and says when it may start: `now`, or up to [`MAX_DELAY`] later.
    pub fn book(&mut self, lane: LaneId, now: Duration) -> Duration {
        self.set_paused(lane, false);
        // A lane does not wait for itself: its last round is over.
        let before = self.last_start.filter(|(last, _)| *last != lane);
        let delay = before.map_or(0.0, |(last, start)| {
            let gap = self.gap_after(last);
            match gap > 0.0 {
                true => start.as_secs_f64() + gap - now.as_secs_f64(),
                false => 0.0,
            }
        });
        let mut delay = delay.clamp(0.0, MAX_DELAY.as_secs_f64());
        if let Some(Some(state)) = self.lanes.get_mut(lane.0) {
            match &mut self.stagger {
                Stagger::Fixed(fixed) => {
                    fixed.adjust(delay, std::mem::replace(&mut state.last_delay, delay));
                }
                Stagger::Auto(auto) => delay = delay.min(auto.longest_delay(lane.0, state.mean)),
            }
        }
        let start = now.saturating_add(Duration::from_secs_f64(delay));
        self.last_start = Some((lane, start));
        start
    }

    /// Records a round that ran from `start`, after its delay, to `end`, and did `work`: any
    /// amount, such as a batch size, that makes the rounds of all lanes comparable.
    pub fn finish(&mut self, lane: LaneId, start: Duration, end: Duration, work: f64) {
        let Some(Some(state)) = self.lanes.get_mut(lane.0) else {
            return;
        };
        let round = end.saturating_sub(start).as_secs_f64();
        let usual = state.mean.get();
        state.mean.add(round, LANE_MEAN_WEIGHT);
        self.mean.add(round, DEVICE_MEAN_WEIGHT);
        if let Stagger::Auto(auto) = &mut self.stagger {
            let stalled = usual > 0.0 && round > STALL * usual;
            auto.finish(lane.0, round, end.as_secs_f64(), work, stalled);
        }
    }

    /// The share of a round that lies between two starts; under `auto`, the best so far.
    pub fn stagger(&self) -> f64 {
        match &self.stagger {
            Stagger::Fixed(fixed) => fixed.share,
            Stagger::Auto(auto) => auto.best_share(),
        }
    }

    /// False while `auto` has staggers left to try on the present lanes and work.
    pub fn is_settled(&self) -> bool {
        !matches!(&self.stagger, Stagger::Auto(auto) if !auto.settled)
    }

    /// A usual round of the device, or 0 if that is not yet known.
    pub(crate) fn mean_round(&self) -> f64 {
        self.mean.get()
    }

    fn gap_after(&self, lane: LaneId) -> f64 {
        match (&self.stagger, self.lanes.get(lane.0)) {
            (Stagger::Fixed(fixed), Some(Some(_))) => fixed.share * self.mean.get(),
            (Stagger::Auto(auto), Some(Some(state))) => auto.gap(state.mean),
            _ => 0.0,
        }
    }

    fn set_paused(&mut self, lane: LaneId, paused: bool) {
        if let Some(Some(state)) = self.lanes.get_mut(lane.0)
            && state.paused != paused
        {
            state.paused = paused;
            self.recount();
        }
    }

    /// What suited one number of lanes says little of another.
    fn recount(&mut self) {
        if let Stagger::Auto(auto) = &mut self.stagger {
            let active = self.lanes.iter().flatten().filter(|lane| !lane.paused);
            *auto = Auto::new(active.count());
        }
    }
}

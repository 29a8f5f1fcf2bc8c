//! Measuring throughput over a few rounds.

/// How much longer a window stays open for a slow lane.
const MAX_EXTENSION: usize = 10;

/// One lane's whole cycles, each from the end of a round to the end of the next.
#[derive(Clone, Copy, Debug)]
struct Cycles {
    first_end: f64,
    last_end: f64,
    work: f64,
}

/// Counting the rounds that end in a short time would be off by up to one a lane. So each lane's
/// rate is taken over its own whole cycles, and the rates are added.
#[derive(Clone, Debug, Default)]
pub(super) struct Window {
    active: usize,
    to_skip: usize,
    measured: usize,
    lanes: Vec<Option<Cycles>>,
}

impl Window {
    /// Starts afresh, once `lanes` lanes have each had `skipped` rounds to settle. The end of one
    /// more opens a lane's first cycle.
    pub fn restart(&mut self, lanes: usize, skipped: usize) {
        self.lanes.clear();
        (self.active, self.to_skip, self.measured) = (lanes, skipped * lanes, 0);
    }

    /// Counts a round. After `rounds` a lane it gives the rate, and goes straight on.
    pub fn add(&mut self, lane: usize, end: f64, work: f64, rounds: usize) -> Option<f64> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return None;
        }
        if self.lanes.len() <= lane {
            self.lanes.resize(lane + 1, None);
        }
        let Some(cycles) = &mut self.lanes[lane] else {
            self.lanes[lane] = Some(Cycles {
                first_end: end,
                last_end: end,
                work: 0.0,
            });
            return None;
        };
        cycles.last_end = end;
        cycles.work += work;
        self.measured += 1;

        let (lanes, wanted) = (self.active, rounds * self.active);
        let timed = || (self.lanes.iter().flatten()).filter(|lane| lane.last_end > lane.first_end);
        if self.measured < wanted
            || (timed().count() < lanes && self.measured < MAX_EXTENSION * wanted)
        {
            return None;
        }
        let rate = timed().map(|lane| lane.work / (lane.last_end - lane.first_end));
        let rate: f64 = rate.sum();
        for cycles in self.lanes.iter_mut().flatten() {
            (cycles.first_end, cycles.work) = (cycles.last_end, 0.0);
        }
        self.measured = 0;
        (rate > 0.0 && rate.is_finite()).then_some(rate)
    }
}

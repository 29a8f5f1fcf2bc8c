//! The law behind a lock and a clock, for threads to call.

use std::fmt;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use crate::clock::{Clock, SystemClock};
use crate::gates::Gates;
use crate::law::{LaneId, Law, MAX_DELAY};
use crate::setting::Interleave;
use crate::statistics::{Started, Statistics, Tally};
use crate::sync::{Condvar, Mutex, MutexGuard, lock};

/// A lane that holds a gate for this many usual rounds loses it.
const GATE_TIMEOUT_ROUNDS: f64 = 4.0;
/// But never in less than this, which a busy system may take to run a thread again.
const LEAST_GATE_TIMEOUT: f64 = 0.05;

/// Staggers the rounds of the lanes that share one device. Clones are the same pacer.
#[derive(Clone)]
pub struct Pacer(Arc<Shared>);

struct Shared {
    clock: Box<dyn Clock>,
    state: Mutex<State>,
    gate_opened: Condvar,
}

struct State {
    law: Law,
    gates: Gates,
    device: Tally,
    lanes: Vec<Option<Tally>>,
}

impl Pacer {
    /// A pacer with no lanes. The setting is the device's: lanes have none of their own.
    pub fn new(interleave: Interleave) -> Self {
        Self::with_clock(interleave, SystemClock::new())
    }

    /// The same, on the caller's clock.
    pub fn with_clock(interleave: Interleave, clock: impl Clock + 'static) -> Self {
        Self(Arc::new(Shared {
            clock: Box::new(clock),
            state: Mutex::new(State {
                law: Law::new(interleave),
                gates: Gates::default(),
                device: Tally::default(),
                lanes: Vec::new(),
            }),
            gate_opened: Condvar::new(),
        }))
    }

    /// Adds a lane, at any time. It leaves when it is dropped.
    pub fn join(&self) -> Lane {
        let mut state = self.state();
        let id = state.law.join();
        if state.lanes.len() <= id.index() {
            state.lanes.resize(id.index() + 1, None);
        }
        state.lanes[id.index()] = Some(Tally::default());
        Lane {
            pacer: self.clone(),
            id,
            started: None,
        }
    }

    /// The figures since the pacer was made, or since they were reset.
    pub fn statistics(&self) -> Statistics {
        let state = self.state();
        let lanes = state.lanes.iter().enumerate();
        Statistics {
            device: state.device.summary(),
            lanes: lanes
                .filter_map(|(index, tally)| Some((index, tally.as_ref()?.summary())))
                .collect(),
            stagger: state.law.stagger(),
            settled: state.law.is_settled(),
        }
    }

    /// Counts afresh from now. What the pacing has learnt stays.
    pub fn reset_statistics(&self) {
        let fresh = Tally::since(self.0.clock.now());
        let mut state = self.state();
        for tally in state.lanes.iter_mut().flatten() {
            tally.clone_from(&fresh);
        }
        state.device = fresh;
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.state().law.is_settled()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    fn leave_gate(&self, state: &mut State, lane: LaneId) {
        if state.gates.leave(lane) {
            self.0.gate_opened.notify_all();
        }
    }
}

impl Default for Pacer {
    fn default() -> Self {
        Self::new(Interleave::AUTO)
    }
}

impl fmt::Debug for Pacer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pacer").field(&self.statistics()).finish()
    }
}

/// One thread's place on a [`Pacer`].
#[derive(Debug)]
pub struct Lane {
    pacer: Pacer,
    id: LaneId,
    started: Option<Started>,
}

impl Lane {
    /// Its number in [`Statistics::lanes`].
    pub fn index(&self) -> usize {
        self.id.index()
    }

    /// Waits for this lane's turn. The round lasts until the result is dropped, which should be
    /// when the device has finished it.
    pub fn start(&mut self) -> Round<'_> {
        self.begin();
        Round {
            lane: self,
            work: 1.0,
        }
    }

    /// [`start`](Self::start) with no guard, for bindings. A round still open is abandoned.
    #[doc(hidden)]
    pub fn begin(&mut self) {
        if self.started.is_some() {
            self.abandon();
        }
        let clock = &self.pacer.0.clock;
        let asked = clock.now();
        let mut start = self.pacer.state().law.book(self.id, asked);
        if start > asked {
            clock.sleep_until(start);
            start = clock.now();
        }
        self.started = Some(Started { asked, start });
    }

    /// Ends the open round, which did `work`: see [`Round::set_work`].
    #[doc(hidden)]
    pub fn end(&mut self, work: f64) {
        let Some(started) = self.started.take() else {
            return;
        };
        let work = if work.is_finite() { work.max(0.0) } else { 0.0 };
        let end = self.pacer.0.clock.now();
        let mut state = self.pacer.state();
        self.pacer.leave_gate(&mut state, self.id);
        state.law.finish(self.id, started.start, end, work);
        state.device.add(started, end, work);
        if let Some(tally) = &mut state.lanes[self.id.index()] {
            tally.add(started, end, work);
        }
    }

    /// Ends the open round without counting it.
    #[doc(hidden)]
    pub fn abandon(&mut self) {
        self.started = None;
        self.pacer.leave_gate(&mut self.pacer.state(), self.id);
    }

    /// [`Round::phase`], for a round opened with [`begin`](Self::begin).
    #[doc(hidden)]
    pub fn phase(&mut self, phase: usize) {
        let Shared {
            clock, gate_opened, ..
        } = &*self.pacer.0;
        let mut state = self.pacer.state();
        self.pacer.leave_gate(&mut state, self.id);
        state.gates.enter(self.id, phase);
        let timeout = match state.law.mean_round() {
            0.0 => MAX_DELAY,
            mean => Duration::from_secs_f64((GATE_TIMEOUT_ROUNDS * mean).max(LEAST_GATE_TIMEOUT)),
        };
        let mut watched = None;
        while let Some(blocker) = state.gates.blocker(self.id) {
            let now = clock.now();
            watched.take_if(|(lane, _)| *lane != blocker);
            let (_, deadline) = *watched.get_or_insert((blocker, now + timeout));
            if now >= deadline {
                self.pacer.leave_gate(&mut state, blocker);
            } else {
                let woken = gate_opened.wait_timeout(state, deadline - now);
                state = woken.unwrap_or_else(PoisonError::into_inner).0;
            }
        }
    }

    /// Says that this lane will be idle for a while, so the others are spaced without it. Its next
    /// round ends the pause. An idle lane that does not say so still holds up nobody.
    pub fn pause(&mut self) {
        self.abandon();
        self.pacer.state().law.pause(self.id);
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let mut state = self.pacer.state();
        self.pacer.leave_gate(&mut state, self.id);
        state.law.leave(self.id);
        state.lanes[self.id.index()] = None;
    }
}

/// A round under way. Dropping it ends it; a round that panics is not counted.
#[derive(Debug)]
#[must_use = "the round ends when this is dropped"]
pub struct Round<'lane> {
    lane: &'lane mut Lane,
    work: f64,
}

impl Round<'_> {
    /// Declares how much this round does, such as its batch size. The default is 1. Rounds of
    /// different sizes must, or `auto` would favour the small ones.
    pub fn set_work(&mut self, work: f64) {
        self.work = work;
    }

    /// Leaves the last phase, whose work on the device should be done, and waits to enter `phase`.
    ///
    /// Each phase admits one lane at a time, in the order that they came. This is scheduling, not
    /// mutual exclusion: a lane that stays for four usual rounds is passed.
    pub fn phase(&mut self, phase: usize) {
        self.lane.phase(phase);
    }

    /// Ends the round without counting it.
    pub fn abandon(self) {
        self.lane.abandon();
    }
}

impl Drop for Round<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.lane.abandon();
        } else {
            self.lane.end(self.work);
        }
    }
}

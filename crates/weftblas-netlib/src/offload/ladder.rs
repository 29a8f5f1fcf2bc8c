//! The times of the device and the host at growing orders, and the threshold that they give.

use serde::{Deserialize, Serialize};

use super::Reason;

/// No device wins below this order: a launch and two transfers take as long as the host does.
pub const LEAST_ORDER: u32 = 128;

const ORDERS: [u32; 11] = [
    LEAST_ORDER,
    192,
    256,
    384,
    512,
    768,
    1024,
    1536,
    2048,
    3072,
    4096,
];

/// The device must be this many times as fast, since real calls are less regular than these.
const MARGIN: f64 = 1.25;

/// Chance moves a time of this many seconds little, and a long one hardly at all.
const STEADY: f64 = 0.02;
const LONG: f64 = 0.15;
/// The climb goes on past long calls while each rung brings the device this much closer.
const GAINING: f64 = 1.15;
const LONGEST: f64 = 1.0;

/// The best of a few calls counts. The first may compile kernels and allocate.
pub fn calls_to_time(seconds: f64) -> usize {
    if seconds < STEADY { 3 } else { 2 }
}

/// Each side's seconds at one order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rung {
    pub order: u32,
    pub device: f64,
    pub next: f64,
}

impl Rung {
    fn gain(&self) -> f64 {
        self.next / self.device
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ladder(Vec<Rung>);

impl Ladder {
    pub fn push(&mut self, rung: Rung) {
        self.0.push(rung);
    }

    /// Whether a race could have left it.
    pub fn is_sound(&self) -> bool {
        let is_timed = |rung: &Rung| rung.device > 0.0 && rung.next > 0.0;
        let orders = self.0.iter().map(|rung| rung.order);
        self.0.iter().all(is_timed) && orders.eq(ORDERS.into_iter().take(self.0.len()))
    }

    fn last_wins(&self) -> impl Iterator<Item = &Rung> {
        self.0.iter().rev().take_while(|rung| rung.gain() > MARGIN)
    }

    /// The order from which the device won every time.
    pub fn threshold(&self) -> Option<u32> {
        self.last_wins().last().map(|rung| rung.order)
    }

    pub fn top(&self) -> u32 {
        self.0.last().map_or(0, |rung| rung.order)
    }

    pub fn is_finished(&self) -> bool {
        let Some((last, earlier)) = self.0.split_last() else {
            return false;
        };
        let is_gaining = earlier
            .last()
            .is_none_or(|before| last.gain() > GAINING * before.gain());
        let seconds = last.device.max(last.next);
        // Three wins in a row are no accident, and longer calls need fewer.
        let patience = match self.last_wins().count() {
            0 if is_gaining => LONGEST,
            0 | 1 => LONG,
            2 => STEADY,
            _ => 0.0,
        };
        seconds > patience || self.0.len() == ORDERS.len()
    }

    pub fn next_order(&self) -> Option<u32> {
        ORDERS
            .get(self.0.len())
            .copied()
            .filter(|_| !self.is_finished())
    }

    /// In seconds. `None` before the first, and after the last.
    pub fn cost_of_next_rung(&self) -> Option<f64> {
        let last = self.0.last()?;
        let growth = (f64::from(self.next_order()?) / f64::from(last.order)).powi(3);
        let sides = [last.device, last.next].map(|seconds| seconds * growth);
        Some(
            sides
                .iter()
                .map(|&seconds| seconds * calls_to_time(seconds) as f64)
                .sum(),
        )
    }

    /// `None` if the device wins at this order.
    pub fn objection_to(&self, order: u32) -> Option<Reason> {
        match (self.threshold(), self.is_finished()) {
            (Some(threshold), true) => (order < threshold).then_some(Reason::Below(threshold)),
            (None, is_finished) if is_finished || order <= self.top() => {
                Some(Reason::Slower(self.top()))
            }
            _ => Some(Reason::Unmeasured),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The finished ladder of a host of 100 GFLOP/s, and a device with this latency and speed.
    fn climbed(latency: f64, flops: f64) -> Ladder {
        let mut ladder = Ladder::default();
        while let Some(order) = ladder.next_order() {
            assert!(matches!(
                ladder.objection_to(8192),
                Some(Reason::Unmeasured)
            ));
            let work = 2.0 * f64::from(order).powi(3);
            let (device, next) = (latency + work / flops, work / 100e9);
            ladder.push(Rung {
                order,
                device,
                next,
            });
        }
        assert!(ladder.is_sound());
        ladder
    }

    #[test]
    fn the_threshold_is_where_the_device_starts_to_win() {
        let fast = climbed(1e-3, 10e12);
        assert_eq!((fast.threshold(), fast.top()), (Some(512), 1024));
        assert!(matches!(fast.objection_to(511), Some(Reason::Below(512))));
        assert!(fast.objection_to(512).is_none());
        // Its calls are long from the start, but it keeps gaining.
        assert_eq!(climbed(0.2, 10e12).threshold(), Some(3072));
    }

    #[test]
    fn a_slower_device_is_given_up_early() {
        let slow = climbed(1e-4, 40e9);
        assert!(matches!(
            slow.objection_to(8192),
            Some(Reason::Slower(1536))
        ));
    }
}

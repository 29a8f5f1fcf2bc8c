//! A stagger that the user sets, with the classic small self-adjustment.

const STEP: f64 = 0.001;
const TOLERANCE: f64 = 0.05;
const MILLISECOND: f64 = 1e-3;

#[derive(Clone, Debug)]
pub(super) struct Fixed {
    setting: f64,
    /// The share of the mean round that lies between two starts.
    pub share: f64,
}

impl Fixed {
    pub fn new(percent: u8) -> Self {
        let setting = f64::from(percent) / 100.0;
        Self {
            setting,
            share: setting,
        }
    }

    /// A long delay that repeats is wasted time; one that jumps means lanes are bunching up.
    pub fn adjust(&mut self, delay: f64, previous: f64) {
        let step = if delay > 10.0 * MILLISECOND && (delay - previous).abs() < MILLISECOND {
            -STEP
        } else if delay > MILLISECOND.max(2.0 * previous) {
            STEP
        } else {
            return;
        };
        self.share = (self.share + step).clamp(
            (self.setting - TOLERANCE).max(STEP),
            self.setting + TOLERANCE,
        );
    }
}

//! A candidate's throughput, from its latest windows.

const KEPT: usize = 5;

#[derive(Clone, Debug, Default)]
pub(super) struct Rates {
    /// The newest first.
    latest: [f64; KEPT],
    windows: usize,
}

impl Rates {
    pub fn add(&mut self, rate: f64) {
        self.latest.rotate_right(1);
        self.latest[0] = rate;
        self.windows = self.windows.saturating_add(1);
    }

    /// How many there have been.
    pub fn windows(&self) -> usize {
        self.windows
    }

    pub fn latest(&self) -> Option<f64> {
        (self.windows > 0).then_some(self.latest[0])
    }

    /// The higher of two middle rates, since a hiccup only ever slows a window; 0 if there is none.
    pub fn median(&self) -> f64 {
        let mut rates = self.latest;
        let rates = &mut rates[..self.kept()];
        rates.sort_by(f64::total_cmp);
        rates[rates.len() / 2]
    }

    /// The scatter of the median, as a fraction of one window's.
    pub fn uncertainty(&self) -> f64 {
        (self.kept() as f64).sqrt().recip()
    }

    fn kept(&self) -> usize {
        self.windows.clamp(1, KEPT)
    }
}

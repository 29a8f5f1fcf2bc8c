//! Which configuration a product gets, and how it is cut: a function of the call and the rows alone.

use rustc_hash::FxHashMap;
use weftblas_cl::{DeviceInfo, Memory};

use super::{Force, Stream};
use crate::db::Portfolio;
use crate::family::gemm::{self, Cut, Member, Prediction, Problem, Signature};
use crate::family::{Config, Key};
use crate::runtime::Device;
use crate::types::Result;

/// So many choices are remembered, so that memory stays flat however many shapes pass.
const REMEMBERED: usize = 128;

/// `None` leaves a product to its key's list of configurations.
type Chosen = Option<Choice>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Choice {
    pub config: Config,
    pub cut: Cut,
    /// As predicted.
    pub microseconds: f32,
    /// A row or a forced configuration chose, and not the portfolio.
    pub is_pinned: bool,
}

impl Choice {
    fn new(config: Config, best: Option<Prediction>, is_pinned: bool) -> Self {
        Self {
            config,
            cut: best.map_or(Cut::WHOLE, |best| best.cut),
            microseconds: best.map_or(f32::INFINITY, |best| best.microseconds),
            is_pinned,
        }
    }
}

/// A stream's share of the database, and its latest choices.
#[derive(Default)]
pub(super) struct Chooser {
    /// For each type and class, with whether rows may stand above it.
    portfolios: FxHashMap<Key, Option<(Portfolio, bool)>>,
    rows: FxHashMap<Key, Option<Config>>,
    latest: Vec<Option<(Signature, Chosen)>>,
}

impl Chooser {
    /// Makes it choose afresh from the rows that it has.
    pub fn forget_choices(&mut self) {
        self.latest.clear();
    }

    fn remembered(
        &mut self,
        device: &Device,
        key: &Key,
        problem: &Problem,
        force: Option<Force>,
    ) -> Chosen {
        let signature = problem.signature();
        let slot = signature.digest() % REMEMBERED;
        self.latest.resize(REMEMBERED, None);
        if let Some((known, choice)) = self.latest[slot]
            && known == signature
        {
            return choice;
        }
        let choice = self.choose(device, key, problem, force);
        self.latest[slot] = Some((signature, choice));
        choice
    }

    fn choose(
        &mut self,
        device: &Device,
        key: &Key,
        problem: &Problem,
        force: Option<Force>,
    ) -> Chosen {
        let stored = self
            .portfolios
            .entry(key.without_size())
            .or_insert_with(|| {
                let table = device.table();
                let portfolio = table.portfolio(key)?;
                let has_rows = table.has_rows_above(key, &portfolio);
                Some((portfolio, has_rows))
            });
        let (info, (portfolio, has_rows)) = (device.info(), stored.as_ref()?);
        let row = || device.table().row_above(key, portfolio);
        let pinned = match force {
            Some(Force::Config(config)) if key.family.accepts(info, key, &config) => Some(config),
            Some(_) => return None,
            None if *has_rows => *self.rows.entry(*key).or_insert_with(row),
            None => None,
        };
        let Some(config) = pinned else {
            let (config, best) = problem.choose(info, &portfolio.members)?;
            return Some(Choice::new(config, Some(best), false));
        };
        let member = portfolio
            .members
            .iter()
            .find(|member| member.config == config);
        Some(pin(info, problem, config, member))
    }
}

/// Cuts by the configuration's costs as a member of the portfolio, or else by an estimate.
fn pin(info: &DeviceInfo, problem: &Problem, config: Config, member: Option<&Member>) -> Choice {
    let member = member.copied().or_else(|| problem.estimate(info, config));
    let best = member.and_then(|member| problem.choose(info, &[member]));
    Choice::new(config, best.map(|(_, best)| best), true)
}

impl Stream {
    pub(crate) fn choose_for(&mut self, problem: &Problem) -> Chosen {
        self.choose_by_key(&problem.key(), problem)
    }

    pub(crate) fn choose_by_key(&mut self, key: &Key, problem: &Problem) -> Chosen {
        let force = self.control.forced(key.family);
        (self.control.chooser).remembered(&self.device, key, problem, force)
    }

    /// Runs a product that has terms: as chosen, or if that fails with the key's other configurations.
    pub(crate) fn dispatch_product(
        &mut self,
        problem: &Problem,
        operands: &[&Memory],
    ) -> Result<()> {
        let key = problem.key();
        let (chosen, forced_cut) = (self.choose_by_key(&key, problem), self.control.cut);
        let first = chosen.map(|chosen| chosen.config);
        self.dispatch_from(first, key, operands, &|info, config, plan| {
            let own = chosen.filter(|chosen| chosen.config == *config);
            let cut = forced_cut.or(own.map(|own| own.cut));
            let cut = cut.unwrap_or_else(|| pin(info, problem, *config, None).cut);
            gemm::plan(info, problem, config, cut, plan)
        })?;
        if let Some(step) = self
            .control
            .plans
            .as_mut()
            .and_then(|steps| steps.last_mut())
        {
            step.product = Some(*problem);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::DType;

    #[test]
    fn memory_stays_flat_over_many_shapes() {
        let mut stream = Device::open_default().unwrap().stream().unwrap();
        let class = Key::new(&gemm::GEMM, DType::F32, 0, &[]);
        for place in 0..100_000 {
            let sizes = [place % 50, place / 50 % 50, place / 2500].map(|size| 256 + 4 * size);
            let problem = gemm::typical(&class, [sizes[0], sizes[1], sizes[2], 1]).unwrap();
            assert!(stream.choose_for(&problem).is_some());
        }
        let Chooser {
            portfolios,
            rows,
            latest,
        } = &stream.control.chooser;
        // Each size falls in one of two buckets.
        assert!(portfolios.len() == 1 && rows.len() <= 8);
        assert_eq!(latest.iter().flatten().count(), REMEMBERED);
    }
}

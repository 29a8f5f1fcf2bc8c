//! A configuration that might join a portfolio, and what is known of it.

use fastrand::Rng;

use super::fit::{Sample, fit};
use crate::family::gemm::{Costs, Cut, Member, Model, Prediction};
use crate::family::{Config, Param};
use crate::tune::Failure;
use crate::tune::blas::survey::ProgramId;

/// `FILL` only shapes the estimate of costs that are then measured.
pub fn is_searched(param: &Param) -> bool {
    param.name != "FILL"
}

/// What comes next for a candidate.
#[derive(Clone, Debug)]
pub enum Stage {
    /// It is timed on the few shapes where it looks best.
    Screening,
    /// It is timed on all shapes where it has a chance.
    Sampling,
    /// The cuts that its fitted costs now prefer are timed.
    Refining,
    /// It can be picked; then it must be verified.
    Fitted,
    Verified,
    Rejected,
    Failed(Failure),
}

pub struct Candidate {
    pub config: Config,
    pub stage: Stage,
    /// What must be built before it is timed.
    pub programs: Vec<ProgramId>,
    pub estimate: Costs,
    pub costs: Costs,
    /// For each shape.
    pub models: Vec<Model>,
    /// For each shape, the cuts that were timed, with their microseconds.
    pub timings: Vec<Vec<(Cut, f32)>>,
    /// For each shape, the least predicted time and what that cut really took.
    pub outcomes: Vec<(f32, f32)>,
}

impl Candidate {
    pub fn member(&self) -> Member {
        Member {
            config: self.config,
            costs: self.costs,
        }
    }

    pub fn can_be_picked(&self) -> bool {
        matches!(self.stage, Stage::Fitted | Stage::Verified)
    }

    /// The cuts to time on a shape that were not yet: the best, and `others` that are not far behind.
    pub fn cuts_to_time(&self, shape: usize, others: usize, rng: &mut Rng) -> Vec<Cut> {
        let (model, mut near) = (&self.models[shape], Vec::new());
        let best = model.best(&self.costs);
        let limit = 1.4 * best.microseconds;
        model.each_cut(&self.costs, limit, |Prediction { cut, microseconds }| {
            near.extend((microseconds < limit && cut != best.cut).then_some(cut));
            limit
        });
        rng.shuffle(&mut near);
        // Whether to split, or to copy, matters most.
        let differs = |cut: &Cut| {
            (cut.splits > 1) != (best.cut.splits > 1) || cut.realigns != best.cut.realigns
        };
        let other_way = near.iter().position(differs);
        near.rotate_left(other_way.unwrap_or(0));
        let others = if near.len() > 8 { 2 * others } else { others };
        let cuts = [best.cut].into_iter().chain(near.into_iter().take(others));
        cuts.filter(|cut| self.timings[shape].iter().all(|(timed, _)| timed != cut))
            .collect()
    }

    /// Fits its costs, given the least time that any candidate has on each shape.
    pub fn fit(&mut self, fastest: &[f32], resident_varies: bool) {
        let shapes = self.models.iter().zip(&self.timings).zip(fastest);
        let samples = shapes.flat_map(|((&model, timings), fastest)| {
            timings.iter().map(move |&(cut, microseconds)| Sample {
                model,
                cut,
                microseconds,
                weight: (fastest / microseconds).powi(2).clamp(0.1, 1.0),
            })
        });
        self.costs = fit(
            &self.estimate,
            &samples.collect::<Vec<_>>(),
            resident_varies,
        );
        let outcome = |(model, timings): (&Model, &Vec<(Cut, f32)>)| {
            let timed = timings
                .iter()
                .map(|&(cut, time)| (model.predict(&self.costs, cut), time));
            let untimed = || [model.best(&self.costs).microseconds; 2].into();
            timed
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap_or_else(untimed)
        };
        self.outcomes = self.models.iter().zip(&self.timings).map(outcome).collect();
    }

    /// A configuration one or two steps away.
    pub fn neighbour(&self, rng: &mut Rng) -> Option<Config> {
        let (params, mut values) = (self.config.kernel.params, self.config.values().to_vec());
        for _ in 0..rng.usize(1..=2) {
            let axis = rng.choice(
                (0..params.len())
                    .filter(|&axis| is_searched(&params[axis]))
                    .collect::<Vec<_>>(),
            )?;
            let place = params[axis]
                .values
                .iter()
                .position(|&value| value == values[axis])?;
            let places = [
                place.wrapping_sub(1),
                place + 1,
                rng.usize(..params[axis].values.len()),
            ];
            values[axis] = *params[axis].values.get(places[rng.usize(..3)])?;
        }
        Config::new(self.config.kernel, &values)
    }
}

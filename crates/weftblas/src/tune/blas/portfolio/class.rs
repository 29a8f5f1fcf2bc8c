//! The search for one type and storage order: what to build and time next, and what came of it.

use std::collections::VecDeque;

use fastrand::Rng;
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::candidate::{Candidate, Stage, is_searched};
use super::pick::{Outcomes, pick, served};
use super::shapes;
use crate::db::{Portfolio, Row, Table};
use crate::family::gemm::{Cut, LANDMARKS, Member, Prediction, Problem};
use crate::family::{Config, Key};
use crate::routine::call::Call;
use crate::tune::Failure;
use crate::tune::blas::outcome::Change;
use crate::tune::blas::runner::Timing;
use crate::tune::blas::survey::Survey;
use crate::types::{Precision, Result};

/// The shapes that a newcomer is screened on.
const SCREENED: usize = 8;
/// The most shapes that a candidate is timed on at one stage. On the rest, its costs speak for it.
const SAMPLED: usize = 48;
/// The shapes, none of them fitted on, on which the old portfolio and the new meet.
const FRESH: usize = 16;
/// A candidate that is predicted to be so many times slower than the fastest is not timed.
const HOPELESS: f32 = 2.2;

pub struct Class {
    pub key: Key,
    pub weight: f64,
    /// Those that are fitted on, then the fresh ones.
    pub shapes: Vec<(Call, Problem)>,
    fitted: usize,
    pub incumbent: Portfolio,
    pub seeds: VecDeque<Config>,
    /// Seeds of slower kinds of kernel, for when the incumbent's kind does not run here.
    reserve: VecDeque<Config>,
    pub candidates: Vec<Candidate>,
    /// Indices of candidates.
    pub members: Vec<usize>,
    /// For each shape, the least time of any candidate that can be picked.
    fastest: Vec<f32>,
    /// The members that last met the incumbent, and what was stored then.
    pub settled: Option<(Vec<usize>, Change)>,
    rng: Rng,
}

impl Class {
    /// With `count` shapes to fit on. `None` if no call has this key.
    pub fn new(
        table: &Table,
        survey: &mut Survey,
        key: Key,
        precision: Precision,
        weight: f64,
        count: usize,
    ) -> Result<Option<Self>> {
        let (info, mut rng, mut shapes) =
            (table.info(), Rng::with_seed(key.class.into()), Vec::new());
        let room = (info.global_memory / 16)
            .min(info.max_allocation / 2)
            .min(2 << 30) as usize;
        for place in 0..4 * (count + FRESH) {
            let call = shapes::draw(info, &key, precision, place, &mut rng)?;
            let fits = call
                .operands()
                .iter()
                .all(|operand| (operand.layout().span().1 as usize) < room / key.dtype.size());
            if fits && shapes.len() < count + FRESH {
                let own = survey.product(&call)?.filter(|problem| {
                    Key {
                        bucket: key.bucket,
                        ..problem.key()
                    } == key
                });
                shapes.extend(own.map(|problem| (call, problem)));
            }
        }
        let Some(incumbent) = table.portfolio(&key).filter(|_| shapes.len() > FRESH) else {
            return Ok(None);
        };
        let at = |sizes: &[usize; 4]| Key::new(key.family, key.dtype, key.class, sizes);
        let lists = Vec::from_iter(LANDMARKS.iter().map(|sizes| table.seeds(&at(sizes))));
        let ranked = (0..12).flat_map(|place| lists.iter().filter_map(move |list| list.get(place)));
        let members = incumbent.members.iter().map(|member| &member.config);
        let usual = incumbent.members[0].config;
        let is_alike = |config: &Config| match info.kind {
            DeviceKind::Cpu => config.kernel == usual.kernel,
            _ => !table.is_outclassed(&key, config, Some(&usual)),
        };
        let fitted = shapes.len() - FRESH;
        let (seeds, mut reserve): (VecDeque<_>, _) =
            members.chain(ranked).copied().partition(is_alike);
        reserve.retain(|_| info.kind != DeviceKind::Cpu);
        Ok(Some(Self {
            key,
            weight,
            fitted,
            shapes,
            seeds,
            reserve,
            incumbent,
            candidates: Vec::new(),
            members: Vec::new(),
            fastest: vec![f32::INFINITY; fitted],
            settled: None,
            rng,
        }))
    }

    /// Whether it has not been tried.
    pub fn is_new(&self, config: &Config) -> bool {
        let is_same = |other: &Config| {
            let mut values = config
                .kernel
                .params
                .iter()
                .zip(config.values())
                .zip(other.values());
            other.kernel == config.kernel
                && values.all(|((param, a), b)| !is_searched(param) || a == b)
        };
        !self
            .candidates
            .iter()
            .any(|candidate| is_same(&candidate.config))
    }

    fn is_incumbent(&self, config: &Config) -> bool {
        self.incumbent
            .members
            .iter()
            .any(|member| member.config == *config)
    }

    /// Adds a seed, or else a neighbour of a member. Gives its index.
    pub fn propose(&mut self, info: &DeviceInfo) -> Option<usize> {
        for _ in 0..200 {
            let seed = self.seeds.pop_front();
            let config = seed.or_else(|| {
                // By the shapes that they serve, with a chance for those that serve few.
                let by_use = served(
                    &self.outcomes(),
                    &self.members,
                    self.rng.clone().usize(..self.fitted),
                );
                let any = self.rng.choice(self.members.iter().copied())?;
                let parent = by_use
                    .filter(|_| self.rng.bool())
                    .map_or(any, |(member, _)| member);
                self.candidates[parent].neighbour(&mut self.rng)
            });
            let admitted = config.filter(|config| {
                self.key.family.accepts(info, &self.key, config) && self.is_new(config)
            });
            if let Some(candidate) = admitted.and_then(|config| self.candidate(info, config)) {
                self.candidates.push(candidate);
                return Some(self.candidates.len() - 1);
            }
        }
        None
    }

    fn candidate(&self, info: &DeviceInfo, config: Config) -> Option<Candidate> {
        let models = self.shapes[..self.fitted]
            .iter()
            .map(|(_, problem)| problem.model(info, &config));
        let models: Vec<_> = models.collect::<Option<_>>()?;
        // A loop that sizes its tiles for each call has nothing to search: its usual programs hold all others.
        if models[0].is_persistent()
            && !self.is_incumbent(&config)
            && !self.key.family.defaults(info, &self.key).contains(&config)
        {
            return None;
        }
        let estimate = self.shapes[0].1.estimate(info, config)?.costs;
        Some(Candidate {
            config,
            stage: if self.is_incumbent(&config) {
                Stage::Sampling
            } else {
                Stage::Screening
            },
            programs: Vec::new(),
            estimate,
            costs: estimate,
            models,
            timings: vec![Vec::new(); self.fitted],
            outcomes: Vec::new(),
        })
    }

    fn outcomes(&self) -> Vec<Option<Outcomes<'_>>> {
        let candidates = self.candidates.iter();
        candidates
            .map(|candidate| candidate.can_be_picked().then_some(&candidate.outcomes[..]))
            .collect()
    }

    /// What each shape takes under the portfolio so far.
    fn current(&self) -> Vec<f32> {
        let outcomes = self.outcomes();
        let time =
            |shape| served(&outcomes, &self.members, shape).map_or(f32::INFINITY, |(_, time)| time);
        (0..self.fitted).map(time).collect()
    }

    /// The shapes and cuts to time a candidate on at its stage.
    pub fn trials(&mut self, index: usize) -> Vec<(usize, Cut)> {
        let (current, candidate) = (self.current(), &self.candidates[index]);
        // Estimates rank tiles better than they give times, so they are held against the members' own.
        let estimated = |candidate: &Candidate, shape: usize| {
            candidate.models[shape]
                .best(&candidate.estimate)
                .microseconds
        };
        let lag = |shape: usize| match candidate.stage {
            Stage::Refining => candidate.outcomes[shape].0 / current[shape],
            _ => {
                let rivals = self
                    .members
                    .iter()
                    .map(|&member| estimated(&self.candidates[member], shape));
                estimated(candidate, shape) / rivals.fold(f32::INFINITY, f32::min)
            }
        };
        let mut lags = Vec::from_iter((0..self.fitted).map(|shape| (lag(shape), shape)));
        lags.iter_mut()
            .for_each(|(lag, _)| *lag *= 1.0 + 0.1 * self.rng.f32());
        lags.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (count, limit) = match candidate.stage {
            Stage::Screening => (SCREENED, 0.0),
            Stage::Refining => (SAMPLED, 1.1),
            _ => (SAMPLED.min(self.fitted / 3), HOPELESS),
        };
        let hopeful = lags
            .partition_point(|(lag, _)| *lag < limit)
            .max(2 * SCREENED)
            .min(lags.len());
        self.rng.shuffle(&mut lags[..hopeful]);
        let cuts =
            lags[..hopeful]
                .iter()
                .take(count)
                .enumerate()
                .flat_map(|(place, &(_, shape))| {
                    let others = matches!(candidate.stage, Stage::Sampling) && place % 2 == 0;
                    let cuts = candidate.cuts_to_time(shape, others.into(), &mut self.rng);
                    cuts.into_iter().map(move |cut| (shape, cut))
                });
        cuts.collect()
    }

    pub fn timing(&self, config: usize, shape: usize, cut: Cut) -> Timing {
        Timing {
            config,
            shape: self.shapes[shape].0,
            cut,
        }
    }

    /// Takes in the seconds of a candidate's `trials`, and moves it on a stage.
    pub fn timed(
        &mut self,
        info: &DeviceInfo,
        index: usize,
        trials: &[(usize, Cut)],
        seconds: &[Option<f64>],
    ) {
        let (current, candidate) = (self.current(), &mut self.candidates[index]);
        let mut gain = 0.0;
        for (&(shape, cut), time) in trials.iter().zip(seconds) {
            let Some(microseconds) = time.map(|seconds| seconds as f32 * 1e6) else {
                continue;
            };
            candidate.timings[shape].push((cut, microseconds));
            // A loss counts for little, since that shape would stay with its member.
            let gained = (current[shape] / microseconds).ln().min(1.0);
            gain += if gained > 0.0 {
                gained
            } else {
                (0.2 * gained).max(-0.01)
            };
        }
        let resident_varies = info.kind != DeviceKind::Cpu && !candidate.models[0].is_persistent();
        candidate.stage = match candidate.stage {
            Stage::Screening if gain < 0.005 * SCREENED as f32 => Stage::Rejected,
            Stage::Screening => Stage::Sampling,
            Stage::Sampling => Stage::Refining,
            _ => Stage::Fitted,
        };
        if matches!(candidate.stage, Stage::Refining | Stage::Fitted) {
            candidate.fit(&self.fastest, resident_varies);
        }
        if candidate.can_be_picked() {
            self.repick();
        }
    }

    pub fn failed(&mut self, index: usize, failure: Failure) {
        self.candidates[index].stage = Stage::Failed(failure);
        let has_failed = |member: &Member| {
            let mut candidates = self.candidates.iter();
            candidates
                .any(|own| own.config == member.config && matches!(own.stage, Stage::Failed(_)))
        };
        if self.incumbent.members.iter().all(has_failed) {
            self.seeds.append(&mut self.reserve);
        }
        self.repick();
    }

    fn repick(&mut self) {
        let outcomes = self.outcomes();
        let fastest = |shape: usize| {
            outcomes
                .iter()
                .flatten()
                .map(|each| each[shape].1)
                .fold(f32::INFINITY, f32::min)
        };
        self.fastest = (0..self.fitted).map(fastest).collect();
        self.members = pick(&self.outcomes(), &self.members, &self.fastest);
    }

    /// Whether its members differ from those that were last stored.
    pub fn is_unsettled(&self) -> bool {
        !self.members.is_empty()
            && self
                .settled
                .as_ref()
                .is_none_or(|(members, _)| *members != self.members)
    }

    /// The members by the number of shapes that they serve, each with its median seconds there.
    fn ranked(&self) -> Vec<(Member, f64)> {
        let outcomes = self.outcomes();
        let mut ranked = Vec::from_iter(self.members.iter().map(|&member| {
            let shapes =
                (0..self.fitted).filter_map(|shape| served(&outcomes, &self.members, shape));
            let mut times = Vec::from_iter(
                shapes
                    .filter(|(own, _)| *own == member)
                    .map(|(_, time)| time),
            );
            times.sort_by(f32::total_cmp);
            (
                times.len(),
                self.candidates[member].member(),
                times.get(times.len() / 2).copied(),
            )
        }));
        ranked.sort_by_key(|(count, ..)| std::cmp::Reverse(*count));
        ranked
            .into_iter()
            .map(|(_, member, time)| (member, f64::from(time.unwrap_or(1.0)) / 1e6))
            .collect()
    }

    /// The configurations and timings of a final: the old choice and the new, twice over, on each
    /// fresh shape where they differ.
    pub fn final_round(&self, info: &DeviceInfo) -> (Vec<Config>, Vec<Timing>) {
        let new = Vec::from_iter(self.ranked().into_iter().map(|(member, _)| member));
        let (mut configs, mut timings) = (Vec::new(), Vec::new());
        for (shape, (_, problem)) in self.shapes.iter().enumerate().skip(self.fitted) {
            let [old, new] =
                [&self.incumbent.members, &new].map(|members| problem.choose(info, members));
            // One whose program failed, or was not built in time, sits the final out.
            let has_run = |(config, _): &(Config, _)| {
                self.candidates
                    .iter()
                    .any(|candidate| candidate.config == *config && candidate.can_be_picked())
            };
            let old = old.filter(has_run).or(new);
            let run = |choice: Option<(Config, Prediction)>| {
                choice.map(|(config, best)| (config, best.cut))
            };
            if run(old) == run(new) {
                continue;
            }
            for (config, best) in [old, new, new, old].into_iter().flatten() {
                timings.push(self.timing(configs.len(), shape, best.cut));
                configs.push(config);
            }
        }
        (configs, timings)
    }

    /// The row to store after a final: the new portfolio, unless the old one was faster and sound.
    pub fn settle(&mut self, info: &DeviceInfo, seconds: &[Option<f64>]) -> Row {
        let logs = seconds
            .chunks_exact(4)
            .filter_map(|four| Some([four[0]?, four[1]?, four[2]?, four[3]?].map(f64::ln)));
        let logs = Vec::from_iter(logs);
        let mean = |of: &dyn Fn(&[f64; 4]) -> f64| logs.iter().map(of).sum::<f64>() / FRESH as f64;
        let gain = mean(&|[a, b, c, d]| (a + d - b - c) / 2.0);
        // Twice the standard error, from how far the two meetings on each shape disagree.
        let noise = (mean(&|[a, b, c, d]| (a - b - d + c).powi(2)) / FRESH as f64).sqrt();
        let (mut members, mut speedup) = (self.ranked(), gain.exp());
        let has_failed = |candidate: &Candidate| {
            matches!(candidate.stage, Stage::Failed(_)) && self.is_incumbent(&candidate.config)
        };
        if gain < -noise.max(0.01) && !self.candidates.iter().any(has_failed) {
            let usual = members[0].1;
            (members, speedup) = (
                Vec::from_iter(self.incumbent.members.iter().map(|&member| (member, usual))),
                1.0,
            );
        }
        let row = Row::portfolio(info, &self.key, &members);
        let change = Change {
            before: self
                .incumbent
                .members
                .iter()
                .map(|member| member.config)
                .collect(),
            after: members.iter().map(|(member, _)| member.config).collect(),
            seconds: members.first().map_or(0.0, |(_, seconds)| *seconds),
            speedup,
            noise,
        };
        self.settled = Some((self.members.clone(), change));
        row
    }
}

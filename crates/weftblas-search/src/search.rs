//! The strategy: seeds first, then local search whose moves a model puts in order.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};

use fastrand::Rng;

use crate::features::Features;
use crate::model::{Model, Weights};
use crate::{Point, Space};

/// Random points that an unguided search hands out before it trusts the model.
const OPENING: usize = 12;
/// A guided search stays close to its leaders for this many points: its budget may be tiny.
const CAUTIOUS: usize = 10;
/// How many of the fastest points have their neighbours considered.
const LEADERS: usize = 5;
/// Standard deviations of benefit of the doubt that an untried point gets, while the search stays
/// close to good starting points and otherwise.
const OPTIMISM: [f32; 2] = [0.7, 2.6];
/// And this many more for each of its sizes that is a power of two.
const ROUND_FAVOUR: f32 = 0.5;
/// Measurements without progress after which the search starts to roam.
const PATIENCE: usize = 12;
/// The model's cost is cubic, so it sees only this many measurements: the fastest.
const REMEMBERED: usize = 100;
/// The most neighbours that one [`Search::ask`] ranks.
const MAX_NEIGHBOURS: usize = 500;

/// A search for the fastest point of a [`Space`], driven by [`ask`](Self::ask) and
/// [`tell`](Self::tell). The same seed and answers give the same proposals.
#[derive(Debug)]
pub struct Search {
    space: Space,
    rng: Rng,
    seeds: VecDeque<Point>,
    known: HashSet<Point>,
    pending: Vec<Point>,
    /// Fastest first; a failure took for ever.
    measured: Vec<(Point, f64)>,
    features: Features,
    weights: Weights,
    /// Its own proposals since the last clear improvement.
    stalled: usize,
    /// Whether it was given points to start from, which are then worth more than random ones.
    guided: bool,
    handed_out: usize,
}

impl Search {
    /// Starts a search; `seed` fixes its random choices.
    pub fn new(space: Space, seed: u64) -> Self {
        let features = Features::new(&space);
        Self {
            space,
            rng: Rng::with_seed(seed),
            seeds: VecDeque::new(),
            known: HashSet::new(),
            pending: Vec::new(),
            measured: Vec::new(),
            weights: Weights::new(features.expected_weights()),
            features,
            stalled: 0,
            guided: false,
            handed_out: 0,
        }
    }

    /// The space being searched.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// Queues a starting point, such as another device's winner, ahead of the search's own
    /// proposals. One that is invalid here becomes the nearest that is valid.
    pub fn suggest(&mut self, point: Point) {
        self.guided = true;
        if self.space.allows(&point) {
            self.seeds.push_back(point);
        } else {
            self.seeds.extend(self.space.nearest(&point));
        }
    }

    /// Up to `count` valid points never proposed or told before. More may be asked for while
    /// answers are outstanding. With none outstanding, an empty batch means that the search is over.
    pub fn ask(&mut self, count: usize) -> Vec<Point> {
        let already = self.pending.len();
        let wanted = already.saturating_add(count);
        while self.pending.len() < wanted
            && let Some(seed) = self.seeds.pop_front()
        {
            self.hand_out(seed);
        }
        let blind = |search: &Self| {
            search.best().is_none() || (!search.guided && search.known.len() < OPENING)
        };
        if self.pending.len() < wanted && blind(self) {
            let mut drawn = self.space.sample(64, &mut self.rng);
            drawn.sort_by_key(|point| Reverse(self.features.roundness(point)));
            for point in drawn {
                if self.pending.len() < wanted && blind(self) {
                    self.hand_out(point);
                }
            }
        }
        if self.pending.len() < wanted {
            self.propose(wanted);
        }
        self.pending[already..].to_vec()
    }

    /// Records a point's time in any unit, or `None` if it failed. It need not have been asked
    /// for. Telling a point again replaces its time.
    pub fn tell(&mut self, point: Point, time: Option<f64>) {
        if point.len() != self.space.parameters().len() {
            return;
        }
        let time = time.filter(|&t| t > 0.0).unwrap_or(f64::INFINITY);
        let improves = self.best().is_none_or(|(_, best)| time < 0.99 * best);
        let was_asked = usize::from(self.pending.contains(&point));
        self.stalled = if improves {
            0
        } else {
            self.stalled + was_asked
        };
        self.pending.retain(|other| *other != point);
        if self.known.insert(point.clone()) {
            self.guided = true;
        } else {
            self.measured.retain(|(other, _)| *other != point);
        }
        let place = self.measured.partition_point(|&(_, other)| other <= time);
        self.measured.insert(place, (point, time));
    }

    /// The fastest point so far, and its time.
    pub fn best(&self) -> Option<(&[u32], f64)> {
        self.ranking().next()
    }

    /// The points that ran, fastest first, with their times.
    pub fn ranking(&self) -> impl Iterator<Item = (&[u32], f64)> {
        let ran = self.measured.iter().take_while(|(_, t)| t.is_finite());
        ran.map(|(point, time)| (point.as_slice(), *time))
    }

    fn changes_from_best(&self, point: &[u32]) -> Option<usize> {
        let (best, _) = self.best()?;
        Some(best.iter().zip(point).filter(|(a, b)| a != b).count())
    }

    /// Whether `point` lies outside the best point's valley.
    fn is_far(&self, point: &[u32]) -> bool {
        let changes = self.changes_from_best(point);
        changes.is_some_and(|changes| changes as f64 >= 0.45 * self.space.varied() as f64)
    }

    fn is_adventurous(&self) -> bool {
        !self.guided || self.handed_out >= CAUTIOUS
    }

    fn hand_out(&mut self, point: Point) {
        if self.known.insert(point.clone()) {
            self.pending.push(point);
            self.handed_out += 1;
        }
    }

    /// Untried neighbours of the leading points, and some random points as a way out of a valley.
    fn candidates(&mut self) -> Vec<Point> {
        let mut found = Vec::new();
        let mut centres: Vec<&Point> = self.measured.iter().map(|(point, _)| point).collect();
        if let Some(rival) = centres.iter().position(|point| self.is_far(point)) {
            centres[1.min(rival)..=rival].rotate_right(1);
        }
        for (rank, centre) in centres.into_iter().chain(&self.pending).enumerate() {
            if found.len() >= MAX_NEIGHBOURS || (rank >= LEADERS && found.len() >= 64) {
                break;
            }
            let mut around = self.space.neighbours(centre);
            around.retain(|point| !self.known.contains(point));
            self.rng.shuffle(&mut around);
            around.truncate(MAX_NEIGHBOURS / 2);
            found.append(&mut around);
        }
        if self.is_adventurous() || found.is_empty() {
            found.extend(self.space.sample(100, &mut self.rng));
        }
        found.retain(|point| !self.known.contains(point));
        found.sort_unstable();
        found.dedup();
        self.rng.shuffle(&mut found);
        found
    }

    /// Speeds, standardised, and shaped so that the model spends itself on the fast points: they
    /// are squared, and failures and cliffs count as no worse than any other slow point.
    fn scores(&self) -> Vec<f32> {
        let remembered = &self.measured[..self.measured.len().min(REMEMBERED)];
        let ran = remembered.partition_point(|(_, time)| time.is_finite());
        if ran == 0 {
            return vec![0.0; remembered.len()];
        }
        let (fastest, slow) = (remembered[0].1, remembered[3 * ran / 4].1);
        let score = |(_, time): &(Point, f64)| (fastest / time.min(slow)).powi(2) as f32;
        let speeds = Vec::from_iter(remembered.iter().map(score));
        let count = speeds.len() as f32;
        let mean = speeds.iter().sum::<f32>() / count;
        let variance = speeds.iter().map(|s| (s - mean).powi(2)).sum::<f32>() / count;
        let deviation = variance.sqrt().max(1e-6);
        speeds.iter().map(|s| (s - mean) / deviation).collect()
    }

    /// Whether `point` is of the kind whose turn it is. A narrow optimum is one that the model
    /// cannot foresee, so every other proposal changes one parameter of the best point. Once
    /// progress stalls, the rest look for another valley.
    fn is_due(&self, point: &[u32]) -> bool {
        match self.known.len().is_multiple_of(2) {
            true => self.stalled >= PATIENCE && self.is_far(point),
            false => self.is_adventurous() && self.changes_from_best(point) == Some(1),
        }
    }

    fn propose(&mut self, wanted: usize) {
        let scores = self.scores();
        let measured = self.measured[..scores.len()].iter().map(|(point, _)| point);
        let model = Model::fit(&self.features.table(measured), &scores, &mut self.weights);
        let points = [self.pending.clone(), self.candidates()].concat();
        let mut beliefs = model.predict(self.features.table(points.iter()), points.len());
        (0..self.pending.len()).for_each(|index| beliefs.assume(index));

        let optimism = OPTIMISM[usize::from(self.is_adventurous())];
        let mut open = Vec::from_iter(self.pending.len()..points.len());
        while self.pending.len() < wanted {
            let merit = |(place, &index): (usize, &usize)| {
                let favour = ROUND_FAVOUR * self.features.roundness(&points[index]) as f32;
                let promise = beliefs.promise(index, optimism + favour);
                (self.is_due(&points[index]), promise, place)
            };
            let merits = open.iter().enumerate().map(merit);
            let most = merits.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let Some((_, _, place)) = most else { break };
            let index = open.swap_remove(place);
            beliefs.assume(index);
            self.hand_out(points[index].clone());
        }
    }
}

//! All that is known about one key: what was tried, what leads, and what to try next.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use weftblas_cl::DeviceInfo;

use super::kernel_search::KernelSearch;
use crate::family::{Config, Kernel, Key};
use crate::routine::call::Call;
use crate::tune::Failure;
use crate::tune::protocol::Answer;

/// The most challengers in a final.
const CHALLENGERS: usize = 2;

pub struct Target {
    pub shape: Call,
    pub key: Key,
    /// Calls, or a share of attention: see `Options::weigh_by_time`.
    pub weight: f64,
    /// The configuration that calls got before this run, once it is known to run.
    pub incumbent: Option<Config>,
    /// The incumbent, until a final replaces it.
    pub champion: Option<Config>,
    /// The champion's speed over the incumbent's, from the finals between them.
    pub speedup: f64,
    /// The largest scatter of those finals' times, as a fraction of them.
    pub noise: f64,
    /// The verified configuration that the database holds from this run, with its speed-up.
    pub stored: Option<(Config, f64)>,
    /// Where only one kernel is searched: the other kernels' present choices, which keep their
    /// places in the row, with their times.
    pub unsearched: Vec<(Config, Option<f64>)>,
    /// The one of those that calls got before this run, if any.
    pub serving: Option<Config>,
    /// Kernels that were hopeless on a similar target, and get no first try here.
    pub pruned: Vec<&'static Kernel>,
    /// The configurations that passed a check.
    pub checked: FxHashSet<Config>,
    /// What the database and the family propose, best first.
    pub starts: VecDeque<Config>,
    /// What an interrupted run measured; taken in once the incumbent has its time.
    pub resumed: Vec<(Config, Result<f64, Failure>)>,
    /// How many of those results were taken in.
    pub inherited: usize,
    /// Seconds a call, fastest first.
    pub ranking: Vec<(Config, f64)>,
    pub failures: Vec<(Config, Failure)>,
    /// When each improvement was found, and its time.
    pub history: Vec<(f64, f64)>,
    /// Compiles since the last improvement.
    pub compiles_since_gain: usize,
    /// Everything that was handed out or ruled out.
    seen: FxHashSet<Config>,
    launches: FxHashMap<u64, Config>,
    beaten: FxHashSet<Config>,
    searches: Vec<KernelSearch>,
}

impl Target {
    /// Only kernels that appear in `starts` are searched; `unsearched` are of other kernels.
    pub fn new(
        info: &Arc<DeviceInfo>,
        shape: Call,
        key: Key,
        weight: f64,
        starts: Vec<Config>,
        unsearched: Vec<Config>,
    ) -> Self {
        let kernels = key
            .family
            .kernels()
            .iter()
            .filter(|&&kernel| starts.iter().any(|config| config.kernel == kernel));
        let searches = kernels.map(|&kernel| KernelSearch::new(info, key, kernel));
        Self {
            shape,
            key,
            weight,
            incumbent: None,
            champion: None,
            speedup: 1.0,
            noise: 0.0,
            serving: None,
            inherited: 0,
            stored: None,
            pruned: Vec::new(),
            unsearched: unsearched
                .into_iter()
                .map(|config| (config, None))
                .collect(),
            checked: FxHashSet::default(),
            searches: searches.collect(),
            starts: starts.into(),
            resumed: Vec::new(),
            ranking: Vec::new(),
            failures: Vec::new(),
            history: Vec::new(),
            compiles_since_gain: 0,
            seen: FxHashSet::default(),
            launches: FxHashMap::default(),
            beaten: FxHashSet::default(),
        }
    }

    pub fn best_seconds(&self) -> Option<f64> {
        Some(self.ranking.first()?.1)
    }

    pub fn seconds(&self, config: &Config) -> Option<f64> {
        Some(self.ranking.iter().find(|(ranked, _)| ranked == config)?.1)
    }

    /// Whether `config` is of a kernel that is searched, and has not been considered yet.
    pub fn is_new(&self, config: &Config) -> bool {
        !self.seen.contains(config) && self.kernels().any(|kernel| kernel == config.kernel)
    }

    /// Marks `config` as considered, and says whether it is worth timing. `launches` identifies
    /// what it runs: nothing if it does not fit, and perhaps the same as another configuration.
    pub fn claim(&mut self, config: Config, launches: Option<u64>) -> bool {
        self.seen.insert(config);
        let twin = launches.map(|launches| *self.launches.entry(launches).or_insert(config));
        if twin != Some(config) {
            self.tell(&config, twin.and_then(|twin| self.seconds(&twin)));
        }
        twin == Some(config)
    }

    /// Records a first time, measured `at` seconds into the run. The first of all is the incumbent's.
    pub fn measured(&mut self, config: Config, seconds: f64, at: f64) {
        if let Some((_, time)) = self
            .unsearched
            .iter_mut()
            .find(|(other, _)| *other == config)
        {
            *time = Some(seconds);
            return;
        }
        if self.best_seconds().is_none_or(|best| seconds < best) {
            self.history.push((at, seconds));
        }
        if self
            .best_seconds()
            .is_some_and(|best| seconds < 0.98 * best)
        {
            self.compiles_since_gain = 0;
        }
        self.rank(config, seconds);
        self.incumbent.get_or_insert(config);
        self.champion.get_or_insert(config);
        for (earlier, result) in std::mem::take(&mut self.resumed) {
            if !self.is_new(&earlier) {
                continue;
            }
            self.inherited += 1;
            match result {
                Ok(seconds) => self.measured(earlier, seconds, at),
                Err(failure) => self.failed(earlier, failure),
            }
        }
    }

    pub fn failed(&mut self, config: Config, failure: Failure) {
        tracing::info!(shape = %self.shape, %config, %failure, "a candidate failed");
        self.ranking.retain(|(ranked, _)| *ranked != config);
        self.tell(&config, None);
        self.failures.push((config, failure));
        if self.champion == Some(config) {
            let still_ranked = self
                .incumbent
                .filter(|incumbent| self.seconds(incumbent).is_some());
            self.incumbent = still_ranked.or(self.ranking.first().map(|(leader, _)| *leader));
            let stored = self.stored.filter(|(stored, _)| *stored != config);
            (self.champion, self.speedup) = stored
                .map_or((self.incumbent, 1.0), |(stored, speedup)| {
                    (Some(stored), speedup)
                });
            self.beaten.clear();
        }
    }

    fn timed_champion(&self) -> Option<(Config, f64)> {
        Some((self.champion?, self.seconds(&self.champion?)?))
    }

    /// The timed configurations of `kernel`, fastest first.
    pub fn ranking_of(&self, kernel: &Kernel) -> impl Iterator<Item = &(Config, f64)> {
        (self.ranking.iter()).filter(move |(config, _)| config.kernel == kernel)
    }

    /// The champion, then the untested rivals that take less than `margin` times as long.
    pub fn finalists(&self, margin: f64) -> Vec<Config> {
        let Some((champion, to_beat)) = self.timed_champion() else {
            return Vec::new();
        };
        let limit = (to_beat * margin).min(self.best_seconds().unwrap_or(to_beat) * 1.1);
        let close = self
            .ranking
            .iter()
            .take_while(|(_, seconds)| *seconds < limit)
            .map(|(config, _)| *config);
        let rivals = close.filter(|config| *config != champion && !self.beaten.contains(config));
        std::iter::once(champion)
            .chain(rivals.take(CHALLENGERS))
            .collect()
    }

    /// What a row holds beside the champion: the incumbent, and each other kernel's fastest.
    pub fn fallbacks(&self) -> Vec<Config> {
        let mut kernels: Vec<_> = self
            .champion
            .iter()
            .map(|champion| champion.kernel)
            .collect();
        let mut ranked: Vec<Config> = self.ranking.iter().map(|(config, _)| *config).collect();
        ranked.retain(|config| {
            let leads_its_kernel = !kernels.contains(&config.kernel);
            kernels.push(config.kernel);
            leads_its_kernel || (Some(*config) == self.incumbent && self.incumbent != self.champion)
        });
        ranked.extend(self.timed_unsearched().map(|(config, _)| config));
        ranked
    }

    fn timed_unsearched(&self) -> impl Iterator<Item = (Config, f64)> {
        self.unsearched
            .iter()
            .filter_map(|&(config, seconds)| Some((config, seconds?)))
    }

    /// The champion and its checked fallbacks, with their times, in the order that calls try them.
    pub fn row(&self) -> Vec<(Config, f64)> {
        let Some((champion, to_beat)) = self.timed_champion() else {
            return Vec::new();
        };
        // A fallback that did not win a final is not faster, whatever one measurement said.
        let fallbacks = self
            .fallbacks()
            .into_iter()
            .filter_map(|config| Some((config, self.seconds(&config)?.max(to_beat))));
        let mut row: Vec<_> = std::iter::once((champion, to_beat))
            .chain(fallbacks)
            .chain(self.timed_unsearched())
            .collect();
        row.retain(|(config, _)| self.checked.contains(config));
        row.sort_by(|a, b| a.1.total_cmp(&b.1));
        row
    }

    /// Takes in a final between [`finalists`](Self::finalists); with no times, one that broke off.
    pub fn record_final(
        &mut self,
        finalists: &[Config],
        Answer {
            times,
            winner,
            noise,
            ..
        }: &Answer,
    ) {
        self.beaten.extend(finalists);
        let Some((winner, &Some(winning))) =
            winner.and_then(|winner| Some((winner, times.get(winner)?)))
        else {
            return;
        };
        for (config, seconds) in finalists.iter().zip(times) {
            seconds.inspect(|seconds| self.rank(*config, *seconds));
        }
        self.speedup *= times[0].map_or(1.0, |defending| defending / winning);
        if winner != 0 {
            self.noise = self.noise.max(noise[0]).max(noise[winner]);
        }
        self.champion = Some(finalists[winner]);
        // One final among near equals is enough.
        let outclassed = self
            .ranking
            .iter()
            .filter(|(_, seconds)| *seconds >= 0.97 * winning);
        self.beaten.extend(outclassed.map(|(config, _)| *config));
    }

    /// The best speed of `kernel` over the best of all, if it has been timed.
    pub fn relative_speed(&self, kernel: &Kernel) -> Option<f64> {
        let (_, fastest) = self.ranking_of(kernel).next()?;
        Some(self.best_seconds()? / fastest)
    }

    /// Whether `kernel` has had its chance here and is far behind.
    pub fn has_given_up_on(&self, kernel: &Kernel) -> bool {
        let Some(relative_speed) = self.relative_speed(kernel) else {
            return self.champion.is_some() && self.pruned.contains(&kernel);
        };
        let tries = self.ranking_of(kernel).take(4).count();
        relative_speed < [0.25, 0.45, 0.6, 0.7][tries - 1]
    }

    /// The kernels that are searched.
    pub fn kernels(&self) -> impl Iterator<Item = &'static Kernel> {
        self.searches.iter().map(|search| search.kernel)
    }

    /// The search's next proposal. Kernels get turns in steep proportion to their best speed.
    pub fn ask(&mut self) -> Option<Config> {
        loop {
            let open =
                self.searches.iter().enumerate().filter(|(_, search)| {
                    !search.exhausted && !self.has_given_up_on(search.kernel)
                });
            let turns = open.filter_map(|(index, search)| {
                Some((
                    index,
                    (search.asked + 1) as f64 / self.relative_speed(search.kernel)?.powi(8),
                ))
            });
            let (index, _) = turns.min_by(|a, b| a.1.total_cmp(&b.1))?;
            let proposal = self.searches[index].ask();
            if let Some(config) = proposal.filter(|config| !self.seen.contains(config)) {
                return Some(config);
            }
        }
    }

    fn rank(&mut self, config: Config, seconds: f64) {
        self.ranking.retain(|(ranked, _)| *ranked != config);
        self.ranking.insert(
            self.ranking.partition_point(|(_, other)| *other <= seconds),
            (config, seconds),
        );
        self.tell(&config, Some(seconds));
    }

    fn tell(&mut self, config: &Config, seconds: Option<f64>) {
        self.seen.insert(*config);
        for search in &mut self.searches {
            search.tell(config, seconds);
        }
    }
}

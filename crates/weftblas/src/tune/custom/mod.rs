//! Tuning a kernel that is not the library's: how it is described, and what comes back.

mod runner;
mod session;

use std::ops::Index;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::Pod;
use weftblas_search::{Point, Search, Space};

use self::runner::Argument;
pub(super) use self::runner::{Request, Runner};
use super::{Failure, MAX_BUDGET};
use crate::runtime::Device;
use crate::types::{Error, Result};

/// A value for each parameter. Index it by name: `candidate["TILE"]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    names: Arc<[String]>,
    values: Point,
}

impl Candidate {
    /// The value of the parameter called `name`.
    pub fn get(&self, name: &str) -> Option<u32> {
        self.iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value)
    }

    /// The parameters' names and values, in the order in which they were declared.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u32)> {
        self.names
            .iter()
            .map(String::as_str)
            .zip(self.values.iter().copied())
    }

    /// The options that make the compiler build this candidate: `-DTILE=16 -DUNROLL=4`.
    pub fn build_options(&self) -> String {
        self.iter()
            .map(|(name, value)| format!("-D{name}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Index<&str> for Candidate {
    type Output = u32;

    /// # Panics
    /// If there is no such parameter; [`get`](Self::get) does not.
    fn index(&self, name: &str) -> &u32 {
        let place = self.names.iter().position(|known| known == name);
        &self.values[place.unwrap_or_else(|| panic!("no parameter is called {name:?}"))]
    }
}

/// How many work-groups a launch has along each axis, and how many work-items each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    groups: [usize; 3],
    group_size: [usize; 3],
}

impl Grid {
    /// `groups` work-groups of `group_size` work-items. Unused axes are 1.
    pub fn new(groups: [usize; 3], group_size: [usize; 3]) -> Self {
        Self { groups, group_size }
    }
}

/// What one launch left in the output buffers.
#[derive(Debug)]
pub struct Outputs<'a>(Vec<&'a [u8]>);

impl Outputs<'_> {
    /// The output that was declared `index`th among the outputs; empty if there is none.
    pub fn get<T: Pod>(&self, index: usize) -> Vec<T> {
        self.0
            .get(index)
            .map_or_else(Vec::new, |bytes| bytemuck::pod_collect_to_vec(bytes))
    }
}

/// One candidate, and its seconds a launch or its failure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The candidate.
    pub candidate: Candidate,
    /// How it did.
    pub outcome: Result<f64, Failure>,
}

/// The result of [`KernelTuner::run`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// The fastest candidate that passed the check, with its seconds a launch; `None` if none did.
    pub best: Option<(Candidate, f64)>,
    /// Every candidate that was tried, in order.
    pub trials: Vec<Trial>,
}

type Constraint = Arc<dyn Fn(&Candidate) -> bool + Send + Sync>;

/// Finds the fastest compile-time parameters for an OpenCL kernel.
///
/// Each parameter reaches the source as a macro. Arguments are declared in the kernel's order.
/// Outputs are followed by guard zones, and start each checked launch with their declared contents.
///
/// ```no_run
/// use weftblas::tune::{Grid, KernelTuner, serve_if_worker};
///
/// serve_if_worker();
/// let source = "kernel void twice(global float *x) {
///     for (int i = 0; i < WORK; i++) x[get_global_id(0) * WORK + i] *= 2;
/// }";
/// let tuned = KernelTuner::new(source, "twice")
///     .parameter("WORK", [1, 2, 4, 8])
///     .parameter("GROUP", [32, 64, 128, 256])
///     .constraint(|c| c["WORK"] * c["GROUP"] <= 1024)
///     .output(&vec![1f32; 1 << 20])
///     .run(
///         &weftblas::Device::open_default()?,
///         |c| Grid::new([(1 << 20) / (c["WORK"] * c["GROUP"]) as usize, 1, 1], [c["GROUP"] as usize, 1, 1]),
///         |outputs| outputs.get::<f32>(0).iter().all(|&x| x == 2.0),
///     )?;
/// println!("{:?}", tuned.best);
/// # Ok::<(), weftblas::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct KernelTuner {
    source: String,
    entry: String,
    space: Space,
    constraints: Vec<Constraint>,
    starts: Vec<Point>,
    arguments: Vec<Argument>,
    /// The arguments' bytes, one after another.
    data: Vec<u8>,
    budget: Duration,
    timeout: Duration,
    worker: Option<PathBuf>,
    should_stop: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl KernelTuner {
    /// Tunes the kernel called `entry` in the OpenCL C `source`.
    pub fn new(source: impl Into<String>, entry: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            entry: entry.into(),
            space: Space::new(),
            constraints: Vec::new(),
            starts: Vec::new(),
            arguments: Vec::new(),
            data: Vec::new(),
            budget: Duration::from_secs(60),
            timeout: Duration::from_secs(20),
            worker: None,
            should_stop: Arc::new(|| false),
        }
    }

    /// Adds a parameter, whose name is a C identifier.
    pub fn parameter(mut self, name: &str, values: impl IntoIterator<Item = u32>) -> Self {
        self.space = self.space.parameter(name, values);
        self
    }

    /// Adds a condition that candidates must meet.
    pub fn constraint(
        mut self,
        holds: impl Fn(&Candidate) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.constraints.push(Arc::new(holds));
        self
    }

    /// Adds a candidate to try early, as values in the parameters' order. The first one given is
    /// the incumbent, which only a clear win replaces.
    pub fn start(mut self, values: impl IntoIterator<Item = u32>) -> Self {
        self.starts.push(values.into_iter().collect());
        self
    }

    /// Adds an argument that is passed by value.
    pub fn value<T: Pod>(self, value: T) -> Self {
        self.argument(Argument::Value, bytemuck::bytes_of(&value))
    }

    /// The same for one whose type is known only at run time.
    #[doc(hidden)]
    pub fn value_bytes(self, bytes: &[u8]) -> Self {
        self.argument(Argument::Value, bytes)
    }

    /// Ends the search, with no winner, once `should_stop` holds. It is asked several times a second.
    #[doc(hidden)]
    pub fn stop_if(mut self, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.should_stop = Arc::new(should_stop);
        self
    }

    /// Adds a buffer that the kernel only reads.
    pub fn input<T: Pod>(self, contents: &[T]) -> Self {
        self.argument(Argument::Input, bytemuck::cast_slice(contents))
    }

    /// Adds a buffer that the kernel writes, and the check sees.
    pub fn output<T: Pod>(self, contents: &[T]) -> Self {
        self.argument(Argument::Output, bytemuck::cast_slice(contents))
    }

    /// The time to take, unless the candidates run out first. By default a minute.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// How long one candidate may compile, and then run. By default 20 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Starts workers from `program`, such as `weft` of the same version, instead of from this one.
    pub fn worker_program(self, program: impl Into<PathBuf>) -> Self {
        Self {
            worker: Some(program.into()),
            ..self
        }
    }

    /// Searches. `grid` gives each candidate's launch, and `check` says whether its outputs are right.
    ///
    /// A candidate that fails in any way is a [`Trial`], not an error.
    pub fn run(
        &self,
        device: &Device,
        grid: impl Fn(&Candidate) -> Grid,
        check: impl Fn(&Outputs) -> bool,
    ) -> Result<Tuned> {
        self.validate()?;
        let names: Arc<[String]> = self
            .space
            .parameters()
            .map(|(name, _)| name.to_owned())
            .collect();
        let candidate = move |values: &[u32]| Candidate {
            names: names.clone(),
            values: values.to_vec(),
        };
        let (constraints, named) = (self.constraints.clone(), candidate.clone());
        let space = self
            .space
            .clone()
            .constraint(move |values| constraints.iter().all(|holds| holds(&named(values))));
        let mut search = Search::new(space, fastrand::u64(..));
        self.starts
            .iter()
            .for_each(|start| search.suggest(start.clone()));
        session::run(self, device, search, &candidate, &grid, &check)
    }

    fn argument(mut self, kind: fn(usize) -> Argument, bytes: &[u8]) -> Self {
        self.arguments.push(kind(bytes.len()));
        self.data.extend_from_slice(bytes);
        self
    }

    fn validate(&self) -> Result<()> {
        let refuse = |argument, cause: String| Err(Error::invalid(argument, cause));
        for (place, (name, values)) in self.space.parameters().enumerate() {
            let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_identifier
                || values.is_empty()
                || self
                    .space
                    .parameters()
                    .take(place)
                    .any(|(earlier, _)| earlier == name)
            {
                return refuse(
                    "parameter",
                    format!(
                        "{name:?} must be a C identifier, declared once, with at least one value"
                    ),
                );
            }
        }
        let count = self.space.parameters().len();
        if let Some(start) = self.starts.iter().find(|start| start.len() != count) {
            return refuse(
                "start",
                format!("{start:?} needs a value for each of the {count} parameters"),
            );
        }
        if self.budget.max(self.timeout) > MAX_BUDGET {
            return refuse(
                "budget",
                "it and the time-out must be at most 30 days".into(),
            );
        }
        Ok(())
    }
}

impl std::fmt::Debug for KernelTuner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("KernelTuner")
            .field("entry", &self.entry)
            .field("parameters", &self.space)
            .finish_non_exhaustive()
    }
}

//! The tuner of a user's kernel. `weftblas._kernel_tuner` has checked the arguments.

use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use weftblas::internals::set_launcher;
use weftblas::tune::{Candidate, Grid, KernelTuner};

use crate::device::Engine;
use crate::error::{Failure, Result, lock};
use crate::process::enter_driver;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Job {
    source: String,
    name: String,
    parameters: Vec<(String, Vec<u32>)>,
    starts: Vec<Vec<u32>>,
    /// Each is a "value", an "input" or an "output".
    arguments: Vec<(String, Py<PyBytes>)>,
    budget: f64,
    timeout: f64,
    admits: Py<PyAny>,
    grid: Py<PyAny>,
    check: Py<PyAny>,
}

/// The first exception of a callback or a signal's handler, which ends the search.
#[derive(Clone, Default)]
struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    fn unless<R>(&self, callback: impl FnOnce(Python<'_>) -> PyResult<R>) -> Option<R> {
        if lock(&self.0).is_some() {
            return None;
        }
        Python::attach(callback)
            .map_err(|error| *lock(&self.0) = Some(error))
            .ok()
    }
}

fn values(candidate: &Candidate) -> Vec<u32> {
    Vec::from_iter(candidate.iter().map(|(_, value)| value))
}

/// A candidate's values, with its seconds or else its failure.
type Outcome = (Vec<u32>, Option<f64>, Option<String>);

/// The winner, if there is one, and every trial. Workers start as `launcher`'s interpreter with its arguments.
#[pyfunction]
pub fn tune_kernel(
    py: Python<'_>,
    on: &Engine,
    job: Job,
    launcher: (OsString, Vec<OsString>),
) -> Result<(Option<Outcome>, Vec<Outcome>)> {
    enter_driver()?;
    set_launcher(launcher.0, launcher.1);
    let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    let (raised, admits) = (Raised::default(), job.admits);
    let (in_constraint, in_signals) = (raised.clone(), raised.clone());
    let mut tuner = KernelTuner::new(job.source, job.name)
        .budget(duration(job.budget))
        .timeout(duration(job.timeout))
        .constraint(move |own| {
            in_constraint.unless(|py| admits.call1(py, (values(own),))?.is_truthy(py)) == Some(true)
        })
        .stop_if(move || in_signals.unless(|py| py.check_signals()).is_none());
    tuner =
        (job.parameters.into_iter()).fold(tuner, |tuner, (name, own)| tuner.parameter(&name, own));
    tuner = job.starts.into_iter().fold(tuner, KernelTuner::start);
    for (role, bytes) in &job.arguments {
        tuner = match (role.as_str(), bytes.as_bytes(py)) {
            ("value", bytes) => tuner.value_bytes(bytes),
            ("input", bytes) => tuner.input(bytes),
            (_, bytes) => tuner.output(bytes),
        };
    }
    let count = job
        .arguments
        .iter()
        .filter(|(role, _)| role == "output")
        .count();
    let tuned = py.detach(|| {
        tuner.run(
            &on.device,
            |candidate| {
                let grid =
                    raised.unless(|py| job.grid.call1(py, (values(candidate),))?.extract(py));
                // A launch of nothing fails before it can do harm.
                let (groups, group_size) = grid.unwrap_or_default();
                Grid::new(groups, group_size)
            },
            |outputs| {
                let passes = raised.unless(|py| {
                    let bytes = (0..count).map(|index| PyBytes::new(py, &outputs.get::<u8>(index)));
                    job.check.call1(py, (Vec::from_iter(bytes),))?.is_truthy(py)
                });
                passes == Some(true)
            },
        )
    });
    if let Some(error) = lock(&raised.0).take() {
        return Err(Failure::from(error));
    }
    let tuned = tuned?;
    let trials = tuned.trials.iter().map(|trial| {
        let failure = trial.outcome.as_ref().err().map(ToString::to_string);
        (
            values(&trial.candidate),
            trial.outcome.clone().ok(),
            failure,
        )
    });
    let best =
        (tuned.best.as_ref()).map(|(candidate, seconds)| (values(candidate), Some(*seconds), None));
    Ok((best, trials.collect()))
}

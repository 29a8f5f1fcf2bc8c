//! The interleaving pacer.

use std::sync::Mutex;

use pyo3::prelude::*;
use weftblas_interleave::{Lane, Summary};

use crate::argument::{Object, count};
use crate::error::{Failure, Result, lock};

/// Rounds, rate, and the mean round, mean delay, median and 99th percentile in seconds.
type Figures = (u64, f64, f64, f64, f64, f64);

fn figures(summary: Summary) -> Figures {
    let [round, delay, p50, p99] = [
        summary.mean_round,
        summary.mean_delay,
        summary.p50,
        summary.p99,
    ]
    .map(|time| time.as_secs_f64());
    (summary.rounds, summary.rate, round, delay, p50, p99)
}

#[pyclass(frozen, module = "weftblas._native")]
pub struct Pacer(weftblas_interleave::Pacer);

#[pymethods]
impl Pacer {
    #[new]
    fn new(interleave: &str) -> Result<Self> {
        Ok(Self(weftblas_interleave::Pacer::new(
            interleave.parse().map_err(Failure::of_value)?,
        )))
    }

    fn join(&self) -> PacerLane {
        PacerLane(Mutex::new(self.0.join()))
    }

    /// All rounds' figures, the number of lanes, the stagger and whether that has settled.
    fn statistics(&self) -> (Figures, usize, f64, bool) {
        let all = self.0.statistics();
        (
            figures(all.device),
            all.lanes.len(),
            all.stagger,
            all.settled,
        )
    }

    fn reset_statistics(&self) {
        self.0.reset_statistics();
    }
}

#[pyclass(frozen, module = "weftblas._native")]
pub struct PacerLane(Mutex<Lane>);

#[pymethods]
impl PacerLane {
    fn begin(&self, py: Python<'_>) {
        py.detach(|| lock(&self.0).begin());
    }

    fn phase(&self, py: Python<'_>, phase: &Object<'_>) -> Result<()> {
        let phase = count("phase", phase)?;
        py.detach(|| lock(&self.0).phase(phase));
        Ok(())
    }

    /// A round with no `work` is not counted.
    fn end(&self, work: Option<f64>) {
        match work {
            Some(work) => lock(&self.0).end(work),
            None => lock(&self.0).abandon(),
        }
    }

    fn pause(&self) {
        lock(&self.0).pause();
    }
}

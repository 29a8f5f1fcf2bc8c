//! An open device, and running a routine on it.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use weftblas::{Device, DeviceInfo, DeviceKind, Host, RawHandle, Stream, internals};
use weftblas_cl::Queue;

use crate::argument::{Object, python};
use crate::array::Array;
use crate::backlog::wait_for_room;
use crate::error::{Failure, Result, lock};
use crate::process::{driver_is_lost, enter_driver};
use crate::shared_stream::{SharedStream, tunings};
use crate::storage::Pool;

/// Reading or writing an element takes about as long as this many multiply-adds.
const ELEMENT_WORK: f64 = 16.0;

/// The base of `weftblas.Device`.
#[pyclass(frozen, subclass, module = "weftblas._native")]
pub struct Engine {
    pub device: Device,
    /// The caller's queue. Without one, each thread has its own.
    given: Option<Arc<SharedStream>>,
    pub pool: Mutex<Pool>,
    /// Those that no thread is using, each with the count of tunings that it has seen.
    hosts: Mutex<Vec<(Host, u64)>>,
}

#[pymethods]
impl Engine {
    /// The device with `index`, or else the one of `queue`, a `cl_command_queue`. A `sibling` has
    /// the queue's context and device, and shares its compiled programs.
    #[new]
    fn new(
        py: Python<'_>,
        index: usize,
        queue: Option<usize>,
        sibling: Option<&Engine>,
    ) -> Result<Self> {
        enter_driver()?;
        let (device, given) = py.detach(|| -> Result<_> {
            let Some(queue) = queue else {
                return Ok((Device::open(&index.to_string())?, None));
            };
            // SAFETY: the package passes the handle of a live PyOpenCL queue, which owns its context.
            unsafe {
                let device = match (sibling, Queue::from_raw(queue as RawHandle)?.owner()?) {
                    (Some(sibling), _) => sibling.device.clone(),
                    (None, (context, device)) => Device::from_raw(context, device)?,
                };
                let shared = SharedStream::new(device.stream_from_raw(queue as RawHandle)?)?;
                Ok((device, Some(shared)))
            }
        })?;
        Ok(Self {
            device,
            given,
            pool: Mutex::default(),
            hosts: Mutex::default(),
        })
    }

    /// Waits until the work that this thread has given the device is done.
    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        py.detach(|| self.shared_stream()?.finish())
    }

    /// Frees the device memory that is kept for later calls.
    fn release_memory(&self, py: Python<'_>) -> Result<()> {
        enter_driver()?;
        py.detach(|| self.release());
        Ok(())
    }

    /// Its `cl_context` and `cl_device_id`.
    #[getter]
    fn _handles(&self) -> (usize, usize) {
        (
            self.device.raw_context() as usize,
            self.device.raw_device() as usize,
        )
    }

    fn _describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        facts(py, self.device.info())
    }
}

impl Engine {
    /// `weftblas.Device(which)`.
    pub fn chosen<'py>(which: &Object<'py>) -> Result<Bound<'py, Self>> {
        if let Ok(device) = which.cast() {
            return Ok(device.clone());
        }
        let device = python(which.py(), "_device", "Device")?.call1((which,))?;
        Ok(device.cast_into().map_err(PyErr::from)?)
    }

    pub fn shared_stream(&self) -> Result<Arc<SharedStream>> {
        enter_driver()?;
        self.given
            .clone()
            .map_or_else(|| SharedStream::of_thread(&self.device), Ok)
    }

    pub fn release(&self) {
        let freed = (
            std::mem::take(&mut *lock(&self.pool)),
            std::mem::take(&mut *lock(&self.hosts)),
        );
        drop(freed);
    }

    /// Does `work` without the GIL, in order with other queues' use of the arrays.
    pub fn run<R: Send>(
        &self,
        py: Python<'_>,
        reads: &[&Array],
        writes: &[&Array],
        work: impl FnOnce(&mut Stream) -> Result<R> + Send,
    ) -> Result<R> {
        self.run_sums(py, 0, reads, writes, work)
    }

    /// The same for work that sums `terms` products for each element that it writes.
    pub fn run_sums<R: Send>(
        &self,
        py: Python<'_>,
        terms: usize,
        reads: &[&Array],
        writes: &[&Array],
        work: impl FnOnce(&mut Stream) -> Result<R> + Send,
    ) -> Result<R> {
        let arrays = || reads.iter().chain(writes);
        arrays().try_for_each(|array| array.storage.expand(py))?;
        let elements = |arrays: &[&Array]| -> f64 {
            arrays.iter().map(|array| array.layout.size() as f64).sum()
        };
        let cost =
            ELEMENT_WORK * elements(reads) + (ELEMENT_WORK + terms as f64) * elements(writes);
        py.detach(|| {
            let shared = self.shared_stream()?;
            wait_for_room(&shared.backlog)?;
            self.acquire(&shared, reads, writes)?;
            let result = shared.with_stream(work);
            arrays().try_for_each(|array| array.storage.release_to_owner(&shared.queue))?;
            if result.is_ok() {
                lock(&shared.backlog).add(&shared.queue, cost)?;
            }
            result
        })
    }

    fn acquire(&self, shared: &SharedStream, reads: &[&Array], writes: &[&Array]) -> Result<()> {
        for (index, array) in reads.iter().chain(writes).enumerate() {
            let theirs = &array.storage.device.get().device;
            if theirs.raw_context() != self.device.raw_context() {
                return Err(Failure::of_value(format!(
                    "an array is on {}, in another OpenCL context than the call on {}; \
                     copy it over with `weftblas.asarray(array, device=...)`",
                    theirs.info().name,
                    self.device.info().name
                )));
            }
            array.storage.acquire(&shared.queue, index >= reads.len())?;
        }
        Ok(())
    }

    /// Does `work` with a `Host` that no other thread has. If a signal's handler raises meanwhile,
    /// the work fails and that exception is left set.
    pub fn with_host(&self, work: impl FnOnce(&mut Host) -> Result<()>) -> Result<()> {
        // This also reads the database again, if that is due.
        self.shared_stream()?.with_stream(|_| ());
        let spare = lock(&self.hosts)
            .pop()
            .filter(|(_, seen)| *seen == tunings());
        let mut host = spare.unwrap_or_else(|| (Host::new(&self.device), tunings()));
        internals::interrupt_host_if(&mut host.0, signal_raised);
        let result = work(&mut host.0);
        lock(&self.hosts).push(host);
        result
    }
}

fn signal_raised() -> bool {
    Python::try_attach(|py| {
        py.check_signals()
            .map_err(|error| error.restore(py))
            .is_err()
    }) == Some(true)
}

impl Drop for Engine {
    fn drop(&mut self) {
        if driver_is_lost() {
            let spare = (
                std::mem::take(&mut self.pool),
                std::mem::take(&mut self.hosts),
            );
            std::mem::forget((spare, self.device.clone()));
        }
    }
}

fn facts<'py>(py: Python<'py>, info: &DeviceInfo) -> PyResult<Bound<'py, PyDict>> {
    let facts = PyDict::new(py);
    let kind = match info.kind {
        DeviceKind::Gpu => "gpu",
        DeviceKind::Cpu => "cpu",
        _ => "accelerator",
    };
    facts.set_item("name", &info.name)?;
    facts.set_item("vendor", &info.vendor)?;
    facts.set_item("platform", &info.platform)?;
    facts.set_item("driver", &info.driver)?;
    facts.set_item("kind", kind)?;
    facts.set_item("compute_units", info.compute_units)?;
    facts.set_item("memory", info.global_memory)?;
    facts.set_item("has_float64", info.has_f64)?;
    Ok(facts)
}

fn list(py: Python<'_>) -> Result<Vec<DeviceInfo>> {
    enter_driver()?;
    Ok(py.detach(Device::list)?)
}

/// The facts of every device.
#[pyfunction]
pub fn describe(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    list(py)?.iter().map(|info| facts(py, info)).collect()
}

/// The index of the device that `selector` picks.
#[pyfunction]
pub fn select(py: Python<'_>, selector: &str) -> Result<usize> {
    Ok(internals::select(&list(py)?, selector)?)
}

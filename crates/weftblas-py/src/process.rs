//! What concerns the whole process: forks, recording and the `weft` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use weftblas::internals::{call, set_launcher};

use crate::error::{Error, Failure, Result};

static DRIVER_STARTED: AtomicBool = AtomicBool::new(false);
static DRIVER_LOST: AtomicBool = AtomicBool::new(false);

/// Runs in the child of a fork, which has none of the driver's threads.
#[pyfunction]
pub fn note_fork() {
    DRIVER_LOST.store(DRIVER_STARTED.load(Relaxed), Relaxed);
}

/// Whether calling the driver, even to release something, could hang.
pub fn driver_is_lost() -> bool {
    DRIVER_LOST.load(Relaxed)
}

/// Must precede any call of the driver.
pub fn enter_driver() -> Result<()> {
    DRIVER_STARTED.store(true, Relaxed);
    if driver_is_lost() {
        return Err(Failure::from(Error::new_err(
            "OpenCL does not survive a fork, and this process's parent had used it. \
             Start processes with multiprocessing.get_context(\"spawn\")",
        )));
    }
    Ok(())
}

/// Records calls until `close`.
#[pyclass(module = "weftblas._native")]
pub struct Recording(Option<call::Recording>);

#[pymethods]
impl Recording {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let named = |error: std::io::Error| {
            std::io::Error::new(error.kind(), format!("{}: {error}", path.display()))
        };
        Ok(Self(Some(call::Recording::start(&path).map_err(named)?)))
    }

    fn close(&mut self) {
        self.0 = None;
    }
}

/// Runs the `weft` command, whose children start as `interpreter` with `launcher`'s arguments.
#[pyfunction]
pub fn weft(
    py: Python<'_>,
    interpreter: OsString,
    launcher: Vec<OsString>,
    arguments: Vec<OsString>,
) -> u8 {
    set_launcher(interpreter, launcher);
    py.detach(|| weftblas_cli::main(arguments))
}

#[pyfunction]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

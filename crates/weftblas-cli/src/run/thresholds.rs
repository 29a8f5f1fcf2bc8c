//! `weft tune --offload`: timing the device against the host's libraries, ahead of any program.

use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use serde_json::json;
use weftblas::DType;
use weftblas_run::{RACE_SYMBOL, Race, RaceEvent, RaceRequest, Standing, Threshold};

use super::library;
use crate::Globals;
use crate::output::{self, say};

/// Prints the folders of NumPy and SciPy, and imports neither.
const FIND_PACKAGES: &str = "from importlib.util import find_spec
for spec in filter(None, map(find_spec, ['numpy', 'scipy'])): print(*spec.submodule_search_locations)";

static EVENTS: Mutex<Vec<RaceEvent>> = Mutex::new(Vec::new());

pub fn tune(globals: &Globals, args: crate::tune::Args) -> Result<()> {
    let dtypes = if args.dtype.is_empty() {
        &[DType::F64][..]
    } else {
        &args.dtype
    };
    if let Some(dtype) = dtypes
        .iter()
        .find(|dtype| dtype.is_half() || dtype.is_integer())
    {
        bail!("--dtype is {dtype}, but BLAS and LAPACK have no routines in that type");
    }
    let libraries = if args.blas.is_empty() {
        libraries_of_wheels()
    } else {
        args.blas.clone()
    };
    let request = RaceRequest {
        device: globals.device.clone().unwrap_or_default(),
        libraries: libraries
            .iter()
            .map(|path| path.to_string_lossy().into())
            .collect(),
        with_known_libraries: args.blas.is_empty(),
        routines: args
            .routines
            .iter()
            .map(|name| name.to_lowercase())
            .collect(),
        dtypes: dtypes.iter().map(DType::to_string).collect(),
        seconds: args.budget.as_secs_f64(),
        fresh: args.fresh,
    };
    say!(
        "Timing the device against the host for up to {}",
        humantime::format_duration(args.budget)
    );
    let thresholds = race(&request)?;
    if globals.json {
        return output::print_json(&json!({ "thresholds": thresholds }));
    }
    let mut table = output::table(["routine", "library", "runs on the device"]);
    for threshold in &thresholds {
        table.add_row(cells(threshold));
    }
    output::print_table(&table)?;
    if thresholds
        .iter()
        .any(|threshold| matches!(threshold.standing, Standing::Unfinished))
    {
        say!("The time ran out. Run it again without --fresh to go on, or give a larger --budget.");
    }
    Ok(())
}

fn cells(
    Threshold {
        routine,
        library,
        standing,
    }: &Threshold,
) -> [String; 3] {
    let library = Path::new(library).file_name().unwrap_or_default();
    let standing = match standing {
        Standing::Device { from_order } => format!("from order {from_order}"),
        Standing::Host { timed_to_order } => {
            format!("never: not faster up to order {timed_to_order}")
        }
        Standing::Unfinished => "not yet known".into(),
        Standing::Refused { cause } => format!("never: {}", output::shorten(cause)),
    };
    [routine.clone(), library.to_string_lossy().into(), standing]
}

/// The copies of OpenBLAS that came with this Python's NumPy and SciPy, if they are from PyPI.
fn libraries_of_wheels() -> Vec<PathBuf> {
    let launcher =
        library::python_module().and_then(|_| weftblas::internals::child::own_command().ok());
    let mut python = Command::new(
        launcher
            .as_ref()
            .map_or("python3".as_ref(), Command::get_program),
    );
    // Python looks for modules in its working folder first.
    python
        .args(["-c", FIND_PACKAGES])
        .current_dir("/")
        .stderr(Stdio::null());
    let printed = python
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let printed = String::from_utf8_lossy(&printed);
    let folders = printed
        .lines()
        .flat_map(|package| std::fs::read_dir(format!("{package}.libs")));
    let files = folders.flatten().flatten();
    let is_blas =
        |file: &std::fs::DirEntry| file.file_name().to_string_lossy().contains("openblas");
    files.filter(is_blas).map(|file| file.path()).collect()
}

fn race(request: &RaceRequest) -> Result<Vec<Threshold>> {
    unsafe extern "C" fn listen(event: *const c_char) {
        // SAFETY: the library passes a terminated text.
        let event = serde_json::from_slice(unsafe { CStr::from_ptr(event) }.to_bytes());
        let event = event.unwrap_or_else(|error| RaceEvent::Failed(error.to_string()));
        if let RaceEvent::Raced(Threshold {
            routine, standing, ..
        }) = &event
            && !matches!(standing, Standing::Unfinished)
        {
            say!("{routine} is done");
        }
        if let Ok(mut events) = EVENTS.lock() {
            events.push(event);
        }
    }

    let (path, request) = (
        library::find()?,
        CString::new(serde_json::to_vec(request)?)?,
    );
    let cannot = || format!("cannot use {}", path.display());
    // SAFETY: the library is ours, the symbol's name carries the version of its signature, and the
    // request is terminated.
    unsafe {
        let library = libloading::Library::new(&path).with_context(cannot)?;
        let race = library
            .get::<Race>(RACE_SYMBOL.to_bytes_with_nul())
            .with_context(cannot)?;
        race(request.as_ptr(), listen);
    }
    let events = EVENTS.lock().map(|mut events| std::mem::take(&mut *events));
    let thresholds = events
        .unwrap_or_default()
        .into_iter()
        .map(|event| match event {
            RaceEvent::Raced(threshold) => Ok(threshold),
            RaceEvent::Failed(cause) => bail!(cause),
        });
    thresholds.collect()
}

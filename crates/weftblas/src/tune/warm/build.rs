//! Building one program as a later process will need it, and many side by side.

use std::fmt;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use weftblas_cl::Context;

use super::census::Surveyor;
use super::sample::Sample;
use crate::db::home::digest;
use crate::family::plan::ProgramSpec;
use crate::family::{Config, Key};
use crate::runtime::{Device, programs};
use crate::tune::pool::Pool;
use crate::tune::protocol;
use crate::types::{Error, ErrorKind, Result};

const TIMEOUT: Duration = Duration::from_secs(300);
/// Only a call of up to so many elements, and FLOP, is run just to have it compiled.
const MAX_LAUNCHED: (usize, f64) = (1 << 26, 2e10);

/// A program, named so that another process can find it by planning the same call.
#[derive(Serialize, Deserialize)]
pub struct Request {
    digest: String,
    sample: Sample,
    /// `None` if the call's own choice has it.
    config: Option<String>,
}

fn digest_of(spec: &ProgramSpec) -> String {
    digest(&[spec.text().as_bytes()])
}

impl Request {
    pub fn new(spec: &ProgramSpec, sample: Sample, config: Option<Config>) -> Self {
        let config = config.map(|config| config.to_string());
        Self {
            digest: digest_of(spec),
            sample,
            config,
        }
    }

    /// Its program, which `surveyor` is then set to meet again.
    pub(super) fn find(&self, surveyor: &mut Surveyor) -> Result<ProgramSpec> {
        let device = surveyor.stream.device().clone();
        let named = |key: &Key, _| {
            let config = (self.config.iter()).flat_map(|text| Config::parse(key.family, text));
            Vec::from_iter(config.filter(|config| key.family.accepts(device.info(), key, config)))
        };
        let specs = surveyor.programs(&self.sample, named)?.into_iter();
        let specs = rustc_hash::FxHashSet::from_iter(specs.map(|(spec, _)| spec));
        let found = specs
            .into_iter()
            .find(|spec| digest_of(spec) == self.digest);
        let cause = "the call no longer leads to it; has the database changed?";
        found.ok_or_else(|| Error::new(ErrorKind::Build, cause))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.sample.call)?;
        (self.config.iter()).try_for_each(|config| write!(f, " [{config}]"))
    }
}

/// Leaves the program in our cache and in the driver's.
pub fn serve(device: &Device, request: &Request) -> Result<()> {
    let mut surveyor = Surveyor::new(device)?;
    let spec = request.find(&mut surveyor)?;
    if !programs::keeps_its_own_cache(device.info()) {
        return programs::prepare(&device.0.context, &spec);
    }
    // PoCL finishes compiling at the first launch.
    device.0.programs.get(&device.0.context, &spec)?;
    let Request { sample, .. } = request;
    if sample.elements() <= MAX_LAUNCHED.0 && sample.call.work().0 <= MAX_LAUNCHED.1 {
        surveyor.survey().to_run = Some(spec);
        (sample.call).run_on_zeros(&mut surveyor.stream, &sample.operands())?;
    }
    surveyor.stream.finish()
}

type Report<'a> = &'a mut dyn FnMut(Result<(), String>);

pub fn in_threads(
    device: &Device,
    jobs: Option<usize>,
    requests: Vec<Request>,
    report: Report,
) -> Result<()> {
    // In a context of its own, the probes' programs too are loaded as a later process loads them.
    let twin = Device::assemble(
        Context::new(device.0.context.device())?,
        device.info().clone(),
    );
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = jobs.unwrap_or(cores).min(requests.len());
    let (queue, (sender, outcomes)) = (Mutex::new(requests.into_iter()), mpsc::channel());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, threads) {
            let (twin, next) = (&twin, &next);
            let work = move || {
                while let Some(request) = next() {
                    let _ = sender.send(
                        serve(twin, &request).map_err(|error| format!("for {request}: {error}")),
                    );
                }
            };
            let started = thread::Builder::new()
                .stack_size(8 << 20)
                .spawn_scoped(scope, work);
            started.map_err(|error| {
                Error::new(ErrorKind::Driver, format!("cannot start a thread: {error}"))
            })?;
        }
        outcomes.into_iter().for_each(report);
        Ok(())
    })
}

pub fn in_processes(
    device: &Device,
    jobs: Option<usize>,
    requests: Vec<Request>,
    report: Report,
) -> Result<()> {
    let (mut pool, mut requests) = (Pool::new(device, None, jobs)?, requests.into_iter());
    loop {
        while let Some(slot) = pool.free_builder()
            && let Some(request) = requests.next()
        {
            pool.start(
                slot,
                request.to_string(),
                &protocol::Request::Warm(request),
                &[],
                TIMEOUT,
            )?;
        }
        if pool.is_idle() {
            return Ok(());
        }
        if let Some(done) = pool.wait(Instant::now() + TIMEOUT)? {
            report(
                (done.result.map(drop)).map_err(|failure| format!("for {}: {failure}", done.job)),
            );
        }
    }
}

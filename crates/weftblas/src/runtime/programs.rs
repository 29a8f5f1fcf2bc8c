//! A device's compiled programs.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use weftblas_cl::{Context, DeviceInfo, Program};

use crate::family::plan::ProgramSpec;
use crate::runtime::cache::{self, Cache};
use crate::types::Result;

type Slot = Arc<OnceLock<Result<Arc<Program>>>>;

/// Builds each program once, however many threads ask, and different programs side by side.
#[derive(Default)]
pub(crate) struct Programs(Mutex<FxHashMap<ProgramSpec, Slot>>);

impl Programs {
    /// Drops every program, so that each is loaded or built again when it is next needed.
    pub fn forget(&self) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
    }

    pub fn get(&self, context: &Context, spec: &ProgramSpec) -> Result<Arc<Program>> {
        let slots = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots().entry(spec.clone()).or_default().clone();
        let built = slot
            .get_or_init(|| build(context, spec).map(Arc::new))
            .clone();
        if built.is_err() {
            // The cause may pass, as a lack of memory does.
            slots().remove(spec);
        }
        built
    }
}

/// The compiler's options. `family/scalar.cl` says what the macros change.
fn options(info: &DeviceInfo) -> String {
    let mesa = if info.is_rusticl() { " -DMESA" } else { "" };
    let fma = if info.emulates_fma { " -DNO_FMA" } else { "" };
    let simulator = if info.is_oclgrind() {
        " -DOCLGRIND"
    } else {
        ""
    };
    format!("-cl-std=CL1.2 -w{mesa}{fma}{simulator}")
}

fn build(context: &Context, spec: &ProgramSpec) -> Result<Program> {
    let (text, info) = (spec.text(), context.device().info()?);
    let (options, rewrite) = (options(&info), spec.source.rewrite_binary);
    let cache = Cache::from_env().filter(|_| !keeps_its_own_cache(&info));
    let key = cache::key(&info, &options, &text);
    if let Some(binary) = cache.as_ref().and_then(|cache| cache.load(&key)) {
        match Program::from_binary(context, &binary, &options) {
            Ok(program) => return Ok(program),
            Err(error) => {
                tracing::warn!(%error, "the driver refuses a cached program; building it again")
            }
        }
    }

    tracing::debug!(entry = spec.source.entry, "compiling");
    let mut program = Program::from_source(context, &text, &options)?;
    let mut rewritten = None;
    if let Some(rewrite) = rewrite {
        program = Program::from_binary(
            context,
            rewritten.insert(rewrite(&program.binary()?)),
            &options,
        )?;
    }
    // Some drivers have no binary to give.
    if let Some(cache) = cache
        && let Some(binary) = rewritten.or_else(|| program.binary().ok())
        && !binary.is_empty()
    {
        cache.store(&key, &binary);
    }
    Ok(program)
}

/// Leaves a program in the disk cache, and loads it from there as a later process will. A driver
/// that finishes compiling when it loads a binary then has that work in its own cache.
pub(crate) fn prepare(context: &Context, spec: &ProgramSpec) -> Result<()> {
    if cached_bytes(&context.device().info()?, spec).is_none() {
        build(context, spec)?;
    }
    build(context, spec)?.kernel(spec.source.entry)?;
    Ok(())
}

pub(crate) fn has_cache() -> bool {
    Cache::from_env().is_some()
}

/// The size of a program's entry in the disk cache, if it has one.
pub(crate) fn cached_bytes(info: &DeviceInfo, spec: &ProgramSpec) -> Option<u64> {
    Cache::from_env()?.size(&cache::key(info, &options(info), &spec.text()))
}

/// PoCL caches programs itself. Asking it for a binary compiles the kernel a second time.
pub(crate) fn keeps_its_own_cache(info: &DeviceInfo) -> bool {
    info.is_pocl()
}

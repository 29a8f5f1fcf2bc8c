//! Building ahead the programs that calls can get.

mod build;
mod census;
mod sample;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

pub(super) use build::{Request, serve};

use self::census::Census;
use crate::family::plan::ProgramSpec;
use crate::routine::call::{Call, Kind, Routine};
use crate::runtime::{Device, programs};
use crate::types::{DType, Error, ErrorKind, Result};

/// Compiles kernels ahead of time, so that no first call waits for the compiler.
///
/// They go to the program cache, where this process and later ones find them.
///
/// ```
/// use weftblas::{DType, Device, Warm};
///
/// let device = Device::open_default()?;
/// let warmed = Warm::new().routine("dot").dtype(DType::F32).run(&device)?;
/// assert!(warmed.programs > 0);
/// # Ok::<(), weftblas::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Warm {
    /// Each with its own type, if it has one.
    routines: Vec<(String, Option<DType>)>,
    dtypes: Vec<DType>,
    options: Vec<String>,
    calls: Vec<String>,
    in_processes: bool,
}

/// What [`Warm::run`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Warmed {
    /// The programs that are now ready.
    pub programs: usize,
    /// How many of them were in weftblas's cache already. PoCL's programs never are.
    pub already_cached: usize,
    /// What they take up in that cache.
    pub cache_bytes: u64,
    /// The time that it took.
    pub time: Duration,
}

/// A program that calls can get.
#[derive(serde::Serialize)]
pub struct Listed {
    /// The name of its kernel function.
    pub kernel: &'static str,
    /// A call that leads to it.
    pub call: String,
    /// Its OpenCL C.
    pub source: String,
}

impl Warm {
    /// With no [`routine`](Self::routine) and no [`call`](Self::call), it warms `gemm` and `gemv`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a routine, such as `gemm` or `trsm`, at every size, transpose and alignment.
    #[must_use]
    pub fn routine(mut self, name: &str) -> Self {
        self.routines.push((name.to_lowercase(), None));
        self
    }

    /// Adds a routine in this type alone.
    #[doc(hidden)]
    #[must_use]
    pub fn routine_in(mut self, name: &str, dtype: DType) -> Self {
        self.routines.push((name.to_lowercase(), Some(dtype)));
        self
    }

    /// Adds a type for the routines. With none, they are warmed in f32.
    #[must_use]
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.dtypes.push(dtype);
        self
    }

    /// Adds the routines' calls with these options together, such as `bias gelu` or `f32-out`.
    #[must_use]
    pub fn with(mut self, options: &str) -> Self {
        self.options.push(options.into());
        self
    }

    /// Adds one call, written as for `weft bench --case`: `gemm f16 TN 1536 768 3072, bias`.
    #[must_use]
    pub fn call(mut self, call: &str) -> Self {
        self.calls.push(call.into());
        self
    }

    /// Compiles in copies of this program instead of threads, which some drivers serve one at a
    /// time. `main` must then begin with [`serve_if_worker`](crate::tune::serve_if_worker).
    #[must_use]
    pub fn in_processes(mut self) -> Self {
        self.in_processes = true;
        self
    }

    /// Builds the programs, on all cores. After an error, those that did build stay in the cache.
    pub fn run(&self, device: &Device) -> Result<Warmed> {
        self.run_with(device, None, &mut |_, _| {})
    }

    /// The same with so many builders, telling `progress` how many programs of how many are done.
    #[doc(hidden)]
    pub fn run_with(
        &self,
        device: &Device,
        jobs: Option<usize>,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<Warmed> {
        let (start, info) = (Instant::now(), device.info());
        let is_ours = !programs::keeps_its_own_cache(info);
        if is_ours && !programs::has_cache() {
            let cause =
                "there is no program cache to fill: set WEFT_HOME, and WEFT_CACHE_MB above 0";
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        let (specs, requests): (Vec<_>, Vec<_>) = self
            .census(Census::new(device)?)?
            .requests()
            .into_iter()
            .unzip();
        let cached = || {
            Vec::from_iter(
                specs
                    .iter()
                    .filter_map(|spec| programs::cached_bytes(info, spec)),
            )
        };
        let (total, already_cached) = (specs.len(), cached().len());

        let (mut done, mut failures) = (0, Vec::new());
        progress(done, total);
        let mut report = |outcome: Result<(), String>| {
            failures.extend(outcome.err());
            done += 1;
            progress(done, total);
        };
        match self.in_processes {
            true => build::in_processes(device, jobs, requests, &mut report),
            false => build::in_threads(device, jobs, requests, &mut report),
        }?;
        if let Some(first) = failures.first() {
            let cause = format!(
                "{} of {total} programs failed; the first was {first}",
                failures.len()
            );
            return Err(Error::new(ErrorKind::Build, cause));
        }
        let kept = cached();
        if is_ours && kept.len() < total {
            let cause = format!(
                "only {} of {total} programs stayed in the cache: raise WEFT_CACHE_MB, or see that its folder has room and can be written",
                kept.len()
            );
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        Ok(Warmed {
            programs: total,
            already_cached,
            cache_bytes: kept.iter().sum(),
            time: start.elapsed(),
        })
    }

    /// The programs. Nothing is built but probes; a device that `is_described` is taken to pass them.
    #[doc(hidden)]
    pub fn list(&self, device: &Device, is_described: bool) -> Result<Vec<Listed>> {
        let mut census = Census::new(device)?;
        census.surveyor.stream.control.probing = is_described;
        let listed = |(spec, request): (ProgramSpec, Request)| Listed {
            kernel: spec.source.entry,
            call: request.to_string(),
            source: spec.text(),
        };
        Ok(Vec::from_iter(
            self.census(census)?.requests().into_iter().map(listed),
        ))
    }

    fn census(&self, mut census: Census) -> Result<Census> {
        let mut names = Vec::from_iter(
            self.routines
                .iter()
                .map(|(name, dtype)| (name.as_str(), *dtype)),
        );
        if names.is_empty() && self.calls.is_empty() {
            // That brings GEMV with it, in the types that have one.
            names = vec![("gemm", None)];
        }
        let mut plain = Vec::new();
        for (name, dtype) in names {
            plain.extend(self.typed(name, dtype)?);
        }
        let mut optioned = Vec::new();
        for options in &self.options {
            let (fitting, unfit): (Vec<_>, Vec<_>) =
                (plain.iter().map(|call| call.with_options(options))).partition(Result::is_ok);
            if let (true, Some(refusal)) = (fitting.is_empty(), unfit.into_iter().next()) {
                refusal?;
            }
            optioned.extend(fitting.into_iter().flatten());
        }
        for text in &self.calls {
            census.add_call(&text.parse()?)?;
        }
        for call in plain.iter().chain(&optioned) {
            census.add_every_size(call)?;
        }
        Ok(census)
    }

    /// A call of the routine in each type, for the census to vary.
    fn typed(&self, name: &str, own: Option<DType>) -> Result<Vec<Call>> {
        let routine = Routine::named(if name == "gemm-tf32" { "gemm" } else { name })?;
        let takes_only_f32 =
            name == "gemm-tf32" || (routine.kind() == Kind::Sum && name.ends_with("sdot"));
        let dtypes = match own.as_slice() {
            [] if takes_only_f32 || self.dtypes.is_empty() => &[DType::F32],
            [] => &self.dtypes[..],
            own => own,
        };
        let letters = "N".repeat(routine.op_count());
        let mut calls = Vec::new();
        for &dtype in dtypes {
            calls.push(Call::new(name, dtype, &letters, &[])?);
            // A product with one row or column is a GEMV.
            if routine.kind() == Kind::Gemm && !dtype.is_integer() {
                calls.push(Call::new("gemv", dtype, "N", &[])?);
            }
        }
        Ok(calls)
    }
}

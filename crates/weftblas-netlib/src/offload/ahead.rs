//! Racing ahead of any program, for `weft tune --offload`.

use std::ffi::{CStr, CString, c_char};
use std::panic::catch_unwind;
use std::time::Instant;

use weftblas::Device;
use weftblas_run::{RaceEvent, RaceListener, RaceRequest, Standing, Threshold};

use super::Contest;
use super::ladder::Ladder;
use super::saved::{self, Saved};
use crate::next::Next;
use crate::routine::{Routine, Spelling};
use crate::workers;

/// What NumPy calls goes first, in case the time runs out.
const FIRST: [&str; 8] = [
    "gemm", "gesv", "potrf", "geqrf", "orgqr", "ungqr", "syrk", "getrf",
];

/// Takes a [`RaceRequest`] in JSON, and tells `listener` each [`RaceEvent`].
///
/// # Safety
/// `request` is terminated.
#[unsafe(no_mangle)]
unsafe extern "C" fn weft_race_v1(request: *const c_char, listener: RaceListener) {
    // SAFETY: the caller's promise.
    let request = unsafe { CStr::from_ptr(request) }.to_bytes();
    let tell = |event: RaceEvent| {
        let text = serde_json::to_vec(&event).unwrap_or_default();
        // SAFETY: the listener takes a terminated text.
        unsafe { listener(CString::new(text).unwrap_or_default().as_ptr()) };
    };
    let outcome = catch_unwind(|| {
        let request = serde_json::from_slice(request).map_err(|error| error.to_string())?;
        race(&request, &|threshold| tell(RaceEvent::Raced(threshold)))
    });
    if let Err(cause) = outcome.unwrap_or_else(|_| Err("weftblas has a bug".into())) {
        tell(RaceEvent::Failed(cause));
    }
}

fn race(request: &RaceRequest, report: &dyn Fn(Threshold)) -> Result<(), String> {
    let start = Instant::now();
    let contests = contests(request, &routines(request)?)?;
    let device = workers::open(&request.device).map_err(|failure| failure.to_string())?;
    for contest in contests {
        let seconds = request.seconds - start.elapsed().as_secs_f64();
        report(Threshold {
            routine: contest.routine.name.into(),
            library: saved::library_of(contest.next),
            standing: contest.finish(device, seconds, request.fresh),
        });
    }
    Ok(())
}

fn routines(request: &RaceRequest) -> Result<Vec<&'static Routine>, String> {
    let all = || Routine::all().filter(|routine| routine.extents.is_some());
    let words = &request.routines;
    if let Some(word) = words
        .iter()
        .find(|word| !all().any(|routine| routine.is_called(word)))
    {
        let mut stems: Vec<_> = all().map(|routine| routine.stem).collect();
        stems.sort();
        stems.dedup();
        return Err(format!(
            "{word:?} has no threshold; these do: {}",
            stems.join(", ")
        ));
    }
    let is_wanted = |routine: &&Routine| {
        let is_named = |name| words.iter().any(|word| word == name);
        let has_type = request.dtypes.contains(&routine.dtype.to_string());
        is_named(routine.name) || (has_type && (words.is_empty() || is_named(routine.stem)))
    };
    let mut routines: Vec<_> = all().filter(is_wanted).collect();
    let turn = |stem| {
        FIRST
            .iter()
            .position(|&first| first == stem)
            .unwrap_or(FIRST.len())
    };
    routines.sort_by_key(|routine| (turn(routine.stem), routine.name));
    Ok(routines)
}

fn contests(
    request: &RaceRequest,
    routines: &[&'static Routine],
) -> Result<Vec<&'static Contest>, String> {
    let in_file = |library: &str, name| {
        let library = CString::new(library).ok()?;
        (0..Spelling::CBLAS).find_map(|marks| Next::in_file(&library, name, Spelling(marks)))
    };
    let mut libraries = request.libraries.clone();
    let has_none =
        |library: &&String| Routine::all().all(|routine| in_file(library, routine.name).is_none());
    if let Some(library) = libraries.iter().find(has_none) {
        return Err(format!(
            "{library} cannot be loaded, or is neither a BLAS nor a LAPACK"
        ));
    }
    if request.with_known_libraries {
        libraries.extend(saved::known_libraries());
    }
    let mut contests = Vec::<&Contest>::new();
    for &routine in routines {
        let mut found: Vec<_> = libraries
            .iter()
            .filter_map(|file| in_file(file, routine.name))
            .collect();
        if libraries.is_empty() {
            found.extend(Next::of_system(routine.name, Spelling(0)));
        }
        for contest in found
            .into_iter()
            .filter_map(|next| Contest::between(routine, next))
        {
            if !contests.iter().any(|&listed| std::ptr::eq(listed, contest)) {
                contests.push(contest);
            }
        }
    }
    match contests.is_empty() {
        true => Err("no library with these routines was found; name one with --blas".into()),
        false => Ok(contests),
    }
}

impl Contest {
    /// Climbs to the ladder's end, if that fits in `seconds`.
    fn finish(&self, device: &Device, seconds: f64, fresh: bool) -> Standing {
        let mut saved = Saved::read(self.routine, self.next);
        if fresh && seconds > 0.0 {
            saved.store(device.info(), &Ladder::default());
        }
        let ladder = match seconds > 0.0 {
            true => self.climb(&mut saved, device, seconds, |ladder| !ladder.is_finished()),
            false => Ok(saved.ladder(device.info())),
        };
        match ladder {
            Err(failure) => Standing::Refused {
                cause: failure.to_string(),
            },
            Ok(ladder) if !ladder.is_finished() => Standing::Unfinished,
            Ok(ladder) => match ladder.threshold() {
                Some(order) => Standing::Device { from_order: order },
                None => Standing::Host {
                    timed_to_order: ladder.top(),
                },
            },
        }
    }
}

//! Finding the library that a caller would have reached without us.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ops::Range;
use std::ptr::NonNull;

use crate::argument::Width;
use crate::frame::Found;
use crate::routine::Spelling;

/// Opened if the process has no other, as when a linker has dropped it as not needed.
const SYSTEM_LIBRARIES: [&CStr; 3] = [c"libblas.so.3", c"liblapack.so.3", c"libopenblas.so.0"];

/// Another library's routine.
#[derive(Clone, Copy)]
pub struct Next {
    pub address: Found,
    /// `None` if it could not be found out.
    pub width: Option<Width>,
}

// SAFETY: it is the address of code that is never unloaded.
unsafe impl Send for Next {}
// SAFETY: as for `Send`.
unsafe impl Sync for Next {}

/// Some code of the process.
pub struct Caller {
    pub code: Range<usize>,
    /// `None` for the program itself, and for code that was made at run time.
    pub library: Option<CString>,
}

impl Caller {
    pub fn at(address: usize) -> Self {
        const PAGE: usize = 4096;
        let holder = segments()
            .into_iter()
            .find(|segment| segment.code.contains(&address));
        holder.unwrap_or(Self {
            code: address / PAGE * PAGE..(address / PAGE + 1) * PAGE,
            library: None,
        })
    }
}

/// The libraries of a process disagree on a routine's integers, and nothing says which was meant.
pub struct Ambiguous;

impl Next {
    fn at(address: Found, spelling: Spelling) -> Self {
        let width = spelling.width().or_else(|| probe_width(&owner(address)?));
        Self { address, width }
    }

    /// Searches as the loader does: what all of the process sees, then the caller's own libraries,
    /// which for a Python module nobody else sees.
    pub fn for_caller(
        caller: &Caller,
        name: &str,
        spelling: Spelling,
    ) -> Result<Option<Self>, Ambiguous> {
        let name = &spelling.of(name);
        let bound =
            in_scope(libc::RTLD_NEXT, name).or_else(|| in_loaded(caller.library.as_ref()?, name));
        if let Some(address) = bound {
            return Ok(Some(Self::at(address, spelling)));
        }
        // The caller was handed the routine's address, or that of a wrapper that jumps to it.
        let mut all = in_any_loaded(name).map(|address| Self::at(address, spelling));
        match all.next() {
            Some(first) if all.any(|other| other.width != first.width) => Err(Ambiguous),
            first => Ok(first),
        }
    }

    /// The routine of the library in this file, which is loaded if need be.
    pub fn in_file(library: &CStr, name: &str, spelling: Spelling) -> Option<Self> {
        let address = in_library(library, libc::RTLD_LAZY, &spelling.of(name))?;
        Some(Self::at(address, spelling))
    }

    pub fn of_system(name: &str, spelling: Spelling) -> Option<Self> {
        let mut libraries = SYSTEM_LIBRARIES.iter().filter(|_| spelling.is_usual());
        libraries.find_map(|library| Self::in_file(library, name, spelling))
    }
}

/// Asks for the largest of three numbers, with a length that is 3 in 32 bits and negative in 64.
fn probe_width(library: &CStr) -> Option<Width> {
    type Fortran = unsafe extern "C" fn(*const i64, *const f32, *const i64) -> c_int;
    type Cblas = unsafe extern "C" fn(i64, *const f32, i64) -> c_int;
    let (length, x) = (-1 << 32 | 3, [1.0, 2.0, 3.0]);
    // SAFETY: these are the routines' signatures in either width, and at most `x` is read.
    let found = unsafe {
        match in_loaded(library, c"isamax_") {
            Some(isamax) => transmute::<Found, Fortran>(isamax)(&length, x.as_ptr(), &1),
            None => transmute::<Found, Cblas>(in_loaded(library, c"cblas_isamax")?)(
                length,
                x.as_ptr(),
                1,
            ),
        }
    };
    Some(if found > 0 {
        Width::Bits32
    } else {
        Width::Bits64
    })
}

/// The first definition after ours, or else one that a plug-in has loaded for itself alone.
pub fn loaded(name: &CStr) -> Option<Found> {
    in_scope(libc::RTLD_NEXT, name).or_else(|| in_any_loaded(name).next())
}

/// The definition that the program itself sees.
pub fn global(name: &CStr) -> Option<Found> {
    in_scope(libc::RTLD_DEFAULT, name)
}

/// `scope` is a handle from `dlopen`, or one of its pseudo-handles.
fn in_scope(scope: *mut c_void, name: &CStr) -> Option<Found> {
    // SAFETY: the scope is valid, and the name is terminated.
    let found = NonNull::new(unsafe { libc::dlsym(scope, name.as_ptr()) })?;
    let ours = NonNull::new(global as *mut c_void).and_then(owner);
    (owner(found) != ours).then_some(found)
}

fn in_loaded(library: &CStr, name: &CStr) -> Option<Found> {
    in_library(library, libc::RTLD_LAZY | libc::RTLD_NOLOAD, name)
}

fn in_any_loaded(name: &CStr) -> impl Iterator<Item = Found> {
    // What the program has under a routine's name may lead back to us.
    libraries().filter_map(|library| in_loaded(&library, name))
}

/// A library that has the name stays open, so that the address stays good.
fn in_library(library: &CStr, flags: c_int, name: &CStr) -> Option<Found> {
    // SAFETY: the library is loaded already, or is a BLAS.
    let handle = NonNull::new(unsafe { libc::dlopen(library.as_ptr(), flags) })?.as_ptr();
    let found = in_scope(handle, name);
    if found.is_none() {
        // SAFETY: this gives back the reference taken above.
        unsafe { libc::dlclose(handle) };
    }
    found
}

/// The file that an address was loaded from.
pub fn owner(address: Found) -> Option<CString> {
    let mut facts = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `facts` when it succeeds, with a name that lives as its library does.
    unsafe {
        (libc::dladdr(address.as_ptr(), facts.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(facts.assume_init().dli_fname).to_owned())
    }
}

/// The files of every loaded library, oldest first.
pub fn libraries() -> impl Iterator<Item = CString> {
    segments().into_iter().filter_map(|segment| segment.library)
}

/// The code that the loader has mapped.
fn segments() -> Vec<Caller> {
    unsafe extern "C" fn note(file: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader describes a file, and hands back the list from below.
        let (list, base, name, headers) = unsafe {
            let file = &*file;
            let headers = std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into());
            (
                &mut *list.cast::<Vec<Caller>>(),
                file.dlpi_addr,
                CStr::from_ptr(file.dlpi_name),
                headers,
            )
        };
        for header in headers {
            if header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0 {
                let start = base.wrapping_add(header.p_vaddr) as usize;
                list.push(Caller {
                    code: start..start + header.p_memsz as usize,
                    library: (!name.is_empty()).then(|| name.into()),
                });
            }
        }
        0
    }
    let mut list = Vec::<Caller>::new();
    // SAFETY: the callback takes this list.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut list).cast()) };
    list
}

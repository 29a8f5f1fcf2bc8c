//! Finding the library that is installed with this command.

use std::ffi::{CStr, OsStr};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

const NAME: &str = "libweftblas_netlib.so";

/// Beside the command's own file: where Cargo builds it, in the wheel, and after `scripts/install`.
const FOLDERS: [&str; 3] = ["deps", "", "../lib"];

pub fn find() -> Result<PathBuf> {
    if let Some(named) = std::env::var_os("WEFT_LIBRARY").filter(|path| !path.is_empty()) {
        let path = std::path::absolute(named)?;
        ensure!(
            path.is_file(),
            "WEFT_LIBRARY names {}, which is not a file",
            path.display()
        );
        return Ok(path);
    }
    let own = python_module().map_or_else(std::env::current_exe, std::fs::canonicalize)?;
    let mut paths = FOLDERS
        .iter()
        .map(|folder| own.with_file_name(folder).join(NAME));
    let found = paths.find_map(|path| path.canonicalize().ok());
    found.with_context(|| {
        format!(
            "{NAME} is not installed with {}, and `cargo install` leaves it out. \
             Install weftblas with pip or `scripts/install`, or set WEFT_LIBRARY to the library's path",
            own.display()
        )
    })
}

/// The file of the compiled module, if this command runs inside Python.
pub fn python_module() -> Option<PathBuf> {
    let mut facts = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `facts` when it succeeds, with a name that lives as this code does.
    let name = unsafe {
        (libc::dladdr(find as *const _, facts.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(facts.assume_init().dli_fname))?
    };
    let path = PathBuf::from(OsStr::from_bytes(name.to_bytes()));
    (path.extension()? == "so").then_some(path)
}

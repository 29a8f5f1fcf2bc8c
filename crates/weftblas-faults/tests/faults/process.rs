//! Starting processes, with this crate's library as their OpenCL loader.

use std::ffi::{CStr, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

pub const LOADER: &str = "libOpenCL.so.1";

/// Cargo leaves it beside the test.
pub fn library() -> PathBuf {
    (env::current_exe().unwrap()).with_file_name("libweftblas_faults.so")
}

/// Where the library is under the loader's name.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = library();
    let folder = library.with_extension("loader");
    fs::create_dir_all(&folder).unwrap();
    // An earlier run may have made the link.
    let _ = std::os::unix::fs::symlink(&library, folder.join(LOADER));
    assert!(folder.join(LOADER).exists(), "{library:?} is missing");
    folder
});

static REAL_LOADER: LazyLock<String> = LazyLock::new(|| {
    // SAFETY: the loader stays loaded while `dladdr`'s text is copied, and null is a valid pointer.
    unsafe {
        let loader = libloading::Library::new(LOADER).expect("the tests need an OpenCL loader");
        let function = loader.get::<*const c_void>(b"clFinish").unwrap();
        let mut facts = std::mem::zeroed();
        assert_ne!(libc::dladdr(*function, &mut facts), 0);
        CStr::from_ptr(facts.dli_fname).to_str().unwrap().into()
    }
});

/// A command whose OpenCL calls and writes go through the library, with `home` as its `WEFT_HOME`.
pub fn interposed(program: impl AsRef<Path>, home: &Path) -> Command {
    let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [FOLDER.clone()]
        .into_iter()
        .chain(env::split_paths(&others));
    let mut command = Command::new(program.as_ref());
    command
        .env("LD_LIBRARY_PATH", env::join_paths(folders).unwrap())
        .env("FAULTS_LOADER", &*REAL_LOADER)
        .env("WEFT_HOME", home);
    command
}

/// Runs the calling test again in the process that `command` describes, and `body` only there.
pub fn in_process(command: impl FnOnce(PathBuf) -> Command, body: impl FnOnce()) {
    if env::var_os("FAULTS_CHILD").is_some() {
        return body();
    }
    let thread = std::thread::current();
    let output = command(env::current_exe().unwrap())
        .args(["--exact", thread.name().unwrap(), "--nocapture"])
        .env("FAULTS_CHILD", "1")
        .output()
        .unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    eprint!("{errors}");
    assert!(
        output.status.success() && out.contains(" 1 passed"),
        "{}: {out}",
        output.status
    );
}

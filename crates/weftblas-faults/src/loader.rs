//! OpenCL's entry points. Each goes to the loader in `FAULTS_LOADER`, by way of a test's hook
//! and of the [`quirks`].

use std::ffi::{c_char, c_void};
use std::sync::{LazyLock, OnceLock};

use libloading::Library;

use crate::quirks;

type H = *mut c_void;
type In = *const c_void;
type Out = *mut c_void;

/// Is given a call's name, its arguments and a way to make it, and says what it returns.
type Hook = fn(&'static str, &[usize], &dyn Fn() -> isize) -> isize;

static HOOK: OnceLock<Hook> = OnceLock::new();

pub static LOADER: LazyLock<Library> = LazyLock::new(|| {
    let path = std::env::var_os("FAULTS_LOADER").expect("the real loader's path");
    // SAFETY: the loader's initialisers have no preconditions.
    unsafe { Library::new(path) }.expect("the real loader")
});

#[unsafe(no_mangle)]
fn faults_set_hook(hook: Hook) {
    HOOK.get_or_init(|| hook);
}

fn pass_on(name: &'static str, arguments: &[usize], call: &dyn Fn() -> isize) -> isize {
    // weftblas caches no programs of PoCL's, unless it goes by another name.
    static DISGUISE: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("FAULTS_DISGUISE").is_some());
    let call = &|| quirks::answer(name, arguments).unwrap_or_else(call);
    let result = match HOOK.get() {
        Some(hook) => hook(name, arguments, call),
        None => call(),
    };
    if let ("clGetPlatformInfo", &[_, _, (1..), text @ (1..), _], true) =
        (name, arguments, *DISGUISE)
    {
        // SAFETY: the caller has given room for the text.
        unsafe { (text as *mut u8).write(b'_') };
    }
    result
}

macro_rules! entry_points {
    ($($name:ident($($kind:ty),*) -> $result:ty;)*) => {
        $(export!($name, $result, [$($kind),*] []);)*
    };
}

/// Names the arguments one at a time, since each step's `argument` is another variable.
macro_rules! export {
    ($name:ident, $result:ty, [$next:ty $(, $rest:ty)*] [$($named:tt)*]) => {
        export!($name, $result, [$($rest),*] [$($named)* (argument: $next)]);
    };
    ($name:ident, $result:ty, [] [$(($argument:ident: $kind:ty))*]) => {
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $kind),*) -> $result {
            type Function = unsafe extern "system" fn($($kind),*) -> $result;
            static REAL: LazyLock<Function> = LazyLock::new(|| {
                // SAFETY: the signature is the specification's, and the loader stays loaded.
                *unsafe { LOADER.get(stringify!($name).as_bytes()) }.unwrap()
            });
            // SAFETY: the arguments are the caller's.
            let call = || unsafe { REAL($($argument),*) } as isize;
            pass_on(stringify!($name), &[$($argument as usize),*], &call) as $result
        }
    };
}

include!("../../weftblas-cl/src/entry_points.rs");

//! Calls into libraries that are loaded at run time.

use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;

use anyhow::{Context, Result, bail, ensure};
use weftblas::DType;
use weftblas::internals::call::Call;

/// A routine with its arguments.
pub type PeerCall = Box<dyn FnMut() -> Result<()>>;

/// A shared library. It is never unloaded, because BLAS libraries leave threads and exit handlers.
pub struct Library(ManuallyDrop<libloading::Library>);

impl Library {
    /// Loads the first of `files` that is present.
    pub fn load(files: &[&str]) -> Result<Self> {
        // SAFETY: these are the user's own BLAS libraries and drivers, whose initialisers are sound.
        let load = |file| unsafe { libloading::Library::new(file) }.ok();
        match files.iter().find_map(load) {
            Some(library) => Ok(Self(ManuallyDrop::new(library))),
            None => bail!(
                "cannot load {}; put its folder in LD_LIBRARY_PATH",
                files[0]
            ),
        }
    }

    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise, and the library stays loaded.
        let symbol = unsafe { self.0.get::<F>(name.as_bytes()) };
        Ok(*symbol.with_context(|| format!("it has no {name}"))?)
    }
}

/// What a C function returns.
pub trait Status {
    fn check(self, function: &str) -> Result<()>;
}

impl Status for () {
    fn check(self, _: &str) -> Result<()> {
        Ok(())
    }
}

impl Status for c_int {
    fn check(self, function: &str) -> Result<()> {
        const CLBLAST_NO_HALF_PRECISION: c_int = -2045;
        ensure!(self != CLBLAST_NO_HALF_PRECISION, "it refuses f16 here");
        ensure!(self == 0, "{function} returned {self}");
        Ok(())
    }
}

/// `bind!(library, name, (arguments) -> Status)` makes a [`PeerCall`], and needs an `unsafe` block.
///
/// The function's type is taken from the arguments, so each must have exactly the C type.
macro_rules! bind {
    (@any $argument:expr) => { _ };
    ($library:expr, $name:expr, ($($argument:expr),* $(,)?) -> $status:ty) => {{
        use $crate::bench::peers::{PeerCall, Status};
        let name = String::from($name);
        let function: unsafe extern "C" fn($(bind!(@any $argument)),*) -> $status =
            $library.function(&name)?;
        Box::new(move || function($($argument),*).check(&name)) as PeerCall
    }};
}
pub(crate) use bind;

/// Sizes for the libraries that count in 32 bits.
pub fn ints<const N: usize>(sizes: [usize; N]) -> Result<[c_int; N]> {
    ensure!(
        sizes.iter().all(|&size| c_int::try_from(size).is_ok()),
        "a size exceeds 32 bits"
    );
    Ok(sizes.map(|size| size as c_int))
}

/// BLAS's letter for a type, in lower case.
pub fn type_letter(dtype: DType) -> Result<char> {
    Ok(match dtype {
        DType::F32 => 's',
        DType::F64 => 'd',
        DType::C32 => 'c',
        DType::C64 => 'z',
        _ => bail!("it has no such routine in {dtype}"),
    })
}

#[repr(C, align(16))]
struct Constant<T>([T; 2]);

/// A lasting pointer to -1, 0 or 1, in the type that `dtype` accumulates in.
pub fn scalar(value: i8, dtype: DType) -> *const u8 {
    static SINGLE: [Constant<f32>; 3] = [
        Constant([-1.0, 0.0]),
        Constant([0.0; 2]),
        Constant([1.0, 0.0]),
    ];
    static DOUBLE: [Constant<f64>; 3] = [
        Constant([-1.0, 0.0]),
        Constant([0.0; 2]),
        Constant([1.0, 0.0]),
    ];
    static WHOLE: [i32; 3] = [-1, 0, 1];
    let place = (value + 1) as usize;
    match dtype.is_double() {
        _ if dtype.is_integer() => (&raw const WHOLE[place]).cast(),
        true => (&raw const DOUBLE[place]).cast(),
        false => (&raw const SINGLE[place]).cast(),
    }
}

/// Lasting pointers to a call's α and β.
pub fn factors(call: &Call) -> [*const u8; 2] {
    call.factors()
        .map(|value| scalar(value.re as i8, call.dtype()))
}

/// # Safety
/// `text` must point at a C string.
pub unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

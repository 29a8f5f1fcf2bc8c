//! Handing a test to libFuzzer, which `scripts/fuzz` links in.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::fs;
use std::path::PathBuf;

type Target<'a> = &'a mut dyn FnMut(&[u8]);

thread_local! {
    /// The address of the running `Target`.
    static TARGET: Cell<*mut c_void> = const { Cell::new(std::ptr::null_mut()) };
}

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *const *const c_char,
        callback: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

/// A panic here aborts, and libFuzzer then saves the input.
unsafe extern "C" fn once(bytes: *const u8, len: usize) -> c_int {
    // SAFETY: `run` is still on the stack, and libFuzzer passes `len` bytes.
    unsafe { (*TARGET.get().cast::<Target>())(std::slice::from_raw_parts(bytes, len)) };
    0
}

/// Ends the process. The corpus is the folder `FUZZ_CORPUS`, and the options are in `FUZZ_OPTIONS`.
pub fn run(seeds: &[Vec<u8>], mut target: Target) {
    let corpus = PathBuf::from(std::env::var_os("FUZZ_CORPUS").expect("scripts/fuzz sets it"));
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
    let dictionary = corpus.with_extension("words");
    let escaped = |word: &str| {
        word.bytes()
            .map(|byte| format!("\\x{byte:02x}"))
            .collect::<String>()
    };
    let lines = crate::WORDS
        .iter()
        .map(|word| format!("\"{}\"\n", escaped(word)));
    fs::write(&dictionary, lines.collect::<String>()).unwrap();

    let options = std::env::var("FUZZ_OPTIONS").unwrap_or_default();
    let places = [
        format!("-dict={}", dictionary.display()),
        corpus.display().to_string(),
    ];
    let words = ["fuzz"]
        .into_iter()
        .chain(options.split_whitespace())
        .map(String::from);
    let words: Vec<_> = words
        .chain(places)
        .map(|word| CString::new(word).unwrap())
        .collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    TARGET.set((&raw mut target).cast());
    // SAFETY: the count is that of the terminated strings, which outlive the call.
    let status =
        unsafe { LLVMFuzzerRunDriver(&mut (words.len() as c_int), &mut pointers.as_ptr(), once) };
    std::process::exit(status);
}

//! weftblas under a failing driver, a full disk, kills and load, on the default OpenCL device.
//!
//! `WEFT_LONG_TESTS=1` runs the full counts. docs/testing.md has the method.
#![cfg(target_os = "linux")]

mod calls;
mod clblast;
mod devices;
mod driver;
mod files;
mod limits;
mod process;
mod report;
mod soak;
mod sweeps;
mod views;

/// `quick`, or `long` if the long forms are asked for.
fn either<T>(quick: T, long: T) -> T {
    match std::env::var("WEFT_LONG_TESTS").as_deref() {
        Ok("1") => long,
        _ => quick,
    }
}

//! A library that the fault tests put between a process and the system, as `libOpenCL.so.1`.
//!
//! weftblas itself has no hook for them, so the tests run the code that is released.
#![cfg(target_os = "linux")]

mod disk;
mod loader;
mod quirks;

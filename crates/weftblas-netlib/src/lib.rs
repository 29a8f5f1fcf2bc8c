//! `libweftblas_netlib.so`: the Fortran and CBLAS symbols of BLAS and part of LAPACK, on host memory.
//!
//! Preloaded, it runs the calls that the device wins, and hands the rest to the library that each
//! caller would have reached. It has no Rust interface; `docs/run.md` is its manual.
#![cfg(all(
    target_os = "linux",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod argument;
mod chain;
mod count;
mod export;
mod failure;
mod frame;
mod next;
mod offload;
mod operand;
mod process;
mod ranks;
mod route;
mod routine;
mod routines;
mod stage;
mod table;
mod transposing;
mod workers;
mod xerbla;

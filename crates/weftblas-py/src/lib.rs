//! `weftblas._native`: queues, device arrays, and every routine from its arguments on.
//!
//! A line of Python costs a tenth of a kernel's launch, so a call on device arrays runs none but its
//! signature. The Python part converts other operands. `_native.pyi` lists this module.

mod argument;
mod array;
mod backlog;
mod call;
mod conv;
mod copy;
mod device;
mod dtype;
mod error;
mod form;
mod host;
mod index;
mod layout;
mod level1;
mod level2;
mod level3;
mod matmul;
mod methods;
mod number;
mod pacer;
mod process;
mod product;
mod rank;
mod repeated;
mod shared_stream;
mod step;
mod storage;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::{Array, allocate, foreign},
        conv::conv2d,
        device::{Engine, describe, select},
        dtype::{short_name, supported},
        error::{Error, NoDeviceError, OutOfMemoryError},
        host::{host_gemm, read, write},
        level1::{axpy, copy, dot, had, reduce, rot, rotg, rotm, rotmg, scal, swap},
        level2::{gemv, ger, symv, syr, trxv},
        level3::{gemm, symm, syrk, trxm},
        matmul::{batched, matmul},
        pacer::{Pacer, PacerLane},
        process::{Recording, note_fork, version, weft},
        product::Settings,
        repeated::repeat,
        shared_stream::{finish_thread, reload_tuning},
    };
}

//! `weftblas._native`: queues, device arrays, and every routine from its arguments on.
//!
//! A line of Python costs a tenth of a kernel's launch, so a call on device arrays runs none but its
//! signature. The Python part converts other operands. `_native.pyi` lists this module.

mod along;
mod argument;
mod array;
mod backlog;
mod bytes;
mod call;
mod conv;
mod copy;
mod device;
mod dlpack;
mod dtype;
mod elementwise;
mod error;
mod form;
mod grouped;
mod host;
mod index;
mod kernel_tuner;
mod layout;
mod level1;
mod level2;
mod level3;
mod linalg;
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
        along::{fold, gather, nonzero, norm, scan, softmax, sort},
        array::{Array, allocate, check_usable, foreign, memory_of, restrided, shares_memory},
        bytes::multiply_bytes,
        conv::conv2d,
        device::{Engine, describe, select},
        dlpack::{Imported, capsule},
        dtype::{creatable, promoted, short_name, storable, supported},
        elementwise::{apply, apply_in_place, convert, operations, positions},
        error::{Error, NoDeviceError, OutOfMemoryError},
        grouped::{multiply_list, multiply_rows},
        host::{host_gemm, read, write},
        kernel_tuner::tune_kernel,
        level1::{axpy, copy, dot, had, reduce, rot, rotg, rotm, rotmg, scal, swap},
        level2::{gemv, ger, symv, syr, trxv},
        level3::{gemm, symm, syrk, trxm},
        linalg::{
            cho_solve, cholesky, det, inv, lu_factor, lu_solve, qr, solve, solve_triangular,
            spectrum::{eigh, lstsq, pinv, svd},
        },
        matmul::{batched, matmul, shape_of_product},
        pacer::{Pacer, PacerLane},
        process::{Recording, note_fork, version, weft},
        product::Settings,
        repeated::repeat,
        shared_stream::{finish_thread, reload_tuning},
    };
}

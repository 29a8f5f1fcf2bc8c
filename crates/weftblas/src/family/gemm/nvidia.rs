//! What the main loops for NVIDIA's cards have in common.

use weftblas_cl::DeviceInfo;

use super::problem::Problem;

pub(super) const ASYNC_COPY_TEXT: &str = include_str!("async_copy.cl");

/// The local memory that a work-group can really have, which is more than the driver reports.
pub(super) fn true_local_memory(info: &DeviceInfo) -> usize {
    let kilobytes = match info.nvidia_sm {
        Some(90 | 100 | 103) => 226,
        Some(80 | 87) => 162,
        _ => 98,
    };
    kilobytes << 10
}

/// The rows of C that a lane writes at once: at most `most`, of its warp's `rows`.
pub(super) fn emit_run(problem: &Problem, most: usize, rows: usize) -> usize {
    let run = problem.precision.output.full_run();
    if problem.c.columns_are_vectors_of(run) {
        run.min(most).max(2)
    } else if rows >= 32 {
        1
    } else {
        2
    }
}

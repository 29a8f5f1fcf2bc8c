//! Scratch memory through which NVIDIA's work-groups hand each other values within one launch.

use weftblas_cl::DeviceInfo;

use super::gemm::ASYNC_COPY;
use super::plan::{Plan, Slot, Source};
use super::{Feature, Probe};
use crate::types::DType;

/// OpenCL C that posts a value, and waits for one.
pub(super) const BOARD: &str = include_str!("board.cl");

static CLEAR: Source = Source::new("clear_board", &[include_str!("board_clear.cl")]);

static MEET: Source = Source::new("meet", &[BOARD, include_str!("rendezvous.cl")]);

/// Work-groups on half of the compute units run at once, and so may all wait for each other.
pub(super) static RENDEZVOUS: Feature = Feature {
    name: "rendezvous",
    is_expected_on: |info| (ASYNC_COPY.is_expected_on)(info),
    uses_matrix_units: false,
    includes: Some(&ASYNC_COPY),
    probe: Probe::Rendezvous,
};

/// Plans a work-group for each compute unit, so large that at most two share one. Each that hears
/// from all the others in time adds one to the first word of scratch memory.
pub(crate) fn plan_rendezvous(info: &DeviceInfo, plan: &mut Plan) {
    let (groups, threads) = (info.compute_units as usize, info.max_group_size);
    plan_empty(1 + groups, threads, plan);
    plan.launch(&MEET, DType::F32)
        .define("THREADS", threads)
        .define("GIVES_UP_AFTER", 1 << 18)
        .buffer(Slot::Scratch)
        .grid(groups, threads);
}

/// The board's words for one value.
pub(super) fn words_for(dtype: DType) -> usize {
    dtype.accumulator().size() / 4
}

/// Plans an empty board of so many `words` at the start of scratch memory.
pub(super) fn plan_empty(words: usize, threads: usize, plan: &mut Plan) {
    plan.need_scratch(8 * words);
    plan.launch(&CLEAR, DType::F32)
        .preparing()
        .value(words as u64)
        .buffer(Slot::Scratch)
        .grid(words.div_ceil(threads), threads);
}

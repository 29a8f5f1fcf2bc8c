//! Scratch memory through which NVIDIA's work-groups hand each other values within one launch.

use super::plan::{Plan, Slot, Source};
use crate::types::DType;

/// OpenCL C that posts a value, and waits for one.
pub(super) const BOARD: &str = include_str!("board.cl");

static CLEAR: Source = Source::new("clear_board", &[include_str!("board_clear.cl")]);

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

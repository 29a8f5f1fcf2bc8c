//! How long a chain of additions to one accumulator may grow.
//!
//! Its error grows with its length, and an `f32` that has summed 2²⁴ ones takes no more. So a long
//! sum is cut into blocks, each of which starts from zero, and their totals are then added.

/// The terms in a block. At this length, adding the totals takes no time that shows.
pub(super) const BLOCK_TERMS: usize = 1 << 14;

/// The most of a sum's `terms` that one piece of work may take, if so many `accumulators` share them.
pub(super) fn longest_piece(terms: usize, accumulators: usize) -> usize {
    // The totals form a chain too, which should be no longer than a block.
    accumulators * (terms / accumulators).isqrt().max(BLOCK_TERMS)
}

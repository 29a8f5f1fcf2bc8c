//! Cutting an emulated product so that its residues fit in the workspace.
//!
//! The sum is cut into chunks, which are scaled apart and added in C. The residues of a block of A's rows
//! stay while those of B's columns pass, so B is reduced again for each such block.

use std::ops::Range;

use super::Findings;
use crate::types::Layout;

/// The longest chunk. A longer one leaves room for fewer lines, and a shorter one is combined more often.
const MOST_DEPTH: usize = 5120;
/// Lines of residues are padded to this many bytes, and each part of the workspace starts on as many.
const LINE: usize = 128;
/// What a block's three launches cost, as bytes of memory traffic.
const BLOCK_BYTES: usize = 60 << 20;

/// The places in the workspace: the findings, each line's exponent, the residues of A's block and of B's, and their products.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks {
    /// m, n and k.
    extents: [usize; 3],
    pub moduli: usize,
    pub chunks: usize,
    /// The most rows and columns of a block.
    pub sides: [usize; 2],
}

impl Blocks {
    /// The cheapest blocks within `limit` bytes, if any fit. The chunks do not depend on the moduli.
    pub fn new(extents @ [m, n, k]: [usize; 3], moduli: usize, limit: usize) -> Option<Self> {
        let chunks = k.div_ceil((limit.isqrt() * MOST_DEPTH / (1 << 14)).clamp(LINE, MOST_DEPTH));
        let bare = Self {
            extents,
            moduli,
            chunks,
            sides: [0; 2],
        };
        if (m + n).saturating_mul(chunks) > limit / 16 {
            return None;
        }
        let (room, pitch) = (
            limit.checked_sub(bare.bytes() + LINE)? / moduli,
            bare.pitch(),
        );
        let fewest = m.div_ceil((room / pitch).min(room.isqrt() * 4).max(1));
        let with_row_blocks = |count: usize| {
            let rows = m.div_ceil(count).next_multiple_of(16);
            let most = room.checked_sub(rows * pitch)? / (pitch + 2 * rows);
            // Whole tiles, where there is room for one.
            let unit = if most >= LINE { LINE } else { 1 };
            let most = Some(most / unit * unit).filter(|&most| most > 0)?;
            let cols = n.div_ceil(n.div_ceil(most)).next_multiple_of(unit).min(n);
            Some(Self {
                sides: [rows, cols],
                ..bare
            })
        };
        let counts = (0..24).map(|step| fewest + step * fewest.div_ceil(8));
        counts
            .filter_map(with_row_blocks)
            .min_by_key(|own| own.traffic().saturating_add(own.count() * BLOCK_BYTES))
    }

    /// The blocks of all chunks.
    pub fn count(&self) -> usize {
        self.extents[0].div_ceil(self.sides[0])
            * self.extents[1].div_ceil(self.sides[1])
            * self.chunks
    }

    /// The bytes that all kernels but the products read and write.
    pub fn traffic(&self) -> usize {
        let [m, n, k] = self.extents.map(|extent| extent as f64);
        let (row_blocks, moduli) = ((m / self.sides[0] as f64).ceil(), self.moduli as f64);
        let reduced = (8.0 + moduli) * k * (m + n * row_blocks);
        (16.0 * (m + n) * k + reduced + (2.0 * moduli + 16.0) * m * n * self.chunks as f64) as usize
    }

    /// The steps of one chunk. Their lengths differ by at most 1.
    pub fn chunk(&self, index: usize) -> Range<usize> {
        let start = |index: usize| index * self.extents[2] / self.chunks;
        start(index)..start(index + 1)
    }

    /// The steps of the longest chunk.
    pub fn depth(&self) -> usize {
        self.extents[2].div_ceil(self.chunks)
    }

    fn pitch(&self) -> usize {
        self.depth().next_multiple_of(LINE)
    }

    /// The word at which one side's exponents for a chunk start.
    pub(super) fn exponents(&self, side: usize, chunk: usize) -> usize {
        size_of::<Findings>() / 4
            + side * self.chunks * self.extents[0]
            + chunk * self.extents[side]
    }

    /// The byte at which A's residues start (0), or B's (1), or the products (2).
    fn start(&self, part: usize) -> usize {
        let lines: usize = self.sides[..part].iter().sum();
        (4 * self.exponents(1, self.chunks)).next_multiple_of(LINE)
            + self.moduli * lines * self.pitch()
    }

    /// The size of the workspace.
    pub fn bytes(&self) -> usize {
        self.start(2) + 2 * self.moduli * self.sides[0] * self.sides[1]
    }

    /// The residues of so many lines, in quads: a row for each line, and a member for each modulus.
    pub fn residues(&self, side: usize, lines: usize) -> Layout {
        Layout {
            offset: self.start(side) / 4,
            batch: self.moduli,
            batch_stride: (self.sides[side] * self.pitch() / 4) as isize,
            ..Layout::dense(self.pitch() / 4, lines).transpose()
        }
    }

    /// A block's products, in 16-bit elements.
    pub fn products(&self, [rows, cols]: [usize; 2]) -> Layout {
        let pitch = rows.next_multiple_of(16);
        Layout {
            offset: self.start(2) / 2,
            col_stride: pitch as isize,
            batch: self.moduli,
            batch_stride: (pitch * cols) as isize,
            ..Layout::dense(rows, cols)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::family::emulation::COUNTS;

    #[test]
    fn blocks_of_any_product_fit() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..3000 {
            let extents = [(); 3].map(|()| (16.0 * rng.f64()).exp2() as usize);
            let limit = 1 << rng.u8(26..=28);
            for moduli in COUNTS {
                let blocks = Blocks::new(extents, moduli, limit).unwrap();
                let last = blocks.products(blocks.sides).span().1 as usize;
                assert!(
                    2 * last < blocks.bytes() && blocks.bytes() <= limit,
                    "{blocks:?}"
                );
                assert_eq!(blocks.chunk(blocks.chunks - 1).end, extents[2]);
            }
        }
    }
}

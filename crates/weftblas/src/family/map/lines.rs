//! Operands of one shape, seen as the fewest and longest lines of elements.

use crate::types::Layout;

/// An axis of x, y and w.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Axis {
    pub len: usize,
    pub strides: [isize; 3],
}

const SINGLE: Axis = Axis {
    len: 1,
    strides: [0; 3],
};

/// Where x, y and w start, and their axes: along a line, from line to line, from member to member.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lines {
    pub offsets: [usize; 3],
    pub axes: [Axis; 3],
}

impl Lines {
    /// The order of an element-wise operation is free, so it follows y's memory.
    pub fn new(layouts: [Layout; 3]) -> Self {
        let mut offsets = layouts.map(|layout| layout.offset);
        let mut given: [Axis; 3] = std::array::from_fn(|axis| Axis {
            len: layouts[1].axes()[axis].0,
            strides: layouts.map(|layout| layout.axes()[axis].1),
        });
        given.sort_unstable_by_key(|axis| axis.strides[1].unsigned_abs());

        let (mut axes, mut count) = ([SINGLE; 3], 0);
        for mut axis in given.into_iter().filter(|axis| axis.len > 1) {
            if axis.strides[1] < 0 {
                for (offset, stride) in offsets.iter_mut().zip(&mut axis.strides) {
                    *offset = offset.wrapping_add_signed((axis.len - 1) as isize * *stride);
                    *stride = -*stride;
                }
            }
            match axes[..count].last_mut() {
                Some(last) if axis.strides == last.strides.map(|s| s * last.len as isize) => {
                    last.len *= axis.len
                }
                _ => {
                    axes[count] = axis;
                    count += 1;
                }
            }
        }
        Self { offsets, axes }
    }

    /// Whether every line starts on a multiple of `run` elements.
    pub fn start_on(&self, run: usize) -> bool {
        let strides = self.axes[1..].iter().flat_map(|axis| axis.strides);
        (self.offsets.into_iter())
            .chain(strides.map(isize::unsigned_abs))
            .all(|elements| elements.is_multiple_of(run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_batches_become_one_forward_line() {
        let batch = Layout {
            batch: 5,
            batch_stride: 12,
            ..Layout::dense(3, 4)
        };
        let lines = Lines::new([batch.transpose().reverse_rows(); 3]);
        let whole = Axis {
            len: 60,
            strides: [1; 3],
        };
        assert_eq!(
            (lines.offsets, lines.axes),
            ([0; 3], [whole, SINGLE, SINGLE])
        );
    }
}

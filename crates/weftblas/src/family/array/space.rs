//! The indices that a kernel visits, and where each operand has them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use crate::family::divisor::Divisor;
use crate::types::{ElementType, Result};

/// The most arrays that one kernel walks. The output is the first.
pub(crate) const OPERANDS: usize = 4;
/// The most axes and indices of one launch.
const MOST_AXES: usize = 6;
const MOST_INDICES: usize = 1 << 30;

/// What an operand's elements are and where they come from, as elements.cl reads it.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
pub(crate) struct Form(pub(super) u32);

impl Form {
    const CONSTANT: u32 = 1 << 16;
    const POSITION: u32 = 1 << 17;
    pub const ABSENT: Self = Self(Self::CONSTANT | 1);

    pub fn of(element: ElementType) -> Self {
        Self((element.encoding() as u32) << 8 | element.size() as u32)
    }

    pub fn constant(element: ElementType) -> Self {
        Self(Self::CONSTANT | Self::of(element).0)
    }

    /// Each element is its own offset.
    pub fn position() -> Self {
        Self(Self::POSITION | Self::of(ElementType::I64).0)
    }

    pub(super) fn size(self) -> usize {
        self.0 as usize & 255
    }

    pub(super) fn is_in_memory(self) -> bool {
        self.0 & (Self::CONSTANT | Self::POSITION) == 0
    }
}

/// An extent, and its stride in each operand: `Line` in walk.cl.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub(crate) struct Axis {
    pub extent: u64,
    pub strides: [i64; OPERANDS],
}

impl Axis {
    pub const UNIT: Self = Self {
        extent: 1,
        strides: [0; OPERANDS],
    };

    pub fn len(&self) -> usize {
        self.extent as usize
    }

    /// How far apart an operand's elements are along it. Those that repeat count as furthest.
    pub(super) fn spacing(&self, operand: usize) -> u64 {
        self.strides[operand].unsigned_abs().wrapping_sub(1)
    }
}

#[derive(Clone)]
pub(crate) struct Space {
    pub forms: [Form; OPERANDS],
    pub offsets: [i64; OPERANDS],
    /// The fastest first.
    pub axes: SmallVec<[Axis; MOST_AXES]>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct WalkAxis {
    division: Divisor,
    strides: [i64; OPERANDS],
}

/// `Walk` in walk.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Walk {
    axes: [WalkAxis; MOST_AXES],
    offsets: [i64; OPERANDS],
    forms: [Form; OPERANDS],
    rank: u32,
    count: u32,
}

impl Space {
    pub fn count(&self) -> usize {
        self.axes.iter().map(Axis::len).product()
    }

    pub fn fastest(&self) -> Axis {
        self.axes.first().copied().unwrap_or(Axis::UNIT)
    }

    /// The same indices in the fewest axes, in the order in which `operand` lies in memory.
    pub fn following(mut self, operand: usize) -> Self {
        self.axes.sort_by_key(|axis| axis.spacing(operand));
        self.merged()
    }

    /// The same indices in the same order, in the fewest axes.
    pub fn merged(mut self) -> Self {
        self.axes.retain(|axis| axis.extent != 1);
        self.axes.dedup_by(|slower, faster| {
            let reach = |stride: i64| stride.wrapping_mul(faster.extent as i64);
            let continues = slower.strides == faster.strides.map(reach);
            if continues {
                faster.extent *= slower.extent;
            }
            continues
        });
        self
    }

    /// Visits the parts that one launch each can take. Nearly always there is one.
    pub fn for_each_piece(&self, visit: &mut dyn FnMut(&Self) -> Result<()>) -> Result<()> {
        self.for_each_within(MOST_INDICES, visit)
    }

    /// The same, for parts of at most `most` indices.
    pub fn for_each_within(
        &self,
        most: usize,
        visit: &mut dyn FnMut(&Self) -> Result<()>,
    ) -> Result<()> {
        let (count, most) = (self.count(), most.clamp(1, MOST_INDICES));
        let slowest = match self.axes.last() {
            _ if count == 0 => return Ok(()),
            Some(axis) if count > most || self.axes.len() > MOST_AXES => axis.len(),
            _ => return visit(self),
        };
        let step = match self.axes.len() > MOST_AXES {
            true => 1,
            false => (most / (count / slowest)).max(1),
        };
        (0..slowest).step_by(step).try_for_each(|start| {
            (self.cut(start..slowest.min(start + step))).for_each_within(most, visit)
        })
    }

    /// Only this range of the slowest axis.
    fn cut(&self, range: Range<usize>) -> Self {
        let mut part = self.clone();
        if let Some(axis) = part.axes.pop() {
            for (offset, stride) in part.offsets.iter_mut().zip(axis.strides) {
                *offset += range.start as i64 * stride;
            }
            let extent = range.len() as u64;
            part.axes
                .extend((extent > 1).then_some(Axis { extent, ..axis }));
        }
        part
    }

    /// A piece, as kernels take it.
    pub(super) fn walk(&self) -> Walk {
        let axis = |index| {
            let Axis { extent, strides } = self.axes.get(index).copied().unwrap_or(Axis::UNIT);
            let division = Divisor::new(extent);
            WalkAxis { division, strides }
        };
        Walk {
            axes: std::array::from_fn(axis),
            offsets: self.offsets,
            forms: self.forms,
            rank: self.axes.len() as u32,
            count: self.count() as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dense(extents: &[u64]) -> Space {
        let axes = extents.iter().scan(1, |stride, &extent| {
            let strides = [std::mem::replace(stride, *stride * extent as i64); OPERANDS];
            Some(Axis { extent, strides })
        });
        Space {
            forms: [Form::ABSENT; OPERANDS],
            offsets: [0; OPERANDS],
            axes: axes.collect(),
        }
    }

    #[test]
    fn pieces_cover_a_huge_or_deep_space_once() {
        for extents in [
            &[5 << 30 | 7][..],
            &[3 << 29, 3],
            &[70_001, 70_001],
            &[2; 9],
        ] {
            let (space, mut next) = (dense(extents), 0);
            let mut check = |piece: &Space| {
                assert!(piece.count() <= MOST_INDICES && piece.axes.len() <= MOST_AXES);
                assert_eq!(piece.offsets[0], next);
                next += piece.count() as i64;
                Ok(())
            };
            space.for_each_piece(&mut check).unwrap();
            assert_eq!(next as usize, space.count());
        }
    }
}

//! Views with any number of axes.

use smallvec::SmallVec;
use weftblas_cl::Memory;

use crate::runtime::Buffer;
use crate::types::{Element, ElementType, Error, ErrorKind, Result};

/// More elements than this would overflow a count of bytes.
const TOO_MANY: usize = 1 << 59;

/// A strided view of a buffer, with any number of axes and any [`ElementType`].
///
/// The same view serves as an input and as an output. An output's elements must not overlap each other.
#[derive(Clone, Debug)]
pub struct Tensor<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) element: ElementType,
    pub(crate) offset: usize,
    pub(crate) shape: SmallVec<[usize; 4]>,
    pub(crate) strides: SmallVec<[isize; 4]>,
}

impl<T: Element> Buffer<T> {
    /// Its first elements as an array of this shape, stored row by row.
    pub fn tensor(&self, shape: &[usize]) -> Result<Tensor<'_>> {
        Tensor::dense(&self.memory, T::TYPE, shape)
    }
}

impl<'a> Tensor<'a> {
    /// The view whose first element is at `offset`. That and the strides count elements.
    pub fn new<T: Element>(
        buffer: &'a Buffer<T>,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        Self::of_memory(&buffer.memory, T::TYPE, offset, shape, strides)
    }

    /// The same for memory that is aligned for `element`.
    #[doc(hidden)]
    pub fn of_memory(
        memory: &'a Memory,
        element: ElementType,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        if shape.len() != strides.len() {
            let cause = format!("there are {} for {} axes", strides.len(), shape.len());
            return Err(Error::of(ErrorKind::Shape, "strides", cause));
        }
        if (shape.iter()).fold(1usize, |size, &extent| size.saturating_mul(extent.max(1)))
            >= TOO_MANY
        {
            let cause = format!("{shape:?} has too many elements");
            return Err(Error::of(ErrorKind::Overflow, "shape", cause));
        }
        // A stride that is never taken must not disturb arithmetic on the others.
        let is_empty = shape.contains(&0);
        let taken = |(&extent, &stride)| if extent == 1 || is_empty { 0 } else { stride };
        let view = Self {
            memory,
            element,
            offset: if is_empty { 0 } else { offset },
            shape: SmallVec::from_slice(shape),
            strides: shape.iter().zip(strides).map(taken).collect(),
        };
        let ([first, last], len) = (view.span(), memory.bytes() / element.size());
        if !is_empty && (first < 0 || last >= len as i128) {
            let cause =
                format!("the view reaches from element {first} to {last}, in a buffer of {len}");
            return Err(Error::of(ErrorKind::OutOfBounds, "buffer", cause));
        }
        Ok(view)
    }

    pub(crate) fn dense(memory: &'a Memory, element: ElementType, shape: &[usize]) -> Result<Self> {
        Self::of_memory(memory, element, 0, shape, &row_major_strides(shape))
    }

    /// The same bytes as truth values. Its elements must be `u8`.
    pub fn as_bool(&self) -> Result<Self> {
        match self.element {
            ElementType::U8 | ElementType::Bool => Ok(Self {
                element: ElementType::Bool,
                ..self.clone()
            }),
            other => Err(Error::invalid(
                "tensor",
                format!("it is {other}, not uint8"),
            )),
        }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The type of the elements.
    pub fn element_type(&self) -> ElementType {
        self.element
    }

    pub(crate) fn size(&self) -> usize {
        self.shape.iter().product()
    }

    fn axes(&self) -> impl Iterator<Item = (usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Its stride along the `axis`th of `rank` axes, of which its own are the last.
    pub(crate) fn stride_among(&self, axis: usize, rank: usize) -> isize {
        (axis + self.shape.len())
            .checked_sub(rank)
            .map_or(0, |own| self.strides[own])
    }

    /// The offsets of its lowest and its highest element.
    fn span(&self) -> [i128; 2] {
        self.axes()
            .fold([self.offset as i128; 2], |[low, high], (extent, stride)| {
                let reach = (extent as i128 - 1) * stride as i128;
                [low + reach.min(0), high + reach.max(0)]
            })
    }

    /// False only if all its elements are different. Parts of dense arrays, in any order, always pass.
    pub(crate) fn may_overlap_itself(&self) -> bool {
        let moving = self
            .axes()
            .filter(|&(extent, _)| extent > 1 && self.size() > 0);
        let mut axes: SmallVec<[_; 4]> = moving
            .map(|(extent, stride)| (stride.unsigned_abs(), extent))
            .collect();
        axes.sort_unstable();
        let mut reach = 0;
        axes.iter().any(|&(stride, extent)| {
            let earlier = reach;
            reach += stride * (extent - 1);
            stride <= earlier
        })
    }

    /// False only if the two have no memory in common.
    pub(crate) fn may_overlap(&self, other: &Tensor<'_>) -> bool {
        let bytes = |view: &Tensor<'_>, start: i128| {
            let ([low, high], size) = (view.span(), view.element.size() as i128);
            start + low * size..start + (high + 1) * size
        };
        self.memory
            .distance_from(other.memory)
            .is_some_and(|distance| {
                let (ours, theirs) = (bytes(self, distance), bytes(other, 0));
                self.size().min(other.size()) > 0
                    && ours.start < theirs.end
                    && theirs.start < ours.end
            })
    }

    /// Whether each index names the same bytes in both.
    pub(crate) fn coincides_with(&self, other: &Tensor<'_>) -> bool {
        self.memory.distance_from(other.memory) == Some(0)
            && (self.element.size(), self.offset) == (other.element.size(), other.offset)
            && (&self.shape, &self.strides) == (&other.shape, &other.strides)
    }
}

/// The strides of a dense array, which are also those of its elements' positions.
pub(crate) fn row_major_strides(shape: &[usize]) -> SmallVec<[isize; 4]> {
    let mut next = 1usize;
    let stride = |&extent: &usize| {
        let following = next.saturating_mul(extent);
        std::mem::replace(&mut next, following) as isize
    };
    let mut strides: SmallVec<[isize; 4]> = shape.iter().rev().map(stride).collect();
    strides.reverse();
    strides
}

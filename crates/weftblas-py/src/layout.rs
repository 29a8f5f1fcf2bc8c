//! Arithmetic on shapes and strides. Offsets and strides count elements.

use smallvec::{SmallVec, smallvec};

use crate::error::{Failure, Result};

pub type List<T> = SmallVec<[T; 4]>;
/// An extent, and its stride in each of several arrays.
pub type Axis<const N: usize> = (usize, [isize; N]);

/// More elements than this would overflow a count of bytes.
pub const TOO_MANY: usize = 1 << 59;
/// NumPy's limit.
const MOST_AXES: usize = 64;

#[derive(Default)]
pub struct Layout {
    pub offset: usize,
    pub shape: List<usize>,
    pub strides: List<isize>,
}

// A derived one would copy element by element.
impl Clone for Layout {
    fn clone(&self) -> Self {
        Self {
            offset: self.offset,
            shape: List::from_slice(&self.shape),
            strides: List::from_slice(&self.strides),
        }
    }
}

/// As Python prints a tuple.
pub fn shown<T: ToString>(values: &[T]) -> String {
    let values: Vec<_> = values.iter().map(T::to_string).collect();
    let comma = if values.len() == 1 { "," } else { "" };
    format!("({}{comma})", values.join(", "))
}

/// Unless one is negative.
pub fn extents(shape: &[isize]) -> Option<List<usize>> {
    shape.iter().map(|&extent| extent.try_into().ok()).collect()
}

pub fn check_axes(count: usize) -> Result<()> {
    if count > MOST_AXES {
        return Err(Failure::of_value(format!(
            "an array has at most {MOST_AXES} axes"
        )));
    }
    Ok(())
}

impl Layout {
    pub fn new(offset: usize, axes: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let mut layout = Self {
            offset,
            ..Self::default()
        };
        axes.into_iter().for_each(|axis| layout.push(axis));
        layout
    }

    /// A contiguous array in C's order, or else in Fortran's.
    pub fn dense(shape: &[usize], fortran: bool) -> Result<Self> {
        let mut strides: List<isize> = smallvec![0; shape.len()];
        let mut stride = 1usize;
        for index in 0..shape.len() {
            let axis = if fortran {
                index
            } else {
                shape.len() - 1 - index
            };
            strides[axis] = stride as isize;
            stride = stride.saturating_mul(shape[axis].max(1));
        }
        if stride >= TOO_MANY {
            return Err(Failure::of_value(format!(
                "the shape {} is too large",
                shown(shape)
            )));
        }
        Ok(Self {
            offset: 0,
            shape: List::from_slice(shape),
            strides,
        })
    }

    #[inline]
    pub fn push(&mut self, (extent, stride): (usize, isize)) {
        self.shape.push(extent);
        self.strides.push(stride);
    }

    pub fn pop(&mut self) -> Option<(usize, isize)> {
        self.shape.pop().zip(self.strides.pop())
    }

    /// The strides that repeat it to a shape of `ndim` axes, which it must broadcast to.
    pub fn repeated(&self, ndim: usize) -> List<isize> {
        let own = self.shape.iter().zip(&self.strides);
        std::iter::repeat_n(0, ndim - self.shape.len())
            .chain(own.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride }))
            .collect()
    }

    pub fn axis(&self, index: usize) -> (usize, isize) {
        (self.shape[index], self.strides[index])
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// Moves the first element by `steps` of `stride`.
    pub fn advance(&mut self, steps: usize, stride: isize) {
        self.offset = self.offset.saturating_add_signed(steps as isize * stride);
    }

    pub fn permuted(&self, order: impl IntoIterator<Item = usize>) -> Self {
        Self::new(self.offset, order.into_iter().map(|axis| self.axis(axis)))
    }

    /// The same elements, in C's order, in another shape of the same size, if strides can do that.
    pub fn reshaped(&self, wanted: &[usize]) -> Option<Self> {
        let mut result = Self::dense(wanted, false).ok()?;
        if self.size() == 0 {
            return Some(result);
        }
        result.offset = self.offset;
        let mut axes = merged(&self.shape, [&self.strides]);
        let (mut left, mut stride) = (1, 1);
        for (axis, &extent) in wanted.iter().enumerate().rev() {
            if left == 1 && extent != 1 {
                (left, [stride]) = axes.pop()?;
            }
            if left % extent != 0 {
                return None;
            }
            result.strides[axis] = stride;
            (left, stride) = (left / extent, stride * extent as isize);
        }
        Some(result)
    }
}

/// The shape that NumPy repeats both to, if there is one.
pub fn common_shape(a: &[usize], b: &[usize]) -> Option<List<usize>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = List::from_slice(long);
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        match (*extent, other) {
            (1, _) => *extent = other,
            (own, _) if other != 1 && other != own => return None,
            _ => {}
        }
    }
    Some(shape)
}

/// The fewest axes that walk several arrays of one shape in the same order.
pub fn merged<const N: usize>(shape: &[usize], strides: [&[isize]; N]) -> List<Axis<N>> {
    let mut axes = List::<Axis<N>>::new();
    for (axis, &extent) in shape.iter().enumerate() {
        let steps = strides.map(|own| own[axis]);
        match axes.last_mut() {
            Some(last) if last.1 == steps.map(|step| step * extent as isize) => {
                *last = (last.0 * extent, steps);
            }
            _ if extent == 1 => {}
            _ => axes.push((extent, steps)),
        }
    }
    axes
}

/// Visits each array's offset at every index of `axes`.
pub fn walk<const N: usize>(
    axes: &[Axis<N>],
    offsets: [usize; N],
    visit: &mut dyn FnMut([usize; N]) -> Result<()>,
) -> Result<()> {
    let Some((&(extent, steps), inner)) = axes.split_first() else {
        return visit(offsets);
    };
    (0..extent as isize).try_for_each(|index| {
        let moved = |array: usize| offsets[array].saturating_add_signed(index * steps[array]);
        walk(inner, std::array::from_fn(moved), visit)
    })
}

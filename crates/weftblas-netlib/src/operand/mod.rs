//! The caller's arrays: where their elements lie, and which of them a routine may touch.

mod lapack;

use std::ops::Range;

use weftblas::{HostMut, HostRef, Triangle};

pub use lapack::{Pivots, Workspace};

use crate::argument::{Element, Int, Layout};
use crate::failure::Outcome;

/// Elements in the caller's memory, taken column by column.
#[derive(Clone, Copy)]
pub struct Array<T> {
    origin: *mut T,
    pub rows: usize,
    pub cols: usize,
    steps: [isize; 2],
    part: Part,
}

/// The elements of an array that may be touched. The caller's memory may end with the last.
#[derive(Clone, Copy)]
enum Part {
    Whole,
    Half(Triangle),
    /// Of band storage, those that stand for elements of a matrix with so many rows.
    Band {
        rows: usize,
        above: usize,
    },
}

impl<T: Element> Array<T> {
    /// # Safety
    /// `start` is the lowest address of `len` elements `step` apart, which stay valid for what
    /// the routine does with them until it returns.
    pub unsafe fn vector(len: usize, start: *mut T, step: Int) -> Self {
        let step = step.value as isize;
        // A negative step walks back from the far end.
        let back = (len.saturating_sub(1) as isize).wrapping_mul(step.min(0));
        Self {
            origin: start.wrapping_offset(back.wrapping_neg()),
            rows: len,
            cols: 1,
            steps: [step, 0],
            part: Part::Whole,
        }
    }

    /// # Safety
    /// As for [`vector`](Self::vector), with a step of 1.
    pub unsafe fn run(len: usize, origin: *mut T) -> Self {
        Self {
            origin,
            rows: len,
            cols: 1,
            steps: [1, 0],
            part: Part::Whole,
        }
    }

    /// Whether a vector names one element many times.
    pub fn repeats(&self) -> bool {
        self.steps[0] == 0 && self.rows > 1
    }

    /// Element `i` of a vector, as a vector.
    pub fn element(self, i: usize) -> Self {
        assert!(i < self.rows);
        Self {
            origin: self.at(i, 0),
            rows: 1,
            ..self
        }
    }

    pub fn len(&self) -> usize {
        self.rows * self.cols
    }

    /// NumPy passes a step of -1 as 2⁶¹ - 1, and counts on addresses wrapping round.
    fn at(&self, i: usize, j: usize) -> *mut T {
        let along = |index: usize, axis: usize| (index as isize).wrapping_mul(self.steps[axis]);
        (self.origin).wrapping_offset(along(i, 0).wrapping_add(along(j, 1)))
    }

    fn stored_rows(&self, j: usize) -> Range<usize> {
        match self.part {
            Part::Whole => 0..self.rows,
            Part::Half(Triangle::Upper) => 0..j + 1,
            Part::Half(Triangle::Lower) => j..self.rows,
            Part::Band { rows, above } => {
                above.saturating_sub(j)..self.rows.min((rows + above).saturating_sub(j))
            }
        }
    }

    /// Each element that may be touched, with its place in a copy that has no gaps.
    fn for_each(&self, mut visit: impl FnMut(*mut T, usize)) {
        for j in 0..self.cols {
            (self.stored_rows(j)).for_each(|i| visit(self.at(i, j), i + j * self.rows));
        }
    }

    pub fn gather(&self, copy: &mut [T]) {
        // SAFETY: the promise made to the constructor.
        self.for_each(|element, place| copy[place] = unsafe { element.read_unaligned() });
    }

    pub fn scatter(&self, copy: &[T]) {
        // SAFETY: the promise made to the constructor.
        self.for_each(|element, place| unsafe { element.write_unaligned(copy[place]) });
    }
}

/// A matrix argument, with checked extents. A row-major one is held as its transpose.
#[derive(Clone, Copy)]
pub struct Matrix<T> {
    pub array: Array<T>,
    pub transposed: bool,
    /// The rows and columns that the caller speaks of.
    pub extents: [usize; 2],
    /// The diagonals below and above the main one, as they are held, in band storage.
    pub band: Option<[usize; 2]>,
}

fn as_stored([first, second]: [usize; 2], layout: Layout) -> [usize; 2] {
    match layout {
        Layout::ColMajor => [first, second],
        Layout::RowMajor => [second, first],
    }
}

impl<T: Element> Matrix<T> {
    /// # Safety
    /// If `lead` is legal, `origin` is such a matrix, valid for what the routine does with it
    /// until it returns.
    pub unsafe fn dense(
        layout: Layout,
        extents: [usize; 2],
        origin: *mut T,
        lead: Int,
    ) -> Outcome<Self> {
        let [rows, cols] = as_stored(extents, layout);
        Ok(Self {
            array: Array {
                origin,
                rows,
                cols,
                steps: [1, lead.at_least(rows.max(1))? as isize],
                part: Part::Whole,
            },
            transposed: layout == Layout::RowMajor,
            extents,
            band: None,
        })
    }

    /// # Safety
    /// As for [`dense`](Self::dense).
    pub unsafe fn banded(
        layout: Layout,
        extents: [usize; 2],
        band: [usize; 2],
        origin: *mut T,
        lead: Int,
    ) -> Outcome<Self> {
        let ([rows, cols], [below, above]) = (as_stored(extents, layout), as_stored(band, layout));
        let held = as_stored([below + above + 1, cols], layout);
        // SAFETY: the caller's promise.
        let mut matrix = unsafe { Self::dense(layout, held, origin, lead) }?;
        matrix.array.part = Part::Band { rows, above };
        Ok(Self {
            extents,
            band: Some([below, above]),
            ..matrix
        })
    }

    pub fn is_empty(&self) -> bool {
        self.extents.contains(&0)
    }

    /// A dense matrix as an input of level 3.
    pub fn as_input<'a>(&self) -> Outcome<HostRef<'a, T>> {
        // SAFETY: the promise made to the constructor.
        Ok(unsafe { HostRef::from_raw(self.array.origin, self.extents, self.steps()) }?)
    }

    /// A dense matrix as the output of level 3.
    pub fn as_output<'a>(&self) -> Outcome<HostMut<'a, T>> {
        // SAFETY: the promise made to the constructor, and BLAS forbids an input to overlap it.
        Ok(unsafe { HostMut::from_raw(self.array.origin, self.extents, self.steps()) }?)
    }

    fn steps(&self) -> [isize; 2] {
        let [near, far] = self.array.steps;
        if self.transposed {
            [far, near]
        } else {
            [near, far]
        }
    }
}

#[derive(Clone, Copy)]
pub enum Storage {
    Dense,
    /// With this many diagonals beside the main one.
    Banded(usize),
    Packed,
}

/// One triangle of a square argument of level 2. A row-major one is held as its transpose.
#[derive(Clone, Copy)]
pub struct StoredTriangle<T> {
    pub array: Array<T>,
    pub transposed: bool,
    pub order: usize,
    /// The triangle as it is held.
    pub triangle: Triangle,
    pub storage: Storage,
}

impl<T: Element> StoredTriangle<T> {
    fn of(layout: Layout, uplo: Triangle, order: usize, array: Array<T>, storage: Storage) -> Self {
        let transposed = layout == Layout::RowMajor;
        let triangle = match (uplo == Triangle::Upper) != transposed {
            true => Triangle::Upper,
            false => Triangle::Lower,
        };
        let part = match storage {
            Storage::Dense => Part::Half(triangle),
            Storage::Banded(_) | Storage::Packed => array.part,
        };
        Self {
            array: Array { part, ..array },
            transposed,
            order,
            triangle,
            storage,
        }
    }

    /// # Safety
    /// As for [`Matrix::dense`].
    pub unsafe fn dense(
        layout: Layout,
        uplo: Triangle,
        n: Int,
        origin: *mut T,
        lead: Int,
    ) -> Outcome<Self> {
        let n = n.count()?;
        // SAFETY: the caller's promise.
        let array = unsafe { Matrix::dense(layout, [n, n], origin, lead) }?.array;
        Ok(Self::of(layout, uplo, n, array, Storage::Dense))
    }

    /// # Safety
    /// As for [`Matrix::dense`].
    pub unsafe fn banded(
        layout: Layout,
        uplo: Triangle,
        [n, k]: [Int; 2],
        origin: *mut T,
        lead: Int,
    ) -> Outcome<Self> {
        let (n, k) = (n.count()?, k.count()?);
        let band = match uplo {
            Triangle::Upper => [0, k],
            Triangle::Lower => [k, 0],
        };
        // SAFETY: the caller's promise.
        let array = unsafe { Matrix::banded(layout, [n, n], band, origin, lead) }?.array;
        Ok(Self::of(layout, uplo, n, array, Storage::Banded(k)))
    }

    /// # Safety
    /// As for [`Matrix::dense`].
    pub unsafe fn packed(layout: Layout, uplo: Triangle, n: Int, origin: *mut T) -> Outcome<Self> {
        let n = n.count()?;
        // SAFETY: the caller's promise.
        let array = unsafe { Array::run(n * (n + 1) / 2, origin) };
        Ok(Self::of(layout, uplo, n, array, Storage::Packed))
    }
}

#[cfg(test)]
mod tests {
    use weftblas_fuzz::{Arguments, fuzz};

    use super::*;

    const START: usize = 1 << 20;

    /// The corners of an array are where BLAS says: `step` elements apart, down and across.
    fn check(array: Array<f32>, extents: [i128; 2], first: i128, steps: [i128; 2]) {
        assert_eq!(array.len() as i128, extents[0] * extents[1]);
        for corner in (0..4).filter(|_| array.len() > 0) {
            let [i, j] = [0, 1].map(|axis| (corner >> axis & 1) * (extents[axis] - 1));
            let expected = START as i128 + 4 * (first + i * steps[0] + j * steps[1]);
            assert_eq!(array.at(i as usize, j as usize).addr(), expected as usize);
        }
    }

    #[test]
    fn fuzz_operands() {
        fuzz(20_000, &Arguments::seeds(), |input| {
            let mut arguments = Arguments(input);
            let layout = [Layout::ColMajor, Layout::RowMajor][arguments.below(2)];
            let start = std::ptr::without_provenance_mut::<f32>(START);
            // SAFETY: only addresses are worked out, and no element is touched.
            unsafe {
                let ints = [(); 4].map(|()| Int {
                    value: (arguments.size() as i32).into(),
                    name: "",
                });
                let ([m, n, k, lead], wide) = (ints, ints.map(|int| i128::from(int.value)));
                let (len, step) = (wide[0].max(0), wide[3]);
                let first = if step < 0 { (1 - len) * step } else { 0 };
                check(
                    Array::vector(m.or_zero(), start, lead),
                    [len, 1],
                    first,
                    [step, 0],
                );
                let (Ok(rows), Ok(cols), Ok(width)) = (m.count(), n.count(), k.count()) else {
                    return;
                };

                let held = as_stored([rows, cols], layout).map(|extent| extent as i128);
                let stored = |array: Outcome<Array<f32>>, extents: [i128; 2]| {
                    assert_eq!(array.is_ok(), step >= extents[0].max(1));
                    array
                        .into_iter()
                        .for_each(|array| check(array, extents, 0, [1, step]));
                };
                let dense = Matrix::dense(layout, [rows, cols], start, lead);
                // The library refuses what passes the end of memory.
                dense
                    .iter()
                    .for_each(|matrix| _ = (matrix.as_input(), matrix.as_output()));
                stored(dense.map(|matrix| matrix.array), held);
                let banded = Matrix::banded(layout, [rows, cols], [width, rows], start, lead);
                stored(
                    banded.map(|matrix| matrix.array),
                    [wide[2] + wide[0] + 1, held[1]],
                );
                let half = StoredTriangle::banded(layout, Triangle::Upper, [n, k], start, lead);
                stored(half.map(|half| half.array), [wide[2] + 1, wide[1]]);
                let packed = StoredTriangle::packed(layout, Triangle::Lower, n, start).unwrap();
                check(packed.array, [wide[1] * (wide[1] + 1) / 2, 1], 0, [1, 0]);
            }
        });
    }
}

//! What only LAPACK asks of its operands.

use super::Matrix;
use crate::argument::{Element, Int, Integers, Layout};
use crate::failure::{Failure, Outcome};

impl<T: Element> Matrix<T> {
    /// A square matrix, and right-hand sides for it.
    ///
    /// # Safety
    /// As for [`dense`](Self::dense), for both.
    pub unsafe fn system(
        n: Int,
        nrhs: Int,
        a: (*mut T, Int),
        b: (*mut T, Int),
    ) -> Outcome<[Self; 2]> {
        let [n, nrhs] = [n.count()?, nrhs.count()?];
        // SAFETY: the caller's promise.
        let dense = |cols, (origin, lead)| unsafe {
            Self::dense(Layout::ColMajor, [n, cols], origin, lead)
        };
        Ok([dense(n, a)?, dense(nrhs, b)?])
    }

    fn is_zero_at(&self, i: usize, j: usize) -> bool {
        // SAFETY: the promise made to the constructor.
        unsafe { self.array.at(i, j).read_unaligned() }.is(0.0)
    }

    pub fn first_zero_on_diagonal(&self) -> Option<usize> {
        (0..self.array.rows.min(self.array.cols)).find(|&i| self.is_zero_at(i, i))
    }

    pub fn is_zero(&self) -> bool {
        (0..self.array.cols).all(|j| (0..self.array.rows).all(|i| self.is_zero_at(i, j)))
    }

    pub fn fill_with_zeros(&self) {
        // SAFETY: the promise made to the constructor.
        (self.array).for_each(|element, _| unsafe { element.write_unaligned(T::default()) });
    }
}

/// The rows that were swapped. LAPACK counts them from 1, and the library from 0.
#[derive(Clone, Copy)]
pub struct Pivots {
    len: usize,
    integers: Integers,
}

impl Pivots {
    /// # Safety
    /// There are `len` integers, which stay valid for what the routine does with them until it returns.
    pub unsafe fn new(len: usize, integers: Integers) -> Self {
        Self { len, integers }
    }

    pub fn read(self) -> Vec<u32> {
        // SAFETY: the promise made to the constructor.
        let rows = (0..self.len).map(|index| unsafe { self.integers.get(index) });
        rows.map(|row| u32::try_from(row.wrapping_sub(1)).unwrap_or(u32::MAX))
            .collect()
    }

    pub fn write(self, rows: &[u32]) {
        for (index, &row) in (0..self.len).zip(rows) {
            // SAFETY: the promise made to the constructor.
            unsafe { self.integers.set(index, i64::from(row) + 1) };
        }
    }
}

/// The caller's workspace, whose first element tells it the best size.
pub struct Workspace<T> {
    first: *mut T,
    /// `None` for a query.
    given: Option<usize>,
    least: usize,
}

impl<T: Element> Workspace<T> {
    /// Refuses what LAPACK would, since the host's library may get the call after all.
    ///
    /// # Safety
    /// If `lwork` is legal, `first` is writable until the routine returns.
    pub unsafe fn new(first: *mut T, lwork: Int, least: usize) -> Outcome<Self> {
        let least = least.max(1);
        let given = (!lwork.is_query())
            .then(|| lwork.at_least(least))
            .transpose()?;
        Ok(Self {
            first,
            given,
            least,
        })
    }

    /// Runs the routine, unless the call is a query.
    pub fn lend<R>(self, routine: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
        let outcome = self.given.map_or(Err(Failure::Query), |_| routine());
        // A program may size its next call's by this, and that call may stay on the host.
        let size = self.given.unwrap_or(self.least) as f64;
        let mut best = T::from_c64(size.into());
        if best.to_c64().re < size {
            best = T::from_c64((size * (1.0 + f64::from(f32::EPSILON))).into());
        }
        // SAFETY: the promise made to the constructor.
        unsafe { self.first.write_unaligned(best) };
        outcome
    }
}

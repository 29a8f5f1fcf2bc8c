//! What only LAPACK asks of its operands.

use super::Matrix;
use crate::argument::{Element, Int, Integers, Layout, SvdJob};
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

    /// Where gesdd's U and Vᴴ go, if they are wanted.
    ///
    /// # Safety
    /// As for [`dense`](Self::dense), for those that the job writes.
    pub unsafe fn singular_vectors(
        self,
        job: SvdJob,
        u: (*mut T, Int),
        vt: (*mut T, Int),
    ) -> Outcome<Option<[Self; 2]>> {
        let [m, n] = self.extents;
        let [kept_u, kept_vt] = if job == SvdJob::All {
            [m, n]
        } else {
            [m.min(n); 2]
        };
        let place = |is_longer: bool, extents, (origin, lead): (*mut T, Int)| match job {
            SvdJob::None => lead.at_least(1).map(|_| self),
            SvdJob::Overwrite if is_longer => lead.at_least(1).map(|_| self),
            // SAFETY: the caller's promise.
            _ => unsafe { Self::dense(Layout::ColMajor, extents, origin, lead) },
        };
        let both = [
            place(m >= n, [m, kept_u], u)?,
            place(m < n, [kept_vt, n], vt)?,
        ];
        Ok((job != SvdJob::None).then_some(both))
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

impl Integers {
    /// [`Workspace::new`] for integers, of which nothing is best but the least.
    ///
    /// # Safety
    /// If `size` is legal, there is one of them.
    pub unsafe fn check_workspace(self, size: Int, least: usize) -> Outcome {
        let best = if size.is_query() {
            least
        } else {
            size.at_least(least)?
        };
        // SAFETY: the caller's promise.
        unsafe { self.set(0, best as i64) };
        Ok(())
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

//! Views of matrices in host memory.

use std::marker::PhantomData;

use super::region::Region;
use crate::runtime::{Read, Write};
use crate::types::{Error, ErrorKind, Layout, Result, Scalar};

/// A matrix in host memory that routines read.
pub type HostRef<'a, T> = HostMatrix<'a, T, Read>;

/// A matrix in host memory that routines write.
pub type HostMut<'a, T> = HostMatrix<'a, T, Write>;

/// A strided window on a slice, for a [`Host`](super::Host): see [`HostRef`] and [`HostMut`].
#[derive(Debug)]
pub struct HostMatrix<'a, T, Access> {
    pub(super) region: Region<'a>,
    marker: PhantomData<(T, Access)>,
}

impl<T> Clone for HostRef<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for HostRef<'_, T> {}

impl<'a, T: Scalar, Access> HostMatrix<'a, T, Access> {
    fn of(region: Region<'a>) -> Self {
        Self {
            region,
            marker: PhantomData,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.region.extents()[0]
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.region.extents()[1]
    }

    /// Aᵀ.
    pub fn transpose(self) -> Self {
        Self::of(self.region.transpose())
    }
}

impl<'a, T: Scalar> HostRef<'a, T> {
    /// The matrix whose element (i, j) is `data[offset + i·strides[0] + j·strides[1]]`.
    ///
    /// Strides may be negative or zero.
    pub fn new(
        data: &'a [T],
        offset: usize,
        extents: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self> {
        Layout::strided(offset, extents, strides).within(data.len())?;
        // SAFETY: every element lies in `data`, which is borrowed.
        unsafe { Self::from_raw(data.as_ptr().wrapping_add(offset), extents, strides) }
    }

    /// The first elements of `data`, column by column.
    pub fn col_major(data: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        Self::new(data, 0, [rows, cols], [1, rows as isize])
    }

    /// The first elements of `data`, row by row.
    pub fn row_major(data: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        Ok(Self::col_major(data, cols, rows)?.transpose())
    }

    /// The matrix whose element (i, j) is at `origin + i·strides[0] + j·strides[1]`.
    ///
    /// # Safety
    /// For `'a`, the elements that a routine reads are readable and nothing writes them. They need
    /// no alignment, and the memory between them is never touched.
    pub unsafe fn from_raw(
        origin: *const T,
        extents: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self> {
        // Only the sizes are checked: where the elements lie is the caller's promise.
        let layout = Layout::strided(0, extents, strides);
        if let Err(error) = layout.within(usize::MAX)
            && error.kind() == ErrorKind::Overflow
        {
            return Err(error);
        }
        let origin = origin.cast_mut().cast();
        // SAFETY: the caller's promise.
        Ok(Self::of(unsafe { Region::new(origin, T::DTYPE, layout) }))
    }

    /// The complex conjugate; a real matrix is its own.
    pub fn conjugate(self) -> Self {
        Self::of(self.region.conjugated())
    }

    /// Aᴴ, the conjugate transpose.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }
}

impl<'a, T: Scalar> HostMut<'a, T> {
    /// As [`HostRef::new`], but no two elements may be the same.
    pub fn new(
        data: &'a mut [T],
        offset: usize,
        extents: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self> {
        Layout::strided(offset, extents, strides).within(data.len())?;
        // SAFETY: every element lies in `data`, which is borrowed exclusively.
        unsafe { Self::from_raw(data.as_mut_ptr().wrapping_add(offset), extents, strides) }
    }

    /// The first elements of `data`, column by column.
    pub fn col_major(data: &'a mut [T], rows: usize, cols: usize) -> Result<Self> {
        Self::new(data, 0, [rows, cols], [1, rows as isize])
    }

    /// The first elements of `data`, row by row.
    pub fn row_major(data: &'a mut [T], rows: usize, cols: usize) -> Result<Self> {
        Ok(Self::col_major(data, cols, rows)?.transpose())
    }

    /// As [`HostRef::from_raw`], but no two elements may be the same.
    ///
    /// # Safety
    /// For `'a`, the elements that a routine touches are readable and writable, and nothing else,
    /// not even one of its inputs, reaches them.
    pub unsafe fn from_raw(
        origin: *mut T,
        extents: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let matrix = unsafe { HostRef::from_raw(origin, extents, strides) }?;
        if Layout::strided(0, extents, strides).overlaps_itself() {
            let cause = "they make elements of an output overlap";
            return Err(Error::of(ErrorKind::Overlap, "strides", cause));
        }
        Ok(Self::of(matrix.region))
    }
}

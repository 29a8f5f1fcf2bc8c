//! A strided window on a [`Storage`], and the library's views of it.

use std::borrow::Cow;
use std::sync::Arc;

use pyo3::prelude::*;
use weftblas::{DType, MatRef, Matrix, Scalar, Vector};

use crate::argument::{Object, ints};
use crate::copy::cleared;
use crate::device::Engine;
use crate::dtype::dtype_of;
use crate::error::{Failure, Result};
use crate::layout::{Layout, extents, shown};
use crate::storage::Storage;

/// An array on a device, from `weftblas.asarray`, `zeros`, `empty` or a routine.
///
/// Routines on it only enqueue work; `numpy.asarray` waits for it and copies it back.
#[pyclass(frozen, sequence, weakref, name = "DeviceArray", module = "weftblas")]
#[derive(Clone)]
pub struct Array {
    pub storage: Arc<Storage>,
    /// The library checks it against the buffer whenever a routine makes a view.
    pub layout: Layout,
}

impl Array {
    /// A contiguous one with undefined contents.
    pub fn new(
        device: &Bound<'_, Engine>,
        shape: &[usize],
        dtype: DType,
        fortran: bool,
    ) -> Result<Self> {
        let layout = Layout::dense(shape, fortran)?;
        let storage = Arc::new(Storage::new(device, dtype, layout.size())?);
        Ok(Self { storage, layout })
    }

    #[inline]
    pub fn of<'a>(object: &'a Object<'_>) -> Option<&'a Self> {
        object.cast_exact::<Self>().ok().map(Bound::get)
    }

    pub fn dtype(&self) -> DType {
        self.storage.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    pub fn view(&self, layout: Layout) -> Self {
        Self {
            storage: self.storage.clone(),
            layout,
        }
    }

    /// Whether both are in one buffer, wherever in it.
    pub fn shares_memory(&self, other: &Self) -> bool {
        self.storage.handle() == other.storage.handle()
    }

    /// With the axes reversed, if `condition` holds.
    pub fn transposed_if(&self, condition: bool) -> Cow<'_, Self> {
        let reversed = (0..self.shape().len()).rev();
        match condition {
            true => Cow::Owned(self.view(self.layout.permuted(reversed))),
            false => Cow::Borrowed(self),
        }
    }

    /// A vector is one column, and a third axis in front is the batch.
    pub fn matrix<T: Scalar, Access>(&self) -> Result<Matrix<'_, T, Access>> {
        let axis = |index| self.layout.axis(index);
        let [rows, cols, batch] = match self.shape().len() {
            0 => [(1, 1), (1, 0), (1, 0)],
            1 => [axis(0), (1, 0), (1, 0)],
            2 => [axis(0), axis(1), (1, 0)],
            3 => [axis(1), axis(2), axis(0)],
            _ => return Err(Failure::of_value("an array has more than three axes")),
        };
        let matrix = Matrix::new(
            self.storage.buffer()?,
            self.layout.offset,
            [rows.0, cols.0],
            [rows.1, cols.1],
        )?;
        match batch {
            (1, _) => Ok(matrix),
            (count, stride) => Ok(matrix.batched(count, stride)?),
        }
    }

    /// For an array of at most one axis.
    pub fn vector<T: Scalar, Access>(&self) -> Result<Vector<'_, T, Access>> {
        let (len, stride) = match self.shape() {
            [] => (1, 1),
            _ => self.layout.axis(0),
        };
        Ok(Vector::new(
            self.storage.buffer()?,
            self.layout.offset,
            len,
            stride,
        )?)
    }

    pub fn input<T: Scalar>(&self, conjugate: bool) -> Result<MatRef<'_, T>> {
        let matrix: MatRef<'_, T> = self.matrix()?;
        Ok(if conjugate {
            matrix.conjugate()
        } else {
            matrix
        })
    }
}

#[pyfunction]
pub fn allocate(
    device: &Bound<'_, Engine>,
    shape: &Object<'_>,
    dtype: &Object<'_>,
    fortran: bool,
    zeroed: bool,
) -> Result<Array> {
    let given = ints("shape", shape)?;
    let shape = extents(&given).ok_or_else(|| {
        Failure::of_value(format!("the shape {} has a negative extent", shown(&given)))
    })?;
    let array = Array::new(device, &shape, dtype_of("dtype", dtype)?, fortran)?;
    if zeroed {
        cleared(device, array)
    } else {
        Ok(array)
    }
}

/// A view of `owner`, a PyOpenCL buffer that is used on `device`'s queue.
#[pyfunction]
pub fn foreign(
    device: &Bound<'_, Engine>,
    dtype: &Object<'_>,
    owner: &Object<'_>,
    offset: usize,
    axes: Vec<(usize, isize)>,
) -> Result<Array> {
    Ok(Array {
        storage: Arc::new(Storage::foreign(device, dtype_of("dtype", dtype)?, owner)?),
        layout: Layout::new(offset, axes),
    })
}

//! A strided window on a [`Storage`], and the library's views of it.

use std::borrow::Cow;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyType;
use weftblas::array::{ElementType, Tensor};
use weftblas::{DType, MatRef, Matrix, MatrixElement, Scalar, Vector, internals};

use crate::argument::{Object, ints};
use crate::copy::cleared;
use crate::device::Engine;
use crate::dtype::element_of;
use crate::error::{Failure, Result};
use crate::layout::{Layout, check_axes, extents, shown};
use crate::storage::Storage;

/// An array on a device, from `weftblas.asarray`, `zeros`, `empty` or a routine.
///
/// Routines on it only enqueue work; `numpy.asarray` waits for it and copies it back.
#[pyclass(
    frozen,
    sequence,
    weakref,
    subclass,
    from_py_object,
    name = "DeviceArray",
    module = "weftblas"
)]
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
        element: impl Into<ElementType>,
        fortran: bool,
    ) -> Result<Self> {
        let layout = Layout::dense(shape, fortran)?;
        let storage = Arc::new(Storage::new(device, element.into(), layout.size())?);
        Ok(Self { storage, layout })
    }

    /// `object`, if it is a device array of floating-point numbers.
    #[inline]
    pub fn of<'a>(object: &'a Object<'_>) -> Option<&'a Self> {
        Self::of_any_type(object).filter(|array| array.element().scalar().is_some())
    }

    #[inline]
    pub fn of_any_type<'a>(object: &'a Object<'_>) -> Option<&'a Self> {
        object.cast::<Self>().ok().map(Bound::get)
    }

    pub fn element(&self) -> ElementType {
        self.storage.element
    }

    /// The floating-point type that it has, or would be promoted to.
    pub fn dtype(&self) -> DType {
        match self.element() {
            ElementType::Scalar(dtype) => dtype,
            other => other.floating(),
        }
    }

    /// An instance of `class`, which is `DeviceArray` or a subclass.
    pub fn into_instance<'py>(self, class: &Bound<'py, PyType>) -> Result<Object<'py>> {
        let plain = Bound::new(class.py(), self)?.into_any();
        Ok(if plain.is_exact_instance(class) {
            plain
        } else {
            class.call1((plain,))?
        })
    }

    pub fn tensor(&self) -> Result<Tensor<'_>> {
        let Layout {
            offset,
            shape,
            strides,
        } = &self.layout;
        Ok(Tensor::of_memory(
            self.storage.memory()?,
            self.element(),
            *offset,
            shape,
            strides,
        )?)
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
    pub fn matrix<T: MatrixElement, Access>(&self) -> Result<Matrix<'_, T, Access>> {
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
    pub fn vector<T: MatrixElement, Access>(&self) -> Result<Vector<'_, T, Access>> {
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
    let array = Array::new(device, &shape, element_of("dtype", dtype)?, fortran)?;
    if zeroed {
        cleared(device, array)
    } else {
        Ok(array)
    }
}

/// A view of `owner`, a buffer of PyOpenCL or DLPack that is used on `device`'s queue.
#[pyfunction]
pub fn foreign(
    device: &Bound<'_, Engine>,
    dtype: &Object<'_>,
    owner: &Object<'_>,
    offset: usize,
    axes: Vec<(usize, isize)>,
) -> Result<Array> {
    Ok(Array {
        storage: Arc::new(Storage::foreign(
            device,
            element_of("dtype", dtype)?,
            owner,
        )?),
        layout: Layout::new(offset, axes),
    })
}

/// Another view of `array`'s storage, from `shift` elements past its first. Routines check its bounds.
#[pyfunction]
pub fn restrided(array: &Array, shift: isize, axes: Vec<(usize, isize)>) -> Result<Array> {
    let layout = Layout::new(array.layout.offset.saturating_add_signed(shift), axes);
    check_axes(layout.shape.len())?;
    Layout::dense(&layout.shape, false).map(|_| array.view(layout))
}

/// Whether both are in one buffer, wherever in it.
#[pyfunction]
pub fn shares_memory(a: &Array, b: &Array) -> bool {
    a.shares_memory(b)
}

/// A number that is equal for arrays that share their memory.
#[pyfunction]
pub fn memory_of(array: &Array) -> usize {
    array.storage.handle()
}

/// Refuses a view of another's buffer that leaves it, or that is in another context than its device.
#[pyfunction]
pub fn check_usable(array: &Array) -> Result<()> {
    let context = internals::context(&array.storage.device.get().device);
    if !array.storage.memory()?.belongs_to(context) {
        return Err(Failure::of_value(
            "the buffer is in another OpenCL context; pass a PyOpenCL queue of that one as `device`",
        ));
    }
    array.tensor().map(drop)
}

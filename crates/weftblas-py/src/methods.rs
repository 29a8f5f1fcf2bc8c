//! What Python sees of a device array.

use pyo3::basic::CompareOp;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyRange, PyTuple};
use weftblas::array::Operation;

use crate::argument::{Object, python, variadic_ints};
use crate::array::Array;
use crate::copy::{copied, fill, reshaped};
use crate::device::Engine;
use crate::dtype::numpy_dtype;
use crate::elementwise::{binary, evaluate, refuse_modulus, update};
use crate::error::{Failure, Result};
use crate::index::indexed;
use crate::layout::{Layout, List, extents, shown};
use crate::matmul::operator;

fn download<'py>(array: &Bound<'py, Array>) -> Result<Object<'py>> {
    Ok(python(array.py(), "_transfer", "download")?.call1((array,))?)
}

/// `array` as an instance of the class of `model`.
fn like<'py>(model: &Bound<'py, Array>, array: Array) -> Result<Object<'py>> {
    array.into_instance(&model.get_type())
}

impl Array {
    pub fn matrices_transposed(&self) -> Result<Self> {
        let rows = self.ndim().checked_sub(2).ok_or_else(|| {
            let shape = shown(self.shape());
            Failure::of_value(format!(
                "an array of shape {shape} has no matrices to transpose"
            ))
        })?;
        Ok(self.view(self.layout.permuted((0..rows).chain([rows + 1, rows]))))
    }
}

#[pymethods]
impl Array {
    /// A view of all of `array`.
    #[new]
    fn view_of(array: &Self) -> Self {
        array.clone()
    }

    /// The length of each axis.
    #[getter(shape)]
    fn shape_tuple<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.shape())
    }

    /// The bytes from one element to the next along each axis.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let size = self.element().size() as isize;
        PyTuple::new(py, self.layout.strides.iter().map(|stride| stride * size))
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.layout.size()
    }

    /// The type of the elements.
    #[getter(dtype)]
    fn element_type<'py>(&self, py: Python<'py>) -> Result<Object<'py>> {
        numpy_dtype(py, self.element()).cloned()
    }

    /// The device that holds it.
    #[getter]
    fn device(&self) -> &Py<Engine> {
        &self.storage.device
    }

    /// A view with the axes reversed.
    #[getter(T)]
    fn transposed<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        like(slf, slf.get().transposed_if(true).into_owned())
    }

    /// A view with the last two axes swapped.
    #[getter(mT)]
    fn last_axes_swapped<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        like(slf, slf.get().matrices_transposed()?)
    }

    /// A view with the axes in this order, or reversed.
    #[pyo3(signature = (*axes))]
    fn transpose<'py>(slf: &Bound<'py, Self>, axes: &Bound<'py, PyTuple>) -> Result<Object<'py>> {
        if axes.is_empty() || axes.len() == 1 && axes.get_item(0)?.is_none() {
            return Self::transposed(slf);
        }
        let (axes, ndim) = (variadic_ints("axes", axes)?, slf.get().ndim());
        let from_start = |&axis: &isize| if axis < 0 { axis + ndim as isize } else { axis };
        let order: List<usize> = axes.iter().map(|axis| from_start(axis) as usize).collect();
        if order.len() != ndim || !(0..ndim).all(|axis| order.contains(&axis)) {
            return Err(Failure::of_value(format!(
                "`axes` is {}, but must list each of {ndim} axes once",
                shown(&axes)
            )));
        }
        like(slf, slf.get().view(slf.get().layout.permuted(order)))
    }

    /// The same elements in C order in another shape: a view if possible. One extent may be -1.
    #[pyo3(signature = (*shape))]
    fn reshape<'py>(slf: &Bound<'py, Self>, shape: &Bound<'py, PyTuple>) -> Result<Object<'py>> {
        let array = slf.get();
        let given = variadic_ints("shape", shape)?;
        let mut wanted = given.clone();
        let open = given.iter().position(|&extent| extent == -1);
        if let Some(open) = open {
            wanted[open] = 1;
        }
        let refuse = || {
            let (own, given) = (shown(array.shape()), shown(&given));
            Failure::of_value(format!(
                "an array of shape {own} cannot take the shape {given}"
            ))
        };
        let mut wanted = extents(&wanted).ok_or_else(refuse)?;
        let known = Layout::dense(&wanted, false)?.size();
        match open {
            None if known == array.size() => {}
            Some(open) if array.size().checked_rem(known) == Some(0) => {
                wanted[open] = array.size() / known;
            }
            _ => return Err(refuse()),
        }
        like(
            slf,
            reshaped(array.device().bind(slf.py()), array, &wanted)?,
        )
    }

    /// A copy in C order, made on the device.
    fn copy<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        like(
            slf,
            copied(slf.get().device().bind(slf.py()), slf.get(), false, false)?,
        )
    }

    /// A copy with the imaginary parts negated.
    fn conj<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        like(
            slf,
            copied(slf.get().device().bind(slf.py()), slf.get(), false, true)?,
        )
    }

    /// A `pyopencl.array.Array` on the same memory, with no copy.
    fn to_pyopencl<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        Ok(python(slf.py(), "_pyopencl", "export")?.call1((slf,))?)
    }

    /// Lends the memory for good: its `cl_mem`, the `cl_command_queue` to use it on, the offset in
    /// elements, and the PyOpenCL buffer if it came from one.
    fn _share(&self, py: Python<'_>) -> Result<(usize, usize, usize, Option<&Py<PyAny>>)> {
        let storage = &self.storage;
        let queue = storage.share(py)?;
        Ok((
            storage.handle(),
            queue,
            self.layout.offset,
            storage.owner.as_ref(),
        ))
    }

    /// Whether it is an upload that still holds each repeated element once.
    #[getter]
    fn _repeats(&self) -> bool {
        self.storage.source().is_some()
    }

    fn __getitem__<'py>(slf: &Bound<'py, Self>, key: &Object<'py>) -> Result<Object<'py>> {
        like(slf, slf.get().view(indexed(&slf.get().layout, key)?))
    }

    fn __setitem__(&self, key: &Object<'_>, value: &Object<'_>) -> Result<()> {
        fill(&self.view(indexed(&self.layout, key)?), value)
    }

    fn __delitem__(&self, _key: &Object<'_>) -> Result<()> {
        Err(Failure::of_value("an array's elements cannot be deleted"))
    }

    fn __len__(&self) -> Result<usize> {
        let first = self.shape().first().copied();
        first.ok_or_else(|| Failure::of_type("an array with no axes has no length"))
    }

    fn __iter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        let indices = PyRange::new(slf.py(), 0, slf.len()? as isize)?;
        let builtins = slf.py().import("builtins")?;
        builtins.call_method1("map", (slf.getattr("__getitem__")?, indices))
    }

    fn __matmul__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        operator(slf, other, None)
    }

    fn __rmatmul__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        operator(other, slf, None)
    }

    fn __imatmul__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        Ok(operator(slf, other, Some(slf)).map(drop)?)
    }

    fn __add__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Add, slf, other)
    }

    fn __radd__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Add, other, slf)
    }

    fn __iadd__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        Ok(update(Operation::Add, slf, other)?)
    }

    fn __sub__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Subtract, slf, other)
    }

    fn __rsub__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Subtract, other, slf)
    }

    fn __isub__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        Ok(update(Operation::Subtract, slf, other)?)
    }

    fn __mul__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Multiply, slf, other)
    }

    fn __rmul__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Multiply, other, slf)
    }

    fn __imul__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        Ok(update(Operation::Multiply, slf, other)?)
    }

    fn __truediv__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Divide, slf, other)
    }

    fn __rtruediv__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Divide, other, slf)
    }

    fn __itruediv__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        Ok(update(Operation::Divide, slf, other)?)
    }

    fn __floordiv__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::FloorDivide, slf, other)
    }

    fn __rfloordiv__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::FloorDivide, other, slf)
    }

    fn __ifloordiv__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        Ok(update(Operation::FloorDivide, slf, other)?)
    }

    fn __mod__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Remainder, slf, other)
    }

    fn __rmod__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> Result<Object<'py>> {
        binary(Operation::Remainder, other, slf)
    }

    fn __imod__<'py>(slf: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        Ok(update(Operation::Remainder, slf, other)?)
    }

    fn __pow__<'py>(
        slf: &Bound<'py, Self>,
        other: &Object<'py>,
        modulus: &Object<'py>,
    ) -> Result<Object<'py>> {
        refuse_modulus(modulus)?;
        binary(Operation::Pow, slf, other)
    }

    fn __rpow__<'py>(
        slf: &Bound<'py, Self>,
        other: &Object<'py>,
        modulus: &Object<'py>,
    ) -> Result<Object<'py>> {
        refuse_modulus(modulus)?;
        binary(Operation::Pow, other, slf)
    }

    fn __ipow__<'py>(
        slf: &Bound<'py, Self>,
        other: &Object<'py>,
        modulus: &Object<'py>,
    ) -> PyResult<()> {
        refuse_modulus(modulus)?;
        Ok(update(Operation::Pow, slf, other)?)
    }

    fn __neg__<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        evaluate(&slf.get_type(), Operation::Negative, &[slf])
    }

    fn __pos__<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        evaluate(&slf.get_type(), Operation::Positive, &[slf])
    }

    fn __abs__<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        evaluate(&slf.get_type(), Operation::Abs, &[slf])
    }

    /// A copy on the host, unless `copy=False` or `dl_device` asks for the OpenCL buffer itself.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        slf: &Bound<'py, Self>,
        stream: Option<Object<'py>>,
        max_version: Option<Object<'py>>,
        dl_device: Option<Object<'py>>,
        copy: Option<bool>,
    ) -> Result<Object<'py>> {
        Ok(python(slf.py(), "_dlpack", "export")?.call1((
            slf,
            stream,
            max_version,
            dl_device,
            copy,
        ))?)
    }

    fn __dlpack_device__<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        Ok(python(slf.py(), "_dlpack", "device_of")?.call1((slf,))?)
    }

    /// Element by element, on a download. Python's own would compare identities.
    fn __richcmp__<'py>(
        slf: &Bound<'py, Self>,
        other: &Object<'py>,
        comparison: CompareOp,
    ) -> Result<Object<'py>> {
        Ok(download(slf)?.rich_compare(other, comparison)?)
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        slf: &Bound<'py, Self>,
        dtype: Option<&Object<'py>>,
        copy: Option<bool>,
    ) -> Result<Object<'py>> {
        if copy == Some(false) {
            return Err(Failure::of_value(
                "a device array cannot become a NumPy array without a copy",
            ));
        }
        match dtype {
            Some(dtype) => Ok(python(slf.py(), "_transfer", "download_as")?.call1((slf, dtype))?),
            None => download(slf),
        }
    }

    #[pyo3(signature = (*arguments, **options))]
    fn __array_ufunc__<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> Result<Object<'py>> {
        Ok(python(arguments.py(), "_transfer", "apply_ufunc")?.call(arguments, options)?)
    }

    fn __bool__(slf: &Bound<'_, Self>) -> Result<bool> {
        Ok(download(slf)?.is_truthy()?)
    }

    fn __float__(slf: &Bound<'_, Self>) -> Result<f64> {
        Ok(download(slf)?.call_method0("item")?.extract()?)
    }

    fn __complex__(slf: &Bound<'_, Self>) -> Result<weftblas::Complex64> {
        Ok(download(slf)?.call_method0("item")?.extract()?)
    }

    fn __copy__<'py>(slf: &Bound<'py, Self>) -> Result<Object<'py>> {
        Self::copy(slf)
    }

    fn __deepcopy__<'py>(slf: &Bound<'py, Self>, _memo: &Object<'py>) -> Result<Object<'py>> {
        Self::copy(slf)
    }

    fn __reduce__(&self) -> Result<()> {
        Err(Failure::of_type(
            "a device array cannot be pickled; use `numpy.asarray` on it first",
        ))
    }

    fn __repr__(&self) -> String {
        format!(
            "<weftblas.DeviceArray {} {} on {}>",
            shown(self.shape()),
            self.element(),
            self.device().get().device.info().name
        )
    }
}

//! One call's operands: their type and device, and the form that results take.
//!
//! Device arrays need nothing from Python. All others go through `weftblas._call.Converted`.

use std::borrow::Cow;

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use pyo3::{IntoPyObjectExt, intern};
use weftblas::{DType, Stream};

use crate::argument::{Object, present, python};
use crate::array::Array;
use crate::copy::{assign, cleared, copied};
use crate::device::Engine;
use crate::dtype::{dtype_of, numpy_dtype};
use crate::error::{Failure, Result};
use crate::layout::{List, shown};
use crate::rank::{conformed, reshaped_by_columns, with_rank};

/// Arguments' names, and what the caller passed. `None` stands for an absent one.
type Given<'a, 'py> = &'a [(&'static str, &'a Object<'py>)];
/// The arguments `dtype` and `device`.
pub type Place<'py> = (Object<'py>, Object<'py>);

/// Borrowed if the caller passed this very array.
pub type Operand<'a> = Cow<'a, Array>;

pub struct Call<'a, 'py> {
    pub device: Bound<'py, Engine>,
    pub dtype: DType,
    /// Whether the caller named the type, as SciPy's names do. Vectors may then be longer than needed.
    pub is_typed: bool,
    given: Given<'a, 'py>,
    converted: Option<Object<'py>>,
}

fn absent(name: &str) -> Failure {
    Failure::of_type(format!("`{name}` must be an array, not None"))
}

impl<'a, 'py> Call<'a, 'py> {
    pub fn new(given: Given<'a, 'py>, place: &Place<'py>) -> Result<Self> {
        Self::with(given, place, false)
    }

    /// A call whose operands may be Python's own numbers, which take its type as in NumPy.
    pub fn on_numbers(given: Given<'a, 'py>, place: &Place<'py>) -> Result<Self> {
        Self::with(given, place, true)
    }

    fn with(given: Given<'a, 'py>, (dtype, device): &Place<'py>, numbers: bool) -> Result<Self> {
        let py = dtype.py();
        let dtype = present(dtype)
            .map(|dtype| dtype_of("dtype", dtype))
            .transpose()?;
        let device = present(device).map(Engine::chosen).transpose()?;
        let mut arrays = given
            .iter()
            .filter_map(|(_, value)| present(value).map(Array::of));
        let first = arrays.next().ok_or_else(|| absent(given[0].0))?;
        // None is converted, so the call can only have the widest of their types.
        let wider = |a: DType, b: DType| if b.size() > a.size() { b } else { a };
        if let Some(first) = first
            && let Some(widest) =
                arrays.try_fold(first.dtype(), |dtype, own| Some(wider(dtype, own?.dtype())))
        {
            return Ok(Self {
                device: device.unwrap_or_else(|| first.storage.device.bind(py).clone()),
                dtype: dtype.unwrap_or(widest),
                is_typed: dtype.is_some(),
                given,
                converted: None,
            });
        }
        Self::converting(py, given, dtype, device, numbers)
    }

    #[cold]
    fn converting(
        py: Python<'py>,
        given: Given<'a, 'py>,
        dtype: Option<DType>,
        device: Option<Bound<'py, Engine>>,
        numbers: bool,
    ) -> Result<Self> {
        let is_typed = dtype.is_some();
        let dtype = dtype.map(|dtype| numpy_dtype(py, dtype)).transpose()?;
        let named = given.iter().copied().into_py_dict(py)?;
        let converted = python(py, "_call", "Converted")?.call1((named, dtype, device, numbers))?;
        Ok(Self {
            device: Engine::chosen(&converted.getattr(intern!(py, "device"))?)?,
            dtype: dtype_of("dtype", &converted.getattr(intern!(py, "dtype"))?)?,
            is_typed,
            given,
            converted: Some(converted),
        })
    }

    pub fn py(&self) -> Python<'py> {
        self.device.py()
    }

    pub fn run<R: Send>(
        &self,
        reads: &[&Array],
        writes: &[&Array],
        work: impl FnOnce(&mut Stream) -> Result<R> + Send,
    ) -> Result<R> {
        self.device.get().run(self.py(), reads, writes, work)
    }

    /// As [`Engine::run_sums`].
    pub fn run_sums(
        &self,
        terms: usize,
        reads: &[&Array],
        output: &Array,
        work: impl FnOnce(&mut Stream) -> Result<()> + Send,
    ) -> Result<()> {
        self.device
            .get()
            .run_sums(self.py(), terms, reads, &[output], work)
    }

    /// The `Converted`, if every operand is in the host's memory.
    pub fn on_host(&self) -> Result<Option<&Object<'py>>> {
        Ok(match &self.converted {
            Some(own) if own.getattr(intern!(self.py(), "on_host"))?.is_truthy()? => Some(own),
            _ => None,
        })
    }

    fn given(&self, name: &str) -> Option<&'a Object<'py>> {
        let (_, value) = self.given.iter().find(|(own, _)| *own == name)?;
        present(value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.given(name).is_some()
    }

    /// A NumPy or device array, as it came.
    pub fn operand(&self, name: &str) -> Result<Object<'py>> {
        let given = self.given(name).ok_or_else(|| absent(name))?;
        Ok(match &self.converted {
            Some(own) => own
                .getattr(intern!(self.py(), "operands"))?
                .get_item(name)?,
            None => given.clone(),
        })
    }

    /// The shape of an operand, or with `ndim` the one that BLAS reads it in.
    pub fn shape(&self, name: &str, ndim: Option<usize>) -> Result<List<usize>> {
        let shape = match self.given(name).and_then(Array::of) {
            Some(array) => List::from_slice(array.shape()),
            None => converted_shape(&self.operand(name)?)?,
        };
        match ndim {
            Some(ndim) if ndim != shape.len() => conformed(name, &shape, ndim),
            _ => Ok(shape),
        }
    }

    /// Refuses an operand that is present with another shape.
    pub fn check_shape(&self, name: &str, wanted: &[usize]) -> Result<()> {
        self.check_shape_as(name, None, wanted)
    }

    /// The same for the shape that BLAS reads it in.
    pub fn check_conformed(&self, name: &str, wanted: &[usize]) -> Result<()> {
        self.check_shape_as(name, Some(wanted.len()), wanted)
    }

    fn check_shape_as(&self, name: &str, ndim: Option<usize>, wanted: &[usize]) -> Result<()> {
        if self.has(name) && *self.shape(name, ndim)? != *wanted {
            return Err(Failure::of_value(format!(
                "`{name}` has the shape {}, but must have {}",
                shown(&self.shape(name, None)?),
                shown(wanted)
            )));
        }
        Ok(())
    }

    /// An operand that BLAS reads as one with `ndim` axes, on the device.
    pub fn input(&self, name: &str, ndim: usize) -> Result<Operand<'a>> {
        with_rank(&self.device, name, self.input_as(name, self.dtype)?, ndim)
    }

    pub fn optional_input(&self, name: &str, ndim: usize) -> Result<Option<Operand<'a>>> {
        self.has(name).then(|| self.input(name, ndim)).transpose()
    }

    /// An operand that is only read, in its own shape.
    pub fn input_as(&self, name: &str, dtype: DType) -> Result<Operand<'a>> {
        let array = self.resident(name, dtype)?;
        Ok(match array.readable() {
            Cow::Owned(in_source) => Cow::Owned(in_source),
            Cow::Borrowed(_) => array,
        })
    }

    fn resident(&self, name: &str, dtype: DType) -> Result<Operand<'a>> {
        let array = match self.given(name).and_then(Array::of) {
            Some(array) => Cow::Borrowed(array),
            None => Cow::Owned(self.placed(name, dtype)?),
        };
        if array.dtype() != dtype {
            let [own, wanted] = [array.dtype(), dtype].map(DType::numpy_name);
            return Err(Failure::of_type(format!(
                "`{name}` is {own}, but the call is {wanted}, and device arrays are not converted; \
                 give the operands one type, for example with `weftblas.asarray({name}, \"{wanted}\")`"
            )));
        }
        Ok(array)
    }

    /// A view of a PyOpenCL operand, or an upload of a NumPy one.
    #[cold]
    fn placed(&self, name: &str, dtype: DType) -> Result<Array> {
        let mut operand = self.operand(name)?;
        if Array::of(&operand).is_none() {
            let arguments = (&self.device, operand, numpy_dtype(self.py(), dtype)?);
            operand = python(self.py(), "_transfer", "upload")?.call1(arguments)?;
        }
        Ok(operand.cast::<Array>().map_err(PyErr::from)?.get().clone())
    }

    /// An operand that the routine changes, or unless `overwrite` a copy of it.
    pub fn output(&self, name: &str, ndim: usize, overwrite: bool) -> Result<Operand<'a>> {
        let array = with_rank(&self.device, name, self.resident(name, self.dtype)?, ndim)?;
        if overwrite || Array::of(&self.operand(name)?).is_none() {
            return Ok(array);
        }
        copied(&self.device, &array, true, false).map(Cow::Owned)
    }

    /// The same for one of `shape` that may be absent, and is then made.
    pub fn optional_output(
        &self,
        name: &str,
        shape: &[usize],
        overwrite: bool,
        zeroed: bool,
    ) -> Result<Operand<'a>> {
        if self.has(name) {
            self.check_conformed(name, shape)?;
            return self.output(name, shape.len(), overwrite);
        }
        let array = Array::new(&self.device, shape, self.dtype, true)?;
        Ok(Cow::Owned(if zeroed {
            cleared(&self.device, array)?
        } else {
            array
        }))
    }

    /// The operand `name`, if it is on the device and `array` is a copy of it, made for its rank.
    fn copied_from(&self, name: &str, array: &Array) -> Result<Option<Array>> {
        let is_copied =
            |own: &&Array| own.shape().len() > array.shape().len() && !own.shares_memory(array);
        Ok(Array::of(&self.operand(name)?).filter(is_copied).cloned())
    }

    /// What to return for `array`, which with `overwrite` is the new value of the operand `name`.
    /// It takes that operand's shape.
    pub fn result(
        &self,
        mut array: Operand<'_>,
        name: &str,
        overwrite: bool,
    ) -> Result<Object<'py>> {
        if self.has(name)
            && let shape = self.shape(name, None)?
            && shape.len() != array.shape().len()
        {
            let original = self.copied_from(name, &array)?.filter(|_| overwrite);
            array = Cow::Owned(reshaped_by_columns(&self.device, &array, &shape)?);
            if let Some(original) = original {
                assign(&self.device, &original, &array)?;
                array = Cow::Owned(original);
            }
        }
        let target = self.given(name).filter(|_| overwrite);
        Ok(match (target, &self.converted) {
            (Some(target), _) if Array::of(target).is_some() => target.clone(),
            (_, Some(own)) => {
                own.call_method1(intern!(self.py(), "result"), (array.into_owned(), target))?
            }
            _ => match self.given.iter().find(|(_, own)| Array::of(own).is_some()) {
                Some((_, first)) => array.into_owned().into_instance(&first.get_type())?,
                None => array.into_owned().into_bound_py_any(self.py())?,
            },
        })
    }

    /// The same for a vector of which only `part` has changed. An operand that was copied gets no
    /// more than that back, since the rest of it may be another output's.
    pub fn vector_result(
        &self,
        vector: &Array,
        part: &Array,
        name: &str,
        overwrite: bool,
    ) -> Result<Object<'py>> {
        if overwrite
            && self.has(name)
            && let Some(original) = self.copied_from(name, vector)?
        {
            let present = reshaped_by_columns(&self.device, &original, vector.shape())?;
            assign(&self.device, &present.view(part.layout.clone()), part)?;
            return self.result(Cow::Owned(present), name, true);
        }
        if self.converted.is_some()
            && let Some(target) = self.given(name).filter(|_| overwrite)
        {
            // An upload is contiguous and starts its buffer, so these count the operand's elements.
            let (start, step) = (part.layout.offset, part.layout.strides[0]);
            let write = python(self.py(), "_call", "write_part_back")?;
            if (write.call1((target, start, step, part.clone()))?).is_truthy()? {
                return Ok(target.clone());
            }
        }
        self.result(Cow::Borrowed(vector), name, overwrite)
    }
}

#[cold]
fn converted_shape(operand: &Object<'_>) -> Result<List<usize>> {
    Ok(List::from_slice(match Array::of(operand) {
        Some(array) => array.shape(),
        None => operand
            .cast::<PyUntypedArray>()
            .map_err(PyErr::from)?
            .shape(),
    }))
}

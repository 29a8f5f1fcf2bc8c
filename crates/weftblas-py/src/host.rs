//! NumPy's memory: copies to and from the device, and products streamed through it.
//!
//! An argument holds a reference to each array, so NumPy neither frees nor resizes it meanwhile.

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use weftblas::array::ElementType;
use weftblas::internals::queue_of;
use weftblas::{Host, HostGemmOptions, HostMut, HostRef, Scalar};
use weftblas_cl::Memory;

use crate::array::Array;
use crate::device::Engine;
use crate::dtype::dtype_of;
use crate::error::{Failure, Result};
use crate::number::factor;
use crate::product::Settings;

type Numpy<'py> = Bound<'py, PyUntypedArray>;

/// Where the elements of a NumPy vector or matrix lie. Strides count elements.
#[derive(Clone, Copy)]
struct Window {
    address: usize,
    extents: [usize; 2],
    strides: [isize; 2],
}

impl Window {
    fn of(array: &Numpy<'_>, dtype: impl Into<ElementType>, writes: bool) -> Result<Self> {
        let dtype: ElementType = dtype.into();
        // SAFETY: it is a live array, and the thread is attached to the interpreter.
        let (address, flags) = unsafe {
            let object = _PyArray_GET_ITEM_DATA(array.as_array_ptr());
            ((*object).data as usize, (*object).flags)
        };
        let size = dtype.size() as isize;
        let (extents, strides) = match (array.shape(), array.strides()) {
            (&[len], &[stride]) => ([len, 1], [stride, 0]),
            (&[rows, cols], &[down, across]) => ([rows, cols], [down, across]),
            _ => return Err(Failure::of_value("the array must have one or two axes")),
        };
        let is_usable = array.dtype().itemsize() == dtype.size()
            && (0..2).all(|axis| extents[axis] < 2 || strides[axis] % size == 0)
            && (!writes || flags & NPY_ARRAY_WRITEABLE != 0);
        if !is_usable {
            return Err(Failure::of_value(format!(
                "the array cannot be used in place as {dtype}"
            )));
        }
        Ok(Self {
            address,
            extents,
            strides: strides.map(|stride| stride / size),
        })
    }

    /// The start and length of a contiguous, aligned vector.
    fn run<T>(self) -> Result<(*mut T, usize)> {
        let start = self.address as *mut T;
        match (self.extents, self.strides) {
            ([0, 1], _) => Ok((std::ptr::dangling_mut(), 0)),
            ([len, 1], [stride, _]) if (len == 1 || stride == 1) && start.is_aligned() => {
                Ok((start, len))
            }
            _ => Err(Failure::of_value(
                "the array must be a contiguous, aligned vector",
            )),
        }
    }
}

/// The bytes of a contiguous vector whose elements are like `of`'s.
fn bytes_of(vector: &Numpy<'_>, of: &Array, writes: bool) -> Result<(usize, usize)> {
    let (start, len) = Window::of(vector, of.element(), writes)?.run::<u8>()?;
    Ok((start as usize, len * of.element().size()))
}

/// The storage's memory, if it has `len` bytes from `offset` on.
fn memory_with(array: &Array, offset: usize, len: usize) -> Result<&Memory> {
    Some(array.storage.memory()?)
        .filter(|memory| offset.saturating_add(len) <= memory.bytes())
        .ok_or_else(|| Failure::of_value("the array reaches outside its buffer"))
}

/// Copies the vector `source` to the start of `target`'s storage.
#[pyfunction]
pub fn write(py: Python<'_>, source: &Numpy<'_>, target: &Array) -> Result<()> {
    let (start, len) = bytes_of(source, target, false)?;
    target
        .storage
        .device
        .get()
        .run(py, &[], &[target], |stream| {
            if len > 0 {
                // SAFETY: these are the array's bytes.
                let data = unsafe { std::slice::from_raw_parts(start as *const u8, len) };
                queue_of(stream).write(memory_with(target, 0, len)?, 0, data)?;
                // A blocking write only promises that `data` is free, not that other queues see it.
                stream.finish()?;
            }
            Ok(())
        })
}

/// Fills the new vector `target` from `source`'s storage, from `start` elements past its first.
#[pyfunction]
pub fn read(py: Python<'_>, source: &Array, start: isize, target: &Numpy<'_>) -> Result<()> {
    let first = source.layout.offset.saturating_add_signed(start);
    let offset = first.saturating_mul(source.element().size());
    let (start, len) = bytes_of(target, source, true)?;
    source
        .storage
        .device
        .get()
        .run(py, &[source], &[], |stream| {
            if len > 0 {
                // SAFETY: these are the bytes of a writable array that nobody else has yet.
                let data = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, len) };
                queue_of(stream).read(memory_with(source, offset, len)?, offset, data)?;
            }
            Ok(())
        })
}

/// `gemm` on NumPy matrices in the machine's byte order. C overlaps no input.
#[pyfunction]
pub fn host_gemm(
    py: Python<'_>,
    on: &Engine,
    matrices: (Numpy<'_>, Numpy<'_>, Numpy<'_>),
    bias: Option<&Numpy<'_>>,
    settings: &Settings,
) -> Result<()> {
    let (a, b, c) = matrices;
    let (input, output) = (dtype_of("a", &a.dtype())?, dtype_of("out", &c.dtype())?);
    if output != input && output != input.accumulator() {
        return Err(Failure::of_type(format!(
            "a product of {input} cannot be {output}"
        )));
    }
    let windows = [
        Window::of(&a, input, false)?,
        Window::of(&b, input, false)?,
        Window::of(&c, output, true)?,
    ];
    let bias = bias
        .map(|bias| Window::of(bias, output, false))
        .transpose()?;
    let outcome = py.detach(|| {
        on.with_host(|host| {
            weftblas::with_product_types!(input, output, T, Out => product::<T, Out>(host, windows, bias, settings))
        })
    });
    PyErr::take(py).map_or(outcome, |raised| Err(raised.into()))
}

fn product<T: Scalar, Out: Scalar<Acc = T::Acc>>(
    host: &mut Host,
    [a, b, c]: [Window; 3],
    bias: Option<Window>,
    settings: &Settings,
) -> Result<()> {
    let mut options = HostGemmOptions::<Out>::new()
        .allow_tf32(settings.allow_tf32)
        .emulate_f64(settings.emulate_f64);
    if let Some((start, len)) = bias.map(Window::run).transpose()? {
        // SAFETY: these are the array's elements, and any bits are a valid `Out`.
        options = options.bias_per_col(unsafe { std::slice::from_raw_parts(start, len) });
    }
    if let Some(activation) = settings.activation {
        options = options.activation(activation);
    }
    let input = |window: Window, conjugate| -> Result<HostRef<'_, T>> {
        // SAFETY: the window describes a live array with elements of `T`'s size.
        let matrix =
            unsafe { HostRef::from_raw(window.address as _, window.extents, window.strides) }?;
        Ok(if conjugate {
            matrix.conjugate()
        } else {
            matrix
        })
    };
    // SAFETY: likewise; it is writable, and the package has seen to it that no input overlaps it.
    let c = unsafe { HostMut::from_raw(c.address as _, c.extents, c.strides) }?;
    let (alpha, beta) = (
        factor("alpha", settings.alpha)?,
        factor("beta", settings.beta)?,
    );
    Ok(host.gemm_with(
        alpha,
        input(a, settings.conjugate[0])?,
        input(b, settings.conjugate[1])?,
        beta,
        c,
        options,
    )?)
}

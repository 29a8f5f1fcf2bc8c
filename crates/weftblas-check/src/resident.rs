//! Operands in device memory, with their type known at run time.

use std::any::Any;
use std::ffi::c_void;

use weftblas::internals::call::{AnyMatrix, Call};
use weftblas::{
    Buffer, Complex64, DType, MatMut, MatRef, Matrix, MatrixElement, Read, Result, Scalar, Stream,
    VecMut, VecRef,
};

use crate::{Array, Layout, with_element, with_scalar};

/// A buffer and the place of an operand in it.
pub struct Resident {
    buffer: Box<dyn Any>,
    dtype: DType,
    /// The operand's elements.
    pub layout: Layout,
}

impl Resident {
    /// Uploads the first `layout.buffer_len` of `elements`.
    pub fn upload(stream: &Stream, dtype: DType, layout: Layout, elements: &[u8]) -> Result<Self> {
        let bytes = &elements[..layout.buffer_len * dtype.size()];
        let buffer: Box<dyn Any> =
            with_element!(dtype, T => Box::new(stream.upload::<T>(bytemuck::cast_slice(bytes))?));
        Ok(Self {
            buffer,
            dtype,
            layout,
        })
    }

    /// An operand of zeros.
    pub fn zeros(stream: &Stream, dtype: DType, layout: Layout) -> Result<Self> {
        let buffer: Box<dyn Any> =
            with_element!(dtype, T => Box::new(stream.zeros::<T>(layout.buffer_len)?));
        Ok(Self {
            buffer,
            dtype,
            layout,
        })
    }

    /// Replaces the buffer's contents.
    pub fn write(&self, stream: &Stream, elements: &[u8]) -> Result<()> {
        with_element!(self.dtype, T => stream.write::<T>(self.buffer(), 0, bytemuck::cast_slice(elements)))
    }

    /// The whole buffer, once the stream's work is done.
    pub fn download(&self, stream: &Stream) -> Result<Array> {
        let mut array = Array::zeros(self.dtype, self.layout.buffer_len);
        with_element!(self.dtype, T => {
            stream.read::<T>(self.buffer(), 0, bytemuck::cast_slice_mut(array.bytes_mut()))?
        });
        Ok(array)
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The buffer, whose elements must be of type `T`.
    pub fn buffer<T: MatrixElement>(&self) -> &Buffer<T> {
        self.buffer
            .downcast_ref()
            .expect("the operand has this type")
    }

    /// The `cl_mem`.
    pub fn as_raw(&self) -> *mut c_void {
        with_element!(self.dtype, T => self.buffer::<T>().as_raw())
    }

    /// The operand as it is stored, even if it stands for its conjugate.
    pub fn view<T: MatrixElement, Access>(&self) -> Result<Matrix<'_, T, Access>> {
        let Layout {
            extents: [batch, rows, cols],
            strides: [between, down, across],
            offset,
            ..
        } = self.layout;
        let matrix = Matrix::new(self.buffer(), offset, [rows, cols], [down, across])?;
        if batch == 1 {
            Ok(matrix)
        } else {
            matrix.batched(batch, between)
        }
    }

    /// The operand as an input matrix.
    pub fn matrix<T: Scalar>(&self) -> Result<MatRef<'_, T>> {
        let matrix: MatRef<'_, T> = self.view()?;
        Ok(if self.layout.conjugate {
            matrix.conjugate()
        } else {
            matrix
        })
    }

    /// Enqueues `call` on these operands, with this α and β.
    pub fn run<'a>(
        call: &Call,
        stream: &mut Stream,
        operands: impl IntoIterator<Item = &'a Self>,
        factors: [Complex64; 2],
    ) -> Result<()> {
        let view = |x: &'a Self| match x.dtype.is_integer() {
            true => with_element!(x.dtype, T => x.view::<T, Read>().map(AnyMatrix::from)),
            false => with_scalar!(x.dtype, T => x.matrix::<T>().map(AnyMatrix::from)),
        };
        let views = operands.into_iter().map(view).collect::<Result<Vec<_>>>()?;
        call.run(stream, &views, factors)
    }

    /// The operand as an output matrix.
    pub fn matrix_mut<T: MatrixElement>(&self) -> Result<MatMut<'_, T>> {
        self.view()
    }

    /// Its one column, as an input.
    pub fn vector<T: Scalar>(&self) -> Result<VecRef<'_, T>> {
        self.matrix()?.col(0)
    }

    /// Its one column, as an output.
    pub fn vector_mut<T: MatrixElement>(&self) -> Result<VecMut<'_, T>> {
        self.matrix_mut()?.col(0)
    }
}

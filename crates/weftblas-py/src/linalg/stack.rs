//! NumPy's stacks of matrices, as the library's batches.

use std::borrow::Cow;

use weftblas::DType;

use crate::argument::Object;
use crate::array::Array;
use crate::call::Call;
use crate::copy::{assign, reshaped};
use crate::error::{Failure, LinAlgError, Result};
use crate::layout::{Layout, List, common_shape, shown};

/// Matrices in an array of three axes.
pub struct Stack {
    pub array: Array,
    /// The axes that its first one stands for.
    pub batch: List<usize>,
    /// Each matrix is one column, which Python sees as a vector.
    is_vector: bool,
}

/// An operand on the device, with the axes of its batch in front of two more.
pub struct Given {
    name: &'static str,
    pub array: Array,
    is_vector: bool,
    /// The caller lets it be overwritten.
    is_spare: bool,
}

/// NumPy's error for a shape is also a `ValueError`, which is SciPy's.
fn misshapen(message: String) -> Failure {
    LinAlgError::new_err(message).into()
}

impl Given {
    fn new(call: &Call, name: &'static str, least_axes: usize) -> Result<Self> {
        if call.dtype.is_half() {
            return Err(Failure::of_type(format!(
                "`{name}` is {}, which is too coarse to solve in; convert it to float32",
                call.dtype.numpy_name()
            )));
        }
        let mut array = call.input_as(name, call.dtype)?.into_owned();
        if array.shape().len() < least_axes {
            let what = ["a vector, a matrix", "a matrix"][least_axes - 1];
            let shape = shown(array.shape());
            return Err(misshapen(format!(
                "`{name}` has the shape {shape}, but must be {what} or a stack of matrices"
            )));
        }
        let is_vector = array.shape().len() == 1;
        if is_vector {
            array.layout.push((1, 0));
        }
        Ok(Self {
            name,
            array,
            is_vector,
            is_spare: false,
        })
    }

    pub fn matrices(call: &Call, name: &'static str) -> Result<Self> {
        Self::new(call, name, 2)
    }

    pub fn squares(call: &Call, name: &'static str) -> Result<Self> {
        let given = Self::matrices(call, name)?;
        let [rows, cols] = given.size();
        if rows != cols {
            let shape = shown(given.array.shape());
            return Err(misshapen(format!(
                "`{name}` has the shape {shape}, but its matrices must be square"
            )));
        }
        Ok(given)
    }

    /// The operand `b`, and the batch that it and this one broadcast to.
    pub fn right_hand_sides(&self, call: &Call) -> Result<(Self, List<usize>)> {
        let b = Self::new(call, "b", 1)?;
        let refuse = |cause: &str| {
            let of_b = &b.array.shape()[..b.array.shape().len() - usize::from(b.is_vector)];
            let (name, own, of_b) = (self.name, shown(self.array.shape()), shown(of_b));
            misshapen(format!(
                "`{name}` has the shape {own} and `b` {of_b}, {cause}"
            ))
        };
        if b.size()[0] != self.size()[0] {
            return Err(refuse(
                "but they must have equally many rows; a stack of vectors is `b[..., None]`",
            ));
        }
        let batch = common_shape(self.batch(), b.batch())
            .ok_or_else(|| refuse("whose batches do not broadcast"))?;
        Ok((b, batch))
    }

    /// Lets it be worked on in place, if the caller's own array holds it.
    pub fn spare(mut self, call: &Call, wanted: bool) -> Result<Self> {
        self.is_spare = wanted
            && Array::of(&call.operand(self.name)?)
                .is_some_and(|own| own.shares_memory(&self.array));
        Ok(self)
    }

    pub fn batch(&self) -> &[usize] {
        let shape = self.array.shape();
        &shape[..shape.len() - 2]
    }

    /// Each matrix's rows and columns.
    pub fn size(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.array.shape()[self.batch().len() + axis])
    }

    /// The batch in which it serves right-hand sides of `batch`: one matrix serves them all.
    pub fn serving<'a>(&'a self, batch: &'a [usize]) -> &'a [usize] {
        match self.batch().iter().all(|&extent| extent == 1) {
            true => self.batch(),
            false => batch,
        }
    }

    /// For reading, repeated to `batch`.
    pub fn read(&self, call: &Call, batch: &[usize]) -> Result<Stack> {
        if batch != self.batch() {
            return self.copied(call, batch);
        }
        let [rows, cols] = self.size();
        Ok(Stack {
            array: reshaped(
                &call.device,
                &self.array,
                &[batch.iter().product(), rows, cols],
            )?,
            batch: batch.into(),
            is_vector: self.is_vector,
        })
    }

    /// For writing, repeated to `batch`.
    pub fn copied(&self, call: &Call, batch: &[usize]) -> Result<Stack> {
        if self.is_spare && batch == self.batch() {
            return self.read(call, batch);
        }
        self.padded(call, batch, self.size()[0])
    }

    /// A copy in the first of so many rows.
    pub fn padded(&self, call: &Call, batch: &[usize], rows: usize) -> Result<Stack> {
        let mut copy = Stack::new(call, batch, [rows, self.size()[1]])?;
        assign(
            &call.device,
            &copy.rows(0..self.size()[0]).stacked(),
            &self.array,
        )?;
        copy.is_vector = self.is_vector;
        Ok(copy)
    }
}

impl Stack {
    /// With undefined contents. Its columns are contiguous, as the kernels like them.
    pub fn new(call: &Call, batch: &[usize], size: [usize; 2]) -> Result<Self> {
        Self::of_type(call, call.dtype, batch, size)
    }

    /// Real vectors with undefined contents.
    pub fn values(call: &Call, batch: &[usize], len: usize) -> Result<Self> {
        Self::of_type(call, call.dtype.real(), batch, [len, 1]).map(Self::into_vectors)
    }

    fn of_type(
        call: &Call,
        dtype: DType,
        batch: &[usize],
        [rows, cols]: [usize; 2],
    ) -> Result<Self> {
        let count = batch
            .iter()
            .fold(1usize, |count, &extent| count.saturating_mul(extent));
        let array = Array::new(&call.device, &[count, cols, rows], dtype, false)?;
        Ok(Self {
            array,
            batch: batch.into(),
            is_vector: false,
        }
        .transposed())
    }

    /// Another of its shape.
    pub fn like(&self, call: &Call) -> Result<Self> {
        Ok(Self {
            is_vector: self.is_vector,
            ..Self::new(call, &self.batch, self.size())?
        })
    }

    pub fn size(&self) -> [usize; 2] {
        [1, 2].map(|axis| self.array.shape()[axis])
    }

    fn with(&self, layout: Layout) -> Self {
        Self {
            array: self.array.view(layout),
            batch: self.batch.clone(),
            is_vector: self.is_vector,
        }
    }

    pub fn transposed(&self) -> Self {
        self.with(self.array.layout.permuted([0, 2, 1]))
    }

    pub fn rows(&self, rows: std::ops::Range<usize>) -> Self {
        let mut layout = self.array.layout.clone();
        layout.shape[1] = rows.len();
        if layout.size() > 0 {
            layout.advance(rows.start, layout.strides[1]);
        }
        self.with(layout)
    }

    /// Each matrix's diagonal, as a vector.
    pub fn diagonals(&self) -> Self {
        let mut layout = self.array.layout.clone();
        layout.strides[1] += layout.strides[2];
        layout.shape[2] = 1;
        Self {
            is_vector: true,
            ..self.with(layout)
        }
    }

    /// As right-hand sides of `factors`: for a single matrix, one wide one if strides can make that.
    pub fn sides_of(&self, factors: &Self) -> Array {
        let (&[count, rows, cols], 1) = (self.array.shape(), factors.array.shape()[0]) else {
            return self.array.clone();
        };
        let joined = self
            .transposed()
            .array
            .layout
            .reshaped(&[count * cols, rows]);
        joined.map_or_else(
            || self.array.clone(),
            |joined| self.array.view(joined.permuted([1, 0])),
        )
    }

    /// With the batch in its own axes.
    pub fn stacked(&self) -> Array {
        let own = &self.array.layout;
        let mut layout = Layout::new(own.offset, self.batch.iter().map(|&extent| (extent, 0)));
        let mut stride = own.strides[0];
        for axis in (0..self.batch.len()).rev() {
            layout.strides[axis] = stride;
            stride *= self.batch[axis].max(1) as isize;
        }
        [1, 2]
            .into_iter()
            .for_each(|axis| layout.push(own.axis(axis)));
        self.array.view(layout)
    }

    /// In the shape that Python sees.
    pub fn shaped(&self) -> Array {
        let mut array = self.stacked();
        if self.is_vector {
            array.layout.pop();
        }
        array
    }

    /// As the kind of array that the call was given.
    pub fn result<'py>(&self, call: &Call<'_, 'py>) -> Result<Object<'py>> {
        call.result(Cow::Owned(self.shaped()), "out", false)
    }

    pub fn into_vectors(self) -> Self {
        Self {
            is_vector: true,
            ..self
        }
    }
}

//! Element-wise operations.

use smallvec::SmallVec;

use super::{Operands, buffers, check_broadcasts, space_of};
use crate::family::array::map::Map;
use crate::family::array::{Form, OPERANDS, Operation};
use crate::runtime::{Stream, Tensor, row_major_strides};
use crate::types::{Constant, Element, ElementType, Result};

/// An operand of [`Stream::apply`]. Make one with `into()`, from a `&Tensor` or a number.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Input<'a> {
    /// An array, which is repeated to the output's shape by NumPy's rules of broadcasting.
    Tensor(&'a Tensor<'a>),
    /// The same number for every element.
    Constant(Constant),
    /// Each element's position in the output, counted row by row, as an `i64`.
    Position,
}

impl<'a> From<&'a Tensor<'a>> for Input<'a> {
    fn from(tensor: &'a Tensor<'a>) -> Self {
        Self::Tensor(tensor)
    }
}

impl<T: Element> From<T> for Input<'_> {
    fn from(number: T) -> Self {
        Self::Constant(number.into())
    }
}

impl Input<'_> {
    fn element(&self) -> ElementType {
        match self {
            Self::Tensor(tensor) => tensor.element,
            Self::Constant(constant) => constant.element,
            Self::Position => ElementType::I64,
        }
    }
}

impl Stream {
    /// `out` ← `operation(inputs)`, element by element.
    ///
    /// The inputs are promoted to one type as in NumPy, and the result is converted to the type of
    /// `out`: so [`Operation::Copy`] casts. Halves are computed as `f32`, and rounded once. Integers
    /// wrap, and give 0 when they are divided by 0. `out` may overlap the inputs in any way.
    ///
    /// ```
    /// use weftblas::array::Operation;
    ///
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let (matrix, row) = (stream.upload(&[1f32, 2.0, 3.0, 4.0])?, stream.upload(&[10i8, 20])?);
    /// let x = matrix.tensor(&[2, 2])?;
    /// stream.apply(Operation::Add, &[(&x).into(), (&row.tensor(&[2])?).into()], &x)?;
    /// assert_eq!(stream.download(&matrix)?, [11.0, 22.0, 13.0, 24.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn apply(
        &mut self,
        operation: Operation,
        inputs: &[Input<'_>],
        out: &Tensor<'_>,
    ) -> Result<()> {
        let types: SmallVec<[_; OPERANDS]> = inputs.iter().map(Input::element).collect();
        let mut map = Map {
            operation,
            operands: operation.operand_type(&types)?,
            constants: Default::default(),
            aligned: Default::default(),
        };
        self.check_arithmetic("inputs", map.operands)?;
        self.check_output(out)?;
        let mut operands: Operands<'_> = [Some(out), None, None, None];
        for (operand, input) in operands[1..].iter_mut().zip(inputs) {
            if let Input::Tensor(tensor) = input {
                self.check_context("inputs", tensor.memory)?;
                check_broadcasts("inputs", &tensor.shape, &out.shape)?;
                *operand = Some(tensor);
            }
        }
        let collides = |input: &&Tensor<'_>| input.may_overlap(out) && !input.coincides_with(out);
        if operands[1..].iter().flatten().any(collides) {
            return self.through_copy(out, &|stream, out| stream.apply(operation, inputs, out));
        }

        let mut space = space_of(&out.shape, operands);
        for (operand, input) in (1..).zip(inputs) {
            match input {
                Input::Tensor(_) => {}
                Input::Constant(constant) => {
                    space.forms[operand] = Form::constant(constant.element);
                    map.constants[operand - 1] = constant.bits;
                }
                Input::Position => {
                    space.forms[operand] = Form::position();
                    for (axis, stride) in space
                        .axes
                        .iter_mut()
                        .rev()
                        .zip(row_major_strides(&out.shape))
                    {
                        axis.strides[operand] = stride as i64;
                    }
                }
            }
        }
        let buffers = buffers(out, operands);
        map.aligned = buffers.map(|memory| memory.is_aligned_to(16));
        space.following(0).for_each_piece(&mut |piece| {
            self.run_untuned(&buffers, |info, plan| {
                map.plan(info, piece, plan);
                Ok(())
            })
        })
    }
}

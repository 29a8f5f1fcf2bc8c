//! Routines on arrays of any rank and element type.

mod fold;
mod index;
mod lines;
mod map;

use std::sync::Arc;

use weftblas_cl::Memory;

pub use map::Input;

use crate::family::array::{Axis, Form, OPERANDS, Operation, Space};
use crate::family::plan::scratch_limit;
use crate::runtime::{Stream, Tensor};
use crate::types::{ElementType, Error, ErrorKind, Result};

/// The output and then the inputs of a kernel. Each has the last axes of the shape that is walked.
type Operands<'o> = [Option<&'o Tensor<'o>>; OPERANDS];

/// The indices of `shape`, the last axis first.
fn space_of(shape: &[usize], operands: Operands<'_>) -> Space {
    let axis = |axis: usize| Axis {
        extent: shape[axis] as u64,
        strides: operands
            .map(|own| own.map_or(0, |own| own.stride_among(axis, shape.len()) as i64)),
    };
    Space {
        forms: operands.map(|own| own.map_or(Form::ABSENT, |own| Form::of(own.element))),
        offsets: operands.map(|own| own.map_or(0, |own| own.offset as i64)),
        axes: (0..shape.len()).rev().map(axis).collect(),
    }
}

/// The same without `axis`, and that axis.
fn lines_of(shape: &[usize], axis: usize, operands: Operands<'_>) -> (Space, Axis) {
    let mut space = space_of(shape, operands);
    let line = space.axes.remove(shape.len() - 1 - axis);
    (space.following(1), line)
}

/// The operands' buffers. An absent one is never read, so `output` stands in for it.
fn buffers<'o>(output: &Tensor<'o>, operands: Operands<'o>) -> [&'o Memory; OPERANDS] {
    operands.map(|own| own.map_or(output.memory, |own| own.memory))
}

fn check_axis(axis: usize, of: &Tensor<'_>) -> Result<()> {
    match of.shape.len() {
        rank if axis < rank => Ok(()),
        rank => Err(Error::invalid(
            "axis",
            format!("there is no axis {axis} among {rank}"),
        )),
    }
}

fn check_shape(name: &'static str, tensor: &Tensor<'_>, wanted: &[usize]) -> Result<()> {
    if tensor.shape() == wanted {
        return Ok(());
    }
    let cause = format!(
        "it has the shape {:?}, but must have {wanted:?}",
        tensor.shape
    );
    Err(Error::of(ErrorKind::Shape, name, cause))
}

fn check_broadcasts(name: &'static str, shape: &[usize], wanted: &[usize]) -> Result<()> {
    let mut extents = shape.iter().rev().zip(wanted.iter().rev());
    if shape.len() <= wanted.len() && extents.all(|(&own, &wanted)| own == wanted || own == 1) {
        return Ok(());
    }
    let cause = format!("the shape {shape:?} does not broadcast to {wanted:?}");
    Err(Error::of(ErrorKind::Shape, name, cause))
}

fn check_type(name: &'static str, tensor: &Tensor<'_>, wanted: ElementType) -> Result<()> {
    match tensor.element {
        own if own == wanted => Ok(()),
        own => Err(Error::invalid(
            name,
            format!("it is {own}, but must be {wanted}"),
        )),
    }
}

impl Stream {
    fn check_arithmetic(&self, name: &'static str, element: ElementType) -> Result<()> {
        let info = self.device().info();
        if info.has_f64 || !element.scalar().is_some_and(|dtype| dtype.is_double()) {
            return Ok(());
        }
        let cause = format!(
            "it needs {element}, but {} has no double precision",
            info.name
        );
        Err(Error::of(ErrorKind::Unsupported, name, cause))
    }

    fn check_input(&self, name: &'static str, input: &Tensor<'_>) -> Result<()> {
        self.check_arithmetic(name, input.element)?;
        self.check_context(name, input.memory)
    }

    fn check_output(&self, output: &Tensor<'_>) -> Result<()> {
        self.check_input("out", output)?;
        if !output.memory.is_writable() {
            return Err(Error::invalid("out", "its buffer is read-only"));
        }
        if output.may_overlap_itself() {
            let cause = "its strides make its elements overlap";
            return Err(Error::of(ErrorKind::Overlap, "out", cause));
        }
        Ok(())
    }

    /// Memory for `count` elements of `size` bytes, which lasts until it is dropped.
    fn temporary(&mut self, size: usize, count: usize) -> Result<Arc<Memory>> {
        match size.saturating_mul(count) {
            bytes if bytes <= scratch_limit(self.device().info()) & !15 => self.workspace(bytes),
            bytes => Ok(Arc::new(self.allocate::<u8>(bytes)?.memory)),
        }
    }

    /// Has `routine` write to a temporary array, and then copies that to `out`. This is how an
    /// output may overlap an input.
    fn through_copy(
        &mut self,
        out: &Tensor<'_>,
        routine: &dyn Fn(&mut Self, &Tensor<'_>) -> Result<()>,
    ) -> Result<()> {
        let memory = self.temporary(out.element.size(), out.size())?;
        let result = Tensor::dense(&memory, out.element, &out.shape)?;
        routine(self, &result)?;
        self.apply(Operation::Copy, &[(&result).into()], out)
    }

    /// Gives `routine` a dense copy of `x`.
    fn on_copy(
        &mut self,
        x: &Tensor<'_>,
        routine: &dyn Fn(&mut Self, &Tensor<'_>) -> Result<()>,
    ) -> Result<()> {
        let memory = self.temporary(x.element.size(), x.size())?;
        let copy = Tensor::dense(&memory, x.element, &x.shape)?;
        self.apply(Operation::Copy, &[x.into()], &copy)?;
        routine(self, &copy)
    }
}

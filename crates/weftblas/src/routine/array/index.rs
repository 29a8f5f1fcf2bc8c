//! Choosing elements by index or by mask.

use super::{Input, buffers, check_axis, check_broadcasts, check_type, space_of};
use crate::family::array::{Axis, Fold, Form, Operation, Space, gather};
use crate::runtime::{Stream, Tensor};
use crate::types::{ElementType, Error, ErrorKind, Result};

impl Stream {
    /// `out[…, i, …]` ← `x[…, indices[…, i, …], …]`, where `i` is along `axis`.
    ///
    /// `indices` broadcasts to `out`, and so does `x` along its other axes. A negative index counts
    /// from the end. One that is out of range gives 0, since no routine waits for the device.
    pub fn gather(
        &mut self,
        x: &Tensor<'_>,
        axis: usize,
        indices: &Tensor<'_>,
        out: &Tensor<'_>,
    ) -> Result<()> {
        self.check_indexing(x, axis, indices, out)?;
        if x.shape.len() != out.shape.len() {
            let cause = format!(
                "it has {} axes, but `out` has {}",
                x.shape.len(),
                out.shape.len()
            );
            return Err(Error::of(ErrorKind::Shape, "x", cause));
        }
        let (first, line) = first_along(x, axis, 1);
        check_broadcasts("x", &first.shape, &out.shape)?;
        check_broadcasts("indices", &indices.shape, &out.shape)?;
        if x.may_overlap(out) || indices.may_overlap(out) {
            return self.through_copy(out, &|stream, out| stream.gather(x, axis, indices, out));
        }
        let operands = [Some(out), Some(&first), Some(indices), None];
        self.move_elements(
            false,
            space_of(&out.shape, operands),
            line,
            &buffers(out, operands),
        )
    }

    /// `out[…, indices[…, i, …], …]` ← `x[…, i, …]`: the reverse of [`gather`](Self::gather).
    ///
    /// An index that is out of range is passed over. Where indices repeat, any one of their values
    /// is stored.
    pub fn scatter(
        &mut self,
        x: &Tensor<'_>,
        axis: usize,
        indices: &Tensor<'_>,
        out: &Tensor<'_>,
    ) -> Result<()> {
        self.check_indexing(x, axis, indices, out)?;
        let (first, line) = first_along(out, axis, 0);
        let mut shape = first.shape.clone();
        let extent =
            |own: &Tensor<'_>| Some(own.shape[(axis + own.shape.len()).checked_sub(shape.len())?]);
        shape[axis] = [indices, x]
            .into_iter()
            .filter_map(extent)
            .find(|&extent| extent != 1)
            .unwrap_or(1);
        check_broadcasts("x", &x.shape, &shape)?;
        check_broadcasts("indices", &indices.shape, &shape)?;
        if shape
            .iter()
            .try_fold(1isize, |size, &extent| size.checked_mul(extent as isize))
            .is_none()
        {
            return Err(Error::of(
                ErrorKind::Overflow,
                "indices",
                "they name too many elements",
            ));
        }
        if x.may_overlap(out) {
            return self.on_copy(x, &|stream, x| stream.scatter(x, axis, indices, out));
        }
        if indices.may_overlap(out) {
            return self.on_copy(indices, &|stream, indices| {
                stream.scatter(x, axis, indices, out)
            });
        }
        let operands = [Some(&first), Some(x), Some(indices), None];
        self.move_elements(
            true,
            space_of(&shape, operands),
            line,
            &buffers(out, operands),
        )
    }

    /// The vector `out` ← the positions at which `mask` is not zero, counted row by row, as `i64`.
    ///
    /// [`Fold::CountNonzero`] says how many there are, and [`gather`](Self::gather) takes their
    /// elements. Positions that `out` has no room for are dropped.
    pub fn nonzero(&mut self, mask: &Tensor<'_>, out: &Tensor<'_>) -> Result<()> {
        check_type("out", out, ElementType::I64)?;
        super::check_shape("out", out, &[out.size()])?;
        self.check_input("mask", mask)?;
        self.check_output(out)?;
        let size = mask.size();
        let memories = [self.temporary(1, size)?, self.temporary(8, size)?];
        let shaped = Tensor::dense(&memories[0], ElementType::Bool, &mask.shape)?;
        let truths = Tensor::dense(&memories[0], ElementType::Bool, &[size])?;
        let places = Tensor::dense(&memories[1], ElementType::I64, &[size])?;
        self.apply(Operation::Copy, &[mask.into()], &shaped)?;
        self.scan(Fold::Sum, &truths, 0, &places)?;
        let nowhere: Input<'_> = i64::MAX.into();
        self.apply(
            Operation::Where,
            &[(&truths).into(), (&places).into(), nowhere],
            &places,
        )?;
        self.apply(
            Operation::Subtract,
            &[(&places).into(), 1i64.into()],
            &places,
        )?;

        let (first, line) = first_along(out, 0, 0);
        let operands = [Some(&first), None, Some(&places), None];
        let mut space = space_of(&[size], operands);
        (space.forms[1], space.axes[0].strides[1]) = (Form::position(), 1);
        self.move_elements(true, space, line, &buffers(out, operands))
    }

    fn check_indexing(
        &self,
        x: &Tensor<'_>,
        axis: usize,
        indices: &Tensor<'_>,
        out: &Tensor<'_>,
    ) -> Result<()> {
        check_axis(axis, out)?;
        check_type("out", out, x.element)?;
        if !indices.element.is_integer() {
            return Err(Error::invalid(
                "indices",
                format!("they are {}, not integers", indices.element),
            ));
        }
        self.check_input("x", x)?;
        self.check_input("indices", indices)?;
        self.check_output(out)
    }

    fn move_elements(
        &mut self,
        scatters: bool,
        space: Space,
        line: Axis,
        buffers: &[&weftblas_cl::Memory],
    ) -> Result<()> {
        space
            .following(usize::from(scatters))
            .for_each_piece(&mut |piece| {
                self.run_untuned(buffers, |info, plan| {
                    gather::plan(info, scatters, piece, line, plan);
                    Ok(())
                })
            })
    }
}

/// The start of each line along `axis`, and that axis as one of the `operand`th operand alone.
fn first_along<'a>(tensor: &Tensor<'a>, axis: usize, operand: usize) -> (Tensor<'a>, Axis) {
    let (mut first, mut line) = (tensor.clone(), Axis::UNIT);
    line.extent = std::mem::replace(&mut first.shape[axis], 1) as u64;
    line.strides[operand] = std::mem::take(&mut first.strides[axis]) as i64;
    (first, line)
}

//! Reductions along any axes.

use smallvec::SmallVec;

use super::{buffers, check_axis, check_shape, space_of};
use crate::family::array::fold::Reduction;
use crate::family::array::{Axis, Fold, Space};
use crate::runtime::{Stream, Tensor};
use crate::types::{ElementType, Error, ErrorKind, Result};

impl Stream {
    /// `out` ← `fold` of `x` along `axes`. It has the shape of `x`, with 1 for each of those axes.
    ///
    /// Sums are blocked, so their error does not grow in step with their length, and they repeat
    /// bit for bit. Halves are summed as `f32`, and integers in 64 bits. The mean of integers is
    /// taken in the type of `out`. Positions need an `out` of `i64`.
    pub fn fold(
        &mut self,
        fold: Fold,
        x: &Tensor<'_>,
        axes: &[usize],
        out: &Tensor<'_>,
    ) -> Result<()> {
        self.fold_corrected(fold, x, axes, 0.0, out)
    }

    /// The same, where a mean or a variance divides by the number of elements less `correction`.
    /// That is 1 for the variance of a sample.
    pub fn fold_corrected(
        &mut self,
        fold: Fold,
        x: &Tensor<'_>,
        axes: &[usize],
        correction: f64,
        out: &Tensor<'_>,
    ) -> Result<()> {
        let result = fold.result_type(x.element)?;
        let mut shape = x.shape.clone();
        for (place, &axis) in axes.iter().enumerate() {
            check_axis(axis, x)?;
            if axes[..place].contains(&axis) {
                return Err(Error::invalid("axes", format!("{axis} is listed twice")));
            }
            shape[axis] = 1;
        }
        check_shape("out", out, &shape)?;
        let terms: usize = axes.iter().map(|&axis| x.shape[axis]).product();
        if terms == 0 && !fold.has_identity() {
            let cause = format!(
                "it has no elements along these axes, so it has no {}",
                fold.name()
            );
            return Err(Error::of(ErrorKind::Shape, "x", cause));
        }
        let operands = match (x.element.scalar(), result.scalar(), out.element.scalar()) {
            _ if fold.is_indexed() => {
                super::check_type("out", out, result)?;
                x.element
            }
            (None, Some(_), Some(dtype)) => dtype.real().into(),
            _ => result,
        };
        self.check_arithmetic("x", operands)?;
        self.check_input("x", x)?;
        self.check_output(out)?;
        if x.may_overlap(out) {
            let apart = |stream: &mut Self, out: &Tensor<'_>| {
                stream.fold_corrected(fold, x, axes, correction, out)
            };
            return self.through_copy(out, &apart);
        }

        let (_, reduced) = split(space_of(&x.shape, [None, Some(x), None, None]), axes);
        let Some(reduced) = as_two_axes(reduced, fold.is_indexed()) else {
            // In a copy that has them last, the reduced axes are one.
            let mut order: SmallVec<[usize; 8]> = (0..shape.len()).collect();
            order.sort_by_key(|axis| axes.contains(axis));
            let (x, out) = (permuted(x, &order), permuted(out, &order));
            let last = Vec::from_iter(shape.len() - axes.len()..shape.len());
            return self.on_copy(&x, &|stream, x| {
                stream.fold_corrected(fold, x, &last, correction, &out)
            });
        };
        let divisor = terms as f64 - correction;
        let reduction = Reduction {
            fold,
            operands,
            axes: reduced,
            divisor: if divisor > 0.0 { divisor } else { f64::NAN },
        };
        if !fold.needs_means() {
            return self.reduce_tensor(&reduction, x, None, axes, out);
        }
        let element: ElementType = operands.arithmetic();
        let memory = self.temporary(element.size(), out.size())?;
        let means = Tensor::dense(&memory, element, &shape)?;
        self.fold(Fold::Mean, x, axes, &means)?;
        self.reduce_tensor(&reduction, x, Some(&means), axes, out)
    }

    fn reduce_tensor(
        &mut self,
        reduction: &Reduction,
        x: &Tensor<'_>,
        means: Option<&Tensor<'_>>,
        axes: &[usize],
        out: &Tensor<'_>,
    ) -> Result<()> {
        let operands = [Some(out), Some(x), means, None];
        let (kept, _) = split(space_of(&x.shape, operands), axes);
        kept.following(1).for_each_piece(&mut |piece| {
            self.run_untuned(&buffers(out, operands), |info, plan| {
                reduction.plan(info, piece, plan);
                Ok(())
            })
        })
    }
}

fn permuted<'a>(tensor: &Tensor<'a>, order: &[usize]) -> Tensor<'a> {
    Tensor {
        shape: order.iter().map(|&axis| tensor.shape[axis]).collect(),
        strides: order.iter().map(|&axis| tensor.strides[axis]).collect(),
        ..*tensor
    }
}

/// The axes that are kept, and those that are reduced.
fn split(space: Space, axes: &[usize]) -> (Space, Space) {
    let only = |is_reduced: bool| {
        let numbered = space.axes.iter().zip((0..space.axes.len()).rev());
        let wanted = numbered.filter(|(_, number)| axes.contains(number) == is_reduced);
        let mut part = space.clone();
        part.axes = wanted.map(|(&axis, _)| axis).collect();
        part
    };
    (only(false), only(true))
}

/// The inner and the outer loop of a kernel, if two can visit `reduced`. Positions need just one.
fn as_two_axes(reduced: Space, is_indexed: bool) -> Option<[Axis; 2]> {
    if reduced.count() == 0 {
        return Some([
            Axis {
                extent: 0,
                ..Axis::UNIT
            },
            Axis::UNIT,
        ]);
    }
    let reduced = if is_indexed {
        reduced.merged()
    } else {
        reduced.following(1)
    };
    match reduced.axes[..] {
        [] | [_] => Some([reduced.fastest(), Axis::UNIT]),
        [inner, outer] if !is_indexed && inner.extent < outer.extent.min(16) => {
            Some([outer, inner])
        }
        [inner, outer] if !is_indexed => Some([inner, outer]),
        _ => None,
    }
}

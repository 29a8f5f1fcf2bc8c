//! Routines that make each line of an array from the same line of another: scans, sorts and norms.

use weftblas_cl::Memory;

use super::{buffers, check_axis, check_broadcasts, check_shape, check_type, lines_of};
use crate::family::array::normalize::{self, Kind};
use crate::family::array::sort::{self, Sort};
use crate::family::array::{Fold, scan};
use crate::family::plan::scratch_limit;
use crate::runtime::{Stream, Tensor};
use crate::types::{ElementType, Encoding, Error, ErrorKind, Result};

impl Stream {
    /// `out` ← the cumulative [`Fold::Sum`] or [`Fold::Prod`] of `x` along `axis`.
    pub fn scan(
        &mut self,
        fold: Fold,
        x: &Tensor<'_>,
        axis: usize,
        out: &Tensor<'_>,
    ) -> Result<()> {
        if !matches!(fold, Fold::Sum | Fold::Prod) {
            return Err(Error::invalid(
                "fold",
                format!("{} is not a sum or a product", fold.name()),
            ));
        }
        let result = fold.result_type(x.element)?;
        if self.check_lines(x, axis, out)? {
            return self.through_copy(out, &|stream, out| stream.scan(fold, x, axis, out));
        }
        let operands = [Some(out), Some(x), None, None];
        let (lines, line) = lines_of(&x.shape, axis, operands);
        if line.extent == 0 {
            return Ok(());
        }
        lines.for_each_piece(&mut |piece| {
            self.run_untuned(&buffers(out, operands), |info, plan| {
                scan::plan(info, fold, result, piece, line, plan);
                Ok(())
            })
        })
    }

    /// `out` ← `x`, sorted along `axis`, which has at most 2³⁰ elements.
    ///
    /// Equal elements keep their order, the two zeros are equal, and NaN is greatest. The sort takes
    /// 16 bytes of device memory for each element of a line, or 32 for elements of 64 bits.
    pub fn sort(
        &mut self,
        x: &Tensor<'_>,
        axis: usize,
        descending: bool,
        out: &Tensor<'_>,
    ) -> Result<()> {
        check_type("out", out, x.element)?;
        let sort = Sort {
            descending,
            gives_positions: false,
        };
        self.sort_lines(sort, x, axis, out)
    }

    /// `out` ← the positions along `axis` from which [`sort`](Self::sort) takes its elements, as `i64`.
    pub fn argsort(
        &mut self,
        x: &Tensor<'_>,
        axis: usize,
        descending: bool,
        out: &Tensor<'_>,
    ) -> Result<()> {
        check_type("out", out, ElementType::I64)?;
        let sort = Sort {
            descending,
            gives_positions: true,
        };
        self.sort_lines(sort, x, axis, out)
    }

    /// `out` ← exp(x − max x) / Σ exp(x − max x) along `axis`, in one kernel. Halves are computed as `f32`.
    pub fn softmax(&mut self, x: &Tensor<'_>, axis: usize, out: &Tensor<'_>) -> Result<()> {
        self.normalize((Kind::Softmax, 0.0), x, axis, [None; 2], out)
    }

    /// `out` ← (x − mean x) / √(var x + ε) · `weight` + `bias` along the last axis, in one kernel.
    ///
    /// `weight` and `bias` broadcast to `x`. Halves are computed as `f32`.
    pub fn layer_norm(
        &mut self,
        x: &Tensor<'_>,
        weight: Option<&Tensor<'_>>,
        bias: Option<&Tensor<'_>>,
        epsilon: f64,
        out: &Tensor<'_>,
    ) -> Result<()> {
        let last = x.shape.len().saturating_sub(1);
        self.normalize((Kind::LayerNorm, epsilon), x, last, [weight, bias], out)
    }

    /// `out` ← x / √(mean x² + ε) · `weight` along the last axis, likewise.
    pub fn rms_norm(
        &mut self,
        x: &Tensor<'_>,
        weight: Option<&Tensor<'_>>,
        epsilon: f64,
        out: &Tensor<'_>,
    ) -> Result<()> {
        let last = x.shape.len().saturating_sub(1);
        self.normalize((Kind::RmsNorm, epsilon), x, last, [weight, None], out)
    }

    /// Checks the operands, and says whether `out` could change a line of `x` before that is read.
    fn check_lines(&self, x: &Tensor<'_>, axis: usize, out: &Tensor<'_>) -> Result<bool> {
        check_axis(axis, x)?;
        check_shape("out", out, &x.shape)?;
        self.check_input("x", x)?;
        self.check_output(out)?;
        Ok(x.may_overlap(out) && !x.coincides_with(out))
    }

    fn sort_lines(
        &mut self,
        sort: Sort,
        x: &Tensor<'_>,
        axis: usize,
        out: &Tensor<'_>,
    ) -> Result<()> {
        self.check_lines(x, axis, out)?;
        if x.element.encoding() == Encoding::Complex {
            return Err(Error::invalid("x", format!("{} has no order", x.element)));
        }
        if x.shape[axis] > sort::LONGEST {
            let cause = format!(
                "{} elements are more than the {} that can be sorted",
                x.shape[axis],
                sort::LONGEST
            );
            return Err(Error::of(ErrorKind::Overflow, "x", cause));
        }
        if x.may_overlap(out) {
            return self.through_copy(out, &|stream, out| stream.sort_lines(sort, x, axis, out));
        }
        if x.size() == 0 {
            return Ok(());
        }
        let (lines, line) = lines_of(&x.shape, axis, [Some(out), Some(x), None, None]);
        let line_bytes = line.len() * sort::item_size(x.element.size());
        let most = (scratch_limit(self.device().info()) / line_bytes).clamp(1, lines.count());
        let sides = [
            self.temporary(line_bytes, most)?,
            self.temporary(line_bytes, most)?,
        ];
        let buffers: [&Memory; 4] = [out.memory, x.memory, &sides[0], &sides[1]];
        lines.for_each_within(most, &mut |piece| {
            self.run_untuned(&buffers, |info, plan| {
                sort.plan(info, piece, line, plan);
                Ok(())
            })
        })
    }

    fn normalize(
        &mut self,
        (kind, epsilon): (Kind, f64),
        x: &Tensor<'_>,
        axis: usize,
        [weight, bias]: [Option<&Tensor<'_>>; 2],
        out: &Tensor<'_>,
    ) -> Result<()> {
        let mut collides = self.check_lines(x, axis, out)?;
        let mut common = x.element;
        for (name, tensor) in [
            ("x", Some(x)),
            ("weight", weight),
            ("bias", bias),
            ("out", Some(out)),
        ] {
            let Some(tensor) = tensor else { continue };
            if tensor
                .element
                .scalar()
                .is_none_or(|dtype| dtype.is_complex())
            {
                let cause = format!("it is {}, but must be real floating-point", tensor.element);
                return Err(Error::invalid(name, cause));
            }
            self.check_input(name, tensor)?;
            check_broadcasts(name, &tensor.shape, &x.shape)?;
            collides |= tensor.may_overlap(out) && !tensor.coincides_with(out);
            common = common.promote(tensor.element).unwrap_or(common);
        }
        if !(0.0..=f32::MAX.into()).contains(&epsilon) {
            return Err(Error::invalid(
                "epsilon",
                format!("{epsilon} is negative, too large or not a number"),
            ));
        }
        if collides {
            let apart = |stream: &mut Self, out: &Tensor<'_>| {
                stream.normalize((kind, epsilon), x, axis, [weight, bias], out)
            };
            return self.through_copy(out, &apart);
        }
        if x.size() == 0 {
            return Ok(());
        }
        let operands = [Some(out), Some(x), weight, bias];
        let (lines, line) = lines_of(&x.shape, axis, operands);
        lines.for_each_piece(&mut |piece| {
            self.run_untuned(&buffers(out, operands), |info, plan| {
                normalize::plan(info, (kind, epsilon), common.floating(), piece, line, plan);
                Ok(())
            })
        })
    }
}

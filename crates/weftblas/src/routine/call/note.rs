//! The call that each routine is recorded as: that of the tunable routine whose rows serve it.

use super::operands::is_aligned;
use super::{Call, Flag, record};
use crate::family::conv::Layer;
use crate::family::factor::Method;
use crate::family::gemm::{Form, Problem};
use crate::routine::Product;
use crate::runtime::{Stream, Structured, View};
use crate::types::{DType, Layout, Pattern, Result, Storage};

fn letter(layout: &Layout) -> &'static str {
    if layout.is_row_major() { "T" } else { "N" }
}

impl Stream {
    /// Notes the call that `describe` gives, aligned as `operands` are, if calls are being recorded.
    fn note(&self, operands: &[View], describe: impl FnOnce() -> Result<Call>) {
        let aligned = |view: &View| is_aligned(&view.layout, view.dtype);
        self.note_aligned(|| operands.iter().all(aligned), describe);
    }

    fn note_aligned(
        &self,
        aligned: impl FnOnce() -> bool,
        describe: impl FnOnce() -> Result<Call>,
    ) {
        if record::is_on()
            && !self.control.probing
            && self.control.launches()
            && let Ok(call) = describe().and_then(Call::checked)
            && call.has_tunable_type()
        {
            record::count(call.aligned(aligned()));
        }
    }

    /// Notes a call with no options, in the type of its first operand.
    pub(crate) fn note_call(&self, name: &str, operands: &[View], letters: &str, sizes: &[usize]) {
        self.note(operands, || {
            Call::new(name, operands[0].dtype, letters, sizes)
        });
    }

    /// Notes a product, as the column-major one that it amounts to.
    pub(crate) fn note_product(&self, product: &Product) {
        let operands = [product.a, product.b, product.c];
        self.note(&operands, || {
            let plain = Call::new("gemm", product.a.dtype, "NN", &[])?;
            let call = Call {
                precision: product.precision(),
                ..plain
            };
            let call = (call.with(Flag::Bias, product.bias.is_some()))
                .with(Flag::Listed, matches!(product.form, Form::Listed))
                .with(Flag::Grouped, matches!(product.form, Form::Ragged(_)))
                .with(
                    Flag::Emulated,
                    product.emulates_f64 && product.a.dtype == DType::F64,
                )
                .with_activation(product.activation);
            let [a, b, c] = operands.map(|view| view.layout);
            // The strides of one row say nothing of its order. GEMM's kernels take it as a column.
            let is_fused_row = c.rows == 1 && !call.options().is_empty();
            let [a, b, c] = match c.is_row_major() || is_fused_row || call.has(Flag::Grouped) {
                true => [b, a, c].map(Layout::transpose),
                false => [a, b, c],
            };
            Ok(Call {
                ops: (call.routine).read_ops(&[letter(&a), letter(&b)].concat())?,
                sizes: [c.rows, c.cols, a.cols, c.batch, 1, 1, 1, 1],
                ..call
            })
        });
    }

    /// Notes a list of unequal products, of which `first` is one, as its typical ones.
    pub(crate) fn note_unequal(&self, first: &Product, problem: &Problem) {
        let key = problem.key();
        self.note_aligned(
            || !key.class_name().ends_with("-odd"),
            || {
                let call = Call::new("gemm", key.dtype, &key.class_name()[..2], &key.extents())?;
                Ok(Call {
                    precision: first.precision(),
                    ..call
                }
                .with(Flag::Listed, true)
                .with(Flag::Grouped, true))
            },
        );
    }

    /// Notes `members` listed sums of vectors.
    pub(crate) fn note_listed_axpy(&self, operands: [View; 2], members: usize) {
        let View { dtype, layout, .. } = operands[1];
        self.note(&operands, || {
            Ok(Call::new("axpy", dtype, "", &[layout.rows, members])?.with(Flag::Listed, true))
        });
    }

    /// Notes a product or solve with a vector; `name` is the routine for a triangle.
    pub(crate) fn note_matvec(&self, name: &str, a: &Structured, output: View) {
        let (layout, pattern, operands) = (a.view.layout, a.pattern, &[a.view]);
        let (n, batch, letter) = (output.layout.rows, output.layout.batch, letter(&layout));
        match pattern.storage {
            _ if pattern == Pattern::FULL => {
                let Layout { rows, cols, .. } = stored(layout);
                self.note_call("gemv", operands, letter, &[rows, cols, batch]);
            }
            Storage::Banded if name == "trsv" || pattern.is_mirrored() => {}
            Storage::Banded => {
                let k = layout.cols.min(pattern.below + pattern.above).div_ceil(2);
                self.note_call("gbmv", &[a.footprint], letter, &[n, k, batch]);
            }
            _ if pattern.is_mirrored() => self.note_call("symv", operands, "", &[n, batch]),
            _ => self.note_call(name, operands, letter, &[n, batch]),
        }
    }

    /// Notes a factorisation; Cholesky's is of the lower triangle.
    pub(crate) fn note_factorisation(&self, method: Method, a: View) {
        let Layout {
            rows, cols, batch, ..
        } = a.layout;
        let sizes = &[rows, cols, batch][usize::from(method == Method::Cholesky)..];
        self.note_call(method.routine(), &[a], letter(&a.layout), sizes);
    }

    /// Notes a rank update.
    pub(crate) fn note_update(&self, a: &Structured) {
        let s = stored(a.view.layout);
        match a.pattern.is_mirrored() {
            true => self.note_call("syr", &[a.view], "", &[s.rows, s.batch]),
            false => self.note_call("ger", &[a.view], "", &[s.rows, s.cols, s.batch]),
        }
    }

    /// Notes a convolution, as the one with a square filter that has about the same work. A
    /// dilated filter also stands for an oblong one, since `strips` has one program for both.
    pub(crate) fn note_convolution(&self, layer: &Layer, is_transposed: bool, by_winograd: bool) {
        let Layer {
            dtype,
            images,
            filters,
            output,
            ..
        } = *layer;
        let aligned = || {
            [images, filters, output]
                .iter()
                .all(|layout| is_aligned(layout, dtype))
        };
        self.note_aligned(aligned, || {
            let [down, across] = layer.geometry.axes;
            let taps = f64::from(down.filter) * f64::from(across.filter);
            let (size, stride) = (
                taps.sqrt().round() as usize,
                down.stride.min(across.stride) as usize,
            );
            let [height, width] = [down, across].map(|axis| match is_transposed {
                true => axis.image as usize,
                false => axis.output as usize * stride,
            });
            let is_irregular =
                down.filter != across.filter || down.dilation.max(across.dilation) > 1;
            // The one whose order its kernel depends on.
            let telling = if layer.is_narrow() { images } else { output };
            let letter = if telling.is_row_major() { "N" } else { "T" };
            let sizes = [
                images.rows,
                height,
                width,
                output.rows,
                size,
                stride,
                output.batch,
                layer.groups,
            ];
            Ok(
                (Call::new("conv", dtype, letter, &sizes)?.with_activation(layer.activation))
                    .with(Flag::Bias, layer.bias.is_some())
                    .with(Flag::Transposed, is_transposed)
                    .with(Flag::Dilated, is_irregular)
                    .with(Flag::Winograd, by_winograd),
            )
        });
    }
}

/// The matrix as it lies column by column.
fn stored(layout: Layout) -> Layout {
    match layout.is_row_major() {
        true => layout.transpose(),
        false => layout,
    }
}

//! Which kernels run a checked layer.

use std::sync::Arc;

use num_complex::Complex64;
use weftblas_cl::Memory;

use crate::family::conv::{Layer, Transformed, Winograd};
use crate::family::gemm::CONVOLUTION;
use crate::family::plan::scratch_limit;
use crate::routine::Product;
use crate::runtime::{Route, Stream, View};
use crate::types::{Layout, Result};

/// Those of a [`Layer`].
pub(super) type Buffers<'a> = [&'a Memory; 4];

impl Stream {
    /// Runs it in the way that should be fastest. The choice depends on the layer and the rows alone.
    pub(super) fn convolve(
        &mut self,
        layer: &Layer,
        buffers: Buffers,
        allows_winograd: bool,
    ) -> Result<()> {
        if let Some(product) = self.as_faster_product(layer, buffers) {
            return self.product(product);
        }
        let winograd = allows_winograd
            .then(|| self.as_faster_winograd(layer, buffers))
            .flatten();
        self.note_convolution(layer, false, winograd.is_some());
        match winograd {
            Some(winograd) => self.run_winograd(layer, &winograd, buffers),
            None => self.convolve_directly(layer, buffers),
        }
    }

    pub(super) fn convolve_transposed(&mut self, layer: &Layer, buffers: Buffers) -> Result<()> {
        if layer.has_own_filters() {
            let mut members = (0..layer.output.batch).map(|index| layer.member(index));
            return members.try_for_each(|member| self.convolve_transposed(&member, buffers));
        }
        let [images, filters, output, bias] = buffers;
        let elements = layer.filters.rows * layer.filters.cols;
        let sorted = (self.workspace(elements.saturating_mul(layer.dtype.size())))
            .map_err(|error| error.within("filters", "to sort them"))?;
        if let Some(between) = layer.between_phases() {
            self.convolve_directly(&between, buffers)?;
        }
        if elements == 0 {
            return Ok(());
        }
        self.run_untuned(&[filters, &sorted], |info, plan| {
            layer.plan_sorting(info, plan);
            Ok(())
        })?;
        let copy = self.copy_channels_last(layer, images)?;
        let (layer, images) = copy
            .as_ref()
            .map_or((layer, images), |(layer, copy)| (layer, copy));
        (layer.phases())
            .try_for_each(|phase| self.convolve_directly(&phase, [images, &sorted, output, bias]))
    }

    /// A transposed layer on a copy of its images with their channels last, if each phase would make one.
    fn copy_channels_last(
        &mut self,
        layer: &Layer,
        images: &Memory,
    ) -> Result<Option<(Layer, Arc<Memory>)>> {
        let Layout {
            rows, cols, batch, ..
        } = layer.images;
        let copied = Layer {
            images: Layout {
                batch,
                batch_stride: (rows * cols) as isize,
                ..Layout::dense(rows, cols)
            },
            ..*layer
        };
        let bytes = (rows * cols * batch).saturating_mul(layer.dtype.size());
        if !layer.dtype.is_half()
            || layer.phases().nth(1).is_none()
            || !(1..=scratch_limit(self.device().info())).contains(&bytes)
        {
            return Ok(None);
        }
        let [as_given, as_copied] = [layer, &copied].map(|layer| {
            let phase = layer.phases().next().filter(|phase| !phase.is_narrow())?;
            Some(self.choose_for(&phase.problem())?.microseconds)
        });
        if as_copied >= as_given || as_copied.is_none() {
            return Ok(None);
        }
        let copy = self.workspace(bytes)?;
        let [from, to] =
            [(images, layer.images), (&*copy, copied.images)].map(|(memory, layout)| View {
                memory,
                dtype: layer.dtype,
                layout,
            });
        self.copy_matrix(Complex64::ONE, from, to)?;
        Ok(Some((copied, copy)))
    }

    fn convolve_directly(&mut self, layer: &Layer, buffers: Buffers) -> Result<()> {
        if layer.is_narrow() && self.control.forced(&CONVOLUTION).is_none() {
            return self.dispatch(layer.narrow_key(), &buffers, &|info, config, plan| {
                layer.plan_narrow(info, config, plan);
                Ok(())
            });
        }
        let mut run =
            |layer: &Layer| self.run_product(&layer.problem(), layer.filters.cols > 0, &buffers);
        match layer.is_one_product() {
            true => run(layer),
            false => (0..layer.output.batch).try_for_each(|index| run(&layer.member(index))),
        }
    }

    /// A layer of 1×1 filters as a plain product, which has faster loaders but shares no tile
    /// between images. A row that was tuned for this very layer keeps it.
    fn as_faster_product<'a>(
        &mut self,
        layer: &Layer,
        buffers: Buffers<'a>,
    ) -> Option<Product<'a>> {
        if !layer.is_pointwise() || layer.images.rows == 0 || self.control.route.is_some() {
            return None;
        }
        let Layer {
            images,
            filters,
            output,
            ..
        } = *layer;
        let runs_on = |layout: Layout| {
            layout.col_stride.checked_mul(layout.cols as isize) == Some(layout.batch_stride)
        };
        // Images with their channels last are the columns of one matrix.
        let is_one = runs_on(images) && runs_on(output) && !layer.has_own_filters();
        let view = |place: usize, layout: Layout| View {
            memory: buffers[place],
            dtype: layer.dtype,
            layout: match is_one && place != 1 {
                true => Layout {
                    cols: output.cols * output.batch,
                    batch: 1,
                    ..layout
                },
                false => layout,
            },
        };
        let (a, b, c) = (view(1, filters), view(0, images), view(2, output));
        let product = Product {
            bias: layer.bias.map(|bias| view(3, bias)),
            activation: layer.activation,
            ..Product::new(Complex64::ONE, a, b, Complex64::ZERO, c)
        };
        let gathering = self
            .choose_for(&layer.problem())
            .filter(|choice| !choice.is_pinned)?;
        let plain = self.choose_for(&product.problem())?;
        (plain.microseconds <= gathering.microseconds).then_some(product)
    }

    fn as_faster_winograd(&mut self, layer: &Layer, buffers: Buffers) -> Option<Winograd> {
        let winograd = Winograd::new(self.device().info(), layer)?;
        if let Some(route) = self.control.route {
            return (route == Route::Winograd).then_some(winograd);
        }
        // Nothing is run, so any buffer can stand for the workspace.
        let products = self.choose_for(&at_points(layer, &winograd, buffers[2]).problem())?;
        let time = products.microseconds * winograd.passes().count() as f32
            + winograd.microseconds(self.device().info());
        (time < self.choose_for(&layer.problem())?.microseconds).then_some(winograd)
    }

    fn run_winograd(&mut self, layer: &Layer, winograd: &Winograd, buffers: Buffers) -> Result<()> {
        let workspace = self.workspace(winograd.workspace_bytes())?;
        let [images, filters, output, bias] = buffers;
        let transform = |stream: &mut Self, part, tiles: &_| {
            stream.run_untuned(
                &[images, filters, output, bias, &workspace],
                |info, plan| {
                    winograd.plan(info, part, tiles, plan);
                    Ok(())
                },
            )
        };
        transform(self, Transformed::Filters, &(0..0))?;
        for tiles in winograd.passes() {
            transform(self, Transformed::Images, &tiles)?;
            self.product(at_points(layer, winograd, &workspace))?;
            transform(self, Transformed::Output, &tiles)?;
        }
        Ok(())
    }
}

/// The products between Winograd's transforms.
fn at_points<'a>(layer: &Layer, winograd: &Winograd, workspace: &'a Memory) -> Product<'a> {
    let [filters, images, output] = winograd.layouts().map(|layout| View {
        memory: workspace,
        dtype: layer.dtype.accumulator(),
        layout,
    });
    Product::new(Complex64::ONE, images, filters, Complex64::ZERO, output)
}

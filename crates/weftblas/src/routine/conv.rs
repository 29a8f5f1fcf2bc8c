//! Two-dimensional convolution, as a product that gathers its patches while it runs.

use num_complex::Complex64;

use super::GemmOptions;
use super::gemm::{Product, spread_bias};
use crate::family::gemm::{Form, Patches};
use crate::runtime::{MatMut, MatRef, Stream, View};
use crate::types::{Convolution, Error, ErrorKind, Layout, Result, Scalar};

impl Stream {
    /// output(f, y, x) ← Σ filters(f, c, i, j)·images(c, y′, x′), once for each member of the
    /// output's batch, where [`Convolution`] gives y′ and x′. No column buffer is made.
    ///
    /// `images` has a row for each channel and `output` one for each filter; both have a column for
    /// each pixel. `filters` has a row for each filter, holding channel after channel of taps, so
    /// the usual OIHW weights are a row-major matrix.
    ///
    /// ```
    /// use weftblas::{Convolution, Device};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let image = stream.upload(&[1.0f32, 2.0, 4.0, 8.0, 16.0, 32.0])?;
    /// let (edge, output) = (stream.upload(&[-1.0, 1.0])?, stream.zeros(4)?);
    ///
    /// let geometry = Convolution::new([2, 3], [1, 2]);
    /// stream.conv2d(geometry, image.row_major(1, 6)?, edge.row_major(1, 2)?, output.row_major_mut(1, 4)?)?;
    /// assert_eq!(stream.download(&output)?, [1.0, 2.0, 8.0, 16.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn conv2d<T: Scalar>(
        &mut self,
        convolution: Convolution,
        images: MatRef<'_, T>,
        filters: MatRef<'_, T>,
        output: MatMut<'_, T>,
    ) -> Result<()> {
        self.conv2d_with(convolution, images, filters, output, GemmOptions::new())
    }

    /// output ← activation([`conv2d`](Self::conv2d) + bias), in one pass and rounded once.
    ///
    /// The bias is one [`bias_per_row`](crate::GemmOptions::bias_per_row) for the whole batch, with an
    /// element for each filter. `allow_tf32` has no effect.
    pub fn conv2d_with<T: Scalar>(
        &mut self,
        convolution: Convolution,
        images: MatRef<'_, T>,
        filters: MatRef<'_, T>,
        output: MatMut<'_, T>,
        options: GemmOptions<'_, T>,
    ) -> Result<()> {
        let (images, filters, output) = (images.view, filters.view, output.view);
        let geometry = convolution.geometry()?;
        let [depth, pixels] = geometry.patch_extents(&images.layout)?;
        let Layout {
            rows: count,
            cols: given,
            ..
        } = filters.layout;
        if given != depth {
            let cause = format!(
                "it has {given} columns, but needs {depth}: the taps of {} channels",
                images.layout.rows
            );
            return Err(Error::of(ErrorKind::Shape, "filters", cause));
        }
        let Layout {
            rows, cols, batch, ..
        } = output.layout;
        if (rows, cols) != (count, pixels) {
            let cause =
                format!("it is {rows}x{cols}, but {count} filters give {pixels} pixels each");
            return Err(Error::of(ErrorKind::Shape, "output", cause));
        }
        let bias = (options.bias)
            .map(|bias| bias_of_filters(bias.as_column().view, options.bias_is_row, &output))
            .transpose()?;
        let inputs = [
            ("images", &images),
            ("filters", &filters),
            ("bias", bias.as_ref().unwrap_or(&filters)),
        ];
        self.check_operands(("output", &output), &inputs)?;

        let layout = images.layout.broadcast(batch);
        let patches = images.with(Layout {
            rows: pixels,
            cols: depth,
            row_stride: 0,
            col_stride: 0,
            ..layout
        });
        let product = Product {
            form: Form::Patches(Patches::new(geometry, layout)),
            bias: bias.map(View::transpose),
            activation: options.activation,
            ..Product::new(
                Complex64::ONE,
                patches,
                filters.transpose(),
                Complex64::ZERO,
                output.transpose(),
            )
        };
        product.check_shapes()?;
        if output.layout.is_empty() {
            return Ok(());
        }
        self.note_convolution(&geometry, [images, filters, output]);
        self.run_product(
            &product.problem(),
            depth > 0,
            [
                images.memory,
                filters.memory,
                output.memory,
                bias.unwrap_or(output).memory,
            ],
        )
    }
}

/// The bias in the output's shape. Kernels run the pixels of all images together, so it may vary
/// with neither.
fn bias_of_filters<'a>(bias: View<'a>, per_pixel: bool, output: &View<'_>) -> Result<View<'a>> {
    if per_pixel || bias.layout.batch != 1 {
        let cause = "a convolution takes one `bias_per_row`, with an element for each filter";
        return Err(Error::of(ErrorKind::InvalidArgument, "bias", cause));
    }
    let (given, filters) = (bias.layout.rows, output.layout.rows);
    if given != filters {
        let cause = format!("it has {given} elements, but there are {filters} filters");
        return Err(Error::of(ErrorKind::Shape, "bias", cause));
    }
    spread_bias(bias, false, output)
}

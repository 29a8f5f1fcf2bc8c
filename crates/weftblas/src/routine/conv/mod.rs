//! Two-dimensional convolution and its transpose.

mod route;

use route::Buffers;

use super::GemmOptions;
use super::gemm::{check_activation, spread_vector};
use crate::family::conv::Layer;
use crate::runtime::{MatMut, MatRef, Stream, View};
use crate::types::{Convolution, Error, ErrorKind, Geometry, Layout, Result, Scalar};

impl Stream {
    /// output(f, y, x) ← Σ filters(f, c, i, j)·images(c, y′, x′), once for each member of the
    /// output's batch, where [`Convolution`] gives y′ and x′. No column buffer is made.
    ///
    /// `images` has a row for each channel and `output` one for each filter; both have a column for
    /// each pixel. `filters` has a row for each filter, holding channel after channel of taps, so
    /// the usual OIHW weights are a row-major matrix. With [`groups`](Convolution::groups), c runs
    /// over the channels of the filter's own group.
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
        let (views, geometry) = (
            [images.view, filters.view, output.view],
            convolution.geometry()?,
        );
        let groups = convolution.groups_of("images", images.rows(), "channels")?;
        convolution.groups_of("filters", filters.rows(), "filters")?;
        let (channels, given) = (images.rows() / groups, filters.cols());
        let depth = channels.saturating_mul(geometry.taps());
        if given != depth {
            let cause = format!(
                "it has {given} columns, but needs {depth}: the taps of {channels} channels"
            );
            return Err(Error::of(ErrorKind::Shape, "filters", cause));
        }
        match self.check_layer(geometry, [groups, filters.rows()], views, options)? {
            Some((layer, buffers)) => self.convolve(&layer, buffers, convolution.allows_winograd()),
            None => Ok(()),
        }
    }

    /// The transpose of [`conv2d`](Self::conv2d), which is also its gradient by the images.
    ///
    /// Each pixel (y, x) adds images(c, y, x)·filters(c, f, i, j) to output(f, y′, x′), where
    /// [`Convolution`] gives y′ and x′, and [`transposed_output`](Convolution::transposed_output) the
    /// output's size. `filters` has a row for each channel, holding the taps of each filter of its
    /// group, so PyTorch's weights are a row-major matrix.
    ///
    /// ```
    /// use weftblas::{Convolution, Device};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let image = stream.upload(&[2.0f32, 4.0])?;
    /// let (tent, output) = (stream.upload(&[0.5, 1.0, 0.5])?, stream.zeros(5)?);
    ///
    /// let doubling = Convolution::new([1, 2], [1, 3]).stride([1, 2]);
    /// stream.conv_transpose2d(doubling, image.row_major(1, 2)?, tent.row_major(1, 3)?, output.row_major_mut(1, 5)?)?;
    /// assert_eq!(stream.download(&output)?, [1.0, 2.0, 3.0, 4.0, 2.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn conv_transpose2d<T: Scalar>(
        &mut self,
        convolution: Convolution,
        images: MatRef<'_, T>,
        filters: MatRef<'_, T>,
        output: MatMut<'_, T>,
    ) -> Result<()> {
        self.conv_transpose2d_with(convolution, images, filters, output, GemmOptions::new())
    }

    /// The same with a bias and an activation, as in [`conv2d_with`](Self::conv2d_with).
    pub fn conv_transpose2d_with<T: Scalar>(
        &mut self,
        convolution: Convolution,
        images: MatRef<'_, T>,
        filters: MatRef<'_, T>,
        output: MatMut<'_, T>,
        options: GemmOptions<'_, T>,
    ) -> Result<()> {
        let (views, geometry) = (
            [images.view, filters.view, output.view],
            convolution.transposed_geometry()?,
        );
        let groups = convolution.groups_of("images", images.rows(), "channels")?;
        let (rows, cols, channels, taps) = (
            filters.rows(),
            filters.cols(),
            images.rows(),
            geometry.taps(),
        );
        if rows != channels || cols % taps != 0 {
            let cause = format!(
                "it is {rows}x{cols}, but needs a row for each of {channels} channels, with {taps} taps for each filter"
            );
            return Err(Error::of(ErrorKind::Shape, "filters", cause));
        }
        let counts = [groups, groups.saturating_mul(cols / taps)];
        let Some((layer, buffers)) = self.check_layer(geometry, counts, views, options)? else {
            return Ok(());
        };
        self.note_convolution(&layer, true, false);
        self.convolve_transposed(&layer, buffers)
    }

    /// Checks all but the filters' shape, for so many groups and filters. `None` has no output.
    fn check_layer<'a, T: Scalar>(
        &self,
        geometry: Geometry,
        [groups, count]: [usize; 2],
        [images, filters, output]: [View<'a>; 3],
        options: GemmOptions<'a, T>,
    ) -> Result<Option<(Layer, Buffers<'a>)>> {
        let [_, pixels] = geometry.patch_extents(&images.layout)?;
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
        check_activation(output.dtype, options.activation)?;
        let layer = Layer {
            dtype: output.dtype,
            geometry,
            groups,
            images: images.layout.broadcast(batch),
            filters: filters.layout,
            output: output.layout,
            line_jump: 0,
            bias: bias.map(|bias| bias.layout),
            activation: options.activation,
        };
        let buffers = [images, filters, output, bias.unwrap_or(output)].map(|view| view.memory);
        Ok((!output.layout.is_empty()).then_some((layer, buffers)))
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
    spread_vector("bias", bias, false, output)
}

//! Two-dimensional convolution, as a product that gathers its patches while it runs.

use num_complex::Complex64;

use super::gemm::Product;
use crate::family::gemm::{Form, Patches};
use crate::runtime::{MatMut, MatRef, Stream};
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
        self.check_operands(
            ("output", &output),
            &[("images", &images), ("filters", &filters)],
        )?;
        if output.layout.is_empty() {
            return Ok(());
        }

        self.note_convolution(&geometry, [images, filters, output]);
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
            ..Product::new(
                Complex64::ONE,
                patches,
                filters.transpose(),
                Complex64::ZERO,
                output.transpose(),
            )
        };
        self.run_product(
            &product.problem(),
            depth > 0,
            [images.memory, filters.memory, output.memory, output.memory],
        )
    }
}

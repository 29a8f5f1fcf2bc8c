//! The routines that rearrange matrices and images.

use num_complex::Complex64;

use crate::family::pack::{Patches, Transpose};
use crate::runtime::{MatMut, MatRef, Stream, View};
use crate::types::{Convolution, Error, ErrorKind, Result, Scalar};

impl Stream {
    /// B ← α·A, once for each member of B's batch. With α = 0, A is not read.
    ///
    /// The views say whether this transposes, conjugates or changes the storage order.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let a = stream.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    /// let b = stream.zeros::<f32>(6)?;
    /// stream.omatcopy(1.0, a.row_major(2, 3)?.transpose(), b.row_major_mut(3, 2)?)?;
    /// assert_eq!(stream.download(&b)?, [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn omatcopy<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: MatRef<'_, T>,
        b: MatMut<'_, T>,
    ) -> Result<()> {
        self.copy_matrix(alpha.to_c64(), a.view, b.view)
    }

    /// Writes each place of the filter on `images` as one column of `patches`, so that filters
    /// times patches is the convolution.
    ///
    /// Row (channel, i, j) of column (y, x) is the pixel under tap (i, j) at output (y, x), as
    /// [`Convolution`] defines it; the last index of each runs fastest.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let pairs = weftblas::Convolution::new([1, 3], [1, 2]);
    /// let (image, patches) = (stream.upload(&[1.0f32, 2.0, 3.0])?, stream.zeros::<f32>(4)?);
    /// stream.im2col(pairs, image.row_major(1, 3)?, patches.col_major_mut(2, 2)?)?;
    /// assert_eq!(stream.download(&patches)?, [1.0, 2.0, 2.0, 3.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn im2col<T: Scalar>(
        &mut self,
        convolution: Convolution,
        images: MatRef<'_, T>,
        patches: MatMut<'_, T>,
    ) -> Result<()> {
        self.check_operands(("patches", &patches.view), &[("images", &images.view)])?;
        self.move_patches(convolution, images.view, patches.view, false)
    }

    /// Adds each element of `patches` to the pixel of `images` that [`im2col`](Self::im2col) would
    /// take it from: its transpose. Each pixel is summed in a fixed order and rounded once.
    pub fn col2im<T: Scalar>(
        &mut self,
        convolution: Convolution,
        patches: MatRef<'_, T>,
        images: MatMut<'_, T>,
    ) -> Result<()> {
        self.check_operands(("images", &images.view), &[("patches", &patches.view)])?;
        self.move_patches(convolution, images.view, patches.view, true)
    }

    /// `omatcopy` with its type erased.
    pub(crate) fn copy_matrix(&mut self, alpha: Complex64, a: View<'_>, b: View<'_>) -> Result<()> {
        self.check_elementwise(("b", b), &[("a", a)])?;
        if alpha == Complex64::ZERO || b.layout.is_empty() {
            return self.clear(b);
        }
        let Some(problem) = Transpose::new(b.dtype, alpha, a.layout, b.layout) else {
            return self.scale_into(alpha, a, b);
        };
        let [rows, cols] = problem.extents();
        self.note_call("omatcopy", &[a, b], "T", &[cols, rows]);
        self.dispatch(
            problem.key(),
            &[a.memory, b.memory],
            &|info, config, plan| problem.plan(info, config, plan),
        )
    }

    fn move_patches(
        &mut self,
        convolution: Convolution,
        images: View<'_>,
        patches: View<'_>,
        to_images: bool,
    ) -> Result<()> {
        let geometry = convolution.geometry()?;
        let [rows, cols] = geometry.patch_extents(&images.layout)?;
        if (patches.layout.rows, patches.layout.cols) != (rows, cols) {
            let cause = format!(
                "it is {}x{}, but the patches of `images` make {rows}x{cols}",
                patches.layout.rows, patches.layout.cols
            );
            return Err(Error::of(ErrorKind::Shape, "patches", cause));
        }
        let output = if to_images { images } else { patches }.layout;
        if output.is_empty() {
            return Ok(());
        }
        let problem = Patches {
            dtype: images.dtype,
            geometry,
            images: images.layout.broadcast(output.batch),
            patches: patches.layout.broadcast(output.batch),
            to_images,
        };
        self.run_untuned(&[images.memory, patches.memory], |info, plan| {
            problem.plan(info, plan)
        })
    }
}

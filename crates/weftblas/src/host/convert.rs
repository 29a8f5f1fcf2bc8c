//! Other crates' matrices as operands of [`Host`](super::Host), without a copy.

use super::{HostMut, HostRef};
use crate::types::{Error, Result, Scalar};

macro_rules! conversions {
    ($(#[$example:meta])* $input:ty, $output:ty, $pointer_mut:ident, |$view:ident| $strides:expr) => {
        $(#[$example])*
        impl<'a, T: Scalar> TryFrom<$input> for HostRef<'a, T> {
            type Error = Error;

            fn try_from($view: $input) -> Result<Self> {
                // SAFETY: the view borrows exactly these elements for 'a.
                unsafe { Self::from_raw($view.as_ptr(), [$view.nrows(), $view.ncols()], $strides) }
            }
        }

        impl<'a, T: Scalar> TryFrom<$output> for HostMut<'a, T> {
            type Error = Error;

            #[allow(unused_mut, reason = "only ndarray needs it")]
            fn try_from(mut $view: $output) -> Result<Self> {
                let (extents, strides) = ([$view.nrows(), $view.ncols()], $strides);
                // SAFETY: the view borrows exactly these elements for 'a, and exclusively.
                unsafe { Self::from_raw($view.$pointer_mut(), extents, strides) }
            }
        }
    };
}

#[cfg(feature = "ndarray")]
conversions!(
    /// With the feature `ndarray`.
    ///
    /// ```
    /// use ndarray::{Array2, array, s};
    ///
    /// let mut host = weftblas::Host::new(&weftblas::Device::open_default()?);
    /// let a = array![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
    /// let mut c = Array2::<f32>::zeros((2, 4));
    ///
    /// let (upside_down, odd_columns) = (a.slice(s![..;-1, ..]), c.slice_mut(s![.., 1..;2]));
    /// host.gemm(1.0, upside_down.try_into()?, a.t().try_into()?, 0.0, odd_columns.try_into()?)?;
    /// assert_eq!(c, array![[0.0, 32.0, 0.0, 77.0], [0.0, 14.0, 0.0, 32.0]]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    ndarray::ArrayView2<'a, T>,
    ndarray::ArrayViewMut2<'a, T>,
    as_mut_ptr,
    |view| [view.strides()[0], view.strides()[1]]
);

#[cfg(feature = "faer")]
conversions!(
    /// With the feature `faer`.
    ///
    /// ```
    /// use faer::{Mat, mat};
    ///
    /// let mut host = weftblas::Host::new(&weftblas::Device::open_default()?);
    /// let a = mat![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
    /// let mut c = Mat::<f32>::zeros(2, 2);
    ///
    /// let (upside_down, turned) = (a.reverse_rows(), a.transpose());
    /// host.gemm(1.0, upside_down.try_into()?, turned.try_into()?, 0.0, c.as_mut().try_into()?)?;
    /// assert_eq!(c, mat![[32.0f32, 77.0], [14.0, 32.0]]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    faer::MatRef<'a, T>,
    faer::MatMut<'a, T>,
    as_ptr_mut,
    |view| [view.row_stride(), view.col_stride()]
);

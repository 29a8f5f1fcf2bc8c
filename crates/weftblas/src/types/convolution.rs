//! How a filter moves over an image.

use bytemuck::{Pod, Zeroable};

use crate::types::{Error, ErrorKind, Layout, Result};

/// The longest side of a padded image, stride or dilation, and the most pixels in an image, an
/// output or a filter. Kernels count them in 32 bits.
const MAX_SIZE: usize = 1 << 30;

/// The geometry of a two-dimensional convolution. Every pair is `[height, width]`.
///
/// With the filter's tap (i, j) and the output's pixel (y, x), the image is read at
///
/// (y·stride₀ + i·dilation₀ − padding₀, x·stride₁ + j·dilation₁ − padding₁),
///
/// and counts as zero outside its edges. That is cross-correlation, which neural networks call
/// convolution; [`flipped`](Self::flipped) gives the mathematical one.
///
/// Routines take an image as a matrix with a row for each channel and a column for each pixel, row
/// of pixels by row of pixels. So NCHW data is a batch of row-major matrices, and NHWC data a batch
/// of column-major ones.
///
/// ```
/// let stem = weftblas::Convolution::new([224, 224], [7, 7]).padding([3, 3]).stride([2, 2]);
/// assert_eq!(stem.output()?, [112, 112]);
/// # Ok::<(), weftblas::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    image: [usize; 2],
    filter: [usize; 2],
    padding: [usize; 2],
    stride: [usize; 2],
    dilation: [usize; 2],
    flipped: bool,
}

impl Convolution {
    /// Cross-correlation with no padding, and a stride and dilation of 1.
    pub fn new(image: [usize; 2], filter: [usize; 2]) -> Self {
        Self {
            image,
            filter,
            padding: [0; 2],
            stride: [1; 2],
            dilation: [1; 2],
            flipped: false,
        }
    }

    /// Zeros on both sides of each axis.
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// The distance from one place of the filter to the next.
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// The distance between the filter's taps.
    pub fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Whether the filter is turned by half a circle, which makes it a true convolution.
    pub fn flipped(self, flipped: bool) -> Self {
        Self { flipped, ..self }
    }

    /// The output's size: ⌊(image + 2·padding − dilation·(filter − 1) − 1) / stride⌋ + 1.
    ///
    /// Like every routine, it refuses a zero filter, stride or dilation, a filter that is larger
    /// than the padded image, and more than 2³⁰ pixels.
    pub fn output(&self) -> Result<[usize; 2]> {
        Ok(self.geometry()?.axes.map(|axis| axis.output as usize))
    }

    pub(crate) fn geometry(&self) -> Result<Geometry> {
        for (name, pair, least) in [
            ("image", self.image, 0),
            ("filter", self.filter, 1),
            ("padding", self.padding, 0),
            ("stride", self.stride, 1),
            ("dilation", self.dilation, 1),
        ] {
            let kind = match pair {
                _ if pair.iter().any(|&size| size < least) => ErrorKind::InvalidArgument,
                _ if pair.iter().any(|&size| size > MAX_SIZE) => ErrorKind::Overflow,
                _ => continue,
            };
            let cause = format!("it is {pair:?}, but each must be from {least} to {MAX_SIZE}");
            return Err(Error::of(kind, name, cause));
        }
        let padded = [0, 1].map(|axis| self.image[axis] + 2 * self.padding[axis]);
        let reach = [0, 1].map(|axis| {
            (self.filter[axis] - 1)
                .saturating_mul(self.dilation[axis])
                .saturating_add(1)
        });
        if reach[0] > padded[0] || reach[1] > padded[1] {
            let cause =
                format!("it covers {reach:?} pixels, more than the padded image's {padded:?}");
            return Err(Error::of(ErrorKind::Shape, "filter", cause));
        }
        if padded[0].saturating_mul(padded[1]) > MAX_SIZE {
            let cause = format!("padded to {padded:?}, it has more than {MAX_SIZE} pixels");
            return Err(Error::of(ErrorKind::Overflow, "image", cause));
        }
        let axes = [0, 1].map(|axis| Axis {
            image: self.image[axis] as i32,
            filter: self.filter[axis] as i32,
            output: ((padded[axis] - reach[axis]) / self.stride[axis] + 1) as i32,
            padding: self.padding[axis] as i32,
            stride: self.stride[axis] as i32,
            dilation: self.dilation[axis] as i32,
        });
        Ok(Geometry {
            axes,
            flipped: self.flipped,
        })
    }
}

/// One axis of a [`Geometry`], as kernels take it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Axis {
    pub image: i32,
    pub filter: i32,
    pub output: i32,
    pub padding: i32,
    pub stride: i32,
    pub dilation: i32,
}

/// A [`Convolution`] that has passed its checks: no position within it overflows an `i32`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    /// Down, then across.
    pub axes: [Axis; 2],
    pub flipped: bool,
}

impl Geometry {
    fn area(&self, side: fn(&Axis) -> i32) -> usize {
        self.axes.iter().map(side).product::<i32>() as usize
    }

    /// The taps of one channel.
    pub fn taps(&self) -> usize {
        self.area(|axis| axis.filter)
    }

    /// The rows and columns of the patch matrix of `images`, if they are of this geometry's size.
    pub fn patch_extents(&self, images: &Layout) -> Result<[usize; 2]> {
        let pixels = self.area(|axis| axis.image);
        if images.cols != pixels {
            let [height, width] = self.axes.map(|axis| axis.image);
            let cause = format!(
                "it has {} columns, but needs one for each of {height}x{width} pixels",
                images.cols
            );
            return Err(Error::of(ErrorKind::Shape, "images", cause));
        }
        Ok([
            images.rows.saturating_mul(self.taps()),
            self.area(|axis| axis.output),
        ])
    }
}

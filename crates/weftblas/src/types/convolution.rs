//! How a filter moves over an image.

use bytemuck::{Pod, Zeroable};

use crate::types::{Error, ErrorKind, Layout, Result};

/// The longest side of a padded image, stride or dilation, and the most pixels in an image, an
/// output or a filter. Kernels count them in 32 bits.
const MAX_SIZE: usize = 1 << 30;
/// The most pixels in a transposed convolution's output, whose phases are padded on top of that.
const MAX_TRANSPOSED: usize = 1 << 28;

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
    output_padding: [usize; 2],
    groups: usize,
    flipped: bool,
    winograd: bool,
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
            output_padding: [0; 2],
            groups: 1,
            flipped: false,
            winograd: false,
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

    /// Divides the channels and the filters into so many groups, each convolved by itself. A group
    /// for each channel makes the layer depthwise. `im2col` and `col2im` are the same with any groups.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// More rows and columns at the end of a transposed convolution's output. Each must be less than
    /// the stride or than the dilation.
    pub fn output_padding(self, output_padding: [usize; 2]) -> Self {
        Self {
            output_padding,
            ..self
        }
    }

    /// Lets `conv2d` use Winograd's method for 3×3 and 5×5 filters, where that should be faster.
    ///
    /// Over C channels, its error is at most g·(C + 40)·ε·Σ max|filter|·max|image|, with the maxima
    /// of each channel and ε that of the sums; g is 2304 for 3×3 filters and 7569 for 5×5 ones. NaN and
    /// infinity spread to nearby outputs, and sums on the way may be g times as large as the direct
    /// ones, and so overflow first.
    pub fn allow_winograd(self, winograd: bool) -> Self {
        Self { winograd, ..self }
    }

    /// The output's size: ⌊(image + 2·padding − dilation·(filter − 1) − 1) / stride⌋ + 1.
    ///
    /// Like every routine, it refuses a zero filter, stride or dilation, a filter that is larger
    /// than the padded image, and more than 2³⁰ pixels.
    pub fn output(&self) -> Result<[usize; 2]> {
        Ok(self.geometry()?.axes.map(|axis| axis.output as usize))
    }

    /// The size of a transposed convolution's output:
    /// (image − 1)·stride − 2·padding + dilation·(filter − 1) + 1 + output_padding.
    pub fn transposed_output(&self) -> Result<[usize; 2]> {
        Ok(self
            .transposed_geometry()?
            .axes
            .map(|axis| axis.output as usize))
    }

    pub(crate) fn allows_winograd(&self) -> bool {
        self.winograd
    }

    /// The number of groups, if it divides the `count` of `things` that the argument `name` has.
    pub(crate) fn groups_of(
        &self,
        name: &'static str,
        count: usize,
        things: &str,
    ) -> Result<usize> {
        match self.groups {
            0 => Err(Error::invalid("groups", "it is 0, but must be at least 1")),
            groups if count.is_multiple_of(groups) => Ok(groups),
            groups => {
                let cause = format!("it has {count} {things}, which {groups} groups do not divide");
                Err(Error::of(ErrorKind::Shape, name, cause))
            }
        }
    }

    /// Checks each size by itself, and gives the pixels that the filter covers along each axis.
    fn reach(&self, least_image: usize) -> Result<[usize; 2]> {
        for (name, pair, least) in [
            ("image", self.image, least_image),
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
        Ok([0, 1].map(|axis| {
            (self.filter[axis] - 1)
                .saturating_mul(self.dilation[axis])
                .saturating_add(1)
        }))
    }

    pub(crate) fn geometry(&self) -> Result<Geometry> {
        let reach = self.reach(0)?;
        if self.output_padding != [0; 2] {
            return Err(Error::invalid(
                "output_padding",
                "only a transposed convolution has it",
            ));
        }
        let padded = [0, 1].map(|axis| self.image[axis] + 2 * self.padding[axis]);
        if reach[0] > padded[0] || reach[1] > padded[1] {
            let cause =
                format!("it covers {reach:?} pixels, more than the padded image's {padded:?}");
            return Err(Error::of(ErrorKind::Shape, "filter", cause));
        }
        if padded[0].saturating_mul(padded[1]) > MAX_SIZE {
            let cause = format!("padded to {padded:?}, it has more than {MAX_SIZE} pixels");
            return Err(Error::of(ErrorKind::Overflow, "image", cause));
        }
        Ok(self
            .with_output([0, 1].map(|axis| (padded[axis] - reach[axis]) / self.stride[axis] + 1)))
    }

    pub(crate) fn transposed_geometry(&self) -> Result<Geometry> {
        let (reach, extra) = (self.reach(1)?, self.output_padding);
        let limit = [0, 1].map(|axis| self.stride[axis].max(self.dilation[axis]));
        if extra[0] >= limit[0] || extra[1] >= limit[1] {
            let cause = format!(
                "it is {extra:?}, but must be less than the stride or the dilation, {limit:?}"
            );
            return Err(Error::invalid("output_padding", cause));
        }
        let full = [0, 1].map(|axis| {
            let last = (self.image[axis] - 1).saturating_mul(self.stride[axis]);
            last.saturating_add(reach[axis]).saturating_add(extra[axis])
        });
        if full[0].saturating_mul(full[1]) > MAX_TRANSPOSED {
            let cause =
                format!("it spreads over {full:?}, which is more than {MAX_TRANSPOSED} pixels");
            return Err(Error::of(ErrorKind::Overflow, "image", cause));
        }
        let output = [0, 1].map(|axis| full[axis].saturating_sub(2 * self.padding[axis]));
        if output.contains(&0) {
            let cause = format!(
                "{:?} on both sides leaves nothing of an output of {full:?}",
                self.padding
            );
            return Err(Error::of(ErrorKind::Shape, "padding", cause));
        }
        Ok(self.with_output(output))
    }

    fn with_output(&self, output: [usize; 2]) -> Geometry {
        let axes = [0, 1].map(|axis| Axis {
            image: self.image[axis] as i32,
            filter: self.filter[axis] as i32,
            output: output[axis] as i32,
            padding: self.padding[axis] as i32,
            stride: self.stride[axis] as i32,
            dilation: self.dilation[axis] as i32,
        });
        Geometry {
            axes,
            flipped: self.flipped,
        }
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

//! A convolution with its groups and extras: the call on the device, and what it should give.

use weftblas::{Activation, Complex64, GemmOptions, Result, Stream};

use crate::{Arithmetic, Expected, Index, Inputs, Operand, Resident, Window, with_scalar};

/// For a filter: (max over rows i of Σₖ |Aᵀᵢₖ|·‖Gₖ‖₁·‖Bᵀₖ‖₁)², for the three matrices of its transforms; and
/// the roundings on a term's way through them.
const WINOGRAD: [([usize; 2], f64, f64); 2] =
    [([3, 3], 48.0 * 48.0, 30.0), ([5, 5], 87.0 * 87.0, 40.0)];

/// What is asked of a convolution.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    /// That of an ordinary convolution, or of the one whose transpose this is.
    pub window: Window,
    /// Of images, channels and filters.
    pub counts: [usize; 3],
    /// It divides the channels and the filters.
    pub groups: usize,
    /// It takes the window's output to its image.
    pub transposed: bool,
    /// It may use Winograd's method.
    pub winograd: bool,
    /// It comes after the bias.
    pub activation: Option<Activation>,
}

impl Layer {
    /// An ordinary one with no groups.
    pub fn new(window: Window, counts: [usize; 3]) -> Self {
        Self {
            window,
            counts,
            groups: 1,
            transposed: false,
            winograd: false,
            activation: None,
        }
    }

    /// The extents of its images, filters and output.
    pub fn extents(&self) -> [Index; 3] {
        let ([batch, channels, filters], window) = (self.counts, self.window);
        let [large, taps, small] =
            [window.image, window.filter, window.output()].map(|[height, width]| height * width);
        match self.transposed {
            true => [
                [batch, channels, small],
                [1, channels, filters / self.groups * taps],
                [batch, filters, large],
            ],
            false => [
                [batch, channels, large],
                [1, filters, channels / self.groups * taps],
                [batch, filters, small],
            ],
        }
    }

    /// The most terms in a sum.
    pub fn depth(&self) -> usize {
        self.counts[1] / self.groups * self.window.filter[0] * self.window.filter[1]
    }

    /// Enqueues it, on its images, filters and output.
    pub fn run(
        &self,
        stream: &mut Stream,
        [images, filters, output]: [&Resident; 3],
        bias: Option<&Resident>,
    ) -> Result<()> {
        let mut window = self.window;
        // What the window's last place leaves of its image.
        let spare = [0, 1].map(|axis| {
            let reach = (window.filter[axis] - 1) * window.dilation[axis] + 1;
            (window.image[axis] + 2 * window.padding[axis] - reach) % window.stride[axis]
        });
        if self.transposed {
            window.image = window.output();
        }
        let convolution = window
            .convolution()
            .groups(self.groups)
            .allow_winograd(self.winograd);
        with_scalar!(output.dtype(), T => {
            let mut options = GemmOptions::<T>::new();
            if let Some(bias) = bias {
                options = options.bias_per_row(bias.matrix()?.col(0)?);
            }
            if let Some(activation) = self.activation {
                options = options.activation(activation);
            }
            let (images, filters, output) = (images.matrix()?, filters.matrix()?, output.matrix_mut()?);
            match self.transposed {
                true => stream.conv_transpose2d_with(convolution.output_padding(spare), images, filters, output, options),
                false => stream.conv2d_with(convolution, images, filters, output, options),
            }
        })
    }

    /// One element of its output.
    pub fn expected(
        &self,
        inputs: Inputs,
        operands @ [images, _]: [&Operand; 2],
        bias: Option<&Operand>,
        at: Index,
    ) -> Expected {
        let arithmetic = Arithmetic::new(images.array.dtype(), inputs);
        let mut sum =
            arithmetic.dot((0..self.depth()).filter_map(|step| self.factors(operands, at, step)));
        let transforms = WINOGRAD
            .iter()
            .find(|own| self.winograd && own.0 == self.window.filter);
        if let Some((_, growth, roundings)) = transforms {
            sum.error += growth
                * (self.counts[1] as f64 + roundings)
                * arithmetic.epsilon
                * self.sum_of_maxima(operands, at);
        }
        let sum = bias.map_or(sum, |bias| {
            arithmetic.add(sum, Expected::exact(bias.get([0, at[1], 0])))
        });
        match self.activation {
            Some(Activation::Relu) => arithmetic.relu(sum),
            Some(_) => arithmetic.gelu(sum),
            None => sum,
        }
    }

    /// The weight and the pixel of one step of a sum, unless it meets no pixel.
    fn factors(
        &self,
        [images, filters]: [&Operand; 2],
        [member, filter, place]: Index,
        step: usize,
    ) -> Option<(Complex64, Complex64)> {
        let ([_, channels, count], taps) =
            (self.counts, self.window.filter[0] * self.window.filter[1]);
        let per_group = count / self.groups;
        let (channel, tap) = (
            filter / per_group * (channels / self.groups) + step / taps,
            step % taps,
        );
        let (weight, pixel) = match self.transposed {
            true => (
                [member, channel, filter % per_group * taps + tap],
                self.window.place_with(tap, place)?,
            ),
            false => (
                [member, filter, step],
                self.window.source([member, tap, place])?[2],
            ),
        };
        Some((
            filters.broadcast(weight),
            images.broadcast([member, channel, pixel]),
        ))
    }

    /// Over the channels, the largest weight times the largest pixel.
    fn sum_of_maxima(&self, [images, filters]: [&Operand; 2], [member, filter, _]: Index) -> f64 {
        let largest = |operand: &Operand, row, cols: std::ops::Range<usize>| {
            cols.map(|col| operand.broadcast([member, row, col]).l1_norm())
                .fold(0.0, f64::max)
        };
        let pixels = images.layout.extents[2];
        (0..self.counts[1])
            .map(|channel| {
                largest(filters, filter, 9 * channel..9 * channel + 9)
                    * largest(images, channel, 0..pixels)
            })
            .sum()
    }
}

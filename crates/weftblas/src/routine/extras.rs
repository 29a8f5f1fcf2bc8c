//! What a product may do beyond α·A·B + β·C.

use crate::runtime::VecRef;
use crate::types::Activation;

/// Extras for [`Stream::gemm_with`](crate::Stream::gemm_with), whose output has elements of type `T`.
pub type GemmOptions<'a, T> = Extras<VecRef<'a, T>>;

/// A product's bias, activation and precision: see [`GemmOptions`] and
/// [`HostGemmOptions`](crate::HostGemmOptions).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Extras<Bias> {
    pub(crate) bias: Option<Bias>,
    pub(crate) bias_is_row: bool,
    pub(crate) activation: Option<Activation>,
    pub(crate) tf32: bool,
    pub(crate) emulates_f64: bool,
}

impl<Bias> Default for Extras<Bias> {
    fn default() -> Self {
        Self::new()
    }
}

impl<Bias> Extras<Bias> {
    /// No extras.
    pub fn new() -> Self {
        Self {
            bias: None,
            bias_is_row: false,
            activation: None,
            tf32: false,
            emulates_f64: false,
        }
    }

    /// Adds `bias[i]` to every element of row i.
    pub fn bias_per_row(mut self, bias: Bias) -> Self {
        (self.bias, self.bias_is_row) = (Some(bias), false);
        self
    }

    /// Adds `bias[j]` to every element of column j.
    pub fn bias_per_col(mut self, bias: Bias) -> Self {
        (self.bias, self.bias_is_row) = (Some(bias), true);
        self
    }

    /// Applies a function after the bias. Only for real types.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.activation = Some(activation);
        self
    }

    /// Lets an `f32` product cut its inputs to 10 fraction bits, where matrix units then run it.
    ///
    /// Sums stay `f32`. Other types and other devices are not affected.
    pub fn allow_tf32(self, tf32: bool) -> Self {
        Self { tf32, ..self }
    }

    /// Makes an `f64` product out of products of 8-bit integers, which most GPUs do many times faster.
    ///
    /// Its error keeps within a native product's bound, k·2⁻⁵³·|A|·|B|. Inputs for which that cannot be
    /// shown get the native result: those with NaN, infinities or subnormal numbers, or with lines whose
    /// magnitudes span too wide a range or that are mostly zeros. The call waits for the device, to learn
    /// that. Other types are not affected.
    pub fn emulate_f64(self, emulates_f64: bool) -> Self {
        Self {
            emulates_f64,
            ..self
        }
    }

    /// The same with the bias in another form.
    pub(crate) fn map<Other>(self, change: impl FnOnce(Bias) -> Other) -> Extras<Other> {
        Extras {
            bias: self.bias.map(change),
            bias_is_row: self.bias_is_row,
            activation: self.activation,
            tf32: self.tf32,
            emulates_f64: self.emulates_f64,
        }
    }
}

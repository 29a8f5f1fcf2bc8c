//! GEMM and its epilogue, on device arrays of at most three axes.

use pyo3::prelude::*;
use weftblas::{Activation, GemmOptions, Scalar, Stream};

use crate::argument::{Object, present};
use crate::array::Array;
use crate::error::{Failure, Result};
use crate::number::{Number, factor};

/// All of a product but its arrays. Python only passes it on.
#[pyclass(frozen, module = "weftblas._native")]
#[derive(Clone, Copy)]
pub struct Settings {
    pub alpha: Number,
    pub beta: Number,
    /// Whether A and B are conjugated.
    pub conjugate: [bool; 2],
    pub activation: Option<Activation>,
    pub allow_tf32: bool,
    pub emulate_f64: bool,
}

impl Settings {
    pub const PLAIN: Self = Self {
        alpha: Number::ONE,
        beta: Number::ZERO,
        conjugate: [false; 2],
        activation: None,
        allow_tf32: false,
        emulate_f64: false,
    };

    pub fn activated(name: &Object<'_>) -> Result<Self> {
        let activation = match present(name).map(|name| name.extract::<&str>()) {
            None => None,
            Some(Ok("relu")) => Some(Activation::Relu),
            Some(Ok("gelu")) => Some(Activation::Gelu),
            Some(_) => {
                return Err(Failure::of_value(format!(
                    "`activation` must be \"relu\", \"gelu\" or None, not {name:?}"
                )));
            }
        };
        Ok(Self {
            activation,
            ..Self::PLAIN
        })
    }

    /// The library's options, with no bias yet.
    pub fn options<'a, T: Scalar>(&self) -> GemmOptions<'a, T> {
        let options = GemmOptions::new()
            .allow_tf32(self.allow_tf32)
            .emulate_f64(self.emulate_f64);
        self.activation
            .map_or(options, |activation| options.activation(activation))
    }
}

/// C = A B with the `settings`. The bias has an element for each column.
pub fn multiply(
    stream: &mut Stream,
    arrays @ [a, _, c]: [&Array; 3],
    bias: Option<&Array>,
    settings: &Settings,
) -> Result<()> {
    weftblas::with_product_types!(
        a.dtype(),
        c.dtype(),
        T, Out => product::<T, Out>(stream, arrays, bias, settings)
    )
}

fn product<T: Scalar, Out: Scalar<Acc = T::Acc>>(
    stream: &mut Stream,
    [a, b, c]: [&Array; 3],
    bias: Option<&Array>,
    settings: &Settings,
) -> Result<()> {
    let mut options = settings.options::<Out>();
    if let Some(bias) = bias {
        options = options.bias_per_col(bias.vector()?);
    }
    let (alpha, beta) = (
        factor("alpha", settings.alpha)?,
        factor("beta", settings.beta)?,
    );
    let (a, b) = (
        a.input::<T>(settings.conjugate[0])?,
        b.input(settings.conjugate[1])?,
    );
    Ok(stream.gemm_with(alpha, a, b, beta, c.matrix()?, options)?)
}

//! The functions that an epilogue can apply.

/// A function applied to each element of a product as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// max(x, 0). NaN stays NaN.
    Relu = 1,
    /// x·Φ(x), with the normal distribution's Φ from the error function, not from tanh.
    Gelu = 2,
}

//! The element types.

use std::fmt;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

/// An element type, known at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DType {
    /// IEEE half precision.
    F16,
    /// bfloat16.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// A complex number of two `f32`.
    C32,
    /// A complex number of two `f64`.
    C64,
}

impl DType {
    /// Every element type.
    pub const ALL: &[Self] = &[
        Self::F16,
        Self::BF16,
        Self::F32,
        Self::F64,
        Self::C32,
        Self::C64,
    ];

    /// `f32`, `c64` and so on.
    pub fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C32 => "c32",
            Self::C64 => "c64",
        }
    }

    /// The type with this [`name`](Self::name), in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|dtype| dtype.name().eq_ignore_ascii_case(name))
    }

    /// Bytes in one element.
    pub fn size(self) -> usize {
        match self {
            Self::F16 | Self::BF16 => 2,
            Self::F32 => 4,
            Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether it has an imaginary part.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// Whether it is one of the two 16-bit types.
    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// Whether it needs a device with double precision.
    pub fn is_double(self) -> bool {
        matches!(self, Self::F64 | Self::C64)
    }

    /// The type that sums are kept in.
    pub fn accumulator(self) -> Self {
        if self.is_half() { Self::F32 } else { self }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Evaluates `$body` with `$T` as the Rust type of a [`DType`].
#[doc(hidden)]
#[macro_export]
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_scalar!($dtype, $T, $body, F16 $crate::f16, BF16 $crate::bf16,
            F32 f32, F64 f64, C32 $crate::Complex32, C64 $crate::Complex64)
    };
    ($dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $type;
                $body
            })*
            #[allow(unreachable_patterns, reason = "other crates need it")]
            other => unreachable!("{other} has no Rust type"),
        }
    };
}

mod sealed {
    pub trait Sealed {}
}

/// An element type: [`f16`](struct@f16), [`bf16`], `f32`, `f64`, [`Complex32`] or [`Complex64`].
pub trait Scalar: sealed::Sealed + bytemuck::Pod + PartialEq + fmt::Debug + Send + Sync {
    /// The type of its real part.
    type Real: Scalar;
    /// The type of sums and of factors such as `alpha`: `f32` for the halves, otherwise itself.
    type Acc: Scalar<Acc = Self::Acc>;
    /// This type, as a value.
    const DTYPE: DType;

    /// The same number, exactly.
    fn to_c64(self) -> Complex64;

    /// The nearest number; a real type drops the imaginary part.
    fn from_c64(value: Complex64) -> Self;
}

macro_rules! scalar {
    ($type:ty, $dtype:ident, $real:ty, $acc:ty, |$own:ident| $widen:expr, |$wide:ident| $narrow:expr) => {
        impl sealed::Sealed for $type {}

        impl Scalar for $type {
            type Real = $real;
            type Acc = $acc;
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn to_c64(self) -> Complex64 {
                let $own = self;
                $widen
            }

            #[inline]
            fn from_c64($wide: Complex64) -> Self {
                $narrow
            }
        }
    };
}

scalar!(
    f16,
    F16,
    f16,
    f32,
    |x| x.to_f64().into(),
    |z| f16::from_f64(z.re)
);
scalar!(bf16, BF16, bf16, f32, |x| x.to_f64().into(), |z| {
    bf16::from_f64(z.re)
});
scalar!(f32, F32, f32, f32, |x| f64::from(x).into(), |z| z.re as f32);
scalar!(f64, F64, f64, f64, |x| x.into(), |z| z.re);
scalar!(
    Complex32,
    C32,
    f32,
    Complex32,
    |x| Complex64::new(x.re.into(), x.im.into()),
    |z| Complex32::new(z.re as f32, z.im as f32)
);
scalar!(Complex64, C64, f64, Complex64, |x| x, |z| z);

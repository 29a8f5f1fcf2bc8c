//! The element types of matrices. Everything that is known of a floating-point one is in its row of
//! [`element_types`]. A few integers serve products alone.

use std::fmt;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_complex::{Complex, Complex64};

use super::{Element, ElementType};

/// Hands the table of element types to another macro, after that macro's own arguments.
///
/// A row has the variant, the Rust type, its real part, the type of its sums, our name and NumPy's,
/// whether it is complex, and the number format of each part.
#[doc(hidden)]
#[macro_export]
macro_rules! element_types {
    ($($then:ident)::+ ! $arguments:tt) => {
        $($then)::+! {
            $arguments
            /// IEEE half precision.
            (F16, $crate::f16, $crate::f16, f32, "f16", "float16", Real, HALF)
            /// bfloat16.
            (BF16, $crate::bf16, $crate::bf16, f32, "bf16", "bfloat16", Real, BRAIN)
            /// IEEE single precision.
            (F32, f32, f32, f32, "f32", "float32", Real, SINGLE)
            /// IEEE double precision.
            (F64, f64, f64, f64, "f64", "float64", Real, DOUBLE)
            /// A complex number of two `f32`.
            (C32, $crate::Complex32, f32, $crate::Complex32, "c32", "complex64", Complex, SINGLE)
            /// A complex number of two `f64`.
            (C64, $crate::Complex64, f64, $crate::Complex64, "c64", "complex128", Complex, DOUBLE)
        }
    };
}

#[derive(PartialEq)]
enum Kind {
    Real,
    Complex,
    Integer,
}

/// How a real number, or one part of a complex one, is stored and rounded.
#[derive(Debug, PartialEq)]
pub struct Format {
    /// The OpenCL C type that holds it in memory.
    pub opencl: &'static str,
    /// The bits of its significand, with the hidden one.
    pub digits: i32,
    /// Its smallest normal number.
    pub least_normal: f64,
    /// Its largest finite number.
    pub greatest: f64,
    /// Whether every device keeps its subnormal numbers.
    pub keeps_subnormals: bool,
}

const HALF: Format = Format {
    opencl: "ushort",
    digits: 11,
    least_normal: f16::MIN_POSITIVE.to_f64_const(),
    greatest: f16::MAX.to_f64_const(),
    keeps_subnormals: true,
};
const BRAIN: Format = Format {
    opencl: "ushort",
    digits: 8,
    greatest: bf16::MAX.to_f64_const(),
    ..SINGLE
};
const SINGLE: Format = Format {
    opencl: "float",
    digits: 24,
    least_normal: f32::MIN_POSITIVE as f64,
    greatest: f32::MAX as f64,
    keeps_subnormals: false,
};
const DOUBLE: Format = Format {
    opencl: "double",
    digits: 53,
    least_normal: f64::MIN_POSITIVE,
    greatest: f64::MAX,
    keeps_subnormals: false,
};

impl Format {
    /// The greatest relative error of rounding to the nearest.
    pub fn roundoff(&self) -> f64 {
        2f64.powi(-self.digits)
    }
}

struct Row {
    name: &'static str,
    numpy_name: &'static str,
    size: usize,
    kind: Kind,
    format: Format,
    real: DType,
    accumulator: DType,
}

impl Row {
    /// Kernels hold integers unsigned, so that their sums may wrap.
    const fn of_integer(
        own: DType,
        [name, numpy_name, opencl]: [&'static str; 3],
        size: usize,
    ) -> Self {
        Self {
            name,
            numpy_name,
            size,
            kind: Kind::Integer,
            format: Format {
                opencl,
                digits: i32::MAX,
                least_normal: 0.0,
                greatest: ((1u32 << (8 * size - 1)) - 1) as f64,
                keeps_subnormals: true,
            },
            real: own,
            accumulator: DType::I32,
        }
    }
}

macro_rules! declare {
    (() $($(#[$doc:meta])* ($variant:ident, $type:ty, $real:ty, $acc:ty, $name:literal, $numpy:literal, $kind:ident, $format:ident))*) => {
        /// An element type, known at run time.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $($(#[$doc])* $variant,)*
            /// `i8`: the inputs of [`gemm_i8`](crate::Stream::gemm_i8).
            I8,
            /// `i32`: its sums.
            I32,
            /// Such a sum, reduced by a modulus.
            #[doc(hidden)]
            I16,
            /// A quad: four neighbours along a sum of `i8`, which kernels take as one element.
            #[doc(hidden)]
            I8x4,
        }

        impl DType {
            /// The type of every [`Scalar`].
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            const fn row(self) -> &'static Row {
                match self {
                    $(Self::$variant => &Row {
                        name: $name,
                        numpy_name: $numpy,
                        size: size_of::<$type>(),
                        kind: Kind::$kind,
                        format: $format,
                        real: <$real>::DTYPE,
                        accumulator: <$acc>::DTYPE,
                    },)*
                    Self::I8 => const { &Row::of_integer(Self::I8, ["i8", "int8", "uchar"], 1) },
                    Self::I32 => const { &Row::of_integer(Self::I32, ["i32", "int32", "uint"], 4) },
                    Self::I16 => const { &Row::of_integer(Self::I16, ["i16", "int16", "ushort"], 2) },
                    Self::I8x4 => const { &Row::of_integer(Self::I8x4, ["i8x4", "int32", "uint"], 4) },
                }
            }
        }

        $(impl sealed::Sealed for $type {}

        impl Element for $type {
            const TYPE: ElementType = ElementType::Scalar(DType::$variant);
        }

        impl MatrixElement for $type {
            const STORED_AS: DType = DType::$variant;

            #[inline]
            fn exact_value(self) -> Complex64 {
                Number::widen(self)
            }

            #[inline]
            fn nearest_to(value: Complex64) -> Self {
                Number::narrow(value)
            }
        }

        impl Scalar for $type {
            type Real = $real;
            type Acc = $acc;
            const DTYPE: DType = DType::$variant;

            #[inline]
            fn to_c64(self) -> Complex64 {
                Number::widen(self)
            }

            #[inline]
            fn from_c64(value: Complex64) -> Self {
                Number::narrow(value)
            }
        })*
    };
}
element_types!(declare!());

impl DType {
    /// `f32`, `c64` and so on.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The [`Scalar`] type with this [`name`](Self::name), in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        let is_named = |dtype: &Self| dtype.name().eq_ignore_ascii_case(name);
        Self::ALL.iter().copied().find(is_named)
    }

    /// Those that a routine's inputs can have.
    #[doc(hidden)]
    pub fn of_inputs() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().chain([Self::I8])
    }

    /// The one of those with this name.
    #[doc(hidden)]
    pub fn of_input_named(name: &str) -> Option<Self> {
        Self::of_inputs().find(|dtype| dtype.name().eq_ignore_ascii_case(name))
    }

    /// Whether it is not a floating-point type.
    #[doc(hidden)]
    pub fn is_integer(self) -> bool {
        self.row().kind == Kind::Integer
    }

    /// Bytes in one element.
    pub fn size(self) -> usize {
        self.row().size
    }

    /// Whether it has an imaginary part.
    pub fn is_complex(self) -> bool {
        self.row().kind == Kind::Complex
    }

    /// Whether it is one of the two 16-bit types.
    pub fn is_half(self) -> bool {
        self.row().kind == Kind::Real && self.size() == 2
    }

    /// Whether it needs a device with double precision.
    pub fn is_double(self) -> bool {
        self.real() == Self::F64
    }

    /// The type that sums are kept in.
    pub fn accumulator(self) -> Self {
        self.row().accumulator
    }

    /// The type of its real part.
    #[doc(hidden)]
    pub fn real(self) -> Self {
        self.row().real
    }

    /// `float32`, `complex128` and so on.
    #[doc(hidden)]
    pub fn numpy_name(self) -> &'static str {
        self.row().numpy_name
    }

    /// The format of each of its parts.
    #[doc(hidden)]
    pub fn format(self) -> &'static Format {
        &self.row().format
    }

    /// The real numbers in one element.
    pub(crate) fn parts(self) -> usize {
        1 + usize::from(self.is_complex())
    }

    /// The elements in 16 bytes, the widest vector that GPU kernels load.
    pub(crate) fn full_run(self) -> usize {
        16 / self.size()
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
    ($dtype:expr, $T:ident => $body:expr) => {{
        use $crate::with_scalar as for_each_row;
        $crate::element_types!(for_each_row!($dtype, $T, $body))
    }};
    (($dtype:expr, $T:ident, $body:expr) $($(#[$doc:meta])* ($variant:ident, $type:ty, $($rest:tt)*))*) => {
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

/// The same for any [`MatrixElement`].
#[doc(hidden)]
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            $crate::DType::I8 => {
                type $T = i8;
                $body
            }
            $crate::DType::I32 => {
                type $T = i32;
                $body
            }
            scalar => $crate::with_scalar!(scalar, $T => $body),
        }
    };
}

/// Evaluates `$body` with the Rust types of a product's inputs and of its output, which has their
/// type or that of their sums.
#[doc(hidden)]
#[macro_export]
macro_rules! with_product_types {
    ($input:expr, $output:expr, $T:ident, $Out:ident => $body:expr) => {
        $crate::with_scalar!($input, $T => if $output == <$T as $crate::Scalar>::DTYPE {
            type $Out = $T;
            $body
        } else {
            type $Out = <$T as $crate::Scalar>::Acc;
            $body
        })
    };
}

pub(super) mod sealed {
    pub trait Sealed {}
}

/// What a matrix or a vector can hold: a [`Scalar`], `i8` or `i32`.
pub trait MatrixElement: Element {
    #[doc(hidden)]
    const STORED_AS: DType;

    #[doc(hidden)]
    fn exact_value(self) -> Complex64;

    /// An integer type keeps the low bits of the nearest whole number.
    #[doc(hidden)]
    fn nearest_to(value: Complex64) -> Self;
}

macro_rules! integer_element {
    ($($type:ty: $variant:ident),*) => {$(
        impl MatrixElement for $type {
            const STORED_AS: DType = DType::$variant;

            fn exact_value(self) -> Complex64 {
                f64::from(self).into()
            }

            fn nearest_to(value: Complex64) -> Self {
                value.re.round() as i64 as Self
            }
        }
    )*};
}
integer_element!(i8: I8, i32: I32);

/// An element type: [`f16`](struct@f16), [`bf16`], `f32`, `f64`, [`Complex32`](crate::Complex32)
/// or [`Complex64`].
pub trait Scalar: MatrixElement {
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

/// The host's conversions of one type.
pub(crate) trait Number: Scalar {
    fn widen(self) -> Complex64;

    fn narrow(value: Complex64) -> Self;

    fn widen_to_sums(elements: &[Self], sums: &mut [Self::Acc]) {
        sums.copy_from_slice(bytemuck::cast_slice(elements));
    }

    fn narrow_sums(sums: &[Self::Acc], elements: &mut [Self]) {
        elements.copy_from_slice(bytemuck::cast_slice(sums));
    }
}

macro_rules! real_number {
    ($($type:ty: $narrow:expr, { $($slices:tt)* };)*) => {$(
        impl Number for $type {
            #[inline]
            fn widen(self) -> Complex64 {
                f64::from(self).into()
            }

            #[inline]
            fn narrow(value: Complex64) -> Self {
                $narrow(value.re)
            }

            $($slices)*
        }
    )*};
}

macro_rules! half_slices {
    () => {
        fn widen_to_sums(elements: &[Self], sums: &mut [f32]) {
            elements.convert_to_f32_slice(sums);
        }

        fn narrow_sums(sums: &[f32], elements: &mut [Self]) {
            elements.convert_from_f32_slice(sums);
        }
    };
}

/// `value`, or else whichever of its two neighbours is odd. That is never a tie between two halves,
/// so rounding it again gives the nearest half, which the `half` crate's `from_f64` can miss.
#[inline]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (bits, size) = (nearest.to_bits(), f64::from(nearest).abs());
    match bits & 1 {
        0 => f32::from_bits(bits + u32::from(value.abs() > size) - u32::from(value.abs() < size)),
        _ => nearest,
    }
}

real_number! {
    f16: |x| f16::from_f32(round_to_odd(x)), { half_slices!(); };
    bf16: |x| bf16::from_f32(round_to_odd(x)), { half_slices!(); };
    f32: |x| x as f32, {};
    f64: |x| x, {};
}

impl<Part: Number> Number for Complex<Part>
where
    Self: Scalar,
{
    #[inline]
    fn widen(self) -> Complex64 {
        Complex64::new(self.re.widen().re, self.im.widen().re)
    }

    #[inline]
    fn narrow(value: Complex64) -> Self {
        Self::new(Part::narrow(value.re.into()), Part::narrow(value.im.into()))
    }
}

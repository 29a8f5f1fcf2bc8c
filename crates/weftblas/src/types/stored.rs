//! What arrays can hold: the scalars, and also integers and truth values.

use std::fmt;

use num_complex::Complex64;

use super::element::sealed::Sealed;
use super::{DType, Scalar};
use crate::with_scalar;

/// A type that buffers can hold: a [`Scalar`], or an integer of 8 to 64 bits.
pub trait Element: Sealed + bytemuck::Pod + PartialEq + fmt::Debug + Send + Sync {
    /// This type, as a value.
    const TYPE: ElementType;
}

/// How an element's bits are read. Kernels know these by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Zero, or anything else.
    Boolean = 0,
    /// A whole number from 0.
    Unsigned = 1,
    /// Two's complement.
    Signed = 2,
    /// One of IEEE 754's binary formats.
    Floating = 3,
    /// The upper half of an `f32`.
    Brain = 4,
    /// Two IEEE numbers.
    Complex = 5,
}

macro_rules! declare {
    ($(($variant:ident, $type:ident, $numpy:literal, $encoding:ident))*) => {
        /// The type of an array's elements, known at run time.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            /// A byte that is true unless it is 0.
            Bool,
            $(#[doc = concat!("`", stringify!($type), "`.")] $variant,)*
            /// A floating-point type, real or complex.
            Scalar(DType),
        }

        impl ElementType {
            /// Every element type.
            pub fn all() -> impl Iterator<Item = Self> {
                let scalars = DType::ALL.iter().copied().map(Self::Scalar);
                [Self::Bool, $(Self::$variant),*].into_iter().chain(scalars)
            }

            /// NumPy's name for it: `bool`, `uint8`, `float32` and so on.
            pub fn name(self) -> &'static str {
                match self {
                    Self::Bool => "bool",
                    $(Self::$variant => $numpy,)*
                    Self::Scalar(dtype) => dtype.numpy_name(),
                }
            }

            /// Bytes in one element.
            pub fn size(self) -> usize {
                match self {
                    Self::Bool => 1,
                    $(Self::$variant => size_of::<$type>(),)*
                    Self::Scalar(dtype) => dtype.size(),
                }
            }

            #[doc(hidden)]
            pub fn encoding(self) -> Encoding {
                match self {
                    Self::Bool => Encoding::Boolean,
                    $(Self::$variant => Encoding::$encoding,)*
                    Self::Scalar(DType::BF16) => Encoding::Brain,
                    Self::Scalar(DType::F16 | DType::F32 | DType::F64) => Encoding::Floating,
                    Self::Scalar(DType::C32 | DType::C64) => Encoding::Complex,
                    Self::Scalar(DType::I8 | DType::I16 | DType::I32 | DType::I8x4) => Encoding::Signed,
                }
            }
        }

        $(impl Sealed for $type {}

        impl Element for $type {
            const TYPE: ElementType = ElementType::$variant;
        })*
    };
}

declare! {
    (U8, u8, "uint8", Unsigned)
    (I8, i8, "int8", Signed)
    (U16, u16, "uint16", Unsigned)
    (I16, i16, "int16", Signed)
    (U32, u32, "uint32", Unsigned)
    (I32, i32, "int32", Signed)
    (U64, u64, "uint64", Unsigned)
    (I64, i64, "int64", Signed)
}

impl ElementType {
    /// The floating-point type that it is, if it is one.
    pub fn scalar(self) -> Option<DType> {
        match self {
            Self::Scalar(dtype) if !dtype.is_integer() => Some(dtype),
            _ => None,
        }
    }

    /// Whether it is a signed or an unsigned integer.
    pub fn is_integer(self) -> bool {
        matches!(self.encoding(), Encoding::Unsigned | Encoding::Signed)
    }

    /// The type that NumPy computes in for operands of these two types.
    ///
    /// There is none for a signed integer and a `u64`, since no type holds both exactly.
    pub fn promote(self, other: Self) -> Option<Self> {
        if self == other {
            return Some(self);
        }
        let is_floating = self.scalar().or(other.scalar()).is_some();
        let wanted = |own: &Self| own.scalar().is_some() == is_floating;
        (Self::all().filter(wanted)).find(|own| own.holds(self) && own.holds(other))
    }

    /// The floating-point type that functions such as `exp` give for it.
    #[doc(hidden)]
    pub fn floating(self) -> DType {
        let promoted = || self.promote(Self::Scalar(DType::F16))?.scalar();
        self.scalar().or_else(promoted).unwrap_or(DType::F64)
    }

    /// Whether it has every value of `other`. As in NumPy, doubles stand in for any integer.
    fn holds(self, other: Self) -> bool {
        match (self, other) {
            (_, Self::Bool) => true,
            (Self::Scalar(own), Self::Scalar(other)) => {
                let (ours, theirs) = (own.format(), other.format());
                ours.digits >= theirs.digits
                    && ours.greatest >= theirs.greatest
                    && (own.is_complex() || !other.is_complex())
            }
            (Self::Scalar(own), _) => {
                own.is_double() || own.format().digits >= 8 * other.size() as i32
            }
            (_, Self::Scalar(_)) => false,
            _ => {
                let ([least, most], theirs) = (self.whole_range(), other.whole_range());
                least <= theirs[0] && most >= theirs[1]
            }
        }
    }

    /// The least and greatest value of an integer type, or of `Bool`.
    #[doc(hidden)]
    pub fn whole_range(self) -> [i128; 2] {
        let bits = 8 * self.size().min(8);
        match self.encoding() {
            Encoding::Boolean => [0, 1],
            Encoding::Signed => [-(1 << (bits - 1)), (1 << (bits - 1)) - 1],
            _ => [0, (1 << bits) - 1],
        }
    }

    /// The type that kernels compute in for it.
    pub(crate) fn arithmetic(self) -> Self {
        match self {
            Self::I8 | Self::I16 => Self::I32,
            Self::U8 | Self::U16 => Self::U32,
            Self::Scalar(dtype) => Self::Scalar(dtype.accumulator()),
            Self::Bool | Self::I32 | Self::U32 | Self::I64 | Self::U64 => self,
        }
    }

    /// The 64-bit integer of its kind, if it is an integer.
    pub(crate) fn widest(self) -> Self {
        match self.encoding() {
            Encoding::Signed => Self::I64,
            Encoding::Unsigned => Self::U64,
            _ => self,
        }
    }
}

impl From<DType> for ElementType {
    fn from(dtype: DType) -> Self {
        match dtype {
            DType::I8 => Self::I8,
            DType::I16 => Self::I16,
            DType::I32 | DType::I8x4 => Self::I32,
            scalar => Self::Scalar(scalar),
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One number of an element type, which serves as an operand of any shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constant {
    pub(crate) element: ElementType,
    /// The element as memory would hold it.
    pub(crate) bits: [u64; 2],
}

impl<T: Element> From<T> for Constant {
    fn from(value: T) -> Self {
        let (element, mut bits) = (T::TYPE, [0u64; 2]);
        bytemuck::bytes_of_mut(&mut bits)[..size_of::<T>()]
            .copy_from_slice(bytemuck::bytes_of(&value));
        Self { element, bits }
    }
}

impl Constant {
    /// Its type.
    pub fn element_type(self) -> ElementType {
        self.element
    }

    /// A whole number as `element`. An integer type keeps its low bits.
    #[doc(hidden)]
    pub fn whole(element: ElementType, value: i128) -> Self {
        match element.scalar() {
            Some(dtype) => Self::nearest(dtype, (value as f64).into()),
            None => Self {
                element,
                bits: [value as u64, 0],
            },
        }
    }

    /// The nearest number of `dtype`.
    #[doc(hidden)]
    pub fn nearest(dtype: DType, value: Complex64) -> Self {
        with_scalar!(dtype, T => T::from_c64(value).into())
    }
}

#[cfg(test)]
mod tests {
    use super::ElementType;

    #[test]
    fn promotion_is_numpys() {
        let named = |name| ElementType::all().find(|own| own.name() == name);
        for case in [
            "bool int8 int8",
            "uint8 int8 int16",
            "uint32 int16 int64",
            "uint8 uint64 uint64",
            "int8 uint64 none",
            "int8 float16 float16",
            "int16 float16 float32",
            "int32 float32 float64",
            "uint8 bfloat16 bfloat16",
            "float16 bfloat16 float32",
            "float64 complex64 complex128",
            "int16 complex64 complex64",
        ] {
            let types = Vec::from_iter(case.split(' ').map(named));
            let (a, b) = (types[0].unwrap(), types[1].unwrap());
            assert_eq!([a.promote(b), b.promote(a)], [types[2]; 2], "{case}");
        }
    }
}

//! The table of element-wise operations and reductions. Kernels, Rust's names, Python's functions
//! and the tests' cases are made from its rows.

use std::fmt::Write;
use std::sync::LazyLock;

use crate::types::{Constant, DType, ElementType, Encoding, Error, Result};

/// The types that a line of OpenCL C serves, with the kernels' test for each.
const BOOL: u8 = 1;
const INTEGER: u8 = 2;
const REAL: u8 = 4;
const COMPLEX: u8 = 8;
const TESTS: [&str; 4] = ["IS_BOOLEAN", "IS_INTEGER", "IS_REAL", "IS_COMPLEX"];
const BITS: u8 = BOOL | INTEGER;
const ORDERED: u8 = BITS | REAL;
const FLOAT: u8 = REAL | COMPLEX;
const EVERY: u8 = BITS | FLOAT;

/// The result's type, from the one that the operands promote to.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Same,
    /// Integers are taken as floating-point numbers.
    Floating,
    /// The type of its real part.
    Part,
    Truth,
    /// Integers are widened to 64 bits.
    Total,
    Index,
}

impl Rule {
    fn result(self, operands: ElementType) -> ElementType {
        match (self, operands) {
            (Self::Truth, _) => ElementType::Bool,
            (Self::Index, _) | (Self::Total, ElementType::Bool) => ElementType::I64,
            (Self::Total, _) => operands.widest(),
            (Self::Floating, _) => operands.floating().into(),
            (Self::Part, ElementType::Scalar(dtype)) => dtype.real().into(),
            (Self::Same | Self::Part, _) => operands,
        }
    }
}

fn class_of(element: ElementType) -> u8 {
    match element.encoding() {
        Encoding::Boolean => BOOL,
        Encoding::Unsigned | Encoding::Signed => INTEGER,
        Encoding::Floating | Encoding::Brain => REAL,
        Encoding::Complex => COMPLEX,
    }
}

fn undefined(argument: &'static str, name: &str, element: ElementType) -> Error {
    Error::invalid(argument, format!("{name} is not defined for {element}"))
}

struct Row {
    name: &'static str,
    arity: usize,
    rule: Rule,
    /// Expressions of `a`, `b` and `c`.
    lines: &'static [(u8, &'static str)],
}

macro_rules! operations {
    ($($variant:ident $name:literal $arity:literal $rule:ident { $($types:expr => $line:literal),+ })*) => {
        /// An element-wise operation, with the name and meaning that the Python array API standard gives it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operation {
            $(#[doc = concat!("`", $name, "`, of ", $arity, " operand(s).")] $variant,)*
        }

        impl Operation {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The operation with this [`name`](Self::name).
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        static ROWS: &[Row] = &[$(Row { name: $name, arity: $arity, rule: Rule::$rule, lines: &[$(($types, $line)),+] }),*];
    };
}

operations! {
    // Reductions combine by the first four.
    Add "add" 2 Same { BOOL => "a | b", INTEGER => "wrapping(a, +, b)", FLOAT => "a + b" }
    Multiply "multiply" 2 Same { BOOL => "a & b", INTEGER => "wrapping(a, *, b)", REAL => "a * b", COMPLEX => "complex_product(a, b)" }
    Maximum "maximum" 2 Same { ORDERED => "a > b || a != a ? a : b" }
    Minimum "minimum" 2 Same { ORDERED => "a < b || a != a ? a : b" }

    Copy "copy" 1 Same { EVERY => "a" }
    Where "where" 3 Same { ORDERED => "a != 0 ? b : c", COMPLEX => "a.x != 0 ? b : c" }
    Clip "clip" 3 Same { INTEGER | REAL => "b != b ? b : c != c || a > c || (b > c && a == a) ? c : a < b ? b : a" }

    Subtract "subtract" 2 Same { INTEGER => "wrapping(a, -, b)", FLOAT => "a - b" }
    Divide "divide" 2 Floating { REAL => "quotient(a, b)", COMPLEX => "complex_quotient(a, b)" }
    FloorDivide "floor_divide" 2 Same { INTEGER | REAL => "floor_quotient(a, b)" }
    Remainder "remainder" 2 Same { INTEGER | REAL => "floor_remainder(a, b)" }
    Pow "pow" 2 Same { INTEGER => "power(a, b)", REAL => "pow(a, b)", COMPLEX => "complex_power(a, b)" }
    Negative "negative" 1 Same { INTEGER => "wrapping(0, -, a)", FLOAT => "-a" }
    Positive "positive" 1 Same { INTEGER | FLOAT => "a" }
    Square "square" 1 Same { INTEGER => "wrapping(a, *, a)", REAL => "a * a", COMPLEX => "complex_product(a, a)" }
    Reciprocal "reciprocal" 1 Floating { REAL => "quotient((W)1, a)", COMPLEX => "complex_quotient(NUMBER(1), a)" }
    Abs "abs" 1 Part { BITS => "abs(a)", REAL => "fabs(a)", COMPLEX => "NUMBER(magnitude(a))" }
    Sign "sign" 1 Same { INTEGER | REAL => "a != a ? a : truth(a > 0) - truth(a < 0)", COMPLEX => "complex_sign(a)" }
    Real "real" 1 Part { ORDERED => "a", COMPLEX => "NUMBER(a.x)" }
    Imag "imag" 1 Part { ORDERED => "(W)0", COMPLEX => "NUMBER(a.y)" }
    Conj "conj" 1 Same { ORDERED => "a", COMPLEX => "conjugate_if(true, a)" }
    CopySign "copysign" 2 Floating { REAL => "copysign(a, b)" }
    NextAfter "nextafter" 2 Floating { REAL => "a == b ? b : nextafter(a, b)" }
    Ceil "ceil" 1 Same { BITS => "a", REAL => "ceil(a)" }
    Floor "floor" 1 Same { BITS => "a", REAL => "floor(a)" }
    Trunc "trunc" 1 Same { BITS => "a", REAL => "trunc(a)" }
    Round "round" 1 Same { BITS => "a", FLOAT => "rint(a)" }

    Sqrt "sqrt" 1 Floating { REAL => "square_root(a)", COMPLEX => "complex_sqrt(a)" }
    Hypot "hypot" 2 Floating { REAL => "isinf(a) || isinf(b) ? (W)INFINITY : a != a || b != b ? (W)NAN : hypot(a, b)" }
    Exp "exp" 1 Floating { REAL => "exp(a)", COMPLEX => "complex_exp(a)" }
    Expm1 "expm1" 1 Floating { REAL => "a == 0 ? a : expm1(a)", COMPLEX => "complex_expm1(a)" }
    Log "log" 1 Floating { REAL => "log(a)", COMPLEX => "complex_log(a)" }
    Log1p "log1p" 1 Floating { REAL => "log1p(a)", COMPLEX => "complex_log1p(a)" }
    Log2 "log2" 1 Floating { REAL => "log2(a)", COMPLEX => "complex_log(a) * LOG2_E" }
    Log10 "log10" 1 Floating { REAL => "log10(a)", COMPLEX => "complex_log(a) * LOG10_E" }
    LogAddExp "logaddexp" 2 Floating { REAL => "log_add_exp(a, b)" }
    Sin "sin" 1 Floating { REAL => "sin(a)", COMPLEX => "complex_sinh(a.yx).yx" }
    Cos "cos" 1 Floating { REAL => "cos(a)", COMPLEX => "complex_cosh(pair(-a.y, a.x))" }
    Tan "tan" 1 Floating { REAL => "tan(a)", COMPLEX => "complex_tanh(a.yx).yx" }
    Asin "asin" 1 Floating { REAL => "asin(a)", COMPLEX => "complex_asin(a)" }
    Acos "acos" 1 Floating { REAL => "acos(a)", COMPLEX => "complex_acos(a)" }
    Atan "atan" 1 Floating { REAL => "atan(a)", COMPLEX => "complex_atanh(a.yx).yx" }
    Atan2 "atan2" 2 Floating { REAL => "atan2(a, b)" }
    Sinh "sinh" 1 Floating { REAL => "sinh(a)", COMPLEX => "complex_sinh(a)" }
    Cosh "cosh" 1 Floating { REAL => "cosh(a)", COMPLEX => "complex_cosh(a)" }
    Tanh "tanh" 1 Floating { REAL => "tanh(a)", COMPLEX => "complex_tanh(a)" }
    Asinh "asinh" 1 Floating { REAL => "asinh(a)", COMPLEX => "complex_asin(a.yx).yx" }
    Acosh "acosh" 1 Floating { REAL => "acosh(a)", COMPLEX => "complex_acosh(a)" }
    Atanh "atanh" 1 Floating { REAL => "atanh(a)", COMPLEX => "complex_atanh(a)" }

    Equal "equal" 2 Truth { ORDERED => "truth(a == b)", COMPLEX => "truth(all(a == b))" }
    NotEqual "not_equal" 2 Truth { ORDERED => "truth(a != b)", COMPLEX => "truth(any(a != b))" }
    Less "less" 2 Truth { ORDERED => "truth(a < b)" }
    LessEqual "less_equal" 2 Truth { ORDERED => "truth(a <= b)" }
    Greater "greater" 2 Truth { ORDERED => "truth(a > b)" }
    GreaterEqual "greater_equal" 2 Truth { ORDERED => "truth(a >= b)" }
    IsFinite "isfinite" 1 Truth { BITS => "1", REAL => "truth(isfinite(a))", COMPLEX => "truth(all(isfinite(a)))" }
    IsInf "isinf" 1 Truth { BITS => "0", REAL => "truth(isinf(a))", COMPLEX => "truth(any(isinf(a)))" }
    IsNan "isnan" 1 Truth { BITS => "0", REAL => "truth(a != a)", COMPLEX => "truth(any(a != a))" }
    SignBit "signbit" 1 Truth { BITS => "a < 0", REAL => "truth(signbit(a))" }
    LogicalAnd "logical_and" 2 Truth { ORDERED => "truth(a != 0 && b != 0)" }
    LogicalOr "logical_or" 2 Truth { ORDERED => "truth(a != 0 || b != 0)" }
    LogicalXor "logical_xor" 2 Truth { ORDERED => "truth((a != 0) != (b != 0))" }
    LogicalNot "logical_not" 1 Truth { ORDERED => "truth(a == 0)" }

    BitwiseAnd "bitwise_and" 2 Same { BITS => "a & b" }
    BitwiseOr "bitwise_or" 2 Same { BITS => "a | b" }
    BitwiseXor "bitwise_xor" 2 Same { BITS => "a ^ b" }
    BitwiseInvert "bitwise_invert" 1 Same { BOOL => "!a", INTEGER => "~a" }
    BitwiseLeftShift "bitwise_left_shift" 2 Same { INTEGER => "shifts_out(b) ? 0 : wrapping(a, <<, b)" }
    BitwiseRightShift "bitwise_right_shift" 2 Same { INTEGER => "shifts_out(b) ? (a < 0 ? (V)-1 : 0) : a >> b" }
}

/// As the value of `OPERATION`: one of the four that reductions combine by, chosen at run time.
pub(super) const COMBINERS: u32 = 0xfffe;

/// `apply`, in OpenCL C. It has the rows that `OPERATION` asks for.
pub(super) fn text() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        let mut text = format!(
            "INLINE W apply(uint operation, W a, W b, W c) {{\n\
             switch (OPERATION < {COMBINERS} ? OPERATION : operation) {{\n"
        );
        for (index, row) in ROWS.iter().enumerate() {
            let is_combiner = index <= Operation::Minimum as usize;
            let group = if is_combiner { COMBINERS } else { super::ANY };
            for (types, line) in row.lines {
                let tests = (0..TESTS.len()).filter(|bit| types >> bit & 1 != 0);
                let tests = Vec::from_iter(tests.map(|bit| TESTS[bit])).join(" || ");
                let _ = writeln!(
                    text,
                    "#if (OPERATION == {index} || OPERATION >= {group}) && ({tests})\n\
                     case {index}: return {line};\n#endif"
                );
            }
        }
        text + "default: return a;\n}\n}\n"
    });
    &TEXT
}

impl Operation {
    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// `add`, `floor_divide` and so on.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The number of its operands.
    pub fn arity(self) -> usize {
        self.row().arity
    }

    /// The type that NumPy gives its result for operands of these types.
    pub fn result_type(self, operands: &[ElementType]) -> Result<ElementType> {
        Ok(self.row().rule.result(self.operand_type(operands)?))
    }

    /// Whether a CPU may compute it in vectors. In PoCL 3.1, the vector forms of `sin`, `fmod`, `pow`
    /// and others are wrong in one lane if another is extreme, so only a few functions are trusted.
    pub(super) fn takes_vectors(self) -> bool {
        match self {
            Self::Divide | Self::Reciprocal | Self::Sqrt | Self::Exp | Self::Log | Self::Tanh => {
                true
            }
            Self::FloorDivide | Self::Remainder | Self::Pow => false,
            _ => self.row().rule != Rule::Floating,
        }
    }

    /// The type that the operands are converted to.
    pub(crate) fn operand_type(self, operands: &[ElementType]) -> Result<ElementType> {
        let Row {
            name,
            arity,
            rule,
            lines,
        } = *self.row();
        let refuse = |cause: String| Error::invalid("inputs", cause);
        if operands.len() != arity {
            return Err(refuse(format!(
                "{name} takes {arity}, not {}",
                operands.len()
            )));
        }
        if self == Self::Where && operands[0] != ElementType::Bool {
            return Err(refuse(format!(
                "the condition is {}, not bool",
                operands[0]
            )));
        }
        let mut common = operands.iter().try_fold(ElementType::Bool, |a, &b| {
            let cause = || format!("no type holds both {a} and {b}; convert one of them");
            a.promote(b).ok_or_else(|| refuse(cause()))
        })?;
        if rule == Rule::Floating && common.scalar().is_none() {
            let is_quotient = matches!(self, Self::Divide | Self::Reciprocal);
            common = if is_quotient {
                DType::F64
            } else {
                common.floating()
            }
            .into();
        }
        // Kernels compute halves as floats, whose neighbours are nearer.
        let is_lost = self == Self::NextAfter && common.size() == 2;
        match lines.iter().any(|(types, _)| types & class_of(common) != 0) && !is_lost {
            true => Ok(common),
            false => Err(undefined("inputs", name, common)),
        }
    }
}

/// What a reduction makes of each element. Kernels know these by number.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entry {
    Element,
    Truth,
    /// From the mean.
    SquaredDeviation,
    /// It is the state of one part of a reduction.
    Partial,
}

/// What a reduction makes of the combined elements. Likewise.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Finish {
    Value,
    /// The first position that has the value.
    Index,
    Mean,
    RootOfMean,
    ToPartial,
}

pub(crate) struct FoldRow {
    name: &'static str,
    types: u8,
    rule: Rule,
    pub entry: Entry,
    pub combine: Operation,
    pub finish: Finish,
}

macro_rules! folds {
    ($($(#[$doc:meta])* $variant:ident $name:literal $types:ident $rule:ident $entry:ident $combine:ident $finish:ident)*) => {
        /// A reduction along some axes, with the meaning that the Python array API standard gives it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Fold {
            $($(#[$doc])* $variant,)*
        }

        impl Fold {
            /// Every reduction.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        static FOLDS: &[FoldRow] = &[$(FoldRow {
            name: $name, types: $types, rule: Rule::$rule,
            entry: Entry::$entry, combine: Operation::$combine, finish: Finish::$finish,
        }),*];
    };
}

folds! {
    /// The sum.
    Sum "sum" EVERY Total Element Add Value
    /// The product.
    Prod "prod" EVERY Total Element Multiply Value
    /// The mean.
    Mean "mean" EVERY Floating Element Add Mean
    /// The mean squared distance from the mean.
    Var "var" ORDERED Floating SquaredDeviation Add Mean
    /// The square root of that.
    Std "std" ORDERED Floating SquaredDeviation Add RootOfMean
    /// The greatest element, or NaN if there is one.
    Max "max" ORDERED Same Element Maximum Value
    /// The least element, or NaN if there is one.
    Min "min" ORDERED Same Element Minimum Value
    /// The first position of [`Max`](Self::Max), counted row by row.
    ArgMax "argmax" ORDERED Index Element Maximum Index
    /// The first position of [`Min`](Self::Min), counted row by row.
    ArgMin "argmin" ORDERED Index Element Minimum Index
    /// Whether any element is not zero.
    Any "any" EVERY Truth Truth Maximum Value
    /// Whether no element is zero.
    All "all" EVERY Truth Truth Minimum Value
    /// The number of elements that are not zero.
    CountNonzero "count_nonzero" EVERY Index Truth Add Value
}

impl Fold {
    pub(crate) fn row(self) -> &'static FoldRow {
        &FOLDS[self as usize]
    }

    /// `sum`, `count_nonzero` and so on.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The type that NumPy gives its result for elements of this type.
    pub fn result_type(self, element: ElementType) -> Result<ElementType> {
        match self.row() {
            row if row.types & class_of(element) == 0 => Err(undefined("x", row.name, element)),
            row if row.rule == Rule::Floating => Ok(element.scalar().unwrap_or(DType::F64).into()),
            row => Ok(row.rule.result(element)),
        }
    }

    /// Whether it has a result for no elements.
    pub(crate) fn has_identity(self) -> bool {
        !matches!(self, Self::Max | Self::Min | Self::ArgMax | Self::ArgMin)
    }

    pub(crate) fn is_indexed(self) -> bool {
        self.row().finish == Finish::Index
    }

    pub(crate) fn needs_means(self) -> bool {
        self.row().entry == Entry::SquaredDeviation
    }

    /// The number that changes nothing when it is combined with another.
    pub(super) fn identity(self, compute: ElementType) -> Constant {
        let extreme = |side: usize| match compute.scalar() {
            Some(dtype) => {
                Constant::nearest(dtype, [f64::NEG_INFINITY, f64::INFINITY][side].into())
            }
            None => Constant::whole(compute, compute.whole_range()[side]),
        };
        match self.row().combine {
            Operation::Maximum => extreme(0),
            Operation::Minimum => extreme(1),
            combine => Constant::whole(compute, (combine == Operation::Multiply).into()),
        }
    }
}

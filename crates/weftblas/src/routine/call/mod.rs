//! One call of one routine, without its data.
//!
//! The recorder writes calls. The tuner, the benchmark and the look-up read them, and then
//! [plan](Call::plan), [build](Call::build) or [run](Call::run) the real routine, so none of them
//! can disagree with it about the kernel that serves a call.

mod note;
mod operands;
mod random;
mod record;
mod routines;
mod run;
mod text;

use serde::{Deserialize, Serialize};

pub use operands::Operand;
pub use random::{Draw, FACTORISATIONS, RandomKind, SPECTRA};
pub(crate) use record::RECORD_VARIABLE;
pub use record::{Recording, SHAPES_FORMAT, SIZE_NAMES, shapes_header};
pub use routines::{Flag, Kind, Op, Routine};
pub use run::{AnyMatrix, ROTATION};
pub use text::NAMED_SIZES;

pub use crate::runtime::Step;

use crate::types::{Activation, DType, Error, ErrorKind, Precision, Result, Triangle};

/// The most elements in an operand: far more than any device holds, and few enough to multiply.
const MAX_ELEMENTS: usize = usize::MAX >> (usize::BITS / 8 * 3).saturating_sub(4);
const MAX_LISTED: usize = 1 << 24;

/// A routine with its precision, transposes, sizes and options. Matrices are column-major.
///
/// Its text form is like `gemm f16 TN 64 64 64, batch 2048, bias, relu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Call {
    /// What is called.
    pub routine: Routine,
    /// The types. Only a GEMM has more than one.
    pub precision: Precision,
    /// BLAS's operations on A and B; `N` where the routine has none.
    pub ops: [Op; 2],
    /// In the order of [`Routine::sizes`], then ones.
    pub sizes: [usize; 8],
    /// A bit for each [`Flag`].
    pub flags: u16,
}

fn refuse<T>(cause: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, cause))
}

impl Call {
    /// A call with no options. `letters` are its transposes, such as `TN`, and `sizes` follow
    /// [`Routine::sizes`]; any that are left off are 1.
    pub fn new(name: &str, dtype: DType, letters: &str, sizes: &[usize]) -> Result<Self> {
        let tf32 = name == "gemm-tf32";
        let routine = Routine::named(if tf32 { "gemm" } else { name })?;
        if (tf32 || name.ends_with("sdot")) && dtype != DType::F32 {
            return refuse(format!("{name} takes f32, not {dtype}"));
        }
        let call = Self {
            routine,
            precision: Precision::of(dtype).allowing_tf32(tf32),
            ops: routine.read_ops(letters)?,
            sizes: std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)),
            flags: 0,
        };
        call.checked()
    }

    /// The routine's name, which for a product in TF32 is `gemm-tf32`.
    pub fn name(&self) -> &'static str {
        match self.precision.is_tf32() {
            true => "gemm-tf32",
            false => self.routine.name,
        }
    }

    /// The type of its inputs.
    pub fn dtype(&self) -> DType {
        self.precision.a
    }

    /// The size with this name, if the routine has one.
    pub fn size(&self, name: &str) -> Option<usize> {
        let axis = self.routine.sizes().iter().position(|own| *own == name)?;
        Some(self.sizes[axis])
    }

    /// The members of its batch.
    pub fn batch(&self) -> usize {
        self.size("batch").unwrap_or(1)
    }

    /// The groups of a convolution.
    pub fn groups(&self) -> usize {
        self.size("groups").unwrap_or(1)
    }

    /// Whether it has this option.
    pub fn has(&self, flag: Flag) -> bool {
        self.flags & (1 << flag as u16) != 0
    }

    /// The same with or without an option, which must suit the routine.
    pub fn with(mut self, flag: Flag, wanted: bool) -> Self {
        self.flags = self.flags & !(1 << flag as u16) | u16::from(wanted) << flag as u16;
        self
    }

    /// The function that it applies last.
    pub fn activation(&self) -> Option<Activation> {
        (self.has(Flag::Relu).then_some(Activation::Relu))
            .or(self.has(Flag::Gelu).then_some(Activation::Gelu))
    }

    /// The same with this function applied last.
    pub fn with_activation(self, activation: Option<Activation>) -> Self {
        self.with(Flag::Relu, activation == Some(Activation::Relu))
            .with(Flag::Gelu, activation == Some(Activation::Gelu))
    }

    /// The stored half of its square matrix.
    pub fn triangle(&self) -> Triangle {
        match self.has(Flag::Upper) {
            true => Triangle::Upper,
            false => Triangle::Lower,
        }
    }

    /// The same, padded or moved if need be so that all columns do, or do not, start on 16 bytes.
    pub fn aligned(self, aligned: bool) -> Self {
        let dense = self.with(Flag::Padded, false).with(Flag::Unaligned, false);
        let differs = dense.is_aligned() != aligned;
        (dense.with(Flag::Padded, differs && aligned)).with(
            Flag::Unaligned,
            differs && !aligned && self.dtype().size() < 16,
        )
    }

    /// Refuses options that do not suit the routine or each other, and sizes past the limits.
    fn checked(self) -> Result<Self> {
        use Flag::{Bias, Gelu, Listed, Padded, Relu, Unaligned};
        let (name, Precision { sum, output, .. }) = (self.name(), self.precision);
        let mut flags = Flag::ALL.into_iter().filter(|&(flag, _)| self.has(flag));
        if let Some((_, word)) = flags.find(|&(flag, _)| !self.routine.takes(flag)) {
            return refuse(format!("{name} has no option `{word}`"));
        }
        let converts = output != self.dtype();
        if converts && (self.routine.kind() != Kind::Gemm || output.accumulator() != sum) {
            return refuse(format!("{name} in {} has no {output}-out", self.dtype()));
        }
        let has_extras =
            converts || self.precision.is_tf32() || [Bias, Relu, Gelu].iter().any(|&f| self.has(f));
        if (self.has(Listed) && has_extras)
            || (self.has(Relu) && self.has(Gelu))
            || (self.has(Flag::Transposed) && self.has(Flag::Winograd))
            || (self.has(Padded) && self.has(Unaligned))
        {
            return refuse(format!("the options of {self} do not go together"));
        }
        for (name, size) in self.routine.sizes().iter().zip(self.sizes) {
            let is_list = *name == "batch" && self.has(Listed);
            let most = if is_list { MAX_LISTED } else { MAX_ELEMENTS };
            if !(1..=most).contains(&size) {
                return refuse(format!("{name} must be from 1 to {most}, not {size}"));
            }
        }
        if let (Kind::Conv, [channels, _, _, filters, .., groups]) =
            (self.routine.kind(), self.sizes)
            && (channels % groups != 0 || filters % groups != 0)
        {
            return refuse(format!(
                "{groups} groups must divide both {channels} channels and {filters} filters"
            ));
        }
        if self.is_too_large() {
            return refuse(format!(
                "{self} is too large: an operand is beyond the limit of {MAX_ELEMENTS} elements"
            ));
        }
        Ok(self)
    }
}

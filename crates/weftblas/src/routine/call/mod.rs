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

use crate::family::gemm::MOST_GROUPS;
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

    /// Whether its output has another type than the usual one for its inputs.
    fn converts(&self) -> bool {
        self.precision.output != Precision::of(self.dtype()).output
    }

    /// The columns of each group, if its groups share them: from a half to one and a half times the mean.
    pub fn counts(&self) -> Option<Vec<usize>> {
        if !self.shares_columns() {
            return None;
        }
        let (columns, mut rng) = (self.sizes[1], fastrand::Rng::with_seed(0));
        let weights = Vec::from_iter((0..self.batch()).map(|_| rng.u128(500..=1500)));
        let (total, mut reached) = (weights.iter().sum::<u128>(), 0);
        let end = |reached: u128| (reached * columns as u128 / total) as usize;
        let count = |weight: &u128| {
            reached += weight;
            end(reached) - end(reached - weight)
        };
        Some(weights.iter().map(count).collect())
    }

    /// Whether it is the product of a mixture of experts.
    pub fn shares_columns(&self) -> bool {
        self.has(Flag::Grouped) && !self.has(Flag::Listed)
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
        use Flag::{Bias, Emulated, Gelu, Grouped, Listed, Padded, Relu, Unaligned};
        let (name, Precision { output, .. }) = (self.name(), self.precision);
        let mut flags = Flag::ALL.into_iter().filter(|&(flag, _)| self.has(flag));
        if let Some((_, word)) = flags.find(|&(flag, _)| !self.routine.takes(flag)) {
            return refuse(format!("{name} has no option `{word}`"));
        }
        let (is_gemm, is_bytes) = (self.routine.kind() == Kind::Gemm, self.dtype() == DType::I8);
        if self.dtype().is_integer() && !(is_gemm && is_bytes) {
            return refuse(format!("{name} does not take {}", self.dtype()));
        }
        if self.converts()
            && !(is_gemm && self.precision.can_write(output) && (DType::ALL.contains(&output)))
        {
            return refuse(format!("{name} in {} has no {output}-out", self.dtype()));
        }
        let is_fused = [Bias, Relu, Gelu].iter().any(|&flag| self.has(flag));
        let is_plain = !(is_fused || is_bytes || self.precision.is_tf32() || self.has(Emulated));
        if ((self.has(Listed) || self.has(Grouped)) && !is_plain)
            || (self.has(Listed) && !self.has(Grouped) && self.converts())
            || (self.has(Emulated) && self.dtype() != DType::F64)
            || (is_fused && output.is_integer())
            || (self.has(Relu) && self.has(Gelu))
            || (self.has(Flag::Transposed) && self.has(Flag::Winograd))
            || (self.has(Padded) && self.has(Unaligned))
        {
            return refuse(format!("the options of {self} do not go together"));
        }
        for (name, size) in self.routine.sizes().iter().zip(self.sizes) {
            let most = match *name {
                "batch" if self.has(Grouped) => MOST_GROUPS,
                "batch" if self.has(Listed) => MAX_LISTED,
                _ => MAX_ELEMENTS,
            };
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

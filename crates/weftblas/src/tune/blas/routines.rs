//! The routines that can be tuned. Each stands for all that share its keys: `axpy` for the
//! element-wise ones, `gbmv` for `tbmv` too, `symv` for Hermitian and packed ones too, and so on.

use crate::routine::call::{Call, Flag, Kind, Routine};
use crate::types::{DType, Error, ErrorKind, Result};

/// A routine that can be tuned.
pub struct Tunable {
    /// Its name on the command line and in files of shapes.
    pub name: &'static str,
    /// Its combinations of transposes, the usual one first.
    pub variants: &'static [&'static str],
    /// The family that does most of its work.
    pub(super) family: &'static str,
    /// Sizes that straddle tiles, yet are small enough to check whole. A 0 is never changed.
    pub(super) awkward: &'static [&'static [usize]],
}

const NONE: &[&str] = &[""];
const ONE: &[&str] = &["N", "T"];
const TWO: &[&str] = &["NN", "TN", "NT", "TT"];
const PRODUCTS: &[&[usize]] = &[&[280, 40, 72, 2], &[40, 280, 40, 3], &[24, 16, 1224, 1]];
const PANELS: &[&[usize]] = &[&[2200, 136, 1], &[72, 136, 3], &[24, 16, 5]];

/// Every routine that can be tuned. Those with no awkward sizes are made of products.
#[rustfmt::skip]
pub static TUNABLE: &[Tunable] = &[
    Tunable { name: "gemm", variants: TWO, family: "gemm", awkward: PRODUCTS },
    Tunable { name: "gemm-tf32", variants: TWO, family: "gemm-tf32", awkward: PRODUCTS },
    Tunable { name: "symm", variants: NONE, family: "gemm", awkward: &[] },
    Tunable { name: "syrk", variants: ONE, family: "gemm", awkward: &[] },
    Tunable { name: "trmm", variants: ONE, family: "gemm", awkward: &[] },
    Tunable { name: "trsm", variants: ONE, family: "gemm", awkward: &[] },
    Tunable { name: "conv", variants: ONE, family: "conv", awkward: &[&[8, 16, 16, 24, 0, 0, 2], &[8, 8, 8, 136, 0, 0, 1]] },
    Tunable { name: "gemv", variants: ONE, family: "gemv", awkward: &[&[1304, 296, 2], &[40, 9000, 3], &[9000, 24, 1]] },
    Tunable { name: "gbmv", variants: ONE, family: "gemv", awkward: &[&[1304, 21, 2], &[600, 290, 1]] },
    Tunable { name: "symv", variants: NONE, family: "gemv", awkward: &[&[1304, 1], &[296, 3]] },
    Tunable { name: "trmv", variants: ONE, family: "gemv", awkward: &[&[1304, 1], &[296, 3]] },
    Tunable { name: "ger", variants: NONE, family: "rank", awkward: &[&[296, 150, 2], &[24, 2100, 1], &[9000, 9, 1]] },
    Tunable { name: "syr", variants: NONE, family: "rank", awkward: &[&[296, 2], &[424, 1]] },
    Tunable { name: "trsv", variants: ONE, family: "trsv", awkward: &[&[2200, 1], &[296, 3]] },
    Tunable { name: "axpy", variants: NONE, family: "map", awkward: &[&[75, 3], &[140_075, 2]] },
    Tunable { name: "dot", variants: NONE, family: "reduce", awkward: &[&[75], &[300_075]] },
    // A copy that does not transpose is tuned by `axpy`.
    Tunable { name: "omatcopy", variants: &["T"], family: "pack", awkward: &[&[296, 280], &[1304, 40]] },
    Tunable { name: "potrf", variants: ONE, family: "cholesky", awkward: &[&[600, 1], &[72, 3], &[24, 5]] },
    Tunable { name: "getrf", variants: ONE, family: "lu", awkward: PANELS },
    Tunable { name: "geqrf", variants: ONE, family: "qr", awkward: PANELS },
];

impl Tunable {
    /// The one called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        TUNABLE.iter().find(|routine| routine.name == name)
    }

    /// The names of its sizes.
    pub fn sizes(&self) -> &'static [&'static str] {
        Routine::named(self.name.trim_end_matches("-tf32")).map_or(&[], Routine::sizes)
    }

    /// Whether it is planned, and then tuned through the GEMM calls that it makes.
    pub fn is_made_of_products(&self) -> bool {
        self.awkward.is_empty()
    }

    /// A call of it. That of `trmm` or `trsm` applies a lower triangle, whatever its transpose.
    pub fn call(&self, dtype: DType, variant: &str, sizes: &[usize]) -> Result<Call> {
        let call = Call::new(self.name, dtype, variant, sizes)?;
        if !call.has_tunable_type() {
            let cause = format!("{} cannot be tuned in {dtype}", self.name);
            return Err(Error::new(ErrorKind::InvalidArgument, cause));
        }
        let is_turned = call.routine.kind() == Kind::TriangularMm && call.ops[0].transposes();
        Ok(call.with(Flag::Upper, is_turned))
    }
}

//! The table of routines: the sizes, transposes and options that each takes.

use super::refuse;
use crate::types::Result;

/// BLAS's operation on a column-major matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// As stored: columns are contiguous.
    N,
    /// Transposed: rows are contiguous.
    T,
    /// Conjugated and transposed.
    C,
    /// Conjugated only.
    R,
}

impl Op {
    /// Every operation; the first two are all that real types have.
    pub const ALL: [Self; 4] = [Self::N, Self::T, Self::C, Self::R];

    /// The one that does these two things, or not.
    pub fn new(transposes: bool, conjugates: bool) -> Self {
        [[Self::N, Self::R], [Self::T, Self::C]][usize::from(transposes)][usize::from(conjugates)]
    }

    /// Whether rows are contiguous.
    pub fn transposes(self) -> bool {
        matches!(self, Self::T | Self::C)
    }

    /// Whether elements are conjugated as they are read.
    pub fn conjugates(self) -> bool {
        matches!(self, Self::C | Self::R)
    }
}

/// An option of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// The upper triangle is stored, not the lower.
    Upper,
    /// The diagonal is ones.
    Unit,
    /// The square matrix stands on the right.
    Right,
    /// β is 1, not 0, so the output is read too.
    Update,
    /// A vector is added to each column of the product.
    Bias,
    /// ReLU is applied last.
    Relu,
    /// GELU is applied last.
    Gelu,
    /// The batch is a list of offsets, not a stride.
    Listed,
    /// Gaps make every column start on 16 bytes.
    Padded,
    /// The operands start one element past 16 bytes.
    Unaligned,
    /// The convolution is a transposed one.
    Transposed,
    /// Winograd's method is allowed.
    Winograd,
    /// B and C are single, and the batch is groups that share their columns. Or, if it is also listed,
    /// its members may differ in size.
    Grouped,
    /// Doubles are multiplied as 8-bit integers.
    Emulated,
    /// The filter's taps are two pixels apart.
    Dilated,
}

impl Flag {
    /// Each, with its word in the text form.
    pub const ALL: [(Self, &str); 15] = [
        (Upper, "upper"),
        (Unit, "unit"),
        (Right, "right"),
        (Update, "update"),
        (Bias, "bias"),
        (Relu, "relu"),
        (Gelu, "gelu"),
        (Listed, "listed"),
        (Padded, "padded"),
        (Unaligned, "unaligned"),
        (Transposed, "transposed"),
        (Winograd, "winograd"),
        (Grouped, "grouped"),
        (Emulated, "emulated"),
        (Dilated, "dilated"),
    ];
}

/// Routines whose operands are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the table lists the routines of each")]
pub enum Kind {
    Gemm,
    Gemv,
    StructuredMv,
    TriangularMv,
    Ger,
    Syr,
    Symm,
    Syrk,
    TriangularMm,
    Conv,
    Map,
    Sum,
    Extreme,
    Omatcopy,
    Patches,
    Givens,
    Factor,
    Spectrum,
}

use {Flag::*, Kind::*};

/// Names, their kind, their sizes, the letters that a transpose may be, and options.
type Row = (Text, Kind, &'static [Text], Text, &'static [Flag]);
type Text = &'static str;

/// A band has `k` diagonals on each stored side. A square matrix's order comes first.
#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("gemm", Gemm, &["m", "n", "k", "batch"], "NTC", &[Update, Bias, Relu, Gelu, Listed, Grouped, Emulated]),
    // As in BLAS, these are the stored matrix's rows and columns.
    ("gemv", Gemv, &["m", "n", "batch"], "NTC", &[Update]),
    ("gbmv", StructuredMv, &["n", "k", "batch"], "NTC", &[Update]),
    ("symv hemv spmv hpmv", StructuredMv, &["n", "batch"], "", &[Upper, Update]),
    ("sbmv hbmv", StructuredMv, &["n", "k", "batch"], "", &[Upper, Update]),
    ("trmv tpmv trsv tpsv", TriangularMv, &["n", "batch"], "NTC", &[Upper, Unit]),
    ("tbmv tbsv", TriangularMv, &["n", "k", "batch"], "NTC", &[Upper, Unit]),
    ("ger geru gerc", Ger, &["m", "n", "batch"], "", &[]),
    ("syr her spr hpr syr2 her2 spr2 hpr2", Syr, &["n", "batch"], "", &[Upper]),
    ("symm hemm", Symm, &["m", "n", "batch"], "", &[Upper, Right, Update]),
    ("syrk syr2k", Syrk, &["n", "k", "batch"], "NT", &[Upper, Update]),
    ("herk her2k", Syrk, &["n", "k", "batch"], "NC", &[Upper, Update]),
    ("trmm trsm", TriangularMm, &["m", "n", "batch"], "NTC", &[Upper, Unit, Right]),
    // A square filter with "same" padding. N is NCHW, and T has the channels last.
    ("conv", Conv, &["channels", "height", "width", "filters", "size", "stride", "batch", "groups"], "NT", &[Bias, Relu, Gelu, Transposed, Winograd, Dilated]),
    ("axpy", Map, &["n", "batch"], "", &[Listed]),
    ("copy scal swap had rot rotm driver-copy", Map, &["n", "batch"], "", &[]),
    ("dot sum asum nrm2 dsdot sdsdot", Sum, &["n"], "", &[]),
    ("amax amin max min", Extreme, &["n"], "", &[]),
    // The stored matrix's rows and columns, which files of shapes name after its transpose's.
    ("omatcopy", Omatcopy, &["n", "m"], "NTC", &[]),
    ("im2col col2im", Patches, &["channels", "side", "size"], "", &[]),
    ("rotg rotmg", Givens, &[], "", &[]),
    // T is stored row by row. A call factors a copy of its input, so that it can be repeated.
    ("potrf", Factor, &["n", "batch"], "NT", &[Upper]),
    ("getrf geqrf", Factor, &["m", "n", "batch"], "NT", &[]),
    // With vectors, which for the SVD are thin. The first is also LAPACK's heevd.
    ("syevd", Spectrum, &["n", "batch"], "NT", &[Upper]),
    ("gesdd", Spectrum, &["m", "n", "batch"], "NT", &[]),
];

/// A routine that a [`Call`](super::Call) can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Routine {
    /// As BLAS spells it, without a type's letter.
    pub name: &'static str,
    row: usize,
}

impl Routine {
    /// Every routine.
    pub fn all() -> impl Iterator<Item = Self> {
        let rows = ROWS.iter().enumerate();
        rows.flat_map(|(row, (names, ..))| names.split(' ').map(move |name| Self { name, row }))
    }

    /// The routine called `name`.
    pub fn named(name: &str) -> Result<Self> {
        if let Some(routine) = Self::all().find(|routine| routine.name == name) {
            return Ok(routine);
        }
        let known = Vec::from_iter(ROWS.iter().map(|row| row.0)).join(" ");
        refuse(format!("the routine must be one of {known}, not {name:?}"))
    }

    /// Its kind.
    pub fn kind(self) -> Kind {
        ROWS[self.row].1
    }

    /// The names of its sizes.
    pub fn sizes(self) -> &'static [&'static str] {
        ROWS[self.row].2
    }

    /// The letters that each of its transposes may be.
    pub fn letters(self) -> &'static str {
        ROWS[self.row].3
    }

    /// How many transposes it has.
    pub fn op_count(self) -> usize {
        usize::from(!self.letters().is_empty()) + usize::from(self.kind() == Gemm)
    }

    /// Whether it has this option.
    pub fn takes(self, flag: Flag) -> bool {
        match flag {
            Padded | Unaligned => !matches!(self.kind(), Extreme | Givens),
            _ => ROWS[self.row].4.contains(&flag),
        }
    }

    /// The second letter of a structured routine's name: `b` for a band and `p` if it is packed.
    pub(super) fn storage(self) -> u8 {
        self.name.as_bytes()[1]
    }

    pub(super) fn read_ops(self, letters: &str) -> Result<[Op; 2]> {
        let (count, known) = (self.op_count(), self.letters());
        let op = |letter| Some(Op::ALL["NTC".find(letter).filter(|_| known.contains(letter))?]);
        let ops: Option<Vec<Op>> = letters.to_uppercase().chars().map(op).collect();
        match ops.filter(|ops| ops.len() == count) {
            Some(ops) => Ok([0, 1].map(|place| ops.get(place).copied().unwrap_or(Op::N))),
            None => refuse(format!(
                "the transposes must be {count} of the letters {known:?}, not {letters:?}"
            )),
        }
    }
}

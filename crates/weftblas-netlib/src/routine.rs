//! A row of the table in one type, and the names that it goes by.

use std::ffi::CString;

use weftblas::DType;

use crate::argument::{Convention, Integers, Width};
use crate::chain::Chain;
use crate::failure::Outcome;
use crate::frame::Frame;
use crate::offload::Contest;
use crate::route::Route;

type Extents = unsafe fn(&Frame, Convention, Width) -> Option<[i64; 3]>;

pub struct Routine {
    /// Such as `dgemm`, and `gemm`.
    pub name: &'static str,
    pub stem: &'static str,
    pub dtype: DType,
    /// Fortran's. CBLAS may have a layout before them.
    pub arguments: &'static [&'static str],
    pub has_layout: bool,
    /// How many of them are real numbers, which CBLAS passes by value.
    pub reals: usize,
    /// Computes a call on the device, and leaves its result in the frame.
    pub run: unsafe fn(&mut Frame, Convention, Width) -> Outcome,
    /// For a routine that a device may win: the extents of the product that a call amounts to.
    pub extents: Option<Extents>,
    /// For each [`Spelling`], one for each library that has called it.
    pub routes: [Chain<Route>; Spelling::COUNT],
    /// One for each library that has the routine too.
    pub contests: Chain<Contest>,
}

pub struct Listed(pub &'static Routine);
inventory::collect!(Listed);

impl Routine {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        inventory::iter::<Listed>.into_iter().map(|listed| listed.0)
    }

    /// Whether a user's word, such as `gemm` or `dgemm`, means this routine.
    pub fn is_called(&self, word: &str) -> bool {
        word == self.name || word == self.stem
    }

    pub fn is_lapack(&self) -> bool {
        self.arguments.last() == Some(&"info")
    }

    /// How many of a call's arguments are addresses or integers.
    pub fn words(&self, convention: Convention) -> usize {
        match convention {
            Convention::Fortran => self.arguments.len(),
            Convention::C => self.arguments.len() + usize::from(self.has_layout) - self.reals,
        }
    }

    /// Where a call has this argument, counting from 1.
    pub fn position(&self, argument: &str, convention: Convention) -> usize {
        let layout = usize::from(self.has_layout && convention == Convention::C);
        let index = self.arguments.iter().position(|&name| name == argument);
        index.map_or(1, |index| index + 1 + layout)
    }

    /// Stores LAPACK's `info`.
    ///
    /// # Safety
    /// `frame` is a call of this routine.
    pub unsafe fn set_info(&self, frame: &Frame, width: Width, info: i64) {
        if self.is_lapack() {
            // SAFETY: the last argument is the address of an integer.
            unsafe {
                let start = frame.word(self.arguments.len() - 1);
                Integers { start, width }.set(0, info);
            }
        }
    }
}

/// One of a routine's names. `export!` spells them alike.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Spelling(pub usize);

impl Spelling {
    /// The name ends with `64_`, and its integers have 64 bits.
    pub const WIDE: usize = 1;
    /// It starts with `scipy_`, as in the wheels of NumPy and SciPy.
    pub const WHEEL: usize = 2;
    pub const CBLAS: usize = 4;
    pub const COUNT: usize = 8;

    fn has(self, mark: usize) -> bool {
        self.0 & mark != 0
    }

    pub fn is_usual(self) -> bool {
        !self.has(Self::WIDE | Self::WHEEL)
    }

    pub fn convention(self) -> Convention {
        match self.has(Self::CBLAS) {
            true => Convention::C,
            false => Convention::Fortran,
        }
    }

    pub fn in_fortran(self) -> Self {
        Self(self.0 & !Self::CBLAS)
    }

    /// The usual names do not say: some libraries have them with 64 bits.
    pub fn width(self) -> Option<Width> {
        match self.has(Self::WIDE) {
            true => Some(Width::Bits64),
            false => self.has(Self::WHEEL).then_some(Width::Bits32),
        }
    }

    pub fn of(self, name: &str) -> CString {
        let part = |is_there, text| if is_there { text } else { "" };
        let parts = [
            part(self.has(Self::WHEEL), "scipy_"),
            part(self.has(Self::CBLAS), "cblas_"),
            name,
            part(!self.has(Self::CBLAS), "_"),
            part(self.has(Self::WIDE), "64_"),
        ];
        CString::new(parts.concat()).unwrap_or_default()
    }
}

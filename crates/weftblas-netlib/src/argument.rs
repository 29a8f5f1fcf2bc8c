//! The kinds of argument and result, and how Fortran and CBLAS pass each.

use weftblas::{Complex32, Complex64, Scalar, Triangle};

use crate::failure::{Failure, Outcome};
use crate::frame::Frame;

/// The four types of BLAS.
pub trait Element: Scalar<Acc = Self> + Argument + Default {
    fn is(self, value: f64) -> bool {
        self.to_c64() == value.into()
    }

    fn from_real(real: Self::Real) -> Self {
        Self::from_c64(real.to_c64())
    }
}

impl<T: Scalar<Acc = T> + Argument + Default> Element for T {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// Everything is passed by address.
    Fortran,
    C,
}

/// The size of a library's integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Bits32,
    Bits64,
}

/// Reads a call's arguments in order. Taking one is safe only if the call has it, of that kind.
pub struct Arguments<'a> {
    frame: &'a Frame,
    convention: Convention,
    width: Width,
    words_taken: usize,
    floats_taken: usize,
}

impl<'a> Arguments<'a> {
    pub fn new(frame: &'a Frame, convention: Convention, width: Width) -> Self {
        Self {
            frame,
            convention,
            width,
            words_taken: 0,
            floats_taken: 0,
        }
    }

    #[inline(always)]
    unsafe fn word(&mut self) -> usize {
        self.words_taken += 1;
        // SAFETY: the caller's promise.
        unsafe { self.frame.word(self.words_taken - 1) }
    }

    #[inline(always)]
    unsafe fn behind_address<T>(&mut self) -> T {
        // SAFETY: the caller's promise.
        unsafe { (self.word() as *const T).read_unaligned() }
    }

    /// CBLAS's first argument, which Fortran lacks.
    #[inline(always)]
    pub unsafe fn layout(&mut self) -> Outcome<Layout> {
        match self.convention {
            Convention::Fortran => Ok(Layout::ColMajor),
            // SAFETY: the caller's promise.
            Convention::C => unsafe { Layout::take(self, "layout") },
        }
    }
}

pub trait Argument: Sized {
    /// Whether CBLAS passes it in a floating-point register.
    const IS_REAL: bool = false;

    /// # Safety
    /// The next argument is of this kind.
    unsafe fn take(from: &mut Arguments<'_>, name: &'static str) -> Outcome<Self>;
}

/// A size or a step, with the name to report if it turns out to be illegal.
#[derive(Clone, Copy)]
pub struct Int {
    pub value: i64,
    pub name: &'static str,
}

impl Int {
    pub fn at_least(self, least: usize) -> Outcome<usize> {
        let value = usize::try_from(self.value).ok();
        (value.filter(|&value| value >= least)).ok_or(Failure::Argument(self.name))
    }

    pub fn count(self) -> Outcome<usize> {
        self.at_least(0)
    }

    pub fn at_most(self, most: usize) -> Outcome<usize> {
        let count = self.count().ok().filter(|&count| count <= most);
        count.ok_or(Failure::Argument(self.name))
    }

    pub fn min(self, other: Self) -> Self {
        if self.value <= other.value {
            self
        } else {
            other
        }
    }

    /// Whether this size of a workspace asks LAPACK for the best one.
    pub fn is_query(self) -> bool {
        self.value == -1
    }

    /// One of several sizes, of which any may make the call a query.
    pub fn or_query<const N: usize>(self, others: [Self; N]) -> Self {
        others
            .into_iter()
            .find(|other| other.is_query())
            .unwrap_or(self)
    }

    /// Level 1 takes a negative length as none.
    pub fn or_zero(self) -> usize {
        self.value.max(0) as usize
    }

    pub fn nonzero(self) -> Outcome<Self> {
        match self.value {
            0 => Err(Failure::Argument(self.name)),
            _ => Ok(self),
        }
    }
}

impl Argument for Int {
    #[inline(always)]
    unsafe fn take(from: &mut Arguments<'_>, name: &'static str) -> Outcome<Self> {
        // SAFETY: the caller's promise.
        let value = unsafe {
            match (from.convention, from.width) {
                (Convention::Fortran, Width::Bits32) => from.behind_address::<i32>().into(),
                (Convention::Fortran, Width::Bits64) => from.behind_address(),
                (Convention::C, Width::Bits32) => (from.word() as i32).into(),
                (Convention::C, Width::Bits64) => from.word() as i64,
            }
        };
        Ok(Self { value, name })
    }
}

/// Integers in the caller's memory: LAPACK's pivots, or its `info`.
#[derive(Clone, Copy)]
pub struct Integers {
    pub start: usize,
    pub width: Width,
}

impl Integers {
    /// Stores LAPACK's `info` for a routine that broke down at this column, or did not.
    ///
    /// # Safety
    /// There is one of them.
    pub unsafe fn report(self, breakdown: Outcome<Option<usize>>) -> Outcome {
        // SAFETY: the caller's promise.
        breakdown.map(|column| unsafe { self.set(0, column.map_or(0, |column| column as i64 + 1)) })
    }

    /// # Safety
    /// There are more than `index` of them.
    pub unsafe fn get(self, index: usize) -> i64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self.width {
                Width::Bits32 => (self.start as *const i32)
                    .add(index)
                    .read_unaligned()
                    .into(),
                Width::Bits64 => (self.start as *const i64).add(index).read_unaligned(),
            }
        }
    }

    /// # Safety
    /// There are more than `index` of them.
    pub unsafe fn set(self, index: usize, value: i64) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.width {
                Width::Bits32 => (self.start as *mut i32)
                    .add(index)
                    .write_unaligned(value as i32),
                Width::Bits64 => (self.start as *mut i64).add(index).write_unaligned(value),
            }
        }
    }
}

impl Argument for Integers {
    #[inline(always)]
    unsafe fn take(from: &mut Arguments<'_>, _: &'static str) -> Outcome<Self> {
        // SAFETY: the caller's promise.
        let start = unsafe { from.word() };
        Ok(Self {
            start,
            width: from.width,
        })
    }
}

impl<T> Argument for *mut T {
    #[inline(always)]
    unsafe fn take(from: &mut Arguments<'_>, _: &'static str) -> Outcome<Self> {
        // SAFETY: the caller's promise.
        Ok(unsafe { from.word() } as Self)
    }
}

/// What a routine returns.
pub trait Answer {
    fn leave_in(self, frame: &mut Frame);
}

impl Answer for () {
    fn leave_in(self, _: &mut Frame) {}
}

impl Answer for usize {
    fn leave_in(self, frame: &mut Frame) {
        frame.return_word(self);
    }
}

impl Answer for Complex32 {
    fn leave_in(self, frame: &mut Frame) {
        frame.return_f32_pair([self.re, self.im]);
    }
}

impl Answer for Complex64 {
    fn leave_in(self, frame: &mut Frame) {
        frame.floats = [self.re, self.im].map(f64::to_bits);
    }
}

macro_rules! scalars {
    ($($real:ty, $complex:ty;)*) => {$(
        impl Argument for $real {
            const IS_REAL: bool = true;

            #[inline(always)]
            unsafe fn take(from: &mut Arguments<'_>, _: &'static str) -> Outcome<Self> {
                if from.convention == Convention::Fortran {
                    // SAFETY: the caller's promise.
                    return Ok(unsafe { from.behind_address() });
                }
                from.floats_taken += 1;
                Ok(Self::from_bits(from.frame.floats[from.floats_taken - 1] as _))
            }
        }

        impl Argument for $complex {
            #[inline(always)]
            unsafe fn take(from: &mut Arguments<'_>, _: &'static str) -> Outcome<Self> {
                // SAFETY: the caller's promise.
                Ok(unsafe { from.behind_address() })
            }
        }

        impl Answer for $real {
            fn leave_in(self, frame: &mut Frame) {
                frame.floats[0] = self.to_bits().into();
            }
        }
    )*};
}

scalars! {
    f32, Complex32;
    f64, Complex64;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    RowMajor,
    ColMajor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Plain,
    Transpose,
    Adjoint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Diag {
    Stored,
    Unit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// Whether eigenvectors are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EigenJob {
    Values,
    Vectors,
}

/// The singular vectors that are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SvdJob {
    None,
    Thin,
    /// Thin, with those of the longer side in A's place.
    Overwrite,
    All,
}

impl Op {
    /// The extents of a matrix before the operation, given those after it, or the reverse.
    pub fn extents(self, [rows, cols]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::Plain => [rows, cols],
            _ => [cols, rows],
        }
    }
}

/// Applies an [`Op`] to any of the library's read-only views.
macro_rules! apply {
    ($op:expr, $view:expr) => {
        match ($op, $view) {
            ($crate::argument::Op::Plain, view) => view,
            ($crate::argument::Op::Transpose, view) => view.transpose(),
            ($crate::argument::Op::Adjoint, view) => view.adjoint(),
        }
    };
}
pub(crate) use apply;

impl Side {
    /// The order of the square matrix on this side of an m×n one.
    pub fn order<N>(self, m: N, n: N) -> N {
        match self {
            Self::Left => m,
            Self::Right => n,
        }
    }
}

/// Each option has a letter in Fortran and a number in CBLAS, which lacks the jobs.
macro_rules! options {
    ($($type:ty { $($variant:ident $letter:literal $number:literal),* })*) => {$(
        impl Argument for $type {
            #[inline(always)]
            unsafe fn take(from: &mut Arguments<'_>, name: &'static str) -> Outcome<Self> {
                // SAFETY: the caller's promise.
                let (letter, number) = unsafe {
                    match from.convention {
                        Convention::Fortran => (from.behind_address::<u8>().to_ascii_uppercase(), 0),
                        Convention::C => (0, from.word() as i32),
                    }
                };
                match (letter, number) {
                    $(($letter, _) | (_, $number) => Ok(Self::$variant),)*
                    _ => Err(Failure::Argument(name)),
                }
            }
        }
    )*};
}

options! {
    Layout { RowMajor b'R' 101, ColMajor b'C' 102 }
    Op { Plain b'N' 111, Transpose b'T' 112, Adjoint b'C' 113 }
    Triangle { Upper b'U' 121, Lower b'L' 122 }
    Diag { Stored b'N' 131, Unit b'U' 132 }
    Side { Left b'L' 141, Right b'R' 142 }
    EigenJob { Values b'N' 1, Vectors b'V' 2 }
    SvdJob { None b'N' 1, Thin b'S' 2, Overwrite b'O' 3, All b'A' 4 }
}

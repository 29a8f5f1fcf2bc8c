//! Everything that can go wrong.

/// A result with weftblas's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an [`Error`], for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system has no OpenCL loader.
    NoLoader,
    /// There is no OpenCL device, or none that matches the request.
    NoDevice,
    /// The operands' extents do not fit each other.
    Shape,
    /// A view or a transfer reaches outside its buffer.
    OutOfBounds,
    /// A size is past what can be counted.
    Overflow,
    /// An output shares elements with an input or with itself.
    Overlap,
    /// A buffer, queue or event belongs to another OpenCL context.
    ForeignContext,
    /// Any other bad argument.
    InvalidArgument,
    /// The device lacks the precision or the kernel that was asked for.
    Unsupported,
    /// Device or host memory ran out.
    OutOfMemory,
    /// The driver's compiler refused a kernel.
    Build,
    /// Any other failure of the driver.
    Driver,
    /// A file could not be read, understood or written.
    Storage,
    /// LU met a pivot that is exactly zero.
    Singular,
    /// Cholesky's method met a pivot that is not positive.
    NotPositiveDefinite,
    /// A least-squares problem's matrix lacks full rank, to working precision.
    RankDeficient,
    /// An iteration for eigenvalues or singular values reached its limit.
    NoConvergence,
}

/// A failure, with its class, the argument at fault and the cause in words.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    argument: Option<&'static str>,
    cause: String,
    status: Option<i32>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self {
            kind,
            argument: None,
            cause: cause.into(),
            status: None,
        }
    }

    /// An error in the argument called `argument`.
    pub(crate) fn of(kind: ErrorKind, argument: &'static str, cause: impl Into<String>) -> Self {
        Self {
            argument: Some(argument),
            ..Self::new(kind, cause)
        }
    }

    pub(crate) fn invalid(argument: &'static str, cause: impl Into<String>) -> Self {
        Self::of(ErrorKind::InvalidArgument, argument, cause)
    }

    pub(crate) fn unsupported(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    /// The same failure, as one at some `place` of another argument.
    pub(crate) fn within(self, argument: &'static str, place: &str) -> Self {
        Self {
            argument: Some(argument),
            cause: format!("{place}, {self}"),
            ..self
        }
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The name of the argument at fault, if one is.
    pub fn argument(&self) -> Option<&str> {
        self.argument
    }

    /// OpenCL's status code, if the driver reported the failure.
    pub fn opencl_status(&self) -> Option<i32> {
        self.status
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.argument {
            Some(argument) => write!(f, "`{argument}`: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<weftblas_cl::Error> for Error {
    fn from(error: weftblas_cl::Error) -> Self {
        let (kind, advice) = match error {
            weftblas_cl::Error::NoLoader { .. } => (
                ErrorKind::NoLoader,
                ". Install one (Debian, Ubuntu: ocl-icd-libopencl1) with your GPU's OpenCL driver, \
                 or with pocl-opencl-icd to use the CPU",
            ),
            weftblas_cl::Error::Build { .. } => (ErrorKind::Build, ""),
            _ if error.is_out_of_memory() => (ErrorKind::OutOfMemory, ""),
            _ => (ErrorKind::Driver, ""),
        };
        Self {
            status: Some(error.status()),
            ..Self::new(kind, format!("{error}{advice}"))
        }
    }
}

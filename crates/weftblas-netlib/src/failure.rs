//! Why the device did not answer a call.

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// BLAS forbids the value of the argument with this name.
    #[error("`{0}` has an illegal value")]
    Argument(&'static str),
    /// LAPACK is only asked for the size of a workspace. It has been given the least.
    #[error("the call is a query")]
    Query,
    #[error(transparent)]
    NoDevice(weftblas::Error),
    /// Nothing was written, so another BLAS may take the call.
    #[error(transparent)]
    Refused(#[from] weftblas::Error),
    #[error("the host has no room for a copy of the operands")]
    NoRoom,
    #[error("a forked process cannot use the device that its parent opened")]
    Forked,
    /// Part of the output may have been overwritten.
    #[error("{0}, and the output may be partly written")]
    Interrupted(String),
}

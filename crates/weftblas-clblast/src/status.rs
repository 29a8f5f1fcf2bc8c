//! From failures to CLBlast's status codes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use tracing_subscriber::EnvFilter;
use weftblas::ErrorKind;

use crate::enums::StatusCode;

pub type Result<T = ()> = std::result::Result<T, StatusCode>;

/// Runs the body of the export called `name`. A panic stops here.
pub fn guard(name: &str, body: impl FnOnce() -> Result) -> StatusCode {
    static LOG: Once = Once::new();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        LOG.call_once(start_log);
        body()
    }));
    let Err(status) = outcome.unwrap_or(Err(StatusCode::UnexpectedError)) else {
        return StatusCode::Success;
    };
    tracing::warn!("{name} returns {} ({})", status.0, status.name());
    status
}

fn start_log() {
    if let Ok(filter) = EnvFilter::try_from_env("WEFT_LOG") {
        // A report that standard error is full would go there too, and panic.
        let log = (tracing_subscriber::fmt().with_env_filter(filter)).log_internal_errors(false);
        // It fails only if there is a log already.
        let _ = log.with_writer(std::io::stderr).try_init();
    }
}

impl From<weftblas::Error> for StatusCode {
    fn from(error: weftblas::Error) -> Self {
        tracing::warn!("{error}");
        match (error.opencl_status(), error.kind()) {
            (Some(status), _) => Self(status),
            (_, ErrorKind::Shape | ErrorKind::Overflow) => Self::InvalidDimension,
            (_, ErrorKind::Overlap | ErrorKind::InvalidArgument) => Self::InvalidValue,
            (_, ErrorKind::OutOfMemory) => Self::TempBufferAllocFailure,
            (_, ErrorKind::Unsupported) => Self::NotImplemented,
            _ => Self::UnknownError,
        }
    }
}

impl From<weftblas_cl::Error> for StatusCode {
    fn from(error: weftblas_cl::Error) -> Self {
        weftblas::Error::from(error).into()
    }
}

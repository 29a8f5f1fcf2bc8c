//! What the loader and the driver can report.

use opencl_sys as cl;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the OpenCL loader or driver.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system has no OpenCL loader.
    #[error("no OpenCL loader: {cause}")]
    #[non_exhaustive]
    NoLoader {
        /// The dynamic linker's message.
        cause: String,
    },
    /// An OpenCL call returned an error status.
    #[error("{call} failed with status {status}{}", explain(*status))]
    #[non_exhaustive]
    Call {
        /// The entry point.
        call: &'static str,
        /// OpenCL's status code.
        status: i32,
    },
    /// The driver's compiler refused a program.
    #[error("the OpenCL compiler refused a program: {log}")]
    #[non_exhaustive]
    Build {
        /// The compiler's log.
        log: String,
    },
    /// The process's memory limit leaves the driver too little room.
    #[error(
        "out of memory: {purpose} needs {} MiB more, which the process's limit of {} MiB does not \
         leave; raise the limit (`ulimit -v` or `-d`)",
        bytes.div_ceil(1 << 20),
        limit >> 20
    )]
    #[non_exhaustive]
    MemoryLimit {
        /// The step that was not tried.
        purpose: &'static str,
        /// What it may take.
        bytes: u64,
        /// The limit, in bytes.
        limit: u64,
    },
}

impl Error {
    /// OpenCL's status code for this failure.
    pub fn status(&self) -> i32 {
        match self {
            Self::NoLoader { .. } => cl::CL_DEVICE_NOT_FOUND,
            Self::Call { status, .. } => *status,
            Self::Build { .. } => cl::CL_BUILD_PROGRAM_FAILURE,
            Self::MemoryLimit { .. } => cl::CL_OUT_OF_HOST_MEMORY,
        }
    }

    /// Whether the device or the host ran out of memory.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(
            self.status(),
            cl::CL_MEM_OBJECT_ALLOCATION_FAILURE | cl::CL_OUT_OF_HOST_MEMORY
        )
    }

    /// Whether the device lacked something else, such as registers or local memory.
    pub fn is_out_of_resources(&self) -> bool {
        self.status() == cl::CL_OUT_OF_RESOURCES
    }

    /// Whether a launch's work-groups were too large.
    pub fn refuses_group_size(&self) -> bool {
        matches!(
            self.status(),
            cl::CL_INVALID_WORK_GROUP_SIZE | cl::CL_INVALID_WORK_ITEM_SIZE
        )
    }
}

fn explain(status: i32) -> &'static str {
    match status {
        cl::CL_MEM_OBJECT_ALLOCATION_FAILURE => " (out of device memory)",
        cl::CL_OUT_OF_RESOURCES => " (out of device resources)",
        cl::CL_OUT_OF_HOST_MEMORY => " (out of host memory)",
        cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => " (an awaited command failed)",
        cl::CL_INVALID_VALUE => " (invalid value)",
        cl::CL_INVALID_DEVICE => " (invalid device)",
        cl::CL_INVALID_CONTEXT => " (invalid context)",
        cl::CL_INVALID_COMMAND_QUEUE => " (invalid queue)",
        cl::CL_INVALID_MEM_OBJECT => " (invalid buffer)",
        cl::CL_INVALID_BINARY => " (invalid program binary)",
        cl::CL_INVALID_WORK_GROUP_SIZE => " (invalid work-group size)",
        cl::CL_INVALID_EVENT => " (invalid event)",
        cl::CL_INVALID_BUFFER_SIZE => " (invalid buffer size)",
        _ => "",
    }
}

pub(crate) fn check(call: &'static str, status: i32) -> Result<()> {
    match status {
        cl::CL_SUCCESS => Ok(()),
        _ => Err(Error::Call { call, status }),
    }
}

//! OpenCL for weftblas: a run-time loader, owned handles and device facts.
//!
//! Nothing links against OpenCL, so a program builds with no SDK and starts with no driver.
//! Only OpenCL 1.2 entry points are used.
//!
//! Only what `weftblas` re-exports is stable. The rest serves that crate, trusts it to launch
//! kernels that stay within their buffers, and may change in any release.

mod api;
mod context;
mod device;
mod error;
mod event;
mod handle;
mod memory;
mod pinned;
mod program;
mod queue;
pub mod room;
mod signals;
mod timestamps;

pub use context::Context;
pub use device::{DeviceId, DeviceInfo, DeviceKind, nvidia_driver_is_installed};
pub use error::{Error, Result};
pub use event::Event;
pub use handle::RawHandle;
pub use memory::Memory;
pub use pinned::Pinned;
pub use program::{Kernel, Program};
pub use queue::Queue;

//! The libraries that weftblas is compared with, loaded when present.

mod clblast;
mod cublas;
pub mod cudnn;
pub mod cusolver;
pub mod cusolver_spectrum;
mod foreign;
mod openblas;

use std::any::Any;
use std::ffi::c_void;

use anyhow::Result;
use weftblas::{Device, DeviceKind};
use weftblas_check::Array;

pub use clblast::Clblast;
pub use cublas::Cublas;
pub(crate) use foreign::bind;
pub use foreign::{Library, PeerCall, Status, factors, ints, scalar, type_letter};
pub use openblas::OpenBlas;

use super::pool::Contents;
use super::workload::Workload;
use crate::output::say;

/// How a library names an array: a host pointer, a device pointer or a `cl_mem`.
pub type Address = *mut c_void;

/// An array in a library's own kind of memory.
pub struct Memory {
    pub address: Address,
    owner: Box<dyn Any>,
}

/// Another BLAS.
pub trait Peer {
    /// Its name and version.
    fn version(&self) -> String;
    fn upload(&self, contents: Contents) -> Result<Memory>;
    /// Fills `array`, which has the type and size that were uploaded.
    fn download(&self, memory: &Memory, array: &mut Array) -> Result<()>;
    /// The workload's call in this library. It is valid while the arrays live.
    fn bind(&self, workload: &dyn Workload, arrays: &[Address]) -> Result<PeerCall>;
    /// Whether its addresses are pointers, which can be moved to a batch's members.
    fn has_pointers(&self) -> bool {
        true
    }
    /// Waits for every call so far.
    fn finish(&self) -> Result<()>;
    /// Waits until it has stopped using the processor.
    fn settle(&self) {}
}

/// A value of `--against`.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Against {
    Cublas,
    Openblas,
    Clblast,
    None,
}

impl Against {
    /// The libraries that run on the same hardware as `device`, the vendor's first.
    pub fn natural(device: &Device) -> Vec<Self> {
        match device.info() {
            info if info.nvidia_sm.is_some() => vec![Self::Cublas, Self::Clblast],
            info if info.kind == DeviceKind::Cpu => vec![Self::Openblas, Self::Clblast],
            _ => vec![Self::Clblast],
        }
    }

    /// Loads the library, with its name. A missing one is reported and left out.
    pub fn load(self, device: &Device) -> Option<(&'static str, Box<dyn Peer>)> {
        fn boxed(peer: Result<impl Peer + 'static>) -> Result<Box<dyn Peer>> {
            Ok(Box::new(peer?))
        }
        let (name, peer) = match self {
            Self::Cublas => ("cuBLAS", boxed(Cublas::open(&device.info().name))),
            Self::Openblas => ("OpenBLAS", boxed(OpenBlas::open())),
            Self::Clblast => ("CLBlast", boxed(Clblast::open(device))),
            Self::None => return None,
        };
        let peer = peer.inspect_err(|error| say!("{name} is left out: {error:#}"));
        Some((name, peer.ok()?))
    }
}

//! What this workspace's own tools need. Not part of the stable API.

pub use crate::db::home::{Keep, digest, publish};
pub use crate::family::gemm::{
    Costs, Cut, MOST_MEMBERS, Member, Model, Prediction, program_texts as gemm_program_texts,
    tile_of as gemm_tile,
};
pub use crate::family::{Config, FAMILIES, FEATURES, Family, Feature, Kernel, Key, Param, family};
pub use crate::host::{Resident, Transfers};
pub use crate::routine::{F64Speeds, is_emulation_asked};
pub use crate::runtime::{Control, Force, Route, select, unregistered_driver_advice};
pub use crate::tune::child::set_launcher;
pub use crate::types::{Arithmetic, Encoding, Precision};
use crate::{Device, Result, Stream};

/// Worker processes.
pub mod child {
    pub use crate::tune::child::{own_command, reply, requests};
    pub use crate::tune::supervisor::{Event, Supervisor};
}

/// The description of a call, and its recorder.
pub mod call {
    pub use crate::routine::call::*;
}

/// The tuning database.
pub mod db {
    pub use crate::db::*;

    /// What was considered for one step of a call, in order. The first that is not passed over is the step's.
    pub fn choices_for(table: &Table, step: &crate::runtime::Step) -> Vec<Choice> {
        let mut choices = table.choices_for(&step.key, step.product.as_ref(), f32::INFINITY);
        for choice in &mut choices {
            let is_offered = choice.passed_over.is_none() || choice.predicted.is_some();
            if is_offered && choice.config == step.config {
                choice.passed_over = None;
                break;
            }
            (choice.passed_over).get_or_insert("it cannot serve this call");
        }
        choices
    }

    /// Makes `device` read the database again. Its streams keep their choices until they forget them.
    pub fn reload(device: &crate::Device) {
        device.0.table.forget();
    }
}

/// The tuner of the library's own routines.
pub mod tune {
    pub use crate::tune::blas::*;
}

/// The stream's controls.
pub fn control(stream: &mut Stream) -> &mut Control {
    &mut stream.control
}

/// The queue under the stream.
pub fn queue(stream: &mut Stream) -> &mut weftblas_cl::Queue {
    &mut stream.queue
}

/// Whether the caller has released the queue that the stream wraps.
pub fn is_abandoned(stream: &mut Stream) -> bool {
    stream.is_abandoned()
}

/// Fills the stream's scratch memory with NaN.
pub fn poison_scratch(stream: &Stream) -> Result<()> {
    stream.poison_scratch()
}

/// Refuses a buffer of another context than the stream's.
pub fn check_context<T>(stream: &Stream, buffer: &crate::Buffer<T>) -> Result<()> {
    stream.check_context("buffer", &buffer.memory)
}

/// A buffer with undefined contents.
pub fn allocate<T: crate::Element>(stream: &Stream, len: usize) -> Result<crate::Buffer<T>> {
    stream.allocate(len)
}

/// The configurations that the device would try for `key`, best first.
pub fn candidates(device: &Device, key: &Key) -> Vec<Config> {
    device.candidates(key)
}

/// The configurations that products of the key's type and class choose from; none for other keys.
pub fn portfolio(device: &Device, key: &Key) -> Vec<Config> {
    let members = device
        .table()
        .portfolio(key)
        .map(|portfolio| portfolio.members);
    members
        .iter()
        .flatten()
        .map(|member| member.config)
        .collect()
}

/// Chooses for the step's product as a call does, and does nothing else.
pub fn choose(stream: &mut Stream, step: &crate::runtime::Step) -> Option<(Config, Cut)> {
    let choice = stream.choose_by_key(&step.key, step.product.as_ref()?)?;
    Some((choice.config, choice.cut))
}

/// Runs the feature's probe, unless it has run: `Ok` if the device has the feature.
pub fn require(device: &Device, feature: &'static Feature) -> Result<()> {
    device.require(feature)
}

/// The same hardware in a new context, taken to have the limits and abilities in `info`.
pub fn pretend(device: &Device, info: crate::DeviceInfo) -> Result<Device> {
    let context = weftblas_cl::Context::new(device.0.context.device())?;
    Ok(Device::assemble(context, info))
}

/// Makes the host's lanes use this kernel or configuration.
pub fn force_on_host(host: &mut crate::Host, force: Force) {
    host.force = Some(force);
}

/// Makes the host's calls ask `should_stop` now and then, on the calling thread, and fail if it holds.
pub fn interrupt_host_if(host: &mut crate::Host, should_stop: fn() -> bool) {
    host.should_stop = Some(should_stop);
}

/// The device's context, for a tool's own kernels and buffers.
pub fn context(device: &Device) -> &weftblas_cl::Context {
    &device.0.context
}

/// The stream's queue.
pub fn queue_of(stream: &Stream) -> &weftblas_cl::Queue {
    &stream.queue
}

/// The buffer's memory.
pub fn memory<T>(buffer: &crate::Buffer<T>) -> &weftblas_cl::Memory {
    &buffer.memory
}

/// A new stream whose events have timestamps.
pub fn stream_with_timestamps(device: &Device) -> Result<Stream> {
    let queue = weftblas_cl::Queue::with_timestamps(context(device))?;
    Ok(Stream::new(device.clone(), queue))
}

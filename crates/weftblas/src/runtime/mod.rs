//! Devices, their memory and their streams: where plans are built and launched.

mod buffer;
mod cache;
mod device;
mod event;
mod index_buffer;
mod lanes;
mod probe;
pub(crate) mod programs;
mod stream;
mod view;

pub use buffer::Buffer;
pub use device::{Device, select, unregistered_driver_advice};
pub use event::Event;
pub use index_buffer::IndexBuffer;
pub(crate) use programs::keeps_its_own_cache;
pub use stream::{Control, Force, Route, Step, Stream};
pub(crate) use stream::{Listed, Survey};
pub use view::{Banded, Operator, Symmetric, Triangular};
pub use view::{MatMut, MatRef, Matrix, Read, Tensor, VecMut, VecRef, Vector, Write};
pub(crate) use view::{Structured, View, row_major_strides};

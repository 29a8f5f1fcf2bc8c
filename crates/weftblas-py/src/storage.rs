//! Device memory, and a pool that saves a chain of calls from allocating it.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use pyo3::prelude::*;
use weftblas::array::ElementType;
use weftblas::{Buffer, Element, ErrorKind, RawHandle, internals, with_element};
use weftblas_cl::{Memory, Queue};

use crate::argument::Object;
use crate::array::Array;
use crate::copy::copied;
use crate::device::Engine;
use crate::dtype::matrix_type;
use crate::error::{Failure, OutOfMemoryError, Result, lock};
use crate::process::driver_is_lost;
use crate::shared_stream::{SharedStream, Users, order};

const MOST_SPARE_BUFFERS: usize = 256;

trait AnyBuffer: Any + Send + Sync {
    fn memory(&self) -> &Memory;
}

impl<T: Element> AnyBuffer for Buffer<T> {
    fn memory(&self) -> &Memory {
        internals::memory(self)
    }
}

/// Evaluates `$body` with `$T` as the type of a buffer's elements: one that matrices hold, or else bytes.
macro_rules! with_stored {
    ($element:expr, $T:ident => $body:expr) => {
        match matrix_type($element) {
            Some(dtype) => with_element!(dtype, $T => $body),
            None => {
                type $T = u8;
                $body
            }
        }
    };
}

pub struct Allocation {
    buffer: Box<dyn AnyBuffer>,
    handle: usize,
    element: ElementType,
    len: usize,
    users: Mutex<Users>,
}

impl Allocation {
    fn new<T: Element>(buffer: Buffer<T>, element: ElementType) -> Self {
        Self {
            len: buffer.len() * size_of::<T>() / element.size(),
            handle: buffer.as_raw() as usize,
            buffer: Box::new(buffer),
            element,
            users: Mutex::default(),
        }
    }

    fn bytes(&self) -> usize {
        self.len * self.element.size()
    }
}

/// Buffers whose arrays are gone, oldest first.
#[derive(Default)]
pub struct Pool {
    spare: VecDeque<Allocation>,
    bytes: usize,
}

impl Pool {
    /// Room for `len` elements, with at most an eighth more, that `queue` can use at once.
    fn take(&mut self, element: ElementType, len: usize, queue: &Arc<Queue>) -> Option<Allocation> {
        let index = self.spare.iter().rposition(|spare| {
            spare.element == element
                && spare
                    .len
                    .checked_sub(len)
                    .is_some_and(|excess| excess <= len / 8)
                && lock(&spare.users).is_free_for(queue)
        })?;
        self.spare
            .remove(index)
            .inspect(|taken| self.bytes -= taken.bytes())
    }

    fn put(&mut self, allocation: Allocation, most_bytes: usize) {
        if allocation.bytes() > most_bytes {
            return;
        }
        self.bytes += allocation.bytes();
        self.spare.push_back(allocation);
        while self.bytes > most_bytes || self.spare.len() > MOST_SPARE_BUFFERS {
            self.bytes -= self.spare.pop_front().map_or(0, |oldest| oldest.bytes());
        }
    }
}

/// The memory behind an array and all its views.
pub struct Storage {
    /// Absent while `source` stands in for it.
    allocation: OnceLock<Allocation>,
    /// What the memory starts as, in C's order: a view that repeats elements.
    source: Option<Box<Array>>,
    pub device: Py<Engine>,
    pub element: ElementType,
    /// The queue on which another library may use the memory at any time.
    home: OnceLock<Arc<SharedStream>>,
    /// That library's object, if the memory is its.
    pub owner: Option<Py<PyAny>>,
}

impl Storage {
    /// At least `len` elements with undefined contents.
    pub fn new(device: &Bound<'_, Engine>, element: ElementType, len: usize) -> Result<Self> {
        let engine = device.get();
        let shared = engine.shared_stream()?;
        let spare = lock(&engine.pool).take(element, len, &shared.queue);
        let allocate = || {
            shared.with_stream(|stream| {
                with_stored!(element, T => {
                    let buffer = internals::allocate::<T>(stream, len * (element.size() / size_of::<T>()));
                    buffer.map(|buffer| Allocation::new(buffer, element))
                })
            })
        };
        let allocation = match spare {
            Some(spare) => spare,
            None => device
                .py()
                .detach(|| {
                    allocate().or_else(|_| {
                        engine.release();
                        allocate()
                    })
                })
                .map_err(|error| no_room(element, len, error))?,
        };
        Ok(Self {
            allocation: allocation.into(),
            source: None,
            device: device.clone().unbind(),
            element,
            home: OnceLock::new(),
            owner: None,
        })
    }

    /// The memory of `owner`, a buffer of PyOpenCL or DLPack that is used on `device`'s queue.
    pub fn foreign(
        device: &Bound<'_, Engine>,
        element: ElementType,
        owner: &Object<'_>,
    ) -> Result<Self> {
        let home = device.get().shared_stream()?.into();
        let handle: usize = owner.getattr("int_ptr")?.extract()?;
        // SAFETY: the package passes the owner of a live buffer, and this is its `cl_mem`.
        let allocation = with_stored!(element, T => Allocation::new(unsafe {
            Buffer::<T>::from_raw(handle as RawHandle)
        }?, element));
        if !allocation.buffer.memory().is_aligned_to(element.size()) {
            return Err(Failure::of_value(format!(
                "the buffer is not aligned for {element}"
            )));
        }
        Ok(Self {
            allocation: allocation.into(),
            source: None,
            device: device.clone().unbind(),
            element,
            home,
            owner: Some(owner.clone().unbind()),
        })
    }

    /// One that takes no memory until it is [expanded](Self::expand).
    pub fn repeating(py: Python<'_>, source: Array) -> Self {
        Self {
            allocation: OnceLock::new(),
            device: source.storage.device.clone_ref(py),
            element: source.element(),
            source: Some(Box::new(source)),
            home: OnceLock::new(),
            owner: None,
        }
    }

    /// The array that has its values, while it has no memory.
    pub fn source(&self) -> Option<&Array> {
        self.source
            .as_deref()
            .filter(|_| self.allocation.get().is_none())
    }

    /// Gives it memory of its own, if it has none.
    pub fn expand(&self, py: Python<'_>) -> Result<()> {
        if let Some(source) = self.source() {
            let copy = copied(self.device.bind(py), source, false, false)?;
            if let Some(filled) =
                Arc::into_inner(copy.storage).and_then(|mut own| own.allocation.take())
            {
                // Another thread may have been quicker.
                self.allocation.get_or_init(|| filled);
            }
        }
        Ok(())
    }

    /// Lends the memory for good, and returns the `cl_command_queue` to use it on.
    pub fn share(&self, py: Python<'_>) -> Result<usize> {
        self.expand(py)?;
        let shared = self.device.get().shared_stream()?;
        self.acquire(&shared.queue, true)?;
        Ok(self.home.get_or_init(|| shared).queue.as_raw() as usize)
    }

    /// Its `cl_mem`, or until it has one its own address.
    pub fn handle(&self) -> usize {
        self.allocation
            .get()
            .map_or(std::ptr::from_ref(self).addr(), |own| own.handle)
    }

    /// It has some once a routine runs on it.
    pub fn memory(&self) -> Result<&Memory> {
        let own = self.allocation.get().map(|own| own.buffer.memory());
        own.ok_or_else(|| Failure::of_value("an array has no memory yet"))
    }

    pub fn buffer<T: Element>(&self) -> Result<&Buffer<T>> {
        let buffer = self
            .allocation
            .get()
            .and_then(|own| (&*own.buffer as &dyn Any).downcast_ref());
        buffer.ok_or_else(|| {
            Failure::of_type(format!(
                "an array is {}, but must be {}",
                self.element,
                T::TYPE
            ))
        })
    }

    /// Makes `queue` wait for whatever else must come before its reading or writing.
    pub fn acquire(&self, queue: &Arc<Queue>, writes: bool) -> Result<()> {
        match (self.home.get(), self.allocation.get()) {
            (Some(home), _) => order(&home.queue, queue),
            (None, Some(own)) if writes => lock(&own.users).acquire_to_write(queue),
            (None, Some(own)) => lock(&own.users).acquire_to_read(queue),
            (None, None) => Ok(()),
        }
    }

    /// Makes another library's later use wait for what `queue` has now.
    pub fn release_to_owner(&self, queue: &Queue) -> Result<()> {
        self.home
            .get()
            .map_or(Ok(()), |home| order(queue, &home.queue))
    }
}

#[cold]
fn no_room(element: ElementType, len: usize, error: weftblas::Error) -> Failure {
    if error.kind() != ErrorKind::OutOfMemory {
        return error.into();
    }
    let cause = error.to_string();
    Failure::from(OutOfMemoryError::new_err(format!(
        "no room for an array of {len} {} elements ({}); free other device arrays, or work in parts",
        element.name(),
        cause.trim_start_matches("`len`: ")
    )))
}

impl Drop for Storage {
    fn drop(&mut self) {
        let engine = self.device.get();
        match self.allocation.take() {
            lost if driver_is_lost() => std::mem::forget(lost),
            Some(own) if self.home.get().is_none() => {
                let most_bytes = (engine.device.info().global_memory / 16) as usize;
                lock(&engine.pool).put(own, most_bytes);
            }
            _ => {}
        }
    }
}

//! Random inputs. One short period is sent to the device and repeated there, since filling and
//! sending a large operand would take longer than timing it.

use std::collections::HashMap;
use std::iter;
use std::rc::Rc;

use anyhow::Result;
use weftblas::internals::{memory, queue_of};
use weftblas::{DType, Stream};
use weftblas_check::{Array, Inputs, Operand, Resident, random_element, with_element};

/// A prime, so that no two nearby rows or columns of any matrix are alike.
const RANDOM_PERIOD: usize = 262_139;

/// Periods, made once and shared by the cases.
#[derive(Default)]
pub struct Pools(HashMap<(DType, usize), Rc<Array>>);

impl Pools {
    /// Neighbouring arguments get independent values.
    pub fn get(&mut self, dtype: DType, argument: usize) -> Rc<Array> {
        let seed = argument % 2;
        let pool = self.0.entry((dtype, seed)).or_insert_with(|| {
            let mut rng = fastrand::Rng::with_seed(seed as u64);
            Array::from_fn(dtype, RANDOM_PERIOD, |_| {
                random_element(dtype, Inputs::Random, &mut rng)
            })
            .into()
        });
        pool.clone()
    }
}

/// A buffer of `size` bytes, in which `period` comes over and over.
#[derive(Clone, Copy)]
pub struct Contents<'a> {
    pub dtype: DType,
    pub period: &'a [u8],
    pub size: usize,
}

impl<'a> Contents<'a> {
    pub fn of(operand: &'a Operand) -> Self {
        let (dtype, bytes) = (operand.array.dtype(), operand.array.bytes());
        let size = operand.layout.buffer_len * dtype.size();
        let period = &bytes[..size.min(bytes.len())];
        Self {
            dtype,
            period,
            size,
        }
    }

    /// Where to copy the buffer's start to, and how many bytes, once the first period is there.
    pub fn copies(self) -> impl Iterator<Item = (usize, usize)> {
        iter::successors(Some(self.period.len()), |filled| filled.checked_mul(2))
            .take_while(move |&filled| filled < self.size)
            .map(move |filled| (filled, filled.min(self.size - filled)))
    }

    pub fn write(self, stream: &Stream, resident: &Resident) -> Result<()> {
        resident.write(stream, self.period)?;
        let buffer = with_element!(self.dtype, T => memory(resident.buffer::<T>()));
        for (start, bytes) in self.copies() {
            queue_of(stream).copy((buffer, 0), (buffer, start), bytes)?;
        }
        Ok(stream.finish()?)
    }
}

/// Downloads into an array whose pages the host already has.
pub fn read(stream: &Stream, resident: &Resident, array: &mut Array) -> Result<()> {
    array.resize(resident.dtype(), resident.layout.buffer_len);
    let buffer = with_element!(resident.dtype(), T => memory(resident.buffer::<T>()));
    Ok(queue_of(stream).read(buffer, 0, array.bytes_mut())?)
}

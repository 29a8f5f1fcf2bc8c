//! Device buffers that are reused from shape to shape, and the data in them.
//!
//! The data repeats with a prime period, so a buffer of any size is filled by a few copies on the
//! device, and the host knows any element without holding them all.

use std::sync::LazyLock;

use num_complex::Complex64;
use rustc_hash::FxHashMap;
use weftblas_cl::Memory;

use super::trial::{Trial, buffer_len};
use crate::routine::call::{AnyMatrix, Call};
use crate::runtime::{Stream, View};
use crate::types::{DType, Layout, MatrixElement, Result, Scalar};
use crate::with_element;
use crate::with_scalar;

const PERIOD: usize = 32749;
/// Buffers: three for inputs, which stay as they are, and the last for the output.
const SLOTS: usize = 4;

/// The buffer of the operand at `place` among `count`.
pub fn slot(place: usize, count: usize) -> usize {
    if place + 1 == count { SLOTS - 1 } else { place }
}

/// What the buffers hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Data {
    /// Numbers that use every bit, and so draw as much power as real data: for timing.
    Random,
    /// ±1 and ±2, whose sums are exact in any order: for checking.
    Integers,
}

/// One period of [`Data::Integers`] for each operand.
static INTEGERS: LazyLock<Vec<[i8; 2]>> = LazyLock::new(|| {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..SLOTS * PERIOD)
        .map(|_| [(); 2].map(|()| [-2, -1, 1, 2][rng.usize(..4)]))
        .collect()
});

/// Element `index` of an operand's buffer when it holds [`Data::Integers`].
pub fn integer(dtype: DType, operand: usize, index: usize) -> Complex64 {
    let [re, im] = INTEGERS[operand * PERIOD + index % PERIOD];
    Complex64::new(re.into(), if dtype.is_complex() { im.into() } else { 0.0 })
}

fn period(dtype: DType, data: Data, operand: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(operand as u64);
    let values = (0..PERIOD).map(|index| match data {
        Data::Random if dtype.is_integer() => f64::from(rng.i8(..)).into(),
        Data::Random => Complex64::new(2.0 * rng.f64() - 1.0, 2.0 * rng.f64() - 1.0),
        Data::Integers => integer(dtype, operand, index),
    });
    with_element!(dtype, T => bytemuck::cast_slice(&values.map(T::nearest_to).collect::<Vec<_>>()).to_vec())
}

struct Operand {
    memory: Memory,
    holds: Option<(DType, Data)>,
    filled_bytes: usize,
}

#[derive(Default)]
pub struct Arena {
    operands: [Option<Operand>; SLOTS],
    periods: FxHashMap<(DType, Data, usize), Vec<u8>>,
}

impl Arena {
    /// The operands of `shape`, filled with `data`. Integers come with guard zones and a fresh output.
    pub fn prepare(
        &mut self,
        stream: &mut Stream,
        shape: &Call,
        data: Data,
    ) -> Result<(Trial, Vec<AnyMatrix<'_>>)> {
        let checking = data == Data::Integers;
        let (trial, mut views) = (Trial::new(shape, checking), Vec::new());
        let inputs = trial.operands.len() - 1;
        let slots = self.operands.iter_mut().enumerate();
        let slots = slots.filter(|&(index, _)| index < inputs || index == SLOTS - 1);
        for ((index, slot), wanted) in slots.zip(&trial.operands) {
            let (dtype, layout) = (wanted.dtype, wanted.layout());
            let bytes = buffer_len(&layout) * dtype.size();
            let operand = match slot
                .take()
                .filter(|operand| operand.memory.bytes() >= bytes)
            {
                Some(operand) => operand,
                None => Operand {
                    memory: stream.allocate::<u8>(bytes)?.memory,
                    holds: None,
                    filled_bytes: 0,
                },
            };
            let operand = slot.insert(operand);
            if operand.holds != Some((dtype, data))
                || operand.filled_bytes < bytes
                || (checking && index == SLOTS - 1)
            {
                operand.holds = None;
                let period = self
                    .periods
                    .entry((dtype, data, index))
                    .or_insert_with(|| period(dtype, data, index));
                fill(stream, &operand.memory, period, bytes)?;
                (operand.holds, operand.filled_bytes) = (Some((dtype, data)), bytes);
            }
            let view = View {
                memory: &operand.memory,
                dtype,
                layout,
            };
            if index == 0 && shape.name() == "potrf" {
                operand.holds = None;
                make_dominant(stream, view)?;
            }
            views.push(AnyMatrix(view));
        }
        Ok((trial, views))
    }

    /// Has every buffer filled again, after a kernel that may have written anywhere.
    pub fn invalidate(&mut self) {
        self.operands
            .iter_mut()
            .flatten()
            .for_each(|operand| operand.holds = None);
    }
}

/// Gives a square of either kind of data a diagonal that makes it positive definite.
fn make_dominant(stream: &mut Stream, a: View<'_>) -> Result<()> {
    let diagonal = a.with(a.layout.diagonal());
    let large = Complex64::from(3.0 * a.layout.rows as f64);
    let source = with_scalar!(a.dtype, T => stream.upload(&[T::from_c64(large)])?.memory);
    let repeated = View {
        memory: &source,
        dtype: a.dtype,
        layout: Layout::strided(0, [a.layout.rows, 1], [0, 0]),
    };
    stream.copy_matrix(Complex64::ONE, repeated, diagonal)
}

fn fill(stream: &Stream, memory: &Memory, period: &[u8], bytes: usize) -> Result<()> {
    let mut filled = period.len().min(bytes);
    stream.queue.write(memory, 0, &period[..filled])?;
    while filled < bytes {
        let more = filled.min(bytes - filled);
        stream.queue.copy((memory, 0), (memory, filled), more)?;
        filled += more;
    }
    Ok(())
}

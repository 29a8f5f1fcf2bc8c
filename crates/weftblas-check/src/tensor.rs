//! Arrays of any rank and element type on the device, with a copy on the host to check them by.

use fastrand::Rng;
use weftblas::array::{ElementType, Tensor};
use weftblas::internals::memory;
use weftblas::{Buffer, Complex64, Scalar, Stream};

use crate::{Failure, with_scalar};

/// The byte around and between an array's elements. It is NaN in every floating-point type.
const GUARD: u8 = 0xff;

/// How an array lies in its buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// Row by row, from an aligned start.
    Rows,
    /// With the axes reversed.
    Columns,
    /// With the axes shuffled, padded, stepped and turned round, from any start.
    Tangled,
}

/// An array of real numbers, in a buffer of its own.
pub struct Mirrored {
    pub shape: Vec<usize>,
    /// Row by row.
    pub values: Vec<f64>,
    element: ElementType,
    offset: usize,
    strides: Vec<isize>,
    buffer: Buffer<u8>,
}

/// The index of each axis at a position that is counted row by row.
pub fn index_at(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = shape.to_vec();
    for own in index.iter_mut().rev() {
        (*own, position) = (position % *own, position / *own);
    }
    index
}

/// The reverse, for an array that broadcasts to the indexed one.
pub fn position_of(shape: &[usize], index: &[usize]) -> usize {
    let axes = shape.iter().zip(&index[index.len() - shape.len()..]);
    axes.fold(0, |position, (extent, own)| {
        position * extent + own % extent
    })
}

fn encode(element: ElementType, value: f64, bytes: &mut [u8]) {
    match element.scalar() {
        Some(dtype) => with_scalar!(dtype, T => {
            bytes.copy_from_slice(bytemuck::bytes_of(&T::from_c64(value.into())));
        }),
        None => bytes.copy_from_slice(&(value as i64).to_le_bytes()[..element.size()]),
    }
}

fn decode(element: ElementType, bytes: &[u8]) -> Complex64 {
    match element.scalar() {
        Some(dtype) => with_scalar!(dtype, T => bytemuck::pod_read_unaligned::<T>(bytes).to_c64()),
        None => (bytes
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | i64::from(byte)) as f64)
            .into(),
    }
}

impl Mirrored {
    /// An array whose elements are made by `value`, in order.
    pub fn new(
        stream: &Stream,
        rng: &mut Rng,
        (element, shape, order): (ElementType, &[usize], Order),
        mut value: impl FnMut(&mut Rng) -> f64,
    ) -> Result<Self, Failure> {
        let mut fastest_first = Vec::from_iter(0..shape.len());
        match order {
            Order::Rows => fastest_first.reverse(),
            Order::Columns => {}
            Order::Tangled => rng.shuffle(&mut fastest_first),
        }
        let mut noise = |most: usize| rng.usize(..=most) * usize::from(order == Order::Tangled);
        let (mut strides, mut offset, mut reach) = (vec![0; shape.len()], 16 + noise(7), 1);
        for axis in fastest_first {
            let stride = reach * (1 + noise(3) / 3) + noise(1) * usize::from(reach > 1);
            strides[axis] = stride as isize;
            if noise(3) == 3 {
                offset += shape[axis].saturating_sub(1) * stride;
                strides[axis] *= -1;
            }
            reach = stride * shape[axis].max(1);
        }
        let values = Vec::from_iter((0..shape.iter().product()).map(|_| value(rng)));
        let mut bytes = vec![GUARD; (reach + 40) * element.size()];
        let array = Self {
            shape: shape.to_vec(),
            values,
            element,
            offset,
            strides,
            buffer: weftblas::internals::allocate(stream, bytes.len())?,
        };
        for (position, &value) in array.values.iter().enumerate() {
            encode(element, value, &mut bytes[array.bytes_at(position)]);
        }
        stream.write(&array.buffer, 0, &bytes)?;
        Ok(array)
    }

    fn bytes_at(&self, mut position: usize) -> std::ops::Range<usize> {
        let mut at = self.offset as isize;
        for (extent, stride) in self.shape.iter().zip(&self.strides).rev() {
            at += (position % extent) as isize * stride;
            position /= extent;
        }
        at as usize * self.element.size()..(at as usize + 1) * self.element.size()
    }

    /// The library's view of it.
    pub fn tensor(&self) -> Result<Tensor<'_>, Failure> {
        let (memory, element) = (memory(&self.buffer), self.element);
        Ok(Tensor::of_memory(
            memory,
            element,
            self.offset,
            &self.shape,
            &self.strides,
        )?)
    }

    /// Its value at an index of a shape that it broadcasts to.
    pub fn at(&self, index: &[usize]) -> f64 {
        self.values[position_of(&self.shape, index)]
    }

    /// Checks that the guards are whole, and that each element is what `expected` gives for its
    /// position: a number, which is then rounded to the type, and the error that is allowed.
    pub fn check(
        &self,
        stream: &Stream,
        expected: impl Fn(usize) -> (f64, f64),
    ) -> Result<(), Failure> {
        let mut bytes = stream.download(&self.buffer)?;
        for position in 0..self.values.len() {
            let (own, (wanted, bound)) = (&mut bytes[self.bytes_at(position)], expected(position));
            let actual = decode(self.element, own);
            encode(self.element, wanted, own);
            let wanted = decode(self.element, own);
            if !(actual == wanted
                || (actual - wanted).norm() <= bound
                || (actual.is_nan() && wanted.is_nan()))
            {
                let (index, strides) = (index_at(&self.shape, position), &self.strides);
                let cause =
                    format!("element {index:?} is {actual}, not {wanted}; strides {strides:?}");
                return Err(Failure::Wrong(cause));
            }
            own.fill(GUARD);
        }
        match bytes.iter().position(|&byte| byte != GUARD) {
            Some(byte) => Err(Failure::Wrong(format!(
                "byte {byte}, outside the output, has changed"
            ))),
            None => Ok(()),
        }
    }
}

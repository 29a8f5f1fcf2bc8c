//! Running levels 1 and 2 on copies: all of a call's operands go up in one transfer.

use weftblas::{Buffer, Result, Stream, Triangular};

use crate::argument::Element;
use crate::failure::{Failure, Outcome};
use crate::operand::{Array, Storage, StoredTriangle};
use crate::workers;

/// Copies start on a multiple of this many elements, which lets kernels load vectors.
const ALIGNMENT: usize = 16;

/// An array, and what a routine does with it.
#[derive(Clone, Copy)]
pub struct Use<T> {
    array: Array<T>,
    read: bool,
    written: bool,
}

impl<T> Use<T> {
    /// An operand with a factor of zero is never read.
    pub fn scaled_by(mut self, factor: impl Element) -> Self {
        self.read &= !factor.is(0.0);
        self
    }
}

pub fn input<T>(array: Array<T>) -> Use<T> {
    Use {
        array,
        read: true,
        written: false,
    }
}

pub fn output<T>(array: Array<T>) -> Use<T> {
    Use {
        array,
        read: false,
        written: true,
    }
}

pub fn updated<T>(array: Array<T>) -> Use<T> {
    Use {
        array,
        read: true,
        written: true,
    }
}

/// An array's copy on the device.
#[derive(Clone, Copy)]
pub struct Staged<'a, T> {
    buffer: &'a Buffer<T>,
    offset: usize,
    extents: [usize; 2],
}

impl<'a, T: Element> Staged<'a, T> {
    pub fn vector<Access>(self) -> Result<weftblas::Vector<'a, T, Access>> {
        weftblas::Vector::new(self.buffer, self.offset, self.extents[0], 1)
    }

    pub fn matrix<Access>(self) -> Result<weftblas::Matrix<'a, T, Access>> {
        let strides = [1, self.extents[0] as isize];
        weftblas::Matrix::new(self.buffer, self.offset, self.extents, strides)
    }

    /// The triangle that the caller speaks of, for reading.
    pub fn triangular(self, half: &StoredTriangle<T>) -> Result<Triangular<'a, T>> {
        match half.storage {
            Storage::Banded(width) => Ok(oriented(
                Triangular::banded(self.matrix()?, half.triangle, width)?,
                half,
            )),
            _ => self.unbanded(half),
        }
    }

    /// The same in the storages that can also be written.
    pub fn unbanded<Access>(self, half: &StoredTriangle<T>) -> Result<Triangular<'a, T, Access>> {
        let held = match half.storage {
            Storage::Packed => Triangular::packed(self.vector()?, half.triangle, half.order),
            _ => self.matrix()?.triangular(half.triangle),
        };
        Ok(oriented(held?, half))
    }
}

fn oriented<'a, T: Element, Access>(
    held: Triangular<'a, T, Access>,
    half: &StoredTriangle<T>,
) -> Triangular<'a, T, Access> {
    if half.transposed {
        held.transpose()
    } else {
        held
    }
}

/// Copies the operands up, runs `routine`, and stores the written ones, which must come last.
///
/// The caller's memory changes only once everything has succeeded.
pub fn run<T: Element, R, const N: usize>(
    operands: [Use<T>; N],
    routine: impl FnOnce(&mut Stream, [Staged<'_, T>; N]) -> Result<R>,
) -> Outcome<R> {
    let mut len = 0;
    let placed = operands.map(|operand| {
        let offset = len;
        len += operand.array.len().next_multiple_of(ALIGNMENT);
        (operand, offset)
    });
    let mut copies = bytemuck::try_zeroed_vec::<T>(len).map_err(|()| Failure::NoRoom)?;
    for (operand, offset) in placed.iter().filter(|(operand, _)| operand.read) {
        operand.array.gather(&mut copies[*offset..]);
    }
    let written = placed.iter().filter(|(operand, _)| operand.written);
    let first_written = written.clone().next().map_or(len, |(_, offset)| *offset);

    let result = workers::with(|worker| {
        let buffer = &worker.upload(&copies)?;
        let staged = placed.map(|(operand, offset)| Staged {
            buffer,
            offset,
            extents: [operand.array.rows, operand.array.cols],
        });
        let result = routine(&mut worker.stream, staged)?;
        (worker.stream).read(buffer, first_written, &mut copies[first_written..])?;
        Ok(result)
    })?;
    written.for_each(|(operand, offset)| operand.array.scatter(&copies[*offset..]));
    Ok(result)
}

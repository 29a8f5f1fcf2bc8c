//! The part of a vector that BLAS's offset and increment pick.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument::{int, optional_count, present};
use crate::array::Array;
use crate::call::{Call, Operand};
use crate::error::{Failure, Result};
use crate::layout::Layout;

/// `offx` and `incx`, then perhaps `offy` and `incy`.
pub type Steps<'py> = Bound<'py, PyTuple>;

#[derive(Clone, Copy)]
pub struct Step {
    vector: &'static str,
    offset: usize,
    increment: isize,
}

impl Step {
    pub fn of_x(steps: &Steps<'_>) -> Result<Self> {
        Self::new(steps, 0, ["x", "offx", "incx"])
    }

    pub fn of_y(steps: &Steps<'_>) -> Result<Self> {
        Self::new(steps, 2, ["y", "offy", "incy"])
    }

    fn new(steps: &Steps<'_>, at: usize, [vector, off, inc]: [&'static str; 3]) -> Result<Self> {
        let offset = optional_count(off, &*steps.get_borrowed_item(at)?)?.unwrap_or(0);
        match present(&*steps.get_borrowed_item(at + 1)?).map_or(Ok(1), |value| int(inc, value))? {
            0 => Err(Failure::of_value(format!("`{inc}` must not be 0"))),
            increment => Ok(Self {
                vector,
                offset,
                increment,
            }),
        }
    }

    pub fn is_whole(self) -> bool {
        (self.offset, self.increment) == (0, 1)
    }

    /// The length of the shortest vector that has `n` elements to pick.
    pub fn reach(self, n: usize) -> usize {
        let distance = self.increment.unsigned_abs();
        let span = |gaps: usize| gaps.saturating_mul(distance).saturating_add(1);
        self.offset.saturating_add(n.checked_sub(1).map_or(0, span))
    }

    /// How many elements the increment reaches, from the offset on.
    pub fn reached(self, vector: &Array) -> usize {
        (vector.shape()[0].saturating_sub(self.offset)).div_ceil(self.increment.unsigned_abs())
    }

    /// The `n` elements, or [`Count::Steps`], from the offset on. A negative increment reverses them.
    pub fn window(self, vector: &Array, n: Option<usize>) -> Result<Operand<'_>> {
        if n.is_none() && self.is_whole() {
            return Ok(Cow::Borrowed(vector));
        }
        let (length, stride) = vector.layout.axis(0);
        let n = n.unwrap_or(length.saturating_sub(self.offset) / self.increment.unsigned_abs());
        let mut layout = Layout::new(vector.layout.offset, [(n, stride)]);
        if n > 0 {
            if self.reach(n) > length {
                return Err(Failure::of_value(format!(
                    "`{0}` has {length} elements, too few for {n} with off{0}={1} and inc{0}={2}: that takes {3}",
                    self.vector,
                    self.offset,
                    self.increment,
                    self.reach(n)
                )));
            }
            let is_backwards = self.increment < 0;
            let first = if is_backwards {
                self.reach(n) - 1
            } else {
                self.offset
            };
            layout.advance(first, stride);
            layout.strides[0] *= if n > 1 { self.increment } else { 1 };
        }
        Ok(Cow::Owned(vector.view(layout)))
    }

    /// The same, but in a call that names no type, a vector that is used as it stands must have `n`
    /// elements, which routines check.
    pub fn exact_window<'a>(
        self,
        call: &Call<'_, '_>,
        vector: &'a Array,
        n: usize,
    ) -> Result<Operand<'a>> {
        let is_as_it_stands = self.is_whole() && (!call.is_typed || vector.shape()[0] == n);
        self.window(vector, (!is_as_it_stands).then_some(n))
    }
}

/// How SciPy counts the elements when `n` is left out. It differs from routine to routine.
#[derive(Clone, Copy)]
pub enum Count {
    /// The whole increments that fit in x.
    Steps,
    /// All that the increment reaches in x.
    Reached,
    /// All that the increments reach in both vectors.
    ReachedInBoth,
}

/// As many elements of `y` as of `x`. In a call that names no type, both may be used as they stand.
pub fn pair<'a>(
    call: &Call<'_, '_>,
    [x, y]: [&'a Array; 2],
    (n, default): (Option<usize>, Count),
    steps: &Steps<'_>,
) -> Result<(Operand<'a>, Operand<'a>)> {
    let (of_x, of_y) = (Step::of_x(steps)?, Step::of_y(steps)?);
    let is_whole = n.is_none() && of_x.is_whole() && of_y.is_whole();
    if is_whole && (!call.is_typed || x.shape() == y.shape()) {
        return Ok((Cow::Borrowed(x), Cow::Borrowed(y)));
    }
    let n = n.or_else(|| match default {
        Count::Steps => None,
        Count::Reached => Some(of_x.reached(x)),
        Count::ReachedInBoth => Some(of_x.reached(x).min(of_y.reached(y))),
    });
    let x = of_x.window(x, n)?;
    let y = of_y.window(y, Some(x.shape()[0]))?;
    Ok((x, y))
}

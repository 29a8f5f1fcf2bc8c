//! The part of a vector that BLAS's offset and increment pick.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument::{count, int};
use crate::array::Array;
use crate::call::Operand;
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
        let offset = count(off, &*steps.get_borrowed_item(at)?)?;
        match int(inc, &*steps.get_borrowed_item(at + 1)?)? {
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

    /// The `n` elements, or SciPy's count, from the offset on. A negative increment reverses them.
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
                    "`{}` has {length} elements, too few for {n} from {} on in steps of {}",
                    self.vector, self.offset, self.increment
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

    /// The same, but a vector that is used as it stands must have `n` elements, which routines check.
    pub fn exact_window(self, vector: &Array, n: usize) -> Result<Operand<'_>> {
        self.window(vector, (!self.is_whole()).then_some(n))
    }
}

/// As many elements of `y` as of `x`, unless both are used as they stand.
pub fn pair<'a>(
    x: &'a Array,
    y: &'a Array,
    n: Option<usize>,
    steps: &Steps<'_>,
) -> Result<(Operand<'a>, Operand<'a>)> {
    let (of_x, of_y) = (Step::of_x(steps)?, Step::of_y(steps)?);
    let is_whole = n.is_none() && of_x.is_whole() && of_y.is_whole();
    let x = of_x.window(x, n)?;
    let y = of_y.window(y, (!is_whole).then_some(x.shape()[0]))?;
    Ok((x, y))
}

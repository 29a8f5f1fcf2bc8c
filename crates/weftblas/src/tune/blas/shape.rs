//! One call of a routine, without its data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::routines::{ROUTINES, Routine};
use crate::types::{DType, Error, ErrorKind, Layout, Result};

/// The most sizes that a routine has.
pub const MAX_SIZES: usize = 8;
/// Elements before and after each operand.
pub const GUARD: usize = 256;
/// The most elements in an operand: far more than any device holds, and few enough to multiply.
const MAX_ELEMENTS: usize = usize::MAX >> (usize::BITS / 8 * 3).saturating_sub(4);

/// A routine with its element type, transposes and sizes. Matrices are column-major.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub(super) routine: usize,
    pub(super) dtype: usize,
    pub(super) variant: usize,
    pub(super) sizes: [usize; MAX_SIZES],
    pub(super) alignment: Alignment,
}

/// Where the columns of the operands start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Alignment {
    /// Wherever the column before ends.
    Dense,
    /// On 16 bytes, by padding.
    Aligned,
    /// Off 16 bytes, by an offset.
    Unaligned,
}

/// An operand's extents, as the routine sees it.
#[derive(Clone, Copy)]
pub struct Extents {
    pub rows: usize,
    pub cols: usize,
    pub batch: usize,
    /// Whether it is stored row by row.
    pub transposed: bool,
}

impl Shape {
    /// `variant` is one of the routine's [`variants`](Routine::variants), and `sizes` follow its
    /// [`sizes`](Routine::sizes). `aligned` says whether all columns start on 16 bytes; `None`
    /// leaves that to the sizes.
    pub fn new(
        routine: &Routine,
        dtype: DType,
        variant: &str,
        sizes: &[usize],
        aligned: Option<bool>,
    ) -> Result<Self> {
        let refuse = |cause: String| Error::new(ErrorKind::InvalidArgument, cause);
        let name = routine.name;
        if !routine.dtypes.contains(&dtype) {
            return Err(refuse(format!("{name} cannot be tuned in {dtype}")));
        }
        if sizes.len() != routine.sizes.len() || sizes.contains(&0) {
            return Err(refuse(format!(
                "{name} needs {}, each at least 1",
                routine.sizes.join(", ")
            )));
        }
        let variant = routine
            .variants
            .iter()
            .position(|known| known.eq_ignore_ascii_case(variant))
            .ok_or_else(|| {
                refuse(format!(
                    "{name} has no transposes {variant:?}; it has {}",
                    routine.variants.join(", ")
                ))
            })?;
        let mut shape = Self {
            routine: ROUTINES
                .iter()
                .position(|known| known.name == name)
                .unwrap_or_default(),
            dtype: DType::ALL
                .iter()
                .position(|&known| known == dtype)
                .unwrap_or_default(),
            variant,
            sizes: std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)),
            alignment: Alignment::Dense,
        };
        let countable = |Extents {
                             rows, cols, batch, ..
                         }| {
            rows.checked_mul(cols)
                .and_then(|size| size.checked_mul(batch))
                .is_some_and(|size| size <= MAX_ELEMENTS)
        };
        if sizes.iter().any(|&size| size > MAX_ELEMENTS)
            || !(routine.operands)(&shape).into_iter().all(countable)
        {
            return Err(refuse(format!(
                "{shape} is too large: an operand may have {MAX_ELEMENTS} elements"
            )));
        }
        let dense_is_aligned = shape
            .layouts(false)
            .iter()
            .all(|layout| is_aligned(layout, dtype));
        shape.alignment = match aligned {
            Some(true) if !dense_is_aligned => Alignment::Aligned,
            Some(false) if dense_is_aligned && dtype.size() < 16 => Alignment::Unaligned,
            _ => Alignment::Dense,
        };
        Ok(shape)
    }

    /// The routine.
    pub fn routine(&self) -> &'static Routine {
        ROUTINES[self.routine]
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        DType::ALL[self.dtype]
    }

    /// Its transposes, such as `TN`; empty for a routine that has none.
    pub fn variant(&self) -> &'static str {
        self.routine().variants[self.variant]
    }

    /// Its sizes, in the order of the routine's names for them.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes[..self.routine().sizes.len()]
    }

    /// What a call does: an amount, and its unit, `FLOP` or `B`.
    pub fn work(&self) -> (f64, &'static str) {
        let operands = (self.routine().operands)(self)
            .map(|operand| (operand.rows * operand.cols * operand.batch) as f64);
        match self.routine().compute_bound {
            true => {
                let flops_a_term = if self.dtype().is_complex() { 8.0 } else { 2.0 };
                (
                    flops_a_term * operands[2] * (self.routine().terms)(self) as f64,
                    "FLOP",
                )
            }
            false => (
                self.routine().traffic * operands.iter().sum::<f64>() * self.dtype().size() as f64,
                "B",
            ),
        }
    }

    /// Whether the letter at `place` of its variant asks for a transpose.
    pub(super) fn transposes(&self, place: usize) -> bool {
        self.variant().as_bytes().get(place) == Some(&b'T')
    }

    /// Where the two inputs and the output lie. `guarded` puts a gap after each column of the output.
    pub(super) fn layouts(&self, guarded: bool) -> [Layout; 3] {
        let operands = (self.routine().operands)(self);
        std::array::from_fn(|index| {
            let Extents {
                rows,
                cols,
                batch,
                transposed,
            } = operands[index];
            let (rows, cols) = if transposed {
                (cols, rows)
            } else {
                (rows, cols)
            };
            let run = if self.alignment == Alignment::Aligned {
                16 / self.dtype().size()
            } else {
                1
            };
            let leading = rows.next_multiple_of(run) + if guarded && index == 2 { 8 } else { 0 };
            let stored = Layout {
                offset: GUARD + usize::from(self.alignment == Alignment::Unaligned),
                batch,
                col_stride: leading as isize,
                batch_stride: (leading * cols) as isize,
                ..Layout::dense(rows, cols)
            };
            if transposed {
                stored.transpose()
            } else {
                stored
            }
        })
    }
}

/// The elements that a buffer needs to hold `layout` between its guard zones.
pub fn buffer_len(layout: &Layout) -> usize {
    layout.span().1 as usize + 1 + GUARD
}

/// Whether all of an operand's columns, or all of its rows, start on 16 bytes.
pub fn is_aligned(layout: &Layout, dtype: DType) -> bool {
    let run = 16 / dtype.size();
    layout.columns_start_on(run) || layout.transpose().columns_start_on(run)
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.routine().name, self.dtype())?;
        if !self.variant().is_empty() {
            write!(f, " {}", self.variant())?;
        }
        for (&name, &size) in self.routine().sizes.iter().zip(self.sizes()) {
            match name {
                "batch" | "stride" if size == 1 => {}
                "batch" | "stride" => write!(f, ", {name} {size}")?,
                _ => write!(f, " {size}")?,
            }
        }
        f.write_str(match self.alignment {
            Alignment::Dense => "",
            Alignment::Aligned => ", padded",
            Alignment::Unaligned => ", unaligned",
        })
    }
}

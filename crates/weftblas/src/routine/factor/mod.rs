//! Cholesky, LU, QR, eigenvalues and singular values, and what is solved with them.

mod blocked;
mod cholesky;
mod determinant;
mod least_squares;
mod lu;
mod matrices;
mod qr;
mod refined;
mod reflectors;
mod spectrum;
#[cfg(test)]
mod tests;

use num_complex::Complex64;
use weftblas_cl::Memory;

pub use cholesky::Cholesky;
pub use determinant::LogDeterminant;
pub use lu::Lu;
pub use qr::Qr;
pub use refined::Refinement;
pub use reflectors::Reflectors;

use crate::family::factor::MAX_ORDER;
use crate::runtime::{IndexBuffer, Stream, Structured, View};
use crate::types::{DType, Error, ErrorKind, Layout, Pattern, Result, Structure, Triangle};

/// For each member, 0 or its first bad column counted from 1. With no buffer, all are 0.
#[derive(Debug)]
struct Status {
    buffer: Option<IndexBuffer>,
    batch: usize,
}

impl Status {
    fn clean(a: &View<'_>) -> Self {
        Self {
            buffer: None,
            batch: a.layout.batch,
        }
    }

    /// Room for the status of `a`, which factoring it fills.
    fn allocate(stream: &Stream, a: &View<'_>) -> Result<Self> {
        let buffer = (!a.layout.is_empty()).then(|| stream.allocate(a.layout.batch));
        Ok(Self {
            buffer: buffer.transpose()?.map(IndexBuffer),
            ..Self::clean(a)
        })
    }

    fn view(&self) -> Option<View<'_>> {
        (self.buffer.as_ref()).map(|buffer| indices(buffer, 1, self.batch))
    }

    fn columns(&self, stream: &Stream) -> Result<Vec<Option<usize>>> {
        let codes = match &self.buffer {
            Some(buffer) => buffer.download(stream)?,
            None => vec![0; self.batch],
        };
        Ok(Vec::from_iter(
            codes.iter().map(|&code| (code as usize).checked_sub(1)),
        ))
    }

    /// An error for the first bad member, which `is` so because its pivot is `what`.
    fn check(&self, stream: &Stream, kind: ErrorKind, is: &str, what: &str) -> Result<()> {
        let mut columns = self.columns(stream)?.into_iter().enumerate();
        let Some((member, column)) = columns.find_map(|(member, bad)| Some((member, bad?))) else {
            return Ok(());
        };
        let subject = subject(member, self.batch);
        let cause = format!("{subject} is {is}: the pivot of column {column} is {what}");
        Err(Error::of(kind, "a", cause))
    }
}

/// What an error calls a member of a batch.
fn subject(member: usize, batch: usize) -> String {
    match batch {
        1 => "the matrix".to_owned(),
        _ => format!("matrix {member} of the batch"),
    }
}

/// One vector of `len` elements for each member, end to end.
fn vectors(memory: &Memory, dtype: DType, len: usize, batch: usize) -> View<'_> {
    let layout = Layout {
        batch,
        batch_stride: len as isize,
        base_aligned: memory.is_aligned_to(16),
        ..Layout::dense(len, 1)
    };
    View {
        memory,
        dtype,
        layout,
    }
}

/// The same for indices, which have the size of an `f32`.
fn indices(buffer: &IndexBuffer, len: usize, batch: usize) -> View<'_> {
    vectors(&buffer.0.memory, DType::F32, len, batch)
}

/// Matrices in the orientation of `like`, end to end, with every line on 16 bytes.
fn packed(like: &Layout, [rows, cols, batch]: [usize; 3]) -> Layout {
    let by_rows = like.is_row_major() && cols >= 4;
    let [line, lines] = if by_rows { [cols, rows] } else { [rows, cols] };
    let pitch = line.next_multiple_of(4);
    let stored = Layout {
        batch,
        col_stride: pitch as isize,
        batch_stride: (pitch * lines) as isize,
        ..Layout::dense(line, lines)
    };
    if by_rows { stored.transpose() } else { stored }
}

/// The elements that a [`packed`] layout takes.
fn packed_len(layout: &Layout) -> usize {
    layout.batch_stride as usize * layout.batch
}

fn members_of(view: View<'_>, members: std::ops::Range<usize>) -> View<'_> {
    match view.layout.batch {
        1 => view,
        _ => view.with(view.layout.take_batch(members)),
    }
}

fn triangle(view: View<'_>, half: Triangle) -> Structured<'_> {
    Structured::dense(view, Pattern::of_triangle(half))
}

fn unit_lower(view: View<'_>) -> Structured<'_> {
    triangle(view, Triangle::Lower).with_structure(Structure::UnitDiagonal)
}

/// The pivots or reflectors of one member.
fn steps(a: &View<'_>) -> usize {
    a.layout.rows.min(a.layout.cols)
}

fn check_factorable(name: &'static str, a: &View<'_>) -> Result<()> {
    let Layout { rows, cols, .. } = a.layout;
    if a.dtype.is_half() {
        let cause = format!(
            "it is {}, but factorisations need f32, f64, c32 or c64",
            a.dtype
        );
        return Err(Error::of(ErrorKind::Unsupported, name, cause));
    }
    if rows.max(cols) > MAX_ORDER {
        let cause = format!("it is {rows}x{cols}, but the limit is {MAX_ORDER} rows and columns");
        return Err(Error::of(ErrorKind::Overflow, name, cause));
    }
    Ok(())
}

fn check_square(name: &'static str, a: &View<'_>) -> Result<()> {
    let Layout { rows, cols, .. } = a.layout;
    match rows == cols {
        true => Ok(()),
        false => Err(Error::of(
            ErrorKind::Shape,
            name,
            format!("it is {rows}x{cols}, but must be square"),
        )),
    }
}

/// Checks that a buffer beside the factors `a` has an element for each of their steps.
fn check_beside(name: &'static str, len: usize, a: &View<'_>) -> Result<()> {
    let needed = steps(a) * a.layout.batch;
    match len >= needed {
        true => Ok(()),
        false => Err(Error::of(
            ErrorKind::Shape,
            name,
            format!("it has {len} elements, but the factors need {needed}"),
        )),
    }
}

impl Stream {
    /// Checks an output that must have so many `rows` and `cols` to go with the factors `a`.
    fn check_against(
        &self,
        (name, output): (&'static str, &View<'_>),
        a: &View<'_>,
        [rows, cols]: [usize; 2],
    ) -> Result<()> {
        let (found, factors) = (output.layout, a.layout);
        if (found.rows, found.cols) != (rows, cols) {
            let cause = format!(
                "it is {}x{}, but must be {rows}x{cols} because `a` is {}x{}",
                found.rows, found.cols, factors.rows, factors.cols
            );
            return Err(Error::of(ErrorKind::Shape, name, cause));
        }
        self.check_operands((name, output), &[("a", a)])
    }

    /// B ← A⁻¹·B for a checked triangle.
    fn substitute(&mut self, a: Structured<'_>, b: View<'_>) -> Result<()> {
        match b.layout.cols {
            1 => self.solve_in_place(&a, b),
            _ => self.solve(Complex64::ONE, a, b),
        }
    }

    /// Ones on the diagonal of a checked view, and zeros elsewhere.
    fn set_identity(&mut self, view: View<'_>) -> Result<()> {
        self.clear(view)?;
        let square = super::level3::block(view, 0..steps(&view), 0..steps(&view));
        self.write_out(unit_lower(square), square)
    }
}

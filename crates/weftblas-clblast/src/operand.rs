//! CLBlast's operands, and the views that they come to once their sizes are known.

use weftblas::{
    Banded, Buffer, ErrorKind, Extreme, IndexBuffer, MatRef, Scalar, Stream, Symmetric, Triangular,
    VecRef,
};

use crate::enums::{Diagonal, Layout, StatusCode, Transpose, Triangle};
use crate::status::Result;

/// The statuses that blame one operand.
pub struct Role {
    bad_buffer: StatusCode,
    /// For its leading dimension or increment.
    bad_step: StatusCode,
    short_buffer: StatusCode,
}

macro_rules! roles {
    ($($role:ident: $bad_buffer:ident, $bad_step:ident, $short_buffer:ident;)*) => {
        impl Role {$(
            pub const $role: Self = Self {
                bad_buffer: StatusCode::$bad_buffer,
                bad_step: StatusCode::$bad_step,
                short_buffer: StatusCode::$short_buffer,
            };
        )*}
    };
}

roles! {
    A: InvalidMatrixA, InvalidLeadDimA, InsufficientMemoryA;
    B: InvalidMatrixB, InvalidLeadDimB, InsufficientMemoryB;
    C: InvalidMatrixC, InvalidLeadDimC, InsufficientMemoryC;
    X: InvalidVectorX, InvalidIncrementX, InsufficientMemoryX;
    Y: InvalidVectorY, InvalidIncrementY, InsufficientMemoryY;
    Z: InvalidVectorZ, InvalidIncrementZ, InsufficientMemoryZ;
    SCALAR: InvalidVectorScalar, InvalidValue, InsufficientMemoryScalar;
}

impl Role {
    fn is_c(&self) -> bool {
        self.bad_step == Self::C.bad_step
    }
}

/// Elements from an offset in a buffer on, or a batch of such.
pub struct Array<'a, T> {
    role: &'static Role,
    /// `None` if the caller's handle is of no use.
    buffer: Option<Buffer<T>>,
    pub offset: usize,
    /// In a listed batch, where each member starts. Views are of a member that starts at 0.
    pub offsets: &'a [usize],
    batch_count: usize,
}

impl<'a, T: Scalar> Array<'a, T> {
    pub fn new(role: &'static Role, buffer: Option<Buffer<T>>, offset: usize) -> Self {
        Self {
            role,
            buffer,
            offset,
            offsets: &[],
            batch_count: 1,
        }
    }

    pub fn listed(self, offsets: &'a [usize]) -> Self {
        Self { offsets, ..self }
    }

    pub fn batched(self, batch_count: usize) -> Self {
        Self {
            batch_count,
            ..self
        }
    }

    pub fn vector(self, increment: usize) -> Vector<'a, T> {
        Vector {
            array: self,
            increment,
            is_conjugated: false,
        }
    }

    pub fn matrix(self, layout: Layout, leading_dimension: usize) -> Matrix<'a, T> {
        Matrix {
            array: self,
            layout,
            leading_dimension,
            batch_stride: 0,
            storage: Storage::Dense,
            is_hermitian: false,
        }
    }

    pub fn packed(self, layout: Layout) -> Matrix<'a, T> {
        Matrix {
            storage: Storage::Packed,
            ..self.matrix(layout, 0)
        }
    }

    pub fn buffer(&self) -> Result<&Buffer<T>> {
        self.buffer.as_ref().ok_or(self.role.bad_buffer)
    }

    /// Its first `len` elements.
    pub fn elements<Access>(&self, len: usize) -> Result<weftblas::Vector<'_, T, Access>> {
        Ok(self.view([len, 1], [1, 0, 0])?.col(0)?)
    }

    /// Row-major matrices with no gaps, one for each member of the batch.
    pub fn dense<Access>(
        &self,
        [rows, cols]: [usize; 2],
    ) -> Result<weftblas::Matrix<'_, T, Access>> {
        self.view([rows, cols], [cols, 1, rows.saturating_mul(cols)])
    }

    fn view<Access>(
        &self,
        extents: [usize; 2],
        steps: [usize; 3],
    ) -> Result<weftblas::Matrix<'_, T, Access>> {
        let buffer = self.buffer()?;
        let strides = [stride(extents[0], steps[0]), stride(extents[1], steps[1])];
        let at = |offset| self.fits(weftblas::Matrix::new(buffer, offset, extents, strides));
        if let Some(&furthest) = self.offsets.iter().max() {
            at(furthest)?;
        }
        match self.batch_count {
            1 => at(self.offset),
            count => self.fits(at(self.offset)?.batched(count, stride(count, steps[2]))),
        }
    }

    /// A view can only fail by reaching past its buffer, or past all addresses.
    fn fits<View>(&self, view: weftblas::Result<View>) -> Result<View> {
        view.inspect_err(|error| tracing::warn!("{error}"))
            .map_err(|_| self.role.short_buffer)
    }
}

/// A step that has wrapped round stays too long, instead of becoming a step backwards.
fn stride(extent: usize, step: usize) -> isize {
    match extent {
        1 => 1,
        _ => step.try_into().unwrap_or(isize::MAX),
    }
}

pub struct Vector<'a, T> {
    pub array: Array<'a, T>,
    increment: usize,
    is_conjugated: bool,
}

impl<T: Scalar> Vector<'_, T> {
    pub fn conjugated(self) -> Self {
        Self {
            is_conjugated: true,
            ..self
        }
    }

    /// [`view`](Self::view), conjugated if the operand is marked so.
    pub fn input(&self, len: usize) -> Result<VecRef<'_, T>> {
        let view = self.view(len)?;
        Ok(if self.is_conjugated {
            view.conjugate()
        } else {
            view
        })
    }

    pub fn view<Access>(&self, len: usize) -> Result<weftblas::Vector<'_, T, Access>> {
        if self.increment == 0 {
            return Err(self.array.role.bad_step);
        }
        Ok(self.array.view([len, 1], [self.increment, 0, 0])?.col(0)?)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let place = |of: &Self| {
            (
                of.array.buffer.as_ref().map(Buffer::as_raw),
                of.array.offset,
                of.increment,
            )
        };
        place(self) == place(other)
    }
}

/// How a triangle is stored.
#[derive(Clone, Copy)]
enum Storage {
    Dense,
    Banded { width: usize },
    Packed,
}

pub struct Matrix<'a, T> {
    pub array: Array<'a, T>,
    layout: Layout,
    leading_dimension: usize,
    batch_stride: usize,
    storage: Storage,
    pub is_hermitian: bool,
}

impl<T: Scalar> Matrix<'_, T> {
    pub fn banded(self, width: usize) -> Self {
        Self {
            storage: Storage::Banded { width },
            ..self
        }
    }

    pub fn hermitian(self) -> Self {
        Self {
            is_hermitian: true,
            ..self
        }
    }

    pub fn strided(mut self, stride: usize, count: usize) -> Self {
        (self.batch_stride, self.array.batch_count) = (stride, count);
        self
    }

    pub fn view<Access>(
        &self,
        [rows, cols]: [usize; 2],
    ) -> Result<weftblas::Matrix<'_, T, Access>> {
        match self.layout {
            Layout::ColMajor => self.columns([rows, cols]),
            Layout::RowMajor => Ok(self.columns([cols, rows])?.transpose()),
        }
    }

    /// op(A), which has these extents.
    pub fn with_op(&self, transpose: Transpose, [rows, cols]: [usize; 2]) -> Result<MatRef<'_, T>> {
        match transpose {
            Transpose::No => self.view([rows, cols]),
            Transpose::Yes => Ok(self.view([cols, rows])?.transpose()),
            Transpose::Conjugate => Ok(self.view([cols, rows])?.adjoint()),
        }
    }

    /// A longer copy of a band's storage, if the buffer holds every element of the matrix but not
    /// the unused places after the last. Views need the whole rectangle.
    pub fn padded_band(
        &self,
        extents: [usize; 2],
        band: [usize; 2],
        stream: &mut Stream,
    ) -> Result<Option<Self>> {
        let ([rows, cols], [below, above]) = match self.layout {
            Layout::ColMajor => (extents, band),
            Layout::RowMajor => ([extents[1], extents[0]], [band[1], band[0]]),
        };
        let (lead, diagonals) = (
            self.leading_dimension,
            below.saturating_add(above).saturating_add(1),
        );
        let whole = lead.saturating_mul(cols - 1).saturating_add(diagonals);
        if lead < diagonals || whole <= self.array.buffer()?.len().saturating_sub(self.array.offset)
        {
            return Ok(None);
        }
        let last_col = cols.min(rows.saturating_add(above)) - 1;
        let in_last_col = diagonals.min(rows.saturating_add(above) - last_col);
        let used = lead.saturating_mul(last_col).saturating_add(in_last_col);
        let elements = self.array.elements(used)?;
        let copy = stream
            .zeros::<T>(whole)
            .map_err(|error| match error.kind() {
                ErrorKind::Overflow => self.array.role.short_buffer,
                _ => error.into(),
            })?;
        stream.copy(elements, weftblas::Vector::new(&copy, 0, used, 1)?)?;
        Ok(Some(Self {
            array: Array::new(self.array.role, Some(copy), 0),
            ..*self
        }))
    }

    /// The same for a triangle. Only a banded one has unused places at its end.
    pub fn padded_triangle(
        &self,
        triangle: Triangle,
        order: usize,
        stream: &mut Stream,
    ) -> Result<Option<Self>> {
        let Storage::Banded { width } = self.storage else {
            return Ok(None);
        };
        let band = match triangle {
            Triangle::Upper => [0, width],
            Triangle::Lower => [width, 0],
        };
        self.padded_band([order; 2], band, stream)
    }

    /// A general band matrix, with so many diagonals below and above the main one.
    pub fn band(
        &self,
        [rows, cols]: [usize; 2],
        [below, above]: [usize; 2],
    ) -> Result<Banded<'_, T>> {
        let diagonals = below.saturating_add(above).saturating_add(1);
        Ok(match self.layout {
            Layout::ColMajor => Banded::new(self.columns([diagonals, cols])?, rows, below, above)?,
            Layout::RowMajor => {
                Banded::new(self.columns([diagonals, rows])?, cols, above, below)?.transpose()
            }
        })
    }

    /// One triangle, to read.
    pub fn triangle(&self, triangle: Triangle, order: usize) -> Result<Triangular<'_, T>> {
        let Storage::Banded { width } = self.storage else {
            return self.whole_triangle(triangle, order);
        };
        let storage = self.columns([width.saturating_add(1), order])?;
        self.oriented(triangle, |stored| {
            Ok(Triangular::banded(storage, stored, width)?)
        })
    }

    /// One triangle that is not banded, and so may be written.
    pub fn whole_triangle<Access>(
        &self,
        triangle: Triangle,
        order: usize,
    ) -> Result<Triangular<'_, T, Access>> {
        self.oriented(triangle, |stored| match self.storage {
            Storage::Packed => {
                let len = order.saturating_mul(order.saturating_add(1)) / 2;
                Ok(Triangular::packed(
                    self.array.elements(len)?,
                    stored,
                    order,
                )?)
            }
            _ => Ok(self.columns([order, order])?.triangular(stored)?),
        })
    }

    /// The symmetric matrix with this triangle, or the Hermitian one if the operand is marked so.
    pub fn mirrored<Access>(
        &self,
        triangle: Triangle,
        order: usize,
    ) -> Result<Symmetric<'_, T, Access>> {
        let half = self.whole_triangle(triangle, order)?;
        Ok(if self.is_hermitian {
            half.hermitian()
        } else {
            half.symmetric()
        })
    }

    /// op(A) of a triangular A.
    pub fn triangular(
        &self,
        triangle: Triangle,
        transpose: Transpose,
        diagonal: Diagonal,
        order: usize,
    ) -> Result<Triangular<'_, T>> {
        let stored = self.triangle(triangle, order)?;
        let a = match diagonal {
            Diagonal::NonUnit => stored,
            Diagonal::Unit => stored.unit_diagonal(),
        };
        Ok(match transpose {
            Transpose::No => a,
            Transpose::Yes => a.transpose(),
            Transpose::Conjugate => a.adjoint(),
        })
    }

    /// In every storage, a row-major triangle is the transpose of the opposite column-major one.
    fn oriented<'v, Access>(
        &self,
        triangle: Triangle,
        column_major: impl FnOnce(weftblas::Triangle) -> Result<Triangular<'v, T, Access>>,
    ) -> Result<Triangular<'v, T, Access>> {
        let is_turned = self.layout == Layout::RowMajor;
        let stored = column_major(match (triangle == Triangle::Upper) != is_turned {
            true => weftblas::Triangle::Upper,
            false => weftblas::Triangle::Lower,
        })?;
        Ok(if is_turned {
            stored.transpose()
        } else {
            stored
        })
    }

    /// The buffer read as a column-major matrix.
    fn columns<Access>(&self, extents: [usize; 2]) -> Result<weftblas::Matrix<'_, T, Access>> {
        // CLBlast lets the columns of a listed batch's inputs overlap.
        let may_overlap = !self.array.offsets.is_empty() && !self.array.role.is_c();
        if self.leading_dimension < extents[0] && !may_overlap {
            return Err(self.array.role.bad_step);
        }
        self.array
            .view(extents, [1, self.leading_dimension, self.batch_stride])
    }
}

/// Where the `uint32` result of a search goes.
pub struct Position {
    pub buffer: Option<IndexBuffer>,
    pub offset: usize,
}

impl Position {
    pub fn store(&self, search: Extreme<'_>) -> Result {
        let Role {
            bad_buffer,
            short_buffer,
            ..
        } = Role::SCALAR;
        let stored = search.store(self.buffer.as_ref().ok_or(bad_buffer)?, self.offset);
        stored.map_err(|error| match (error.argument(), error.kind()) {
            (Some("result"), ErrorKind::OutOfBounds | ErrorKind::Overflow) => short_buffer,
            (Some("result"), ErrorKind::ForeignContext) => bad_buffer,
            _ => error.into(),
        })
    }
}

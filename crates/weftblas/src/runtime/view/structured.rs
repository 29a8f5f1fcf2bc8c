//! Views of banded, triangular, symmetric and Hermitian matrices, in dense, band or packed storage.

use std::marker::PhantomData;

use super::{MatRef, Matrix, Read, Structured, Vector, View};
use crate::types::{
    Error, ErrorKind, Layout, Pattern, Result, Scalar, Storage, Structure, Triangle,
};

/// A matrix that is zero outside a band of diagonals, or a batch of them.
#[derive(Clone, Copy, Debug)]
pub struct Banded<'a, T> {
    pub(crate) erased: Structured<'a>,
    marker: PhantomData<T>,
}

/// A triangular matrix, or a batch of them. Routines never touch the other half.
///
/// It is also the way to a [`Symmetric`] view, in any of the three storages.
///
/// ```
/// use weftblas::{Device, Triangle, Triangular};
///
/// let stream = Device::open_default()?.stream()?;
/// let data = stream.zeros::<f32>(16)?;
///
/// let dense = data.col_major(4, 4)?.triangular(Triangle::Lower)?.unit_diagonal();
/// let tridiagonal = Triangular::banded(data.col_major(2, 4)?, Triangle::Upper, 1)?.symmetric();
/// let packed = Triangular::packed(data.vector(), Triangle::Lower, 4)?.transpose();
/// assert_eq!([dense.order(), tridiagonal.order(), packed.order()], [4; 3]);
/// # Ok::<(), weftblas::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Triangular<'a, T, Access = Read> {
    pub(crate) erased: Structured<'a>,
    marker: PhantomData<(T, Access)>,
}

/// A symmetric or Hermitian matrix, or a batch of them, of which routines touch one triangle.
///
/// Made by [`Triangular::symmetric`] and [`Triangular::hermitian`].
#[derive(Clone, Copy, Debug)]
pub struct Symmetric<'a, T, Access = Read> {
    pub(crate) erased: Structured<'a>,
    marker: PhantomData<(T, Access)>,
}

/// BLAS's band storage: element (i, j) is `storage`'s element (above + i - j, j).
fn band(storage: View<'_>, rows: usize, below: usize, above: usize) -> Result<Structured<'_>> {
    let stored = storage.layout;
    let diagonals = below.saturating_add(above).saturating_add(1);
    if diagonals > stored.rows {
        let cause = format!(
            "it has {} rows, but needs one for the main diagonal, {below} below it and {above} above it",
            stored.rows
        );
        return Err(Error::of(ErrorKind::Shape, "storage", cause));
    }
    // Strides that mean nothing in the storage would count in the matrix.
    let row_stride = if diagonals > 1 { stored.row_stride } else { 1 };
    let col_stride = if stored.cols > 1 {
        stored.col_stride
    } else {
        0
    };
    let layout = Layout {
        rows,
        row_stride,
        col_stride: col_stride - row_stride,
        ..stored.take_rows(above..diagonals)
    };
    Ok(Structured {
        view: storage.with(layout),
        pattern: Pattern {
            storage: Storage::Banded,
            below,
            above,
            ..Pattern::FULL
        },
        footprint: storage.with(stored.take_rows(0..diagonals)),
    })
}

impl<'a, T: Scalar> Banded<'a, T> {
    /// The matrix of `rows` rows, with `below` diagonals below the main one and `above` above it,
    /// whose element (i, j) is element (above + i - j, j) of `storage`.
    ///
    /// That is column-major BLAS's band storage; row-major BLAS stores the transpose so.
    pub fn new(storage: MatRef<'a, T>, rows: usize, below: usize, above: usize) -> Result<Self> {
        Ok(Self::of(band(storage.view, rows, below, above)?))
    }

    fn of(erased: Structured<'a>) -> Self {
        Self {
            erased,
            marker: PhantomData,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.erased.view.layout.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.erased.view.layout.cols
    }

    /// Aᵀ.
    pub fn transpose(self) -> Self {
        Self::of(self.erased.transpose())
    }
}

impl<'a, T: Scalar, Access> Matrix<'a, T, Access> {
    /// The triangular matrix that is one half of this one, which must be square.
    pub fn triangular(self, triangle: Triangle) -> Result<Triangular<'a, T, Access>> {
        let (rows, cols) = (self.rows(), self.cols());
        if rows != cols {
            let cause = format!("only a square matrix has triangles, and this is {rows}x{cols}");
            return Err(Error::new(ErrorKind::Shape, cause));
        }
        let pattern = Pattern::of_triangle(triangle);
        Ok(Triangular::of(Structured::dense(self.view, pattern)))
    }
}

impl<'a, T: Scalar> Triangular<'a, T> {
    /// The matrix with `width` diagonals beside the main one, stored as for [`Banded::new`].
    pub fn banded(storage: MatRef<'a, T>, triangle: Triangle, width: usize) -> Result<Self> {
        let (below, above) = match triangle {
            Triangle::Upper => (0, width),
            Triangle::Lower => (width, 0),
        };
        Ok(Self::of(band(storage.view, storage.cols(), below, above)?))
    }

    /// The same with ones on its diagonal. The stored diagonal is not read.
    pub fn unit_diagonal(self) -> Self {
        Self::of(self.erased.with_structure(Structure::UnitDiagonal))
    }
}

impl<'a, T: Scalar, Access> Triangular<'a, T, Access> {
    /// The `order`×`order` matrix whose triangle fills the first order·(order+1)/2 elements of
    /// `storage`, column by column.
    ///
    /// A triangle packed row by row is the transpose of the opposite one.
    pub fn packed(
        storage: Vector<'a, T, Access>,
        triangle: Triangle,
        order: usize,
    ) -> Result<Self> {
        let needed = order as u128 * (order as u128 + 1) / 2;
        if needed > storage.len() as u128 {
            let cause = format!(
                "it has {} elements, but a packed triangle of order {order} needs {needed}",
                storage.len()
            );
            return Err(Error::of(ErrorKind::Shape, "storage", cause));
        }
        let storage = storage.as_column().view;
        let stored = storage.layout.take_rows(0..needed as usize);
        let step = if order > 1 { stored.row_stride } else { 1 };
        let (col_stride, curve) = match triangle {
            Triangle::Upper => (step, step),
            Triangle::Lower => ((order as isize - 1) * step, -step),
        };
        Ok(Self::of(Structured {
            view: storage.with(Layout {
                rows: order,
                cols: order,
                row_stride: step,
                col_stride,
                ..stored
            }),
            pattern: Pattern {
                storage: Storage::Packed,
                curves: [0, curve],
                ..Pattern::of_triangle(triangle)
            },
            footprint: storage.with(stored),
        }))
    }

    /// The matrix A = Aᵀ that has this triangle, with its stored diagonal.
    pub fn symmetric(self) -> Symmetric<'a, T, Access> {
        Symmetric::of(self.erased.with_structure(Structure::Symmetric))
    }

    /// The matrix A = Aᴴ that has this triangle. The diagonal's imaginary parts are taken as zero.
    pub fn hermitian(self) -> Symmetric<'a, T, Access> {
        match T::DTYPE.is_complex() {
            true => Symmetric::of(self.erased.with_structure(Structure::Hermitian)),
            false => self.symmetric(),
        }
    }
}

macro_rules! square_views {
    ($($view:ident),*) => {$(
        impl<'a, T: Scalar, Access> $view<'a, T, Access> {
            fn of(erased: Structured<'a>) -> Self {
                Self { erased, marker: PhantomData }
            }

            /// The number of rows, and of columns.
            pub fn order(&self) -> usize {
                self.erased.view.layout.rows
            }

            /// Aᵀ.
            pub fn transpose(self) -> Self {
                Self::of(self.erased.transpose())
            }

            /// The same matrix, as an input.
            pub fn as_ref(self) -> $view<'a, T> {
                $view::of(self.erased)
            }
        }
    )*};
}
square_views!(Triangular, Symmetric);

/// A matrix that can multiply a vector: [`MatRef`], [`Banded`], [`Triangular`] or [`Symmetric`].
pub trait Operator<'a, T>: sealed::Erase<'a> {}

pub(crate) mod sealed {
    /// Hides the crate's own type from the public trait.
    pub struct Erased<'a>(pub(crate) super::Structured<'a>);

    pub trait Erase<'a> {
        fn erase(self) -> Erased<'a>;
    }
}

impl<'a, T: Scalar> Operator<'a, T> for MatRef<'a, T> {}

impl<'a, T: Scalar> sealed::Erase<'a> for MatRef<'a, T> {
    fn erase(self) -> sealed::Erased<'a> {
        sealed::Erased(Structured::dense(self.view, Pattern::FULL))
    }
}

macro_rules! input_views {
    ($($view:ident),*) => {$(
        impl<T: Scalar> $view<'_, T> {
            /// The complex conjugate; a real matrix is its own.
            pub fn conjugate(self) -> Self {
                Self::of(self.erased.conjugate())
            }

            /// Aᴴ, the conjugate transpose.
            pub fn adjoint(self) -> Self {
                self.transpose().conjugate()
            }
        }

        impl<'a, T: Scalar> Operator<'a, T> for $view<'a, T> {}

        impl<'a, T: Scalar> sealed::Erase<'a> for $view<'a, T> {
            fn erase(self) -> sealed::Erased<'a> {
                sealed::Erased(self.erased)
            }
        }
    )*};
}
input_views!(Banded, Triangular, Symmetric);

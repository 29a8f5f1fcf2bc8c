//! Views of triangular, symmetric and Hermitian matrices in host memory.

use std::marker::PhantomData;

use super::HostMatrix;
use super::region::Region;
use crate::runtime::Read;
use crate::types::{Error, ErrorKind, Result, Scalar, Structure, Triangle};

/// A triangular matrix in host memory. Routines never touch the other half.
#[derive(Debug)]
pub struct HostTriangular<'a, T, Access = Read> {
    pub(super) region: Region<'a>,
    marker: PhantomData<(T, Access)>,
}

/// A symmetric or Hermitian matrix in host memory, of which routines touch one triangle.
///
/// Made by [`HostTriangular::symmetric`] and [`HostTriangular::hermitian`].
#[derive(Debug)]
pub struct HostSymmetric<'a, T, Access = Read> {
    pub(super) region: Region<'a>,
    marker: PhantomData<(T, Access)>,
}

impl<'a, T: Scalar, Access> HostMatrix<'a, T, Access> {
    /// The triangular matrix that is one half of this one, which must be square.
    pub fn triangular(self, triangle: Triangle) -> Result<HostTriangular<'a, T, Access>> {
        match self.region.extents() {
            [rows, cols] if rows == cols => Ok(HostTriangular::of(self.region.triangle(triangle))),
            [rows, cols] => {
                let cause = format!("a {rows}x{cols} matrix is not square, so it has no triangles");
                Err(Error::new(ErrorKind::Shape, cause))
            }
        }
    }
}

impl<T: Scalar> HostTriangular<'_, T> {
    /// The same with ones on its diagonal. The stored diagonal is not read.
    pub fn unit_diagonal(self) -> Self {
        Self::of(self.region.with_structure(Structure::UnitDiagonal))
    }
}

impl<'a, T: Scalar, Access> HostTriangular<'a, T, Access> {
    /// The matrix A = Aᵀ that has this triangle, with its stored diagonal.
    pub fn symmetric(self) -> HostSymmetric<'a, T, Access> {
        HostSymmetric::of(self.region.with_structure(Structure::Symmetric))
    }

    /// The matrix A = Aᴴ that has this triangle. The diagonal's imaginary parts are taken as zero.
    pub fn hermitian(self) -> HostSymmetric<'a, T, Access> {
        if !T::DTYPE.is_complex() {
            return self.symmetric();
        }
        HostSymmetric::of(self.region.with_structure(Structure::Hermitian))
    }
}

macro_rules! square_views {
    ($($view:ident),*) => {$(
        impl<'a, T: Scalar, Access> $view<'a, T, Access> {
            fn of(region: Region<'a>) -> Self {
                Self { region, marker: PhantomData }
            }

            /// Aᵀ.
            pub fn transpose(self) -> Self {
                Self::of(self.region.transpose())
            }
        }

        impl<T: Scalar> $view<'_, T> {
            /// The complex conjugate; a real matrix is its own.
            pub fn conjugate(self) -> Self {
                Self::of(self.region.conjugated())
            }

            /// Aᴴ, the conjugate transpose.
            pub fn adjoint(self) -> Self {
                self.transpose().conjugate()
            }
        }

        impl<T> Clone for $view<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $view<'_, T> {}
    )*};
}
square_views!(HostTriangular, HostSymmetric);

//! Products and solves with a triangular matrix, in place.
//!
//! A triangle that fits stays on the device while columns stream past it. A larger one is halved,
//! which leaves two triangles and a plain product.

use std::ops::Range;

use num_complex::Complex64;

use super::gemm::{Sum, Term};
use super::region::{Half, Region};
use super::tile::{Job, Tile};
use super::tiling::Sizes;
use super::{Host, HostMut, HostTriangular};
use crate::runtime::Structured;
use crate::types::{Error, ErrorKind, Pattern, Result, Scalar, Triangle};

const MAX_RESIDENT_ORDER: usize = 4096;

impl Host {
    /// B ← α·A·B, where A is triangular. For B·A, transpose both.
    ///
    /// Past an order of 4096, or a quarter of the memory limit, partial sums are rounded to `T`.
    pub fn trmm<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: HostTriangular<'_, T>,
        b: HostMut<'_, T>,
    ) -> Result<()> {
        self.in_place(false, alpha.to_c64(), a.region, b.region)
    }

    /// B ← α·A⁻¹·B, where A is triangular. For B·A⁻¹, transpose both.
    ///
    /// Partial sums are rounded as in [`trmm`](Self::trmm).
    pub fn trsm<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: HostTriangular<'_, T>,
        b: HostMut<'_, T>,
    ) -> Result<()> {
        self.in_place(true, alpha.to_c64(), a.region, b.region)
    }

    fn in_place(
        &mut self,
        solves: bool,
        alpha: Complex64,
        a: Region<'_>,
        b: Region<'_>,
    ) -> Result<()> {
        self.begin("b", b.dtype)?;
        let ([order, _], [rows, cols]) = (a.extents(), b.extents());
        match a.half() {
            _ if rows != order => {
                let cause = format!("it has {rows} rows, but `a` is {order}x{order}");
                Err(Error::of(ErrorKind::Shape, "b", cause))
            }
            Some(half) if alpha != Complex64::ZERO && rows > 0 && cols > 0 => self.halve(InPlace {
                solves,
                alpha,
                half,
                a,
                b,
            }),
            _ => self.sum(&Sum::new(&[Term::new(alpha, a, b)], Complex64::ZERO, b)),
        }
    }

    fn halve(&mut self, whole: InPlace<'_>) -> Result<()> {
        let InPlace { alpha, a, b, .. } = whole;
        let ([order, cols], size) = (b.extents(), b.dtype.size());
        let fitting = ((self.limits.bytes / 4).min(self.limits.largest_buffer / 2) / size).isqrt();
        if order <= fitting.clamp(1, MAX_RESIDENT_ORDER) {
            let sizes = Sizes {
                extents: [order, cols, order],
                terms: 1,
                input: size,
                sum: size,
                in_place: true,
            };
            return self.stream(sizes, &whole);
        }
        // The near rows of the result depend on the near rows of B alone.
        let (near, far) = match whole.half.triangle {
            Triangle::Lower => (0..order / 2, order / 2..order),
            Triangle::Upper => (order / 2..order, 0..order / 2),
        };
        let between = a.block(far.clone(), near.clone());
        let (near, far) = (whole.part(near), whole.part(far));
        let one = Complex64::ONE;
        if whole.solves {
            self.halve(near)?;
            self.sum(&Sum::new(&[Term::new(-one, between, near.b)], alpha, far.b))?;
            self.halve(InPlace { alpha: one, ..far })
        } else {
            self.halve(far)?;
            self.sum(&Sum::new(&[Term::new(alpha, between, near.b)], one, far.b))?;
            self.halve(near)
        }
    }
}

#[derive(Clone, Copy)]
struct InPlace<'a> {
    solves: bool,
    alpha: Complex64,
    half: Half,
    a: Region<'a>,
    b: Region<'a>,
}

impl InPlace<'_> {
    fn part(self, rows: Range<usize>) -> Self {
        Self {
            a: self.a.block(rows.clone(), rows.clone()),
            b: self.b.block(rows, 0..self.b.extents()[1]),
            ..self
        }
    }
}

impl<'a> Job<'a> for InPlace<'a> {
    fn output(&self) -> Region<'a> {
        self.b
    }

    fn run(&self, tile: &mut Tile<'_, 'a>) -> Result<()> {
        let block = self.b.block(tile.rows.clone(), tile.cols.clone());
        let b = tile.view(block, 0, block.dtype);
        tile.upload(block, b)?;
        tile.with_blocks([self.a; 2], std::iter::empty(), |stream, [a, _]| {
            let a = Structured::dense(a, Pattern::of_triangle(self.half.triangle))
                .with_structure(self.half.structure);
            match self.solves {
                true => stream.solve(self.alpha, a, b),
                false => stream.multiply_structured(self.alpha, a, b, Complex64::ZERO, b),
            }
        })?;
        tile.store(self, block.dtype)
    }
}

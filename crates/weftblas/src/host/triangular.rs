//! Products and solves with a triangular matrix, in place.
//!
//! A triangle that fits stays on the device while columns stream past it. A larger one is halved,
//! which leaves two triangles and a plain product.

use std::ops::Range;

use bytemuck::{cast_slice_mut, try_zeroed_vec};
use num_complex::Complex64;

use super::gemm::{Sum, Term};
use super::region::{Half, Region};
use super::tile::{Job, Tile};
use super::tiling::Sizes;
use super::{Host, HostMut, HostTriangular};
use crate::runtime::Structured;
use crate::types::{Error, ErrorKind, Number, Pattern, Result, Scalar, Triangle, ranges};
use crate::with_scalar;

const MAX_RESIDENT_ORDER: usize = 4096;
/// The columns of a B of halves that are widened at a time.
const WIDENED_COLUMNS: usize = 2048;

impl Host {
    /// B ← α·A·B, where A is triangular. For B·A, transpose both.
    pub fn trmm<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: HostTriangular<'_, T>,
        b: HostMut<'_, T>,
    ) -> Result<()> {
        self.in_place(false, alpha.to_c64(), a.region, b.region)
    }

    /// B ← α·A⁻¹·B, where A is triangular. For B·A⁻¹, transpose both.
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
                repeats: [false; 2],
                in_place: true,
            };
            return self.stream(sizes, &whole);
        }
        if b.dtype.is_half() {
            return with_scalar!(b.dtype, T => self.halve_widened::<T>(whole));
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

    /// Halving writes B several times, and must not round it to a half each time.
    fn halve_widened<T: Number>(&mut self, whole: InPlace<'_>) -> Result<()> {
        let [order, cols] = whole.b.extents();
        for cols in ranges(cols, WIDENED_COLUMNS) {
            let (panel, layout) = whole.b.block(0..order, cols).staged();
            let no_room = |()| {
                Error::of(
                    ErrorKind::OutOfMemory,
                    "b",
                    "the host has no room for its sums",
                )
            };
            let mut elements = try_zeroed_vec::<T>(panel.staged_len()).map_err(no_room)?;
            let mut sums = try_zeroed_vec::<T::Acc>(panel.staged_len()).map_err(no_room)?;
            panel.gather(0, cast_slice_mut(&mut elements));
            T::widen_to_sums(&elements, &mut sums);
            let strides = [layout.row_stride, layout.col_stride];
            let b = HostMut::new(&mut sums, 0, [layout.rows, layout.cols], strides)?.region;
            self.halve(InPlace { b, ..whole })?;
            T::narrow_sums(&sums, &mut elements);
            #[expect(unsafe_code, reason = "it writes the caller's memory")]
            // SAFETY: B comes from a `HostMut`, and no lane is running.
            unsafe {
                panel.scatter(0, cast_slice_mut(&mut elements));
            }
        }
        Ok(())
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
        tile.with_blocks(
            block.dtype,
            [self.a; 2],
            std::iter::empty(),
            |stream, [a, _]| {
                let a = Structured::dense(a, Pattern::of_triangle(self.half.triangle))
                    .with_structure(self.half.structure);
                match self.solves {
                    true => stream.solve(self.alpha, a, b),
                    false => stream.multiply_structured(self.alpha, a, b, Complex64::ZERO, b),
                }
            },
        )?;
        tile.store(self, block.dtype)
    }
}

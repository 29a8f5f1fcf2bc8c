//! Products with Householder reflectors, a block of them at a time.
//!
//! A block is I - V·T·Vᴴ, where T⁻¹ is the part of Vᴴ·V above the diagonal, with 1 / τ on it. So
//! T is never formed: it is one product and a triangular solve (Puglisi, 1992).

use std::marker::PhantomData;

use num_complex::Complex64;

use super::{members_of, packed, packed_len, steps, triangle};
use crate::family::factor::{Blocking, Method, plan_reflectors};
use crate::family::gemm::Form;
use crate::family::plan::scratch_limit;
use crate::routine::level3::{block, rows_of};
use crate::routine::{Product, is_emulation_asked};
use crate::runtime::{MatMut, Stream, View};
use crate::types::{DType, Layout, Result, Scalar, Triangle, ranges};

/// The square, unitary Q of a [`Qr`](super::Qr), kept as its reflectors.
///
/// Transposing and conjugating cost nothing. For C·Q, apply Qᵀ to Cᵀ.
#[derive(Clone, Copy, Debug)]
pub struct Reflectors<'a, T> {
    vectors: View<'a>,
    tau: View<'a>,
    is_transposed: bool,
    is_conjugated: bool,
    element: PhantomData<T>,
}

impl<'a, T: Scalar> Reflectors<'a, T> {
    pub(super) fn new(vectors: View<'a>, tau: View<'a>) -> Self {
        Self {
            vectors,
            tau,
            is_transposed: false,
            is_conjugated: false,
            element: PhantomData,
        }
    }

    /// Qᵀ.
    pub fn transpose(mut self) -> Self {
        self.is_transposed ^= true;
        self
    }

    /// The complex conjugate.
    pub fn conjugate(mut self) -> Self {
        self.is_conjugated ^= true;
        self
    }

    /// Qᴴ, which is Q⁻¹.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    /// C ← Q·C: LAPACK's ormqr and unmqr. One Q may serve a batch of C.
    #[doc(alias("ormqr", "unmqr"))]
    pub fn apply(self, stream: &mut Stream, c: MatMut<'_, T>) -> Result<()> {
        self.check_output(stream, "c", &c.view, c.cols())?;
        self.apply_to(stream, c.view, false)
    }

    pub(super) fn check_output(
        self,
        stream: &Stream,
        name: &'static str,
        output: &View<'_>,
        cols: usize,
    ) -> Result<()> {
        stream.check_against(
            (name, output),
            &self.vectors,
            [self.vectors.layout.rows, cols],
        )?;
        stream.check_operands((name, output), &[("tau", &self.tau)])
    }

    pub(super) fn apply_to(
        self,
        stream: &mut Stream,
        c: View<'_>,
        is_identity: bool,
    ) -> Result<()> {
        let turns = [self.is_transposed, self.is_conjugated];
        stream.apply_reflectors([self.vectors, self.tau], turns, c, is_identity)
    }
}

impl Stream {
    /// [`apply_block`](Self::apply_block) for any number of reflectors. Each block leaves alone the
    /// columns of an identity that lie before it.
    pub(super) fn apply_reflectors(
        &mut self,
        [a, tau]: [View<'_>; 2],
        turns @ [is_transposed, _]: [bool; 2],
        c: View<'_>,
        is_identity: bool,
    ) -> Result<()> {
        let Layout { rows, cols, .. } = c.layout;
        if c.layout.is_empty() || a.layout.is_empty() {
            return Ok(());
        }
        let config = self.leading_config(&Method::Qr.key(a.dtype, &a.layout))?;
        let info = self.device().info();
        let blocking = Blocking::new(Method::Qr, info, a.dtype, &a.layout, &config);
        let mut blocks = Vec::from_iter(ranges(steps(&a), blocking.block));
        if !is_transposed {
            blocks.reverse();
        }
        blocks.into_iter().try_for_each(|own| {
            let skipped = if is_identity { own.start.min(cols) } else { 0 };
            let c = block(c, own.start..rows, skipped..cols);
            let tau = rows_of(tau, own.clone());
            self.apply_block(block(a, own.start..rows, own), tau, turns, c)
        })
    }

    /// C ← Q·C, where Q is the product of the reflectors below the diagonal of `stored`, and may be
    /// transposed or conjugated.
    pub(super) fn apply_block(
        &mut self,
        stored: View<'_>,
        tau: View<'_>,
        [is_transposed, is_conjugated]: [bool; 2],
        c: View<'_>,
    ) -> Result<()> {
        if c.layout.is_empty() {
            return Ok(());
        }
        let (one, zero, size) = (Complex64::ONE, Complex64::ZERO, c.dtype.size());
        let (
            Layout {
                rows, cols, batch, ..
            },
            count,
        ) = (c.layout, stored.layout.cols);
        // V's first rows are mostly zeros, which would keep its whole product from being emulated.
        let is_apart = is_emulation_asked() && c.dtype == DType::F64 && rows >= 4 * count;
        let dense_from = if is_apart { count } else { 0 };
        let room = scratch_limit(self.device().info()) / size;
        let most_cols = cols.min((room / count.next_multiple_of(4) / 4 * 4).max(1));
        let layouts = |own: usize, members: usize| {
            [
                packed(&stored.layout, [rows, count, own]),
                packed(&stored.layout, [count, count, own]),
                packed(&c.layout, [count, most_cols, members]),
            ]
        };
        let [vectors, square, products] = layouts(1, 1).map(|layout| packed_len(&layout));
        for members in ranges(batch, (room / products.max(vectors + square)).max(1)) {
            let [stored, tau, c] = [stored, tau, c].map(|view| members_of(view, members.clone()));
            let [vectors, square, products] = layouts(stored.layout.batch, members.len());
            let memory = self.workspace((packed_len(&vectors) + packed_len(&square)) * size)?;
            let square = Layout {
                offset: packed_len(&vectors),
                ..square
            };
            let [v, square] = [vectors, square].map(|layout| View {
                memory: &memory,
                layout,
                ..c
            });
            self.write_block(stored, tau, v, square)?;

            // Transposed, the block is I - conj(V)·Tᵀ·Vᵀ.
            let inverse = triangle(square, Triangle::Upper);
            let (v, inverse) = if is_transposed {
                (v.conjugate(), inverse.transpose())
            } else {
                (v, inverse)
            };
            let (v, inverse) = if is_conjugated {
                (v.conjugate(), inverse.conjugate())
            } else {
                (v, inverse)
            };
            let memory = self.workspace(packed_len(&products) * size)?;
            for cols in ranges(cols, most_cols) {
                let w = View {
                    memory: &memory,
                    layout: products.take_cols(0..cols.len()),
                    ..c
                };
                let c = block(c, 0..rows, cols);
                self.product(Product::new(one, v.transpose().conjugate(), c, zero, w))?;
                self.substitute(inverse, w)?;
                for part in [0..dense_from, dense_from..rows] {
                    let [v, c] = [v, c].map(|view| rows_of(view, part.clone()));
                    self.product(Product::new(-one, v, w, one, c))?;
                }
            }
        }
        Ok(())
    }

    /// Writes V in full, and T⁻¹ to the upper triangle of `square`.
    fn write_block(
        &mut self,
        stored: View<'_>,
        tau: View<'_>,
        v: View<'_>,
        square: View<'_>,
    ) -> Result<()> {
        let views = [stored, v, tau, square];
        self.run_untuned(&views.map(|view| view.memory), |info, plan| {
            plan_reflectors(info, v.dtype, views.map(|view| view.layout), plan);
            Ok(())
        })?;
        // What lies above the diagonal is a whole triangle of a square that is one smaller.
        let Layout {
            rows, cols: count, ..
        } = v.layout;
        let [earlier, later] = [0..count - 1, 1..count];
        let left = block(v, 0..rows, earlier.clone()).transpose().conjugate();
        let (right, above) = (
            block(v, 0..rows, later.clone()),
            block(square, earlier, later),
        );
        self.product(Product {
            form: Form::Triangular {
                triangle: Triangle::Upper,
                hermitian: false,
            },
            ..Product::new(Complex64::ONE, left, right, Complex64::ZERO, above)
        })
    }
}

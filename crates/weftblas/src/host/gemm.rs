//! Sums of products on host memory: GEMM, and what the other routines reduce to.

use num_complex::Complex64;

use super::region::Region;
use super::tile::{Job, Tile};
use super::tiling::Sizes;
use super::{Host, HostMut, HostRef, HostTriangular};
use crate::routine::{Extras, Product};
use crate::runtime::{View, Write};
use crate::types::{Activation, DType, Error, ErrorKind, Layout, Result, Scalar, ranges};

/// Extras for [`Host::gemm_with`], whose output has elements of type `T`.
pub type HostGemmOptions<'a, T> = Extras<&'a [T]>;

impl Host {
    /// C ← α·A·B + β·C, as [`Stream::gemm`](crate::Stream::gemm).
    pub fn gemm<T: Scalar, Out: Scalar<Acc = T::Acc>>(
        &mut self,
        alpha: T::Acc,
        a: HostRef<'_, T>,
        b: HostRef<'_, T>,
        beta: T::Acc,
        c: HostMut<'_, Out>,
    ) -> Result<()> {
        self.gemm_with(alpha, a, b, beta, c, HostGemmOptions::new())
    }

    /// C ← activation(α·A·B + β·C + bias), as [`Stream::gemm_with`](crate::Stream::gemm_with).
    pub fn gemm_with<T: Scalar, Out: Scalar<Acc = T::Acc>>(
        &mut self,
        alpha: T::Acc,
        a: HostRef<'_, T>,
        b: HostRef<'_, T>,
        beta: T::Acc,
        c: HostMut<'_, Out>,
        options: HostGemmOptions<'_, Out>,
    ) -> Result<()> {
        self.begin("c", Out::DTYPE)?;
        let axis = usize::from(options.bias_is_row);
        let bias = match options.bias {
            Some(bias) if bias.len() != c.region.extents()[axis] => {
                let (wanted, noun) = (c.region.extents()[axis], ["rows", "columns"][axis]);
                let cause = format!(
                    "it has {} elements, but `c` has {wanted} {noun}",
                    bias.len()
                );
                return Err(Error::of(ErrorKind::Shape, "bias", cause));
            }
            Some(bias) => Some((HostRef::col_major(bias, bias.len(), 1)?.region, axis)),
            None => None,
        };
        let terms = [Term::new(alpha.to_c64(), a.region, b.region)];
        self.sum(&Sum {
            bias,
            activation: options.activation,
            tf32: options.tf32 && T::DTYPE == DType::F32,
            emulates_f64: options.emulates_f64,
            ..Sum::new(&terms, beta.to_c64(), c.region)
        })
    }

    /// One triangle of C ← α·A·B + β·C. The other is neither read nor written.
    pub fn gemmt<T: Scalar>(
        &mut self,
        alpha: T::Acc,
        a: HostRef<'_, T>,
        b: HostRef<'_, T>,
        beta: T::Acc,
        c: HostTriangular<'_, T, Write>,
    ) -> Result<()> {
        self.begin("c", T::DTYPE)?;
        let terms = [Term::new(alpha.to_c64(), a.region, b.region)];
        self.sum(&Sum::new(&terms, beta.to_c64(), c.region))
    }

    pub(super) fn sum(&mut self, sum: &Sum<'_>) -> Result<()> {
        let (Term { a, b, .. }, c) = (sum.terms[0], sum.c);
        crate::routine::check_product([a, b, c].map(|x| x.extents()), c.dtype, sum.activation)?;
        let ([m, n], k) = (c.extents(), sum.depth());
        let has_extras = sum.bias.is_some() || sum.activation.is_some();
        if m == 0 || n == 0 || (k == 0 && !has_extras && sum.beta == Complex64::ONE) {
            return Ok(());
        }
        let sizes = Sizes {
            extents: [m, n, k],
            terms: sum.terms.len(),
            input: b.dtype.size(),
            repeats: [a, b].map(|factor| factor.repeats_elements()),
            sum: c.dtype.accumulator().size(),
            in_place: false,
        };
        self.stream(sizes, sum)
    }
}

/// α·A·B. A has B's type, or is a half that is widened to it.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    alpha: Complex64,
    a: Region<'a>,
    b: Region<'a>,
}

impl<'a> Term<'a> {
    pub fn new(alpha: Complex64, a: Region<'a>, b: Region<'a>) -> Self {
        Self { alpha, a, b }
    }
}

/// C ← activation(Σ terms + β·C + bias), for terms of one shape whose factors α are all zero or
/// all not. C comes from a [`HostMut`].
pub(super) struct Sum<'a> {
    terms: &'a [Term<'a>],
    beta: Complex64,
    c: Region<'a>,
    /// A column, and the axis of C that it lies along.
    bias: Option<(Region<'a>, usize)>,
    activation: Option<Activation>,
    tf32: bool,
    emulates_f64: bool,
}

impl<'a> Sum<'a> {
    pub fn new(terms: &'a [Term<'a>], beta: Complex64, c: Region<'a>) -> Self {
        Self {
            terms,
            beta,
            c,
            bias: None,
            activation: None,
            tf32: false,
            emulates_f64: false,
        }
    }

    /// With α = 0, the factors are not read.
    fn depth(&self) -> usize {
        let Term { alpha, a, .. } = self.terms[0];
        if alpha == Complex64::ZERO {
            0
        } else {
            a.extents()[1]
        }
    }

    /// Uploads the tile's part of the bias, and spreads it over `c`'s shape.
    fn bias_for<'l>(&self, tile: &mut Tile<'l, 'a>, c: View<'_>) -> Result<Option<View<'l>>> {
        let Some((bias, axis)) = self.bias else {
            return Ok(None);
        };
        let part = bias.block([&tile.rows, &tile.cols][axis].clone(), 0..1);
        let view = tile.view(part, tile.tiling.bias_offset(), c.dtype);
        tile.upload(part, view)?;
        Ok(Some(view.with(Layout {
            offset: view.layout.offset,
            row_stride: isize::from(axis == 0),
            col_stride: isize::from(axis == 1),
            ..c.layout
        })))
    }
}

impl<'a> Job<'a> for Sum<'a> {
    fn output(&self) -> Region<'a> {
        self.c
    }

    fn run(&self, tile: &mut Tile<'_, 'a>) -> Result<()> {
        let (rows, cols, count) = (&tile.rows.clone(), &tile.cols.clone(), tile.tiling.steps());
        // A sum of several steps stays in f32, so that a half is rounded once.
        let dtype = match count {
            0 | 1 => self.c.dtype,
            _ => self.c.dtype.accumulator(),
        };
        let block = self.c.block(rows.clone(), cols.clone());
        let c = tile.view(block, 0, dtype);
        if self.beta != Complex64::ZERO {
            tile.upload(block, c)?;
        }
        let bias = self.bias_for(tile, c)?;
        let extras = (bias, self.activation);

        let mut steps = ranges(self.depth(), tile.tiling.edges[2]).flat_map(|depth| {
            self.terms.iter().map(move |&Term { alpha, a, b }| {
                let a = a.block(rows.clone(), depth.clone());
                (alpha, [a, b.block(depth.clone(), cols.clone())])
            })
        });
        let mut done = 0;
        while let Some((alpha, blocks)) = steps.next() {
            let beta = if done == 0 { self.beta } else { Complex64::ONE };
            done += 1;
            let (bias, activation) = if done == count { extras } else { (None, None) };
            let later = steps.clone().flat_map(|(_, blocks)| blocks);
            tile.with_blocks(blocks[1].dtype, blocks, later, |stream, [a, b]| {
                stream.product(Product {
                    bias,
                    activation,
                    allows_tf32: self.tf32,
                    emulates_f64: self.emulates_f64,
                    ..Product::new(alpha, a, b, beta, c)
                })
            })?;
        }
        if count == 0 {
            let [a, b] = [c.layout.take_cols(0..0), c.layout.take_rows(0..0)].map(|x| c.with(x));
            tile.lane.stream.product(Product {
                bias,
                activation: self.activation,
                ..Product::new(Complex64::ZERO, a, b, self.beta, c)
            })?;
        }
        tile.store(self, dtype)
    }
}

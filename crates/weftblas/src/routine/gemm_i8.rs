//! Products of 8-bit integers.
//!
//! Kernels read them in quads, along the sum. An operand that does not lie so is copied, a block at a time.

use std::ops::Range;

use weftblas_cl::Memory;

use super::gemm::spread_vector;
use super::{GemmOptions, Product};
use crate::family::gemm::plan_quads;
use crate::family::plan::scratch_limit;
use crate::runtime::{MatMut, MatRef, Stream, VecRef, View};
use crate::types::{DType, Error, ErrorKind, Layout, Result, Scalar, ranges};

/// The bytes of a vector, and of a cache line.
const RUN: usize = 16;
const LINE: usize = 128;

/// What the sums of [`Stream::gemm_i8_scaled`] are multiplied by: α, and a factor for each row and each column.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scales<'a> {
    alpha: f32,
    vectors: [Option<VecRef<'a, f32>>; 2],
}

impl<'a> Scales<'a> {
    /// One factor for all sums.
    pub fn new(alpha: f32) -> Self {
        Self {
            alpha,
            vectors: [None; 2],
        }
    }

    /// Also multiplies row i by `scales[i]`. It may be a batch, like C.
    pub fn per_row(mut self, scales: VecRef<'a, f32>) -> Self {
        self.vectors[0] = Some(scales);
        self
    }

    /// Also multiplies column j by `scales[j]`. It may be a batch, like C.
    pub fn per_col(mut self, scales: VecRef<'a, f32>) -> Self {
        self.vectors[1] = Some(scales);
        self
    }
}

impl Stream {
    /// C ← α·A·B + β·C in integers, once for each member of C's batch. With β = 0, C is not read.
    ///
    /// The result is exact modulo 2³²: a sum that overflows, which takes at least 131,072 terms, wraps
    /// round. It is fastest if A is row-major and B column-major, with k a multiple of 16. Other operands
    /// are copied first, and then k must be at most half of the stream's scratch memory in bytes.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let (a, c) = (stream.upload(&[127i8, -128, 3, 4])?, stream.zeros::<i32>(4)?);
    ///
    /// let a = a.row_major(2, 2)?;
    /// stream.gemm_i8(1, a, a.transpose(), 0, c.row_major_mut(2, 2)?)?;
    /// assert_eq!(stream.download(&c)?, [32513, -131, -131, 25]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn gemm_i8(
        &mut self,
        alpha: i32,
        a: MatRef<'_, i8>,
        b: MatRef<'_, i8>,
        beta: i32,
        c: MatMut<'_, i32>,
    ) -> Result<()> {
        let [alpha, beta] = [alpha, beta].map(|factor| f64::from(factor).into());
        self.product(Product::new(alpha, a.view, b.view, beta, c.view))
    }

    /// C ← activation(scales ∘ (A·B) + β·C + bias): the sums of [`gemm_i8`](Self::gemm_i8) as `f32` or a
    /// half, in one pass. This is a quantised layer of a neural network.
    ///
    /// ```
    /// use weftblas::{Device, GemmOptions, Scales};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let (x, w) = (stream.upload(&[10i8, 20])?, stream.upload(&[1i8, 2, 3, -4])?);
    /// let (steps, y) = (stream.upload(&[0.5, 0.25])?, stream.zeros::<f32>(2)?);
    ///
    /// let (x, w, scales) = (x.row_major(1, 2)?, w.col_major(2, 2)?, Scales::new(2.0).per_col(steps.vector()));
    /// stream.gemm_i8_scaled(scales, x, w, 0.0, y.row_major_mut(1, 2)?, GemmOptions::new())?;
    /// assert_eq!(stream.download(&y)?, [50.0, -25.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn gemm_i8_scaled<Out: Scalar<Acc = f32>>(
        &mut self,
        scales: Scales<'_>,
        a: MatRef<'_, i8>,
        b: MatRef<'_, i8>,
        beta: f32,
        c: MatMut<'_, Out>,
        options: GemmOptions<'_, Out>,
    ) -> Result<()> {
        let product = Product::new(scales.alpha.to_c64(), a.view, b.view, beta.to_c64(), c.view);
        let mut product = product.with_extras(options.map(|bias| bias.as_column().view))?;
        for (axis, vector) in scales.vectors.into_iter().enumerate() {
            if let Some(vector) = vector {
                let spread = spread_vector("scales", vector.as_column().view, axis == 1, &c.view)?;
                self.check_operands(("c", &c.view), &[("scales", &spread)])?;
                product.scales[axis] = Some(spread);
            }
        }
        self.product(product)
    }

    /// Runs a checked product of bytes whose C is not empty.
    pub(super) fn multiply_bytes(&mut self, product: &Product, has_terms: bool) -> Result<()> {
        let (c, inputs) = (product.c.layout, [product.a.transpose(), product.b]);
        let is_copied = inputs.map(|input| has_terms && !input.layout.columns_are_vectors_of(RUN));
        let copies = is_copied.iter().filter(|&&is_copied| is_copied).count();
        if copies == 0 {
            return self.multiply_quads(product, inputs, has_terms);
        }
        let (depth, room) = (
            product.a.layout.cols,
            scratch_limit(self.device().info()) / copies / LINE * LINE,
        );
        let pitch = depth.next_multiple_of(if depth < LINE { RUN } else { LINE });
        if pitch > room {
            let cause = format!(
                "its {depth} columns must be copied, but scratch memory has room for {room}"
            );
            return Err(Error::of(ErrorKind::Unsupported, "a", cause));
        }
        // For each input: the most lines in a block, and the most members.
        let [(rows, a_members), (cols, b_members)] = [0, 1].map(|side| {
            let lines = inputs[side].layout.cols;
            let block = if is_copied[side] {
                lines.div_ceil(lines.div_ceil(room / pitch))
            } else {
                lines
            };
            let is_one = !is_copied[side] || inputs[side].layout.batch == 1;
            (
                block,
                if is_one {
                    c.batch
                } else {
                    room / pitch / block
                },
            )
        });
        let members = a_members.min(b_members).min(c.batch);
        let bytes = |side: usize, lines: usize| {
            usize::from(is_copied[side])
                * (pitch * lines * members.min(inputs[side].layout.batch)).next_multiple_of(LINE)
        };
        let workspace = self.workspace(bytes(0, rows) + bytes(1, cols))?;
        let copier = Copier {
            inputs,
            is_copied,
            pitch,
            starts: [0, bytes(0, rows)],
            workspace: &workspace,
        };

        for members in ranges(c.batch, members) {
            for (down, rows) in ranges(c.rows, rows).enumerate() {
                for (across, cols) in ranges(c.cols, cols).enumerate() {
                    let (a, a_copy) = copier.block(0, &rows, &members);
                    let (b, b_copy) = copier.block(1, &cols, &members);
                    let copies = [
                        a_copy.filter(|_| across == 0),
                        b_copy.filter(|_| down == 0 || cols.len() < c.cols),
                    ];
                    self.run_untuned(
                        &[product.a.memory, product.b.memory, &workspace],
                        |info, plan| {
                            plan_quads(info, copies, plan);
                            Ok(())
                        },
                    )?;
                    self.multiply_quads(
                        &product.part(members.clone(), rows.clone(), cols),
                        [a, b],
                        true,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Runs it on A transposed and B, whose columns are whole vectors.
    fn multiply_quads(
        &mut self,
        product: &Product,
        inputs: [View; 2],
        has_terms: bool,
    ) -> Result<()> {
        let [a, b] = inputs.map(|View { memory, layout, .. }| View {
            memory,
            dtype: DType::I8x4,
            layout: Layout {
                offset: layout.offset / 4,
                rows: layout.rows / 4,
                col_stride: layout.col_stride / 4,
                batch_stride: layout.batch_stride / 4,
                ..layout
            },
        });
        let (c, [row_scales, col_scales]) = (product.c, product.scales);
        let extras = [product.bias, row_scales, col_scales].map(|view| view.unwrap_or(c).memory);
        let problem = Product {
            a: a.transpose(),
            b,
            ..*product
        }
        .problem();
        self.run_product(
            &problem,
            has_terms,
            &[
                a.memory, b.memory, c.memory, extras[0], extras[1], extras[2],
            ],
        )
    }
}

/// Where the copies of A transposed and of B go.
struct Copier<'a> {
    inputs: [View<'a>; 2],
    is_copied: [bool; 2],
    pitch: usize,
    starts: [usize; 2],
    workspace: &'a Memory,
}

impl<'a> Copier<'a> {
    /// Some lines and members of an input as kernels read them, and the copy that makes them so.
    fn block(
        &self,
        side: usize,
        lines: &Range<usize>,
        members: &Range<usize>,
    ) -> (View<'a>, Option<[Layout; 2]>) {
        let input = self.inputs[side];
        let mut from = input.layout.take_cols(lines.clone());
        if from.batch > 1 {
            from = from.take_batch(members.clone());
        }
        if !self.is_copied[side] {
            return (input.with(from), None);
        }
        let to = Layout {
            offset: self.starts[side],
            col_stride: self.pitch as isize,
            batch: from.batch,
            batch_stride: (self.pitch * from.cols) as isize,
            ..Layout::dense(from.rows.next_multiple_of(RUN), from.cols)
        };
        (
            View {
                memory: self.workspace,
                ..input.with(to)
            },
            Some([from, to]),
        )
    }
}

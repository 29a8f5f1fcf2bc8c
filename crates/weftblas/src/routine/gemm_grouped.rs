//! Many products of different sizes at once.

use std::collections::BTreeMap;

use num_complex::Complex64;
use weftblas_cl::Memory;

use super::gemm::Product;
use crate::family::gemm::{BUFFERS, Form, LONGEST_PIECE, MOST_GROUPS, Problem, Ragged};
use crate::runtime::{MatMut, MatRef, Stream, VecRef, View};
use crate::types::{Error, ErrorKind, Layout, Result, Scalar};

/// Kernels count a group's rows and columns in 32 bits.
const MOST_LINES: usize = 1 << 30;

/// The A, B and C of one product of [`Stream::gemm_grouped`].
pub type GemmGroup<'a, T, Out = T> = (MatRef<'a, T>, MatRef<'a, T>, MatMut<'a, Out>);

impl Stream {
    /// Cᵢ ← α·Aᵢ·Bᵢ + β·Cᵢ for up to 65,536 products of any sizes, whose tiles share the device.
    ///
    /// Products that are stored in the same order take one launch, if they lie in at most 64 buffers.
    /// No Cᵢ may share an element with another, or with any input. Otherwise as [`gemm`](Self::gemm).
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
    /// let (inner, outer) = (stream.zeros::<f32>(1)?, stream.zeros::<f32>(4)?);
    ///
    /// let (long, short) = (x.col_major(3, 1)?, x.col_major(2, 1)?);
    /// stream.gemm_grouped(1.0, 0.0, &[
    ///     (long.transpose(), long, inner.col_major_mut(1, 1)?),
    ///     (short, short.transpose(), outer.col_major_mut(2, 2)?),
    /// ])?;
    /// assert_eq!((stream.download(&inner)?, stream.download(&outer)?), (vec![14.0], vec![1.0, 2.0, 2.0, 4.0]));
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn gemm_grouped<T: Scalar, Out: Scalar<Acc = T::Acc>>(
        &mut self,
        alpha: T::Acc,
        beta: T::Acc,
        groups: &[GemmGroup<'_, T, Out>],
    ) -> Result<()> {
        let (alpha, beta) = (alpha.to_c64(), beta.to_c64());
        let products = groups
            .iter()
            .map(|(a, b, c)| Product::new(alpha, a.view, b.view, beta, c.view));
        self.multiply_list(&Vec::from_iter(products))
    }

    /// The product of a mixture of experts: the first `counts[0]` rows of A are multiplied by the first
    /// member of the batch B, the next `counts[1]` by the second, and so on. C ← α·those + β·C.
    ///
    /// The host never reads the counts, so a kernel may have just written them. They cannot lead outside
    /// an operand: a negative one is taken as 0, and all are cut off at A's last row. Rows that they do
    /// not reach get β·C. There may be up to 65,536 groups, and A may have up to 2²⁰ columns.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let (tokens, y) = (stream.upload(&[1.0f32, 2.0, 3.0])?, stream.zeros::<f32>(3)?);
    /// let (experts, counts) = (stream.upload(&[10.0, 20.0, 30.0])?, stream.upload(&[2, 0, 1])?);
    ///
    /// let experts = experts.row_major(1, 1)?.batched(3, 1)?;
    /// stream.gemm_grouped_rows(1.0, tokens.row_major(3, 1)?, counts.vector(), experts, 0.0, y.row_major_mut(3, 1)?)?;
    /// assert_eq!(stream.download(&y)?, [10.0, 20.0, 90.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn gemm_grouped_rows<T: Scalar, Out: Scalar<Acc = T::Acc>>(
        &mut self,
        alpha: T::Acc,
        a: MatRef<'_, T>,
        counts: VecRef<'_, i32>,
        b: MatRef<'_, T>,
        beta: T::Acc,
        c: MatMut<'_, Out>,
    ) -> Result<()> {
        let product = Product::new(alpha.to_c64(), a.view, b.view, beta.to_c64(), c.view);
        self.multiply_by_counts(product, counts.as_column().view)
    }

    pub(super) fn multiply_by_counts(&mut self, product: Product, counts: View) -> Result<()> {
        let Product { a, b, c, .. } = product;
        product.check_shapes()?;
        check_single([("a", a), ("counts", counts), ("c", c)])?;
        let groups = b.layout.batch;
        if counts.layout.rows != groups {
            let cause = format!(
                "it has {} elements, but `b` is a batch of {groups}",
                counts.layout.rows
            );
            return Err(Error::of(ErrorKind::Shape, "counts", cause));
        }
        check_at_most("counts", groups, "groups", MOST_GROUPS)?;
        check_at_most("a", a.layout.cols, "columns", LONGEST_PIECE)?;
        check_at_most(
            "c",
            c.layout.rows.max(c.layout.cols),
            "rows or columns",
            MOST_LINES,
        )?;
        self.check_operands(("c", &c), &[("a", &a), ("counts", &counts)])?;
        self.check_usable("b", &b)?;
        if c.overlaps(&b) {
            return Err(Error::of(
                ErrorKind::Overlap,
                "c",
                "the output overlaps the input `b`",
            ));
        }
        if product.alpha == Complex64::ZERO || b.layout.is_empty() || c.layout.is_empty() {
            let b = b.with(Layout::dense(0, c.layout.cols));
            return self.product(Product {
                a: a.with(a.layout.take_cols(0..0)),
                b,
                ..product
            });
        }
        let product = Product {
            c: c.with(c.layout.broadcast(groups)),
            form: Form::Ragged(Ragged {
                share_rows: true,
                counts: counts.layout,
            }),
            ..product
        };
        self.note_product(&product);
        self.run_product(
            &product.problem(),
            true,
            &[a.memory, b.memory, c.memory, counts.memory],
        )
    }

    pub(super) fn multiply_list(&mut self, products: &[Product]) -> Result<()> {
        check_at_most("groups", products.len(), "products", MOST_GROUPS)?;
        for (index, product @ Product { a, b, c, .. }) in products.iter().enumerate() {
            let checked = (product.check_shapes())
                .and_then(|()| check_single([("a", *a), ("b", *b), ("c", *c)]))
                .and_then(|()| self.check_operands(("c", c), &[("a", a), ("b", b)]));
            checked.map_err(|error| error.within("groups", &format!("in product {index}")))?;
        }
        if let Some([written, other]) = find_overlap(products) {
            let cause =
                format!("the output of product {written} overlaps an operand of product {other}");
            return Err(Error::of(ErrorKind::Overlap, "groups", cause));
        }

        let mut alike = BTreeMap::<_, Vec<(&Product, Problem)>>::new();
        for product in products
            .iter()
            .filter(|product| !product.c.layout.is_empty())
        {
            let Layout { rows, cols, .. } = product.c.layout;
            // Those without terms must not read their inputs, and a very long sum must be split.
            if product.alpha == Complex64::ZERO
                || !(1..=LONGEST_PIECE).contains(&product.a.layout.cols)
                || rows.max(cols) > MOST_LINES
            {
                self.product(*product)?;
            } else {
                let problem = product.problem();
                alike
                    .entry(problem.orientation())
                    .or_default()
                    .push((product, problem));
            }
        }
        for mut list in alike.into_values() {
            // The longest sums start first, so that the short ones fill the device at the end.
            list.sort_by_key(|(product, _)| std::cmp::Reverse(product.a.layout.cols));
            let mut rest = &list[..];
            while !rest.is_empty() {
                rest = &rest[self.multiply_some(rest)?..];
            }
        }
        Ok(())
    }

    /// Launches the first products of a list, as many as a kernel has buffers for, and counts them.
    fn multiply_some(&mut self, list: &[(&Product, Problem)]) -> Result<usize> {
        let (mut buffers, mut entries) = (Vec::<&Memory>::new(), Vec::new());
        for (product, problem) in list {
            let places = [product.a, product.b, product.c].map(|View { memory, .. }| {
                let known = buffers
                    .iter()
                    .position(|known| known.as_raw() == memory.as_raw());
                known.unwrap_or_else(|| {
                    buffers.push(memory);
                    buffers.len() - 1
                })
            });
            if buffers.len() > BUFFERS {
                break;
            }
            entries.push(problem.as_unequal(places.map(|place| place as u8)));
        }
        let (taken, sent) = (&list[..entries.len()], self.send_list(&entries)?);
        let problem = Problem::of_unequal(&taken[0].1, taken.iter().map(|(_, problem)| problem));
        self.note_unequal(taken[0].0, &problem);
        // The kernel takes four buffers as any product does, and then all of these.
        buffers.resize(BUFFERS, &sent);
        buffers.splice(0..0, [&sent; 4]);
        self.run_product(&problem, true, &buffers)?;
        Ok(taken.len())
    }
}

fn check_single(operands: [(&'static str, View); 3]) -> Result<()> {
    match operands.iter().find(|(_, view)| view.layout.batch != 1) {
        Some((name, view)) => {
            let cause = format!("it is a batch of {}, but must be single", view.layout.batch);
            Err(Error::of(ErrorKind::Shape, name, cause))
        }
        None => Ok(()),
    }
}

fn check_at_most(name: &'static str, count: usize, noun: &str, most: usize) -> Result<()> {
    if count > most {
        let cause = format!("it has {count} {noun}, but the limit is {most}");
        return Err(Error::of(ErrorKind::Unsupported, name, cause));
    }
    Ok(())
}

/// A product whose output shares memory with an operand of another, and that other.
fn find_overlap(products: &[Product]) -> Option<[usize; 2]> {
    struct Span<'a> {
        /// An allocation, and a byte of it.
        start: (usize, i128),
        end: (usize, i128),
        product: usize,
        view: View<'a>,
    }
    let mut spans = Vec::new();
    for (product, own) in products.iter().enumerate() {
        for (view, is_output) in [(own.a, false), (own.b, false), (own.c, true)] {
            let ((root, first), (low, high)) = (view.memory.origin(), view.layout.span());
            let [start, end] =
                [low, high + 1].map(|at| (root, first as i128 + at * view.dtype.size() as i128));
            spans.extend((!view.layout.is_empty()).then_some((
                Span {
                    start,
                    end,
                    product,
                    view,
                },
                is_output,
            )));
        }
    }
    spans.sort_unstable_by_key(|(span, _)| span.start);

    // The spans that have started and not ended: inputs, then outputs.
    let mut open: [Vec<&Span>; 2] = Default::default();
    for (next, is_output) in &spans {
        for rivals in &mut open[usize::from(!is_output)..] {
            rivals.retain(|rival| rival.end > next.start);
            if let Some(rival) = rivals.iter().find(|rival| rival.view.overlaps(&next.view)) {
                return Some(if *is_output {
                    [next.product, rival.product]
                } else {
                    [rival.product, next.product]
                });
            }
        }
        open[usize::from(*is_output)].push(next);
    }
    None
}

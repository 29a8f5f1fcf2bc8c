//! The general matrix product.

use std::ops::Range;

use num_complex::Complex64;
use weftblas_cl::Memory;

use super::{Extras, GemmOptions};
use crate::family::gemm::{self, Epilogue, Finishing, Form, Problem};
use crate::family::plan::Slot;
use crate::runtime::{MatMut, MatRef, Stream, Structured, View};
use crate::types::{Activation, DType, Error, ErrorKind, Pattern, Precision, Result, Scalar};

impl Stream {
    /// C ← α·A·B + β·C, once for each member of C's batch.
    ///
    /// With β = 0, C is not read; with α = 0 or no columns in A, neither A nor B is. Sums are
    /// kept in [`Scalar::Acc`] and rounded once, so among `f32` and the two halves C's type may
    /// differ from that of A and B.
    /// The same call on the same device and tuning rows gives the same bits.
    pub fn gemm<T: Scalar, Out: Scalar<Acc = T::Acc>>(
        &mut self,
        alpha: T::Acc,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        beta: T::Acc,
        c: MatMut<'_, Out>,
    ) -> Result<()> {
        self.gemm_with(alpha, a, b, beta, c, GemmOptions::new())
    }

    /// C ← activation(α·A·B + β·C + bias): [`gemm`](Self::gemm) with extras, in one pass.
    ///
    /// ```
    /// use weftblas::{Activation, Device, GemmOptions, f16};
    ///
    /// let mut stream = Device::open_default()?.stream()?;
    /// let x = stream.upload(&[1.0, -2.0].map(f16::from_f32))?;
    /// let (bias, y) = (stream.upload(&[0.5f32, 1.0])?, stream.zeros::<f32>(4)?);
    ///
    /// let x = x.col_major(2, 1)?;
    /// let layer = GemmOptions::new().bias_per_col(bias.vector()).activation(Activation::Relu);
    /// stream.gemm_with(1.0, x, x.transpose(), 0.0, y.row_major_mut(2, 2)?, layer)?;
    /// assert_eq!(stream.download(&y)?, [1.5, 0.0, 0.0, 5.0]);
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn gemm_with<T: Scalar, Out: Scalar<Acc = T::Acc>>(
        &mut self,
        alpha: T::Acc,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        beta: T::Acc,
        c: MatMut<'_, Out>,
        options: GemmOptions<'_, Out>,
    ) -> Result<()> {
        let product = Product::new(alpha.to_c64(), a.view, b.view, beta.to_c64(), c.view);
        self.product(product.with_extras(options.map(|bias| bias.as_column().view))?)
    }

    /// GEMM with its types erased, which other routines build on.
    pub(crate) fn product(&mut self, product: Product<'_>) -> Result<()> {
        let Product { a, b, c, bias, .. } = product;
        product.check_shapes()?;
        let inputs = [("a", &a), ("b", &b), ("bias", bias.as_ref().unwrap_or(&b))];
        self.check_operands(("c", &c), &inputs[..2 + usize::from(bias.is_some())])?;

        let has_terms = product.alpha != Complex64::ZERO && a.layout.cols > 0;
        let has_extras = bias.is_some() || product.activation.is_some();
        if c.layout.is_empty() || (!has_terms && !has_extras && product.beta == Complex64::ONE) {
            return Ok(());
        }
        if a.dtype == DType::I8 {
            self.note_product(&product);
            return self.multiply_bytes(&product, has_terms);
        }
        let emulates_f64 = has_terms && self.wants_emulation(&product);
        self.note_product(&Product {
            emulates_f64,
            ..product
        });
        if !emulates_f64 {
            return self.multiply_natively(&product, has_terms);
        }
        match self.emulate(&product)? {
            done if done == c.layout.batch => Ok(()),
            0 => self.multiply_natively(&product, true),
            done => self.multiply_natively(
                &product.part(done..c.layout.batch, 0..c.layout.rows, 0..c.layout.cols),
                true,
            ),
        }
    }

    fn multiply_natively(&mut self, product: &Product<'_>, has_terms: bool) -> Result<()> {
        let Product { a, b, c, bias, .. } = *product;
        let has_extras = bias.is_some() || product.activation.is_some();
        let plain = !has_extras && matches!(product.form, Form::Dense);
        if plain && c.dtype == a.dtype && self.control.forced(&gemm::GEMM).is_none() {
            let one_column = match (c.layout.rows, c.layout.cols) {
                (_, 1) => Some([a, b, c]),
                (1, _) => Some([b, a, c].map(View::transpose)),
                _ => None,
            };
            if let Some([a, x, y]) = one_column {
                let a = Structured::dense(a, Pattern::FULL);
                return self.matvec(product.alpha, &a, x, product.beta, y);
            }
        }
        let extra = bias.map_or(c.memory, |bias| bias.memory);
        self.run_product(
            &product.problem(),
            has_terms,
            &[a.memory, b.memory, c.memory, extra],
        )
    }

    /// Runs a checked product whose C is not empty.
    pub(super) fn run_product(
        &mut self,
        problem: &Problem,
        has_terms: bool,
        operands: &[&Memory],
    ) -> Result<()> {
        match has_terms {
            true => self.dispatch_product(problem, operands),
            false => self.run_untuned(operands, |info, plan| {
                gemm::plan_without_terms(info, problem, plan)
            }),
        }
    }
}

/// C ← activation(α·A·B + β·C + bias), where the bias has C's shape.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a> {
    pub alpha: Complex64,
    pub a: View<'a>,
    pub b: View<'a>,
    pub beta: Complex64,
    pub c: View<'a>,
    pub bias: Option<View<'a>>,
    pub activation: Option<Activation>,
    pub form: Form,
    pub allows_tf32: bool,
    pub emulates_f64: bool,
    /// For sums of integers: factors for the rows and for the columns, in C's shape.
    pub scales: [Option<View<'a>>; 2],
}

impl<'a> Product<'a> {
    pub fn new(alpha: Complex64, a: View<'a>, b: View<'a>, beta: Complex64, c: View<'a>) -> Self {
        Self {
            alpha,
            a,
            b,
            beta,
            c,
            bias: None,
            activation: None,
            form: Form::Dense,
            allows_tf32: false,
            emulates_f64: false,
            scales: [None; 2],
        }
    }

    /// The same with these extras, whose bias is one column.
    pub(super) fn with_extras(self, extras: Extras<View<'a>>) -> Result<Self> {
        let spread = |bias| spread_vector("bias", bias, extras.bias_is_row, &self.c);
        Ok(Self {
            bias: extras.bias.map(spread).transpose()?,
            activation: extras.activation,
            allows_tf32: extras.tf32,
            emulates_f64: extras.emulates_f64,
            ..self
        })
    }

    /// The product that gives some members, rows and columns of C.
    pub(super) fn part(
        &self,
        members: Range<usize>,
        rows: Range<usize>,
        cols: Range<usize>,
    ) -> Self {
        let of = |view: View<'a>| {
            view.layout
                .broadcast(self.c.layout.batch)
                .take_batch(members.clone())
        };
        let like_c =
            |view: View<'a>| view.with(of(view).take_rows(rows.clone()).take_cols(cols.clone()));
        Self {
            a: self.a.with(of(self.a).take_rows(rows.clone())),
            b: self.b.with(of(self.b).take_cols(cols.clone())),
            c: like_c(self.c),
            bias: self.bias.map(like_c),
            scales: self.scales.map(|scales| scales.map(like_c)),
            ..*self
        }
    }

    pub(super) fn precision(&self) -> Precision {
        (Precision::of(self.a.dtype).with_output(self.c.dtype)).allowing_tf32(self.allows_tf32)
    }

    /// Its scales are in buffers 4 and 5.
    pub(super) fn epilogue(&self) -> Epilogue {
        let scales = |axis: u8| {
            Some((
                Slot::Operand(4 + axis),
                self.scales[usize::from(axis)]?
                    .layout
                    .broadcast(self.c.layout.batch),
            ))
        };
        Epilogue {
            alpha: self.alpha,
            beta: self.beta,
            bias: self.bias.map(|bias| bias.layout),
            activation: self.activation,
            finishing: match self.scales {
                [None, None] => Finishing::Plain,
                _ => Finishing::Scaled([0, 1].map(scales)),
            },
        }
    }

    pub(super) fn problem(&self) -> Problem {
        let layouts = [self.a, self.b, self.c].map(|view| view.layout);
        Problem::new(self.precision(), layouts, self.epilogue(), self.form)
    }

    pub(super) fn check_shapes(&self) -> Result<()> {
        let extents = [self.a, self.b, self.c].map(|view| [view.layout.rows, view.layout.cols]);
        check_product(extents, self.c.dtype, self.activation)
    }
}

/// Checks the extents of A, B and C, and that the activation suits C's type.
pub(crate) fn check_product(
    [[m, k], [depth, n], [rows, cols]]: [[usize; 2]; 3],
    dtype: DType,
    activation: Option<Activation>,
) -> Result<()> {
    if depth != k {
        let cause = format!("it is {depth}x{n}, but needs {k} rows because `a` is {m}x{k}");
        return Err(Error::of(ErrorKind::Shape, "b", cause));
    }
    if (rows, cols) != (m, n) {
        let cause = format!("it is {rows}x{cols}, but the product of `a` and `b` is {m}x{n}");
        return Err(Error::of(ErrorKind::Shape, "c", cause));
    }
    check_activation(dtype, activation)
}

pub(super) fn check_activation(dtype: DType, activation: Option<Activation>) -> Result<()> {
    if activation.is_some() && dtype.is_complex() {
        return Err(Error::invalid(
            "activation",
            "it has no meaning for complex numbers",
        ));
    }
    Ok(())
}

/// A bias, or other vector, as a matrix of C's shape that repeats it along the other axis.
pub(super) fn spread_vector<'a>(
    name: &'static str,
    vector: View<'a>,
    is_row: bool,
    c: &View<'_>,
) -> Result<View<'a>> {
    let (along, axis) = if is_row {
        (c.layout.transpose(), "columns")
    } else {
        (c.layout, "rows")
    };
    if vector.layout.rows != along.rows {
        let cause = format!(
            "it has {} elements, but `c` has {} {axis}",
            vector.layout.rows, along.rows
        );
        return Err(Error::of(ErrorKind::Shape, name, cause));
    }
    let spread = vector.with(crate::types::Layout {
        cols: along.cols,
        col_stride: 0,
        ..vector.layout
    });
    Ok(if is_row { spread.transpose() } else { spread })
}

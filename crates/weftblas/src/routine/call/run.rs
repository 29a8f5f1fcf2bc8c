//! Planning, building or running the routine that a call names.

use std::sync::Arc;

use num_complex::Complex64;

use super::{Call, Flag, Kind, Operand};
use crate::family::factor::Method;
use crate::family::reduce;
use crate::routine::gemm_listed::GemmMember;
use crate::routine::reduce::Request;
use crate::routine::{Extras, GemmOptions, Product};
use crate::runtime::{
    Banded, Buffer, MatMut, MatRef, Matrix, Step, Stream, Symmetric, Triangular, View,
};
use crate::types::{DType, Layout, Result, Scalar};
use crate::with_scalar;

/// The cosine and sine of `rot`.
pub const ROTATION: [f64; 2] = [0.6, 0.8];

/// A view of any element type.
#[derive(Clone, Copy)]
pub struct AnyMatrix<'a>(pub(crate) View<'a>);

impl<'a, T, Access> From<Matrix<'a, T, Access>> for AnyMatrix<'a> {
    fn from(matrix: Matrix<'a, T, Access>) -> Self {
        Self(matrix.view)
    }
}

fn views<'a>(operands: &[Operand], buffers: &'a [Buffer<f32>]) -> Vec<AnyMatrix<'a>> {
    Vec::from_iter(operands.iter().zip(buffers).map(|(operand, buffer)| {
        AnyMatrix(View {
            memory: &buffer.memory,
            dtype: operand.dtype,
            layout: operand.layout(),
        })
    }))
}

impl Call {
    /// α = 1, and β = 0 or for an update 1.
    pub fn factors(&self) -> [Complex64; 2] {
        [Complex64::ONE, f64::from(self.has(Flag::Update)).into()]
    }

    /// The factorisation that a [`Kind::Factor`] names.
    pub(crate) fn method(&self) -> Method {
        let mut others = [Method::Cholesky, Method::Lu].into_iter();
        (others.find(|method| method.routine() == self.routine.name)).unwrap_or(Method::Qr)
    }

    /// Cholesky's upper triangle is factored as the lower one of the transpose.
    pub(crate) fn as_factored<'a>(&self, a: View<'a>) -> View<'a> {
        match self.has(Flag::Upper) {
            true => a.transpose(),
            false => a,
        }
    }

    /// The tuned steps that it would take, in order. Nothing is built or launched.
    pub fn plan(&self, stream: &mut Stream) -> Result<Vec<Step>> {
        self.plan_on(stream, &self.operands(), self.factors())
    }

    /// Builds or loads its programs, with no memory for its operands. Nothing is launched.
    pub fn build(&self, stream: &mut Stream) -> Result<()> {
        self.build_on(stream, &self.operands(), self.factors())
    }

    /// Enqueues it with this α and β, on views of the types and extents of its
    /// [`operands`](Self::operands). They may lie anywhere, and a bias may also be one row.
    pub fn run(
        &self,
        stream: &mut Stream,
        views: &[AnyMatrix],
        factors: [Complex64; 2],
    ) -> Result<()> {
        self.enqueue(stream, views, factors, true)
    }

    pub(crate) fn plan_on(
        &self,
        stream: &mut Stream,
        operands: &[Operand],
        factors: [Complex64; 2],
    ) -> Result<Vec<Step>> {
        stream.control.plans = Some(Vec::new());
        let outcome = self.build_on(stream, operands, factors);
        let steps = stream.control.plans.take();
        outcome.map(|()| steps.unwrap_or_default())
    }

    /// The views overrun their tiny buffers, which is harmless while nothing is launched.
    pub(crate) fn build_on(
        &self,
        stream: &mut Stream,
        operands: &[Operand],
        factors: [Complex64; 2],
    ) -> Result<()> {
        let tiny = operands.iter().map(|_| stream.allocate::<f32>(1));
        let tiny = tiny.collect::<Result<Vec<_>>>()?;
        let views = views(operands, &tiny);
        let before = std::mem::replace(&mut stream.control.build_only, true);
        let outcome = self.enqueue(stream, &views, factors, false);
        stream.control.build_only = before;
        outcome
    }

    /// Enqueues it on new buffers of zeros.
    pub(crate) fn run_on_zeros(&self, stream: &mut Stream, operands: &[Operand]) -> Result<()> {
        let words =
            |operand: &Operand| (operand.end() * operand.dtype.size()).div_ceil(size_of::<f32>());
        let zeros = operands
            .iter()
            .map(|operand| stream.zeros::<f32>(words(operand)));
        let zeros = zeros.collect::<Result<Vec<_>>>()?;
        self.enqueue(stream, &views(operands, &zeros), self.factors(), false)
    }

    fn enqueue(
        &self,
        stream: &mut Stream,
        views: &[AnyMatrix],
        factors: [Complex64; 2],
        in_bounds: bool,
    ) -> Result<()> {
        if self.dtype().is_integer() || self.has(Flag::Grouped) {
            return self.multiply(stream, views, factors);
        }
        with_scalar!(self.dtype(), T => match self.has(Flag::Listed) {
            true => self.listed::<T>(stream, views, factors, in_bounds),
            false => self.typed::<T>(stream, views, factors),
        })
    }

    /// A GEMM of any type, unless it is a list of offsets.
    fn multiply(
        &self,
        stream: &mut Stream,
        views: &[AnyMatrix],
        [alpha, beta]: [Complex64; 2],
    ) -> Result<()> {
        let [a, b, c] = [0, 1, views.len() - 1].map(|place| views[place].0);
        let product = Product::new(alpha, a, b, beta, c);
        if let Some(counts) = self.counts() {
            let counts = Vec::from_iter(counts.into_iter().map(|count| count as i32));
            let memory = match stream.control.counts.take() {
                Some((known, memory)) if known == counts => memory,
                _ => Arc::new(stream.send_list(&counts)?),
            };
            let view = View {
                memory: &memory,
                dtype: DType::I32,
                layout: Layout::dense(counts.len(), 1),
            };
            stream.control.counts = Some((counts, memory.clone()));
            let [a, b, c] = [b, a, c].map(View::transpose);
            return stream.multiply_by_counts(Product { a, b, c, ..product }, view);
        }
        if self.has(Flag::Grouped) {
            let member = |index| product.part(index..index + 1, 0..c.layout.rows, 0..c.layout.cols);
            return stream.multiply_list(&Vec::from_iter((0..c.layout.batch).map(member)));
        }
        let mut extras = Extras::new()
            .allow_tf32(self.precision.is_tf32())
            .emulate_f64(self.has(Flag::Emulated));
        extras.activation = self.activation();
        if let Some(AnyMatrix(bias)) = self.has(Flag::Bias).then(|| views[2]) {
            extras = match (bias.layout.rows, bias.layout.cols) == (c.layout.rows, 1) {
                true => extras.bias_per_row(bias),
                false => extras.bias_per_col(bias.transpose()),
            };
        }
        stream.product(product.with_extras(extras)?)
    }

    /// An output may have another type than `T`: routines go by the type that its view carries.
    fn typed<T: Scalar>(
        &self,
        stream: &mut Stream,
        views: &[AnyMatrix],
        factors: [Complex64; 2],
    ) -> Result<()> {
        let (name, last) = (self.routine.name, views.len() - 1);
        let [alpha, beta] = factors.map(T::Acc::from_c64);
        let (a, c) = (MatRef::<T>::of(views[0].0), MatMut::<T>::of(views[last].0));
        // The last input, which is the first if there is only one.
        let b = MatRef::<T>::of(views[last.saturating_sub(1)].0);
        let written = |place: usize| MatMut::<T>::of(views[place].0).col(0);
        match self.routine.kind() {
            Kind::Gemm => self.multiply(stream, views, factors),
            Kind::Gemv => stream.gemv(alpha, a, b.col(0)?, beta, c.col(0)?),
            Kind::StructuredMv if name == "gbmv" => {
                let ([n, k, ..], op) = (self.sizes, self.ops[0]);
                let a = Banded::new(a, n, k, k)?;
                let a = if op.transposes() { a.transpose() } else { a };
                let a = if op.conjugates() { a.conjugate() } else { a };
                stream.gemv(alpha, a, b.col(0)?, beta, c.col(0)?)
            }
            Kind::StructuredMv => {
                let a = self.mirrored(self.triangular(a)?);
                stream.gemv(alpha, a, b.col(0)?, beta, c.col(0)?)
            }
            Kind::TriangularMv if name.ends_with("sv") => {
                stream.trsv(self.triangular(a)?, c.col(0)?)
            }
            Kind::TriangularMv => stream.trmv(self.triangular(a)?, c.col(0)?),
            Kind::Ger => stream.ger(alpha, a.col(0)?, b.col(0)?, c),
            Kind::Syr | Kind::Syrk => {
                let c = self.mirrored(self.unbanded(c)?);
                match (name.ends_with('k'), name.contains('2')) {
                    (false, false) => stream.syr(alpha, a.col(0)?, c),
                    (false, true) => stream.syr2(alpha, a.col(0)?, b.col(0)?, c),
                    (true, false) => stream.syrk(alpha, a, beta, c),
                    (true, true) => stream.syr2k(alpha, a, b, beta, c),
                }
            }
            Kind::Symm => stream.symm(alpha, self.mirrored(self.triangular(a)?), b, beta, c),
            Kind::TriangularMm if name == "trsm" => stream.trsm(alpha, self.triangular(a)?, c),
            Kind::TriangularMm => stream.trmm(alpha, self.triangular(a)?, c),
            Kind::Conv => {
                let (filters, mut options) = (MatRef::of(views[1].0), GemmOptions::new());
                options.activation = self.activation();
                options.bias = self.has(Flag::Bias).then(|| b.col(0)).transpose()?;
                match self.has(Flag::Transposed) {
                    true => {
                        stream.conv_transpose2d_with(self.convolution(), a, filters, c, options)
                    }
                    false => stream.conv2d_with(self.convolution(), a, filters, c, options),
                }
            }
            Kind::Patches if name == "im2col" => stream.im2col(self.convolution(), a, c),
            Kind::Patches => stream.col2im(self.convolution(), a, c),
            Kind::Factor => {
                stream.copy_matrix(Complex64::ONE, a.view, c.view)?;
                stream.factor_and_forget(self.method(), self.as_factored(c.view))
            }
            Kind::Spectrum => {
                let parts = self.spectrum_parts(c.view.layout.offset);
                let part = |place: usize| View {
                    dtype: parts[place].dtype,
                    ..c.view.with(parts[place].layout())
                };
                match name {
                    "syevd" => {
                        stream.find_eigenvalues(a.view, self.triangle(), part(1), Some(part(0)))
                    }
                    _ => stream.find_singular_values(
                        a.view,
                        part(2),
                        Some([part(0), part(1).transpose()]),
                    ),
                }
            }
            Kind::Omatcopy => stream.omatcopy(alpha, a, c),
            Kind::Map => match name {
                "axpy" => stream.axpy(alpha, a.col(0)?, c.col(0)?),
                "copy" => stream.copy(a.col(0)?, c.col(0)?),
                // By -α, since scaling by 1 does nothing.
                "scal" => stream.scal(T::Acc::from_c64(-factors[0]), c.col(0)?),
                "swap" => stream.swap(written(0)?, c.col(0)?),
                "had" => stream.had(alpha, a.col(0)?, b.col(0)?, beta, c.col(0)?),
                "rotm" => stream.rotm(written(0)?, c.col(0)?, b.col(0)?),
                "rot" => {
                    let [cosine, sine] = ROTATION.map(|value| Scalar::from_c64(value.into()));
                    stream.rot(written(0)?, c.col(0)?, cosine, sine)
                }
                // The driver's own copy, which is the bandwidth that kernels are measured against.
                _ if stream.control.build_only => Ok(()),
                _ => {
                    let bytes = (a.view.layout.span().1 as usize + 1) * size_of::<T>();
                    let [from, to] = [a.view, c.view].map(|view| (view.memory, 0));
                    Ok(stream.queue.copy(from, to, bytes)?)
                }
            },
            Kind::Sum | Kind::Extreme => {
                let operation = match name {
                    "sum" => reduce::Operation::Sum,
                    "asum" => reduce::Operation::Asum,
                    "nrm2" => reduce::Operation::Nrm2,
                    "amax" => reduce::Operation::Amax,
                    "amin" => reduce::Operation::Amin,
                    "max" => reduce::Operation::Max,
                    "min" => reduce::Operation::Min,
                    _ => reduce::Operation::Dot,
                };
                let mut request = Request::new(stream, operation, a.view, b.view);
                request.wide_addend = name.ends_with("sdot").then_some(0.0);
                request.run(c.view.dtype, Some(c.view))
            }
            Kind::Givens if name == "rotg" => {
                let cosine = MatMut::of(c.view).col(0)?;
                stream.rotg(written(0)?, written(1)?, cosine, written(2)?)
            }
            Kind::Givens => {
                let y1 = MatRef::of(views[2].0).col(0)?;
                stream.rotmg(written(0)?, written(1)?, written(4)?, y1, written(3)?)
            }
        }
    }

    /// The members of the strided `views`, as a list in reverse.
    fn listed<T: Scalar>(
        &self,
        stream: &mut Stream,
        views: &[AnyMatrix],
        factors: [Complex64; 2],
        in_bounds: bool,
    ) -> Result<()> {
        let [alpha, beta] = factors.map(T::Acc::from_c64);
        let batches = [0, 1, views.len() - 1].map(|place| views[place].0);
        let offsets = |member: usize| batches.map(|v| member * v.layout.batch_stride as usize);
        let offsets = (0..self.batch()).rev().map(offsets);
        let [a, b, c] = batches.map(|view| {
            let layout = Layout {
                batch: 1,
                ..view.layout
            };
            view.with(layout)
        });
        if self.routine.kind() == Kind::Gemm {
            let members = Vec::from_iter(offsets.map(|at| GemmMember::new(alpha, beta, at)));
            return match in_bounds {
                true => {
                    stream.gemm_listed::<T>(MatRef::of(a), MatRef::of(b), MatMut::of(c), &members)
                }
                false => stream.gemm_members([a, b, c], &members),
            };
        }
        let (from, to): (Vec<_>, Vec<_>) = offsets.map(|[x, _, y]| (x, y)).unzip();
        let (alphas, x, y) = (vec![alpha; to.len()], MatRef::<T>::of(a), MatMut::of(c));
        match in_bounds {
            true => stream.axpy_listed(&alphas, x.col(0)?, &from, y.col(0)?, &to),
            false => stream.axpy_members(&alphas, [a, c], [&from, &to]),
        }
    }

    fn unbanded<'a, T: Scalar, Access>(
        &self,
        array: Matrix<'a, T, Access>,
    ) -> Result<Triangular<'a, T, Access>> {
        match self.routine.storage() {
            b'p' => Triangular::packed(array.col(0)?, self.triangle(), self.sizes[0]),
            _ => array.triangular(self.triangle()),
        }
    }

    /// A square input as it is applied. From the right, that is to the transposes.
    fn triangular<'a, T: Scalar>(&self, array: MatRef<'a, T>) -> Result<Triangular<'a, T>> {
        let a = match self.routine.storage() {
            b'b' => Triangular::banded(array, self.triangle(), self.sizes[1])?,
            _ => self.unbanded(array)?,
        };
        let (op, is_unit) = (self.ops[0], self.has(Flag::Unit));
        let turns = op.transposes() != self.has(Flag::Right);
        let a = if is_unit { a.unit_diagonal() } else { a };
        let a = if turns { a.transpose() } else { a };
        Ok(if op.conjugates() { a.conjugate() } else { a })
    }

    fn mirrored<'a, T: Scalar, Access>(
        &self,
        a: Triangular<'a, T, Access>,
    ) -> Symmetric<'a, T, Access> {
        match self.routine.name.starts_with('h') {
            true => a.hermitian(),
            false => a.symmetric(),
        }
    }
}

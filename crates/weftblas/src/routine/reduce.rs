//! The routines that turn a vector into one number or one position.

use std::marker::PhantomData;

use super::rotation::check_len;
use crate::family::reduce::{Operation, Problem};
use crate::runtime::{IndexBuffer, Stream, VecMut, VecRef, View};
use crate::types::{DType, Error, ErrorKind, Result, Scalar};

/// A sum of type `R` that has yet to be told where it goes. Nothing runs until then.
///
/// The same call on the same device and tuning rows gives the same bits.
///
/// ```
/// let mut stream = weftblas::Device::open_default()?.stream()?;
/// let x = stream.upload(&[3.0f64, -4.0])?;
/// assert_eq!(stream.nrm2(x.vector()).fetch()?, 5.0);
///
/// let on_device = stream.zeros::<f64>(1)?;
/// stream.dot(x.vector(), x.vector()).store(on_device.vector_mut())?;
/// assert_eq!(stream.download(&on_device)?, [25.0]);
/// # Ok::<(), weftblas::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until `store` or `fetch`"]
pub struct Reduction<'a, R>(Request<'a>, PhantomData<R>);

impl<R: Scalar> Reduction<'_, R> {
    /// Enqueues it, to be written to the one element of `result`, and does not wait.
    ///
    /// An `f32` may also be rounded to a half.
    pub fn store<Out: Scalar<Acc = R>>(mut self, result: VecMut<'_, Out>) -> Result<()> {
        self.0.run(Out::DTYPE, Some(result.as_column().view))
    }

    /// Computes it, and waits for it and for all earlier work on the stream.
    pub fn fetch(mut self) -> Result<R> {
        self.0.run(R::DTYPE, None)?;
        self.0.stream.read_scratch()
    }
}

/// A search for a position, counted from 0, that has yet to be told where it goes.
///
/// The first of equal elements wins. As in Netlib, a NaN is passed over unless it is element 0.
#[derive(Debug)]
#[must_use = "nothing is computed until `store` or `fetch`"]
pub struct Extreme<'a>(Request<'a>);

impl Extreme<'_> {
    /// Enqueues it, to be written to `result[offset]`, and does not wait. An empty vector gives 0.
    pub fn store(mut self, result: &IndexBuffer, offset: usize) -> Result<()> {
        let len = self.0.x.layout.rows;
        if u32::try_from(len.saturating_sub(1)).is_err() {
            let cause =
                format!("its {len} positions do not fit 32 bits; `fetch` has no such limit");
            return Err(Error::of(ErrorKind::Overflow, "x", cause));
        }
        let element = VecMut::new(&result.0, offset, 1, 1)
            .map_err(|error| Error::of(error.kind(), "result", error.to_string()))?;
        self.0.run(DType::F32, Some(element.as_column().view))
    }

    /// Finds it, and waits for it and for all earlier work on the stream. An empty vector has none.
    pub fn fetch(mut self) -> Result<Option<usize>> {
        self.0.run(DType::F64, None)?;
        let position: u64 = self.0.stream.read_scratch()?;
        Ok((self.0.x.layout.rows > 0).then_some(position as usize))
    }
}

#[derive(Debug)]
pub(crate) struct Request<'a> {
    stream: &'a mut Stream,
    operation: Operation,
    x: View<'a>,
    y: View<'a>,
    pub wide_addend: Option<f32>,
}

impl<'a> Request<'a> {
    /// An operation with one vector takes it twice.
    pub fn new(stream: &'a mut Stream, operation: Operation, x: View<'a>, y: View<'a>) -> Self {
        Self {
            stream,
            operation,
            x,
            y,
            wide_addend: None,
        }
    }

    /// Leaves a value of type `format` in `result`, or else in the scratch memory.
    pub fn run(&mut self, format: DType, result: Option<View<'_>>) -> Result<()> {
        let Self { x, y, .. } = *self;
        for (name, vector) in [("x", x), ("y", y)] {
            check_len((name, vector), x.layout.rows)?;
            self.stream.check_usable(name, &vector)?;
        }
        if let Some(result) = result {
            check_len(("result", result), 1)?;
            (self.stream).check_operands(("result", &result), &[("x", &x), ("y", &y)])?;
        }
        let info = self.stream.device().info();
        if self.wide_addend.is_some() && !info.has_f64 {
            let cause = format!("{} has no double precision to sum in", info.name);
            return Err(Error::unsupported(cause));
        }
        let problem = Problem {
            operation: self.operation,
            dtype: x.dtype,
            vectors: [x.layout, y.layout],
            wide_addend: self.wide_addend,
            format,
            result: result.map(|result| result.layout.offset),
        };
        (self.stream).note_call("dot", &[x, y], "", &[x.layout.rows]);
        let operands = [x.memory, y.memory, result.unwrap_or(x).memory];
        (self.stream).dispatch(problem.key(), &operands, &|info, config, plan| {
            problem.plan(info, config, plan)
        })
    }
}

impl Stream {
    /// Σ xᵢ·yᵢ. For complex vectors this is `dotu`; `dotc` is `dot(x.conjugate(), y)`.
    pub fn dot<'a, T: Scalar>(
        &'a mut self,
        x: VecRef<'a, T>,
        y: VecRef<'a, T>,
    ) -> Reduction<'a, T::Acc> {
        Reduction(self.request(Operation::Dot, x, y), PhantomData)
    }

    /// Σ xᵢ·yᵢ of `f32` vectors, summed in `f64`.
    pub fn dsdot<'a>(&'a mut self, x: VecRef<'a, f32>, y: VecRef<'a, f32>) -> Reduction<'a, f64> {
        Reduction(self.sdsdot(0.0, x, y).0, PhantomData)
    }

    /// `addend` + Σ xᵢ·yᵢ, summed in `f64` and then rounded.
    pub fn sdsdot<'a>(
        &'a mut self,
        addend: f32,
        x: VecRef<'a, f32>,
        y: VecRef<'a, f32>,
    ) -> Reduction<'a, f32> {
        let mut sum = self.dot(x, y);
        sum.0.wide_addend = Some(addend);
        sum
    }

    /// √Σ |xᵢ|², which neither overflows nor underflows unless the result does.
    pub fn nrm2<'a, T: Scalar>(
        &'a mut self,
        x: VecRef<'a, T>,
    ) -> Reduction<'a, <T::Acc as Scalar>::Real> {
        Reduction(self.request(Operation::Nrm2, x, x), PhantomData)
    }

    /// Σ |Re xᵢ| + |Im xᵢ|.
    pub fn asum<'a, T: Scalar>(
        &'a mut self,
        x: VecRef<'a, T>,
    ) -> Reduction<'a, <T::Acc as Scalar>::Real> {
        Reduction(self.request(Operation::Asum, x, x), PhantomData)
    }

    /// Σ xᵢ.
    pub fn sum<'a, T: Scalar>(&'a mut self, x: VecRef<'a, T>) -> Reduction<'a, T::Acc> {
        Reduction(self.request(Operation::Sum, x, x), PhantomData)
    }

    /// The first i with the largest |Re xᵢ| + |Im xᵢ|.
    ///
    /// ```
    /// let mut stream = weftblas::Device::open_default()?.stream()?;
    /// let x = stream.upload(&[0.0f32, -5.0, 5.0])?;
    /// assert_eq!(stream.amax(x.vector()).fetch()?, Some(1));
    /// # Ok::<(), weftblas::Error>(())
    /// ```
    pub fn amax<'a, T: Scalar>(&'a mut self, x: VecRef<'a, T>) -> Extreme<'a> {
        Extreme(self.request(Operation::Amax, x, x))
    }

    /// The first i with the smallest |Re xᵢ| + |Im xᵢ|.
    pub fn amin<'a, T: Scalar>(&'a mut self, x: VecRef<'a, T>) -> Extreme<'a> {
        Extreme(self.request(Operation::Amin, x, x))
    }

    /// The first i with the largest xᵢ. For complex vectors it is [`amax`](Self::amax).
    pub fn max<'a, T: Scalar>(&'a mut self, x: VecRef<'a, T>) -> Extreme<'a> {
        Extreme(self.request(Operation::Max, x, x))
    }

    /// The first i with the smallest xᵢ. For complex vectors it is [`amin`](Self::amin).
    pub fn min<'a, T: Scalar>(&'a mut self, x: VecRef<'a, T>) -> Extreme<'a> {
        Extreme(self.request(Operation::Min, x, x))
    }

    fn request<'a, T: Scalar>(
        &'a mut self,
        operation: Operation,
        x: VecRef<'a, T>,
        y: VecRef<'a, T>,
    ) -> Request<'a> {
        Request::new(self, operation, x.as_column().view, y.as_column().view)
    }
}

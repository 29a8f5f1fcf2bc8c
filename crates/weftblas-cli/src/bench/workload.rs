//! What the benchmark needs to know of a routine.

use anyhow::{Result, bail, ensure};
use weftblas::internals::call::{Call, Flag, Kind};
use weftblas::{Complex64, DType};
use weftblas_check::{Array, Failure, Layout, Operand};

use super::peers::{Address, Clblast, Cublas, OpenBlas, Peer, PeerCall};
use super::{
    convolution, elementwise, factor, grouped, product, rearrange, reduction, scalars, spectrum,
    structured,
};

/// The suites' cases. A new family of routines is a module with a [`Family`], and an entry here.
pub const FAMILIES: &[Family] = &[
    product::FAMILY,
    structured::LEVEL2,
    elementwise::FAMILY,
    reduction::FAMILY,
    structured::LEVEL3,
    convolution::FAMILY,
    rearrange::FAMILY,
    factor::FAMILY,
    spectrum::FAMILY,
];

/// The cases of some routines in each suite.
pub struct Family {
    pub gpu: &'static [&'static str],
    pub gpu_extra: &'static [&'static str],
    pub cpu: &'static [&'static str],
}

/// A call, with the way to check it and to make it in other libraries.
pub struct Case {
    /// As it was written.
    pub name: String,
    pub call: Call,
    pub workload: Box<dyn Workload>,
}

impl Case {
    /// Reads a case such as `gemm f32 NN 64 64 64, batch 2048`.
    pub fn parse(name: &str) -> Result<Self> {
        let call = crate::parse_call(name)?;
        let workload: Box<dyn Workload> = match call.routine.kind() {
            Kind::Gemm if call.shares_columns() => Box::new(grouped::Case::new(&call)),
            Kind::Gemm | Kind::Gemv => Box::new(product::Case::new(&call)),
            Kind::StructuredMv
            | Kind::TriangularMv
            | Kind::Ger
            | Kind::Syr
            | Kind::Symm
            | Kind::Syrk
            | Kind::TriangularMm => Box::new(structured::Case::new(&call)),
            Kind::Conv => Box::new(convolution::Case::new(&call)?),
            Kind::Factor => Box::new(factor::Case::new(&call)),
            Kind::Spectrum => Box::new(spectrum::Case(call)),
            Kind::Map => Box::new(elementwise::Case::new(&call)),
            Kind::Sum if call.name().ends_with("sdot") => Box::new(scalars::Case::new(&call)?),
            Kind::Givens => Box::new(scalars::Case::new(&call)?),
            Kind::Sum | Kind::Extreme => Box::new(reduction::Case::new(&call)),
            Kind::Omatcopy => Box::new(rearrange::MatrixCopy::new(&call)),
            Kind::Patches => Box::new(rearrange::Patches::new(&call)?),
        };
        let name = name.to_owned();
        Ok(Self {
            name,
            call,
            workload,
        })
    }

    /// The inputs, then the output.
    pub fn arguments(&self) -> Vec<Argument> {
        let random = self.call.operands().into_iter().map(|operand| Argument {
            dtype: operand.dtype,
            layout: operand.into(),
            contents: None,
        });
        let mut arguments: Vec<_> = random.collect();
        self.workload.prepare(&mut arguments);
        arguments
    }

    /// The same call in another library, made in this `way`. That gets only dense operands in strided batches.
    pub fn bind(
        &self,
        peer: &dyn Peer,
        way: &dyn Workload,
        arrays: &[Address],
    ) -> Result<PeerCall> {
        let is_special = [Flag::Listed, Flag::Padded, Flag::Unaligned].map(|f| self.call.has(f));
        ensure!(
            !is_special.contains(&true),
            "it is not compared on this layout"
        );
        peer.bind(way, arrays)
    }

    /// One member, if this is a batch of products, which a peer may also run as a loop.
    pub fn member(&self) -> Option<Self> {
        let mut call = self.call;
        let axis = call.routine.sizes().len().checked_sub(1)?;
        let loops = matches!(call.routine.kind(), Kind::Gemm | Kind::Gemv)
            && call.batch() > 1
            && !call.shares_columns();
        call.sizes[axis] = 1;
        Self::parse(&loops.then_some(call)?.to_string()).ok()
    }

    /// The same as a loop of calls to `member`.
    pub fn bind_loop(
        &self,
        member: &Self,
        peer: &dyn Peer,
        arrays: &[Address],
    ) -> Result<PeerCall> {
        let operands = self.call.operands();
        let bind = |index: usize| {
            let moved = arrays.iter().zip(&operands).map(|(array, operand)| {
                array.wrapping_byte_add(index * operand.strides[0] as usize * operand.dtype.size())
            });
            member.bind(peer, &*member.workload, &Vec::from_iter(moved))
        };
        let mut calls = (0..self.call.batch())
            .map(bind)
            .collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            calls.iter_mut().try_for_each(|call| call())
        }))
    }
}

/// One array of a call.
pub struct Argument {
    pub dtype: DType,
    pub layout: Layout,
    /// Makes the contents, where values uniform in (-1, 1) will not do.
    pub contents: Option<Box<dyn Fn() -> Operand>>,
}

impl Argument {
    /// Makes a vector's elements go through `period` over and over.
    pub fn repeat(&mut self, mut period: Vec<Complex64>) {
        let Self { dtype, layout, .. } = *self;
        let shift = layout.offset % period.len();
        period.rotate_right(shift);
        self.contents = Some(Box::new(move || Operand {
            array: Array::from_fn(dtype, period.len(), |i| period[i])
                .cycled(layout.buffer_len)
                .into(),
            layout,
        }));
    }
}

/// The right result of a call, and the same call in each other library.
///
/// Every `arrays` holds the case's [`arguments`](Case::arguments), in their order.
pub trait Workload {
    /// Sets the contents of the arguments for which random ones will not do.
    fn prepare(&self, _arguments: &mut [Argument]) {}

    /// Checks the output after one call on `arrays`.
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure>;

    /// Another way for a peer to make the call, given whether this one has `failed`. The faster counts.
    fn other_way(&self, _failed: bool) -> Option<Box<dyn Workload>> {
        None
    }

    fn cublas(&self, _peer: &Cublas, _arrays: &[Address]) -> Result<PeerCall> {
        bail!("it has no such routine")
    }

    fn clblast(&self, _peer: &Clblast, _arrays: &[Address]) -> Result<PeerCall> {
        bail!("it has no such routine")
    }

    fn openblas(&self, _peer: &OpenBlas, _arrays: &[Address]) -> Result<PeerCall> {
        bail!("it has no such routine")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_cases() {
        let suites = FAMILIES
            .iter()
            .flat_map(|family| [family.gpu, family.gpu_extra, family.cpu]);
        weftblas_fuzz::fuzz(20_000, &Vec::from_iter(suites.flatten()), |bytes| {
            if let Ok(case) = Case::parse(&String::from_utf8_lossy(bytes)) {
                let (work, _) = case.call.work();
                assert!(work > 0.0 && work.is_finite());
                for Argument { dtype, layout, .. } in case.arguments() {
                    assert!(layout.buffer_len.checked_mul(dtype.size()).is_some());
                }
            }
        });
    }
}

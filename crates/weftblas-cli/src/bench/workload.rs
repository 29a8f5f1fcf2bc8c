//! What the benchmark needs to know of a routine.

use anyhow::{Context, Result, bail, ensure};
use weftblas::{Complex64, DType, Stream, Triangle};
use weftblas_check::{Array, Failure, Layout, Op, Operand, Resident};

use super::peers::{Address, Call, Clblast, Cublas, OpenBlas};

/// Every family of routines. A new one is a module with a [`Family`], and an entry here.
pub const FAMILIES: &[Family] = &[
    super::product::FAMILY,
    super::level2::FAMILY,
    super::elementwise::FAMILY,
    super::reduction::FAMILY,
    super::level3::FAMILY,
    super::convolution::FAMILY,
    super::rearrange::FAMILY,
    super::listed::FAMILY,
    super::scalars::FAMILY,
];

/// Routines, with their cases in each suite.
pub struct Family {
    /// The first words of its cases.
    pub routines: &'static [&'static str],
    /// Reads the rest of a case, given the routine.
    pub parse: fn(&str, &mut Words) -> Result<Box<dyn Workload>>,
    pub gpu: &'static [&'static str],
    pub gpu_extra: &'static [&'static str],
    pub cpu: &'static [&'static str],
}

/// The work of one call.
#[derive(Clone, Copy)]
pub enum Work {
    Flops(f64),
    Bytes(f64),
}

impl Work {
    /// Of so many multiply-adds.
    pub fn products(count: f64, dtype: DType) -> Self {
        Self::Flops(count * if dtype.is_complex() { 8.0 } else { 2.0 })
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
    pub fn random(dtype: DType, layout: Layout) -> Self {
        Self {
            dtype,
            layout,
            contents: None,
        }
    }

    /// A vector of `len` elements that go through `period` over and over.
    pub fn repeating(dtype: DType, len: usize, period: Vec<Complex64>) -> Self {
        let layout = Layout::packed([1, len, 1], Op::N);
        let contents = move || Operand {
            array: Array::from_fn(dtype, period.len(), |i| period[i])
                .cycled(len)
                .into(),
            layout,
        };
        Self {
            contents: Some(Box::new(contents)),
            ..Self::random(dtype, layout)
        }
    }
}

/// One call of one routine, for each library.
///
/// Every `arrays` holds the [`arguments`](Self::arguments), in their order.
pub trait Workload {
    fn work(&self) -> Work;

    /// The inputs, then the output.
    fn arguments(&self) -> Vec<Argument>;

    fn weftblas(&self, stream: &mut Stream, arrays: &[Resident]) -> weftblas::Result<()>;

    /// Checks the output after one call on `arrays`.
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure>;

    fn cublas(&self, _peer: &Cublas, _arrays: &[Address]) -> Result<Call> {
        bail!("it has no such routine")
    }

    fn clblast(&self, _peer: &Clblast, _arrays: &[Address]) -> Result<Call> {
        bail!("it has no such routine")
    }

    fn openblas(&self, _peer: &OpenBlas, _arrays: &[Address]) -> Result<Call> {
        bail!("it has no such routine")
    }
}

/// Reads a case such as `gemm f32 NN 64 64 64, batch 2048`.
pub fn parse(case: &str) -> Result<Box<dyn Workload>> {
    let read = || {
        let mut words = Words::new(case);
        let routine = words.next("a routine")?;
        let Some(family) = FAMILIES
            .iter()
            .find(|family| family.routines.contains(&&*routine))
        else {
            let known: Vec<_> = FAMILIES.iter().flat_map(|family| family.routines).collect();
            bail!("the routine must be one of {known:?}");
        };
        let workload = (family.parse)(&routine, &mut words)?;
        ensure!(words.are_spent(), "{:?} is left over", words.0.join(" "));
        Ok(workload)
    };
    read().with_context(|| format!("cannot understand the case {case:?}"))
}

/// The unread words of a case, in lower case.
pub struct Words(Vec<String>);

impl Words {
    const MAX_SIZE: usize = 1 << 40;

    fn new(case: &str) -> Self {
        Self(
            case.replace(',', " ")
                .split_whitespace()
                .map(str::to_lowercase)
                .collect(),
        )
    }

    pub fn are_spent(&self) -> bool {
        self.0.is_empty()
    }

    pub fn next(&mut self, what: &str) -> Result<String> {
        ensure!(!self.0.is_empty(), "{what} is missing");
        Ok(self.0.remove(0))
    }

    /// Takes `word` from anywhere, if it is there.
    pub fn flag(&mut self, word: &str) -> bool {
        let found = self.0.iter().position(|candidate| candidate == word);
        found.map(|index| self.0.remove(index)).is_some()
    }

    pub fn dtype(&mut self) -> Result<DType> {
        crate::parse_dtype(&self.next("a type")?)
    }

    pub fn sizes<const N: usize>(&mut self, names: [&str; N]) -> Result<[usize; N]> {
        let mut sizes = [0; N];
        for (size, name) in sizes.iter_mut().zip(names) {
            let word = self.next(name)?;
            *size = (word
                .parse()
                .ok()
                .filter(|size| (1..=Self::MAX_SIZE).contains(size)))
            .with_context(|| format!("{name} must be from 1 to 2^40, not {word:?}"))?;
        }
        Ok(sizes)
    }

    /// Reads `update`, which makes β 1, so that the output is read too.
    pub fn beta(&mut self) -> Complex64 {
        f64::from(self.flag("update")).into()
    }

    /// Reads `upper`, without which the triangle is the lower one.
    pub fn triangle(&mut self) -> Triangle {
        match self.flag("upper") {
            true => Triangle::Upper,
            false => Triangle::Lower,
        }
    }

    /// Reads `batch N`, which may be left out.
    pub fn batch(&mut self) -> Result<usize> {
        Ok(if self.flag("batch") {
            self.sizes(["the batch count"])?[0]
        } else {
            1
        })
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
            if let Ok(workload) = parse(&String::from_utf8_lossy(bytes)) {
                let (Work::Flops(work) | Work::Bytes(work)) = workload.work();
                assert!(work > 0.0 && work.is_finite());
                for Argument { dtype, layout, .. } in workload.arguments() {
                    assert!(layout.buffer_len.checked_mul(dtype.size()).is_some());
                }
            }
        });
    }
}

//! Batches given by a list, which here takes the inputs' members in reverse.

use anyhow::Result;
use weftblas::{Complex64, DType, GemmMember, Scalar, Stream};
use weftblas_check::{
    Arithmetic, Array, Failure, Inputs, Layout, Op, Operand, Resident, with_scalar,
};

use super::workload::{Argument, Family, Words, Work, Workload};
use crate::npy::byte_count;

pub const FAMILY: Family = Family {
    routines: &["axpy-listed", "gemm-listed"],
    parse,
    gpu: &[],
    gpu_extra: &[],
    cpu: &[],
};

struct Case {
    is_gemm: bool,
    dtype: DType,
    /// Members, rows and columns.
    extents: [usize; 3],
    forwards: Vec<usize>,
    backwards: Vec<usize>,
}

/// `ROUTINE TYPE n, batch N`, on vectors of n elements or matrices of order n.
fn parse(routine: &str, words: &mut Words) -> Result<Box<dyn Workload>> {
    let (dtype, [n], batch) = (words.dtype()?, words.sizes(["n"])?, words.batch()?);
    let is_gemm = routine == "gemm-listed";
    let cols = if is_gemm { n } else { 1 };
    byte_count(dtype, &[batch, n, cols])?;
    anyhow::ensure!(batch <= 1 << 24, "a list may have at most 2^24 members");
    let forwards: Vec<_> = (0..batch).map(|member| member * n * cols).collect();
    let backwards = forwards.iter().rev().copied().collect();
    Ok(Box::new(Case {
        is_gemm,
        dtype,
        extents: [batch, n, cols],
        forwards,
        backwards,
    }))
}

impl Case {
    fn call<T: Scalar>(&self, stream: &mut Stream, arrays: &[Resident]) -> weftblas::Result<()> {
        let [batch, rows, cols] = self.extents;
        let [zero, one] = [Complex64::ZERO, Complex64::ONE].map(T::Acc::from_c64);
        let input = |index: usize| arrays[index].buffer::<T>().col_major(rows, cols);
        let output = arrays[arrays.len() - 1]
            .buffer::<T>()
            .col_major_mut(rows, cols)?;
        if !self.is_gemm {
            return stream.axpy_listed(
                &vec![one; batch],
                input(0)?.col(0)?,
                &self.backwards,
                output.col(0)?,
                &self.forwards,
            );
        }
        let places = self.backwards.iter().zip(&self.forwards);
        let members: Vec<_> = places
            .map(|(&from, &to)| GemmMember::new(one, zero, [from, from, to]))
            .collect();
        stream.gemm_listed(input(0)?, input(1)?, output, &members)
    }
}

impl Workload for Case {
    fn work(&self) -> Work {
        let elements = self.extents.iter().product::<usize>() as f64;
        match self.is_gemm {
            true => Work::products(elements * self.extents[1] as f64, self.dtype),
            false => Work::Bytes(3.0 * elements * self.dtype.size() as f64),
        }
    }

    fn arguments(&self) -> Vec<Argument> {
        let array = |_| Argument::random(self.dtype, Layout::packed(self.extents, Op::N));
        (0..2 + usize::from(self.is_gemm)).map(array).collect()
    }

    fn weftblas(&self, stream: &mut Stream, arrays: &[Resident]) -> weftblas::Result<()> {
        with_scalar!(self.dtype, T => self.call::<T>(stream, arrays))
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let [batch, depth, _] = self.extents;
        let arithmetic = Arithmetic::new(self.dtype, Inputs::Any);
        arrays[arrays.len() - 1].verify_sample(output, 1000, |[member, i, j]| {
            let from = batch - 1 - member;
            match self.is_gemm {
                true => arithmetic.dot(
                    (0..depth).map(|k| (arrays[0].get([from, i, k]), arrays[1].get([from, k, j]))),
                ),
                false => arithmetic.dot(
                    [arrays[0].get([from, i, 0]), arrays[1].get([member, i, 0])]
                        .map(|term| (Complex64::ONE, term)),
                ),
            }
        })
    }
}

//! Eigenvalues and the SVD, with vectors. Every library works on a copy of A.

use std::ptr;

use anyhow::{Result, ensure};
use weftblas::internals::call::Call;
use weftblas::{DType, Triangle};
use weftblas_check::{Array, Elements, Failure, Operand, Sample};

use super::factor::SAMPLED;
use super::peers::{Address, Cublas, OpenBlas, PeerCall, bind, cusolver_spectrum, ints};
use super::workload::{Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &[],
    gpu_extra: &[
        "syevd f32 N 4096",
        "syevd f64 N 4096",
        "gesdd f32 N 2048 2048",
        "gesdd f64 N 2048 2048",
        "syevd f64 N 32, batch 2000",
        "gesdd f64 N 32 32, batch 2000",
    ],
    cpu: &["syevd f64 N 1000", "gesdd f64 N 1000 1000"],
};

/// So many members of a batch are checked.
const MEMBERS: usize = 31;

/// A batch of column-major matrices with no gaps, and where their results go.
#[derive(Clone, Copy)]
pub struct Problem {
    /// For eigenvalues, whose vectors go to `u`.
    pub triangle: Option<Triangle>,
    pub dtype: DType,
    pub extents: [usize; 3],
    pub input: Address,
    pub values: Address,
    pub u: Address,
    pub v: Address,
}

impl Problem {
    pub fn bytes(&self) -> usize {
        self.extents.iter().product::<usize>() * self.dtype.size()
    }

    fn member(self, index: usize) -> Self {
        let ([_, m, n], size) = (self.extents, self.dtype.size());
        let at = |start: Address, bytes: usize| start.wrapping_byte_add(index * bytes);
        Self {
            extents: [1, m, n],
            input: at(self.input, m * n * size),
            values: at(self.values, m.min(n) * self.dtype.real().size()),
            u: at(self.u, m * m.min(n) * size),
            v: at(self.v, n * m.min(n) * size),
            ..self
        }
    }
}

pub struct Case(pub Call);

impl Case {
    fn triangle(&self) -> Option<Triangle> {
        (self.0.name() == "syevd").then(|| self.0.triangle())
    }

    fn for_peer(&self, arrays: &[Address]) -> Result<Problem> {
        ensure!(
            !self.0.ops[0].transposes(),
            "it takes column-major matrices only"
        );
        let parts = self.0.spectrum_parts(0);
        let at = |place: usize| {
            arrays[1].wrapping_byte_add(parts[place].offset * parts[place].dtype.size())
        };
        Ok(Problem {
            triangle: self.triangle(),
            dtype: self.0.dtype(),
            extents: self.0.operands()[0].extents,
            input: arrays[0],
            values: at(parts.len() - 1),
            u: at(0),
            v: at(1),
        })
    }
}

impl Workload for Case {
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let (batch, dtype) = (self.0.batch(), self.0.dtype());
        let parts = self.0.spectrum_parts(arrays[1].layout.offset);
        let count = batch.min(MEMBERS);
        (0..count).try_for_each(|place| {
            let member = place * (batch - 1) / (count - 1).max(1);
            let start =
                |place: usize| parts[place].offset + member * parts[place].strides[0] as usize;
            let matrix = |place: usize, [rows, cols]: [usize; 2]| {
                let start = start(place);
                Elements::new([rows, cols], move |i, j| output.get(start + i + j * rows))
            };
            let (a, first) = (Elements::of(&arrays[0], member), start(parts.len() - 1));
            let (m, n, k) = (a.rows, a.cols, a.rows.min(a.cols));
            let values = Vec::from_iter((first..first + k).map(|at| match dtype.is_complex() {
                true => [output.get(at / 2).re, output.get(at / 2).im][at % 2],
                false => output.get(at).re,
            }));
            let (u, v) = (matrix(0, [m, k]), matrix(1, [n, k]));
            if let Some(triangle) = self.triangle() {
                return Sample::new(a.hermitian(triangle), dtype, SAMPLED).eigenpairs(&values, &u);
            }
            // Each library stores V in its own way: ours, cuSOLVER's and LAPACK's.
            let judge = Sample::new(a, dtype, SAMPLED);
            let forms = [v.adjoint(), matrix(1, [k, n])];
            judge.svd(&values, &u, &v.transpose()).or_else(|failure| {
                let fits = forms.iter().any(|vh| judge.svd(&values, &u, vh).is_ok());
                fits.then_some(()).ok_or(failure)
            })
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        cusolver_spectrum::spectrum(peer, self.for_peer(arrays)?)
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let problem @ Problem {
            dtype,
            extents: [batch, rows, cols],
            ..
        } = self.for_peer(arrays)?;
        ensure!(!dtype.is_complex(), "it is compared in real types only");
        let name = OpenBlas::symbol(dtype, self.0.name())?;
        let len = 5 * rows.min(cols).pow(2) + 256 * (rows + cols);
        let [m, n, k, room] = ints([rows, cols, rows.min(cols), len])?;
        // The status, the copy of A, and two workspaces. An element is at least as large as an integer.
        let mut owned = [1, rows * cols, len, len].map(|len| Array::zeros(dtype, len));
        let [info, copy, work, integers] =
            owned.each_mut().map(|array| array.bytes_mut().as_mut_ptr());
        let solve = |own @ Problem { values, u, v, .. }: Problem| {
            let a = if own.triangle.is_some() {
                u.cast()
            } else {
                copy
            };
            let uplo = if own.triangle == Some(Triangle::Upper) {
                c"U"
            } else {
                c"L"
            }
            .as_ptr();
            let (with_vectors, thin) = (c"V".as_ptr(), c"S".as_ptr());
            // SAFETY: LAPACK takes everything by pointer, but for strings' lengths, and the arrays have these sizes.
            let mut call = unsafe {
                match own.triangle {
                    Some(_) => bind!(peer.library, &name, (
                        with_vectors, uplo, &raw const n, a, &raw const n, values, work, &raw const room, integers,
                        &raw const room, info, 1usize, 1usize
                    ) -> ()),
                    None => bind!(peer.library, &name, (
                        thin, &raw const m, &raw const n, a, &raw const m, values, u, &raw const m, v, &raw const k,
                        work, &raw const room, integers, info, 1usize
                    ) -> ()),
                }
            };
            anyhow::Ok(move || {
                // SAFETY: these are two arrays of this size.
                unsafe { ptr::copy_nonoverlapping::<u8>(own.input.cast(), a, own.bytes()) };
                call()
            })
        };
        let calls = (0..batch).map(|index| solve(problem.member(index)));
        let mut calls = calls.collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            let _in_use = &owned;
            calls.iter_mut().try_for_each(|call| call())
        }))
    }
}

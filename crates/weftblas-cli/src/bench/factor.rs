//! Cholesky, LU and QR. Every library copies A to the output and factors that, so a call can be repeated.

use std::ptr;

use anyhow::{Result, ensure};
use fastrand::Rng;
use weftblas::internals::call::Call;
use weftblas::{DType, Triangle};
use weftblas_check::{Array, Elements, Failure, Inputs, Layout, Operand, Sample, random_value};

use super::peers::{Address, Cublas, OpenBlas, PeerCall, bind, cusolver, ints};
use super::workload::{Argument, Family, Workload};

pub const FAMILY: Family = Family {
    gpu: &[],
    gpu_extra: &[
        "potrf f32 N 8192",
        "potrf f64 N 8192",
        "getrf f32 N 8192 8192",
        "getrf f64 N 8192 8192",
        "geqrf f32 N 8192 8192",
        "geqrf f64 N 8192 8192",
        "geqrf f64 N 262144 128",
        "potrf f32 N 32, batch 10000",
        "getrf f64 N 512 512, batch 64",
        "geqrf f32 N 128 128, batch 1000",
    ],
    cpu: &[
        "potrf f64 N 2000",
        "getrf f64 N 2000 2000",
        "geqrf f64 N 2000 2000",
    ],
};

/// A batch has at most so many different positive definite members, and so many are checked.
const MEMBERS: usize = 31;
/// The rows and columns of a member that are checked.
pub const SAMPLED: usize = 12;
/// Columns of workspace for `geqrf`: more than its blocks are wide.
const QR_WORKSPACE: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Cholesky(Triangle),
    Lu,
    Qr,
}

/// A batch of column-major matrices with no gaps, as LAPACK's relatives take it.
#[derive(Clone, Copy)]
pub struct Problem {
    pub routine: &'static str,
    pub method: Method,
    pub dtype: DType,
    pub extents: [usize; 3],
    pub input: Address,
    pub output: Address,
}

impl Problem {
    pub fn bytes(&self) -> usize {
        self.extents.iter().product::<usize>() * self.dtype.size()
    }

    /// Each matrix of the output.
    pub fn members(&self) -> Vec<Address> {
        let [batch, ..] = self.extents;
        Vec::from_iter((0..batch).map(|member| {
            self.output
                .wrapping_byte_add(member * (self.bytes() / batch))
        }))
    }
}

pub struct Case {
    call: Call,
    method: Method,
}

impl Case {
    pub fn new(call: &Call) -> Self {
        let method = match call.name() {
            "potrf" => Method::Cholesky(call.triangle()),
            "getrf" => Method::Lu,
            _ => Method::Qr,
        };
        Self {
            call: *call,
            method,
        }
    }

    fn for_peer(&self, arrays: &[Address]) -> Result<Problem> {
        ensure!(
            !self.call.ops[0].transposes(),
            "it takes column-major matrices only"
        );
        Ok(Problem {
            routine: self.call.name(),
            method: self.method,
            dtype: self.call.dtype(),
            extents: self.call.operands()[0].extents,
            input: arrays[0],
            output: arrays[1],
        })
    }
}

/// Either triangle is that of a positive definite matrix. A larger diagonal would hide errors elsewhere.
fn definite(dtype: DType, layout: Layout) -> Operand {
    let ([batch, order, _], [between, down, across]) =
        (layout.extents, layout.strides.map(isize::unsigned_abs));
    let (mut rng, diagonal) = (Rng::with_seed(0), 3.0 * (order as f64).sqrt() + 2.0);
    let element = |place: usize| match (place + between - layout.offset) % between % (down + across)
    {
        0 => diagonal.into(),
        _ => random_value(Inputs::Random, &mut rng),
    };
    // The contents repeat: a batch after some members, and one matrix after some steps down its diagonal.
    let period = MEMBERS * if batch == 1 { down + across } else { between };
    Operand {
        array: Array::from_fn(dtype, period.min(between * batch), element).into(),
        layout,
    }
}

impl Workload for Case {
    fn prepare(&self, arguments: &mut [Argument]) {
        if let Method::Cholesky(_) = self.method {
            let Argument { dtype, layout, .. } = arguments[0];
            arguments[0].contents = Some(Box::new(move || definite(dtype, layout)));
        }
    }

    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let layout @ Layout {
            extents: [_, rows, cols],
            ..
        } = arrays[1].layout;
        let (batch, dtype) = (self.call.batch(), self.call.dtype());
        let count = batch.min(MEMBERS);
        (0..count).try_for_each(|place| {
            let member = place * (batch - 1) / (count - 1).max(1);
            let (a, factors) = (
                Elements::of(&arrays[0], member),
                Elements::new([rows, cols], move |i, j| {
                    output.get(layout.position([member, i, j]))
                }),
            );
            match self.method {
                Method::Cholesky(triangle) => {
                    Sample::new(a.hermitian(triangle), dtype, SAMPLED).cholesky(&factors, triangle)
                }
                Method::Lu => Sample::new(a, dtype, SAMPLED).lu_in_any_order(&factors),
                Method::Qr => Sample::new(a, dtype, SAMPLED).r_alone(&factors),
            }
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        cusolver::factorisation(peer, self.for_peer(arrays)?)
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        let problem @ Problem {
            dtype,
            extents: [_, rows, cols],
            ..
        } = self.for_peer(arrays)?;
        let name = OpenBlas::symbol(dtype, problem.routine)?;
        let [m, n, room] = ints([rows, cols, cols * QR_WORKSPACE])?;
        // The status, the pivots or τ, and the workspace. An element is at least as large as an integer.
        let mut owned = [1, cols, cols * QR_WORKSPACE].map(|len| Array::zeros(dtype, len));
        let [info, list, workspace] = owned.each_mut().map(|array| array.bytes_mut().as_mut_ptr());
        let factor = |a: Address| {
            // SAFETY: LAPACK takes everything by pointer, but for a string's length, and the arrays have these sizes.
            anyhow::Ok(unsafe {
                match problem.method {
                    Method::Cholesky(triangle) => {
                        let uplo = if triangle == Triangle::Upper {
                            c"U"
                        } else {
                            c"L"
                        }
                        .as_ptr();
                        bind!(peer.library, &name, (uplo, &raw const n, a, &raw const m, info, 1usize) -> ())
                    }
                    Method::Lu => {
                        bind!(peer.library, &name, (&raw const m, &raw const n, a, &raw const m, list, info) -> ())
                    }
                    Method::Qr => bind!(peer.library, &name, (
                        &raw const m, &raw const n, a, &raw const m, list, workspace, &raw const room, info
                    ) -> ()),
                }
            })
        };
        let mut calls = problem
            .members()
            .into_iter()
            .map(factor)
            .collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            let _in_use = &owned;
            // SAFETY: these are two arrays of this size.
            unsafe {
                ptr::copy_nonoverlapping::<u8>(
                    problem.input.cast(),
                    problem.output.cast(),
                    problem.bytes(),
                )
            };
            calls.iter_mut().try_for_each(|call| call())
        }))
    }
}

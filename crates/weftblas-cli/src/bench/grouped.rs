//! The product of a mixture of experts: groups that share the columns of B and of C.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use weftblas::DType;
use weftblas::internals::call::{Call, Flag};
use weftblas_check::{Array, Failure, Inputs, Operand, Product};

use super::peers::{Address, Cublas, OpenBlas, Peer, PeerCall, bind, ints};
use super::pool::Contents;
use super::product;
use super::workload::Workload;

#[derive(Clone)]
pub struct Case {
    call: Call,
    /// Each group's columns.
    counts: Vec<usize>,
    /// The peer makes a call for each group.
    loops: bool,
}

impl Case {
    pub fn new(call: &Call) -> Self {
        Self {
            call: *call,
            counts: call.counts().unwrap_or_default(),
            loops: false,
        }
    }

    /// Each group that is not empty as a product of its own, with its A, B and C.
    fn products(&self, arrays: &[Address]) -> Result<Vec<(Call, [Address; 3])>> {
        ensure!(
            !self.call.ops[1].transposes(),
            "it is compared on a B that is not transposed"
        );
        let ([m, _, k, ..], operands, mut first) = (self.call.sizes, self.call.operands(), 0);
        let product = |(group, &count): (usize, &usize)| {
            let starts = [group * m * k, first * k, first * m];
            first += count;
            let call = Call {
                sizes: [m, count, k, 1, 1, 1, 1, 1],
                ..self.call.with(Flag::Grouped, false)
            };
            (count > 0).then(|| {
                (
                    call,
                    [0, 1, 2].map(|at| {
                        arrays[at].wrapping_byte_add(starts[at] * operands[at].dtype.size())
                    }),
                )
            })
        };
        Ok(self.counts.iter().enumerate().filter_map(product).collect())
    }

    fn looping(
        &self,
        arrays: &[Address],
        bind: impl Fn(product::Case, &[Address]) -> Result<PeerCall>,
    ) -> Result<PeerCall> {
        let products = self.products(arrays)?.into_iter();
        let calls = products.map(|(call, arrays)| bind(product::Case::new(&call), &arrays));
        let mut calls = calls.collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            calls.iter_mut().try_for_each(|call| call())
        }))
    }
}

impl Workload for Case {
    fn verify(&self, arrays: &[Operand], output: &Array) -> Result<(), Failure> {
        let product = Product {
            beta: self.call.factors()[1],
            ..Product::PLAIN
        };
        arrays[2].verify_sample(output, 300, |index @ [_, row, col]| {
            let mut end = 0;
            let has_column = |count: &usize| {
                end += count;
                end > col
            };
            let group = self.counts.iter().position(has_column).unwrap_or_default();
            product.expected(
                product.sum(Inputs::Random, &arrays[0], &arrays[1], [group, row, col]),
                &arrays[2],
                None,
                index,
            )
        })
    }

    fn other_way(&self, _: bool) -> Option<Box<dyn Workload>> {
        (!self.loops).then(|| {
            Box::new(Self {
                loops: true,
                ..self.clone()
            }) as _
        })
    }

    fn cublas(&self, peer: &Cublas, arrays: &[Address]) -> Result<PeerCall> {
        if self.loops {
            return self.looping(arrays, |case, arrays| case.cublas(peer, arrays));
        }
        let (
            products,
            Call {
                ops,
                precision,
                sizes: [m, _, k, ..],
                ..
            },
        ) = (self.products(arrays)?, self.call);
        let ([groups, m, k, one], op) = (ints([products.len(), m, k, 1])?, ops.map(Cublas::op));
        let lda = if ops[0].transposes() { k } else { m };
        let [op_a, op_b, ms, ks, ldas, ones] =
            [op[0], op[1], m, k, lda, one].map(|all| vec![all; products.len()]);
        let ns = Vec::from_iter(products.iter().map(|(call, _)| call.sizes[1] as c_int));
        let [alphas, betas] = self
            .call
            .factors()
            .map(|factor| Array::from_fn(precision.sum, products.len(), |_| factor));
        let pointers = (0..3).map(|operand| {
            let period = Vec::from_iter(
                products
                    .iter()
                    .flat_map(|(_, arrays)| arrays[operand].addr().to_ne_bytes()),
            );
            peer.upload(Contents {
                dtype: DType::F64,
                period: &period,
                size: period.len(),
            })
        });
        let pointers = pointers.collect::<Result<Vec<_>>>()?;

        let lists = [op_a, op_b, ms, ns, ks, ldas, ones];
        let [op_a, op_b, m, n, k, lda, sizes] = lists.each_ref().map(|list| list.as_ptr());
        let ([alpha, beta], [a, b, c]) = (
            [&alphas, &betas].map(|own| own.bytes().as_ptr()),
            [0, 1, 2].map(|at| pointers[at].address),
        );
        let (input, output) = (
            Cublas::data_type(precision.a)?,
            Cublas::data_type(precision.output)?,
        );
        let (handle, compute) = (peer.handle, Cublas::compute_type(precision.a, false));
        // SAFETY: the types are those of cublas_api.h, and the lists live as long as the call.
        let mut call = unsafe {
            bind!(peer.library, "cublasGemmGroupedBatchedEx", (
                handle, op_a, op_b, m, n, k, alpha, a, input, lda, b, input, k, beta, c, output, m, groups, sizes, compute
            ) -> c_int)
        };
        Ok(Box::new(move || {
            let _in_use = (&lists, &alphas, &betas, &pointers);
            call()
        }))
    }

    fn openblas(&self, peer: &OpenBlas, arrays: &[Address]) -> Result<PeerCall> {
        ensure!(self.loops, "it has no such routine");
        self.looping(arrays, |case, arrays| case.openblas(peer, arrays))
    }
}

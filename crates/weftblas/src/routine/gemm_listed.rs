//! Batches of products whose members are given by a list.

use num_complex::Complex64;

use super::gemm::Product;
use crate::family::gemm::Form;
use crate::runtime::{Listed, MatMut, MatRef, Stream, View};
use crate::types::{Layout, Result, Scalar};

/// One product of [`Stream::gemm_listed`].
#[derive(Clone, Copy, Debug)]
pub struct GemmMember<Acc> {
    alpha: Acc,
    beta: Acc,
    offsets: [usize; 3],
}

impl<Acc: Scalar> GemmMember<Acc> {
    /// Its factors, and how many elements its A, B and C lie after the views that all members share.
    pub fn new(alpha: Acc, beta: Acc, offsets: [usize; 3]) -> Self {
        Self {
            alpha,
            beta,
            offsets,
        }
    }
}

impl Stream {
    /// Cᵢ ← αᵢ·Aᵢ·Bᵢ + βᵢ·Cᵢ for each member i: [`gemm`](Self::gemm) on a batch that need not be
    /// evenly spaced. No Cᵢ may share an element with another, or with any input.
    pub fn gemm_listed<T: Scalar>(
        &mut self,
        a: MatRef<'_, T>,
        b: MatRef<'_, T>,
        c: MatMut<'_, T>,
        members: &[GemmMember<T::Acc>],
    ) -> Result<()> {
        let views = [a.view, b.view, c.view];
        let offsets = [0, 1, 2].map(|operand| {
            members
                .iter()
                .map(|member| member.offsets[operand])
                .collect::<Vec<_>>()
        });
        let [a, b, c] = [0, 1, 2].map(|operand| Listed {
            name: ["a", "b", "c"][operand],
            view: views[operand],
            offsets: &offsets[operand],
        });
        Product::new(Complex64::ONE, a.view, b.view, Complex64::ZERO, c.view).check_shapes()?;
        self.check_listed(members.len(), &c, &[a, b])?;
        self.gemm_members(views, members)
    }

    /// [`gemm_listed`](Self::gemm_listed) on operands that have been checked.
    pub(super) fn gemm_members<Acc: Scalar>(
        &mut self,
        views: [View<'_>; 3],
        members: &[GemmMember<Acc>],
    ) -> Result<()> {
        if views[2].layout.is_empty() {
            return Ok(());
        }

        // Members with α = 0 must not read their inputs, so they go apart.
        for has_terms in [true, false] {
            let sums = |member: &&GemmMember<Acc>| {
                member.alpha.to_c64() != Complex64::ZERO && views[0].layout.cols > 0
            };
            let chosen: Vec<_> = members
                .iter()
                .filter(|member| sums(member) == has_terms)
                .collect();
            if chosen.is_empty() {
                continue;
            }
            let [a, b, c] = [0, 1, 2].map(|operand| {
                as_batch(
                    views[operand],
                    chosen.iter().map(|member| member.offsets[operand]),
                )
            });
            let product = Product {
                form: Form::Listed,
                ..Product::new(Complex64::ONE, a, b, Complex64::ZERO, c)
            };
            if has_terms {
                self.note_product(&product);
            }
            let problem = product.problem();
            let list: Vec<_> = chosen
                .iter()
                .map(|member| problem.member(member.offsets, [member.alpha, member.beta]))
                .collect();
            let list = self.send_list(&list)?;
            self.run_product(&problem, has_terms, &[a.memory, b.memory, c.memory, &list])?;
        }
        Ok(())
    }
}

/// A batch with no stride, which counts as aligned only if all its offsets are.
fn as_batch(view: View<'_>, mut offsets: impl ExactSizeIterator<Item = usize>) -> View<'_> {
    let batch = offsets.len();
    let base_aligned = view.layout.base_aligned
        && offsets.all(|offset| offset.is_multiple_of(view.dtype.full_run()));
    view.with(Layout {
        batch,
        batch_stride: 0,
        base_aligned,
        ..view.layout
    })
}

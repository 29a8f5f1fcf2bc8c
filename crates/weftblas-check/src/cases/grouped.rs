//! Products of different sizes in one launch: lists of them, and groups that share the rows of one C.

use fastrand::Rng;
use weftblas::internals::Force;
use weftblas::{Complex64, DType, Scalar, Stream};

use super::POISON;
use super::gemm::{LARGE, any_cut, key};
use super::product::Form;
use crate::Op::{C, N, T};
use crate::Spacing::{Aligned, Scattered, Unaligned};
use crate::{
    Case, Expected, Failure, Group, Index, Inputs, Layout, Op, Operand, Product, Resident, Scope,
    random_value, with_scalar,
};

pub fn groups(scope: &Scope) -> Vec<Group> {
    let mut groups = Vec::new();
    let rng = &mut scope.rng("grouped");
    for dtype in scope.dtypes() {
        // As column-major products, in which a mixture's tokens are the columns of B and of C.
        let mut forms = [
            (Form::gemm(dtype, [T, N], [Aligned; 3]), N),
            (Form::gemm(dtype, [N, N], [Aligned; 3]), T),
            (Form::gemm(dtype, [N, C], [Unaligned; 3]), N),
            (Form::gemm(dtype, [C, T], [Scattered; 3]), T),
        ];
        // Each form costs two programs of each kernel.
        let count = if dtype == DType::BF16 && !scope.quick {
            forms.len()
        } else {
            1
        };
        if count == 1 {
            rng.shuffle(&mut forms);
        }
        for &(form, output_order) in &forms[..count] {
            let key = key(&form, LARGE);
            let configs = key
                .family
                .kernels()
                .iter()
                .filter_map(|kernel| scope.config(kernel, &key, rng));
            let mut configs = Vec::from_iter(configs.map(Some));
            configs.extend(scope.includes_tuned().then_some(None));
            for config in configs {
                let tile = config.map_or([64, 64, 32], |config| scope.tile(&config));
                let sides = tile.map(|side| {
                    if scope.affords(1 << 20) {
                        side.min(256)
                    } else {
                        side.min(12)
                    }
                });
                // Tensor copies cannot read a list.
                let takes_lists = config.is_none_or(|config| config.kernel.name != "wgmma");
                for routine in ["grouped-rows"]
                    .into_iter()
                    .chain(takes_lists.then_some("grouped"))
                {
                    let case = |round: usize| {
                        let trial = Trial::new(form, output_order, sides, round, rng);
                        let details = format!(
                            "{:?}{:?}{output_order:?} {} round {round}",
                            form.ops[0], form.ops[1], form.spacings[0]
                        );
                        let mut case = Case::new(
                            routine,
                            config.map(Force::Config),
                            dtype,
                            details,
                            move |stream| match routine {
                                "grouped" => trial.list(stream),
                                _ => trial.rows(stream),
                            },
                        );
                        case.cut = any_cut(tile, rng);
                        case
                    };
                    groups.push((0..if scope.quick { 3 } else { 5 }).map(case).collect());
                }
            }
        }
    }
    groups
}

#[derive(Clone, Copy)]
struct Trial {
    form: Form,
    output_order: Op,
    /// Sizes are drawn up to a few times these.
    sides: [usize; 3],
    round: usize,
    product: Product,
    seed: u64,
}

impl Trial {
    fn new(form: Form, output_order: Op, sides: [usize; 3], round: usize, rng: &mut Rng) -> Self {
        let [alpha, beta] = [(); 2]
            .map(|()| crate::round(form.dtype.accumulator(), random_value(Inputs::Any, rng)));
        let beta = if round.is_multiple_of(2) {
            Complex64::ZERO
        } else {
            beta
        };
        Self {
            form,
            output_order,
            sides,
            round,
            product: Product {
                alpha,
                beta,
                ..Product::PLAIN
            },
            seed: rng.u64(..),
        }
    }

    /// m, n and k, up to these multiples of its sides.
    fn sizes(&self, most: [usize; 3], rng: &mut Rng) -> [usize; 3] {
        let sizes = [0, 1, 2].map(|axis| rng.usize(2..=(most[axis] * self.sides[axis] / 2).max(2)));
        let [m, n, k] = self.form.fit(sizes, self.sides);
        [
            m,
            if self.form.spacings[2] == Aligned && self.output_order == T {
                n.next_multiple_of(8)
            } else {
                n
            },
            k,
        ]
    }

    /// A, B and C.
    fn operands(&self, [m, n, k]: [usize; 3], members: usize, rng: &mut Rng) -> [Operand; 3] {
        let Form {
            dtype,
            ops,
            spacings,
            ..
        } = self.form;
        let [a, b] = [([members, m, k], 0), ([1, k, n], 1)].map(|(extents, side)| {
            let layout = Layout::new(extents, ops[side], spacings[side], rng);
            Operand::input(dtype, layout, |_| random_value(Inputs::Any, rng))
        });
        let layout = Layout::new([1, m, n], self.output_order, spacings[2], rng);
        let old = |_| {
            if self.product.beta == Complex64::ZERO {
                POISON
            } else {
                random_value(Inputs::Any, rng)
            }
        };
        [a, b, Operand::output(dtype, layout, old)]
    }

    /// An element of C, whose column is multiplied by this member of A, or by none.
    fn expected(
        &self,
        [a, b, c]: &[Operand; 3],
        member: Option<usize>,
        index @ [_, row, col]: Index,
    ) -> Expected {
        let sum = member.map(|member| self.product.sum(Inputs::Any, a, b, [member, row, col]));
        self.product.expected(
            sum.unwrap_or(Expected::exact(Complex64::ZERO)),
            c,
            None,
            index,
        )
    }

    fn rows(&self, stream: &mut Stream) -> Result<(), Failure> {
        let rng = &mut Rng::with_seed(self.seed);
        let [m, n, k] = self.sizes([3, 7, 5], rng);
        // More groups than the work-items that number them.
        let (groups, m) = if self.round == 2 {
            (150, m.min(16))
        } else {
            (rng.usize(1..7), m)
        };
        let operands = self.operands([m, n, k], groups, rng);
        let count = |_| match rng.u8(..8) {
            0 | 1 => 0,
            2 if self.round > 0 => -rng.i32(1..),
            3 if self.round == 1 => i32::MAX,
            _ => rng.usize(..=3 * n / groups) as i32,
        };
        let counts = Vec::from_iter((0..groups).map(count));
        let lines =
            |(group, &count): (usize, &i32)| std::iter::repeat_n(group, count.max(0) as usize);
        let members = Vec::from_iter(counts.iter().enumerate().flat_map(lines).take(n));

        let [b, a] = [0, 1].map(|side| operands[side].transposed().upload(stream));
        let (a, b, counts) = (a?, b?, stream.upload(&counts)?);
        let call = |stream: &mut Stream, c: &Resident| {
            with_scalar!(self.form.dtype, T => {
                let [alpha, beta] = [self.product.alpha, self.product.beta].map(Scalar::from_c64);
                stream.gemm_grouped_rows::<T, T>(alpha, a.matrix()?, counts.vector(), b.matrix()?, beta, c.matrix_mut()?)
            })
        };
        let expected = |[_, col, row]: Index| {
            self.expected(&operands, members.get(col).copied(), [0, row, col])
        };
        operands[2].transposed().check_call(stream, call, expected)
    }

    fn list(&self, stream: &mut Stream) -> Result<(), Failure> {
        let rng = &mut Rng::with_seed(self.seed);
        // More buffers than one launch takes.
        let (count, most) = if self.round == 2 {
            (25, [1, 1, 2])
        } else {
            (rng.usize(1..6), [3, 3, 5])
        };
        let draw = |_| {
            let mut sizes = self.sizes(most, rng);
            if self.round > 0 && rng.u8(..4) == 0 {
                sizes[rng.usize(..3)] = 0;
            }
            self.operands(sizes, 1, rng)
        };
        let products = Vec::from_iter((0..count).map(draw));
        let residents = products
            .iter()
            .flatten()
            .map(|operand| operand.upload(stream));
        let residents = residents.collect::<Result<Vec<_>, _>>()?;
        with_scalar!(self.form.dtype, T => {
            let views = residents.chunks(3).map(|own| Ok((own[0].matrix()?, own[1].matrix()?, own[2].matrix_mut()?)));
            let [alpha, beta] = [self.product.alpha, self.product.beta].map(Scalar::from_c64);
            stream.gemm_grouped::<T, T>(alpha, beta, &views.collect::<weftblas::Result<Vec<_>>>()?)?;
        });
        products
            .iter()
            .zip(residents.chunks(3))
            .try_for_each(|(operands, own)| {
                operands[2].verify(own[2].download(stream)?, |index| {
                    self.expected(operands, Some(0), index)
                })
            })
    }
}

//! GEMM on listed batches: members in any order, each with its own factors.

use fastrand::Rng;
use weftblas::{Complex64, DType, GemmMember, MatRef, Matrix, Result, Scalar, Stream};

use super::{SPACINGS, Subject, Trial, factor, inputs_for, shapes_around};
use crate::Op::{N, T};
use crate::cases::POISON;
use crate::cases::product::Form;
use crate::{
    Expected, Failure, Index, Layout, Op, Operand, Product, Resident, Scope, random_value,
    with_scalar,
};

pub(super) const SUBJECT: Subject = Subject {
    name: "listed",
    family: "gemm",
    ops: &[[N, N], [N, T], [T, N], [T, T]],
    around_tile,
    assorted,
};

fn around_tile(scope: &Scope, form: Form, tile: [usize; 3], rng: &mut Rng) -> Vec<Trial> {
    let shapes = shapes_around(scope, tile, rng).into_iter();
    shapes
        .map(|sizes| Batch::draw(form, form.fit(sizes, tile), rng.usize(2..4), rng).trial())
        .collect()
}

fn assorted(scope: &Scope, dtype: DType, rng: &mut Rng) -> Vec<Trial> {
    let mut shapes = vec![
        ([40, 24, 32], 9),
        ([16, 16, 16], 300),
        ([7, 5, 0], 4),
        ([0, 5, 3], 2),
        ([4, 4, 4], 0),
        ([1, 33, 70], 5),
    ];
    if !scope.quick {
        shapes.extend([
            ([33, 1, 70], 5),
            ([130, 70, 45], 4),
            ([1, 1, 1], 7),
            ([3, 2, 5], 70_000),
        ]);
    }
    let batch = |(index, (sizes, count))| {
        let ops = [(); 2].map(|()| Op::ALL[rng.usize(..4)]);
        let spacing = if index < 2 {
            SPACINGS[1]
        } else {
            SPACINGS[rng.usize(..5)]
        };
        let drawn = Batch::draw(Form::gemm(dtype, ops, [spacing; 3]), sizes, count, rng);
        Batch {
            by_rows: rng.bool(),
            has_odd_offsets: index == 0,
            has_zero_alphas: true,
            ..drawn
        }
        .trial()
    };
    shapes.into_iter().enumerate().map(batch).collect()
}

#[derive(Clone, Copy)]
struct Batch {
    form: Form,
    sizes: [usize; 3],
    count: usize,
    by_rows: bool,
    /// Only the list spoils the alignment.
    has_odd_offsets: bool,
    has_zero_alphas: bool,
    seed: u64,
}

/// One product, and which matrix of each operand's array it takes.
struct Member {
    product: Product,
    places: [usize; 3],
}

impl Batch {
    fn draw(form: Form, sizes: [usize; 3], count: usize, rng: &mut Rng) -> Self {
        Self {
            form,
            sizes,
            count,
            by_rows: false,
            has_odd_offsets: false,
            has_zero_alphas: false,
            seed: rng.u64(..),
        }
    }

    fn trial(self) -> Trial {
        let Self {
            form:
                Form {
                    ops: [a, b],
                    spacings,
                    ..
                },
            sizes: [m, n, k],
            count,
            ..
        } = self;
        let order = if self.by_rows { " by-rows" } else { "" };
        Trial {
            work: count * m * n * k.max(1),
            details: format!(
                "{a:?}{b:?} {} {m}x{n}x{k} batch={count}{order}",
                spacings[0]
            ),
            body: Box::new(move |stream| self.run(stream)),
        }
    }

    /// Each array has one matrix more than the list. That of C is left out, and those of A and B are NaN.
    fn members(&self, rng: &mut Rng) -> Vec<Member> {
        let (dtype, inputs) = (self.form.dtype, inputs_for(self.sizes[2]));
        let mut outputs: Vec<_> = (0..=self.count).collect();
        rng.shuffle(&mut outputs);
        let member = |&output: &usize| {
            let [alpha, beta] = [self.has_zero_alphas, true].map(|may_be_zero| {
                match may_be_zero && rng.u8(..4) == 0 {
                    true => Complex64::ZERO,
                    false => factor(dtype, inputs, rng),
                }
            });
            let mut input = || {
                if alpha == Complex64::ZERO {
                    self.count
                } else {
                    rng.usize(..self.count)
                }
            };
            Member {
                product: Product {
                    alpha,
                    beta,
                    ..Product::PLAIN
                },
                places: [input(), input(), output],
            }
        };
        outputs[1..].iter().map(member).collect()
    }

    fn run(&self, stream: &mut Stream) -> Result<(), Failure> {
        let (form, [m, n, k], rng) = (self.form, self.sizes, &mut Rng::with_seed(self.seed));
        let (members, inputs) = (self.members(rng), inputs_for(k));
        let mut writers = vec![None; self.count + 1];
        members
            .iter()
            .for_each(|member| writers[member.places[2]] = Some(member));

        let shapes = [
            ([m, k], form.ops[0]),
            ([k, n], form.ops[1]),
            ([m, n], if self.by_rows { T } else { N }),
        ];
        let [a, b, c] = shapes.map(|([rows, cols], op)| {
            let mut layout = Layout::new([self.count + 1, rows, cols], op, form.spacings[0], rng);
            layout.strides[0] += isize::from(self.has_odd_offsets);
            layout.buffer_len += usize::from(self.has_odd_offsets) * self.count;
            layout
        });
        let mut value = |is_read: bool| {
            if is_read {
                random_value(inputs, rng)
            } else {
                POISON
            }
        };
        let [a, b] = [a, b].map(|layout| {
            Operand::input(form.dtype, layout, |[place, ..]| value(place < self.count))
        });
        let c = Operand::output(form.dtype, c, |[place, ..]| {
            value(
                writers[place].is_none_or(|member: &Member| member.product.beta != Complex64::ZERO),
            )
        });

        let expected = |index @ [place, row, col]: Index| {
            let Some(Member { product, places }) = writers[place] else {
                return Expected::exact(c.get(index));
            };
            let factors = |step| (a.get([places[0], row, step]), b.get([places[1], step, col]));
            product.expected(
                product
                    .arithmetic(form.dtype, inputs)
                    .dot((0..k).map(factors)),
                &c,
                None,
                index,
            )
        };
        let (left, right) = (a.upload(stream)?, b.upload(stream)?);
        let call = |stream: &mut Stream, output: &_| with_scalar!(form.dtype, S => enqueue::<S>(stream, [&left, &right, output], &members));
        c.check_call(stream, call, expected)
    }
}

fn enqueue<S: Scalar>(
    stream: &mut Stream,
    [a, b, c]: [&Resident; 3],
    members: &[Member],
) -> Result<()> {
    // Offsets cannot be negative, so they count from the matrix that lies first.
    let layouts = [a.layout, b.layout, c.layout];
    let first = layouts.map(|layout| {
        if layout.strides[0] < 0 {
            members.len()
        } else {
            0
        }
    });
    let listed = |Member { product, places }: &Member| {
        let offsets = [0, 1, 2].map(|array| {
            places[array].abs_diff(first[array]) * layouts[array].strides[0].unsigned_abs()
        });
        GemmMember::new(
            S::Acc::from_c64(product.alpha),
            S::Acc::from_c64(product.beta),
            offsets,
        )
    };
    let [a, b] = [(a, first[0]), (b, first[1])].map(|(input, place)| {
        let view: MatRef<'_, S> = member_of(input, place)?;
        Ok::<_, weftblas::Error>(if input.layout.conjugate {
            view.conjugate()
        } else {
            view
        })
    });
    let (a, b, c) = (a?, b?, member_of(c, first[2])?);
    stream.gemm_listed(a, b, c, &members.iter().map(listed).collect::<Vec<_>>())
}

fn member_of<S: Scalar, Access>(array: &Resident, place: usize) -> Result<Matrix<'_, S, Access>> {
    let Layout {
        extents: [_, rows, cols],
        strides: [_, down, across],
        ..
    } = array.layout;
    Matrix::new(
        array.buffer(),
        array.layout.position([place, 0, 0]),
        [rows, cols],
        [down, across],
    )
}

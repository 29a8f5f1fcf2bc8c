//! Calls on small whole numbers, whose results are exact in any order of summation.

use weftblas::internals::call::{AnyMatrix, Call, Operand};
use weftblas::{Buffer, DType, MatRef, Result, Scalar, Stream, Vector, f16};

/// The order of the square matrices, which trmm splits into blocks on a CPU.
pub const ORDER: usize = 104;
/// The columns of most outputs.
pub const COLS: usize = 16;
/// The elements that a call may write.
pub const SLOT: usize = ORDER * COLS;
/// A sum of this length takes two kernels.
pub const LONG: usize = 1 << 18;
const DEEP: usize = LONG / 16;

pub fn same(got: &[f32], wanted: &[f32]) -> bool {
    // Bytes compare quickly, but tell 0 from -0.
    let bytes = bytemuck::cast_slice::<f32, u8>;
    bytes(got) == bytes(wanted) || got == wanted
}

/// Random inputs. Every operand starts at their first element.
pub struct Numbers(pub Vec<f32>);

/// [`Numbers`] on a device.
pub struct Inputs {
    pub singles: Buffer<f32>,
    halves: Buffer<f16>,
}

impl Numbers {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self((0..LONG).map(|_| f32::from(rng.i8(-2..=2))).collect())
    }

    pub fn upload(&self, stream: &Stream) -> Result<Inputs> {
        let halves: Vec<_> = self.0[..ORDER * ORDER]
            .iter()
            .copied()
            .map(f16::from_f32)
            .collect();
        Ok(Inputs {
            singles: stream.upload(&self.0)?,
            halves: stream.upload(&halves)?,
        })
    }

    pub fn at(&self, i: usize, j: usize) -> f32 {
        self.0[i + j * ORDER]
    }

    pub fn lower(&self, i: usize, j: usize) -> f32 {
        if j < i {
            self.at(i, j)
        } else {
            f32::from(i == j)
        }
    }

    fn mirrored(&self, i: usize, j: usize) -> f32 {
        self.at(i.max(j), i.min(j))
    }

    /// A slot of the first numbers.
    pub fn slot(&self) -> Vec<f32> {
        self.0[..SLOT].to_vec()
    }

    /// The same, with `element` of each row and column in the first `cols` columns.
    fn with(&self, cols: usize, element: impl Fn(usize, usize) -> f32) -> Vec<f32> {
        let mut slot = self.slot();
        (0..ORDER * cols).for_each(|index| slot[index] = element(index % ORDER, index / ORDER));
        slot
    }

    /// `left` times the first `cols` columns, plus `beta` times those.
    fn product(&self, cols: usize, beta: f32, left: fn(&Self, usize, usize) -> f32) -> Vec<f32> {
        self.with(cols, |i, j| {
            let terms = (0..ORDER).map(|k| left(self, i, k) * self.at(k, j));
            terms.sum::<f32>() + beta * self.at(i, j)
        })
    }

    fn with_first(&self, value: f32) -> Vec<f32> {
        [&[value], &self.0[1..SLOT]].concat()
    }

    fn squares(&self, len: usize) -> f32 {
        self.0[..len].iter().map(|x| x * x).sum()
    }
}

/// Where a call's output is.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub buffer: &'a Buffer<f32>,
    pub offset: usize,
}

/// An operand that starts at `offset` of `buffer`.
fn view<T: Scalar>(buffer: &Buffer<T>, offset: usize, operand: Operand) -> Result<AnyMatrix<'_>> {
    let ([batch, rows, cols], [between, down, across]) = (operand.extents, operand.strides);
    let first = MatRef::new(buffer, offset, [rows, cols], [down, across])?;
    Ok(first.batched(batch, between)?.into())
}

/// A sum that comes back to the host, which no `Call` describes.
const FETCHED: &str = "fetched dot";

pub struct Trial {
    /// The call, in its text form.
    pub name: &'static str,
    /// How often the soak draws it.
    pub weight: usize,
    /// The slot before and after.
    pub slots: fn(&Numbers) -> [Vec<f32>; 2],
}

impl Trial {
    pub fn run(&self, stream: &mut Stream, x: &Inputs, slot: Slot) -> Result<()> {
        if self.name == FETCHED {
            let x = Vector::new(&x.singles, 0, SLOT, 1)?;
            let sum = stream.dot(x, x).fetch()?;
            return stream.write(slot.buffer, slot.offset, &[sum]);
        }
        let call: Call = self.name.parse().unwrap();
        let operands = call.operands();
        let (&output, inputs) = operands.split_last().unwrap();
        let inputs = inputs.iter().map(|&input| match input.dtype {
            DType::F16 => view(&x.halves, 0, input),
            _ => view(&x.singles, 0, input),
        });
        let views = inputs.chain([view(slot.buffer, slot.offset, output)]);
        call.run(stream, &views.collect::<Result<Vec<_>>>()?, call.factors())
    }
}

/// Few enough for each run of the tests to compile, or in the long forms all.
pub fn calls() -> &'static [Trial] {
    &CALLS[..crate::either(5, CALLS.len())]
}

/// The first call of this routine.
pub fn call(routine: &str) -> &'static Trial {
    let found = CALLS.iter().find(|call| call.name.starts_with(routine));
    found.unwrap()
}

const CALLS: &[Trial] = &[
    Trial {
        name: "axpy f32 1664",
        weight: 30,
        slots: |x| [x.slot(), x.with(COLS, |i, j| 2.0 * x.at(i, j))],
    },
    Trial {
        name: "dot f32 262144",
        weight: 2,
        slots: |x| [x.slot(), x.with_first(x.squares(LONG))],
    },
    Trial {
        name: "gemm f32 NN 104 16 104, update",
        weight: 20,
        slots: |x| [x.slot(), x.product(COLS, 1.0, Numbers::at)],
    },
    Trial {
        name: "trmm f32 104 16, unit",
        weight: 5,
        slots: |x| [x.slot(), x.product(COLS, 0.0, Numbers::lower)],
    },
    Trial {
        name: FETCHED,
        weight: 2,
        slots: |x| [x.slot(), x.with_first(x.squares(SLOT))],
    },
    Trial {
        name: "gemv f32 N 104 104, update",
        weight: 30,
        slots: |x| [x.slot(), x.product(1, 1.0, Numbers::at)],
    },
    Trial {
        name: "symv f32 104, update",
        weight: 10,
        slots: |x| [x.slot(), x.product(1, 1.0, Numbers::mirrored)],
    },
    Trial {
        name: "ger f32 104 16",
        weight: 20,
        slots: |x| [x.slot(), x.with(COLS, |i, j| x.at(i, j) + x.0[i] * x.0[j])],
    },
    Trial {
        name: "trmv f32 104, unit",
        weight: 10,
        slots: |x| [x.slot(), x.product(1, 0.0, Numbers::lower)],
    },
    Trial {
        name: "trsv f32 104, unit",
        weight: 10,
        slots: |x| [x.product(1, 0.0, Numbers::lower), x.slot()],
    },
    Trial {
        name: "trsm f32 104 16, unit",
        weight: 5,
        slots: |x| [x.product(COLS, 0.0, Numbers::lower), x.slot()],
    },
    Trial {
        name: "gemm f16 NN 104 16 104, f32-out, update",
        weight: 10,
        slots: |x| [x.slot(), x.product(COLS, 1.0, Numbers::at)],
    },
    Trial {
        name: "gemm f32 NN 8 8 16384, update",
        weight: 1,
        slots: |x| {
            let mut after = x.slot();
            for (index, sum) in after[..64].iter_mut().enumerate() {
                let (i, j) = (index % 8, index / 8);
                *sum += (0..DEEP)
                    .map(|k| x.0[i + 8 * k] * x.0[k + DEEP * j])
                    .sum::<f32>();
            }
            [x.slot(), after]
        },
    },
    Trial {
        name: "gemm f32 NN 104 8 104, batch 2, listed, update",
        weight: 5,
        slots: |x| {
            let term = |i, j: usize, k| x.at(i, k + j / 8 * ORDER) * x.at(k, j);
            let sum = |i, j| (0..ORDER).map(|k| term(i, j, k)).sum::<f32>();
            [x.slot(), x.with(COLS, |i, j| x.at(i, j) + sum(i, j))]
        },
    },
    Trial {
        name: "omatcopy f32 T 16 104",
        weight: 10,
        slots: |x| [x.slot(), x.with(COLS, |i, j| x.0[j + i * COLS])],
    },
];

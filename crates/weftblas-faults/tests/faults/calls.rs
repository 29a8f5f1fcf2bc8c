//! Calls on small whole numbers, whose results are exact in any order of summation.

use weftblas::{Buffer, GemmMember, MatMut, Matrix, Result, Stream, Triangle, Vector, f16};

/// The order of the square matrices, which trmm and trsm split into blocks on a CPU.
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

    fn lower(&self, i: usize, j: usize) -> f32 {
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

impl<'a> Slot<'a> {
    fn matrix(self, rows: usize, cols: usize) -> Result<MatMut<'a, f32>> {
        Matrix::new(self.buffer, self.offset, [rows, cols], [1, rows as isize])
    }

    fn vector(self, len: usize) -> Result<weftblas::VecMut<'a, f32>> {
        Vector::new(self.buffer, self.offset, len, 1)
    }
}

impl Inputs {
    fn columns(&self, cols: usize) -> Result<weftblas::MatRef<'_, f32>> {
        self.singles.col_major(ORDER, cols)
    }

    fn vector(&self, len: usize) -> Result<weftblas::VecRef<'_, f32>> {
        self.singles.vector().subvector(0..len)
    }

    fn lower(&self) -> Result<weftblas::Triangular<'_, f32>> {
        Ok(self
            .columns(ORDER)?
            .triangular(Triangle::Lower)?
            .unit_diagonal())
    }
}

pub struct Call {
    pub name: &'static str,
    /// How often the soak draws it.
    pub weight: usize,
    /// The slot before and after.
    pub slots: fn(&Numbers) -> [Vec<f32>; 2],
    pub run: fn(&mut Stream, &Inputs, Slot) -> Result<()>,
}

/// Few enough for each run of the tests to compile, or in the long forms all.
pub fn calls() -> &'static [Call] {
    &CALLS[..crate::either(5, CALLS.len())]
}

pub fn call(name: &str) -> &'static Call {
    CALLS.iter().find(|call| call.name == name).unwrap()
}

const CALLS: &[Call] = &[
    Call {
        name: "axpy",
        weight: 30,
        slots: |x| [x.slot(), x.with(COLS, |i, j| 3.0 * x.at(i, j))],
        run: |stream, x, y| stream.axpy(2.0, x.vector(SLOT)?, y.vector(SLOT)?),
    },
    Call {
        name: "long dot",
        weight: 2,
        slots: |x| [x.slot(), x.with_first(x.squares(LONG))],
        run: |stream, x, y| {
            stream
                .dot(x.vector(LONG)?, x.vector(LONG)?)
                .store(y.vector(1)?)
        },
    },
    Call {
        name: "gemm",
        weight: 20,
        slots: |x| [x.slot(), x.product(COLS, 1.0, Numbers::at)],
        run: |stream, x, c| {
            stream.gemm(
                1.0,
                x.columns(ORDER)?,
                x.columns(COLS)?,
                1.0,
                c.matrix(ORDER, COLS)?,
            )
        },
    },
    Call {
        name: "trmm",
        weight: 5,
        slots: |x| [x.slot(), x.product(COLS, 0.0, Numbers::lower)],
        run: |stream, x, b| stream.trmm(1.0, x.lower()?, b.matrix(ORDER, COLS)?),
    },
    Call {
        name: "fetched dot",
        weight: 2,
        slots: |x| [x.slot(), x.with_first(x.squares(SLOT))],
        run: |stream, x, y| {
            let sum = stream.dot(x.vector(SLOT)?, x.vector(SLOT)?).fetch()?;
            stream.write(y.buffer, y.offset, &[sum])
        },
    },
    Call {
        name: "gemv",
        weight: 30,
        slots: |x| [x.slot(), x.product(1, 1.0, Numbers::at)],
        run: |stream, x, y| {
            stream.gemv(
                1.0,
                x.columns(ORDER)?,
                x.vector(ORDER)?,
                1.0,
                y.vector(ORDER)?,
            )
        },
    },
    Call {
        name: "symv",
        weight: 10,
        slots: |x| [x.slot(), x.product(1, 1.0, Numbers::mirrored)],
        run: |stream, x, y| {
            let a = x.lower()?.symmetric();
            stream.gemv(1.0, a, x.vector(ORDER)?, 1.0, y.vector(ORDER)?)
        },
    },
    Call {
        name: "ger",
        weight: 20,
        slots: |x| [x.slot(), x.with(COLS, |i, j| x.at(i, j) + x.0[i] * x.0[j])],
        run: |stream, x, a| {
            stream.ger(
                1.0,
                x.vector(ORDER)?,
                x.vector(COLS)?,
                a.matrix(ORDER, COLS)?,
            )
        },
    },
    Call {
        name: "trmv",
        weight: 10,
        slots: |x| [x.slot(), x.product(1, 0.0, Numbers::lower)],
        run: |stream, x, y| stream.trmv(x.lower()?, y.vector(ORDER)?),
    },
    Call {
        name: "trsv",
        weight: 10,
        slots: |x| [x.product(1, 0.0, Numbers::lower), x.slot()],
        run: |stream, x, y| stream.trsv(x.lower()?, y.vector(ORDER)?),
    },
    Call {
        name: "trsm",
        weight: 5,
        slots: |x| [x.product(COLS, 0.0, Numbers::lower), x.slot()],
        run: |stream, x, b| stream.trsm(1.0, x.lower()?, b.matrix(ORDER, COLS)?),
    },
    Call {
        name: "f16 gemm",
        weight: 10,
        slots: |x| [x.slot(), x.product(COLS, 1.0, Numbers::at)],
        run: |stream, x, c| {
            let (a, b) = (
                x.halves.col_major(ORDER, ORDER)?,
                x.halves.col_major(ORDER, COLS)?,
            );
            stream.gemm(1.0, a, b, 1.0, c.matrix(ORDER, COLS)?)
        },
    },
    Call {
        name: "deep gemm",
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
        run: |stream, x, c| {
            let (a, b) = (x.singles.col_major(8, DEEP)?, x.singles.col_major(DEEP, 8)?);
            stream.gemm(1.0, a, b, 1.0, c.matrix(8, 8)?)
        },
    },
    Call {
        name: "listed gemm",
        weight: 5,
        slots: |x| [x.slot(), x.product(COLS, 1.0, Numbers::at)],
        run: |stream, x, c| {
            let members = [SLOT / 2, 0].map(|at| GemmMember::new(1.0, 1.0, [0, at, at]));
            let (b, c) = (x.columns(COLS / 2)?, c.matrix(ORDER, COLS / 2)?);
            stream.gemm_listed(x.columns(ORDER)?, b, c, &members)
        },
    },
    Call {
        name: "transpose",
        weight: 10,
        slots: |x| [x.slot(), x.with(COLS, |i, j| x.at(j, i))],
        run: |stream, x, b| {
            let rows = x.columns(ORDER)?.submatrix(0..COLS, 0..ORDER)?;
            stream.omatcopy(1.0, rows.transpose(), b.matrix(ORDER, COLS)?)
        },
    },
];

//! A product in the one form that the kernels take.

use num_complex::Complex64;

use super::patches::Patches;
use super::{CONVOLUTION, GEMM, GEMM_TF32};
use crate::family::Key;
use crate::family::plan::Slot;
use crate::types::{Activation, Convolution, DType, Layout, Triangle};
use bytemuck::{Pod, Zeroable, bytes_of};

pub(super) const C_SLOT: Slot = Slot::Operand(2);
pub(super) const EXTRA_SLOT: Slot = Slot::Operand(3);

/// Elements in the widest vector that kernels load.
pub(super) fn full_run(dtype: DType) -> usize {
    16 / dtype.size()
}

/// A, or B transposed: its rows follow one of C's axes ("outer") and its columns the sum ("depth").
#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub slot: Slot,
    pub layout: Layout,
    /// Neighbours along the sum are neighbours in memory.
    pub deep: bool,
    /// It can be read in whole aligned vectors along its contiguous axis.
    pub vectors: bool,
}

impl Operand {
    fn new(slot: Slot, layout: Layout, dtype: DType) -> Self {
        let deep = layout.col_stride == 1 && (layout.row_stride != 1 || layout.rows == 1);
        let operand = Self {
            slot,
            layout,
            deep,
            vectors: false,
        };
        Self {
            vectors: operand.stored().columns_are_vectors_of(full_run(dtype)),
            ..operand
        }
    }

    /// Its layout, turned so that the contiguous axis runs down the columns.
    pub fn stored(&self) -> Layout {
        if self.deep {
            self.layout.transpose()
        } else {
            self.layout
        }
    }
}

/// What happens between a finished sum and memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Epilogue {
    /// The type of C and of the bias.
    pub dtype: DType,
    pub alpha: Complex64,
    pub beta: Complex64,
    /// With C's shape.
    pub bias: Option<Layout>,
    pub activation: Option<Activation>,
}

/// What sets a product apart from a plain one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    Dense,
    /// Only one triangle of a square C is computed; a Hermitian one gets a real diagonal.
    Triangular {
        triangle: Triangle,
        hermitian: bool,
    },
    /// Offsets and factors come from a list of [`Member`]s.
    Listed,
    /// A is the patches of images, with a row for each pixel of the output.
    Patches(Patches),
}

/// `Member` in piece.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Member {
    offsets: [u64; 4],
    factors: [[u8; 16]; 2],
}

/// C = A·B, turned so that C's shorter stride runs down its columns. The buffers are, in order,
/// A, B, C, and the bias or the list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    pub(super) dtype: DType,
    pub(super) a: Operand,
    pub(super) b: Operand,
    pub(super) c: Layout,
    pub(super) epilogue: Epilogue,
    pub(super) form: Form,
    pub(super) tf32: bool,
}

impl Problem {
    pub fn new(
        dtype: DType,
        [a, b, c]: [Layout; 3],
        epilogue: Epilogue,
        form: Form,
        tf32: bool,
    ) -> Self {
        let a = Operand::new(Slot::Operand(0), a.broadcast(c.batch), dtype);
        let b = Operand::new(Slot::Operand(1), b.transpose().broadcast(c.batch), dtype);
        let bias = epilogue.bias.map(|bias| bias.broadcast(c.batch));
        let problem = Self {
            dtype,
            a,
            b,
            c,
            epilogue: Epilogue { bias, ..epilogue },
            form,
            tf32,
        };
        let by_rows = c.is_row_major() || (c.rows == 1 && c.cols > 1);
        match form {
            Form::Patches(_) => Self {
                a: Operand {
                    deep: false,
                    vectors: false,
                    ..a
                },
                ..problem
            },
            _ if by_rows => problem.transpose(),
            _ => problem,
        }
    }

    fn transpose(mut self) -> Self {
        if let Form::Triangular { triangle, .. } = &mut self.form {
            *triangle = triangle.opposite();
        }
        self.epilogue.bias = self.epilogue.bias.map(Layout::transpose);
        Self {
            a: self.b,
            b: self.a,
            c: self.c.transpose(),
            ..self
        }
    }

    /// One entry of a listed product, from its offsets in A, B and C, and its α and β.
    pub fn member<Acc: Pod>(&self, [a, b, c]: [usize; 3], factors: [Acc; 2]) -> Member {
        let [a, b] = if self.a.slot == Slot::Operand(0) {
            [a, b]
        } else {
            [b, a]
        };
        let padded = |factor: Acc| {
            std::array::from_fn(|index| bytes_of(&factor).get(index).copied().unwrap_or(0))
        };
        Member {
            offsets: [a, b, c, 0].map(|offset| offset as u64),
            factors: factors.map(padded),
        }
    }

    /// A dense product of this kind and size.
    pub(super) fn typical(kind: Kind, [m, n, k, batch]: [usize; 4]) -> Self {
        let dense = |rows: usize, cols: usize| Layout {
            offset: usize::from(!kind.aligned),
            batch,
            batch_stride: rows.saturating_mul(cols) as isize,
            ..Layout::dense(rows, cols)
        };
        let operand = |outer, deep| {
            if deep {
                dense(k, outer).transpose()
            } else {
                dense(outer, k)
            }
        };
        let epilogue = Epilogue {
            dtype: kind.dtype,
            alpha: Complex64::ONE,
            beta: Complex64::ZERO,
            bias: None,
            activation: None,
        };
        let layouts = [
            operand(m, kind.a_deep),
            operand(n, kind.b_deep).transpose(),
            dense(m, n),
        ];
        let form = match Convolution::new([1, m], [1, 1]).geometry() {
            Ok(geometry) if kind.patches => {
                Form::Patches(Patches::new(geometry, layouts[0].transpose()))
            }
            _ => Form::Dense,
        };
        Self::new(kind.dtype, layouts, epilogue, form, kind.tf32)
    }

    pub(super) fn depth(&self) -> usize {
        self.a.layout.cols
    }

    pub(super) fn kind(&self) -> Kind {
        let patches = matches!(self.form, Form::Patches(_));
        let aligned = (patches || self.a.vectors) && self.b.vectors;
        Kind {
            dtype: self.dtype,
            a_deep: self.a.deep,
            b_deep: self.b.deep,
            aligned,
            tf32: self.tf32,
            patches,
        }
    }

    pub fn key(&self) -> Key {
        let kind = self.kind();
        let (family, c) = match kind {
            Kind { patches: true, .. } => (&CONVOLUTION, self.folded().c),
            Kind { tf32: true, .. } => (&GEMM_TF32, self.c),
            _ => (&GEMM, self.c),
        };
        Key::new(
            family,
            self.dtype,
            kind.class(),
            &[c.rows, c.cols, self.depth(), c.batch],
        )
    }
}

/// What a key says of a product, apart from its size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kind {
    pub dtype: DType,
    pub a_deep: bool,
    pub b_deep: bool,
    pub aligned: bool,
    pub tf32: bool,
    pub patches: bool,
}

impl Kind {
    /// Column-major BLAS's transposes; "odd" where an operand cannot be read in 16-byte vectors.
    pub const CLASSES: &[&str] = &[
        "NN", "NT", "TN", "TT", "NN-odd", "NT-odd", "TN-odd", "TT-odd",
    ];

    pub fn of(key: &Key) -> Self {
        let [b_across, a_deep, odd] = [1, 2, 4].map(|bit| key.class & bit != 0);
        Self {
            dtype: key.dtype,
            a_deep,
            b_deep: !b_across,
            aligned: !odd,
            tf32: key.family.name() == GEMM_TF32.name && key.dtype == DType::F32,
            patches: key.family.name() == CONVOLUTION.name,
        }
    }

    fn class(self) -> u8 {
        u8::from(!self.b_deep) + 2 * u8::from(self.a_deep) + 4 * u8::from(!self.aligned)
    }
}

//! A product in the one form that the kernels take.

use std::hash::BuildHasher;
use std::mem::{Discriminant, discriminant};

use num_complex::Complex64;
use rustc_hash::FxBuildHasher;

use super::groups::{Ragged, Totals};
use super::patches::Patches;
use super::{CONVOLUTION, GEMM, GEMM_TF32, Gemm};
use crate::family::Key;
use crate::family::plan::Slot;
use crate::types::{Activation, Arithmetic, Convolution, DType, Layout, Precision, Triangle};
use bytemuck::{Pod, Zeroable, bytes_of};

pub(super) const C_SLOT: Slot = Slot::Operand(2);
pub(super) const EXTRA_SLOT: Slot = Slot::Operand(3);

/// A, or B transposed: its rows follow one of C's axes ("outer") and its columns the sum ("depth").
#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub slot: Slot,
    pub layout: Layout,
    /// Neighbours along the sum are neighbours in memory.
    pub k_major: bool,
    /// It can be read in whole aligned vectors along its contiguous axis.
    pub vectors: bool,
}

impl Operand {
    fn new(slot: Slot, layout: Layout, dtype: DType) -> Self {
        let k_major = layout.col_stride == 1 && (layout.row_stride != 1 || layout.rows == 1);
        let operand = Self {
            slot,
            layout,
            k_major,
            vectors: false,
        };
        Self {
            vectors: operand.stored().columns_are_vectors_of(dtype.full_run()),
            ..operand
        }
    }

    /// Its layout, turned so that the contiguous axis runs down the columns.
    pub fn stored(&self) -> Layout {
        if self.k_major {
            self.layout.transpose()
        } else {
            self.layout
        }
    }
}

/// What happens between a finished sum and memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Epilogue {
    pub alpha: Complex64,
    pub beta: Complex64,
    /// With C's shape.
    pub bias: Option<Layout>,
    pub activation: Option<Activation>,
    pub finishing: Finishing,
}

impl Epilogue {
    /// C ← A·B.
    pub const PLAIN: Self = Self {
        alpha: Complex64::ONE,
        beta: Complex64::ZERO,
        bias: None,
        activation: None,
        finishing: Finishing::Plain,
    };
}

/// What is first done with a sum of integers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Finishing {
    Plain,
    /// It is multiplied by the factors of its row and its column, each in a buffer and in C's shape.
    Scaled([Option<(Slot, Layout)>; 2]),
    /// It is reduced by its batch member's modulus, of at most 256.
    Reduced(&'static [u32; 16]),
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
    /// The batch is groups, which share the lines of one C as counts in device memory say.
    Ragged(Ragged),
    /// Sizes, strides and buffers come from a list of [`Unequal`](super::groups::Unequal)s. The operands are typical ones.
    Unequal(Totals),
}

impl Form {
    /// Whether its members differ in size.
    pub(super) fn has_groups(self) -> bool {
        matches!(self, Self::Ragged(_) | Self::Unequal(_))
    }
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
    pub(super) precision: Precision,
    pub(super) a: Operand,
    pub(super) b: Operand,
    pub(super) c: Layout,
    pub(super) epilogue: Epilogue,
    pub(super) form: Form,
}

impl Problem {
    pub fn new(
        precision: Precision,
        [a, b, c]: [Layout; 3],
        epilogue: Epilogue,
        form: Form,
    ) -> Self {
        let a = Operand::new(Slot::Operand(0), a.broadcast(c.batch), precision.a);
        let b = Operand::new(
            Slot::Operand(1),
            b.transpose().broadcast(c.batch),
            precision.b,
        );
        let bias = epilogue.bias.map(|bias| bias.broadcast(c.batch));
        let problem = Self {
            precision,
            a,
            b,
            c,
            epilogue: Epilogue { bias, ..epilogue },
            form,
        };
        let by_rows = c.is_row_major() || (c.rows == 1 && c.cols > 1);
        match form {
            Form::Patches(patches) => Self {
                a: Operand {
                    k_major: false,
                    vectors: false,
                    ..a
                },
                b: Operand {
                    // Each group's filters must start on a vector too.
                    vectors: b.vectors
                        && (patches.groups == 1
                            || (b.layout.rows as isize * b.layout.row_stride)
                                % precision.b.full_run() as isize
                                == 0),
                    ..b
                },
                ..problem
            },
            Form::Ragged(_) if by_rows => problem.transpose().starting_anywhere(),
            Form::Ragged(_) => problem.starting_anywhere(),
            _ if by_rows => problem.transpose(),
            _ => problem,
        }
    }

    fn transpose(mut self) -> Self {
        match &mut self.form {
            Form::Triangular { triangle, .. } => *triangle = triangle.opposite(),
            Form::Ragged(ragged) => ragged.share_rows = !ragged.share_rows,
            _ => {}
        }
        if let Finishing::Scaled([rows, cols]) = self.epilogue.finishing {
            let turned =
                [cols, rows].map(|own| own.map(|(slot, layout)| (slot, layout.transpose())));
            self.epilogue.finishing = Finishing::Scaled(turned);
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
        let k = if kind.precision.a == DType::I8x4 {
            k.div_ceil(16) * 4
        } else {
            k
        };
        let operand = |outer, k_major| {
            if k_major {
                dense(k, outer).transpose()
            } else {
                dense(outer, k)
            }
        };
        let layouts = [
            operand(m, kind.a_k_major),
            operand(n, kind.b_k_major).transpose(),
            dense(m, n),
        ];
        let form = match Convolution::new([1, m], [1, 1]).geometry() {
            Ok(geometry) if kind.patches => {
                Form::Patches(Patches::new(geometry, layouts[0].transpose()))
            }
            _ => Form::Dense,
        };
        Self::new(kind.precision, layouts, Epilogue::PLAIN, form)
    }

    pub(super) fn depth(&self) -> usize {
        self.a.layout.cols
    }

    pub(super) fn kind(&self) -> Kind {
        let patches = matches!(self.form, Form::Patches(_));
        let aligned = (patches || self.a.vectors) && self.b.vectors;
        Kind {
            precision: self.precision,
            a_k_major: self.a.k_major,
            b_k_major: self.b.k_major,
            aligned,
            patches,
        }
    }

    pub fn signature(&self) -> Signature {
        let a = match self.form {
            Form::Patches(patches) => patches.images,
            _ => self.a.layout,
        };
        let anywhere = |layout: Layout| Layout {
            offset: layout.offset % 16,
            ..layout
        };
        Signature {
            precision: self.precision,
            layouts: [a, self.b.layout, self.c].map(anywhere),
            form: discriminant(&self.form),
            members: self.typical_group().c.batch,
            groups: self.groups(),
            reads_c: self.epilogue.beta != Complex64::ZERO,
        }
    }

    pub fn key(&self) -> Key {
        let kind = self.kind();
        let (family, c) = match kind {
            Kind { patches: true, .. } => (&CONVOLUTION, self.folded().c),
            _ if self.precision.is_tf32() => (&GEMM_TF32, self.typical_group().c),
            _ => (&GEMM, self.typical_group().c),
        };
        let (dtype, depth) = match self.precision.a {
            DType::I8x4 => (DType::I8, 4 * self.depth()),
            dtype => (dtype, self.depth()),
        };
        Key::new(
            family,
            dtype,
            kind.class(),
            &[c.rows, c.cols, depth, c.batch],
        )
    }
}

/// All that the choice of a configuration depends on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Signature {
    precision: Precision,
    /// A, or a convolution's images; B; and C.
    layouts: [Layout; 3],
    form: Discriminant<Form>,
    /// How many typical ones a list amounts to.
    members: usize,
    groups: usize,
    reads_c: bool,
}

impl Signature {
    /// Differs between most signatures.
    pub fn digest(&self) -> usize {
        let [a, b, c] = self.layouts;
        let (sizes, strides) = (
            (c.rows, c.cols, a.cols, c.batch),
            (a.col_stride, b.col_stride),
        );
        FxBuildHasher.hash_one((self.precision.a, sizes, strides, self.reads_c)) as usize
    }
}

/// What a key says of a product, apart from its size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kind {
    pub precision: Precision,
    pub a_k_major: bool,
    pub b_k_major: bool,
    pub aligned: bool,
    pub patches: bool,
}

impl Kind {
    /// Column-major BLAS's transposes; "odd" where an operand cannot be read in 16-byte vectors.
    pub const CLASSES: &[&str] = &[
        "NN", "NT", "TN", "TT", "NN-odd", "NT-odd", "TN-odd", "TT-odd",
    ];

    /// Quads are only ever read in whole vectors along the sum.
    pub fn exists(self) -> bool {
        !self.precision.a.is_integer()
            || (self.a_k_major && self.b_k_major && self.aligned && !self.patches)
    }

    fn class(self) -> u8 {
        u8::from(!self.b_k_major) + 2 * u8::from(self.a_k_major) + 4 * u8::from(!self.aligned)
    }
}

impl Gemm {
    pub(super) fn kind(&self, key: &Key) -> Kind {
        let [b_across, a_k_major, odd] = [1, 2, 4].map(|bit| key.class & bit != 0);
        Kind {
            precision: Precision::of(key.dtype)
                .in_kernels()
                .allowing_tf32(self.arithmetic == Arithmetic::Tf32),
            a_k_major,
            b_k_major: !b_across,
            aligned: !odd,
            patches: self.patches,
        }
    }
}

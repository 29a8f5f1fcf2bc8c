//! The routines that can be tuned: how to call each, and what it should give.

use num_complex::Complex64;
use weftblas_cl::Memory;

use super::arena::integer;
use super::shape::{Extents, Shape};
use super::sweeps::{AXPY, DOT, OMATCOPY};
use super::{convolution, level2, level3};
use crate::routine::Product;
use crate::runtime::{Stream, View};
use crate::types::{DType, Layout, Result};

/// Every routine that can be tuned.
pub static ROUTINES: &[&Routine] = &[
    &GEMM,
    &GEMM_TF32,
    &level3::SYMM,
    &level3::SYRK,
    &level3::TRMM,
    &level3::TRSM,
    &convolution::CONV,
    &GEMV,
    &level2::GBMV,
    &level2::SYMV,
    &level2::TRMV,
    &level2::GER,
    &level2::SYR,
    &level2::TRSV,
    &AXPY,
    &DOT,
    &OMATCOPY,
];

/// Every name in some routine's [`sizes`](Routine::sizes).
pub const SIZE_NAMES: &[&str] = &[
    "m", "n", "k", "batch", "channels", "height", "width", "filters", "size", "stride",
];

/// Not 1, so that a kernel which forgets it is caught.
pub(super) const ALPHA: Complex64 = Complex64::new(2.0, 0.0);

/// A routine, seen as two inputs and a column-major output.
pub struct Routine {
    /// Its name on the command line and in files of shapes.
    pub name: &'static str,
    /// The names of its sizes.
    pub sizes: &'static [&'static str],
    /// Its combinations of transposes, the usual one first.
    pub variants: &'static [&'static str],
    /// Its element types.
    pub dtypes: &'static [DType],
    /// The family that does most of its work.
    pub(super) family: &'static str,
    pub(super) compute_bound: bool,
    /// The bytes that a call moves, over those of its operands.
    pub(super) traffic: f64,
    /// Sizes that straddle tiles, yet are small enough to check whole. A 0 is never changed.
    pub(super) awkward: &'static [&'static [usize]],
    pub(super) operands: fn(&Shape) -> [Extents; 3],
    /// The products that make one element of the output.
    pub(super) terms: fn(&Shape) -> usize,
    pub(super) call: fn(&mut Stream, &Call) -> Result<()>,
    /// The right value at a row, column and batch member of the output.
    pub(super) element: fn(&Inputs, [usize; 3]) -> Complex64,
}

impl Routine {
    /// The routine called `name`, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        ROUTINES
            .iter()
            .copied()
            .find(|routine| routine.name.eq_ignore_ascii_case(name))
    }
}

/// A shape with its operands.
pub(super) struct Call<'a> {
    pub shape: &'a Shape,
    pub views: [View<'a>; 3],
    pub beta: f64,
    /// Whether its operands hold small integers and its result will be compared.
    pub checked: bool,
}

impl<'a> Call<'a> {
    /// Three tiny buffers for [`unbacked`](Self::unbacked).
    pub fn placeholders(stream: &Stream) -> Result<[Memory; 3]> {
        let tiny = || stream.allocate::<f32>(1).map(|buffer| buffer.memory);
        Ok([tiny()?, tiny()?, tiny()?])
    }

    /// A call whose views overrun their buffers: for planning and building, never for launching.
    pub fn unbacked(shape: &'a Shape, guarded: bool, placeholders: &'a [Memory; 3]) -> Self {
        let layouts = shape.layouts(guarded);
        let view = |index: usize| View {
            memory: &placeholders[index],
            dtype: shape.dtype(),
            layout: layouts[index],
        };
        Self {
            shape,
            views: std::array::from_fn(view),
            beta: 0.0,
            checked: guarded,
        }
    }

    pub fn run(&self, stream: &mut Stream) -> Result<()> {
        (self.shape.routine().call)(stream, self)
    }
}

/// The host's view of a call's operands before it, when they hold small integers.
pub(super) struct Inputs<'a> {
    pub shape: &'a Shape,
    pub layouts: [Layout; 3],
    pub beta: f64,
}

impl Inputs<'_> {
    pub fn at(&self, operand: usize, position: [usize; 3]) -> Complex64 {
        let Layout {
            offset,
            row_stride,
            col_stride,
            batch_stride,
            ..
        } = self.layouts[operand];
        let [i, j, member] = position;
        let index = offset
            + i * row_stride as usize
            + j * col_stride as usize
            + member * batch_stride as usize;
        integer(self.shape.dtype(), operand, index)
    }
}

pub(super) fn matrix(rows: usize, cols: usize, batch: usize, transposed: bool) -> Extents {
    Extents {
        rows,
        cols,
        batch,
        transposed,
    }
}

fn product<'a>(call: &Call<'a>) -> Product<'a> {
    let [a, b, c] = call.views;
    Product::new(ALPHA, a, b, call.beta.into(), c)
}

fn product_element(inputs: &Inputs, [i, j, member]: [usize; 3]) -> Complex64 {
    let terms = (0..inputs.layouts[0].cols)
        .map(|k| inputs.at(0, [i, k, member]) * inputs.at(1, [k, j, member]));
    ALPHA * terms.sum::<Complex64>() + inputs.beta * inputs.at(2, [i, j, member])
}

pub(super) static GEMM: Routine = Routine {
    name: "gemm",
    sizes: &["m", "n", "k", "batch"],
    variants: &["NN", "TN", "NT", "TT"],
    dtypes: DType::ALL,
    family: "gemm",
    compute_bound: true,
    traffic: 1.0,
    awkward: &[&[280, 40, 72, 2], &[40, 280, 40, 3], &[24, 16, 1224, 1]],
    operands: |shape| {
        let [m, n, k, batch, ..] = shape.sizes;
        [
            matrix(m, k, batch, shape.transposes(0)),
            matrix(k, n, batch, shape.transposes(1)),
            matrix(m, n, batch, false),
        ]
    },
    terms: |shape| shape.sizes[2],
    call: |stream, call| stream.product(product(call)),
    element: product_element,
};

static GEMM_TF32: Routine = Routine {
    name: "gemm-tf32",
    dtypes: &[DType::F32],
    family: "gemm-tf32",
    call: |stream, call| {
        stream.product(Product {
            tf32: true,
            ..product(call)
        })
    },
    ..GEMM
};

/// As in BLAS, `m` and `n` are the stored matrix's rows and columns, before any transpose.
pub(super) static GEMV: Routine = Routine {
    name: "gemv",
    sizes: &["m", "n", "batch"],
    variants: &["N", "T"],
    family: "gemv",
    compute_bound: false,
    awkward: &[&[1304, 296, 2], &[40, 9000, 3], &[9000, 24, 1]],
    operands: |shape| {
        let [m, n, batch, ..] = shape.sizes;
        let (rows, cols) = if shape.transposes(0) { (n, m) } else { (m, n) };
        [
            matrix(rows, cols, batch, shape.transposes(0)),
            matrix(cols, 1, batch, false),
            matrix(rows, 1, batch, false),
        ]
    },
    terms: |shape| shape.sizes[usize::from(!shape.transposes(0))],
    ..GEMM
};

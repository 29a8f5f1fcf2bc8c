//! The kernels for eigenvalues and singular values. Their shapes follow from the device's limits.

mod condense;
mod jacobi;
mod merge;

use weftblas_cl::DeviceInfo;

pub(crate) use condense::Condensation;
pub(crate) use jacobi::{Jacobi, NOT_FINITE, largest_jacobi_order};
pub(crate) use merge::{Level, POLE_FIELDS, ROOT_FIELDS, Stage};

use super::FRAME;
use crate::family::plan::{Plan, Slot, Source, group_size_within};
use crate::family::strides::{STRIDES, Strides};
use crate::types::{DType, Layout};

/// The most eigenvalues or singular values. Tables hold their indices as real numbers.
pub(crate) const MAX_VALUES: usize = 1 << 23;

const REALS: &str = include_str!("reals.cl");

static COLUMNS: Source = Source::new(
    "choose_columns",
    &[STRIDES, FRAME, include_str!("columns.cl")],
);

/// What is found of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spectrum {
    /// Of a Hermitian matrix, in rising order.
    Eigenvalues,
    /// In falling order.
    SingularValues,
}

/// Plans to copy columns of the first operand, which may be real, to the second. The third has the
/// source and the factor of each. An identity fills the rest of the output.
pub(crate) fn plan_columns(
    info: &DeviceInfo,
    (from_dtype, from): (DType, Layout),
    (dtype, to): (DType, Layout),
    plan: &mut Plan,
) {
    const SQUARE: usize = 32;
    let threads = group_size_within(info, 256);
    let sizes = [
        to.rows,
        to.cols,
        from.rows,
        from.cols,
        from.conjugate.into(),
    ];
    plan.launch(&COLUMNS, dtype)
        .define("THREADS", threads)
        .define("SQUARE", SQUARE)
        .define("FROM_REALS", from_dtype != dtype)
        .value([from.broadcast(to.batch), to].map(Strides::from))
        .value(sizes.map(|size| size as u64))
        .buffer(Slot::Operand(0))
        .buffer(Slot::Operand(1))
        .buffer(Slot::Operand(2))
        .grid(
            to.rows.div_ceil(SQUARE) * to.cols.div_ceil(SQUARE) * to.batch,
            threads,
        );
}

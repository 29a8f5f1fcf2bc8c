//! Jacobi's method, which solves a whole batch of small matrices in one launch.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::{FRAME, REALS, Spectrum};
use crate::family::plan::{Plan, Slot, Source, group_size_within};
use crate::family::strides::{STRIDES, Strides};
use crate::types::{DType, Layout};

static JACOBI: Source = Source::new(
    "jacobi",
    &[STRIDES, FRAME, REALS, include_str!("jacobi.cl")],
);

/// The rows and columns that a program has room for.
const ORDERS: [usize; 3] = [8, 16, 32];
/// Most matrices need under 10.
const MOST_SWEEPS: usize = 100;

/// A member's status, which is otherwise 0.
pub(crate) const NOT_FINITE: u32 = 1;
const UNSETTLED: u32 = 2;

/// The most rows that a work-group can hold.
pub(crate) fn largest_jacobi_order(info: &DeviceInfo, dtype: DType) -> usize {
    // Two squares with a spare row, and half a square for all else.
    let fits =
        |order: &usize| (5 * order * (order + 1) / 2 * dtype.size()) as u64 <= info.local_memory;
    ORDERS.into_iter().rfind(fits).unwrap_or(ORDERS[0])
}

/// Its operands are A, the values, the left vectors, the right ones and the status.
pub(crate) struct Jacobi {
    pub spectrum: Spectrum,
    pub dtype: DType,
    /// It is not wide. Of a Hermitian matrix, the lower triangle is read.
    pub a: Layout,
    pub values: Layout,
    pub left: Option<Layout>,
    /// Eigenvectors, or the conjugate of the SVD's V.
    pub right: Option<Layout>,
    /// Otherwise a column that is at right angles to the others keeps its place.
    pub sorts: bool,
}

/// `Problem` in jacobi.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    layouts: [Strides; 4],
    sizes: [u32; 8],
}

impl Jacobi {
    pub fn plan(&self, info: &DeviceInfo, plan: &mut Plan) {
        let (a, batch) = (self.a, self.values.batch);
        let is_hermitian = self.spectrum == Spectrum::Eigenvalues;
        let order = match info.kind {
            DeviceKind::Cpu => largest_jacobi_order(info, self.dtype),
            _ => a.rows.next_power_of_two().max(ORDERS[0]),
        };
        // A work-item for each 2 x 2 block, or for four rows of each pair of columns.
        let wanted = order * order / if is_hermitian { 4 } else { 8 };
        let threads = group_size_within(info, wanted.max(32));
        let [left, right] = [self.left, self.right].map(|side| side.unwrap_or(Layout::dense(0, 0)));
        let sizes = [
            a.rows,
            a.cols,
            left.cols,
            right.cols,
            a.conjugate.into(),
            self.sorts.into(),
            MOST_SWEEPS,
            0,
        ];
        let launch = plan.launch(&JACOBI, self.dtype);
        launch
            .define("ORDER", order)
            .define("THREADS", threads)
            .define("TEAM", (2 * threads / order).clamp(1, order / 4))
            .define("IS_HERMITIAN", is_hermitian)
            .define("NOT_FINITE", NOT_FINITE)
            .define("UNSETTLED", UNSETTLED)
            .value(Arguments {
                layouts: [a.broadcast(batch), self.values, left, right].map(Strides::from),
                sizes: sizes.map(|size| size as u32),
            })
            .grid(batch, threads);
        for operand in 0..5 {
            launch.buffer(Slot::Operand(operand));
        }
    }
}

//! The reduction of a square matrix to a tridiagonal or a bidiagonal one, a reflector at a time.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use weftblas_cl::{DeviceInfo, DeviceKind};

use super::{FRAME, REALS, Spectrum};
use crate::family::lanes::{LANES, native_lanes};
use crate::family::plan::{Launch, Plan, Slot, Source, group_size_within};
use crate::family::strides::STRIDES;
use crate::types::{DType, Layout};

static CONDENSE: Source = Source::new(
    "condense",
    &[STRIDES, FRAME, REALS, LANES, include_str!("condense.cl")],
);

/// The columns of a full panel.
const DEPTH: usize = 64;

/// The columns of the buffer after the matrices and their panels.
#[derive(Clone, Copy)]
enum Column {
    /// One for each side.
    Tau = 0,
    X = 2,
    Squares,
    Shares,
    Scalars,
    /// Two, since it is longer than the order.
    Y,
    End = 8,
}

/// `Step` in condense.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Step {
    places: [u64; 11],
    counts: [i32; 8],
}

/// Where the arrays of a reduction lie in its buffer, which must start as zeros.
///
/// Side 0 has the matrix, and side 1 its adjoint. The operands are that buffer and the band, which
/// for each member has the diagonal and the one beside it, interleaved.
#[derive(Clone, Copy)]
pub(crate) struct Condensation {
    pub spectrum: Spectrum,
    pub dtype: DType,
    pub order: usize,
    pub batch: usize,
}

impl Condensation {
    /// The rows and columns that are reduced between two products.
    pub const BLOCK: usize = DEPTH / 2;

    fn is_hermitian(&self) -> bool {
        self.spectrum == Spectrum::Eigenvalues
    }

    /// The whole buffer.
    pub fn layout(&self) -> Layout {
        // An odd number of widest vectors, so that columns do not share a cache's sets.
        let pitch = (self.order.max(DEPTH).div_ceil(16) | 1) * 16;
        let cols = self.column(Column::End);
        Layout {
            batch: self.batch,
            batch_stride: (pitch * cols) as isize,
            ..Layout::dense(pitch, cols)
        }
    }

    fn matrix_column(&self, side: usize) -> usize {
        if self.is_hermitian() {
            0
        } else {
            side * (self.order + DEPTH)
        }
    }

    fn panel_column(&self, side: usize) -> usize {
        self.matrix_column(side) + self.order + if self.is_hermitian() { side * DEPTH } else { 0 }
    }

    fn column(&self, column: Column) -> usize {
        self.panel_column(1) + DEPTH + column as usize
    }

    fn columns(&self, first: usize, count: usize) -> Layout {
        (self.layout().take_rows(0..self.order)).take_cols(first..first + count)
    }

    /// It ends with that side's reflectors.
    pub fn matrix(&self, side: usize) -> Layout {
        self.columns(self.matrix_column(side), self.order)
    }

    pub fn panel(&self, side: usize) -> Layout {
        self.columns(self.panel_column(side), DEPTH)
    }

    pub fn tau(&self, side: usize) -> Layout {
        self.columns(self.column(Column::Tau) + side, 1)
    }

    /// Plans the reflectors of the columns `block`, and for a bidiagonal matrix of those rows too.
    pub fn plan(&self, info: &DeviceInfo, block: Range<usize>, plan: &mut Plan) {
        let is_cpu = info.kind == DeviceKind::Cpu;
        let lanes = match is_cpu {
            true => native_lanes(info, self.dtype),
            false => 16 / self.dtype.real().size(),
        };
        let per_vector = lanes / self.dtype.parts();
        let (summers, updaters) = (group_size_within(info, 256), group_size_within(info, 64));
        let team = summers.min(32);
        let (columns, each) = match is_cpu {
            true => (16, 256 / per_vector),
            false => (summers / team, 1),
        };
        let order = self.order as isize;
        let row_groups = |row: isize| {
            let vectors = self.order.div_ceil(per_vector) - row as usize / per_vector;
            vectors.div_ceil(updaters * each)
        };

        let mut step = |side: usize, col: isize, row: isize, filled: usize| {
            let column_groups = ((order - col - 1) as usize + filled)
                .div_ceil(columns)
                .max(1);
            // The last step's `row` is this one's `col`.
            let arguments = |squares| self.step(side, [col, row], filled, [squares, column_groups]);
            if col >= 0 {
                (self.launch(0, lanes, summers, arguments(row_groups(col)), plan))
                    .define("AHEAD", if is_cpu { 1 } else { 8 })
                    .define("TEAM", team)
                    .define("COLUMNS", columns)
                    .grid(column_groups * self.batch, summers);
            }
            (self.launch(1, lanes, updaters, arguments(row_groups(row)), plan))
                .define("AHEAD", if is_cpu { 1 } else { 16 })
                .define("DEPTH", DEPTH)
                .define("EACH", each)
                .grid(row_groups(row) * self.batch, updaters);
        };
        let second_side = usize::from(!self.is_hermitian());
        if block.start == 0 {
            step(second_side, -1, 0, 0);
        }
        for (done, col) in (block.start as isize..block.end as isize).enumerate() {
            if !self.is_hermitian() {
                step(0, col, col, 2 * done);
            }
            if col + 1 < order {
                step(second_side, col, col + 1, 2 * done + second_side);
            }
        }
    }

    fn step(&self, side: usize, [col, row]: [isize; 2], filled: usize, groups: [usize; 2]) -> Step {
        let (whole, is_hermitian) = (self.layout(), self.is_hermitian());
        let places = [
            self.matrix_column(side),
            self.matrix_column(1 - side),
            self.panel_column(1 - side),
            self.column(Column::Tau) + side,
            self.column(Column::X),
            self.column(Column::Y),
            self.column(Column::Squares),
            self.column(Column::Shares),
            self.column(Column::Scalars),
            1,
            whole.cols,
        ];
        let next_row = 1 + if is_hermitian { row } else { col };
        let counts = [
            self.order as isize,
            col,
            row,
            next_row,
            filled as isize,
            groups[0] as isize,
            groups[1] as isize,
            is_hermitian.into(),
        ];
        Step {
            places: places.map(|column| (column * whole.rows) as u64),
            counts: counts.map(|count| count as i32),
        }
    }

    fn launch<'p>(
        &self,
        pass: u32,
        lanes: usize,
        threads: usize,
        step: Step,
        plan: &'p mut Plan,
    ) -> &'p mut Launch {
        plan.launch(&CONDENSE, self.dtype)
            .define("MULTIPLY", 0)
            .define("PASS", pass)
            .define("LANES", lanes)
            .define("THREADS", threads)
            .value(step)
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
    }
}

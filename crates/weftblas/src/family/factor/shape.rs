//! What a configuration holds in a work-group's registers, and how that makes the routine cut a matrix.

use weftblas_cl::DeviceInfo;

use super::{Method, is_chain};
use crate::family::Config;
use crate::family::plan::scratch_limit;
use crate::types::{DType, Layout};

/// As many as rotation.cl writes out.
const MOST_PHASES: usize = 8;

/// The parameters of a kernel for GPUs.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub method: Method,
    pub width: usize,
    pub threads: usize,
    pub rows: usize,
    pub phase: usize,
    /// It has NVIDIA's warp instructions, and its work-groups may wait for each other.
    pub chains: bool,
}

impl Shape {
    /// `None` for a CPU's kernel.
    pub fn of(method: Method, config: &Config) -> Option<Self> {
        let [width, _, _, threads, rows, phase] = config.unpack();
        (config.kernel != method.cpu_kernel()).then_some(Self {
            method,
            width,
            threads,
            rows,
            phase,
            chains: is_chain(config.kernel),
        })
    }

    /// The work-items that share a row.
    fn across(&self) -> usize {
        match self.method {
            Method::Qr => self.width,
            Method::Cholesky | Method::Lu => 1,
        }
    }

    /// The rows that so many work-items hold.
    pub fn held_by(&self, team: usize) -> usize {
        team / self.across() * self.rows
    }

    /// The work-items that hold `rows`, or a square panel if that is more.
    fn team_holding(&self, rows: usize) -> usize {
        let down = rows.max(self.width).div_ceil(self.rows);
        (down.next_power_of_two() * self.across()).max(4)
    }

    /// The work-items for one part of a panel. It goes by the matrix, so that all panels share a program.
    pub fn team(&self, matrix_rows: usize) -> usize {
        self.team_holding(matrix_rows).min(self.threads)
    }

    /// The most parts of each member that may wait for each other. They must all be resident, so half
    /// the device is left spare.
    pub fn most_chained(&self, info: &DeviceInfo, batch: usize) -> usize {
        match self.chains {
            true => (info.compute_units as usize / 2 / batch).max(1),
            false => 1,
        }
    }

    pub fn fits(&self, info: &DeviceInfo, dtype: DType) -> bool {
        let (width, threads, size) = (self.width, self.threads, dtype.size());
        let (least_team, registers) = (
            self.team_holding(0),
            self.rows * width / self.across() * size,
        );
        let (teams, line) = (threads / least_team, width * size + 16);
        let local = match self.method {
            Method::Cholesky => 4 * teams * line,
            Method::Lu if self.chains => {
                (2 * teams.max(threads / 32) + 1) * line + 20 * threads + 256
            }
            Method::Lu => teams * line + 20 * threads + 256,
            Method::Qr => {
                let chunks = threads / width;
                2 * (self.held_by(threads) + teams * width + threads) * size
                    + 40 * chunks
                    + 16 * teams
            }
        };
        // A warp of a chain has every chunk of its columns.
        let most_chunks = if self.chains { 16 } else { 32 };
        (least_team..=info.max_group_size).contains(&threads)
            && (self.method == Method::Qr
                || (self.phase..=MOST_PHASES * self.phase).contains(&width))
            && (!self.chains || threads >= 32)
            && registers <= 512
            && registers * threads <= 128 << 10
            && (self.method != Method::Qr || (self.rows >= 4 && threads <= most_chunks * width))
            && local as u64 <= info.local_memory
    }
}

/// How a routine cuts a matrix for a configuration.
#[derive(Clone, Copy)]
pub(crate) struct Blocking {
    /// The most columns in a panel.
    pub width: usize,
    pub block: usize,
    pub looks_ahead: bool,
    /// Whether a panel may be shared between work-groups.
    pub has_parts: bool,
}

impl Blocking {
    pub fn new(
        method: Method,
        info: &DeviceInfo,
        dtype: DType,
        a: &Layout,
        config: &Config,
    ) -> Self {
        let [width, block, ahead] = config.unpack();
        let held = Shape::of(method, config).map(|shape| shape.held_by(shape.threads));
        let has_parts = held.is_some_and(|held| a.rows > held);
        // A part of Cholesky's or QR's panel holds a square, and must have as many rows again.
        let width = match held {
            Some(held) if has_parts && method != Method::Lu => width.min(held / 2),
            _ => width,
        };
        // A CPU copies a panel, and QR a block, to memory that has a limit.
        let fitting = scratch_limit(info) / 2 / (a.rows + 16) / dtype.size();
        let fitting = 1 << fitting.max(1).ilog2();
        Self {
            width: if held.is_none() || method == Method::Qr {
                width.min(fitting)
            } else {
                width
            },
            block: if method == Method::Qr {
                block.min(fitting)
            } else {
                block
            },
            looks_ahead: ahead == 1,
            has_parts,
        }
    }
}

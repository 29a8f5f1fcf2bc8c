//! The families of Cholesky, LU and QR. Their kernels factor a narrow panel; a configuration also
//! says how the routine groups panels into blocks.

mod panel;
mod passes;
mod proposals;
mod shape;
pub(crate) mod spectrum;

use weftblas_cl::DeviceInfo;

pub(crate) use panel::Panel;
pub(crate) use passes::{Conversion, Swaps, plan_norms, plan_reflectors};
pub(crate) use shape::Blocking;

use self::shape::Shape;
use super::board::RENDEZVOUS;
use super::{Config, Family, Feature, Kernel, Key, Param};
use crate::types::{DType, Layout};

/// The most rows or columns. Kernels count them in 32 bits, with room for a work-group past the end.
pub(crate) const MAX_ORDER: usize = 1 << 30;

const FRAME: &str = include_str!("frame.cl");

/// The columns that are factored between two updates of the whole matrix.
const BLOCK: Param = Param::run_time("BLOCK", &[32, 64, 128, 256, 512, 1024]);
/// Whether the next block is factored on a second queue, beside the update by this one.
const AHEAD: Param = Param::run_time("AHEAD", &[0, 1]);
const WIDTHS: &[u16] = &[8, 16, 32, 64];

/// QR's kernel has all but the last.
static GPU_PARAMS: [Param; 6] = [
    Param::compiled("WIDTH", WIDTHS),
    BLOCK,
    AHEAD,
    Param::compiled("THREADS", &[16, 32, 64, 128, 256, 512, 1024]),
    // The rows in a work-item's registers: whole ones, or in QR those of one column.
    Param::compiled("ROWS", &[1, 2, 4, 8, 16, 32]),
    // The columns that share their unrolled code.
    Param::compiled("PHASE", &[2, 4, 8, 16, 32]),
];
static CPU_PARAMS: [Param; 3] = [Param::run_time("WIDTH", WIDTHS), BLOCK, AHEAD];

const fn kernel(name: &'static str, params: &'static [Param]) -> Kernel {
    Kernel { name, params }
}

static CHOLESKY_ROWS: Kernel = kernel("cholesky-rows", &GPU_PARAMS);
static LU_ROWS: Kernel = kernel("lu-rows", &GPU_PARAMS);
static QR_COLUMNS: Kernel = kernel("qr-columns", GPU_PARAMS.split_at(5).0);
/// The same two for NVIDIA's cards, where the work-groups of a tall panel wait for each other.
static LU_CHAIN: Kernel = kernel("lu-chain", &GPU_PARAMS);
static QR_CHAIN: Kernel = kernel("qr-chain", GPU_PARAMS.split_at(5).0);
static CPU_KERNELS: [Kernel; 3] = [
    kernel("cpu-cholesky", &CPU_PARAMS),
    kernel("cpu-lu", &CPU_PARAMS),
    kernel("cpu-qr", &CPU_PARAMS),
];

fn is_chain(kernel: &Kernel) -> bool {
    kernel == &LU_CHAIN || kernel == &QR_CHAIN
}

/// A factorisation. The values are the kernels'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Cholesky = 0,
    Lu = 1,
    Qr = 2,
}

impl Method {
    /// LAPACK's name for it.
    pub fn routine(self) -> &'static str {
        ["potrf", "getrf", "geqrf"][self as usize]
    }

    /// The key of a whole matrix. Extents are rounded up, since a panel must hold all its columns.
    pub fn key(self, dtype: DType, a: &Layout) -> Key {
        let family = [&CHOLESKY, &LU, &QR][self as usize];
        let [rows, cols] = [a.rows, a.cols].map(usize::next_power_of_two);
        Key::new(
            family,
            dtype,
            a.is_row_major().into(),
            &[rows, cols, a.batch],
        )
    }

    fn cpu_kernel(self) -> &'static Kernel {
        &CPU_KERNELS[self as usize]
    }
}

/// Its keys' extents are the rows, the columns and the batch.
pub(crate) struct Factorisation {
    name: &'static str,
    method: Method,
    kernels: &'static [&'static Kernel],
}

pub(crate) static CHOLESKY: Factorisation = Factorisation {
    name: "cholesky",
    method: Method::Cholesky,
    kernels: &[&CHOLESKY_ROWS, &CPU_KERNELS[0]],
};
pub(crate) static LU: Factorisation = Factorisation {
    name: "lu",
    method: Method::Lu,
    kernels: &[&LU_CHAIN, &LU_ROWS, &CPU_KERNELS[1]],
};
pub(crate) static QR: Factorisation = Factorisation {
    name: "qr",
    method: Method::Qr,
    kernels: &[&QR_CHAIN, &QR_COLUMNS, &CPU_KERNELS[2]],
};

impl Family for Factorisation {
    fn name(&self) -> &'static str {
        self.name
    }

    fn classes(&self) -> &'static [&'static str] {
        &["N", "T"]
    }

    fn kernels(&self) -> &'static [&'static Kernel] {
        self.kernels
    }

    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool {
        let [width, block] = config.unpack();
        !key.dtype.is_half()
            && block >= width
            && (!is_chain(config.kernel) || (RENDEZVOUS.is_expected_on)(info))
            && Shape::of(self.method, config).is_none_or(|shape| shape.fits(info, key.dtype))
    }

    fn proposals(&self, info: &DeviceInfo, key: &Key) -> Vec<Config> {
        proposals::of(self.method, info, key)
    }

    fn needs(&self, _: &DeviceInfo, _: &Key, config: &Config) -> Option<&'static Feature> {
        is_chain(config.kernel).then_some(&RENDEZVOUS)
    }
}

//! Untuned configurations, from the device's limits and the matrix's size.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::{CHOLESKY_ROWS, LU_CHAIN, LU_ROWS, Method, QR_CHAIN, QR_COLUMNS};
use crate::family::{Config, Kernel, Key};

const PHASE: usize = 8;

pub(super) fn of(method: Method, info: &DeviceInfo, key: &Key) -> Vec<Config> {
    let config = |kernel: &'static Kernel, values: &[usize]| {
        let values = values.iter().map(|&value| value as u16);
        Config::new(kernel, &Vec::from_iter(values)[..kernel.params.len()])
    };
    let on_cpu = match method {
        Method::Cholesky => config(method.cpu_kernel(), &[32, 256, 0]),
        Method::Lu => config(method.cpu_kernel(), &[16, 256, 0]),
        Method::Qr => config(method.cpu_kernel(), &[16, 128, 0]),
    };
    let matrix = Matrix::new(info, key);
    let (kernel, [width, threads, rows]) = match method {
        Method::Cholesky => (&CHOLESKY_ROWS, matrix.cholesky()),
        Method::Lu => (&LU_ROWS, matrix.lu()),
        Method::Qr => (&QR_COLUMNS, matrix.qr()),
    };
    let block = matrix.block(method).max(width);
    let on_gpu = |kernel, [width, threads, rows]: [usize; 3]| {
        config(kernel, &[width, block, 0, threads, rows, PHASE])
    };
    // One that takes over in mid-call must hold the panels of the one that failed, so wide ones follow.
    let shapes = [
        [width, rows],
        [32, if method == Method::Qr { rows } else { 1 }],
        [8, rows],
    ];
    let smaller =
        |[width, rows]: [usize; 2]| (0..5).map(move |halvings| [width, threads >> halvings, rows]);
    let portable = shapes
        .into_iter()
        .flat_map(smaller)
        .map(|shape| on_gpu(kernel, shape));
    let chain = match method {
        Method::Cholesky => None,
        Method::Lu => on_gpu(&LU_CHAIN, matrix.chain().unwrap_or([width, threads, rows])),
        Method::Qr => on_gpu(&QR_CHAIN, [width, threads.min(16 * width), rows]),
    };
    let all = [on_cpu.filter(|_| info.kind == DeviceKind::Cpu), chain]
        .into_iter()
        .chain(portable)
        .chain([on_cpu.filter(|_| info.kind != DeviceKind::Cpu)])
        .flatten();
    let mut distinct = Vec::new();
    for config in all {
        if !distinct.contains(&config) {
            distinct.push(config);
        }
    }
    distinct
}

/// A key's extents, and what a work-item can hold. Its methods give a width, threads and rows.
struct Matrix {
    rows: usize,
    cols: usize,
    batch: usize,
    /// The elements that fit in a work-item's registers.
    registers: usize,
    most_threads: usize,
    units: usize,
}

impl Matrix {
    fn new(info: &DeviceInfo, key: &Key) -> Self {
        let [rows, cols, batch, _] = key.extents();
        // Intel's work-items share 4 KiB of registers between 8 or 16 of them.
        let bytes = match info.nvidia_sm {
            Some(_) => 512,
            None if info.vendor.to_lowercase().contains("intel") => 128,
            None => 256,
        };
        Self {
            rows,
            cols,
            batch,
            registers: bytes / key.dtype.size(),
            units: info.compute_units as usize,
            most_threads: 1 << info.max_group_size.clamp(16, 256).ilog2(),
        }
    }

    /// A small matrix is one panel if the registers allow it.
    fn width(&self, usual: usize) -> usize {
        let wanted = if self.rows.max(self.cols) <= 64 {
            64
        } else {
            usual
        };
        self.cols.clamp(8, wanted).min(self.registers)
    }

    fn threads(&self) -> usize {
        self.rows.max(64).min(self.most_threads)
    }

    fn cholesky(&self) -> [usize; 3] {
        // One matrix waits for launches, and so wants few and wide panels in many groups.
        match self.batch {
            ..8 => [self.width(64), self.threads().min(128), 1],
            _ => [self.width(32), self.threads(), 1],
        }
    }

    /// Narrower panels that one group holds cost fewer launches than one for each column.
    fn lu(&self) -> [usize; 3] {
        let rows = (self.rows / self.threads()).max(1);
        match self.registers / rows {
            ..8 => [self.width(16), self.threads(), 1],
            // Swaps between panels cost a small matrix more than a wide panel does.
            fitting if self.rows <= 128 => [self.width(64).min(fitting), self.threads(), rows],
            fitting => [self.width(32).min(fitting), self.threads(), rows],
        }
    }

    /// For a panel that several groups share, if they can all be resident.
    fn chain(&self) -> Option<[usize; 3]> {
        // One warp hears from 32 parts at once.
        let parts = (self.units / 2 / self.batch).min(32);
        let rows = (self.rows / self.threads())
            .div_ceil(parts.max(1))
            .next_power_of_two();
        let width = self.width(32).min(self.registers / rows);
        (self.rows > 512 && parts > 1 && width >= 8).then_some([width, self.threads(), rows])
    }

    fn qr(&self) -> [usize; 3] {
        // A reflector passes through the registers beside the column.
        let rows = self.rows.clamp(4, 32).min(self.registers / 2);
        let width = self.cols.clamp(8, 32).min(2 * rows).max(8);
        let threads = (self.rows / rows * width).clamp(64, 32 * width);
        [width, threads.min(self.most_threads), rows]
    }

    fn block(&self, method: Method) -> usize {
        match method {
            // Halving within a block reads a batch less often than updates after each block.
            Method::Cholesky | Method::Lu if self.batch >= 8 => 512,
            Method::Cholesky => (self.cols / 16).clamp(64, 512),
            Method::Lu | Method::Qr => (self.cols / 32).clamp(128, 512),
        }
    }
}

//! What the families that pass once over their operands share.
//!
//! Each has one source in two shapes. For a GPU, work-items side by side move aligned 16-byte runs.
//! For a CPU, one work-item a group moves runs as wide as its registers, at any alignment. The
//! operation and the strides are run-time values, so one program serves a type.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::lanes::{admits_lanes, native_lanes};
use super::{Config, Family, Kernel, Key, Param};
use crate::family::plan::{Launch, Plan, Source};
use crate::types::{DType, Error, Result};

/// OpenCL C for runs of elements. It follows [`LANES`](super::lanes::LANES).
pub(super) const RUNS: &str = include_str!("runs.cl");

/// The first parameter of every kernel for GPUs.
pub(super) const THREADS: Param = Param::compiled("THREADS", &[1, 8, 32, 64, 128, 256, 512]);
/// Runs of each operand that a work-item has in flight.
pub(super) const LOADS: Param = Param::compiled("LOADS", &[1, 2, 4, 8]);

const USUAL_THREADS: usize = 256;
/// Kernels count work-groups in 32 bits.
const MAX_GROUPS: usize = i32::MAX as usize;

/// A family of such kernels.
pub(crate) struct Sweep {
    pub(super) name: &'static str,
    pub(super) classes: &'static [&'static str],
    /// For CPUs, then for anything.
    pub(super) kernels: &'static [&'static Kernel; 2],
    /// Their untuned parameters, but for `THREADS`.
    pub(super) usual: fn(DType) -> [&'static [u16]; 2],
    /// Whether a configuration suits the device's other limits.
    pub(super) fits: fn(&DeviceInfo, &Shape) -> bool,
}

/// A configuration, as it works on one type and device.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub dtype: DType,
    pub for_cpu: bool,
    pub threads: usize,
    /// Elements in a run.
    pub run: usize,
    /// The parameters after `THREADS`.
    pub values: [usize; 2],
}

impl Sweep {
    pub(super) fn shape(&self, info: &DeviceInfo, dtype: DType, config: &Config) -> Shape {
        let for_cpu = config.kernel == self.kernels[0];
        let [first, second, third] = config.unpack();
        let (threads, run, values) = if for_cpu {
            let run = native_lanes(info, dtype) / dtype.parts();
            (1, run, [first, second])
        } else {
            (first, 16 / dtype.size(), [second, third])
        };
        Shape {
            dtype,
            for_cpu,
            threads,
            run,
            values,
        }
    }
}

impl Shape {
    /// Whether runs can be moved whole, where `all_aligned` says that each starts on 16 bytes.
    pub fn moves_runs(&self, contiguous: bool, all_aligned: impl FnOnce() -> bool) -> bool {
        contiguous && (self.for_cpu || all_aligned())
    }

    /// Starts a launch with the definitions that runs.cl needs.
    pub fn launch<'p>(
        &self,
        source: &'static Source,
        groups: usize,
        plan: &'p mut Plan,
    ) -> Result<&'p mut Launch> {
        Ok(plan
            .launch(source, self.dtype)
            .define("THREADS", self.threads)
            .define("LANES", self.run * self.dtype.parts())
            .define("RUN_LENGTH", self.run)
            .define("ALIGNED", !self.for_cpu)
            .grid(countable(groups)?, self.threads))
    }
}

/// Refuses more work-groups, or lines of elements, than a kernel can number.
pub(super) fn countable(count: usize) -> Result<usize> {
    if count <= MAX_GROUPS {
        return Ok(count);
    }
    let cause = format!("the call falls into {count} pieces, past the limit of {MAX_GROUPS}");
    Err(Error::unsupported(cause))
}

/// The usual size of a work-group, or the largest listed one that the device allows.
pub(super) fn usual_threads(info: &DeviceInfo) -> u16 {
    let most = info.max_group_size.min(USUAL_THREADS) as u16;
    let allowed = THREADS.values.iter().rfind(|&&threads| threads <= most);
    allowed.copied().unwrap_or(1)
}

impl Family for Sweep {
    fn name(&self) -> &'static str {
        self.name
    }

    fn classes(&self) -> &'static [&'static str] {
        self.classes
    }

    fn kernels(&self) -> &'static [&'static Kernel] {
        self.kernels
    }

    fn accepts(&self, info: &DeviceInfo, key: &Key, config: &Config) -> bool {
        let shape = self.shape(info, key.dtype, config);
        let fewest = usize::from(usual_threads(info)).min(32);
        let suits = match shape.for_cpu {
            true => admits_lanes(info),
            false => (fewest..=info.max_group_size).contains(&shape.threads),
        };
        suits && (self.fits)(info, &shape)
    }

    fn proposals(&self, info: &DeviceInfo, key: &Key) -> Vec<Config> {
        let [for_cpu, for_any] = (self.usual)(key.dtype);
        let for_cpu =
            Config::new(self.kernels[0], for_cpu).filter(|_| info.kind == DeviceKind::Cpu);
        let usual = usual_threads(info);
        let usual = Config::new(self.kernels[1], &[&[usual], for_any].concat());
        let mut smallest: Vec<_> = (self.kernels[1].params.iter())
            .map(|param| param.values[0])
            .collect();
        smallest[0] = usual_threads(info).min(32);
        let smallest = Config::new(self.kernels[1], &smallest);
        [for_cpu, usual, smallest].into_iter().flatten().collect()
    }
}

//! The family that turns a vector into one number or one position.

use bytemuck::{Pod, Zeroable};
use weftblas_cl::DeviceInfo;

use super::chain::longest_piece;
use super::lanes::LANES;
use super::sweep::{LOADS, RUNS, Sweep, THREADS};
use super::{Config, Kernel, Key, Param};
use crate::family::plan::{Plan, Slot, Source};
use crate::types::{DType, Layout, Result};

const ARGUMENTS: &str = include_str!("arguments.cl");
const KERNEL: &str = include_str!("reduce.cl");
static SUMS: Source = Source::new(
    "reduce",
    &[LANES, RUNS, ARGUMENTS, include_str!("sums.cl"), KERNEL],
);
static EXTREMES: Source = Source::new(
    "reduce",
    &[LANES, RUNS, ARGUMENTS, include_str!("extremes.cl"), KERNEL],
);

/// The most work-groups for each compute unit, unless the sum is very long.
const FILL: Param = Param::run_time("FILL", &[1, 2, 4, 8, 16, 32]);
static FOR_CPU: Kernel = Kernel {
    name: "reduce-cpu",
    params: &[LOADS, FILL],
};
static FOR_ANY: Kernel = Kernel {
    name: "reduce",
    params: &[THREADS, LOADS, FILL],
};

/// The most that a work-group leaves for the second launch.
const PARTIAL_BYTES: usize = 32;
/// Kernels count the elements of a work-group in 32 bits.
const MAX_SPAN: usize = 1 << 30;

pub(crate) static REDUCE: Sweep = Sweep {
    name: "reduce",
    classes: &["any"],
    kernels: &[&FOR_CPU, &FOR_ANY],
    // More groups than a GPU holds at once would leave a part-filled second wave.
    usual: |_| [&[4, 8], &[4, 4]],
    fits: |info, shape| (shape.threads * PARTIAL_BYTES) as u64 <= info.local_memory,
};

/// What is computed. The order is that of arguments.cl.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(crate) enum Operation {
    Dot,
    Sum,
    Asum,
    Nrm2,
    Amax,
    Amin,
    Max,
    Min,
}

/// The buffers are, in order, x, y and the result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    pub operation: Operation,
    pub dtype: DType,
    /// x and y; x twice where there is no y.
    pub vectors: [Layout; 2],
    /// For a dot product of `f32` that is summed in `f64`, what is added to it.
    pub wide_addend: Option<f32>,
    /// The result's type; for a position, a type of its size.
    pub format: DType,
    /// The result's element in its buffer, or `None` for the start of the scratch memory.
    pub result: Option<usize>,
}

/// `Reduce` in arguments.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    length: u64,
    vectors: [[i64; 2]; 2],
    result_offset: u64,
    words: [u32; 8],
}

impl Problem {
    pub fn key(&self) -> Key {
        Key::new(&REDUCE, self.dtype, 0, &[self.vectors[0].rows])
    }

    pub fn plan(&self, info: &DeviceInfo, config: &Config, plan: &mut Plan) -> Result<()> {
        let shape = REDUCE.shape(info, self.dtype, config);
        let [loads, fill] = shape.values;
        let is_sum = self.operation < Operation::Amax;
        let backward = is_sum && self.vectors.iter().all(|vector| vector.row_stride < 0);
        let vectors = (self.vectors).map(|vector| match backward {
            true => vector.reverse_rows(),
            false => vector,
        });
        let whole_runs = shape.moves_runs(vectors.iter().all(|v| v.row_stride == 1), || {
            vectors.iter().all(|v| v.columns_start_on(shape.run))
        });

        let (length, tile) = (vectors[0].rows, shape.threads * loads * shape.run);
        // Up to so many bytes, one work-group ends sooner than a second launch would.
        let alone = if shape.for_cpu { 512 << 10 } else { 64 << 10 } / self.dtype.size();
        let most_groups = match length <= alone {
            true => 1,
            false => info.compute_units.max(1) as usize * fill,
        };
        let longest = longest_piece(length, shape.threads * shape.run).min(MAX_SPAN);
        let span = (length.div_ceil(most_groups).clamp(1, longest)).next_multiple_of(tile);
        let groups = length.div_ceil(span).max(1);
        plan.need_scratch(groups * PARTIAL_BYTES);

        let mut launch = |groups: usize, partials: usize| -> Result<()> {
            let words = [
                self.operation as usize,
                whole_runs.into(),
                vectors[0].conjugate.into(),
                vectors[1].conjugate.into(),
                span,
                partials,
                self.format as usize,
                0,
            ];
            let arguments = Arguments {
                length: length as u64,
                vectors: vectors.map(|vector| [vector.offset as i64, vector.row_stride as i64]),
                result_offset: (self.result.unwrap_or(0) * self.format.size()) as u64,
                words: words.map(|word| word as u32),
            };
            // A half as OUT_DTYPE brings in the conversion; which half is a run-time value.
            let half_result = self.format.is_half() || self.dtype.is_half();
            let output = if half_result { DType::F16 } else { self.dtype };
            shape
                .launch(if is_sum { &SUMS } else { &EXTREMES }, groups, plan)?
                .define("LOADS", loads)
                .define("WIDE", self.wide_addend.is_some())
                .output(output)
                .value(arguments)
                .factor(
                    self.dtype,
                    f64::from(self.wide_addend.unwrap_or(0.0)).into(),
                )
                .buffer(Slot::Operand(0))
                .buffer(Slot::Operand(1))
                .buffer(Slot::Scratch)
                .buffer(self.result.map_or(Slot::Scratch, |_| Slot::Operand(2)));
            Ok(())
        };
        launch(groups, 0)?;
        if groups > 1 {
            launch(1, groups)?;
        }
        Ok(())
    }
}

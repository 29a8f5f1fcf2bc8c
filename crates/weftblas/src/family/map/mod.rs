//! The element-wise family: copies, scalings, sums and rotations of vectors and matrices.

mod lines;

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;
use weftblas_cl::DeviceInfo;

use self::lines::Lines;
use super::lanes::LANES;
use super::sweep::{LOADS, RUNS, Sweep, THREADS, countable};
use super::{Config, Kernel, Key, Param};
use crate::family::plan::{Plan, Slot, Source};
use crate::types::{DType, Layout, Result};

static SOURCE: Source = Source::new("map", &[LANES, RUNS, include_str!("map.cl")]);
static GIVENS: Source = Source::new("givens", &[include_str!("givens.cl")]);

static FOR_CPU: Kernel = Kernel {
    name: "map-cpu",
    // SHARE is the KiB of each operand that a core takes at a time.
    params: &[LOADS, Param::run_time("SHARE", &[4, 16, 64, 256, 1024])],
};
static FOR_ANY: Kernel = Kernel {
    name: "map",
    // ROUNDS is how often a work-item makes its LOADS.
    params: &[THREADS, LOADS, Param::run_time("ROUNDS", &[1, 2, 4, 8])],
};

pub(crate) static MAP: Sweep = Sweep {
    name: "map",
    classes: &["any"],
    kernels: &[&FOR_CPU, &FOR_ANY],
    usual: |_| [&[2, 256], &[2, 1]],
    fits: |_, _| true,
};

/// What becomes of the elements at one place. The order is that of map.cl.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// y = 0.
    Clear,
    /// y = x, bit for bit.
    Copy,
    /// y = α·x.
    Scale,
    /// y += α·x.
    Axpy,
    /// y = α·x·w + β·y.
    Had,
    Swap,
    /// The rotation with cosine α and sine β.
    Rot,
    /// The modified rotation whose five parameters are w.
    Rotm,
}

/// What a list of [`Entry`]s, each of which moves x and y and gives α, amounts to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct List {
    pub len: usize,
    /// All its offsets, or-ed together.
    pub offset_bits: usize,
}

/// `Entry` in map.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Entry {
    pub offsets: [u64; 2],
    pub alpha: [u8; 16],
}

/// One operation on operands of y's shape. The buffers are, in order, x, y, w and the list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Problem {
    pub operation: Operation,
    pub dtype: DType,
    /// x, y and w; y again for one that is not used.
    pub layouts: [Layout; 3],
    pub factors: [Complex64; 2],
    pub list: Option<List>,
}

/// `Map` in map.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Arguments {
    strides: [[i64; 4]; 3],
    length: u64,
    words: [u32; 12],
}

impl Problem {
    pub fn key(&self) -> Key {
        let y = self.layouts[1];
        let members = self.list.map_or(y.batch, |list| list.len);
        let elements = (y.rows * y.cols).saturating_mul(members);
        Key::new(&MAP, self.dtype, 0, &[elements])
    }

    pub fn plan(&self, info: &DeviceInfo, config: &Config, plan: &mut Plan) -> Result<()> {
        let shape = MAP.shape(info, self.dtype, config);
        let [loads, amount] = shape.values;
        let [x, y, w] = self.layouts;
        let is_rotm = self.operation == Operation::Rotm;
        let layouts = [x, y, if is_rotm { y } else { w }].map(|layout| layout.broadcast(y.batch));
        let lines = Lines::new(layouts);
        let [along, across, members] = lines.axes;
        let whole_runs = shape.moves_runs(along.strides == [1; 3], || {
            layouts.iter().all(|layout| layout.base_aligned)
                && lines.start_on(shape.run)
                && (self.list).is_none_or(|list| list.offset_bits.is_multiple_of(shape.run))
        });

        let line_count = countable(self.list.map_or(across.len * members.len, |list| list.len))?;
        let width = (along.len.div_ceil(shape.run * loads).next_power_of_two()).min(shape.threads);
        let span = match shape.for_cpu {
            true => amount * 1024 / self.dtype.size(),
            false => amount * loads * width * shape.run,
        };
        let parts = along.len.div_ceil(span);
        let lines_per_group = shape.threads / width * (span / along.len).max(1);
        let groups = parts.saturating_mul(line_count.div_ceil(lines_per_group));

        let mut strides: [[i64; 4]; 3] = std::array::from_fn(|operand| {
            let [element, line, member] = lines.axes.map(|axis| axis.strides[operand] as i64);
            [lines.offsets[operand] as i64, element, line, member]
        });
        if is_rotm {
            strides[2] = [w.offset as i64, w.row_stride as i64, 0, 0];
        }
        let words = [
            self.operation as usize,
            whole_runs.into(),
            self.list.is_some().into(),
            x.conjugate.into(),
            w.conjugate.into(),
            line_count,
            self.list.map_or(across.len, |list| list.len),
            span,
            parts,
            lines_per_group,
            width.ilog2() as usize,
            0,
        ];
        shape
            .launch(&SOURCE, groups, plan)?
            .define("LOADS", loads)
            .value(Arguments {
                strides,
                length: along.len as u64,
                words: words.map(|word| word as u32),
            })
            .factor(self.dtype, self.factors[0])
            .factor(self.dtype, self.factors[1])
            .buffer(Slot::Operand(0))
            .buffer(Slot::Operand(1))
            .buffer(Slot::Operand(2))
            .buffer(self.list.map_or(Slot::Null, |_| Slot::Operand(3)));
        Ok(())
    }
}

/// Plans `rotg` on its four buffers, or `rotmg` on its five.
pub(crate) fn plan_givens(dtype: DType, layouts: &[Layout], plan: &mut Plan) {
    let modified = layouts.get(4);
    let offset = |index: usize| layouts.get(index).map_or(0, |layout| layout.offset as i64);
    let stride = modified.map_or(0, |parameters| parameters.row_stride as i64);
    let places = [
        offset(0),
        offset(1),
        offset(2),
        offset(3),
        offset(4),
        stride,
    ];
    let launch = plan.launch(&GIVENS, dtype).value(places);
    launch.value(u32::from(modified.is_some()));
    for operand in 0..4 {
        launch.buffer(Slot::Operand(operand));
    }
    launch.buffer(modified.map_or(Slot::Null, |_| Slot::Operand(4)));
}

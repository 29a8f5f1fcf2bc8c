//! Kernels for arrays of any rank and element type. Their shapes follow from the device's limits,
//! and are not tuned.
//!
//! Extents and strides are run-time arguments. For small arrays so are the operation and the
//! operands' types, so that one *general* program serves all that compute in one type. Large arrays
//! get a program of their own, from the same source.

pub(crate) mod fold;
pub(crate) mod gather;
pub(crate) mod map;
pub(crate) mod normalize;
mod operations;
pub(crate) mod scan;
pub(crate) mod sort;
mod space;
mod team;

use weftblas_cl::{DeviceInfo, DeviceKind};

pub use operations::{Fold, Operation};
pub(crate) use space::{Axis, Form, OPERANDS, Space};

use super::lanes::native_lanes;
use super::plan::{Launch, Plan, Slot, Source, group_size_within};
use crate::types::{DType, ElementType, Encoding};

const ELEMENTS: &str = include_str!("elements.cl");
const ARITHMETIC: &str = include_str!("arithmetic.cl");
const COMPLEX: &str = include_str!("complex.cl");
const WALK: &str = concat!(include_str!("../divisor.cl"), include_str!("walk.cl"));
const TEAM: &str = include_str!("team.cl");

/// As a compile-time value: it is given at run time.
const ANY: u32 = 0xffff;

/// What a program is compiled for, beside its operation.
#[derive(Clone, Copy)]
struct Build {
    is_general: bool,
    on_cpu: bool,
    has_double: bool,
    compute: ElementType,
    threads: usize,
    lanes: usize,
}

impl Build {
    /// For work on `size` elements in all, which are of the type `operands`.
    fn new(info: &DeviceInfo, operands: ElementType, size: usize) -> Self {
        let on_cpu = info.kind == DeviceKind::Cpu;
        // Below this, the general program takes about as long as its launch. A simulator affords
        // only small arrays, and must see the other programs too.
        let is_general = match on_cpu {
            _ if info.is_oclgrind() => size < 1 << 10,
            true => size < 1 << 13,
            false => size < 1 << 17,
        };
        let compute = match is_general {
            true => operands.arithmetic().widest(),
            false => operands.arithmetic(),
        };
        let has_lanes = on_cpu && !is_general && compute.encoding() == Encoding::Floating;
        let lanes = compute.scalar().filter(|_| has_lanes);
        Self {
            is_general,
            on_cpu,
            has_double: info.has_f64,
            compute,
            threads: group_size_within(info, 256),
            lanes: lanes.map_or(1, |dtype| native_lanes(info, dtype)),
        }
    }

    /// `value`, unless the program takes it at run time.
    fn known(&self, value: u32) -> u32 {
        if self.is_general { ANY } else { value }
    }

    /// Starts a launch with the definitions that elements.cl and walk.cl need.
    fn launch<'p>(
        &self,
        source: &'static Source,
        forms: [Form; OPERANDS],
        plan: &'p mut Plan,
    ) -> &'p mut Launch {
        let launch = plan
            .launch(source, self.compute.scalar().unwrap_or(DType::F32))
            // For scalar.cl's conversions of halves.
            .output(DType::F16)
            .instruction(operations::text())
            .define("COMPUTE", Form::of(self.compute).0)
            .define("HAS_DOUBLE", self.has_double)
            .define("ON_CPU", self.on_cpu)
            .define("THREADS", self.threads)
            .define("LANES", self.lanes);
        for (name, form) in ["FORM_0", "FORM_1", "FORM_2", "FORM_3"]
            .into_iter()
            .zip(forms)
        {
            launch.define(name, self.known(form.0));
        }
        launch
    }
}

/// Adds the first `count` operands as arguments.
fn with_operands(launch: &mut Launch, count: u8) -> &mut Launch {
    (0..count).fold(launch, |launch, operand| {
        launch.buffer(Slot::Operand(operand))
    })
}

/// The work-items, or on a CPU the pieces of work, that keep the whole device busy.
fn busy_items(info: &DeviceInfo) -> usize {
    let each = match info.kind {
        DeviceKind::Cpu => 8,
        _ => 2048,
    };
    each * info.compute_units as usize
}

//! A CPU's triangular solve: each core substitutes for its own right-hand sides, in vectors.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex64;
use weftblas_cl::DeviceInfo;

use crate::family::lanes::{LANES, native_lanes, register_vectors};
use crate::family::plan::{Plan, Slot, Source, scratch_limit};
use crate::family::strides::{STRIDES, Strides};
use crate::family::{DIVIDE, Operand};
use crate::types::{DType, Layout, Structure, Triangle};

static SOURCE: Source = Source::new(
    "triangle_panels",
    &[
        STRIDES,
        DIVIDE,
        LANES,
        include_str!("../squares.cl"),
        include_str!("substitute.cl"),
    ],
);

/// The rows whose sums stay in registers.
const STRIP: usize = 6;
/// Multiply-adds that are not worth waking another core for.
const LEAST_SHARE: usize = 1 << 17;

/// `Sizes` in substitute.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Sizes {
    cols_vectors_batch: [u64; 3],
    order_padded: [u32; 2],
    upper_unit_conjugate: [u32; 3],
    size: u32,
}

/// What a core keeps in scratch memory: a panel, the triangle and its pivots.
struct Copies {
    rows: usize,
    vectors: usize,
    bytes: usize,
}

impl Copies {
    fn new(info: &DeviceInfo, dtype: DType, order: usize) -> Self {
        let (lanes, parts) = (native_lanes(info, dtype), dtype.parts());
        let rows = order.next_multiple_of(STRIP).next_multiple_of(lanes);
        let a_row = parts * (register_vectors(info, dtype) + ((rows / lanes) | 1));
        // Cores share no cache line.
        let vectors = (rows * a_row + 4 * rows / lanes).next_multiple_of(8);
        let bytes = vectors * lanes * dtype.accumulator().size() / parts;
        Self {
            rows,
            vectors,
            bytes,
        }
    }
}

/// The largest triangle that [`plan`] takes. Every core copies all of it, and it should stay in
/// the second-level cache; past that, GEMM is as fast and shares its work better.
pub(super) fn largest_order(info: &DeviceInfo, dtype: DType) -> usize {
    let fits = |&order: &usize| Copies::new(info, dtype, order).bytes <= scratch_limit(info);
    [384, 192, 96].into_iter().find(fits).unwrap_or(48)
}

/// Plans `x` ← α·A⁻¹·`sides`.
pub(super) fn plan(
    info: &DeviceInfo,
    alpha: Complex64,
    a: Operand,
    [sides, x]: [Layout; 2],
    plan: &mut Plan,
) {
    let (lanes, copies) = (
        native_lanes(info, a.dtype),
        Copies::new(info, a.dtype, x.rows),
    );
    let vectors = x.cols.div_ceil(lanes);
    let work = (vectors * x.batch).saturating_mul(lanes * copies.rows * copies.rows);
    let cores = (work / LEAST_SHARE)
        .min(vectors * x.batch)
        .min(info.compute_units as usize)
        .min(scratch_limit(info) / copies.bytes)
        .max(1);
    let kinds = [
        a.pattern.triangle() == Triangle::Upper,
        a.pattern.structure == Structure::UnitDiagonal,
        a.layout.conjugate,
    ];
    plan.need_scratch(cores * copies.bytes);
    plan.launch(&SOURCE, a.dtype)
        .define("LANES", lanes)
        .define("VECTORS", register_vectors(info, a.dtype))
        .define("STRIP", STRIP)
        .value([a.layout.broadcast(x.batch), sides, x].map(Strides::from))
        .value(Sizes {
            cols_vectors_batch: [x.cols, vectors, x.batch].map(|size| size as u64),
            order_padded: [x.rows as u32, copies.rows as u32],
            upper_unit_conjugate: kinds.map(u32::from),
            size: copies.vectors as u32,
        })
        .factor(a.dtype, alpha)
        .buffer(Slot::Operand(0))
        .buffer(Slot::Operand(1))
        .buffer(Slot::Operand(2))
        .buffer(Slot::Scratch)
        .grid(cores, 1);
}

//! What is known of vendors' devices without a measurement.
//!
//! The computed defaults assume a large register file and fast local memory. A rule caps them at
//! the sizes that CLBlast's contributors found best on that vendor's GPUs.

use weftblas_cl::{DeviceInfo, DeviceKind};

use super::DeviceName;
use super::adapt::{default_with, nearest, value_of};
use super::identity::vendor;
use crate::family::{Config, Key};

struct Rule {
    vendor: &'static str,
    /// The largest BM, BN, BK, TM and TN of a product with 4-byte sums.
    tile: [u32; 5],
    /// The largest work-group of a matrix-vector product, and the most loads that an item has in flight.
    sweep: [u32; 2],
    /// The compute units, work-group size and KiB of local memory of a modest model.
    limits: (u32, usize, u64),
}

#[rustfmt::skip]
const RULES: &[Rule] = &[
    // Whole wavefronts of 64.
    Rule { vendor: "amd", tile: [128, 64, 16, 8, 4], sweep: [256, 8], limits: (32, 256, 32) },
    // At 16 lanes a thread, a work-item has only 64 registers.
    Rule { vendor: "intel", tile: [64, 64, 16, 8, 4], sweep: [128, 4], limits: (24, 256, 64) },
    // Local memory is only cache, and over 32 registers halve the threads.
    Rule { vendor: "arm", tile: [32, 32, 8, 4, 4], sweep: [64, 2], limits: (4, 256, 32) },
    Rule { vendor: "apple", tile: [64, 32, 16, 4, 4], sweep: [128, 4], limits: (8, 256, 32) },
    // The work-group that a kernel may have shrinks as its registers grow.
    Rule { vendor: "qualcomm", tile: [64, 64, 8, 4, 8], sweep: [64, 2], limits: (2, 256, 32) },
];

/// An architecture, and what a well-known card of it reports: its compute units, its largest
/// work-group, KiB of local memory, and whether it has f64.
type Chip = (&'static str, (u32, usize, u64), bool);

/// RDNA counts pairs of compute units, and Intel counts vector engines.
#[rustfmt::skip]
const CHIPS: &[Chip] = &[
    ("gfx1030", (36, 256, 64), true),  // Radeon RX 6800 XT
    ("gfx1100", (48, 256, 64), true),  // Radeon RX 7900 XTX
    ("gfx1201", (32, 256, 64), true),  // Radeon RX 9070 XT
    ("gfx90a", (104, 256, 64), true),  // Instinct MI210
    ("gfx942", (304, 256, 64), true),  // Instinct MI300X
    ("tgllp", (96, 512, 64), false),   // Iris Xe
    ("dg2", (512, 1024, 64), false),   // Arc A770
    ("bmg", (160, 1024, 128), true),   // Arc B580
    ("pvc", (448, 1024, 128), true),   // Data Center GPU Max 1100
];

fn rule_of(info: &DeviceInfo) -> Option<&'static Rule> {
    let vendor = vendor(&info.vendor);
    RULES
        .iter()
        .find(|rule| rule.vendor == vendor && info.kind == DeviceKind::Gpu)
}

/// Where an unmeasured GPU of this vendor starts, if there is a rule for it and the family.
pub(super) fn start(info: &DeviceInfo, key: &Key) -> Option<Config> {
    let rule = rule_of(info)?;
    let mut caps = if key.family.is_product() {
        // Wider sums get a smaller tile, in the same registers.
        let size = key.dtype.accumulator().size() as u32;
        let (rows, cols) = ((size / 8).max(1), (size / 4).min(2));
        let [bm, bn, bk, tm, tn] = rule.tile;
        vec![
            ("BM", bm / rows),
            ("BN", bn / cols),
            ("BK", bk),
            ("TM", tm / rows),
            ("TN", tn / cols),
        ]
    } else {
        let [threads, ahead] = rule.sweep;
        vec![("THREADS", threads), ("LANES", threads), ("AHEAD", ahead)]
    };
    let base = default_with(info, key, &caps)?;
    for (name, cap) in &mut caps {
        *cap = value_of(&base, name)?.min(*cap);
    }
    nearest(info, key, &base, &caps)
}

/// A device that is known only by name, with limits that are usual for its architecture, or else
/// for its vendor and type.
pub fn describe(device: &DeviceName) -> DeviceInfo {
    let mut info = DeviceInfo::default();
    info.name.clone_from(&device.name);
    info.vendor.clone_from(&device.vendor);
    info.architecture.clone_from(&device.architecture);
    info.kind = device.device_kind().unwrap_or_default();
    let identity = device.identity();
    let is_nvidia = identity.vendor == "nvidia" && info.kind == DeviceKind::Gpu;
    let chip = CHIPS.iter().find(|chip| chip.0 == identity.architecture);
    let (units, group_size, local_kib) = match (chip, rule_of(&info)) {
        (Some(&(_, limits, _)), _) => limits,
        (None, Some(rule)) => rule.limits,
        (None, None) if is_nvidia => (128, 1024, 48),
        (None, None) => (8, 256, 32),
    };
    (info.compute_units, info.max_group_size, info.local_memory) =
        (units, group_size, local_kib << 10);
    (info.global_memory, info.max_allocation) = (4 << 30, 1 << 30);
    info.vector_bytes = if info.kind == DeviceKind::Cpu { 32 } else { 4 };
    info.has_f64 = chip.is_none_or(|&(.., has_f64)| has_f64);
    info.intel_matrix_lanes = match identity.architecture.as_str() {
        "dg2" | "arlh" => Some(8),
        "pvc" | "bmg" | "lnl" => Some(16),
        _ => None,
    };
    info.nvidia_sm = identity
        .architecture
        .strip_prefix("sm")
        .filter(|_| is_nvidia)
        .and_then(|sm| sm.parse().ok());
    info
}

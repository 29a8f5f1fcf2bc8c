//! How unlike two calls are, for the purpose of choosing a kernel.

use weftblas_cl::DeviceInfo;

use crate::family::Key;

/// Rows further off than this do not serve a call. Doubling one short side is about 1.75.
pub(super) const NEAR: f32 = 2.0;

/// No tile has a side over 2 to this power, so longer sides look alike to a kernel.
const LONG_SIDE: f32 = 8.0;

/// How far `bucket` is from the key's on this device.
pub(super) fn between_shapes(info: &DeviceInfo, key: &Key, bucket: [u8; 4]) -> f32 {
    // A compute unit is busy with about 2¹⁶ outputs.
    let full = (info.compute_units.max(1) as f32).log2() + 16.0;
    let traits = |bucket: [u8; 4]| {
        let logs = bucket.map(f32::from);
        if key.family.is_product() {
            product_traits(logs, full)
        } else {
            sweep_traits(logs, full)
        }
    };
    (traits(key.bucket).iter().zip(traits(bucket)))
        .map(|(a, b)| (a - b).abs())
        .sum()
}

/// Plain distance, to choose among shapes that are alike.
pub(super) fn doublings(a: [u8; 4], b: [u8; 4]) -> u16 {
    a.iter().zip(b).map(|(a, b)| u16::from(a.abs_diff(b))).sum()
}

/// 0 for the key's own class, more for stranger ones, `None` for one that says nothing about it.
pub(super) fn between_classes(key: &Key, class: u8) -> Option<usize> {
    let split = |name: &'static str| {
        name.strip_suffix("-odd")
            .map_or((name, false), |order| (order, true))
    };
    let (ours, is_odd) = split(key.class_name());
    let (theirs, was_odd) = split(key.family.classes().get(usize::from(class))?);
    let turned = ours
        .bytes()
        .zip(theirs.bytes())
        .filter(|(a, b)| a != b)
        .count();
    // A product's tiles suit any order of its operands; a sweep's shape follows the order.
    let related = ours == theirs || (key.family.is_product() && ours.len() == theirs.len());
    related.then(|| 2 * turned + usize::from(is_odd != was_odd))
}

fn product_traits([m, n, k, batch]: [f32; 4], full: f32) -> [f32; 5] {
    let outputs = (m + n + batch).min(full);
    // Depth matters further only while splitting the sum can fill idle units.
    let splits = (k - LONG_SIDE).clamp(0.0, full - outputs);
    [
        m.min(LONG_SIDE),
        n.min(LONG_SIDE),
        0.5 * k.min(LONG_SIDE),
        0.75 * outputs,
        0.25 * splits,
    ]
}

/// For kernels that pass once over memory.
fn sweep_traits(logs: [f32; 4], full: f32) -> [f32; 5] {
    let [a, b, c, d] = logs.map(|log| 0.5 * (log.min(LONG_SIDE) + log.min(12.0)));
    [a, b, c, d, 0.4 * logs.iter().sum::<f32>().min(full + 2.0)]
}

//! Cases with so little scratch memory that small calls run in several blocks.

use std::cell::OnceCell;
use std::rc::Rc;

use fastrand::Rng;
use weftblas::internals::{Config, Force, Kernel, Key, pretend};
use weftblas::{Device, DeviceInfo};

use crate::{Case, Group, Scope};

/// The same cases on one device whose limits are lowered.
pub fn confine(group: Group, lower: fn(&mut DeviceInfo)) -> Group {
    let shared = Rc::new(OnceCell::<Device>::new());
    let confined = |case: Case| {
        let shared = shared.clone();
        case.moved("cramped", move |device| {
            let mut info = device.info().clone();
            lower(&mut info);
            let device = (shared.get().cloned()).map_or_else(|| pretend(device, info), Ok)?;
            Ok(shared.get_or_init(|| device).clone())
        })
    };
    group.into_iter().map(confined).collect()
}

/// 2 MiB of scratch memory, of which GEMM's copies of its operands get 512 KiB.
pub fn little_room_for_copies(info: &mut DeviceInfo) {
    info.global_memory = 32 << 20;
}

/// 128 KiB of workspace and little local memory.
pub fn little_workspace(info: &mut DeviceInfo) {
    (info.global_memory, info.local_memory) = (2 << 20, info.local_memory.min(16 << 10));
}

/// The configuration of `kernel` to check, changed so that it copies operands if it has a choice.
pub fn copying(scope: &Scope, kernel: &'static Kernel, key: &Key, rng: &mut Rng) -> Option<Force> {
    if scope.quick || matches!(scope.only, Some(Force::Config(_))) {
        return None;
    }
    let config = scope.config(kernel, key, rng)?;
    let values: Vec<_> = (kernel.params.iter().zip(config.values()))
        .map(|(param, &value)| value.max((param.name == "PACK").into()))
        .collect();
    Config::new(kernel, &values).map(Force::Config)
}

//! What a configuration's work costs on a device: a few numbers, measured or estimated.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

use crate::types::DType;

macro_rules! costs {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Times are microseconds on one compute unit, so that a larger or smaller device of the
        /// same architecture can inherit them. "M" is a million.
        #[repr(C)]
        #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
        pub struct Costs {
            $($(#[$doc])* pub $name: f32,)*
        }

        impl Costs {
            /// The names that they are stored under, in the order of [`values`](Self::values).
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];
        }
    };
}

costs! {
    /// A call that does nothing.
    launch,
    /// The host's part of each launch, which no call can go below.
    enqueue,
    /// For M multiply-adds, with the unit full.
    product,
    /// For M bytes of tiles brought to local memory.
    load,
    /// What such bytes cost besides, where their lines do not start on 32; thrice, if not on 4.
    misaligned,
    /// The least that a step of the sum takes, however few work-groups share the unit.
    latency,
    /// The least that a tile's start and end take.
    start,
    /// For M elements of C finished and written.
    write,
    /// The launch that adds split sums.
    split,
    /// For M partial sums written and read back.
    partial,
    /// For M bytes of operands, from or to the device's memory.
    memory,
    /// For M bytes that are packed first.
    pack,
    /// How far a last, short wave crowds on to few units and leaves others idle, up to 1.
    crowding,
    /// The work-groups that one unit holds at once.
    resident,
}

impl Costs {
    /// A guess for a GPU's unit that does `rate` multiply-adds a microsecond.
    pub(super) fn guess(rate: f32) -> Self {
        Self {
            launch: 3.5,
            enqueue: 5.0,
            product: 1e6 / rate,
            load: 14.0,
            misaligned: 2.0,
            latency: 0.25,
            start: 1.0,
            write: 80.0,
            split: 4.0,
            partial: 300.0,
            memory: 36.0,
            pack: 80.0,
            crowding: 0.7,
            resident: 1.0,
        }
    }

    /// The same for a `tile` whose latencies `fill` work-groups hide, of `resident` that fit.
    pub(super) fn filled_by(
        self,
        tile: [usize; 3],
        fill: usize,
        resident: usize,
        sum: DType,
    ) -> Self {
        let step = tile.iter().product::<usize>() as f32 / 1e6 * self.product;
        let width = sum.size() as f32 / 4.0;
        Self {
            latency: self.latency.max(step * (0.7 + 0.3 * fill as f32)),
            write: self.write * width,
            partial: self.partial * width,
            resident: resident.clamp(1, 32) as f32,
            ..self
        }
    }

    /// All of them.
    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    /// The stored form, to four digits.
    pub(crate) fn named(&self) -> BTreeMap<String, f64> {
        let rounded = |value: &f32| format!("{value:.3e}").parse().unwrap_or_default();
        let names = Self::NAMES.iter().map(|&name| name.to_owned());
        names.zip(self.values().iter().map(rounded)).collect()
    }

    /// `None` unless each is there, and within reason.
    pub(crate) fn from_named(named: &BTreeMap<String, f64>) -> Option<Self> {
        let mut costs = Self::zeroed();
        for (name, value) in Self::NAMES.iter().zip(costs.values_mut()) {
            *value = *named.get(*name).filter(|cost| (0.0..1e9).contains(*cost))? as f32;
        }
        (1.0..=64.0).contains(&costs.resident).then_some(costs)
    }
}

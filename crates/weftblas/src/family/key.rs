//! What a tuned configuration is looked up by, beside the device.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::Family;
use crate::types::DType;

/// A kind of call: all calls with one key get the same configuration.
#[derive(Clone, Copy)]
pub struct Key {
    /// The family that serves it.
    pub family: &'static dyn Family,
    /// The inputs' element type.
    pub dtype: DType,
    /// An index into [`Family::classes`].
    pub class: u8,
    /// The base-2 logarithm of each extent, rounded to the nearest; 0 where there are fewer.
    pub bucket: [u8; 4],
}

impl Key {
    /// The key of a call with up to four extents.
    pub fn new(family: &'static dyn Family, dtype: DType, class: u8, extents: &[usize]) -> Self {
        Self {
            family,
            dtype,
            class,
            bucket: bucket_of(extents),
        }
    }

    /// What all keys of its family, type and class have in common.
    pub(crate) fn without_size(&self) -> Self {
        Self {
            bucket: [0; 4],
            ..*self
        }
    }

    /// The extents at the middle of the bucket.
    pub fn extents(&self) -> [usize; 4] {
        self.bucket
            .map(|log| 1usize.checked_shl(log.into()).unwrap_or(usize::MAX))
    }

    /// The stride class's name.
    pub fn class_name(&self) -> &'static str {
        self.family
            .classes()
            .get(usize::from(self.class))
            .unwrap_or(&"?")
    }
}

pub(crate) fn bucket_of(extents: &[usize]) -> [u8; 4] {
    std::array::from_fn(|axis| extents.get(axis).map_or(0, |&extent| nearest_log2(extent)))
}

fn nearest_log2(extent: usize) -> u8 {
    // The boundary between two powers is at √2 times the lower.
    ((extent.max(1) as u128).pow(2).ilog2().div_ceil(2)) as u8
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype, self.class, self.bucket) == (other.dtype, other.class, other.bucket)
            && self.family.name() == other.family.name()
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (
            self.family.name(),
            self.dtype,
            self.class,
            u32::from_ne_bytes(self.bucket),
        )
            .hash(state);
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d] = self.extents();
        write!(
            f,
            "{} {} {} ~{a}x{b}x{c}x{d}",
            self.family.name(),
            self.dtype,
            self.class_name()
        )
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn buckets_centre_on_powers_of_two() {
        let logs = [0, 1, 2, 3, 5, 6, 2896, 2897, 4095, 4097, usize::MAX].map(super::nearest_log2);
        assert_eq!(logs, [0, 0, 1, 2, 2, 3, 11, 12, 12, 12, usize::BITS as u8]);
    }
}

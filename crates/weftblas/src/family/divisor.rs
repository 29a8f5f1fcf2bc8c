//! Division by a number that is known before the launch, as a multiplication and a shift.

use bytemuck::{Pod, Zeroable};

/// An extent of up to 2³¹, and its multiplier m and shift s: i / extent = (mul_hi(i, m) + i) >> s
/// for every i below 2³¹. The last word is unused.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Divisor([u32; 4]);

impl Divisor {
    pub fn new(extent: u64) -> Self {
        let shift = extent.next_power_of_two().ilog2();
        let multiplier = match (1 << shift) - extent {
            0 => 1,
            excess => (excess << 32) / extent + 1,
        };
        Self([extent as u32, multiplier as u32, shift, 0])
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_multiplier_divides_every_index() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let most = 1 << random.u32(0..=30);
            let extent = random.u64(1..=most);
            let [_, multiplier, shift, _] = super::Divisor::new(extent).0;
            let multiple = random.u64(extent..1 << 31) / extent * extent;
            for index in [multiple - 1, multiple, (1 << 31) - 1] {
                let high = (index * u64::from(multiplier)) >> 32;
                assert_eq!((high + index) >> shift, index / extent);
            }
        }
    }
}

//! The moduli, and the constants that take an integer to its residues and back.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};

/// The largest numbers up to 256 that have no common factor, taken greedily.
pub(crate) static MODULI: [u32; 16] = [
    256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193,
];

/// How many of them a product may use. With fewer, its usual error would be above a native product's.
pub(crate) const COUNTS: RangeInclusive<usize> = 14..=16;

/// The bits of a scaled line's norm. Two such norms multiply to under 0.4 of the moduli's product.
pub(super) fn bits(count: usize) -> usize {
    4 * count - 2
}

/// `Reducer` in reduce.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Reducer([u32; 5]);

pub(super) fn reducers() -> [Reducer; 16] {
    MODULI.map(|modulus| {
        let p = u64::from(modulus);
        let offset = (128 + p - (1 << 62) % p) % p;
        Reducer(
            [
                p,
                (1 << 21) % p,
                (1 << 42) % p,
                offset,
                (1u64 << 39).div_ceil(p),
            ]
            .map(|word| word as u32),
        )
    })
}

/// `Weight` in combine.cl.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Weight([u32; 4], u32);

impl Weight {
    fn new(whole: u128, fraction: u32) -> Self {
        Self(
            [0, 32, 64, 96].map(|shift| (whole >> shift) as u32),
            fraction,
        )
    }
}

/// For each of the first `count` moduli, the multiple of all others that leaves 1 by it; and last their negated product.
pub(super) fn weights(count: usize) -> [Weight; 17] {
    static ALL: LazyLock<Vec<[Weight; 17]>> = LazyLock::new(|| COUNTS.map(find_weights).collect());
    ALL[count - COUNTS.start()]
}

fn find_weights(count: usize) -> [Weight; 17] {
    let product: u128 = MODULI[..count].iter().copied().map(u128::from).product();
    let mut weights = [Weight::zeroed(); 17];
    for (weight, &modulus) in weights.iter_mut().zip(&MODULI[..count]) {
        let p = u128::from(modulus);
        let inverse = (1..p)
            .find(|factor| product / p % p * factor % p == 1)
            .unwrap_or_default();
        *weight = Weight::new(
            product / p * inverse,
            (((inverse << 18) + p / 2) / p) as u32,
        );
    }
    weights[16] = Weight::new(product.wrapping_neg(), 0);
    weights
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::gcd;

    #[test]
    fn the_moduli_are_coprime_and_leave_room_for_two_norms() {
        for (place, &modulus) in MODULI.iter().enumerate() {
            assert!(
                MODULI[..place]
                    .iter()
                    .all(|&other| gcd(other.into(), modulus.into()) == 1)
            );
        }
        for count in COUNTS {
            let product: f64 = MODULI[..count].iter().copied().map(f64::from).product();
            assert!(4f64.powi(bits(count) as i32) < 0.4 * product);
        }
    }
}

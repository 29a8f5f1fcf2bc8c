//! How many moduli keep a product within a native one's error bound, k·u·|A|·|B|, if any do.
//!
//! Only rounding the scaled inputs to integers loses anything. An element is *fine* if that leaves it
//! as it is, or changes it by at most k·u/8 of itself. Those elements cost at most 3/8 of the bound.
//! The others are *coarse*. If a line has n of them and the other line's norm is N, they cost at most
//! √n·N/2, by Cauchy's inequality. They may take 1/4 of the bound, and so |A|·|B| must be known to be
//! large enough: in any two lines, all but a few places hold two elements that are not *small*.
//! The last 3/8 are for the few roundings on the way back to a double.

use bytemuck::{Pod, Zeroable};

use super::moduli::{COUNTS, bits};

/// Below this k, the bound has no room for those roundings.
pub(crate) const LEAST_DEPTH: usize = 16;
/// `LEVELS` in survey.cl: an element is small at so many halvings below its line's root mean square.
const LEVELS: [i32; 4] = [2, 4, 7, 10];

/// The most that any line of one operand has. Lines of zeros have nothing.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct Worst {
    /// Infinities, NaNs and subnormal numbers.
    irregular: u32,
    /// For each of the counts of moduli.
    coarse: [u32; 3],
    /// For each of the levels.
    small: [u32; 4],
}

/// What the survey of A and of B found.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Findings([Worst; 2]);

/// For a sum of `depth` terms in chunks of `chunk`: the exponent from which a scaled element is fine,
/// and the halvings from a line's norm to its root mean square.
pub(super) fn thresholds(depth: usize, chunk: usize) -> [i32; 2] {
    [
        55 - depth.ilog2() as i32,
        chunk.next_power_of_two().ilog2().div_ceil(2) as i32,
    ]
}

impl Findings {
    /// The fewest moduli that are enough.
    pub fn moduli(&self, depth: usize, chunk: usize) -> Option<usize> {
        let (Self([a, b]), [_, root]) = (self, thresholds(depth, chunk));
        let levels = |own: &Worst| own.small.into_iter().zip(LEVELS);
        let pairs = levels(a).flat_map(|first| levels(b).map(move |second| (first, second)));
        // The least that an element of |A|·|B| can be, in units of the two norms.
        let least = pairs
            .map(|((small_a, level_a), (small_b, level_b))| {
                (chunk as f64 - f64::from(small_a + small_b))
                    * 2f64.powi(-2 * root - level_a - level_b)
            })
            .fold(0.0, f64::max);
        let allowed = depth as f64 * 2f64.powi(-53) / 4.0 * least;
        let is_enough = |count: &usize| {
            let roots: f64 = [a, b]
                .iter()
                .map(|own| f64::from(own.coarse[count - COUNTS.start()]).sqrt())
                .sum();
            roots / 2.0 * 2f64.powi(-(bits(*count) as i32)) <= allowed
        };
        { COUNTS }
            .find(is_enough)
            .filter(|_| a.irregular + b.irregular == 0)
    }
}

//! Whether strided views share an element.
//!
//! Two blocks of one matrix interleave in memory without touching, so comparing ranges is not
//! enough. Sharing is a bounded linear Diophantine equation, which takes a few steps for any
//! layout that BLAS can express.

use arrayvec::ArrayVec;

use super::Layout;

/// Past this many steps the views are taken to overlap.
const MAX_STEPS: u32 = 1 << 16;

/// Σ stride·x = target, with each x in `0..=most`.
#[derive(Default)]
struct Equation {
    terms: ArrayVec<Term, 8>,
    target: i128,
}

struct Term {
    stride: i128,
    most: i128,
}

impl Equation {
    /// Adds `stride·x` to the left side, for x in `low..=high`.
    fn add(&mut self, stride: i128, low: i128, high: i128) {
        self.target -= (stride * low).min(stride * high);
        let (stride, most) = (stride.abs(), high - low);
        match self.terms.iter_mut().find(|term| term.stride == stride) {
            Some(term) => term.most += most,
            None if stride > 0 && most > 0 => self.terms.push(Term { stride, most }),
            None => {}
        }
    }

    fn may_have_solution(mut self) -> bool {
        self.terms.sort_unstable_by_key(|term| -term.stride);
        search(&self.terms, self.target, &mut 0)
    }
}

fn search(terms: &[Term], target: i128, steps: &mut u32) -> bool {
    let Some((first, rest)) = terms.split_first() else {
        return target == 0;
    };
    let divisor = terms
        .iter()
        .fold(0, |divisor, term| gcd(divisor, term.stride));
    if target < 0 || target % divisor != 0 {
        return false;
    }
    let reach: i128 = rest.iter().map(|term| term.stride * term.most).sum();
    let least = ((target - reach).max(0) + first.stride - 1) / first.stride;
    (least..=first.most.min(target / first.stride)).any(|x| {
        *steps += 1;
        *steps > MAX_STEPS || search(rest, target - x * first.stride, steps)
    })
}

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Each layout comes with its element size; the first one's buffer starts `distance` bytes later.
pub(crate) fn share_an_element(
    ours: (&Layout, usize),
    theirs: (&Layout, usize),
    distance: i128,
) -> bool {
    if ours.0.is_empty() || theirs.0.is_empty() {
        return false;
    }
    // In units of the smaller element, so that views of one type need no term for their width.
    let unit = ours.1.min(theirs.1) as i128;
    let mut equation = Equation {
        target: -distance / unit,
        ..Equation::default()
    };
    for (sign, (layout, size)) in [(1, ours), (-1, theirs)] {
        let width = size as i128 / unit;
        equation.target -= sign * width * layout.offset as i128;
        equation.add(sign, 0, width - 1);
        for (extent, stride) in layout.axes() {
            equation.add(sign * width * stride as i128, 0, extent as i128 - 1);
        }
    }
    equation.may_have_solution()
}

impl Layout {
    /// Whether two of its positions are one element in memory.
    pub fn overlaps_itself(&self) -> bool {
        if self.is_empty() {
            return false;
        }
        let mut axes = self.axes();
        axes.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
        let mut inner_reach = 0;
        // A step along one axis collides only if the shorter-strided axes can undo it.
        axes.iter()
            .enumerate()
            .filter(|(_, (extent, _))| *extent > 1)
            .any(|(index, &(extent, stride))| {
                let within_reach = stride.unsigned_abs() <= inner_reach;
                inner_reach += (extent - 1) * stride.unsigned_abs();
                within_reach && {
                    let mut equation = Equation::default();
                    equation.add(stride as i128, 1, extent as i128 - 1);
                    for &(extent, stride) in &axes[..index] {
                        equation.add(stride as i128, 1 - extent as i128, extent as i128 - 1);
                    }
                    equation.may_have_solution()
                }
            })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn random_layout(rng: &mut fastrand::Rng) -> Layout {
        Layout {
            offset: rng.usize(150..190),
            batch: rng.usize(1..4),
            row_stride: rng.isize(-4..5),
            col_stride: rng.isize(-12..13),
            batch_stride: rng.isize(-30..31),
            ..Layout::dense(rng.usize(0..5), rng.usize(1..5))
        }
    }

    fn bytes(layout: &Layout, size: usize, start: isize) -> Vec<isize> {
        let mut indices = vec![layout.offset as isize];
        for (extent, stride) in layout.axes() {
            indices = indices
                .iter()
                .flat_map(|at| (0..extent as isize).map(move |x| at + x * stride))
                .collect();
        }
        indices
            .iter()
            .flat_map(|at| (0..size as isize).map(move |byte| start + at * size as isize + byte))
            .collect()
    }

    #[test]
    fn agrees_with_listing_every_byte() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut overlapping = 0;
        for _ in 0..4000 {
            let (a, b) = (random_layout(&mut rng), random_layout(&mut rng));
            let (size, distance) = if rng.bool() { (4, 8) } else { (2, 336) };
            let ours = bytes(&a, size, distance);
            let distinct: HashSet<_> = ours.iter().collect();
            assert_eq!(a.overlaps_itself(), distinct.len() < ours.len(), "{a:?}");
            let shared = bytes(&b, 4, 0).iter().any(|byte| distinct.contains(byte));
            assert_eq!(
                share_an_element((&a, size), (&b, 4), distance as i128),
                shared,
                "{a:?} {b:?}"
            );
            overlapping += usize::from(shared);
        }
        assert!((400..3600).contains(&overlapping));
    }

    #[test]
    fn blocks_of_a_huge_matrix_are_apart() {
        let whole = Layout::dense(1 << 20, 1 << 20);
        let (top, bottom) = (whole.take_rows(0..999), whole.take_rows(999..1 << 20));
        assert!(!share_an_element((&top, 4), (&bottom, 4), 0));
        assert!(share_an_element((&top, 4), (&bottom, 4), 4));
    }
}

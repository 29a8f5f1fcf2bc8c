//! Picking the few candidates that together serve all shapes best.

use crate::family::gemm::MOST_MEMBERS;

/// For each shape, a candidate's predicted time and its real one.
pub type Outcomes<'a> = &'a [(f32, f32)];

/// A member is another program to build, so it must gain this much on average.
const LEAST_GAIN: f32 = 0.002;

/// Which of the `members` a shape gets, and its real time there.
pub fn served(
    candidates: &[Option<Outcomes>],
    members: &[usize],
    shape: usize,
) -> Option<(usize, f32)> {
    let outcomes = members
        .iter()
        .filter_map(|&member| Some((member, candidates[member]?[shape])));
    let (member, (_, time)) = outcomes.min_by(|a, b| a.1.0.total_cmp(&b.1.0))?;
    Some((member, time))
}

/// The mean logarithm of the times over the `fastest`, and more for the shapes that lose most.
fn regret(candidates: &[Option<Outcomes>], members: &[usize], fastest: &[f32]) -> f32 {
    let regret = |(shape, fastest): (usize, &f32)| {
        let lost = served(candidates, members, shape)
            .map_or(1e3, |(_, time)| (time / fastest).ln().max(0.0));
        lost + lost * lost
    };
    fastest.iter().enumerate().map(regret).sum::<f32>() / fastest.len() as f32
        + LEAST_GAIN * members.len() as f32
}

/// Improves on `members` by adding, dropping or exchanging one at a time. `None` cannot be picked.
pub fn pick(candidates: &[Option<Outcomes>], members: &[usize], fastest: &[f32]) -> Vec<usize> {
    let mut members = Vec::from_iter(
        members
            .iter()
            .copied()
            .filter(|&member| candidates[member].is_some()),
    );
    loop {
        let outsiders = (0..candidates.len())
            .filter(|index| candidates[*index].is_some() && !members.contains(index));
        let joiners = Vec::from_iter(outsiders.map(Some).chain([None]));
        let changed = (0..=members.len()).flat_map(|leaver| {
            let stayers = members
                .iter()
                .enumerate()
                .filter(move |&(place, _)| place != leaver);
            joiners.iter().map(move |&joiner| {
                Vec::from_iter(stayers.clone().map(|(_, &member)| member).chain(joiner))
            })
        });
        let scored = changed
            .filter(|other| other.len() <= MOST_MEMBERS)
            .map(|other| (regret(candidates, &other, fastest), other));
        match scored.min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((least, other)) if least < regret(candidates, &members, fastest) - 1e-4 => {
                members = other
            }
            _ => return members,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specialists_beat_an_all_rounder_and_a_boaster_is_left_out() {
        let honest = |times: [f32; 3]| times.map(|time| (time, time));
        let all = [
            honest([1.3; 3]),
            honest([1.0, 5.0, 5.0]),
            honest([5.0, 1.0, 1.0]),
            // It would be chosen for the first shape too.
            [(0.5, 9.0), (0.9, 0.9), (5.0, 5.0)],
            honest([1.0, 5.0, 5.0]),
        ];
        let mut candidates = Vec::from_iter(all.iter().map(|outcomes| Some(&outcomes[..])));
        let fastest = [1.0, 0.9, 1.0];
        assert_eq!(pick(&candidates, &[], &fastest), [2, 1]);
        candidates[2] = None;
        assert_eq!(pick(&candidates, &[2, 1], &fastest), [1, 0]);
    }
}

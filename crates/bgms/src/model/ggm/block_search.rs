//! Finds the blocks of edges in which the posterior may have several modes, from the data alone.
//!
//! A block joins a *hub* of nearly redundant variables to three closely related others. Modes arise if
//! its edges are undecided as a whole: too much evidence for all to be absent, and too little to say which
//! members of the hub carry it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::conditionals::Target;
use crate::kernel::Matrix;

/// A hub grows around a variable that the others explain by 99%.
const REDUNDANT_INFLATION: f64 = 100.0;

/// The variables on the two sides of a block. The approximation's error grows with its edges.
const HUB: usize = 9;
const PARTNERS: usize = 3;

/// Wald's χ² for each edge of an undecided block. It is 1 without any relation, and an edge breaks even near 3.
const UNDECIDED: RangeInclusive<f64> = 1.5..=5.0;

/// With fewer rows than this for each variable, the likelihood is too far from normal.
const LEAST_ROWS: f64 = 5.0;

/// A larger network has too many weights for the move, and the search takes the cube of its size.
const MOST_VARIABLES: usize = 300;

/// The pairs of each block among the `tied` variables, which come with their affinity to every variable.
pub(super) fn undecided_blocks(
    target: &Target,
    tied: &[(usize, Vec<f64>)],
) -> Vec<Vec<(usize, usize)>> {
    let order = target.scatter.rows();
    let is_feasible =
        tied.len() > HUB && order <= MOST_VARIABLES && target.freedom >= LEAST_ROWS * order as f64;
    let Some(theta) = is_feasible.then(|| target.ridged_scatter().inverse().ok()).flatten() else {
        return Vec::new();
    };
    let inflation = |&j: &usize| theta[(j, j)] * target.decay(j);
    let all = Vec::from_iter(tied.iter().map(|&(j, _)| j));
    let (mut left, mut blocks) = (all.clone(), Vec::new());
    let most_redundant = |left: &[usize]| {
        let seeds = left.iter().copied().filter(|j| inflation(j) > REDUNDANT_INFLATION);
        seeds.max_by(|a, b| inflation(a).total_cmp(&inflation(b)))
    };
    while let Some(seed) = most_redundant(&left) {
        let hub = group_around(seed, HUB, &left, tied);
        left.retain(|j| !hub.contains(j));
        let outside = Vec::from_iter(all.iter().copied().filter(|j| !hub.contains(j)));
        let groups = outside.iter().map(|&j| group_around(j, PARTNERS, &outside, tied));
        for partners in BTreeSet::from_iter(groups) {
            let pairs =
                Vec::from_iter(hub.iter().flat_map(|&k| partners.iter().map(move |&j| (j, k))));
            let regressors = order - hub.len() - partners.len();
            let per_edge = (target.freedom - regressors as f64) / pairs.len() as f64;
            if canonical_squares(&theta, [&partners, &hub])
                .is_some_and(|squares| UNDECIDED.contains(&(per_edge * squares)))
            {
                blocks.push(pairs);
            }
        }
    }
    blocks
}

/// `seed` and other `candidates`, up to this `size` and in increasing order. Each that joins has the largest
/// sum of squared partial correlations with the members so far.
fn group_around(
    seed: usize,
    size: usize,
    candidates: &[usize],
    tied: &[(usize, Vec<f64>)],
) -> Vec<usize> {
    let mut group = vec![seed];
    while group.len() < size.min(candidates.len()) {
        let members = Vec::from_iter(tied.iter().filter(|(j, _)| group.contains(j)));
        let closeness = |&k: &usize| -> f64 {
            members.iter().map(|(j, affinity)| (affinity[k] / affinity[*j]).powi(2)).sum()
        };
        let others = candidates.iter().copied().filter(|k| !group.contains(k));
        group.extend(others.max_by(|a, b| closeness(a).total_cmp(&closeness(b))));
    }
    group.sort_unstable();
    group
}

/// The sum of the squared canonical partial correlations of two groups J and K: tr(Θ_JJ⁻¹ Θ_JK Θ_KK⁻¹ Θ_KJ).
fn canonical_squares(theta: &Matrix, [first, second]: [&[usize]; 2]) -> Option<f64> {
    let (within_first, within_second) =
        (theta.submatrix(first).inverse().ok()?, theta.submatrix(second).inverse().ok()?);
    let term = |a: usize, b: usize| {
        let left: f64 =
            (0..first.len()).map(|c| within_first[(a, c)] * theta[(first[c], second[b])]).sum();
        let right: f64 =
            (0..second.len()).map(|c| theta[(first[a], second[c])] * within_second[(c, b)]).sum();
        left * right
    };
    Some((0..first.len()).flat_map(|a| (0..second.len()).map(move |b| term(a, b))).sum())
}

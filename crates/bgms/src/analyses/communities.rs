//! Groups of variables that are tied more strongly to each other than to the rest.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::modularity::WeightedGraph;
use crate::error::{Result, require};
use crate::fit::AsNetwork;
use crate::pool::enter;
use crate::posterior::Partitions;
use crate::progress::Progress;
use crate::random;

/// The options of [`communities`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommunitySettings {
    /// Above 1 it gives more and smaller communities, and below 1 fewer.
    pub resolution: f64,
    /// The most draws to use.
    pub draws: usize,
}

impl Default for CommunitySettings {
    fn default() -> Self {
        Self { resolution: 1.0, draws: 1000 }
    }
}

/// The posterior of the partition that has the highest modularity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Communities {
    /// The partition of the draw that is nearest to `co_membership` in squared error. Its
    /// communities are numbered in order of first appearance.
    pub partition: Vec<usize>,
    /// The probability that two variables share a community.
    pub co_membership: Array2<f64>,
    /// For each variable, the probability that it is in the counterpart of its community in
    /// `partition`. In a draw, communities are matched one to one, most alike first.
    pub stability: Vec<f64>,
    /// The probabilities of 1, 2, … communities, those of a single variable included.
    pub count: Vec<f64>,
}

/// Divides the variables by the sizes of their standardised weights in each draw, so that reversing
/// an item changes nothing.
pub fn communities(
    network: &impl AsNetwork,
    settings: CommunitySettings,
    progress: &Progress,
) -> Result<Communities> {
    let network = network.as_network()?;
    enter!(network.fit.pool, communities(&network, settings, progress));
    require(!network.is_directed(), "network", "must be undirected", network.schema().name)?;
    let CommunitySettings { resolution, draws: most } = settings;
    let is_positive = resolution > 0.0 && resolution.is_finite();
    require(is_positive, "resolution", "must be above 0", resolution)?;
    require(most >= 1, "ndraws", "must be at least 1", most)?;
    let (nodes, seed) = (network.nodes().len(), network.fit.plan().run().settings().seed);
    let (ends, mut draws): (Vec<_>, _) = (network.pairs().collect(), Vec::new());
    network.for_each_draw(true, most, progress, |weights| draws.push(weights.to_vec()))?;
    progress.begin("finding communities", draws.len());
    let divide = |(number, weights): (usize, Vec<(usize, f64)>)| {
        let edges = weights.into_iter().map(|(pair, weight)| (ends[pair], weight.abs()));
        let rng = &mut random::stream(seed, u64::MAX / 5 + number as u64);
        let labels = WeightedGraph::new(nodes, edges, resolution).communities(rng);
        progress.step().map(|()| labels.into_iter().map(|label| label as u32).collect())
    };
    let found: Vec<Vec<u32>> =
        draws.into_par_iter().enumerate().map(divide).collect::<Result<_>>()?;
    let partitions = Partitions::new(found.iter().map(Vec::as_slice), progress)?;

    let (central, mut stays) = (partitions.central(), vec![0u32; nodes]);
    for labels in &found {
        let matched = counterparts(central, labels);
        for (node, stays) in stays.iter_mut().enumerate() {
            *stays += u32::from(matched.get(&central[node]) == Some(&labels[node]));
        }
    }
    let mut count = Vec::new();
    for (communities, share) in partitions.block_counts() {
        count.resize(communities - 1, 0.0);
        count.push(share);
    }
    Ok(Communities {
        partition: central.iter().map(|&label| label as usize).collect(),
        co_membership: partitions.together(),
        stability: stays.into_iter().map(|stays| f64::from(stays) / found.len() as f64).collect(),
        count,
    })
}

/// Matches communities of `central` with those of `other`, by falling Jaccard index.
fn counterparts(central: &[u32], other: &[u32]) -> BTreeMap<u32, u32> {
    let (mut shared, mut sizes) = (BTreeMap::new(), vec![[0.0; 2]; central.len()]);
    for (&a, &b) in central.iter().zip(other) {
        *shared.entry((a, b)).or_insert(0.0) += 1.0;
        sizes[a as usize][0] += 1.0;
        sizes[b as usize][1] += 1.0;
    }
    let jaccard = |((a, b), both): ((u32, u32), f64)| {
        (both / (sizes[a as usize][0] + sizes[b as usize][1] - both), a, b)
    };
    let mut candidates: Vec<_> = shared.into_iter().map(jaccard).collect();
    candidates.sort_by(|x, y| y.0.total_cmp(&x.0));
    let (mut matched, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (_, a, b) in candidates {
        if !matched.contains_key(&a) && taken.insert(b) {
            matched.insert(a, b);
        }
    }
    matched
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_two_communities_that_merge_only_the_larger_has_a_counterpart() {
        let matched = counterparts(&[0, 0, 1, 1, 1, 2, 2, 2], &[0, 0, 0, 0, 0, 1, 2, 2]);
        assert_eq!(matched, BTreeMap::from([(1, 0), (2, 2)]));
    }
}

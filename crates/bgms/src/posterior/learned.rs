//! What an edge prior has learned.

use super::{Estimate, Summariser};
use crate::mcmc::HyperDraws;

/// A number that tracks what an edge prior has learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hyperparameter {
    /// The inclusion probability that indicators share.
    Theta,
    /// The number of blocks that hold a node.
    OccupiedBlocks,
}

impl Hyperparameter {
    /// Its name in tables and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Theta => "theta",
            Self::OccupiedBlocks => "occupied blocks",
        }
    }

    /// Summarises each hyperparameter that chains of `draws` draws have.
    pub(crate) fn summarise(chains: &[&HyperDraws], draws: usize) -> Vec<(Self, Estimate)> {
        let theta: Vec<f64> = chains.iter().flat_map(|chain| chain.theta()).copied().collect();
        let partitions = chains.iter().flat_map(|chain| chain.partitions(draws));
        let last_labels = partitions.filter_map(|labels| labels.iter().max());
        let occupied = last_labels.map(|&last| f64::from(last + 1)).collect();
        [(Self::Theta, theta), (Self::OccupiedBlocks, occupied)]
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(which, values)| (which, Summariser::new(chains.len(), draws).dense(values)))
            .collect()
    }
}

//! The kept values of an edge prior's hyperparameters.

use serde::{Deserialize, Serialize};

use super::{Estimate, Series, Summariser};
use crate::math::logistic;
use crate::prior::Hyperparameters;

/// A number that tracks what an edge prior has learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// One chain's draws of θ and of the partition. A part that the prior lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HyperDraws {
    theta: Vec<f64>,
    allocations: Vec<u32>,
}

impl HyperDraws {
    /// The inclusion probability that indicators share, draw by draw.
    pub fn theta(&self) -> &[f64] {
        &self.theta
    }

    /// The block of each node, draw by draw. Each draw numbers its blocks from 0 in order of
    /// first appearance.
    pub fn allocations(&self) -> &[u32] {
        &self.allocations
    }

    /// The same in one slice for each draw, given the number of draws. Empty without blocks.
    pub fn partitions(&self, draws: usize) -> impl Iterator<Item = &[u32]> {
        self.allocations.chunks((self.allocations.len() / draws).max(1))
    }

    /// Summarises each hyperparameter that chains of `draws` draws have.
    pub fn summarise(chains: &[&Self], draws: usize) -> Vec<(Hyperparameter, Estimate)> {
        let theta: Vec<f64> = chains.iter().flat_map(|chain| chain.theta()).copied().collect();
        let partitions = chains.iter().flat_map(|chain| chain.partitions(draws));
        let last_labels = partitions.filter_map(|labels| labels.iter().max());
        let occupied = last_labels.map(|&last| f64::from(last + 1)).collect();
        let estimate =
            |values| Summariser::new(chains.len(), draws).estimate(&Series::dense(values));
        [(Hyperparameter::Theta, theta), (Hyperparameter::OccupiedBlocks, occupied)]
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(which, values)| (which, estimate(values)))
            .collect()
    }

    /// Keeps a draw.
    pub fn record(&mut self, hyperparameters: &Hyperparameters) {
        self.theta.extend(hyperparameters.shared_log_odds.map(logistic));
        if let Some(blocks) = &hyperparameters.blocks {
            self.allocations.extend(blocks.allocation().iter().map(|&block| block as u32));
        }
    }

    /// Whether these are `draws` draws of hyperparameters such as `last`.
    pub(crate) fn fits(&self, last: &Hyperparameters, draws: usize) -> bool {
        let nodes = last.blocks.as_ref().map_or(0, |blocks| blocks.allocation().len());
        self.theta.len() == draws * usize::from(last.shared_log_odds.is_some())
            && self.allocations.len() == draws * nodes
            && self.allocations.iter().all(|&block| (block as usize) < nodes)
    }
}

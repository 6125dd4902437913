//! The kept values of an edge prior's hyperparameters.

use serde::{Deserialize, Serialize};

use crate::math::logistic;
use crate::prior::Hyperparameters;

/// One chain's draws of θ and of the partition. A part that the prior lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HyperDraws {
    pub(crate) theta: Vec<f64>,
    pub(crate) allocations: Vec<u32>,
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

    /// The allocations in one slice for each of the `draws`. Empty without blocks.
    pub fn partitions(&self, draws: usize) -> impl Iterator<Item = &[u32]> {
        self.allocations.chunks((self.allocations.len() / draws).max(1))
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

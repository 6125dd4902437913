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
}

/// The posterior of one hyperparameter.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Learned {
    /// Which one it is.
    pub which: Hyperparameter,
    /// The network whose prior it belongs to, if the fit has several priors.
    pub network: Option<&'static str>,
    /// Its summary.
    pub estimate: Estimate,
}

impl Learned {
    /// Its name in tables and messages, such as "theta" or "between theta".
    pub fn name(&self) -> String {
        let name = self.which.name();
        self.network.map_or_else(|| name.into(), |network| format!("{network} {name}"))
    }

    /// Summarises each hyperparameter that chains of `draws` draws have.
    pub(crate) fn summarise(
        network: Option<&'static str>,
        chains: &[&HyperDraws],
        draws: usize,
    ) -> Vec<Self> {
        let theta: Vec<f64> = chains.iter().flat_map(|chain| chain.theta()).copied().collect();
        let partitions = chains.iter().flat_map(|chain| chain.partitions(draws));
        let last_labels = partitions.filter_map(|labels| labels.iter().max());
        let occupied = last_labels.map(|&last| f64::from(last + 1)).collect();
        [(Hyperparameter::Theta, theta), (Hyperparameter::OccupiedBlocks, occupied)]
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(which, values)| Self {
                which,
                network,
                estimate: Summariser::new(chains.len(), draws).dense(values),
            })
            .collect()
    }
}

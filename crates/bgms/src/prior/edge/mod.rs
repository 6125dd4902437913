//! Priors on which edges are present.

mod allocation;
mod beta;
pub(crate) mod blocks;
mod correction;
#[cfg(test)]
mod correction_tests;
mod hyperprior;
mod partition;
pub(crate) mod shift;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use beta::Beta;
pub use blocks::{BlockPrior, Blocks};
pub use correction::Correction;
pub use hyperprior::{Hyperparameters, Hyperprior};
pub use shift::EdgeShift;

use crate::error::{Result, require};
use crate::math::logit;

/// A prior on the edge indicators.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EdgePrior {
    /// Independent edges with one probability.
    Bernoulli(f64),
    /// Independent edges with a probability each, in the order of (0, 1), (0, 2), ….
    BernoulliByPair(Vec<f64>),
    /// Edges that share one unknown probability θ, which has this distribution.
    BetaBernoulli(Beta),
    /// Edges whose probabilities depend on the unknown blocks that their ends belong to.
    Sbm(BlockPrior),
}

impl EdgePrior {
    /// Checks the constants for a model with `indicators` indicators.
    pub fn validate(&self, indicators: usize) -> Result<()> {
        let probabilities = match self {
            Self::Bernoulli(probability) => std::slice::from_ref(probability),
            Self::BernoulliByPair(all) => {
                let requirement = format!("needs a probability for each of {indicators} pairs");
                require(all.len() == indicators, "edge_prior", &requirement, all.len())?;
                all
            }
            Self::BetaBernoulli(beta) => return beta.validate(),
            Self::Sbm(prior) => return prior.validate(),
        };
        let requirement = "needs probabilities strictly between 0 and 1";
        probabilities
            .iter()
            .try_for_each(|&p| require(p > 0.0 && p < 1.0, "edge_prior", requirement, p))
    }

    /// The log odds that each edge is present, with any hyperparameters averaged out.
    pub fn log_odds(&self, indicators: usize) -> Vec<f64> {
        match self {
            Self::Bernoulli(probability) => vec![logit(*probability); indicators],
            Self::BernoulliByPair(all) => all.iter().copied().map(logit).collect(),
            Self::BetaBernoulli(beta) => vec![logit(beta.mean()); indicators],
            Self::Sbm(prior) => vec![logit(prior.edge_probability()); indicators],
        }
    }
}

/// Whether a run keeps one graph or samples it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum GraphPrior {
    /// These edges are present throughout.
    Fixed(Vec<bool>),
    /// The graph is sampled, with all indicators under one prior.
    Sampled(EdgePrior),
    /// The graph is sampled under separate priors, each given with the name of a
    /// [family](crate::model::Family), in the schema's order. A family that is not named shares the
    /// prior of the family before it.
    ByFamily(Vec<(&'static str, EdgePrior)>),
}

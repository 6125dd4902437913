//! What is computed from a [`Fit`](crate::Fit) on request.

mod any_edge;
mod centrality;
mod communities;
mod covariates;
mod curves;
mod density;
#[cfg(test)]
mod edge_tests;
mod graphs;
mod interaction;
mod modularity;
mod ranking;
mod reweighting;
mod scales;
mod sensitivity;

pub use any_edge::AnyEdge;
pub use centrality::{Centrality, Direction, Measure, centrality, directed_centrality};
pub use communities::{Communities, CommunitySettings, communities};
pub use covariates::{CovariateEffect, covariate_effects};
pub use density::{KernelDensity, weight_prior};
pub use graphs::{FalseEdges, Reported, false_edges, median_graph};
pub use interaction::{Leaning, interaction};
pub use ranking::{Rank, Ranking, rank_edges, rank_variables, rank_variables_directed};
pub use scales::{PrecisionMatrix, log_odds};
pub(crate) use sensitivity::{Rescalable, over_scales};
pub use sensitivity::{
    Robustness, Sensitivity, SensitivitySettings, Stability, Vary, prior_sensitivity,
};

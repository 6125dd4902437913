//! What is computed from a [`Fit`](crate::Fit) on request.

mod centrality;
mod communities;
mod covariates;
mod curves;
mod modularity;
mod ranking;
mod reweighting;
mod sensitivity;

pub use centrality::{Centrality, Direction, Measure, centrality, directed_centrality};
pub use communities::{Communities, CommunitySettings, communities};
pub use covariates::{CovariateEffect, covariate_effects};
pub use ranking::{Rank, Ranking, rank_edges, rank_variables};
pub use sensitivity::{
    Robustness, Sensitivity, SensitivitySettings, Stability, Vary, prior_sensitivity,
};

//! What is computed from a [`Fit`](crate::Fit) on request, on the current rayon pool.

mod centrality;
mod communities;
mod covariates;
mod curves;
mod modularity;
mod ranking;
mod reweighting;
mod sensitivity;
mod weights;

pub use centrality::{Centrality, Measure, centrality};
pub use communities::{Communities, CommunitySettings, communities};
pub use covariates::{CovariateEffect, covariate_effects};
pub use ranking::{Rank, Ranking, rank_edges, rank_variables};
pub use sensitivity::{
    Robustness, Sensitivity, SensitivitySettings, Stability, Vary, prior_sensitivity,
};

//! What is computed from a [`Fit`](crate::Fit) on request, on the current rayon pool.

mod centrality;
mod covariates;
mod curves;
mod differences;
mod overall;
mod reweighting;
mod sensitivity;

pub use centrality::{Centrality, Measure, centrality};
pub use covariates::{CovariateEffect, covariate_effects};
pub use differences::{Difference, centrality_difference, difference};
pub use overall::{Overall, overall};
pub use sensitivity::{
    Robustness, Sensitivity, SensitivitySettings, Stability, Vary, prior_sensitivity,
};

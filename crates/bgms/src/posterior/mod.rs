//! Stored draws, and their summaries and diagnostics.

mod centrality;
mod clusters;
mod convergence;
mod draws;
mod evidence;
mod hyper_draws;
mod inclusion;
mod precision;
mod reweighting;
mod series;
mod size;
mod standardized;
mod structures;
mod summary;
mod verdict;
mod warnings;

pub use centrality::{Centrality, Measure};
pub use clusters::Clusters;
pub use convergence::effective_size;
pub use draws::{Draws, Statistics, Trajectory};
pub use hyper_draws::{HyperDraws, Hyperparameter};
pub use inclusion::Inclusion;
pub use reweighting::{Reweighting, Role, ScaledPrior};
pub use series::{Estimate, Series, Summariser};
pub use size::Size;
pub use standardized::Standardized;
pub use structures::{Structure, Structures};
pub use summary::{Posterior, Summary};
pub use verdict::{Criteria, Verdict};
pub use warnings::{Check, Quantity, Warning};

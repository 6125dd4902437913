//! The summaries and the diagnostics of draws.

mod clusters;
mod even_odds;
mod implied;
mod inclusion;
mod inflation;
mod learned;
mod partitions;
mod series;
mod size;
mod standardized;
mod structures;
mod summary;
mod verdict;
mod warnings;

pub use clusters::Clusters;
pub(crate) use even_odds::EvenOdds;
pub(crate) use implied::NormalLikelihood;
pub use inclusion::Inclusion;
pub(crate) use inflation::Inflation;
pub use learned::{Hyperparameter, Learned};
pub(crate) use partitions::Partitions;
pub use series::Estimate;
pub(crate) use series::{Series, Summariser};
pub(crate) use size::Presence;
pub use size::Size;
pub use standardized::Standardized;
pub use structures::{Structure, Structures};
pub use summary::{Posterior, Summary};
pub use verdict::{Criteria, Verdict};
pub use warnings::{Check, Warning};

//! Stored draws, and their summaries and diagnostics.

mod convergence;
mod draws;
mod evidence;
mod inclusion;
mod series;
mod summary;
mod warnings;

pub use convergence::effective_size;
pub use draws::{Draws, Statistics, Trajectory};
pub use inclusion::{Inclusion, Verdict};
pub use series::{Estimate, Series, Summariser};
pub use summary::{Posterior, Summary};
pub use warnings::{Check, Quantity, Warning};

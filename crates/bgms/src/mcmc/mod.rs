//! Markov chains for any [`Model`](crate::model::Model).

pub(crate) mod audits;
mod chain;
pub(crate) mod convergence;
pub(crate) mod draws;
pub(crate) mod evidence;
pub(crate) mod hamiltonian;
pub(crate) mod hyper_draws;
pub(crate) mod metric;
pub(crate) mod metropolis;
mod newton;
mod nuts;
mod quadratic;
mod run;
pub(crate) mod sampler;
mod slab_scales;
mod step_size;
mod surrogate;
mod warmup;

pub use chain::Chain;
pub use draws::{Draws, Statistics, Trajectory};
pub(crate) use hyper_draws::HyperDraws;
pub use run::Run;

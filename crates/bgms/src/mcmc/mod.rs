//! Markov chains for any [`Model`](crate::model::Model).

mod chain;
mod hamiltonian;
mod metric;
mod metropolis;
mod nuts;
mod sampler;
mod step_size;
mod warmup;

pub use chain::{Chain, Run};

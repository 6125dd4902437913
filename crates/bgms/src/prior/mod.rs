//! Priors on parameters and on the graph.

mod edge;
mod parameter;

pub use edge::{EdgePrior, GraphPrior};
pub use parameter::{Density, Prior};

//! Priors on parameters and on the graph.

mod edge;
mod parameter;
mod precision;

pub use edge::{
    Beta, BlockPrior, Blocks, Correction, EdgePrior, EdgeShift, GraphPrior, Hyperparameters,
    Hyperprior,
};
pub use parameter::{Density, Prior};
pub use precision::{PrecisionGraphPrior, PrecisionPrior, Rate, ScalePrior};

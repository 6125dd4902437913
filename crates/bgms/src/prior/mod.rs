//! Priors on parameters and on the graph.

mod edge;
mod parameter;
mod precision;
mod slab;
mod yardstick;

pub use edge::{
    Beta, BlockPrior, Blocks, Correction, EdgePrior, EdgeShift, GraphPrior, Hyperparameters,
    Hyperprior,
};
pub use parameter::{Density, Prior};
pub(crate) use parameter::{Family, require_moderate};
pub use precision::{PrecisionGraphPrior, PrecisionPrior, Rate, ScalePrior};
pub use slab::Slab;
pub use yardstick::Yardstick;

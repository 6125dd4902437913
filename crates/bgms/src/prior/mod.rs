//! Priors on parameters and on the graph.

pub(crate) mod edge;
mod parameter;
mod precision;
mod reference_scale;
mod slab;

pub use edge::{Beta, BlockPrior, EdgePrior, GraphPrior};
pub(crate) use edge::{Correction, EdgeShift, Hyperparameters, Hyperprior};
pub use parameter::{Density, Prior};
pub(crate) use parameter::{DensityKind, require_moderate};
pub use precision::{PrecisionGraphPrior, Rate, ScalePrior, ZRatioMethod};
pub(crate) use precision::{PrecisionPrior, default_tilt};
pub use reference_scale::ReferenceScale;
pub(crate) use slab::Slab;

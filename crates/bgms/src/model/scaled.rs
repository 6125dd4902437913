//! How a model's prior depends on the scale of the slab, for the analysis of prior sensitivity.

use crate::prior::Density;

/// How the prior of one slot, in the model's working units, depends on the slab's scale.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    /// The prior does not depend on it.
    Unaffected,
    /// The slot has this slab, together with the other slots of its indicator.
    Slab(Density),
    /// The prior has a factor exp(−`rate` · x). If the rate is inversely proportional to the scale,
    /// that only rescales a precision matrix, and the prior of the graph stays as it is.
    Diagonal { rate: f64 },
}

/// A model whose slab has a scale.
pub(crate) trait Scaled {
    /// The role of each slot.
    fn roles(&self) -> Vec<Role>;
}

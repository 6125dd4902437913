//! How a model's prior follows the scale of the slab of its tested weights.

use crate::prior::Density;

/// How the prior of one slot, in the model's working units, follows that scale.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    /// It does not.
    Unaffected,
    /// It has this slab, together with the other slots of its indicator.
    Slab(Density),
    /// It has a factor exp(−`rate` · x). If the rate is inversely proportional to the scale, that
    /// only rescales a precision matrix, and the prior of the graph stays as it is.
    Diagonal { rate: f64 },
}

/// A model whose slab has a scale.
pub(crate) trait Scaled {
    /// The role of each slot.
    fn roles(&self) -> Vec<Role>;
}

//! The scales of spherical slabs, which a Hamiltonian transition holds fixed.
//!
//! The curvature of a spherical Cauchy slab falls with the square of a block's radius, so no one metric
//! suits it, and trajectories would take tens of steps. But it is a mixture of normal slabs. A transition
//! draws the precision of each given its block, and then moves under those normal slabs, whose curvature
//! is known exactly. The precisions are dropped afterwards, which leaves the posterior as it was.

use std::ops::Range;

use crate::model::Model;
use crate::prior::Density;
use crate::random::Stream;

/// A block of weights that is present, and the normal slab that was drawn for it.
#[derive(Clone, Debug)]
pub(super) struct DrawnSlab {
    pub slots: Range<usize>,
    pub precision: f64,
    mixture: Density,
}

/// Draws the precision of every spherical slab in the model's graph.
pub(super) fn draw(model: &dyn Model, rng: &mut Stream) -> Vec<DrawnSlab> {
    let (layout, state) = (model.layout(), model.state());
    let of_indicator = |indicator: usize| {
        let slots = Some(layout.slots_of(indicator)).filter(|slots| slots.len() > 1)?;
        let mixture = model.slab(indicator).filter(|_| state.graph[indicator])?;
        let precision = mixture.draw_precision(&state.parameters[slots.clone()], rng)?;
        Some(DrawnSlab { slots, precision, mixture })
    };
    (0..layout.indicators()).take_while(|_| layout.has_blocks()).filter_map(of_indicator).collect()
}

/// What the log density gains at some `parameters` if the drawn `slabs` replace their mixtures. Adds the
/// derivatives of that to `gradient`.
pub(super) fn exchange(slabs: &[DrawnSlab], parameters: &[f64], gradient: &mut [f64]) -> f64 {
    let (mut gain, mut slopes) = (0.0, Vec::new());
    for DrawnSlab { slots, precision, mixture } in slabs {
        slopes.resize(slots.len(), 0.0);
        gain -= mixture.log_sum(&parameters[slots.clone()], &mut slopes);
        for (slot, slope) in slots.clone().zip(&slopes) {
            gain -= 0.5 * precision * parameters[slot].powi(2);
            gradient[slot] -= precision * parameters[slot] + slope;
        }
    }
    gain
}

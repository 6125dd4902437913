//! The prior of main effects that is worth some imaginary rows.
//!
//! In those rows all other variables are at their centres, and each of the K categories is seen
//! equally often. So the probabilities there are Dirichlet(rows/K). No power tempers them.

use crate::kernel::MAX_CATEGORIES;

/// The log prior, up to a constant, given the `potentials` at the centre. Adds its derivative by
/// each of them to `gradient`, if there is one.
pub(super) fn log_density(rows: f64, potentials: &[f64], gradient: Option<&mut [f64]>) -> f64 {
    let (largest, share) =
        (potentials.iter().copied().fold(f64::MIN, f64::max), (potentials.len() as f64).recip());
    let (mut weights, mut total, mut mean) = ([0.0; MAX_CATEGORIES], 0.0, 0.0);
    for (weight, potential) in weights.iter_mut().zip(potentials) {
        *weight = (potential - largest).exp();
        (total, mean) = (total + *weight, mean + share * (potential - largest));
    }
    for (derivative, weight) in gradient.into_iter().flatten().zip(weights) {
        *derivative += rows * (share - weight / total);
    }
    rows * (mean - total.ln())
}

/// The negative second derivative along two directions in the potentials, at the prior's mode.
///
/// The curvature itself vanishes where a category is unlikely, though the density is still steep
/// on the other side. This stand-in keeps a sampler's steps short enough for that side.
pub(super) fn curvature(rows: f64, first: &[f64], second: &[f64]) -> f64 {
    let count = first.len() as f64;
    let products: f64 = first.iter().zip(second).map(|(a, b)| a * b).sum();
    rows * (products - first.iter().sum::<f64>() * second.iter().sum::<f64>() / count) / count
}

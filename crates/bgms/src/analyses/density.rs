//! The prior and the posterior density of one weight, and their ratio at 0.

use std::f64::consts::TAU;

use crate::fit::Inference;
use crate::kernel::exp_in_place;
use crate::math::{mean_and_squares, quantile, sorted};

/// A density estimate needs this many draws in all, or within a bandwidth of the place in question.
const FEWEST_DRAWS: usize = 20;

/// The prior density of the weight that an `indicator` tests, `standardized` or not, if it is present.
/// The first indicators are those of the pairs. Within a precision matrix it has no closed form, and this is `None`.
pub fn weight_prior(
    fit: &Inference,
    indicator: usize,
    standardized: bool,
) -> Option<impl Fn(f64) -> f64 + use<>> {
    let stretch = fit.slab_stretch(indicator, standardized)?;
    let slab = fit.stated_slab(indicator)?.0.density("interaction_prior").ok()?;
    Some(move |weight: f64| slab.log(weight / stretch).exp() / stretch)
}

/// A density estimate with a normal kernel, whose bandwidth follows Silverman's rule.
#[derive(Clone, Debug)]
pub struct KernelDensity {
    draws: Vec<f64>,
    bandwidth: f64,
}

impl KernelDensity {
    /// Smooths `draws`, unless they are too few or their quartiles are equal.
    pub fn new(draws: impl IntoIterator<Item = f64>) -> Option<Self> {
        let draws = Some(sorted(draws)).filter(|draws| draws.len() >= FEWEST_DRAWS)?;
        let count = draws.len() as f64;
        let sd = (mean_and_squares(&draws).1 / count).sqrt();
        let spread = sd.min((quantile(&draws, 0.75) - quantile(&draws, 0.25)) / 1.34);
        (spread > 0.0).then(|| Self { draws, bandwidth: 0.9 * spread * count.powf(-0.2) })
    }

    /// The standard deviation of the kernel.
    pub fn bandwidth(&self) -> f64 {
        self.bandwidth
    }

    /// The density at x.
    pub fn at(&self, x: f64) -> f64 {
        let exponent = |draw: &f64| -0.5 * ((x - draw) / self.bandwidth).powi(2);
        let mut kernels: Vec<f64> = self.draws.iter().map(exponent).collect();
        exp_in_place(&mut kernels);
        kernels.iter().sum::<f64>() / (kernels.len() as f64 * self.bandwidth * TAU.sqrt())
    }

    /// The Savage-Dickey log Bayes factor against a weight of 0, from draws without edge selection
    /// and their prior density at 0. It is `None` if too few draws lie near 0.
    pub fn savage_dickey(&self, prior_at_zero: f64) -> Option<f64> {
        let near = self.draws.iter().filter(|draw| draw.abs() < self.bandwidth).count();
        (near >= FEWEST_DRAWS).then(|| (prior_at_zero / self.at(0.0)).ln())
    }
}

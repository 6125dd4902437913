//! The prior of the means of the continuous variables.

use super::{Links, SlotMap};
use crate::data::Units;
use crate::error::Result;
use crate::model::Priors;
use crate::prior::{Density, Prior};

/// A prior on the mean of y at given scores x₀, which is m + 2Gᵀx₀.
///
/// A plain prior is on m itself. A standardised one takes x₀ at the centres of the discrete
/// variables, so that their coding does not matter, and is centred on that of y.
#[derive(Clone, Debug)]
pub(super) struct MeansPrior {
    density: Density,
    /// x₀.
    pub scores: Vec<f64>,
    /// The map from each mean, in working units, to the argument of `density`.
    units: Vec<Units>,
}

impl MeansPrior {
    /// `fitted` has the fitted units of the continuous variables, and `scores` the centres of
    /// the discrete ones.
    pub fn new(
        prior: Prior,
        priors: &Priors,
        places: &SlotMap,
        fitted: &[Units],
        mut scores: Vec<f64>,
    ) -> Result<Self> {
        let units = |(&column, fitted): (&usize, &Units)| {
            let (reference_scale, stretch) =
                (priors.reference_scales[column], priors.stretches[column]);
            let (centre, scale) = match prior.is_standardized() {
                true => (fitted.apply(reference_scale.centre), reference_scale.sd / fitted.scale),
                false => (0.0, 1.0),
            };
            Units { centre: centre / stretch, scale: scale / stretch }
        };
        if !prior.is_standardized() {
            scores.fill(0.0);
        }
        let units = places.continuous.iter().zip(fitted).map(units).collect();
        Ok(Self { density: prior.density("means_prior")?, scores, units })
    }

    /// The log prior, up to a constant. Calls `emit(k, its derivative in m_k)` for each variable.
    #[inline]
    pub fn log(&self, links: &Links, mut emit: impl FnMut(usize, f64)) -> f64 {
        let log = |(k, units): (usize, &Units)| {
            let mut slope = [0.0];
            let log = self.density.log_sum(&[self.argument(links, k)], &mut slope);
            emit(k, slope[0] / units.scale);
            log
        };
        self.units.iter().enumerate().map(log).sum()
    }

    /// The precision of a normal approximation to the prior of m_k near `links`.
    pub fn precision_near(&self, links: &Links, k: usize) -> f64 {
        self.density.precision_near(self.argument(links, k)) / self.units[k].scale.powi(2)
    }

    /// The precision of a normal approximation to the prior of m_k at its centre.
    pub fn precision(&self, k: usize) -> f64 {
        self.density.precision_near(0.0) / self.units[k].scale.powi(2)
    }

    #[inline]
    fn argument(&self, links: &Links, k: usize) -> f64 {
        let shift = self.scores.iter().enumerate().map(|(i, x)| x * links.regression[(i, k)]);
        self.units[k].apply(links.means[k] + 2.0 * shift.sum::<f64>())
    }
}

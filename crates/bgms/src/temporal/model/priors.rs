//! The priors of the temporal model, in its working units.
//!
//! The working unit of a variable is the pilot's conditional sd of its innovations, so Θ has a
//! diagonal near 1. The means have units of their own, which do the same for Ψ. Both matrices can
//! then have the prior of the Gaussian model, and share its Z-ratios.

use serde::{Deserialize, Serialize};

use super::changes::ChangeSlab;
use crate::error::{Error, Result};
use crate::prior::{PrecisionPrior, ScalePrior, default_tilt};
use crate::random::Stream;
use crate::settings::Moderation;
use crate::temporal::terms::{MeanTerms, Unseen};
use crate::temporal::{StudyCounts, TemporalSettings};

/// The scale of the half-normal prior of τ, the sd over people of a standardised lagged weight.
pub const SLOPE_SD_SCALE: f64 = 0.15;
/// The median and the sd of the log of ν − p − 1, which is normal.
pub const EXCESS_FREEDOM: (f64, f64) = (30.0, 1.5);
/// The prior mean of each variance in Λ, the covariance of the logs of people's spreads.
pub const LOG_SPREAD_VARIANCE: f64 = 0.25;
/// The prior sd of the coefficient of a term, in sds of the variable.
pub const EFFECT_SD: f64 = 2.5;
/// Two answers give their score no unit. So ln Θ_jj of a binary item counts as observed, at 0 and
/// with this error, much as the data of any other item observe it.
pub const BINARY_UNIT_ERROR: f64 = 0.1;

/// The pilot's sds of one variable, in the units of its scores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeScales {
    /// Within a person.
    pub within: f64,
    /// That of its innovation, given those of the other variables.
    pub innovation: f64,
    /// That of people's means, given their other means.
    pub between: f64,
    pub is_binary: bool,
}

impl NodeScales {
    pub const UNIT: Self = Self { within: 1.0, innovation: 1.0, between: 1.0, is_binary: false };
}

#[derive(Clone, Debug)]
pub struct TemporalPriors {
    /// That of Θ, and of Ψ.
    pub precision: PrecisionPrior,
    pub scales: Vec<NodeScales>,
    /// That of a standardised change with a moderator.
    pub(super) change_slab: ChangeSlab,
    /// Those of the terms of the prompt, and of the person.
    pub pins: [Vec<Pin>; 2],
}

/// A normal prior about 0 for the [unseen](Unseen) directions of a variable's coefficients.
#[derive(Clone, Debug)]
pub struct Pin {
    pub unseen: Unseen,
    /// About what the rows would give, had they seen those directions. That holds a chain still, and
    /// does not slow the steps that take one coefficient at a time.
    pub precision: f64,
}

impl TemporalPriors {
    pub fn new(settings: &TemporalSettings, scales: Vec<NodeScales>) -> Result<Self> {
        let slab = settings.interaction_prior;
        if !slab.is_standardized() {
            let problem = "must be a standardised normal or Cauchy prior for networks over time";
            return Err(Error::argument("interaction_prior", problem));
        }
        let tilt = default_tilt(scales.len());
        let precision = PrecisionPrior::new(slab, ScalePrior::default(), tilt)?;
        let of_changes =
            settings.moderation.as_ref().map_or(Moderation::default().slab, |x| x.slab);
        let change_slab = ChangeSlab::new(of_changes)?;
        Ok(Self { precision, scales, change_slab, pins: Default::default() })
    }

    /// These priors, with a pin for whatever of the `terms` is unseen in a study with these `counts`.
    pub fn pinning(mut self, terms: &MeanTerms, counts: &StudyCounts) -> Self {
        let of_prompt = |x: &Unseen| Pin { unseen: x.clone(), precision: counts.rows as f64 };
        let of_person = |x: &Unseen| Pin {
            unseen: x.clone(),
            precision: counts.people as f64 / self.between_unit(x.variable).powi(2),
        };
        self.pins = [
            terms.of_prompt.unseen.iter().map(of_prompt).collect(),
            terms.of_person.unseen.iter().map(of_person).collect(),
        ];
        self
    }

    /// The pilot's sd of variable j within a person.
    pub fn within_sd(&self, j: usize) -> f64 {
        self.scales[j].within / self.scales[j].innovation
    }

    /// The unit of the means of variable j in Ψ.
    pub fn between_unit(&self, j: usize) -> f64 {
        self.scales[j].between / self.scales[j].innovation
    }

    /// The prior precision of a coefficient of variable j.
    pub fn effect_precision(&self, j: usize) -> f64 {
        (self.scales[j].innovation / EFFECT_SD).powi(2)
    }

    /// The scale of the prior of τ for the lag from k to j.
    pub fn slope_sd_scale(&self, j: usize, k: usize) -> f64 {
        SLOPE_SD_SCALE * self.within_sd(j) / self.within_sd(k)
    }

    /// The degrees of freedom of the inverse Wishart priors of Σ₀ and Λ: the fewest that give a mean.
    pub fn covariance_freedom(order: usize) -> f64 {
        order as f64 + 2.0
    }

    /// The slab of the lag from k to j is that of an entry of Θ, stretched by this.
    fn lag_stretch(&self, j: usize, k: usize) -> f64 {
        if j == k {
            TemporalSettings::SELF_LOOP_WIDTH
        } else {
            self.within_sd(j) / self.within_sd(k)
        }
    }

    /// The log slab of that lag, up to a constant.
    pub fn log_lag_slab(&self, j: usize, k: usize, weight: f64) -> f64 {
        self.precision.log_edge(weight / self.lag_stretch(j, k))
    }

    /// Draws the precision of the normal that this slab is a mixture of, given the `weight` if any.
    pub fn draw_lag_precision(
        &self,
        j: usize,
        k: usize,
        weight: Option<f64>,
        rng: &mut Stream,
    ) -> f64 {
        let stretch = self.lag_stretch(j, k);
        self.precision.draw_slab_precision(weight.map(|x| x / stretch), rng) / (stretch * stretch)
    }

    /// The log likelihood of Θ_jj from the [unit of a binary item](BINARY_UNIT_ERROR).
    pub fn log_binary_unit(&self, j: usize, diagonal: f64) -> f64 {
        if self.scales[j].is_binary {
            -0.5 * (diagonal.ln() / BINARY_UNIT_ERROR).powi(2)
        } else {
            0.0
        }
    }
}

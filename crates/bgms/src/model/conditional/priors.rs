//! The priors of baselines and contrasts.

use std::sync::Arc;

use super::design::Term;
use super::places::Places;
use super::{Comparison, Contrasts};
use crate::error::Result;
use crate::model::Priors;
use crate::pairs::pair_count;
use crate::prior::{Density, Prior};

/// For each term, the prior of its baseline and the slab of its contrasts.
#[derive(Clone, Debug)]
pub(super) struct TermPriors(Arc<[[Density; 2]]>);

impl TermPriors {
    /// `baseline` is the slab of the baseline weights, and `main_slab` that of the contrasts of
    /// main effects.
    pub fn new(
        priors: &Priors,
        places: &Places,
        baseline: Prior,
        comparison: &Comparison,
        main_slab: Density,
    ) -> Result<Self> {
        let baselines = priors.slab(baseline, "interaction_prior")?;
        let differences = priors.slab(comparison.difference_slab, "difference_scale")?;
        let variables = priors.reference_scales.len();
        let weights = (0..pair_count(variables))
            .map(|edge| [baselines.of(edge), comparison.of_contrasts(differences.of(edge))]);
        // s is at most about 1, and a variable that the others all but determine has ln s near −5.
        let (main, log_sd) = ([priors.thresholds()?.density, main_slab], [Density::normal(3.0); 2]);
        let mains = (0..variables).map(|k| if places.is_discrete(k) { main } else { log_sd });
        let effects = (places.discrete.iter()).flat_map(|&k| {
            std::iter::repeat_n([priors.reference_scales[k].effect_prior(); 2], priors.terms())
        });
        Ok(Self(weights.chain(mains).chain(effects).collect()))
    }

    #[inline]
    pub fn of(&self, term: &Term) -> &[Density; 2] {
        &self.0[term.number]
    }

    /// The log prior of a term, whose contrasts count if it `differs`. Writes its derivatives.
    #[inline]
    pub fn log(&self, term: &Term, differs: bool, values: &[f64], slopes: &mut [f64]) -> f64 {
        let ([prior, slab], Term { baseline, contrasts, .. }) = (self.of(term), term);
        let log = prior.log_sum(&values[baseline.clone()], &mut slopes[baseline.clone()]);
        if differs {
            log + slab.log_sum(&values[contrasts.clone()], &mut slopes[contrasts.clone()])
        } else {
            slopes[contrasts.clone()].fill(0.0);
            log
        }
    }
}

/// The log prior of each term, and its derivative by each slot.
#[derive(Clone, Debug)]
pub(super) struct LogPrior {
    pub terms: Vec<f64>,
    pub slopes: Vec<f64>,
}

impl LogPrior {
    pub fn zeros(design: &Contrasts) -> Self {
        Self { terms: vec![0.0; design.terms.len()], slopes: vec![0.0; design.layout.slots()] }
    }
}

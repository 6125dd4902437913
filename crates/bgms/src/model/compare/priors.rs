//! The priors of baselines and contrasts.

use super::design::Term;
use super::{Comparison, Design};
use crate::error::Result;
use crate::model::discrete::Field;
use crate::prior::Density;

/// For each kind of term, the prior of a baseline and the slab of a contrast.
#[derive(Clone, Copy, Debug)]
pub(super) struct Priors {
    weight: [Density; 2],
    main: [Density; 2],
}

impl Priors {
    /// The baselines have the priors of the parameters of `field`.
    pub fn new(field: &Field, comparison: &Comparison) -> Result<Self> {
        let slab = comparison.difference_slab.density("difference_scale")?;
        let main_slab = match comparison.own_main_slab() {
            Some(prior) => prior.density("main_difference_scale")?,
            None => slab,
        };
        Ok(Self { weight: [field.slab, slab], main: [field.threshold_prior, main_slab] })
    }

    #[inline]
    pub fn of(&self, term: &Term) -> &[Density; 2] {
        if term.partner.is_some() { &self.weight } else { &self.main }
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
    pub fn zeros(design: &Design) -> Self {
        Self { terms: vec![0.0; design.terms.len()], slopes: vec![0.0; design.layout.slots()] }
    }
}

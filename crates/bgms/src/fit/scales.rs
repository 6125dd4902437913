//! How the weights and variances of a built-in model relate to the scales that results are read on.

use super::Inference;
use crate::error::Result;
use crate::model::{Block, Role};
use crate::pairs::{pair_count, pairs};
use crate::posterior::Estimate;
use crate::prior::Prior;
use crate::progress::Progress;

impl Inference {
    /// Whether the standardised weights of discrete variables are only 2ω s_i s_j, which can be far
    /// below their partial correlations. That is all that a fit has if version 0.1.0 saved it without rows.
    pub fn has_uncorrected_scale(&self) -> bool {
        let is_continuous = self.plan.table().continuous().count() == self.at_means.spreads.len();
        let lacks_rows = self.plan.preparation.in_place_of_rows.is_some();
        lacks_rows && !is_continuous && self.at_means.corrections.is_empty()
    }

    /// The slab of the weight that an `indicator` tests, as it was stated, and that indicator's pair.
    pub(crate) fn stated_slab(&self, indicator: usize) -> Option<(Prior, usize)> {
        let (model, count) =
            (self.plan.model_settings(), pair_count(self.plan.schema().nodes.len()));
        if indicator < count {
            return Some((model.tested_slab(), indicator));
        }
        let changes =
            model.moderation.as_ref().filter(|_| indicator < self.plan.layout().indicators());
        changes.map(|changes| (changes.slab, indicator % count))
    }

    /// What turns the quantity that a slab is stated on into the weight that an `indicator` tests,
    /// `standardized` or not. The first indicators are those of the pairs. Within a precision matrix
    /// there is none: the slab is only one factor of their prior.
    pub fn slab_stretch(&self, indicator: usize, standardized: bool) -> Option<f64> {
        let (plan, columns) = (&self.plan, self.plan.table().columns());
        let (stated, pair) = self.stated_slab(indicator)?;
        let (a, b) = pairs(columns.len()).nth(pair)?;
        if plan.schema().block(Block::DIAGONAL).is_some() {
            columns[a].scale().or(columns[b].scale())?;
        }
        plan.schema().networks[0].is_signed(pair).then_some(())?;
        let slot = plan.layout().slots_of(indicator).start;
        let Role::Slab(slab) = plan.roles()[slot] else { return None };
        let scales = slab.scale().zip(stated.scale());
        let factor = if standardized { self.standardized().mean_factor(slot) } else { 1.0 };
        Some(factor * scales.map_or(1.0, |(used, stated)| used / stated))
    }

    /// Summarises the variance of each continuous variable given the others, in the units of the
    /// fit.
    pub fn residual_variances(&self, progress: &Progress) -> Result<Vec<Estimate>> {
        let slots = self.plan.schema().block(Block::DIAGONAL).map_or(&[][..], |block| &block.slots);
        let posterior = self.posterior();
        let variances = posterior.values(slots).mapv_into(f64::recip);
        let by_draw = variances.to_shape((posterior.total(), slots.len()));
        posterior.summarise_columns(by_draw.expect("there is a row for each draw").view(), progress)
    }
}

//! How the weights and variances of a built-in model relate to the scales that results are read on.

use super::Inference;
use crate::error::Result;
use crate::model::{Block, Role};
use crate::pairs::pairs;
use crate::posterior::Estimate;
use crate::progress::Progress;

impl Inference {
    /// Whether the standardised weights of discrete variables are only 2ω s_i s_j, which can be far
    /// below their partial correlations. That is all that a fit has if version 0.1.0 saved it without rows.
    pub fn has_uncorrected_scale(&self) -> bool {
        let is_continuous = self.plan.table().continuous().count() == self.at_means.spreads.len();
        let lacks_rows = self.plan.preparation.in_place_of_rows.is_some();
        lacks_rows && !is_continuous && self.at_means.corrections.is_empty()
    }

    /// What turns the quantity that a pair's slab is stated on into its weight, `standardized` or
    /// not. Within a precision matrix there is none: the slab is only one factor of their prior.
    pub fn slab_stretch(&self, pair: usize, standardized: bool) -> Option<f64> {
        let (plan, columns) = (&self.plan, self.plan.table().columns());
        let (a, b) = pairs(columns.len()).nth(pair)?;
        if plan.schema().block(Block::DIAGONAL).is_some() {
            columns[a].scale().or(columns[b].scale())?;
        }
        let slot = plan.layout().slots_of(pair).start;
        let Role::Slab(slab) = plan.roles()[slot] else { return None };
        let scales = slab.scale().zip(plan.model_settings().tested_slab().scale());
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

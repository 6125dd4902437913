//! Which verdicts of the networks hold when the scale of their slab changes.

use super::TemporalPlan;
use crate::analyses::{Rescalable, Sensitivity, SensitivitySettings, Vary, over_scales};
use crate::error::{Result, require};
use crate::fit::Fit;
use crate::pool::enter;
use crate::prior::Prior;
use crate::progress::Progress;
use crate::settings::SamplerSettings;

/// The [anchors](SensitivitySettings::anchors) that suit a model whose refits are slow: the ends of
/// the usual range. With the refit that measures the noise, they take three more fits.
pub const SENSITIVITY_ANCHORS: [f64; 2] = [0.4, 2.5];

/// As [`crate::analysis::prior_sensitivity`], for the slab that all networks share and, by the same
/// multiples, that of any moderators.
///
/// Draws are not reweighted, so the evidence is known at the anchors alone. A refit is by default
/// as long as the fit.
pub fn prior_sensitivity(
    fit: &Fit<TemporalPlan>,
    settings: &SensitivitySettings,
    progress: &Progress,
) -> Result<Sensitivity> {
    enter!(fit.pool, prior_sensitivity(fit, settings, progress));
    fit.plan().require_rows("the sensitivity check")?;
    let vary = format!("{:?}", settings.vary);
    require(settings.vary == Vary::Auto, "vary", "must be Auto for networks over time", vary)?;
    over_scales(fit, fit.plan(), settings, progress)
}

impl Rescalable for TemporalPlan {
    type Plan = Self;

    fn slab(&self) -> Option<Prior> {
        let settings = self.model_settings();
        settings.edge_selection.then_some(settings.interaction_prior)
    }

    fn sampler(&self) -> SamplerSettings {
        self.sampler_settings().clone()
    }

    fn refit(
        &self,
        multiple: f64,
        sampler: &SamplerSettings,
        progress: &Progress,
    ) -> Result<Fit<Self>> {
        let mut settings = self.model_settings().clone();
        settings.interaction_prior = settings.interaction_prior.times(multiple);
        if let Some(changes) = &mut settings.moderation {
            changes.slab = changes.slab.times(multiple);
        }
        self.with_settings(settings, sampler, progress)?.fit(progress)
    }
}

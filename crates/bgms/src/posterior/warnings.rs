//! The checks that say when a fit should not be trusted.

use std::f64::consts::FRAC_PI_2;

use serde::Serialize;

use super::{Hyperparameter, Learned, Posterior, Summary};
use crate::math::sample_variance;
use crate::mcmc::Trajectory;
use crate::model::Schema;
use crate::settings::{SamplerSettings, UpdateMethod};

/// Which check a warning comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Check {
    /// The warm-up was too short for tuning.
    ShortWarmup,
    /// NUTS trajectories diverged.
    Divergences,
    /// NUTS trajectories reached the greatest depth.
    MaxDepth,
    /// The energy moved slowly (E-BFMI).
    Energy,
    /// R-hat is high or an effective sample size is low.
    NotConverged,
    /// The estimated Z-ratios of the hierarchical prior may have changed the results.
    ZRatio,
}

/// A reason to doubt a fit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// The check that failed.
    pub check: Check,
    /// What was found, and the remedy.
    pub message: String,
    /// The option that the message names as the remedy, if any.
    pub option: Option<&'static str>,
}

/// Something that a warning can name.
#[derive(Clone, Copy, Debug)]
enum Quantity {
    /// The parameter in a slot.
    Slot(usize),
    /// An indicator.
    Indicator(usize),
    /// Something that the edge prior learns.
    Learned(Learned),
}

/// An indicator whose Rao-Blackwellised draws vary less than this is not checked. It is the
/// standard deviation of an edge that is out in about 2% of the draws and in otherwise.
const NEGLIGIBLE_SD: f64 = 0.15;

impl Posterior<'_> {
    /// Runs every check.
    pub fn warnings(
        &self,
        summary: &Summary,
        settings: &SamplerSettings,
        schema: &Schema,
    ) -> Vec<Warning> {
        let trajectories: Vec<Vec<Trajectory>> = (self.chains.iter())
            .map(|chain| chain.statistics().iter().filter_map(|s| s.trajectory).collect())
            .collect();
        let checks = [
            (Check::ShortWarmup, Some("warmup"), short_warmup(settings)),
            (Check::Divergences, Some("target_accept"), divergences(&trajectories)),
            (Check::MaxDepth, Some("nuts_max_depth"), max_depth(&trajectories, settings)),
            (Check::Energy, None, slow_energy(&trajectories)),
            (Check::NotConverged, Some("iter"), self.not_converged(summary, schema)),
        ];
        checks
            .into_iter()
            .filter_map(|(check, option, found)| Some(Warning { check, message: found?, option }))
            .collect()
    }

    fn not_converged(&self, summary: &Summary, schema: &Schema) -> Option<String> {
        // A weight that is sometimes absent is checked through its indicator.
        let slots = summary.estimates.iter().enumerate().filter(|&(slot, estimate)| {
            let inclusion = self.layout.indicator_of(slot).and_then(|k| summary.inclusions.get(k));
            inclusion.map_or(estimate.mean_included.is_finite(), |inclusion| {
                inclusion.raw_probability == 1.0
            })
        });
        let indicators =
            summary.inclusions.iter().enumerate().filter(|(_, i)| i.sd >= NEGLIGIBLE_SD);
        let learned =
            summary.hyperparameters.iter().filter(|Learned { which, estimate, .. }| match which {
                Hyperparameter::Theta => estimate.sd > 0.0,
                Hyperparameter::OccupiedBlocks => estimate.sd >= NEGLIGIBLE_SD,
            });
        let slots = slots.map(|(slot, row)| (Quantity::Slot(slot), row.rhat, row.ess));
        let indicators = indicators.map(|(k, row)| (Quantity::Indicator(k), row.rhat, row.ess));
        let learned =
            learned.map(|&row| (Quantity::Learned(row), row.estimate.rhat, row.estimate.ess));
        let checked: Vec<_> = slots.chain(indicators).chain(learned).collect();

        // The worst of m healthy estimates strays further, roughly as ln m; one has the usual limits.
        let allowance = 1.0 + (checked.len() as f64).ln() / 4.0;
        let (max_rhat, min_ess) =
            (1.0 + 0.01 * allowance, 100.0 * self.chains.len() as f64 / allowance);
        let excess = |&(_, rhat, ess): &(Quantity, f64, f64)| {
            if ess.is_nan() {
                f64::INFINITY
            } else {
                ((rhat - 1.0) / (max_rhat - 1.0)).max(min_ess / ess)
            }
        };
        let failed = checked.iter().filter(|row| excess(row) > 1.0);
        let &(worst, rhat, ess) = failed.clone().max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
        let worst = match worst {
            Quantity::Slot(slot) => schema.describe_slot(slot),
            Quantity::Indicator(indicator) => schema.describe_indicator(indicator),
            Quantity::Learned(row) => format!("the edge prior's {}", row.name()),
        };
        Some(format!(
            "The chains have not converged for {} of {} quantities. The worst is {}, with R-hat \
             {rhat:.3} and effective sample size {ess:.0} (wanted: at most {max_rhat:.3} and at least \
             {min_ess:.0}). Run longer, with a larger iter.",
            failed.count(),
            checked.len(),
            worst,
        ))
    }
}

fn short_warmup(settings: &SamplerSettings) -> Option<String> {
    let warmup = settings.warmup;
    let consequence = match (settings.update_method, warmup) {
        (_, ..20) => "the first draws still reflect the starting point",
        (UpdateMethod::Gibbs, _) | (_, 150..) => return None,
        _ => "the sampler may be badly tuned",
    };
    Some(format!(
        "With a warm-up of {warmup} iterations, {consequence}. Leave warmup at its default."
    ))
}

/// How many trajectories `affected` picks, and their share; `None` if there are none.
fn tally(
    trajectories: &[Vec<Trajectory>],
    affected: fn(&Trajectory) -> bool,
) -> Option<(usize, f64)> {
    let count = trajectories.iter().flatten().filter(|trajectory| affected(trajectory)).count();
    (count > 0).then(|| (count, count as f64 / trajectories.iter().flatten().count() as f64))
}

fn divergences(trajectories: &[Vec<Trajectory>]) -> Option<String> {
    let (count, share) = tally(trajectories, |trajectory| trajectory.diverged)?;
    // A single leap through a quarter turn, as a surrogate transition is, hardly ever diverges. So the
    // share that matters is among the other trajectories.
    let is_stepwise = |trajectory: &&Trajectory| trajectory.step_size < FRAC_PI_2;
    let advice = if 1000 * count > trajectories.iter().flatten().filter(is_stepwise).count() {
        "The results may be biased; raise target_accept, to 0.95 for instance."
    } else {
        "So few rarely matter."
    };
    Some(format!("{count} of the kept transitions ({:.2}%) diverged. {advice}", 100.0 * share))
}

fn max_depth(trajectories: &[Vec<Trajectory>], settings: &SamplerSettings) -> Option<String> {
    let (count, share) = tally(trajectories, |trajectory| trajectory.cut_short)?;
    let advice =
        if share > 0.01 { "Raise nuts_max_depth." } else { "That costs a little efficiency only." };
    let (depth, percent) = (settings.nuts_max_depth, 100.0 * share);
    Some(format!(
        "{count} of the kept transitions ({percent:.2}%) stopped at depth {depth}. {advice}"
    ))
}

fn slow_energy(trajectories: &[Vec<Trajectory>]) -> Option<String> {
    let fraction = |chain: &Vec<Trajectory>| {
        let energies: Vec<f64> = chain.iter().map(|trajectory| trajectory.energy).collect();
        let jumps: f64 = energies.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        jumps / (energies.len() as f64 - 1.0) / sample_variance(&energies)
    };
    let least =
        trajectories.iter().filter(|chain| chain.len() > 2).map(fraction).reduce(f64::min)?;
    (least < 0.2).then(|| {
        format!(
            "A chain explores the energy slowly (E-BFMI {least:.2}, wanted at least 0.2), so the tails \
             may be missed. Run longer, or use priors with lighter tails."
        )
    })
}
